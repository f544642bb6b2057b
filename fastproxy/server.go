package fastproxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/internal/socket"
	"cliffproxy/fastproxy/internal/upstream"
	"cliffproxy/fastproxy/tokens/urltoken"
)

// newServer sets fasthttp up as a relay. Its timeouts stay off, since they
// would span a whole stream; the watchdog has them.
func (p *Proxy) newServer() *fasthttp.Server {
	return &fasthttp.Server{
		Handler:        handle,
		ExpectHandler:  handleExpect,
		ErrorHandler:   handleMalformed,
		HeaderReceived: p.prepareHead,
		ConnState:      noteState,

		// The handler starts after one byte of the body, and reads the rest under the memory budget.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1,
		DisablePreParseMultipartForm: true,
		ReadBufferSize:               upstream.MaxHead,
		WriteBufferSize:              8 << 10,
		// This also sends each reply at once when a pipelined request waits behind it.
		ReduceMemoryUsage: true,

		NoDefaultServerHeader: true,
		NoDefaultDate:         true,
		NoDefaultContentType:  true,
		Logger:                log.New(io.Discard, "", 0), // its lines quote requests
	}
}

func handle(ctx *fasthttp.RequestCtx) {
	x := newExchange(ctx)
	x.conclude(x.attempt(x.run))
}

// handleExpect answers a client that waits for leave to send its body.
func handleExpect(ctx *fasthttp.RequestCtx) int {
	x := newExchange(ctx)
	f := x.attempt(x.screen)
	if f == nil {
		return http.StatusContinue
	}
	x.conclude(f)
	return f.status
}

// prepareHead runs before anything else has read a request's head.
func (p *Proxy) prepareHead(header *fasthttp.RequestHeader) fasthttp.RequestConfig {
	moveTokenToHeader(header)
	p.screenHugeBodies(header)
	return fasthttp.RequestConfig{}
}

// moveTokenToHeader takes a token out of the target, so that no later step can
// forward, log or show it. A token that came in the header stays the first.
func moveTokenToHeader(header *fasthttp.RequestHeader) {
	if !bytes.Contains(header.RequestURI(), []byte("/"+urltoken.Prefix)) {
		return
	}
	target, tokens := urltoken.Cut(string(header.RequestURI()))
	header.SetRequestURI(target)
	for _, token := range tokens {
		header.Add(TokenHeader, token)
	}
}

// screenHugeBodies sends a conversation that announces too large a body through
// handleExpect, which refuses it without waiting for the body's first byte.
func (p *Proxy) screenHugeBodies(header *fasthttp.RequestHeader) {
	if header.ContentLength() > p.inForce().MaxBody && header.IsPost() {
		path, _, _ := strings.Cut(string(header.RequestURI()), "?")
		if d, _ := codec.ForPath([]byte(path)); d != nil {
			header.Set("Expect", "100-continue")
		}
	}
}

// handleMalformed answers a request that fasthttp could not read.
func handleMalformed(ctx *fasthttp.RequestCtx, err error) {
	x := newExchange(ctx)
	x.client.unread = true
	if _, tooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err); tooLarge {
		x.conclude(errHeadTooLarge)
	} else if x.client.cause.Load() == nil {
		x.conclude(x.unreadable(err))
	}
}

func noteState(conn net.Conn, state fasthttp.ConnState) {
	c := conn.(*client)
	switch state {
	case fasthttp.StateActive:
		c.enter(readingHead)
	case fasthttp.StateIdle:
		c.finishExchange()
		c.enter(idle)
	default:
	}
}

// clientListener hands the server each connection as a client.
type clientListener struct {
	net.Listener
	proxy *Proxy
}

// Accept outlasts a lack of descriptors, at which the server would stop.
func (l clientListener) Accept() (net.Conn, error) {
	p := l.proxy
	conn, err := l.Listener.Accept()
	for err != nil {
		if errors.Is(err, net.ErrClosed) {
			return nil, io.EOF
		}
		p.inForce().Log.Warn("cannot accept a connection", "error", err)
		time.Sleep(sweepInterval)
		conn, err = l.Listener.Accept()
	}
	c := &client{Conn: conn, socket: conn, descriptor: socket.Descriptor(conn), proxy: p}
	secure := p.inForce().TLS
	if secure != nil {
		c.Conn = tls.Server(conn, secure)
	}
	p.welcome(c)
	return c, nil
}

// Stopping returns, to a Config.Pages handler, a channel that is closed when
// the proxy shuts down. A page that streams must end then.
func Stopping(ctx *fasthttp.RequestCtx) <-chan struct{} {
	if c, ok := ctx.Conn().(*client); ok {
		return c.proxy.stopping.Done()
	}
	return ctx.Done()
}

// PeerUser returns, to a Config.Pages handler, the id of the local user who is calling.
func PeerUser(ctx *fasthttp.RequestCtx) (uid int, known bool) {
	if c, ok := ctx.Conn().(*client); ok {
		return c.peerUser()
	}
	return socket.PeerUser(ctx.Conn())
}

// servePage answers for the proxy itself. A request's body is not read.
func (x *exchange) servePage() *fault {
	if x.proxy.config.Pages == nil {
		return errNoPage
	}
	x.ctx.Response.Header.Reset() // a page gets the default Date and Content-Type
	x.proxy.config.Pages(x.ctx)
	return nil
}
