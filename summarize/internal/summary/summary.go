// Package summary writes what replaces old turns, for a model that must carry
// on the work. It reads the turns into a timeline and a picture of the
// workspace, picks what fits the room, and lays that out as messages.
package summary

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/size"
)

// Writer writes the summaries of one history.
type Writer struct {
	History  codec.History
	Dialect  *codec.Dialect
	Client   *agents.Client
	Calls    *agents.Calls
	Settings *settings.Settings
	Scale    size.Scale

	// Recall is set where the model has a way to run an echo.
	Recall bool
	// Safeguards is set where no tool output may stand in a user's text.
	Safeguards bool
	// DropsThinking is set where the turns that are carried go without their thinking.
	DropsThinking bool
	// ImagesFrom is the first message whose images the provider has not refused.
	ImagesFrom int

	// textOnly is set where no message can be carried as itself.
	textOnly bool
}

// Turns is a range of whole turns: the messages from From up to To. The first has the number First.
type Turns struct{ From, To, First int }

// Room is what a summary may take, in tokens.
type Room struct {
	// Free is what the kept turns leave below the target.
	Free int
	// Reserved is what the human's words and the provider's state may take, even if less is free.
	Reserved int
	// Strict makes even the newest prompt give way to Reserved.
	Strict bool
}

// Situation is what the summary should know of the turns after it.
type Situation struct {
	// NewTask is set where the human has spoken since.
	NewTask bool
	// PlainChat is set where the model has never made a call.
	PlainChat bool
}

// Summary stands for all turns before the kept ones. It never changes.
type Summary struct {
	// Inserted holds the new messages, and Carried the history's own that stay between them. Both are in order.
	Inserted []Inserted
	Carried  []Carried
	// Tokens and Chars are the size of the new messages.
	Tokens, Chars int
	// Bytes is the summary's memory.
	Bytes int

	// These go on to the next summary.
	timeline  []entry
	workspace workspace
}

// Inserted is a new message.
type Inserted struct {
	// Before is the index in the history of the message that it precedes.
	Before  int
	Message []byte
}

// Carried is a message of the history that goes out as itself.
type Carried struct {
	Index int
	Edits []codec.Edit
}

// Write returns the summary of all that the previous one covers, which may be
// nil, and of some further turns. The last message of the head has headRole.
func (w *Writer) Write(previous *Summary, turns Turns, headRole codec.Role, room Room, now Situation) *Summary {
	r := w.read(previous, turns)
	p := w.pick(r, room, now)
	s := w.layOut(p, headRole, turns.To)
	s.timeline = p.timeline
	s.workspace = p.workspace
	// The timeline and the workspace hold the texts once more, with a little around each.
	const entryBytes = 256
	s.Bytes = 2*s.Bytes + entryBytes*len(s.timeline) + p.workspace.bytes()
	return s
}

// Transcript lists all that was said and done in some turns, for a recall.
func (w *Writer) Transcript(turns Turns) string {
	flat := *w
	flat.textOnly = true
	flat.Safeguards = false // The transcript goes into a tool's result.
	return flat.renderAll(flat.read(nil, turns).timeline)
}

// Handoff summarises a whole history in about so many tokens, as one text for a new session.
func (w *Writer) Handoff(tokens int) string {
	flat := *w
	flat.textOnly = true
	flat.Recall = false
	r := flat.read(nil, Turns{To: w.History.Len()})
	// The new session gets its own rules from its client.
	r.timeline = slices.DeleteFunc(r.timeline, func(e entry) bool { return e.kind == rule && e.turn.number == 0 })
	p := flat.pick(r, Room{Free: tokens, Reserved: tokens / 2, Strict: true}, Situation{})
	return handoffIntro + flat.renderAll(p.timeline) + p.state
}
