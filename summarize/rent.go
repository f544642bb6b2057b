package summarize

import "math"

// account estimates what the session has cost, in thousandths of a plain
// input token, with the proxy and without it.
type account struct {
	bill, directBill int
	// rent is what keeping the trimmable text has cost since the last cut.
	rent int
	// sent and sentOriginal are the sizes at the boundary before, and sentUpTo
	// the messages that it had.
	sent, sentOriginal, sentUpTo int
	// editedFrom is the first message changed since then.
	editedFrom int
}

const (
	// maxBillPercent bounds a session's bill so far, against going direct.
	maxBillPercent = 110
	// maxTurnsAhead keeps the sums within range under any threshold.
	maxTurnsAhead = 10_000
)

func (f *fold) price(size, cached int) int {
	return milli(f.model.ReadPrice)*cached + milli(f.model.WritePrice)*(size-cached)
}

// cachedBefore is how many tokens the provider would still have cached if
// the given message were the first to change.
func (f *fold) cachedBefore(message int) int {
	if message >= f.sentUpTo {
		return f.sent
	}
	cached := f.preamble
	if f.history.dialect.Breakpoints {
		return cached
	}
	for position, e := range f.live {
		if e.index >= message {
			break
		}
		if cached += e.tokens; f.summary != nil && position == f.summary.position {
			cached += f.summary.tokens
		}
	}
	return min(cached, f.sent)
}

// settle pays for the request that ends at this boundary.
func (f *fold) settle() {
	f.last.added, f.last.cached = f.original-f.sentOriginal, min(f.cachedBefore(f.editedFrom), f.size)
	f.bill += f.price(f.size, f.last.cached)
	f.directBill += f.price(f.original, f.sentOriginal)
	f.sent, f.sentOriginal, f.sentUpTo, f.editedFrom = f.size, f.original, f.next, math.MaxInt
}

// trimPlan is what a trim would do with the first candidates.
type trimPlan struct {
	candidates, tokens int
	firstMessage       int
}

// planTrim goes on from the candidates that no further turn changes.
func (f *fold) planTrim() trimPlan {
	plan := f.settledPlan
	for plan.candidates < len(f.shrinkable) {
		c := &f.shrinkable[plan.candidates]
		age := f.turn - c.turn
		if age < f.settings.KeepRecent {
			break
		}
		saved := f.saving(c, age)
		if saved > 0 && plan.tokens == 0 {
			plan.firstMessage = c.at.message
		}
		settled := plan.candidates == f.settledPlan.candidates && saved == f.saving(c, math.MaxInt)
		if plan.candidates, plan.tokens = plan.candidates+1, plan.tokens+saved; settled {
			f.settledPlan = plan
		}
	}
	return plan
}

// saving is the tokens that a trim would take from a candidate of some age.
func (f *fold) saving(c *candidate, age int) int {
	if c.thinking {
		return c.tokens * flags(f.thinkingExpired(c))
	}
	if _, limit, applies := f.ruleFor(c, condition{age, c.superseded}); applies {
		return max(c.tokens-f.scale.span(limit), 1)
	}
	return 0
}

// trimPays is the rent rule: trim once keeping the text has cost as much as
// caching all that follows it anew would.
func (f *fold) trimPays() bool {
	if f.settings.Trim != TrimAuto {
		return false
	}
	plan := f.planTrim()
	read, write := milli(f.model.ReadPrice), milli(f.model.WritePrice)
	savingPerTurn := read * plan.tokens
	f.rent += savingPerTurn
	// Where thinking is bound a trim also costs the reasoning, so it waits for a new task.
	if plan.tokens == 0 || f.model.Bound && f.humanTurn != f.turn {
		return false
	}

	size := f.size - plan.tokens
	cached := min(f.cachedBefore(plan.firstMessage), size)
	cost := (write - read) * (size - cached)
	// The next compaction would remove the same text for nothing, so a trim must pay for itself by then.
	growthPerTurn := max((f.original-f.preamble)/f.turn, 1)
	turnsLeft := min(max(f.budget-size, 0)/growthPerTurn, maxTurnsAhead)
	return f.rent >= cost && savingPerTurn*turnsLeft >= cost &&
		100*(f.bill+f.price(size, cached)) <= maxBillPercent*(f.directBill+f.price(f.original, f.sentOriginal))
}
