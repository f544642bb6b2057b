package codec

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// preambleMemo spares scanning the same system prompts and tools on every request.
type preambleMemo struct {
	known  [32]knownPreamble
	oldest int
}

type knownPreamble struct {
	// start hashes the first memoKeyBytes, and whole all of the length.
	start, whole uint64
	length, size int
}

const memoKeyBytes = 256

var memoSeed = rand.Uint64()

// preamble locates and measures the system prompt or the tools.
func (r *Reader) preamble(at int) (Span, int) {
	rest, memo := r.data[at:], &r.preambles
	start := xxh3.Hash(rest[:min(len(rest), memoKeyBytes)])
	for i := range memo.known {
		if p := &memo.known[i]; p.start == start && p.length <= len(rest) && xxh3.HashSeed(rest[:p.length], memoSeed) == p.whole {
			return Span{at, at + p.length}, p.size
		}
	}
	v := r.parse(at)
	size := r.preambleLength(v)
	// Only a value that ends itself, and has been seen to, can be known by its bytes.
	if !r.bad && v.End < len(r.data) && v.Len() > memoKeyBytes && (r.is(v, '"') || r.is(v, '[')) {
		memo.known[memo.oldest] = knownPreamble{start, xxh3.HashSeed(rest[:v.Len()], memoSeed), v.Len(), size}
		memo.oldest = (memo.oldest + 1) % len(memo.known)
	}
	return v.Span, size
}

func (r *Reader) preambleLength(v *value) int {
	size := len(r.text(v))
	for o := range v.each {
		if text := textOf(r.field(o, "type"), o); text.Len() > 0 {
			size += len(r.text(text))
		} else if !r.is(o.get("defer_loading"), 't') {
			for i := range o.members {
				if m := &o.members[i]; m.key != "cache_control" {
					size += len(m.key) + r.compactLength(m)
				}
			}
		}
	}
	return size
}
