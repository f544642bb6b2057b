package summarize_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cliffproxy/bench/wire"
	"cliffproxy/summarize"
)

// This file holds all that the tests of a summary's truth know of its wording.
const (
	summaryOpening = "[The earlier turns of this conversation"
	stateHeading   = "## State when this summary was made"
	staleReadNote  = "changed after this read"

	todoSection     = "To-do list"
	runningSection  = "Still running"
	writtenSection  = "Text that the assistant wrote"
	changedSection  = "Files changed"
	onlyReadSection = "Files only read"
	commandsSection = "Recent commands"

	callDone    = "done"
	callFailed  = "failed"
	callRefused = "refused by the user"
	callDenied  = "not allowed"
	callRunning = "still running"
	callUnknown = "not known"

	anyOutcome = `(done|failed|refused by the user|not allowed|still running|not known)[^\]]*`
)

var (
	userMark    = regexp.MustCompile(`(^|\n)\[user(, [^\n]*)?\]\n?$`)
	callLine    = regexp.MustCompile(`^\[([\w.-]+): ` + anyOutcome + `\] ?(.*)$`)
	commandLine = regexp.MustCompile(`^\[` + anyOutcome + `\] (.*)$`)
	gapLine     = regexp.MustCompile(`^\[(part of )?\d+ turns? left out`)
	passageLine = regexp.MustCompile(`^\[in (.*)\]$`)
	fenceLine   = regexp.MustCompile("^`{3,}$")
)

// isIntro reports whether a line is one of those that open a summary and explain it.
func isIntro(line string) bool {
	return strings.HasPrefix(line, summaryOpening) || strings.HasPrefix(line, "It runs oldest first") || strings.HasPrefix(line, "[A proxy shortens")
}

type entryKind int

const (
	humanEntry   entryKind = iota // a block that is called the user's
	callEntry                     // a call's line
	gapEntry                      // a line that says that turns are missing
	lineEntry                     // any other line outside the fences
	quoteEntry                    // the text between two fences
	carriedEntry                  // a message of the history, carried as itself
)

// entry is one thing that a summary says.
type entry struct {
	kind entryKind
	// text is a call's subject, or else the entry's whole text.
	text, tool, outcome string
	// origin is a carried message's index in the history.
	origin  int
	message *wire.Message
}

// view is what the model sees in one request.
type view struct {
	report   summarize.Report
	messages []*wire.Message
	timeline []entry
	// state holds the entries of each subsection of the summary's last part.
	state map[string][]entry
	// blocks holds the summary, from its first block to its last.
	blocks []wire.Block
	// firstKept is the index in the history of the first message after the summary.
	firstKept int
}

// originTable finds a message in the history, even where its result was shortened.
type originTable map[string]int

func originKey(m *wire.Message) string {
	for _, b := range m.Blocks {
		if b.Kind == wire.Call || b.Kind == wire.Result {
			return fmt.Sprint(b.Kind, b.CallID)
		}
	}
	return fmt.Sprint(m.Hash)
}

func (s *story) origins(memo *wire.Memo) originTable {
	table := originTable{}
	for i, raw := range s.messages {
		table[originKey(memo.Message(s.dialect, raw))] = i
	}
	return table
}

func readView(request *wire.Request, origins originTable, report summarize.Report) *view {
	v := &view{report: report, messages: slices.Clone(request.Messages), state: map[string][]entry{}}
	first := slices.IndexFunc(v.messages, func(m *wire.Message) bool {
		return m.Role == "user" && strings.HasPrefix(m.Blocks[0].Text, summaryOpening)
	})
	if first < 0 {
		return v
	}
	last := first
	for i := first; i < len(v.messages); i++ {
		_, inHistory := origins[originKey(v.messages[i])]
		if !inHistory && v.messages[i].Role == "user" {
			last = i
		}
	}
	for _, m := range v.messages[first : last+1] {
		v.blocks = append(v.blocks, m.Blocks...)
		if origin, ok := origins[originKey(m)]; ok {
			v.timeline = append(v.timeline, entry{kind: carriedEntry, origin: origin, message: m})
		} else if m.Role == "user" {
			v.readSummary(m)
		}
	}
	v.splitOffState()
	for _, m := range v.messages[last+1:] {
		if origin, ok := origins[originKey(m)]; ok && m.Output {
			v.firstKept = origin
			break
		}
	}
	return v
}

func (v *view) readSummary(m *wire.Message) {
	humanIsNext := false
	for _, b := range m.Blocks {
		if humanIsNext && b.Kind == wire.Text {
			v.timeline = append(v.timeline, entry{kind: humanEntry, text: b.Text})
			humanIsNext = false
		} else if b.Kind == wire.Text {
			v.readLines(b.Text)
			humanIsNext = userMark.MatchString(b.Text)
		}
	}
}

