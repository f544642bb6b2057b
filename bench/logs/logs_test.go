package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cliffproxy/bench/provider"
	"cliffproxy/bench/wire"
)

var fixtures = []string{"claude.jsonl", "codex.jsonl", "pi.jsonl", "opencode.json", "gemini.jsonl", "mini.traj.json", "body.json", "cliff-debug.json"}

func fixture(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func read(content string) ([]*Log, Skips) {
	return new(Reader).read("log", strings.NewReader(content))
}

// outline gives a line for each log and part, and the last line of each block.
func outline(logs []*Log) string {
	var out strings.Builder
	for _, l := range logs {
		fmt.Fprintf(&out, "\n%s %s subagent=%t", l.Source, l.ID, l.Subagent)
		for _, p := range l.Parts {
			fmt.Fprintf(&out, "\n%s %s, %d turns after %d:", p.Dialect.Name, p.Model(), p.Turns(), p.First)
			for _, raw := range p.Messages {
				if object(raw).text("role") == "system" {
					continue
				}
				var texts []string
				for _, b := range wire.ParseMessage(p.Dialect, raw).Blocks {
					text := strings.Trim(strings.TrimSuffix(b.Text, "</summary>"), "\n`")
					texts = append(texts, text[strings.LastIndex(text, "\n")+1:]+strings.Repeat("▣", b.Media))
				}
				fmt.Fprintf(&out, " [%s]", strings.Join(texts, "|"))
			}
		}
	}
	return out.String()
}

func tally(skips Skips) (list []string) {
	for _, s := range skips.List() {
		list = append(list, strings.TrimSpace(fmt.Sprintf("%d %s %s", s.Count, s.Reason, s.Name)))
	}
	return list
}

func once(reason Reason, name ...string) string {
	return strings.Join(append([]string{"1", string(reason)}, name...), " ")
}

func expect(t *testing.T, logs []*Log, want string) {
	t.Helper()
	if got := outline(logs); got != want {
		t.Errorf("got:%s\nwant:%s", got, want)
	}
}

func expectSkip(t *testing.T, skips Skips, want string) {
	t.Helper()
	if got := tally(skips); !slices.Contains(got, want) {
		t.Errorf("skipped %q, want %q among them", got, want)
	}
}

func expectValid(t *testing.T, logs []*Log) {
	t.Helper()
	for _, l := range logs {
		for _, p := range l.Parts {
			if found := new(provider.Judge).Check(p.Dialect, p.Last()); found != nil {
				t.Errorf("a provider would refuse the history: %v", found)
			}
		}
	}
}

func TestEachFormat(t *testing.T) {
	for name, want := range map[string]struct {
		outline string
		skips   []string
	}{
		"claude.jsonl": {`
claude log subagent=false
anthropic claude-sonnet-4-6, 3 turns after 0: [Fix the café menu|It is March.] [Two files.|{"file_path":"a"}|{"file_path":"b"}] [soup|cake|Keep the prices] [Fixed.] [Add tea] [Added.]
anthropic claude-sonnet-4-6, 1 turns after 1: [The menu was fixed.] [Added.] [Print it] [Printed.]
claude log subagent=true
anthropic claude-haiku-4-5, 1 turns after 0: [Count the dishes] [Two.]`, []string{
			once(Unworded, "task_reminder"), once(Unanswered), once(Bookkeeping, "queue-operation"), once(Failed),
			once(Compacted), once(Rewound), once(Unknown, "hologram"),
		}},
		"codex.jsonl": {`
codex c0de subagent=false
responses gpt-5.4, 3 turns after 0: [Fix the café menu] [One file.] [{"cmd":"cat a"}] [soup] [Fixed.] [Add tea] [Added.]
responses gpt-5.4, 1 turns after 0: [Add tea] [compaction] [Print it] [Printed.]`, []string{
			once(Bookkeeping, "event_msg"), once(Bookkeeping, "ghost_snapshot"),
			once(Compacted), once(Rewound), once(Unknown, "hologram"),
		}},
		"pi.jsonl": {`
pi p1e5 subagent=false
chat gpt-5.4, 3 turns after 0: [Fix the café menu] [Two files.|{"path":"a"}|{"path":"b"}] [soup] [cake] [Attached image(s) from tool result:|▣] [Fixed.] [Add tea] [Added.]
chat gpt-5.4, 1 turns after 1: [The menu was fixed.] [Add tea] [Added.] [queued] [Printed.]`, []string{
			once(Bookkeeping, "model_change"), once(Failed),
			once(Compacted), once(Rewound), once(Unknown, "hologram"),
		}},
		"opencode.json": {`
opencode ses_0c0de subagent=false
anthropic claude-sonnet-4-6, 2 turns after 0: [Fix the café menu] [Two files.|{"filePath":"a"}|{"filePath":"b"}] [soup▣|No such file] [Fixed.]
anthropic claude-sonnet-4-6, 1 turns after 2: [Fix the café menu] [Two files.|{"filePath":"a"}|{"filePath":"b"}] [[Old tool result content cleared]|No such file] [Fixed.] [Add tea] [Added.]
anthropic claude-sonnet-4-6, 1 turns after 2: [What did we do so far?] [The menu was fixed.] [Add tea] [Added.] [Print it] [Printed.]`, []string{
			once(Bookkeeping, "patch"), once(Failed), once(Compacted), once(Unknown, "hologram"),
		}},
		"gemini.jsonl": {`
gemini 9e311111-2222-4333-8444-555555555555 subagent=false
gemini gemini-3.1-pro-preview, 3 turns after 0: [It is March.|Fix the café menu] [Two files.|{"file_path":"a"}|{"file_path":"b"}] [soup|cake] [Fixed.] [Add tea] [Added.]
gemini gemini-3.1-pro-preview, 1 turns after 2: [It is March.|The menu was fixed.] [Got it.] [Add tea] [Added.] [Print it] [Printed.]`, []string{
			once(Bookkeeping, "info"), once(Rewound), once(Unknown, "hologram"),
		}},
		"mini.traj.json": {`
mini-swe-agent menu-1 subagent=false
chat openai/gpt-5.4, 2 turns after 0: [Fix the café menu] [{"command":"cat a"}] [soup] [Fixed.]`, []string{once(Bookkeeping, "exit")}},
		"body.json": {`
body log subagent=false
anthropic claude-sonnet-4-6, 2 turns after 0: [Fix the café menu] [{"file_path":"a"}] [soup]`, nil},
		"cliff-debug.json": {`
debug d1 subagent=false
chat gpt-5.4, 2 turns after 0: [Fix the café menu] [Fixed.] [Add tea]`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			logs, skips := read(fixture(t, name))
			expect(t, logs, want.outline)
			expectValid(t, logs)
			if got := tally(skips); !slices.Equal(got, want.skips) {
				t.Errorf("skipped %q, want %q", got, want.skips)
			}
			lacksPrompt := logs[0].Source == Opencode || logs[0].Source == Gemini
			if logs[0].Parts[0].OwnPrompt == lacksPrompt {
				t.Error("the standard system prompt must go where the log has none, and only there")
			}
		})
	}
}

