package fastproxy

import (
	"io"
	"net/http"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/internal/upstream"
	"cliffproxy/fastproxy/internal/wire"
)

// relay passes the reply on, each read at once and from where it was read.
func (x *exchange) relay(r *reply) *fault {
	if cause := x.cause.Load(); cause != nil {
		return cause
	}
	x.attend(r.conn, nil)
	x.proxy.openStreams.Add(1)
	defer x.proxy.openStreams.Add(-1)
	x.event.Status = r.conn.Head.StatusCode()
	if x.event.Status == http.StatusSwitchingProtocols {
		return x.tunnel(r.conn)
	}

	defer func() { x.event.Usage = r.watcher.Usage() }()
	in := &r.conn.Body
	head, chunked := x.replyHead(r.conn)
	piece, broken := r.held, r.broken
	if piece == nil && broken == nil {
		piece, broken = in.Arrived()
	}
	// A stream's events come too far apart to find anything in the cache, so
	// the loop keeps to the connections and the watcher.
	for c, out := x.client, x.conn; ; piece, broken = in.Next() {
		c.enter(delivering)
		if out.SendPiece(head, piece, chunked, in.Done()) != nil {
			return x.cutShort(r, errClientLeft)
		}
		if head == nil || r.held == nil {
			r.watch(piece)
		}
		if head != nil {
			x.keepScratch(head)
			x.proxy.buffers.Put(r.held)
			head, r.held = nil, nil
			x.releaseRequest() // a stream can last minutes, and nothing is replayed now
		}
		if broken != nil {
			return x.cutShort(r, errBrokeOff.at(x.upstream, broken))
		}
		if in.Done() {
			x.noteEnding(r)
			return nil
		}
		c.enter(awaitingBody)
	}
}

// cutShort is the fault for a reply that did not reach its end. Some clients
// hang up as soon as they have the last event, and that is none.
func (x *exchange) cutShort(r *reply, seen *fault) *fault {
	f := x.blame(seen)
	if f == errClientLeft && r.watcher.Ending() != codec.Unfinished {
		x.closing = true
		x.noteEnding(r)
		return nil
	}
	return f
}

// replyHead spells the head that the client gets, and says if the body is chunked.
func (x *exchange) replyHead(conn *upstream.Conn) (head []byte, chunked bool) {
	head = x.replyFields(conn)
	length := conn.Head.ContentLength()
	switch {
	case x.event.Status == http.StatusNoContent:
	case length >= 0:
		head = wire.AppendFraming(head, length)
	case !conn.Bodiless() && x.header.IsHTTP11():
		head, chunked = wire.AppendFraming(head, wire.Chunked), true
	}
	if x.closing = x.closesAfterReply(); x.closing {
		head = wire.AppendField(head, "Connection", "close")
	}
	return wire.EndHead(head), chunked
}

func (x *exchange) closesAfterReply() bool {
	return x.closing || !x.conn.Body.Done() || x.proxy.isStopping()
}

// replyFields spells a reply's first line and its end-to-end fields.
func (x *exchange) replyFields(conn *upstream.Conn) []byte {
	head := wire.AppendStatus(x.scratch[:0], conn.Head.StatusCode(), conn.Head.StatusMessage())
	connection := conn.Head.PeekAll("Connection")
	for name, value := range conn.Head.All() {
		if !wire.HopByHop(name, connection) {
			head = wire.AppendField(head, name, value)
		}
	}
	return head
}

const webSocketFields = "Connection: Upgrade\r\nUpgrade: websocket\r\n"

// tunnel carries a WebSocket both ways, until either side ends it.
func (x *exchange) tunnel(conn *upstream.Conn) *fault {
	conn.Spoil()
	x.closing = true
	x.enter(delivering)
	if x.conn.Send(wire.EndHead(append(x.replyFields(conn), webSocketFields...))) != nil {
		return x.blame(errClientLeft)
	}
	x.enter(working)
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(conn, x.conn)
		conn.Abort()
	}()
	_, _ = io.Copy(x.conn, conn)
	x.conn.Close()
	conn.Abort()
	<-sent
	return x.cause.Load()
}
