package agents

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"cliffproxy/summarize/internal/shell"
	"cliffproxy/summarize/internal/textutil"
)

// codex is made from recordings of 0.118 to 0.139, its source, and real runs of 0.177.4.
var codex = profile{
	signatures: []string{"exec_command write_stdin", "exec wait", "shell_command update_plan", "shell.workdir update_plan"},
	intros:     []string{"You are Codex, ", "You are a coding agent running in the Codex CLI", "<permissions instructions>"},
	headerEnd:  "\nOutput:\n",

	tools: map[string]tool{
		"exec_command":             {kind: Shell, framed: true},
		"shell":                    {kind: Shell, needs: "workdir", framed: true},
		"shell_command":            {kind: Shell, framed: true},
		"local_shell":              {kind: Shell, framed: true},
		"exec":                     {kind: Shell, needs: "input", framed: true, scripts: codexScripts, edits: codexScriptPatches},
		"write_stdin":              {kind: JobOutput, framed: true, terminal: true},
		"wait":                     {kind: JobOutput, needs: "cell_id", framed: true, refine: codexTerminate},
		"apply_patch":              {kind: Edit, done: []string{patchApplied}},
		"update_plan":              {kind: Todo, done: []string{"Plan updated"}},
		"request_user_input":       {kind: Question},
		"request_user_input_async": {kind: Question},
		"spawn_agent":              {kind: Subagent, needs: "message", framed: true},
		"wait_agent":               {kind: JobOutput, framed: true},
		"close_agent":              {kind: JobStop},
		"interrupt_agent":          {kind: JobStop},
		"send_input":               {},
		"view_image":               {},
	},
	outcome: codexOutcome,

	wrappers: []wrapper{
		{start: "# AGENTS.md instructions", end: "</INSTRUCTIONS>", kind: Rule, key: "AGENTS.md", quotes: true},
		{start: "<user_instructions>", end: "</user_instructions>", kind: Rule, quotes: true},
		{start: "<environment_context>", end: "</environment_context>", kind: Rule, key: "environment"},
		{start: "<skill>", end: "</skill>", kind: SkillBody, quotes: true, read: withKey("", "<name>", "</name>")},
		{start: "<subagent_notification>", end: "</subagent_notification>", quotes: true, read: codexAgentEnded},
		{start: "Message Type: FINAL_ANSWER\n", kind: JobEnded, quotes: true, read: codexFinalAnswer},
		{start: "<send_user_message_question_reply>", end: "</send_user_message_question_reply>", inner: true, read: codexReply},
		{start: "# Context from my IDE setup:", read: codexRequest},
		{start: "# Files mentioned by the user:", read: codexRequest},
		{start: "PLEASE IMPLEMENT THIS PLAN:\n", kind: AgreedPlan},
		{start: "Review the code changes against the base branch '", holds: "The merge base commit", kind: Template, key: "/review"},
		{start: "Another language model started to solve this problem", kind: ClientSummary},
		{start: "<user_action>", end: "</user_action>", quotes: true},
		{start: "<hook_prompt ", end: "</hook_prompt>", kind: Notice, quotes: true},
		{start: "<turn_aborted>", end: "</turn_aborted>", kind: Notice},
		{start: "<user_shell_command>", end: "</user_shell_command>", kind: Notice, quotes: true},
		{start: "<command_sessions>", end: "</command_sessions>", kind: Notice, quotes: true},
		{start: "<recommended_plugins>", end: "</recommended_plugins>", kind: Notice},
		{start: "<image name=[Image #", end: ">", kind: Notice},
		{start: "<image>", kind: Notice, length: func(string) int { return len("<image>") }},
		{start: "</image>", kind: Notice, length: func(string) int { return len("</image>") }},
		{start: "Warning: apply_patch was requested via ", kind: Notice},
		{start: "Warning: The maximum number of unified exec processes", kind: Notice},
		{start: "<current_time_reminder>", kind: Notice, place: inSystemText},
		{start: "<token_budget>", kind: Notice, place: inSystemText},
		{start: "The user has manually approved a specific action", kind: Notice, place: inSystemText},

		{start: "<collaboration_mode>", end: "</collaboration_mode>", kind: Rule, key: PlanMode, place: inSystemText, quotes: true},
		codexMode("permissions instructions"), codexMode("model_switch"), codexMode("model_instructions"), codexMode("personality_spec"),
		codexMode("multi_agent_mode"), codexMode("multi_agent_role"), codexMode("persistent_mode"), codexMode("skills_instructions"),
		codexMode("apps_instructions"), codexMode("plugins_instructions"), codexMode("environments_instructions"),
		codexMode("app-context"), codexMode("git_attribution"), codexMode("tools"),
	},
}

