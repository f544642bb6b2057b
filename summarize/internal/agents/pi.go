package agents

import "strings"

// pi is made from the package and real runs of 1.11.0, and from recordings of older versions.
var pi = profile{
	// With a Claude login, pi gives its tools Claude Code's names.
	signatures: []string{"read.path bash edit.edits", "read.path bash edit.oldText", "Read.path Bash Edit.edits"},
	intros:     []string{"You are a coding assistant running inside pi", "You are an expert coding assistant operating inside pi"},

	tools: map[string]tool{
		"read":       {kind: Read, needs: "path"},
		"bash":       {kind: Shell},
		"powershell": {kind: Shell},
		"edit":       {kind: Edit, needs: "oldText", done: []string{"Successfully replaced "}},
		"write":      {kind: Edit, needs: "path", done: []string{"Successfully wrote "}},
		"grep":       {kind: Search},
		"find":       {kind: Search},
		"ls":         {kind: Search},
	},
	outcome:       piOutcome,
	setsErrorFlag: true,
	placeholders:  []string{"(no output)", "(no tool output)", "(see attached image)"},

	wrappers: []wrapper{
		{start: `<skill name="`, end: "</skill>", kind: SkillBody, quotes: true, read: withKey("", `name="`, `"`)},
		{start: `<file name="`, end: "</file>", kind: AttachedFile, quotes: true, read: withPath(`name="`, `"`)},
		{start: "The conversation history before this point was compacted into", kind: ClientSummary},
		{start: "The following is a summary of a branch that this conversation", kind: ClientSummary},
		{start: "Attached image(s) from tool result", kind: Notice},
		{start: "Ran `", length: wholeIf(isPiUserCommand), kind: Notice},
	},
}

var piSigns = []sign{
	{start: "Could not edit file: ", outcome: Failed},
	{start: "Could not find ", outcome: Failed},
	{start: "Found ", holds: " occurrences of ", outcome: Failed},
	{start: "Offset ", holds: " is beyond end of file", outcome: Failed},
	{start: "ENOENT: ", outcome: Failed},
	{start: "EISDIR: ", outcome: Failed},
	{start: "EACCES: ", outcome: Failed},
	{start: "Path not found: ", outcome: Failed},
	{start: "Validation failed for tool ", outcome: Failed},
	{start: `Tool call "`, holds: " was not executed: ", outcome: Failed},
	{start: "Tool execution was blocked", outcome: Denied},
	{start: "Operation aborted"},
	{start: "No result provided"},
}

func piOutcome(r *reading) bool {
	if r.call.does != Shell || r.flagClear() {
		return r.bySign(piSigns) || r.bySuccess()
	}
	last := lastLine(r.text)
	switch {
	case strings.HasPrefix(last, "Command exited with code ") && !strings.HasSuffix(last, " 0"), strings.HasPrefix(last, "Command timed out after "):
		return r.is(Failed)
	case last == "Command aborted", last == "Command terminated without an exit code":
		return r.is(NotKnown)
	}
	return r.bySign(piSigns)
}

// isPiUserCommand tells the output of a command that the human ran from a sentence that starts the same way.
func isPiUserCommand(text string) bool {
	return containsAny(opening(text), "`\n```\n", "`\n(no output)")
}
