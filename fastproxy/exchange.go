package fastproxy

import (
	"errors"
	"time"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/internal/upstream"
	"cliffproxy/fastproxy/internal/wire"
)

// exchange is one request and its reply.
type exchange struct {
	*client
	event Event

	// path is what follows an upstream's name in the target.
	path, query []byte
	upstream    *upstream.Upstream
	// misrouted is set if the request must go nowhere. Its answer lists the
	// upstreams, so it waits until the caller is admitted.
	misrouted *fault
	overrides overrides
	body      body
	fold      fold
	// replies holds the first answer, and the answer to the latest replay.
	replies [2]reply

	received  time.Time // of the request's last byte
	forwarded time.Time
	// ownPage is set for the proxy's own paths, which emit no event.
	ownPage bool
	// closing ends the connection after this exchange; unread says that the
	// client may still be sending.
	closing, unread bool
}

// run takes a request from its head to the last byte of its reply.
func (x *exchange) run() *fault {
	if f := x.route(); f != nil {
		return f
	}
	if f := x.admit(); f != nil {
		return f
	}
	if x.ownPage {
		return x.servePage()
	}

	if x.event.Dialect != nil {
		if f := x.receive(); f != nil {
			return f
		}
		if f := x.rewrite(); f != nil {
			return f
		}
	}

	answer := &x.replies[0]
	f := x.forward(answer)
	if f == nil && answer.failure.Kind != codec.OtherFailure {
		answer, f = x.replay(answer, &x.replies[1])
	}
	if f != nil {
		return f
	}
	return x.relay(answer)
}

// serve runs the exchange, and sees to its end however that comes.
func (x *exchange) serve(headErr error) {
	x.enter(working)
	x.event.Start = time.Now()
	x.event.Outcome, x.received = Passed, x.event.Start
	x.closing = headErr != nil || x.header.ConnectionClose() || !x.header.IsHTTP11()
	if length := x.header.ContentLength(); length == wire.UntilClose {
		x.conn.Body.Start(0)
	} else {
		x.conn.Body.Start(length)
	}

	var f *fault
	switch {
	case errors.Is(headErr, wire.ErrHeadTooLarge):
		f = errHeadTooLarge
	case headErr != nil:
		f = errMalformed
	case !x.proxy.survive("serving a request", func() { f = x.run() }):
		f, x.closing = errPanic, true
	}
	x.unread = headErr != nil || !x.conn.Body.Done()
	x.closing = x.closing || x.unread || x.cause.Load() != nil

	for i := range x.replies {
		x.releaseReply(&x.replies[i])
	}
	if f != nil {
		x.event.Outcome, x.event.Reason = f.outcome, f.reason
	}
	x.releaseRequest()
	if f != nil {
		x.fail(f)
	}
	x.enter(working)
	if !x.ownPage {
		x.report(f)
	}
}

// fail tells the client of a fault, or breaks off a reply that has begun.
func (x *exchange) fail(f *fault) {
	if x.event.Status != 0 || f.status == 0 {
		x.closing, x.unread = true, false
		x.sever(!x.header.IsHTTP11())
		return
	}
	x.closing = x.closing || x.proxy.isStopping()
	x.event.Status = f.status
	x.enter(delivering)
	if x.conn.Send(f.appendReply(nil, x.callersDialect(), x.closing, x.header.IsHead())) != nil {
		x.closing = true
	}
}
