package fold

import (
	"slices"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/textutil"
)

// recall returns what to append to the result of a shell command, and how many
// references that holds. It looks for their texts before the given message.
func (f *fold) recall(call agents.Call, before int) (text string, references int) {
	queries := recall.Parse(call.Command())
	pageChars := max(f.scale.Bytes(f.budget/4), 1)
	text = recall.Answer(queries, pageChars, func(ref recall.Reference) (string, bool) { return f.lookUp(ref, before) })
	return text, len(queries)
}

func (f *fold) lookUp(ref recall.Reference, before int) (string, bool) {
	if recap, found := f.summariser().Recap(f.summary, ref); found {
		return recap, true
	}
	at, found := f.indexed(before).texts[ref]
	if !found {
		return "", false
	}
	if b := f.block(at); b.Kind != codec.Call {
		return b.Text, true
	}
	return f.callAt(at).Plan(), true
}

// takeStub handles a result that says "file unchanged, see the earlier result".
func (f *fold) takeStub(c candidate) {
	reads := f.indexed(c.at.message).reads
	source, found := reads[c.key]
	if !found {
		source, found = reads[xxh3.HashString(f.callAt(c.call).Path())]
	}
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

// fillStub puts a read's content in place of its stub, unless the model can
// still see that content whole.
func (f *fold) fillStub(c candidate) bool {
	if m := f.liveMessage(c.source.message); m != nil && m.editOf(c.source.block) == nil {
		return false
	}
	if slices.ContainsFunc(f.filledStubs, func(filled candidate) bool { return filled.source == c.source }) {
		return false
	}
	content, _ := agents.CutReminders(f.block(c.source).Text)
	if textutil.Blank(content) {
		content = mediaRemoved
	}
	_, reminders := agents.CutReminders(f.block(c.at).Text)
	f.edit(c.at, codec.SetText, content+reminders)
	f.filledStubs = append(f.filledStubs, c)
	if !f.callAt(c.call).KeptWhole(f.settings.KeepTools) {
		f.addCandidate(c, content)
	}
	return true
}

// quoteIfOrphaned handles a result that came so late that its call is in the
// summary. A provider would refuse it, so it becomes a user message that quotes it.
func (f *fold) quoteIfOrphaned(m *liveMessage) (orphaned bool) {
	if !f.dialect.LateResults || m.callMessage < 0 || f.liveMessage(m.callMessage) != nil {
		return false
	}
	if m.isQuoted() {
		return true
	}
	text := "[late output of an earlier tool call]"
	for i, b := range f.history.Message(m.index).Blocks {
		text += textutil.Fenced(b.Text)
		f.edit(blockRef{m.index, i}, codec.Drop, "")
	}
	f.edit(blockRef{m.index, 0}, codec.AsUser, text)
	f.forget(func(c candidate) bool { return c.at.message == m.index })
	return true
}
