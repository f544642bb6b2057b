package pins

import (
	"time"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize"
)

// Caller is who sent a request, and where it goes.
type Caller struct {
	// User and Upstream say whose pins apply.
	User, Upstream string
	// Credentials keeps callers apart in the engine's memo. They rotate, so they are no part of a pin.
	Credentials []byte
}

// Request is a request in the engine, with its session's pins. Use it from one
// goroutine: Read, Fold, then Rewrite and KeepTrial for any recovery, Reached, Close.
type Request struct {
	*summarize.Request
	// Cache is set by Fold.
	Cache Finding

	store   *Store
	seed    uint64
	outline outline
	// anchor is the message at which the visit's prefix ends.
	anchor int
	// visit is this request, as the store will know it once it has reached the provider.
	visit visit
	// usesCache is set if the request reads and writes the cache at a known time.
	usesCache bool
	// mayPin is set if a cold pin here would do no harm.
	mayPin bool
}

// Open starts a request.
func (s *Store) Open(engine *summarize.Engine, d *codec.Dialect, caller Caller) *Request {
	seed := s.seed(caller.User, caller.Upstream)
	return &Request{Request: engine.OpenSeeded(d, caller.Credentials, seed), store: s, seed: seed}
}

// Fold rewrites a request under its session's pins. If the cache is cold and the
// fold takes that chance to cut, a new pin holds the cut from now on. With a zero
// time the cache is not looked at.
func (r *Request) Fold(settings *summarize.Settings, purpose codec.Purpose, now time.Time) (*summarize.Result, error) {
	r.describe(now)
	r.usesCache = purpose == codec.Generate && !now.IsZero()
	if !now.IsZero() {
		r.examineSession()
	}
	pinnedCold := r.addPins()

	coldPercent := r.Cache.ColdPercent
	if pinnedCold || !r.mayPin {
		coldPercent = 0
	}
	result, err := r.rewriteCold(settings, coldPercent)
	if err != nil {
		return nil, err
	}
	early := r.outline.lastEarlyMessage(result.Compactions > 0)
	r.visit.EarlyMessage = int32(early)
	r.visit.Early = r.outline.Prefix(early)
	return result, nil
}

// examineSession finds the state of the cache. Only an unknown session or a cold cache is
// worth waiting for the disk, since another proxy may have served the session meanwhile.
func (r *Request) examineSession() {
	known := r.examineCache()
	isNew := r.outline.Role(r.anchor) != codec.Model
	if !known && !isNew || r.Cache.ColdPercent > 0 || !r.store.loaded.Load() {
		caughtUp := r.store.catchUp()
		r.examineCache()
		if !caughtUp {
			r.Cache.ColdPercent = 0
		}
	}
	if !r.usesCache {
		r.Cache = Finding{}
	}
}

func (r *Request) describe(now time.Time) {
	r.outline = outline{r.Outline()}
	r.anchor = r.outline.anchor(r.outline.Len())
	model, _ := r.Model()
	r.visit = visit{
		Prefix: r.outline.Prefix(r.anchor),
		Tail:   r.outline.tail(r.anchor),
		Whole:  r.outline.Prefix(r.outline.Len() - 1),
		Setup: setup{
			Model:  xxh3.HashStringSeed(model, r.seed),
			System: r.outline.systemHash(r.seed),
			Tools:  chain(r.seed, r.outline.Envelope().Caching.ToolsHash),
		},
		Time: now.UnixNano(),
	}
}

// addPins hands the engine the pins on this history. It reports whether the last
// boundary is known to have been cold, as it is when a request is sent again.
func (r *Request) addPins() (pinnedCold bool) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	group := r.store.pins.groups[r.outline.Prefix(0)]
	for i := range group {
		p := &group[i]
		if !r.outline.has(p.Message, p.Prefix) {
			continue
		}
		placed := summarize.PlacedPin{Pin: p.lesson(r.visit.Setup.Model), Message: int(p.Message)}
		if p.AtNextBoundary {
			placed.Message = r.outline.nextBoundary(placed.Message)
		}
		r.AddPin(placed)
		pinnedCold = pinnedCold || p.ColdPercent > 0 && placed.Message == r.outline.Len()-1
		if p.use(r.visit.Time) {
			r.store.writePin(*p)
		}
	}
	return pinnedCold
}

// rewriteCold tries a cold pin, and keeps it only if the fold cuts there.
func (r *Request) rewriteCold(settings *summarize.Settings, coldPercent int) (*summarize.Result, error) {
	if coldPercent == 0 {
		return r.Rewrite(settings, summarize.Pin{})
	}
	result, err := r.Rewrite(settings, summarize.Pin{ColdPercent: coldPercent})
	if err != nil || result.Cut == summarize.NoCut {
		return r.Rewrite(settings, summarize.Pin{})
	}
	placed, _ := r.CommitPin()
	p := r.newPin(placed)
	// After a pause the cache was gone for whatever follows the model's last words, so
	// the cut holds if the human takes a prompt back. A change may be a side request's own.
	if r.Cache.Changed == (Changes{}) {
		p.Message = int32(r.anchor)
		p.Prefix = r.visit.Prefix
		p.AtNextBoundary = true
	}
	r.store.keepPin(p)
	return result, nil
}

func (r *Request) newPin(placed summarize.PlacedPin) pin {
	p := pin{
		First:   r.outline.Prefix(0),
		Prefix:  r.outline.Prefix(placed.Message),
		Message: int32(placed.Message),
		Model:   r.visit.Setup.Model,
		Made:    r.visit.Time,
		Used:    r.visit.Time,
	}
	p.setLesson(placed.Pin)
	return p
}

// KeepTrial makes the last Rewrite's trial last, for all requests that extend this one.
func (r *Request) KeepTrial() {
	placed, committed := r.CommitPin()
	if !committed {
		return
	}
	p := r.newPin(placed)
	p.Made++ // It applies after a cold pin that the same request has made.
	r.store.keepPin(p)
}

// Reached notes that the provider has, or may have, worked on the request. That
// starts the cache's clock, from the time that Fold was given.
func (r *Request) Reached() {
	if r.usesCache {
		r.store.keepVisit(r.visit)
	}
}
