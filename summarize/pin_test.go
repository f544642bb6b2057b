package summarize_test

import (
	"bytes"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/bench/provider"
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

func TestABudgetPinHoldsForItsSessionAndModel(t *testing.T) {
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		s, p := newScript(d, "task").work(30), newProxy(t, d, 200_000)
		pinned, report := p.pin(s.body(), summarize.Pin{Budget: 9000})
		if again, _ := p.send(s.body()); report.Cut != summarize.Compaction || report.SentTokens > 9000 || !bytes.Equal(again, pinned) {
			t.Fatalf("%+v", report)
		}
		if _, report = p.send(s.work(30).body()); report.Budget != 9000 || report.SentTokens > 9000 {
			t.Errorf("later: %+v", report)
		}
		s.model = "a-larger-model"
		if _, report = p.send(s.body()); report.Budget != 200_000 {
			t.Errorf("on another model: %+v", report)
		}
	})
}

func TestATrialThatIsNotKeptLeavesNoTrace(t *testing.T) {
	body, p := newScript(codec.Chat, "task").work(5).body(), newProxy(t, codec.Chat, 200_000)
	r := p.engine.Open(p.dialect, []byte("key"))
	if err := r.Read(body); err != nil {
		t.Fatal(err)
	}
	if result, _ := r.Rewrite(&p.settings, summarize.Pin{Budget: 2000}); !result.Changed() {
		t.Fatal("the trial changed nothing")
	}
	r.Close()
	if sent, _ := p.send(body); !bytes.Equal(sent, body) {
		t.Error("the trial lasted")
	}
}

func TestARefusedRequestShortensEvenItsLastResult(t *testing.T) {
	huge := numbered("a line of the file", 4000)
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		for _, s := range []*script{newScript(d, "task").idle(1), newScript(d, "task").work(5)} {
			p := newProxy(t, d, 200_000)
			sent, report := p.pin(s.read("big.txt", huge).body(), summarize.Pin{Budget: 10_000})
			if report.OverBudget || provider.Violations(d, sent) != nil {
				t.Fatalf("%+v", report)
			}
			if text, _ := recall(p, s.messages, s.model, referencePattern.FindString(p.lastResult(s))); text != huge {
				t.Errorf("recall gave %d of %d bytes", len(text), len(huge))
			}
		}
	})
}

func TestAThinkingPinWorksInEveryMode(t *testing.T) {
	for _, mode := range []summarize.Mode{summarize.On, summarize.Shadow, summarize.Off} {
		s, p := newScript(codec.Anthropic, "task"), newProxy(t, codec.Anthropic, 200_000)
		p.settings.Mode = mode
		s.raw(`{"role":"system","content":"rules"}`).raw(`{"role":"assistant","content":[{"type":"redacted_thinking","data":"x"}]}`).user("go on")
		s.raw(`{"role":"assistant","content":[{"type":"thinking","thinking":"old","signature":"x"},{"type":"text","text":"a"}]}`).user("go on")
		sent, _ := p.pin(s.body(), summarize.Pin{DropThinking: true})
		if violations := provider.Violations(codec.Anthropic, sent); violations != nil {
			t.Errorf("mode %d: %v", mode, violations)
		}
		s.raw(`{"role":"assistant","content":[{"type":"thinking","thinking":"new","signature":"x"},{"type":"text","text":"b"}]}`).user("go on")
		sent, _ = p.send(s.body())
		if got := textsOf(t, codec.Anthropic, sent, codec.Thinking); len(got) != 1 || got[0] != "new" {
			t.Errorf("mode %d sends the thinking %q", mode, got)
		}
	}
}

func TestAnOriginalPinLastsUntilAnOverflow(t *testing.T) {
	s, p := newScript(codec.Chat, "task").work(30), compacting(t, codec.Chat)
	p.pin(s.body(), summarize.Pin{Original: true})
	if sent, report := p.send(s.work(5).body()); !bytes.Equal(sent, s.body()) || !report.Pinned.Original {
		t.Error("the session was not left alone")
	}
	if _, report := p.pin(s.body(), summarize.Pin{Budget: 9000}); report.SentTokens > 9000 {
		t.Errorf("%+v", report)
	}
}

func TestAnImagePinSparesTheHeadAndTheLastTurn(t *testing.T) {
	const picture = `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}}]}`
	s := (&script{dialect: codec.Chat}).raw(picture, "HEAD").say("a").raw(picture, "GONE").say("b").raw(picture, "LAST")
	sent, _ := newProxy(t, codec.Chat, 200_000).pin(s.body(), summarize.Pin{DropImages: true})
	cliffbin.Contains(t, string(sent), "HEAD", "LAST", "[image or document removed]")
	cliffbin.Lacks(t, string(sent), "GONE")
}

func TestAnImagePinIsACutToBoundThinking(t *testing.T) {
	const thought = `{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"x"},{"type":"text","text":"a"}]}`
	for content, left := range map[string]int{`[{"type":"image","source":{"type":"base64","data":"GONE"}}]`: 0, `"no image"`: 1} {
		s := newScript(codec.Anthropic, "task").say("a").raw(`{"role":"user","content":%s}`, content).raw(thought).user("go on")
		s.model = "claude-opus-5-5"
		sent, _ := newProxy(t, codec.Anthropic, 200_000).pin(s.body(), summarize.Pin{DropImages: true})
		if got := textsOf(t, codec.Anthropic, sent, codec.Thinking); len(got) != left {
			t.Errorf("after %s, the thinking sent is %q", content, got)
		}
	}
}

func TestARefusedRequestKeepsTheInstructionsInItsLastResult(t *testing.T) {
	rules := "<system-reminder>\n" + numbered("a rule", 300) + "</system-reminder>"
	s := newScript(codec.Anthropic, "task").read("big.txt", numbered("a line of the file", 4000)+"\n"+rules)
	sent, report := newProxy(t, codec.Anthropic, 200_000).pin(s.body(), summarize.Pin{Budget: 6000})
	if !holds(sent, rules) || report.OverBudget {
		t.Errorf("%+v", report)
	}
}

func TestARefusedRequestShortensWhatTheProxyItselfPutBack(t *testing.T) {
	long := numbered("a line of output", 4000)
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		ran := newScript(d, "task").bash("make", long)
		reference := referencePattern.FindString(trimming(t, d).results(ran.idle(6))[0])
		for want, s := range map[string]*script{
			" page 2]":         ran.bash("echo "+reference, reference),
			"[shortened from ": newScript(d, "task").read("a", long).idle(5).read("a", "File unchanged since last read."),
		} {
			p := newProxy(t, d, 200_000)
			if _, report := p.pin(s.body(), summarize.Pin{Budget: 8000}); report.OverBudget {
				t.Errorf("%d tokens are left", report.SentTokens)
			}
			cliffbin.Contains(t, p.lastResult(s), "a line of output 1\n", want)
		}
	})
}

func TestShadowDecidesButSendsTheOriginal(t *testing.T) {
	body, p := newScript(codec.Chat, "task").work(30).body(), compacting(t, codec.Chat)
	_, want := p.restarted().send(body)
	p.settings.Mode = summarize.Shadow
	if sent, report := p.send(body); !bytes.Equal(sent, body) || report != want || report.Compactions == 0 {
		t.Errorf("%+v", report)
	}
}
