package summarize_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"cliffproxy/bench/generate"
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

// A long new history is parsed on another goroutine, whose findings come late.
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

// lender lends a share of what is asked for, and remembers it.
type lender struct {
	percent int
	lent    []byte
}

func (l *lender) Lend(n int) []byte {
	l.lent = make([]byte, n*l.percent/100)
	return l.lent[:0]
}

// arriving opens a request, and feeds it a body's start in place.
func (p *proxy) arriving(body []byte, upTo int, memory *lender) *summarize.Request {
	r := p.engine.Open(p.dialect, []byte("key"))
	r.BorrowFrom(memory)
	r.Expect(len(body))
	for n := 0; n < upTo; n += 9973 {
		r.Feed(body[:n])
	}
	return r
}

func TestAHistoryParsedAsItArrivesKeepsNothingBorrowed(t *testing.T) {
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		s := generate.Session(generate.Options{Seed: 8, Dialect: d, Turns: 200, Odd: true})
		cursor, plain := s.Cursor(), newProxy(t, d, 50_000)
		first := slices.Clone(cursor.Request(cursor.Len() - 40))
		wantFirst, _ := plain.send(first)
		wantLast, _ := plain.send(s.Last())

		for _, percent := range []int{0, 30, 100} {
			p, body, memory := plain.restarted(), slices.Clone(first), &lender{percent: percent}
			r := p.arriving(body, len(body), memory)
			if err := r.Read(body); err != nil {
				t.Fatal(err)
			}
			result, err := r.Rewrite(&p.settings, summarize.Pin{})
			if err != nil || !bytes.Equal(bytes.Join(result.Parts, nil), wantFirst) {
				t.Fatalf("with %d%% lent the bytes differ: %v", percent, err)
			}
			r.Close()
			if used := slices.ContainsFunc(memory.lent, func(b byte) bool { return b != 0 }); used != (percent > 0) {
				t.Errorf("with %d%% lent, used is %v", percent, used)
			}
			clear(body)
			clear(memory.lent)
			if got, _ := p.send(s.Last()); !bytes.Equal(got, wantLast) {
				t.Errorf("with %d%% lent a later request differs", percent)
			}
			if slices.ContainsFunc(memory.lent, func(b byte) bool { return b != 0 }) {
				t.Errorf("with %d%% lent a later request wrote there", percent)
			}
		}
	})
}

func TestABodyThatStopsHalfwayIsLetGo(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for _, end := range []func(*summarize.Request){(*summarize.Request).Close, (*summarize.Request).Abandon} {
		p, memory := newProxy(t, codec.Chat, 50_000), &lender{percent: 100}
		body := generate.Session(generate.Options{Seed: 8, Dialect: p.dialect, Turns: 200}).Last()
		end(p.arriving(body, len(body)/2, memory))
		clear(body) // the race detector sees a helper that is still at work
		clear(memory.lent)
		if len(memory.lent) == 0 || p.engine.Stats().Nodes != 0 {
			t.Errorf("%d bytes were lent, leaving %+v", len(memory.lent), p.engine.Stats())
		}
	}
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
