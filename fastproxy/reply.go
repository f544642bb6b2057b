package fastproxy

import (
	"errors"
	"net/http"
	"os"
	"time"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/internal/upstream"
	"cliffproxy/summarize"
)

const (
	// maxHeld bounds what is read of a reply before any of it is relayed.
	maxHeld = 1 << 20
	// A stream's start and an error's body are held for this long at most.
	streamHold = 2 * time.Second
	errorHold  = 10 * time.Second
)

// reply is an upstream's answer, of which the client has seen nothing yet.
type reply struct {
	conn *upstream.Conn
	// held is the start of the body, in a buffer from the pool.
	held []byte
	// broken is the error that ended the holding, if one did.
	broken error

	failure codec.Failure
	// watched is set where the body can tell of usage.
	watched bool
	watcher codec.Watcher
}

// refused reports whether the provider turned the request down.
func (r *reply) refused() bool {
	return r.conn.Head.StatusCode() >= http.StatusMultipleChoices || r.watcher.Opening() == codec.FailedEarly
}

// examine holds back a reply that may be a refusal, and classifies it.
func (x *exchange) examine(r *reply) {
	d, head := x.event.Dialect, &r.conn.Head
	if d == nil {
		return
	}
	status := head.StatusCode()
	r.watcher.Start(d)
	r.watched = status < http.StatusMultipleChoices && contentCoding(head.ContentEncoding()) == ""

	switch {
	case x.fold.request == nil: // nothing could be replayed
	case status >= http.StatusBadRequest && status != http.StatusTooManyRequests:
		x.hold(r, errorHold)
		r.failure = x.proxy.classifier.Classify(status, decodeError(head.ContentEncoding(), r.held))
	case r.watched && d.FailsInStream() && x.fold.settings.Mode == summarize.On:
		if x.hold(r, streamHold); r.watcher.Opening() == codec.FailedEarly {
			r.failure = x.proxy.classifier.ClassifyStream(r.held)
		}
	}
}

// hold reads the body until it ends, a stream shows how it opens, or the
// bounds of time and size are reached.
func (x *exchange) hold(r *reply, patience time.Duration) {
	x.enter(awaitingBody)
	in := &r.conn.Body
	piece, err := in.Arrived()
	for timed := false; ; piece, err = in.Next() {
		r.held = x.proxy.buffers.Append(r.held, piece)
		r.watch(piece)
		if err != nil || in.Done() || len(r.held) >= maxHeld || r.watcher.Opening() != codec.Undecided {
			if timed {
				_ = r.conn.SetReadDeadline(time.Time{})
			}
			break
		}
		if !timed {
			timed = r.conn.SetReadDeadline(time.Now().Add(patience)) == nil
		}
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		r.broken = err
	}
}

func (r *reply) watch(piece []byte) {
	if r.watched {
		r.watcher.Feed(piece)
	}
}

// releaseReply gives back a reply's connection and buffer.
func (x *exchange) releaseReply(r *reply) {
	if r.conn == nil {
		return
	}
	x.attend(nil, nil)
	x.upstream.Release(r.conn)
	x.proxy.buffers.Put(r.held)
	*r = reply{}
}
