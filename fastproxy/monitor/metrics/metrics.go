// Package metrics counts requests for Prometheus. No label holds text that a
// client chose: a model is its row in the model table, and a user a token's name.
package metrics

import (
	"fmt"
	"io"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/savings"
	"cliffproxy/summarize"
)

// ContentType names the format that Write writes.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Metrics is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	requests, tokens, dollars                *prometheus.CounterVec
	outputDollars, spent, preamble, unpriced *prometheus.CounterVec
	misses, missDollars, providerErrors      *prometheus.CounterVec
	quotaUsed, quotaResets                   *prometheus.GaugeVec
	saved, wouldSave                         netSaving
	reasons, recoveries                      *prometheus.CounterVec
	cuts                                     [summarize.Compaction + 1]prometheus.Counter
	ruleCuts, ruleChars                      [summarize.NumRules]prometheus.Counter
	added, firstByte                         prometheus.Histogram

	mu    sync.Mutex
	users map[string]bool
}

// New returns metrics that read their gauges from the given sources.
func New(sources Sources) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), users: map[string]bool{}}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(m.registry)
	sources.register(auto)
	m.registry.MustRegister(budgets(sources.Standings))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	net := func(prefix, note string) netSaving {
		return netSaving{
			counter(prefix+"saved_tokens_total", "Estimated input tokens saved, against a client that compacts by itself."+note, "user", "model"),
			counter(prefix+"extra_tokens_total", "Estimated input tokens sent beyond going direct."+note, "user", "model"),
			counter(prefix+"saved_dollars_total", "Estimated dollars saved, by the requests that saved any."+note, "user", "model"),
			counter(prefix+"extra_dollars_total", "Estimated dollars spent beyond going direct, as at a cut."+note, "user", "model"),
		}
	}

	m.requests = counter("cliff_requests_total", "Requests, by what the proxy did with them.", "user", "model", "dialect", "outcome")
	m.tokens = counter("cliff_tokens_total", "Tokens as the provider reported them. The kinds do not overlap.", "user", "model", "kind")
	m.dollars = counter("cliff_input_dollars_total", "The price of the input that was sent, with the cache.", "user", "model")
	m.outputDollars = counter("cliff_output_dollars_total", "The price of the output.", "user", "model")
	m.spent = counter("cliff_spent_dollars_total", "The whole bill, by what it paid for. The kinds do not overlap.", "user", "model", "kind")
	m.preamble = counter("cliff_system_and_tools_dollars_total", "The part of the input's price that paid for the system prompt and the tools.", "user", "model")
	m.unpriced = counter("cliff_unpriced_requests_total", "Requests that no dollars include, since their model has no known price.", "user", "model")
	m.misses = counter("cliff_cache_misses_total", "Requests that paid afresh for input that had been sent before.", "user", "model", "cause")
	m.missDollars = counter("cliff_cache_miss_dollars_total", "The price of that input.", "user", "model", "cause")
	m.providerErrors = counter("cliff_provider_errors_total", "Conversations that the upstream refused or failed.", "upstream", "user", "model", "error")
	gauge := func(name, help string) *prometheus.GaugeVec {
		return auto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"upstream", "user", "window"})
	}
	m.quotaUsed = gauge("cliff_quota_used_ratio", "The share of a subscription's allowance that is used, by the latest reply.")
	m.quotaResets = gauge("cliff_quota_reset_timestamp_seconds", "When that allowance is renewed.")
	m.saved = net("cliff_", "")
	m.wouldSave = net("cliff_shadow_", " What shadow mode would have done.")
	m.reasons = counter("cliff_reasons_total", "Requests that were left alone, refused or broken off, by the reason.", "outcome", "reason")
	m.recoveries = counter("cliff_recoveries_total", "Replays after a provider's refusal.", "kind", "result")

	cuts := counter("cliff_cuts_total", "Cuts made.", "kind")
	for _, cut := range []summarize.Cut{summarize.Trim, summarize.Compaction} {
		m.cuts[cut] = cuts.WithLabelValues(cut.String())
	}
	ruleCuts := counter("cliff_rule_cuts_total", "Turns at which a rule removed something.", "rule")
	ruleChars := counter("cliff_rule_removed_characters_total", "Characters removed by a rule, counted when they first go.", "rule")
	for rule := range summarize.NumRules {
		m.ruleCuts[rule] = ruleCuts.WithLabelValues(rule.String())
		m.ruleChars[rule] = ruleChars.WithLabelValues(rule.String())
	}

	m.added = auto.NewHistogram(prometheus.HistogramOpts{
		Name: "cliff_added_latency_seconds", Help: "From a conversation's last byte to the start of forwarding.",
		Buckets: []float64{25e-6, 50e-6, 100e-6, 250e-6, 500e-6, .001, .0025, .005, .01, .025, .05, .1, .25, 1},
	})
	m.firstByte = auto.NewHistogram(prometheus.HistogramOpts{
		Name: "cliff_first_byte_seconds", Help: "From the start of forwarding a conversation to the reply's headers.",
		Buckets: []float64{.01, .05, .1, .25, .5, 1, 2.5, 5, 10, 25, 60, 120, 300},
	})
	return m
}

// Record counts a request.
func (m *Metrics) Record(e *fastproxy.Event, f *savings.Figures) {
	m.recordFigures(e, f)
	for _, r := range e.Recoveries {
		result := "failed"
		if r.Worked {
			result = "worked"
		}
		m.recoveries.WithLabelValues(r.Kind, result).Inc()
	}
	if e.Dialect != nil && e.FirstByte > 0 {
		m.added.Observe(e.Added.Seconds())
		m.firstByte.Observe(e.FirstByte.Seconds())
	}
	if !savings.Earns(e) {
		return
	}
	if e.Fold.Cut != summarize.NoCut {
		m.cuts[e.Fold.Cut].Inc()
	}
	for rule, chars := range &e.Fold.JustRemoved {
		if chars > 0 {
			m.ruleCuts[rule].Inc()
			m.ruleChars[rule].Add(float64(chars))
		}
	}
}

// Write writes all metrics in Prometheus's text format.
func (m *Metrics) Write(w io.Writer) error {
	families, err := m.registry.Gather()
	if err != nil {
		return fmt.Errorf("gather metrics: %w", err)
	}
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return nil
}
