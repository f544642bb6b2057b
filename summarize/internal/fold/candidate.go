package fold

import (
	"math"
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/settings"
)

// candidate is a block that a trim could make smaller.
type candidate struct {
	at blockRef
	// source is the result whose text it shows: itself, or the read that it is a stub for.
	source blockRef
	call   blockRef
	// key is equal for the results of calls that ask for the same thing.
	key  uint64
	turn int
	// tokens and chars are its size as it goes out, less what must stay.
	tokens, chars int
	// instructionBytes is the length of the client's instructions in it, which must stay.
	instructionBytes int
	// rulesApplied counts the trimRules that can take nothing more from it.
	rulesApplied uint8

	isThinking, hasMedia, hasRecalled, cleaned, superseded bool
}

// takeResult cleans or restores a result at first sight, and makes it a candidate.
func (f *fold) takeResult(at blockRef) {
	m := f.liveMessage(at.message)
	b := f.block(at)
	call, callAt := f.callFor(at)
	if callAt != noCall && (m.callMessage < 0 || callAt.message < m.callMessage) {
		m.callMessage = callAt.message
	}
	if f.quoteIfOrphaned(m) || !b.Editable {
		return
	}

	output, reminders := agents.CutReminders(b.Text)
	c := candidate{at: at, source: at, call: callAt, key: call.Key(), turn: f.turn, hasMedia: len(b.Media) > 0}
	for reminder := range agents.Lasting(reminders) {
		c.instructionBytes += len(reminder)
	}
	if call.Kind == agents.Read && agents.IsStub(output) {
		f.takeStub(c)
		return
	}
	if agents.HasContent(call, b, output) {
		f.supersede(&c)
	}
	shown := output
	if call.MayBeCleaned(f.settings.KeepTools) {
		shown = filter.New(f.settings, &f.removed).Clean(output, b.Text)
		c.cleaned = shown != output
	}
	if call.Kind == agents.Shell && !b.Continued {
		recalled, references := f.recall(call, at.message)
		shown += recalled
		c.hasRecalled = references > 0
		f.last.recalls += references
	}
	if shown != output {
		f.edit(at, codec.SetText, shown+reminders)
	}
	holdsState := m.carry != codec.CarryNothing && b.UnreadBytes > 0
	if !holdsState && !call.KeptWhole(f.settings.KeepTools) && !agents.IsRefusal(b) {
		f.addCandidate(c, shown)
	}
}

func (f *fold) addCandidate(c candidate, shown string) {
	c.chars = codec.CountChars(shown)
	c.tokens = f.scale.Text(len(shown)) + f.scale.Media(f.block(c.at).Media)
	if f.settings.Trim == settings.TrimNever || !f.canShrink(&c) {
		return
	}
	i, _ := slices.BinarySearchFunc(f.candidates, c.at.message+1, func(c candidate, message int) int { return c.at.message - message })
	f.candidates = slices.Insert(f.candidates, i, c)
}

// canShrink reports whether some rule could yet take anything from a result.
func (f *fold) canShrink(c *candidate) bool {
	mayBeSuperseded := c.superseded || c.key != 0 && c.rulesApplied == 0
	_, found := f.dueRule(c, condition{age: math.MaxInt, superseded: mayBeSuperseded})
	return found
}

// supersede marks the earlier results of the same call as newer's.
func (f *fold) supersede(newer *candidate) {
	if newer.key == 0 {
		return
	}
	for i := range f.candidates {
		c := &f.candidates[i]
		if c.key == newer.key && c.call != newer.call && c.at.message <= newer.at.message {
			c.superseded = true
		}
	}
	f.stubs = slices.DeleteFunc(f.stubs, func(c candidate) bool { return c.key == newer.key })
}

// forget drops blocks from the lists of what a cut may change.
func (f *fold) forget(gone func(candidate) bool) {
	f.candidates = slices.DeleteFunc(f.candidates, gone)
	f.stubs = slices.DeleteFunc(f.stubs, gone)
	f.filledStubs = slices.DeleteFunc(f.filledStubs, gone)
}
