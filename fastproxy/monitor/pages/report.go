package pages

import (
	"context"
	"net/url"
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/ledger"
)

const (
	historyDays = 30
	// maxSumsPerUser bounds the line, since readers of the ledger take turns.
	maxSumsPerUser = 8
)

// History is the body at HistoryPath: the ledger's last days, as `cliff
// report` sums them.
type History struct {
	// Dates lists every day covered, from the oldest.
	Dates []string `json:"dates"`
	// Days has a group for each day and user, and Users one for each user.
	Days  []ledger.Group `json:"days"`
	Users []ledger.Group `json:"users"`
	// Failing is set while new rows cannot be written.
	Failing bool `json:"failing"`
}

func (s *Site) serveHistory(ctx *fasthttp.RequestCtx, caller fastproxy.Caller) {
	now := time.Now()
	first := firstOfLastDays(now, historyDays)
	summary := s.sum(ctx, caller, url.Values{"period": {first + ".."}, "by": {"day,user"}})
	if summary == nil {
		return
	}
	writeJSON(ctx, History{
		Dates:   calendar(first, now.Format(time.DateOnly)),
		Days:    summary.GroupsBy("day", "user"),
		Users:   summary.GroupsBy("user"),
		Failing: s.src.Ledger.Failing(),
	})
}

// firstOfLastDays names the first of so many days, of which today is the last.
func firstOfLastDays(now time.Time, days int) string {
	return now.AddDate(0, 0, 1-days).Format(time.DateOnly)
}

// serveReport answers with the ledger.Report for a ledger.Query.
func (s *Site) serveReport(ctx *fasthttp.RequestCtx, caller fastproxy.Caller) {
	if summary := s.sum(ctx, caller, queryOf(ctx)); summary != nil {
		writeJSON(ctx, summary.Report())
	}
}

// sum reads the rows that a query asks for and the caller may see. If it cannot, it says why and returns nil.
func (s *Site) sum(ctx *fasthttp.RequestCtx, caller fastproxy.Caller, values url.Values) *ledger.Summary {
	query, err := ledger.ParseQuery(values, time.Now())
	if err != nil {
		s.refuse(ctx, fasthttp.StatusBadRequest, err.Error())
		return nil
	}
	if !caller.Admin {
		query.User = caller.User
	}
	if !s.sums.take(caller.User, maxSumsPerUser) {
		ctx.Response.Header.Set("Retry-After", "5")
		s.refuse(ctx, fasthttp.StatusServiceUnavailable, "too many reports are being summed for you")
		return nil
	}
	defer s.sums.release(caller.User)
	summary, err := s.src.History.Sum(context.Background(), query)
	if err != nil {
		s.refuse(ctx, fasthttp.StatusInternalServerError, "the ledger cannot be read: "+err.Error())
		return nil
	}
	return summary
}

func queryOf(ctx *fasthttp.RequestCtx) url.Values {
	values := url.Values{}
	for name, value := range ctx.QueryArgs().All() {
		values.Add(string(name), string(value))
	}
	return values
}
