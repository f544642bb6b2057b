package agents

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/shell"
	"cliffproxy/summarize/internal/textutil"
)

// Call is a tool call. Use it from one goroutine.
type Call struct {
	*codec.Block
	Kind Kind

	// does differs from Kind only where a read or a command loads a skill.
	does Kind
	tool tool
	// agents are those that the call can belong to.
	agents []*profile
	// listed is set if tool comes from a profile, and certain if that profile is the recognised agent's.
	listed, certain bool
	// memo is nil unless a Client has read the call.
	memo *callMemo
}

// UnknownCall stands for a call that the history lacks.
var UnknownCall = Call{Block: &codec.Block{Name: "tool"}}

type argument = codec.Arg

// The names that agents give to arguments.
var (
	pathArgs    = []string{"file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file", "filepath", "filename", "file"}
	pathsArgs   = []string{"files", "paths", "file_paths"}
	patternArgs = []string{"pattern", "regex", "query", "queries"}
	commandArgs = []string{"command", "cmd", "commands", "script", "chars", "input"}
	workdirArgs = []string{"workdir", "cwd", "directory", "working_directory", "working_dir", "dir_path"}
	jobArgs     = []string{"task_id", "bash_id", "shell_id", "shellId", "session_id", "cell_id", "agent_id", "target", "targets", "pid"}
	// asideArgs have no bearing on what a call returns.
	asideArgs = []string{"description", "justification", "timeout", "timeout_ms", "yield_time_ms", "security_risk", "summary", "task_progress"}
)

// arguments are a call's, or those of one object inside it.
type arguments []argument

// Arg returns the first value under the first of the names that has one.
func (a arguments) Arg(names ...string) string {
	for _, name := range names {
		for _, arg := range a {
			if arg.Name == name && arg.Value != "" {
				return arg.Value
			}
		}
	}
	return ""
}

func (a arguments) has(name string) bool {
	return slices.ContainsFunc(a, func(arg argument) bool { return arg.Name == name })
}

// Arg returns the first value under the first of the names that has one.
func (c Call) Arg(names ...string) string { return arguments(c.Args).Arg(names...) }

func (c Call) has(name string) bool { return arguments(c.Args).has(name) }

// values returns every value under any of the names.
func (c Call) values(names ...string) (values []string) {
	for _, arg := range c.Args {
		if slices.Contains(names, arg.Name) {
			values = append(values, arg.Value)
		}
	}
	return values
}

// records regroups a list of objects with the given keys. The codec flattens them with their keys sorted, so a key that
// does not sort after the last one starts the next object.
func (c Call) records(keys ...string) (records []arguments) {
	last := ""
	for _, arg := range c.Args {
		if !slices.Contains(keys, arg.Name) {
			continue
		}
		if records == nil || arg.Name <= last {
			records = append(records, make(arguments, 0, 3))
		}
		record := &records[len(records)-1]
		*record = append(*record, arg)
		last = arg.Name
	}
	return records
}

// Subject is what the call acts on, for a person. It may be long or empty.
func (c Call) Subject() string {
	switch c.does {
	case Read:
		return strings.Join(c.Reads(), ", ")
	case Search:
		pattern := strings.Join(c.values(patternArgs...), ", ")
		where := c.Arg("path", "paths", "dir_path")
		if pattern != "" && where != "" {
			return pattern + " in " + where
		}
		return pattern + where
	case Shell:
		return cmp.Or(fileList(c.run().patches), c.Command())
	case Edit:
		return cmp.Or(fileList(c.Edits()), c.Arg(pathArgs...))
	case JobOutput, JobStop:
		return cmp.Or(c.Arg(jobArgs...), c.Command())
	case Skill:
		return c.Arg("skill", "name", "skill_name", "command")
	case Subagent:
		return cmp.Or(c.Arg("description", "task_name", "task", "message", "prompt", "name", "scriptPath"), scriptName(c.Arg("script")))
	case Todo:
		return c.Arg("subject")
	case Other:
		return cmp.Or(c.Arg(pathArgs...), c.Arg("url", "query", "title", "description"))
	}
	return ""
}