// codexMode is a developer's text that the next with the same tag replaces.
func codexMode(tag string) wrapper {
	return wrapper{start: "<" + tag + ">", end: "</" + tag + ">", kind: Rule, key: tag, place: inSystemText, quotes: true}
}

var codexSigns = []sign{
	{start: "exec command rejected by user", outcome: Refused},
	{start: "patch rejected by user", outcome: Refused},
	{start: "patch rejected: ", outcome: Denied},
	{start: "This action was rejected due to unacceptable risk", outcome: Denied},
	{start: "Tool call blocked by PreToolUse hook: ", outcome: Denied},
	{start: "Command blocked by PreToolUse hook: ", outcome: Denied},
	{start: "exec_command failed", holds: " rejected: policy forbids ", outcome: Denied},
	{start: "`", holds: "` rejected: policy forbids ", outcome: Denied},
	{start: "exec_command failed", outcome: Failed},
	{start: "write_stdin failed", outcome: Failed},
	{start: "apply_patch verification failed", outcome: Failed},
	{start: "command timed out after ", outcome: Failed},
	{start: "failed to parse function arguments", outcome: Failed},
	{start: "collab spawn failed", outcome: Failed},
	{start: "request_user_input is unavailable", outcome: Failed},
	{start: "aborted"},
	{start: "Wall time: ", holds: " seconds\naborted by user"},
}

func codexOutcome(r *reading) bool {
	r.untouched = r.starts("apply_patch verification failed")
	if r.starts("exec_command failed") && strings.HasSuffix(r.text, `Rejected(\"rejected by user\")" }`) {
		return r.is(Refused)
	}
	if r.bySign(codexSigns) {
		return true
	}
	switch r.call.Name {
	case "exec", "wait":
		return codexScriptOutcome(r)
	case "spawn_agent":
		id := cmp.Or(between(r.text, `"agent_id":"`, `"`), between(r.text, `"task_name":"`, `"`))
		return id != "" && r.isJob(id, Running)
	case "wait_agent":
		return codexWaitOutcome(r)
	case "close_agent", "interrupt_agent":
		return r.starts(`{"previous_status":`) && r.isJob(r.call.Arg(jobArgs...), Done)
	case "request_user_input":
		return codexAnswers(r)
	}
	return r.call.listed && codexCommandOutcome(r) || r.bySuccess()
}

// codexCommandOutcome reads the header before a command's or a patch's output, or the older JSON around it.
func codexCommandOutcome(r *reading) bool {
	switch {
	case r.starts(`{"output":`):
		return r.is(exitOutcome(afterLast(ending(r.text), `"exit_code":`)))
	case r.starts("Exit code: "):
		return r.is(exitOutcome(textutil.After(r.text, ": ")))
	case !r.starts("Chunk ID: ", "Wall time: ", "Command: "):
		return false
	}
	// An older header repeats the command, which can hold any text.
	text := r.text
	if r.starts("Command: ") {
		lines := strings.Count(r.call.Command(), "\n")
		for range lines {
			text = textutil.After(text, "\n")
		}
		text = textutil.After(text, "\nChunk ID: ")
	}
	header, _, _ := strings.Cut(opening(text), "\nOutput:")
	if id := textutil.LeadingID(textutil.After(header, "\nProcess running with session ID ")); id != "" {
		return r.isJob(id, Running)
	}
	return r.isJob(r.call.Arg("session_id"), exitOutcome(textutil.After(header, "\nProcess exited with code ")))
}

