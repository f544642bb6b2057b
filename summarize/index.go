package summarize

import (
	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
)

// index finds things far back in a history. Making it parses every message,
// so it is made only for the few requests that need it, and only as far as
// the fold has come.
type index struct {
	upTo  int
	calls map[string]call
	texts map[reference]place
	// reads holds the last read with content, by its call's key and by its path's hash.
	reads map[uint64]place
}

func (x *index) reset() { *x = index{} }

// indexed returns the index of all messages before the given one.
func (f *fold) indexed(before int) *index {
	x := &f.index
	if x.calls == nil {
		x.calls, x.texts, x.reads = map[string]call{}, map[reference]place{}, map[uint64]place{}
	}
	for ; x.upTo < before; x.upTo++ {
		blocks := f.history.message(x.upTo).Blocks
		for i := range blocks {
			x.add(&blocks[i], place{x.upTo, i})
		}
	}
	return x
}

func (x *index) add(b *codec.Block, at place) {
	if b.Kind == codec.Call {
		c := newCall(b, at)
		if x.calls[b.ID] = c; c.holdsPlan() {
			x.texts[referTo(c.plan())] = at
		}
		return
	}
	x.texts[referTo(b.Text)] = at
	if c := x.calls[b.ID]; b.Kind == codec.Result && c.kind == readTool {
		if output, _ := cutReminders(b.Text); hasContent(c, b, output) {
			x.reads[c.key()], x.reads[xxh3.HashString(c.path())] = at, at
		}
	}
}

// nearBlocks is how far back callFor looks before it turns to the index.
const nearBlocks = 128

// callFor finds the call that the newest result answers. Ids can repeat, so
// it is the nearest before it.
func (f *fold) callFor(result place) call {
	id, steps := f.history.block(result).ID, nearBlocks
	for i := result.message - 1; i >= 0 && steps > 0; i-- {
		m := f.history.message(i)
		if steps--; m.Role != codec.Model {
			continue
		}
		for j := len(m.Blocks) - 1; j >= 0 && steps > 0; j, steps = j-1, steps-1 {
			if b := &m.Blocks[j]; b.Kind == codec.Call && b.ID == id {
				return newCall(b, place{i, j})
			}
		}
	}
	if c, found := f.indexed(result.message).calls[id]; found {
		return c
	}
	return unknownCall
}

func (f *fold) callAt(at place) call {
	if at.message < 0 {
		return unknownCall
	}
	return newCall(f.history.block(at), at)
}
