package summarize

import (
	"slices"

	"cliffproxy/codec"
)

// layout is the live messages as they are written out: the pieces, and then
// all from a message on. So it serves every request that only adds to it.
type layout struct {
	pieces []piece
	rest   piece
	// behind is set once a message of the rest has been edited.
	behind bool
}

// piece is a run of messages that go out together. Only the last may be changed.
type piece struct {
	first, last int
	// splices changes the last, in the spelling that hashes to spelling.
	splices      []codec.Splice
	spelling     uint64
	afterSummary bool
}

func (l *layout) edited(message int) {
	if message < l.rest.first {
		*l = layout{}
	}
	l.behind = true
}

// layOut fits the layout to the live messages and to this request's spelling of them.
func (f *fold) layOut() {
	h := f.history
	respelt := slices.ContainsFunc(f.layout.pieces, func(p piece) bool { return p.spelling != 0 && p.spelling != h.spelling(p.last) })
	if f.layout.rest.first > 0 && !f.layout.behind && !respelt {
		return
	}
	if f.own(); respelt {
		f.layout = layout{}
	}
	pieces, open, afterSummary := f.layout.pieces, false, f.layout.rest.afterSummary
	for position, _ := f.position(f.layout.rest.first); position < len(f.live); position++ {
		e := f.live[position]
		if len(e.changes) > 0 && e.spelling != h.spelling(e.index) {
			e = f.respell(position)
		}
		afterSummary = afterSummary || f.summary != nil && position == f.summary.position
		if e.gone {
			continue
		}
		if !open || afterSummary || pieces[len(pieces)-1].last != e.index-1 {
			pieces = append(pieces, piece{first: e.index, afterSummary: afterSummary})
		}
		p := &pieces[len(pieces)-1]
		p.last, p.splices, p.spelling = e.index, e.splices, e.spelling
		open, afterSummary = len(e.changes) == 0, false
	}
	f.layout = layout{pieces: pieces, rest: piece{first: f.next, afterSummary: afterSummary}}
}

// respell turns an entry's changes into splices of this request's bytes.
func (f *fold) respell(position int) *entry {
	h, e := f.history, f.mutable(position)
	f.edits = codec.Emptied(f.edits)
	for i := range e.changes {
		c := &e.changes[i]
		if c.Text == nil && c.Op != codec.Drop {
			c.Text = codec.Quote(c.plain)
			f.sharedBytes += cap(c.Text)
		}
		c.plain = ""
		f.edits = append(f.edits, c.Edit)
	}
	e.splices, e.gone = h.dialect.Splices(h.raw(e.index), h.message(e.index), f.edits)
	e.spelling = h.spelling(e.index)
	return e
}

// write lays out the body to send.
func (f *fold) write(w *codec.Writer) [][]byte {
	marks, previous := &f.history.marks, -1
	add := func(p *piece) {
		if p.afterSummary {
			w.Add(f.summary.message)
		}
		if p.first <= p.last {
			w.Copy(marks.at(p.first).Start, marks.at(p.last).Span, p.first == previous+1, p.splices)
			previous = p.last
		}
	}
	w.Start(f.history.body, marks.at(0).Start)
	for i := range f.layout.pieces {
		add(&f.layout.pieces[i])
	}
	rest := f.layout.rest
	rest.last = marks.count - 1
	add(&rest)
	return w.Finish(marks.at(rest.last).End)
}
