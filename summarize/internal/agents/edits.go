package agents

import (
	"slices"
	"strings"

	"cliffproxy/summarize/internal/shell"
	"cliffproxy/summarize/internal/textutil"
)

// EditOp is what an edit does to a file.
type EditOp uint8

// The kinds of edit.
const (
	EditUnknown    EditOp = iota // the file changes in a way that cannot be told: undo, insert at a line, notebook, move, sed -i
	EditWrite                    // New is the whole file
	EditReplace                  // Old, which the tool requires to occur once, becomes New
	EditReplaceAll               // every Old becomes New
	EditHunk                     // one hunk of a patch: Old (with its context lines) becomes New, somewhere; Old may be empty
	EditDelete
	EditRemove // a command removes or moves the file or folder, and a later one may put it back
)

// FileEdit is one change that a call makes to a file.
type FileEdit struct {
	Path     string
	Op       EditOp
	Old, New string
}

// The names that agents give to an edit's arguments.
var (
	oldTextArgs    = []string{"old_string", "oldString", "oldText", "old_str", "old_text"}
	newTextArgs    = []string{"new_string", "newString", "newText", "new_str", "new_text"}
	replaceAllArgs = []string{"replace_all", "replaceAll", "allow_multiple"}
	fileTextArgs   = []string{"content", "file_text"}

	replacementArgs = slices.Concat(oldTextArgs, newTextArgs, replaceAllArgs)
)

const patchApplied = "Success. Updated the following files:"

// Edits lists what the call does to files, in order. For a command that is its patches, then the files that it plainly writes.
func (c Call) Edits() []FileEdit {
	switch {
	case c.does == Shell:
		edits := slices.Clone(c.run().patches)
		for _, command := range c.run().commands {
			for _, file := range command.WrittenFiles() {
				op := EditUnknown
				if command.Removes(file) {
					op = EditRemove
				}
				edits = append(edits, FileEdit{Path: file, Op: op})
			}
		}
		return edits
	case c.does != Edit:
		return nil
	case c.tool.edits != nil:
		return c.tool.edits(c)
	}
	file := c.Arg(pathArgs...)
	if file == "" {
		return parsePatch(c.Arg("input", "patch", "patchText", "diff"), "")
	}
	return c.editsOf(file)
}

// viewIsRead refines a call of an editor that also shows files.
func viewIsRead(c *Call) {
	if c.Arg("command") == "view" {
		c.Kind = Read
	}
}

// editsOf reads the arguments of a tool that changes one file. Some models fill in every argument of an editor, so its command decides.
func (c Call) editsOf(file string) []FileEdit {
	unknown := []FileEdit{{Path: file}}
	command := c.Arg("command", "type")
	replaces := slices.ContainsFunc(oldTextArgs, c.has) || slices.ContainsFunc(newTextArgs, c.has)
	switch {
	case c.UnreadBytes > 0:
		return unknown
	case command == "delete_file":
		return []FileEdit{{Path: file, Op: EditDelete}}
	case command == "create_file":
		return []FileEdit{{Path: file, Op: EditWrite, New: hunkSide(c.Arg("diff"), '+')}}
	case command == "update_file":
		return appendHunks(nil, file, c.Arg("diff"))
	case command == "create", command == "" && !replaces && slices.ContainsFunc(fileTextArgs, c.has):
		return []FileEdit{{Path: file, Op: EditWrite, New: c.Arg(fileTextArgs...)}}
	case command == "str_replace", command == "" && replaces && !c.has("insert_line"):
		return c.replacements(file)
	}
	return unknown
}

func (c Call) replacements(file string) (edits []FileEdit) {
	records := c.records(replacementArgs...)
	for _, record := range records {
		e := FileEdit{Path: file, Op: EditReplace, Old: record.Arg(oldTextArgs...), New: record.Arg(newTextArgs...)}
		switch {
		case e.Old == "" && c.listed && !c.has("command"):
			e.Op = EditWrite // The known tools create a file this way.
		case e.Old == "":
			e = FileEdit{Path: file}
		case record.Arg(replaceAllArgs...) == "true":
			e.Op = EditReplaceAll
		}
		edits = append(edits, e)
	}
	if edits == nil {
		return []FileEdit{{Path: file}}
	}
	return edits
}

