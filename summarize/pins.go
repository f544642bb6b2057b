package summarize

import (
	"slices"

	"cliffproxy/codec"
)

// Outline tells a store of pins which history a request has, without parsing it.
// Its hashes are the same in every process that opens the request with the same seed.
type Outline interface {
	Len() int
	Role(message int) codec.Role
	// Hash stands for one message, and Prefix for a message with all before it.
	Hash(message int) uint64
	Prefix(message int) uint64
	Envelope() *codec.Envelope
}

// Outline describes the request that has been read.
func (r *Request) Outline() Outline { return &r.history }

// AddPin tells the request of a pin on its history. Pins on one message apply in the order given.
func (r *Request) AddPin(pin PlacedPin) { r.pins = insertPin(r.pins, pin) }

func insertPin(pins []PlacedPin, pin PlacedPin) []PlacedPin {
	at := len(pins)
	for at > 0 && pins[at-1].Message > pin.Message {
		at--
	}
	return slices.Insert(pins, at, pin)
}

// pinsWith lists the pins on the request's history, and the trial, in order.
func (r *Request) pinsWith(trial Pin) []PlacedPin {
	r.trial = PlacedPin{Pin: trial, Message: r.history.Len() - 1}
	if trial == (Pin{}) {
		return r.pins
	}
	// A request that ends in the model's own words has its last boundary before them.
	for !trial.DropThinking && r.trial.Message > 0 && r.history.Role(r.trial.Message) == codec.Model {
		r.trial.Message--
	}
	return insertPin(slices.Clone(r.pins), r.trial)
}

// CommitPin makes the last Rewrite's trial one of the request's pins, and returns
// it. The engine keeps no pin: the caller adds it to the requests that extend this one.
func (r *Request) CommitPin() (pin PlacedPin, committed bool) {
	if r.trial.Pin == (Pin{}) || r.unsaved == nil {
		return PlacedPin{}, false
	}
	pin = r.trial
	r.trial = PlacedPin{}
	r.AddPin(pin)
	return pin, true
}

// pinsBefore returns those of the ordered pins that a fold of so many messages applies.
func pinsBefore(pins []PlacedPin, messages int) []PlacedPin {
	for len(pins) > 0 && pins[len(pins)-1].Message >= messages {
		pins = pins[:len(pins)-1]
	}
	return pins
}
