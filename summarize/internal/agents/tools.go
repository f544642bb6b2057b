// Package agents knows the coding agents: their tools, who wrote a text, and how a call ended.
package agents

import (
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// Kind is what a tool does, whatever an agent calls it.
type Kind uint8

// The kinds of tool.
const (
	Other Kind = iota
	Read
	Search // grep and glob
	Shell
	ShellPoll // more output of a command that is already running
	Edit
	Editor // reads or edits, by its command
	Ask
	Skill
	Todo
	Plan
	TaskCreate
	TaskUpdate
)

var toolKinds = map[string]Kind{
	"read": Read, "read_file": Read, "view": Read, "view_file": Read,

	"grep": Search, "grep_files": Search, "grep_search": Search, "search_file_content": Search,
	"glob": Search, "find": Search, "ls": Search, "list_dir": Search, "list_directory": Search,

	"bash": Shell, "powershell": Shell, "shell": Shell, "shell_command": Shell, "local_shell": Shell,
	"exec": Shell, "exec_command": Shell, "execute_bash": Shell, "execute_command": Shell,
	"run_shell_command": Shell, "run_terminal_cmd": Shell,
	"bashoutput": ShellPoll, "write_stdin": ShellPoll,

	"edit": Edit, "multiedit": Edit, "write": Edit, "edit_file": Edit, "write_file": Edit,
	"replace": Edit, "apply_patch": Edit, "patch": Edit, "notebookedit": Edit,
	"str_replace_editor": Editor, "str_replace_based_edit_tool": Editor,

	"askuserquestion": Ask, "request_user_input": Ask, "question": Ask, "ask_followup_question": Ask,
	"skill":     Skill,
	"todowrite": Todo, "todo_write": Todo, "write_todos": Todo, "update_plan": Todo,
	"exitplanmode": Plan, "taskcreate": TaskCreate, "taskupdate": TaskUpdate,
}

// The names that agents give to arguments.
var (
	pathArgs    = []string{"file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file"}
	commandArgs = []string{"command", "cmd", "commands", "chars", "input"}
	// asideArgs have no bearing on what a call returns.
	asideArgs = []string{"description", "justification", "timeout", "timeout_ms", "yield_time_ms"}
)

// Call is a tool call. Its zero value stands for one that was not found.
type Call struct {
	*codec.Block
	Kind Kind
}

// UnknownCall stands for a call that was not found.
var UnknownCall = Call{Block: &codec.Block{Name: "tool"}}

// NewCall finds the kind of a call.
func NewCall(b *codec.Block) Call {
	c := Call{b, toolKinds[strings.ToLower(b.Name)]}
	if c.Kind == Editor {
		if c.Kind = Edit; c.Arg("command") == "view" {
			c.Kind = Read
		}
	}
	return c
}

// Arg returns the first argument with one of the names.
func (c Call) Arg(names ...string) string {
	for _, arg := range c.Args {
		if slices.Contains(names, arg.Name) {
			return arg.Value
		}
	}
	return ""
}

// Path is the file that a call names.
func (c Call) Path() string { return c.Arg(pathArgs...) }

// RunsShell reports whether the result is the output of a command.
func (c Call) RunsShell() bool { return c.Kind == Shell || c.Kind == ShellPoll }

// Command is what a shell call runs.
func (c Call) Command() (command string) {
	var words []string
	for _, arg := range c.Args {
		if !slices.Contains(commandArgs, arg.Name) {
			continue
		}
		if command == "" {
			command = arg.Value
		} else {
			words = append(words, arg.Value)
		}
	}
	if words != nil {
		command += " " + strings.Join(words, " ")
	}
	return command
}

// Key is equal for calls that ask for the same thing, and 0 for a call that a
// later one cannot stand in for.
func (c Call) Key() uint64 {
	if c.Kind != Read && c.Kind != Search && c.Kind != Shell || c.UnreadBytes > 0 {
		return 0
	}
	key := xxh3.HashString(c.Name)
	for _, arg := range c.Args {
		if !slices.Contains(asideArgs, arg.Name) {
			key = xxh3.HashStringSeed(arg.Value, xxh3.HashStringSeed(arg.Name, key))
		}
	}
	return key | 1
}

// Subject is what a call acts on: its command, its files or its pattern.
func (c Call) Subject() string {
	if files := c.editedFiles(); files != nil {
		return strings.Join(files, ", ")
	}
	if c.RunsShell() {
		return c.Command()
	}
	if pattern := c.Arg("pattern"); c.Kind == Search && pattern != "" {
		return strings.TrimSuffix(pattern+" in "+c.Path(), " in ")
	}
	return c.Path()
}

// KeptWhole reports whether a call's results are never cleaned or trimmed.
func (c Call) KeptWhole(patterns []string) bool {
	return c.Kind == Ask || c.Kind == Skill || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(c.Name))
		return matched
	})
}

// MayBeCleaned reports whether a call's output is a program's messages, which the model does not copy from.
func (c Call) MayBeCleaned(keptWhole []string) bool {
	return c.RunsShell() && !c.KeptWhole(keptWhole) && !printsFiles(c.Command())
}

// isFilePrinter names the programs and functions whose output a model copies from.
func isFilePrinter(word string) bool {
	switch word {
	case "cat", "bat", "tac", "nl", "sed", "awk", "head", "tail", "less", "more", "cut", "xxd", "od", "hexdump",
		"jq", "yq", "grep", "egrep", "rg", "ag", "diff", "show", "blame", "format-patch", "cat-file",
		"Get-Content", "open", "read_text", "readFileSync":
		return true
	}
	return false
}

func inWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || textutil.IsDigit(c) || c == '-' || c == '_'
}

// printsFiles reports whether a command may print a file or a diff. A printer
// straight after a pipe only filters another program's output. In doubt it
// says yes: unclean output costs tokens, but an inexact file breaks an edit.
func printsFiles(command string) bool {
	piped, sawLog, escaped := false, false, false
	for command != "" {
		end := 0
		for end < len(command) && inWord(command[end]) {
			end++
		}
		word := command[:end]
		switch {
		case word == "":
			if command[0] != ' ' {
				piped = command[0] == '|' && !piped
			}
			end = 1
		case isFilePrinter(word) && !piped, sawLog && (word == "-p" || word == "-u" || word == "--patch"):
			return true
		case escaped && isFilePrinter(word[1:]): // after the \n or \t of a script's string
			return true
		default:
			piped, sawLog = false, sawLog || word == "log"
		}
		escaped, command = command[0] == '\\', command[end:]
	}
	return false
}
