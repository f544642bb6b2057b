package summary

import (
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/textutil"
)

// workbook carries through compactions what an agent must repeat exactly to
// go on working: paths, commands, and the text that it put into files, which
// its next edit there will quote. Each list is oldest first.
type workbook struct {
	paths, commands []string
	passages        []passage
}

// passage is text that the model wrote into a file, with its later edits applied.
type passage struct {
	path, text string
}

const (
	// A longer command is a script, and is seldom run twice.
	maxCommandBytes = 1000
	// A shorter passage says too little to be worth its label.
	minPassageBytes = 40
	// maxPassages bounds the work of one edit.
	maxPassages = 512
)

// extend returns the workbook after more turns, with the newest entries that
// fit into maxBytes: a tenth for paths, a fifth for commands and the rest for
// passages.
func (w workbook) extend(past []pastBlock, maxBytes int) workbook {
	w = workbook{slices.Clone(w.paths), slices.Clone(w.commands), slices.Clone(w.passages)}
	for _, b := range past {
		// Only its result tells that a call had any effect.
		if b.Kind == codec.Result && !b.Continued && (!b.Failed || b.call.RunsShell()) {
			w.take(b)
		}
	}

	room := maxBytes
	w.paths = newestDistinct(w.paths, maxBytes/10, &room)
	w.commands = newestDistinct(w.commands, maxBytes/5, &room)
	var kept []passage
	for _, p := range slices.Backward(w.passages) {
		if size := len(p.text) + len(p.path) + len("[in ]\n```\n\n```\n"); size <= room {
			kept, room = append(kept, p), room-size
		}
	}
	slices.Reverse(kept)
	w.passages = kept
	return w
}

// failedEditStarts begin the result of an edit that did not apply, in the
// dialects that have no error flag.
var failedEditStarts = []string{"Error", "Could not find", "Found ", "No replacement", "apply_patch verification failed", "<tool_use_error>"}

func (w *workbook) take(result pastBlock) {
	c := result.call
	edits := c.Edits()
	applied := edits != nil && !agents.Failed(c, result.Block) && !textutil.HasAnyPrefix(result.Text, failedEditStarts...)
	for _, e := range edits {
		if w.paths = append(w.paths, e.Path); applied {
			w.apply(e)
		}
	}
	switch {
	case c.Kind == agents.Read:
		w.paths = append(w.paths, c.Path())
	case c.Kind == agents.Shell && edits == nil:
		if command := c.Command(); len(command) <= maxCommandBytes {
			w.commands = append(w.commands, command)
		}
	}
}

// apply keeps the passages true to the file.
func (w *workbook) apply(e agents.FileEdit) {
	if e.Whole {
		w.passages = slices.DeleteFunc(w.passages, func(p passage) bool { return p.path == e.Path })
	}
	for before, after := range e.Replacements() {
		written := passage{path: e.Path, text: after}
		for i := len(w.passages) - 1; i >= 0 && before != ""; i-- {
			p := w.passages[i]
			if p.path != e.Path {
				continue
			}
			if at := indexLong(p.text, before); at >= 0 {
				written = p.replaced(at, len(before), after)
				w.passages = slices.Delete(w.passages, i, i+1)
				break
			}
			if indexLong(before, p.text) >= 0 {
				w.passages = slices.Delete(w.passages, i, i+1)
			}
		}
		if len(written.text) >= minPassageBytes {
			w.passages = append(w.passages[max(len(w.passages)-maxPassages, 0):], written)
		}
	}
}

func (p passage) replaced(at, length int, with string) passage {
	p.text = p.text[:at] + with + p.text[at+length:]
	return p
}

// indexLong is strings.Index, which is slow for a long needle, by way of a
// short piece from its middle. It gives up on text that repeats that piece.
func indexLong(text, needle string) int {
	const pieceBytes, maxTries = 32, 32
	if len(needle) > len(text) {
		return -1
	}
	offset := max(len(needle)-pieceBytes, 0) / 2
	piece := needle[offset:min(offset+pieceBytes, len(needle))]
	starts := text[offset : offset+len(piece)+len(text)-len(needle)]
	for from, tries := 0, 0; tries < maxTries; tries++ {
		at := strings.Index(starts[from:], piece)
		if at < 0 {
			break
		}
		if strings.HasPrefix(text[from+at:], needle) {
			return from + at
		}
		from += at + 1
	}
	return -1
}

// newestDistinct keeps the last use of each text, within maxBytes, and takes
// what it keeps from room.
func newestDistinct(texts []string, maxBytes int, room *int) (kept []string) {
	seen := make(map[string]bool, len(texts))
	for _, text := range slices.Backward(texts) {
		if len(text) < maxBytes && !seen[text] && !textutil.Blank(text) {
			seen[text], kept = true, append(kept, text)
			maxBytes, *room = maxBytes-len(text)-1, *room-len(text)-1
		}
	}
	slices.Reverse(kept)
	return kept
}

func (w workbook) write(out []byte) []byte {
	list := func(heading, lead string, items []string) {
		if items != nil {
			out = append(appendFenced(append(out, heading...), lead+strings.Join(items, "\n"+lead)), '\n')
		}
	}
	list("\n## Files that the assistant read or changed, oldest first", "", w.paths)
	list("\n## Shell commands that the assistant ran, oldest first", "$ ", w.commands)
	heading := "\n## Passages that the assistant wrote into files, oldest first\nCommands or people may have changed them since.\n"
	for _, p := range w.passages {
		out = append(appendFenced(appendAll(out, heading, "[in ", textutil.OneLine(p.path), "]"), p.text), '\n')
		heading = ""
	}
	return out
}
