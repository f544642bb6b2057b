package fold

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

// dueRule is a rule that applies to a result, by its index in trimRules, and the characters that it leaves.
type dueRule struct{ index, limit int }

func (f *fold) conditionOf(c *candidate) condition {
	return condition{age: f.turn - c.turn, superseded: c.superseded}
}

// dueRule finds the rule that leaves least of a result.
func (f *fold) dueRule(c *candidate, now condition) (dueRule, bool) {
	for i := len(trimRules) - 1; i >= int(c.rulesApplied); i-- {
		r := &trimRules[i]
		limit, due := r.limit(f.settings, now)
		takesSomething := c.chars > limit || c.hasMedia && r.dropsMedia
		if due && takesSomething && !f.settings.Skip.Has(r.rule) {
			return dueRule{i, limit}, true
		}
	}
	return dueRule{}, false
}

// trim applies every rule that is due.
func (f *fold) trim() {
	f.trimCandidates()
	f.afterCut()
	if len(f.filledStubs) > 0 {
		f.trimCandidates() // A stub that has just been filled may be as old as its original.
	}
	f.trims++
}

func (f *fold) trimCandidates() {
	left := f.candidates[:0]
	for _, c := range f.candidates {
		if done := f.trimCandidate(&c); !done {
			left = append(left, c)
		}
	}
	f.candidates = left
}

// trimCandidate reports whether nothing more can be taken from the candidate.
func (f *fold) trimCandidate(c *candidate) (done bool) {
	if f.turn-c.turn < f.settings.KeepRecent {
		return false
	}
	if c.isThinking {
		if !f.thinkingExpired(c) {
			return false
		}
		f.removed[settings.RuleThinking] += f.edit(c.at, codec.Drop, "")
		return true
	}
	due, found := f.dueRule(c, f.conditionOf(c))
	if !found {
		return false
	}
	f.shrink(c, due)
	return !f.canShrink(c)
}

// shrink applies a rule to a result.
func (f *fold) shrink(c *candidate, due dueRule) {
	rule := &trimRules[due.index]
	mediaTokens := 0
	if c.hasMedia {
		mediaTokens = f.scale.Media(f.block(c.at).Media)
	}
	textTokens := c.tokens - mediaTokens
	if c.chars > due.limit {
		textTokens = textTokens * due.limit / c.chars
		c.chars = due.limit
	}
	op := codec.SetText
	earlier := f.liveMessage(c.at.message).editOf(c.at.block)
	if c.hasMedia && rule.dropsMedia {
		op = codec.SetTextOnly
		c.hasMedia = false
		mediaTokens = 0
	} else if earlier != nil && earlier.Op == codec.SetTextOnly {
		op = codec.SetTextOnly
	}
	c.tokens = textTokens + mediaTokens
	c.rulesApplied = uint8(due.index + 1)
	f.filledStubs = slices.DeleteFunc(f.filledStubs, func(stub candidate) bool { return stub.at == c.at })

	var tidied settings.Removed
	text := f.trimmedText(c, due, op, &tidied)
	removed := f.editSized(c.at, codec.Edit{Op: op, Text: text, Tokens: textTokens + f.scale.TextBlock(c.instructionBytes)})
	for tidyRule, n := range tidied {
		n = min(n, removed) // A second trim tidies the same text again.
		f.removed[tidyRule] += n
		removed -= n
	}
	f.removed[rule.rule] += removed
}

// trimmedText rewrites a result, always from its original.
func (f *fold) trimmedText(c *candidate, due dueRule, op codec.Op, tidied *settings.Removed) string {
	rule := &trimRules[due.index]
	original := f.block(c.source).Text
	output, _ := agents.CutReminders(original)
	if c.cleaned {
		output = filter.New(f.settings, new(settings.Removed)).Clean(output, original)
	}
	mediaNotice := ""
	if op == codec.SetTextOnly {
		mediaNotice = "\n" + mediaRemoved
	}

	limit := due.limit - len(mediaNotice)
	switch {
	case textutil.Longer(output, limit), rule.rule == settings.RuleSuperseded:
		call := f.callAt(c.call)
		output = rule.rewrite(oldResult{
			call:      call,
			output:    output,
			isLog:     call.MayBeCleaned(f.settings.KeepTools),
			limit:     limit,
			reference: recall.To(original),
			filter:    filter.New(f.settings, tidied),
		})
	case c.hasRecalled:
		output += "\n[recalled text removed; run the command again to see it]"
	}
	output += mediaNotice
	_, reminders := agents.CutReminders(f.block(c.at).Text)
	for reminder := range agents.Lasting(reminders) {
		output += "\n\n" + reminder
	}
	return output
}
