// Package fold is the policy. It goes over a history, oldest first, and at each
// boundary, where the model speaks next, it either appends or makes a cut.
// The result depends on the history and the Input alone.
package fold

import (
	"math"
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/size"
	"cliffproxy/summarize/models"
)

// Request is the conversation to fold.
type Request struct {
	Dialect *codec.Dialect
	History codec.History
	Tools   []codec.Tool
}

// Input is all that a fold depends on besides the messages.
type Input struct {
	Settings settings.Settings
	Model    models.Model
	// PreambleBytes is the length of the system prompt and the tools.
	PreambleBytes int
	// ToolsHash stands for the request's tools.
	ToolsHash uint64
	// Safeguards is set where no tool output may stand in a user's text.
	Safeguards bool
	// HourCache is set where the request asks for the cache's longer lifetime, whose writes cost more.
	HourCache bool
	// FreeMarker is set where the request uses cache markers and could take one more.
	FreeMarker bool
	// Pins is in the order of their messages.
	Pins []PlacedPin
}

// fold is one run over a history.
type fold struct {
	*State
	history  codec.History
	tools    []codec.Tool
	dialect  *codec.Dialect
	settings *settings.Settings
	model    *models.Model
	scale    size.Scale
	// preambleTokens is the size of the system prompt and the tools.
	preambleTokens                    int
	safeguards, hourCache, freeMarker bool
	// index is nil until it is needed.
	index *index
	calls agents.Calls
	// uncut is nil until a cut begins at the request's end.
	uncut *uncut
}

// windowPercent is the share of a model's window that a request may fill.
const windowPercent = 85

// Run folds a history, and returns the state at its end. From is the state after
// the history's first messages under the same input, or nil. It is not changed.
func Run(r Request, in *Input, from *State) *State {
	h := r.History
	if from != nil && from.next == h.Len() {
		return from
	}
	f := newFold(r, in, from)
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

func newFold(r Request, in *Input, from *State) *fold {
	f := &fold{
		history:    r.History,
		tools:      r.Tools,
		dialect:    r.Dialect,
		settings:   &in.Settings,
		model:      &in.Model,
		scale:      size.For(&in.Model),
		safeguards: in.Safeguards,
		hourCache:  in.HourCache,
		freeMarker: in.FreeMarker,
	}
	f.preambleTokens = f.scale.JSON(in.PreambleBytes)
	if from != nil {
		f.State = from.clone()
		return f
	}
	f.State = &State{tokens: f.preambleTokens, originalTokens: f.preambleTokens, budget: in.Settings.Threshold, prompts: 1}
	f.account.editedFrom = math.MaxInt
	f.marker = marker{at: noMarker, next: noMarker}
	if in.Model.Window > 0 {
		f.budget = min(f.budget, in.Model.Window*windowPercent/100)
	}
	return f
}

func (f *fold) block(at codec.BlockRef) *codec.Block {
	return &f.history.Message(at.Message).Blocks[at.Block]
}

// recogniseClient tells the agent from the tools and the head.
func (f *fold) recogniseClient() {
	f.client = agents.NewClient(f.tools, codec.Head(f.history), f.settings.ToolKinds)
}

// take appends one message.
func (f *fold) take(i int) {
	m := f.history.Message(i)
	startsTurn := m.Role == codec.Model && !f.inModelRun
	if startsTurn {
		f.boundary()
		f.startTurn()
	}
	live := f.measure(i, f.turn)
	live.cutMayPrecede = startsTurn && f.openServerCalls == 0
	f.live = append(f.live, live)
	f.tokens += live.tokens
	f.originalTokens += live.tokens
	f.next = i + 1
	f.values += m.Values()
	f.inModelRun = m.ContinuesModelRun(f.inModelRun)
	f.atBoundary = false
	f.openServerCalls = max(f.openServerCalls+m.OpenedCalls, 0)
	f.noteTools(m)

	switch {
	case f.turn == 0:
		f.headLength = len(f.live)
		f.firstKept = len(f.live)
		f.conversation = m.ChainText(f.conversation)
	case f.settings.Mode != settings.Off:
		f.firstSight(i, m)
	}
}

// measure describes a message of the history as it came.
func (f *fold) measure(i, turn int) liveMessage {
	m := f.history.Message(i)
	live := liveMessage{index: i, turn: turn, role: m.Role}
	live.hasTools = len(m.Tools) > 0
	for j := range m.Blocks {
		b := &m.Blocks[j]
		live.tokens += f.scale.Block(b)
		live.chars += size.Chars(b)
		live.hasMedia = live.hasMedia || len(b.Media) > 0
		live.hasThinking = live.hasThinking || b.Kind == codec.Thinking
	}
	return live
}

// avoidLongTier keeps the budget under the size from which all of a request
// costs more, unless the head leaves too little room there.
func (f *fold) avoidLongTier() {
	// Sizes are estimates, so the budget stays this share of the tier's start.
	const tierPercent = 90
	if f.settings.Trim == settings.TrimAuto && f.model.LongAbove > 2*f.tokens {
		f.budget = min(f.budget, f.model.LongAbove*tierPercent/100)
	}
}

func (f *fold) startTurn() {
	if f.turn == 0 {
		f.recogniseClient()
		f.avoidLongTier()
	}
	f.turn++
	f.hasResult = false
	f.last = turnTally{removedBefore: f.removed}
}

// firstSight makes the changes that a message has from the start, and notes
// what a trim could take from it later.
func (f *fold) firstSight(i int, m *codec.Message) {
	f.quoteOrphans(i)
	humanSpoke := false
	for j := range m.Blocks {
		at := codec.BlockRef{Message: i, Block: j}
		b := &m.Blocks[j]
		switch {
		case b.Kind == codec.Result:
			f.takeResult(at)
		case b.Kind == codec.Thinking:
			f.takeThinking(at)
		case b.Kind == codec.Text && m.Role != codec.Model:
			parts := f.client.Parts(b, m.Role, codec.BlockBefore(f.history, at))
			if agents.IsOutput(parts) {
				f.takeResult(at)
			} else if slices.ContainsFunc(parts, agents.Part.IsPrompt) {
				humanSpoke = true
			}
		}
	}
	if humanSpoke {
		f.humanTurn = f.turn
	}
	if humanSpoke && !f.hasResult && f.finishedTurn != f.turn {
		f.finishedTurn = f.turn
		f.prompts++
		f.lastWorkTurn = f.editedTurn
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
	// Only a refusal is reason to cut in the head, or to give up on an open server-side call.
	mayCut := f.mustCompact || f.turn > 0 && f.openServerCalls == 0
	if f.settings.Mode != settings.Off && mayCut {
		if f.client == nil {
			f.recogniseClient()
		}
		f.last.cut = f.cut()
		f.last.explanation = f.explainCut()
	}
	f.mustCompact = false
	f.chargeRequest()
}

// afterCut does what every cut entails.
func (f *fold) afterCut() {
	f.fillStubs()
	if f.model.Bound {
		f.dropAllThinking()
	}
}
