package savings

import "math"

// summaryTokens is the size of the summary that a client has the model write.
// The median of 19 in Claude Code's recorded logs is 10.6 kB. The files that a
// client reads again afterwards are left out, which makes going direct look cheaper.
const summaryTokens = 3300

// clientHistory follows the compactions that a client would have made by itself.
// Behind the proxy it makes none, so its history only grows. The counts are
// in the fold's estimated tokens, which do not drift from reply to reply.
type clientHistory struct {
	// dropped is what the client's compactions would have removed by now.
	dropped float64
	// compactedAt is the size of the whole history at the last of them.
	compactedAt int
}

// directSize returns the size that a request would have had going direct. If the
// client would have compacted just before it, summarised is the size until then.
func (s *Estimator) directSize(r *request) (size, summarised float64) {
	whole := r.sent.total() + r.scale*float64(r.Fold.OriginalTokens-r.Fold.SentTokens)
	restart := r.head() + summaryTokens + r.keptByClient()
	trigger := r.trigger(restart)
	if whole <= trigger || r.scale == 0 {
		return whole, 0
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	key := r.conversation()
	history, known := s.histories.Get(key)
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
		s.histories.Put(key, history, keptConversations)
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
