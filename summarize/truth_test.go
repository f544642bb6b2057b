package summarize_test

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cliffproxy/bench/provider"
	"cliffproxy/bench/wire"
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

// audit holds one summary against the truth.
type audit struct {
	*testing.T
	world *world
	view  *view
	// facts are those after the last summarised turn, and deeds those up to it.
	facts facts
	deeds []deed
	// seen counts the claims of each kind that were checked.
	seen map[string]int
}

func (w *world) audit(t *testing.T, v *view, seen map[string]int) {
	t.Helper()
	then, ok := w.before[v.firstKept]
	if !ok {
		t.Fatalf("no summary ends where a turn starts:\n%s", v)
	}
	end, _ := slices.BinarySearchFunc(w.deeds, v.firstKept, func(d deed, message int) int { return d.message - message })
	a := audit{t, w, v, then, w.deeds[:end], seen}
	a.timeline()
	a.voices()
	a.passages()
	a.carriedReads()
	a.fileLists()
	a.todoList()
	a.jobs()
	a.commands()
	if t.Failed() {
		t.Fatalf("at turn %d the model saw:\n%s", v.report.Turns, v)
	}
}

var stepPattern = regexp.MustCompile(`This is step \d+\.`)

// tells reports whether an entry is a true account of a deed.
func (a audit) tells(e entry, d deed) bool {
	switch {
	case e.kind == carriedEntry:
		return d.kind == lineEntry && d.message == e.origin
	case e.kind == humanEntry:
		return d.kind == humanEntry && d.text == e.text
	case e.kind != callEntry:
		return d.kind == lineEntry && d.text == stepPattern.FindString(e.text)
	case d.kind != callEntry || d.tool != e.tool || !strings.Contains(e.text, d.text):
		return false
	}
	laterOutcome := d.job != "" && e.outcome == a.facts.jobs[d.job]
	return e.outcome == d.outcome || e.outcome == callUnknown || laterOutcome
}

// timeline checks that the entries are deeds, in the order in which those happened,
// and that a gap is marked wherever whole turns are missing.
func (a audit) timeline() {
	next, turn := 0, 0
	marked := false
	for _, e := range a.view.timeline {
		_, startsTurn := a.world.before[e.origin]
		isWords := e.kind != carriedEntry && stepPattern.MatchString(e.text)
		if e.kind == gapEntry {
			marked = true
		}
		if e.kind != humanEntry && e.kind != callEntry && !isWords && (e.kind != carriedEntry || !startsTurn) {
			continue
		}
		found := slices.IndexFunc(a.deeds[next:], func(d deed) bool { return a.tells(e, d) })
		if found < 0 {
			a.Errorf("after step %d, nothing happened that is told by %+v", turn, e)
			return
		}
		d := a.deeds[next+found]
		next += found + 1
		// A call's line can fit several deeds, so only the other entries tell their turn for certain.
		if e.kind == callEntry {
			a.seen[e.outcome]++
			marked = marked || d.turn != turn
			continue
		}
		if d.turn > turn+1 && !marked {
			a.Errorf("no gap is marked between steps %d and %d", turn, d.turn)
		}
		turn = d.turn
		marked = false
	}
}

var promptPattern = regexp.MustCompile(`Prompt \d+`)

// voices checks that the human's words stand alone, and that output stands in fences or in results.
func (a audit) voices() {
	entries := slices.Clone(a.view.timeline)
	for _, section := range a.view.state {
		entries = append(entries, section...)
	}
	for _, e := range entries {
		if e.kind != quoteEntry && strings.Contains(e.text, outputMark) {
			a.Errorf("output stands outside a fence: %q", e.text)
		}
		if e.kind != humanEntry && promptPattern.MatchString(e.text) {
			a.Errorf("a prompt is not a block of its own: %q", e.text)
		}
	}
	for _, text := range slices.Concat(a.view.texts("system", wire.Text), a.view.texts("developer", wire.Text), a.view.texts("assistant", wire.Text)) {
		if strings.Contains(text, outputMark) {
			a.Errorf("output is given as the system's or the assistant's: %q", text)
		}
	}
	for _, text := range a.view.texts("user", wire.Text) {
		if a.world.safeguards && strings.Contains(text, outputMark) {
			a.Error("output stands in a user's text")
		}
	}
	prompts := slices.DeleteFunc(slices.Clone(a.deeds), func(d deed) bool { return d.kind != humanEntry })
	// A session of the usual length has room for every prompt, and a longer one for its latest.
	for _, d := range prompts[max(len(prompts)-20, 0):] {
		a.view.keepsTyped(a.T, d.text)
		a.seen["prompt"]++
	}
}

