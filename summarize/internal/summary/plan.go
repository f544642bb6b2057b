package summary

import (
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/textutil"
)

// latestPlans finds each tool's last plan, which is all that Standing keeps.
func latestPlans(past []pastBlock) (latest []*codec.Block) {
	for _, b := range slices.Backward(past) {
		sameTool := func(later *codec.Block) bool { return later.Name == b.Name }
		if b.Kind == codec.Call && b.call.HoldsPlan() && !slices.ContainsFunc(latest, sameTool) && !textutil.Blank(b.call.Plan()) {
			latest = append(latest, b.Block)
		}
	}
	return latest
}

func planOf(c agents.Call) note {
	plan := c.Plan()
	n := newNote(planNote, "[assistant, with "+textutil.Label(c.Name)+"]", plan, recall.To(plan))
	n.key = textutil.Label(c.Name) + " plan"
	return n
}

func (s *standing) updateTask(c agents.Call) {
	id, status := c.Arg("taskId"), c.Arg("status")
	key := taskKey(id)
	if i := slices.IndexFunc(s.notes, func(n note) bool { return n.key == key }); i >= 0 && status != "" {
		_, subject, _ := strings.Cut(s.notes[i].text, "] ")
		s.notes[i] = taskNote(id, status, subject)
	}
}

// takeTask notes an item of a list that is built a call at a time. Its number
// is in the call's result.
func (s *standing) takeTask(c agents.Call, output string) {
	_, numbered, _ := strings.Cut(output, "#")
	if id := textutil.LeadingDigits(numbered); id != "" {
		s.notes = append(s.notes, taskNote(id, "pending", textutil.OneLine(c.Arg("subject"))))
	}
}

func taskKey(id string) string { return "task " + id }

func taskNote(id, status, subject string) note {
	text := "[assistant's task " + textutil.Label(id) + ", " + textutil.Label(status) + "] " + subject
	return note{kind: planNote, key: taskKey(id), text: text, short: text}
}
