package replay

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"cliffproxy/bench/logs"
	"cliffproxy/bench/measure"
	"cliffproxy/bench/wire"
	"cliffproxy/cmd/cliff/internal/display"
)

// show prints one turn's request, as the proxy would have sent it.
func show(s *scan, t turn, asJSON bool) error {
	l, err := onlySession(s)
	if err != nil {
		return err
	}
	number := int(t)
	if t == lastTurn {
		number = l.Turns()
	}
	if number > l.Turns() {
		return fmt.Errorf("--show %d: the session has %s", number, display.Plural(l.Turns(), "turn"))
	}
	part, k := l.Parts[0], number-1
	for i := 1; k >= part.Turns(); i++ {
		k -= part.Turns()
		part = l.Parts[i]
	}

	// What the proxy sends can depend on the pauses before, so the earlier turns are replayed too.
	soFar := *part.Session
	soFar.Messages = soFar.Messages[:soFar.Boundaries()[part.First+k]]
	out := bufio.NewWriter(os.Stdout)
	proxy := s.newProxy(l, part, s.settingsFor(part.Model())[0])
	_, err = measure.NewReplayer(&soFar).Replay(proxy, s.options(part, func(step *measure.Step) {
		switch {
		case step.Turn != part.First+k:
		case asJSON:
			display.WriteJSON(out, slices.Concat(step.Sent, []byte("\n")))
		default:
			fmt.Fprintf(out, "Turn %d of %d: ", number, l.Turns())
			writeStep(out, step)
		}
	}))
	return cmp.Or(err, out.Flush())
}

func writeStep(out *bufio.Writer, step *measure.Step) {
	fmt.Fprintf(out, "an estimated %s tokens, in place of %s,\nafter %s and %s. The system prompt and tools are not shown.\n",
		display.Count(int(step.SentBill.Tokens)), display.Count(int(step.DirectBill.Tokens)),
		display.Plural(step.Fold.Trims, "trim"), display.Plural(step.Fold.Compactions, "compaction"))
	messages := step.Request.Messages
	for step.Request.Dialect.PromptInHistory && len(messages) > 0 && (messages[0].Role == "system" || messages[0].Role == "developer") {
		messages = messages[1:]
	}
	for _, m := range messages {
		writeMessage(out, m)
	}
}

// onlySession returns the session that was meant. Subagents and side requests
// yield to their parent.
func onlySession(s *scan) (*logs.Log, error) {
	var chosen *logs.Log
	found, parents := 0, 0
	for l := range s.sessions {
		found++
		isParent := !l.Subagent && (!l.Fork || l.Source != logs.Debug)
		if isParent {
			parents++
		}
		if isParent || chosen == nil {
			chosen = l
		}
	}
	switch {
	case found == 0:
		return nil, s.errNothing()
	case found > 1 && parents != 1:
		return nil, fmt.Errorf("--show takes one session, and there are %d; name its file, or add --session ID", found)
	}
	return chosen, nil
}

// writeMessage indents all text, so that none can pass for a heading.
func writeMessage(out *bufio.Writer, m *wire.Message) {
	for _, b := range m.Blocks {
		heading := cmp.Or(m.Role, m.Type)
		switch b.Kind {
		case wire.Text:
		case wire.Thinking:
			heading = "thinking"
		case wire.Call:
			heading = "call of " + cmp.Or(b.Name, b.Type)
		case wire.Result:
			heading = "result"
		default:
			heading = b.Type
		}
		if b.Media > 0 {
			heading += ", " + display.Plural(b.Media, "attachment")
		}
		fmt.Fprintf(out, "\n[%s]\n", display.Clip(heading, width-2))
		for line := range strings.Lines(b.Text) {
			fmt.Fprintln(out, " ", display.Inert(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
		}
	}
}
