package trie

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
)

// Feed walks as far as the start of a body reaches. The body may move before the next call.
func (h *History) Feed(start []byte) {
	if len(start) < h.retryAt {
		return
	}
	if _, err := h.walk(start, false); err != nil {
		// Waiting for twice as much keeps a long message from being scanned again and again.
		h.retryAt = 2*len(start) - h.offset
	}
}

// Read takes the whole body, which must stay unchanged until Reset.
func (h *History) Read(body []byte) error {
	h.body = body
	end, err := h.walk(body, true)
	if err != nil {
		return err
	}
	if err := h.reader.Close(&h.envelope, body, end); err != nil {
		return err
	}
	if h.Len() == 0 {
		return codec.ErrNoHistory
	}
	return nil
}

// walk adds the body's messages to the path, and returns where their list ends.
// Unless the body is whole, it may stop early.
func (h *History) walk(body []byte, whole bool) (end int, err error) {
	if h.offset == 0 {
		h.offset, err = h.reader.Open(&h.envelope, body)
		if err != nil {
			return 0, err
		}
	}
	for {
		at, more, err := h.followKnown(body, whole)
		if !more || err != nil {
			return at, err
		}
		if err := h.addParsed(body, at); err != nil {
			return 0, err
		}
	}
}

// followKnown adds messages for as long as each has the bytes that its node last
// saw. It returns where the first other message starts, or where the list ends.
func (h *History) followKnown(body []byte, whole bool) (at int, more bool, err error) {
	h.trie.mu.RLock()
	defer h.trie.mu.RUnlock()
	for {
		tooShort := h.followStrides(body)
		if tooShort && !whole {
			return h.offset, false, nil
		}
		expected := h.nodeBefore(h.Len()).next
		at, more, err = codec.Next(body, h.offset, h.Len() == 0)
		if !more || expected == nil {
			return at, more, err
		}
		end := at + expected.rawLength
		if end > len(body) {
			return at, whole, nil
		}
		// An object ends itself, so equal bytes are the same message.
		if xxh3.HashSeed(body[at:end], h.trie.seed) != expected.rawHash {
			return at, true, nil
		}
		h.add(step{Span: codec.Span{Start: at, End: end}, rawHash: expected.rawHash, markers: expected.markers, node: expected})
	}
}

// addParsed adds a message that is new, or whose bytes are.
func (h *History) addParsed(body []byte, at int) error {
	message, length, err := h.reader.Message(body[at:])
	if err != nil {
		return err
	}
	id, hash := h.identify(h.nodeBefore(h.Len()).id, message)
	n, known := h.trie.find(id)
	if !known {
		n.hash = hash
		n.role = message.Role
		h.newValues += message.Values()
	}
	if h.newValues > codec.MaxValues {
		return codec.ErrTooManyValues
	}
	h.misses++
	h.firstMiss = min(h.firstMiss, h.Len())
	h.add(step{
		Span:    codec.Span{Start: at, End: at + length},
		rawHash: xxh3.HashSeed(body[at:at+length], h.trie.seed),
		markers: h.reader.Markers(),
		node:    n,
	})
	h.parsed[h.Len()-1] = message
	return nil
}

func (h *History) add(s step) {
	if h.Len()%strideMessages == 0 {
		h.runs = append(h.runs, run{start: h.offset, firstStep: len(h.steps)})
	}
	h.steps = append(h.steps, s)
	h.parsed = append(h.parsed, nil)
	h.offset = s.End
	h.markers = h.markers.Plus(s.markers)
}

// identify hashes a message, and chains it to the ones before it. Cache markers,
// spacing and key order leave no trace in the result. The caller is in an id only
// as the root's id, laid over it, so that Prefix can take it out again.
func (h *History) identify(parent ID, m *codec.Message) (id ID, hash uint64) {
	h.scratch = m.AppendCanonical(h.scratch[:0], h.seed)
	own := xxh3.Hash128Seed(h.scratch, h.seed)
	before := xor(parent, h.root.id)
	h.scratch = h.scratch[:0]
	for _, word := range [...]uint64{before.Hi, before.Lo, own.Hi, own.Lo} {
		h.scratch = binary.BigEndian.AppendUint64(h.scratch, word)
	}
	return xor(xxh3.Hash128Seed(h.scratch, h.seed), h.root.id), own.Lo
}

func xor(a, b ID) ID { return ID{Hi: a.Hi ^ b.Hi, Lo: a.Lo ^ b.Lo} }
