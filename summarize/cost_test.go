package summarize_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/bench/measure"
	"cliffproxy/bench/provider"
	"cliffproxy/bench/session"
	"cliffproxy/bench/wire"
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

var coldCache = summarize.Pin{ColdPercent: 100}

func scriptOn(model, task string) *script {
	s := newScript(codec.Anthropic, task)
	s.model = model
	return s
}

// source returns about so many bytes of text, unlike that of any other seed.
func source(seed, size int) string {
	const lineBytes = 50
	return numbered(fmt.Sprintf("the source of file %03d goes on, here with line", seed), size/lineBytes)
}

func (s *script) readFiles(files, size int) *script {
	for range files {
		s.read(fmt.Sprintf("/repo/part%d.go", s.calls), source(s.calls, size))
	}
	return s
}

// billed replays a session, and returns what the stand-in provider made of it.
func (p *proxy) billed(s *session.Session, o measure.Options) measure.Result {
	p.t.Helper()
	result, err := measure.NewReplayer(s).Replay(&measure.Fold{Engine: p.engine, Pins: p.pins, Settings: p.settings}, o)
	if err != nil || result.Refused > 0 {
		p.t.Fatalf("%d requests were refused; error: %v", result.Refused, err)
	}
	return result
}

func TestATrimWaitsLongerWhereWritesAreForAnHour(t *testing.T) {
	t.Parallel()
	firstTrim := func(hour bool) (turn int) {
		s := scriptOn("claude-opus-5", "task").work(70).session()
		s.HourMarkers = hour
		s.PromptBytes = session.SystemPromptBytes
		result := newProxy(t, codec.Anthropic, 200_000).billed(s, measure.Options{Each: func(step *measure.Step) {
			if step.Cut && turn == 0 {
				turn = step.Turn
			}
		}})
		if result.Bill() >= 1 || result.WorstBill > 1.1 {
			t.Errorf("with hour %v the bill is %.3f, and %.3f at its worst", hour, result.Bill(), result.WorstBill)
		}
		return turn
	}
	short := firstTrim(false)
	if hour := firstTrim(true); hour <= short {
		t.Errorf("the first trim is in turn %d, and in turn %d with five-minute writes", hour, short)
	}
}

func TestASessionStaysUnderADearerTier(t *testing.T) {
	t.Parallel()
	s := scriptOn("claude-haiku-5-5", "task").readFiles(30, 20_000).session()
	aware := newProxy(t, codec.Anthropic, 200_000).billed(s, measure.Options{})
	p := newProxy(t, codec.Anthropic, 200_000)
	// Only the automatic policy looks at prices.
	p.settings.Trim = summarize.TrimNever
	unaware := p.billed(s, measure.Options{})

	if aware.Sent.Peak > 100_000 || unaware.Sent.Peak <= 100_000 {
		t.Errorf("the peak is %d tokens, and %d for a fold that ignores the tier", aware.Sent.Peak, unaware.Sent.Peak)
	}
	if aware.Sent.Dollars >= min(unaware.Sent.Dollars, aware.Direct.Dollars) {
		t.Errorf("it cost $%.3f, against $%.3f unaware and $%.3f direct", aware.Sent.Dollars, unaware.Sent.Dollars, aware.Direct.Dollars)
	}
}

func TestATierIsIgnoredWhereTheHeadLeavesNoRoomUnderIt(t *testing.T) {
	t.Parallel()
	s := scriptOn("claude-haiku-5-5", source(999, 300_000)).readFiles(8, 20_000).session()
	result := newProxy(t, codec.Anthropic, 200_000).billed(s, measure.Options{})
	if result.Cuts > 0 || result.Sent.Dollars > result.Direct.Dollars {
		t.Errorf("%d cuts, and $%.3f against $%.3f direct", result.Cuts, result.Sent.Dollars, result.Direct.Dollars)
	}
}

