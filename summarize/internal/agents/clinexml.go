package agents

import (
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// clineXML is Cline's editor extension, whose calls are XML in the assistant's text. It is made from the source of 3.49.1.
var clineXML = profile{
	signatures: []string{"execute_command attempt_completion"},
	intros:     []string{"You are Cline,", "<environment_details>\n"},
	keywords:   []string{"</task>\n\n<environment_details>", "</task>\n<environment_details>"},

	tools:     clineXMLTools,
	outcome:   clineXMLOutcome,
	textCall:  clineXMLCall,
	textShell: true,

	follows: clineXMLFollows,
	wrappers: []wrapper{
		{start: "[", holds: "] Result:", length: wholeIf(isClineXMLResult), kind: Output},
		{start: "[execute_command for '", kind: Output, quotes: true},
		{start: "<task>\n", end: "\n</task>", kind: Human, inner: true, place: whenRecognised},
		{start: "<user_message>\n", end: "\n</user_message>", kind: Human, inner: true, place: whenRecognised},
		{start: clineFeedback, end: "\n</feedback>", kind: Human, inner: true},
		{start: "<environment_details>", end: "</environment_details>", quotes: true, read: clineEnvironment},
		{start: `<explicit_instructions type="`, end: "</explicit_instructions>", kind: Template, quotes: true, read: withKey("/", `type="`, `"`)},
		{start: `<file_content path="`, end: "</file_content>", kind: AttachedFile, quotes: true, read: withPath(`path="`, `"`)},
		{start: "[TASK RESUMPTION] ", length: clineResumptionLength, kind: Notice},
		{start: "[ERROR] You did not use a tool", kind: Notice},
		{start: "[NOTE] Some previous conversation history", kind: Notice},
		{start: "[[NOTE] This file read has been removed", kind: Notice},
		{start: "Skipping tool [", kind: Notice},
		{start: "Tool [", holds: "] was not executed because", kind: Notice},
		{start: "# TODO LIST ", kind: Notice, place: whenRecognised},
		{start: "# task_progress ", kind: Notice, place: whenRecognised},
	},
}

var clineXMLTools = map[string]tool{
	"execute_command":            {kind: Shell, needs: "requires_approval", framed: true},
	"read_file":                  {kind: Read, needs: "path"},
	"write_to_file":              {kind: Edit, done: []string{clineSaved}},
	"replace_in_file":            {kind: Edit, done: []string{clineSaved}, edits: clineXMLEdits},
	"apply_patch":                {kind: Edit, needs: "task_progress"},
	"search_files":               {kind: Search},
	"list_files":                 {kind: Search},
	"list_code_definition_names": {kind: Search},
	"ask_followup_question":      {kind: Question},
	"plan_mode_respond":          {kind: Plan},
	"attempt_completion":         {kind: Finish},
	"use_skill":                  {kind: Skill},
	"new_task":                   {},
	"condense":                   {},
	"summarize_task":             {},
	"browser_action":             {},
	"use_mcp_tool":               {},
	"access_mcp_resource":        {},
	"web_fetch":                  {},
	"web_search":                 {},
}

const (
	clineSaved    = "The content was successfully saved to "
	clineFeedback = "The user provided the following feedback:\n<feedback>\n"
)

var clineXMLSigns = []sign{
	{start: "The user denied this operation.", outcome: Refused},
	{start: "The tool execution failed with the following error:", outcome: Failed},
	{start: "Access to ", holds: " is blocked by the .clineignore", outcome: Denied},
	{start: "Command execution blocked by ", outcome: Denied},
	{start: "Skipping tool "},
	{start: "Tool was interrupted and not executed"},
	{start: "Tool [", holds: "] was not executed because"},
	{start: "[[NOTE] This file read has been removed"},
}

func clineXMLOutcome(r *reading) bool {
	if r.starts("[" + r.call.Name) {
		// The header repeats the command, which can hold any text.
		rest := strings.TrimPrefix(r.text, "["+r.call.Name+" for '"+r.call.Command())
		r.text = strings.TrimPrefix(textutil.After(rest, "] Result:"), "\n")
		r.empty = r.text == ""
	}
	for line := range strings.Lines(r.call.Arg("task_progress")) {
		mark, text, _ := strings.Cut(strings.TrimSpace(line), "] ")
		status := map[string]string{"- [ ": "pending", "- [x": "completed", "- [X": "completed"}[mark]
		if status != "" {
			r.Todo = TodoChange{Whole: true, Items: append(r.Todo.Items, TodoItem{Text: text, Status: status})}
		}
	}
	switch {
	case r.bySign(clineXMLSigns):
		if r.Outcome == Refused {
			r.add(Human, clineWords(r.text, "feedback"))
		}
		return true
	case r.call.does == Question, r.call.does == Plan, r.call.does == Finish:
		// The human's words come before any file that they mention, and that file could hold the other tags.
		own, _, _ := strings.Cut(r.text, "<file_content path=")
		for _, tag := range [...]string{"answer", "user_message", "feedback"} {
			if words := clineWords(own, tag); words != "" {
				r.add(Human, words)
				return r.is(Done)
			}
		}
	case r.call.does == Shell && r.starts("Command is still running in the user's terminal"):
		return r.is(Running)
	case r.call.does == Edit:
		// The editor may format the file as it saves it.
		edited := r.starts("The user made the following updates to your content")
		r.Inexact = edited || strings.Contains(opening(r.text), "auto-formatting to your content")
		return edited && r.is(Done) || r.bySuccess()
	}
	return false
}

func clineWords(text, tag string) string { return between(text, "<"+tag+">\n", "\n</"+tag+">") }

func clineXMLEdits(c Call) (edits []FileEdit) {
	for rest := c.Arg("diff"); ; {
		_, e, tail, found := cutSearchBlock(rest)
		if !found {
			break
		}
		e.Path = c.Arg("path")
		if e.Old == "" {
			e = FileEdit{Path: e.Path} // An empty search replaces the whole file, or fails.
		}
		edits = append(edits, e)
		rest = tail
	}
	if edits == nil {
		return []FileEdit{{Path: c.Arg("path")}}
	}
	return edits
}

// clineXMLCall reads the first call in a text, since the client runs no other. Nothing in it is escaped.
func clineXMLCall(text string, recognised bool) (name string, args []argument) {
	if !strings.Contains(text, "</") {
		return "", nil
	}
	first := len(text)
	for candidate := range clineXMLTools {
		if at := strings.Index(text, "<"+candidate+">"); at >= 0 && at < first {
			first = at
			name = candidate
		}
	}
	end := "</" + name + ">"
	body, _, closed := strings.Cut(textutil.After(text[first:], ">"), end)
	if !closed || !recognised && !strings.HasSuffix(strings.TrimSpace(text), end) {
		return "", nil
	}
	for {
		rest := textutil.After(body, "<")
		key := textutil.LeadingID(rest)
		value, tail, found := strings.Cut(textutil.After(rest, ">"), "</"+key+">")
		if !found {
			return name, args
		}
		if key == "content" {
			value = beforeLast(textutil.After(rest, ">"), "</content>")
			args = append(args, argument{Name: key, Value: strings.TrimPrefix(value, "\n")})
			body = afterLast(rest, "</content>")
			continue
		}
		args = append(args, argument{Name: key, Value: strings.TrimSpace(value)})
		body = tail
	}
}

// isClineXMLResult reports whether the name of a tool follows a text's opening bracket.
func isClineXMLResult(text string) bool {
	_, found := clineXMLTools[textutil.LeadingID(text[1:])]
	return found
}

// clineXMLFollows knows the output that older versions send in a block after its header.
func clineXMLFollows(before *codec.Block) (Part, bool) {
	header := strings.HasPrefix(before.Text, "[") && strings.HasSuffix(before.Text, "] Result:")
	return Part{Kind: Output}, header && isClineXMLResult(before.Text)
}

func clineResumptionLength(text string) int {
	notice, _, _ := strings.Cut(text, "<user_message>\n")
	return len(notice)
}

// clineEnvironment keeps the mode, with which the details of each request end.
func clineEnvironment(p Part) []Part {
	p.Kind = Notice
	mode := afterLast(p.Text, "# Current Mode\n")
	if !textutil.HasAnyPrefix(mode, "PLAN MODE", "ACT MODE") {
		return []Part{p}
	}
	details := beforeLast(p.Text, "# Current Mode\n")
	rule := strings.TrimSuffix(p.Text[len(details):], "</environment_details>")
	return []Part{p.with(details), {Kind: Rule, Key: PlanMode, Text: strings.TrimRight(rule, space)}}
}
