package fastproxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fasthttp"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/coding"
)

const (
	// usualRatio is a little over what a conversation shrinks by when compressed.
	usualRatio = 6
	// zstdBlock is the most that one block of a frame decodes to.
	zstdBlock = 128 << 10
)

var zstdDecoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)) // the options are valid
	return decoder
}}

// decode decompresses the body under the size limit. One that it cannot read
// goes upstream as it came, for the provider to judge.
func (x *exchange) decode(encoding coding.Coding) (f *fault) {
	var err error
	switch encoding {
	case coding.Gzip:
		f, err = x.gunzip()
	case coding.Zstd:
		f, err = x.unzstd()
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		x.body.account.Put(x.body.decoded)
		x.body.decoded = nil
		x.abandonFold(reasonEncoding)
	}
	if len(x.body.decoded) > x.proxy.config.MaxBody {
		return x.tooLarge()
	}
	return f
}

func (x *exchange) gunzip() (*fault, error) {
	r, err := gzip.NewReader(bytes.NewReader(x.body.raw))
	if err != nil {
		return nil, err
	}
	f := x.resize(&x.body.decoded, usualRatio*len(x.body.raw))
	for f == nil && err == nil {
		f, err = x.readInto(&x.body.decoded, r.Read, 0)
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return f, err
}

// unzstd decodes in one pass with no window of its own, which is much the
// fastest way, and starts again if the buffer proves too small.
func (x *exchange) unzstd() (*fault, error) {
	var frame zstd.Header
	if err := frame.Decode(x.body.raw); err != nil {
		return nil, err
	}
	size := usualRatio*len(x.body.raw) + zstdBlock
	if frame.HasFCS {
		if frame.FrameContentSize > uint64(x.proxy.config.MaxBody) {
			return x.tooLarge(), nil
		}
		size = int(frame.FrameContentSize)
	}
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	for {
		if f := x.resize(&x.body.decoded, size); f != nil {
			return f, nil
		}
		out, err := decoder.DecodeAll(x.body.raw, x.body.decoded)
		// A block that does not fit fails with one of several errors.
		spare := cap(x.body.decoded) - len(out)
		if spare < 0 || errors.Is(err, zstd.ErrDecoderSizeExceeded) || err != nil && spare < zstdBlock {
			size = 4 * cap(x.body.decoded)
			continue
		}
		// The decoder moves to a buffer of its own when it wants spare room.
		if len(out) > 0 && &out[0] != &x.body.decoded[:1][0] {
			copy(x.body.decoded[:len(out)], out)
		}
		x.body.decoded = x.body.decoded[:len(out)]
		return nil, err
	}
}

// decodeError returns an error's body in the clear, as far as it can be read.
func decodeError(encoding, body []byte) []byte {
	reply := fasthttp.AcquireResponse()
	defer fasthttp.ReleaseResponse(reply)
	reply.Header.SetContentEncoding(string(coding.Of(encoding)))
	reply.SetBodyRaw(body)
	plain, _ := reply.BodyUncompressedWithLimit(maxHeld)
	return plain
}

// outgoing is a conversation's body as it goes upstream.
type outgoing struct {
	parts  [][]byte
	length int
	// changed is set unless these are the bytes that came. The coding is then the proxy's doing.
	changed bool
	coding  coding.Coding
}

// deliver forwards the request, compressed if it should be. An upstream that
// refuses the coding gets the plain body at once, and from then on.
func (x *exchange) deliver(r *reply) *fault {
	x.encode(x.wantedCoding())
	used := x.body.out.coding
	if f := x.forward(r); f != nil || used == coding.Plain {
		return f
	}
	support := &x.upstream.Codings
	if r.showsBodyWasRead() {
		support.NoteTaken(used)
		return nil
	}
	if !support.MayBeRefusal(used, r.conn.Reply.StatusCode()) {
		return nil
	}

	x.releaseReply(r)
	x.encode(coding.Plain)
	if f := x.forward(r); f != nil {
		return f
	}
	if r.showsBodyWasRead() {
		support.NoteRefused(used)
		x.proxy.config.Log.Warn("the upstream refuses compressed bodies, and now gets plain ones", "upstream", x.upstream.Name, "encoding", used)
	}
	return nil
}

// showsBodyWasRead reports whether the upstream has answered the conversation, or found fault with what it holds.
func (r *reply) showsBodyWasRead() bool {
	kind := r.failure.Kind
	return r.conn.Reply.StatusCode() < http.StatusMultipleChoices || kind == codec.Overflow || kind == codec.BoundThinking
}

// wantedCoding is the coding that the proxy should apply: the one set for the
// upstream, or else the one that a rewritten body came in.
func (x *exchange) wantedCoding() coding.Coding {
	if x.event.Dialect == nil {
		return coding.Plain
	}
	came := coding.Of(x.header.ContentEncoding())
	if came != coding.Plain && len(x.fold.parts) == 0 {
		return coding.Plain // It goes on as it came.
	}
	for _, wanted := range [...]coding.Coding{x.proxy.config.Compress[x.upstream.Name], came} {
		if wanted != coding.Plain && !x.upstream.Codings.Refuses(wanted) {
			return wanted
		}
	}
	return coding.Plain
}

// encode sets the outgoing body. One that does not shrink, or finds no room in the memory budget, stays plain.
func (x *exchange) encode(wanted coding.Coding) {
	b := &x.body
	b.out = outgoing{parts: x.fold.parts, length: x.event.BytesOut, changed: true}
	if len(x.fold.parts) == 0 {
		b.only[0] = b.raw
		b.out = outgoing{parts: b.only[:], length: len(b.raw)}
	}
	if wanted == coding.Plain {
		return
	}
	b.account.Put(b.encoded)
	b.encoded = b.account.Advance(b.out.length)
	var err error
	if b.encoded, err = wanted.Encode(b.encoded, b.out.parts); err == nil {
		b.only[0] = b.encoded
		b.out = outgoing{parts: b.only[:], length: len(b.encoded), changed: true, coding: wanted}
	}
}