func TestAHugeFirstMessageIsNeverDearerThanDirect(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		model, lifetime string
		readPrice       float64
		systemMarkers   int
	}{
		{"claude-opus-5", "5m", 0.1, 1},
		{"claude-opus-5-5", "1h", 0.05, 1},
		// No marker is free for the head.
		{"claude-opus-5", "5m", 0.1, 3},
	} {
		system := slices.Repeat([]json.RawMessage{withMarker([]byte(`{"type":"text","text":"rules"}`), c.lifetime)}, c.systemMarkers)
		s := scriptOn(c.model, source(999, 450_000)).readFiles(28, 70_000).session().With("system", system)
		s.HourMarkers = c.lifetime == "1h"
		s.PromptBytes = session.SystemPromptBytes
		var sent, direct float64
		result := newProxy(t, codec.Anthropic, 200_000).billed(s, measure.Options{ReadPrice: c.readPrice, Each: func(step *measure.Step) {
			sent += step.SentBill.Cost(c.readPrice)
			direct += step.DirectBill.Cost(c.readPrice)
			if windowHasRoom := step.Fold.OriginalTokens < 850_000; windowHasRoom && sent > direct {
				t.Errorf("%+v: by turn %d the bill is %.3f", c, step.Turn, sent/direct)
			}
		}})
		if result.Bill() >= 1 || result.Cuts > result.Requests*2/3 {
			t.Errorf("%+v: the bill is %.3f, with %d cuts in %d requests", c, result.Bill(), result.Cuts, result.Requests)
		}
	}
}

// midTask has old output that is not yet worth a cache write.
func midTask(d *codec.Dialect) *script { return newScript(d, "task").work(7) }

// backAtAPrompt has a long history, far below the threshold, of which a trim can take nothing.
func backAtAPrompt(d *codec.Dialect) *script {
	s := newScript(d, "task")
	for range 80 {
		s.call("Write", args{"file_path": fmt.Sprintf("/repo/part%d.go", s.calls), "content": source(s.calls, 3000)}, "ok")
	}
	return s.say("That is done.").user("Now the next task.")
}

func TestAColdCacheIsAChanceToCut(t *testing.T) {
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		for want, s := range map[summarize.Cut]*script{summarize.Trim: midTask(d), summarize.Compaction: backAtAPrompt(d)} {
			body := s.body()
			p := newProxy(t, d, 200_000)
			if sent, report := p.send(body); !bytes.Equal(sent, body) {
				t.Errorf("a warm cache was given up: %+v", report)
			}
			sent, report := p.pin(body, coldCache)
			if report.Cut != want || len(sent) >= len(body) || provider.Violations(d, sent) != nil {
				t.Errorf("want a %v, got %d of %d bytes and %+v", want, len(sent), len(body), report)
			}
			later, _ := p.restarted().send(s.idle(1).body())
			if got, want := p.results(s), textsOf(t, d, sent, codec.Result); !slices.Equal(got[:len(got)-1], want) || len(later) >= len(body) {
				t.Error("the cut did not last")
			}
		}
	})
}

func TestAColdCacheIsNoReasonToCompactMidTask(t *testing.T) {
	s := backAtAPrompt(codec.Anthropic).idle(1)
	if _, report := newProxy(t, codec.Anthropic, 200_000).pin(s.body(), coldCache); report.Compactions > 0 {
		t.Errorf("%+v", report)
	}
}

func TestTrimNeverLeavesAColdRequestAlone(t *testing.T) {
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		for _, s := range []*script{midTask(d), backAtAPrompt(d)} {
			p := newProxy(t, d, 200_000)
			p.settings.Trim = summarize.TrimNever
			if sent, report := p.pin(s.body(), coldCache); !bytes.Equal(sent, s.body()) {
				t.Errorf("%+v", report)
			}
		}
	})
}

// markerLayout holds the lifetime of each marker that a client sets, or "" for none.
type markerLayout struct{ tool, system, first, previous, last, top string }

func withMarker(object json.RawMessage, lifetime string) json.RawMessage {
	if lifetime == "" {
		return object
	}
	return fmt.Appendf(nil, `%s,"cache_control":{"type":"ephemeral","ttl":%q}}`, object[:len(object)-1], lifetime)
}

