package agents

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// Outcome is how a call ended.
type Outcome uint8

// The outcomes.
const (
	NotKnown Outcome = iota // also interrupted, and a shell with no exit status
	Done
	Failed
	Refused // by the user
	Denied  // by a rule or a hook; it did not run
	Running
)

func (o Outcome) String() string {
	return [...]string{"not known", "done", "failed", "refused by the user", "not allowed", "still running"}[o]
}

// Blocked reports whether the user, a rule or a hook kept the call from running.
func (o Outcome) Blocked() bool { return o == Refused || o == Denied }

// Result is what a call returned.
type Result struct {
	Outcome Outcome
	// Output is the tool's own text, and Tail what the client put after it. Together they are the block's text.
	Output, Tail string
	// Body is Output less the agent's own lines around it, such as a command's running time.
	Body string
	// Parts holds what is in the result besides output: a refusal's reason, an answer, an agreed plan, a mode that the
	// result switches, and the parts of Tail. A file can imitate a Tail, so nothing in it is ever Human.
	Parts []Part
	// HasContent is set where the result shows what the call asked for, and so can stand in for an earlier one.
	HasContent bool
	// Unchanged is set on a "file unchanged since your last read" stub.
	Unchanged bool
	// Blanked is set where the client has replaced an old result's output, or most of it, as it does with one more in each request.
	Blanked bool
	// Inexact is set on an edit that may have left something other than what Edits says, and on a failure that may have
	// been applied in part.
	Inexact bool
	// Job is the id of the command or subagent that this result starts, reports on or stops. For a JobOutput call, Outcome
	// is that of the job; if the call itself failed, Job is empty. For a JobStop call, Done means that the job has ended.
	Job string
	// Todo is what the call does to the to-do list.
	Todo TodoChange
}

// TodoChange is a change to the to-do list.
type TodoChange struct {
	// Whole is set if Items is the whole list. Otherwise each item is added, or changes the one with its ID, whose other fields stay.
	Whole bool
	Items []TodoItem
}

// TodoItem is one thing to do. The status "deleted" removes it.
type TodoItem struct{ ID, Text, Status string }

// reading is a result while an agent's outcome function works on it. Its methods that return a bool report whether they
// have decided the outcome.
type reading struct {
	Result
	call  Call
	block *codec.Block
	// agent and tool are those being tried.
	agent *profile
	tool  tool
	// text is Output, less any header that the outcome function has taken off.
	text string
	// empty is set where the text is the client's word in place of any output.
	empty bool
	// untouched is set where a failed edit is known to have changed nothing.
	untouched bool
}

// sign is a text by which an agent says that a call did not succeed.
type sign struct {
	start string
	// holds must also be in the result's first lines.
	holds   string
	outcome Outcome
	// words, if it is there, is followed by what the human gave as the reason.
	words string
}

// errorStarts are how many tools begin an error that nothing else marks.
var errorStarts = []string{"Error", "ENOENT", "EISDIR", "EACCES"}

// blankPattern matches what clients put in the place of an old result, such as
// "[Old tool result content cleared]", "<MASKED>" or "Old environment output: (9 lines omitted)".
var blankPattern = regexp.MustCompile(`(?i)^(?:[\[<(]|old )[^\n]*\b(?:cleared|omitted|masked|pruned|elided|removed|blanked)\b[^\n]*$`)

func isBlank(output string) bool {
	const longestBlank = 120
	return len(output) <= longestBlank && blankPattern.MatchString(output)
}

// Result reads a result of this call. Its lists must not be changed.
func (c Call) Result(b *codec.Block) Result {
	if c.memo == nil {
		return *c.readResult(b)
	}
	if c.memo.resultOf != b {
		c.memo.result = c.readResult(b)
		c.memo.resultOf = b
	}
	return *c.memo.result
}

