package pins

import (
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

// outline finds the places in a history by which a session is known.
type outline struct{ summarize.Outline }

// anchor returns the last of the model's messages before end or, if there is
// none, the last message before end. That is -1 where end is 0.
func (o outline) anchor(end int) int {
	for i := end - 1; i >= 0; i-- {
		if o.Role(i) == codec.Model {
			return i
		}
	}
	return end - 1
}

// anchorBefore returns the anchor of the request that the model answered with
// the given message, or -1 if the model has yet to speak.
func (o outline) anchorBefore(anchor int) int {
	if o.Role(anchor) != codec.Model {
		return -1
	}
	start := anchor
	for start > 0 && (o.Role(start-1) == codec.Model || o.Role(start-1) == codec.Aside) {
		start--
	}
	return o.anchor(start)
}

// nextBoundary returns the last message before the model next speaks after the given one.
func (o outline) nextBoundary(message int) int {
	for message+1 < o.Len() && o.Role(message+1) != codec.Model {
		message++
	}
	return message
}

// tail hashes a message and the two before it. One alone, such as "Done.", could be any session's.
func (o outline) tail(message int) (hash uint64) {
	for i := max(message-2, 0); i <= message; i++ {
		hash = chain(hash, o.Hash(i))
	}
	return hash
}

// has reports whether the history up to a message is the one with the given hash.
func (o outline) has(message int32, prefix uint64) bool {
	return message >= 0 && int(message) < o.Len() && o.Prefix(int(message)) == prefix
}

// systemHash covers the system prompt, also where that is the history's first messages.
func (o outline) systemHash(seed uint64) uint64 {
	hash := chain(seed, o.Envelope().Caching.SystemHash)
	for i := 0; i < o.Len() && o.Role(i) == codec.System; i++ {
		hash = chain(hash, o.Hash(i))
	}
	return hash
}

// lastEarlyMessage returns the end of the history's first eighth, or of its head
// if that is later. Once the session is compacted only the head goes upstream
// as it came, so a change to what follows may leave the cache whole.
func (o outline) lastEarlyMessage(compacted bool) int {
	headEnd := o.nextBoundary(0)
	if compacted {
		return headEnd
	}
	return max(headEnd, o.Len()/8)
}
