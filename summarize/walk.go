package summarize

import (
	"errors"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
)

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
