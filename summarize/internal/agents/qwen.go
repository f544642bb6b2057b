package agents

import (
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// qwenCode is made from the package and real runs of 0.24.4.
var qwenCode = profile{
	signatures: []string{"run_shell_command tool_call", "run_shell_command grep_search edit"},
	keywords:   []string{"This is the Qwen Code. We are setting up the context for our chat."},

	tools: map[string]tool{
		"read_file":         {kind: Read, needs: "file_path"},
		"run_shell_command": {kind: Shell, framed: true},
		"edit":              {kind: Edit, needs: "old_string", done: []string{"The file: ", "Created new file: "}},
		"write_file":        {kind: Edit, needs: "file_path", done: []string{"Successfully created and wrote to ", "Successfully overwrote file: "}},
		"notebook_edit":     {kind: Edit},
		"grep_search":       {kind: Search},
		"glob":              {kind: Search},
		"list_directory":    {kind: Search},
		"todo_write":        {kind: Todo, done: []string{"Todos have been modified successfully", "Todo list has been cleared"}},
		"ask_user_question": {kind: Question},
		"exit_plan_mode":    {kind: Plan, needs: "plan"},
		"skill":             {kind: Skill, needs: "skill", done: []string{"Base directory for this skill: "}},
		"agent":             {kind: Subagent},
		"task":              {kind: Subagent},
		"task_stop":         {kind: JobStop},
		"tool_call":         {needs: "name", refine: qwenUnwrap},
		"tool_search":       {},
		"web_fetch":         {},
	},
	outcome:      qwenOutcome,
	appends:      &reminders,
	placeholders: []string{"[Old tool result content cleared]"},

	borrows: &claudeCode,
	follows: qwenFollows,
	wrappers: []wrapper{
		{start: "This is the Qwen Code. We are setting up the context", kind: Rule},
		{start: "The current date is: ", kind: Rule, key: "date", place: inSystemText},
		{start: "The approval mode changed outside the approved exit_plan_mode flow", kind: Rule, key: PlanMode, place: inSystemText},
		{start: "[User message received during tool execution]: ", kind: Human, inner: true},
		{start: "<qwen:user-prompt-submit-context>", end: "</qwen:user-prompt-submit-context>", kind: Notice, quotes: true},
		{start: "--- Content from referenced files ---", kind: AttachedFile, quotes: true},
		{start: "Content from ", length: wholeIf(isQwenFileHeader), kind: Notice, place: whenRecognised},
		{start: "--- End of content ---", kind: Notice},
		{start: "I ran the following shell command:\n```sh\n", kind: Notice, quotes: true},
		{place: whenRecognised, length: wholeIf(isQwenSummary), kind: ClientSummary},
	},
}

var qwenSigns = []sign{
	{start: "[Operation Cancelled] Reason: User did not allow tool call", outcome: Refused},
	{start: "[Operation Cancelled]"},
	{start: "User declined to answer the questions", outcome: Refused},
	{start: "Plan execution was not approved", outcome: Refused},
	{start: "Plan exit was cancelled"},
	{start: "Plan approval is stale"},
	{start: "Qwen Code requires permission to use ", outcome: Denied},
	{start: "Tool blocked by plan mode: ", outcome: Denied},
	{start: `Plan mode is active. The tool "`, outcome: Denied},
	{start: "Failed to edit, ", outcome: Failed},
	{start: "File not found: ", outcome: Failed},
	{start: "Command timed out after ", outcome: Failed},
	{start: "Command was cancelled by user"},
}

func qwenOutcome(r *reading) bool {
	switch {
	case r.bySign(qwenSigns):
		return true
	case r.call.does == Read && r.starts("[File "):
		r.Unchanged = len(r.text) < markReach && strings.Contains(textutil.FirstLine(r.text), " unchanged since last read in this session")
	case r.call.does == Shell && r.starts("Background shell started.\n"):
		return r.isJob(between(r.text, "\nid: ", "\n"), Running)
	case r.call.does == Shell && r.starts("Command: ") && strings.Contains(ending(r.text), "\nSignal: "):
		return r.is(exitOutcome(afterLast(ending(r.text), "\nExit Code: ")))
	case r.call.does == Subagent && r.starts("Background agent launched successfully.\n"):
		return r.isJob(textutil.LeadingID(textutil.After(r.text, "task_id: ")), Running)
	case r.call.does == Plan && r.starts("User approved. "):
		return r.approvePlan(r.call.Words())
	case r.call.does == Question && r.starts("User has provided the following answers:"):
		for _, pair := range strings.Split(r.text, "\n**")[1:] {
			header, words, found := strings.Cut(pair, "**: ")
			if !found {
				r.Parts = nil // An answer has a line that looks like the start of the next.
				break
			}
			r.Parts = append(r.Parts, Part{Kind: Human, Text: words, Key: header})
		}
		return r.is(Done)
	case r.call.does == Edit:
		r.Inexact = strings.Contains(r.text, "User modified the `")
	}
	return r.bySuccess()
}

// qwenUnwrap turns a call of a deferred tool into that tool's own. Its name sorts after its arguments.
func qwenUnwrap(c *Call) {
	last := len(c.Args) - 1
	if last < 0 || c.Args[last].Name != "name" {
		return
	}
	inner := *c.Block
	inner.Name = c.Args[last].Value
	inner.Args = c.Args[:last]
	c.Block = &inner
}

func isQwenSummary(text string) bool {
	return strings.HasSuffix(strings.TrimSpace(text), "do not acknowledge the summary, do not re-introduce, do not greet the user again.")
}

// qwenAttachedPath reads a block that holds nothing but the name of the file in the next.
func qwenAttachedPath(text string) (path string, found bool) {
	path, named := strings.CutPrefix(text, "\nContent from ")
	path, ended := strings.CutSuffix(path, ":\n")
	return path, named && ended && !strings.Contains(path, "\n")
}

func isQwenFileHeader(text string) bool {
	_, found := qwenAttachedPath("\n" + text)
	return found
}

func qwenFollows(before *codec.Block) (Part, bool) {
	path, found := qwenAttachedPath(before.Text)
	return Part{Kind: AttachedFile, Path: path}, found && before.Kind == codec.Text
}
