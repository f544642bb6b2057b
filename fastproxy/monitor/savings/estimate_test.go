package savings

import (
	"testing"
	"time"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/pins"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

// steady is a turn between cuts: 100k tokens sent for 300k, 2k of them new.
func steady() *fastproxy.Event {
	return &fastproxy.Event{
		Dialect: codec.Anthropic, Outcome: fastproxy.Rewritten, Status: 200, BytesIn: 900_000, BytesOut: 300_000,
		Row: &models.Model{Window: 1_000_000, InputPrice: 10, ReadPrice: 0.1, WritePrice: 1.25, CacheSeconds: 300},
		Fold: summarize.Report{
			Turns: 50, OriginalTokens: 300_000, SentTokens: 100_000, NewTokens: 2000, CachedTokens: 98_000, HeadTokens: 20_000, PreambleTokens: 18_000,
		},
		Cache: pins.Finding{Pause: time.Second, Lifetime: 5 * time.Minute},
		Usage: codec.Usage{CacheRead: 98_000, CacheWrite: 2000, Output: 50},
	}
}

func cut(e *fastproxy.Event) {
	e.Fold.Cut, e.Fold.CachedTokens = summarize.Compaction, 20_000
	e.Usage = codec.Usage{CacheRead: 20_000, CacheWrite: 80_000}
}

func TestSaved(t *testing.T) {
	for _, c := range []struct {
		name         string
		change       func(*fastproxy.Event)
		tokens, cost int
	}{
		{"removed tokens would have been cache reads", func(*fastproxy.Event) {}, 200_000, 20_000},
		{"reported usage scales the estimates", func(e *fastproxy.Event) {
			e.Usage = codec.Usage{CacheRead: 49_000, CacheWrite: 1000}
		}, 100_000, 10_000},
		{"but usage summed over server-side steps does not", func(e *fastproxy.Event) {
			e.Usage = codec.Usage{CacheRead: 980_000, CacheWrite: 3000}
			e.Row.Window = 2_000_000
		}, 300_000, 30_000},
		{"cleaned output would have been written", func(e *fastproxy.Event) { e.Fold.NewTokens = 12_000 }, 200_000, 19_000 + 12_500},
		{"a cut costs more than going direct", cut, 200_000, 29_800 + 2500 - 2000 - 100_000},
		{"a cut with hour-long entries costs more still", func(e *fastproxy.Event) {
			cut(e)
			e.Usage.CacheWriteHour = 80_000
		}, 200_000, 29_800 + 4000 - 2000 - 160_000},
		{"a miss after a recovery is the proxy's own", func(e *fastproxy.Event) {
			e.Recoveries = []fastproxy.Recovery{{Kind: "bound-thinking", Worked: true}}
			e.Usage = codec.Usage{CacheWrite: 100_000}
		}, 200_000, 29_800 + 2500 - 125_000},
		{"an expired cache would have missed too", func(e *fastproxy.Event) {
			e.Cache.ColdPercent = 100
			e.Usage = codec.Usage{CacheWrite: 100_000}
		}, 200_000, 250_000},
		{"so a cut after a pause is no loss", func(e *fastproxy.Event) {
			cut(e)
			e.Cache.ColdPercent = 100
		}, 200_000, 250_000},
		{"a cache that may have expired counts by its odds", func(e *fastproxy.Event) {
			cut(e)
			e.Cache.ColdPercent = 50
		}, 200_000, (250_000 - 69_700) / 2},
		{"a late change by the client spares the removed history", func(e *fastproxy.Event) {
			e.Usage = codec.Usage{CacheRead: 70_000, CacheWrite: 30_000}
		}, 200_000, 20_000},
		{"a miss on joining a session is the proxy's own", func(e *fastproxy.Event) {
			e.Session = "another"
			e.Usage = codec.Usage{CacheWrite: 100_000}
		}, 200_000, 29_800 + 2500 - 125_000},
		{"a cache that the provider lost would have been lost either way", func(e *fastproxy.Event) {
			e.Usage = codec.Usage{CacheWrite: 100_000}
		}, 200_000, 250_000},
		{"a miss after a change of threshold is the proxy's own", func(e *fastproxy.Event) {
			e.Fold.SentTokens = 50_000
			e.Fold.CachedTokens = 48_000
			e.Usage = codec.Usage{CacheWrite: 50_000}
		}, 250_000, 29_800 + 2500 - 62_500},
		{"a provider with no cache charges nothing for a cut", func(e *fastproxy.Event) {
			cut(e)
			e.Dialect, e.Usage = codec.Chat, codec.Usage{Input: 100_000}
		}, 200_000, 200_000},
		{"a head too short to cache does not pass for that", func(e *fastproxy.Event) {
			cut(e)
			e.Dialect, e.Fold.CachedTokens, e.Usage = codec.Chat, 300, codec.Usage{Input: 100_000}
		}, 200_000, 29_800 + 2000 - 100_000},
		{"an unknown client compacts at the window", func(e *fastproxy.Event) { e.Row.Window = 200_000 }, 23_300, 2330},
		{"or at a million tokens, where that is unknown", func(e *fastproxy.Event) {
			e.Row.Window, e.Fold.OriginalTokens = 0, 1_200_000
		}, 123_300, 12_330},
		{"the long-context price counts", func(e *fastproxy.Event) {
			e.Row.LongAbove, e.Row.LongFactor = 272_000, 2
		}, 200_000, 2*(29_800+2500) - 12_300 + 5*50},
		{"a recall sends more than came", func(e *fastproxy.Event) {
			e.Fold.OriginalTokens, e.Fold.NewTokens = 99_000, 1000
		}, -1000, -1250},
		{"without usage the fold's estimates stand in", func(e *fastproxy.Event) { e.Usage = codec.Usage{} }, 200_000, 20_000},
	} {
		t.Run(c.name, func(t *testing.T) {
			var estimator Estimator
			e := steady()
			c.change(e)
			before := steady()
			before.Fold.OriginalTokens = e.Fold.OriginalTokens - e.Fold.NewTokens + before.Fold.NewTokens
			estimator.Of(before)
			f := estimator.Of(e)
			want := Amount{Chars: 600_000, Tokens: c.tokens, Cost: c.cost, USD: float64(c.cost) / 1e5}
			if f.Saved != want || f.WouldSave != (Amount{}) {
				t.Errorf("saved %+v and would save %+v; want only %+v", f.Saved, f.WouldSave, want)
			}
			if f.Usage != e.Usage || (f.Unreported == 1) != (e.Usage.Prompt() == 0) {
				t.Errorf("usage %+v, unreported %d; the provider said %+v", f.Usage, f.Unreported, e.Usage)
			}
		})
	}
}

func TestWhatEarnsNothing(t *testing.T) {
	for name, change := range map[string]func(*fastproxy.Event){
		"a token count":   func(e *fastproxy.Event) { e.Purpose = codec.CountTokens },
		"an error":        func(e *fastproxy.Event) { e.Status, e.Usage = 529, codec.Usage{} },
		"a broken stream": func(e *fastproxy.Event) { e.Outcome = fastproxy.Failed },
		"the original":    func(e *fastproxy.Event) { e.Outcome = fastproxy.Untouched },
		"other traffic":   func(e *fastproxy.Event) { e.Outcome, e.Dialect, e.Row = fastproxy.Passed, nil, nil },
	} {
		e := steady()
		e.Fold.Cut, e.Fold.NewTokens = summarize.Trim, 12_000
		change(e)
		if f := new(Estimator).Of(e); f.Saved != (Amount{}) || f.WouldSave != (Amount{}) || CutOf(e) != summarize.NoCut {
			t.Errorf("%s earned %+v", name, f)
		}
	}
}

func TestABrokenStreamStillPaysForItsCut(t *testing.T) {
	e := steady()
	cut(e)
	e.Outcome = fastproxy.Failed
	if got := new(Estimator).Of(e).Saved; got != (Amount{Cost: -69_700, USD: -0.697}) {
		t.Errorf("got %+v", got)
	}
}

func TestShadowIsKeptApart(t *testing.T) {
	for cached, want := range map[int]int{98_000: 20_000, 20_000: 29_800 + 2500 - 2000 - 100_000} {
		e := steady()
		e.Outcome, e.BytesOut, e.Usage = fastproxy.Shadowed, e.BytesIn, codec.Usage{CacheRead: 298_000, CacheWrite: 2000}
		e.Fold.CachedTokens = cached
		f := new(Estimator).Of(e)
		if !f.Shadowed() || f.WouldSave.Tokens != 200_000 || f.WouldSave.Cost != want || f.Percents().Bill != 0 {
			t.Errorf("with %d cached: %+v, want a would-be saving of %d alone", cached, f, want)
		}
	}
}

func TestAModelWithNoPriceStillHasAShare(t *testing.T) {
	e := steady()
	e.Row.InputPrice = 0
	f := new(Estimator).Of(e)
	if bill := f.Percents().Bill; f.Saved.USD != 0 || f.Unpriced != 1 || bill != 100*20_000.0/32_550 {
		t.Errorf("%+v has a share of %v", f, bill)
	}
}
