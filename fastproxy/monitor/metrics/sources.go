package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/policy"
	"cliffproxy/summarize"
)

// Sources are read at each scrape.
type Sources struct {
	Version     string
	OpenStreams func() int
	Trie        func() summarize.Stats
	Ledger      *ledger.Writer
	// DroppedLogLines is nil where the log drops none.
	DroppedLogLines func() uint64
	// Standings lists the users who have a cap.
	Standings func() []policy.Standing
}

func (s Sources) register(auto promauto.Factory) {
	gauge := func(name, help string, read func() int) {
		auto.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	counter := func(name, help string, read func() uint64) {
		auto.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}

	auto.NewGauge(prometheus.GaugeOpts{
		Name: "cliff_build_info", Help: "Always 1; the label holds the version.",
		ConstLabels: prometheus.Labels{"version": s.Version},
	}).Set(1)
	gauge("cliff_open_streams", "Replies that are being relayed.", s.OpenStreams)
	gauge("cliff_trie_bytes", "The size of the prefix trie.", func() int { return s.Trie().Bytes })
	gauge("cliff_trie_nodes", "Nodes in the prefix trie.", func() int { return s.Trie().Nodes })
	counter("cliff_trie_hits_total", "Messages recognised by their hash.", func() uint64 { return s.Trie().Hits })
	counter("cliff_trie_misses_total", "Messages that had to be parsed.", func() uint64 { return s.Trie().Misses })
	if s.DroppedLogLines != nil {
		counter("cliff_log_dropped_lines_total", "Log lines lost because nobody read the log, or it could not be written.", s.DroppedLogLines)
	}
	counter("cliff_ledger_dropped_rows_total", "Rows lost because the ledger could not be written.", s.Ledger.Dropped)
	gauge("cliff_ledger_failing", "1 while the ledger cannot be written.", func() int {
		if s.Ledger.Failing() {
			return 1
		}
		return 0
	})
}
