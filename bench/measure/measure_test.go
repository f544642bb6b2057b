package measure_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"cliffproxy/bench/generate"
	"cliffproxy/bench/measure"
	"cliffproxy/bench/provider"
	"cliffproxy/bench/session"
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

// editor is a proxy that replaces text in every request.
type editor struct{ old, new string }

func (e editor) Forward(q measure.Request, upstream *bytes.Buffer) (measure.Forwarded, error) {
	upstream.Write(bytes.Replace(q.Body, []byte(e.old), []byte(e.new), 1))
	return measure.Forwarded{}, nil
}

// lateEditor edits only the requests that hold some later text.
type lateEditor struct {
	editor
	from string
}

func (e lateEditor) Forward(q measure.Request, upstream *bytes.Buffer) (measure.Forwarded, error) {
	if !bytes.Contains(q.Body, []byte(e.from)) {
		return editor{}.Forward(q, upstream)
	}
	return e.editor.Forward(q, upstream)
}

// readThenEdit has four requests. Turn 2 reuses four phrases of what turn 0 read.
func readThenEdit(t *testing.T) *session.Session {
	t.Helper()
	s, err := session.Parse("test", []byte(`{"model":"claude-opus-4-6","messages":[
		{"role":"user","content":"fix the parser"},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"Read","input":{"file_path":"p.go"}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1\tw1 w2(w3, é4) w5 w6 w7 w8 w9\nx1 x2 x3\nx4 x5 x6"}]},
		{"role":"assistant","content":"Seen."},
		{"role":"user","content":[{"type":"text","text":"<system-reminder>hm</system-reminder>"},{"type":"text","text":"go on"}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"b","name":"Edit","input":{"old":"w1 w2 w3\\té4 w5 w6 w7 w8 w9\\ny x1 x2 x3 x4 x5 x6"}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","content":"ok"}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func replay(t *testing.T, s *session.Session, proxy measure.Proxy, o measure.Options) measure.Result {
	t.Helper()
	result, err := measure.NewReplayer(s).Replay(proxy, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAProxyThatChangesNothing(t *testing.T) {
	got := replay(t, readThenEdit(t), editor{}, measure.Options{Bound: true})
	want := measure.Result{Requests: 4, Direct: got.Direct, Sent: got.Direct, WorstBill: 1, Reusing: 1, Prompts: 2, PromptsKept: 2, Antecedents: 2, AntecedentsKept: 2}
	if got != want || got.Direct.Dollars == 0 {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestATurnIsBlindWithoutOverAQuarterOfItsPhrases(t *testing.T) {
	for _, test := range []struct {
		lost    string
		missing int
		blind   int
	}{
		{" w9", 1, 0},
		{" w8 w9", 2, 1},
	} {
		missing := 0
		result := replay(t, readThenEdit(t), editor{test.lost, ""}, measure.Options{Each: func(step *measure.Step) {
			missing += step.Missing
		}})
		if result.Blind != test.blind || missing != test.missing {
			t.Errorf("without %q: %d blind, missing %d", test.lost, result.Blind, missing)
		}
	}
}

func TestAnEditToAnOldMessageShowsInEveryMeasure(t *testing.T) {
	proxy := lateEditor{editor{"fix the parser", "fix"}, "go on"}
	plain := replay(t, readThenEdit(t), proxy, measure.Options{})
	if plain.Cuts != 1 || plain.PromptsKept != 1 || plain.Bill() <= 1 || plain.WorstBill <= plain.Bill() || plain.Refused != 0 {
		t.Errorf("got %+v, want a cut, a lost prompt and a higher bill", plain)
	}
	if bound := replay(t, readThenEdit(t), proxy, measure.Options{Bound: true}); bound.Refused != 2 {
		t.Errorf("%d refused with bound thinking, want both edited requests", bound.Refused)
	}
}

func TestOnlyNewViolationsAreRefusals(t *testing.T) {
	s := readThenEdit(t)
	if result := replay(t, s, editor{`"tool_use_id":"a"`, `"tool_use_id":"z"`}, measure.Options{}); result.Refused != 3 {
		t.Errorf("%d refused, want every request with the broken pair", result.Refused)
	}
	s.Messages = slices.Delete(s.Messages, 2, 4)
	if result := replay(t, s, editor{}, measure.Options{}); result.Refused != 0 {
		t.Errorf("%d refused for the history's own fault", result.Refused)
	}
}

func TestARelayMeasuresWhatReachedTheProvider(t *testing.T) {
	relay := new(measure.Relay)
	server, err := (&provider.Provider{Observe: relay.Observe}).Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	relay.URL = server.URL
	for _, d := range codec.Dialects {
		s := generate.Session(generate.Options{Dialect: d, Turns: 10})
		if got, want := replay(t, s, relay, measure.Options{}), replay(t, s, editor{}, measure.Options{}); got != want {
			t.Errorf("%s: got %+v\nwant %+v", d.Name, got, want)
		}
	}
}

func TestCliffCompactionIsInterpolatedOnItsOwnSessionsOnly(t *testing.T) {
	total := measure.Result{Requests: 3470, Reusing: 2541, Prompts: 307, Direct: measure.Spending{Cost: 1}, Sent: measure.Spending{Cost: 0.569}}
	if other := measure.CliffCompaction(total); math.Abs(other.BlindShare-0.0205) > 1e-9 || other.Outside {
		t.Errorf("got %+v, want the middle between two rows", other)
	}
	if total.Sent.Cost = 0.9; !measure.CliffCompaction(total).Outside {
		t.Error("a bill beyond the table is not marked")
	}
	if total.Requests++; measure.CliffCompaction(total) != nil {
		t.Error("other sessions have a baseline")
	}
}

func TestGeneratedSessionsReplayWithNoRefusal(t *testing.T) {
	for _, d := range codec.Dialects {
		t.Run(d.Name, func(t *testing.T) {
			t.Parallel()
			replayer := measure.NewReplayer(generate.Session(generate.Options{Seed: 1, Dialect: d, Turns: 200, Odd: true}))
			for _, run := range []struct {
				threshold int
				bound     bool
			}{{200_000, false}, {60_000, false}, {200_000, true}, {60_000, true}} {
				if run.bound && d != codec.Anthropic {
					continue
				}
				settings := summarize.Defaults()
				settings.Threshold = run.threshold
				o := measure.Options{Bound: run.bound, Each: func(step *measure.Step) {
					if step.Refusals != nil || step.LostPrompts != nil {
						t.Errorf("%+v, turn %d: refused for %v, lost %q", run, step.Turn, step.Refusals, step.LostPrompts)
					}
				}}
				fold, err := measure.NewFold(settings, o)
				if err != nil {
					t.Fatal(err)
				}
				if result, err := replayer.Replay(fold, o); err != nil || result.Cuts == 0 || result.Bill() >= 1 {
					t.Errorf("%+v: got %+v, %v; want cuts and a lower bill", run, result, err)
				}
			}
		})
	}
}
