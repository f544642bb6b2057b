// Package recall is the `cliff recall` command, which shows a person the text
// that a model gets for a reference.
package recall

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"cliffproxy/bench/logs"
	"cliffproxy/cmd/cliff/internal/agentlog"
	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/exit"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/summarize"
)

// Cmd prints the text of one reference.
type Cmd struct {
	Reference []string `arg:"" help:"The 12 digits, alone or as a notice has them: echo cliff-recall 7f3a9c21d04b."`

	Session string `placeholder:"ID" help:"Look only in this session: the start of its id, or its log file. The default is all sessions."`
	Grep    string `placeholder:"WORD" help:"Print only the lines that hold this text or regular expression, in any letter case."`
}

// Run prints the text alone on standard output, and its source on standard error.
func (c *Cmd) Run(inst *instance.Instance) error {
	loaded, err := settings.Load(nil, inst)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	query, err := summarize.ParseQuery(strings.Join(c.Reference, " "))
	if err != nil {
		return exit.With(exit.Usage, fmt.Errorf("give one reference: %w", err))
	}
	query.Pattern = cmp.Or(c.Grep, query.Pattern)
	sessions, err := c.sessions(inst.Home)
	if err != nil {
		return err
	}

	searched := 0
	for log := range sessions {
		searched++
		text, found := lookUp(log, query, loaded)
		if !found {
			continue
		}
		fmt.Fprintln(os.Stderr, "cliff: from the session in", display.Inert(log.Path))
		if text == "" && query.Pattern != "" {
			return fmt.Errorf("no line matches %q", query.Pattern)
		}
		return write(text)
	}
	return c.errNotFound(query, searched)
}

func (c *Cmd) sessions(home string) (iter.Seq[*logs.Log], error) {
	if c.Session == "" {
		return agentlog.All(home), nil
	}
	log, err := agentlog.Find(c.Session, home)
	return slices.Values([]*logs.Log{log}), err
}

func (c *Cmd) errNotFound(query summarize.Query, searched int) error {
	if c.Session != "" {
		return fmt.Errorf("that session does not hold %s; leave out --session to look in all, subagents' too", query.Reference)
	}
	return fmt.Errorf("%s is not in the logs of %s (%s); for another agent, give --session its log or a file from --debug-dir",
		query.Reference, logs.Agents, display.Plural(searched, "session"))
}

// lookUp searches a log's parts, the latest first. Earlier ones are those that
// the agent's own compaction has replaced.
func lookUp(log *logs.Log, query summarize.Query, loaded *settings.Loaded) (text string, found bool) {
	engine := summarize.New(loaded.Models, summarize.DefaultStoreBytes)
	for _, part := range slices.Backward(log.Parts) {
		s := loaded.ForModel(part.Model())
		// The proxy passes on untouched what it cannot read, so such a history has no references.
		if text, err := engine.Recall(part.Dialect, agentlog.Body(part), &s, query); err == nil {
			return text, true
		}
	}
	return "", false
}

// write gives a file or a pipe the exact bytes, and a terminal nothing to act on.
func write(text string) error {
	if display.IsTerminal(os.Stdout) {
		text = strings.TrimSuffix(display.InertLines(text), "\n") + "\n"
	}
	_, err := os.Stdout.WriteString(text)
	return err
}