func TestPiSpeaksItsModelsDialect(t *testing.T) {
	for api, want := range map[string]string{
		"anthropic-messages":     `anthropic gpt-5.4, 3 turns after 0: [Fix the café menu] [Two files.|{"path":"a"}|{"path":"b"}] [soup|cake▣] [Fixed.]`,
		"openai-codex-responses": `responses gpt-5.4, 3 turns after 0: [Fix the café menu] [Two files.] [{"path":"a"}] [{"path":"b"}] [soup] [cake▣] [Fixed.]`,
	} {
		logs, _ := read(strings.ReplaceAll(fixture(t, "pi.jsonl"), "openai-completions", api))
		expectValid(t, logs)
		if got := outline(logs); !strings.Contains(got, want) {
			t.Errorf("got:%s\nwant:\n%s", got, want)
		}
	}
}

func TestOldestFormats(t *testing.T) {
	logs, _ := read(`{"id":"c0de","timestamp":"2025-08-01T12:00:00Z","instructions":null}
{"record_type":"state"}
{"type":"message","role":"user","content":[{"type":"input_text","text":"Hi"}]}
{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hello"}]}
{"type":"compacted","payload":{"message":"We met."}}
{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Bye"}]}`)
	expect(t, logs, `
codex c0de subagent=false
responses , 1 turns after 0: [Hi] [Hello]
responses , 1 turns after 0: [Hi] [We met.] [Bye]`)

	logs, _ = read(`{"type":"session","id":"p1e5"}
{"type":"message","message":{"role":"user","content":"Hi"}}
{"type":"message","message":{"role":"assistant","content":"Hello","model":"m"}}
{"type":"message","message":{"role":"user","content":"More"}}
{"type":"compaction","summary":"We met.","firstKeptEntryIndex":3}
{"type":"message","message":{"role":"assistant","content":"Bye","model":"m"}}`)
	expect(t, logs, `
pi p1e5 subagent=false
chat m, 1 turns after 0: [Hi] [Hello]
chat m, 1 turns after 0: [We met.] [More] [Bye]`)
}

