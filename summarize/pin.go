package summarize

import (
	"slices"

	"cliffproxy/codec"
)

// Pin is a lesson from a provider's refusal. It applies from the boundary at
// which it was learnt. The zero Pin changes nothing.
type Pin struct {
	// Budget, in tokens, replaces a larger one.
	Budget int
	// DropThinking removes all thinking before the boundary.
	DropThinking bool
	// DropImages removes the images and documents before the last turn.
	DropImages bool
	// Compact makes one compaction, whatever the size.
	Compact bool
	// Original leaves the session alone, but for DropThinking, until a later
	// pin has to shrink it.
	Original bool
}

func (p Pin) shrinks() bool { return p.Budget > 0 || p.DropImages || p.Compact }

// modelPin is a pin as a node holds it. A window is one model's.
type modelPin struct {
	Pin
	model string
}

// placedPin is a pin that applies after a message.
type placedPin struct {
	Pin
	message int
}

// gatherPins lists the pins on the request's path, with the trial, and sums them up.
func (r *Request) gatherPins(trial Pin) (sum Pin) {
	h := &r.history
	r.pins, r.trial = r.pins[:0], placedPin{trial, h.marks.count - 1}
	r.engine.trie.mu.RLock()
	for _, i := range h.pinned {
		for _, p := range h.marks.at(i).node.pins {
			if p.model != r.model.name {
				p.Budget = 0
			}
			r.pins = append(r.pins, placedPin{p.Pin, i})
		}
	}
	r.engine.trie.mu.RUnlock()

	if trial != (Pin{}) {
		// A request that ends in the model's own words has its last boundary before them.
		for !trial.DropThinking && r.trial.message > 0 && h.message(r.trial.message).Role == codec.Model {
			r.trial.message--
		}
		r.pins = append(r.pins, r.trial)
	}
	for _, p := range r.pins {
		if p.Budget > 0 && (sum.Budget == 0 || p.Budget < sum.Budget) {
			sum.Budget = p.Budget
		}
		sum.DropThinking = sum.DropThinking || p.DropThinking
		sum.DropImages = sum.DropImages || p.DropImages
		sum.Compact = sum.Compact || p.Compact
		sum.Original = p.Original || sum.Original && !p.shrinks()
	}
	slices.SortStableFunc(r.pins, func(a, b placedPin) int { return a.message - b.message })
	return sum
}

func (f *fold) applyPin(p Pin) {
	if p.DropThinking {
		f.dropAllThinking()
	}
	if f.settings.Mode == Off {
		return
	}
	if p.DropImages {
		before := f.size
		if f.dropOldMedia(); f.size != before {
			f.afterCut()
		}
	}
	if p.Budget > 0 {
		f.budget, f.refused = min(f.budget, p.Budget), true
	}
	f.mustCompact = f.mustCompact || p.Compact || p.Budget > 0
	f.refused = f.refused || p.Compact
}

const mediaGone = "[image or document removed]"

// dropOldMedia removes the attachments between the head and the last turn.
func (f *fold) dropOldMedia() {
	f.writeTrims()
	for _, e := range f.live {
		if !e.hasMedia || e.turn == 0 || e.turn == f.turn || e.asUser() {
			continue
		}
		for i := range f.history.message(e.index).Blocks {
			at := place{e.index, i}
			switch b := f.history.block(at); {
			case len(b.Media) == 0:
			case b.Kind == codec.Attachment:
				f.edit(at, codec.Mark, mediaGone)
			case b.Kind == codec.Result && b.Editable && e.change(i) == nil:
				f.edit(at, codec.SetTextOnly, b.Text+"\n"+mediaGone)
			case b.Kind == codec.Result && b.Editable && e.change(i).Op == codec.SetText:
				f.edit(at, codec.SetTextOnly, e.change(i).text()+"\n"+mediaGone)
			}
		}
	}
}
