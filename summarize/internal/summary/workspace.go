package summary

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/shell"
	"cliffproxy/summarize/internal/textutil"
)

// workspace is what the turns so far have shown of the agent's files, jobs and
// to-do list. Each list is oldest first, and bounded.
type workspace struct {
	files    []file
	jobs     []job
	todo     []agents.TodoItem
	commands []command
	// readsInDoubt is set once a file that was only read may have been changed by a call that did not name it.
	readsInDoubt bool
}

type job struct {
	id, subject       string
	isSubagent, ended bool
	// hidesStatus is set on a command whose exit code is that of a filter.
	hidesStatus bool
	// turn is the last in which it was known to run.
	turn int
	// mayChange tells which files the job could change while it runs. It is nil if it can change none, or has ended.
	mayChange shell.FileTest
}

type command struct {
	text    string
	outcome agents.Outcome
	job     string
	// onlyLooks is set on a command that lists, searches or prints.
	onlyLooks bool
}

const (
	maxFiles    = 400
	maxJobs     = 24
	maxTodo     = 60
	maxCommands = 400
	// A longer command is a script, and is seldom run twice.
	maxCommandBytes = 1000
	todoChars       = 300
)

func (s workspace) clone() workspace {
	return workspace{slices.Clone(s.files), slices.Clone(s.jobs), slices.Clone(s.todo), slices.Clone(s.commands), s.readsInDoubt}
}

// bytes is the memory of the lists. Their texts are counted with the summary's.
func (s *workspace) bytes() int {
	const itemBytes = 160
	return itemBytes * (len(s.files) + len(s.jobs) + len(s.todo) + len(s.commands))
}

// appendBounded adds an item to a list, whose oldest gives way.
func appendBounded[T any](list []T, item T, most int) []T {
	if len(list) >= most {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}

func readKey(c agents.Call) string { return strconv.FormatUint(c.Key(), 16) }

// noteEffects brings the workspace up to date with a call and its result.
func (r *reader) noteEffects(c *openCall, b *codec.Block, result *agents.Result) {
	r.noteCommand(c.Call, result)
	if result.Outcome.Blocked() {
		return
	}
	r.noteFiles(c.Call, result)
	r.noteJob(c, b, result)
	if result.Outcome == agents.Done {
		r.workspace.changeTodo(result.Todo)
	}
}

func (r *reader) noteCommand(c agents.Call, result *agents.Result) {
	if c.Kind != agents.Shell {
		return
	}
	text := c.Command()
	if !result.Outcome.Blocked() {
		r.forgetFailure(text)
	}
	// The list of changed files tells of a patch.
	if len(text) > maxCommandBytes || textutil.Blank(text) || strings.Contains(text, shell.PatchStart) {
		return
	}
	s := &r.workspace
	s.commands = slices.DeleteFunc(s.commands, func(earlier command) bool { return earlier.text == text })
	s.commands = appendBounded(s.commands, command{strings.Clone(text), result.Outcome, result.Job, c.OnlyLooks()}, maxCommands)
}

// forgetFailure ends the interest in the last failure once its command has been run again.
func (r *reader) forgetFailure(command string) {
	for i := len(r.timeline) - 1; i >= 0; i-- {
		if e := &r.timeline[i]; e.kind == failure {
			e.mended = e.mended || e.command == command
			return
		}
	}
}

func (r *reader) noteJob(c *openCall, b *codec.Block, result *agents.Result) {
	id := result.Job
	if id == "" && (b.Running || result.Outcome != agents.Running) {
		id = b.ID
	}
	s := &r.workspace
	known := s.runningJob(id)
	switch {
	case id == "":
	case c.Kind == agents.JobStop:
		if result.Outcome == agents.Done {
			r.endJob(id, agents.NotKnown)
		}
	case c.Kind == agents.JobOutput && result.Outcome == agents.NotKnown:
	case result.Outcome != agents.Running:
		r.endJob(id, result.Outcome)
	case known >= 0:
		s.jobs[known].turn = r.turn.number
	case c.Kind != agents.JobOutput:
		r.timeline[c.entry].job = id
		s.jobs = slices.DeleteFunc(s.jobs, func(j job) bool { return j.id == id })
		s.jobs = appendBounded(s.jobs, job{id: id, turn: r.turn.number, subject: r.timeline[c.entry].text, isSubagent: c.Kind == agents.Subagent, hidesStatus: c.HidesStatus(), mayChange: c.MayChange()}, maxJobs)
	}
}

// endJob gives the call that started a job its final outcome.
func (r *reader) endJob(id string, outcome agents.Outcome) {
	s := &r.workspace
	i := s.runningJob(id)
	if i < 0 || outcome == agents.Running {
		return
	}
	outcome = s.outcomeOf(id, outcome)
	s.jobs[i].ended = true
	r.mayHaveChanged(s.jobs[i].mayChange)
	s.jobs[i].mayChange = nil
	for j := range r.timeline {
		if e := &r.timeline[j]; e.kind == call && e.job == id && e.outcome == agents.Running {
			e.outcome = outcome
		}
	}
	for j := range s.commands {
		if c := &s.commands[j]; c.job == id && c.outcome == agents.Running {
			c.outcome = outcome
		}
	}
}

// outcomeOf is what is known of a job, given what the client reports.
func (s *workspace) outcomeOf(id string, reported agents.Outcome) agents.Outcome {
	if reported == agents.Done && s.job(id).hidesStatus {
		return agents.NotKnown
	}
	return reported
}

// job returns the job with an id, which no two share, or else the zero job.
func (s *workspace) job(id string) job {
	if i := slices.IndexFunc(s.jobs, func(j job) bool { return j.id == id }); i >= 0 {
		return s.jobs[i]
	}
	return job{}
}

// runningJob returns the position of a job that has not ended, or -1.
func (s *workspace) runningJob(id string) int {
	return slices.IndexFunc(s.jobs, func(j job) bool { return j.id == id && !j.ended })
}

func (s *workspace) changeTodo(change agents.TodoChange) {
	if change.Whole {
		s.todo = nil
	}
	for _, item := range change.Items {
		item.Text = textutil.Clip(textutil.OneLine(item.Text), todoChars)
		i := slices.IndexFunc(s.todo, func(known agents.TodoItem) bool { return item.ID != "" && known.ID == item.ID })
		switch {
		case i >= 0 && item.Status == "deleted":
			s.todo = slices.Delete(s.todo, i, i+1)
		case i >= 0:
			s.todo[i].Text = cmp.Or(item.Text, s.todo[i].Text)
			s.todo[i].Status = cmp.Or(item.Status, s.todo[i].Status)
		case item.Text != "":
			s.addTodo(item)
		}
	}
}

// addTodo makes a finished item give way, if there is one and the list is full.
func (s *workspace) addTodo(item agents.TodoItem) {
	item.Status = cmp.Or(item.Status, "pending")
	finished := slices.IndexFunc(s.todo, isFinished)
	if len(s.todo) >= maxTodo && finished >= 0 {
		s.todo = slices.Delete(s.todo, finished, finished+1)
	}
	s.todo = appendBounded(s.todo, item, maxTodo)
}

func isFinished(item agents.TodoItem) bool {
	return item.Status == "completed" || item.Status == "done" || item.Status == "cancelled"
}
