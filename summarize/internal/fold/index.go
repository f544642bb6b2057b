package fold

import (
	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/recall"
)

// index finds things far back in a history. Making it parses every message,
// so it is made only for the few requests that need it, and only as far as
// the fold has come.
type index struct {
	upTo  int
	calls map[string]blockRef
	texts map[recall.Reference]blockRef
	// reads holds the last read with content, by its call's key and by its path's hash.
	reads map[uint64]blockRef
}

// indexed returns the index of all messages before the given one.
func (f *fold) indexed(before int) *index {
	x := &f.index
	if x.calls == nil {
		*x = index{calls: map[string]blockRef{}, texts: map[recall.Reference]blockRef{}, reads: map[uint64]blockRef{}}
	}
	for ; x.upTo < before; x.upTo++ {
		for i := range f.history.Message(x.upTo).Blocks {
			f.addToIndex(blockRef{x.upTo, i})
		}
	}
	return x
}

func (f *fold) addToIndex(at blockRef) {
	x := &f.index
	b := f.block(at)
	if b.Kind == codec.Call {
		x.calls[b.ID] = at
		if call := f.callAt(at); call.HoldsPlan() {
			x.texts[recall.To(call.Plan())] = at
		}
		return
	}
	x.texts[recall.To(b.Text)] = at
	callAt, found := x.calls[b.ID]
	if b.Kind != codec.Result || !found {
		return
	}
	call := f.callAt(callAt)
	output, _ := agents.CutReminders(b.Text)
	if call.Kind == agents.Read && agents.HasContent(call, b, output) {
		x.reads[call.Key()] = at
		x.reads[xxh3.HashString(call.Path())] = at
	}
}

// nearBlocks is how far back callFor looks before it turns to the index.
const nearBlocks = 128

// noCall stands for a call that the history lacks.
var noCall = blockRef{message: -1}

// callFor finds the call that a result answers. Ids can repeat, so it is the nearest before it.
func (f *fold) callFor(result blockRef) (agents.Call, blockRef) {
	id := f.block(result).ID
	steps := nearBlocks
	for i := result.message - 1; i >= 0 && steps > 0; i-- {
		steps--
		m := f.history.Message(i)
		for j := len(m.Blocks) - 1; m.Role == codec.Model && j >= 0 && steps > 0; j-- {
			steps--
			if m.Blocks[j].Kind == codec.Call && m.Blocks[j].ID == id {
				return f.callAt(blockRef{i, j}), blockRef{i, j}
			}
		}
	}
	at, found := f.indexed(result.message).calls[id]
	if !found {
		at = noCall
	}
	return f.callAt(at), at
}

func (f *fold) callAt(at blockRef) agents.Call {
	if at == noCall {
		return agents.UnknownCall
	}
	return agents.NewCall(f.block(at))
}
