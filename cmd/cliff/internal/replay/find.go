package replay

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"

	"cliffproxy/bench/logs"
	"cliffproxy/cmd/cliff/internal/display"
)

// finding is what became of a text in one session, as --json prints it.
type finding struct {
	Source string `json:"source"`
	ID     string `json:"id"`
	Path   string `json:"path"`
	Turns  int    `json:"turns"`
	// Changes is empty if the text came only after the last request.
	Changes []change `json:"changes"`
	// InView is set if the last request holds the text.
	InView bool `json:"in_view"`
}

// change is a turn at which the text came into the model's view or left it.
type change struct {
	Turn  int   `json:"turn"`
	Event event `json:"event"`
	// Place says what holds the text, or held it last.
	Place string `json:"place"`
	// Rule is a trim's, a clean or tidy rule's, or ownCompaction.
	Rule string `json:"rule,omitempty"`
	// Recall has a reference that the model was sent, and then any that the text of the one before names.
	Recall []string `json:"recall,omitempty"`
}

type event string

const (
	arrived  event = "arrived"
	left     event = "left"
	returned event = "returned"
	// withheld is for a text that was removed from the first request to hold it.
	withheld event = "withheld"
)

// find follows a text through each session that has it.
func find(s *scan, text string, asJSON bool) error {
	var findings []*finding
	searched := 0
	for l := range s.sessions {
		searched++
		if !holdsAnywhere(l, text) {
			continue
		}
		f, err := s.follow(l, text)
		if err != nil {
			return fmt.Errorf("%s: %w", display.Inert(l.Path), err)
		}
		findings = append(findings, f)
	}
	switch {
	case searched == 0:
		return s.errNothing()
	case findings == nil:
		return fmt.Errorf("the text was never there: no message in %s holds it; letter case and spacing count", display.Plural(searched, "session"))
	case asJSON:
		return display.PrintJSON(findings)
	}
	out := bufio.NewWriter(os.Stdout)
	for i, f := range findings {
		if i > 0 {
			fmt.Fprintln(out)
		}
		f.writeText(out)
	}
	return out.Flush()
}

func newFinding(l *logs.Log) *finding {
	return &finding{Source: l.Source, ID: l.ID, Path: l.Path, Turns: l.Turns(), Changes: []change{}}
}

func (f *finding) writeText(out *bufio.Writer) {
	fmt.Fprintf(out, "%s %s, %s\n", f.Source, display.Inert(f.ID), display.Plural(f.Turns, "turn"))
	for _, c := range f.Changes {
		fmt.Fprintf(out, "  Turn %d: %s.\n", c.Turn, display.Inert(c.String()))
		if c.Rule != "" {
			fmt.Fprintf(out, "    %s\n", recallText(c.Recall))
		}
	}
	switch {
	case len(f.Changes) == 0:
		fmt.Fprintln(out, "  No request held it: it came after the last one.")
	case f.InView && len(f.Changes) == 1:
		fmt.Fprintln(out, "  It never left the model's view.")
	case f.InView:
		fmt.Fprintln(out, "  It is in view at the last turn.")
	default:
		fmt.Fprintln(out, "  It is out of view at the last turn.")
	}
}

var causes = map[string]string{
	ownCompaction:   "the agent's own compaction",
	proxyCompaction: "a compaction",
}

func (c change) String() string {
	cause := cmp.Or(causes[c.Rule], "the rule "+c.Rule)
	switch c.Event {
	case arrived:
		return "came into view, in " + c.Place
	case returned:
		return "came back, in " + c.Place
	case withheld:
		return "was removed from " + c.Place + " before the model saw it, by " + cause
	}
	return "left " + c.Place + ", by " + cause
}

func recallText(way []string) string {
	if way == nil {
		return "No reference that the model was sent recalls it."
	}
	last := len(way) - 1
	text := "Recall: " + way[last]
	if last > 0 {
		text += ", by way of " + strings.Join(way[:last], " and ")
	}
	return text
}
