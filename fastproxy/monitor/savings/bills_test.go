package savings

import (
	"bytes"
	"math"
	"testing"

	"cliffproxy/bench/generate"
	"cliffproxy/bench/provider"
	"cliffproxy/bench/session"
	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

// bills holds what the stand-in provider charged for a session, direct and
// folded, and what Of made of each side alone.
type bills struct {
	direct, folded float64
	on, shadow     Figures
}

func bill(t *testing.T, s *session.Session, threshold int) (b bills) {
	table, err := models.New()
	if err != nil {
		t.Fatal(err)
	}
	engine, settings := summarize.New(table, summarize.DefaultStoreBytes), summarize.Defaults()
	settings.Threshold = threshold
	// The stand-in's own prices, and its lack of a window.
	row := &models.Model{Window: math.MaxInt32, ReadPrice: provider.DefaultReadPrice, WritePrice: 1.25}
	var estimator Estimator
	var directJudge, foldedJudge provider.Judge
	for _, body := range s.Requests() {
		request := engine.Open(s.Dialect, nil)
		if err := request.Read(body); err != nil {
			t.Fatal(err)
		}
		result, err := request.Rewrite(&settings, summarize.Pin{})
		if err != nil {
			t.Fatal(err)
		}
		charge := func(judge *provider.Judge, body []byte, outcome fastproxy.Outcome, sum *Figures) float64 {
			charged, refused := judge.Submit(s.Dialect, body)
			if refused != nil {
				t.Fatal(refused)
			}
			f := estimator.Of(&fastproxy.Event{Dialect: s.Dialect, Row: row, Outcome: outcome, Status: 200, Fold: result.Report, Usage: charged.Usage()})
			sum.Add(&f)
			return charged.Cost(row.ReadPrice)
		}
		b.direct += charge(&directJudge, body, fastproxy.Shadowed, &b.shadow)
		if result.Changed() {
			b.folded += charge(&foldedJudge, bytes.Join(result.Parts, nil), fastproxy.Rewritten, &b.on)
		} else {
			b.folded += charge(&foldedJudge, body, fastproxy.Untouched, &b.on)
		}
		request.Close()
	}
	return b
}

func TestEstimatesAgreeWithTheProvidersBills(t *testing.T) {
	for _, dialect := range codec.Dialects {
		t.Run(dialect.Name, func(t *testing.T) {
			t.Parallel()
			b := bill(t, generate.Session(generate.Options{Seed: 11, Dialect: dialect, Turns: 110}), 50_000)
			truth := 100 * (1 - b.folded/b.direct)
			on, shadow := b.on.Percents().Bill, b.shadow.Percents().WouldSave
			t.Logf("the bills differ by %.1f%%; estimated %.1f%%, and %.1f%% in shadow mode", truth, on, shadow)
			if truth < 10 || math.Abs(on-truth) > 3 || math.Abs(shadow-truth) > 3 {
				t.Error("an estimate is more than 3 points off, or the session saves too little to tell")
			}
			if sent := float64(b.on.Sent.Cost); math.Abs(sent/b.folded-1) > 0.001 {
				t.Errorf("what was sent is priced at %.0f, and was billed at %.0f", sent, b.folded)
			}
		})
	}
}
