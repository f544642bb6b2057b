package live

import (
	"cmp"
	"math"
	"slices"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/savings"
	"cliffproxy/fastproxy/tokens/urltoken"
	"cliffproxy/summarize"
)

const (
	// maxCuts is how many of its latest cuts a session keeps.
	maxCuts = 64
	// maxItemBytes bounds the prompt text that a board holds, for all sessions together.
	maxItemBytes = 8 << 20
)

// Cut is one cut of a session: why it came, what it cost and what it took.
type Cut struct {
	Point Point `json:"point"`
	// Previous is the request before, so that a chart can show the drop where it fell.
	Previous Point `json:"previous,omitzero"`
	// Miss is the input that had to be paid for afresh because of the cut. It is
	// zero where the cache was gone anyway. Unpriced is set where it has no dollars.
	Miss     savings.Miss `json:"miss"`
	Unpriced bool         `json:"unpriced,omitempty"`
	// Estimate is the request's size without the cut, as the fold counted it and held it against the budget.
	Estimate int `json:"estimate"`
	// Explanation has its sizes in the provider's tokens, like the chart.
	summarize.Explanation
}

func newCut(e *fastproxy.Event, f *savings.Figures, previous, p Point) *Cut {
	cut := &Cut{Point: p, Previous: previous, Miss: f.Spent.Misses.Cut, Unpriced: f.Unpriced > 0, Estimate: e.Explanation.Before, Explanation: *e.Explanation}
	sizes := []*int{&cut.Before, &cut.After, &cut.ResultTokens, &cut.ThinkingTokens, &cut.OtherTokens}
	cut.Items = slices.Clone(cut.Items)
	for i := range cut.Items {
		item := &cut.Items[i]
		item.Subject = urltoken.Mask(item.Subject) // A command may have a token in a base URL.
		sizes = append(sizes, &item.Before, &item.After)
	}
	scale := min(float64(cmp.Or(p.WouldSend, p.Context))/float64(max(cut.After, 1)), savings.MaxScale)
	for _, size := range sizes {
		*size = int(math.Round(scale * float64(*size)))
	}
	return cut
}

// itemQueue holds the cuts that still have their items, the oldest first.
type itemQueue struct {
	cuts  []*Cut
	bytes int
}

// add takes the items from the oldest cuts until the rest fit.
func (q *itemQueue) add(cut *Cut) {
	q.cuts = append(q.cuts, cut)
	q.bytes += cut.Bytes()
	for q.bytes > maxItemBytes {
		oldest := q.cuts[0]
		q.bytes -= oldest.Bytes()
		oldest.Items = nil
		q.cuts = q.cuts[1:]
	}
}
