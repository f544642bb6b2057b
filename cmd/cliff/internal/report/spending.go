package report

import (
	"cmp"
	"fmt"
	"strings"

	"cliffproxy/cmd/cliff/internal/display"
)

// spending is the table of where the money went.
func (r *report) spending() string {
	spent := &r.Spent
	if spent.CacheReads+spent.NewInput+r.Output.USD == 0 {
		return ""
	}
	rows := [][]string{{"Where the money went", "Dollars", "%", "Requests"}}
	rest := r.BillUSD
	row := func(name string, usd float64, more ...string) []string {
		return append([]string{name, display.Dollars(usd), tenths(100 * usd / r.BillUSD)}, more...)
	}
	part := func(name string, usd float64, more ...string) {
		rows = append(rows, row(name, usd, more...))
		rest -= usd
	}
	part("Cache reads", spent.CacheReads)
	part("New input", spent.NewInput)
	part("Output", r.Output.USD)
	for _, cause := range spent.Misses.Causes() {
		if cause.Requests > 0 {
			part("Cache misses: "+cause.Words, cause.USD, display.Exact(cause.Requests))
		}
	}
	const halfCent = 0.005
	if rest >= halfCent {
		part("Input that an older cliff did not itemise", rest)
	}
	return display.Table(1, append(rows, row("Within those, the system prompt and the tools", spent.Preamble)))
}

// failures is the table of the commonest things that went wrong at the providers.
func (r *report) failures() string {
	const maxShown = 20
	if len(r.Failures) == 0 {
		return ""
	}
	rows := [][]string{{"Provider error", "Upstream", "User", "Model", "Requests"}}
	for _, f := range r.Failures[:min(len(r.Failures), maxShown)] {
		rows = append(rows, []string{f.Error, f.Upstream, cmp.Or(f.User, none), cmp.Or(f.Model, none), display.Exact(f.Requests)})
	}
	table := display.Table(len(rows[0])-1, rows)
	if more := len(r.Failures) - maxShown; more > 0 {
		table += fmt.Sprintf("… and %d more; --json lists them.\n", more)
	}
	return table
}

func (r *report) advice() string {
	var text strings.Builder
	for i, a := range r.Advice {
		fmt.Fprintf(&text, "%d. %s %s.\n   %s\n", i+1, a.Finding, display.Dollars(a.USD), a.Remedy)
	}
	if text.Len() == 0 {
		return ""
	}
	return "Advice\n" + text.String()
}
