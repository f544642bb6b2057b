package wiring

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"cliffproxy/fastproxy"
	"cliffproxy/summarize/clientwindow"
)

// Window is what Claude Code's variables, settings and flags say about its own compaction.
func (c Claude) Window() clientwindow.Config {
	config := clientwindow.Config{
		Window:  tokens(c.env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"]),
		Trigger: tokens(c.env["CLAUDE_CODE_BLOCKING_LIMIT_OVERRIDE"]),
	}
	percent, err := strconv.ParseFloat(c.env["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"], 64)
	if err == nil && percent >= 1 && percent <= 100 {
		config.Percent = int(percent)
	}

	var caps []int
	if window := cmp.Or(tokens(c.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"]), c.compactWindow); window > 0 {
		caps = append(caps, max(window, 100_000)) // Claude Code takes no less
	}
	if isOn(c.env["CLAUDE_CODE_DISABLE_1M_CONTEXT"]) {
		caps = append(caps, clientwindow.ClaudeCodeShortWindow)
	}
	// With compaction off, the variable for other makers' models holds for Claude too.
	if isOn(c.env["DISABLE_COMPACT"]) && config.Window > 0 {
		caps = append(caps, config.Window)
	}
	if caps != nil {
		config.MaxWindow = slices.Min(caps)
	}
	return config
}

// Window is what Codex's config says about its own compaction.
func (c *Codex) Window() clientwindow.Config {
	number := func(key string) int {
		n, _ := c.values[key].(int64)
		return int(min(max(n, 0), math.MaxInt32))
	}
	return clientwindow.Config{Window: number("model_context_window"), Trigger: number("model_auto_compact_token_limit")}
}

// tokens reads a size such as 150000 or 150k. Any other text, such as "auto", gives 0.
func tokens(text string) int {
	n, _ := fastproxy.ParseTokens(text)
	return n
}

// compactFlag reads the value of --autocompact, where 150 stands for 150k.
func compactFlag(text string) int {
	n := tokens(text)
	if n <= 1000 {
		return n * 1000
	}
	return n
}

// isOn reads a switch as Claude Code does.
func isOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}
