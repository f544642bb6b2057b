package summarize

import (
	"slices"
	"sort"

	"cliffproxy/codec"
)

// Advance is Close, Open and Read in one, for a replay that knows the first
// same bytes of body to be those of the body before. It does not hash the
// messages in them again, so a session costs no more than its length.
func (r *Request) Advance(body []byte, same int) error {
	r.remember(false)
	r.fold.reset()
	r.writer.Reset()

	h := &r.history
	// The last message is always walked again: a pin may hang on it now.
	kept := sort.Search(max(h.marks.count-1, 0), func(i int) bool { return h.marks.at(i).End > same })
	if b := h.backlog; b != nil && !b.identified {
		kept = min(kept, b.first) // its nodes have no identity
	}
	h.forgetParsed()
	h.marks.truncate(kept)
	h.pinned = slices.DeleteFunc(h.pinned, func(i int) bool { return i >= kept })
	h.envelope, h.tip, h.at, h.misses, h.firstMiss = codec.Envelope{}, h.nodeBefore(kept), 0, 0, kept
	if kept > 0 {
		h.envelope, h.at = h.opened, h.marks.at(kept-1).End
	}
	return r.Read(body)
}
