package fold

import (
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

// trimRule shortens old results.
type trimRule struct {
	rule settings.Rule
	// limit returns the characters that the rule leaves of a result, if it is due.
	limit func(*settings.Settings, condition) (chars int, due bool)
	// rewrite returns the text to show.
	rewrite    func(oldResult) string
	dropsMedia bool
}

// trimRules is ordered: the later a rule, the less it leaves.
var trimRules = []trimRule{
	{rule: settings.RuleCap, limit: capLimit, rewrite: shorten},
	{rule: settings.RuleStale, limit: staleLimit, rewrite: shorten, dropsMedia: true},
	{rule: settings.RuleSuperseded, limit: supersededLimit, rewrite: supersededNotice, dropsMedia: true},
}

// condition is what makes a result due for a rule.
type condition struct {
	age        int
	superseded bool
}

// oldResult is what a rule rewrites.
type oldResult struct {
	call   agents.Call
	output string
	// isLog is set for a program's messages, as opposed to the content of a file.
	isLog     bool
	limit     int
	reference recall.Reference
	filter    filter.Filter
}

func capLimit(s *settings.Settings, c condition) (int, bool) {
	return s.CapChars, c.age > s.CapAge && s.CapChars > 0
}

func staleLimit(s *settings.Settings, c condition) (int, bool) {
	return s.StaleChars, c.age > s.StaleAge && s.StaleChars > 0
}

func shorten(r oldResult) string {
	if r.isLog {
		return r.filter.ShortenLog(r.output, r.limit, r.reference)
	}
	return r.filter.TidyAndShorten(r.output, r.limit, r.reference)
}

func supersededLimit(_ *settings.Settings, c condition) (int, bool) {
	const noticeChars = 220
	return noticeChars, c.superseded
}

func supersededNotice(r oldResult) string {
	subject := textutil.Clip(textutil.OneLine(r.call.Subject()), 100)
	return "[deduplicated — superseded by later " + textutil.Label(r.call.Name) + " of " + subject + "] [" + r.reference.Offer() + "]"
}
