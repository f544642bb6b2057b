package viewtest

import (
	"net"
	"regexp"
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/cmd/cliff/internal/display"
)

func statusline(t *testing.T, home *cliffbin.Home, input string, args ...string) string {
	t.Helper()
	cmd := home.Command(append([]string{"statusline"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	result := home.Finish(cmd)
	if result.Code != 0 || result.Stderr != "" {
		t.Errorf("statusline: %+v", result)
	}
	return result.Stdout
}

func TestStatuslineShowsItsOwnSession(t *testing.T) {
	tm := newTeam(t)
	tm.work(agent{session: "mine", turns: 70})
	size := display.Count(tm.status("").Sessions[0].Latest.Context)
	tm.work(agent{session: "mine", subagent: "explore", turns: 2})
	tm.work(agent{session: "another", turns: 3})

	line := statusline(t, tm.Home, `{"session_id":"mine"}`)
	if !regexp.MustCompile(`^cliff ` + size + `/40k · \d+ cuts · cache \d+% · spent \$[\d.]+ · saved ~\$[\d.]+ \(\d+%\)\n$`).MatchString(line) {
		t.Errorf("got %q, with a main thread of %s", line, size)
	}
	if got, want := statusline(t, tm.Home, `{"session_id":"mine"}`, "--chain", "cat; echo; echo second; exit 3"),
		`{"session_id":"mine"} | `+line+"second\n"; got != want {
		t.Errorf("chained: got %q, want %q", got, want)
	}
	cliffbin.Contains(t, statusline(t, tm.Home, `{"session_id":"new"}`), "no requests from this session")
	tm.addToken("web")
	cliffbin.Contains(t, statusline(t, tm.Home, `{"session_id":"mine"}`), "CLIFF_TOKEN")
}

func TestStatuslineFindsTheProxyOfRun(t *testing.T) {
	tm := newTeam(t)
	tm.work(agent{turns: 2})
	cliffbin.Contains(t, tm.MustRun("run", "--", "cliff", "statusline"), "cliff: 0 requests")
}

func TestStatuslineFollowsTheAgentsOwnVariables(t *testing.T) {
	tm := newTeam(t)
	tm.proxy = tm.Serve("--name=work")
	web := tm.addToken("web", "--name=work")
	tm.work(agent{token: web, session: "mine", mode: "off", turns: 1})
	tm.Env["ANTHROPIC_BASE_URL"], tm.Env["ANTHROPIC_CUSTOM_HEADERS"] = tm.proxy.URL+"/anthropic", "X-Cliff-Token: "+web
	cliffbin.Contains(t, statusline(t, tm.Home, `{"session_id":"mine"}`), " · cache ")
}

func TestStatuslineIsQuietWithoutAProxy(t *testing.T) {
	home := cliffbin.NewHome(t)
	hung := must(net.Listen("tcp", "127.0.0.1:0"))
	defer hung.Close()
	for _, url := range []string{"", "http://" + hung.Addr().String(), home.Env["CLIFF_OPENAI_UPSTREAM"]} {
		home.Env["CLIFF_URL"] = url
		if alone, chained := statusline(t, home, "not JSON"), statusline(t, home, "{}", "--chain=echo mine"); alone != "" || chained != "mine\n" {
			t.Errorf("with %q: %q, and chained %q", url, alone, chained)
		}
	}
}
