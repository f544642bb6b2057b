package measure

// Baseline is CliffCompaction v0.1.0's figures at one bill.
type Baseline struct {
	Bill        float64 `json:"bill"`
	BlindShare  float64 `json:"blind_share"`
	PromptsKept float64 `json:"prompts_kept"`
	// Outside is set where the bill is beyond those measured, and the figures are the nearest row's.
	Outside bool `json:"outside,omitempty"`
}

// cliffCompaction holds its figures at thresholds of 60k, 80k, 100k, 128k, 150k and 200k.
var cliffCompaction = []Baseline{
	{Bill: 0.350, BlindShare: 0.088, PromptsKept: 129},
	{Bill: 0.409, BlindShare: 0.059, PromptsKept: 193},
	{Bill: 0.472, BlindShare: 0.041, PromptsKept: 216},
	{Bill: 0.547, BlindShare: 0.024, PromptsKept: 236},
	{Bill: 0.591, BlindShare: 0.017, PromptsKept: 252},
	{Bill: 0.683, BlindShare: 0.010, PromptsKept: 284},
}

// The totals by which the recorded set, on which those figures were taken, is known.
const (
	recordedRequests = 3470
	recordedReusing  = 2541
)

// CliffCompaction interpolates that tool's figures at the same bill, which
// must be at the usual read price. It returns nil for any other set of sessions.
func CliffCompaction(total Result) *Baseline {
	if total.Requests != recordedRequests || total.Reusing != recordedReusing {
		return nil
	}
	bill := total.Bill()
	for i, high := range cliffCompaction[1:] {
		if low := cliffCompaction[i]; low.Bill <= bill && bill <= high.Bill {
			way := (bill - low.Bill) / (high.Bill - low.Bill)
			return &Baseline{
				Bill:        bill,
				BlindShare:  low.BlindShare + way*(high.BlindShare-low.BlindShare),
				PromptsKept: low.PromptsKept + way*(high.PromptsKept-low.PromptsKept),
			}
		}
	}
	nearest := cliffCompaction[0]
	if bill > nearest.Bill {
		nearest = cliffCompaction[len(cliffCompaction)-1]
	}
	nearest.Outside = true
	return &nearest
}
