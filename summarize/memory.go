package summarize

import (
	"reflect"

	"cliffproxy/codec"
)

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// mapEntryBytes is a node's share of the trie's map, at its usual load.
const mapEntryBytes = 48

// Sizes in memory, for the trie's bound.
var (
	nodeBytes      = sizeOf[node]() + mapEntryBytes
	strideBytes    = sizeOf[stride]()
	stateBytes     = sizeOf[state]() + sizeOf[snapshot]()
	entryBytes     = sizeOf[entry]()
	changeBytes    = sizeOf[change]() + 2*sizeOf[codec.Splice]()
	candidateBytes = sizeOf[candidate]()
	pieceBytes     = sizeOf[piece]()
)

// ownBytes is the memory of a state and its lists.
func (s *state) ownBytes() int {
	return stateBytes + pieceBytes*cap(s.layout.pieces) + sizeOf[*entry]()*cap(s.live) +
		candidateBytes*(cap(s.shrinkable)+cap(s.stubs)+cap(s.restored))
}

func (e *entry) bytes() int {
	n := entryBytes
	for _, c := range e.changes {
		n += changeBytes + cap(c.Text)
	}
	return n
}

func (s *summary) bytes() int {
	n := cap(s.message)
	for _, kept := range s.standing.notes {
		n += sizeOf[note]() + len(kept.key) + len(kept.text) + len(kept.short)
	}
	for _, list := range [][]string{s.workbook.paths, s.workbook.commands} {
		for _, text := range list {
			n += sizeOf[string]() + len(text)
		}
	}
	for _, p := range s.workbook.passages {
		n += sizeOf[passage]() + len(p.path) + len(p.text)
	}
	return n
}
