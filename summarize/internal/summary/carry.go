package summary

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/textutil"
)

// carriesTurn reports whether an entry brings its whole turn with it. A call
// cannot go out apart from the reasoning and the other calls beside it.
func (w *Writer) carriesTurn(e *entry) bool {
	if !e.goesAsItself() {
		return false
	}
	m := w.History.Message(e.at.Message)
	return e.inResult || e.kind == stateTurn || m.Carry == codec.CarryTurn || hasBlock(m, codec.Result)
}

func hasBlock(m *codec.Message, k codec.Kind) bool {
	return slices.ContainsFunc(m.Blocks, func(b codec.Block) bool { return b.Kind == k })
}

// carryingCost is what an entry that goes out as messages of the history adds, in bytes of text.
func (p *picker) carryingCost(e *entry) (bytes int, possible bool) {
	if e.kind == image && e.at.Message < p.ImagesFrom {
		return 0, false
	}
	if !p.carriesTurn(e) {
		return p.sizeOf(p.carryMessage(e)) + 3*blockBytes, true
	}
	with, possible := p.carryTurn(e.turn, []*entry{e})
	if !p.carriedTurns[e.turn.number] {
		return p.sizeOf(with...) + 4*blockBytes, possible
	}
	without, _ := p.carryTurn(e.turn, nil)
	return max(p.sizeOf(with...)-p.sizeOf(without...), 1), possible
}

func (w *Writer) sizeOf(messages ...Carried) (bytes int) {
	tokens := 0
	for _, c := range messages {
		for i, b := range w.History.Message(c.Index).Blocks {
			edited := slices.IndexFunc(c.Edits, func(e codec.Edit) bool { return e.Block == i })
			switch {
			case edited >= 0:
				tokens += w.Scale.Edited(&b, &c.Edits[edited])
			case b.Kind != codec.Thinking || !w.DropsThinking:
				tokens += w.Scale.Block(&b)
			}
		}
	}
	return w.Scale.Bytes(tokens)
}

// carryMessage returns an entry's message. Of one with the human's images, only those and the human's words stay.
func (w *Writer) carryMessage(e *entry) Carried {
	c := Carried{Index: e.at.Message}
	m := w.History.Message(c.Index)
	for i := range m.Blocks {
		if e.kind != image || m.Blocks[i].Kind != codec.Text {
			continue
		}
		parts := w.partsAt(codec.BlockRef{Message: c.Index, Block: i})
		if len(parts) != 1 || parts[0].Kind != agents.Human {
			c.Edits = append(c.Edits, codec.Edit{Block: i, Op: codec.Drop})
		}
	}
	return c
}

func (w *Writer) partsAt(at codec.BlockRef) []agents.Part {
	m := w.History.Message(at.Message)
	return w.Client.Parts(&m.Blocks[at.Block], m.Role, codec.BlockBefore(w.History, at))
}

// carryTurn returns a turn's model output and its results. A result shows what
// the wanted entries hold of it, and else little. All else in the turn has
// entries of its own. A turn that a server-side call spans cannot stand alone.
func (w *Writer) carryTurn(t turn, wanted []*entry) (messages []Carried, possible bool) {
	// State has entries of its own, but must go with the turn if it stands in the middle of it.
	var between []Carried
	add := func(c Carried) {
		messages = append(append(messages, between...), c)
		between = nil
	}
	calls := map[string]*codec.Block{}
	inModelRun := true
	openServerCalls := 0
	for i := t.start; i < w.History.Len(); i++ {
		m := w.History.Message(i)
		if m.Role == codec.Model && !inModelRun {
			break
		}
		inModelRun = m.ContinuesModelRun(inModelRun)
		openServerCalls += m.OpenedCalls
		for j := range m.Blocks {
			if b := &m.Blocks[j]; b.Kind == codec.Call {
				calls[codec.PairID(w.History, codec.BlockRef{Message: i, Block: j})] = b
			}
		}
		switch {
		case m.Carry != codec.CarryNothing && m.Carry != codec.CarryTurn:
			between = append(between, Carried{Index: i})
		case m.Role == codec.Model || m.Role == codec.Aside || m.Carry == codec.CarryTurn && !hasBlock(m, codec.Result):
			add(Carried{Index: i})
		case m.Role == codec.User:
			if c, found := w.carryResults(i, calls, wanted); found {
				add(c)
			}
		}
	}
	return messages, t.number > 0 && openServerCalls == 0
}

// carryResults returns a message with only its results for the given calls, if it has any.
func (w *Writer) carryResults(index int, calls map[string]*codec.Block, wanted []*entry) (c Carried, found bool) {
	c.Index = index
	m := w.History.Message(index)
	keepsImages := slices.ContainsFunc(wanted, func(e *entry) bool { return e.kind == image && e.at.Message == index })
	for i := range m.Blocks {
		b := &m.Blocks[i]
		at := codec.BlockRef{Message: index, Block: i}
		call := calls[codec.PairID(w.History, at)]
		isResult := b.Kind == codec.Result && call != nil
		if b.Kind == codec.Text && len(calls) == 0 {
			isResult = agents.IsOutput(w.partsAt(at))
		}
		found = found || isResult
		switch {
		case isResult && b.Editable && b.UnreadBytes == 0:
			if text := w.shownResult(call, b, at, wanted); text != b.Text || len(b.Media) > 0 {
				c.Edits = append(c.Edits, codec.Edit{Block: i, Op: codec.SetTextOnly, Text: text})
			}
		case isResult, b.Kind == codec.Other, b.Kind == codec.Attachment && keepsImages:
		default:
			c.Edits = append(c.Edits, codec.Edit{Block: i, Op: codec.Drop})
		}
	}
	return c, found
}

// shownResult is the text of a result in a turn that is carried. The call is nil for an agent with no tool calls.
func (w *Writer) shownResult(call, b *codec.Block, at codec.BlockRef, wanted []*entry) string {
	const shortChars = 200
	output := agents.WithoutReminders(b.Text)
	text := output
	if textutil.Longer(output, shortChars) {
		text = textutil.Clip(w.headline(call, b), shortChars/2) + "\n" + filter.Notice(w.pointer(output))
	}
	tail := ""
	for _, e := range wanted {
		switch {
		case e.at != at || !e.inResult:
		case e.inTail:
			tail += "\n\n" + e.text
		case e.text != "":
			text = e.text
		default:
			text = output
		}
		if e.at == at && e.kind == read && e.staleNote != "" {
			tail += "\n" + e.staleNote
		}
	}
	if len(b.Media) > 0 || textutil.Blank(text) && text != b.Text {
		text += "\n" + MediaRemoved
	}
	return text + tail
}

// headline is a result's first line. Where the client puts a header first, it is the outcome that the header gives.
func (w *Writer) headline(call, b *codec.Block) string {
	if call == nil {
		return textutil.FirstLine(b.Text)
	}
	result := w.Calls.Read(w.Client, call).Result(b)
	if result.Body == result.Output {
		return textutil.FirstLine(b.Text)
	}
	return "[" + result.Outcome.String() + "]"
}
