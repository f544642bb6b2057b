package summarize

import "cliffproxy/codec"

const hourSeconds = 60 * 60

// CacheSeconds is how long the provider keeps this request in its cache, or 0
// if that is not known.
func (r *Request) CacheSeconds() float64 {
	// Other vendors take the same markers and options, and go by rules of their own.
	if r.model.CacheSecondsFixed || r.model.CacheSeconds == 0 {
		return r.model.CacheSeconds
	}
	asked := r.history.Envelope().Caching.AskedSeconds
	if r.hourMarkers() {
		asked = hourSeconds
	}
	return max(r.model.CacheSeconds, float64(asked))
}

// hourMarkers reports whether the markers ask that the messages be kept for an hour.
func (r *Request) hourMarkers() bool {
	caching := &r.history.Envelope().Caching
	markers := r.history.Markers().Plus(caching.TopMarker)
	if markers.Count == 0 {
		return caching.PreambleMarkers.Hour
	}
	return markers.Hour
}

// hourCache reports whether the request asks for the longer lifetime, whose writes cost more.
func (r *Request) hourCache() bool {
	return r.hourMarkers() || r.history.Envelope().Caching.PaysForLonger
}

// hasFreeMarker reports whether the request uses markers and could take one more.
func (r *Request) hasFreeMarker() bool {
	caching := &r.history.Envelope().Caching
	all := r.history.Markers().Plus(caching.TopMarker).Plus(caching.PreambleMarkers)
	// The added marker would ask for an hour, which a provider refuses after a shorter one.
	mayBreakOrder := all.Short && r.hourCache()
	return r.dialect.Breakpoints && all.Count > 0 && all.Count < codec.MaxMarkers && !mayBreakOrder
}
