package fastproxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/internal/upstream"
)

// forward sends the request as it now stands, and reads enough of the reply to
// tell whether a replay could help.
func (x *exchange) forward(r *reply) *fault {
	if x.forwarded.IsZero() {
		x.forwarded = time.Now()
		x.event.Added = x.forwarded.Sub(x.received)
	}
	for {
		if f := x.connect(r); f != nil {
			return f
		}
		sentWhole, f := x.send(r.conn)
		if f != nil {
			return f
		}
		// A send that failed may have been cut short by a refusal worth reading.
		err := x.awaitHead(r.conn)
		if err == nil {
			r.conn.NoReuse = r.conn.NoReuse || !sentWhole
			break
		}
		if !errors.Is(err, upstream.ErrNoReply) || !x.mayResend(r.conn, sentWhole) {
			if sentWhole {
				x.startCacheClock(0)
			}
			return x.client.causeOr(errBrokeOff.at(x.upstream, err))
		}
		x.releaseReply(r)
	}
	x.event.FirstByte = time.Since(x.forwarded)
	if x.credentials != nil && r.conn.Reply.StatusCode() == http.StatusForbidden {
		x.proxy.identity.Refused(x.proxy.config.AWSProfile, &x.cloud)
	}
	x.examine(r)
	if r.failure.Kind == codec.OtherFailure {
		x.startCacheClock(r.conn.Reply.StatusCode())
	}
	return nil
}

// mayResend reports whether a request that met a dead kept-alive connection
// can go again: only if the provider cannot have started on it, or if it asks
// for no work.
func (x *exchange) mayResend(conn *upstream.Conn, sentWhole bool) bool {
	bodyIsGone := !x.holdsBody() && x.hasBody()
	if !conn.Reused || bodyIsGone || x.client.cause.Load() != nil {
		return false
	}
	return !sentWhole || x.header.IsGet() || x.header.IsHead() || conn.ClosedBeforeReading()
}

func (x *exchange) connect(r *reply) *fault {
	var err error
	r.conn, err = x.upstream.Acquire()
	x.client.setCall(r.conn)
	if err == nil && !r.conn.Reused {
		x.client.enter(dialing)
		err = r.conn.Connect()
	}
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return errNoDescriptors
	}
	if err != nil {
		return x.client.causeOr(errUnreachable.at(x.upstream, err))
	}
	// The reply's head takes on the server's settings, so that no field is added to it.
	x.ctx.Response.Header.CopyTo(&r.conn.Reply)
	return nil
}

// send writes the request, and reports whether the upstream took all of it.
// Its fault is the client's.
func (x *exchange) send(conn *upstream.Conn) (sentWhole bool, _ *fault) {
	x.client.enter(sending)
	if !x.holdsBody() {
		return x.upload(conn)
	}
	out := &x.body.out
	x.buildHead(conn, out.length)
	if x.credentials != nil {
		if err := x.cloud.Sign(&conn.Request, out.parts, *x.credentials); err != nil {
			return false, errMalformed.with("%v", err)
		}
	}
	return conn.Send(out.parts...) == nil, nil
}

// holdsBody reports whether the whole body has been read before it is sent.
func (x *exchange) holdsBody() bool { return x.event.Dialect != nil || x.credentials != nil }

// upload passes on a request that is no conversation, piece by piece.
func (x *exchange) upload(conn *upstream.Conn) (sentWhole bool, _ *fault) {
	length := x.header.ContentLength()
	x.buildHead(conn, length)
	if conn.Send() != nil {
		return false, nil
	}
	if !x.hasBody() {
		return true, nil
	}
	var out io.Writer = conn
	if length == upstream.Chunked {
		out = httputil.NewChunkedWriter(conn)
	}
	piece := make([]byte, 32<<10)
	for x.client.unread {
		n, err := x.readBody(piece)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, x.unreadable(err)
		}
		x.event.BytesIn += n
		x.event.BytesOut += n
		x.client.enter(sending)
		if _, err := out.Write(piece[:n]); err != nil {
			return false, nil
		}
	}
	if length == upstream.Chunked {
		_, err := io.WriteString(conn, "0\r\n\r\n")
		return err == nil, nil
	}
	return true, nil
}

// buildHead makes the head that goes upstream, for a body of the given length.
func (x *exchange) buildHead(conn *upstream.Conn, length int) {
	conn.StartRequest(x.header.Method(), x.path, x.query, len(x.header.Peek("Authorization")) > 0)
	out := &conn.Request
	oneHop := hopByHop(x.header.PeekAll("Connection"))
	for name, value := range x.header.AllInOrder() {
		if x.passesOn(name) && !slices.Contains(oneHop, string(name)) {
			out.AddBytesKV(name, value)
		}
	}
	if x.event.Dialect != nil {
		out.Set("Accept-Encoding", "identity") // so that usage can be read
	} else if x.wantsWebSocket() {
		out.Set("Connection", "Upgrade")
		out.Set("Upgrade", "websocket")
	}
	if encoding := x.body.out.coding; encoding != "" {
		out.Set("Content-Encoding", string(encoding))
	}
	out.AddBytesV("Via", x.proxy.via)
	if length == upstream.Chunked {
		out.Set("Transfer-Encoding", "chunked")
	} else if length >= 0 {
		out.Set("Content-Length", strconv.Itoa(length))
	}
}

// passesOn reports whether an end-to-end field of the request goes upstream as it came.
func (x *exchange) passesOn(name []byte) bool {
	switch string(name) {
	case "Host", "Expect", "Content-Length":
		return false
	case "X-Api-Key":
		return !x.cloud.DropsAPIKey
	case "Accept-Encoding":
		return x.event.Dialect == nil
	case "Content-Encoding", "Content-Md5", "Content-Digest", "Repr-Digest", "Digest":
		return !x.body.out.changed // these describe the bytes that came
	}
	return !bytes.HasPrefix(name, []byte(ownHeaders))
}

// hopByHopFields are meant for one connection only (RFC 9110, section 7.6.1).
var hopByHopFields = []string{
	"Connection", "Keep-Alive", "Te", "Upgrade",
	"Proxy-Connection",                          // never standard, still sent
	"Proxy-Authenticate", "Proxy-Authorization", // between a client and its proxy
	"Transfer-Encoding", "Trailer", // each hop frames the body itself
}

// hopByHop returns those fields, and the ones that a message's Connection fields name.
func hopByHop(connection [][]byte) []string {
	names := slices.Clip(hopByHopFields)
	for _, list := range connection {
		for name := range strings.SplitSeq(string(list), ",") {
			names = append(names, http.CanonicalHeaderKey(strings.TrimSpace(name)))
		}
	}
	return names
}

// awaitHead reads up to the final reply's head, and passes on interim ones.
func (x *exchange) awaitHead(conn *upstream.Conn) error {
	x.client.enter(awaitingHead)
	for {
		if err := conn.ReadReply(); err != nil {
			return err
		}
		status := conn.Reply.StatusCode()
		if status == http.StatusSwitchingProtocols && !x.wantsWebSocket() {
			return upstream.ErrBadReply
		}
		if !conn.Interim() {
			return nil
		}
		// The client has had its 100 from the server.
		if status != http.StatusContinue && x.header.IsHTTP11() {
			keepEndToEnd(&conn.Reply)
			_, _ = conn.Reply.WriteTo(x.client) // a failure aborts the call
		}
	}
}
