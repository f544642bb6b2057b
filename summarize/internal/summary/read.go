package summary

import (
	"cmp"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/textutil"
)

// reader adds turns to a timeline and a workspace.
type reader struct {
	*Writer
	timeline  []entry
	workspace workspace
	// shown lists the files in the timeline's reads, less those that are known to have changed since.
	shown []shownFile

	turn turn
	// at is the block being read.
	at codec.BlockRef
	// calls holds the calls of the turns that are being read, by their ids.
	calls map[string]*openCall
	// textCall is the call in the assistant's last text, for an agent with no tool calls.
	textCall *openCall
}

type openCall struct {
	agents.Call
	// entry is the position of its line in the timeline.
	entry int
}

func (w *Writer) read(previous *Summary, turns Turns) *reader {
	r := &reader{Writer: w, calls: map[string]*openCall{}}
	var earlier []entry
	if previous != nil {
		earlier = previous.timeline
		r.workspace = previous.workspace.clone()
	}
	// Entries are large, and most histories have about three for two messages.
	r.timeline = append(make([]entry, 0, len(earlier)+(turns.To-turns.From)*3/2), earlier...)
	for i := range earlier {
		r.noteShown(i)
	}
	r.turn.number = max(turns.First-1, 0)
	inModelRun := false
	for i := turns.From; i < turns.To; i++ {
		m := w.History.Message(i)
		if m.Role == codec.Model && !inModelRun {
			r.turn = turn{number: r.turn.number + 1, start: i, anchor: recall.AnchorOf(w.History, i, r.turn.number+1)}
			r.textCall = nil
		}
		inModelRun = m.ContinuesModelRun(inModelRun)
		if !m.OneTurnOnly {
			r.readMessage(i, m)
		}
	}
	return r
}

func (r *reader) add(e entry) {
	e.turn = r.turn
	e.at = r.at
	r.timeline = append(r.timeline, e)
	r.noteShown(len(r.timeline) - 1)
}

func (r *reader) readMessage(i int, m *codec.Message) {
	r.at = codec.BlockRef{Message: i}
	if r.readState(m) {
		return
	}
	for j := range m.Blocks {
		r.at.Block = j
		b := &m.Blocks[j]
		switch {
		case b.Kind == codec.Call:
			r.calls[codec.PairID(r.History, r.at)] = r.readCall(r.Calls.Read(r.Client, b))
		case b.Kind == codec.Result:
			r.readResult(r.calls[codec.PairID(r.History, r.at)], b)
		case textutil.Blank(b.Text):
		case b.Kind == codec.Thinking && !r.Settings.DropThinking:
			r.addWords(thinking, "[assistant, thinking]", b.Text, r.Settings.ThinkingMaxChars)
		case b.Kind == codec.Text && m.Role == codec.Model:
			r.readAssistantText(b.Text)
		case b.Kind == codec.Text:
			r.readIncoming(m, b)
		}
	}
	r.readImages(i, m)
}

// readState notes a message that holds the provider's state. It reports whether that is all there is to read.
func (r *reader) readState(m *codec.Message) (done bool) {
	if r.textOnly {
		return false
	}
	switch {
	case m.Compaction:
		r.add(entry{kind: serverSummary, key: serverSummaryKey})
		return m.Carry != codec.CarryTurn
	case m.Carry == codec.CarryTurn:
		r.add(entry{kind: stateTurn})
		return false
	case m.Carry == codec.CarryAlone:
		r.add(entry{kind: stateMessage})
	case m.Carry == codec.CarryRecent:
		r.add(entry{kind: recentMessage})
	case m.Carry == codec.CarryIfRoom:
		r.add(entry{kind: unknownMessage})
	}
	return m.Carry != codec.CarryNothing
}

func (r *reader) addWords(k kind, label, text string, maxChars int) {
	r.add(entry{kind: k, label: label, text: textutil.Clip(strings.TrimSpace(text), maxChars), pointer: r.pointer(text)})
}

func (r *reader) readAssistantText(text string) {
	r.addWords(words, "[assistant]", text, r.Settings.ThoughtMaxChars)
	if c, found := r.Client.TextCall(text); found {
		r.textCall = r.readCall(c)
	}
}

