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
