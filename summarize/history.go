package summarize

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
)

// history locates a request's messages by walking the trie, and parses each
// at most once, when it is first asked for.
type history struct {
	engine   *Engine
	dialect  *codec.Dialect
	reader   codec.Reader
	envelope codec.Envelope
	opened   codec.Envelope // as it stood where the history began
	body     []byte
	// expected is the length of a body that will not move, and else 0.
	expected int
	lender   Lender
	// spare is what has been borrowed, or nil.
	spare *codec.Spare

	root  *node
	marks marks
	// pinned lists the marks whose nodes have pins.
	pinned            []int
	misses, firstMiss int
	// tip is the last mark's node, else the root.
	tip *node
	// at is the end of the last mark, else the list's start, else 0.
	at int
	// retryAt is how much of the body Feed waits for after it has stalled.
	retryAt int

	parsed []parsedMessage
	// slots holds, for a message, one more than its index in parsed, or 0.
	slots []int32
	// backlog is set where the last messages are too many to parse as they come.
	backlog *backlog
	// entries counts the new messages, with their blocks and arguments.
	entries atomic.Int64
	hasher
}

type parsedMessage struct {
	codec.Message
	index int
}

func (h *history) start(e *Engine, d *codec.Dialect, credential []byte) {
	h.engine, h.dialect, h.seed, h.firstMiss = e, d, e.seed, math.MaxInt
	h.reader.Use(d)
	h.scratch = append(append(h.scratch[:0], d.Name...), credential...)
	id := xxh3.Hash128Seed(h.scratch, e.seed)
	clear(h.scratch)
	e.trie.mu.RLock()
	h.root = e.trie.find(id)
	e.trie.mu.RUnlock()
	h.tip = h.root
}

// forgetParsed ends the life of all parsed messages.
func (h *history) forgetParsed() {
	_, h.backlog, h.spare = h.backlog.finish(), nil, nil
	h.entries.Store(0)
	h.reader.Reset()
	for i := range h.parsed {
		h.slots[h.parsed[i].index] = 0
	}
	if h.parsed = codec.Emptied(h.parsed); len(h.slots) > codec.KeptEntries {
		h.slots = nil
	}
}

func (h *history) reset() {
	h.forgetParsed()
	h.marks.reset()
	h.envelope, h.body, h.root, h.tip, h.lender = codec.Envelope{}, nil, nil, nil, nil
	h.pinned, h.scratch = codec.Emptied(h.pinned), codec.Emptied(h.scratch)
	h.misses, h.at, h.retryAt, h.expected = 0, 0, 0, 0
}

func (h *history) nodeBefore(message int) *node {
	if message == 0 {
		return h.root
	}
	return h.marks.at(message - 1).node
}

// raw returns a message as the request spells it.
func (h *history) raw(i int) []byte {
	m := h.marks.at(i)
	return h.body[m.Start:m.End]
}

// spelling returns the hash of a message as the request spells it.
func (h *history) spelling(i int) uint64 {
	if m := h.marks.at(i); m.node != unidentified {
		return m.raw
	}
	return xxh3.HashSeed(h.raw(i), h.seed)
}

// message returns a message, parsed.
func (h *history) message(i int) *codec.Message {
	if h.backlog != nil && i >= h.backlog.first {
		return h.backlog.message(h, i)
	}
	if i >= len(h.slots) || h.slots[i] == 0 {
		message, _, _ := h.reader.Message(h.raw(i)) // these same bytes were parsed when their node was made
		h.keepParsed(i, message)
	}
	return &h.parsed[h.slots[i]-1].Message
}

func (h *history) keepParsed(i int, m codec.Message) {
	if i >= len(h.slots) {
		h.slots = slices.Grow(h.slots, i+1-len(h.slots))[:i+1]
	}
	h.parsed = append(h.parsed, parsedMessage{m, i})
	h.slots[i] = int32(len(h.parsed))
}

// place names one block of a history.
type place struct{ message, block int }

func (h *history) block(p place) *codec.Block { return &h.message(p.message).Blocks[p.block] }