// patchesIn lists the edits of the patches that a call applies, by its program or by its commands.
func (c Call) patchesIn(commands []shell.Command) (edits []FileEdit) {
	if !c.mentions(shell.PatchStart) {
		return nil
	}
	if c.tool.edits != nil {
		edits = c.tool.edits(c)
	}
	for _, command := range commands {
		if command.AppliesPatch() {
			edits = append(edits, parsePatch(command.Input+strings.Join(command.Words[1:], "\n"), command.Dir)...)
		}
	}
	return edits
}

// parsePatch reads the apply_patch format. Its paths are relative to dir.
func parsePatch(text, dir string) (edits []FileEdit) {
	sections := strings.Split(textutil.After(text, shell.PatchStart), "\n*** ")
	file := ""
	moved := false
	for _, section := range sections[1:] {
		header, body, _ := strings.Cut(section, "\n")
		action, name, _ := strings.Cut(strings.TrimSpace(header), ": ")
		switch action {
		case "Add File":
			edits = append(edits, FileEdit{Path: shell.InDir(dir, name), Op: EditWrite, New: hunkSide(body+"\n", '+')})
		case "Delete File":
			edits = append(edits, FileEdit{Path: shell.InDir(dir, name), Op: EditDelete})
		case "Update File":
			file = shell.InDir(dir, name)
			moved = false
			edits = appendHunks(edits, file, body)
		case "Move to":
			moved = true
			edits = append(edits, FileEdit{Path: file, Op: EditDelete}, FileEdit{Path: shell.InDir(dir, name)})
		case "End of File":
			if !moved {
				edits = appendHunks(edits, file, body)
			}
		}
	}
	return edits
}

// appendHunks reads the hunks for one file, each of which starts with a line of "@@" unless it is the first.
func appendHunks(edits []FileEdit, file, hunks string) []FileEdit {
	for i, hunk := range strings.Split("\n"+hunks, "\n@@") {
		hunk = strings.TrimRight(textutil.After(hunk, "\n"), "\n")
		if i == 0 && hunk == "" {
			continue
		}
		e := FileEdit{Path: file, Op: EditHunk, Old: hunkSide(hunk, '-'), New: hunkSide(hunk, '+')}
		if e.Old != e.New {
			e.Old = strings.TrimSuffix(e.Old, "\n")
			e.New = strings.TrimSuffix(e.New, "\n")
			edits = append(edits, e)
		}
	}
	return edits
}

// hunkSide joins a hunk's unchanged lines and those that start with sign. An empty line is an unchanged one.
func hunkSide(hunk string, sign byte) string {
	var side strings.Builder
	for line := range strings.Lines(hunk) {
		switch line[0] {
		case ' ', sign:
			side.WriteString(strings.TrimSuffix(line[1:], "\n"))
			side.WriteByte('\n')
		case '\n':
			side.WriteByte('\n')
		}
	}
	return side.String()
}

// cutSearchBlock reads the next block that has a SEARCH line, the old text, a line of equals signs, the new text and a
// REPLACE line. It also returns the text before the block.
func cutSearchBlock(text string) (before string, e FileEdit, rest string, found bool) {
	isMark := func(line, word, chars string) bool {
		mark, found := strings.CutSuffix(strings.TrimRight(line, space), word)
		return found && len(mark) >= 3 && strings.Trim(mark, chars) == ""
	}
	e.Op = EditHunk
	at := 0
	oldStart := -1
	newStart := -1
	for line := range strings.Lines(text) {
		switch {
		case oldStart < 0 && isMark(line, " SEARCH", "<-"):
			before = text[:at]
			oldStart = at + len(line)
		case oldStart >= 0 && newStart < 0 && isMark(line, "", "="):
			e.Old = strings.TrimSuffix(text[oldStart:at], "\n")
			newStart = at + len(line)
		case newStart >= 0 && isMark(line, " REPLACE", ">+"):
			e.New = strings.TrimSuffix(text[newStart:at], "\n")
			return before, e, text[at+len(line):], true
		}
		at += len(line)
	}
	return "", FileEdit{}, "", false
}
