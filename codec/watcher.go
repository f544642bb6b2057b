package codec

import (
	"bytes"
	"strings"
)

// Opening is what the start of a stream has shown.
type Opening uint8

// The openings of a stream.
const (
	Undecided Opening = iota // only lifecycle events so far
	Answering
	FailedEarly // an error came before any output
)

// Ending says how a reply with a successful status turned out.
type Ending uint8

// The endings of a reply.
const (
	Unfinished Ending = iota // no closing event has passed, or the JSON is not whole
	Complete                 // the model answered, perhaps only up to its output limit
	Errored                  // the provider reported an error, whatever else it sent
)

// FailsInStream reports whether the dialect's provider can refuse a request
// inside a stream that began with status 200.
func (d *Dialect) FailsInStream() bool { return d == Responses }

// Watcher reads a reply in passing, as JSON or as server-sent events, cut into
// pieces anywhere. It keeps none of the reply and allocates nothing.
type Watcher struct {
	dialect *Dialect
	// usage is as reported: for OpenAI, Input includes what was cached.
	usage   Usage
	opening Opening
	// failing and last describe the event being read, and count once it is whole.
	failing, last bool
	ending        Ending

	stream bool
	line   lineState
	column int

	depth    int
	inString bool
	escaped  bool
	// token is the last string, or the number being read. Longer ones mean nothing here.
	token    [maxToken]byte
	tokenLen int
	inNumber bool
	// path is the keys around the value being read, as in ".message.usage.input_tokens".
	path    [maxDepth * (maxToken + 1)]byte
	pathEnd [maxDepth + 1]int
}

const (
	maxDepth = 4
	maxToken = 32
)

type lineState uint8

const (
	inField lineState = iota
	inData
	inOtherField
)

// Start readies the watcher for a reply.
func (w *Watcher) Start(d *Dialect) { *w = Watcher{dialect: d} }

// Opening says whether the stream has begun to answer, or failed first.
func (w *Watcher) Opening() Opening { return w.opening }

// Ending says how the reply turned out, if nothing more of it comes.
func (w *Watcher) Ending() Ending { return w.ending }

// Usage returns the counts that were seen so far.
func (w *Watcher) Usage() Usage {
	u := w.usage
	if w.dialect != Anthropic {
		u.Input = max(0, u.Input-u.CacheRead-u.CacheWrite)
	}
	return u
}

// Feed takes the next piece of the reply.
func (w *Watcher) Feed(piece []byte) {
	for len(piece) > 0 {
		switch {
		case w.line == inField:
			w.readField(piece[0])
			piece = piece[1:]
		case w.line == inData && !w.stream:
			w.scan(piece)
			return
		default:
			line, rest, ended := bytes.Cut(piece, []byte("\n"))
			if w.line == inData {
				w.scan(line)
			}
			if piece = rest; ended {
				w.line, w.column, w.inString = inField, 0, false
			}
		}
	}
}

// readField takes a byte from the start of a line. The first line tells JSON
// from events, since some providers label their streams wrongly or not at all.
func (w *Watcher) readField(c byte) {
	const data = "data:"
	switch {
	case c == '\n':
		w.column, w.depth = 0, 0
	case c == '\r' || !w.stream && strings.IndexByte(" \t\ufeff", c) >= 0:
	case c == '{' && !w.stream:
		w.line, w.opening = inData, Answering
		w.open()
	case c == data[w.column]:
		w.stream = true
		if w.column++; w.column == len(data) {
			w.line = inData
		}
	default:
		w.stream, w.line = true, inOtherField
	}
}

func (w *Watcher) scan(text []byte) {
	for len(text) > 0 && w.line == inData {
		if w.inString {
			text = w.scanString(text)
			continue
		}
		c := text[0]
		if c >= '0' && c <= '9' || c == '-' || c == '.' {
			if !w.inNumber {
				w.inNumber, w.tokenLen = true, 0
			}
			w.keep(text[:1])
		} else {
			w.punctuate(c)
		}
		text = text[1:]
	}
}

func (w *Watcher) punctuate(c byte) {
	if w.inNumber {
		w.inNumber = false
		w.noteNumber()
	}
	switch c {
	case '"':
		w.inString, w.escaped, w.tokenLen = true, false, 0
	case ':':
		if w.depth > 0 && w.depth <= maxDepth {
			key := append(append(w.path[:w.pathEnd[w.depth-1]], '.'), w.token[:w.tokenLen]...)
			w.pathEnd[w.depth] = len(key)
		}
	case ',':
		w.forgetKey()
	case '{', '[':
		w.open()
	case '}', ']':
		if w.depth = max(0, w.depth-1); w.depth == 0 {
			w.endEvent()
		}
	case 'D': // outside a string, only in Chat's [DONE]
		w.last = w.last || w.depth == 1 && w.dialect == Chat
	}
}

