package summarize

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"cliffproxy/codec"
)

// backlog is a long run of new messages, as in the first request after a
// restart. The walk only locates them. They are parsed in batches, by a helper
// goroutine and by the fold whenever it would have to wait for that.
type backlog struct {
	// first is the index in the history of the first of these messages.
	first   int
	batches []*batch
	waiting chan *batch
	closed  bool
	// queued counts the messages in batches.
	queued int

	// messages holds those of the batches that the fold has taken.
	messages []*codec.Message
	taken    int

	helper     sync.WaitGroup
	identified bool
}

// batch is consecutive messages. Whoever takes it from waiting owns it until parsed is closed.
type batch struct {
	raw      []byte
	messages []codec.Message
	err      error
	parsed   chan struct{}
}

const (
	// Less than this is parsed sooner than a goroutine would start.
	backlogBytes = 256 << 10
	batchBytes   = 32 << 10
)

// unidentified stands for the node of each message of a backlog, until it has its own.
var unidentified = new(node)

var errBacklog = errors.New("reading the messages panicked")

// startBacklog takes all messages from here on as new. At most the given bytes
// are left of the body, which must not move.
func (h *history) startBacklog(bytes int) {
	b := &backlog{first: h.marks.count, waiting: make(chan *batch, bytes/batchBytes+1)}
	if h.backlog = b; h.lender != nil {
		h.spare = codec.NewSpare(h.lender.Lend(bytes))
	}
	b.helper.Go(func() {
		var reader codec.Reader
		reader.Use(h.dialect)
		reader.DecodeInto(h.spare)
		for next := range b.waiting {
			next.parse(&reader, h)
		}
	})
}

// markBacklog marks as far as the body reaches, and returns where the history ends.
func (h *history) markBacklog(body []byte) (end int, err error) {
	for b := h.backlog; ; {
		at, more, err := codec.Next(body, h.at, h.marks.count == 0)
		if err != nil {
			return 0, err
		}
		if b.queue(h, body, !more); !more {
			return at, nil
		}
		length, err := h.reader.Length(body[at:])
		if err = cmp.Or(err, h.weigh(1)); err != nil {
			return 0, err
		}
		h.addMiss(mark{Span: codec.Span{Start: at, End: at + length}, node: unidentified})
	}
}

// queue makes a batch of the newest marks, if they are enough or the last.
func (b *backlog) queue(h *history, body []byte, last bool) {
	if from := b.first + b.queued; from < h.marks.count {
		if raw := body[h.marks.at(from).Start:h.at]; last || len(raw) >= batchBytes {
			next := &batch{raw: raw, messages: make([]codec.Message, h.marks.count-from), parsed: make(chan struct{})}
			b.batches, b.queued = append(b.batches, next), b.queued+len(next.messages)
			b.waiting <- next
		}
	}
	if last {
		b.close()
	}
}

func (b *backlog) close() {
	if !b.closed {
		b.closed = true
		close(b.waiting)
	}
}

func (b *batch) parse(reader *codec.Reader, h *history) {
	defer close(b.parsed)
	defer func() {
		if recover() != nil {
			b.err = errBacklog
		}
	}()
	for i, at := 0, 0; i < len(b.messages) && b.err == nil; i++ {
		message, length, err := reader.Message(b.raw[at:])
		if b.err = cmp.Or(err, h.weigh(entriesOf(&message))); b.err == nil {
			b.messages[i] = message
			at, _, _ = codec.Next(b.raw, at+length, false) // the walk has been over these commas
		}
	}
}

// identify gives the marks their nodes, after a fold has taken every message.
// Only the trie needs them, so that waits until the request has gone out.
func (b *backlog) identify(h *history) {
	if b == nil || b.identified {
		return
	}
	id := h.nodeBefore(b.first).id
	for i, m := range b.messages {
		id = h.identify(id, m)
		h.marks.set(b.first+i, mark{h.marks.at(b.first + i).Span, h.spelling(b.first + i), &node{id: id}})
	}
	b.identified = true
}

// message returns a message once it is parsed. Those after an error are empty.
func (b *backlog) message(h *history, index int) *codec.Message {
	for index-b.first >= len(b.messages) {
		next := b.batches[b.taken]
		for !next.isParsed() {
			if other, found := <-b.waiting; found {
				h.reader.DecodeInto(h.spare)
				other.parse(&h.reader, h)
			} else {
				<-next.parsed
			}
		}
		b.messages, b.taken = slices.Grow(b.messages, b.queued-len(b.messages)), b.taken+1
		for i := range next.messages {
			b.messages = append(b.messages, &next.messages[i])
		}
	}
	return b.messages[index-b.first]
}

func (b *batch) isParsed() bool {
	select {
	case <-b.parsed:
		return true
	default:
		return false
	}
}

// finish ends the helper, if there is one, and returns the first error.
func (b *backlog) finish() (err error) {
	if b == nil {
		return nil
	}
	b.close()
	b.helper.Wait()
	for _, next := range b.batches {
		err = cmp.Or(err, next.err)
	}
	return err
}
