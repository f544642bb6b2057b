package generate

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const root = "/home/dev/shop/"

type actionKind uint8

const (
	read actionKind = iota
	edit
	write
	grep
	glob
	shell
	plan
	look // at a screenshot
	ask  // the human
)

// action is something that the model does, whatever its agent calls it.
type action struct {
	kind actionKind
	path string
	// subject is the command, the pattern or the question.
	subject string
	// lines is what was read or written, or an edit's new text; old is what that replaced.
	lines, old []string
	// unchanged is set on a read of what the model has read before.
	unchanged bool
	steps     []step
	output    string
	failed    bool
}

type step struct{ text, status string }

type file struct {
	path  string
	lines []string
	// fresh is set while the model's last read of the file is up to date.
	fresh bool
}

// work is a repository, and a model at work on it.
type work struct {
	dice
	files []*file
	// seen holds the files that the model has read, the latest last.
	seen     []*file
	commands []program
	steps    []step
}

var tasks = []string{
	"The $n $n drops a $q $n when we $v it twice. Find out why and fix it, with a test.",
	"Add a way to $v every $n of a $n. Keep the public API of the $n package as it is.",
	"please rename $f to $f everywhere, and never touch the $n folder",
	"Looks good. Now make `$f` $v the $q $n too.\n\n- no new dependencies\n- keep it under $d lines",
	"no, that's wrong: a $q $n has to $v its $n first. see ticket $d",
	"why does $f take $d ms on a $q $n?",
}

func (w *work) task() string { return w.fill(pick(w.dice, tasks)) }

var reminders = []string{
	"The task list has not been used lately. If it would help with the $n work, update it.",
	"Contents of " + root + "internal/$n/RULES.md:\n\nEvery change to a $n needs a test. Never $v a $q $n in place.",
}

// next returns what the model says in its next turn, and what it does.
func (w *work) next() (turn, []action) {
	var t turn
	if w.chance(40) {
		t.thinking = w.prose(w.between(1, 8))
	}
	if w.chance(5) {
		t.reminder = w.fill(pick(w.dice, reminders))
	}
	if w.chance(7) {
		t.text = w.prose(w.between(3, 12))
		t.typed = w.task()
		return t, nil
	}
	if w.chance(45) {
		t.text = w.prose(w.between(1, 2))
	}
	if w.chance(2) {
		t.typed = w.task()
	}
	actions := []action{w.act()}
	for w.chance(15) {
		actions = append(actions, w.act())
	}
	return t, actions
}

func (w *work) act() action {
	switch roll := w.IntN(100); {
	case roll < 24 || len(w.seen) == 0:
		return w.read()
	case roll < 48:
		return w.edit()
	case roll < 52:
		f := w.newFile(w.between(1, 5))
		w.see(f)
		return action{kind: write, path: f.path, lines: f.lines}
	case roll < 61:
		return w.grep()
	case roll < 63:
		return w.glob()
	case roll < 68:
		return w.plan()
	case roll < 69:
		return action{kind: look, path: w.fill("shots/$n-$d.png"), output: w.screenshot()}
	case roll < 70:
		return action{kind: ask, subject: w.fill("Should a $q $n $v its $n?"), output: w.task()}
	}
	return w.shell()
}

func (w *work) newFile(functions int) *file {
	pkg := w.noun()
	f := &file{path: fmt.Sprintf("internal/%s/%s%d.go", pkg, w.noun(), len(w.files)), lines: w.source(pkg, functions)}
	w.files = append(w.files, f)
	return f
}

func (w *work) see(f *file) {
	w.seen = append(slices.DeleteFunc(w.seen, func(other *file) bool { return other == f }), f)
}

// recall picks a file that the model has read: mostly a recent one, at times an old one.
func (w *work) recall() *file {
	back := min(int(w.ExpFloat64()*2), len(w.seen)-1)
	if w.chance(8) {
		back = w.IntN(len(w.seen))
	}
	return w.seen[len(w.seen)-1-back]
}

func (w *work) read() action {
	var f *file
	if len(w.seen) > 0 && w.chance(40) {
		f = w.recall()
	} else {
		f = w.newFile(1 + int(w.ExpFloat64()*9))
	}
	a := action{kind: read, path: f.path, lines: f.lines, unchanged: f.fresh}
	f.fresh = true
	w.see(f)
	return a
}

func (w *work) edit() action {
	f := w.recall()
	start := w.IntN(len(f.lines) - 3)
	end := min(start+w.between(3, 12), len(f.lines))
	a := action{kind: edit, path: f.path, old: f.lines[start:end]}
	a.lines = slices.Concat(a.old[:2], w.code(w.between(1, 3)), a.old[len(a.old)-1:])
	a.failed = w.chance(4)
	if !a.failed {
		f.lines = slices.Concat(f.lines[:start], a.lines, f.lines[end:])
		f.fresh = false
	}
	return a
}

func (w *work) grep() action {
	a := action{kind: grep, subject: w.verb() + title(w.noun())[:1], path: "internal"}
	var matches []string
	for _, f := range w.files {
		for n, line := range f.lines {
			if len(matches) < 60 && strings.Contains(line, a.subject) {
				matches = append(matches, fmt.Sprintf("%s:%d:%s", f.path, n+1, line))
			}
		}
	}
	a.output = strings.Join(matches, "\n")
	if matches == nil {
		a.output = "No matches found"
	}
	return a
}

func (w *work) glob() action {
	a := action{kind: glob, subject: path.Dir(w.recall().path) + "/*.go"}
	for _, f := range w.files {
		if ok, _ := path.Match(a.subject, f.path); ok {
			a.output += root + f.path + "\n"
		}
	}
	return a
}

// plan finishes a step of the plan, or makes a new plan.
func (w *work) plan() action {
	w.steps = slices.Clone(w.steps)
	active := slices.IndexFunc(w.steps, func(s step) bool { return s.status == "in_progress" })
	if active < 0 {
		w.steps = nil
		for range w.between(3, 6) {
			w.steps = append(w.steps, step{w.fill("Make $f $v the $q $n of each $n"), "pending"})
		}
	} else {
		w.steps[active].status = "completed"
	}
	if active+1 < len(w.steps) {
		w.steps[active+1].status = "in_progress"
	}
	return action{kind: plan, steps: w.steps}
}
