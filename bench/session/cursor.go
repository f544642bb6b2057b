package session

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// Cursor builds a session's requests in one buffer. Going forward, a request
// costs only what is new in it. Request k, counted from 0, is the history cut
// before model turn k; the last is the whole history, if that awaits an answer.
type Cursor struct {
	// Messages is the cursor's own copy of the history. One that no request
	// has held yet may be replaced by another from the same speaker.
	Messages []json.RawMessage

	dialect    *codec.Dialect
	boundaries []int
	marker     json.RawMessage
	tail       []byte // what follows the history

	body    bytes.Buffer
	start   int // of the history in body
	settled int // how many messages stand in body as they will from now on
	end     int // of those
	same    int
}

// Cursor returns a new cursor on the session.
func (s *Session) Cursor() *Cursor {
	head, tail := s.frame()
	return &Cursor{
		Messages: slices.Clone(s.Messages), dialect: s.Dialect, boundaries: s.Boundaries(),
		marker: s.marker(), body: *bytes.NewBuffer(head), tail: tail, start: len(head), end: len(head),
	}
}

// Boundaries returns, for each request, how many of Messages it holds.
func (s *Session) Boundaries() (boundaries []int) {
	afterOutput := true
	for i, raw := range s.Messages {
		output := wire.IsOutput(s.Dialect, raw)
		if output && !afterOutput {
			boundaries = append(boundaries, i)
		}
		afterOutput = output
	}
	if !afterOutput {
		boundaries = append(boundaries, len(s.Messages))
	}
	return boundaries
}

// Requests yields each request in turn. A body lives until the next.
func (s *Session) Requests() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		c := s.Cursor()
		for k := range c.Len() {
			if !yield(k, c.Request(k)) {
				return
			}
		}
	}
}

// Last returns the session's last request, or nil if it has none.
func (s *Session) Last() []byte {
	c := s.Cursor()
	if c.Len() == 0 {
		return nil
	}
	return c.Request(c.Len() - 1)
}

// Len is the number of requests.
func (c *Cursor) Len() int { return len(c.boundaries) }

// Boundary is how many of Messages request k holds, and so the index at which
// the model's answer to it begins.
func (c *Cursor) Boundary(k int) int { return c.boundaries[k] }

// Same is how many bytes the latest request is known to share, at its start,
// with the one built before it.
func (c *Cursor) Same() int { return c.same }

// Request returns request k. It lives until the next call, and must not be changed.
func (c *Cursor) Request(k int) []byte {
	last := c.boundaries[k] - 1
	if last < c.settled {
		c.settled = 0
		c.end = c.start
	}
	if c.body.Len() > c.start {
		c.same = c.end
	}
	c.body.Truncate(c.end)
	for ; c.settled < last; c.settled++ {
		raw := c.Messages[c.settled]
		if c.dialect == codec.Anthropic {
			_, wasLast := slices.BinarySearch(c.boundaries, c.settled+1)
			raw = unmark(raw, wasLast)
		}
		c.body.Write(raw)
		c.body.WriteByte(',')
	}
	c.end = c.body.Len()
	raw := c.Messages[last]
	if c.dialect == codec.Anthropic {
		raw = mark(unmark(raw, false), c.marker)
	}
	c.body.Write(raw)
	c.body.Write(c.tail)
	return c.body.Bytes()
}

// mark puts a cache marker on a message's last block, as Claude Code does on
// the last message of each request.
func mark(raw, marker json.RawMessage) json.RawMessage {
	message, _ := wire.Fields(raw)
	blocks := wire.Blocks(wire.Get(message, "content"))
	if len(blocks) == 0 {
		return raw
	}
	return wire.Object(wire.Set(message, "content", markLast(blocks, marker))...)
}

func markLast(blocks []json.RawMessage, marker json.RawMessage) json.RawMessage {
	last := len(blocks) - 1
	blocks[last] = setMarker(blocks[last], marker)
	return wire.Array(blocks...)
}

func setMarker(block, marker json.RawMessage) json.RawMessage {
	fields, err := wire.Fields(block)
	if err != nil {
		return block
	}
	return wire.Object(wire.Set(fields, "cache_control", marker)...)
}

// unmark spells a message as Claude Code does once it is no longer last: with
// no marker and, if it was last before, a string in place of one text block.
func unmark(raw json.RawMessage, wasLast bool) json.RawMessage {
	marked := bytes.Contains(raw, []byte(`"cache_control"`))
	mayBecomeString := wasLast && bytes.Contains(raw, []byte(`"text"`))
	if !marked && !mayBecomeString {
		return raw
	}
	message, _ := wire.Fields(raw)
	blocks, err := wire.Elements(wire.Get(message, "content"))
	if err != nil {
		return raw
	}
	if marked {
		for i := range blocks {
			blocks[i] = setMarker(blocks[i], nil)
		}
		message = wire.Set(message, "content", wire.Array(blocks...))
		raw = wire.Object(message...)
	}
	if wasLast && len(blocks) == 1 {
		if b, _ := wire.Fields(blocks[0]); len(b) == 2 && wire.String(b, "type") == "text" {
			return wire.Object(wire.Set(message, "content", wire.Get(b, "text"))...)
		}
	}
	return raw
}
