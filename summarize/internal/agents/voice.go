package agents

import (
	"iter"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// Author is who wrote a text that a client sent in the user's or the system's name.
type Author uint8

// The authors.
const (
	Human       Author = iota
	Instruction        // rules that hold for the rest of the session
	Notice             // the client's word on something that has passed
)

// How clients begin what the human did not type.
var (
	noticeStarts = []string{
		// Claude Code
		"Tool loaded.", "[Request interrupted by user", "<task-notification>", "[SYSTEM NOTIFICATION", "<total_tokens>",
		"<local-command-std", "<bash-std", "<ide_opened_file>", "<ide_selection>", "<ide_diagnostics>", "<new-diagnostics>",
		"Called the Read tool with", "Result of calling the Read tool", "The user hasn't heard from you",
		"The TodoWrite tool hasn't been used", "The task tools haven't been used", "This is a reminder that your todo list",
		"Your todo list has changed",
		// Codex
		"<subagent_notification>", "<turn_aborted>", "<user_shell_command>", "<command_sessions>",
		// pi
		"Attached image(s) from tool result",
	}
	// A human could begin like these, so they count only in a reminder or a system message.
	plainNoticeStarts = []string{"Note: the file ", "Note: /", "Warning: the file exists but", "Whenever you read a file, you should consider"}
	instructionStarts = []string{
		"Base directory for this skill:", "Caveat: The messages below were generated", "<local-command-caveat>",
		"# AGENTS.md instructions for", "<user_instructions>", "<environment_context>",
	}
)

const (
	reminderOpen  = "<system-reminder>"
	reminderClose = "</system-reminder>"

	midTurnStart = "The user sent a new message while you were working:"
)

// midTurnTrailers are the client's words after text typed mid-turn.
var midTurnTrailers = []string{"\n\nThis is how Claude Code surfaces", "\n\nIMPORTANT: After completing your current task"}

// wrappers are the tags around instructions that the human's text may follow.
var wrappers = []struct{ open, close string }{{reminderOpen, reminderClose}, {"<skill ", "</skill>"}, {"<skill>", "</skill>"}}

// Authors splits a text by who wrote it.
func Authors(text string, role codec.Role) iter.Seq2[Author, string] {
	return func(yield func(Author, string) bool) {
		for {
			first, rest, found := cutWrapped(strings.TrimSpace(text))
			if !found {
				first, rest, found = cutBounded(strings.TrimSpace(text), role)
			}
			if !found {
				break
			}
			if !yield(AuthorOf(first, Instruction)) {
				return
			}
			text = strings.TrimLeft(rest, "\r\n")
		}
		if role == codec.System && !textutil.Blank(text) {
			yield(AuthorOf(text, Instruction))
		} else if !textutil.Blank(text) {
			yield(AuthorOf(text, Human))
		}
	}
}

func cutWrapped(text string) (wrapped, rest string, found bool) {
	for _, w := range wrappers {
		if strings.HasPrefix(text, w.open) {
			if end := strings.Index(text, w.close); end >= 0 {
				return text[:end+len(w.close)], text[end+len(w.close):], true
			}
		}
	}
	return "", "", false
}

// boundedNotices are those whose end can be told. Clients join them and what
// comes next into one text.
var boundedNotices = []struct {
	start, end string
	// quotes is set where the notice holds others' text, which could imitate its end.
	quotes bool
}{
	{"The user hasn't heard from you", "\n\n", false},
	{"<total_tokens>", "</total_tokens>", false},
	{"[Request interrupted by user", "]", false},
	{"[SYSTEM NOTIFICATION", "</task-notification>", true},
	{"<ide_opened_file>", "</ide_opened_file>", true},
	{"<ide_selection>", "</ide_selection>", true},
}

// cutBounded cuts a text after the notice or the mid-turn message that begins it.
func cutBounded(text string, role codec.Role) (first, rest string, found bool) {
	for _, n := range boundedNotices {
		if !strings.HasPrefix(text, n.start) {
			continue
		}
		at := strings.Index(text, n.end)
		if n.quotes {
			at = strings.LastIndex(text, n.end)
		}
		if at >= 0 {
			return text[:at+len(n.end)], text[at+len(n.end):], true
		}
	}
	if role == codec.System && strings.HasPrefix(text, midTurnStart) {
		for _, trailer := range midTurnTrailers {
			if at := strings.LastIndex(text, trailer); at >= 0 {
				_, rest, _ = strings.Cut(text[at+len(trailer):], "\n\n")
				return text[:len(text)-len(rest)], rest, true
			}
		}
	}
	return "", "", false
}

// AuthorOf tells who wrote a text, and returns the part of it that they wrote.
func AuthorOf(text string, otherwise Author) (Author, string) {
	inside := strings.TrimSpace(text)
	if rest, found := strings.CutPrefix(inside, reminderOpen); found {
		inside = strings.TrimSpace(strings.TrimSuffix(rest, reminderClose))
	}
	if typed, found := strings.CutPrefix(inside, midTurnStart); found {
		for _, trailer := range midTurnTrailers {
			if at := strings.LastIndex(typed, trailer); at >= 0 {
				typed = typed[:at]
			}
		}
		return Human, strings.TrimPrefix(typed, "\n")
	}
	switch {
	case textutil.HasAnyPrefix(inside, noticeStarts...), otherwise != Human && textutil.HasAnyPrefix(inside, plainNoticeStarts...):
		return Notice, text
	case textutil.HasAnyPrefix(inside, instructionStarts...):
		return Instruction, text
	}
	return otherwise, text
}

// HasHumanText reports whether the human typed any of a text.
func HasHumanText(text string, role codec.Role) bool {
	for v := range Authors(text, role) {
		if v == Human {
			return true
		}
	}
	return false
}

// CutReminders splits a result into the tool's output and the reminders that
// the client put after it.
func CutReminders(text string) (output, reminders string) {
	output = text
	for strings.HasSuffix(strings.TrimSpace(output), reminderClose) {
		at := strings.LastIndex(output, reminderOpen)
		if at < 0 {
			break
		}
		output = strings.TrimRight(output[:at], "\n")
	}
	return output, text[len(output):]
}

// Lasting yields the reminders in a result that must outlive it. The result's
// own text could imitate one, so they are never taken for the human's.
func Lasting(reminders string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := reminders; ; {
			reminder, after, found := cutWrapped(strings.TrimSpace(rest))
			if !found {
				return
			}
			if v, _ := AuthorOf(reminder, Instruction); v != Notice && !yield(reminder) {
				return
			}
			rest = after
		}
	}
}

