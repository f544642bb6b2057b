package summarize

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// stride is a shortcut over a run of settled messages: one hash of their bytes
// in place of one for each, and no node to visit. It is never changed.
type stride struct {
	hash uint64
	// length runs from the end of the message before them.
	length int
	last   *node
	run    run
}

// unsettledMessages at a history's end may yet be respelt or replaced.
const unsettledMessages = 4

// followStride marks all of a stride's messages if the body has them next. It
// returns short if too little of the body has come to tell. The caller holds the lock.
func (h *history) followStride(s *stride, body []byte) (followed, short bool) {
	if s == nil || !s.last.attached {
		return false, false
	}
	end := h.at + s.length
	if end > len(body) {
		return false, true
	}
	if xxh3.HashSeed(body[h.at:end], h.seed) != s.hash {
		return false, false
	}
	h.marks.addShared(&s.run, h.at)
	h.at, h.tip = end, s.last
	return true, false
}

// layStrides makes a stride for each settled run that the walk had to take
// message by message. None passes a pin, which a walk must meet.
func (t *trie) layStrides(h *history) {
	settled := max(h.marks.count-unsettledMessages, 0) / runMessages
	for i := range h.marks.runs[:settled] {
		r := &h.marks.runs[i]
		if r.shared || slices.ContainsFunc(r.run[:], func(m mark) bool { return m.node.pins != nil }) {
			continue
		}
		last := r.run[runMessages-1]
		s := &stride{xxh3.HashSeed(h.body[r.base:r.base+last.End], h.seed), last.End, last.node, *r.run}
		t.setStride(h.nodeBefore(i*runMessages), s)
		h.marks.share(i, &s.run)
	}
}

func (t *trie) setStride(n *node, s *stride) {
	t.bytes += strideBytes * (flags(s != nil) - flags(n.stride != nil))
	n.stride = s
}

// pin puts a pin on a history's message, and removes the stride over it.
func (t *trie) pin(h *history, message int, p modelPin) {
	n := h.marks.at(message).node
	n.pins = append(n.pins, p)
	t.setStride(h.nodeBefore(message-message%runMessages), nil)
}