func (c Call) readResult(b *codec.Block) *Result {
	r := reading{call: c, block: b}
	appenders := c.agents
	if appenders == nil {
		appenders = profiles
	}
	r.Output, r.Tail = cutAppended(b.Text, appenders)
	r.decide()
	r.Blanked = r.Blanked || isBlank(r.Output)
	if b.Running {
		r.Outcome = Running
	}
	r.HasContent = r.hasContent()
	r.Body = cmp.Or(r.Body, r.Output)
	if r.agent != nil && r.agent.headerEnd != "" && strings.Contains(opening(r.Output), r.agent.headerEnd) {
		r.Body = textutil.After(r.Output, r.agent.headerEnd)
	}
	switch {
	case r.Outcome == Failed && !r.untouched:
		edits := c.Edits()
		severalFiles := slices.ContainsFunc(edits, func(e FileEdit) bool { return e.Path != edits[0].Path })
		r.Inexact = r.Inexact || severalFiles || c.does == Shell && edits != nil
	case r.Outcome == Done && c.does == Edit && !c.listed:
		r.Inexact = true // What an unknown tool does with its arguments is a guess.
	case r.Outcome == Done && c.does == Shell && c.tool.scripts == nil && c.run().patches != nil:
		r.Inexact = !strings.Contains(r.Output, patchApplied) // The exit code can be a later command's.
	case r.Outcome == Done && c.HidesStatus():
		r.Outcome = NotKnown
	case r.Outcome == Done && c.does == Todo && r.Todo.Items == nil:
		r.Todo = c.todoList()
	}
	if c.does == Question && r.Parts == nil && r.HasContent {
		r.add(Unknown, r.Output) // It may hold an answer, in a form that is not known.
	}
	r.Parts = append(r.Parts, r.tailParts()...)
	return &r.Result
}

// WithoutReminders returns a result's text without the reminders at its end.
func WithoutReminders(text string) string {
	output, _ := cutAppended(text, profiles)
	return output
}

func (r *reading) decide() {
	for _, agent := range r.call.agents {
		r.agent = agent
		r.tool = r.call.tool
		if len(r.call.agents) > 1 {
			r.tool = agent.tools[r.call.Name]
		}
		r.text = r.Output
		r.empty = r.empty || textutil.HasAnyPrefix(r.text, agent.placeholders...)
		if agent.outcome(r) {
			return
		}
	}
	if r.block.Failed {
		r.Outcome = Failed
	} else if !r.call.certain {
		r.Outcome = r.unknownToolOutcome()
	}
}

// hasContent counts a command that failed, since it has still run.
func (r *reading) hasContent() bool {
	switch {
	case r.empty, r.Unchanged, r.Outcome.Blocked(), r.Outcome == Running:
		return false
	case textutil.Blank(r.Output):
		return len(r.block.Media) > 0
	case r.call.does == Shell, r.call.does == JobOutput:
		return true
	}
	return r.Outcome != Failed && !textutil.HasAnyPrefix(r.Output, errorStarts...)
}

// bare reports whether a successful result can be any text at all, such as a file's.
func (r *reading) bare() bool {
	return !r.tool.framed && !slices.Contains([]Kind{Edit, Question, Plan, Todo, JobStop, Finish}, r.call.does)
}

// flagClear reports whether the lack of an error flag means success.
func (r *reading) flagClear() bool {
	return r.agent.setsErrorFlag && r.block.HasErrorFlag && !r.block.Failed
}

func (r *reading) is(outcome Outcome) bool {
	r.Outcome = outcome
	return true
}

// isJob decides the outcome of a job that the result starts, reports on or stops.
func (r *reading) isJob(id string, outcome Outcome) bool {
	r.Job = id
	return r.is(outcome)
}

func (r *reading) starts(starts ...string) bool { return textutil.HasAnyPrefix(r.text, starts...) }

func (r *reading) add(kind PartKind, text string) {
	if !textutil.Blank(text) {
		r.Parts = append(r.Parts, Part{Kind: kind, Text: text})
	}
}

