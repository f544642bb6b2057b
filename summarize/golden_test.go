package summarize_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

// The model reads the same summary in every dialect.
func TestGoldenSummary(t *testing.T) {
	const code = "func parse(text string) (int, error) {\n\treturn strconv.Atoi(text)\n}\n"
	for _, d := range codec.Dialects {
		s := newScript(d, "Fix the parser").
			say("I will look first.").user("Never touch the billing folder.").
			read("src/parse.go", numbered("a line of the parser", 60)).
			call("Grep", args{"pattern": "parse", "path": "src", "output_mode": "count"}, "src/parse.go:3").
			call("Write", args{"file_path": "src/parse.go", "content": code}, "Written").
			call("Edit", args{"file_path": "src/parse.go", "old_string": "Atoi(text)", "new_string": "Atoi(strings.TrimSpace(text))"}, "Edited").
			call("apply_patch", args{"input": "*** Begin Patch\n*** Update File: README.md\n@@\n # Parser\n-Reads numbers.\n+Reads numbers, with or without spaces around them.\n*** End Patch"}, "Done").
			bash("go test ./...\necho done", "\x1b[31mFAIL\x1b[0m src\nCommand exited with code 1").
			user("<system-reminder>\nContents of src/CLAUDE.md:\n\nUse tabs.\n</system-reminder>").
			call("update_plan", map[string][]args{"plan": {{"step": "Trim spaces", "status": "completed"}, {"step": "Fix the test", "status": "pending"}}}, "Plan updated").
			say("The test wants:\n```\n42\n```").user("[Request interrupted by user]").
			user("Go on, and then "+strings.Repeat("tidy up, ", 12)+"please.").idle(1).read("big.txt", numbered("a long file", 900))
		p := newProxy(t, d, 200_000)
		p.settings.Threshold, p.settings.Trim = 7000, summarize.TrimNever
		sent, _ := p.send(s.idle(1).read("bigger.txt", numbered("a longer file", 90)).body())
		golden(t, "summary.txt", summaryOf(t, d, sent))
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
