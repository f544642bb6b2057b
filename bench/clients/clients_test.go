//go:build clients && linux

package clients

import (
	"fmt"
	"strings"
	"testing"

	"cliffproxy/bench/provider"
	"cliffproxy/bench/wire"
)

const secondTask = "Now keep every depth in fathoms."

// forEach runs a test for each agent, side by side.
func forEach(t *testing.T, agents []agent, test func(*testing.T, agent)) {
	t.Parallel()
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			test(t, a)
		})
	}
}

func TestASessionGoesOnThroughTwoCompactions(t *testing.T) {
	piOnChat := pi.named("pi on Chat Completions").withKey("CHAT_KEY").with("--provider", "chat", "--model", "gpt-5.4")
	piOnResponses := pi.named("pi on Responses").withKey("OPENAI_API_KEY")
	forEach(t, []agent{codex, codexWithPlainTools(), pi, piOnChat, piOnResponses, opencode, cline, qwenCode}, func(t *testing.T, a agent) {
		m := newModel(t, a)
		m.cutEarly()
		m.readUntilCompactions(2)
		m.recall()
		m.recallSamples()
		m.finished(m.proxied(task), task)
		m.replays()
		m.recallsFromItsLog()
	})
}

// The model binds its thinking, so the provider checks every signature. The
// second run has a new proxy, which must send the bytes that the first did.
func TestClaudeCodeGoesOnBehindANewProxy(t *testing.T) {
	t.Parallel()
	m := newModel(t, claudeCode)
	m.cutEarly()
	m.readUntilCompactions(1)
	m.finished(m.proxied(task), task)

	m.agent = m.agent.with("--continue")
	m.readUntilCompactions(2)
	m.recall()
	m.finished(m.proxied(secondTask), task, secondTask)

	thoughts := texts(m.last(), wire.Thinking)
	want := fmt.Sprintf("Thought %d.", len(m.requests)-1)
	if len(thoughts) == 0 || thoughts[len(thoughts)-1] != want {
		t.Errorf("the last request holds the thoughts %q, and not the one made since the last cut, %q", thoughts, want)
	}
	m.replays()
}

// Claude Code adds reminders to results, and logs them apart.
func TestRecallReadsClaudeCodesLog(t *testing.T) {
	olderOnSonnet := olderClaudeCode().named("older on Sonnet 4.6").with("--model", "claude-sonnet-4-6")
	forEach(t, []agent{claudeCode, claudeCodeOnSonnet(), olderOnSonnet}, func(t *testing.T, a agent) {
		m := newModel(t, a)
		m.cutEarly()
		m.readUntilCompactions(3)
		m.recallSamples()
		m.finished(m.proxied(task), task)
		m.recallsFromItsLog()
	})
}

func TestClaudeCodeSeesAFileThatItCallsUnchanged(t *testing.T) {
	t.Parallel()
	m := newModel(t, olderClaudeCode())
	m.cutEarly()
	const line = "The tide table starts at dawn."
	filler := strings.Join(m.chapter(maxChapters), "\n")
	path := m.home.Write("tides.txt", filler[:2000]+"\n"+line+"\n"+filler[2000:])
	read := func() provider.Call { return call("Read", field("file_path", path)) }
	expect := func(result string) {
		if !strings.Contains(result, line) {
			t.Errorf("the model cannot see the file: %.200q", result)
		}
	}

	m.thenCall(read, expect)
	m.readUntilCompactions(2)
	m.thenCall(func() provider.Call {
		if strings.Contains(allText(m.last()), line) {
			t.Error("the first read is still whole")
		}
		return read()
	}, expect)
	m.finished(m.proxied(task), task)

	logged := m.home.MustRun("replay", "--show=last", "--threshold=1M", "--trim=never")
	if !strings.Contains(logged, "file unchanged") {
		t.Error("the client sent no stub, so none was restored")
	}
	m.replays()
}
