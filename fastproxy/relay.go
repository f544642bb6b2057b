package fastproxy

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/cloud"
	"cliffproxy/fastproxy/coding"
	"cliffproxy/fastproxy/internal/upstream"
	"cliffproxy/fastproxy/quota"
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
	// held is the start of the body, read to see whether it is a refusal.
	held []byte
	// err is the error that broke the body off, if one did.
	err error

	failure codec.Failure
	// watched is set where the body can tell of usage.
	watched bool
	watcher codec.Watcher
	// frames is nil unless the body is Bedrock's binary stream.
	frames *cloud.Stream
}

// refused reports whether the provider turned the request down.
func (r *reply) refused() bool {
	return r.conn.Reply.StatusCode() >= http.StatusMultipleChoices || r.watcher.Observed().Opening == codec.FailedEarly
}

// examine holds back a reply that may be a refusal, and classifies it.
func (x *exchange) examine(r *reply) {
	d := x.event.Dialect
	head := &r.conn.Reply
	if d == nil {
		return
	}
	status := head.StatusCode()
	r.watcher.Start(d)
	r.watched = status < http.StatusMultipleChoices && coding.Of(head.ContentEncoding()) == "" && x.event.Reason != reasonOtherMaker
	if r.watched && bytes.HasPrefix(head.ContentType(), []byte(cloud.StreamType)) {
		r.frames = new(cloud.Stream)
	}

	switch {
	case x.fold.request == nil: // nothing could be replayed
	case status >= http.StatusBadRequest && status != http.StatusTooManyRequests:
		x.hold(r, errorHold)
		r.failure = x.proxy.classifier.Classify(status, decodeError(head.ContentEncoding(), r.held))
	case r.frames != nil && x.fold.settings.Mode == summarize.On:
		x.hold(r, streamHold)
		if r.frames.Refusal != nil && r.watcher.Observed().Opening == codec.FailedEarly {
			r.failure = x.proxy.classifier.Classify(http.StatusBadRequest, r.frames.Refusal)
		}
	case r.watched && d.FailsInStream() && x.fold.settings.Mode == summarize.On:
		x.hold(r, streamHold)
		if r.watcher.Observed().Opening == codec.FailedEarly {
			r.failure = x.proxy.classifier.ClassifyStream(r.held)
		}
	}
}

// hold reads the body until it ends, a stream shows how it opens, or the
// bounds of time and size are reached.
func (x *exchange) hold(r *reply, patience time.Duration) {
	x.client.enter(awaitingBody)
	deadline := time.Now().Add(patience)
	for r.hasMore() && len(r.held) < maxHeld && !r.hasOpened() && r.conn.Await(deadline) {
		piece := r.next()
		r.watch(piece)
		r.held = append(r.held, piece...)
	}
}

// hasOpened reports whether a stream has shown if it is a refusal. Bedrock's does so with its first frame.
func (r *reply) hasOpened() bool {
	return r.watcher.Observed().Opening != codec.Undecided || r.frames != nil && r.frames.Begun
}

func (r *reply) hasMore() bool { return !r.conn.Complete() && r.err == nil }

// next reads a piece of the body, which is valid until the next call.
func (r *reply) next() []byte {
	var piece []byte
	piece, r.err = r.conn.Next()
	return piece
}

// watch shows a piece of the body to the watcher.
func (r *reply) watch(piece []byte) {
	switch {
	case r.frames != nil:
		r.frames.Feed(piece, &r.watcher)
	case r.watched:
		r.watcher.Feed(piece)
	}
}

// releaseReply gives back a reply's connection.
func (x *exchange) releaseReply(r *reply) {
	if r.conn != nil {
		x.client.setCall(nil)
		r.conn.Release()
		*r = reply{}
	}
}

