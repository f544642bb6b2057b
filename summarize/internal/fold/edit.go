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

// isQuoted reports whether the message goes out as a user message that quotes it.
func (m *liveMessage) isQuoted() bool { return len(m.edits) > 0 && m.edits[0].Op == codec.AsUser }

// edit changes one block of a live message, and returns how many characters that removed.
func (f *fold) edit(at blockRef, op codec.Op, text string) int {
	return f.editSized(at, codec.Edit{Op: op, Text: text, Tokens: f.scale.TextBlock(len(text))})
}

// editSized is edit for a caller that has its own estimate of the new text's tokens.
func (f *fold) editSized(at blockRef, e codec.Edit) int {
	m := f.liveMessage(at.message)
	b := f.block(at)
	tokensBefore := f.scale.Block(b)
	charsBefore := size.Chars(b)
	e.Block = at.block

	edits := slices.Clone(m.edits)
	i, found := m.findEdit(at.block)
	if found {
		earlier := edits[i]
		tokensBefore = earlier.Tokens
		charsBefore = codec.CountChars(earlier.Text)
		if e.Op == codec.SetText && earlier.Op == codec.SetTextOnly {
			e.Op = codec.SetTextOnly // Attachments that have gone stay gone.
		}
	} else {
		edits = slices.Insert(edits, i, e)
	}
	switch e.Op {
	case codec.Drop:
		e.Tokens = 0
	case codec.SetText:
		e.Tokens += f.scale.Media(b.Media)
	}
	edits[i] = e

	removed := charsBefore - codec.CountChars(e.Text)
	m.edits = edits
	m.chars -= removed
	m.tokens += e.Tokens - tokensBefore
	f.tokens += e.Tokens - tokensBefore
	f.changed = true
	f.account.editedFrom = min(f.account.editedFrom, at.message)
	return max(removed, 0)
}
