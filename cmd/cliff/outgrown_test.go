package main

import (
	"bufio"
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/bench/generate"
	"cliffproxy/bench/provider"
	"cliffproxy/codec"
)

const (
	longSession  = "4c1f0a52-7d0e-4b7a-9a55-0b6f3c2d8e11"
	shortSession = "99999999-7d0e-4b7a-9a55-0b6f3c2d8e11"
)

// newSmallWindowUser has a provider whose window a session of 100 turns outgrows.
func newSmallWindowUser(t *testing.T) *user {
	u := newUser(t)
	upstream := got((&provider.Provider{Rules: provider.Rules{Window: 70_000}}).Start())(t)
	t.Cleanup(upstream.Close)
	u.SetUpstream(upstream.URL)
	return u
}

// converse sends the last request of a generated session, which must be answered.
func converse(t *testing.T, proxy, session, subagent string, turns int) {
	t.Helper()
	body := generate.Session(generate.Options{Seed: 3, Dialect: codec.Anthropic, Turns: turns, Model: "small"}).Last()
	request := got(http.NewRequest(http.MethodPost, proxy+"/anthropic/v1/messages", bytes.NewReader(body)))(t)
	request.Header.Set("Anthropic-Version", "2023-06-01")
	request.Header.Set("X-Api-Key", "made-up-key")
	request.Header.Set("X-Claude-Code-Session-Id", session)
	request.Header.Set("X-Claude-Code-Agent-Id", subagent)
	status, _, err := cliffbin.Send(request)
	must(t, err)
	equal(t, status, http.StatusOK)
}

func (u *user) statusLine(session string) string {
	cmd := u.Command("statusline")
	cmd.Stdin = strings.NewReader(`{"session_id":"` + session + `"}`)
	return u.Finish(cmd).Stdout
}

func TestAnOutgrownSessionIsKnownWithAndWithoutTheProxy(t *testing.T) {
	u := newSmallWindowUser(t)
	u.Write(configFile, "[[models]]\nmatch = 'small'\nwindow = '70k'\n")
	u.Write(".local/state/cliff/ledger.jsonl", `{"v":1,"ts":"2027-01-02T09:00:00Z","session":"`+shortSession+`"}`+"\n")
	began := time.Now()
	proxy := u.Serve()
	converse(t, proxy.URL, longSession, "", 100)
	converse(t, proxy.URL, longSession, "subagent", 3)
	converse(t, proxy.URL, shortSession, "", 3)
	cliffbin.Eventually(t, "the status line", func() bool { return strings.Contains(u.statusLine(longSession), "needs the proxy") })
	cliffbin.Lacks(t, u.statusLine(shortSession), "needs the proxy")
	proxy.Stop()

	cliffbin.Contains(t, u.statusLine(longSession), "needs the proxy", "cliff handoff")
	equal(t, u.statusLine(shortSession), "")
	resumed := u.Command("statusline")
	transcript := u.Write("transcript.jsonl", `{"type":"user","timestamp":"`+began.UTC().Format(time.RFC3339Nano)+`"}`+"\n")
	resumed.Stdin = strings.NewReader(`{"session_id":"` + longSession + `","transcript_path":"` + transcript + `"}`)
	cliffbin.Contains(t, u.Finish(resumed).Stdout, "needs the proxy")
	u.withManager("systemctl")
	u.MustRun("enable")
	for _, command := range []string{"status", "disable", "status"} {
		out := u.MustRun(command)
		cliffbin.Contains(t, out, "needs the proxy", "cliff handoff "+longSession)
		cliffbin.Lacks(t, out, shortSession)
	}

	// The agent's own compaction makes the history short again.
	proxy = u.Serve()
	converse(t, proxy.URL, longSession, "", 3)
	proxy.Stop()
	cliffbin.Lacks(t, u.MustRun("status"), "needs the proxy")
}

// The model has no row here, so only the provider's refusal shows its window.
func TestRunsLastLineNamesTheWayOn(t *testing.T) {
	for turns, outgrown := range map[int]bool{3: false, 100: true} {
		u := newSmallWindowUser(t)
		run := u.Command("run", "--trim=never", "--", "/bin/sh", "-c", `echo "$CLIFF_URL"; read -r done`)
		var stderr strings.Builder
		run.Stderr = &stderr
		stdin := got(run.StdinPipe())(t)
		stdout := bufio.NewReader(got(run.StdoutPipe())(t))
		must(t, run.Start())
		converse(t, strings.TrimSpace(got(stdout.ReadString('\n'))(t)), longSession, "", turns)
		got(stdin.Write([]byte("\n")))(t)
		must(t, run.Wait())
		equal(t, strings.Count(stderr.String(), "\n"), 1)
		equal(t, strings.Contains(stderr.String(), "now needs the proxy"), outgrown)
		equal(t, strings.Contains(stderr.String(), "cliff handoff "+longSession), outgrown)
	}
}
