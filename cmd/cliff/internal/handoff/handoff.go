// Package handoff is the `cliff handoff` command, the way on for a session
// that has outgrown its model's window.
package handoff

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"cliffproxy/bench/logs"
	"cliffproxy/cmd/cliff/internal/agentlog"
	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/exit"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/summarize"
)

const (
	usualTokens = 30_000
	// maxBytes leaves room for a few words of the user's own in one argument,
	// which Linux limits to 128 KiB.
	maxBytes = 120 << 10
)

// Cmd prints a first prompt for a new session.
type Cmd struct {
	Session string `arg:"" optional:"" help:"The start of a session's id, or its log file. The default is this directory's latest session."`
}

// Help shows how the output is used.
func (*Cmd) Help() string {
	return `Start the new session with it: claude "$(cliff handoff)" or codex "$(cliff handoff)"`
}

// Run prints the prompt alone on standard output.
func (c *Cmd) Run(inst *instance.Instance) error {
	loaded, err := settings.Load(nil, inst)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	log, err := agentlog.Find(c.Session, inst.Home)
	if err != nil {
		return err
	}
	// Earlier parts are those that the agent's own compaction has replaced.
	prompt, err := write(log.Parts[len(log.Parts)-1], loaded)
	if err != nil {
		return fmt.Errorf("%s: %w", display.Inert(log.Path), err)
	}
	fmt.Fprintf(os.Stderr, "cliff: summarised %s of the session in %s\n", display.Plural(log.Turns(), "turn"), display.Inert(log.Path))
	_, err = fmt.Println(prompt)
	return err
}

// write summarises a history, with the prompts at its end that got no answer.
func write(part *logs.Part, loaded *settings.Loaded) (string, error) {
	body := agentlog.Body(part)
	s := loaded.ForModel(part.Model())
	s.Threshold = usualTokens
	if window := loaded.Models.Lookup(part.Model()).Window; window > 0 {
		// The new session needs most of a small window for its own work.
		s.Threshold = min(s.Threshold, window/4)
	}
	engine := summarize.New(loaded.Models, summarize.DefaultStoreBytes)
	for ; s.Threshold > 0; s.Threshold = s.Threshold * 3 / 4 {
		text, err := engine.Handoff(part.Dialect, body, &s)
		if err != nil {
			return "", err
		}
		prompt := display.InertLines(strings.TrimSpace(text))
		if len(prompt) <= maxBytes {
			return prompt, nil
		}
	}
	return "", errors.New("no summary of it fits in 120 KiB")
}
