package summary

import (
	"cmp"
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/textutil"
)

// standing is what every summary carries on, in the order that it came.
type standing struct {
	notes []note
	// overflowed is set once a note has had to go altogether.
	overflowed bool
}

// noteKind orders Standing's sections.
type noteKind uint8

const (
	humanNote noteKind = iota
	instructionNote
	planNote
)

var standingHeadings = [...]string{
	humanNote:       "\n## What the user said earlier\nThese are past messages, oldest first. Later messages outrank them.\n",
	instructionNote: "\n## Instructions that arrived during the session\n",
	planNote:        "\n## The assistant's latest plan\n",
}

// note is one entry of Standing.
type note struct {
	kind noteKind
	// key is equal for notes of which only the latest is wanted, and else empty.
	key string
	// text is the entry, and short what it gives way to.
	text, short string
}

func (s standing) write(out []byte) []byte {
	for kind, heading := range standingHeadings {
		for _, n := range s.notes {
			if n.kind == noteKind(kind) {
				out = append(append(append(out, heading...), n.text...), '\n')
				heading = ""
			}
		}
	}
	if s.overflowed {
		out = append(out, "[older entries did not fit; the recaps name them]\n"...)
	}
	return out
}

// newNote builds a note whose text is part of what ref names. Only the human's own
// words go unfenced.
func newNote(kind noteKind, label, text string, ref recall.Reference) note {
	const firstLineChars = 120
	n := note{kind: kind, short: label + " " + textutil.Clip(textutil.OneLine(textutil.FirstLine(text)), firstLineChars) + " [shortened; " + ref.String() + "]"}
	if kind == humanNote {
		n.text = label + "\n" + text
	} else {
		n.text, n.key = string(appendFenced([]byte(label), text)), label+recall.To(text).String()
	}
	return n
}

// extendStanding adds what a range of turns brings, and fits all into maxBytes.
func (f *Writer) extendStanding(s standing, past []pastBlock, maxBytes int) standing {
	s.notes = slices.Clone(s.notes)
	latest := latestPlans(past)
	for _, b := range past {
		switch {
		case b.Kind == codec.Call && b.call.Kind == agents.TaskUpdate:
			s.updateTask(b.call)
		case b.Kind == codec.Call && slices.Contains(latest, b.Block):
			s.notes = append(s.notes, planOf(b.call))
		case b.Kind == codec.Result:
			f.standingFromResult(&s, b)
		case b.Kind == codec.Text && b.message.Role != codec.Model:
			ref := recall.To(b.Text)
			for v, text := range agents.Authors(b.Text, b.message.Role) {
				if v == agents.Human {
					s.notes = append(s.notes, f.humanNote("[user]", text, ref))
				} else if v == agents.Instruction && b.message.Carry == codec.CarryNothing {
					s.notes = append(s.notes, newNote(instructionNote, "[client]", text, ref))
				}
			}
		}
	}
	s.keepLatest()
	s.fit(maxBytes)
	return s
}

func (f *Writer) humanNote(label, text string, ref recall.Reference) note {
	n := newNote(humanNote, label, text, ref)
	if limit := f.Settings.HumanMaxChars; limit > 0 && textutil.Longer(text, limit) {
		n.text = label + "\n" + filter.Shorten(text, limit, ref)
	}
	return n
}

// skillBodyChars tells a skill's body from a word that it is being launched.
const skillBodyChars = 200

func (f *Writer) standingFromResult(s *standing, b pastBlock) {
	output, reminders := agents.CutReminders(b.Text)
	if reminders == "" && !slices.Contains([]agents.Kind{agents.Ask, agents.Skill, agents.TaskCreate}, b.call.Kind) && !b.Failed {
		return
	}
	ref := recall.To(b.Text)
	found := func(text string) note {
		return newNote(instructionNote, "[found in the output of "+textutil.Label(b.call.Name)+"]", text, ref)
	}
	switch {
	case agents.IsRefusal(b.Block), b.call.Kind == agents.Skill && textutil.Longer(output, skillBodyChars):
		s.notes = append(s.notes, found(output))
	case b.call.Kind == agents.Ask && !b.Failed && !textutil.Blank(output):
		s.notes = append(s.notes, f.humanNote("[user, answering a question]", output, ref))
	case b.call.Kind == agents.TaskCreate && !b.Failed:
		s.takeTask(b.call, output)
	}
	for reminder := range agents.Lasting(reminders) {
		s.notes = append(s.notes, found(reminder))
	}
}

// keepLatest leaves one note for each key.
func (s *standing) keepLatest() {
	last := map[string]int{}
	for i, n := range s.notes {
		last[n.key] = i
	}
	kept := s.notes[:0]
	for i, n := range s.notes {
		if n.key == "" || last[n.key] == i {
			kept = append(kept, n)
		}
	}
	s.notes = kept
}

// fit makes the largest notes give way to their first line, and then drops the
// oldest. Human text is the last to do either, and the newest never does.
func (s *standing) fit(maxBytes int) {
	over, newestHuman := -maxBytes, -1
	var order []int
	for i, n := range s.notes {
		over += len(n.text) + 1
		if order = append(order, i); n.kind == humanNote {
			newestHuman = i
		}
	}
	order = slices.DeleteFunc(order, func(i int) bool { return i == newestHuman })
	isHuman := func(i int) int {
		if s.notes[i].kind == humanNote {
			return 1
		}
		return 0
	}
	drop := func(among []int) {
		for _, i := range slices.Sorted(slices.Values(among)) {
			if over > 0 {
				over -= len(s.notes[i].text) + 1
				s.notes[i].text, s.overflowed = "", true
			}
		}
	}

	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(isHuman(a)-isHuman(b), len(s.notes[b].text)-len(s.notes[a].text))
	})
	humansFrom, _ := slices.BinarySearchFunc(order, 1, func(i, want int) int { return isHuman(i) - want })
	for _, group := range [][]int{order[:humansFrom], order[humansFrom:]} {
		for _, i := range group {
			if n := &s.notes[i]; over > 0 && len(n.short) < len(n.text) {
				over -= len(n.text) - len(n.short)
				n.text = n.short
			}
		}
	}
	drop(order[:humansFrom])
	drop(order[humansFrom:])
	s.notes = slices.DeleteFunc(s.notes, func(n note) bool { return n.text == "" })
}
