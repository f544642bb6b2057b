package settings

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

	RuleCompact
	NumRules
)

var ruleNames = [NumRules]string{
	"ansi", "redraw", "repeats", "long-output",
	"progress", "license", "blank-lines", "trailing-space", "json-space", "timestamps",
	"superseded", "cap", "stale", "thinking", "compact",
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
