package fold

import (
	"slices"

	"cliffproxy/summarize/internal/settings"
)

const (
	// maxBillPercent bounds a session's bill so far, against going direct, for the cuts that it could do without.
	maxBillPercent = 108
	// maxTurnsAhead keeps the sums within range under any threshold.
	maxTurnsAhead = 10_000
	// leastTrimTokens is the least saving for which the model's view is changed.
	leastTrimTokens = 500
	// leastFreeCompactionTokens is the least history that is summarised just because the cache is cold,
	// and freeCompactionPercent the share of it that may stay.
	leastFreeCompactionTokens = 40_000
	freeCompactionPercent     = 40
	// trimInsteadPercent is the share of the room that a trim may leave filled and still stand in for a compaction.
	trimInsteadPercent = 70
)

// cut makes the cut that this boundary calls for, if any.
func (f *fold) cut() Cut {
	chooses := f.settings.Trim == settings.TrimAuto && !f.mustCompact && f.turn > 0
	if chooses && !f.overLimit() {
		if r, free := f.roomForFreeCompaction(); free && f.compact(r, f.causeOfChoice()) {
			return Compaction
		}
		if from, pays := f.bestTrim(); pays {
			f.trim(from, f.causeOfChoice())
			return Trim
		}
	}
	cut := NoCut
	if f.settings.Trim == settings.TrimAlways && f.trimSaving() > 0 {
		f.trim(0, CauseAlways)
		cut = Trim
	}
	switch {
	case !f.compactionDue():
	case chooses && f.trimSuffices():
		f.trim(0, f.causeOfNeed())
		cut = Trim
	case f.compact(f.room(), f.causeOfNeed()):
		cut = Compaction
	}
	return cut
}

func (f *fold) overLimit() bool {
	return (f.tokens > f.budget || f.isBlanked()) && f.tokens > f.room().limit
}

// isBlanked reports whether this boundary lies in the part of the history that the
// client has blanked. Such a client blanks one more turn in each request, so a cut
// among its last, whole results would move every time. One made here stays put.
func (f *fold) isBlanked() bool {
	return f.turn > 0 && f.blankedTurn == f.turn && f.settings.Trim != settings.TrimNever
}

// atPrompt reports whether the human has just spoken, so that no tool round is open.
func (f *fold) atPrompt() bool { return f.turn > 0 && f.finishedTurn == f.turn }

func (f *fold) compactionDue() bool {
	switch {
	case f.mustCompact:
		return true
	case f.overLimit():
		return !f.waitsForWindow()
	case !f.atPrompt() || f.settings.Trim == settings.TrimNever:
		return false
	}
	// The task will probably pass the limit, and a compaction now costs no open reasoning.
	r := f.room()
	usualTask := (f.originalTokens - r.fixed) / f.prompts
	return f.tokens+min(2*usualTask, r.space()/3) > r.limit && f.affords(f.compactionPrice(r.target), maxBillPercent) && !f.waitsForWindow()
}

// waitsForWindow reports whether to put a compaction off. Where the head takes most
// of the budget, compactions come so often that they can cost more than they save.
func (f *fold) waitsForWindow() bool {
	r := f.room()
	windowHasRoom := f.tokens < f.model.Window*windowPercent/100
	// A small budget probably stands for a small window that the table of models does not know.
	const leastHeadTokens = 40_000
	if r.fixed < max(f.budget*2/3, leastHeadTokens) || f.refused || f.settings.Strict || !windowHasRoom {
		return false
	}
	after := r.target + f.originalTokens - f.account.originalTokens // The last turn stays, whatever its size.
	return !f.affords(f.compactionPrice(after), 100)
}

// compactionPrice is the price of this request if a compaction leaves so many tokens.
func (f *fold) compactionPrice(tokens int) int {
	return f.price(tokens, min(f.cachedBefore(f.headLength, f.tokensBefore(f.headLength)), tokens))
}

// uncutPrice is the price of this request as it is.
func (f *fold) uncutPrice() int {
	return f.price(f.tokens, min(f.warm(f.account.sentTokens), f.tokens))
}

// affords reports whether a request at this price keeps the session's bill so far within a percentage of going direct.
func (f *fold) affords(price, percent int) bool {
	return 100*(f.account.bill+price) <= percent*(f.account.directBill+f.directPrice())
}

