package summarize_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/zeebo/xxh3"

	"cliffproxy/bench/generate"
	"cliffproxy/bench/provider"
	"cliffproxy/bench/session"
	"cliffproxy/bench/wire"
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

const seeds uint64 = 4

// eachCase runs a property on seeded sessions under seeded settings, all rules on.
func eachCase(t *testing.T, property func(*testing.T, *proxy, *session.Session, *rand.Rand)) {
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		for seed := range seeds {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				dice := rand.New(rand.NewPCG(seed, 1))
				p := newProxy(t, d, 6_000+dice.IntN(20_000))
				p.settings.KeepRecent = 1 + dice.IntN(4)
				p.settings.StaleAge, p.settings.CapAge = 2+dice.IntN(8), 1+dice.IntN(4)
				p.settings.Trim = []summarize.TrimPolicy{summarize.TrimAuto, summarize.TrimAlways, summarize.TrimAuto, summarize.TrimNever}[seed%4]
				s := generate.Session(generate.Options{Seed: seed, Dialect: d, Turns: 60, Odd: seed%3 != 0})
				s.OwnPrompt = true
				property(t, p, s, dice)
			})
		}
	})
}

func TestColdProxySendsWhatAWarmOneDoes(t *testing.T) {
	eachCase(t, func(t *testing.T, warm *proxy, s *session.Session, dice *rand.Rand) {
		cramped := warm.restarted()
		storeBytes := dice.IntN(60_000)
		cramped.engine = newEngine(t, storeBytes)
		cursor := s.Cursor()
		for step := range cursor.Len() + 10 {
			k := step
			if step >= cursor.Len() {
				k = dice.IntN(cursor.Len()) // a rewind
			}
			body := cursor.Request(k)
			want, wantReport := warm.send(body)
			others := []*proxy{cramped}
			if step%7 == 0 || wantReport.Cut == summarize.Compaction {
				others = append(others, warm.restarted())
			}
			for _, other := range others {
				if got, report := other.send(body); !bytes.Equal(got, want) || report != wantReport {
					t.Fatalf("request %d differs:\n%+v\n%+v", k, report, wantReport)
				}
			}
			if held := cramped.engine.Stats().Bytes; held > storeBytes {
				t.Fatalf("the trie holds %d bytes, over its bound of %d", held, storeBytes)
			}
		}
	})
}

// respelt returns a value with sorted keys, indentation and more escapes.
func respelt(t testing.TB, raw []byte) []byte {
	t.Helper()
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		t.Fatal(err)
	}
	out, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// unmarked spells each message of a body as it will be once it is not the last.
func unmarked(t testing.TB, d *codec.Dialect, body []byte) []json.RawMessage {
	s := &script{dialect: d, messages: messagesOf(t, body)}
	cursor := s.say("next").user("next").session().Cursor()
	messages := messagesOf(t, cursor.Request(cursor.Len()-1))
	return messages[:len(messages)-2]
}

func checkExtension(t *testing.T, p *proxy, s *session.Session) (cuts int) {
	var before []json.RawMessage
	p.play(s, func(sent []byte, report summarize.Report) {
		now := unmarked(t, p.dialect, sent)
		if report.Cut != summarize.NoCut {
			cuts++
		} else if len(now) <= len(before) || !slices.EqualFunc(before, now[:len(before)], func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Fatalf("turn %d made no cut, but does not extend the request before it", report.Turns)
		}
		before = now
	})
	return cuts
}

func TestBetweenCutsEachRequestExtendsTheLast(t *testing.T) {
	eachCase(t, func(t *testing.T, p *proxy, s *session.Session, _ *rand.Rand) {
		if checkExtension(t, p, s) == 0 {
			t.Fatal("the session made no cut")
		}
	})
}

func TestRespellingChangesNothingButTheSpelling(t *testing.T) {
	eachCase(t, func(t *testing.T, p *proxy, s *session.Session, _ *rand.Rand) {
		want, wantReport := p.send(s.Last())
		for _, other := range []*proxy{p, p.restarted()} {
			got, report := other.send(respelt(t, s.Last()))
			if report != wantReport || !bytes.Equal(respelt(t, got), respelt(t, want)) {
				t.Fatalf("a respelt request gives another result:\n%+v\n%+v", report, wantReport)
			}
		}
	})
}

func TestNoViolationIsAddedToABrokenHistory(t *testing.T) {
	eachCase(t, func(t *testing.T, p *proxy, s *session.Session, dice *rand.Rand) {
		for range 4 {
			at := 1 + dice.IntN(len(s.Messages)-2)
			s.Messages = slices.Delete(s.Messages, at, at+1)
		}
		var before, after provider.Judge
		for k, body := range s.Requests() {
			sent, _ := p.send(body)
			if added := provider.Added(before.Check(p.dialect, body), after.Check(p.dialect, sent)); added != nil {
				t.Fatalf("request %d: %v", k, added)
			}
		}
	})
}

