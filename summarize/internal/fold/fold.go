// Package fold is the policy. It goes over a history, oldest first, and at each
// boundary, where the model speaks next, it either appends or makes a cut.
// The result depends on the history and the Input alone.
package fold

import (
	"math"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/size"
	"cliffproxy/summarize/models"
)

// History is the messages of a request.
type History interface {
	Len() int
	Message(i int) *codec.Message
}

// Input is all that a fold reads besides the messages.
type Input struct {
	Settings settings.Settings
	Model    models.Model
	// PreambleBytes is the length of the system prompt and the tools.
	PreambleBytes int
	// Pins is in the order of their messages.
	Pins []PlacedPin
}

// fold is one run over a history.
type fold struct {
	*State
	history  History
	dialect  *codec.Dialect
	settings *settings.Settings
	model    *models.Model
	scale    size.Scale
	// preambleTokens is the size of the system prompt and the tools.
	preambleTokens int
	index          index
}

// windowPercent is the share of a model's window that a request may fill.
const windowPercent = 85

// Run folds a history, and returns the state at its end. From is the state after
// the history's first messages under the same input, or nil. It is not changed.
func Run(d *codec.Dialect, h History, in *Input, from *State) *State {
	if from != nil && from.next == h.Len() {
		return from
	}
	f := newFold(d, h, in, from)
	pins := in.Pins
	for f.next < h.Len() {
		i := f.next
		f.take(i)
		for ; len(pins) > 0 && pins[0].Message <= i; pins = pins[1:] {
			if pins[0].Message == i {
				f.applyPin(pins[0].Pin)
			}
		}
	}
	if !f.inModelRun {
		f.boundary()
	}
	return f.State
}

func newFold(d *codec.Dialect, h History, in *Input, from *State) *fold {
	f := &fold{history: h, dialect: d, settings: &in.Settings, model: &in.Model, scale: size.For(&in.Model)}
	f.preambleTokens = f.scale.JSON(in.PreambleBytes)
	if from != nil {
		f.State = from.clone()
		return f
	}
	f.State = &State{tokens: f.preambleTokens, originalTokens: f.preambleTokens, budget: in.Settings.Threshold}
	f.account.editedFrom = math.MaxInt
	if in.Model.Window > 0 {
		f.budget = min(f.budget, in.Model.Window*windowPercent/100)
	}
	return f
}

func (f *fold) block(at blockRef) *codec.Block {
	return &f.history.Message(at.message).Blocks[at.block]
}

// take appends one message.
func (f *fold) take(i int) {
	m := f.history.Message(i)
	if m.Role == codec.Model && !f.inModelRun {
		f.boundary()
		f.startTurn()
	}
	if m.Role != codec.Aside {
		f.inModelRun = m.Role == codec.Model
	}
	f.next = i + 1
	f.values += m.Values()
	f.atBoundary = false
	f.openServerCalls = max(f.openServerCalls+m.OpenedCalls, 0)

	live := liveMessage{index: i, turn: f.turn, callMessage: -1, role: m.Role, carry: m.Carry, isCompaction: m.Compaction}
	for j := range m.Blocks {
		b := &m.Blocks[j]
		live.tokens += f.scale.Block(b)
		live.chars += size.Chars(b)
		live.hasMedia = live.hasMedia || len(b.Media) > 0
		live.hasThinking = live.hasThinking || b.Kind == codec.Thinking
		if f.turn == 0 {
			f.conversation = xxh3.HashStringSeed(b.Text, f.conversation)
		}
	}
	f.live = append(f.live, live)
	f.tokens += live.tokens
	f.originalTokens += live.tokens
	if f.turn == 0 {
		f.firstKept = len(f.live)
	} else if f.settings.Mode != settings.Off {
		f.firstSight(i, m)
	}
}

func (f *fold) startTurn() {
	if f.openServerCalls == 0 {
		f.turn++
	}
	f.hasResult = false
	f.last = turnTally{removedBefore: f.removed}
}

// firstSight makes the changes that a message has from the start, and notes
// what a trim could take from it later.
func (f *fold) firstSight(i int, m *codec.Message) {
	humanSpoke := false
	for j := range m.Blocks {
		b := &m.Blocks[j]
		switch b.Kind {
		case codec.Result:
			f.hasResult = true
			f.takeResult(blockRef{i, j})
		case codec.Thinking:
			f.takeThinking(blockRef{i, j})
		case codec.Text:
			humanSpoke = humanSpoke || m.Role != codec.Model && agents.HasHumanText(b.Text, m.Role)
		}
	}
	if humanSpoke {
		f.humanTurn = f.turn
	}
	if humanSpoke && !f.hasResult {
		f.finishedTurn = f.turn
		// A server call that is still open now was abandoned.
		f.openServerCalls = 0
	}
}

// boundary decides, where the model speaks next, whether to cut.
func (f *fold) boundary() {
	if f.atBoundary {
		return
	}
	f.atBoundary = true
	if f.settings.Mode != settings.Off && f.turn > 0 && f.openServerCalls == 0 {
		f.last.cut = f.cut()
	}
	f.chargeRequest()
}

func (f *fold) cut() Cut {
	cut := NoCut
	if f.shouldTrim() {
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
	return f.mustCompact || f.tokens > f.budget && f.tokens > f.room().limit
}

// afterCut does what every cut entails.
func (f *fold) afterCut() {
	f.account.rent = 0
	f.fillStubs()
	if f.model.Bound {
		f.dropAllThinking()
	}
}
