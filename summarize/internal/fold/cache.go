package fold

import (
	"math"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/models"
)

// account estimates what the session has cost, in thousandths of a plain
// input token, with the proxy and without it.
type account struct {
	bill, directBill int
	// These describe the request that ended at the boundary before.
	sentTokens, originalTokens, messages int
	// editedFrom is the first message changed since then.
	editedFrom int
	// coldPercent is the odds that the provider's cache is gone at the next boundary.
	coldPercent int
}

// marker is the cache marker that the fold adds, where the client has left one
// free. A provider that caches only at markers can then resume there after a cut.
type marker struct {
	// at is the message that has it, and next the one that gets it after the boundary. Each may be noMarker.
	at, next int
	// tokens is the size of the request up to the marker.
	tokens int
	edit   codec.Edit
}

const noMarker = -1

// price is the cost of a request, of which some tokens are read from the cache and the rest written to it.
func (f *fold) price(tokens, cached int) int {
	if f.hourCache {
		return f.model.Cost(models.Tokens{Read: cached, WrittenHour: tokens - cached})
	}
	return f.model.Cost(models.Tokens{Read: cached, Written: tokens - cached})
}

// warm is the part of some cached tokens that can be expected to be there still.
func (f *fold) warm(cached int) int { return cached * (100 - f.account.coldPercent) / 100 }

// probablyCold reports whether the provider's cache is at least as likely to be gone as not.
func (f *fold) probablyCold() bool { return f.account.coldPercent >= 50 }

// cachedBefore is how many tokens the provider would still have cached if the
// given message were the first to change. Before is the request's size up to it.
func (f *fold) cachedBefore(message, before int) int {
	cached := min(before, f.account.sentTokens)
	switch {
	case message >= f.account.messages:
		cached = f.account.sentTokens
	case !f.dialect.Breakpoints:
	case f.marker.at != noMarker && message > f.marker.at:
		cached = f.marker.tokens
	default:
		cached = f.preambleTokens
	}
	return f.warm(cached)
}

// tokensBefore is the request's size up to a message.
func (f *fold) tokensBefore(message int) int {
	position, _ := f.position(message)
	tokens := f.preambleTokens + tokensOf(f.live[:position])
	if f.summary != nil && message > f.headLength && position >= f.firstKept {
		tokens += f.summary.Tokens
	}
	return tokens
}

// directPrice is what the request that ends here would cost with no proxy.
func (f *fold) directPrice() int { return f.price(f.originalTokens, f.warm(f.account.originalTokens)) }

// chargeRequest pays for the request that ends at this boundary.
func (f *fold) chargeRequest() {
	a := &f.account
	before := a.sentTokens
	if a.editedFrom < a.messages {
		before = f.tokensBefore(a.editedFrom)
	}
	f.last.newTokens = f.originalTokens - a.originalTokens
	f.last.cachedTokens = min(f.cachedBefore(a.editedFrom, before), f.tokens)
	a.bill += f.price(f.tokens, f.last.cachedTokens)
	a.directBill += f.directPrice()
	f.moveMarker()
	a.sentTokens = f.tokens
	a.originalTokens = f.originalTokens
	a.messages = f.next
	a.editedFrom = math.MaxInt
	a.coldPercent = 0
}

// moveMarker puts the marker where the next cut will probably start. A provider
// writes an entry only for what it has to process, so a marker is moved either to
// a place that this request writes anyway, or to the end of the request before.
func (f *fold) moveMarker() {
	m := &f.marker
	headEnd := f.headLength - 1
	switch {
	case !f.freeMarker || !f.dialect.Breakpoints || f.settings.Mode == settings.Off:
	case tokensOf(f.live[:f.headLength]) > f.budget/8:
		// Every compaction starts here, and would otherwise write a large head again.
		f.placeMarker(headEnd)
	case f.last.cut == NoCut:
		if m.next != noMarker {
			f.placeMarker(m.next)
		}
	case f.last.cachedTokens > f.preambleTokens:
		m.next = f.next - 1 // This request needs the marker where it is.
	default:
		f.placeMarker(f.settledEnd())
	}
}

// settledEnd returns the last message before the turns whose results a trim has yet to reach.
func (f *fold) settledEnd() int {
	end := noMarker
	for _, m := range f.live[f.firstKept:] {
		if m.role == codec.User && (end == noMarker || m.turn < f.turn-f.settings.StaleAge) {
			end = m.index
		}
	}
	return end
}

func (f *fold) placeMarker(message int) {
	f.marker = marker{at: noMarker, next: noMarker}
	if message == noMarker {
		return
	}
	blocks := f.history.Message(message).Blocks
	if last := len(blocks) - 1; last >= 0 && blocks[last].TakesMarker() {
		f.marker.at = message
		f.marker.edit = codec.Edit{Block: last, Op: codec.Mark}
		if f.hourCache {
			f.marker.edit.Op = codec.MarkForHour
		}
		f.marker.tokens = f.tokensBefore(message + 1)
		f.changed = true
	}
}