func TestAnUntouchedRequestHasNoParts(t *testing.T) {
	eachCase(t, func(t *testing.T, p *proxy, s *session.Session, _ *rand.Rand) {
		p.settings.Threshold, p.settings.Trim, p.settings.Skip = 1<<30, summarize.TrimNever, summarize.CleanRules
		body := respelt(t, s.Last())
		r := p.engine.Open(p.dialect, nil)
		defer r.Close()
		if err := r.Read(body); err != nil {
			t.Fatal(err)
		}
		if result, _ := r.Rewrite(&p.settings, summarize.Pin{}); result.Changed() || result.Len != len(body) {
			t.Fatalf("a request under the budget was changed: %+v", result.Report)
		}
	})
}

var (
	recalledHeading = regexp.MustCompile(`\n\[cliff-recall [0-9a-f]{12}: (the original|page \d+ of \d+) follows]\n`)
	gapPattern      = regexp.MustCompile(`turns? left out; echo (cliff-recall [0-9a-f]{12})`)
	nextPage        = regexp.MustCompile(`\n\[for the next page run: (echo cliff-recall [0-9a-f]{12} page \d+)]$`)
)

// recall asks for a reference as a model would, page by page.
func recall(p *proxy, history []json.RawMessage, model, reference string) (text string, pages int) {
	p.t.Helper()
	for command := "echo " + reference; ; pages++ {
		s := &script{dialect: p.dialect, model: model, messages: slices.Clip(history)}
		result := p.lastResult(s.bash(command, strings.TrimPrefix(command, "echo ")))
		heading := recalledHeading.FindStringIndex(result)
		if heading == nil {
			p.t.Fatalf("%s gave %q", command, result)
		}
		page := result[heading[1]:]
		next := nextPage.FindStringSubmatch(page)
		if next == nil {
			return text + page, pages + 1
		}
		text, command = text+strings.TrimSuffix(page, next[0]), next[1]
	}
}

func TestEveryReferenceCanBeRecalledWhole(t *testing.T) {
	eachCase(t, func(t *testing.T, p *proxy, s *session.Session, _ *rand.Rand) {
		var references, gaps []string
		p.play(s, func(sent []byte, _ summarize.Report) {
			references = append(references, referencePattern.FindAllString(string(sent), -1)...)
			for _, gap := range gapPattern.FindAllStringSubmatch(string(sent), -1) {
				gaps = append(gaps, gap[1])
			}
		})
		if references == nil {
			t.Fatal("no reference was sent")
		}
		slices.Sort(references)
		for _, reference := range slices.Compact(references) {
			text, _ := recall(p, s.Messages, s.Model(), reference)
			got := fmt.Sprintf("cliff-recall %012x", xxh3.HashString(text)>>16)
			if namesTurns := slices.Contains(gaps, reference); got != reference && !namesTurns || text == "" {
				t.Fatalf("%s brought back %d bytes that hash to %s", reference, len(text), got)
			}
		}
	})
}

// Requests share snapshots, so a side request must leave no trace in the main thread's.
func TestBranchesOfOneSessionLeaveEachOtherAlone(t *testing.T) {
	eachCase(t, func(t *testing.T, warm *proxy, s *session.Session, dice *rand.Rand) {
		alone, cursor := warm.restarted(), s.Cursor()
		var before []json.RawMessage
		for k := range cursor.Len() {
			body := cursor.Request(k)
			want, _ := alone.send(body)
			if got, _ := warm.send(body); !bytes.Equal(got, want) {
				t.Fatalf("request %d differs", k)
			}
			if before != nil {
				side := (&script{dialect: s.Dialect, messages: before, calls: 1 << 20}).say("aside").user("go on")
				side.bash("make", strings.Repeat("\x1b[1mnoise\n", dice.IntN(300))).read("a", strings.Repeat("text\n", 300))
				fields, err := wire.Fields(body)
				if err != nil {
					t.Fatal(err)
				}
				key := wire.HistoryKey(s.Dialect)
				warm.send(wire.Object(wire.Set(fields, key, wire.Array(side.messages...))...))
			}
			before = messagesOf(t, slices.Clone(body))
		}
	})
}

func TestConcurrentRequestsShareASmallTrie(t *testing.T) {
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		s := generate.Session(generate.Options{Seed: 9, Dialect: d, Turns: 40})
		s.OwnPrompt = true
		alone := newProxy(t, d, 12_000)
		var want [][]byte
		alone.play(s, func(sent []byte, _ summarize.Report) { want = append(want, sent) })

		shared := alone.restarted()
		shared.engine = newEngine(t, 100_000)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				for k, body := range s.Requests() {
					if sent, _ := shared.send(body); !bytes.Equal(sent, want[k]) {
						t.Errorf("request %d differs", k)
					}
				}
			})
		}
		group.Wait()
	})
}