// scriptName finds the name that a workflow's script gives itself in its first lines.
func scriptName(script string) string {
	name, _, _ := cutLiteral(propertyValue(opening(script), "name"))
	return name
}

func fileList(edits []FileEdit) string {
	files := make([]string, len(edits))
	for i, e := range edits {
		files[i] = e.Path
	}
	return strings.Join(slices.Compact(files), ", ")
}

// Key is equal for Read, Search and Shell calls that ask for the same thing, and 0 for any other call.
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

// Reads lists the files that the call shows, whole or in part.
func (c Call) Reads() []string {
	switch c.does {
	case Read:
		return slices.Compact(append(c.values(pathArgs...), c.values(pathsArgs...)...))
	case Shell:
		files, _ := shell.PrintedFiles(c.run().commands)
		return files
	}
	return nil
}

// loadsSkill reports whether a read or a command shows a skill's file and does nothing else.
func (c Call) loadsSkill() bool {
	const skillFile = "SKILL.md"
	if c.does != Read && c.does != Shell || !c.mentions(skillFile) {
		return false
	}
	if c.does == Shell {
		if _, onlyPrints := shell.PrintedFiles(c.run().commands); !onlyPrints {
			return false
		}
	}
	return slices.ContainsFunc(c.Reads(), func(file string) bool { return textutil.BaseName(file) == skillFile })
}

func (c Call) mentions(text string) bool {
	return slices.ContainsFunc(c.Args, func(arg argument) bool { return strings.Contains(arg.Value, text) })
}

// MayChange returns a test for whether the call could have changed the file with a clean path, in a way that Edits does
// not list. It is nil if the call could change none. The test is quick, since a summary asks it of every file that it knows.
func (c Call) MayChange() shell.FileTest {
	switch c.does {
	case Shell, JobOutput:
		if c.run().isOpaque {
			return c.namesFile()
		}
		return shell.MayChange(c.run().commands)
	case Subagent:
		return shell.AnyFileIf(!textutil.IsOneOf(strings.ToLower(c.Arg("subagent_type", "agent_type")), "explore explorer plan"))
	case Edit:
		if c.UnreadBytes > 0 {
			return shell.AnyFile
		}
		if c.Edits() == nil {
			return c.namesFile()
		}
	case Other:
		if !c.listed {
			return c.namesFile()
		}
	}
	return nil
}

// namesFile returns a test for whether any argument holds a file's name.
func (c Call) namesFile() shell.FileTest {
	values := make([]string, len(c.Args))
	for i, arg := range c.Args {
		values[i] = arg.Value
	}
	return shell.NamedIn(values...)
}

// OnlyLooks reports whether a call is a command that does no more than list, search and print.
func (c Call) OnlyLooks() bool { return c.does == Shell && shell.OnlyLooks(c.run().commands) }

// HidesStatus reports whether a command's exit code is that of a filter, as in "make test | tail".
func (c Call) HidesStatus() bool { return c.does == Shell && shell.HidesStatus(c.run().commands) }

// Words is what the call says to the human: questions with their options, a plan or a closing message.
func (c Call) Words() string {
	switch c.does {
	case Question:
		return c.questions()
	case Plan:
		return c.Arg("plan", "summary", "response")
	case Finish:
		return c.Arg("result", "message", "summary", "answer")
	}
	return ""
}

// questions relies on sorted keys, by which a question's options come before its text.
func (c Call) questions() string {
	var lines, options []string
	detail := ""
	for _, arg := range c.Args {
		switch arg.Name {
		case "description":
			detail = ": " + arg.Value
		case "label", "options", "choices":
			options = append(options, "- "+arg.Value+detail)
			detail = ""
		case "question", "questions", "title":
			lines = append(append(lines, arg.Value), options...)
			options = nil
		}
	}
	if lines == nil {
		return c.Arg("prompt", "message", "text")
	}
	return strings.Join(lines, "\n")
}

