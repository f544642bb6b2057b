package codec

import (
	"sync/atomic"
	"unsafe"

	"github.com/bytedance/sonic/unquote"
)

// Strings that a Reader returns are views: of the body where they need no
// decoding, else of the Reader's arena. The caller must leave the body
// unchanged, and clone what it keeps past Reader.Reset.

// View is b as a string, for a callee that keeps no part of it.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// viewBytes is for reading only.
func viewBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

const (
	minArenaBytes   = 16 << 10
	spareChunkBytes = 128 << 10
	keptArenaBytes  = 2 << 20 // a larger arena is not worth keeping idle
)

// KeptEntries bounds the lists that are kept between requests.
const KeptEntries = 8 << 10

// Emptied readies a list for the next request, with no view of the last left in it.
func Emptied[T any](list []T) []T {
	if cap(list) > KeptEntries {
		return nil
	}
	clear(list)
	return list[:0]
}

// Spare is borrowed memory, of which any goroutine may take a piece. What is
// put there must not be used once its owner has it back.
type Spare struct {
	memory []byte
	taken  atomic.Int64
}

// NewSpare hands out all of a buffer's capacity.
func NewSpare(buffer []byte) *Spare { return &Spare{memory: buffer[:cap(buffer)]} }

// Take returns an empty buffer for n bytes. It is a new one if s is nil or used up.
func (s *Spare) Take(n int) []byte {
	if s != nil {
		if end := int(s.taken.Add(int64(n))); end <= len(s.memory) {
			return s.memory[end-n : end-n : end]
		}
	}
	return make([]byte, 0, n)
}

// arena holds decoded text. A full chunk is left to the strings that point
// into it, so growing moves nothing.
type arena struct {
	chunk []byte
	free  []byte // a field, since sonic takes its address
	spare *Spare
}

// DecodeInto has text decoded into spare memory, until Reset. Nil changes nothing.
func (r *Reader) DecodeInto(spare *Spare) { r.arena.spare = spare }

func (a *arena) reserve(n int) {
	if cap(a.chunk)-len(a.chunk) >= n {
		return
	}
	size := spareChunkBytes
	if a.spare == nil {
		size = max(minArenaBytes, min(2*cap(a.chunk), keptArenaBytes))
	}
	a.chunk = a.spare.Take(max(n, size))
}

// unescape decodes the inside of a JSON string.
func (a *arena) unescape(escaped []byte) (string, bool) {
	a.reserve(len(escaped))
	a.free = a.chunk[len(a.chunk):]
	if unquote.IntoBytes(View(escaped), &a.free) != 0 {
		return "", false
	}
	a.chunk = a.chunk[:len(a.chunk)+len(a.free)]
	return View(a.free), true
}

// join puts a newline between texts.
func (a *arena) join(texts []string) string {
	if len(texts) == 1 {
		return texts[0]
	}
	n := len(texts)
	for _, text := range texts {
		n += len(text)
	}
	a.reserve(n)
	start := len(a.chunk)
	for i, text := range texts {
		if i > 0 {
			a.chunk = append(a.chunk, '\n')
		}
		a.chunk = append(a.chunk, text...)
	}
	return View(a.chunk[start:])
}

func (a *arena) reset() {
	a.chunk, a.free = a.chunk[:0], nil
	if cap(a.chunk) > keptArenaBytes || a.spare != nil {
		a.chunk, a.spare = nil, nil
	}
}