func (w *Watcher) endEvent() {
	if w.failing && w.opening == Undecided {
		w.opening = FailedEarly
	}
	switch {
	case w.failing:
		w.ending = Errored
	case w.last || !w.stream:
		w.ending = Complete
	}
}

func (w *Watcher) open() {
	w.depth++
	w.forgetKey()
}

func (w *Watcher) forgetKey() {
	if w.depth > 0 && w.depth <= maxDepth {
		w.pathEnd[w.depth] = w.pathEnd[w.depth-1]
	}
}

// scanString reads up to the next quote and returns the rest.
func (w *Watcher) scanString(text []byte) []byte {
	content, rest, quoted := bytes.Cut(text, []byte(`"`))
	w.keep(content)
	backslashes := 0
	for backslashes < len(content) && content[len(content)-1-backslashes] == '\\' {
		backslashes++
	}
	w.escaped = (backslashes%2 == 1) != (w.escaped && backslashes == len(content))
	if quoted && w.escaped {
		w.escaped = false
	} else if quoted {
		w.inString = false
		w.noteString()
	}
	return rest
}

func (w *Watcher) keep(text []byte) { w.tokenLen += copy(w.token[w.tokenLen:], text) }

func (w *Watcher) noteString() {
	if w.depth < 1 || w.depth > maxDepth || w.pathEnd[w.depth] == w.pathEnd[w.depth-1] || w.tokenLen == 0 {
		return // a key, an element of a list, or no text
	}
	value := w.token[:w.tokenLen]
	switch string(w.path[:w.pathEnd[w.depth]]) {
	case ".type":
		w.noteType()
	case ".error", ".error.message", ".error.type", ".error.code", ".choices.error.message":
		w.failing = true
	case ".object":
		w.failing = w.failing || string(value) == "error"
	case ".status", ".response.status":
		w.failing = w.failing || string(value) == "failed"
	case ".choices.finish_reason":
		w.last = true
		w.failing = w.failing || string(value) == "error"
	}
}

func (w *Watcher) noteType() {
	switch kind := w.token[:w.tokenLen]; string(kind) {
	case "error", "response.failed":
		w.failing = true
	case "content_block_delta", "response.output_text.delta", "response.reasoning_summary_text.delta",
		"response.function_call_arguments.delta", "response.custom_tool_call_input.delta":
		// Nearly all events are these, and the rest of their line tells nothing.
		if w.stream {
			w.line = inOtherField
		}
		w.answer(kind)
	case "message_stop":
		w.last = true
	case "response.created", "response.queued", "response.in_progress", "response.metadata":
	case "response.completed", "response.incomplete", "response.done":
		w.last = true
		fallthrough
	default:
		w.answer(kind)
	}
}

// answer notes output. Other events, such as keep-alives and notes on rate limits, are none.
func (w *Watcher) answer(kind []byte) {
	if w.opening == Undecided && bytes.HasPrefix(kind, []byte("response.")) {
		w.opening = Answering
	}
}

func (w *Watcher) noteNumber() {
	if w.depth < 2 || w.depth > maxDepth {
		return
	}
	count := w.counter(w.path[:w.pathEnd[w.depth]])
	if count == nil || w.tokenLen > 12 {
		return
	}
	n := 0
	for _, c := range w.token[:w.tokenLen] {
		if c == '-' {
			return
		} else if c == '.' {
			break
		}
		n = n*10 + int(c-'0')
	}
	// Counts are cumulative, but some servers repeat earlier ones as 0.
	if n > 0 {
		*count = n
	}
}

// counter returns the count that a path names, or nil.
func (w *Watcher) counter(path []byte) *int {
	path = bytes.TrimPrefix(bytes.TrimPrefix(path, []byte(".message")), []byte(".response"))
	switch string(path) {
	case ".usage.input_tokens", ".usage.prompt_tokens":
		return &w.usage.Input
	case ".usage.output_tokens", ".usage.completion_tokens":
		return &w.usage.Output
	case ".usage.cache_read_input_tokens", ".usage.input_tokens_details.cached_tokens",
		".usage.prompt_tokens_details.cached_tokens", ".usage.prompt_cache_hit_tokens", ".usage.cached_tokens":
		return &w.usage.CacheRead
	case ".usage.cache_creation_input_tokens", ".usage.input_tokens_details.cache_write_tokens",
		".usage.prompt_tokens_details.cache_write_tokens":
		return &w.usage.CacheWrite
	case ".usage.cache_creation.ephemeral_1h_input_tokens":
		return &w.usage.CacheWriteHour
	}
	return nil
}
