package agents

import (
	"strings"

	"cliffproxy/summarize/internal/textutil"
)

// copilot is GitHub's Copilot CLI. It is closed, so this is made from the strings in 1.0.102 and from published sessions.
var copilot = profile{
	signatures: []string{"view.view_range create.file_text", "view report_intent", "bash.initial_wait", "powershell.initial_wait"},
	intros:     []string{"<current_datetime>"},

	tools: map[string]tool{
		"view":               {kind: Read, needs: "path", framed: true, done: []string{"1. "}},
		"create":             {kind: Edit, needs: "file_text", done: []string{"Created file "}},
		"edit":               {kind: Edit, needs: "old_str"},
		"str_replace_editor": {kind: Edit, refine: viewIsRead, done: []string{"Created file "}},
		"apply_patch":        {kind: Edit, needs: "input", done: []string{"Modified ", "Added ", "Deleted "}},
		"bash":               {kind: Shell, framed: true},
		"powershell":         {kind: Shell, framed: true},
		"read_bash":          {kind: JobOutput, framed: true, terminal: true},
		"write_bash":         {kind: JobOutput, framed: true, terminal: true},
		"stop_bash":          {kind: JobStop},
		"grep":               {kind: Search},
		"rg":                 {kind: Search},
		"glob":               {kind: Search},
		"ask_user":           {kind: Question},
		"exit_plan_mode":     {kind: Plan, needs: "summary"},
		"skill":              {kind: Skill, needs: "skill", done: []string{`Skill "`}},
		"task":               {kind: Subagent, needs: "agent_type"},
		"read_agent":         {kind: JobOutput},
		"task_complete":      {kind: Finish},
		"report_intent":      {},
		"sql":                {},
	},
	outcome:      copilotOutcome,
	placeholders: []string{"File too large to read at once (", "Output too large to read at once ("},

	trailers: []string{"<system_reminder>", "<reminder>", "<tagged_files>", "<tools_changed_notice>", "<mode_changed_notice>"},
	wrappers: []wrapper{
		{start: "<current_datetime>", end: "</current_datetime>", kind: Notice},
		{start: "[[PLAN]]", end: " ", kind: Rule, key: PlanMode},
		{start: "<mode_changed_notice>", end: "</mode_changed_notice>", kind: Rule, key: PlanMode},
		{start: "Plan mode is no longer active.", end: "\n\n", kind: Rule, key: PlanMode, place: whenRecognised},
		{start: "<tools_changed_notice>", end: "</tools_changed_notice>", kind: Notice},
		{start: "<system_reminder>", end: "</system_reminder>", kind: Notice, quotes: true},
		{start: "<reminder>", end: "</reminder>", kind: Notice, place: whenRecognised},
		{start: "<system_notification>", end: "</system_notification>", kind: Notice, quotes: true},
		{start: "<detached command with shellId: ", end: ">", kind: JobEnded, read: copilotJobEnded},
		{start: "<tagged_files>", end: "</tagged_files>", kind: AttachedFile, quotes: true},
		{start: `<skill-context name="`, end: "</skill-context>", kind: SkillBody, quotes: true, read: withKey("", `name="`, `"`)},
		{start: "You have not yet marked the task as complete using the task_complete tool", kind: Notice},
		{start: "Some of the conversation history has been summarized to free up context", kind: ClientSummary},
		{start: "The conversation history has been summarized to free up context", kind: ClientSummary},
	},
}

var copilotSigns = []sign{
	{start: "The user rejected this tool call.", outcome: Refused, words: " User feedback: "},
	{start: "User skipped question", outcome: Refused},
	{start: "Permission denied and could not request permission", outcome: Denied},
	{start: "Permission denied by a PermissionRequest hook", outcome: Denied},
	{start: "Permission denied because ", outcome: Denied},
	{start: "Permission to run this tool was denied", outcome: Denied},
	{start: "Denied by preToolUse hook", outcome: Denied},
	{start: "No match found", outcome: Failed},
}

func copilotOutcome(r *reading) bool {
	if r.call.does == Shell || r.call.does == JobOutput {
		// A command's output always ends with one of these, so a text that does is no refusal.
		last := lastLine(r.text)
		switch {
		case strings.HasPrefix(last, "<command ") && containsAny(last, " is still running", " started in "):
			return r.isJob(textutil.LeadingID(textutil.After(last, "shellId: ")), Running)
		case strings.HasPrefix(last, "<shellId: "), strings.HasPrefix(last, "<exited with exit code "):
			return r.isJob(r.call.Arg(jobArgs...), exitOutcome(textutil.After(last, " exit code ")))
		}
		// Another agent's tool of this name has no such ending.
		r.tool.framed = r.tool.framed && r.call.certain
	}
	switch {
	case r.bySign(copilotSigns):
		return true
	case r.call.does == Edit && r.starts("File ") && strings.HasSuffix(lastLine(r.text), " updated with changes."):
		return r.is(Done)
	case r.call.does == Question && r.starts("User selected: ", "User responded: ", "User responded:\n"):
		r.add(Human, textutil.After(r.text, ":")[1:])
		return r.is(Done)
	case r.call.does == Plan && r.starts("Plan approved!"):
		return r.approvePlan(r.call.Words())
	case r.call.does == Plan && r.starts("Plan not approved."):
		r.add(Human, beforeLast(textutil.After(r.text, "User feedback:\n\n"), "\n\nPlease update the plan based on this feedback"))
		return r.is(Refused)
	case r.call.does == Subagent && containsAny(opening(r.text), "started in background with agent_id: ", "moved to background (agent_id: "):
		return r.isJob(textutil.LeadingID(textutil.After(r.text, "agent_id: ")), Running)
	case r.call.does == JobOutput && r.starts("Agent is still running"):
		return r.isJob(r.call.Arg(jobArgs...), Running)
	}
	return r.bySuccess()
}

func copilotJobEnded(p Part) []Part {
	p.Job = textutil.LeadingID(textutil.After(p.Text, "shellId: "))
	p.Outcome = exitOutcome(textutil.After(p.Text, " exit code "))
	return []Part{p}
}
