package fold

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/summary"
	"cliffproxy/summarize/internal/textutil"
)

// takeStub handles a result that says "file unchanged, see the earlier result".
func (f *fold) takeStub(c candidate, call agents.Call) {
	source, found := f.lastRead(call, c.at.Message)
	c.source = source
	if found && !f.fillStub(c) {
		// Only the newest stub for a read needs the content.
		f.stubs = slices.DeleteFunc(f.stubs, func(s candidate) bool { return s.source == source })
		f.stubs = append(f.stubs, c)
	}
}

// fillStubs fills the stubs whose original the last cut took.
func (f *fold) fillStubs() {
	f.stubs = slices.DeleteFunc(f.stubs, f.fillStub)
}

// stubTokens is what filling the stubs would add if the messages before one went.
func (f *fold) stubTokens(before int) (tokens int) {
	for _, c := range f.stubs {
		if c.source.Message < before {
			tokens += f.scale.Block(f.block(c.source))
		}
	}
	return tokens
}

// fillStub puts a read's content in place of its stub, unless the model can
// still see that content whole.
func (f *fold) fillStub(c candidate) bool {
	if m := f.liveMessage(c.source.Message); m != nil && m.editOf(c.source.Block) == nil {
		return false
	}
	if slices.ContainsFunc(f.filledStubs, func(filled candidate) bool { return filled.source == c.source }) {
		return false
	}
	call := f.callAt(c.call)
	content := call.Result(f.block(c.source)).Output
	if textutil.Blank(content) {
		content = summary.MediaRemoved
	}
	f.edit(c.at, codec.SetText, content+call.Result(f.block(c.at)).Tail)
	f.filledStubs = append(f.filledStubs, c)
	if !f.keepsWhole(call) {
		f.addCandidate(c, content)
	}
	return true
}

// quoteOrphans handles the results in a message that came so late that their
// call is in the summary. A provider would refuse them, so each becomes a text that quotes it.
func (f *fold) quoteOrphans(message int) {
	if !f.dialect.LateResults || f.summary == nil {
		return
	}
	blocks := f.history.Message(message).Blocks
	for i := range blocks {
		at := codec.BlockRef{Message: message, Block: i}
		edited := f.liveMessage(message).editOf(i)
		isHandled := edited != nil && (edited.Op == codec.AsText || edited.Op == codec.Drop)
		if blocks[i].Kind != codec.Result || isHandled {
			continue
		}
		call, callAt := f.callFor(at)
		if callAt == noCall || f.liveMessage(callAt.Message) != nil {
			continue
		}
		f.forget(func(c candidate) bool { return c.at == at })
		if blocks[i].Continued {
			f.edit(at, codec.Drop, "")
			continue
		}
		text := "[late output of the earlier call " + textutil.Label(call.Name) + ": " + call.Result(&blocks[i]).Outcome.String() + "]"
		for j := i; j < len(blocks) && (j == i || blocks[j].Continued); j++ {
			text += f.quote(at, blocks[j].Text)
		}
		f.edit(at, codec.AsText, text)
	}
}

// quote makes a tool's output fit for a user's text.
func (f *fold) quote(at codec.BlockRef, output string) string {
	if f.safeguards && f.offersRecall() {
		return "\n" + filter.Notice(f.describe(agents.UnknownCall, output)) + f.explainRecall(at)
	}
	return textutil.Fenced(output)
}
