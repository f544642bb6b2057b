//go:build clients && linux

package clients

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"cliffproxy/bench/provider"
	"cliffproxy/bench/wire"
)

const secondTask = "Now keep every depth in fathoms."

func call(name, key, value string) provider.Call {
	return provider.Call{Name: name, Input: string(wire.Object(wire.Field{Name: key, Value: wire.JSON(value)}))}
}

func claudeModel(t *testing.T, install string) *model {
	h := newHome(t, "claude", install+"/cli-wrapper.cjs")
	h.Env["ANTHROPIC_API_KEY"] = "sk-ant-made-up"
	return newModel(t, h, func(command string) provider.Call { return call("Bash", "command", command) })
}

// The model binds its thinking, so the provider checks every signature. The
// second run has a new proxy, which must send the bytes that the first did.
func TestClaudeCode(t *testing.T) {
	m := claudeModel(t, "@anthropic-ai/claude-code")
	claude := []string{"run", "--", "claude", "--model", "claude-opus-5-5", "--allowedTools=Bash", "-p"}

	m.readUntil(1)
	m.finished(m.home.Run(append(claude, task)...), 1, task)
	m.readUntil(2)
	m.recall()
	m.finished(m.home.Run(append(claude, secondTask, "--continue")...), 2, task, secondTask)

	thoughts := texts(m.last(), wire.Thinking)
	if want := fmt.Sprintf("Thought %d.", len(m.requests)-1); len(thoughts) != 1 || thoughts[0] != want {
		t.Errorf("the last request holds the thoughts %q, want only that made after the last cut, %q", thoughts, want)
	}
	m.replays(0.05)
}

func TestClaudeCodeSeesAFileThatItCallsUnchanged(t *testing.T) {
	m := claudeModel(t, "claude-code-older")
	const line = "The tide table starts at dawn."
	path := m.home.Write("tides.txt", chapter(chapters)[:2000]+"\n"+line+"\n"+chapter(chapters)[2000:])
	read := func() provider.Call { return call("Read", "file_path", path) }
	expect := func(result string) {
		if !strings.Contains(result, line) {
			t.Errorf("the model cannot see the file: %.200q", result)
		}
	}

	m.thenCall(read, expect)
	m.readUntil(2)
	m.thenCall(func() provider.Call {
		if strings.Contains(allText(m.last()), line) {
			t.Error("the first read is still whole")
		}
		return read()
	}, expect)
	m.finished(m.home.Run("run", "--", "claude", "--model", "claude-opus-4-8", "--allowedTools=Bash,Read", "-p", task), 2, task)

	if logged := m.home.MustRun("replay", "--show=last", "--threshold=1M", "--trim=never"); !strings.Contains(logged, "file unchanged") {
		t.Error("the client sent no stub, so none was restored")
	}
	m.replays(0.2) // this version logs no system prompt
}

func TestCodex(t *testing.T) {
	for name, shell := range map[string]func(string) provider.Call{
		"gpt-6.3-astra": func(command string) provider.Call {
			return provider.Call{Name: "exec", Custom: true, Input: fmt.Sprintf("text((await tools.exec_command({cmd: %q})).output)", command)}
		},
		"gpt-5.4": func(command string) provider.Call { return call("exec_command", "cmd", command) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, "codex", "@openai/codex/bin/codex.js")
			h.Env["CODEX_API_KEY"] = "sk-made-up"
			m := newModel(t, h, shell)

			m.readUntil(2)
			m.recall()
			m.finished(h.Run("run", "--", "codex", "exec", "--model", name, "--skip-git-repo-check", "--sandbox", "danger-full-access", task), 2, task)
			m.replays(0.1)
		})
	}
}

func TestPi(t *testing.T) {
	h := newHome(t, "pi", "@earendil-works/pi-coding-agent/dist/bundle/cli.js")
	m := newModel(t, h, func(command string) provider.Call { return call("bash", "command", command) })
	proxy := h.Serve()
	h.Write(".pi/agent/settings.json", `{"compaction": {"enabled": false}}`)
	h.Write(".pi/agent/models.json", `{"providers": {"cliff": {
		"baseUrl": "`+proxy.URL+`/openai/v1", "api": "openai-completions", "apiKey": "sk-made-up",
		"models": [{"id": "gpt-5.4", "reasoning": true}]}}}`)

	m.readUntil(2)
	m.recall()
	result := h.Finish(h.Program(filepath.Join(h.Dir, "bin", "pi"), "--provider", "cliff", "--model", "gpt-5.4", "-p", task))
	proxy.Stop()
	m.finished(result, 2, task)
	m.replays(0.05)
}
