package metrics

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/savings"
	"cliffproxy/summarize/models"
)

const (
	// maxUsers bounds the user label. Later users share otherUsers, which no
	// token can be named.
	maxUsers   = 200
	otherUsers = "(other)"
	none       = "none"
)

type seriesKey struct {
	user, model string
	dialect     *codec.Dialect
	outcome     fastproxy.Outcome
	reason      string
}

// series holds the counters of one kind of request, so that a request costs
// one look-up and not one per counter.
type series struct {
	requests, reason                     prometheus.Counter
	input, cacheRead, cacheWrite, output prometheus.Counter
	dollars                              prometheus.Counter
	saved, wouldSave                     *net
}

func (m *Metrics) seriesOf(e *fastproxy.Event) *series {
	key := seriesKey{e.User, modelLabel(e.Row), e.Dialect, e.Outcome, e.Reason}
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.series[key]
	if s != nil {
		return s
	}
	if !m.users[key.user] && len(m.users) >= maxUsers {
		key.user = otherUsers
	}
	m.users[key.user] = true
	if s = m.series[key]; s == nil {
		s = m.newSeries(key)
		m.series[key] = s
	}
	return s
}

func modelLabel(row *models.Model) string {
	if row == nil {
		return none
	}
	return row.Name
}

func (m *Metrics) newSeries(key seriesKey) *series {
	user, dialect := cmp.Or(key.user, none), none
	if key.dialect != nil {
		dialect = key.dialect.Name
	}
	s := &series{requests: m.requests.WithLabelValues(user, key.model, dialect, string(key.outcome))}
	if key.reason != "" {
		s.reason = m.reasons.WithLabelValues(string(key.outcome), key.reason)
	}
	if key.model == none {
		return s
	}
	s.input = m.tokens.WithLabelValues(user, key.model, "input")
	s.cacheRead = m.tokens.WithLabelValues(user, key.model, "cache_read")
	s.cacheWrite = m.tokens.WithLabelValues(user, key.model, "cache_write")
	s.output = m.tokens.WithLabelValues(user, key.model, "output")
	s.dollars = m.dollars.WithLabelValues(user, key.model)
	s.saved = m.saved.with(user, key.model)
	if key.outcome == fastproxy.Shadowed {
		s.wouldSave = m.wouldSave.with(user, key.model)
	}
	return s
}

func (s *series) record(f *savings.Figures) {
	s.requests.Inc()
	if s.reason != nil {
		s.reason.Inc()
	}
	if s.input == nil {
		return
	}
	add(s.input, float64(f.Usage.Input))
	add(s.cacheRead, float64(f.Usage.CacheRead))
	add(s.cacheWrite, float64(f.Usage.CacheWrite))
	add(s.output, float64(f.Usage.Output))
	add(s.dollars, f.Sent.USD)
	s.saved.record(&f.Saved)
	if s.wouldSave != nil {
		s.wouldSave.record(&f.WouldSave)
	}
}

// add leaves out what is not positive: a counter panics at a negative step.
func add(c prometheus.Counter, n float64) {
	if n > 0 {
		c.Add(n)
	}
}

// net keeps a saving, which can fall, as counters, which cannot: it is what
// was saved less what was extra.
type net struct{ savedTokens, extraTokens, savedDollars, extraDollars prometheus.Counter }

type netVecs struct{ savedTokens, extraTokens, savedDollars, extraDollars *prometheus.CounterVec }

func (v netVecs) with(labels ...string) *net {
	return &net{
		v.savedTokens.WithLabelValues(labels...), v.extraTokens.WithLabelValues(labels...),
		v.savedDollars.WithLabelValues(labels...), v.extraDollars.WithLabelValues(labels...),
	}
}

func (n *net) record(a *savings.Amount) {
	add(n.savedTokens, float64(a.Tokens))
	add(n.extraTokens, -float64(a.Tokens))
	add(n.savedDollars, a.USD)
	add(n.extraDollars, -a.USD)
}
