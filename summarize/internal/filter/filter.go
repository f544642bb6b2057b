// Package filter cleans, tidies and shortens a tool's output, from string to string.
package filter

import (
	"cliffproxy/codec"
	"cliffproxy/summarize/internal/settings"
)

// Filter applies the rules that are switched on, and counts what each removes.
type Filter struct {
	settings *settings.Settings
	removed  *settings.Removed
}

// New returns a filter that adds its counts to removed.
func New(s *settings.Settings, removed *settings.Removed) Filter { return Filter{s, removed} }

// textRule is a rule that rewrites text with no regard to anything else.
type textRule struct {
	rule    settings.Rule
	rewrite func(string) string
}

func (f Filter) apply(rules []textRule, text string) string {
	for _, r := range rules {
		if f.settings.Skip.Has(r.rule) {
			continue
		}
		if rewritten := r.rewrite(text); rewritten != text {
			f.removed[r.rule] += max(codec.CountChars(text)-codec.CountChars(rewritten), 0)
			text = rewritten
		}
	}
	return text
}