// bySign goes by the first sign that fits. Where bare output could imitate it, only a failure is believed.
func (r *reading) bySign(signs []sign) bool {
	if r.bare() && r.flagClear() {
		return false
	}
	at := slices.IndexFunc(signs, func(s sign) bool { return r.starts(s.start) && strings.Contains(opening(r.text), s.holds) })
	if at < 0 {
		return false
	}
	s := signs[at]
	author := Human
	// Another agent with a tool of this name may flag a failed command's own output.
	flagged := r.block.Failed && len(r.call.agents) == 1
	if r.bare() && !flagged && s.outcome != Failed {
		s.outcome = NotKnown
		author = Unknown
	}
	if s.words != "" {
		r.add(author, textutil.After(r.text, s.words))
	}
	r.empty = true
	return r.is(s.outcome)
}

// bySuccess goes by the tool's own sign of success, or by a clear error flag.
func (r *reading) bySuccess() bool {
	signed := r.starts(r.tool.done...) && !r.block.Failed
	// Agents that share a tool's name do not agree on what the flag means.
	flagged := r.flagClear() && len(r.call.agents) == 1
	return (signed || flagged) && r.is(Done)
}

// approvePlan notes that plan mode has ended, and the plan that was agreed.
func (r *reading) approvePlan(plan string) bool {
	r.switchPlanMode()
	r.add(AgreedPlan, plan)
	return r.is(Done)
}

func (r *reading) switchPlanMode() {
	r.Parts = append(r.Parts, Part{Kind: Rule, Key: PlanMode, Text: textutil.FirstLine(r.text)})
}

// quotedAnswers reads pairs such as "question"="answer", with commas between. Nothing in them is escaped, so they are
// split at the call's own questions. It returns each answer from its opening quote on, with the question as its Key.
func (r *reading) quotedAnswers(pairs string) (answers []Part) {
	const mostQuestions = 16
	questions := r.call.values("question")
	for _, question := range questions[:min(len(questions), mostQuestions)] {
		previous, rest, found := strings.Cut(pairs, `"`+question+`"=`)
		if !found {
			continue
		}
		if answers != nil {
			answers[len(answers)-1].Text = strings.TrimSuffix(previous, ", ")
		}
		answers = append(answers, Part{Kind: Human, Text: rest, Key: question})
		pairs = rest
	}
	return answers
}

// exitOutcome reads the exit code that a text starts with.
func exitOutcome(text string) Outcome {
	switch textutil.LeadingDigits(strings.TrimPrefix(text, "-")) {
	case "":
		return NotKnown
	case "0":
		return Done
	}
	return Failed
}

// statusOutcome reads the word that agents use for a job's state.
func statusOutcome(status string) Outcome {
	switch status {
	case "completed":
		return Done
	case "failed", "error", "errored":
		return Failed
	case "running", "pending", "pending_init":
		return Running
	}
	return NotKnown
}

// enclosure is a pair of marks around an agent's own words.
type enclosure struct{ start, end string }

var reminders = enclosure{reminderStart, reminderEnd}

// cutAppended splits a result into the tool's output and what one of the agents put after it.
func cutAppended(text string, agents []*profile) (output, appended string) {
	for _, p := range agents {
		if p.appends == nil {
			continue
		}
		output = p.appends.trimFrom(text)
		if len(output) < len(text) {
			return output, text[len(output):]
		}
	}
	return text, ""
}

// trimFrom takes all such enclosures off the end of a text.
func (e *enclosure) trimFrom(text string) string {
	for strings.HasSuffix(strings.TrimRight(text, space), e.end) {
		at := strings.LastIndex(text, e.start)
		// One that starts inside a line, such as a numbered one, belongs to the output.
		if at < 0 || at > 0 && text[at-1] != '\n' {
			break
		}
		text = strings.TrimRight(text[:at], "\n")
	}
	return text
}

func (r *reading) tailParts() []Part {
	if r.Tail == "" {
		return nil
	}
	s := splitter{speakers: profiles, unmarked: Part{Kind: Unknown}, doubted: r.bare()}
	parts := s.split(r.Tail)
	for i := range parts {
		if parts[i].Kind == Human {
			parts[i].Kind = Unknown
		}
	}
	return parts
}
