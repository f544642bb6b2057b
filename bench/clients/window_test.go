//go:build clients && linux

package clients

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize/clientwindow"
	"cliffproxy/summarize/models"
)

// longChapterLines makes a chapter of 24 kB.
const longChapterLines = 260

// readTokens reads long chapters until they alone come to so many tokens.
func (m *model) readTokens(tokens int) {
	m.chapterLines = longChapterLines
	m.provider.BytesPerToken = 3.2
	chapterTokens := float64(len(strings.Join(m.chapter(0), "\n"))) / m.provider.BytesPerToken
	m.readUntil(func() bool { return float64(m.read)*chapterTokens > float64(tokens) })
}

// compactedBy checks who kept the session small: the agent itself, or the proxy alone.
func (m *model) compactedBy(agent bool) {
	m.t.Helper()
	if compacted := m.ownSummaries > 0; compacted != agent {
		m.t.Errorf("the agent compacted by itself %d times", m.ownSummaries)
	}
	var peak float64
	for _, q := range m.requests {
		peak = max(peak, q.Bill.Tokens)
	}
	m.t.Logf("the largest request held %.0f tokens", peak)
}

// Claude Code takes this model's window for 200k, and refuses to send more than about 177k.
func TestClaudeCodeOutgrowsTheWindowThatItAssumes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags         []string
		env           map[string]string
		through       way
		agentCompacts bool
	}{
		"default settings": {through: (*model).proxied},
		"a high threshold": {through: (*model).proxied, flags: []string{"--threshold", "220k"}},
		"shadow mode":      {through: (*model).proxied, flags: []string{"--shadow"}, agentCompacts: true},
		"switched off":     {through: (*model).afterEnv, env: map[string]string{"ANTHROPIC_CUSTOM_HEADERS": "X-Cliff-Mode: off"}, agentCompacts: true},
		"passed by for a cloud": {
			through: (*model).afterEnv, env: map[string]string{"CLAUDE_CODE_USE_MANTLE": "1", "CLAUDE_CODE_SKIP_MANTLE_AUTH": "1"}, agentCompacts: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newModel(t, claudeCode.with("--model", "claude-sonnet-4-6"))
			m.provider.Window = 200_000
			m.home.Env["ANTHROPIC_BEDROCK_MANTLE_BASE_URL"] = m.url
			maps.Copy(m.home.Env, c.env)
			m.readTokens(300_000)
			m.finished(c.through(m, task, c.flags...), task)
			m.compactedBy(c.agentCompacts)

			// The log of a session that Claude Code kept small shows the window, so a replay keeps to the same budget.
			if c.agentCompacts {
				if peak := m.replay().Proxied[0].Peak; peak > 132_300 {
					t.Errorf("the replay sends up to %d tokens", peak)
				}
			}
		})
	}
}

// Each agent is set to compact before 70k. Without trims, only the budget can keep it from that.
func TestTheProxyCutsFirstWhereTheUserHasShrunkTheWindow(t *testing.T) {
	t.Parallel()
	const codexConfig = ".codex/config.toml"
	for name, c := range map[string]struct {
		agent      agent
		env, files map[string]string
		// through runs the agent; by default with `cliff run`.
		through way
	}{
		"Claude Code's flag":     {agent: claudeCode.with("--autocompact", "100k")},
		"Claude Code's variable": {agent: claudeCode, env: map[string]string{"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "35"}},
		"Claude Code's settings": {agent: claudeCode, files: map[string]string{".claude/settings.json": `{"autoCompactWindow": 100000}`}, through: (*model).afterEnv},
		"Codex's window":         {agent: codex, files: map[string]string{codexConfig: "model_context_window = 70000\n"}},
		"Codex's limit":          {agent: codex, files: map[string]string{codexConfig: "model_auto_compact_token_limit = 65000\n"}, through: (*model).afterSetup},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newModel(t, c.agent)
			maps.Copy(m.home.Env, c.env)
			for file, content := range c.files {
				m.home.Write(file, content)
			}
			if c.through == nil {
				c.through = (*model).proxied
			}
			m.readTokens(75_000)
			m.finished(c.through(m, task, "--trim=never"), task)
			m.compactedBy(false)
		})
	}
}

func modelTable(t *testing.T) *models.Table {
	t.Helper()
	table, err := models.New()
	must(t, err)
	return table
}

// knownTrigger is the trigger that the proxy expects of an agent that has just sent a request.
func (m *model) knownTrigger(model string) int {
	header := m.last().Header
	return clientwindow.Request{
		Client:      clientwindow.Identify([]byte(header.Get("User-Agent"))),
		Model:       model,
		ModelWindow: modelTable(m.t).Lookup(model).Window,
		LongContext: strings.Contains(header.Get("Anthropic-Beta"), "context-1m"),
	}.Trigger()
}

func TestTheProxyKnowsClaudeCodesWindows(t *testing.T) {
	forEach(t, []agent{claudeCode, olderClaudeCode()}, func(t *testing.T, a agent) {
		m := newModel(t, a)
		a.point(m.home, m.url)
		for _, name := range []string{"claude-opus-4-8", "claude-sonnet-4-6", "claude-sonnet-4-6[1m]", "claude-haiku-4-5", "kimi-k2"} {
			m.agent = a.with("--model", name)
			m.finished(m.start(task))
			shown := regexp.MustCompile(`Tokens:.* / (\w+)`).FindStringSubmatch(m.start("/context").Stdout)
			if shown == nil {
				t.Fatal("/context shows no window")
			}
			window, err := fastproxy.ParseTokens(shown[1])
			must(t, err)
			if got := m.knownTrigger(m.last().Model); got != window-33_000 {
				t.Errorf("%s has a window of %d, and the proxy expects a compaction at %d", name, window, got)
			}
		}
	})
}

func TestTheProxyKnowsCodexsWindows(t *testing.T) {
	t.Parallel()
	m := newModel(t, codex)
	m.finished(m.direct(task))
	list := cliffbin.Decode[struct {
		Models []struct {
			Slug   string
			Window int `json:"context_window"`
		}
	}](t, m.home.Finish(m.command("debug", "models", "--bundled")).Stdout)
	if len(list.Models) == 0 {
		t.Fatal("Codex lists no model")
	}
	for _, model := range list.Models {
		if got := m.knownTrigger(model.Slug); got == 0 || got > model.Window*9/10 {
			t.Errorf("%s has a window of %d, and the proxy expects a compaction at %d", model.Slug, model.Window, got)
		}
	}
}
