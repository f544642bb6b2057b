package viewtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/fastproxy/monitor/savings"
)

type report struct {
	savings.Totals
	Groups []ledger.Group
}

func TestEveryViewHasTheSameFigures(t *testing.T) {
	tm := newTeam(t)
	tm.work(agent{session: "long", turns: 70})
	tm.work(agent{session: "trial", mode: "shadow", turns: 40})
	live := tm.status("").Totals
	if live.Saved.USD <= 0 || live.WouldSave.Tokens <= 0 {
		t.Fatalf("nothing to compare: %+v", live)
	}
	dollars := display.Dollars(live.Saved.USD)
	cliffbin.Contains(t, tm.MustRun("watch"), dollars)
	cliffbin.Contains(t, tm.MustRun("statusline"), dollars)

	tm.restart(func() {})
	if got := cliffbin.Decode[report](t, tm.MustRun("report", "all", "--json")).Totals; got != live {
		t.Errorf("report: %+v\nstatus: %+v", got, live)
	}
	_, body := tm.get(pages.HistoryPath, "")
	if got := cliffbin.Decode[pages.History](t, body).Users; len(got) != 1 || got[0].Totals != live {
		t.Errorf("history after a restart: %+v\nstatus before it: %+v", got, live)
	}
	cliffbin.Contains(t, tm.MustRun("report", "week"), fmt.Sprint(tm.sent, " requests"), dollars, display.Exact(live.Saved.Chars), "compact", "Shadow would save")
}

func TestTheLedgerHoldsNoPromptAndNamesStayInert(t *testing.T) {
	tm := newTeam(t)
	tm.post(agent{}, []byte(hello))
	cliffbin.Eventually(t, "the request to be counted", func() bool { return tm.status("").Totals.Requests == 1 })
	tm.work(agent{model: hostileModel, session: "\u009b2J", turns: 1})
	shown := tm.MustRun("watch")
	tm.proxy.Stop()
	cliffbin.Lacks(t, tm.Read(".local/state/cliff/ledger.jsonl"), "hello", "made-up-key")
	shown += tm.MustRun("report", "all", "--by", "model") + tm.MustRun("report", "all", "--by", "model", "--json")
	cliffbin.Contains(t, shown, "�[2J�]0;owned")
	cliffbin.Lacks(t, shown, "\x1b", "\x07", "\u202e", "\u009b")
}

func TestReportReadsReducerStats(t *testing.T) {
	home := cliffbin.NewHome(t)
	var stats strings.Builder
	for model, age := range map[string]time.Duration{"now": 0, "recent": 72 * time.Hour, "old": 240 * time.Hour} {
		fmt.Fprintf(&stats, `{"ts": %q, "model": %q, "original_chars": 9000, "compressed_chars": 6000, "saved_chars": 3000, "saved_tokens_est": 1000, `+
			`"rules": {"recompress": 2, "dedup_tools": 0, "stale_truncation": 5, "cap": 1}}`+"\r\n", time.Now().Add(time.Minute-age).Format(time.RFC3339), model)
	}
	path := home.Write("proxy-stats.jsonl", "\ufeff"+stats.String()+`{"ts": "20`)
	for period, want := range map[string]int{"today": 1, "week": 2, "all": 3} {
		if got := cliffbin.Decode[report](t, home.MustRun("report", period, path, "--by=model", "--json")); got.Requests != want || len(got.Groups) != want {
			t.Errorf("%s: %+v, want %d requests", period, got, want)
		}
	}
	cliffbin.Contains(t, home.MustRun("report", path), "All time: 3 requests", "9,000", "33.3%", "stale_truncation         3       15", "1 damaged line; the first is line 4")
}

func TestReportSaysWhatIsWrong(t *testing.T) {
	home := cliffbin.NewHome(t)
	cliffbin.Contains(t, home.MustRun("report"), "Today: 0 requests")
	for arg, cause := range map[string]string{
		"month": "today, week and all", "--by=team": `"user","model","day"`, home.Dir: "is a directory",
		home.Write("notes.txt", "not a ledger\n"): "line 1",
	} {
		if result := home.Run("report", arg); result.Code == 0 || !strings.Contains(result.Stderr, cause) {
			t.Errorf("report %s: %+v", arg, result)
		}
	}
}
