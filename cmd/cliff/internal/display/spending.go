package display

import (
	"fmt"
	"strings"

	"cliffproxy/fastproxy/monitor/savings"
)

// Spending is the table of where the money went. What the figures do not
// explain of the bill gets a row with the given name.
func Spending(f *savings.Figures, bill float64, restName string) string {
	spent := &f.Spent
	if spent.CacheReads+spent.NewInput+f.Output.USD == 0 {
		return ""
	}
	rows := [][]string{{"Where the money went", "Dollars", "%", "Requests"}}
	rest := bill
	row := func(name string, usd float64, more ...string) []string {
		return append([]string{name, Dollars(usd), fmt.Sprintf("%.1f%%", 100*usd/bill)}, more...)
	}
	part := func(name string, usd float64, more ...string) {
		rows = append(rows, row(name, usd, more...))
		rest -= usd
	}
	part("Cache reads", spent.CacheReads)
	part("New input", spent.NewInput)
	part("Output", f.Output.USD)
	for _, cause := range spent.Misses.Causes() {
		if cause.Requests > 0 {
			part("Cache misses: "+cause.Words, cause.USD, Exact(cause.Requests))
		}
	}
	const halfCent = 0.005
	if rest >= halfCent {
		part(restName, rest)
	}
	return Table(1, append(rows, row("Within those, the system prompt and the tools", spent.Preamble)))
}

// Advice numbers the pieces of advice, and is empty if there is none.
func Advice(advice []savings.Advice) string {
	var text strings.Builder
	for i, a := range advice {
		fmt.Fprintf(&text, "%d. %s %s.\n   %s\n", i+1, a.Finding, Dollars(a.USD), a.Remedy)
	}
	if text.Len() == 0 {
		return ""
	}
	return "Advice\n" + text.String()
}
