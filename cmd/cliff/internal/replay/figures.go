package replay

import (
	"fmt"
	"math"
	"time"

	"cliffproxy/bench/logs"
	"cliffproxy/bench/measure"
	"cliffproxy/summarize"
)

const (
	leftAlone   logs.Reason = "requests that the proxy would have sent as they came"
	notReplayed logs.Reason = "sessions that could not be replayed"
)

// sessionFigures is one session's entry in a report.
type sessionFigures struct {
	Source   string    `json:"source"`
	ID       string    `json:"id"`
	Subagent bool      `json:"subagent"`
	Fork     bool      `json:"fork"`
	Path     string    `json:"path"`
	Project  string    `json:"project,omitempty"`
	Start    time.Time `json:"start,omitzero"`
	Model    string    `json:"model"`
	figures

	unpricedModel string
}

// figures describes one session, or the sum of several. All but the counts are estimates.
type figures struct {
	Turns int `json:"turns"`
	// Unpriced counts the turns of models with no known price, which no dollars include.
	Unpriced int       `json:"unpriced_turns"`
	Direct   spending  `json:"direct"`
	Proxied  []proxied `json:"proxied"`
}

type spending struct {
	Tokens int `json:"tokens"`
	Peak   int `json:"peak_tokens"`
	// Cost is priced with the cache, in plain input tokens.
	Cost    int     `json:"cost"`
	Dollars float64 `json:"dollars"`
}

// proxied is what one threshold would have done.
type proxied struct {
	Threshold int `json:"threshold"`
	spending
	SavedPercent float64 `json:"saved_percent"`
	Trims        int     `json:"trims"`
	Compactions  int     `json:"compactions"`
	Reusing      int     `json:"reusing_turns"`
	Blind        int     `json:"blind_turns"`
	// CompactedAt and BlindAt are the numbers of a session's turns, for --show.
	CompactedAt []int `json:"compacted_at,omitempty"`
	BlindAt     []int `json:"blind_at,omitempty"`
}

func spendingOf(s measure.Spending) spending {
	return spending{s.Tokens, s.Peak, int(math.Round(s.ModelCost)), s.Dollars}
}

func (s *spending) add(other spending) {
	s.Tokens += other.Tokens
	s.Peak = max(s.Peak, other.Peak)
	s.Cost += other.Cost
	s.Dollars = math.Round((s.Dollars+other.Dollars)*1e6) / 1e6
}

func (p plan) noFigures(model string) (f figures) {
	for _, s := range p.settingsFor(model) {
		f.Proxied = append(f.Proxied, proxied{Threshold: s.Threshold})
	}
	return f
}

func (f *figures) add(other *figures) {
	f.Turns += other.Turns
	f.Unpriced += other.Unpriced
	f.Direct.add(other.Direct)
	for i := range f.Proxied {
		p, o := &f.Proxied[i], &other.Proxied[i]
		p.add(o.spending)
		p.Trims += o.Trims
		p.Compactions += o.Compactions
		p.Reusing += o.Reusing
		p.Blind += o.Blind

		share := float64(p.Cost) / float64(max(f.Direct.Cost, 1))
		if f.Unpriced == 0 && f.Direct.Dollars > 0 {
			share = p.Dollars / f.Direct.Dollars
		}
		p.SavedPercent = math.Round(1000*(1-share)) / 10
	}
}

// measure replays a session at each threshold.
func (p plan) measure(l *logs.Log, skips *logs.Skips) (*sessionFigures, bool) {
	s := &sessionFigures{l.Source, l.ID, l.Subagent, l.Fork, l.Path, l.Project, l.Start, l.Model(), p.noFigures(l.Model()), ""}
	for _, part := range l.Parts {
		replayer := measure.NewReplayer(part.Session)
		f := p.noFigures(part.Model())
		for i, settings := range p.settingsFor(part.Model()) {
			proxy := p.newProxy(settings)
			at := &s.Proxied[i]
			r, err := replayer.Replay(proxy, measure.Options{Models: p.Models, From: part.First, Unchecked: true, Each: func(step *measure.Step) {
				number := s.Turns + step.Turn - part.First + 1
				if step.Fold.Cut == summarize.Compaction {
					at.CompactedAt = append(at.CompactedAt, number)
				}
				if step.Blind() {
					at.BlindAt = append(at.BlindAt, number)
				}
			}})
			if err != nil {
				skips.Add(logs.Skip{Reason: notReplayed, Name: err.Error(), Count: 1, Path: l.Path})
				return nil, false
			}
			f.Proxied[i] = proxied{spending: spendingOf(r.Sent), Trims: r.Trims, Compactions: r.Compactions, Reusing: r.Reusing, Blind: r.Blind}
			if i == 0 {
				f.Turns = r.Requests
				f.Direct = spendingOf(r.Direct)
				skips.Add(logs.Skip{Reason: leftAlone, Name: fmt.Sprint(proxy.cause), Count: proxy.declined, Path: l.Path})
			}
		}
		if p.Models.Lookup(part.Model()).InputPrice == 0 {
			f.Unpriced = f.Turns
			s.unpricedModel = part.Model()
		}
		s.add(&f)
	}
	return s, true
}
