package summarize_test

import (
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/codec"
)

func TestAHandoffHoldsTheTaskAndTheEndAndNoReference(t *testing.T) {
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		s := newScript(d, "the first task").work(100).say("done").user("never push").work(100).bash("make last", "it built")
		p := compacting(t, d)
		text, err := p.engine.Handoff(d, s.body(), &p.settings)
		if err != nil || len(text) > 4*p.settings.Threshold {
			t.Fatalf("%d bytes, %v", len(text), err)
		}
		cliffbin.Contains(t, text, "the first task", "never push", "make last", "it built")
		cliffbin.Lacks(t, text, "cliff-recall")
	})
}