func codexTerminate(c *Call) {
	if c.Arg("terminate") == "true" {
		c.Kind = JobStop
	}
}

func codexScriptOutcome(r *reading) bool {
	cell := r.call.Arg("cell_id")
	program := r.call.Arg("input")
	switch {
	case r.starts("Script running with cell ID "):
		return r.isJob(textutil.LeadingID(textutil.After(r.text, " ID ")), Running)
	case !r.starts("Script completed", "Script failed", "Script terminated"):
		return false
	case r.call.Kind == JobStop:
		return r.isJob(cell, Done)
	case r.starts("Script failed"):
		// A refusal is thrown. With more than one call in the script, the others may have run.
		thrown := afterLast(r.text, "Script error:\n")
		if strings.Count(program, "tools.") == 1 && !strings.Contains(program, "throw") && slices.Contains(codexThrownRefusals, strings.TrimSpace(thrown)) {
			return r.is(Refused)
		}
		return r.isJob(cell, Failed)
	case r.starts("Script terminated"), cell != "":
		return r.isJob(cell, NotKnown)
	}
	r.Inexact = strings.Contains(program, shell.PatchStart) && containsAny(program, "catch (", "catch(", "catch {", "allSettled")
	commands := strings.Count(program, "exec_command(") + strings.Count(program, "write_stdin(")
	if commands == 0 {
		return r.is(Done)
	}
	// That the script completed says nothing of its commands. Their status shows only if it printed their results whole,
	// as JSON, in which the quotes of any imitation are escaped.
	if strings.Count(program, "output") > strings.Count(program, "max_output_tokens") {
		return r.is(NotKnown)
	}
	if id := textutil.LeadingID(textutil.After(r.text, `"session_id":`)); id != "" && id != "null" {
		return r.isJob(id, Running)
	}
	codes := strings.Count(r.text, `"exit_code":`)
	switch {
	case codes > strings.Count(r.text, `"exit_code":0`):
		return r.is(Failed)
	case codes >= commands:
		return r.is(Done)
	}
	return r.is(NotKnown)
}

var codexThrownRefusals = []string{
	"patch rejected by user", "exec command rejected by user",
	`exec_command failed: CreateProcess { message: "Rejected(\"rejected by user\")" }`,
}

// codexScripts finds the commands in a JavaScript program. It finds none unless each is a plain string.
func codexScripts(c Call) (scripts []script) {
	calls := strings.Split(c.Arg("input"), "tools.exec_command(")
	for _, call := range calls[1:] {
		text, rest, exact := cutLiteral(propertyValue(call, "cmd"))
		if !exact || strings.HasPrefix(strings.TrimLeft(rest, space), "+") {
			return nil
		}
		dir, _, _ := cutLiteral(cmp.Or(propertyValue(rest, "workdir"), propertyValue(call, "workdir")))
		scripts = append(scripts, script{text, dir})
	}
	return scripts
}

// propertyValue returns a JavaScript text from the value of a property on.
func propertyValue(text, name string) string {
	value, found := strings.CutPrefix(strings.TrimLeft(textutil.After(text, name), `"' `), ":")
	if !found {
		return ""
	}
	return strings.TrimLeft(value, space)
}

