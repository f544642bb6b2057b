package summarize

import (
	"math"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/models"
)

// fold goes over a history, oldest first. At each boundary it appends or cuts.
type fold struct {
	*state
	history  *history
	settings Settings
	model    *models.Model
	scale    scale
	preamble int // tokens, in coarse steps

	// saved is the state that the fold resumed from, which it must not change.
	saved *state
	index index
	// unwritten is set while some trim awaits its text.
	unwritten bool

	// These are kept between requests only to spare allocations.
	edits []codec.Edit
	past  []pastBlock
	draft []byte
	recap recapText
}

// keptDraftBytes bounds the buffers that an idle fold keeps.
const keptDraftBytes = 1 << 20

// windowShare is the percentage of a model's window that a request may fill.
const windowShare = 85

func (f *fold) start(h *history, s *Settings, m *models.Model, preambleBytes int, from *state) {
	f.history, f.settings, f.model, f.scale = h, *s, m, newScale(m)
	f.preamble = f.scale.json(preambleBytes)
	f.state, f.saved = from, from
	f.index.reset()
	if from != nil {
		return
	}
	f.state = &state{roomTaken: new(atomic.Bool), size: f.preamble, original: f.preamble, budget: s.Threshold}
	if m.Window > 0 {
		f.budget = min(f.budget, m.Window*windowShare/100)
	}
	f.editedFrom = math.MaxInt
}

func (f *fold) reset() {
	f.state, f.saved, f.settings = nil, nil, Settings{}
	f.index.reset()
	f.edits = codec.Emptied(f.edits)
	if len(f.past) > 0 {
		f.past, f.recap.entries = codec.Emptied(f.past[:cap(f.past)]), codec.Emptied(f.recap.entries)
	}
	if borrowed := f.history != nil && f.history.spare != nil; borrowed || cap(f.draft)+cap(f.recap.text) > keptDraftBytes {
		f.draft, f.recap = nil, recapText{}
	}
}

func (f *fold) run(pins []placedPin) {
	total := f.history.marks.count
	if f.next < total {
		f.own()
	}
	for f.next < total {
		i := f.next
		f.take(i, f.history.message(i))
		for ; len(pins) > 0 && pins[0].message <= i; pins = pins[1:] {
			if pins[0].message == i {
				f.applyPin(pins[0].Pin)
			}
		}
	}
	// What earlier boundaries decided is not the last turn's doing.
	before := f.removed
	f.writeTexts()
	for rule, n := range f.removed {
		if n != before[rule] {
			f.last.removedEarlier[rule] += n - before[rule]
		}
	}
	if !f.inRun {
		f.boundary()
		f.writeTexts()
	}
	if f.changed {
		f.layOut()
	}
}

// buffer returns an empty buffer for n bytes: the given one, if it has the room.
func (f *fold) buffer(old []byte, n int) []byte {
	if cap(old) >= n {
		return old[:0]
	}
	return f.history.spare.Take(n)
}

// own makes the state the fold's to change.
func (f *fold) own() {
	if f.state == f.saved {
		f.state = f.clone()
	}
}

// take appends one message.
func (f *fold) take(i int, m *codec.Message) {
	if m.Role == codec.Model && !f.inRun {
		f.boundary()
		if f.open == 0 {
			f.turn++
		}
		f.answered, f.last = false, tally{removedEarlier: f.removed}
	}
	if m.Role != codec.Aside {
		f.inRun = m.Role == codec.Model
	}
	f.next, f.atBoundary, f.open = i+1, false, max(f.open+m.Opens, 0)

	e := &entry{index: i, turn: f.turn, role: m.Role, keep: m.Keep, compaction: m.Compaction, call: -1, generation: f.generation}
	for j := range m.Blocks {
		b := &m.Blocks[j]
		e.tokens += f.scale.block(b)
		e.chars += blockChars(b)
		e.hasMedia = e.hasMedia || len(b.Media) > 0
		e.hasThinking = e.hasThinking || b.Kind == codec.Thinking
		if f.turn == 0 {
			f.conversation = xxh3.HashStringSeed(b.Text, f.conversation)
		}
	}
	f.live = append(f.live, e)
	f.size += e.tokens
	f.original += e.tokens
	f.sharedBytes += entryBytes
	if f.turn == 0 {
		f.firstKept = len(f.live)
	} else if f.settings.Mode != Off {
		f.firstSight(e, m)
	}
}

// firstSight makes the changes that a message has from the start, and notes
// what a trim could take from it later.
func (f *fold) firstSight(e *entry, m *codec.Message) {
	spoken := false
	for j := range m.Blocks {
		switch b := &m.Blocks[j]; b.Kind {
		case codec.Result:
			f.answered = true
			f.takeResult(e, place{e.index, j})
		case codec.Thinking:
			f.takeThinking(e, place{e.index, j})
		case codec.Text:
			spoken = spoken || m.Role != codec.Model && hasHumanText(b.Text, m.Role)
		}
	}
	if spoken {
		f.humanTurn = f.turn
	}
	if spoken && !f.answered {
		// A server call that is still open now was abandoned.
		f.closedTurn, f.open, f.settledPlan = f.turn, 0, trimPlan{}
	}
}

// boundary decides, where the model speaks next, whether to cut.
func (f *fold) boundary() {
	if f.atBoundary {
		return
	}
	f.atBoundary = true
	if f.settings.Mode != Off && f.turn > 0 && f.open == 0 {
		f.last.cut = f.cut()
	}
	f.settle()
}

func (f *fold) cut() Cut {
	cut := NoCut
	if !f.overLimit() && f.trimPays() || f.settings.Trim == TrimAlways && f.planTrim().tokens > 0 {
		f.trim()
		cut = Trim
	}
	if f.overLimit() && f.compact() {
		cut = Compaction
	}
	f.mustCompact = false
	return cut
}

func (f *fold) overLimit() bool {
	return f.mustCompact || f.size > f.budget && f.size > f.room().limit
}

func (f *fold) report() Report {
	exact := f.scale.json(f.history.envelope.Preamble) - f.preamble
	r := Report{
		Conversation: f.conversation, Turns: f.turn,
		OriginalTokens: f.original + exact, SentTokens: f.size + exact, NewTokens: f.last.added,
		Budget: f.budget, OverBudget: f.settings.Mode != Off && f.size+exact > f.budget,
		Cut: f.last.cut, Trims: f.trims, Compactions: f.compactions,
		Removed: f.removed, Recalls: f.last.recalls,
	}
	if f.turn == 0 {
		r.NewTokens = r.OriginalTokens
	} else {
		r.CachedTokens = max(f.last.cached+exact, 0)
	}
	for rule, n := range f.removed {
		r.JustRemoved[rule] = n - f.last.removedEarlier[rule]
	}
	return r
}
