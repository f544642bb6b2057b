package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"

	"cliffproxy/bench/logs"
	"cliffproxy/bench/measure"
	"cliffproxy/bench/provider"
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

	// The fold is a function of the request alone, so the turns before need no replay.
	original := part.Cursor().Request(part.First + k)
	var upstream bytes.Buffer
	proxy := s.newProxy(s.settingsFor(part.Model())[0])
	sent, _ := proxy.Forward(measure.Request{Dialect: part.Dialect, Body: original}, &upstream) // it never fails
	body := upstream.Bytes()

	out := bufio.NewWriter(os.Stdout)
	if asJSON {
		display.WriteJSON(out, append(body, '\n'))
		return out.Flush()
	}
	var direct, proxied provider.Judge
	if _, err := direct.Read(part.Dialect, original); err != nil {
		return err
	}
	request, err := proxied.Read(part.Dialect, body)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Turn %d of %d: an estimated %s tokens, in place of %s,\nafter %s and %s. The system prompt and tools are not shown.\n",
		number, l.Turns(), display.Count(int(proxied.Tokens())), display.Count(int(direct.Tokens())),
		display.Plural(sent.Fold.Trims, "trim"), display.Plural(sent.Fold.Compactions, "compaction"))
	messages := request.Messages
	if part.Dialect.PromptInHistory && (messages[0].Role == "system" || messages[0].Role == "developer") {
		messages = messages[1:]
	}
	for _, m := range messages {
		writeMessage(out, m)
	}
	return out.Flush()
}

// onlySession returns the session that was meant. Subagents and side requests
// yield to their parent.
func onlySession(s *scan) (*logs.Log, error) {
	var chosen *logs.Log
	parents := 0
	each(s, func(l *logs.Log, _ *logs.Skips) (*logs.Log, bool) { return l, true }, func(l *logs.Log) {
		isParent := !l.Subagent && (!l.Fork || l.Source != logs.Debug)
		if isParent {
			parents++
		}
		if isParent || chosen == nil {
			chosen = l
		}
	})
	switch {
	case s.found == 0:
		return nil, s.errNothing()
	case s.found > 1 && parents != 1:
		return nil, fmt.Errorf("--show takes one session, and there are %d; name its file, or add --session ID", s.found)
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
