package fold

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

// leastSqueezedChars is what a squeeze leaves of any text.
const leastSqueezedChars = 200

// squeeze is the last resort once the provider has refused a request, so that no
// turn can block a session for good. It shortens the last turn's results and
// texts, which recall can then page through. If that is not enough, the last
// turn is summarised too, and at last the head's long texts are shortened.
func (f *fold) squeeze(r room) (squeezed bool) {
	fits := func() bool { return f.tokens <= min(r.limit, f.budget) }
	if !fits() && f.squeezeTexts(f.live[f.firstKept:], r.space()/2, leastSqueezedChars) {
		f.afterCut()
		squeezed = true
	}
	if !fits() && tokensOf(f.live[f.firstKept:]) > r.space() {
		f.openServerCalls = 0
		f.summarise(len(f.live), r)
		squeezed = true
	}
	if !fits() && f.squeezeTexts(f.live[:f.headLength], f.budget/4, f.scale.Bytes(f.budget/4)) {
		f.afterCut()
		squeezed = true
	}
	return squeezed
}

// squeezeTexts makes the user side's texts of over leastChars share so many tokens.
func (f *fold) squeezeTexts(messages []liveMessage, tokens, leastChars int) (squeezed bool) {
	var long []codec.BlockRef
	for _, m := range messages {
		for i, b := range f.history.Message(m.index).Blocks {
			edited := m.editOf(i)
			isLong := b.Chars > leastChars || edited != nil && len(edited.Text) > leastChars
			if m.role == codec.User && b.Editable && isLong {
				long = append(long, codec.BlockRef{Message: m.index, Block: i})
			}
		}
	}
	for _, at := range long {
		limit := max(f.scale.Bytes(tokens)/len(long), f.settings.StaleChars, leastSqueezedChars)
		squeezed = f.squeezeText(at, limit) || squeezed
	}
	return squeezed
}

// squeezeText shortens a block that shows over limit characters, be they
// its own or what the fold put back.
func (f *fold) squeezeText(at codec.BlockRef, limit int) bool {
	b := f.block(at)
	op := codec.SetText
	edited := f.liveMessage(at.Message).editOf(at.Block)
	if edited != nil {
		if !textutil.Longer(edited.Text, limit) {
			return false
		}
		op = edited.Op
	}
	source := b
	if i := slices.IndexFunc(f.filledStubs, func(c candidate) bool { return c.at == at }); i >= 0 {
		source = f.block(f.filledStubs[i].source)
	}
	call, _ := f.callFor(at)
	output := call.Result(source).Output
	tail := call.Result(b).Tail
	// The client's instructions stay whole only if they fit.
	if textutil.Longer(tail, limit) {
		output += tail
		tail = ""
	}
	// What the call recalled comes again, in pages that fit the new budget.
	recalled := ""
	if edited != nil && call.Kind == agents.Shell && !b.Continued {
		recalled, _ = f.recall(call, f.next)
	}
	if textutil.Longer(output, limit) {
		output = filter.Shorten(output, limit, f.describe(call, source.Text)) + f.explainRecall(at)
	} else if recalled == "" {
		return false
	}
	f.removed[settings.RuleCompact] += f.edit(at, op, output+recalled+tail)
	f.forget(func(c candidate) bool { return c.at == at })
	return true
}