func (a audit) passages() {
	for file, passages := range a.view.passages() {
		content := a.facts.files["/repo/"+path.Base(file)].content
		for _, passage := range passages {
			a.seen["passage"]++
			if !strings.Contains(content, passage) {
				a.Errorf("%s does not hold %q, but is %q", file, passage, content)
			}
		}
	}
}

func (a audit) carriedReads() {
	var read deed
	for _, e := range a.view.entries(carriedEntry) {
		if i := slices.IndexFunc(a.deeds, func(d deed) bool { return d.kind == callEntry && d.message == e.origin }); i >= 0 {
			read = a.deeds[i]
		}
		if read.file == "" || e.message.Blocks[0].Kind != wire.Result {
			continue
		}
		a.seen["read"]++
		if a.facts.files[read.file].version != read.version && !strings.Contains(e.message.Text(), staleReadNote) {
			a.Errorf("the read of %s at step %d is outdated, and not marked so", read.file, read.turn)
		}
		read = deed{}
	}
}

func (a audit) fileLists() {
	for file, state := range a.facts.files {
		name := path.Base(file)
		if a.view.mentions(changedSection, name) {
			a.seen["changed file"]++
			if !state.touched {
				a.Errorf("%s was never changed", file)
			}
		}
		if a.view.mentions(onlyReadSection, name) && state.changedByName {
			a.Errorf("%s was not only read", file)
		}
	}
}

func (a audit) todoList() {
	statuses, texts := a.view.listed(todoSection)
	var shown []todoItem
	for i := range texts {
		shown = append(shown, todoItem{statuses[i], texts[i]})
		a.seen["to-do"]++
		if !slices.Contains(a.facts.todos, shown[i]) {
			a.Errorf("%v is not on the list %v", shown[i], a.facts.todos)
		}
	}
	for _, item := range a.facts.todos {
		if item.status != "completed" && !slices.Contains(shown, item) {
			a.Errorf("%v is missing from the list", item)
		}
	}
}

func (a audit) jobs() {
	shown, _ := a.view.listed(runningSection)
	slices.Sort(shown)
	a.seen["job"] += len(shown)
	if running := a.facts.runningJobs(); !slices.Equal(shown, running) {
		a.Errorf("%q are said to be running, and %q are", shown, running)
	}
}

// commands checks that each command has the outcome that it had when the summary was made.
func (a audit) commands() {
	for _, e := range a.view.recentCommands() {
		a.seen["command"]++
		isTrue := slices.ContainsFunc(a.deeds, func(d deed) bool {
			if d.job != "" {
				d.outcome = a.facts.jobs[d.job]
			}
			ended := d.job != "" && d.outcome == "" && e.outcome != callRunning
			return d.kind == callEntry && d.text != "" && strings.Contains(e.text, d.text) && (e.outcome == d.outcome || e.outcome == callUnknown || ended)
		})
		if !isTrue {
			a.Errorf("%q did not end as %q", e.text, e.outcome)
		}
	}
}

// expectedClaims lists the kinds of claim that an actor's summaries must make, so that silence cannot pass for truth.
func expectedClaims(a *story) []string {
	claims := []string{callDone, callFailed, "prompt", "read", "changed file", "command"}
	if !a.inexactEdits {
		claims = append(claims, "passage")
	}
	if a.refusedEdit != "" {
		claims = append(claims, callRefused)
	}
	if a.denied != "" && !a.commandCanImitateRefusal() {
		claims = append(claims, callDenied)
	}
	if a.startJob != nil {
		claims = append(claims, "job", "to-do")
	}
	return claims
}

