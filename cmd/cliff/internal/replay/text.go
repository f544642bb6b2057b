package replay

import (
	"bufio"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cliffproxy/bench/logs"
	"cliffproxy/cmd/cliff/internal/display"
)

const (
	width       = 80
	maxListed   = 10 // sessions, without --all
	rowFormat   = "%-10s %7s %6s %10s %6s %5s %11s %6s %10s\n"
	idWidth     = 18 // the time in a version 7 UUID, and enough to tell two apart
	maxNumbered = 6  // turns on one line
)

// writeText lists the largest sessions, then the totals.
func (r *report) writeText(out *bufio.Writer, all bool) {
	listed := slices.SortedStableFunc(slices.Values(r.Sessions), func(a, b *sessionFigures) int { return b.Direct.Tokens - a.Direct.Tokens })
	if !all {
		listed = listed[:min(len(listed), maxListed)]
	}
	header := fmt.Sprintf(rowFormat, "Estimates", "Tokens", "Peak", "Bill", "Saved", "Trims", "Compactions", "Blind", "Antecedent")
	fmt.Fprint(out, header)
	for _, s := range listed {
		fmt.Fprintf(out, "\n%s\n%s", title(s), rows(&s.figures))
	}
	if r.Total.Sessions == 1 {
		fmt.Fprint(out, turnsToShow(listed[0]))
	} else {
		if more := r.Total.Sessions - len(listed); more > 0 {
			fmt.Fprintf(out, "\n… and %s; --all lists them.\n\n%s", display.Plural(more, "more session"), header)
		}
		fmt.Fprintf(out, "\nIn all: %s, %s\n%s", display.Plural(r.Total.Sessions, "session"), display.Plural(r.Total.Turns, "turn"), rows(&r.Total.figures))
	}
	first := &r.Total.Proxied[0]
	fmt.Fprint(out, spendingText(first), r.Total.toolsText(), legend)
	if r.Total.Logged.Cost > 0 {
		fmt.Fprintln(out, "Logged is the usage that the provider reported, where the log has it.")
	}
	if i := slices.IndexFunc(r.Sessions, func(s *sessionFigures) bool { return s.Unpriced > 0 }); i >= 0 {
		fmt.Fprintf(out, priceHint, display.Plural(r.Total.Unpriced, "turn"), display.Clip(cmp.Or(r.Sessions[i].unpricedModel, "NAME"), width/2))
	}
	fmt.Fprint(out, skipsText(r.Skipped))
	if advice := display.Advice(first.itemised.Advice()); advice != "" {
		fmt.Fprint(out, "\n", advice)
	}
}

const legend = `
The bill is input and output at list prices, by tokens estimated from the text.
The cache expires in the log's pauses, and a blind turn costs one more request.
Direct includes the compactions that the agent would have made by itself.
Blind is the share of turns, of those that reuse earlier text, that would have
lacked over a quarter of it. Antecedent is the share of requests that still held
the end of what the newest prompt answers. Neither is a measure of task success.
`

const priceHint = `
The dollars leave out %s of models with no known price; the shares
include them. To give a price for a million tokens, add this to config.toml:
  [[models]]
  match = %q
  input_price = 5
`

// title names a session in one line. What is longest gives way first.
func title(s *sessionFigures) string {
	source, id := s.Source, s.ID
	if s.Subagent {
		source += " subagent"
	} else if s.Fork {
		source += " fork"
	}
	if s.Source != logs.Body && s.Source != logs.MiniSWE && len(id) > idWidth {
		id = id[:idWidth]
	}
	words := []string{source, id, s.Model, display.Plural(s.Turns, "turn")}
	if !s.Start.IsZero() {
		words = append(words, s.Start.Local().Format(time.DateOnly))
	}
	if s.Project != "" {
		words = append(words, filepath.Base(s.Project))
	}
	for i, word := range words {
		words[i] = display.Clip(word, width/2)
	}
	return display.Clip(strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), "  "), width)
}

