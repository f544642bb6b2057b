package fastproxy

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/internal/socket"
	"cliffproxy/fastproxy/internal/upstream"
)

// client is one client's connection, as the server sees it. The server's
// goroutine serves its requests in turn; the watchdog looks on, and may abort it.
type client struct {
	net.Conn
	// socket is the connection beneath any TLS. Closing it never blocks.
	socket net.Conn
	// descriptor is the socket's, for as long as that is open.
	descriptor int
	proxy      *Proxy
	// arrived is when the connection was accepted, and user sent its latest request. The proxy's lock guards user.
	arrived time.Time
	user    string
	// peerID is the local user at the other end, once peerKnown is set.
	peerID    int
	peerKnown bool
	// exchange is the request that is being answered, or nil.
	exchange *exchange
	// unread is set while the client may be sending what nobody has read.
	unread bool
	// written counts the bytes of all replies so far.
	written int

	progress
	cause atomic.Pointer[fault] // why the connection was aborted

	mu   sync.Mutex
	call *upstream.Conn // the upstream connection that an abort must close
}

// headStep bounds a read of a request's head. The server's buffer could take much more, but
// would keep those pages for as long as the reply lasts, and the body would be copied twice.
const headStep = 4 << 10

// Read explains a failed TLS handshake to a client that spoke plain HTTP.
func (c *client) Read(p []byte) (int, error) {
	if c.phase() <= readingHead {
		p = p[:min(len(p), headStep)]
	}
	n, err := c.Conn.Read(p)
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		var reply fasthttp.Response
		errPlainHTTP.fill(&reply, codec.Chat)
		reply.SetConnectionClose()
		_, _ = reply.WriteTo(c.socket)
		c.Conn = c.socket
		c.unread = true
	}
	return n, err
}

// Write puts each write under the client's timeout.
func (c *client) Write(p []byte) (int, error) {
	defer c.enter(c.phase())
	c.enter(delivering)
	n, err := c.Conn.Write(p)
	c.written += n
	if err != nil {
		c.abort(errClientLeft)
	}
	return n, err
}

// Close first reads off a request that was answered early. To close on unread
// bytes would reset the connection, and the client might never see the answer.
func (c *client) Close() error {
	c.finishExchange()
	c.enter(lingering)
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.unread && half.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, c.socket)
	}
	defer c.proxy.forget(c)
	return c.Conn.Close()
}

// peerUser is socket.PeerUser, remembered.
func (c *client) peerUser() (uid int, known bool) {
	if !c.peerKnown {
		c.peerID, c.peerKnown = socket.PeerUser(c.socket)
	}
	return c.peerID, c.peerKnown
}

func (c *client) finishExchange() {
	if c.exchange != nil {
		c.enter(working)
		c.exchange.finish()
		c.exchange = nil
	}
}

// reset ends the connection so that no client can take a reply for whole, not
// even one of HTTP/1.0, to which a plain close marks the end.
func (c *client) reset() {
	if socket, ok := c.socket.(*net.TCPConn); ok {
		_ = socket.SetLinger(0)
	}
	c.socket.Close()
}

// abort ends whatever the connection's goroutine is waiting for. Any goroutine
// may call it. The connection serves no further request.
func (c *client) abort(cause *fault) {
	c.cause.CompareAndSwap(nil, cause)
	switch {
	case cause.status != 0: // the client is still to be told
		_ = c.socket.SetReadDeadline(time.Now())
	case c.phase().busy():
		c.reset()
	default:
		c.socket.Close()
	}
	c.withCall(func(call *upstream.Conn) { call.Close() })
}

// setCall names the upstream connection that the client is waiting on, or nil.
func (c *client) setCall(call *upstream.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.call = call
	if call != nil && c.cause.Load() != nil {
		call.Close()
	}
}

// withCall acts on the upstream connection, if there is one, before it can pass to another client.
func (c *client) withCall(act func(*upstream.Conn)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.call != nil {
		act(c.call)
	}
}

// causeOr returns the cause of an abort, which lies behind any failure that
// follows it, or else the given fault.
func (c *client) causeOr(seen *fault) *fault { return cmp.Or(c.cause.Load(), seen) }
