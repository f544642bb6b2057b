package settings

import "strings"

// Rule is one way in which text is removed. Each has a counter, and each
// before RuleCompact has a switch.
type Rule uint8

// The rules.
const (
	RuleANSI Rule = iota
	RuleRedraw
	RuleRepeats
	RuleLongOutput

	RuleProgress
	RuleLicense
	RuleBlankLines
	RuleTrailingSpace
	RuleJSONSpace
	RuleTimestamps

	RuleSuperseded
	RuleCap
	RuleStale
	RuleThinking
	RuleLineNumbers

	RuleCompact
	NumRules
)

var ruleNames = [NumRules]string{
	"ansi", "redraw", "repeats", "long-output",
	"progress", "license", "blank-lines", "trailing-space", "json-space", "timestamps",
	"superseded", "cap", "stale", "thinking", "line-numbers", "compact",
}

// String is the rule's name in flags, metrics and the ledger.
func (r Rule) String() string { return ruleNames[r] }

// RuleSet is a set of rules.
type RuleSet uint32

// CleanRules are the rules that apply to shell output at first sight.
const CleanRules RuleSet = 1<<RuleProgress - 1

// Has reports whether r is in the set.
func (s RuleSet) Has(r Rule) bool { return s&(1<<r) != 0 }

// With returns the set with r added.
func (s RuleSet) With(r Rule) RuleSet { return s | 1<<r }

// Choices lists the rules that can be switched off.
func (RuleSet) Choices() []string { return ruleNames[:RuleCompact] }

// UnmarshalText adds the rules in a list of names, so that a flag can be repeated.
func (s *RuleSet) UnmarshalText(text []byte) error {
	for name := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' }) {
		rule, err := choose(name, s.Choices())
		if err != nil {
			return err
		}
		*s = s.With(Rule(rule))
	}
	return nil
}

func (s RuleSet) String() string {
	var names []string
	for rule := range NumRules {
		if s.Has(rule) {
			names = append(names, rule.String())
		}
	}
	return strings.Join(names, ",")
}

// Removed counts the characters that each rule took out.
type Removed [NumRules]int

// Total is the sum over all rules.
func (r *Removed) Total() int {
	total := 0
	for _, n := range r {
		total += n
	}
	return total
}
