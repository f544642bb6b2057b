package codec

// Writer builds a body with another history, as a list of slices of the
// original and of replacements. It copies nothing.
type Writer struct {
	body  []byte
	parts [][]byte
	// run is the range of the body that is still to be added to parts.
	run Span
	// lastIndex and lastEnd describe the last message, if that came from the body. Else lastEnd is 0.
	lastIndex, lastEnd int
	empty              bool
}

// Start begins a body whose first message is at the given offset.
func (w *Writer) Start(body []byte, firstMessage int) {
	*w = Writer{body: body, parts: Emptied(w.parts), run: Span{0, firstMessage}, empty: true}
}

// Reset lets go of the body.
func (w *Writer) Reset() { *w = Writer{parts: Emptied(w.parts)} }

// Copy adds the body's own message with the given index, as the splices change it.
func (w *Writer) Copy(index int, message Span, splices []Splice) {
	if w.lastEnd > 0 && index == w.lastIndex+1 {
		w.take(w.lastEnd, message.Start)
	} else if !w.empty {
		w.insert(comma)
	}
	at := message.Start
	for _, s := range splices {
		w.take(at, message.Start+s.Start)
		w.insert(s.With)
		at = message.Start + s.End
	}
	w.take(at, message.End)
	w.lastIndex = index
	w.lastEnd = message.End
	w.empty = false
}

// Add adds a new message.
func (w *Writer) Add(message []byte) {
	if !w.empty {
		w.insert(comma)
	}
	w.insert(message)
	w.lastEnd = 0
	w.empty = false
}

// Finish adds all that follows the body's last message. It returns the parts, and their length together.
func (w *Writer) Finish(lastMessageEnd int) (parts [][]byte, length int) {
	w.take(lastMessageEnd, len(w.body))
	w.insert(nil)
	for _, part := range w.parts {
		length += len(part)
	}
	return w.parts, length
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
