package measure_test

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"cliffproxy/bench/generate"
	"cliffproxy/bench/measure"
	"cliffproxy/bench/session"
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

// timed is readThenEdit with a pause before its third request, and the first reply's usage.
func timed(t *testing.T, pause time.Duration, first codec.Usage) *session.Session {
	t.Helper()
	s := readThenEdit(t)
	start := time.Date(2026, time.March, 1, 9, 0, 0, 0, time.UTC)
	s.Recorded = map[int]session.Exchange{
		1: {Time: start, Usage: first},
		3: {Time: start.Add(time.Second)},
		5: {Time: start.Add(time.Second + pause)},
		7: {Time: start.Add(2*time.Second + pause)},
	}
	return s
}

func TestAPauseLongerThanTheCacheLivesEmptiesIt(t *testing.T) {
	short := codec.Usage{CacheWrite: 8000}
	hour := codec.Usage{CacheWrite: 8000, CacheWriteHour: 8000}
	for _, test := range []struct {
		pause time.Duration
		usage codec.Usage
		// want is the cost, in first requests. Reading one costs 0.1.
		want float64
	}{
		{5 * time.Minute, short, 1.25 + 0.3},
		{6 * time.Minute, short, 2*1.25 + 0.2},
		{time.Hour, hour, 2 + 0.3},
		{61 * time.Minute, hour, 2*2 + 0.2},
	} {
		r := replay(t, timed(t, test.pause, test.usage), editor{}, measure.Options{Whole: true})
		if got := r.Direct.Cost / 8000; math.Abs(got-test.want) > 0.04 || r.Sent != r.Direct {
			t.Errorf("%+v: got %.3f, and %+v through a proxy that changes nothing", test, got, r.Sent)
		}
		if off := r.DirectWhereLogged.Cost / r.Logged.Cost; math.Abs(off-1) > 0.001 {
			t.Errorf("%+v: the first request cost %.4f of the logged one", test, off)
		}
	}
}

func TestARequestThatDoesNotCountWarmsTheCacheOnlyIfItWasSent(t *testing.T) {
	firstRead := func(s *session.Session) (read float64) {
		r := replay(t, s, editor{}, measure.Options{Whole: true, From: 2, Each: func(step *measure.Step) {
			if step.Turn == 2 {
				read = step.DirectBill.Read
			}
		}})
		if r.Requests != 2 {
			t.Errorf("%d requests count, want 2", r.Requests)
		}
		return read
	}
	s := timed(t, time.Second, codec.Usage{})
	if firstRead(s) == 0 {
		t.Error("a fork does not find its parent's cache")
	}
	delete(s.Recorded, 3)
	if firstRead(s) != 0 {
		t.Error("history that was carried over a compaction is cached")
	}
}

func TestOutputAndBlindTurnsArePaidFor(t *testing.T) {
	silent := replay(t, timed(t, 0, codec.Usage{CacheWrite: 8000}), editor{}, measure.Options{Whole: true})
	s := timed(t, 0, codec.Usage{CacheWrite: 8000, Output: 100})
	var context float64
	blind := replay(t, s, editor{" w8 w9", " z8 z9"}, measure.Options{Whole: true, Each: func(step *measure.Step) {
		if step.Blind() {
			context = step.SentBill.Tokens
		}
	}})
	if got := blind.Direct.Cost - silent.Direct.Cost; math.Abs(got-500) > 0.01 {
		t.Errorf("100 tokens of output cost %v", got)
	}
	if got, want := blind.Sent.Cost-blind.Direct.Cost, 0.1*context+1.25*2500+500; context == 0 || math.Abs(got-want) > 0.01 {
		t.Errorf("a blind turn cost %v, want %v", got, want)
	}
}

// watcher is a proxy that changes nothing, and notes the pause before each request.
type watcher struct {
	latest time.Time
	pauses []time.Duration
}

func (w *watcher) Forward(q measure.Request, upstream *bytes.Buffer) (measure.Forwarded, error) {
	if !q.Time.IsZero() {
		w.pauses = append(w.pauses, q.Time.Sub(cmp.Or(w.latest, q.Time)))
		w.latest = q.Time
	}
	return editor{}.Forward(q, upstream)
}

func TestTheProxyIsToldTheTime(t *testing.T) {
	var proxy watcher
	replay(t, timed(t, time.Hour, codec.Usage{}), &proxy, measure.Options{Whole: true})
	if want := []time.Duration{0, time.Second, time.Hour, time.Second}; !slices.Equal(proxy.pauses, want) {
		t.Errorf("got %v, want %v", proxy.pauses, want)
	}
}

func TestGeneratedSessionsHavePausesAndOutput(t *testing.T) {
	for _, d := range codec.Dialects {
		s := generate.Session(generate.Options{Seed: 1, Dialect: d, Turns: 160, Odd: true})
		var proxy watcher
		output := 0.0
		r := replay(t, s, &proxy, measure.Options{Whole: true, Each: func(step *measure.Step) { output += step.DirectBill.Output }})
		if len(proxy.pauses) != r.Requests || slices.Max(proxy.pauses) < 10*time.Minute || output == 0 {
			t.Errorf("%s: %d of %d requests have a time, the longest pause is %v, and the output %v", d.Name, len(proxy.pauses), r.Requests, slices.Max(proxy.pauses), output)
		}
	}
}

func TestAnAntecedentCountsInAnyTextThatHoldsItsLastLine(t *testing.T) {
	s := readThenEdit(t)
	s.Messages[3] = []byte(`{"role":"assistant","content":"I read it.\nShall I edit it?\n"}`)
	for _, test := range []struct {
		proxy editor
		kept  int
	}{
		{editor{"I read it.", "Hm."}, 2},
		{editor{"Shall I edit it?", "Shall I"}, 0},
		{editor{`"assistant","content":"I read it.\n`, `"user","content":"You had said: `}, 2},
	} {
		if r := replay(t, s, test.proxy, measure.Options{}); r.Antecedents != 2 || r.AntecedentsKept != test.kept {
			t.Errorf("%+v: %d of %d kept, want %d of 2", test.proxy, r.AntecedentsKept, r.Antecedents, test.kept)
		}
	}
}

// compactor is a proxy that says it has compacted every request.
type compactor struct{}

func (compactor) Forward(q measure.Request, upstream *bytes.Buffer) (measure.Forwarded, error) {
	upstream.Write(q.Body)
	return measure.Forwarded{Fold: summarize.Report{Cut: summarize.Compaction}}, nil
}

func TestCompactionsAfterAToolsResultAreMidRound(t *testing.T) {
	if r := replay(t, readThenEdit(t), compactor{}, measure.Options{}); r.Compactions != 4 || r.MidRound != 2 {
		t.Errorf("%d of %d are mid-round, want 2 of 4", r.MidRound, r.Compactions)
	}
}
