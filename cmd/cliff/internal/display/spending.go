package display

import (
	"cmp"
	"fmt"
	"strings"

	"cliffproxy/fastproxy/monitor/savings"
)

// Spending is the table of where the money went. What the figures do not
// explain of the bill gets a row with the given name, if one is given.
func Spending(f *savings.Figures, bill float64, restName string) string {
	parts := f.Parts(bill)
	if len(parts) == 0 {
		return ""
	}
	rows := [][]string{{"Where the money went", "Dollars", "%", "Requests"}}
	for _, part := range parts {
		row := []string{part.Words, Dollars(part.USD), Tenths(part.Percent)}
		if part.Name == savings.NotItemised {
			row[0] = cmp.Or(restName, part.Words)
		}
		if part.Requests > 0 {
			row = append(row, Exact(part.Requests))
		}
		rows = append(rows, row)
	}
	preamble := []string{"Within those, the system prompt and the tools", Dollars(f.Spent.Preamble), Tenths(100 * f.Spent.Preamble / bill)}
	return Table(1, append(rows, preamble))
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
