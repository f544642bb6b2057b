package codec

import "bytes"

// Nothing that is read from a reply lies deeper or is longer than this.
const (
	maxPathDepth = 4
	maxTokenSize = 40
)

// jsonStream finds the strings and numbers in JSON that arrives in pieces.
// The request scanner needs a whole value in memory, and one event of a reply
// can be as long as the request's tools and instructions together. This keeps
// only the keys around the current value, and does not check the syntax.
type jsonStream struct {
	depth    int
	inString bool
	inNumber bool
	// escaped is set when the string so far ends in an unpaired backslash.
	escaped bool

	token     [maxTokenSize]byte
	tokenSize int
	// keys holds the current path, and keysEnd its length at each depth.
	keys    [maxPathDepth * (maxTokenSize + 1)]byte
	keysEnd [maxPathDepth + 1]int
}

// jsonToken is what a jsonStream found next.
type jsonToken uint8

const (
	noToken      jsonToken = iota
	stringValue            // a string under a key
	numberValue            // a number under a key
	doneMarker             // the start of Chat's [DONE], which is no JSON
	outermostEnd           // the bracket that closes the whole value
)

// path names the value just found by the keys around it, as in
// ".message.usage.input_tokens". Lists add nothing to a path.
func (s *jsonStream) path() []byte { return s.keys[:s.keysEnd[s.depth]] }

// text is the start of the value just found, with its escapes as they came.
func (s *jsonStream) text() []byte { return s.token[:s.tokenSize] }

// next reads from the start of a piece, which must not be empty. It returns
// the token that ends there, if one does, and the rest of the piece.
func (s *jsonStream) next(piece []byte) (jsonToken, []byte) {
	if s.inString {
		return s.readString(piece)
	}
	c := piece[0]
	if c >= '0' && c <= '9' || c == '-' || c == '.' {
		if !s.inNumber {
			s.inNumber = true
			s.tokenSize = 0
		}
		s.appendToToken(piece[:1])
		return noToken, piece[1:]
	}
	if s.inNumber {
		s.inNumber = false
		return s.ifUnderKey(numberValue), piece
	}
	return s.readPunctuation(c), piece[1:]
}

func (s *jsonStream) readPunctuation(c byte) jsonToken {
	switch c {
	case '"':
		s.inString = true
		s.tokenSize = 0
	case ':':
		s.pushKey()
	case ',':
		s.dropKey()
	case '{', '[':
		s.depth++
		s.dropKey()
	case '}', ']':
		s.depth = max(0, s.depth-1)
		if s.depth == 0 {
			return outermostEnd
		}
	case 'D':
		if s.depth == 1 {
			return doneMarker
		}
	}
	return noToken
}

// readString reads up to the next quote, which may be an escaped one.
func (s *jsonStream) readString(piece []byte) (jsonToken, []byte) {
	content, rest, foundQuote := bytes.Cut(piece, []byte(`"`))
	s.appendToToken(content)

	beforeBackslashes := bytes.TrimRight(content, `\`)
	if len(beforeBackslashes) > 0 {
		s.escaped = false
	}
	backslashes := len(content) - len(beforeBackslashes)
	if backslashes%2 == 1 {
		s.escaped = !s.escaped
	}

	if !foundQuote {
		return noToken, rest
	}
	if s.escaped {
		s.escaped = false
		return noToken, rest
	}
	s.inString = false
	return s.ifUnderKey(stringValue), rest
}

// ifUnderKey hides keys themselves, the elements of lists, and what lies too deep.
func (s *jsonStream) ifUnderKey(token jsonToken) jsonToken {
	if s.tracksPath() && s.keysEnd[s.depth] > s.keysEnd[s.depth-1] {
		return token
	}
	return noToken
}

func (s *jsonStream) tracksPath() bool { return s.depth > 0 && s.depth <= maxPathDepth }

func (s *jsonStream) pushKey() {
	if s.tracksPath() {
		path := append(s.keys[:s.keysEnd[s.depth-1]], '.')
		path = append(path, s.text()...)
		s.keysEnd[s.depth] = len(path)
	}
}

func (s *jsonStream) dropKey() {
	if s.tracksPath() {
		s.keysEnd[s.depth] = s.keysEnd[s.depth-1]
	}
}

func (s *jsonStream) appendToToken(text []byte) {
	s.tokenSize += copy(s.token[s.tokenSize:], text)
}
