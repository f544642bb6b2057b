package monitor

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/fastproxy/policy"
	"cliffproxy/fastproxy/tokens"
)

func TestOnlyAnAdminCanAskAboutAnotherUser(t *testing.T) {
	o := options(t)
	o.Standings = func() []policy.Standing { return []policy.Standing{{User: "web"}, {User: "theirs"}} }
	web := must(tokens.Add(o.TokensPath, "web", false))
	admin := must(tokens.Add(o.TokensPath, "ops", true))
	s := serve(t, o)
	s.observe("web", "mine")
	s.observe("theirs", "theirs")
	s.ledger.Flush()
	for _, path := range []string{pages.ReportPath, pages.OverviewPath, pages.SessionsPath, pages.SessionPath, pages.PastSessionPath} {
		asked := path + "?period=all&by=user,session&limit=9&user=theirs&session=theirs"
		cliffbin.Lacks(t, s.get(asked, web).rest(), "theirs")
		cliffbin.Contains(t, s.get(asked, admin).rest(), `"user":"theirs"`)
		if status := s.get(asked, "").status; status != http.StatusUnauthorized {
			t.Errorf("%s answers %d with no token", path, status)
		}
	}
	if own := cliffbin.Decode[ledger.Report](t, s.get(pages.ReportPath+"?period=all", web).rest()); own.Requests != 1 || own.User != "web" {
		t.Errorf("web got %+v", own)
	}
	refused := s.get(pages.ReportPath+"?period=lately", web)
	if why := refused.rest(); refused.status != http.StatusBadRequest || !strings.Contains(why, "lately") {
		t.Errorf("a bad period gets %d %s", refused.status, why)
	}
}

func TestALongPeriodIsChartedByMonth(t *testing.T) {
	o := options(t)
	var rows strings.Builder
	for _, day := range []string{"2025-01-30", "2025-01-31", "2025-06-01"} {
		noon := must(time.ParseInLocation(time.DateTime, day+" 12:00:00", time.Local))
		fmt.Fprintf(&rows, `{"v":1,"ts":%q,"sent":{"usd":1.5}}`+"\n", noon.Format(time.RFC3339))
	}
	must(0, os.WriteFile(o.LedgerPath, []byte(rows.String()), 0o600))
	s := serve(t, o)
	for period, want := range map[string]string{
		"2025-01..2025-06":       "2025-01 3 2025-02 0 2025-03 0 2025-04 0 2025-05 0 2025-06 1.5 ",
		"2025-01-31..2025-02-01": "2025-01-31 1.5 2025-02-01 0 ",
		"2025-03":                "",
	} {
		got := ""
		for _, group := range cliffbin.Decode[pages.Overview](t, s.get(pages.OverviewPath+"?period="+period, "").rest()).Timeline {
			got += fmt.Sprint(group.Day, " ", group.BillUSD, " ")
		}
		if got != want {
			t.Errorf("%s is charted as %s", period, got)
		}
	}
}

func TestTheHistoryNamesEachOfItsDays(t *testing.T) {
	s := serve(t, options(t))
	dates := cliffbin.Decode[pages.History](t, s.get(pages.HistoryPath, "").rest()).Dates
	if len(dates) != 30 || dates[29] != time.Now().Format(time.DateOnly) {
		t.Errorf("the days are %v", dates)
	}
}
