package measure

import (
	"slices"
	"strings"

	"cliffproxy/bench/wire"
)

// clientOpenings are how text starts that a client put in the user's mouth.
var clientOpenings = []string{
	"<", "[Request interrupted", "Caveat: The messages below", "Tool loaded.", "Base directory for this skill:", // Claude Code
	"# AGENTS.md instructions",    // Codex
	"Attached image(s) from tool", // pi
	"ERROR! Your Patch is empty",  // Trae Agent
}

// midTurn is what Claude Code puts before text that was typed while the model worked.
const midTurn = "The user sent a new message while you were working:"

// humanPrompts returns each distinct thing that the human typed.
func humanPrompts(history []*wire.Message) []string {
	var prompts []string
	seen := map[string]bool{}
	afterCommand := false
	for _, text := range userTexts(history) {
		// What follows a slash command's name is its template, which nobody typed.
		isTemplate := afterCommand
		afterCommand = strings.HasPrefix(text, "<command-message>")
		text = typedText(text)
		if text != "" && !seen[text] && !isTemplate {
			seen[text] = true
			prompts = append(prompts, text)
		}
	}
	return prompts
}

// typedText returns what the human typed of a user's text, which may be nothing.
func typedText(text string) string {
	if _, typed, ok := strings.Cut(text, midTurn); ok {
		text, _, _ = strings.Cut(typed, "</system-reminder>")
		text, _, _ = strings.Cut(text, "\n\nIMPORTANT:")
	}
	text = strings.TrimSpace(text)
	if slices.ContainsFunc(clientOpenings, func(opening string) bool { return strings.HasPrefix(text, opening) }) {
		return ""
	}
	return text
}

func userTexts(messages []*wire.Message) (texts []string) {
	for _, m := range messages {
		for i := range m.Blocks {
			if m.Role == "user" && m.Blocks[i].Kind == wire.Text {
				texts = append(texts, m.Blocks[i].Text)
			}
		}
	}
	return texts
}

// lostPrompts returns the prompts that no user message holds word for word.
func lostPrompts(prompts []string, sent []*wire.Message) (lost []string) {
	all := strings.Join(userTexts(sent), "\n")
	for _, prompt := range prompts {
		if !strings.Contains(all, prompt) {
			lost = append(lost, prompt)
		}
	}
	return lost
}
