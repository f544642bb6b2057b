package agents

import (
	"encoding/json"
	"strconv"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// geminiCLI is made from the package and real runs of 0.72.0, and from recordings of an older version.
var geminiCLI = profile{
	// Plan mode has no shell, and a subagent may only read.
	signatures: []string{"read_file replace.instruction", "read_file google_web_search", "read_file list_directory complete_task"},
	keywords:   []string{"This is the Gemini CLI. We are setting up the context for our chat."},

	tools: map[string]tool{
		"read_file":                 {kind: Read, needs: "start_line"},
		"read_many_files":           {kind: Search, needs: "include"},
		"run_shell_command":         {kind: Shell, framed: true},
		"read_background_output":    {kind: JobOutput, needs: "pid", framed: true, terminal: true},
		"list_background_processes": {framed: true},
		"replace":                   {kind: Edit, needs: "instruction", done: []string{"Successfully modified file: ", "Created new file: "}},
		"write_file":                {kind: Edit, needs: "file_path", done: []string{"Successfully created and wrote to ", "Successfully overwrote file: "}},
		"grep_search":               {kind: Search, needs: "dir_path"},
		"glob":                      {kind: Search, needs: "dir_path"},
		"list_directory":            {kind: Search, needs: "dir_path"},
		"write_todos":               {kind: Todo, needs: "description", done: []string{"Successfully updated the todo list", "Successfully cleared the todo list"}},
		"ask_user":                  {kind: Question, needs: "header"},
		"enter_plan_mode":           {needs: "reason", framed: true},
		"exit_plan_mode":            {kind: Plan, needs: "plan_filename"},
		"activate_skill":            {kind: Skill, needs: "name", framed: true, done: []string{"<activated_skill "}},
		"invoke_agent":              {kind: Subagent, needs: "agent_name", framed: true},
		"complete_task":             {kind: Finish, needs: "result"},
		"update_topic":              {needs: "strategic_intent"},
		"google_web_search":         {},
		"web_fetch":                 {needs: "prompt"},
	},
	outcome:       geminiOutcome,
	setsErrorFlag: true,
	appends:       &geminiProjectContext,
	placeholders:  []string{geminiMaskStart},

	follows: geminiFollows,
	wrappers: []wrapper{
		{start: "<session_context>", end: "</session_context>", kind: Rule, quotes: true},
		{start: "This is the Gemini CLI. We are setting up the context", kind: Rule},
		{start: geminiProjectContext.start, end: geminiProjectContext.end, kind: Rule, quotes: true},
		{start: "User has manually exited Plan Mode. Switching to ", kind: Rule, key: PlanMode},
		{start: "User steering update:\n<user_input>\n", end: "\n</user_input>", kind: Human, inner: true},
		{start: "User hints:\n<user_input>\n", end: "\n</user_input>", kind: Human, inner: true},
		{start: "Internal instruction: Re-evaluate the active plan", kind: Notice},
		{start: "Background execution update:\n<background_output>\n", kind: Notice, quotes: true, read: geminiJobEnded},
		{start: "<hook_context>", end: "</hook_context>", kind: Notice, quotes: true},
		{start: "<state_snapshot>", end: "</state_snapshot>", kind: ClientSummary, quotes: true},
		{start: geminiFilesStart, kind: Notice, quotes: true},
		{start: "Content from @", length: wholeIf(isQwenFileHeader), kind: Notice, place: whenRecognised},
		{start: "--- End of content ---", kind: Notice},
		{start: "I ran the following shell command:\n```sh\n", kind: Notice, quotes: true},
		{start: "Here is the user's editor context as a JSON object.", kind: Notice, quotes: true},
		{start: "Here is a summary of changes in the user's editor context, ", kind: Notice, quotes: true},
		{start: "System: Potential loop detected. ", kind: Notice},
		{start: "[System: You ", kind: Notice, place: whenRecognised},
		{start: "[Binary content omitted from previous turn", kind: Notice},
		{start: geminiNudge, length: exactly(geminiNudge), kind: Unknown, place: whenRecognised},
	},
}

// geminiProjectContext holds the rules of a folder. They come once, after the first result that touches it.
var geminiProjectContext = enclosure{"--- Newly Discovered Project Context ---", "--- End Project Context ---"}

const (
	geminiFilesStart = "--- Content from referenced files ---"
	// geminiMaskStart begins the preview that the client puts in the place of an old result.
	geminiMaskStart = "<tool_output_masked>\n"
	// geminiCollapsed follows the first 2 kB of an old result. In a long session each request has one more of these.
	geminiCollapsed = "... [Tool output collapsed from previous turn: "
	// geminiNudge is what the client says to a model that stopped too soon. The human may say it too.
	geminiNudge = "Please continue."
)

var geminiSigns = []sign{
	{start: "[Operation Cancelled] Reason: User denied execution", outcome: Refused},
	{start: "[Operation Cancelled] Reason: User did not allow tool call", outcome: Refused},
	{start: "[Operation Cancelled]"},
	{start: `{"error":"[Operation Cancelled]`},
	{start: "User dismissed ask_user dialog", outcome: Refused},
	{start: "Plan rejected. No feedback provided", outcome: Refused},
	{start: "Tool execution denied by policy", outcome: Denied},
	{start: `Tool execution for "`, holds: " denied by policy", outcome: Denied},
	{start: `Tool execution for "`, holds: " requires user confirmation", outcome: Denied},
	{start: "Tool execution blocked: ", outcome: Denied},
	{start: "Tool result blocked: "}, // The call has run.
}

func geminiOutcome(r *reading) bool {
	r.Blanked = strings.HasPrefix(lastLine(r.text), geminiCollapsed)
	switch {
	case r.bySign(geminiSigns):
		return true
	case r.starts(geminiMaskStart):
		return geminiMaskedOutcome(r)
	case r.block.Failed:
		return false
	case r.call.does == Shell:
		return geminiShellOutcome(r)
	case r.call.does == JobOutput:
		return r.is(NotKnown) // The log does not say whether its command has ended.
	case r.call.does == Subagent:
		return geminiSubagentOutcome(r)
	case r.call.does == Question:
		return geminiAnswers(r)
	case r.call.does == Plan:
		return geminiPlanOutcome(r)
	case r.call.does == Edit:
		r.Inexact = geminiEditDiffers(r)
	case r.call.Name == "enter_plan_mode" && r.starts("Switching to Plan mode"):
		r.switchPlanMode()
	case r.call.Name == "list_background_processes":
		r.Parts = geminiEndedJobs(r.text)
	}
	return r.bySuccess()
}

// geminiMaskedOutcome reads a preview. It is never flagged, but starts as the old response did.
func geminiMaskedOutcome(r *reading) bool {
	r.text = strings.TrimPrefix(r.text, geminiMaskStart)
	switch {
	case r.call.does == Shell:
		return geminiShellOutcome(r) || r.is(NotKnown)
	case r.call.does == Edit && r.starts("{\n  \"output\": \""):
		r.Inexact = true
		r.text = textutil.After(r.text, `": "`)
		if r.starts(r.tool.done...) {
			return r.is(Done)
		}
	}
	return r.is(NotKnown)
}

// geminiShellOutcome reads the lines after a command's output. There is an exit code only if that is not 0.
func geminiShellOutcome(r *reading) bool {
	if r.starts("Output too large. Showing first ") {
		r.text = textutil.After(r.text, "\n")
	}
	if r.starts("<untrusted_context") {
		r.text = textutil.After(r.text, "\n")
	}
	const processGroup = "\nProcess Group PGID: "
	switch {
	case r.starts("Command moved to background (PID: ", "Command is running in background. PID: "):
		return r.isJob(textutil.LeadingDigits(textutil.After(r.text, "PID: ")), Running)
	case r.starts("Command was automatically cancelled "):
		return r.is(Failed)
	case !r.starts("Output: ") || !strings.Contains(ending(r.text), processGroup):
		return false
	}
	output := beforeLast(r.text, processGroup)
	if strings.HasPrefix(lastLine(output), "Background PIDs: ") {
		output = beforeLast(output, "\n")
	}
	r.Body = strings.TrimPrefix(output, "Output: ")
	r.empty = r.empty || r.Body == "(empty)"
	last := lastLine(output)
	code, hasCode := strings.CutPrefix(last, "Exit Code: ")
	if hasCode && exitOutcome(code) == Failed || strings.HasPrefix(last, "Signal: ") {
		return r.is(Failed)
	}
	return r.is(Done)
}

func geminiSubagentOutcome(r *reading) bool {
	switch between(opening(r.text), " finished.\nTermination Reason: ", "\n") {
	case "GOAL":
		r.Body = textutil.After(r.text, "\nResult:\n")
		return r.is(Done)
	case "", "ABORTED":
		return r.is(NotKnown)
	}
	return r.is(Failed)
}

// geminiAnswers reads the answers, which are keyed by their questions' numbers.
func geminiAnswers(r *reading) bool {
	var result struct {
		Answers map[string]string `json:"answers"`
	}
	if json.Unmarshal([]byte(r.text), &result) != nil || result.Answers == nil {
		return false
	}
	for i, question := range r.call.values("question") {
		if answer := result.Answers[strconv.Itoa(i)]; !textutil.Blank(answer) {
			r.Parts = append(r.Parts, Part{Kind: Human, Text: answer, Key: question})
		}
	}
	return r.is(Done)
}

func geminiPlanOutcome(r *reading) bool {
	feedback, rejected := strings.CutPrefix(r.text, "Plan rejected. User feedback: ")
	switch {
	case rejected:
		r.add(Human, beforeLast(feedback, "\n\nThe plan is stored at: "))
		return r.is(Refused)
	case r.starts("Plan approved. "):
		// The plan itself is in a file, which the rest of the text names.
		r.Parts = append(r.Parts, Part{Kind: Rule, Key: PlanMode, Text: r.text})
		return r.is(Done)
	}
	return r.is(NotKnown)
}

// geminiEditDiffers reports whether the file may hold something other than the edit's text. The client
// matches loosely and has a model mend edits, mostly without saying so, but it shows the lines that it wrote.
func geminiEditDiffers(r *reading) bool {
	if containsAny(r.text, "Applied fuzzy match at line", "modified the `new_string` content", "User modified the `") {
		return true
	}
	_, written, isShown := strings.Cut(r.text, " Here is the updated code:\n")
	return isShown && !strings.Contains(written, strings.TrimSuffix(r.call.Arg("new_string"), "\n"))
}

// geminiEndedJobs reads lines such as "- [PID 7] EXITED: `make` (Exit Code: 2)".
func geminiEndedJobs(list string) (parts []Part) {
	for line := range strings.Lines(list) {
		job := between(line, "- [PID ", "] EXITED: ")
		if job != "" && job == textutil.LeadingDigits(job) {
			parts = append(parts, Part{Kind: JobEnded, Text: strings.TrimSpace(line), Job: job, Outcome: exitOutcome(afterLast(line, "` (Exit Code: "))})
		}
	}
	return parts
}

// geminiJobEnded gives no outcome, since the client says "successfully" whatever the exit code.
func geminiJobEnded(p Part) []Part {
	line := textutil.FirstLine(textutil.After(p.Text, "<background_output>\n"))
	if strings.HasPrefix(line, "[Background command completed ") {
		p.Kind = JobEnded
		p.Job = textutil.LeadingDigits(afterLast(line, "background-"))
	}
	return []Part{p}
}

// geminiFollows knows what the human's @ attaches. Each file comes bare, after a block that names it.
func geminiFollows(before *codec.Block) (Part, bool) {
	if before.Kind != codec.Text {
		return Part{}, false
	}
	if before.Text == "\n"+geminiFilesStart {
		return Part{Kind: Notice}, true
	}
	name, found := qwenAttachedPath(before.Text)
	path, isGeminis := strings.CutPrefix(name, "@")
	return Part{Kind: AttachedFile, Path: path}, found && isGeminis
}
