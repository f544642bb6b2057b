package summarize

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/fold"
	"cliffproxy/summarize/internal/trie"
)

// snapshot is what the trie keeps of a request.
type snapshot struct {
	state *fold.State
	// pins are those that the state was folded under, and messages how many it has folded.
	pins     []PlacedPin
	messages int
	// spliced has an element for each edited message, in order. It spares the next
	// request from parsing those messages again.
	spliced []*splicedMessage
}

// splicedMessage is a message's edits, as changes to the bytes that it came as.
type splicedMessage struct {
	index   int
	rawHash uint64
	edits   []codec.Edit
	marker  codec.Edit
	splices []codec.Splice
	// gone is set where nothing is left of the message.
	gone bool
	// bytes is the memory of all this.
	bytes int
}

// resumes reports whether a fold of the history under the given pins can go on from here.
func (s *snapshot) resumes(h codec.History, pins []PlacedPin) bool {
	return slices.Equal(s.pins, pinsBefore(pins, s.messages)) && s.state.Resumes(h)
}

// Bytes implements trie.Snapshot.
func (s *snapshot) Bytes(later trie.Snapshot) int {
	const pointerBytes, pinBytes = 8, 32
	bytes := s.state.ListBytes() + pointerBytes*cap(s.spliced)
	if later != nil && s.state.SharesText(later.(*snapshot).state) {
		return bytes
	}
	bytes += pinBytes * cap(s.pins)
	for _, m := range s.spliced {
		bytes += m.bytes
	}
	return bytes + s.state.TextBytes()
}

// write lays out the body to send, as slices of the original and of the
// replacements. Nothing is encoded again, so cache markers and unknown fields
// are this request's own. It brings the snapshot's splices up to date.
func (r *Request) write(s *snapshot) (parts [][]byte, length int) {
	h := &r.history
	known := s.spliced
	r.writer.Start(r.body, h.Span(0).Start)
	for m := range s.state.Messages {
		switch {
		case m.Inserted != nil:
			r.writer.Add(m.Inserted)
		case m.Edits == nil && m.Marker == nil:
			r.writer.Copy(m.Index, h.Span(m.Index), nil)
		default:
			for len(known) > 0 && known[0].index < m.Index {
				known = known[1:]
			}
			spliced := r.splice(m, known)
			r.spliced = append(r.spliced, spliced)
			if !spliced.gone {
				r.writer.Copy(m.Index, h.Span(m.Index), spliced.splices)
			}
		}
	}
	// Most requests edit just what the one before did.
	if !slices.Equal(s.spliced, r.spliced) {
		s.spliced = slices.Clone(r.spliced)
	}
	r.spliced = codec.Emptied(r.spliced)
	return r.writer.Finish(h.Span(h.Len() - 1).End)
}

// sameEdits need not look into a list that has come down unchanged from an earlier state.
func sameEdits(a, b []codec.Edit) bool {
	isOneList := len(a) == len(b) && len(a) > 0 && &a[0] == &b[0]
	return isOneList || slices.Equal(a, b)
}

// splice turns a message's edits into splices, unless the first of known still holds.
func (r *Request) splice(m fold.Outgoing, known []*splicedMessage) *splicedMessage {
	rawHash := r.history.RawHash(m.Index)
	var marker codec.Edit
	if m.Marker != nil {
		marker = *m.Marker
	}
	if len(known) > 0 {
		if k := known[0]; k.index == m.Index && k.rawHash == rawHash && k.marker == marker && sameEdits(k.edits, m.Edits) {
			return k
		}
	}
	const overheadBytes = 80
	span := r.history.Span(m.Index)
	spliced := &splicedMessage{index: m.Index, rawHash: rawHash, edits: m.Edits, marker: marker, bytes: overheadBytes}
	edits := m.Edits
	if m.Marker != nil {
		edits = append(slices.Clip(edits), marker)
	}
	spliced.splices, spliced.gone = r.dialect.Splices(r.body[span.Start:span.End], r.history.Message(m.Index), edits)
	for _, s := range spliced.splices {
		spliced.bytes += overheadBytes + cap(s.With)
	}
	return spliced
}
