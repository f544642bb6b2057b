package summarize

import (
	"slices"

	"cliffproxy/codec"
)

// change is an edit with the size of the block that it leaves.
type change struct {
	codec.Edit
	tokens, chars int
	// unwritten is set until a trim's Text is made, which is before the fold ends.
	unwritten *unwritten
	// plain is the text until the fold ends. Only what is live by then is quoted.
	plain string
}

func (c *change) text() string {
	if c.Text == nil {
		return c.plain
	}
	return c.Text.Text()
}

// mutable returns the entry at a position, copied first if it is shared.
func (f *fold) mutable(position int) *entry {
	f.own()
	e := f.live[position]
	if e.generation != f.generation {
		f.unshare()
		copied := *e
		copied.generation, copied.changes = f.generation, slices.Clone(e.changes)
		e, f.live[position] = &copied, &copied
	}
	return e
}

// edit changes one block of a live message, and returns how many characters
// that removed.
func (f *fold) edit(at place, op codec.Op, text string) int {
	tokens := 0
	if op != codec.Drop {
		tokens = f.scale.text(len(text))
	}
	e, c := f.resize(at, op, tokens)
	return f.setText(e, c, text)
}

// resize enters a change, with the tokens of the text that it will have.
func (f *fold) resize(at place, op codec.Op, tokens int) (*entry, *change) {
	position, _ := f.position(at.message)
	e, b := f.mutable(position), f.history.block(at)
	i, found := e.findChange(at.block)
	if !found {
		e.changes = slices.Insert(e.changes, i, change{Edit: codec.Edit{Block: at.block}, tokens: f.scale.block(b), chars: blockChars(b)})
		f.sharedBytes += changeBytes
	}
	c := &e.changes[i]
	if op != codec.SetText || c.Op != codec.SetTextOnly { // what is gone stays gone
		c.Op = op
	}
	if c.Op == codec.SetText {
		tokens += f.scale.media(b.Media)
	}
	e.tokens += tokens - c.tokens
	f.size += tokens - c.tokens
	c.tokens, e.spelling = tokens, 0
	f.changed, f.editedFrom = true, min(f.editedFrom, at.message)
	f.layout.edited(at.message)
	return e, c
}

// setText completes a change, and returns how many characters it removed.
func (f *fold) setText(e *entry, c *change, text string) int {
	f.sharedBytes -= cap(c.Text)
	c.Text, c.unwritten, c.plain = nil, nil, text
	removed := c.chars - codec.CountChars(text)
	c.chars -= removed
	e.chars -= removed
	return max(removed, 0)
}
