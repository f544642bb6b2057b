package replay

import (
	"bufio"
	"encoding/json"
	"os"

	"cliffproxy/bench/logs"
	"cliffproxy/cmd/cliff/internal/display"
)

// report is the outcome of a replay, as --json prints it.
type report struct {
	Sessions []*sessionFigures `json:"sessions"`
	// Estimated is always set: the figures are not a provider's own.
	Estimated bool        `json:"estimated"`
	Files     int         `json:"files"`
	Total     total       `json:"total"`
	Skipped   []logs.Skip `json:"skipped"`
}

type total struct {
	Sessions int `json:"sessions"`
	figures
}

// printReport replays every session. The text lists only the largest, unless all is set.
func (s *scan) printReport(asJSON, all bool) error {
	r := &report{Estimated: true, Files: len(s.files), Total: total{figures: s.noFigures("")}}
	each(s, s.measure, func(session *sessionFigures) {
		r.Sessions = append(r.Sessions, session)
		r.Total.Sessions++
		r.Total.add(&session.figures)
	})
	if r.Sessions == nil {
		return s.errNothing()
	}
	r.Skipped = s.skips.List()

	out := bufio.NewWriter(os.Stdout)
	if !asJSON {
		r.writeText(out, all)
		return out.Flush()
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	display.WriteJSON(out, append(text, '\n'))
	return out.Flush()
}
