package codec

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Why a well-formed request has no history to work on.
var (
	ErrServerHistory = errors.New("the server holds the history")
	ErrNoHistory     = errors.New("the request has no list of messages")
)

// Envelope is what a request holds around its history. Its zero value is at
// the start of a body.
type Envelope struct {
	// Preamble is the length of the system prompt and the tools that are not
	// deferred, without spacing, escapes or cache markers.
	Preamble int
	// Model is the name of the model that the request asks for.
	Model string
	// Tools lists the tools on offer, and must not be changed. ToolsHash is equal for equal lists within one process.
	Tools     []Tool
	ToolsHash uint64
	// Safeguards is set where the server judges tool calls by the user's messages.
	Safeguards bool
	Caching    Caching

	serverHistory bool
	sawHistory    bool
	at            int // just after the last value read
	// objectStart is where the object with the request's keys starts, and inWrapper is set while that is not the body's own.
	objectStart int
	inWrapper   bool
	// bulk holds the places of the history, the system prompt and the tools, in the body's order.
	bulk         [4]Span
	bulkCount    int
	historyStart int
}

// WithoutBulk returns a copy of a body that has been read whole, with null for its history,
// its system prompt and its tools. What is left is small enough for any JSON decoder.
func (e *Envelope) WithoutBulk(body []byte) []byte {
	var rest []byte
	at := 0
	for _, span := range e.bulk[:e.bulkCount] {
		rest = append(rest, body[at:span.Start]...)
		rest = append(rest, "null"...)
		at = span.End
	}
	return append(rest, body[at:]...)
}

// noteBulk ignores a value that has been noted before, and those of a body that repeats its keys too often.
func (e *Envelope) noteBulk(span Span) {
	isNew := e.bulkCount == 0 || span.Start >= e.bulk[e.bulkCount-1].End
	if isNew && e.bulkCount < len(e.bulk) {
		e.bulk[e.bulkCount] = span
		e.bulkCount++
	}
}

// Open reads up to the history, and returns where that list starts. The body
// may be incomplete: after ErrMalformed, Open goes on when called with more.
func (r *Reader) Open(e *Envelope, body []byte) (int, error) {
	r.load(body)
	for {
		at, more := r.next(e.at, e.at == e.objectStart, '{')
		if !more && e.inWrapper && !r.bad {
			e.inWrapper = false
			e.at = at
			continue
		}
		if !more {
			return 0, r.ending(e, at)
		}
		key, at := r.key(at)
		key = cmp.Or(r.dialect.keyAliases[key], key)
		c, at := peek(body, at)
		if key == r.dialect.wrapperKey && key != "" && c == '{' && !e.inWrapper {
			e.inWrapper = true
			e.objectStart = at
			e.at = at
			continue
		}
		if key == r.dialect.history && c == '[' && !e.sawHistory {
			e.sawHistory = true
			e.historyStart = at
			return at, nil
		}
		var v Span
		var part preamblePart
		isPreamble := key == r.dialect.systemKey || slices.Contains(r.dialect.toolKeys, key)
		if isPreamble {
			v, part = r.preamble(key, at)
		} else {
			v = r.skip(at)
		}
		// A value at the very end may have more to come: sonic can take an open string for whole.
		if r.bad || v.End == len(body) || key == r.dialect.history && e.sawHistory {
			return 0, ErrMalformed
		}
		r.note(e, key, v)
		if isPreamble && key != "" {
			e.noteBulk(v)
		}
		e.at = v.End
		e.Preamble += part.size
		e.Caching.PreambleMarkers = e.Caching.PreambleMarkers.Plus(part.markers)
		if key == r.dialect.systemKey {
			e.Caching.SystemHash = part.cacheHash
		} else {
			e.Caching.ToolsHash += part.cacheHash
		}
		if part.tools != nil {
			e.Tools = part.tools
			e.ToolsHash = part.toolsHash
		}
	}
}

