package agents

import (
	"slices"
	"strings"
	"unicode"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// shape is how a tool of one kind looks: its name has one of the words, and its schema one of the parameters.
type shape struct {
	kind Kind
	// words and params have spaces between their entries. An empty one asks for nothing.
	words, params string
}

const (
	fileParams = "file_path filePath path absolute_path target_file filepath filename file files paths file_paths"
	jobParams  = "task_id bash_id shell_id shellId session_id job_id process_id pid"
)

// shapes are tried in order. A name alone decides little, since "search" or "create" can as well act on a ticket.
var shapes = []shape{
	{Edit, "", "old_string oldString oldText old_str old_text patchText"},
	{Edit, "patch", "patch input diff"},
	{Edit, "edit multiedit write replace editor", fileParams},
	{Edit, "create", "file_text"},
	{Edit, "delete remove", "target_file file_path filePath"},
	{Todo, "", "todos"},
	{Todo, "todos todowrite", "status"}, // A call shows the keys inside a list, and not the name of the list.
	{Todo, "todo todos todowrite plan", "items steps tasks task_list"},
	{JobStop, "kill stop terminate", jobParams},
	{JobOutput, "output bashoutput stdin poll", jobParams},
	{Shell, "bash sh zsh shell powershell terminal exec execute run command commands cmd", "command cmd commands"},
	{Shell, "bash shell powershell terminal", "script input"},
	{Read, "read view cat open", fileParams},
	{Search, "grep rg ripgrep glob", ""},
	{Search, "search find", "pattern regex"},
	{Search, "ls dir directory files", "path dir_path directory target_directory"},
	{Question, "ask question followup clarify", "question questions"},
	{Skill, "skill", "skill name skill_name"},
	{Subagent, "", "subagent_type"},
	{Subagent, "agent subagent delegate", "prompt task instructions"},
	{Finish, "finish completion", "result message summary"},
}

// kindBySchema judges a tool of no known agent.
func kindBySchema(t codec.Tool) Kind {
	words := nameWords(t.Name)
	for _, s := range shapes {
		if textutil.HasAnyOf(words, s.words) && textutil.HasAnyOf(t.Params, s.params) {
			return s.kind
		}
	}
	if textutil.HasAnyOf(t.Params, "command cmd commands") && containsAny(strings.ToLower(t.Description), "shell", "bash", "terminal") {
		return Shell
	}
	return Other
}

// nameWords splits a name such as developer__runCommand into lower-case words, less the name of its server.
func nameWords(name string) []string {
	if own := afterLast(name, "__"); own != "" {
		name = own
	}
	var spaced strings.Builder
	previous := ' '
	for _, char := range opening(name) {
		if unicode.IsUpper(char) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(char))
		previous = char
	}
	return strings.FieldsFunc(spaced.String(), func(char rune) bool { return !unicode.IsLetter(char) })
}

// toolBySchema judges a tool that no profile lists. One that the request does not declare is judged by the call's arguments.
func (c *Client) toolBySchema(b *codec.Block) tool {
	kind, declared := c.declared[b.Name]
	if !declared {
		params := make([]string, len(b.Args))
		for i, arg := range b.Args {
			params[i] = arg.Name
		}
		kind = kindBySchema(codec.Tool{Name: b.Name, Params: params})
	}
	if kind == Edit {
		return tool{kind: Edit, refine: viewIsRead}
	}
	return tool{kind: kind}
}

// exitLabels come before an exit code at the start of a line, in lower case and less any bracket.
var exitLabels = []string{
	"exit code", "exit status", "exitcode", "exit_code", "return code", "returncode", "exited with code", "exited with exit code",
	"command exited with code", "process exited with code", "command finished with exit code", "command failed with exit code",
}

// unknownToolOutcome judges a result whose error flag is not set, and in which no known agent has found a sign.
func (r *reading) unknownToolOutcome() Outcome {
	outcome := NotKnown
	if r.call.does == Shell || r.call.does == JobOutput || r.call.Block == UnknownCall.Block {
		outcome = exitCodeIn(r.Output)
	}
	if outcome == NotKnown && r.block.HasErrorFlag {
		return Done
	}
	return outcome
}

// exitCodeIn looks for an exit code in a JSON result's keys, or on a line of its own near either end. The output can
// hold one too, so any that is not zero wins.
func exitCodeIn(text string) Outcome {
	var found []Outcome
	if strings.HasPrefix(text, "{") {
		for _, key := range [...]string{`"exit_code":`, `"exitCode":`, `"returncode":`} {
			found = append(found, exitOutcome(strings.TrimLeft(textutil.After(text, key), space)))
		}
	}
	const reach = 4 // lines
	first := strings.Split(opening(text), "\n")
	last := strings.Split(ending(strings.TrimRight(text, space)), "\n")
	for _, line := range slices.Concat(first[:min(len(first), reach)], last[max(0, len(last)-reach):]) {
		line = strings.ToLower(strings.TrimLeft(line, "[(<"))
		for _, label := range exitLabels {
			if code, labelled := strings.CutPrefix(line, label); labelled && !textutil.Longer(code, 24) {
				found = append(found, exitOutcome(strings.TrimLeft(code, ":=> ")))
			}
		}
	}
	return slices.Max(append(found, NotKnown))
}
