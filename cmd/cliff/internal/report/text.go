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

// none stands for a name that a row lacks.
const none = "(none)"

func (r *report) text(by []string) string {
	heading := r.title() + ": " + display.Plural(r.Requests, "request")
	for _, cut := range slices.Sorted(maps.Keys(r.Cuts)) {
		heading += ", " + display.Plural(r.Cuts[cut], display.Inert(cut))
	}
	sections := []string{heading + "\n"}
	if r.Requests > 0 {
		sections = append(sections, r.totals(), r.usage(), r.groups(by), display.Spending(&r.Figures, r.BillUSD, ""), r.rules(), r.reasons(), r.failures())
	}
	sections = append(sections, r.notes()+r.skipped(), display.Advice(r.Advice))
	return paragraphs(sections...)
}

func (r *report) shadowed() bool { return r.WouldSave != savings.Amount{} }

func (r *report) totals() string {
	rows := [][]string{
		{"", "Sent", "Saved, est.", "%", "Shadow would save"},
		{"Characters", display.Exact(r.Sent.Chars), display.Exact(r.Saved.Chars), display.Tenths(r.Percent.Chars), display.Exact(r.WouldSave.Chars)},
		{"Tokens", display.Exact(r.Sent.Tokens), display.Exact(r.Saved.Tokens), display.Tenths(r.Percent.Tokens), display.Exact(r.WouldSave.Tokens)},
	}
	if r.Sent.Cost > 0 {
		t := &r.Totals
		rows = append(rows, []string{
			billName(t), display.Price(t, t.BillUSD), display.Price(t, t.Saved.USD), display.Tenths(t.Percent.Bill), display.Saving(t, t.WouldSave, t.Percent.WouldSave),
		})
	}
	return display.Table(1, r.withoutIdleShadow(rows))
}

// billName says what the bill leaves out, where rows are from before output was priced.
func billName(t *savings.Totals) string {
	switch {
	case t.UnpricedOutput() <= 0:
		return "Bill"
	case t.Output.Tokens == 0:
		return "Input bill"
	}
	return "Bill, without some output"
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

func (r *report) usage() string {
	u := r.Usage
	if u.Prompt() == 0 {
		return ""
	}
	return display.Table(1, [][]string{
		{"Tokens, as reported", "Input", "Cache read", "Cache write", "Output", "Cache hits"},
		{"", display.Exact(u.Input), display.Exact(u.CacheRead), display.Exact(u.CacheWrite), display.Exact(u.Output), display.Tenths(r.Percent.CacheHit)},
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
	rows := [][]string{append(header, "Requests", "Errors", "Spent", "Chars saved", "%", "Tokens saved", "Bill saved", "Shadow would save")}
	for _, g := range r.Groups {
		var row []string
		for _, name := range by {
			row = append(row, cmp.Or(*g.Field(name), none))
		}
		spent := "-"
		bill := "-"
		if g.Sent.Cost > 0 {
			spent = display.Price(&g.Totals, g.BillUSD)
			bill = display.Saving(&g.Totals, g.Saved, g.Percent.Bill)
		}
		rows = append(rows, append(row, display.Exact(g.Requests), display.Exact(g.ProviderErrors), spent, display.Exact(g.Saved.Chars), display.Tenths(g.Percent.Chars),
			display.Exact(g.Saved.Tokens), bill, display.Saving(&g.Totals, g.WouldSave, g.Percent.WouldSave)))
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

// note fills a count into a line, and is empty if the count is 0.
func note(n int, noun, text string) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(text+"\n", display.Plural(n, noun))
}

func (r *report) notes() (text string) {
	// Rows from before output was priced also took the client never to compact.
	if r.Output.Tokens > 0 || r.Requests > r.Imported && r.UnpricedOutput() == 0 {
		text = "Savings are estimates, net of cache misses, against a client that compacts by itself.\n"
	}
	if r.HeldOut.Requests > 0 {
		text += fmt.Sprintf("The bill includes %s for %s that --holdout left untouched. The others saved %s; --compare checks that.\n",
			display.Price(&r.Totals, r.HeldOut.USD), display.Plural(r.HeldOut.Requests, "request"), display.Tenths(r.Percent.BillWithoutHeldOut))
	}
	return text +
		note(r.UnpricedOutput(), "output token", "An older cliff recorded %s with no price. Its savings are estimates that ignore the client's own compactions.") +
		note(r.Unreported, "request", "The provider reported no usage for %s, so what was sent is an estimate too, and the output is left out.") +
		note(r.Unpriced, "request", "Dollars leave out %s to models with no known price. Shares include them, taking all models to cost the same.") +
		note(r.Imported, "request", "Figures for %s are cc-reducer-proxy's own estimates, which ignore the cache.")
}

// skipped tells of the lines that no figure includes.
func (r *report) skipped() (text string) {
	if r.Damaged > 0 {
		text = "Skipped " + display.Plural(r.Damaged, "damaged line")
		if r.FirstDamage != "" {
			text += "; the first is " + display.Inert(r.FirstDamage)
		}
		text += "\n"
	}
	return text + note(r.Newer, "line", "Skipped %s in a newer format: upgrade cliff.")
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
