package summarize

import (
	"slices"
	"sync/atomic"

	"cliffproxy/codec"
)

// state is the fold after some number of messages. Once saved it is shared
// between requests and never changed: a request works on a clone, and
// replaces an entry instead of editing it. It holds no view of any body.
type state struct {
	// generation counts the clones that led to this state.
	generation int
	// sharesLists is set while earlier states hold the starts of live and
	// shrinkable, and roomTaken once a later one may append to them.
	sharesLists bool
	roomTaken   *atomic.Bool

	next int // messages folded
	turn int // the turn under way; the head is turn 0
	// inRun is set while model output is the last thing folded.
	inRun bool
	// answered is set once the turn has a tool result.
	answered bool
	// open counts the server-side calls that await their result.
	open int
	// atBoundary is set when the boundary after the last message has been decided.
	atBoundary bool
	// humanTurn is the last turn in which the human spoke, and closedTurn the
	// last that the model finished without a call.
	humanTurn, closedTurn int
	conversation          uint64

	// live lists the messages that go out: the head, what compactions have
	// carried, and from firstKept on the turns since.
	live      []*entry
	firstKept int
	summary   *summary
	// shrinkable lists what a trim could still make smaller, oldest first.
	shrinkable []candidate
	// settledPlan covers the first of them, while they and closedTurn stay as they are.
	settledPlan trimPlan
	// stubs lists the "file unchanged" results whose original is still whole.
	stubs []candidate
	// restored lists those that now show that original whole themselves.
	restored []candidate
	layout   layout
	changed  bool

	size     int // tokens to send
	original int // tokens as the client sent them
	budget   int
	// refused is set once the provider has found a request too large, and
	// mustCompact from then to the next boundary.
	refused, mustCompact bool
	account
	last tally

	removed            Removed
	trims, compactions int
	// sharedBytes is the memory behind the entries and the summary.
	sharedBytes int
}

// tally is what the last turn brought, for the report.
type tally struct {
	cut            Cut
	added, cached  int
	recalls        int
	removedEarlier Removed
}

// entry is one message that goes out.
type entry struct {
	// generation is that of the state that made the entry, and alone may change it.
	generation int

	index, turn int
	role        codec.Role
	keep        codec.Keep
	compaction  bool
	hasMedia    bool
	hasThinking bool
	// call is the earliest message whose call this one answers, or -1.
	call int
	// tokens and chars are its size as it goes out.
	tokens, chars int

	changes []change
	// splices makes the changes in the spelling that hashes to spelling.
	splices  []codec.Splice
	spelling uint64
	gone     bool
}

func (e *entry) change(block int) *change {
	if i, found := e.findChange(block); found {
		return &e.changes[i]
	}
	return nil
}

func (e *entry) findChange(block int) (int, bool) {
	return slices.BinarySearchFunc(e.changes, block, func(c change, block int) int { return c.Block - block })
}

func (e *entry) asUser() bool { return len(e.changes) > 0 && e.changes[0].Op == codec.AsUser }

func (s *state) cuts() int { return s.trims + s.compactions }

// clone returns a state to change. A session's next request mostly appends, so
// the first clone takes over the room at the ends of the long lists.
func (s *state) clone() *state {
	c := *s
	c.generation++
	c.sharesLists, c.roomTaken = true, new(atomic.Bool)
	if s.roomTaken.Swap(true) {
		c.live, c.shrinkable, c.layout.pieces = slices.Clip(s.live), slices.Clip(s.shrinkable), slices.Clip(s.layout.pieces)
	}
	c.stubs, c.restored = slices.Clone(s.stubs), slices.Clone(s.restored)
	return &c
}

// unshare must come before any change to live or shrinkable but an append.
func (s *state) unshare() {
	s.settledPlan = trimPlan{}
	if s.sharesLists {
		s.live, s.shrinkable, s.sharesLists = withRoom(s.live), withRoom(s.shrinkable), false
	}
}

// withRoom copies a list, with room for the next turns.
func withRoom[T any](list []T) []T { return append(make([]T, 0, len(list)+len(list)/8+8), list...) }

func (s *state) isLive(index int) bool {
	_, live := s.position(index)
	return live
}

// position finds a message in live.
func (s *state) position(index int) (int, bool) {
	if n := len(s.live) - 1; n >= 0 && s.live[n].index == index {
		return n, true
	}
	return slices.BinarySearchFunc(s.live, index, func(e *entry, index int) int { return e.index - index })
}
