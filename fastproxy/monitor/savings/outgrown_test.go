package savings

import (
	"testing"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

func TestOutgrown(t *testing.T) {
	for name, c := range map[string]struct {
		change          func(*fastproxy.Event)
		outgrown, known bool
	}{
		"it would fit":              {func(*fastproxy.Event) {}, false, true},
		"past the window":           {func(e *fastproxy.Event) { e.Fold.OriginalTokens = 210_000 }, true, true},
		"past it by the real count": {func(e *fastproxy.Event) { e.Usage.Input = 130_000 }, true, true},
		"past the body limit":       {func(e *fastproxy.Event) { e.BytesIn = 33 << 20 }, true, true},
		"refused for its images":    {func(e *fastproxy.Event) { e.Fold.Pinned.DropImages = true }, true, true},
		"answered as it came": {func(e *fastproxy.Event) {
			e.Fold.OriginalTokens = 210_000
			e.Outcome = fastproxy.Shadowed
		}, false, true},
		"a call for a title": {func(e *fastproxy.Event) { e.Fold.Turns = 0 }, false, false},
		"no answer":          {func(e *fastproxy.Event) { e.Status = 429 }, false, false},
	} {
		e := &fastproxy.Event{
			Dialect: codec.Anthropic, Row: &models.Model{Window: 200_000}, Outcome: fastproxy.Rewritten, Status: 200,
			Fold: summarize.Report{Turns: 50, OriginalTokens: 180_000, SentTokens: 100_000},
		}
		c.change(e)
		if outgrown, known := Outgrown(e); outgrown != c.outgrown || known != c.known {
			t.Errorf("%s: outgrown %v, known %v", name, outgrown, known)
		}
	}
}
