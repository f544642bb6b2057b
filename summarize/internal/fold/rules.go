package fold

import (
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/settings"
)

// trimRule shortens old results.
type trimRule struct {
	rule settings.Rule
	// limit returns the characters that the rule leaves of a result, if it is due.
	limit func(*settings.Settings, condition) (chars int, due bool)
	// rewrite returns the text to show.
	rewrite    func(oldResult) string
	dropsMedia bool
	// lossless is set where the text needs no reference to its original.
	lossless bool
}

// trimRules is ordered: the later a rule, the less it leaves.
var trimRules = []trimRule{
	{rule: settings.RuleLineNumbers, limit: unnumberedLimit, rewrite: withoutLineNumbers, lossless: true},
	{rule: settings.RuleCap, limit: capLimit, rewrite: shorten},
	{rule: settings.RuleStale, limit: staleLimit, rewrite: shorten, dropsMedia: true},
	{rule: settings.RuleSuperseded, limit: supersededLimit, rewrite: supersededNotice, dropsMedia: true},
}

// condition is what makes a result due for a rule.
type condition struct {
	age        int
	superseded bool
	// inUse is set on the read of a file that the agent will probably quote again.
	inUse bool
	// chars is the result's length, and numberChars the part of that which is line numbers.
	chars, numberChars int
}

// oldResult is what a rule rewrites.
type oldResult struct {
	output string
	// isLog is set for a program's messages, as opposed to the content of a file.
	isLog bool
	limit int
	// about names the whole result, for the notice: its subject, its size and its reference.
	about  string
	filter filter.Filter
}

func unnumberedLimit(s *settings.Settings, c condition) (int, bool) {
	const leastGainChars = 200
	return c.chars - c.numberChars, c.age > s.CapAge && c.inUse && c.numberChars > leastGainChars
}

func withoutLineNumbers(r oldResult) string { return filter.WithoutLineNumbers(r.output) }

func capLimit(s *settings.Settings, c condition) (int, bool) {
	return s.CapChars, c.age > s.CapAge && !c.inUse && s.CapChars > 0
}

func staleLimit(s *settings.Settings, c condition) (int, bool) {
	return s.StaleChars, c.age > s.StaleAge && !c.inUse && s.StaleChars > 0
}

func shorten(r oldResult) string {
	if r.isLog {
		return r.filter.ShortenLog(r.output, r.limit, r.about)
	}
	return r.filter.TidyAndShorten(r.output, r.limit, r.about)
}

func supersededLimit(_ *settings.Settings, c condition) (int, bool) {
	const noticeChars = 220
	return noticeChars, c.superseded
}

func supersededNotice(r oldResult) string {
	return "[removed, since the same call was made again later: " + r.about + "]"
}
