package viewtest

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/bench/provider"
	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/monitor/pages"
)

// newTeamBefore starts a proxy with this config.toml in front of a handler.
func newTeamBefore(t *testing.T, config string, handler http.HandlerFunc) *team {
	upstream := httptest.NewServer(handler)
	t.Cleanup(upstream.Close)
	tm := &team{Home: cliffbin.NewHome(t), t: t}
	tm.SetUpstream(upstream.URL)
	tm.Write(".config/cliff/config.toml", config)
	tm.proxy = tm.Serve()
	return tm
}

// chat spells a conversation of about 1,500 tokens a turn, with cache markers where Claude Code has them.
func chat(turns int) []byte {
	const marker = `,"cache_control":{"type":"ephemeral"}`
	var messages []string
	for turn := range turns {
		messages = append(messages, fmt.Sprintf(`{"role":"user","content":[{"type":"text","text":"Question %d."}]}`, turn),
			fmt.Sprintf(`{"role":"assistant","content":"Answer %d. %s"}`, turn, strings.Repeat("The tide is low. ", 300)))
	}
	messages = append(messages, fmt.Sprintf(`{"role":"user","content":[{"type":"text","text":"Question %d."%s}]}`, turns, marker))
	return fmt.Appendf(nil, `{"model":"claude-opus-5","max_tokens":99,"tools":[{"name":"sound","description":"Takes a sounding.","input_schema":{"type":"object"}}],`+
		`"system":[{"type":"text","text":"Be brief. %s"%s}],"messages":[%s]}`, strings.Repeat("Mind the rocks. ", 500), marker, strings.Join(messages, ","))
}

func TestEachCauseOfAMissIsNamed(t *testing.T) {
	const turns = 8
	for cause, c := range map[string]struct {
		// The last request has from replaced with to, or this threshold. Before it, the provider may lose its cache.
		from, to, threshold, config string
		pause                       time.Duration
		forget                      bool
	}{
		"none":    {},
		"model":   {from: "claude-opus-5", to: "claude-sonnet-5", forget: true},
		"system":  {from: "Be brief.", to: "Be thorough."},
		"tools":   {from: "Takes a sounding.", to: "Measures the depth."},
		"history": {from: "Answer 2.", to: "Blanked."},
		"cut":     {threshold: "15k"},
		"expired": {config: "[[models]]\nmatch = \"*\"\ncache_ttl = \"1s\"\n", pause: 1200 * time.Millisecond, forget: true},
		"unknown": {forget: true},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			var standIn atomic.Pointer[provider.Provider]
			standIn.Store(new(provider.Provider))
			tm := newTeamBefore(t, c.config, func(w http.ResponseWriter, r *http.Request) { standIn.Load().ServeHTTP(w, r) })
			for turn := range turns {
				tm.post(agent{}, chat(turn))
			}
			time.Sleep(c.pause)
			if c.forget {
				standIn.Store(new(provider.Provider))
			}
			tm.post(agent{threshold: c.threshold}, bytes.Replace(chat(turns), []byte(c.from), []byte(c.to), 1))
			cliffbin.Eventually(t, "the requests to be counted", func() bool { return tm.status("").Totals.Requests == turns+1 })
			_, metrics := tm.get(pages.MetricsPath, "")
			tm.proxy.Stop()

			total := cliffbin.Decode[report](t, tm.MustRun("report", "all", "--json"))
			text := tm.MustRun("report", "all")
			parts := total.Spent.CacheReads + total.Spent.NewInput + total.Output.USD
			for _, found := range total.Spent.Misses.Causes() {
				parts += found.USD
				if found.Name != cause {
					if found.Requests > 0 {
						t.Errorf("%+v were put down to %s", found.Miss, found.Name)
					}
					continue
				}
				if found.Requests != 1 || found.USD <= 0 {
					t.Errorf("the miss is %+v", found.Miss)
				}
				cliffbin.Contains(t, text, "Cache misses: "+found.Words)
				cliffbin.Contains(t, string(metrics), `cliff_cache_misses_total{cause="`+cause+`"`)
			}
			if math.Abs(parts-total.BillUSD) > 1e-6 || total.Spent.Preamble <= 0 || total.Spent.Preamble >= total.Sent.USD {
				t.Errorf("the parts come to %v, of %+v", parts, total)
			}
			if cause == "tools" {
				t.Log(text)
				cliffbin.Contains(t, text, "Advice\n1. Cache misses after a change of tools cost $0.")
			}
		})
	}
}

func TestProviderErrorsAndQuotaShowInEveryView(t *testing.T) {
	var standIn provider.Provider
	var requests atomic.Int32
	tm := newTeamBefore(t, "", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("anthropic-ratelimit-unified-5h-utilization", "0.34")
		w.Header().Set("anthropic-ratelimit-unified-5h-reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
		w.Header().Set("anthropic-ratelimit-unified-7d-utilization", "0.9")
		w.Header().Set("anthropic-ratelimit-unified-7d-reset", "1000") // long past
		switch requests.Add(1) {
		case 1, 2:
			http.Error(w, `{"type":"error","error":{"type":"rate_limit_error","message":"slow down"}}`, http.StatusTooManyRequests)
		case 3:
			fmt.Fprint(w, "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n")
		default:
			standIn.ServeHTTP(w, r)
		}
	})
	tm.proxy.Stop()
	tm.proxy = tm.Serve("--verbose")
	tm.Env["CLIFF_TOKEN"] = tm.addToken("--admin", "carol")
	carol := agent{token: tm.Env["CLIFF_TOKEN"], session: "mine"}
	for range 4 {
		tm.post(carol, chat(1))
	}
	cliffbin.Eventually(t, "the requests to be counted", func() bool { return tm.status(carol.token).Totals.Requests == 4 })

	cliffbin.Contains(t, statusline(t, tm.Home, `{"session_id":"mine"}`), " · quota 5h 34%\n")
	cliffbin.Contains(t, tm.MustRun("watch"), "3 provider errors  quota 5h 34%  carol", "429 the provider answered with an error")
	_, metrics := tm.get(pages.MetricsPath, carol.token)
	cliffbin.Contains(t, string(metrics),
		`cliff_provider_errors_total{error="429",model="claude-opus-5",upstream="anthropic",user="carol"} 2`,
		`cliff_provider_errors_total{error="error in reply",model="claude-opus-5",upstream="anthropic",user="carol"} 1`,
		`cliff_quota_used_ratio{upstream="anthropic",user="carol",window="5h"} 0.34`)
	tm.proxy.Stop()
	cliffbin.Contains(t, tm.proxy.Log(), "user=carol session=mine")

	got := cliffbin.Decode[struct {
		Failures []ledger.Failure
		Reasons  map[string]int
	}](t, tm.MustRun("report", "all", "--json"))
	key := ledger.Key{User: "carol", Model: "claude-opus-5", Upstream: "anthropic"}
	want := []ledger.Failure{{Key: key, Error: "429", Requests: 2}, {Key: key, Error: "error in reply", Requests: 1}}
	if !slices.Equal(got.Failures, want) || got.Reasons["nothing to cut"] != 1 {
		t.Errorf("got %+v", got)
	}
	cliffbin.Contains(t, tm.MustRun("report", "all"), "429             anthropic  carol  claude-opus-5         2")
}
