package savings

import (
	"math"
	"sync"
)

// summaryTokens is the size of the summary that a client has the model write.
// The median of 19 in Claude Code's recorded logs is 10.6 kB. The files that a
// client reads again afterwards are left out, which makes going direct look cheaper.
const summaryTokens = 3300

// historiesPerGeneration is how many long conversations are sure to be remembered.
const historiesPerGeneration = 4096

// clientHistories follows the compactions that clients would have made by
// themselves. Behind the proxy they make none, so their histories only grow.
type clientHistories struct {
	mu sync.Mutex
	// When the recent generation is full, it takes the place of the older one.
	recent, older map[conversation]clientHistory
}

type conversation struct {
	user, session, agent string
	head                 uint64
}

// clientHistory counts in the fold's estimated tokens, which do not drift from reply to reply.
type clientHistory struct {
	// dropped is what the client's compactions would have removed by now.
	dropped float64
	// compactedAt is the size of the whole history at the last of them.
	compactedAt int
}

// advance returns the size that a request would have had going direct. If the
// client would have compacted just before it, summarised is the size until then.
func (c *clientHistories) advance(r *request) (size, summarised float64) {
	whole := r.sent.total() + r.scale*float64(r.Fold.OriginalTokens-r.Fold.SentTokens)
	restart := r.head() + summaryTokens + r.keptByClient()
	trigger := r.trigger(restart)
	if whole <= trigger || r.scale == 0 {
		return whole, 0
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	key := conversation{r.User, r.Session, r.Agent, r.Fold.Conversation}
	history, known := c.get(key)
	size = whole - r.scale*history.dropped
	cycle := trigger - restart
	rewound := r.Fold.OriginalTokens < history.compactedAt
	skipped := size-r.added() > trigger+cycle
	if !known || rewound || skipped {
		// The earlier turns were not seen, so their compactions are placed evenly, and earn nothing.
		size = whole
		if past := whole - r.added() - trigger; past > 0 {
			size = restart + math.Mod(past, cycle) + r.added()
		}
		history = clientHistory{dropped: (whole - size) / r.scale, compactedAt: r.Fold.OriginalTokens}
	}
	if size > trigger {
		// A client summarises no more than the model takes.
		summarised = min(size, window(r.Row))
		size = restart
		history = clientHistory{dropped: (whole - size) / r.scale, compactedAt: r.Fold.OriginalTokens}
	}
	if Earns(r.Event) {
		c.put(key, history)
	}
	return size, summarised
}

// keptByClient is what the client's compaction would carry over as it is.
func (r *request) keptByClient() float64 {
	if r.ClientKeepsTurn {
		return r.added()
	}
	return 0
}

// trigger is the size past which the client compacts. An unknown client is
// taken to do so at the model's window, since it could not go on otherwise.
func (r *request) trigger(restart float64) float64 {
	trigger := window(r.Row)
	// A client that lets a larger request through does not compact where it was thought to.
	if known := float64(r.ClientTrigger); known > r.sent.total() {
		trigger = min(trigger, known)
	}
	return max(trigger, r.sent.total(), restart+summaryTokens)
}

func (c *clientHistories) get(key conversation) (clientHistory, bool) {
	history, known := c.recent[key]
	if !known {
		history, known = c.older[key]
	}
	return history, known
}

func (c *clientHistories) put(key conversation, history clientHistory) {
	if c.recent == nil || len(c.recent) >= historiesPerGeneration {
		c.older = c.recent
		c.recent = map[conversation]clientHistory{}
	}
	c.recent[key] = history
}
