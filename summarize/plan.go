package summarize

import (
	"slices"
	"strings"

	"cliffproxy/codec"
)

func (c call) holdsPlan() bool { return c.kind == planTool || c.kind == todoTool }

// plan is the text of a plan or a to-do list.
func (c call) plan() string {
	if c.kind == planTool {
		return c.arg("plan")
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

// latestPlans finds each tool's last plan, which is all that Standing keeps.
func latestPlans(past []pastBlock) (latest []*codec.Block) {
	for _, b := range slices.Backward(past) {
		sameTool := func(later *codec.Block) bool { return later.Name == b.Name }
		if b.Kind == codec.Call && b.call.holdsPlan() && !slices.ContainsFunc(latest, sameTool) && !blank(b.call.plan()) {
			latest = append(latest, b.Block)
		}
	}
	return latest
}

func planOf(c call) note {
	plan := c.plan()
	n := newNote(planNote, "[assistant, with "+label(c.Name)+"]", plan, referTo(plan))
	n.key = label(c.Name) + " plan"
	return n
}

func (s *standing) updateTask(c call) {
	id, status := c.arg("taskId"), c.arg("status")
	key := taskKey(id)
	if i := slices.IndexFunc(s.notes, func(n note) bool { return n.key == key }); i >= 0 && status != "" {
		_, subject, _ := strings.Cut(s.notes[i].text, "] ")
		s.notes[i] = taskNote(id, status, subject)
	}
}

// takeTask notes an item of a list that is built a call at a time. Its number
// is in the call's result.
func (s *standing) takeTask(c call, output string) {
	_, numbered, _ := strings.Cut(output, "#")
	if id := leadingDigits(numbered); id != "" {
		s.notes = append(s.notes, taskNote(id, "pending", oneLine(c.arg("subject"))))
	}
}

func taskKey(id string) string { return "task " + id }

func taskNote(id, status, subject string) note {
	text := "[assistant's task " + label(id) + ", " + label(status) + "] " + subject
	return note{kind: planNote, key: taskKey(id), text: text, short: text}
}
