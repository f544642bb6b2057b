package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"cliffproxy/bench/cliffbin"
)

// codexSession writes a rollout in which every prompt but the last is answered.
func (u *user) codexSession(id, dir string, age time.Duration, prompts ...string) string {
	quote := func(text string) []byte { return got(json.Marshal(text))(u.t) }
	var log strings.Builder
	say := func(role, kind, text string) {
		fmt.Fprintf(&log, `{"type":"response_item","payload":{"type":"message","role":%q,"content":[{"type":%q,"text":%s}]}}`+"\n", role, kind, quote(text))
	}
	fmt.Fprintf(&log, `{"type":"session_meta","payload":{"id":%q,"cwd":%s}}`+"\n", id, quote(dir))
	for i, prompt := range prompts {
		say("user", "input_text", prompt)
		if i < len(prompts)-1 {
			say("assistant", "output_text", "Done with: "+prompt)
		}
	}
	path := u.Write(".codex/sessions/2027/01/02/rollout-2027-01-02T09-00-00-"+id+".jsonl", log.String())
	must(u.t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	return path
}

func TestHandoffFindsTheSessionThatIsMeant(t *testing.T) {
	u := newUser(t)
	u.fails([]string{"handoff"}, "no session that began in this directory")
	older := u.codexSession("abc111", u.Dir, 2*time.Hour, "Mend the parser.", "Go on.")
	u.codexSession("abc222", u.Dir, time.Hour, "Never touch main.", "This got no answer.")
	u.codexSession("def333", t.TempDir(), 0, "Paint the shed.", "Go on.")

	latest := u.MustRun("handoff")
	cliffbin.Contains(t, latest, "Never touch main.", "This got no answer.")
	cliffbin.Lacks(t, latest, "Mend the parser.", "Paint the shed.", "cliff:")
	cliffbin.Contains(t, u.MustRun("handoff", "DEF"), "Paint the shed.")
	cliffbin.Contains(t, u.MustRun("handoff", older), "Mend the parser.")
	u.fails([]string{"handoff", "abc"}, "abc111", "abc222")
	u.fails([]string{"handoff", "999"}, "neither a file nor")
	u.fails([]string{"handoff", u.Write("notes.txt", "hello")}, "holds no session")
	u.upstream.saw(t)
}

func TestAHandoffFitsInOneArgument(t *testing.T) {
	u := newUser(t)
	var prompts []string
	for i := range 200 {
		prompts = append(prompts, fmt.Sprint("step ", i, strings.Repeat(" 語\x00\x1b[2J", 800)))
	}
	u.codexSession("abc", u.Dir, 0, append(prompts, "Now finish.")...)
	result := u.Finish(u.Program("/bin/sh", "-ec", `/bin/sh -c 'printf %s "$0"' "$(cliff handoff)"`))
	equal(t, result.Code, 0)
	cliffbin.Contains(t, result.Stdout, "Now finish.")
	cliffbin.Lacks(t, result.Stdout, "\x00", "\x1b")
}
