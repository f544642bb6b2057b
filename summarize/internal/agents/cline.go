package agents

import (
	"encoding/json"
	"slices"
	"strings"

	"cliffproxy/summarize/internal/textutil"
)

// cline is its CLI and SDK, made from their source and from real runs of 3.0.76.
var cline = profile{
	signatures: []string{"run_commands read_files", "read_files search_codebase"},
	intros:     []string{"You are Cline, an AI coding agent", "You are Cline, a careful and helpful coding agent"},

	tools: map[string]tool{
		"read_files":         {kind: Read, framed: true},
		"run_commands":       {kind: Shell, framed: true, scripts: clineScripts},
		"search_codebase":    {kind: Search, framed: true},
		"editor":             {kind: Edit},
		"apply_patch":        {kind: Edit, needs: "input"},
		"ask_question":       {kind: Question},
		"skills":             {kind: Skill},
		"switch_to_act_mode": {kind: Plan},
		"spawn_agent":        {kind: Subagent, needs: "task"},
		"team_run_task":      {kind: Subagent},
		"submit_and_exit":    {kind: Finish},
		"fetch_web_content":  {framed: true},
	},
	outcome:      clineOutcome,
	placeholders: []string{"[outdated - see the latest file content]"},

	wrappers: []wrapper{
		{start: `<user_input mode="`, length: clineInputLength, read: clineInput},
		{start: "<mode_notice>", end: "</mode_notice>", kind: Rule, key: PlanMode},
		{start: `<user_command slash="`, end: "</user_command>", kind: Template, quotes: true, read: withKey("/", `slash="`, `"`)},
		{start: `<file_content path="`, end: "</file_content>", kind: AttachedFile, quotes: true, read: withPath(`path="`, `"`)},
		{start: "The user approved switching to act mode. ", kind: Rule, key: PlanMode},
		{start: "[TASK RESUMPTION] Please continue where you left off.", end: "\n", kind: Notice},
		{start: "[SYSTEM] ", kind: Notice, place: whenRecognised},
		{start: "Context summary:\n\n", kind: ClientSummary, place: whenRecognised},
		{start: "<SYSTEM_NOTICE>\nEarlier context was compacted.", kind: ClientSummary},
	},
}

// clineEntry is the result of one of a call's files or commands.
type clineEntry struct {
	Result  json.RawMessage `json:"result"`
	Error   string          `json:"error"`
	Success *bool           `json:"success"`
}

func clineOutcome(r *reading) bool {
	list := r.text
	if r.starts("{") {
		list = "[" + r.text + "]"
	}
	var entries []clineEntry
	if !r.starts("{", "[{") || json.Unmarshal([]byte(list), &entries) != nil {
		entries = []clineEntry{{}}
	}
	switch {
	case r.starts("Tool execution was interrupted before a result"):
		r.empty = true
		return r.is(NotKnown)
	case entries[0].Success == nil && entries[0].Error != "" && !r.bare():
		r.empty = true
		return r.is(clineNotRun(entries[0].Error))
	case r.call.does == Question && !r.block.Failed && r.call.certain:
		r.add(Human, r.text)
		return r.is(Done)
	case r.bare() || slices.ContainsFunc(entries, func(e clineEntry) bool { return e.Success == nil }):
		return false
	case slices.ContainsFunc(entries, func(e clineEntry) bool { return !*e.Success }):
		return r.is(Failed)
	case r.call.does == Shell && strings.Contains(r.text, "[Command is still running. Output will continue in "):
		return r.is(Running)
	}
	r.Inexact = r.call.does == Edit && strings.Contains(r.text, "Note: Patch applied with fuzz factor")
	r.empty = r.call.does == Read && strings.Contains(r.text, `"[outdated - see the latest file content]"`)
	return r.is(Done)
}

// clineNotRun reads why a call gave no result.
func clineNotRun(reason string) Outcome {
	switch {
	case strings.HasSuffix(reason, "This tool call was rejected by the user and not executed."),
		strings.HasSuffix(reason, `" was denied by user`), reason == "Denied by user":
		return Refused
	case strings.HasSuffix(reason, `" is disabled by policy`), strings.HasSuffix(reason, `" was not approved`),
		strings.HasPrefix(reason, "Command not executed: "):
		return Denied
	case strings.HasPrefix(reason, "Tool execution was interrupted"):
		return NotKnown
	}
	return Failed
}

// clineScripts reads commands that are strings, or programs whose "args" sort before their name.
func clineScripts(c Call) (scripts []script) {
	var args []string
	for _, arg := range c.Args {
		if arg.Name == "args" {
			args = append(args, arg.Value)
		} else if slices.Contains(commandArgs, arg.Name) {
			scripts = append(scripts, script{text: strings.Join(slices.Insert(args, 0, arg.Value), " ")})
			args = nil
		}
	}
	return scripts
}

// clineInputLength does not believe a closing tag that an attached file could hold.
func clineInputLength(text string) int {
	own, _, closed := strings.Cut(text, "</user_input>")
	if !closed || strings.Contains(own, `<file_content path="`) {
		return len(text)
	}
	return len(own) + len("</user_input>")
}

func clineInput(p Part) (parts []Part) {
	words := strings.TrimSuffix(textutil.After(p.Text, ">"), "</user_input>")
	if notice, rest, found := strings.Cut(words, "</mode_notice>"); found && strings.HasPrefix(notice, "<mode_notice>") {
		parts = append(parts, Part{Kind: Rule, Key: PlanMode, Text: words[:len(words)-len(rest)]})
		words = strings.TrimLeft(rest, "\n")
	}
	own, _, _ := strings.Cut(words, `<file_content path="`)
	return append(parts, Part{Kind: Human, Text: own}, Part{Kind: AttachedFile, Text: words[len(own):]})
}
