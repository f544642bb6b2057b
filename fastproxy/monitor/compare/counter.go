package compare

import (
	"hash/maphash"
	"sync"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/internal/recent"
	"cliffproxy/fastproxy/monitor/savings"
)

// keptFacts is how many of the latest facts are sure to be remembered. A turn adds about two.
const keptFacts = 1 << 18

// Counter counts what is new in each request. It remembers what a thread has done, and does not
// look that up in the request: a client that compacts by itself forgets it, and only the
// control group's clients do. It is safe for concurrent use, and the zero Counter is ready.
type Counter struct {
	mu    sync.Mutex
	facts recent.Map[uint64, struct{}]
}

// fact is something that has happened in a thread.
type fact struct {
	user, session, agent string
	kind                 factKind
	about                uint64
}

type factKind uint8

const (
	sawTurn factKind = iota
	sawPrompt
	sawRead
	sawAnyTurn
	sawAnyPrompt
)

var factSeed = maphash.MakeSeed()

// Entry returns a request's part in the comparison, which is zero if it has none. A turn
// counts once, when it is first answered, however often it is sent.
func (c *Counter) Entry(e *fastproxy.Event) Entry {
	entry := Entry{Group: e.Group, Percent: float64(e.Holdout)}
	if e.Group == "" || !savings.Answered(e) {
		return entry
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	turn := &e.Activity
	if c.isNewPrompt(e) {
		entry.Prompts = 1
		entry.Start = turn.Output == 0
	}
	if turn.Output == 0 {
		return entry
	}
	c.learn(e, sawAnyTurn, 0)
	if !c.learn(e, sawTurn, turn.Output) {
		return entry
	}
	entry.FailedEdits = turn.FailedEdits
	entry.Recalls = turn.Recalls
	for _, read := range turn.Reads {
		if !c.learn(e, sawRead, read) {
			entry.Rereads++
		}
	}
	return entry
}

func (c *Counter) isNewPrompt(e *fastproxy.Event) bool {
	turn := &e.Activity
	// A subagent's prompts are written by a model.
	if turn.Prompt == 0 || e.Agent != "" || !c.learn(e, sawPrompt, turn.Prompt) {
		return false
	}
	isFirst := c.learn(e, sawAnyPrompt, 0)
	// A session's opening prompt also comes in a request for a title, before or after the real one.
	_, hadTurn := c.facts.Get(keyOf(e, sawAnyTurn, 0))
	startsAfresh := turn.HasTools && hadTurn
	return isFirst || turn.Output != 0 || startsAfresh
}

func keyOf(e *fastproxy.Event, kind factKind, about uint64) uint64 {
	return maphash.Comparable(factSeed, fact{e.User, e.Session, e.Agent, kind, about})
}

// learn remembers a fact, and reports whether it is new.
func (c *Counter) learn(e *fastproxy.Event, kind factKind, about uint64) bool {
	key := keyOf(e, kind, about)
	_, known := c.facts.Get(key)
	c.facts.Put(key, struct{}{}, keptFacts)
	return !known
}
