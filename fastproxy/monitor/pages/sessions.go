package pages

import (
	"os"

	"github.com/valyala/fasthttp"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/monitor/live"
)

// serveSessions answers with a live.Listing, for the query's user, filter and limit.
func (s *Site) serveSessions(ctx *fasthttp.RequestCtx, caller fastproxy.Caller) {
	query := ctx.QueryArgs()
	search := live.Search{User: string(query.Peek("user")), Words: string(query.Peek("filter")), Limit: query.GetUintOrZero("limit")}
	writeJSON(ctx, s.src.Board.List(caller, search))
}

// serveSession answers with a live.Detail, for the query's user, session, agent
// and cut. Another user's session looks like one that is not there: both are null.
func (s *Site) serveSession(ctx *fasthttp.RequestCtx, caller fastproxy.Caller) {
	query := ctx.QueryArgs()
	at := live.Address{
		User:    string(query.Peek("user")),
		Session: string(query.Peek("session")),
		Agent:   string(query.Peek("agent")),
		Cut:     query.GetUintOrZero("cut"),
	}
	// Without tokens all callers have the same name, so their account decides.
	if at.Cut > 0 && caller.User == "" && !fromOwnAccount(ctx) {
		at.Cut = 0
	}
	writeJSON(ctx, s.src.Board.Detail(caller, at))
}

// fromOwnAccount reports whether a connection's other end belongs to the account
// that runs the proxy, or to root, who could read its memory anyway.
func fromOwnAccount(ctx *fasthttp.RequestCtx) bool {
	uid, known := fastproxy.PeerUser(ctx)
	return known && (uid == 0 || uid == os.Geteuid())
}

// servePastSession answers with the ledger.Group of the query's user and session in its period, or with null.
func (s *Site) servePastSession(ctx *fasthttp.RequestCtx, caller fastproxy.Caller) {
	values := dashboardQuery(ctx, "user,session")
	summary := s.sum(ctx, caller, values)
	if summary == nil {
		return
	}
	wanted := ledger.Key{User: values.Get("user"), Session: values.Get("session")}
	for _, group := range summary.GroupsBy("user", "session") {
		if group.Key == wanted {
			writeJSON(ctx, group)
			return
		}
	}
	writeJSON(ctx, nil)
}
