package monitor

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func options(t testing.TB) Options {
	dir := t.TempDir()
	return Options{
		Engine:     summarize.New(must(models.New()), summarize.DefaultStoreBytes),
		LedgerPath: filepath.Join(dir, "ledger.jsonl"), TokensPath: filepath.Join(dir, "tokens.json"),
	}
}

func start(t testing.TB, o Options) *Monitor {
	m := must(New(o))
	t.Cleanup(m.Close)
	return m
}

func event() *fastproxy.Event {
	return &fastproxy.Event{
		Start: time.Now(), User: "web", Session: "4c1f0a52-7d0e-4b7a-9a55-0b6f3c2d8e11", Model: "claude-opus-5-20270101",
		Dialect: codec.Anthropic, Outcome: fastproxy.Rewritten, Status: 200, BytesIn: 900_000, BytesOut: 300_000,
		Row: &models.Model{Name: "opus-5", InputPrice: 5, ReadPrice: 0.1, WritePrice: 1.25},
		Fold: summarize.Report{
			OriginalTokens: 300_000, SentTokens: 100_000, NewTokens: 2000, CachedTokens: 98_000,
			Removed: summarize.Removed{summarize.RuleANSI: 1234, summarize.RuleStale: 123_456, summarize.RuleCompact: 475_310},
		},
		Usage: codec.Usage{CacheRead: 98_000, CacheWrite: 2000, Output: 512},
		Added: 80 * time.Microsecond, FirstByte: time.Second,
	}
}

func scrape(m *Monitor) string {
	var config fastproxy.Config
	m.Attach(&config)
	var ctx fasthttp.RequestCtx
	ctx.Request.SetRequestURI(pages.MetricsPath)
	config.Pages(&ctx)
	return string(ctx.Response.Body())
}

func TestMetricsCountLossesAsWellAsGains(t *testing.T) {
	m, e := start(t, options(t)), event()
	m.Observe(e)
	e.Fold.Cut, e.Fold.CachedTokens, e.Fold.JustRemoved[summarize.RuleStale] = summarize.Trim, 20_000, 700
	e.Usage = codec.Usage{CacheRead: 20_000, CacheWrite: 80_000}
	e.Recoveries = []fastproxy.Recovery{{Kind: "overflow", Worked: true}}
	m.Observe(e)
	e.Purpose, e.Recoveries, e.Usage = codec.CountTokens, nil, codec.Usage{}
	m.Observe(e)
	m.Observe(&fastproxy.Event{Outcome: fastproxy.Refused, Reason: "no token", Status: 401})

	text := scrape(m)
	for _, want := range []string{
		`cliff_requests_total{dialect="anthropic",model="opus-5",outcome="rewritten",user="web"} 3`,
		`cliff_requests_total{dialect="none",model="none",outcome="refused",user="none"} 1`,
		`cliff_reasons_total{outcome="refused",reason="no token"} 1`,
		`cliff_tokens_total{kind="cache_read",model="opus-5",user="web"} 118000`,
		`cliff_saved_tokens_total{model="opus-5",user="web"} 400000`,
		`cliff_saved_dollars_total{model="opus-5",user="web"} 0.1`,
		`cliff_extra_dollars_total{model="opus-5",user="web"} 0.3485`,
		`cliff_cuts_total{kind="trim"} 1`,
		`cliff_rule_cuts_total{rule="stale"} 1`,
		`cliff_rule_removed_characters_total{rule="stale"} 700`,
		`cliff_recoveries_total{kind="overflow",result="worked"} 1`,
		`cliff_added_latency_seconds_bucket{le="0.0001"} 3`,
		`cliff_first_byte_seconds_sum 3`,
	} {
		if !strings.Contains(text, "\n"+want+"\n") {
			t.Errorf("no line %s", want)
		}
	}
}

func TestLabelsAreBounded(t *testing.T) {
	m, e := start(t, options(t)), event()
	linesAfter := func(from, to int) int {
		for i := from; i < to; i++ {
			name := strconv.Itoa(i)
			e.User, e.Model, e.Session = name, name, name
			m.Observe(e)
		}
		return strings.Count(scrape(m), "\ncliff_")
	}
	if some, more := linesAfter(0, 300), linesAfter(300, 600); some != more {
		t.Errorf("the series grew from %d to %d", some, more)
	}
}

func TestEventsReachTheLedgerWithNobodyLooking(t *testing.T) {
	o := options(t)
	m := start(t, o)
	for want := 1; want <= 2; want++ {
		m.Observe(event())
		cliffbin.Eventually(t, "row "+strconv.Itoa(want), func() bool {
			rows, _ := os.ReadFile(o.LedgerPath)
			return strings.Count(string(rows), "\n") == want
		})
	}
}

func TestClientsCannotSwellTheLedger(t *testing.T) {
	o := options(t)
	m, e := start(t, o), event()
	e.Session, e.Model = strings.Repeat("日", 20_000), strings.Repeat("m", 1<<20)
	m.Observe(e)
	m.Observe(&fastproxy.Event{Dialect: codec.Chat, Outcome: fastproxy.Refused, Status: 401})
	m.Observe(&fastproxy.Event{Outcome: fastproxy.Passed, Status: 200})
	m.Close()
	if rows := string(must(os.ReadFile(o.LedgerPath))); strings.Count(rows, "\n") != 1 || len(rows) > 1000 {
		t.Errorf("the ledger has %d bytes: %.1000s", len(rows), rows)
	}
}

func BenchmarkObserve(b *testing.B) {
	o := options(b)
	o.LedgerPath = os.DevNull
	m, e := start(b, o), event()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		// Rows come faster here than from any server, and dropping them is cheap.
		if m.Observe(e); i%1000 == 0 {
			m.ledger.Flush()
		}
	}
}
