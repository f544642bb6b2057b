package pages

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/monitor/live"
	"cliffproxy/fastproxy/policy"
)

const (
	// maxRows bounds the tables whose names clients choose.
	maxRows = 100
	// maxDays is the longest period that is charted by day. A longer one goes by month.
	maxDays = 92
)

// lastDays holds the periods that only the dashboard names. Each becomes a range of days that `cliff report` takes.
var lastDays = map[string]int{"7d": 7, "30d": 30}

// Overview is the body at OverviewPath: a report, with the tables that the dashboard shows.
type Overview struct {
	*ledger.Report
	// Timeline has a group for each day or month, be it empty, from the oldest.
	Timeline []ledger.Group `json:"timeline"`
	// Users and Models run from the dearest. ModelCount includes the models that are left off.
	Users      []ledger.Group `json:"users"`
	Models     []ledger.Group `json:"models"`
	ModelCount int            `json:"model_count"`
	// Failing runs from the session that failed most. FailingCount includes those that are left off.
	Failing      []FailingSession  `json:"failing"`
	FailingCount int               `json:"failing_count"`
	Standings    []policy.Standing `json:"standings"`
}

// FailingSession counts the requests of one session that the provider refused or failed.
type FailingSession struct {
	User     string `json:"user,omitempty"`
	Session  string `json:"session"`
	Requests int    `json:"requests"`
	// Errors counts them by the provider's status, or by how it failed.
	Errors map[string]int `json:"errors"`
}

func (s *Site) serveOverview(ctx *fasthttp.RequestCtx, caller fastproxy.Caller) {
	now := time.Now()
	summary := s.sum(ctx, caller, dashboardQuery(ctx, "day,user,model"))
	if summary == nil {
		return
	}
	o := Overview{Report: summary.Report(), Standings: []policy.Standing{}}
	o.Groups = nil
	o.Failures = nil
	o.Timeline = timeline(summary.GroupsBy("day"), o.Period, now)
	o.Users = dearestFirst(summary.GroupsBy("user"))
	o.Models, o.ModelCount = firstRows(dearestFirst(summary.GroupsBy("model")))
	o.Failing, o.FailingCount = firstRows(failingSessions(summary.FailuresBySession()))
	for _, standing := range s.src.Standings() {
		if live.Sees(caller, standing.User) && (o.User == "" || o.User == standing.User) {
			o.Standings = append(o.Standings, standing)
		}
	}
	writeJSON(ctx, o)
}

// dashboardQuery reads the period and the user that the dashboard asks for.
func dashboardQuery(ctx *fasthttp.RequestCtx, by string) url.Values {
	values := queryOf(ctx)
	if days, named := lastDays[values.Get("period")]; named {
		values.Set("period", firstOfLastDays(time.Now(), days)+"..")
	}
	values.Set("by", by)
	return values
}

func firstRows[Row any](rows []Row) (first []Row, count int) {
	return rows[:min(len(rows), maxRows)], len(rows)
}

func dearestFirst(groups []ledger.Group) []ledger.Group {
	slices.SortStableFunc(groups, func(a, b ledger.Group) int {
		return cmp.Or(cmp.Compare(b.BillUSD, a.BillUSD), cmp.Compare(b.Requests, a.Requests))
	})
	return groups
}

// timeline spreads the days that have rows over a period, up to now. A long one starts with its first row.
func timeline(days []ledger.Group, period ledger.Period, now time.Time) []ledger.Group {
	if len(days) == 0 {
		return []ledger.Group{}
	}
	first := days[0].Day
	last := now
	if !period.Until.IsZero() && period.Until.Before(now) {
		last = period.Until.Add(-time.Second)
	}
	if period.Since.After(last.AddDate(0, 0, -maxDays)) {
		first = period.Since.Format(time.DateOnly)
	}
	names := calendar(first, last.Format(time.DateOnly))
	groups := make([]ledger.Group, len(names))
	for i, name := range names {
		for ; len(days) > 0 && days[0].Day[:len(name)] <= name; days = days[1:] {
			groups[i].Add(&days[0].Figures)
		}
		groups[i].Day = name
		groups[i].Totals = groups[i].Figures.Totals()
	}
	return groups
}

// calendar names the days from one date to another or, if they are many, the months.
func calendar(first, last string) (names []string) {
	// The ledger spelled these dates.
	start, _ := time.Parse(time.DateOnly, first)
	end, _ := time.Parse(time.DateOnly, last)
	if start.AddDate(0, 0, maxDays).After(end) {
		for day := start; !day.After(end); day = day.AddDate(0, 0, 1) {
			names = append(names, day.Format(time.DateOnly))
		}
		return names
	}
	for month := start.AddDate(0, 0, 1-start.Day()); !month.After(end); month = month.AddDate(0, 1, 0) {
		names = append(names, month.Format("2006-01"))
	}
	return names
}

func failingSessions(failures []ledger.Failure) []FailingSession {
	sessions := []FailingSession{}
	places := map[ledger.Key]int{}
	for _, f := range failures {
		key := ledger.Key{User: f.User, Session: f.Session}
		if _, known := places[key]; !known {
			places[key] = len(sessions)
			sessions = append(sessions, FailingSession{User: f.User, Session: f.Session, Errors: map[string]int{}})
		}
		session := &sessions[places[key]]
		session.Requests += f.Requests
		session.Errors[f.Error] += f.Requests
	}
	slices.SortStableFunc(sessions, func(a, b FailingSession) int { return cmp.Compare(b.Requests, a.Requests) })
	return sessions
}
