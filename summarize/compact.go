package summarize

import (
	"slices"

	"cliffproxy/codec"
)

// room is the space that a compaction works in.
type room struct {
	// fixed is what no compaction can remove: the head, the state that has been
	// carried, and a newest human message that is larger than all of Standing.
	fixed int
	// A request past limit is compacted, to target or less.
	limit, target int
}

func (f *fold) room() room {
	r := room{fixed: f.preamble + tokensOf(f.live[:f.firstKept])}
	if f.summary != nil {
		r.fixed += f.summary.overrun
	}
	// With less than a quarter of the budget, a compaction would come every turn.
	space := max(f.budget-r.fixed, f.budget/4)
	r.limit, r.target = r.fixed+space, r.fixed+space/2
	return r
}

func tokensOf(entries []*entry) (tokens int) {
	for _, e := range entries {
		tokens += e.tokens
	}
	return tokens
}

// compact replaces the older turns with a summary. It reports whether there
// was anything to replace.
func (f *fold) compact() bool {
	r := f.room()
	keepFrom, changed := f.chooseKept(r), false
	// After a refusal even a summary with nothing new in it is worth making again, smaller.
	if keepFrom > f.firstKept || f.summary != nil && f.refused {
		f.summarise(keepFrom, r)
		changed = true
	}
	if f.refused && f.size > min(r.limit, f.budget) && f.squeeze(r) {
		f.afterCut()
		changed = true
	}
	f.compactions += flags(changed)
	return changed
}

// summarise replaces the turns before a position.
func (f *fold) summarise(keepFrom int, r room) {
	old, kept := f.live[f.firstKept:keepFrom], f.live[keepFrom:]
	next := &summary{recap: &recapRange{from: f.live[f.firstKept].index, to: kept[0].index}}
	if f.summary != nil {
		next.standing, next.workbook, next.recap.previous = f.summary.standing, f.summary.workbook, f.summary.recap
	}

	charsBefore := f.chars()
	carried := f.carry(f.live[:f.firstKept], old)
	f.live, f.firstKept = slices.Concat(carried, kept), len(carried)
	f.forget(func(c candidate) bool { return !f.isLive(c.at.message) })
	for _, e := range f.live {
		if f.orphaned(e) {
			f.adopt(e.index)
		}
	}
	f.afterCut()

	f.size = f.preamble + tokensOf(f.live)
	f.writeSummary(next, r.target-r.fixed, r.target-f.size)
	next.position = summaryPosition(carried)
	f.summary, f.changed, f.layout, f.editedFrom = next, true, layout{}, min(f.editedFrom, f.live[next.position].index)
	f.size += next.tokens
	f.removed[RuleCompact] += max(charsBefore-f.chars(), 0)
	f.sharedBytes = 0
	for _, e := range f.live {
		f.sharedBytes += e.bytes()
	}
}

func (f *fold) chars() (chars int) {
	if f.summary != nil {
		chars = f.summary.chars
	}
	for _, e := range f.live {
		chars += e.chars
	}
	return chars
}

// chooseKept returns the position at which the kept turns start. They are the
// last keep-recent, and more while they fit a tenth of the budget; or only the
// last, where those would leave the summary too little room.
func (f *fold) chooseKept(r room) int {
	space := r.target - r.fixed
	keepFrom, lastTurn, turns, tokens := len(f.live), 0, 0, 0
	for position := len(f.live) - 1; position >= f.firstKept; position-- {
		tokens += f.live[position].tokens
		if position > f.firstKept && f.live[position-1].turn == f.live[position].turn {
			continue
		}
		switch turns++; {
		case turns == 1:
			lastTurn = position
		case turns <= f.settings.KeepRecent && (tokens > space*3/4 || position == f.firstKept):
			return lastTurn
		case turns > f.settings.KeepRecent && (tokens > min(f.budget/10, space/2) || position == f.firstKept):
			return keepFrom
		}
		keepFrom = position
	}
	return keepFrom
}

// squeeze is the last resort for a request that the provider has refused: it
// shortens even the last turn's results, which recall can then page through.
func (f *fold) squeeze(r room) (squeezed bool) {
	var results []place
	for _, b := range f.pastBlocks(f.live[f.firstKept].index, f.next) {
		if position, _ := f.position(b.at.message); b.Kind == codec.Result && b.Editable && !f.live[position].asUser() {
			results = append(results, b.at)
		}
	}
	for _, at := range results {
		limit := max(f.scale.bytes(r.target-r.fixed)/2/len(results), f.settings.StaleChars, 200)
		squeezed = f.squeezeResult(at, limit) || squeezed
	}
	return squeezed
}

// squeezeResult shortens a result that shows over limit characters, be they
// its own or what the fold put back.
func (f *fold) squeezeResult(at place, limit int) bool {
	position, _ := f.position(at.message)
	b, changed := f.history.block(at), f.live[position].change(at.block)
	if changed != nil && changed.tokens <= f.scale.text(limit) {
		return false
	}
	source := b.Text
	if i := slices.IndexFunc(f.restored, func(c candidate) bool { return c.at == at }); i >= 0 {
		source = f.history.block(f.restored[i].source).Text
	}
	output, _ := cutReminders(source)
	_, reminders := cutReminders(b.Text)
	if longer(reminders, limit) { // the client's instructions stay whole only if they fit
		output, reminders = output+reminders, ""
	}
	recalled, counted := "", f.last.recalls
	if call := f.callFor(at); changed != nil && call.kind == shellTool && !b.Continued {
		recalled = f.recall(call, place{message: f.next}) // again, in pages that fit the new budget
		f.last.recalls = counted
	}
	if longer(output, limit) {
		output = shorten(output, "", limit, referTo(source))
	} else if recalled == "" {
		return false
	}
	f.removed[RuleCompact] += f.edit(at, codec.SetText, output+recalled+reminders)
	f.forget(func(c candidate) bool { return c.at == at })
	return true
}
