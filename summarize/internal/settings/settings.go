// Package settings declares what a user can change about the fold, and the rules by which text is removed.
package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Mode says whether the fold's result is sent.
type Mode uint8

// The modes. Shadow and Off still remove thinking that a provider refused.
const (
	On     Mode = iota
	Shadow      // decide and report, send the original
	Off         // send the original
)

// TrimPolicy says when old tool results shrink.
type TrimPolicy uint8

// The trim policies.
const (
	TrimAuto   TrimPolicy = iota // when the rent rule says that it pays
	TrimAlways                   // on every request, for providers with no cache
	TrimNever
)

var trimNames = []string{TrimAuto: "auto", TrimAlways: "always", TrimNever: "never"}

// Choices lists the policies' names.
func (TrimPolicy) Choices() []string { return trimNames }

// UnmarshalText reads a policy's name.
func (t *TrimPolicy) UnmarshalText(text []byte) error {
	n, err := choose(string(text), trimNames)
	*t = TrimPolicy(n)
	return err
}

func (t TrimPolicy) String() string { return trimNames[t] }

// choose finds a name, in any letter case and with underscores for dashes.
func choose(name string, choices []string) (int, error) {
	n := slices.Index(choices, strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-"))
	if n < 0 {
		return 0, fmt.Errorf("%q is none of %s", name, strings.Join(choices, ", "))
	}
	return n, nil
}

// Settings is all that a user can change about the fold. Lengths count
// characters, and ages count turns.
//
// A field with its tags is a setting's only declaration. Its flag, variable,
// config.toml key, [[models]] key and line in `cliff status` all follow from it,
// and a test holds docs/settings.md to it. Only an int takes a default tag.
type Settings struct {
	// Mode follows --shadow and the X-Cliff-Mode header.
	Mode Mode `kong:"-"`
	// Strict follows --strict, under which no compaction is put off for its price.
	Strict bool `kong:"-"`

	Threshold        int  `type:"tokens" default:"200000" var:"CLIFF_THRESHOLD_TOKENS" placeholder:"TOKENS" group:"Compaction" help:"Compact a request that is estimated to be larger than this: 128000, 128,000 or 128k."`
	KeepRecent       int  `default:"3" placeholder:"TURNS" group:"Compaction" help:"Keep at least this many of the last turns verbatim."`
	ResultMaxChars   int  `default:"500" placeholder:"N" group:"Compaction" help:"Leave a longer tool result out of the recap; 0 leaves all out."`
	ThoughtMaxChars  int  `placeholder:"N" group:"Compaction" help:"Cap a turn's assistant text in the recap; 0 is no cap."`
	ThinkingMaxChars int  `placeholder:"N" group:"Compaction" help:"Cap a turn's readable thinking in the recap; 0 is no cap."`
	DropThinking     bool `var:"!CLIFF_KEEP_THINKING" group:"Compaction" help:"Leave thinking out of the recap."`
	CmdMaxChars      int  `default:"150" placeholder:"N" group:"Compaction" help:"Cap a tool call's line in the recap; 0 is no cap."`
	HumanMaxChars    int  `default:"20000" placeholder:"N" group:"Compaction" help:"Cap one human message in the summary; 0 is no cap."`

	Trim          TrimPolicy `placeholder:"WHEN" group:"Tool output" help:"Shrink old tool results: auto (when it lowers the bill), always (for a provider with no cache) or never."`
	CapAge        int        `default:"3" placeholder:"TURNS" group:"Tool output" help:"A trim caps the results that are older than this."`
	CapChars      int        `default:"4000" placeholder:"N" group:"Tool output" help:"The length of a capped result; 0 is no cap."`
	StaleAge      int        `default:"4" placeholder:"TURNS" group:"Tool output" help:"A trim treats the results that are older than this as stale."`
	StaleChars    int        `default:"300" placeholder:"N" group:"Tool output" help:"The length of a stale result; 0 is no cap."`
	CleanMaxLines int        `placeholder:"N" group:"Tool output" help:"Cut new shell output to this many lines, keeping its ends and its errors; 0 is no cap."`
	Skip          RuleSet    `name:"skip-rule" placeholder:"RULE" group:"Tool output" help:"Switch these rules off."`
	KeepTools     []string   `name:"keep-tool" type:"patterns" placeholder:"PATTERN" group:"Tool output" help:"Never clean or trim the results of the tools that match, such as mcp__*."`
	// ToolKinds follows the [tools] table of config.toml. It says what the tools that match a name or a pattern do.
	ToolKinds map[string]string `kong:"-"`
}

// Defaults returns the settings of a user who has changed nothing.
func Defaults() Settings {
	var s Settings
	for field, value := range reflect.ValueOf(&s).Elem().Fields() {
		if n, err := strconv.Atoi(field.Tag.Get("default")); err == nil {
			value.SetInt(int64(n))
		}
	}
	return s
}
