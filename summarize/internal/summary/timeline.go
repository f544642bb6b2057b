package summary

import (
	"slices"

	"cliffproxy/codec"
)

// dropReplaced leaves one entry for each key.
func (p *picker) dropReplaced() {
	seen := map[string]bool{}
	// Those that stay gather at the timeline's end, from first on.
	first := len(p.timeline)
	for _, e := range slices.Backward(p.timeline) {
		e.picked = false
		// The server ignores what is before its own summary, so only the tools and settings are carried from there.
		ignored := seen[serverSummaryKey] && e.kind != stateMessage && e.goesAsItself()
		replaced := ignored || seen[e.key]
		if e.key != "" {
			seen[e.key] = true
		}
		if first < len(p.timeline) && isRepeat(&e, &p.timeline[first]) {
			p.timeline[first].repeats += e.repeats + 1
			continue
		}
		if !replaced {
			first--
			p.timeline[first] = e
		} else if e.kind == read || e.kind == failure {
			first--
			p.timeline[first] = entry{kind: outdated, turn: e.turn}
		}
	}
	p.timeline = p.timeline[first:]
}

// isRepeat reports whether two entries are calls whose lines read the same.
func isRepeat(a, b *entry) bool {
	isBare := func(e *entry) bool { return e.kind == call && e.output == "" && e.pointer == "" && e.job == "" }
	return isBare(a) && isBare(b) && a.turn == b.turn && a.label == b.label && a.text == b.text && a.outcome == b.outcome
}

// markGaps leaves the picked entries, and a gap wherever others were.
func (p *picker) markGaps() {
	toldOf := map[codec.BlockRef]bool{}
	// An earlier summary may have left a detail as the only trace of its turn.
	hasOtherTrace := map[int]bool{}
	partlyShown := map[int]bool{}
	for i := range p.timeline {
		e := &p.timeline[i]
		if e.picked && !e.inResult {
			toldOf[e.call] = true
		}
		if e.picked && e.isFromModelRun() {
			partlyShown[e.turn.number] = true
		}
		if e.picked || e.kind == aside || !e.kind.isDetail() {
			hasOtherTrace[e.turn.number] = true
		}
	}
	kept := p.timeline[:0]
	for _, e := range p.timeline {
		shownAsItself := p.carriedTurns[e.turn.number] && e.isFromModelRun()
		last := len(kept) - 1
		switch {
		case e.kind == call && toldOf[e.at] && e.turn.number > 0:
		case e.picked:
			kept = append(kept, e)
		case e.kind.isDetail() && hasOtherTrace[e.turn.number] || shownAsItself:
		case last >= 0 && kept[last].kind == gap:
			kept[last].lastTurn = max(kept[last].lastTurn, e.turn.number, e.lastTurn)
		default:
			kept = append(kept, entry{kind: gap, turn: e.turn, lastTurn: max(e.turn.number, e.lastTurn), isPartial: partlyShown[e.turn.number]})
		}
	}
	// The summary keeps its timeline, which must not hold on to all that was left out.
	p.timeline = slices.Clone(kept)
}