func rows(f *figures) string {
	row := func(name string, s spending, rest ...any) string {
		dollars := display.Dollars(s.Dollars)
		if f.Unpriced == f.Turns {
			dollars = "no price"
		}
		cells := append([]any{"  " + name, display.Count(s.Tokens), display.Count(s.Peak), dollars}, rest...)
		return strings.TrimRight(fmt.Sprintf(rowFormat, cells...), " \n") + "\n"
	}
	compactions := ""
	if f.Direct.Compactions > 0 {
		compactions = display.Exact(f.Direct.Compactions)
	}
	text := row("direct", f.Direct.spending, "", "", compactions, "", "")
	if f.Logged.Cost > 0 {
		text += strings.TrimSuffix(row("logged", f.Logged.spending, "", "", "", "", ""), "\n")
		text += fmt.Sprintf("  the estimate is off by %+.0f%%\n", f.Logged.OffPercent)
	}
	for _, p := range f.Proxied {
		blind := display.Tenths(100 * float64(p.Blind) / float64(max(p.Reusing, 1)))
		held := ""
		if p.Antecedents > 0 {
			held = display.Tenths(100 * float64(p.AntecedentsKept) / float64(p.Antecedents))
		}
		text += row("at "+display.Count(p.Threshold), p.spending,
			display.Percent(p.SavedPercent), display.Exact(p.Trims), display.Exact(p.Compactions), blind, held)
	}
	return text
}

// turnsToShow names the turns of a session that are worth a look.
func turnsToShow(s *sessionFigures) (text string) {
	line := func(p proxied, what string, turns []int) {
		var numbers []string
		for _, turn := range turns[:min(len(turns), maxNumbered)] {
			numbers = append(numbers, strconv.Itoa(turn))
		}
		if more := len(turns) - len(numbers); more > 0 {
			numbers = append(numbers, display.Exact(more)+" more")
		}
		if numbers != nil {
			text += fmt.Sprintf("At %s, %s at turn %s.\n", display.Count(p.Threshold), what, strings.Join(numbers, ", "))
		}
	}
	for _, p := range s.Proxied {
		line(p, "compacted", p.CompactedAt)
		line(p, "blind", p.BlindAt)
	}
	if text == "" {
		return ""
	}
	return "\n" + text + "--show TURN prints what the model would have seen.\n"
}

// wrap lists all the items, on as many lines as that takes.
func wrap(indent string, items []string) (text string) {
	for len(items) > 0 {
		n := 1
		for n < len(items) && display.Width(indent+strings.Join(items[:n+1], ", ")) <= width {
			n++
		}
		text += display.Clip(indent+strings.Join(items[:n], ", "), width) + "\n"
		items = items[n:]
	}
	return text
}

// skipsText counts and names what was left out, and locates any damage.
func skipsText(skips []logs.Skip) (text string) {
	if len(skips) == 0 {
		return ""
	}
	const indent = "             "
	for len(skips) > 0 {
		first, count := skips[0], 0
		var names []string
		for ; len(skips) > 0 && skips[0].Reason == first.Reason; skips = skips[1:] {
			count += skips[0].Count
			if skips[0].Name != "" {
				names = append(names, display.Inert(skips[0].Name))
			}
		}
		text += fmt.Sprintf("%9s  %s\n", display.Exact(count), first.Reason)
		text += wrap(indent, names)
		if slices.Contains(damage, first.Reason) {
			text += indent + location(first, width-len(indent)) + "\n"
		}
	}
	return "\nSkipped\n" + text
}

var damage = []logs.Reason{logs.Unreadable, logs.NoBase, logs.HalfWritten, logs.NotJSON, logs.Unknown, logs.Malformed, notReplayed}

// location keeps the end of a path that is too long.
func location(skip logs.Skip, room int) string {
	path := display.Inert(skip.Path)
	if skip.Line > 0 {
		path += ":" + strconv.Itoa(skip.Line)
	}
	start := "see "
	for runes := []rune(path); display.Width(start+path) > room; path = string(runes) {
		start = "see …"
		runes = runes[1:]
	}
	return start + path
}
