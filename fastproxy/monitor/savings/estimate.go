package savings

import (
	"sync"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/internal/recent"
	"cliffproxy/fastproxy/pins"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

const (
	// largestWindow stands in for an unknown window. Behind the proxy a raw
	// history grows without limit, and no model would have taken all of it.
	largestWindow = 1_000_000
	// MaxScale bounds reported tokens per estimated token. More than that is
	// no tokenizer's doing: server-side tools bill the prompt once per step.
	MaxScale = 1.5
	// minCacheable is the shortest prefix that providers cache.
	minCacheable = 1024
	// tolerance is the share by which an estimate may be off before a cache counts as missed or as held.
	tolerance = 0.1
	// keptConversations is how many of the latest conversations are sure to be remembered.
	keptConversations = 4096
)

// Estimator works out the figures of requests. It is safe for concurrent use,
// and the zero Estimator is ready.
type Estimator struct {
	mu        sync.Mutex
	histories recent.Map[conversation, clientHistory]
	// removed is the estimated tokens that each conversation's last request went without.
	removed recent.Map[conversation, int]
}

type conversation struct {
	user, session, agent string
	head                 uint64
}

func (r *request) conversation() conversation {
	return conversation{r.User, r.Session, r.Agent, r.Fold.Conversation}
}

// Of works out one request's figures.
func (s *Estimator) Of(e *fastproxy.Event) Figures {
	f := s.estimate(e)
	f.CountHeldOut(e.Group, e.Outcome)
	return f
}

func (s *Estimator) estimate(e *fastproxy.Event) Figures {
	f := Figures{Requests: 1, Usage: e.Usage}
	if e.ProviderError() != "" {
		f.ProviderErrors = 1
	}
	if !billed(e) {
		return f
	}
	if e.Row.InputPrice == 0 {
		f.Unpriced = 1
	}
	if e.Usage.Prompt() == 0 {
		f.Unreported = 1
	}
	r := newRequest(e)
	s.compareWithLast(&r)
	f.Sent, f.Output = r.bill()
	f.Spent = r.spending(f.Sent, f.Output)

	switch {
	case e.Fold.SentTokens == 0 || e.Fold.OriginalTokens == 0:
	case Earns(e):
		f.Saved, f.ClientCompaction = s.saving(&r)
	case r.rewritten:
		// A broken stream earns nothing, but its cache miss was still paid for.
		if saved, _ := s.saving(&r); saved.Cost < 0 && r.madeCut() {
			f.Saved = Amount{Cost: saved.Cost, USD: saved.USD}
		}
	case e.Outcome == fastproxy.Shadowed && Answered(e) && e.Fold.SentTokens != e.Fold.OriginalTokens:
		f.WouldSave = r.difference(e.Fold.Removed.Total(), r.sent, r.folded())
	}
	return f
}

// compareWithLast finds out whether the earlier turns went out as they did the last
// time. Under another threshold or mode they do not, though the fold reports no cut.
func (s *Estimator) compareWithLast(r *request) {
	if r.Fold.Turns == 0 {
		return
	}
	var removed, removedEarlier int
	if r.rewritten {
		removed = r.Fold.OriginalTokens - r.Fold.SentTokens
		removedEarlier = r.Fold.OriginalTokens - r.Fold.NewTokens - r.Fold.CachedTokens
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	last, seen := s.removed.Get(r.conversation())
	s.removed.Put(r.conversation(), removed, keptConversations)
	r.joined = !seen || r.Cache == pins.Finding{}
	differs := max(removedEarlier-last, last-removedEarlier) >= minCacheable
	r.refolded = seen && differs && r.missed() && r.Cache.Changed == pins.Changes{}
}

// saving is going direct, less what was sent. It includes the request by which
// the client would have compacted first, which it also returns alone.
func (s *Estimator) saving(r *request) (saved Amount, compaction Charge) {
	size, summarised := s.directSize(r)
	chars := r.BytesIn - r.BytesOut
	if summarised == 0 {
		return r.difference(chars, r.direct(size), r.sent), Charge{}
	}
	history := r.direct(summarised)
	// Claude Code leaves its last turn out of this request, but marks the cache a turn
	// early. So about one turn is fresh whether or not the client keeps the last.
	history = split(history.total()-r.keptByClient(), history.fresh)
	extra := r.amount(0, history, prompt{}).plusPrice(r.output(summaryTokens, history))
	// Only the system prompt and the tools stay cached, if anything is.
	restart := split(size, size-r.scale*float64(r.Fold.PreambleTokens))
	if r.uncached() {
		restart = prompt{fresh: size}
	}
	return r.difference(chars, restart, r.sent).plus(extra), Charge{extra.Tokens, extra.Cost, extra.USD}
}

// Earns reports whether what the rules removed from a request counts: it was
// rewritten, and the model answered it.
func Earns(e *fastproxy.Event) bool { return e.Outcome == fastproxy.Rewritten && Answered(e) }

// CutOf returns the cut that a request made. A token count or a failed try
// sees the same cut as the request that follows it, and does not count.
func CutOf(e *fastproxy.Event) summarize.Cut {
	if Earns(e) {
		return e.Fold.Cut
	}
	return summarize.NoCut
}

// billed reports whether the provider charges for a request.
func billed(e *fastproxy.Event) bool {
	return e.Row != nil && e.Purpose != codec.CountTokens && (e.Usage.Prompt() > 0 || Answered(e))
}

// Answered reports whether the model gave a whole reply.
func Answered(e *fastproxy.Event) bool {
	return e.Status/100 == 2 && e.Outcome != fastproxy.Failed && e.Purpose != codec.CountTokens
}

// prompt is a request's tokens: those read from the cache, and the others.
type prompt struct{ read, fresh float64 }

func (p prompt) total() float64 { return p.read + p.fresh }

// split returns a prompt of the given size, as much of it fresh as fits.
func split(size, fresh float64) prompt {
	fresh = max(0, min(fresh, size))
	return prompt{read: size - fresh, fresh: fresh}
}

// request is an event, with what went upstream measured in the provider's tokens.
type request struct {
	*fastproxy.Event
	// rewritten is set if the folded body went upstream, and not the original.
	rewritten bool
	// joined is set if this proxy has not seen the turn before, which may have gone out in
	// another form. refolded is set if it is known to have, and the cache missed.
	joined, refolded bool
	// billed is the reported usage, or a guess at it.
	billed codec.Usage
	sent   prompt
	// scale is the provider's tokens for each that the fold estimates.
	scale float64
	// repeated is the part of sent that the turn before sent too, and novel the rest.
	repeated, novel float64
}

func newRequest(e *fastproxy.Event) request {
	r := request{Event: e, billed: e.Usage}
	r.rewritten = e.Outcome == fastproxy.Rewritten || e.Outcome == fastproxy.Failed && e.BytesOut != e.BytesIn
	size := e.Fold.OriginalTokens
	repeated := size - e.Fold.NewTokens
	if r.rewritten {
		size = e.Fold.SentTokens
		repeated = e.Fold.CachedTokens
	}
	// A Chat stream reports no usage unless the client asks. The guess is that the cache held.
	if e.Usage.Prompt() == 0 {
		r.billed = codec.Usage{CacheRead: repeated, Input: size - repeated}
		if e.Dialect.Breakpoints {
			r.billed = codec.Usage{CacheRead: repeated, CacheWrite: size - repeated}
		}
	}
	r.sent = prompt{read: float64(r.billed.CacheRead), fresh: float64(r.billed.Input + r.billed.CacheWrite)}
	r.scale = min(r.sent.total()/float64(max(size, 1)), MaxScale)
	r.repeated = r.scale * float64(repeated)
	r.novel = r.scale * float64(size-repeated)
	return r
}

// added is what the last turn added to the history as it came.
func (r *request) added() float64 { return r.scale * float64(r.Fold.NewTokens) }

func (r *request) head() float64 { return r.scale * float64(r.Fold.HeadTokens) }

// madeCut reports whether the proxy changed something that it had sent before.
func (r *request) madeCut() bool {
	return r.rewritten && r.Fold.Cut != summarize.NoCut || len(r.Recoveries) > 0 || r.refolded
}

// missed reports whether the cache had lost some of what the request repeated.
func (r *request) missed() bool { return r.sent.read < (1-tolerance)*r.repeated }

// held reports whether the session's own cache was there. The head proves
// nothing, since other sessions keep that warm.
func (r *request) held() bool { return r.sent.read > (1+tolerance)*r.head() }

// uncached reports whether the reply shows that nothing is cached at all.
func (r *request) uncached() bool {
	return r.billed.CacheRead+r.billed.CacheWrite == 0 && (r.repeated >= minCacheable || r.Dialect.Breakpoints)
}

// coldOdds is the chance, from 0 to 1, that the cache was gone whatever the proxy did.
func (r *request) coldOdds() float64 {
	if r.held() {
		return 0
	}
	return float64(r.Cache.ColdPercent) / 100
}

// direct splits a history of the given size as the cache would have, had it gone as it came.
func (r *request) direct(size float64) prompt {
	switch {
	case r.uncached():
		return prompt{fresh: size}
	case r.madeCut(), r.joined && r.missed():
		// The miss is the proxy's own doing, unless the cache was gone anyway.
		odds := r.coldOdds()
		return split(size, odds*(size-r.sent.read)+(1-odds)*r.added())
	case r.missed() && !r.held():
		return split(size, size-r.sent.read)
	}
	return split(size, r.sent.fresh+r.added()-r.novel)
}

// folded estimates the folded request from the original that was sent.
func (r *request) folded() prompt {
	fold := &r.Fold
	size := r.sent.total() - r.scale*float64(fold.OriginalTokens-fold.SentTokens)
	if r.missed() {
		return split(size, size-r.sent.read)
	}
	return split(size, r.sent.fresh+r.scale*float64(fold.SentTokens-fold.CachedTokens-fold.NewTokens))
}

func window(m *models.Model) float64 {
	if m.Window > 0 {
		return float64(m.Window)
	}
	return largestWindow
}
