package fold

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/size"
)

// editOf returns the edit that a block has, or nil.
func (m *liveMessage) editOf(block int) *codec.Edit {
	i, found := m.findEdit(block)
	if !found {
		return nil
	}
	return &m.edits[i]
}

func (m *liveMessage) findEdit(block int) (int, bool) {
	return slices.BinarySearchFunc(m.edits, block, func(e codec.Edit, block int) int { return e.Block - block })
}

// edit changes one block of a live message, and returns how many characters that removed.
func (f *fold) edit(at codec.BlockRef, op codec.Op, text string) int {
	m := f.liveMessage(at.Message)
	b := f.block(at)
	e := codec.Edit{Block: at.Block, Op: op, Text: text}
	tokensBefore := f.scale.Block(b)
	charsBefore := size.Chars(b)

	// Earlier states hold the same list, so it is copied.
	m.edits = slices.Clone(m.edits)
	i, found := m.findEdit(at.Block)
	if found {
		earlier := &m.edits[i]
		tokensBefore = f.scale.Edited(b, earlier)
		charsBefore = codec.CountChars(earlier.Text)
		if op == codec.SetText && earlier.Op == codec.SetTextOnly {
			e.Op = codec.SetTextOnly // Attachments that have gone stay gone.
		}
		*earlier = e
	} else {
		m.edits = slices.Insert(m.edits, i, e)
	}

	addedTokens := f.scale.Edited(b, &e) - tokensBefore
	removedChars := charsBefore - codec.CountChars(text)
	m.chars -= removedChars
	m.tokens += addedTokens
	f.tokens += addedTokens
	f.changed = true
	f.account.editedFrom = min(f.account.editedFrom, at.Message)
	return max(removedChars, 0)
}
