package agents

import (
	"cmp"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// claudeCode is made from recordings of 2.0.76 to 2.1.199, the packages of 2.1.200 and 2.1.358, and real runs of both.
var claudeCode = profile{
	signatures: []string{"Read.file_path Bash", "Read.file_path Edit", "Read.file_path Grep", "Read.file_path PowerShell"},
	intros:     []string{"You are Claude Code, ", "You are a Claude agent, built on"},

	tools: map[string]tool{
		"Read":            {kind: Read, needs: "file_path", framed: true, done: []string{"1\t", "     1→", "     1\t"}},
		"Grep":            {kind: Search},
		"Glob":            {kind: Search},
		"LS":              {kind: Search},
		"Bash":            {kind: Shell},
		"PowerShell":      {kind: Shell},
		"Monitor":         {kind: Shell},
		"Edit":            {kind: Edit, needs: "file_path", done: []string{"The file "}},
		"MultiEdit":       {kind: Edit, done: []string{"Applied "}},
		"Write":           {kind: Edit, needs: "file_path", done: []string{"File created successfully at: ", "The file "}},
		"NotebookEdit":    {kind: Edit},
		"TodoWrite":       {kind: Todo, done: []string{"Todos have been modified successfully"}},
		"TaskCreate":      {kind: Todo},
		"TaskUpdate":      {kind: Todo},
		"Agent":           {kind: Subagent},
		"Task":            {kind: Subagent},
		"Workflow":        {kind: Subagent},
		"TaskOutput":      {kind: JobOutput, framed: true},
		"BashOutput":      {kind: JobOutput, framed: true, terminal: true},
		"TaskStop":        {kind: JobStop},
		"KillShell":       {kind: JobStop},
		"Skill":           {kind: Skill, framed: true, done: []string{claudeSkillLaunch, `Skill "`}},
		"AskUserQuestion": {kind: Question},
		"ExitPlanMode":    {kind: Plan},
		"EnterPlanMode":   {framed: true},
		"TaskList":        {},
		"TaskGet":         {},
		"ToolSearch":      {},
		"WebFetch":        {},
		"WebSearch":       {},
		"SendMessage":     {},
		"mcp__*":          {},
	},
	outcome:       claudeCodeOutcome,
	appends:       &reminders,
	setsErrorFlag: true,
	placeholders:  []string{"(Bash completed with no output)", "<persisted-output>", "[Old tool result content cleared]"},

	paragraphs: true,
	follows:    claudeCodeFollows,
	wrappers: []wrapper{
		{start: claudeMidTurn, length: claudeMidTurnLength, read: claudeMidTurnWords},
		{start: "<command-message>", holds: "</command-message>", read: claudeSlashCommand},
		{start: "<command-name>", holds: "</command-name>", read: claudeSlashCommand},
		{start: "<bash-input>", end: "</bash-input>", kind: Human},
		{start: "<pasted_content ", kind: Human},
		{start: "Implement the following plan:\n\n", kind: AgreedPlan},
		{start: "A plan file exists from plan mode at: ", kind: AgreedPlan, place: inSystemText, quotes: true},
		{start: "This session is being continued from a previous conversation", kind: ClientSummary, quotes: true},
		{start: "<artifact-content-authored-by-others/>", kind: ClientSummary, quotes: true},
		{start: "Base directory for this skill: ", kind: SkillBody, quotes: true, read: claudeSkillName},

		{start: "<task-notification>", end: "</task-notification>", quotes: true, read: taskNotification},
		{start: "[SYSTEM NOTIFICATION", end: "</task-notification>", quotes: true, read: taskNotification},
		{start: "Called the Read tool with the following input: ", kind: AttachedFile, quotes: true, read: withPath(`ath":"`, `"`)},
		{start: "Called the Bash tool with the following input: ", kind: AttachedFile, quotes: true},
		{start: "Result of calling the ", holds: " tool:", kind: AttachedFile, quotes: true},
		{start: "Note: ", holds: " was modified", kind: FileChanged, place: inSystemText, quotes: true, read: withPath("Note: ", " was modified")},
		{start: "Note: ", holds: " changed on disk since", kind: FileChanged, place: inSystemText, quotes: true, read: withPath("Note: ", " changed on disk")},
		{holds: " changed on disk since you last read it", kind: FileChanged, place: inSystemText, quotes: true},

		// Modes, of which the last with each key holds.
		{start: "Plan mode is active", kind: Rule, key: PlanMode, place: inSystemText},
		{start: "Plan mode still active", kind: Rule, key: PlanMode, place: inSystemText},
		{start: "## Re-entering Plan Mode", kind: Rule, key: PlanMode, place: inSystemText},
		{start: "## Exited Plan Mode", kind: Rule, key: PlanMode, place: inSystemText},
		{start: "While auto mode is active:", kind: Rule, key: "auto mode", place: inSystemText},
		{start: "## Auto Mode Active", kind: Rule, key: "auto mode", place: inSystemText},
		{start: "Auto mode still active", kind: Rule, key: "auto mode", place: inSystemText},
		{start: "## Exited Auto Mode", kind: Rule, key: "auto mode", place: inSystemText},
		{start: "Ultracode is ", kind: Rule, key: "ultracode", place: inSystemText},
		{start: "You are powered by the model ", kind: Rule, key: "model", place: inSystemText},
		{start: "<local-command-stdout>Set model to ", end: "</local-command-stdout>", kind: Rule, key: "model"},
		{start: "Today's date is ", end: "\n\n", kind: Rule, key: "date", place: inSystemText},
		{start: "The date has changed. ", end: "\n\n", kind: Rule, key: "date", place: inSystemText},
		{start: "# Environment update", kind: Rule, key: "environment update", place: inSystemText},
		{start: "Attribution for git commits and pull requests", kind: Rule, key: "attribution", place: inSystemText},

		// Rules are listed so that they end the paragraphs before them.
		{start: "# Environment\n", kind: Rule, place: inSystemText},
		{start: "Codebase and user instructions are shown below", kind: Rule, place: inSystemText, quotes: true},
		{start: "As you answer the user's questions, you can use", kind: Rule, place: inSystemText, quotes: true},
		{start: "Contents of ", holds: ":", kind: Rule, place: inSystemText, quotes: true},
		{start: "The following skills are available", kind: Rule, place: inSystemText},
		{start: "New skills discovered in ", kind: Rule, place: inSystemText},
		{start: "The following deferred tools ", kind: Rule, place: inSystemText},
		{start: "The following MCP servers ", kind: Rule, place: inSystemText},
		{start: "Available agent types for the Agent tool", kind: Rule, place: inSystemText},
		{start: "# MCP Server Instructions", kind: Rule, place: inSystemText},
		{start: "SessionStart", holds: " hook ", kind: Rule, place: inSystemText, quotes: true},

		{holds: " hook additional context: ", kind: Notice, place: inSystemText, quotes: true},
		{holds: " hook success: ", kind: Notice, place: inSystemText, quotes: true},
		{holds: " hook blocking error from command: ", kind: Notice, place: inSystemText, quotes: true},
		{holds: " hook stopped continuation: ", kind: Notice, place: inSystemText, quotes: true},
		{holds: " output style is active.", end: "\n\n", kind: Notice, place: inSystemText},
		{start: "The user opened the file ", kind: Notice, place: inSystemText},
		{start: "The user selected the lines ", kind: Notice, place: inSystemText, quotes: true},
		{start: "The user included the keyword ", kind: Notice, place: inSystemText},
		{start: "The user named this session ", kind: Notice, place: inSystemText},
		{start: "Token usage: ", end: "\n\n", kind: Notice, place: inSystemText},
		{start: "USD budget: ", end: "\n\n", kind: Notice, place: inSystemText},
		{start: "Note: the file ", kind: Notice, place: inSystemText},
		{start: "Note: /", kind: Notice, place: inSystemText},
		{start: "Warning: the file exists but", kind: Notice, place: inSystemText},
		{start: "Whenever you read a file, you should consider", kind: Notice, place: inSystemText},
		{start: "[Truncated: PARTIAL view", kind: Notice, place: inSystemText},
		{start: claudeInContext, kind: Notice, place: inSystemText},
		{start: "The user hasn't heard from you", end: "\n\n", kind: Notice},
		{start: "The TodoWrite tool hasn't been used", kind: Notice},
		{start: "The task tools haven't been used", kind: Notice},
		{start: "This is a reminder that your todo list", kind: Notice},
		{start: "Your todo list has changed", kind: Notice},
		{start: "Tool loaded.", end: "\n", kind: Notice},
		{start: "[Request interrupted by user", end: "]", kind: Notice},
		{start: "Caveat: The messages below were generated", end: "\n", kind: Notice},
		{start: "Your tool call was malformed and could not be parsed", kind: Notice},
		{start: "Operation stopped by hook: ", kind: Notice, quotes: true},
		{start: "Stop hook feedback:\n", kind: Notice, quotes: true},
		{start: "TeammateIdle hook feedback:\n", kind: Notice, quotes: true},
		{start: "TaskCreated hook feedback:\n", kind: Notice, quotes: true},
		{start: "TaskCompleted hook feedback:\n", kind: Notice, quotes: true},
		{start: "<total_tokens>", end: "</total_tokens>", kind: Notice},
		{start: "<local-command-caveat>", end: "</local-command-caveat>", kind: Notice},
		{start: "<local-command-stdout>", end: "</local-command-stdout>", kind: Notice, quotes: true},
		{start: "<local-command-std", kind: Notice, quotes: true},
		{start: "<bash-std", kind: Notice, quotes: true},
		{start: "<new-diagnostics>", end: "</new-diagnostics>", kind: Notice, quotes: true},
		{start: "<ide_diagnostics>", end: "</ide_diagnostics>", kind: Notice, quotes: true},
		{start: "<ide_opened_file>", end: "</ide_opened_file>", kind: Notice, quotes: true},
		{start: "<ide_selection>", end: "</ide_selection>", kind: Notice, quotes: true},

		// The client sends this when a session is resumed, but a human could type it too.
		{start: claudeResume, length: exactly(claudeResume)},

		// Another agent or a schedule can give the task, so these are kept, though not as the human's.
		{start: "<teammate-message", quotes: true},
		{start: "<cross-session-message", quotes: true},
		{start: "<agent-message", quotes: true},
		{start: `<channel source="`, quotes: true},
		{start: "[MESSAGE FROM NON-USER SOURCE", quotes: true},
		{start: "[SCHEDULED TASK - AUTOMATED FIRING", quotes: true},
	},
}

const (
	claudeRefusal     = "The user doesn't want to proceed with this tool use"
	claudeMidTurn     = "The user sent a new message while you were working:\n"
	claudeSkillLaunch = "Launching skill: "
	claudeResume      = "Continue from where you left off."
	claudeInContext   = "This file is already in your context"
)

// claudeCorrectionNote starts a paragraph that the client adds to some results.
const claudeCorrectionNote = "Note: The user's next message may contain a correction"

var claudeCodeSigns = []sign{
	{start: claudeRefusal, holds: "proceed. Correction to the text above: this call was stopped while running"},
	{start: claudeRefusal, outcome: Refused, words: "the user said:\n"},
	{start: "The user doesn't want to take this action right now", outcome: Refused},
	{start: "User chose to stay in plan mode", outcome: Refused},
	{start: "Permission for this tool use was denied", outcome: Refused, words: "The user said:\n"},
	{start: "Permission to use ", outcome: Denied},
	{start: "Permission for this action ", outcome: Denied},
	{start: "Claude requested permissions to ", outcome: Denied},
	{start: "This command requires approval", outcome: Denied},
	{start: "PreToolUse:", holds: " hook error: ", outcome: Denied},
	{start: "<tool_use_error>Sibling tool call errored"},
	{start: "<tool_use_error>Cancelled: "},
	{start: "<tool_use_error>", outcome: Failed},
	{start: "File does not exist", outcome: Failed},
	{start: "Task not found", outcome: Failed},
	{start: "[Request interrupted by user"},
	{start: "[Tool call "},
	{start: "[Tool result missing"},
	{start: "[Old tool result content cleared]"},
	{start: "The user did not answer the questions"},
	{start: "No response after "},
}

func claudeCodeOutcome(r *reading) bool {
	// Every result comes by here, and a search for a capital letter is far quicker than one backwards or for a line break.
	if strings.Contains(r.text, claudeCorrectionNote) {
		r.text = beforeLast(r.text, "\n\n"+claudeCorrectionNote)
	}
	if r.bySign(claudeCodeSigns) {
		return true
	}
	if r.call.does == Shell && !r.flagClear() && r.starts("Exit code ") {
		if containsAny(ending(r.text), "[Request interrupted by user", "<error>Command was aborted") {
			return r.is(NotKnown)
		}
		return r.is(Failed)
	}
	if r.block.Failed {
		return r.call.does == Shell && strings.Contains(ending(r.text), "<error>Command was aborted") && r.is(NotKnown)
	}
	return claudeCodeToolOutcome(r) || r.bySuccess()
}

// claudeCodeToolOutcome reads what is particular to each tool in a result that is no error.
func claudeCodeToolOutcome(r *reading) bool {
	switch r.call.does {
	case Read:
		r.Unchanged = r.starts("Wasted call — file unchanged", "File unchanged since last read") || r.text == "" && strings.Contains(opening(r.Tail), claudeInContext)
		return r.Unchanged && r.is(Done)
	case Edit:
		r.Inexact = containsAny(opening(r.text), "The user modified your proposed changes", "the file had been modified on disk since")
	case Shell, Subagent:
		id, started := claudeJobStart(r)
		return started && r.isJob(id, Running)
	case JobOutput:
		header, _, _ := strings.Cut(opening(r.text), "<output>")
		outcome := statusOutcome(element(header, "status"))
		if exitOutcome(element(header, "exit_code")) == Failed {
			outcome = Failed
		}
		return strings.Contains(header, "<status>") && r.isJob(r.call.Arg(jobArgs...), outcome)
	case JobStop:
		return r.starts(`{"message":"Successfully `, "Successfully ") && r.isJob(r.call.Arg(jobArgs...), Done)
	case Todo:
		return r.call.Name != "TodoWrite" && claudeTask(r)
	case Question:
		return claudeAnswers(r)
	case Plan:
		if !r.starts("User has approved ") {
			return r.is(NotKnown)
		}
		return r.approvePlan(cmp.Or(textutil.After(textutil.After(r.text, "\n## Approved Plan"), ":\n"), r.call.Words()))
	case Other:
		if r.call.Name == "EnterPlanMode" && r.starts("Entered plan mode") {
			r.switchPlanMode()
			return r.is(Done)
		}
	}
	return false
}

// claudeJobStart finds the id of a job that goes on. A call can be moved to the background without having asked for it.
func claudeJobStart(r *reading) (id string, started bool) {
	last := lastLine(r.text)
	switch {
	case r.call.does == Subagent && r.starts("Async agent launched"):
		return textutil.LeadingID(textutil.After(r.text, "agentId: ")), true
	case r.call.does == Subagent && r.starts("Spawned successfully"):
		return between(r.text, "agent_id: ", "\n"), true
	case r.call.Name == "Workflow" && r.starts("Workflow launched in background"):
		return textutil.LeadingID(textutil.After(r.text, "Task ID: ")), true
	case r.call.Name == "Monitor" && r.starts("Monitor started (task "):
		return textutil.LeadingID(textutil.After(r.text, "(task ")), true
	case r.call.does == Shell && strings.HasPrefix(last, "Command ") && strings.Contains(last, "background") && strings.Contains(last, "ID: "):
		return textutil.LeadingID(textutil.After(last, "ID: ")), true
	case r.call.does == Shell && r.starts("Command running in background with ID: "):
		return textutil.LeadingID(textutil.After(r.text, "ID: ")), true
	}
	return "", false
}

// claudeTask reads a change to one task. A new task's id is only in the result.
func claudeTask(r *reading) bool {
	item := TodoItem{ID: r.call.Arg("taskId"), Text: r.call.Arg("subject"), Status: r.call.Arg("status")}
	switch {
	case r.starts("Task #"):
		item.ID = textutil.LeadingID(textutil.After(r.text, "#"))
		item.Status = "pending"
	case !r.starts("Updated task #"):
		return r.is(NotKnown)
	}
	r.Todo.Items = []TodoItem{item}
	return r.is(Done)
}

func claudeAnswers(r *reading) bool {
	if words, found := strings.CutPrefix(r.text, "The user responded: "); found {
		r.add(Human, words)
		return r.is(Done)
	}
	if !r.starts("User has answered your questions: ", "Your questions have been answered: ", "The user answered: ") {
		return false
	}
	pairs := beforeLast(beforeLast(r.text, ". You can now continue with "), ". Read the answers carefully")
	for _, answer := range r.quotedAnswers(pairs) {
		choice, notes, _ := strings.Cut(answer.Text, " notes: ")
		if !strings.HasSuffix(strings.TrimSuffix(choice, " user"), `"`) && !containsAny(choice, `" selected preview:`, "(no option selected)") {
			choice = answer.Text // The mark was part of the answer.
			notes = ""
		}
		choice, _, _ = strings.Cut(choice, " selected preview:\n")
		for _, words := range [...]string{beforeLast(textutil.After(choice, `"`), `"`), notes} {
			if words != "" {
				r.Parts = append(r.Parts, answer.with(words))
			}
		}
	}
	if r.Parts != nil {
		r.add(Human, beforeLast(textutil.After(r.text[len(pairs):], ` They also wrote: "`), `"`))
	}
	return r.is(Done)
}

// claudeCodeFollows knows a template by what precedes it, since the built-in ones have no mark of their own.
func claudeCodeFollows(before *codec.Block) (Part, bool) {
	if name, found := strings.CutPrefix(before.Text, claudeSkillLaunch); found && before.Kind == codec.Result {
		return Part{Kind: SkillBody, Key: textutil.FirstLine(name)}, true
	}
	// A command that runs in the client starts with its name, and has no template.
	if before.Kind == codec.Text && strings.HasPrefix(before.Text, "<command-message>") && strings.HasSuffix(lastLine(before.Text), ">") {
		return Part{Kind: Template, Key: element(before.Text, "command-name")}, true
	}
	return Part{}, false
}

// claudeSlashCommand splits a command into its header, the human's arguments, and any text that was joined to them.
func claudeSlashCommand(p Part) []Part {
	name := element(opening(p.Text), "command-name")
	rest := p.Text
	for range 2 { // The name and the message come in either order.
		rest = textutil.After(textutil.After(rest, "</command-"), ">")
	}
	parts := []Part{{Kind: Notice, Text: p.Text[:len(p.Text)-len(rest)]}}
	if args, found := strings.CutPrefix(strings.TrimLeft(rest, space), "<command-args>"); found {
		var words string
		words, rest, _ = strings.Cut(args, "</command-args>")
		parts = append(parts, Part{Kind: Human, Text: words, Key: name})
	}
	return append(parts, Part{Kind: Template, Text: strings.TrimLeft(rest, "\n"), Key: name})
}

func claudeSkillName(p Part) []Part {
	p.Key = textutil.BaseName(textutil.FirstLine(opening(p.Text)))
	return []Part{p}
}

// claudeMidTurnTrailers are how the client's paragraph after text typed mid-turn starts.
var claudeMidTurnTrailers = []string{"This is how Claude Code surfaces", "IMPORTANT: After completing your current task"}

func isClaudeMidTurnTrailer(text string) bool {
	return textutil.HasAnyPrefix(text, claudeMidTurnTrailers...)
}

func claudeMidTurnLength(text string) int {
	length := paragraphBefore(text, isClaudeMidTurnTrailer)
	return length + paragraphBefore(text[length:], func(string) bool { return true })
}

func claudeMidTurnWords(p Part) []Part {
	words := p.Text[:paragraphBefore(p.Text, isClaudeMidTurnTrailer)]
	return []Part{{Kind: Human, Text: textutil.After(words, claudeMidTurn)}}
}

// taskNotification reads the notice of a job's end. One with no status is an event of a job that goes on.
func taskNotification(p Part) []Part {
	header, _, _ := strings.Cut(p.Text, "<summary>")
	status := element(header, "status")
	p.Kind = Notice
	if status != "" && statusOutcome(status) != Running {
		p.Kind = JobEnded
		p.Job = element(header, "task-id")
		p.Outcome = statusOutcome(status)
		p.Report = notificationReport(p.Text)
	}
	return []Part{p}
}

// notificationReport is a subagent's findings, or else how a command ended and where its output is.
func notificationReport(notice string) string {
	if findings := beforeLast(textutil.After(notice, "<result>"), "</result>"); findings != "" {
		return findings
	}
	return strings.TrimSpace(element(notice, "summary") + "\n" + element(notice, "output-file"))
}