// readLines closes a fence as Markdown does, at the first one that is no shorter.
func (v *view) readLines(text string) {
	fence := ""
	var quoted []string
	for line := range strings.SplitSeq(text, "\n") {
		call := callLine.FindStringSubmatch(line)
		switch {
		case fence != "" && fenceLine.MatchString(line) && len(line) >= len(fence):
			v.timeline = append(v.timeline, entry{kind: quoteEntry, text: strings.Join(quoted, "\n")})
			fence = ""
			quoted = nil
		case fence != "":
			quoted = append(quoted, line)
		case fenceLine.MatchString(line):
			fence = line
		case call != nil:
			v.timeline = append(v.timeline, entry{kind: callEntry, tool: call[1], outcome: call[2], text: call[3]})
		case gapLine.MatchString(line):
			v.timeline = append(v.timeline, entry{kind: gapEntry, text: line})
		case line != "":
			v.timeline = append(v.timeline, entry{kind: lineEntry, text: line})
		}
	}
}

func (v *view) splitOffState() {
	start := slices.IndexFunc(v.timeline, func(e entry) bool { return e.kind == lineEntry && e.text == stateHeading })
	if start < 0 {
		return
	}
	section := ""
	for _, e := range v.timeline[start+1:] {
		if title, ok := strings.CutPrefix(e.text, "### "); ok && e.kind == lineEntry {
			section = title
		} else {
			v.state[section] = append(v.state[section], e)
		}
	}
	v.timeline = v.timeline[:start]
}

// listed returns the two halves of each "- KEY: TEXT" line in a subsection.
func (v *view) listed(section string) (keys, texts []string) {
	for _, e := range v.state[section] {
		if item, ok := strings.CutPrefix(e.text, "- "); ok {
			key, text, _ := strings.Cut(item, ": ")
			keys = append(keys, key)
			texts = append(texts, text)
		}
	}
	return keys, texts
}

func (v *view) mentions(section, text string) bool {
	return slices.ContainsFunc(v.state[section], func(e entry) bool { return strings.Contains(e.text, text) })
}

// passages returns the texts that are shown as parts of files, by the files' paths.
func (v *view) passages() map[string][]string {
	byFile := map[string][]string{}
	file := ""
	for _, e := range v.state[writtenSection] {
		if e.kind == quoteEntry {
			byFile[file] = append(byFile[file], e.text)
		} else if match := passageLine.FindStringSubmatch(e.text); match != nil {
			file = match[1]
		}
	}
	return byFile
}

// recentCommands returns the commands that the summary's last part lists.
func (v *view) recentCommands() (commands []entry) {
	for _, e := range v.state[commandsSection] {
		if match := commandLine.FindStringSubmatch(e.text); match != nil {
			commands = append(commands, entry{kind: callEntry, outcome: match[1], text: match[2]})
		}
	}
	return commands
}

// entries returns the timeline's entries of one kind.
func (v *view) entries(kind entryKind) []entry {
	return slices.DeleteFunc(slices.Clone(v.timeline), func(e entry) bool { return e.kind != kind })
}

// humanSaid reports whether the timeline gives exactly this text as the user's.
func (v *view) humanSaid(text string) bool {
	return slices.ContainsFunc(v.entries(humanEntry), func(e entry) bool { return e.text == text })
}

// texts returns the blocks of one kind, from one role or, if that is empty, from any.
func (v *view) texts(role string, kind wire.Kind) (texts []string) {
	for _, m := range v.messages {
		for _, b := range m.Blocks {
			if b.Kind == kind && (role == "" || m.Role == role) {
				texts = append(texts, b.Text)
			}
		}
	}
	return texts
}

// String is all the request's messages, in the order in which the model reads them.
func (v *view) String() string {
	var out strings.Builder
	for _, m := range v.messages {
		for _, b := range m.Blocks {
			fmt.Fprintf(&out, "<%s %s %s> %s\n", m.Role, b.Type, b.CallID, b.Text)
		}
	}
	return out.String()
}

// shows fails the test unless the model sees each text, in this order.
func (v *view) shows(t *testing.T, texts ...string) {
	t.Helper()
	rest := v.String()
	for i, text := range texts {
		_, after, found := strings.Cut(rest, text)
		if !found {
			t.Errorf("the model does not see %.200q after %.200q", text, texts[:i])
			return
		}
		rest = after
	}
}

// hides fails the test if the model sees the text.
func (v *view) hides(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(v.String(), text) {
		t.Errorf("the model sees %q", text)
	}
}

// lastWordIs fails the test unless the model sees a text, and the outdated one nowhere after it.
func (v *view) lastWordIs(t *testing.T, current, outdated string) {
	t.Helper()
	all := v.String()
	if strings.LastIndex(all, current) <= strings.LastIndex(all, outdated) {
		t.Errorf("%q is missing, or %q follows it", current, outdated)
	}
}

// keepsTyped fails the test unless the text is a whole block in a user's message.
func (v *view) keepsTyped(t *testing.T, text string) {
	t.Helper()
	if !slices.Contains(v.texts("user", wire.Text), text) {
		t.Errorf("%q is not a block of its own", text)
	}
}
