package codec

import (
	"unsafe"

	"github.com/bytedance/sonic/unquote"
)

// While it reads, the scanner works on views: of its data where a string needs
// no decoding, else of its arena. No view leaves this package, since a Reader
// copies each string that it returns.

// view is b as a string, which lasts only while b is unchanged.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// viewBytes is s as bytes, for reading only.
func viewBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// keptEntries bounds the lists that are kept between requests.
const keptEntries = 8 << 10

// Emptied readies a list for the next request. It clears the entries, so that they keep no body alive.
func Emptied[T any](list []T) []T {
	if cap(list) > keptEntries {
		return nil
	}
	clear(list)
	return list[:0]
}

const (
	minArenaBytes  = 16 << 10
	keptArenaBytes = 256 << 10 // A larger arena is not worth keeping idle.
)

// arena holds decoded text. A full chunk is left to the strings that point
// into it, so growing moves nothing.
type arena struct {
	chunk []byte
	// free is the chunk's unused end. It is a field because sonic takes its address.
	free []byte
}

// unescape decodes the inside of a JSON string.
func (a *arena) unescape(escaped []byte) (string, bool) {
	if cap(a.chunk)-len(a.chunk) < len(escaped) {
		a.chunk = make([]byte, 0, max(len(escaped), minArenaBytes, min(2*cap(a.chunk), keptArenaBytes)))
	}
	a.free = a.chunk[len(a.chunk):]
	if unquote.IntoBytes(view(escaped), &a.free) != 0 {
		return "", false
	}
	a.chunk = a.chunk[:len(a.chunk)+len(a.free)]
	return view(a.free), true
}

// reset ends the life of all decoded text.
func (a *arena) reset() {
	a.chunk = a.chunk[:0]
	a.free = nil
	if cap(a.chunk) > keptArenaBytes {
		a.chunk = nil
	}
}
