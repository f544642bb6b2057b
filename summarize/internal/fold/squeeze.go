package fold

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

// squeeze is the last resort for a request that the provider has refused: it
// shortens even the last turn's results, which recall can then page through.
func (f *fold) squeeze(r room) (squeezed bool) {
	results := f.blocks(f.firstKept, func(m *liveMessage, b *codec.Block) bool {
		return b.Kind == codec.Result && b.Editable && !m.isQuoted()
	})
	for _, at := range results {
		limit := max(f.scale.Bytes(r.target-r.fixed)/2/len(results), f.settings.StaleChars, 200)
		squeezed = f.squeezeResult(at, limit) || squeezed
	}
	return squeezed
}

// squeezeResult shortens a result that shows over limit characters, be they
// its own or what the fold put back.
func (f *fold) squeezeResult(at blockRef, limit int) bool {
	b := f.block(at)
	edited := f.liveMessage(at.message).editOf(at.block)
	if edited != nil && edited.Tokens <= f.scale.TextBlock(limit) {
		return false
	}
	source := b.Text
	if i := slices.IndexFunc(f.filledStubs, func(c candidate) bool { return c.at == at }); i >= 0 {
		source = f.block(f.filledStubs[i].source).Text
	}
	output, _ := agents.CutReminders(source)
	_, reminders := agents.CutReminders(b.Text)
	// The client's instructions stay whole only if they fit.
	if textutil.Longer(reminders, limit) {
		output += reminders
		reminders = ""
	}
	// What the call recalled comes again, in pages that fit the new budget.
	recalled := ""
	if call, _ := f.callFor(at); edited != nil && call.Kind == agents.Shell && !b.Continued {
		recalled, _ = f.recall(call, f.next)
	}
	if textutil.Longer(output, limit) {
		output = filter.Shorten(output, limit, recall.To(source))
	} else if recalled == "" {
		return false
	}
	f.removed[settings.RuleCompact] += f.edit(at, codec.SetText, output+recalled+reminders)
	f.forget(func(c candidate) bool { return c.at == at })
	return true
}
