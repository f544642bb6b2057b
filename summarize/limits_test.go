package summarize_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"cliffproxy/bench/generate"
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

func TestAFaultLateInALongHistoryIsStillReported(t *testing.T) {
	for item, want := range map[string]error{
		`{"type":"item_reference","id":"i"}`: summarize.ErrServerHistory,
		`{"role":"user","content":"\x"}`:     codec.ErrMalformed,
		`7`:                                  codec.ErrMalformed,
	} {
		body := bytes.Replace(newScript(codec.Responses, "task").work(200).user("HERE").work(20).body(), []byte(`{"role":"user","content":"HERE"}`), []byte(item), 1)
		p := compacting(t, codec.Responses)
		r := p.engine.Open(p.dialect, nil)
		err := r.Read(body)
		if err == nil {
			_, err = r.Rewrite(&p.settings, summarize.Pin{})
		}
		if r.Close(); !errors.Is(err, want) || p.engine.Stats().Nodes != 0 {
			t.Errorf("%s: %v, leaving %+v", item, err, p.engine.Stats())
		}
	}
}

func TestALongHistoryReadAtOnceIsKnownAfterwards(t *testing.T) {
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		s := generate.Session(generate.Options{Seed: 7, Dialect: d, Turns: 200, Odd: true})
		warm, cursor := newProxy(t, d, 50_000), s.Cursor()
		for k := range cursor.Len() - 1 {
			rewrite(t, warm, "key", cursor.Request(k))
		}
		cold := warm.restarted()
		cold.send(respelt(t, cursor.Request(cursor.Len()-2)))
		nodes := cold.engine.Stats().Nodes
		want, _ := warm.send(s.Last())
		if got, _ := cold.send(s.Last()); !bytes.Equal(got, want) || cold.engine.Stats().Nodes > nodes+20 {
			t.Errorf("the bytes differ, or %d nodes became %d", nodes, cold.engine.Stats().Nodes)
		}
	})
}

func TestAFloodOfTinyValuesIsDeclined(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for name, messages := range map[string]string{
		"in one message": `[{"content":` + list("0", codec.MaxValues) + `}]`,
		"as blocks":      list(`{"content":`+list("0", 1000)+`}`, codec.MaxValues/1000),
		"as messages":    list("{}", codec.MaxValues+1),
	} {
		p := newProxy(t, codec.Anthropic, 50_000)
		r := p.engine.Open(p.dialect, nil)
		err := r.Read([]byte(`{"messages":` + messages + `}`))
		if err == nil {
			_, err = r.Rewrite(&p.settings, summarize.Pin{})
		}
		if r.Close(); !errors.Is(err, codec.ErrTooManyValues) || p.engine.Stats().Nodes != 0 {
			t.Errorf("%s: %v, leaving %+v", name, err, p.engine.Stats())
		}
	}
}

func TestTheLimitOnValuesHoldsAlikeWarmAndCold(t *testing.T) {
	// Each message has 1,001 values: itself and its blocks.
	message := `{"role":"user","content":[` + strings.Repeat("0,", 999) + `0]},{"role":"assistant"}`
	body := func(turns int) []byte {
		return []byte(`{"messages":[` + strings.Repeat(message+",", turns-1) + message + `]}`)
	}
	warm := newProxy(t, codec.Chat, 1<<30)
	most := codec.MaxValues / 1002
	if _, _, err := warm.engine.Rewrite(codec.Chat, body(most), &warm.settings); err != nil {
		t.Fatal(err)
	}
	if _, _, err := warm.engine.Rewrite(codec.Chat, body(most+1), &warm.settings); !errors.Is(err, codec.ErrTooManyValues) {
		t.Errorf("one turn past the limit, a known history gave %v", err)
	}
}

func TestAVeryLongHistoryGivesTheSameBytesAfterARestart(t *testing.T) {
	if raceDetector {
		t.Skip("this takes minutes under the race detector, so make test runs it without")
	}
	s := newScript(codec.Chat, "task").idle(40_000)
	warm := newProxy(t, codec.Chat, 200_000)
	rewrite(t, warm, "key", s.body())
	body := s.idle(32_000).body()
	want, report := warm.send(body)
	if got, _ := warm.restarted().send(body); !bytes.Equal(got, want) || report.OverBudget {
		t.Errorf("%d bytes became %d, and %d after a restart", len(body), len(want), len(got))
	}
}
