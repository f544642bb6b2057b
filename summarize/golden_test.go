package summarize_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cliffproxy/bench/session"
	"cliffproxy/codec"
	"cliffproxy/summarize"
)

var update = flag.Bool("update", false, "rewrite the golden files; a change to one belongs in the changelog")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		t.Errorf("%s differs; go test ./summarize -update and git diff show how. Got:\n%s", path, got)
	}
}

// outline shows a body's messages up to the summary's end, as the model reads them.
func outline(t *testing.T, d *codec.Dialect, body []byte) string {
	var out strings.Builder
	var r codec.Reader
	r.Use(d)
	for _, raw := range messagesOf(t, body) {
		m, _, err := r.Message(raw)
		if err != nil {
			t.Fatal(err)
		}
		role := map[codec.Role]string{codec.User: "user", codec.Model: "assistant", codec.System: "system"}[m.Role]
		for _, b := range m.Blocks {
			fmt.Fprintf(&out, "===== %s\n%s", role, b.Text)
			if b.Kind == codec.Call {
				fmt.Fprint(&out, "calls ", b.Name, b.Args)
			}
			out.WriteString("\n")
			if strings.HasSuffix(b.Text, "[End of the summary.]") {
				return out.String()
			}
		}
	}
	t.Fatal("the request holds no summary")
	return ""
}

func TestGoldenSummary(t *testing.T) {
	const code = "func parse(text string) (int, error) {\n\treturn strconv.Atoi(text)\n}\n"
	const refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, " +
		"the new_string was NOT written to the file). To tell you how to proceed, the user said:\nNot before the review."
	failing := func(s *script, command, output string) {
		s.bash(command, output)
		last := &s.messages[len(s.messages)-1]
		*last = bytes.Replace(*last, []byte(`"tool_result",`), []byte(`"tool_result","is_error":true,`), 1)
	}
	s := newScript(codec.Anthropic, "Fix the parser").say("I will look first.").user("Never touch the billing folder.").work(25).
		read("src/parse.go", numbered("a line of the parser", 4)).read("docs/format.md", "").
		call("Grep", args{"pattern": "parse", "path": "src", "output_mode": "count"}, "src/parse.go:3").
		call("Write", args{"file_path": "src/parse.go", "content": code}, "File created successfully at: src/parse.go").
		call("Edit", args{"file_path": "src/parse.go", "old_string": "Atoi(text)", "new_string": "Atoi(strings.TrimSpace(text))"}, "The file src/parse.go has been updated successfully.").
		raw(`{"role":"system","content":"Contents of src/CLAUDE.md:\n\nUse tabs."}`).
		call("TodoWrite", map[string][]args{"todos": {{"content": "Trim spaces", "status": "completed"}, {"content": "Fix the test", "status": "pending"}}}, "Todos have been modified successfully.").
		bash("make serve", "Command running in background with ID: b7. Output is being written to: b7.log").
		call("Agent", args{"description": "Find the callers", "subagent_type": "Explore"}, "Only main.go calls parse.")
	failing(s, "go test ./...", "Exit code 1\n"+numbered("--- FAIL: TestParse, case", 30))
	failing(s, "git push", refusal)
	s.say("The test wants:\n```\n42\n```\nShall I change it?").user("No.").idle(1).read("big.txt", numbered("a long file", 1000))

	for name, session := range map[string]*session.Session{"summary.txt": s.session(), "summary-safeguards.txt": s.session().With("safeguards", args{})} {
		p := newProxy(t, codec.Anthropic, 45_000)
		p.settings.Trim = summarize.TrimNever
		p.settings.KeepRecent = 1
		sent, _ := p.pin(session.Last(), summarize.Pin{Compact: true})
		golden(t, name, outline(t, codec.Anthropic, sent))
	}
}

func TestGoldenNotices(t *testing.T) {
	s := newScript(codec.Chat, "task").read("a.go", licensed+numbered("a line of the file", 60)).
		read("b.go", numbered("old", 60)).read("b.go", "new").idle(10).
		bash("make", numbered("ok", 10)+"error: no rule\n"+numbered("fine", 10)).bash("true", "\x1b[0m\n")
	p := trimming(t, codec.Chat)
	p.settings.CleanMaxLines = 10
	s.bash("echo "+referencePattern.FindString(p.results(s)[13])+" cliff-recall 0123456789ab", "(echoed)")
	results := p.results(s)
	golden(t, "notices.txt", strings.Join(append(results[:2:2], results[13:]...), "\n=====\n")+"\n")
}
