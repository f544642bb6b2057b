package summary

import (
	"path"
	"slices"
	"strings"

	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/shell"
)

// file is what is known of one file.
type file struct {
	path  string
	state fileState
	// changedTurn is the last turn in which the agent changed it.
	changedTurn int
	// written is what the agent wrote there, and is known to be there still.
	written passages
}

type fileState uint8

const (
	onlyRead fileState = iota
	// mayBeChanged is for a file that an edit was tried on, with no sign of how that ended.
	mayBeChanged
	changed
	changedByOthers
	deleted
	// removed is for what a command was run to remove or move. The rest of the command may have put it back.
	removed
)

// samePath reports whether two paths can name one file. A relative one starts at a directory that is not known.
func samePath(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	for strings.HasPrefix(a, "../") || strings.HasPrefix(a, "~/") {
		_, a, _ = strings.Cut(a, "/")
	}
	start, found := strings.CutSuffix(b, a)
	return found && (start == "" || strings.HasSuffix(start, "/"))
}

// touch makes a file the most recently used, and returns it.
func (s *workspace) touch(name string) *file {
	f := file{path: strings.Clone(name)}
	if i := slices.IndexFunc(s.files, func(known file) bool { return known.path == name }); i >= 0 {
		f = s.files[i]
		s.files = slices.Delete(s.files, i, i+1)
	}
	s.files = appendBounded(s.files, f, maxFiles)
	return &s.files[len(s.files)-1]
}

func (r *reader) noteFiles(c agents.Call, result *agents.Result) {
	if result.HasContent && result.Outcome != agents.Failed {
		for _, name := range c.Reads() {
			r.workspace.touch(path.Clean(name))
		}
	}
	// An edit tool that fails has changed nothing, but a command may fail after its edit.
	if c.Kind == agents.Edit && result.Outcome == agents.Failed && !result.Inexact {
		r.doubt(c.Edits())
		return
	}
	for _, edit := range c.Edits() {
		if edit.Path != "" {
			r.applyEdit(edit, result.Outcome == agents.Done, result.Inexact)
		}
	}
	r.mayHaveChanged(c.MayChange())
}

// doubt forgets what was written into a file if, going by that, a failed edit should have worked.
// Something unseen, such as a formatter, has then changed the file.
func (r *reader) doubt(failed []agents.FileEdit) {
	if len(failed) != 1 {
		return
	}
	name := path.Clean(failed[0].Path)
	for i := range r.workspace.files {
		f := &r.workspace.files[i]
		if samePath(name, f.path) && f.written.count(failed[0].Old) == 1 {
			f.written = passages{}
		}
	}
}

func (r *reader) applyEdit(edit agents.FileEdit, done, inexact bool) {
	name := path.Clean(edit.Path)
	f := r.workspace.touch(name)
	written := f.written
	r.invalidate(func(other string) bool { return samePath(name, other) }, done)

	f.changedTurn = r.turn.number
	switch {
	case edit.Op == agents.EditRemove:
		f.state = removed
	case !done:
		if f.state != changed {
			f.state = mayBeChanged
		}
	case edit.Op == agents.EditDelete:
		f.state = deleted
	case inexact:
		f.state = changed
	default:
		f.state = changed
		f.written = written.apply(edit, r.turn.number)
	}
}

// changedOutside takes the client's word that a file has changed. An empty name stands for any file.
func (r *reader) changedOutside(name string) {
	if name == "" {
		r.mayHaveChanged(shell.AnyFile)
		return
	}
	name = path.Clean(name)
	r.invalidate(func(other string) bool { return samePath(name, other) }, true)
	r.workspace.touch(name).state = changedByOthers
}

// mayHaveChanged puts in doubt what is known of the affected files.
func (r *reader) mayHaveChanged(affects shell.FileTest) {
	if affects == nil {
		return
	}
	r.invalidate(affects, false)
	s := &r.workspace
	isInDoubt := func(f file) bool { return f.state == onlyRead && affects(f.path) }
	s.readsInDoubt = s.readsInDoubt || slices.ContainsFunc(s.files, isInDoubt)
}

// invalidate forgets what was written into the affected files, and marks their reads.
func (r *reader) invalidate(affects shell.FileTest, certain bool) {
	for i := range r.workspace.files {
		if f := &r.workspace.files[i]; len(f.written.list) > 0 && affects(f.path) {
			f.written = passages{}
		}
	}
	note := mayChangedNote
	if certain {
		note = changedNote
	}
	r.shown = slices.DeleteFunc(r.shown, func(shown shownFile) bool {
		e := &r.timeline[shown.entry]
		if e.staleNote != note && e.staleNote != changedNote && affects(shown.path) {
			e.staleNote = note
		}
		return e.staleNote == changedNote
	})
}

// shownFile is a file that an entry of the timeline shows. Its path is clean.
type shownFile struct {
	entry int
	path  string
}

func (r *reader) noteShown(entry int) {
	for _, name := range r.timeline[entry].paths {
		r.shown = append(r.shown, shownFile{entry, path.Clean(name)})
	}
}
