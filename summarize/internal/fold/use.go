package fold

import (
	"path"
	"slices"

	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/settings"
)

// Trimming a text that is then needed costs one more request, whatever its size.
// So a text is spared until its size times the turns since it was used reaches one of these.
const (
	worthInTask = 800_000
	// worthBeforeWork is for what was read for an earlier prompt, with no edit since.
	// The agent has then explained or planned, and the work may start now.
	worthBeforeWork = 120_000
)

// noteUse records what a result is to the task, and which files its call edits.
// Files go by their base names, since calls spell a path in several ways.
func (f *fold) noteUse(c *candidate, call agents.Call, result *agents.Result) {
	c.usedTurn = f.turn
	for _, name := range call.Reads() {
		c.files = append(c.files, path.Base(name))
	}
	// A subagent's report, or a ticket that some tool fetched, is worked from like a file.
	c.isMaterial = c.files != nil || call.Kind == agents.Subagent || call.Kind == agents.Other
	if c.files != nil {
		c.numberChars = filter.LineNumberChars(result.Output)
	}
	for _, edit := range call.Edits() {
		f.editedTurn = f.turn
		name := path.Base(edit.Path)
		for i := range f.candidates {
			if read := &f.candidates[i]; slices.Contains(read.files, name) {
				read.usedTurn = f.turn
			}
		}
	}
}

// inUse reports whether the agent will probably work from a result again.
func (f *fold) inUse(c *candidate) bool {
	if !c.isMaterial || f.settings.Trim != settings.TrimAuto {
		return false
	}
	kept := (f.turn - c.usedTurn) * c.tokens
	if c.usedTurn > f.finishedTurn {
		return kept < worthInTask
	}
	return c.usedTurn > f.lastWorkTurn && kept < worthBeforeWork
}
