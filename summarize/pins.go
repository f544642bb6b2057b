package summarize

import (
	"slices"
	"sync"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/fold"
	"cliffproxy/summarize/internal/trie"
)

// maxPins bounds an engine's pins. The oldest give way.
const maxPins = 4096

// pinTable holds the pins that have been committed.
type pinTable struct {
	mu   sync.RWMutex
	pins []storedPin
}

type storedPin struct {
	fold.PlacedPin
	// prefix identifies the history up to the pin's message.
	prefix trie.ID
	// model is the one whose window the pin's budget describes.
	model string
}

// pinsWith lists the pins on the request's history, and the trial, in order.
func (r *Request) pinsWith(trial Pin) (pins []fold.PlacedPin) {
	h := &r.history
	table := &r.engine.pins
	table.mu.RLock()
	for i := range table.pins {
		p := &table.pins[i]
		if p.Message < h.Len() && h.ID(p.Message) == p.prefix {
			pin := p.PlacedPin
			if p.model != r.modelName {
				pin.Budget = 0
			}
			pins = append(pins, pin)
		}
	}
	table.mu.RUnlock()

	r.trial = fold.PlacedPin{Pin: trial, Message: h.Len() - 1}
	if trial != (Pin{}) {
		// A request that ends in the model's own words has its last boundary before them.
		for !trial.DropThinking && r.trial.Message > 0 && h.Message(r.trial.Message).Role == codec.Model {
			r.trial.Message--
		}
		pins = append(pins, r.trial)
	}
	slices.SortStableFunc(pins, func(a, b fold.PlacedPin) int { return a.Message - b.Message })
	return pins
}

// CommitPin makes the last Rewrite's trial last, for all requests that extend this one.
func (r *Request) CommitPin() {
	if r.trial.Pin == (Pin{}) || r.unsaved == nil {
		return
	}
	r.save()
	table := &r.engine.pins
	table.mu.Lock()
	defer table.mu.Unlock()
	if len(table.pins) == maxPins {
		table.pins = slices.Delete(table.pins, 0, 1)
	}
	table.pins = append(table.pins, storedPin{r.trial, r.history.ID(r.trial.Message), r.modelName})
}
