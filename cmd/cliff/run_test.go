package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"cliffproxy/bench/cliffbin"
)

const callBoth = "$ANTHROPIC_BASE_URL/v1/models $OPENAI_BASE_URL/models"

func (u *user) runAgent(args ...string) sight {
	u.t.Helper()
	return cliffbin.Decode[sight](u.t, u.MustRun(append([]string{"run"}, args...)...))
}

func TestRunWiresTheCommandAndSumsUp(t *testing.T) {
	u := newUser(t)
	u.Env["CALL"] = callBoth
	result := u.Run("run", "-v", "--", "agent", "--port", "-v", "--", "x")
	seen := cliffbin.Decode[sight](t, result.Stdout)
	u.upstream.saw(t, "/v1/models", "/v1/models")
	equal(t, strings.Join(seen.Args, " "), "--port -v -- x")
	proxy := seen.Env["CLIFF_URL"]
	for name, want := range map[string]string{
		"ANTHROPIC_BASE_URL": proxy + "/anthropic", "OPENAI_BASE_URL": proxy + "/openai/v1", "OPENAI_API_BASE": proxy + "/openai/v1",
	} {
		equal(t, seen.Env[name], want)
	}
	equal(t, strings.Count(result.Stderr, "\n"), 1)
	equal(t, strings.Join(u.runAgent("agent", "--shadow").Args, " "), "--shadow")
}

// The stand-in upstream is a gateway, as far as cliff can tell.
func TestRunLeavesCompactionAndAGatewaysFeaturesAsTheyWere(t *testing.T) {
	u := newUser(t)
	for _, command := range []string{"claude", "agent"} {
		env := u.runAgent(command).Env
		equal(t, env["DISABLE_AUTO_COMPACT"]+env["ENABLE_TOOL_SEARCH"]+env["CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING"], "")
	}
}

func TestRunHidesOnlyCodexsLineOnTheDeclinedWebSocket(t *testing.T) {
	u := newUser(t)
	const declined = "2027-01-02T13:16:46Z ERROR codex_api::endpoint::responses_websocket: failed to connect to Responses WebSocket"
	u.Write("own/codex", "#!/bin/sh\n[ -t 2 ] && echo terminal >&2\nprintf 'first\\n"+declined+"\\nERROR other\\nlast' >&2; exit 3")
	result := u.Run("run", "own/codex", "exec")
	equal(t, result.Code, 3)
	before, _, _ := strings.Cut(result.Stderr, "cliff:")
	equal(t, before, "first\nERROR other\nlast")

	screen, terminal, err := pty.Open()
	must(t, err)
	defer screen.Close()
	cmd := u.Command("run", "own/codex", "exec")
	cmd.Stderr = terminal
	_ = cmd.Run() // it exits with 3
	terminal.Close()
	shown, _ := io.ReadAll(screen) // a terminal ends with an error
	cliffbin.Contains(t, string(shown), "terminal", "ERROR other", "last")
	cliffbin.Lacks(t, string(shown), "WebSocket")
}

func TestRunKeepsTheUsersVariables(t *testing.T) {
	u := newUser(t)
	maps.Copy(u.Env, map[string]string{"DISABLE_AUTO_COMPACT": "0", "ENABLE_TOOL_SEARCH": "auto", "HTTPS_PROXY": u.upstream.URL, "no_proxy": "corp.example"})
	env := u.runAgent("agent").Env
	equal(t, env["DISABLE_AUTO_COMPACT"], "0")
	equal(t, env["ENABLE_TOOL_SEARCH"], "auto")
	equal(t, env["NO_PROXY"], "corp.example,127.0.0.1")
}

func TestRunExitsAsItsCommandDid(t *testing.T) {
	u := newUser(t)
	equal(t, u.Run("run", "--", "/bin/sh", "-c", "exit 42").Code, 42)
	equal(t, u.Run("run", "--", "/bin/sh", "-c", "kill -KILL $$").Code, 137)
	equal(t, u.Run("run", "--", "no-such-agent").Code, 127)
	equal(t, u.Run("run", "--", u.Write("plain", "text")).Code, 126)
	equal(t, u.Run("run", "--").Code, 2)
}

func TestRunPassesSignalsAndInput(t *testing.T) {
	u := newUser(t)
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1} {
		cmd := u.Command("run", "--", "/bin/sh", "-c", fmt.Sprintf(`trap 'exit 7' %d; read line; echo "$line"; while :; do :; done`, sig))
		cmd.Stdin, cmd.SysProcAttr = strings.NewReader("typed\n"), &syscall.SysProcAttr{Setsid: true}
		stdout := got(cmd.StdoutPipe())(t)
		must(t, cmd.Start())
		equal(t, got(bufio.NewReader(stdout).ReadString('\n'))(t), "typed\n")
		must(t, cmd.Process.Signal(sig))
		_ = cmd.Wait()
		equal(t, cmd.ProcessState.ExitCode(), 7)
	}
}

