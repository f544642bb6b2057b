package fold

import (
	"math"

	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/models"
)

// account estimates what the session has cost, in thousandths of a plain
// input token, with the proxy and without it.
type account struct {
	bill, directBill int
	// rent is what keeping the trimmable text has cost since the last cut.
	rent int
	// These describe the request that ended at the boundary before.
	sentTokens, originalTokens, messages int
	// editedFrom is the first message changed since then.
	editedFrom int
}

const (
	// maxBillPercent bounds a session's bill so far, against going direct.
	maxBillPercent = 110
	// maxTurnsAhead keeps the sums within range under any threshold.
	maxTurnsAhead = 10_000
)

// price is the cost of a request, of which some tokens are read from the cache and the rest written to it.
func (f *fold) price(tokens, cached int) int {
	return f.model.Rates(0).Cost(models.Tokens{Read: cached, Written: tokens - cached})
}

// cachedBefore is how many tokens the provider would still have cached if
// the given message were the first to change.
func (f *fold) cachedBefore(message int) int {
	if message >= f.account.messages {
		return f.account.sentTokens
	}
	if f.dialect.Breakpoints {
		return f.preambleTokens
	}
	position, _ := f.position(message)
	cached := f.preambleTokens + tokensOf(f.live[:position])
	if f.summary != nil && position >= f.firstKept {
		cached += f.summary.Tokens
	}
	return min(cached, f.account.sentTokens)
}

// chargeRequest pays for the request that ends at this boundary.
func (f *fold) chargeRequest() {
	a := &f.account
	f.last.newTokens = f.originalTokens - a.originalTokens
	f.last.cachedTokens = min(f.cachedBefore(a.editedFrom), f.tokens)
	a.bill += f.price(f.tokens, f.last.cachedTokens)
	a.directBill += f.price(f.originalTokens, a.originalTokens)
	a.sentTokens = f.tokens
	a.originalTokens = f.originalTokens
	a.messages = f.next
	a.editedFrom = math.MaxInt
}

func (f *fold) shouldTrim() bool {
	switch f.settings.Trim {
	case settings.TrimAlways:
		saved, _ := f.planTrim()
		return saved > 0
	case settings.TrimAuto:
		return !f.overLimit() && f.trimPays()
	}
	return false
}

// planTrim returns the tokens that a trim would save, and the first message that it would change.
func (f *fold) planTrim() (saved, firstMessage int) {
	for i := range f.candidates {
		c := &f.candidates[i]
		if f.turn-c.turn < f.settings.KeepRecent {
			break
		}
		if saved == 0 {
			firstMessage = c.at.Message
		}
		saved += f.saving(c)
	}
	return saved, firstMessage
}

// saving is the tokens that a trim would take from a candidate now.
func (f *fold) saving(c *candidate) int {
	if c.isThinking {
		if f.thinkingExpired(c) {
			return c.tokens
		}
		return 0
	}
	if due, found := f.dueRule(c, f.conditionOf(c)); found {
		return max(c.tokens-f.scale.Text(due.limit), 1)
	}
	return 0
}

// trimPays is the rent rule: trim once keeping the text has cost as much as
// caching all that follows it anew would. It adds this turn's rent.
func (f *fold) trimPays() bool {
	a := &f.account
	saved, firstMessage := f.planTrim()
	savingPerTurn := f.price(saved, saved)
	a.rent += savingPerTurn
	// Where thinking is bound a trim also costs the reasoning, so it waits for a new task.
	if saved == 0 || f.model.Bound && f.humanTurn != f.turn {
		return false
	}

	tokens := f.tokens - saved
	cached := min(f.cachedBefore(firstMessage), tokens)
	cost := f.price(tokens, cached) - f.price(tokens, tokens)
	// The next compaction would remove the same text for nothing, so a trim must pay for itself by then.
	growthPerTurn := max((f.originalTokens-f.preambleTokens)/f.turn, 1)
	turnsLeft := min(max(f.budget-tokens, 0)/growthPerTurn, maxTurnsAhead)
	bill := a.bill + f.price(tokens, cached)
	directBill := a.directBill + f.price(f.originalTokens, a.originalTokens)
	return a.rent >= cost && savingPerTurn*turnsLeft >= cost && 100*bill <= maxBillPercent*directBill
}
