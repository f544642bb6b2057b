//go:build clients && linux

package clients

import (
	"bufio"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/bench/provider"
)

func TestClaudeCodeStaysOutOfPlanMode(t *testing.T) {
	forEach(t, []agent{claudeCode, claudeCodeOnSonnet()}, staysOutOfPlanMode)
}

func staysOutOfPlanMode(t *testing.T, a agent) {
	m := newModel(t, a)
	m.cutEarly()
	var approvedAt int
	m.thenCall(func() provider.Call { return call("ToolSearch", field("query", "select:ExitPlanMode")) }, func(string) {})
	m.thenCall(func() provider.Call {
		path := regexp.MustCompile(`/\S+/plans/\S+\.md`).FindString(allText(m.last()))
		return call("Write", field("file_path", path), field("content", "Read the chapters in order, and compare their depths."))
	}, func(string) {})
	m.thenCall(func() provider.Call { return call("ExitPlanMode") }, func(result string) {
		cliffbin.Contains(t, result, "approved")
		approvedAt = len(m.requests) - 1
	})
	m.readUntilCompactions(2)
	m.recallSamples()
	m.finished(m.approvingAll(task, "--permission-mode=plan"), task)
	m.recallsFromItsLog()

	const on, off = "Plan mode is active", "exited plan mode"
	if !strings.Contains(allText(m.requests[0]), on) || !strings.Contains(allText(m.requests[approvedAt]), off) {
		t.Fatalf("Claude Code no longer says %q and %q", on, off)
	}
	for i, q := range m.requests[approvedAt:] {
		text := allText(q)
		if strings.LastIndex(text, on) > strings.LastIndex(text, off) {
			t.Fatalf("request %d has %q as its last word on plan mode", approvedAt+i+1, on)
		}
	}
}

// approvingAll runs Claude Code behind a proxy as its SDK does, and allows all that it asks the user.
func (m *model) approvingAll(prompt string, flags ...string) cliffbin.Result {
	m.t.Helper()
	sdkFlags := []string{"--input-format=stream-json", "--output-format=stream-json", "--verbose", "--permission-prompt-tool=stdio"}
	cmd := m.home.Command(slices.Concat([]string{"run", "--"}, m.agent.command, sdkFlags, flags)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	input, err := cmd.StdinPipe()
	must(m.t, err)
	output, err := cmd.StdoutPipe()
	must(m.t, err)
	must(m.t, cmd.Start())

	fmt.Fprintf(input, `{"type":"user","message":{"role":"user","content":%q}}`+"\n", prompt)
	var result string
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		event := cliffbin.Decode[struct {
			Type, Result string
			ID           string `json:"request_id"`
			Request      struct{ Input json.RawMessage }
		}](m.t, lines.Bytes())
		switch event.Type {
		case "control_request":
			const allow = `{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":{"behavior":"allow","updatedInput":%s}}}`
			fmt.Fprintf(input, allow+"\n", event.ID, event.Request.Input)
		case "result":
			result = event.Result
			input.Close()
		}
	}
	_ = cmd.Wait() // the result holds the exit code
	return cliffbin.Result{Stdout: result, Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
