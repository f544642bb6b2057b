package logs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// write saves files under a new folder, the first of them oldest.
func write(t *testing.T, namesAndContents ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for i := 0; i < len(namesAndContents); i += 2 {
		path, when := filepath.Join(dir, namesAndContents[i]), time.Unix(int64(1_900_000_000+i), 0)
		for _, err := range []error{
			os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(namesAndContents[i+1]), 0o644), os.Chtimes(path, when, when),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

func readAll(paths ...string) (all []*Log, skips Skips) {
	files, skips := Find(paths)
	reader, seen := Reader{Files: files}, Seen{}
	for _, f := range files {
		logs, skipped := reader.Read(f.Path)
		skips.Merge(skipped)
		all = append(all, seen.Claim(logs, &skips)...)
	}
	return all, skips
}

func expectTurns(t *testing.T, logs []*Log, want ...int) {
	t.Helper()
	var got []int
	for _, l := range logs {
		got = append(got, l.Turns())
	}
	if !slices.Equal(got, want) {
		t.Errorf("turns %v, want %v:%s", got, want, outline(logs))
	}
}

const (
	codexPrompt = `{"ordinal":40,"type":"response_item","payload":{"role":"user","content":"Fork"}}` + "\n"
	codexReply  = `{"ordinal":41,"type":"response_item","payload":{"role":"assistant","content":"Forked."}}` + "\n"
)

func TestAForkCountsOnlyItsOwnTurns(t *testing.T) {
	claude, codex, pi := fixture(t, "claude.jsonl"), fixture(t, "codex.jsonl"), fixture(t, "pi.jsonl")
	for name, c := range map[string]struct {
		parent, fork string
		turns        []int
	}{
		"claude": {claude, strings.ReplaceAll(claude, `"s1"`, `"s2"`) + claudeLine("assistant", "a8", "u6", "Forked."), []int{4, 1, 1}},
		"codex":  {codex, `{"type":"session_meta","payload":{"id":"f0","forked_from_id":"c0de"}}` + "\n" + codex + codexPrompt + codexReply, []int{4, 1}},
		"pi": {pi, strings.Replace(pi, "p1e5", "f0", 1) + `{"type":"message","id":"f1","parentId":"ee","message":{"role":"user","content":"Fork"}}
{"type":"message","id":"f2","parentId":"f1","message":{"role":"assistant","content":"Forked.","model":"gpt-5.4"}}`, []int{4, 1}},
		"a backup":                      {pi, pi, []int{4}},
		"another session of equal text": {codex, strings.Replace(codex, "c0de", "f0", 1), []int{4, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			logs, _ := readAll(write(t, "z.jsonl", c.parent, "a.jsonl", c.fork))
			expectTurns(t, logs, c.turns...)
			if last := logs[len(logs)-1]; last.Fork != (last.Turns() == 1) {
				t.Errorf("taken for a fork: %t", last.Fork)
			}
		})
	}
}

func TestACodexForkThatNamesItsBase(t *testing.T) {
	const name = "sessions/2026/03/09/rollout-2026-03-09T00-00-00-f0.jsonl"
	fork := `{"ordinal":9,"type":"session_meta","payload":{"id":"f0","history_base":{"thread_id":"c0de","end_ordinal_exclusive":9}}}` + "\n" + codexPrompt + codexReply
	dir := write(t, "archived_sessions/rollout-2026-03-02T12-00-00-c0de.jsonl.gz", gzipped(fixture(t, "codex.jsonl")), name, fork)
	logs, _ := readAll(filepath.Join(dir, name))
	expect(t, logs, `
codex f0 subagent=false
responses gpt-5.4, 1 turns after 2: [Fix the café menu] [One file.] [{"cmd":"cat a"}] [soup] [Fixed.] [Fork] [Forked.]`)

	for _, file := range []string{name, "its-own-base-c0de.jsonl"} {
		logs, skips := readAll(write(t, file, fork))
		expectTurns(t, logs, 1)
		if file == name {
			expectSkip(t, skips, once(NoBase, "c0de"))
		}
	}
}

func TestACodexSubagentInheritsNoTurns(t *testing.T) {
	logs, _ := read(`{"type":"session_meta","payload":{"id":"f0","source":{"subagent":"review"},"subagent_history_start_ordinal":40}}` + "\n" +
		strings.Join(strings.SplitAfter(fixture(t, "codex.jsonl"), "\n")[:9], "") + codexPrompt + codexReply)
	if expectTurns(t, logs, 1); !logs[0].Subagent {
		t.Error("not taken for a subagent")
	}
}

func TestRequestsOfOneSessionMakeOneLog(t *testing.T) {
	last := fixture(t, "body.json")
	first := `{"model":"claude-sonnet-4-6","messages":[{"role":"user","content":[{"type":"text","text":"Fix the café menu","cache_control":{}}]}]}`
	logs, skips := readAll(write(t, "1.json", first, "2.json", last))
	expectTurns(t, logs, 2)
	expectSkip(t, skips, once(Repeated))

	logs, _ = readAll(write(t, "1.json", last, "2.json", strings.ReplaceAll(last, "c1", "c2")))
	expectTurns(t, logs, 2, 2)
}