// request lays out a history that ends in a user's message.
func (l markerLayout) request(history []json.RawMessage) []byte {
	history = slices.Clone(history)
	mark := func(i int, lifetime string) {
		if lifetime == "" {
			return
		}
		message, _ := wire.Fields(history[i])
		block := wire.Blocks(wire.Get(message, "content"))[0]
		history[i] = wire.Object(wire.Set(message, "content", wire.Array(withMarker(block, lifetime)))...)
	}
	mark(0, l.first)
	mark(len(history)-3, l.previous)
	mark(len(history)-1, l.last)
	return withMarker(fmt.Appendf(nil, `{"model":"claude-opus-5","max_tokens":100,"tools":[%s],"system":[%s],"messages":%s}`,
		withMarker([]byte(`{"name":"Bash","input_schema":{"type":"object"}}`), l.tool),
		withMarker([]byte(`{"type":"text","text":"rules"}`), l.system),
		wire.Array(history...)), l.top)
}

// markersOf returns the lifetimes on each block of a request that a provider accepts. A
// result goes by its call, since a trim changes its text.
func markersOf(t *testing.T, body []byte) map[string][]string {
	t.Helper()
	var judge provider.Judge
	request, err := judge.Read(codec.Anthropic, body)
	if err != nil || judge.Violations() != nil {
		t.Fatalf("%v %v", err, judge.Violations())
	}
	markers := map[string][]string{"top": strings.Fields(request.Marker)}
	for _, m := range append([]*wire.Message{request.Tools, request.System}, request.Messages...) {
		for _, b := range m.Blocks {
			name := b.Text
			if b.CallID != "" {
				name = b.Type + b.CallID
			}
			markers[name] = append(markers[name], b.Markers...)
		}
	}
	return markers
}

// addedMarkers plays a script under a layout, and lists the lifetimes that the proxy's own markers had.
func addedMarkers(t *testing.T, s *script, layout markerLayout) (lifetimes []string) {
	t.Helper()
	p := newProxy(t, codec.Anthropic, 10_000)
	for length := 5; length <= len(s.messages); length += 2 {
		body := layout.request(s.messages[:length])
		sent, _ := p.send(body)
		clients := markersOf(t, body)
		var added []string
		for block, markers := range markersOf(t, sent) {
			if len(clients[block]) == 0 {
				added = append(added, markers...)
			} else if !slices.Equal(markers, clients[block]) {
				t.Fatalf("with %d messages, the client's %v became %v", length, clients[block], markers)
			}
		}
		if len(added) > 1 {
			t.Fatalf("with %d messages, %v were added", length, added)
		}
		lifetimes = append(lifetimes, added...)
	}
	slices.Sort(lifetimes)
	return slices.Compact(lifetimes)
}

func TestTheFreeMarkerSuitsTheClientsOwn(t *testing.T) {
	const short, hour, none = "5m", "1h", ""
	scripts := map[string]*script{
		"after a cut":     newScript(codec.Anthropic, "task").work(24),
		"on a large head": newScript(codec.Anthropic, source(999, 6000)).work(24),
	}
	for layout, want := range map[markerLayout]string{
		{}:                           none,
		{last: short}:                short,
		{top: short}:                 short,
		{top: hour}:                  hour,
		{system: hour, last: hour}:   hour,
		{system: hour, last: short}:  short,
		{tool: short, system: short}: short,

		{system: short, previous: short, last: short}:              short,
		{tool: hour, system: hour, last: hour}:                     hour,
		{tool: short, system: short, previous: short, last: short}: none,
		{tool: hour, system: hour, last: hour, top: hour}:          none,

		// No one lifetime is legal at every place among these.
		{tool: hour, system: short}:                 none,
		{first: hour, previous: short, last: short}: none,
		{previous: hour, top: short}:                none,
	} {
		for name, s := range scripts {
			t.Run(fmt.Sprintf("%s %+v", name, layout), func(t *testing.T) {
				if got := addedMarkers(t, s, layout); !slices.Equal(got, strings.Fields(want)) {
					t.Errorf("the added markers are %q, want %q", got, want)
				}
			})
		}
	}
}