// relay hands the upstream's reply to the server.
func (x *exchange) relay(r *reply) *fault {
	if cause := x.client.cause.Load(); cause != nil {
		return cause
	}
	x.answer = r
	x.client.setCall(r.conn)
	x.proxy.openStreams.Add(1)
	x.event.Status = r.conn.Reply.StatusCode()
	if x.event.Row != nil && x.cloud.StaysInRegion() {
		x.event.Row = x.event.Row.InRegion()
	}
	x.event.Quota = quota.Read(&r.conn.Reply)
	response := &x.ctx.Response
	r.conn.Reply.CopyTo(&response.Header)
	keepEndToEnd(&response.Header)

	length := r.conn.Reply.ContentLength()
	switch {
	case x.event.Status == http.StatusSwitchingProtocols:
		response.Header.Set("Connection", "Upgrade")
		response.Header.Set("Upgrade", "websocket")
		x.takeOver(x.tunnel)
	case r.conn.Complete() && len(r.held) == 0: // there is no body
	case length < 0 && !x.header.IsHTTP11(): // the server would send chunks, which HTTP/1.0 lacks
		x.takeOver(func(client net.Conn) { _, _ = x.copyReply(client) })
	default:
		// The head waits for the body only if that is at hand.
		atHand := r.conn.Complete() || r.conn.Arrived()
		response.ImmediateHeaderFlush = !atHand
		response.SetBodyStream(replyBody{x: x, direct: length >= 0 && !atHand}, max(length, upstream.Chunked))
	}
	return nil
}

// keepEndToEnd removes from a reply's head all that concerns the upstream's connection.
func keepEndToEnd(head *fasthttp.ResponseHeader) {
	head.SetProtocol([]byte("HTTP/1.1"))
	for _, name := range hopByHop(head.PeekAll("Connection")) {
		head.Del(name)
	}
}

// takeOver sends the reply's head itself, and then gives the connection to send, which is its last user.
func (x *exchange) takeOver(send func(client net.Conn)) {
	x.ctx.HijackSetNoResponse(true)
	x.ctx.Hijack(func(client net.Conn) {
		if _, err := x.ctx.Response.Header.WriteTo(client); err == nil {
			send(client)
		}
	})
}

// replyBody is the body stream of a relayed reply. As a fasthttp.BodyWriterTo
// it runs on the connection's goroutine, and each write is a chunk that goes out at once.
type replyBody struct {
	x *exchange
	// direct bypasses the server's buffer, which holds back a body of known length.
	direct bool
}

func (replyBody) SupportsBodyWriteTo() bool { return true }

func (replyBody) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (b replyBody) WriteTo(w io.Writer) (int64, error) {
	if b.direct {
		w = b.x.client
	}
	return b.x.copyReply(w)
}

// copyReply passes the reply's body on, each read at once.
func (x *exchange) copyReply(w io.Writer) (written int64, err error) {
	r := x.answer
	x.client.enter(awaitingBody)
	survived := x.proxy.survive("relaying a reply", func() {
		n, _ := w.Write(r.held) // a failed write aborts the client
		written += int64(n)
		r.held = nil
		for r.hasMore() && x.client.cause.Load() == nil {
			if x.body.account != nil && !r.conn.Arrived() {
				x.releaseRequest() // the wait can last minutes, and nothing is replayed now
			}
			piece := r.next()
			n, _ = w.Write(piece)
			written += int64(n)
			r.watch(piece) // after the write, so that the client does not wait for it
		}
	})
	if !survived {
		x.client.abort(errPanic)
	}
	if r.conn.Complete() {
		return written, nil
	}
	if !x.header.IsHTTP11() {
		x.client.reset()
	}
	return written, io.ErrUnexpectedEOF
}

// tunnel carries a WebSocket both ways, until either side ends it.
func (x *exchange) tunnel(client net.Conn) {
	conn := x.answer.conn
	x.client.enter(working)
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(conn, client)
		conn.Close()
	}()
	_, _ = io.Copy(client, conn)
	x.client.socket.Close()
	conn.Close()
	<-sent
}

// The reasons for a reply that has a successful status and holds no answer.
const (
	reasonErrorInReply = "the provider reported an error in its reply"
	reasonUnfinished   = "the provider's reply ended early"
)

// noteEnding records how a relayed reply ended. One that was relayed whole may
// still hold no answer, and then the request has failed and saves nothing.
func (x *exchange) noteEnding() {
	r := x.answer
	x.event.Usage = r.watcher.Observed().Usage
	x.event.Tier = r.watcher.Observed().Tier
	ending := r.watcher.Observed().Ending
	cause := x.client.cause.Load()
	// Some clients hang up as soon as they have the last event, and that is no failure.
	hadAll := cause == errClientLeft && r.watched && ending != codec.Unfinished
	switch {
	case cause != nil && !hadAll:
		x.fail(cause)
	case r.err != nil && !hadAll:
		x.fail(errBrokeOff.at(x.upstream, r.err))
	case r.watched && ending == codec.Errored:
		x.setOutcome(Failed, reasonErrorInReply)
	case r.watched && ending == codec.Unfinished:
		x.setOutcome(Failed, reasonUnfinished)
	}
}