func TestRunForwardsToAGatewayThatWasSet(t *testing.T) {
	for _, c := range []struct{ variable, path, want string }{
		{"ANTHROPIC_BASE_URL", "/corp/", "/corp/v1/models"},
		{"OPENAI_BASE_URL", "/corp/v1", "/corp/v1/models"},
		{"OPENAI_BASE_URL", "/api/v4?key=k", "/api/v4/models?key=k"},
		{"OPENAI_API_BASE", "", "/models"},
	} {
		u, gateway := newUser(t), newUpstream(t)
		u.upstreamsInFile()
		u.Env["CALL"], u.Env[c.variable] = callBoth, gateway.URL+c.path
		if base := u.runAgent("agent").Env[c.variable]; strings.HasPrefix(base, gateway.URL) {
			t.Errorf("%s is still %s", c.variable, base)
		}
		gateway.saw(t, c.want)
		u.upstream.saw(t, "/v1/models")
	}
}

func TestRunSetsNoVariableThatWouldOverruleTheCommandsProvider(t *testing.T) {
	u, gateway := newUser(t), newUpstream(t)
	u.upstreamsInFile()
	qwen := u.Write("own/qwen", "#!/bin/sh\necho \"[$OPENAI_BASE_URL]\"")
	result := u.Run("run", qwen)
	equal(t, result.Stdout, "[]\n")
	cliffbin.Contains(t, result.Stderr, "OPENAI_BASE_URL stays unset", "Qwen Code")
	cliffbin.Contains(t, u.MustRun("run", "--openai-upstream", gateway.URL, qwen), "/openai/v1")

	u.Write(".env", "\ufeffexport OPENAI_API_BASE = "+gateway.URL+"\r\n# ANTHROPIC_BASE_URL=old\r\n")
	env := u.runAgent("agent").Env
	equal(t, env["OPENAI_BASE_URL"]+env["OPENAI_API_BASE"], "")
	cliffbin.Contains(t, env["ANTHROPIC_BASE_URL"], "/anthropic")
}

// This is the way on that the proxy names when it refuses another provider's key.
func TestRunGivesAWiredShellsVariableBackToADotenvFile(t *testing.T) {
	u := newUser(t)
	u.upstreamsInFile()
	defer u.Serve().Stop()
	u.Write(".env", "OPENAI_BASE_URL="+newUpstream(t).URL+"\n")
	const show = `sh -c 'echo "[$OPENAI_BASE_URL$OPENAI_API_BASE]"'`
	result := u.Finish(u.Program("/bin/sh", "-ec", `PATH=$PATH:/bin; eval "$(cliff env)"; `+show+`; cliff run -- `+show))
	cliffbin.Contains(t, result.Stdout, "/openai/v1]\n[]\n")
}

func TestAFlagBeatsABaseURL(t *testing.T) {
	u := newUser(t)
	u.upstreamsInFile()
	u.Env["CALL"], u.Env["ANTHROPIC_BASE_URL"] = "$ANTHROPIC_BASE_URL/x", u.upstream.URL+"/gateway"
	u.runAgent("--anthropic-upstream", u.upstream.URL+"/flag", "agent")
	u.upstream.saw(t, "/flag/x")
	u.Env["ANTHROPIC_BASE_URL"] = "gateway.example"
	u.fails([]string{"run", "agent"}, "ANTHROPIC_BASE_URL")
}

func TestRunFollowsABuiltInUpstreamThatWasGivenByName(t *testing.T) {
	u, gateway := newUser(t), newUpstream(t)
	u.upstreamsInFile()
	server := u.Serve("--upstream", "anthropic="+gateway.URL)
	u.Env["ANTHROPIC_BASE_URL"] = server.URL + "/anthropic"
	u.Env["CALL"] = "$ANTHROPIC_BASE_URL/v1/models"
	u.runAgent("agent")
	gateway.saw(t, "/v1/models")
	u.upstream.saw(t)
}

func TestRunTakesAnotherInstancesUpstream(t *testing.T) {
	u, colleague, gateway := newUser(t), newUser(t), newUpstream(t)
	u.upstreamsInFile()
	u.Env["CALL"] = callBoth
	flags := []string{"--anthropic-upstream", gateway.URL + "/a", "--openai-upstream", gateway.URL + "/o", "-v"}
	for _, owner := range []*user{u, colleague} {
		server := owner.Serve(flags...)
		for _, paths := range [][2]string{{"/anthropic", "/openai/v1"}, {"", "/v1"}} {
			u.Env["ANTHROPIC_BASE_URL"], u.Env["OPENAI_BASE_URL"] = server.URL+paths[0], server.URL+paths[1]
			u.runAgent("agent")
			gateway.saw(t, "/a/v1/models", "/o/v1/models")
		}
		// The other proxy logs each request that it relays, and so only this one.
		get(server.URL + "/anthropic/own")
		gateway.saw(t, "/a/own")
		server.Stop()
		equal(t, strings.Count(server.Log(), "upstream="), 1)
	}
}

