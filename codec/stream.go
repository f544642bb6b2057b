package codec

import "bytes"

// eventReader splits a stream of server-sent events that arrives in pieces,
// cut anywhere. It keeps only the first bytes of the current line.
type eventReader struct {
	lineStart [16]byte
	kept      int
	inData    bool
}

// eventPart is what an eventReader found next.
type eventPart uint8

const (
	otherPart eventPart = iota
	dataPart            // some or all of a data line
	errorName           // a line that names its event "error"
	eventEnd            // the blank line after an event
)

const dataField = "data:"

// next reads from the start of a piece, up to the end of a line at most. It
// returns what it found, the text of a dataPart, and the rest of the piece.
func (r *eventReader) next(piece []byte) (part eventPart, data, rest []byte) {
	line, rest, lineEnded := bytes.Cut(piece, []byte("\n"))
	if !r.inData {
		keptBefore := r.kept
		r.kept += copy(r.lineStart[r.kept:], line)
		r.inData = bytes.HasPrefix(r.lineStart[:r.kept], []byte(dataField))
		if r.inData {
			line = line[len(dataField)-keptBefore:]
		}
	}
	switch {
	case r.inData:
		part = dataPart
		data = line
	case lineEnded:
		part = r.otherLine()
	}
	if lineEnded {
		*r = eventReader{}
	}
	return part, data, rest
}

// otherLine classifies a whole line that holds no data.
func (r *eventReader) otherLine() eventPart {
	switch string(bytes.TrimSpace(r.lineStart[:r.kept])) {
	case "":
		return eventEnd
	case "event: error", "event:error":
		return errorName
	}
	return otherPart
}

// partialJSON lets the scanner read a JSON value that arrives in pieces, and
// that can be as long as a request's tools and instructions together. After each
// read it keeps only the brackets and keys that are still open, and the unread
// end. So `{"id":7,"tools":[{"name":"a"},{"na` becomes `{"tools":[{"na`.
type partialJSON struct {
	scanner
	size int
	// During a read, the buffer's first kept bytes stand for all before unread.
	kept, unread int
	path         [96]byte
	buffer       [4 << 10]byte
}

// longString is the length past which a key or an open string is not kept as it is.
const longString = 256

// visitor is shown each string, number and literal as it was written, with the
// keys around it, as in ".message.usage.input_tokens". Lists add nothing to a
// path. A value may be shown twice. Returning false ends the read.
type visitor func(path, raw []byte) bool

// add takes as much of a piece as there is room for, and returns the rest.
func (p *partialJSON) add(piece []byte) []byte {
	n := copy(p.buffer[p.size:], piece)
	p.size += n
	return piece[n:]
}

func (p *partialJSON) pending() []byte { return p.buffer[:p.size] }

// read visits what has arrived of the first value, and reports whether that is
// whole. If so, only what follows it is left.
func (p *partialJSON) read(visit visitor) (whole bool) {
	p.data = p.pending()
	p.bad = false
	p.kept = 0
	p.unread = 0
	p.arena.reset()
	p.walk(0, 0, visit)
	if !p.bad {
		p.kept = 0
	}
	_, restAt := peek(p.data, p.unread)
	p.keepRest(p.data[restAt:])
	p.size = p.kept
	return !p.bad
}

// walk visits the value that starts at or after at, and returns its end.
func (p *partialJSON) walk(at, pathLength int, visit visitor) (end int) {
	opener, start := peek(p.data, at)
	keptBefore := p.kept
	if opener == '{' || opener == '[' {
		end = p.walkEntries(start, opener, pathLength, visit)
	} else {
		end = p.skip(start).End
		// A value at the very end may have more to come.
		if end == len(p.data) || !visit(p.path[:pathLength], p.data[start:end]) {
			return p.fail().End
		}
	}
	if !p.bad {
		p.kept = keptBefore
		p.keep([]byte("0"), end)
	}
	return end
}

func (p *partialJSON) walkEntries(start int, opener byte, pathLength int, visit visitor) int {
	p.keep([]byte{opener}, start+1)
	inside := p.kept
	at, more := p.next(start, true, opener)
	for more {
		p.kept = inside
		p.unread = at
		innerLength := pathLength
		if opener == '{' {
			key, valueAt := p.key(at)
			if p.bad {
				return len(p.data)
			}
			// A path that is cut short, or has a long key left out, names nothing that is looked for.
			innerLength += copy(p.path[innerLength:], ".")
			innerLength += copy(p.path[innerLength:], key)
			if valueAt-at > longString {
				p.keep([]byte(`"":`), valueAt)
			} else {
				p.keep(p.data[at:valueAt], valueAt)
			}
			at = valueAt
		}
		at, more = p.next(p.walk(at, innerLength, visit), false, opener)
	}
	return at
}

// keep lets text stand for the data up to end, which must be no shorter.
func (p *partialJSON) keep(text []byte, end int) {
	p.kept += copy(p.buffer[p.kept:], text)
	p.unread = end
}

// keepRest keeps the unread end. Of a long string that is only its last byte,
// which may be the closing quote, and a backslash that escapes that byte.
func (p *partialJSON) keepRest(rest []byte) {
	if len(rest) > longString && rest[0] == '"' {
		last := len(rest) - 1
		backslashes := last - len(bytes.TrimRight(rest[:last], `\`))
		rest = rest[last-backslashes%2:]
		p.keep([]byte(`"...`), 0)
	}
	p.keep(rest, len(p.data))
}
