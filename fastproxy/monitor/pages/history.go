package pages

import (
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/monitor/live"
)

const historyDays = 30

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
	history := History{Days: []ledger.Group{}, Users: []ledger.Group{}, Failing: s.src.Ledger.Failing()}
	today := time.Now()
	for day := 1 - historyDays; day <= 0; day++ {
		history.Dates = append(history.Dates, today.AddDate(0, 0, day).Format(time.DateOnly))
	}
	shown := func(k ledger.Key) bool { return k.Day >= history.Dates[0] && live.Sees(caller, k.User) }
	err := s.src.History.CatchUp(func(summary *ledger.Summary) {
		history.Days = summary.Groups(func(k ledger.Key) (ledger.Key, bool) { return ledger.Key{Day: k.Day, User: k.User}, shown(k) })
		history.Users = summary.Groups(func(k ledger.Key) (ledger.Key, bool) { return ledger.Key{User: k.User}, shown(k) })
	})
	if err != nil {
		s.refuse(ctx, fasthttp.StatusInternalServerError, "the ledger cannot be read: "+err.Error())
		return
	}
	writeJSON(ctx, history)
}
