// Package coding compresses the bodies that go upstream, and remembers which
// encodings an upstream takes.
package coding

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Coding is a Content-Encoding in its usual form.
type Coding string

// The codings that the proxy reads and writes.
const (
	Plain Coding = ""
	Gzip  Coding = "gzip"
	Zstd  Coding = "zstd"
)

// Of reads the value of a Content-Encoding field.
func Of(value []byte) Coding {
	name := strings.ToLower(string(value))
	switch name {
	case "identity":
		return Plain
	case "x-gzip":
		return Gzip
	}
	return Coding(name)
}

// UnmarshalText reads the name of a coding that Encode can write.
func (c *Coding) UnmarshalText(text []byte) error {
	*c = Of(text)
	if *c != Gzip && *c != Zstd {
		return fmt.Errorf("%q is neither gzip nor zstd", text)
	}
	return nil
}

// errNoRoom is returned for a body that does not shrink to fit its buffer.
var errNoRoom = errors.New("the compressed body does not fit")

// On recorded sessions these settings give the least time for compressing and
// sending together, at 50 Mbit/s.
const (
	gzipLevel = 5
	// zstdWindow is that of Codex's own frames, so a server that takes those takes ours.
	zstdWindow = 2 << 20
)

type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

var encoders = map[Coding]*sync.Pool{
	Gzip: {New: func() any {
		e, _ := gzip.NewWriterLevel(nil, gzipLevel) // The level is valid.
		return e
	}},
	Zstd: {New: func() any {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWindow)) // The options are valid.
		return e
	}},
}

// turns bounds the encoders in use. Each takes megabytes, and more than one for each core would be no faster.
var turns = make(chan struct{}, runtime.GOMAXPROCS(0))

// Encode compresses the parts of a body into the spare room of buf. It writes
// one frame or member, since some decoders stop after the first.
func (c Coding) Encode(buf []byte, parts [][]byte) ([]byte, error) {
	turns <- struct{}{}
	defer func() { <-turns }()
	e := encoders[c].Get().(encoder)
	defer encoders[c].Put(e)

	out := &fixedBuffer{buf}
	e.Reset(out)
	defer e.Reset(nil) // The buffer is the caller's again.
	for _, part := range parts {
		if _, err := e.Write(part); err != nil {
			return buf, err
		}
	}
	err := e.Close()
	return out.bytes, err
}

// fixedBuffer never grows, so that its bytes stay within the memory budget.
type fixedBuffer struct{ bytes []byte }

func (b *fixedBuffer) Write(p []byte) (int, error) {
	if len(p) > cap(b.bytes)-len(b.bytes) {
		return 0, errNoRoom
	}
	b.bytes = append(b.bytes, p...)
	return len(p), nil
}
