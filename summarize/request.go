package summarize

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/models"
)

// Request is one request on its way through the engine. Use it from one
// goroutine: Feed if wanted, Read, Rewrite once or more, Keep if wanted, Close.
type Request struct {
	engine  *Engine
	history history
	model   namedModel
	fold    fold
	writer  codec.Writer
	result  Result

	// pins holds the pins on the request's path, and last the trial, if any.
	pins  []placedPin
	trial placedPin
	// unsaved holds the states that the last Rewrite reached.
	unsaved []reached
}

type namedModel struct {
	name string
	row  *models.Model
}

// foldKey is all that the fold reads besides the messages.
type foldKey struct {
	model models.Model
	// settings is a hash of the settings and the pins.
	settings uint64
	preamble int
}

type reached struct {
	key   foldKey
	state *state
	from  *snapshot
}

// Lender has memory for a request, which stays the request's until Close.
type Lender interface {
	// Lend returns an empty buffer for n bytes, or nil.
	Lend(n int) []byte
}

// BorrowFrom names where the request may get memory for a history that is
// mostly new. Touching fresh memory would take as long as the parsing does.
func (r *Request) BorrowFrom(lender Lender) { r.history.lender = lender }

// Expect promises that the body will have this length, and that what Feed
// shows stays in place until Close. New messages are then parsed as they arrive.
func (r *Request) Expect(length int) { r.history.expected = length }

// Feed shows the request the start of its body while the rest is arriving,
// so that known messages are recognised during the wait.
func (r *Request) Feed(start []byte) { r.history.feed(start) }

// Read takes the whole body, which must stay unchanged until Close. After an
// error, whose text holds nothing of the body, the original is to be sent.
func (r *Request) Read(body []byte) error {
	h := &r.history
	err := h.read(body)
	r.model.name, r.model.row = r.engine.models.Find(h.reader.Model(&h.envelope, body))
	return err
}

// Model returns the model's name as the client gave it, and its row. Both
// outlive the request, and are set after a failed Read too.
func (r *Request) Model() (name string, row *models.Model) { return r.model.name, r.model.row }

// Rewrite folds the request. A non-zero trial is a pin to try at the end of
// this request, in place of any earlier trial. The result lives until the
// next Rewrite or Close. Its errors are those of Read, found late.
func (r *Request) Rewrite(s *Settings, trial Pin) (*Result, error) {
	r.unsaved = codec.Emptied(r.unsaved)
	pinned := r.gatherPins(trial)
	handsOff := Settings{Mode: Off}
	if s.Mode == Off || pinned.Original {
		s = &handsOff
	}

	r.foldWith(s)
	if err := r.history.backlog.finish(); err != nil {
		r.unsaved = codec.Emptied(r.unsaved)
		return nil, err
	}
	r.result = Result{Len: len(r.history.body), Report: r.fold.report()}
	r.result.Pinned = pinned
	if s.Mode == Shadow {
		if !pinned.DropThinking {
			return &r.result, nil
		}
		r.foldWith(&handsOff)
	}
	if r.fold.changed {
		r.result.Parts, r.result.Len = r.fold.write(&r.writer), 0
		for _, part := range r.result.Parts {
			r.result.Len += len(part)
		}
	}
	return &r.result, nil
}

// coarse rounds the size of the system prompt and the tools up, by an eighth at
// most, so that a small change in them moves no cut.
func coarse(bytes int) int {
	step := 1 << max(bits.Len(uint(bytes))-4, 0)
	return (bytes + step - 1) / step * step
}

func (r *Request) foldWith(s *Settings) {
	h := &r.history
	key := foldKey{*r.model.row, r.hashSettings(s), coarse(h.envelope.Preamble)}
	from, st := r.resume(&key)
	r.fold.start(h, s, r.model.row, key.preamble, st)
	r.fold.run(r.pins)
	r.unsaved = append(r.unsaved, reached{key, r.fold.state, from})
}

func (r *Request) hashSettings(s *Settings) uint64 {
	h := &r.history
	h.scratch = h.scratch[:0]
	h.putInts(flags(s.Mode == Off, s.DropThinking), s.Threshold, s.KeepRecent,
		s.ResultMaxChars, s.ThoughtMaxChars, s.ThinkingMaxChars, s.CmdMaxChars, s.HumanMaxChars,
		int(s.Trim), s.CapAge, s.CapChars, s.StaleAge, s.StaleChars, s.CleanMaxLines, int(s.Skip), len(s.KeepTools))
	h.putTexts(s.KeepTools...)
	for _, p := range r.pins {
		h.putInts(p.message, p.Budget, flags(p.DropThinking, p.DropImages, p.Compact))
	}
	return xxh3.HashSeed(h.scratch, r.engine.seed)
}

// resume finds the deepest snapshot that this request can go on from.
func (r *Request) resume(key *foldKey) (*snapshot, *state) {
	h := &r.history
	known := h.marks.count
	if h.backlog != nil {
		known = h.backlog.first
	}
	for i := known - 1; i >= 0; i-- {
		var s *snapshot
		var st *state
		r.engine.trie.mu.RLock()
		if s = h.marks.at(i).node.snapshot(key); s != nil {
			st = s.state
		}
		r.engine.trie.mu.RUnlock()
		// The end of an earlier request was a boundary only if the model spoke next.
		if st != nil && (st.inRun || i+1 == h.marks.count || h.message(i+1).Role == codec.Model) {
			return s, st
		}
	}
	return nil, nil
}

// Keep makes the last Rewrite's trial last, for all requests that extend this one.
func (r *Request) Keep() { r.remember(true) }

func (r *Request) remember(withTrial bool) {
	if len(r.unsaved) == 0 || r.trial.Pin != (Pin{}) != withTrial {
		return
	}
	r.history.backlog.identify(&r.history)
	t := &r.engine.trie
	t.mu.Lock()
	defer t.mu.Unlock()
	tip := t.record(&r.history)
	for i := range r.unsaved {
		t.save(tip, &r.unsaved[i].key, r.unsaved[i].state, r.unsaved[i].from)
	}
	if withTrial {
		t.pin(&r.history, r.trial.message, modelPin{r.trial.Pin, r.model.name})
	}
	t.evict()
	r.unsaved = codec.Emptied(r.unsaved)
}

// Abandon is Close after a panic. It only lets go of the body and of what was borrowed.
func (r *Request) Abandon() { _ = r.history.backlog.finish() }

// Close stores the last Rewrite's work in the trie, and releases the request's buffers.
func (r *Request) Close() {
	r.remember(false)
	r.fold.reset()
	r.history.reset()
	r.writer.Reset()
	r.model, r.result, r.unsaved = namedModel{}, Result{}, codec.Emptied(r.unsaved)
	r.engine.requests.Put(r)
}
