package summarize

import (
	"errors"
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

// keptEntries bounds the lists that an idle Request keeps.
const keptEntries = 32 << 10

func emptied[T any](list []T) []T {
	if cap(list) > keptEntries {
		return nil
	}
	clear(list)
	return list[:0]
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
	if h.parsed = emptied(h.parsed); len(h.slots) > keptEntries {
		h.slots = nil
	}
}

func (h *history) reset() {
	h.forgetParsed()
	h.marks.reset()
	h.envelope, h.body, h.root, h.tip, h.lender = codec.Envelope{}, nil, nil, nil, nil
	h.pinned, h.scratch = emptied(h.pinned), emptied(h.scratch)
	h.misses, h.at, h.retryAt, h.expected = 0, 0, 0, 0
}

func (h *history) nodeBefore(message int) *node {
	if message == 0 {
		return h.root
	}
	return h.marks.at(message - 1).node
}

func (h *history) add(m mark) {
	if m.node.pins != nil {
		h.pinned = append(h.pinned, h.marks.count)
	}
	h.marks.add(m, h.at)
	h.at, h.tip = m.End, m.node
}

func (h *history) addMiss(m mark) {
	h.misses++
	h.firstMiss = min(h.firstMiss, h.marks.count)
	h.add(m)
}

// weigh counts entries against the most that a request may bring. Any
// goroutine may call it.
func (h *history) weigh(entries int) error {
	if h.entries.Add(int64(entries)) > codec.MaxValues {
		return codec.ErrTooManyValues
	}
	return nil
}

func entriesOf(m *codec.Message) int {
	n := len(m.Blocks)
	for i := range m.Blocks {
		n += len(m.Blocks[i].Args)
	}
	return n
}

var errStalled = errors.New("the walk needs the whole body")

// feed walks as far as known messages reach into the start of a body.
func (h *history) feed(start []byte) {
	if len(start) < h.retryAt {
		return
	}
	if _, err := h.walk(start, false); err != nil {
		// Waiting for twice as much keeps a long message from being scanned again and again.
		h.retryAt = 2*len(start) - h.at
	}
	h.reader.Reset() // the body may move before the next call
}

func (h *history) read(body []byte) error {
	h.body, h.expected = body, len(body)
	end, err := h.walk(body, true)
	if err == nil {
		err = h.reader.Close(&h.envelope, body, end)
	}
	if err == nil && h.marks.count == 0 {
		err = ErrNoHistory
	}
	return err
}

// walk marks messages, and returns where the history ends. On part of a body
// it keeps no parsed message, and stops at the first that is new, unless that
// begins a backlog.
func (h *history) walk(body []byte, whole bool) (end int, err error) {
	if h.at == 0 {
		if h.at, err = h.reader.Open(&h.envelope, body); err != nil {
			return 0, err
		}
		h.opened = h.envelope
	}
	for h.backlog == nil {
		at, more, err := h.followHints(body, whole)
		if !more || err != nil {
			return at, err
		}
		message, length, err := h.reader.Message(body[at:])
		if err != nil {
			return 0, err
		}
		m := mark{Span: codec.Span{Start: at, End: at + length}, raw: xxh3.HashSeed(body[at:at+length], h.seed)}
		isNew := h.addKnown(&m, h.identify(h.tip.id, &message))
		switch {
		case isNew && h.expected-m.End > backlogBytes:
			h.startBacklog(h.expected - at)
		case isNew && !whole:
			return 0, errStalled
		case isNew:
			if err := h.weigh(1 + entriesOf(&message)); err != nil {
				return 0, err
			}
			h.addMiss(m)
			fallthrough
		case whole:
			h.keepParsed(h.marks.count-1, message)
		}
	}
	return h.markBacklog(body)
}

// followHints marks messages for as long as each is spelt as its node last
// saw it. It returns where the first other message starts.
func (h *history) followHints(body []byte, whole bool) (at int, more bool, err error) {
	h.engine.trie.mu.RLock()
	defer h.engine.trie.mu.RUnlock()
	for {
		if followed, short := h.followStride(h.tip.stride, body); followed {
			continue
		} else if short && !whole {
			return 0, false, nil
		}
		n := h.tip.next
		at, more, err = codec.Next(body, h.at, h.marks.count == 0)
		if !more || n == nil {
			return at, more, err
		}
		end := at + n.length
		if end > len(body) {
			return at, whole, nil
		}
		// An object ends itself, so equal bytes are the same message.
		if xxh3.HashSeed(body[at:end], h.seed) != n.raw {
			return at, true, nil
		}
		h.add(mark{codec.Span{Start: at, End: end}, n.raw, n})
	}
}

// addKnown gives a mark the node with an identity, and adds it unless that is new.
func (h *history) addKnown(m *mark, id xxh3.Uint128) (isNew bool) {
	h.engine.trie.mu.RLock()
	defer h.engine.trie.mu.RUnlock()
	if m.node = h.engine.trie.child(h.tip, id); m.node.attached {
		h.addMiss(*m)
	}
	return !m.node.attached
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