// Results that say nothing about what the call asked for.
var (
	stubStarts = []string{"Wasted call — file unchanged", "File unchanged since last read"}
	// refusalStart is followed by the human's reason, if they gave one.
	refusalStart = "The user doesn't want to proceed with this tool use"
	hollowStarts = []string{
		refusalStart, "<tool_use_error>", "[Request interrupted", "Permission to use", "aborted",
		"(Bash completed with no output)", "(no output)", "Command running in background", "<persisted-output>",
		"Script running with cell",
	}
	toolErrorStarts = []string{"Error", "ENOENT", "EISDIR", "EACCES"}
)

// IsRefusal reports whether the human turned a call down and said why.
func IsRefusal(b *codec.Block) bool {
	return b.Failed && strings.HasPrefix(b.Text, refusalStart) && strings.Contains(b.Text, "the user said:")
}

// IsStub reports whether a read says only that the file is unchanged.
func IsStub(output string) bool { return textutil.HasAnyPrefix(output, stubStarts...) }

// HasContent reports whether a result can stand in for an earlier one. A
// Command that failed has still run.
func HasContent(c Call, b *codec.Block, output string) bool {
	switch {
	case textutil.Blank(output):
		return len(b.Media) > 0
	case IsStub(output), textutil.HasAnyPrefix(output, hollowStarts...):
		return false
	case c.RunsShell():
		return !strings.Contains(textutil.Prefix(output, 400), "\nProcess running with session ID")
	}
	return !b.Failed && !textutil.HasAnyPrefix(output, toolErrorStarts...)
}

// exitCodeLabels come before a command's exit code, near one end of its output.
var exitCodeLabels = []string{"exited with code ", "Exit code: ", `"exit_code":`, "<returncode>"}

// Failed reports a result's error flag or, since few dialects have one, a
// command's exit code.
func Failed(c Call, b *codec.Block) bool {
	if b.Failed || !c.RunsShell() {
		return b.Failed
	}
	if strings.HasPrefix(b.Text, "Script failed\n") { // Codex's exec threw
		return true
	}
	for _, end := range [...]string{textutil.Prefix(b.Text, 400), textutil.Suffix(b.Text, 80)} {
		for _, label := range exitCodeLabels {
			if _, after, found := strings.Cut(end, label); found {
				code := textutil.LeadingDigits(after)
				return code != "" && code != "0"
			}
		}
	}
	return false
}