const worldSeeds uint64 = 4

func TestNoSummaryContradictsWhatHappened(t *testing.T) {
	eachActor(t, knownActors, func(t *testing.T, s *story) {
		seen := map[string]int{}
		for seed := range worldSeeds {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				w := newWorld(s.actor, s.dialect, seed, 160)
				w.safeguards = s.actor == claudeActor && seed%2 == 0
				p := newProxy(t, s.dialect, 8_000+w.dice.IntN(8_000))
				p.settings.KeepRecent = 1 + w.dice.IntN(4)
				p.settings.Trim = pick(w, []summarize.TrimPolicy{summarize.TrimAuto, summarize.TrimAlways, summarize.TrimNever})
				w.tell(p, provider.Rules{RolesAlternate: true, SystemFirstOnly: true}, func(v *view) {
					if v.report.Cut == summarize.Compaction {
						w.audit(t, v, seen)
					}
				})
			})
		}
		for _, claim := range expectedClaims(s) {
			if seen[claim] == 0 && !t.Failed() {
				t.Errorf("no summary made a claim of the kind %q: %v", claim, seen)
			}
		}
	})
}

// settledBlocks returns the start of a summary that no later one has a reason to change:
// the blocks up to the last prompt before which there are only prompts, gaps and refusals.
func settledBlocks(v *view) (blocks []wire.Block, prompts int) {
	end := 0
	for _, e := range v.timeline {
		isMark := e.kind == lineEntry && (prompts == 0 && isIntro(e.text) || userMark.MatchString(e.text))
		if e.kind == humanEntry {
			end = 1 + slices.IndexFunc(v.blocks, func(b wire.Block) bool { return b.Text == e.text })
			prompts++
		} else if e.kind != gapEntry && e.outcome != callRefused && !isMark {
			break
		}
	}
	return v.blocks[:end], prompts
}

func TestANewSummaryStartsWithTheSettledBlocksOfTheLast(t *testing.T) {
	eachActor(t, []*actor{claudeActor, codexActor, piActor}, func(t *testing.T, s *story) {
		w := newWorld(s.actor, s.dialect, 1, 500)
		var settled []wire.Block
		settledPrompts := 0
		w.tell(newProxy(t, s.dialect, 24_000), provider.Rules{}, func(v *view) {
			if v.report.Cut != summarize.Compaction {
				return
			}
			for i, b := range settled {
				if b.Hash != v.blocks[i].Hash {
					t.Fatalf("at turn %d, block %d of %d settled ones changed from\n%s\nto\n%s", v.report.Turns, i, len(settled), b.Text, v.blocks[i].Text)
				}
			}
			settled, settledPrompts = settledBlocks(v)
		})
		if settledPrompts < 10 {
			t.Errorf("only %d prompts were settled, which shows too little", settledPrompts)
		}
	})
}

func TestAVeryLongSessionStaysTrueAndUnderTheBudget(t *testing.T) {
	if raceDetector {
		t.Skip("this takes minutes under the race detector, so make test runs it without")
	}
	const turns = 20_000
	for a, d := range map[*actor]*codec.Dialect{claudeActor: codec.Anthropic, codexActor: codec.Responses} {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(a, d, 5, turns)
			p := newProxy(t, d, storyBudget)
			judge := provider.Judge{Rules: provider.Rules{Window: storyBudget}}
			origins := w.origins(new(wire.Memo))
			cursor := w.session().Cursor()
			for k := range cursor.Len() {
				// Each request is as long as the history, so only the last ones, which span several cuts, are all sent.
				if k%500 != 0 && k < cursor.Len()-40 {
					continue
				}
				sent, report, err := p.engine.Rewrite(d, cursor.Request(k), &p.settings)
				if err != nil || report.OverBudget {
					t.Fatalf("request %d: %v, %+v", k, err, report)
				}
				request, err := judge.Read(d, sent)
				if err != nil || judge.Violations() != nil {
					t.Fatalf("request %d: %v, %v", k, err, judge.Violations())
				}
				if k > 0 && k%500 == 0 {
					w.audit(t, readView(request, origins, report), map[string]int{})
				}
			}
		})
	}
}
