package summary

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/textutil"
)

// section returns a heading with the newest of its lines that fit a share of
// the room, oldest first. It is empty if none fits.
func (p *picker) section(heading string, lines []string, share int) string {
	const omitted = "(older ones are left out)\n"
	room := min(share, p.left) - len(heading) - len(omitted)
	count := 0
	for _, line := range slices.Backward(lines) {
		room -= len(line) + len("\n")
		if room < 0 {
			break
		}
		count++
	}
	if count == 0 {
		return ""
	}
	if count < len(lines) {
		heading += omitted
	}
	text := heading + strings.Join(lines[len(lines)-count:], "\n") + "\n"
	p.left -= len(text)
	return text
}

// leastListBytes lets the short lists of work in flight through in the smallest budgets.
const leastListBytes = 600

func (p *picker) todoList(share int) string {
	share = max(share, leastListBytes)
	write := func(items []agents.TodoItem) (lines []string) {
		for _, item := range items {
			line := "- " + textutil.Label(item.Status) + ": " + item.Text
			if item.ID != "" {
				line += " (#" + textutil.Label(item.ID) + ")"
			}
			lines = append(lines, line)
		}
		return lines
	}
	heading := "### To-do list\n"
	lines := write(p.workspace.todo)
	if len(strings.Join(lines, "\n")) > min(share, p.left)-2*blockBytes {
		heading += "(finished items are left out)\n"
		lines = write(slices.DeleteFunc(slices.Clone(p.workspace.todo), isFinished))
	}
	return p.section(heading, lines, share)
}

func (p *picker) jobList(share int) string {
	var lines []string
	for _, j := range p.workspace.jobs {
		if !j.ended {
			line := "- " + textutil.Label(j.id) + ": " + j.subject
			if silence := p.turn - j.turn; silence > recapTurns {
				line += " (not heard of for " + strconv.Itoa(silence) + " turns)"
			}
			lines = append(lines, line)
		}
	}
	return p.section("### Still running\n(when last heard of)\n", lines, max(share, leastListBytes))
}

// leastExcerptBytes is the least room in which part of a passage is worth showing.
const leastExcerptBytes = 4000

// writtenText shows the newest passages that fit, and forgets the others.
func (p *picker) writtenText(share int) string {
	const heading = "### Text that the assistant wrote\n(excerpts, with its later edits applied; a formatter or a person may have changed them since)\n"
	type placed struct {
		file int
		passage
	}
	var all []placed
	for i := range p.workspace.files {
		f := &p.workspace.files[i]
		inFlux := slices.ContainsFunc(p.workspace.jobs, func(j job) bool { return j.mayChange != nil && j.mayChange(f.path) })
		for _, written := range f.written.list {
			if !inFlux && !textutil.Blank(written.text) {
				all = append(all, placed{i, written})
			}
		}
		f.written.list = nil
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.turn, b.turn) })

	room := min(share, p.left) - len(heading)
	var shown []string
	for _, written := range slices.Backward(all) {
		f := &p.workspace.files[written.file]
		label := "[in " + textutil.OneLine(f.path) + "]"
		if len(written.text) > room-2*blockBytes && room > leastExcerptBytes {
			// The start of a passage is in the file too.
			written.text = written.text[:strings.LastIndexByte(written.text[:room/2], '\n')+1]
			f.written.whole = false
		}
		text := label + textutil.Fenced(written.text) + "\n"
		if len(text) <= room && written.text != "" {
			room -= len(text)
			shown = append(shown, text)
			f.written.list = slices.Insert(f.written.list, 0, passage{strings.Clone(written.text), written.turn})
		}
	}
	for i := range p.workspace.files {
		written := &p.workspace.files[i].written
		written.whole = written.whole && written.list != nil
	}
	if shown == nil {
		return ""
	}
	slices.Reverse(shown)
	text := heading + strings.Join(shown, "")
	p.left -= len(text)
	return text
}

var fileNotes = [...]string{
	mayBeChanged:    " (an edit was tried; how it ended is not known)",
	changedByOthers: " (changed from outside)",
	deleted:         " (deleted)",
	removed:         " (rm or mv was run on it)",
}

func (p *picker) fileLists(share int) string {
	var changedPaths, changedFiles, readFiles []string
	for _, f := range p.workspace.files {
		if f.state != onlyRead {
			changedPaths = append(changedPaths, f.path)
		}
	}
	for _, f := range p.workspace.files {
		line := "- " + textutil.OneLine(f.path) + fileNotes[f.state]
		if f.state != onlyRead {
			changedFiles = append(changedFiles, line)
		} else if !slices.ContainsFunc(changedPaths, func(other string) bool { return samePath(f.path, other) }) {
			readFiles = append(readFiles, line)
		}
	}
	changedText := p.section("### Files changed\n", changedFiles, share*2/3)
	readHeading := "### Files only read\n"
	if p.workspace.readsInDoubt {
		readHeading += "(a command or another agent may have changed some of these too)\n"
	}
	readText := p.section(readHeading, readFiles, share-len(changedText))
	return changedText + readText
}

// commandList shows the latest commands whole, but for those that the recap has whole already.
func (p *picker) commandList(share int) string {
	inRecap := map[string]bool{}
	for i := range p.timeline {
		if e := &p.timeline[i]; e.picked && e.kind == call {
			inRecap[e.text] = true
		}
	}
	var work, looks []string
	for _, c := range p.workspace.commands {
		text := textutil.OneLine(c.text)
		line := "[" + c.outcome.String() + "] " + text
		switch {
		case inRecap[text]:
		case !c.onlyLooks:
			work = append(work, line)
		case strings.Count(text, "/") >= 2:
			// A search is worth a line for the paths in it, which tell where things are.
			looks = append(looks, line)
		}
	}
	workText := p.section("### Recent commands\n", work, share)
	return workText + p.section("### Where the assistant has looked\n", looks, share-len(workText))
}
