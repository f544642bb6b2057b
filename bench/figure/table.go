package figure

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Print writes figures as a table.
func Print(w io.Writer, figures []Figure) {
	peers := map[string]bool{}
	for _, f := range figures {
		for name := range f.Peers {
			peers[name] = true
		}
	}
	names := slices.Sorted(maps.Keys(peers))
	header := []string{"", "cliff", "baseline", "ratio (rounds)", "must", "", ""}
	if slices.ContainsFunc(figures, func(f Figure) bool { return f.Change != nil }) {
		header[len(header)-1] = "÷ before (interval)"
	}
	rows := [][]string{append(header, names...)}
	for _, f := range figures {
		row := []string{f.Name, f.amount(f.Value), "", "", f.bar(), f.verdict(), f.Change.String()}
		if f.Against != "" {
			row[2] = f.amount(f.Base) + " " + f.Against
			row[3] = f.scoreWithSpread()
		}
		for _, name := range names {
			row = append(row, f.peer(name))
		}
		rows = append(rows, row)
	}
	Columns(w, rows)
}

// Columns lines up rows of cells.
func Columns(w io.Writer, rows [][]string) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}

// number keeps three digits, or all before the point.
func number(v float64) string {
	if math.Abs(v) >= 99.95 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

func (f Figure) amount(v float64) string { return strings.TrimSpace(number(v) + " " + f.Unit) }

func (f Figure) score(v float64) string {
	if f.Against == "" {
		return f.amount(v)
	}
	return number(v)
}

func (f Figure) scoreWithSpread() string {
	if f.Low == f.High {
		return f.score(f.Score)
	}
	return fmt.Sprintf("%s (%s to %s)", f.score(f.Score), number(f.Low), number(f.High))
}

func (f Figure) bar() string {
	switch {
	case f.Must == nil:
		return ""
	case f.AtLeast:
		return "≥ " + f.score(*f.Must)
	}
	return "≤ " + f.score(*f.Must)
}

func (f Figure) verdict() string {
	switch {
	case f.Missed():
		return "MISSED"
	case f.Must != nil:
		return "met"
	}
	return ""
}

func (f Figure) peer(name string) string {
	value, ok := f.Peers[name]
	if !ok {
		return ""
	}
	return fmt.Sprintf("%s (%s)", f.amount(value), number(value/f.Base))
}