// codexScriptPatches finds the patches that a JavaScript program holds as strings.
func codexScriptPatches(c Call) (edits []FileEdit) {
	rest := c.Arg("input")
	if !strings.Contains(rest, "tools.apply_patch(") {
		return nil
	}
	for {
		at := strings.Index(rest, shell.PatchStart)
		if at < 0 {
			return edits
		}
		before := strings.TrimRight(rest[:at], space)
		patch, tail, exact := cutLiteral(rest[max(0, len(before)-1):])
		if patch == "" {
			rest = rest[at+len(shell.PatchStart):]
			continue
		}
		exact = exact && strings.Contains(patch, "*** End Patch") && !strings.HasSuffix(before, "String.raw`")
		for _, e := range parsePatch(patch, "") {
			if !exact {
				e = FileEdit{Path: e.Path}
			}
			edits = append(edits, e)
		}
		rest = tail
	}
}

// codexStatus reads a subagent's status, which is a word or an object with that word as its key.
func codexStatus(status json.RawMessage) Outcome {
	return statusOutcome(textutil.LeadingID(strings.TrimLeft(opening(string(status)), `{" `)))
}

func codexWaitOutcome(r *reading) bool {
	var result struct {
		Status   map[string]json.RawMessage `json:"status"`
		TimedOut bool                       `json:"timed_out"`
	}
	if json.Unmarshal([]byte(r.text), &result) != nil {
		return false
	}
	for _, id := range slices.Sorted(maps.Keys(result.Status)) {
		if outcome := codexStatus(result.Status[id]); outcome != Running {
			r.Parts = append(r.Parts, Part{Kind: JobEnded, Text: string(result.Status[id]), Job: id, Outcome: outcome})
		}
	}
	switch {
	case r.Parts != nil:
		return r.isJob(r.Parts[0].Job, r.Parts[0].Outcome)
	case result.TimedOut && r.call.Arg(jobArgs...) != "":
		return r.isJob(r.call.Arg(jobArgs...), Running)
	}
	return r.is(NotKnown)
}

func codexAgentEnded(p Part) []Part {
	var notice struct {
		Path   string          `json:"agent_path"`
		ID     string          `json:"agent_id"`
		Status json.RawMessage `json:"status"`
	}
	p.Kind = Notice
	if json.Unmarshal([]byte(beforeLast(textutil.After(p.Text, ">"), "</")), &notice) == nil && codexStatus(notice.Status) != Running {
		p.Kind = JobEnded
		p.Job = cmp.Or(notice.Path, notice.ID)
		p.Outcome = codexStatus(notice.Status)
	}
	return []Part{p}
}

func codexFinalAnswer(p Part) []Part {
	p.Job = between(opening(p.Text), "\nSender: ", "\n")
	p.Outcome = Done
	return []Part{p}
}

func codexAnswers(r *reading) bool {
	var result struct {
		Answers map[string]struct {
			Answers []string `json:"answers"`
		} `json:"answers"`
	}
	if json.Unmarshal([]byte(r.text), &result) != nil || len(result.Answers) == 0 {
		return false
	}
	for _, question := range r.call.records("id", "question") {
		for _, answer := range result.Answers[question.Arg("id")].Answers {
			r.Parts = append(r.Parts, Part{Kind: Human, Text: strings.TrimPrefix(answer, "user_note: "), Key: question.Arg("question")})
		}
		delete(result.Answers, question.Arg("id"))
	}
	return r.is(Done)
}

// codexReply reads the answers to questions that were asked earlier.
func codexReply(p Part) (parts []Part) {
	var replies []struct{ Question, Answer string }
	if json.Unmarshal([]byte(p.Text), &replies) != nil {
		return []Part{p}
	}
	for _, reply := range replies {
		parts = append(parts, Part{Kind: Human, Text: reply.Answer, Key: reply.Question})
	}
	return parts
}

// codexRequest splits the human's words from the context that an editor puts before them.
func codexRequest(p Part) []Part {
	words := textutil.After(afterLast(p.Text, "\n## My request"), "\n")
	if textutil.Blank(words) {
		return []Part{p}
	}
	return []Part{{Kind: AttachedFile, Text: p.Text[:len(p.Text)-len(words)]}, {Kind: Human, Text: words}}
}
