package viewtest

import (
	"net/http"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/fastproxy/monitor/pages"
)

const hello = `{"model":"claude-opus-5","max_tokens":9,"messages":[{"role":"user","content":"hello"}]}`

func TestTokensTakeEffectWithoutARestart(t *testing.T) {
	tm := newTeam(t)
	want := func(what, token string, status int) {
		t.Helper()
		if got := tm.post(agent{token: token}, []byte(hello)); got != status {
			t.Errorf("%s: status %d, want %d", what, got, status)
		}
	}
	want("before any token", "", http.StatusOK)
	web := tm.addToken("web")
	want("with the token", web, http.StatusOK)
	want("without it", "", http.StatusUnauthorized)

	listed := tm.MustRun("token", "list") + tm.MustRun("token", "list", "--json")
	cliffbin.Contains(t, listed, "web   user", `"name": "web"`)
	cliffbin.Lacks(t, listed, "sha256")
	cliffbin.Lacks(t, listed+tm.Read(".local/state/cliff/tokens.json")+tm.proxy.Log(), web)
	for _, args := range [][]string{{"add", "web"}, {"add", "a b"}, {"revoke", "nobody"}} {
		if result := tm.Run("token", args[0], args[1]); result.Code == 0 || result.Stdout != "" {
			t.Errorf("token %v: %+v", args, result)
		}
	}

	cliffbin.Contains(t, tm.MustRun("token", "revoke", "web"), "the last one")
	want("after revoking", web, http.StatusUnauthorized)
	want("with no token left", "", http.StatusUnauthorized)
}

func TestUsersSeeOnlyTheirOwn(t *testing.T) {
	tm := newTeam(t)
	web, api, ops := tm.addToken("web"), tm.addToken("api"), tm.addToken("--admin", "ops")
	tm.work(agent{token: web, session: "web-session", turns: 2})
	tm.work(agent{token: api, session: "api-session", turns: 2})
	cliffbin.Eventually(t, "the ledger", func() bool {
		_, body := tm.get(pages.HistoryPath, ops)
		return len(cliffbin.Decode[pages.History](t, body).Users) == 2
	})

	for _, path := range []string{pages.StatusPath, pages.HistoryPath} {
		_, own := tm.get(path, web)
		_, all := tm.get(path, ops)
		cliffbin.Contains(t, string(own), `"user":"web"`)
		cliffbin.Lacks(t, string(own), `"user":"api"`, "api-session")
		cliffbin.Contains(t, string(all), `"user":"web"`, `"user":"api"`)
	}
	watched := tm.MustRun("watch", "--token", web)
	cliffbin.Contains(t, watched, "web-session")
	cliffbin.Lacks(t, watched, "api-")

	for _, c := range []struct {
		path, token string
		status      int
	}{
		{pages.MetricsPath, ops, 200}, {pages.MetricsPath, web, 403}, {pages.MetricsPath, "", 401},
		{pages.StatusPath, "", 401}, {pages.EventsPath, "", 401}, {pages.HistoryPath, "", 401},
		{pages.StatusPath + "?token=" + ops, "", 401},
		{pages.DashboardPath, "", 200}, {pages.DashboardPath + "app.js", "", 200}, {pages.DashboardPath + "site.go", "", 404},
	} {
		if status, _ := tm.get(c.path, c.token); status != c.status {
			t.Errorf("%s: status %d, want %d", c.path, status, c.status)
		}
	}
}
