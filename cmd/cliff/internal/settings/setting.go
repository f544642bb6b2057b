package settings

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/alecthomas/kong"

	"cliffproxy/summarize"
)

// Source is the kind of place that a value came from. A later one beats an earlier.
type Source uint8

// The sources.
const (
	Default Source = iota
	File
	Variable
	Client // an agent's own config
	Flag
)

// Setting is one field of All, with the origin of its value.
type Setting struct {
	Source Source
	// Origin names the flag, variable or file.
	Origin string

	flag *kong.Flag
}

// table is a view of one All.
type table []*Setting

func tableOf(all *All) table {
	var t table
	for _, flag := range kong.Must(all, append(Readers(), kong.NoDefaultHelp())...).Model.Flags {
		t = append(t, &Setting{Origin: "default", flag: flag})
	}
	return t
}

func (t table) find(name string) *Setting {
	for _, s := range t {
		if s.Name() == name {
			return s
		}
	}
	return nil
}

// Name is the flag's name, without dashes before it.
func (s *Setting) Name() string { return s.flag.Name }

// provenance says in words where the value came from.
func (s *Setting) provenance() string {
	return [...]string{File: "file ", Variable: "variable ", Client: "client config ", Flag: "flag "}[s.Source] + s.Origin
}

// Variable is the name of the setting's variable.
func (s *Setting) Variable() string {
	if name := s.flag.Tag.Get("var"); name != "" {
		return strings.TrimPrefix(name, "!")
	}
	return "CLIFF_" + strings.ToUpper(strings.ReplaceAll(s.Name(), "-", "_"))
}

func (s *Setting) inverted() bool { return strings.HasPrefix(s.flag.Tag.Get("var"), "!") }

// Value spells the value as the flag takes it.
func (s *Setting) Value() string { return s.spell(func(item any) string { return fmt.Sprint(item) }) }

// Public is Value without credentials.
func (s *Setting) Public() string {
	return s.spell(func(item any) string {
		if secret, ok := item.(interface{ Public() string }); ok {
			return secret.Public()
		}
		return fmt.Sprint(item)
	})
}

func (s *Setting) spell(one func(any) string) string {
	if !s.flag.IsSlice() {
		return one(s.flag.Target.Interface())
	}
	var items []string
	for _, item := range s.flag.Target.Seq2() {
		items = append(items, one(item.Interface()))
	}
	return kong.JoinEscaped(items, ',')
}

// Arg spells the setting as one argument of `cliff serve`.
func (s *Setting) Arg() string {
	if s.flag.IsBool() && s.flag.Target.Bool() {
		return "--" + s.Name()
	}
	return "--" + s.Name() + "=" + s.Value()
}

// set replaces the value. Its error names the origin.
func (s *Setting) set(text string, source Source, origin string) error {
	if err := s.decode(strings.TrimSpace(text), source == Variable && s.inverted()); err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	s.Source = source
	s.Origin = origin
	return nil
}

func (s *Setting) decode(text string, invert bool) error {
	target := s.flag.Target
	target.SetZero()
	if s.flag.IsBool() {
		on, err := parseBool(text)
		target.SetBool(on != invert)
		return err
	}
	if text == "" && (s.isList() || s.isPath()) {
		return nil
	}
	// The cause alone: the origin says more than kong's prefix, the flag's name.
	return errors.Unwrap(s.flag.Parse(kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: text}), target))
}

func (s *Setting) isList() bool {
	return s.flag.IsSlice() || s.flag.Target.Type() == reflect.TypeFor[summarize.RuleSet]()
}

func (s *Setting) isPath() bool { return s.flag.Tag.Type == "path" }

var defaultTable = sync.OnceValue(func() table {
	all := defaults()
	return tableOf(&all)
})

// Help is a flag's help, with its default and its variable if it is a setting.
func Help(value *kong.Value) string {
	s := defaultTable().find(value.Name)
	if s == nil || s.flag.Help != value.Help {
		return kong.DefaultHelpValueFormatter(value)
	}
	note := "$" + s.Variable()
	if s.inverted() {
		note += "=0"
	}
	if !s.flag.IsBool() && s.Value() != "" {
		note = "default " + s.Value() + "; " + note
	}
	return strings.TrimSuffix(value.Help, ".") + " (" + note + ")."
}