// Close reads all that follows the history, which ends at historyEnd.
func (r *Reader) Close(e *Envelope, body []byte, historyEnd int) error {
	e.at = historyEnd
	e.noteBulk(Span{e.historyStart, historyEnd})
	_, err := r.Open(e, body)
	return err
}

func (r *Reader) ending(e *Envelope, at int) error {
	_, end := peek(r.data, at)
	switch {
	case r.bad || end < len(r.data):
		return ErrMalformed
	case e.serverHistory:
		return ErrServerHistory
	case !e.sawHistory:
		return ErrNoHistory
	}
	return nil
}

func (r *Reader) note(e *Envelope, key string, v Span) {
	if key == r.dialect.modelKey {
		e.Model = strings.Clone(r.text(&value{Span: v}))
	}
	if key == r.dialect.safeguardsKey && key != "" {
		e.Safeguards = r.present(&value{Span: v})
	}
	r.noteCaching(&e.Caching, key, v)
	e.serverHistory = e.serverHistory || r.present(&value{Span: v}) && r.dialect.onServer(r, key, v)
}

// Next moves to a history's next message, from the list's start if first is
// set and else from the end of a message. At the list's end, more is false
// and next is the position after it.
func Next(body []byte, at int, first bool) (next int, more bool, err error) {
	s := scanner{data: body}
	next, more = s.next(at, first, '[')
	if s.bad {
		err = ErrMalformed
	}
	return next, more, err
}

// preambleMemo spares scanning the same system prompts and tools on every request.
type preambleMemo struct {
	known  [32]knownPreamble
	oldest int
}

type knownPreamble struct {
	// start is the hash of the value's first memoKeyBytes, and whole that of all its bytes.
	start, whole uint64
	length       int
	preamblePart
}

// preamblePart is what is kept of a system prompt or of a list of tools.
type preamblePart struct {
	size      int
	tools     []Tool
	toolsHash uint64
	cacheHash uint64
	markers   Markers
}

const memoKeyBytes = 256

var memoSeed = rand.Uint64()

// preamble locates and measures the system prompt or the tools.
func (r *Reader) preamble(key string, at int) (Span, preamblePart) {
	rest := r.data[at:]
	memo := &r.preambles
	start := xxh3.HashSeed(rest[:min(len(rest), memoKeyBytes)], xxh3.HashString(key))
	for i := range memo.known {
		p := &memo.known[i]
		if p.start == start && p.length <= len(rest) && xxh3.HashSeed(rest[:p.length], memoSeed) == p.whole {
			return Span{at, at + p.length}, p.preamblePart
		}
	}
	v := r.parse(at)
	part := preamblePart{size: r.preambleLength(v), cacheHash: r.cacheHash(v), markers: r.markersIn(v)}
	if key != r.dialect.systemKey {
		part.tools = r.requestTools(v)
		part.toolsHash = xxh3.HashSeed(appendTools(nil, memoSeed, part.tools), memoSeed)
	}
	// Only a string, a list or an object that has arrived whole is remembered, since no further byte can extend it.
	if !r.bad && v.End < len(r.data) && v.Len() > memoKeyBytes && (r.is(v, '"') || r.is(v, '[') || r.is(v, '{')) {
		memo.known[memo.oldest] = knownPreamble{start, xxh3.HashSeed(rest[:v.Len()], memoSeed), v.Len(), part}
		memo.oldest = (memo.oldest + 1) % len(memo.known)
	}
	return v.Span, part
}

func (r *Reader) preambleLength(v *value) int {
	size := len(r.text(v))
	for o := range v.items {
		text := textOf(r.field(o, "type"), o)
		if text.Len() > 0 {
			size += len(r.text(text))
		} else if !r.is(o.get("defer_loading"), 't') {
			size += r.membersLength(o)
		}
	}
	return size
}

// membersLength measures an object's keys and values, without any cache marker.
func (r *Reader) membersLength(o *value) (size int) {
	for i := range o.members {
		m := &o.members[i]
		if m.key != markerKey {
			size += len(m.key) + r.compactLength(m)
		}
	}
	return size
}
