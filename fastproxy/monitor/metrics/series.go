package metrics

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/savings"
)

const (
	// maxUsers bounds the user label. Later users share otherUsers, which no
	// token can be named.
	maxUsers   = 200
	otherUsers = "(other)"
	none       = "none"
)

// recordFigures counts a request in the series of its user and model.
func (m *Metrics) recordFigures(e *fastproxy.Event, f *savings.Figures) {
	user := m.userLabel(e.User)
	model, dialect := none, none
	if e.Row != nil {
		model = e.Row.Name
	}
	if e.Dialect != nil {
		dialect = e.Dialect.Name
	}
	m.requests.WithLabelValues(user, model, dialect, string(e.Outcome)).Inc()
	if e.Reason != "" {
		m.reasons.WithLabelValues(string(e.Outcome), e.Reason).Inc()
	}
	m.recordHealth(e, user, model)
	if e.Row == nil {
		return
	}
	add(m.tokens, f.Usage.Input, user, model, "input")
	add(m.tokens, f.Usage.CacheRead, user, model, "cache_read")
	add(m.tokens, f.Usage.CacheWrite, user, model, "cache_write")
	add(m.tokens, f.Usage.Output, user, model, "output")
	add(m.dollars, f.Sent.USD, user, model)
	m.recordSpending(f, user, model)
	m.saved.record(f.Saved, user, model)
	if e.Outcome == fastproxy.Shadowed {
		m.wouldSave.record(f.WouldSave, user, model)
	}
}

func (m *Metrics) recordSpending(f *savings.Figures, user, model string) {
	add(m.outputDollars, f.Output.USD, user, model)
	add(m.preamble, f.Spent.Preamble, user, model)
	add(m.spent, f.Spent.CacheReads, user, model, "cache_read")
	add(m.spent, f.Spent.NewInput, user, model, "new_input")
	add(m.spent, f.Output.USD, user, model, "output")
	if f.Unpriced > 0 {
		add(m.unpriced, f.Unpriced, user, model)
	}
	for _, cause := range f.Spent.Misses.Causes() {
		if cause.Requests > 0 {
			add(m.spent, cause.USD, user, model, "cache_miss")
			add(m.misses, cause.Requests, user, model, cause.Name)
			add(m.missDollars, cause.USD, user, model, cause.Name)
		}
	}
}

// recordHealth leaves out errors on other paths, where clients probe for what a provider may lack.
func (m *Metrics) recordHealth(e *fastproxy.Event, user, model string) {
	if failure := e.ProviderError(); failure != "" && e.Dialect != nil {
		m.providerErrors.WithLabelValues(e.Upstream, user, model, failure).Inc()
	}
	for _, quota := range e.Quota {
		if quota.Span != "" {
			m.quotaUsed.WithLabelValues(e.Upstream, user, quota.Span).Set(quota.UsedPercent / 100)
		}
		if !quota.Resets.IsZero() {
			m.quotaResets.WithLabelValues(e.Upstream, user, quota.Span).Set(float64(quota.Resets.Unix()))
		}
	}
}

func (m *Metrics) userLabel(user string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.users[user] && len(m.users) >= maxUsers {
		return otherUsers
	}
	m.users[user] = true
	return cmp.Or(user, none)
}

// add counts a negative step as 0, since a counter cannot fall. The series
// appears all the same, so that a query can subtract it.
func add[N int | float64](counters *prometheus.CounterVec, n N, labels ...string) {
	counters.WithLabelValues(labels...).Add(float64(max(n, 0)))
}

// netSaving keeps a saving, which can fall, as counters, which cannot: it is
// what was saved less what was extra.
type netSaving struct{ savedTokens, extraTokens, savedDollars, extraDollars *prometheus.CounterVec }

func (n netSaving) record(a savings.Amount, labels ...string) {
	add(n.savedTokens, a.Tokens, labels...)
	add(n.extraTokens, -a.Tokens, labels...)
	add(n.savedDollars, a.USD, labels...)
	add(n.extraDollars, -a.USD, labels...)
}
