package pins

import (
	"time"
)

// Finding is what was known of the provider's cache when a request came. It is
// zero for a session whose last request is not known.
type Finding struct {
	// Pause is the time since the cache was last used, and Lifetime how long it was
	// to last from then, or 0 if that is not known.
	Pause, Lifetime time.Duration
	// Changed is what the client has changed since the session's last request.
	Changed Changes
	// ColdPercent is the odds, from 0 to 100, that the cache was gone.
	ColdPercent int
}

// Changes lists the changes that break a cache. History is any change to a
// message before the last turn, though only an early one makes the cache cold.
type Changes struct{ Model, System, Tools, History bool }

const certain = 100

// marginShare is the part of a lifetime, one in so many, that is allowed for the
// provider's clock to have started later than ours.
const marginShare = 50

// expiryPercent is the odds that a cache is gone after a pause.
func expiryPercent(pause, lifetime time.Duration, byChance bool) int {
	// In recorded logs of OpenAI's five-minute cache, half of the pauses of 5 to 10
	// minutes missed, five in six of those up to an hour, and 98% beyond.
	switch {
	case lifetime == 0 || pause <= lifetime+lifetime/marginShare:
		return 0
	case !byChance:
		return certain
	case pause <= 2*lifetime:
		return 50
	case pause <= 12*lifetime:
		return 83
	}
	return 98
}

// lastVisit finds the session's last request: an earlier one in this turn, or the one
// that the model last answered. An older one tells nothing, since the turns after
// it went another way, at unknown times. It returns the message at which it matched.
func (r *Request) lastVisit() (last *visit, message int) {
	visits := &r.store.visits
	anchors := []int{r.anchor, r.outline.anchorBefore(r.anchor)}
	if anchors[1] < 0 {
		anchors = anchors[:1]
	}
	for _, anchor := range anchors {
		if last := visits.get(r.outline.Prefix(anchor)); last != nil {
			return last, anchor
		}
	}
	for _, anchor := range anchors {
		if last := visits.get(r.outline.tail(anchor)); last != nil {
			return last, anchor
		}
	}
	return nil, 0
}

// examineCache sets the request's finding, and what its visit takes from
// it. It reports whether the session is known. When unsure, the cache is warm.
func (r *Request) examineCache() (known bool) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	r.Cache = Finding{}
	r.mayPin = false
	this := &r.visit
	this.Family = this.Prefix
	this.Lifetime = time.Duration(r.CacheSeconds() * float64(time.Second))
	last, message := r.lastVisit()
	if last == nil {
		return false
	}
	r.Cache = Finding{Pause: r.since(last), Lifetime: last.Lifetime, Changed: Changes{
		Model:   last.Setup.Model != this.Setup.Model,
		System:  last.Setup.System != this.Setup.System,
		Tools:   last.Setup.Tools != this.Setup.Tools,
		History: last.Prefix != r.outline.Prefix(message),
	}}
	this.Revised = r.Cache.Changed.History
	changedEarly := this.Revised && !r.outline.has(last.EarlyMessage, last.Early)

	// If these messages have also gone out with another model, prompt or tools, a pin
	// would be on that history too, and break a cache that may be warm.
	shared := last.Whole == this.Whole && last.Setup != this.Setup
	// A client that revises its history on every turn would lose the pin on the
	// next, and with the cut undone the cache would be written a second time.
	fleeting := last.Revised && this.Revised && !changedEarly
	r.mayPin = !shared && !fleeting
	if changedEarly {
		r.Cache.ColdPercent = certain
		return true
	}

	// A fork may have used the cache since, and one that the client left and came back to may still be there.
	this.Family = last.Family
	used := r.store.visits.get(this.cacheKey())
	if used == nil && last.Setup != this.Setup {
		r.Cache.ColdPercent = certain
		return true
	}
	if used != nil {
		r.examineExpiry(used)
	}
	return true
}

// examineExpiry goes by the latest visit to the cache that this request will use.
func (r *Request) examineExpiry(used *visit) {
	_, model := r.Model()
	r.Cache.Pause = r.since(used)
	r.Cache.Lifetime = used.Lifetime
	if model.CacheSecondsFixed {
		r.Cache.Lifetime = r.visit.Lifetime
	}
	r.Cache.ColdPercent = expiryPercent(r.Cache.Pause, r.Cache.Lifetime, model.CacheByChance)
	// What was written for an hour is still there after a request that asks for less.
	r.visit.Lifetime = max(r.visit.Lifetime, r.Cache.Lifetime-r.Cache.Pause)
}

func (r *Request) since(v *visit) time.Duration { return time.Duration(max(r.visit.Time-v.Time, 0)) }