func TestALargeHeadInABareStringStaysCachedOverACompaction(t *testing.T) {
	head := source(999, 20_000)
	s := scriptOn("claude-opus-5", head).work(60).session()
	p := compacting(t, codec.Anthropic)
	p.settings.Threshold = 40_000 // By the first cut, what the client's own marker wrote for the head has expired.
	result := p.billed(s, measure.Options{Each: func(step *measure.Step) {
		if first := step.Request.Messages[0].Blocks; len(first) == 0 || first[0].Text != head {
			t.Fatalf("turn %d: the head has changed", step.Turn)
		}
		if step.Cut && step.SentBill.Read < float64(len(head))/provider.DefaultBytesPerToken {
			t.Errorf("turn %d read only %.0f tokens from the cache", step.Turn, step.SentBill.Read)
		}
	}})
	if result.Compactions == 0 {
		t.Error("there was no compaction")
	}
}

// editing reads a file, and goes on to edit it until the read is stale.
func editing(shown string) *script {
	s := newScript(codec.Anthropic, "task").read("/repo/a.go", shown).work(7)
	return s.call("Edit", args{"file_path": "/repo/a.go", "old_string": "line 1\n", "new_string": "line one\n"}, "The file /repo/a.go has been updated.")
}

// coldRead returns the first result as a cold request sends it.
func coldRead(p *proxy, s *script) (string, summarize.Report) {
	p.t.Helper()
	sent, report := p.pin(s.body(), coldCache)
	if report.Trims == 0 || report.Compactions > 0 {
		p.t.Fatalf("want a trim alone, got %+v", report)
	}
	return textsOf(p.t, p.dialect, sent, codec.Result)[0], report
}

func TestAReadInUseLosesOnlyItsLineNumbers(t *testing.T) {
	content := "\tindented\n\n12\tlike a number  \n" + source(1, 10_000)
	for _, format := range []string{"%d\t%s\n", "%6d\t%s\n", "%6d→%s\n"} {
		shown := numberLines(format, content)
		got, report := coldRead(newProxy(t, codec.Anthropic, 200_000), editing(shown))
		if want := "[lines 1 to 203, without their numbers]\n" + content; got != want {
			t.Errorf("%q gave %.200q", format, got)
		}
		if counted, want := report.Removed[summarize.RuleLineNumbers], codec.CountChars(shown)-codec.CountChars(got); counted != want {
			t.Errorf("%q: the rule counts %d characters, and took %d", format, counted, want)
		}
	}
}

func TestLineNumbersStayWhereTheyAreNeededOrWanted(t *testing.T) {
	shown := numberLines("%6d\t%s\n", source(1, 10_000))
	for name, c := range map[string]struct{ shown, skip string }{
		"with a gap":   {shown: shown + "   900\ta later line\n"},
		"switched off": {shown: shown, skip: "line-numbers"},
	} {
		p := newProxy(t, codec.Anthropic, 200_000)
		if err := p.settings.Skip.UnmarshalText([]byte(c.skip)); err != nil {
			t.Fatal(err)
		}
		if got, report := coldRead(p, editing(c.shown)); got != c.shown || report.Removed[summarize.RuleLineNumbers] != 0 {
			t.Errorf("%s: %d characters are counted, and the read is %.200q", name, report.Removed[summarize.RuleLineNumbers], got)
		}
	}
}

func TestAReadIsTrimmedOnceItsTaskIsFinished(t *testing.T) {
	content := source(1, 10_000)
	s := editing(content)
	if got, _ := coldRead(newProxy(t, codec.Anthropic, 200_000), s); got != content {
		t.Errorf("while it is edited, the read is %.200q", got)
	}
	got, _ := coldRead(newProxy(t, codec.Anthropic, 200_000), s.say("That is done.").user("Now the next task."))
	cliffbin.Contains(t, got, "[shortened from ")
	cliffbin.Lacks(t, got, "line 100\n")
}

func TestAnEditKeepsALargeReadInUse(t *testing.T) {
	content := source(1, 100_000)
	for file, spared := range map[string]bool{"/repo/a.go": true, "/repo/b.go": false} {
		s := newScript(codec.Anthropic, "task").read("/repo/a.go", content)
		for range 5 {
			s.work(7).call("Edit", args{"file_path": file, "old_string": "a", "new_string": "b"}, "The file has been updated.")
		}
		if got, _ := coldRead(newProxy(t, codec.Anthropic, 200_000), s); spared != (got == content) {
			t.Errorf("after edits of %s, %d of %d bytes are left", file, len(got), len(content))
		}
	}
}
