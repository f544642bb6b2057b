// Package settings declares what a user can change about the fold, and the rules by which text is removed.
package settings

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

// Settings is all that a user can change about the fold. Lengths count
// characters, ages count turns, and a length of 0 means no cap.
type Settings struct {
	Mode Mode

	Threshold  int // tokens
	KeepRecent int

	ResultMaxChars   int // a longer result is left out of the recap; 0 leaves all out
	ThoughtMaxChars  int // assistant text in the recap
	ThinkingMaxChars int // readable thinking in the recap
	DropThinking     bool
	CmdMaxChars      int // a call's line in the recap
	HumanMaxChars    int // one human message in Standing

	Trim          TrimPolicy
	CapAge        int
	CapChars      int
	StaleAge      int
	StaleChars    int
	CleanMaxLines int
	// Skip holds the rules that are switched off.
	Skip RuleSet
	// KeepTools holds patterns, as path.Match reads them, for the names of
	// tools whose results are never cleaned or trimmed.
	KeepTools []string
}

// Defaults returns the settings of a user who has changed nothing.
func Defaults() Settings {
	return Settings{
		Threshold:      200_000,
		KeepRecent:     3,
		ResultMaxChars: 500,
		CmdMaxChars:    150,
		HumanMaxChars:  20_000,
		CapAge:         5,
		CapChars:       4000,
		StaleAge:       10,
		StaleChars:     500,
	}
}
