package replay

import (
	"net/http"

	"cliffproxy/bench/measure"
	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/savings"
	"cliffproxy/summarize/models"
)

// itemise says where one request's money went, as the running proxy would have.
func itemise(step *measure.Step, model *models.Model) *savings.Figures {
	usage := step.SentBill.Usage()
	usage.Output = int(step.SentBill.Output)
	dialect := step.SentBill.Dialect
	if !dialect.Breakpoints {
		// Such a cache stores all that is fresh, and the replay's bill prices that as written.
		usage.CacheWrite += usage.Input
		usage.Input = 0
	}
	f := new(savings.Estimator).Of(&fastproxy.Event{
		Dialect: dialect, Row: model, Outcome: fastproxy.Rewritten, Status: http.StatusOK,
		Fold: step.Fold, Cache: step.Cache, Usage: usage,
	})
	return &f
}

// spendingText itemises the bill at one threshold.
func spendingText(p *proxied) string {
	table := display.Spending(&p.itemised, p.Dollars, "Reading again after blind turns")
	if table == "" {
		return ""
	}
	return "\nAt " + display.Count(p.Threshold) + "\n" + table
}
