//go:build clients && linux

package clients

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/bench/provider"
)

// way runs an agent behind a proxy that has these flags.
type way func(m *model, prompt string, flags ...string) cliffbin.Result

// afterEnv runs the agent in a shell that `cliff env` has wired to a proxy with these flags.
func (m *model) afterEnv(prompt string, flags ...string) cliffbin.Result {
	defer m.home.Serve(flags...).Stop()
	args := slices.Concat([]string{"-ec", `eval "$(cliff env)"; exec "$@"`, "sh"}, m.agent.command, []string{prompt})
	return m.home.Finish(m.home.Program("/bin/sh", args...))
}

// afterSetup runs Codex after `cliff setup` has pointed it at a proxy with these flags.
func (m *model) afterSetup(prompt string, flags ...string) cliffbin.Result {
	defer m.home.Serve(flags...).Stop()
	m.home.MustRun("setup", "codex", "--write")
	return m.start(prompt)
}

// A tool has a name of its own, or is one of Codex's JavaScript functions, or is in Claude Code's list of deferred tools.
var toolName = regexp.MustCompile(`"name":"\w+"|"type":"web_search\w*"|### ` + "`\\w+`" + `|before calling them:(\\n\w+)+`)

func toolsOf(q *provider.Request) []string { return toolName.FindAllString(string(q.Body), -1) }

var alarm = regexp.MustCompile(`(?im)\b(error|warn|warning|fail|failed)\b.*`)

// alarmsOf lists what an agent printed of errors and warnings, less the word on the
// WebSocket, which a real provider would have accepted and the stand-in does not.
func alarmsOf(direct cliffbin.Result) []string {
	return slices.DeleteFunc(alarm.FindAllString(direct.Stderr, -1), func(line string) bool { return strings.Contains(line, "WebSocket") })
}

func TestAnAgentHasItsToolsAndPrintsNoNewError(t *testing.T) {
	ways := map[string]way{"run": (*model).proxied, "env": (*model).afterEnv, "setup": (*model).afterSetup}
	waysOf := map[string][]string{"claude": {"run", "env"}, "codex": {"run", "setup"}, "opencode": {"run"}}
	forEach(t, []agent{claudeCode, codex, codexWithPlainTools(), opencode}, func(t *testing.T, a agent) {
		direct := newModel(t, a)
		// This has Claude Code take the stand-in for Anthropic itself.
		direct.home.Env["_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL"] = "1"
		result := direct.direct(task)
		direct.finished(result)
		tools := toolsOf(direct.last())
		if len(tools) < 5 {
			t.Fatalf("found only the tools %q", tools)
		}

		for _, command := range waysOf[a.command[0]] {
			m := newModel(t, a)
			proxied := ways[command](m, task)
			m.finished(proxied)
			if got := toolsOf(m.last()); !slices.Equal(got, tools) {
				t.Errorf("through %s the tools are\n%q\nand going direct\n%q", command, got, tools)
			}
			if got := alarm.FindAllString(proxied.Stderr, -1); len(got) > len(alarmsOf(result)) {
				t.Errorf("through %s it prints\n%q\nand going direct\n%q", command, got, alarmsOf(result))
			}
		}
	})
}

// Codex resumes a session only under the provider that began it.
func TestCodexResumesBehindTheProxyWhatItBeganWithout(t *testing.T) {
	t.Parallel()
	m := newModel(t, codex)
	m.finished(m.direct(task))
	m.home.Write(".codex/config.toml", "")
	m.agent.command = slices.Concat(codex.command, []string{"resume", "--last"})
	m.finished(m.proxied(secondTask), task, secondTask)

	cliffbin.Contains(t, m.home.MustRun("setup", "codex", "--write"), "codex -c model_provider=openai resume")
	m.agent.command = slices.Concat(codex.command, []string{"-c", "model_provider=openai", "resume", "--last"})
	m.finished(m.proxied("Go on."), task, secondTask)
}

func TestOpencodeReachesAGatewayWhoseURLEndsInV1(t *testing.T) {
	t.Parallel()
	m := newModel(t, opencode)
	m.home.Env["CLIFF_ANTHROPIC_UPSTREAM"] = m.url + "/v1"
	m.finished(m.proxied(task))
	if m.last().URI != "/v1/messages" {
		t.Errorf("the gateway got %s", m.last().URI)
	}
}

// The proxy's own refusal is of use only if the agent shows its words.
func TestAnAgentShowsWhyItsKeyWasNotSent(t *testing.T) {
	forEach(t, []agent{claudeCode, olderClaudeCode(), pi, opencode}, func(t *testing.T, a agent) {
		m := newModel(t, a)
		m.home.Env["ANTHROPIC_API_KEY"] = "sk-proj-made-up"
		proxy := m.home.Serve()
		defer proxy.Stop()
		a.point(m.home, proxy.URL)
		result := m.start(task)
		cliffbin.Contains(t, result.Stdout+result.Stderr, "nothing was sent")
		if len(m.requests) > 0 {
			t.Error("the key reached the provider")
		}
	})
}

// A family's row has no price, so a price shows that the model has a row of its own.
func TestEachDefaultModelIsInTheTable(t *testing.T) {
	forEach(t, []agent{
		claudeCode, claudeCode.named("Claude Code on a subscription").withKey("CLAUDE_CODE_OAUTH_TOKEN"), olderClaudeCode(), codex,
		pi, pi.named("pi on OpenAI").withKey("OPENAI_API_KEY"),
		opencode, opencode.named("opencode on OpenAI").withKey("OPENAI_API_KEY"),
		cline, qwenCode,
	}, func(t *testing.T, a agent) {
		m := newModel(t, a)
		m.finished(m.direct(task))
		name := m.last().Model
		row := modelTable(t).Lookup(name)
		if row.Window == 0 || row.InputPrice == 0 || row.OutputPrice == 0 {
			t.Errorf("the default model %s has no row with a window and prices; it falls under %+v", name, *row)
		}
	})
}
