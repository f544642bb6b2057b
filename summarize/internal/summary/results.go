package summary

import (
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

// How many characters stay of a failure's output, of a report and of a question.
const (
	failureChars  = 1500
	reportChars   = 2000
	questionChars = 1500
)

// trivialChars is the length up to which an output is not worth a reference.
const trivialChars = 40

func (r *reader) readCall(c agents.Call) *openCall {
	if c.Kind == agents.Finish && !textutil.Blank(c.Words()) {
		r.addWords(words, "[assistant]", c.Words(), r.Settings.ThoughtMaxChars)
	}
	r.add(entry{kind: call, label: textutil.Label(c.Name), text: r.subject(c)})
	return &openCall{c, len(r.timeline) - 1}
}

// subject says in one line what a call acts on.
func (r *reader) subject(c agents.Call) string {
	limit := r.Settings.CmdMaxChars
	subject := c.Subject()
	switch {
	case c.Kind == agents.Edit && subject != "":
		limit = 0 // Which files were changed is never cut.
	case subject == "" && c.Kind == agents.Other:
		var args []string
		for _, arg := range c.Args[:min(len(c.Args), 8)] {
			args = append(args, textutil.Label(arg.Name)+": "+textutil.Clip(arg.Value, limit))
		}
		subject = strings.Join(args, "; ")
	}
	return strings.Clone(textutil.OneLine(textutil.Clip(subject, limit)))
}

// readResult reads the result of a call, which is nil if it came in an earlier summary's turns, or never.
func (r *reader) readResult(c *openCall, b *codec.Block) {
	if c == nil {
		r.add(entry{kind: call, label: "output of an earlier call"})
		c = &openCall{agents.UnknownCall, len(r.timeline) - 1}
	}
	result := c.Result(b)
	line := &r.timeline[c.entry]
	isLate := b.HasErrorFlag && (c.Block == agents.UnknownCall.Block || line.outcome == agents.Running)
	if !b.Continued {
		line.outcome = result.Outcome
		if c.Kind == agents.JobOutput {
			line.outcome = r.workspace.outcomeOf(result.Job, result.Outcome)
		}
		r.noteEffects(c, b, &result)
	}
	about := callLine(line.label, result.Outcome, line.text)
	r.describeOutput(line, c.Call, &result)
	r.readOutput(c, b, &result, about)
	r.readResultParts(c, b, &result, about)
	// A later result for this call would be refused without it.
	if b.Running && !isLate {
		r.add(entry{kind: stateTurn, key: "open " + b.ID})
	} else if !b.Running && isLate {
		r.add(entry{kind: aside, key: "open " + b.ID})
	}
}

// describeOutput gives a call's line its output if that is short, and else a way to get it.
func (r *reader) describeOutput(line *entry, c agents.Call, result *agents.Result) {
	// A file is better read again, and these others' success says no more than their outcome.
	saysNothing := c.Kind == agents.Read || c.Kind == agents.Edit || c.Kind == agents.Todo || c.Kind == agents.Skill || c.Kind == agents.Plan
	switch {
	case c.Kind == agents.Todo && result.Outcome == agents.Done:
		line.kind = aside
	case c.Kind == agents.Question, result.Outcome == agents.Refused, textutil.Blank(result.Body), result.Unchanged:
	case r.Recall && c.Kind == agents.Shell && recall.Parse(c.Command()) != nil:
		// The history has only the echo, which would read as a recall that brought nothing.
	case result.Outcome != agents.Failed && result.Outcome != agents.Denied && (saysNothing || !result.HasContent):
	case !r.Safeguards && !textutil.Longer(line.output+result.Body, r.Settings.ResultMaxChars):
		line.output += filter.New(r.Settings, new(settings.Removed)).Clean(result.Body)
	case r.Recall && textutil.Longer(result.Body, trivialChars):
		line.pointer = " (" + r.pointer(result.Output) + ")"
	}
}

// readOutput adds what is worth keeping of a tool's own text.
func (r *reader) readOutput(c *openCall, b *codec.Block, result *agents.Result, about string) {
	callAt := r.timeline[c.entry].at
	isLog := c.Kind == agents.Shell || c.Kind == agents.JobOutput
	clean := filter.New(r.Settings, new(settings.Removed))
	switch {
	case result.Outcome.Blocked() || textutil.Blank(result.Output) || result.Unchanged:
	case c.Kind == agents.Skill && result.HasContent && textutil.Longer(result.Output, skillBodyChars):
		e := entry{kind: skill, label: "[skill] " + about, key: "skill " + c.Subject(), pointer: r.pointer(result.Output), inResult: !r.textOnly}
		if r.textOnly {
			e.text = result.Output
		}
		r.add(e)
	case result.Outcome == agents.Failed && isLog:
		pointer := r.pointer(result.Output)
		text := clean.Clean(result.Body)
		if textutil.Longer(text, failureChars) {
			text = clean.ShortenLog(text, failureChars, pointer)
		}
		r.add(entry{kind: failure, label: about, call: callAt, text: text, key: "failure", pointer: pointer, inResult: r.Safeguards, command: c.Command()})
	case r.isReport(c, result):
		pointer := r.pointer(result.Output)
		r.add(entry{kind: report, label: about, call: callAt, text: filter.Opening(result.Body, reportChars, pointer), key: reportKey(result.Job), pointer: pointer, inResult: r.Safeguards})
	case len(c.Reads()) > 0 && result.HasContent && result.Outcome != agents.Failed:
		if !r.textOnly && b.Editable {
			r.add(entry{kind: read, key: "read " + readKey(c.Call), paths: c.Reads(), chars: b.Chars, inResult: true})
		}
	}
}

// skillBodyChars tells a skill's body from a word that it is being launched.
const skillBodyChars = 200

// isReport reports whether a result holds what a subagent found.
func (r *reader) isReport(c *openCall, result *agents.Result) bool {
	fromSubagent := c.Kind == agents.Subagent || c.Kind == agents.JobOutput && r.workspace.job(result.Job).isSubagent
	hasOwnEntry := slices.ContainsFunc(result.Parts, func(p agents.Part) bool { return p.Kind == agents.JobEnded })
	return fromSubagent && !hasOwnEntry && result.Outcome != agents.Running && result.Outcome != agents.Failed
}

// reportKey makes a job's later report replace its earlier one.
func reportKey(job string) string {
	if job == "" {
		return ""
	}
	return "report " + job
}

// readResultParts adds what a result holds besides the tool's output.
func (r *reader) readResultParts(c *openCall, b *codec.Block, result *agents.Result, about string) {
	humanLabel := about + "\n[user, in answer]"
	if c.Kind == agents.Question && !textutil.Blank(c.Words()) {
		humanLabel = askedLabel(c.Words())
	}
	hasPlan := false
	for _, part := range result.Parts {
		e, found := r.entryFor(part, b.Text)
		switch {
		case !found:
			continue
		case e.kind == human:
			e.label = humanLabel
			e.call = r.timeline[c.entry].at
			if part.Key != "" && len(result.Parts) > 1 {
				e.label = askedLabel(part.Key)
			}
			humanLabel = "[user, in answer]"
		case e.text == "":
			e.label = about
		default:
			hasPlan = hasPlan || e.kind == plan
			// A file can imitate what the client adds to a result, so this stays the tool's.
			if e.kind != plan && e.kind != report {
				e.label = "[found in the output of " + textutil.Label(c.Name) + "]"
			}
			// Inside a result no label is shown, and the report no longer names its job.
			if r.Safeguards && part.Report != "" {
				e.text = e.label + "\n" + e.text
			}
			e.inResult = r.Safeguards
			e.inTail = true
		}
		r.add(e)
	}
	if c.Kind == agents.Plan && result.Outcome == agents.Done && !hasPlan {
		r.add(entry{kind: plan, label: planLabel, text: c.Words(), key: "plan", pointer: r.pointer(c.Words())})
	}
}

func askedLabel(question string) string {
	return assistantText("[assistant asked]", textutil.Clip(question, questionChars)) + "\n[user, in answer]"
}