// todoList reads a call that states the whole to-do list.
func (c Call) todoList() TodoChange {
	var change TodoChange
	for _, item := range c.records("content", "description", "id", "status", "step", "text", "title") {
		text := item.Arg("content", "step", "title", "text", "description")
		if text != "" || item.has("id") {
			change.Items = append(change.Items, TodoItem{ID: item.Arg("id"), Text: text, Status: item.Arg("status")})
		}
	}
	// Arguments that hold no item are not understood, and must not empty the list.
	understood := change.Items != nil || len(c.Args) == len(c.values("explanation", "command"))
	change.Whole = understood && c.Arg("merge") != "true"
	return change
}

// maxKnownCalls bounds a Calls' memory. It is more than stand between two compactions in any usual session.
const maxKnownCalls = 2048

// Calls spares one client from reading a history's calls and their results again, as
// each trim and summary would. The zero Calls is ready. Use it from one goroutine.
type Calls struct {
	known map[*codec.Block]Call
}

// Read is Client.Call, remembered.
func (c *Calls) Read(client *Client, b *codec.Block) Call {
	call, found := c.known[b]
	if found {
		return call
	}
	if c.known == nil || len(c.known) == maxKnownCalls {
		c.known = map[*codec.Block]Call{}
	}
	call = client.Call(b)
	c.known[b] = call
	return call
}

// callMemo holds what has been worked out about a call. All copies of the call share it.
type callMemo struct {
	run *run
	// result is the last that was read, from the block resultOf.
	result   *Result
	resultOf *codec.Block
}

// script is a text for a shell to run, and the directory that it starts in, if the call names one.
type script struct{ text, dir string }

// scripts lists what a call runs. Several "commands" are scripts of their own, and several of any other name are the words of one.
func (c Call) scripts() (scripts []script) {
	if c.tool.scripts != nil {
		return c.tool.scripts(c)
	}
	dir := c.Arg(workdirArgs...)
	for _, name := range commandArgs {
		texts := c.values(name)
		switch {
		case texts == nil:
			continue
		case len(texts) == 3 && shell.IsScriptFlag(texts[1]):
			texts = texts[2:]
		case len(texts) == 2 && texts[0] == "apply_patch":
			texts = []string{"apply_patch <<'END OF PATCH'\n" + texts[1]}
		case name != "commands":
			texts = []string{strings.Join(texts, " ")}
		}
		for _, text := range texts {
			scripts = append(scripts, script{text, dir})
		}
		break
	}
	return scripts
}

// run is what a Shell call runs, or what a JobOutput call types. Its lists must not be changed.
type run struct {
	// text is what Command returns.
	text     string
	commands []shell.Command
	// patches lists the edits of the patches that it applies.
	patches []FileEdit
	// isOpaque is set on a program in which no script and no patch could be found.
	isOpaque    bool
	printsFiles bool
}

// run is empty for a call of any other kind. It is worked out once, since each result asks for it several times.
func (c Call) run() run {
	if c.does != Shell && c.does != JobOutput {
		return run{}
	}
	if c.memo.run == nil {
		c.memo.run = c.readRun()
	}
	return *c.memo.run
}

func (c Call) readRun() *run {
	var r run
	var texts []string
	for _, s := range c.scripts() {
		texts = append(texts, s.text)
		r.commands = append(r.commands, shell.Parse(s.text, s.dir)...)
	}
	r.text = strings.Join(texts, "\n")
	if texts == nil {
		r.text = c.Arg(commandArgs...)
	}
	r.patches = c.patchesIn(r.commands)
	isProgram := c.tool.scripts != nil
	r.isOpaque = isProgram && texts == nil && r.patches == nil
	r.printsFiles = shell.PrintsFiles(r.text) || isProgram && shell.PrintsFiles(c.Arg("input"))
	return &r
}

// Command is what a Shell call runs, or what a JobOutput call types. For a program that runs commands, it is those
// commands if they can be told, and else the program.
func (c Call) Command() string { return c.run().text }

// PrintsFiles reports whether the output may hold a file or a diff, and so must stay exact. In doubt it says yes: unclean
// output costs tokens, but an inexact file breaks an edit.
func (c Call) PrintsFiles() bool {
	if c.does != Shell && !c.tool.terminal {
		return true
	}
	return c.run().printsFiles
}
