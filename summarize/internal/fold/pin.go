package fold

import (
	"cliffproxy/codec"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/summary"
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
	// DropNewImages removes those of the last turn and of the head too.
	DropNewImages bool
	// Compact makes one compaction, whatever the size.
	Compact bool
	// Original leaves the session alone, but for DropThinking, until a later
	// pin has to shrink it.
	Original bool
	// ColdPercent is the odds, from 1 to 100, that the provider's cache is gone at the boundary.
	ColdPercent int
}

// PlacedPin is a pin that applies after a message.
type PlacedPin struct {
	Pin
	Message int
}

// Sum returns one pin that tells what all the given ones have done.
func Sum(pins []PlacedPin) (sum Pin) {
	for _, p := range pins {
		if p.Budget > 0 && (sum.Budget == 0 || p.Budget < sum.Budget) {
			sum.Budget = p.Budget
		}
		sum.DropThinking = sum.DropThinking || p.DropThinking
		sum.DropImages = sum.DropImages || p.DropImages
		sum.DropNewImages = sum.DropNewImages || p.DropNewImages
		sum.Compact = sum.Compact || p.Compact
		sum.Original = p.Original || sum.Original && !p.RefusedForSize()
	}
	return sum
}

func (f *fold) applyPin(p Pin) {
	if p.DropThinking {
		f.dropAllThinking()
		f.thinkingFrom = f.next
	}
	if f.settings.Mode == settings.Off {
		return
	}
	f.account.coldPercent = max(f.account.coldPercent, p.ColdPercent)
	if p.DropImages {
		before := f.tokens
		f.dropOldMedia(p.DropNewImages)
		if f.tokens != before {
			f.afterCut()
		}
	}
	if p.Budget > 0 {
		f.budget = min(f.budget, p.Budget)
	}
	if p.Budget > 0 || p.Compact {
		f.refused = true
		f.mustCompact = true
	}
}

// dropOldMedia removes the attachments between the head and the last turn, or all.
func (f *fold) dropOldMedia(all bool) {
	for _, m := range f.live {
		spared := !all && (m.turn == 0 || m.turn == f.turn)
		if !m.hasMedia || spared {
			continue
		}
		f.imagesFrom = max(f.imagesFrom, m.index+1)
		for i := range f.history.Message(m.index).Blocks {
			f.dropMedia(codec.BlockRef{Message: m.index, Block: i})
		}
	}
}

func (f *fold) dropMedia(at codec.BlockRef) {
	b := f.block(at)
	edited := f.liveMessage(at.Message).editOf(at.Block)
	switch {
	case len(b.Media) == 0, edited != nil && edited.Op != codec.SetText:
	case b.Kind == codec.Attachment:
		f.edit(at, codec.AsText, summary.MediaRemoved)
	case b.Kind != codec.Result || !b.Editable:
	case edited == nil:
		f.edit(at, codec.SetTextOnly, b.Text+"\n"+summary.MediaRemoved)
	default:
		f.edit(at, codec.SetTextOnly, edited.Text+"\n"+summary.MediaRemoved)
	}
}

// RefusedForSize reports whether the pin says that the provider found the history too large.
func (p Pin) RefusedForSize() bool { return p.Budget > 0 || p.DropImages || p.Compact }
