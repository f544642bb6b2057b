package fastproxy

import (
	"bytes"
	"errors"
	"io"
	"time"

	"cliffproxy/fastproxy/coding"
	"cliffproxy/fastproxy/internal/pool"
	"cliffproxy/fastproxy/internal/socket"
	"cliffproxy/fastproxy/internal/upstream"
)

const (
	// firstBuffer takes the start of a body whose length is unknown.
	firstBuffer = 64 << 10
	// readStep keeps a read short enough to be hashed while it is in the cache,
	// and while the client is still sending.
	readStep = 256 << 10
	// memoryPatience is how long a request waits for room in the memory budget.
	memoryPatience = 2 * time.Second
	// A body of many short messages takes more to parse than the pool charges
	// for its length. Counting them takes time, so only a large body is charged for each.
	largeBody      = 4 << 20
	bytesPerObject = 160
)

// body is a conversation's body, in buffers from the proxy's pool. The fold's
// result points into them, so releaseRequest gives both back together.
type body struct {
	account *pool.Account
	raw     []byte // as it came
	// decoded is nil unless raw was compressed.
	decoded []byte
	// out is what goes upstream. It may point to encoded, which is nil unless the
	// proxy has compressed it, and to only, which is the list for a body of one part.
	out     outgoing
	encoded []byte
	only    [1][]byte
	// received counts the bytes read from the client, of an upload too.
	received int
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
	x.body.account = x.proxy.buffers.Open(x.callerName())
	length := x.header.ContentLength()
	if length > 0 {
		x.body.raw = x.body.account.Advance(length)
	}
	encoding := coding.Of(x.header.ContentEncoding())
	for x.client.unread {
		f, err := x.readInto(&x.body.raw, x.readBody, length)
		if f != nil {
			return f
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return x.unreadable(err)
		}
		if x.client.unread && encoding == "" && len(x.body.raw) < largeBody {
			x.guard(func() { x.fold.request.Feed(x.body.raw) })
		}
	}
	x.received = time.Now()
	if encoding != "" {
		if f := x.decode(encoding); f != nil {
			return f
		}
	}
	plain := x.body.plain()
	if len(plain) >= largeBody && !x.body.account.Reserve(bytesPerObject*bytes.Count(plain, []byte("{")), memoryPatience) {
		return errBusy
	}
	return nil
}

// callerName tells whose share of the memory budget a request uses. Without tokens, keys tell callers apart.
func (x *exchange) callerName() string {
	if x.event.User != "" {
		return x.event.User
	}
	return string(bytes.Join(x.keys(), nil))
}

func (x *exchange) hasBody() bool {
	length := x.header.ContentLength()
	return length > 0 || length == upstream.Chunked
}

// readBody reads the request's body from the client, under its timeout.
func (x *exchange) readBody(p []byte) (int, error) {
	x.client.enter(receiving)
	defer x.client.enter(working)
	n, err := x.ctx.RequestBodyStream().Read(p)
	x.body.received += n
	if errors.Is(err, io.EOF) && x.body.received < x.header.ContentLength() {
		return n, io.ErrUnexpectedEOF
	}
	x.client.unread = !errors.Is(err, io.EOF)
	return n, err
}

// readInto adds one read to a buffer of the body, which it enlarges when full.
// expected is the length that the buffer will reach, if that is above 0. The
// fault is for a limit, and the error is the read's.
func (x *exchange) readInto(buf *[]byte, read func([]byte) (int, error), expected int) (*fault, error) {
	have := len(*buf)
	if have == cap(*buf) {
		size := max(2*have, firstBuffer)
		// Long strides leave little garbage, and a client that stalls early still holds little.
		if expected > 0 {
			size = min(32*max(have, 128), expected)
		}
		if f := x.resize(buf, size); f != nil {
			return f, nil
		}
	}
	n, err := read((*buf)[have:min(have+readStep, cap(*buf))])
	*buf = (*buf)[:have+n]
	if len(*buf) > x.proxy.config.MaxBody {
		return x.tooLarge(), nil
	}
	return nil, err
}

// resize moves a buffer of the body to a larger one, within the limits.
func (x *exchange) resize(buf *[]byte, size int) *fault {
	// One byte past the limit tells a body that is too large from one that just fits.
	limit := x.proxy.config.MaxBody + 1
	if cap(*buf) >= limit {
		return x.tooLarge()
	}
	larger, ok := x.body.account.Grow(*buf, min(size, limit), memoryPatience)
	if !ok {
		return errBusy
	}
	*buf = larger
	return nil
}

func (x *exchange) tooLarge() *fault {
	return errTooLarge.with("it is over %d bytes, as sent or decoded; raise --max-body", x.proxy.config.MaxBody)
}

// unreadable is the fault for an error in reading the request. The error may quote it, so it is not shown.
func (x *exchange) unreadable(err error) *fault {
	if errors.Is(err, io.ErrUnexpectedEOF) || socket.HungUp(x.client.socket) {
		return x.client.causeOr(errClientLeft)
	}
	return x.client.causeOr(errMalformed)
}

// releaseRequest gives back all that holds the request's body.
func (x *exchange) releaseRequest() {
	x.closeFold()
	x.fold = fold{}
	if account := x.body.account; account != nil {
		account.Put(x.body.raw)
		account.Put(x.body.decoded)
		account.Put(x.body.encoded)
		account.Close()
	}
	x.body = body{}
}
