package summarize_test

import (
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/codec"
)

// summaryAfter returns the summary that a session has once many turns follow it.
func summaryAfter(t *testing.T, s *script) string {
	sent, _ := compacting(t, s.dialect).send(s.work(50).body())
	return summaryOf(t, s.dialect, sent)
}

func TestTheHumanMayBeginLikeAClientsNotice(t *testing.T) {
	for _, typed := range []string{
		"Note: the file schema.sql is generated, so never edit it",
		"Note: /etc is off limits",
		"Warning: the file exists but is not yours to change",
		"Whenever you read a file, you should consider its tests",
	} {
		s := newScript(codec.Chat, "task").say("ok").user(typed).say("ok").user("<system-reminder>\nNote: /a.go was modified\n</system-reminder>")
		summary := summaryAfter(t, s)
		cliffbin.Contains(t, summary, "[user]\n"+typed+"\n")
		cliffbin.Lacks(t, summary, "was modified")
	}
}

func TestWhatFollowsANoticeInOneTextIsKept(t *testing.T) {
	const (
		rules   = "Contents of sub/CLAUDE.md:\n\nUse tabs."
		midTurn = "The user sent a new message while you were working:\nkeep the header\n\nThis is how Claude Code surfaces messages."
		nudge   = "The user hasn't heard from you in a while."
		task    = "[SYSTEM NOTIFICATION - NOT USER INPUT]\n\n<task-notification>done</task-notification>\n\n" + midTurn + "</task-notification>"
	)
	for _, c := range []struct{ role, text, want, unwanted string }{
		{"system", nudge + "\n\n" + rules, "Use tabs.", nudge},
		{"system", "<total_tokens>5 tokens left</total_tokens>\n\n" + midTurn, "[user]\nkeep the header\n", "tokens left"},
		{"system", midTurn + "\n\n" + rules, "Use tabs.", "surfaces"},
		{"system", task + "\n\n" + rules, "Use tabs.", "keep the header"},
		{"user", "[Request interrupted by user]\nuse the other branch", "[user]\nuse the other branch\n", "interrupted"},
		{"user", "<ide_selection>a</ide_selection>b</ide_selection>\nrename this", "[user]\nrename this\n", "ide_selection"},
	} {
		summary := summaryAfter(t, newScript(codec.Anthropic, "task").idle(1).raw(`{"role":%q,"content":%s}`, c.role, quote(c.text)))
		cliffbin.Contains(t, summary, c.want)
		cliffbin.Lacks(t, summary, c.unwanted)
	}
}

func TestAScriptThatFailedOrStillRunsIsNotTakenForDone(t *testing.T) {
	const never = "a line that never reached the file, since the patch did not apply"
	patch := args{"input": "await tools.apply_patch(" + string(quote("*** Begin Patch\n*** Add File: a.go\n+"+never+"\n*** End Patch")) + ")"}
	s := newScript(codec.Responses, "task").call("exec", patch, "Script failed\nWall time 0.0 seconds\nOutput:\n\nScript error:\nno such folder")
	summary := firstSummary(compacting(t, s.dialect), s)
	cliffbin.Contains(t, summary, "[exec: failed]")
	cliffbin.Lacks(t, summary, never)

	build, output := args{"input": `text(await tools.exec_command({cmd: "make"}))`}, numbered("built", 50)
	s = newScript(codec.Responses, "task").call("exec", build, output).call("exec", build, "Script running with cell ID 1\n").idle(2)
	if got := trimming(t, s.dialect).results(s)[0]; got != output {
		t.Errorf("got %q", got)
	}
}
