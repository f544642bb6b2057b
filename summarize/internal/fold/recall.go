package fold

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/summary"
	"cliffproxy/summarize/internal/textutil"
)

// offersRecall reports whether the model has a way to run an echo.
func (f *fold) offersRecall() bool { return f.hasRunShell || f.client.HasShell() }

// describe names a text that is being shortened: its subject, its size and its reference.
func (f *fold) describe(call agents.Call, whole string) string {
	const subjectChars = 60
	pointer := recall.Pointer(whole, f.offersRecall())
	if call.Block == agents.UnknownCall.Block {
		return pointer
	}
	subject := textutil.Label(call.Name)
	if of := call.Subject(); of != "" {
		subject += " " + textutil.OneLine(textutil.Clip(of, subjectChars))
	}
	return subject + ", " + pointer
}

// explainRecall returns what to add to a block that has a reference: the
// explanation, unless the summary or another block has it.
func (f *fold) explainRecall(at codec.BlockRef) string {
	if !f.offersRecall() || f.recallExplained && f.explainedAt != at {
		return ""
	}
	f.recallExplained = true
	f.explainedAt = at
	return "\n" + recall.Explanation
}

// recall returns what to append to the result of a shell command, and how many
// references that holds. It looks for their texts before the given message.
func (f *fold) recall(call agents.Call, before int) (text string, references int) {
	queries := recall.Parse(call.Command())
	pageChars := max(f.scale.Bytes(f.budget/4), 1)
	text = recall.Answer(queries, pageChars, func(ref recall.Reference) (string, bool) { return f.lookUp(ref, before) })
	return text, len(queries)
}

func (f *fold) lookUp(ref recall.Reference, before int) (text string, found bool) {
	x := f.indexed(before)
	if at, found := x.texts[ref]; found {
		texts := f.recallable(at)
		return texts[slices.IndexFunc(texts, func(text string) bool { return recall.To(text) == ref })], true
	}
	anchor, count := ref.Turns()
	first, found := x.anchors[anchor]
	if !found || count == 0 || first+count > len(x.turnStarts)+1 {
		return "", false
	}
	turns := summary.Turns{From: x.turnStarts[first-1], To: before, First: first}
	if first+count <= len(x.turnStarts) {
		turns.To = x.turnStarts[first+count-1]
	}
	return f.summaryWriter().Transcript(turns), true
}

// Recall returns a function that looks up the texts that references name in a history.
func Recall(r Request, in *Input) func(recall.Reference) (text string, found bool) {
	f := newFold(r, in, nil)
	f.recogniseClient()
	f.hasRunShell = true // The model was offered a reference, so it was offered those inside its text.
	return func(ref recall.Reference) (string, bool) { return f.lookUp(ref, r.History.Len()) }
}

// Handoff summarises a whole history as the first prompt of a new session.
func Handoff(r Request, in *Input) string {
	f := newFold(r, in, nil)
	f.recogniseClient()
	return f.summaryWriter().Handoff(in.Settings.Threshold)
}
