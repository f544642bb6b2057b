package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/fastproxy/monitor/savings"
)

func (r *report) text(by []string) string {
	title := map[string]string{"today": "Today", "week": "Last 7 days", "all": "All time"}[r.Period]
	heading := title + ": " + display.Plural(r.Requests, "request")
	for _, cut := range slices.Sorted(maps.Keys(r.Cuts)) {
		heading += ", " + display.Plural(r.Cuts[cut], display.Inert(cut))
	}
	sections := []string{heading + "\n"}
	if r.Requests > 0 {
		sections = append(sections, r.totals(), r.usage(), r.groups(by), r.rules(), r.reasons())
	}
	sections = append(sections, r.notes())
	return strings.Join(slices.DeleteFunc(sections, func(s string) bool { return s == "" }), "\n")
}

func (r *report) shadowed() bool { return r.WouldSave != savings.Amount{} }

func (r *report) totals() string {
	rows := [][]string{
		{"", "Sent", "Saved, est.", "%", "Shadow would save"},
		{"Characters", display.Exact(r.Sent.Chars), display.Exact(r.Saved.Chars), tenths(r.Percent.Chars), display.Exact(r.WouldSave.Chars)},
		{"Tokens", display.Exact(r.Sent.Tokens), display.Exact(r.Saved.Tokens), tenths(r.Percent.Tokens), display.Exact(r.WouldSave.Tokens)},
	}
	if r.Sent.Cost > 0 {
		rows = append(rows, []string{"Input bill", price(r.Sent), price(r.Saved), tenths(r.Percent.Bill), display.Saving(r.WouldSave, r.Percent.WouldSave)})
	}
	return display.Table(1, r.withoutIdleShadow(rows))
}

// withoutIdleShadow drops the last column, shadow mode's, where it is all zeros.
func (r *report) withoutIdleShadow(rows [][]string) [][]string {
	if !r.shadowed() {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	return rows
}

func tenths(percent float64) string { return fmt.Sprintf("%.1f%%", percent) }

func price(a savings.Amount) string {
	if a.Unpriced() {
		return "no price"
	}
	return display.Dollars(a.USD)
}

func (r *report) usage() string {
	u := r.Usage
	if u.Prompt() == 0 {
		return ""
	}
	return display.Table(1, [][]string{
		{"Tokens, as reported", "Input", "Cache read", "Cache write", "Output", "Cache hits"},
		{"", display.Exact(u.Input), display.Exact(u.CacheRead), display.Exact(u.CacheWrite), display.Exact(u.Output), tenths(r.Percent.CacheHit)},
	})
}

func (r *report) groups(by []string) string {
	if len(by) == 0 {
		return ""
	}
	var header []string
	for _, name := range by {
		header = append(header, strings.ToUpper(name[:1])+name[1:])
	}
	rows := [][]string{append(header, "Requests", "Chars saved", "%", "Tokens saved", "Bill saved", "Shadow would save")}
	for _, g := range r.Groups {
		var row []string
		for _, name := range by {
			row = append(row, cmp.Or(*field(&g.Key, name), "(none)"))
		}
		bill := "-"
		if g.Sent.Cost > 0 {
			bill = display.Saving(g.Saved, g.Percent.Bill)
		}
		rows = append(rows, append(row, display.Exact(g.Requests), display.Exact(g.Saved.Chars), tenths(g.Percent.Chars),
			display.Exact(g.Saved.Tokens), bill, display.Saving(g.WouldSave, g.Percent.WouldSave)))
	}
	return display.Table(len(by), r.withoutIdleShadow(rows))
}

func (r *report) rules() string {
	if len(r.Rules) == 0 {
		return ""
	}
	row := func(name, requests, chars, results string) []string {
		cells := []string{name, requests}
		if r.Imported < r.Requests {
			cells = append(cells, chars)
		}
		if r.Imported > 0 {
			cells = append(cells, results)
		}
		return cells
	}
	rows := [][]string{row("Rule", "Requests", "Characters", "Results")}
	for _, name := range slices.SortedFunc(maps.Keys(r.Rules), func(a, b string) int {
		return cmp.Or(cmp.Compare(r.Rules[b].Chars, r.Rules[a].Chars), cmp.Compare(a, b))
	}) {
		t := r.Rules[name]
		rows = append(rows, row(name, display.Exact(t.Requests), display.Exact(t.Chars), display.Exact(t.Results)))
	}
	return display.Table(1, rows)
}

func (r *report) reasons() string {
	if len(r.Reasons) == 0 {
		return ""
	}
	rows := [][]string{{"Left alone or failed, because", "Requests"}}
	for _, reason := range slices.Sorted(maps.Keys(r.Reasons)) {
		rows = append(rows, []string{reason, display.Exact(r.Reasons[reason])})
	}
	return display.Table(1, rows)
}

func (r *report) notes() string {
	var notes strings.Builder
	if r.Requests > r.Imported {
		notes.WriteString("Savings are estimates, net of cache misses and within each model's window.\n")
	}
	note := func(n int, noun, text string) {
		if n > 0 {
			fmt.Fprintf(&notes, text+"\n", display.Plural(n, noun))
		}
	}
	note(r.Unreported, "request", "The provider reported no usage for %s, so what was sent is an estimate too.")
	note(r.Unpriced, "request", "Dollars leave out %s to models with no known price.")
	note(r.Imported, "request", "Figures for %s are cc-reducer-proxy's own estimates, which ignore the cache.")
	if r.Damaged > 0 {
		fmt.Fprintf(&notes, "Skipped %s; the first is %s\n", display.Plural(r.Damaged, "damaged line"), display.Inert(r.FirstDamage))
	}
	note(r.Newer, "line", "Skipped %s in a newer format: upgrade cliff.")
	return notes.String()
}
