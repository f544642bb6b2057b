package fastproxy

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fasthttp"
)

// contentCoding is a Content-Encoding in its usual form, and empty for none.
func contentCoding(value []byte) string {
	coding := strings.ToLower(string(value))
	switch coding {
	case "identity":
		return ""
	case "x-gzip":
		return "gzip"
	}
	return coding
}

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
func (x *exchange) decode(encoding string) (f *fault) {
	var err error
	switch encoding {
	case "gzip":
		f, err = x.gunzip()
	case "zstd":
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
	reply.Header.SetContentEncoding(contentCoding(encoding))
	reply.SetBodyRaw(body)
	plain, _ := reply.BodyUncompressedWithLimit(maxHeld)
	return plain
}
