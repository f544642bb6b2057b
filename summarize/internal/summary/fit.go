package summary

import (
	"iter"
	"math"
	"strings"

	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/textutil"
)

// blockBytes is about what a message, a block or the mark of a gap adds to an entry.
const blockBytes = 100

// cost is what picking an entry adds, or false if it cannot go out.
func (p *picker) cost(e *entry) (bytes int, possible bool) {
	switch {
	case e.goesAsItself():
		return p.carryingCost(e)
	case e.roleName != "":
		return len(e.text) + 4*blockBytes, true
	case e.kind == human:
		return len(e.label) + len(e.text) + 2*blockBytes + blockBytes/2, true
	case e.isFromModelRun():
		return len(p.render(e)), true
	}
	return len(p.render(e)) + blockBytes/2, true
}

// try picks an entry if it costs no more than most, and returns its cost.
func (p *picker) try(e *entry, most int) (spent int) {
	bytes, possible := p.cost(e)
	if !possible || bytes > most {
		return 0
	}
	e.picked = true
	p.left -= bytes
	if p.carriesTurn(e) {
		p.carriedTurns[e.turn.number] = true
	}
	return bytes
}

// newest yields the entries that have not been picked and that pass the test, newest first, at most so many.
func (p *picker) newest(test func(*entry) bool, most int) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for i := len(p.timeline) - 1; i >= 0 && most > 0; i-- {
			if e := &p.timeline[i]; !e.picked && test(e) {
				most--
				if !yield(e) {
					return
				}
			}
		}
	}
}

// force picks entries whatever they cost.
func (p *picker) force(test func(*entry) bool, most int) {
	for e := range p.newest(test, most) {
		p.try(e, math.MaxInt)
	}
}

// take picks entries within a share of the room: whole, else shortened.
func (p *picker) take(test func(*entry) bool, share, most int) {
	share = min(share, p.left)
	for e := range p.newest(test, most) {
		if share < blockBytes {
			return
		}
		share -= p.try(e, share)
		if !e.picked {
			chars := share / 2 // The other half is kept for the older ones.
			if most == 1 {
				chars = share * 3 / 4
			}
			share -= p.tryShortened(e, share, chars)
		}
	}
}

// tryShortened picks an entry with its text cut to about so many characters, if it then costs no more than most.
func (p *picker) tryShortened(e *entry, most, chars int) (spent int) {
	const leastChars = 200
	short := *e
	if e.kind == skill && e.inResult && e.text == "" {
		short.text = p.History.Message(e.at.Message).Blocks[e.at.Block].Text
	}
	chars = max(chars, leastChars)
	if !textutil.Longer(short.text, chars) {
		return 0
	}
	short.text = shorten(&short, chars)
	spent = p.try(&short, most)
	if short.picked {
		*e = short
	}
	return spent
}

// shorten cuts an entry's text to about so many characters. A report has lost its end already, and so keeps only its start.
func shorten(e *entry, chars int) string {
	if e.kind != report {
		return filter.Shorten(e.text, chars, e.pointer)
	}
	notice := "\n" + filter.Notice(e.pointer)
	return filter.Opening(strings.TrimSuffix(e.text, notice), chars-len(notice), e.pointer)
}
