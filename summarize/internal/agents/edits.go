package agents

import (
	"iter"
	"slices"
	"strings"
)

// FileEdit is one change that a call makes to a file.
type FileEdit struct {
	Path string
	// before is the text that after replaces, and empty where after is only added.
	before, after string
	// hunks, from a patch, stands in for those two.
	hunks string
	// whole is set where nothing else is left of the file.
	Whole bool
}

// The names that agents give to an edit's arguments.
var (
	oldTextArgs  = []string{"old_string", "oldString", "oldText", "old_str"}
	newTextArgs  = []string{"new_string", "newString", "newText", "new_str"}
	fileTextArgs = []string{"content", "file_text"}
	patchArgs    = append([]string{"patch", "patchText"}, commandArgs...)
)

// Edits lists what a call does to files.
func (c Call) Edits() (edits []FileEdit) {
	if c.Kind != Edit && c.Kind != Shell {
		return nil
	}
	path := c.Path()
	for _, arg := range c.Args {
		switch {
		case slices.Contains(patchArgs, arg.Name):
			edits = appendPatch(edits, arg.Value)
		case c.Kind != Edit:
		case arg.Name == "diff":
			edits = append(edits, FileEdit{Path: path, hunks: arg.Value})
		case slices.Contains(fileTextArgs, arg.Name) && arg.Value != "":
			return []FileEdit{{Path: path, after: arg.Value, Whole: true}}
		case slices.Contains(newTextArgs, arg.Name):
			edits = append(edits, FileEdit{Path: path, after: arg.Value})
		case slices.Contains(oldTextArgs, arg.Name) && edits != nil:
			edits[len(edits)-1].before = arg.Value // keys come sorted, so new is before old
		}
	}
	return edits
}

// editedFiles lists the files that a call changes.
func (c Call) editedFiles() (files []string) {
	for _, e := range c.Edits() {
		files = append(files, e.Path)
	}
	return slices.Compact(files)
}

// scriptEscapes undoes the quoting of a patch inside a script's string.
var scriptEscapes = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\"`, `"`, `\'`, `'`, `\\`, `\`)

// appendPatch reads the apply_patch format, which may sit inside a shell
// Command or a script.
func appendPatch(edits []FileEdit, text string) []FileEdit {
	_, patch, found := strings.Cut(text, "*** Begin Patch")
	if strings.HasPrefix(patch, `\n`) {
		patch = scriptEscapes.Replace(patch)
	}
	for found {
		var section string
		section, patch, found = cutAtLine(patch, "*** ")
		header, hunks, _ := strings.Cut(section, "\n")
		switch action, path, _ := strings.Cut(strings.TrimSpace(header), ": "); action {
		case "Add File", "Delete File":
			edits = append(edits, FileEdit{Path: path, hunks: hunks, Whole: true})
		case "Update File", "Move to":
			edits = append(edits, FileEdit{Path: path, hunks: hunks})
		}
	}
	return edits
}

// cutAtLine cuts text around a mark that starts a line. Searching for the mark
// first is far quicker than for the line break.
func cutAtLine(text, mark string) (before, after string, found bool) {
	for from := 0; ; {
		at := strings.Index(text[from:], mark)
		if at < 0 {
			return text, "", false
		}
		if at += from; at > 0 && text[at-1] == '\n' {
			return text[:at-1], text[at+len(mark):], true
		}
		from = at + len(mark)
	}
}

// Replacements yields each text that an edit replaces, and what with.
func (e FileEdit) Replacements() iter.Seq2[string, string] {
	return func(yield func(before, after string) bool) {
		if e.hunks == "" {
			yield(e.before, e.after)
			return
		}
		for hunks, more := e.hunks, true; more; {
			var hunk string
			hunk, hunks, more = cutAtLine(hunks, "@@")
			if !yield(hunkSide(hunk, '-'), hunkSide(hunk, '+')) {
				return
			}
			_, hunks, _ = strings.Cut(hunks, "\n") // the rest of the line of @@
		}
	}
}

// hunkSide joins a hunk's unchanged lines and those that start with sign.
func hunkSide(hunk string, sign byte) string {
	var side strings.Builder
	for line := range strings.Lines(hunk) {
		if line[0] == ' ' || line[0] == sign {
			side.Grow(len(hunk) - side.Len())
			side.WriteString(line[1:])
		}
	}
	return strings.TrimSuffix(side.String(), "\n")
}

// HoldsPlan reports whether the call states a plan or a to-do list.
func (c Call) HoldsPlan() bool { return c.Kind == Plan || c.Kind == Todo }

// Plan is the text of a plan or a to-do list.
func (c Call) Plan() string {
	if c.Kind == Plan {
		return c.Arg("plan")
	}
	// Keys come sorted, so an item's status is before its text or after it.
	var out strings.Builder
	var text, status string
	for _, arg := range c.Args {
		switch arg.Name {
		case "content", "step", "description":
			text = arg.Value
		case "status":
			status = arg.Value
		}
		if text != "" && status != "" {
			out.WriteString("- " + status + ": " + text + "\n")
			text, status = "", ""
		}
	}
	return out.String()
}