// roomForFreeCompaction reports whether a compaction below the limit would make this
// very request cheaper, as it does when the human comes back to a cold cache.
func (f *fold) roomForFreeCompaction() (r room, free bool) {
	if !f.atPrompt() {
		return r, false
	}
	r = f.room()
	history := f.tokens - r.fixed
	r.target = min(r.target, r.fixed+history*freeCompactionPercent/100)
	return r, history >= leastFreeCompactionTokens && f.compactionPrice(r.target) <= f.uncutPrice()
}

// trimSuffices reports whether a trim frees enough room to stand in for a compaction, which loses more.
// One that leaves more than a compaction would is the dearer cut, so the session's savings must cover it.
func (f *fold) trimSuffices() bool {
	r := f.room()
	left := f.tokens - f.trimSaving()
	freesEnough := left < f.tokens && left <= r.fixed+(r.limit-r.fixed)*trimInsteadPercent/100
	return freesEnough && (left <= r.target || f.affords(f.compactionPrice(left), 100))
}

// trimSaving is the tokens that a trim of all candidates would take now.
func (f *fold) trimSaving() (tokens int) {
	for i := range f.candidates {
		tokens += f.saving(&f.candidates[i])
	}
	return tokens
}

// saving is the tokens that a trim would take from a candidate now.
func (f *fold) saving(c *candidate) int {
	switch {
	case c.isThinking && f.model.Bound:
		return c.tokens
	case f.turn-c.turn < f.settings.KeepRecent:
	case c.isThinking && f.thinkingExpired(c):
		return c.tokens
	case !c.isThinking:
		if due, found := f.dueRule(c, f.conditionOf(c)); found {
			return max(c.tokens-f.scale.Text(due.limit), 1)
		}
	}
	return 0
}

// bestTrim is the rent rule, and returns the first candidate to trim. Each turn, a
// text that could go costs the price of reading it from the cache. A trim comes once
// that rent has reached the price of caching anew all that follows the first text
// trimmed. It may leave older texts alone, where the provider can resume its cache after those.
func (f *fold) bestTrim() (from int, pays bool) {
	readPrice := f.model.Rates(f.tokens).Read
	for i := range f.candidates {
		c := &f.candidates[i]
		c.dueTokens = f.saving(c)
		c.rent += readPrice * c.dueTokens
	}
	latestStart, allowed := f.latestTrimStart()
	if !allowed {
		return 0, false
	}

	uncut := f.uncutPrice()
	growthPerTurn := max((f.originalTokens-f.preambleTokens)/f.turn, 1)
	position := len(f.live)
	before := f.tokens
	var saved, rent, bestGain int
	for i := len(f.candidates) - 1; i >= 0; i-- {
		c := &f.candidates[i]
		saved += c.dueTokens
		rent += c.rent
		if c.dueTokens == 0 || saved < leastTrimTokens || c.at.Message > latestStart {
			continue
		}
		for position > 0 && f.live[position-1].index >= c.at.Message {
			position--
			before -= f.live[position].tokens
		}
		tokens := f.tokens - saved
		price := f.price(tokens, min(f.cachedBefore(c.at.Message, before), tokens))
		cost := price - uncut
		// The next compaction would remove the same text for nothing, so a trim must pay for itself by then.
		turnsLeft := min(max(f.budget-tokens, 0)/growthPerTurn, maxTurnsAhead)
		if rent-cost > bestGain && readPrice*saved*turnsLeft >= cost && f.affords(price, maxBillPercent) {
			from = i
			bestGain = rent - cost
		}
	}
	return from, bestGain > 0
}

// latestTrimStart returns the last message at which a trim could begin. Where
// thinking is bound, any cut removes all of it. There a trim begins no later than
// the first thinking, and waits until the human speaks or the cache is cold.
func (f *fold) latestTrimStart() (message int, allowed bool) {
	if !f.model.Bound {
		return f.next, true
	}
	if f.humanTurn != f.turn && !f.probablyCold() {
		return 0, false
	}
	first := slices.IndexFunc(f.live, func(m liveMessage) bool { return m.hasThinking })
	if first < 0 {
		return f.next, true
	}
	return f.live[first].index, true
}
