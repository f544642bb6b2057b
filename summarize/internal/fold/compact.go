package fold

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/summary"
)

// room is the space that a compaction works in, in tokens.
type room struct {
	// fixed is what no compaction can remove: the head, the state that has been
	// carried, and a newest human message that is larger than its share.
	fixed int
	// A request past limit is compacted, to target or less.
	limit, target int
}

func (f *fold) room() room {
	fixed := f.preambleTokens + tokensOf(f.live[:f.firstKept])
	if f.summary != nil {
		fixed += f.summary.Overrun
	}
	// With less than a quarter of the budget, a compaction would come every turn.
	space := max(f.budget-fixed, f.budget/4)
	return room{fixed: fixed, limit: fixed + space, target: fixed + space/2}
}

func tokensOf(messages []liveMessage) (tokens int) {
	for i := range messages {
		tokens += messages[i].tokens
	}
	return tokens
}

// compact replaces the older turns with a summary. It reports whether there
// was anything to replace.
func (f *fold) compact() (changed bool) {
	r := f.room()
	keepFrom := f.chooseKept(r)
	// After a refusal even a summary with nothing new in it is worth making again, smaller.
	if keepFrom > f.firstKept || f.summary != nil && f.refused {
		f.summarise(keepFrom, r)
		changed = true
	}
	if f.refused && f.tokens > min(r.limit, f.budget) && f.squeeze(r) {
		f.afterCut()
		changed = true
	}
	if changed {
		f.compactions++
	}
	return changed
}

// summarise replaces the turns before a position.
func (f *fold) summarise(keepFrom int, r room) {
	from := f.live[f.firstKept].index
	to := f.live[keepFrom].index
	charsBefore := f.chars()
	carried := f.carry(f.live[:f.firstKept], f.live[f.firstKept:keepFrom])
	f.live = slices.Concat(carried, f.live[keepFrom:])
	f.firstKept = len(carried)
	f.forget(func(c candidate) bool { return f.liveMessage(c.at.message) == nil })
	for i := range f.live {
		f.quoteIfOrphaned(&f.live[i])
	}
	f.afterCut()

	f.tokens = f.preambleTokens + tokensOf(f.live)
	f.summary = f.summariser().Write(f.summary, from, to, summary.Room{Budget: f.budget, Space: r.target - r.fixed, Free: r.target - f.tokens})
	f.summaryAt = summaryPosition(carried)
	f.tokens += f.summary.Tokens
	f.changed = true
	f.account.editedFrom = min(f.account.editedFrom, f.live[f.summaryAt].index)
	f.removed[settings.RuleCompact] += max(charsBefore-f.chars(), 0)
}

func (f *fold) summariser() *summary.Writer {
	return &summary.Writer{Message: f.history.Message, Dialect: f.dialect, Settings: f.settings, Scale: f.scale}
}

func (f *fold) chars() (chars int) {
	if f.summary != nil {
		chars = f.summary.Chars
	}
	for i := range f.live {
		chars += f.live[i].chars
	}
	return chars
}

// chooseKept returns the position at which the kept turns start. They are the
// last keep-recent, and more while they fit a tenth of the budget; or only the
// last, where those would leave the summary too little room.
func (f *fold) chooseKept(r room) int {
	space := r.target - r.fixed
	keepFrom := len(f.live)
	var lastTurn, turns, tokens int
	for position := len(f.live) - 1; position >= f.firstKept; position-- {
		tokens += f.live[position].tokens
		isOldest := position == f.firstKept
		if !isOldest && f.live[position-1].turn == f.live[position].turn {
			continue
		}
		turns++
		switch {
		case turns == 1:
			lastTurn = position
		case turns <= f.settings.KeepRecent && (isOldest || tokens > space*3/4):
			return lastTurn
		case turns > f.settings.KeepRecent && (isOldest || tokens > min(f.budget/10, space/2)):
			return keepFrom
		}
		keepFrom = position
	}
	return keepFrom
}

// blocks lists the live blocks from a position on that the test accepts.
func (f *fold) blocks(from int, test func(*liveMessage, *codec.Block) bool) (found []blockRef) {
	for position := from; position < len(f.live); position++ {
		m := &f.live[position]
		blocks := f.history.Message(m.index).Blocks
		for i := range blocks {
			if test(m, &blocks[i]) {
				found = append(found, blockRef{m.index, i})
			}
		}
	}
	return found
}
