package summary

import (
	"slices"
	"strings"

	"cliffproxy/summarize/internal/agents"
)

// passages is the text that the agent wrote into one file, with its later edits
// applied. Each passage is in the file as it stands, since the agent's next edit
// there will quote it. The list is replaced, never changed.
type passages struct {
	list []passage
	// whole is set where the one passage is all of the file.
	whole bool
}

type passage struct {
	text string
	// turn is the last in which the agent edited it.
	turn int
}

const (
	// A shorter passage says too little to be worth its label.
	minPassageBytes = 40
	// maxPassages bounds the work of one edit.
	maxPassages = 48
)

func (p passages) count(text string) (n int) {
	for _, written := range p.list {
		n += strings.Count(written.text, text)
	}
	return n
}

// apply returns the passages after an edit that is known to have worked.
func (p passages) apply(edit agents.FileEdit, turn int) passages {
	if edit.Op == agents.EditWrite {
		return passages{list: []passage{{edit.New, turn}}, whole: true}
	}
	if edit.Op == agents.EditUnknown || edit.Old == "" {
		return passages{}
	}
	if p.whole {
		count := strings.Count(p.list[0].text, edit.Old)
		if count == 1 || count > 1 && edit.Op == agents.EditReplaceAll {
			return passages{list: []passage{{strings.ReplaceAll(p.list[0].text, edit.Old, edit.New), turn}}, whole: true}
		}
		if count == 0 {
			p.list = nil // The tool matched loosely, or the file was changed from outside.
		}
	}

	var after []passage
	shown := false
	for _, earlier := range p.list {
		pieces := piecesAround(earlier.text, edit.Old)
		// A hunk may have applied at another place that reads the same, so its passage falls in two.
		if len(pieces) > 1 && edit.Op != agents.EditHunk {
			after = append(after, passage{strings.Join(pieces, edit.New), turn})
			shown = true
			continue
		}
		for _, piece := range pieces {
			after = append(after, passage{piece, earlier.turn})
		}
	}
	if !shown {
		after = append(after, passage{edit.New, turn})
	}
	after = slices.DeleteFunc(after, func(p passage) bool { return len(p.text) < minPassageBytes })
	return passages{list: after[max(len(after)-maxPassages, 0):]}
}

// piecesAround returns what is sure to be left of a passage once old has been
// replaced: the pieces between the places where it stands, less either end that
// could be the end or the start of it.
func piecesAround(text, old string) []string {
	if text != old && strings.Contains(old, text) {
		return nil
	}
	pieces := strings.Split(text, old)
	if len(pieces) == 1 && matchesLoosely(text, old) {
		return nil
	}
	last := len(pieces) - 1
	pieces[0] = pieces[0][overlap(old, pieces[0]):]
	pieces[last] = pieces[last][:len(pieces[last])-overlap(pieces[last], old)]
	return pieces
}

// overlap is the length of the longest end of a that is the start of b.
func overlap(a, b string) int {
	// A text that repeats itself could take quadratic time. Taking too much for an overlap only loses text.
	const maxTries = 256
	a = a[max(len(a)-len(b), 0):]
	for tries := 0; a != "" && tries < maxTries; tries++ {
		if strings.HasPrefix(b, a) {
			break
		}
		next := strings.Index(a[1:], b[:min(len(a)-1, 8)])
		if next < 0 {
			next = max(len(a)-8, 0)
		}
		a = a[next+1:]
	}
	return len(a)
}

// matchesLoosely reports whether text has all the lines of old, but for their
// indentation. Some tools take that for a match.
func matchesLoosely(text, old string) bool {
	for line := range strings.Lines(old) {
		at := strings.Index(text, strings.TrimSpace(line))
		if at < 0 {
			return false
		}
		text = text[at:]
	}
	return true
}