func TestRunInAShellWhoseProxyHasGone(t *testing.T) {
	u, gateway := newUser(t), newUpstream(t)
	u.upstreamsInFile()
	u.Env["ANTHROPIC_BASE_URL"] = gateway.URL
	server := u.Serve("--anthropic-upstream", gateway.URL)
	maps.Copy(u.Env, u.shellEnv(`eval "$(cliff env)"`))
	server.Stop()

	u.Env["CALL"] = callBoth
	u.runAgent("agent")
	gateway.saw(t, "/v1/models")
	u.upstream.saw(t, "/v1/models")
}

func TestRunOverrulesClaudesSettings(t *testing.T) {
	u, gateway := newUser(t), newUpstream(t)
	settings := func(path string) string {
		return `{"env": {"ANTHROPIC_BASE_URL": "` + gateway.URL + path + `", "N": 1}}`
	}
	u.Env["CALL"] = "$ANTHROPIC_BASE_URL/x"
	equal(t, len(u.runAgent("claude").Args), 0)
	u.upstream.saw(t, "/x")

	for _, file := range []string{".claude.json", ".claude/settings.json", ".claude/settings.local.json"} {
		u.Write(file, "\ufeff"+settings("/"+file))
		seen := u.runAgent("claude", "-p", "hi")
		equal(t, strings.Join(seen.Args, " "), `--settings {"env":{"ANTHROPIC_BASE_URL":"`+seen.Env["ANTHROPIC_BASE_URL"]+`"}} -p hi`)
		gateway.saw(t, "/"+file+"/x")
	}

	u.Write("own/claude", "#!/bin/sh\nread -r text < \"$2\"; echo \"$2 $text\"")
	private, merged, _ := strings.Cut(u.MustRun("run", "own/claude", "--settings="+settings("/flag")), " ")
	cliffbin.Contains(t, merged, `/anthropic"`, `"N":1`)
	if _, err := os.Stat(private); err == nil {
		t.Errorf("%s was left behind", private)
	}
}

func TestRunPointsCodexAtTheProxy(t *testing.T) {
	const custom = "model_provider = 'corp'\n[model_providers.corp]\nbase_url = 'GATEWAY/corp'\nenv_key = 'KEY'\n"
	const login = `{"auth_mode": "chatgpt", "tokens": {}}`
	for name, c := range map[string]struct {
		files          map[string]string
		args           []string
		key, wantKey   string
		viaGateway, to string
	}{
		"key":           {files: map[string]string{"auth.json": `{"OPENAI_API_KEY": "made-up"}`}, to: "/v1/models"},
		"login":         {files: map[string]string{"auth.json": login}, to: "/backend-api/codex/models"},
		"key and login": {files: map[string]string{"auth.json": login}, key: "made-up", args: []string{"exec"}, to: "/v1/models"},
		"base URL":      {files: map[string]string{"config.toml": "openai_base_url = 'GATEWAY/v1'"}, viaGateway: "/v1/models"},
		"provider":      {files: map[string]string{"config.toml": custom, "auth.json": login}, wantKey: "model_providers.corp.base_url", viaGateway: "/corp/models"},
		"profile":       {files: map[string]string{"work.config.toml": custom}, args: []string{"-p", "work"}, viaGateway: "/corp/models"},
		"WebSocket":     {files: map[string]string{"config.toml": custom + "supports_websockets = true"}, wantKey: "base_url", viaGateway: "/corp/models"},
		"override":      {args: []string{"exec", "-c", "openai_base_url=GATEWAY/own", "hi"}, viaGateway: "/own/models"},
	} {
		t.Run(name, func(t *testing.T) {
			u, gateway := newUser(t), newUpstream(t)
			for file, text := range c.files {
				u.Write(".codex/"+file, strings.ReplaceAll(text, "GATEWAY", gateway.URL))
			}
			u.Env["CODEX_API_KEY"] = c.key
			seen := u.runAgent(strings.Fields(strings.ReplaceAll("codex "+strings.Join(c.args, " "), "GATEWAY", gateway.URL))...)
			cliffbin.Contains(t, strings.Join(seen.Args, " "), c.wantKey+`="`+seen.Env["CLIFF_URL"])
			cliffbin.Lacks(t, strings.Join(seen.Args, " "), `/backend-api/codex"`) // or Codex would swap the host
			equal(t, slices.Contains(seen.Args, "model_providers.corp.supports_websockets=false"), name == "WebSocket")
			gateway.saw(t, strings.Fields(c.viaGateway)...)
			u.upstream.saw(t, strings.Fields(c.to)...)
		})
	}
}
