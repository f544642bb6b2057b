package display

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"cliffproxy/fastproxy/monitor/ledger"
)

// HandoffCommand spells the way on for a session. Only an id that the agent
// itself gave, a UUID, finds its log; no other text is offered for a shell.
func HandoffCommand(session string) string {
	if regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]+)+$`).MatchString(session) {
		return "cliff handoff " + session
	}
	return "cliff handoff"
}

// Outgrown names the latest sessions that need the proxy, each with its way on.
func Outgrown(sessions []ledger.OutgrownSession) string {
	if len(sessions) == 0 {
		return ""
	}
	const maxShown = 5
	var text strings.Builder
	text.WriteString("A session that has outgrown its window now needs the proxy. Resume it under `cliff run`,\n" +
		"or start a new one from the prompt that its command here prints:\n")
	var rows [][]string
	for _, s := range sessions[:min(len(sessions), maxShown)] {
		rows = append(rows, []string{"", s.Seen.Local().Format(time.DateTime), Clip(s.Model, maxCell), HandoffCommand(s.Session)})
	}
	text.WriteString(List(rows))
	if len(sessions) > maxShown {
		fmt.Fprintf(&text, "  `cliff status --json` lists all %d.\n", len(sessions))
	}
	return text.String()
}
