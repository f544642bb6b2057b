package agents

import (
	"strings"

	"cliffproxy/summarize/internal/textutil"
)

// miniSWEAgent is made from its source and from recordings. Its texts are templates, and these are the default ones.
var miniSWEAgent = profile{
	intros:   []string{"You are a helpful assistant that can interact with a computer.", "You are a helpful assistant that can interact multiple times with a computer shell"},
	keywords: []string{"COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT"},

	tools:     map[string]tool{"bash": {kind: Shell}},
	outcome:   miniOutcome,
	textCall:  miniCall,
	textShell: true,

	wrappers: []wrapper{
		{start: "<returncode>", kind: Output},
		{start: "<exception>", kind: Output, place: whenRecognised},
		{start: "{\n  \"returncode\": ", kind: Output},
		{start: miniRefusal, kind: Output},
		{start: miniOldRefusal, kind: Output},
		{start: "The last command <command>", kind: Output},
		{start: "<pr_description>", kind: Human},
		{start: "Interrupted by user: ", kind: Human, inner: true, place: whenRecognised},
		{start: "The user added a new task: ", kind: Human, inner: true},
		{start: "Please always provide EXACTLY ONE action", kind: Notice},
		{start: "Your previous response reached the output token limit", kind: Notice},
		{start: "Commands not executed. Switching to human mode", kind: Notice},
		{start: "Switched to human mode.", kind: Notice, place: whenRecognised},
		{start: "Format error:", kind: Notice, place: whenRecognised},
		{start: "Tool call error:", kind: Notice, place: whenRecognised},
	},
}

const (
	miniRefusal    = "Commands not executed. The user rejected your commands with"
	miniOldRefusal = "Command not executed. The user rejected your command with"
)

var miniSigns = []sign{
	{start: miniRefusal, outcome: Refused, words: " the following message: "},
	{start: miniOldRefusal, outcome: Refused, words: " the following message: "},
	{start: "The last command <command>", outcome: Failed},
}

func miniOutcome(r *reading) bool {
	// Its output is always wrapped, but that of another agent's "bash" is not.
	r.tool.framed = r.call.certain
	code := ""
	switch {
	case r.starts("<returncode>"):
		code = element(r.text, "returncode")
	case r.starts("{\n  \"returncode\": "):
		code = textutil.After(r.text, ": ")
	case r.starts("<exception>") && strings.Contains(r.text, "</exception>\n<returncode>"):
		code = "-1"
	default:
		return r.bySign(miniSigns)
	}
	if strings.HasPrefix(code, "-1") && strings.Contains(opening(r.text), "action was not executed") {
		r.empty = true
		return r.is(NotKnown)
	}
	return r.is(exitOutcome(code))
}

// miniCall finds the one command in a text. The agent runs nothing from a text that has two.
func miniCall(text string, recognised bool) (name string, args []argument) {
	fences := [][2]string{{"```mswea_bash_command\n", "\n```"}, {"<mswea_bash_command>", "</mswea_bash_command>"}}
	if recognised {
		fences = append(fences, [2]string{"```bash\n", "\n```"})
	}
	for _, fence := range fences {
		command, rest, closed := strings.Cut(textutil.After(text, fence[0]), fence[1])
		if closed && !strings.Contains(rest, fence[0]) {
			return "bash", []argument{{Name: "command", Value: strings.TrimSpace(command)}}
		}
	}
	return "", nil
}