func claudeLine(role, id, parent, text string) string {
	return fmt.Sprintf(`{"type":%q,"uuid":%q,"parentUuid":%q,"message":{"model":"m","content":%q}}`+"\n", role, id, parent, text)
}

func TestRecordsOutOfOrder(t *testing.T) {
	u1, a1 := claudeLine("user", "u1", "earlier", "Hi"), claudeLine("assistant", "a1", "u1", "Hello")
	u2, a2 := claudeLine("user", "u2", "a1", "More"), claudeLine("assistant", "a2", "u2", "Bye")
	for name, content := range map[string]string{
		"a child before its parent": u1 + u2 + a1 + a2,
		"a record twice":            u1 + a1 + a1 + u2 + a2,
		"a parent that was lost":    u1 + a1 + claudeLine("user", "u2", "lost", "More") + a2,
		"a cycle":                   claudeLine("assistant", "a2", "u2", "Bye") + claudeLine("user", "u1", "a2", "Hi") + a1 + u2,
	} {
		t.Run(name, func(t *testing.T) {
			logs, _ := read(content)
			expect(t, logs, "\nclaude log subagent=false\nanthropic m, 2 turns after 0: [Hi] [Hello] [More] [Bye]")
		})
	}
}

func TestAModelSwitchIsNamed(t *testing.T) {
	logs, skips := read(strings.Replace(fixture(t, "claude.jsonl"), `"m2","role":"assistant","model":"claude-sonnet-4-6"`, `"m2","model":"claude-opus-4-6"`, 1))
	if got := logs[0].Model(); got != "claude-sonnet-4-6" {
		t.Errorf("replayed on %s", got)
	}
	expectSkip(t, skips, once(OtherModel, "claude-opus-4-6"))
}

func TestRequestsThatAreNoTurn(t *testing.T) {
	debug := fixture(t, "cliff-debug.json")
	for want, content := range map[string]string{
		once(NotATurn, "/v1/messages/count_tokens"):    strings.Replace(debug, "/v1/chat/completions", "/v1/messages/count_tokens", 1),
		once(Unknown, "debug file of version 2"):       strings.Replace(debug, `"cliff_dump":1`, `"cliff_dump":2`, 1),
		once(NotATurn, "the server holds the history"): `{"previous_response_id":"r","input":[{"role":"user","content":"Hi"}]}`,
		once(NotATurn, "no list of messages"):          `{"input":"Hi"}`,
		once(NoTurns):                                  claudeLine("user", "u1", "", "Hi"),
	} {
		logs, skips := read(content)
		expect(t, logs, "")
		expectSkip(t, skips, want)
	}
}

func TestSkipsAreBounded(t *testing.T) {
	var content strings.Builder
	for i := range 3 * maxNames {
		fmt.Fprintf(&content, `{"type":"%d%s"}`+"\n", i, strings.Repeat("é", maxNameBytes))
	}
	_, skips := read(content.String())
	count := 0
	for _, s := range skips.List() {
		if s.Reason == Unknown {
			count += s.Count
		}
		if len(s.Name) > maxNameBytes+len("…") {
			t.Fatalf("a name of %d bytes", len(s.Name))
		}
	}
	if names := len(skips.List()); count != 3*maxNames || names > maxNames+2 {
		t.Errorf("%d records under %d names", count, names)
	}
}

func TestRepliesThatNameNoModelHaveNoVote(t *testing.T) {
	for range 100 { // A map's order differs from one time to the next.
		if got := (votes{"": 5, "a": 1, "b": 2, "c": 2}).winner(new(place)); got != "b" {
			t.Fatalf("got %q, want b", got)
		}
	}
}
