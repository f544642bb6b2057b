package filter

import (
	"slices"
	"strings"

	"cliffproxy/summarize/internal/settings"
)

// RuleThatDrops applies the clean and tidy rules of a set in their usual order,
// and returns the one after which the output no longer holds a text.
func RuleThatDrops(rules settings.RuleSet, output, text string) (settings.Rule, bool) {
	for _, r := range slices.Concat(cleanRules, logRules, tidyWholeRules, tidyStartRules, tidyLineRules) {
		if !rules.Has(r.rule) {
			continue
		}
		output = r.rewrite(output)
		if !strings.Contains(output, text) {
			return r.rule, true
		}
	}
	return 0, false
}
