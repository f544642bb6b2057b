package measure

import (
	"slices"
	"strings"

	"cliffproxy/bench/wire"
)

// antecedents returns, for each length of the history, the last line of the
// assistant's last message before the newest human prompt. That message is what
// the prompt answers. An entry is empty where there is no such message, or it
// has no text.
func antecedents(history []*wire.Message) []string {
	lines := make([]string, len(history)+1)
	var lastSaid, answered string
	for i, m := range history {
		if m.Output && i > 0 && !history[i-1].Output {
			lastSaid = ""
		}
		for _, b := range m.Blocks {
			switch {
			case b.Kind != wire.Text:
			case m.Output && strings.TrimSpace(b.Text) != "":
				lastSaid = lastLine(b.Text)
			case m.Role == "user" && typedText(b.Text) != "":
				answered = lastSaid
			}
		}
		lines[i+1] = answered
	}
	return lines
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}

// holdsText reports whether any text block has the text in it. Neither the
// speaker nor the words around it matter, so a summary may take any form.
func holdsText(messages []*wire.Message, text string) bool {
	for _, m := range slices.Backward(messages) {
		for i := range m.Blocks {
			if b := &m.Blocks[i]; b.Kind == wire.Text && strings.Contains(b.Text, text) {
				return true
			}
		}
	}
	return false
}

// inToolRound reports whether a history ends in a tool's result that the model
// has yet to see, so that its reasoning is still under way.
func inToolRound(history []*wire.Message) bool {
	for _, m := range slices.Backward(history) {
		if m.Output {
			break
		}
		if slices.ContainsFunc(m.Blocks, func(b wire.Block) bool { return b.Kind == wire.Result }) {
			return true
		}
	}
	return false
}
