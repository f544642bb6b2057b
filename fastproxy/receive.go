package fastproxy

import (
	"errors"
	"io"
	"runtime"
	"time"

	"cliffproxy/fastproxy/internal/wire"
)

const (
	// firstBuffer takes the start of a body whose length is unknown or unproven.
	firstBuffer = 64 << 10
	// readStep keeps a read short enough to be hashed while it is in the cache,
	// and while the client is still sending.
	readStep = 256 << 10
	// memoryPatience is how long a request waits for room in the memory budget.
	memoryPatience = 2 * time.Second
)

// body is a conversation's body, in buffers from the proxy's pool. The fold's
// result points into them, so releaseRequest gives both back together.
type body struct {
	raw []byte // as it came
	// decoded is nil unless raw was compressed.
	decoded []byte
}

func (b *body) plain() []byte {
	if b.decoded != nil {
		return b.decoded
	}
	return b.raw
}

// receive reads a conversation's body straight into its buffer. The engine
// sees it grow, and recognises the known messages while the rest arrives.
func (x *exchange) receive() *fault {
	x.openFold()
	in := &x.conn.Body
	if in.Length() > x.proxy.config.MaxBody {
		return x.tooLarge()
	}
	if in.Length() > 0 {
		x.body.raw = x.proxy.buffers.Advance(in.Length())
	}
	if f := x.inviteBody(); f != nil {
		return f
	}

	encoding := contentCoding(x.header.ContentEncoding())
	for !in.Done() {
		x.enter(receiving)
		raw := x.body.raw
		n, err := in.Read(raw[len(raw):min(len(raw)+readStep, cap(raw))])
		x.body.raw = raw[:len(raw)+n]
		x.enter(working)

		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return x.unreadable(err)
		case len(x.body.raw) > x.proxy.config.MaxBody:
			return x.tooLarge()
		case in.Done():
		case n == 0:
			if f := x.grow(&x.body.raw, in.Length()); f != nil {
				return f
			}
		case encoding == "":
			x.feedFold()
		}
	}
	x.received = time.Now()
	if encoding != "" {
		return x.decode(encoding)
	}
	return nil
}

// inviteBody tells a client that waits for leave to send its body.
func (x *exchange) inviteBody() *fault {
	if x.conn.Body.Done() || len(x.header.Peek("Expect")) == 0 || !x.header.IsHTTP11() {
		return nil
	}
	x.enter(delivering)
	if x.conn.Send([]byte("HTTP/1.1 100 Continue\r\n\r\n")) != nil {
		return x.blame(errClientLeft)
	}
	return nil
}

// grow doubles a buffer of the body that has more to take, within the limits.
// expected is the length that it will reach, if that is known.
func (x *exchange) grow(buf *[]byte, expected int) *fault {
	size := max(2*cap(*buf), firstBuffer)
	if expected > cap(*buf) {
		size = min(size, expected)
	}
	return x.resize(buf, size)
}

func (x *exchange) resize(buf *[]byte, size int) *fault {
	limit := x.proxy.config.MaxBody
	if cap(*buf) >= limit {
		return x.tooLarge()
	}
	if size > wire.QuickBytes {
		runtime.Gosched() // wakes another thread to serve the other connections meanwhile
	}
	larger := x.proxy.buffers.Wait(min(size, limit), cap(x.body.raw)+cap(x.body.decoded), memoryPatience)
	if larger == nil {
		return errBusy
	}
	*buf = x.proxy.buffers.Move(larger, *buf)
	return nil
}

func (x *exchange) tooLarge() *fault {
	return errTooLarge.with("it is over %d bytes, as sent or decoded; raise --max-body", x.proxy.config.MaxBody)
}

// unreadable is the fault for an error in reading the request's body.
func (x *exchange) unreadable(err error) *fault {
	if errors.Is(err, wire.ErrBadChunk) {
		return errMalformed.with("%v", err)
	}
	return x.blame(errClientLeft)
}

// releaseRequest gives back all that holds the request's body.
func (x *exchange) releaseRequest() {
	if x.proxy.dumps != nil && x.fold.read {
		x.proxy.survive("writing a debug file", x.dump)
	}
	x.closeFold()
	x.proxy.buffers.Put(x.body.raw)
	x.proxy.buffers.Put(x.body.decoded)
	x.body = body{}
}
