package codec

// Writer builds a body with another history, as a list of slices of the
// original and of replacements. It copies nothing.
type Writer struct {
	body  []byte
	parts [][]byte
	// run is the range of the body that is still to be added to parts.
	run Span
	// last is the end of the last message taken from the body, or 0 after a new one.
	last  int
	empty bool
}

// Start begins a body whose first message is at the given offset.
func (w *Writer) Start(body []byte, firstMessage int) {
	w.Reset()
	w.body, w.run, w.empty = body, Span{0, firstMessage}, true
}

// Reset lets go of the body.
func (w *Writer) Reset() { *w = Writer{parts: Emptied(w.parts)} }

// Copy adds a run of the body's own messages, from start to the end of the
// given one, which the splices change. Follows says that the run is next in
// the body after the one copied before.
func (w *Writer) Copy(start int, message Span, follows bool, splices []Splice) {
	if follows && w.last > 0 {
		w.take(w.last, start)
	} else if !w.empty {
		w.insert(comma)
	}
	at := start
	for _, s := range splices {
		w.take(at, message.Start+s.Start)
		w.insert(s.With)
		at = message.Start + s.End
	}
	w.take(at, message.End)
	w.last, w.empty = message.End, false
}

// Add adds a new message.
func (w *Writer) Add(message []byte) {
	if !w.empty {
		w.insert(comma)
	}
	w.insert(message)
	w.last, w.empty = 0, false
}

// Finish adds all that follows the body's last message, and returns the parts.
func (w *Writer) Finish(lastMessageEnd int) [][]byte {
	w.take(lastMessageEnd, len(w.body))
	w.insert(nil)
	return w.parts
}

func (w *Writer) take(start, end int) {
	if start != w.run.End {
		w.insert(nil)
		w.run.Start = start
	}
	w.run.End = end
}

func (w *Writer) insert(text []byte) {
	if w.run.Len() > 0 {
		w.parts = append(w.parts, w.body[w.run.Start:w.run.End])
		w.run.Start = w.run.End
	}
	if len(text) > 0 {
		w.parts = append(w.parts, text)
	}
}