// readIncoming reads a text from the user's side or the system's.
func (r *reader) readIncoming(m *codec.Message, b *codec.Block) {
	parts := r.Client.Parts(b, m.Role, codec.BlockBefore(r.History, r.at))
	if agents.IsOutput(parts) {
		r.readResult(r.textCall, b)
		r.textCall = nil
		return
	}
	for _, part := range parts {
		e, found := r.entryFor(part, b.Text)
		if !found {
			continue
		}
		if e.kind == human && part.Key != "" {
			e.label = "[user, with " + textutil.OneLine(textutil.Clip(part.Key, questionChars)) + "]"
		}
		if e.kind == rule {
			e.roleName = m.RoleName
		}
		e.isWholeBlock = e.kind == human && len(parts) == 1 && m.Role == codec.User
		r.add(e)
	}
}

// entryFor makes the entry for a part of a text, if it is to have one, and notes what the part says of the workspace.
func (r *reader) entryFor(part agents.Part, whole string) (e entry, found bool) {
	e = entry{text: part.Text, pointer: r.pointer(whole)}
	switch part.Kind {
	case agents.Human:
		return r.humanEntry(part.Text, e.pointer), !textutil.Blank(part.Text)
	case agents.Rule:
		e.kind = rule
		e.label = "[client's instructions]"
		e.key = "rule " + cmp.Or(part.Key, recall.To(part.Text).String())
		e.isMode = part.Key != ""
	case agents.ClientSummary:
		e.kind = rule
		e.label = "[client's own summary of earlier turns]"
		e.key = "client summary"
	case agents.SkillBody:
		e.kind = skill
		e.label = "[skill]"
		e.key = "skill " + recall.To(part.Text).String()
	case agents.Template:
		r.markClosing()
		e.kind = template
		e.label = "[the user ran the command " + textutil.Label(part.Key) + "]"
	case agents.AttachedFile:
		e.kind = attachedFile
		e.label = "[attached file, as it was then] " + textutil.OneLine(part.Path)
		e.paths = []string{part.Path}
	case agents.WorkingFiles:
		e.kind = workingFiles
		e.label = "[files that the client gave]"
		e.key = "files " + part.Key
	case agents.AgreedPlan:
		e.kind = plan
		e.label = planLabel
		e.key = "plan"
	case agents.Unknown:
		e.kind = unattributed
		e.label = "[sent in the user's turn, by the client or the user]"
	case agents.Output:
		e = entry{kind: call, label: "output"}
		if !textutil.Longer(part.Text, r.Settings.ResultMaxChars) {
			e.output = part.Text
		}
	case agents.JobEnded:
		r.endJob(part.Job, part.Outcome)
		outcome := r.workspace.outcomeOf(part.Job, part.Outcome)
		ended := r.workspace.job(part.Job)
		e.kind = report
		e.endsCommand = ended.id != "" && !ended.isSubagent
		e.label = "[job " + textutil.Label(part.Job) + " ended: " + outcome.String() + "] " + ended.subject
		e.key = reportKey(part.Job)
		e.text = filter.Opening(cmp.Or(part.Report, part.Text), reportChars, e.pointer)
	case agents.FileChanged:
		r.changedOutside(part.Path)
		return e, false
	default:
		return e, false
	}
	return e, true
}

const serverSummaryKey = "server summary"

const planLabel = "[plan that the user approved]"

// markClosing marks the assistant's last words as those that the human now answers.
func (r *reader) markClosing() {
	for i := len(r.timeline) - 1; i >= 0 && r.timeline[i].kind != closing; i-- {
		if r.timeline[i].kind == words {
			r.timeline[i].kind = closing
			return
		}
	}
}

func (r *reader) humanEntry(typed, pointer string) entry {
	r.markClosing()
	e := entry{kind: human, label: "[user]", text: typed, pointer: pointer}
	if limit := r.Settings.HumanMaxChars; limit > 0 && textutil.Longer(typed, limit) {
		e.text = filter.Shorten(typed, limit, e.pointer)
	}
	return e
}

// readImages notes the attachments of a message, if they are the human's. A client
// that passes on a tool's image says so in a text beside it.
func (r *reader) readImages(i int, m *codec.Message) {
	if m.Role != codec.User || !hasBlock(m, codec.Attachment) {
		return
	}
	typed := false
	for j := len(r.timeline) - 1; j >= 0 && r.timeline[j].at.Message == i; j-- {
		typed = typed || r.timeline[j].kind == human
	}
	if typed || !hasBlock(m, codec.Text) && !hasBlock(m, codec.Result) {
		r.add(entry{kind: image, label: "[the user sent an image or a document, left out]", shortened: r.textOnly})
	}
}
