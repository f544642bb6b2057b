package summary

import (
	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/recall"
)

// kind is what an entry of the timeline holds.
type kind uint8

const (
	gap kind = iota

	human
	// image is a message in which the human sent images or documents.
	image
	// workingFiles is what the client rebuilds in each request, such as aider's files to edit.
	workingFiles
	plan
	rule
	skill
	// template is a slash command's text.
	template
	attachedFile
	// unattributed is user-role text that may not be the human's.
	unattributed

	words
	// closing is the assistant's last words before the human spoke.
	closing
	thinking

	call
	// aside is a call that another part of the summary tells of, such as a change to the to-do list.
	aside
	failure
	// report is what a subagent or a background job came back with.
	report
	read
	// outdated stands for a read or a failure that a later one has replaced, so that its turn can still be marked as a gap.
	outdated

	// The rest are the provider's state, which goes out as itself.
	serverSummary
	stateMessage
	stateTurn
	recentMessage
	unknownMessage
)

func (k kind) isAssistants() bool { return k == words || k == closing || k == thinking }

func (k kind) isState() bool { return k >= serverSummary }

// isDetail reports whether another entry tells of the same event, so that leaving this one out makes no gap.
func (k kind) isDetail() bool {
	return k == thinking || k == aside || k == failure || k == report || k == read || k == outdated
}

// turn locates one turn in the history.
type turn struct {
	number int
	// start is the index of its first message.
	start  int
	anchor recall.Anchor
}

// entry is one thing that was said or done.
type entry struct {
	kind kind
	turn turn
	at   codec.BlockRef
	// label says who spoke. For a call it is the tool, and text is the subject.
	label, text string
	// pointer names the whole text, for the notice that stands where some of it is left out.
	pointer string
	// key is equal for entries of which only the latest holds, and else empty.
	key string
	// call locates the call that the label tells of, so that the call needs no line of its own.
	call codec.BlockRef
	// roleName is set on a system message, which goes out as one.
	roleName string

	// inResult is set where the text is a tool's, and goes out only inside its real result.
	// An empty text then stands for the whole output.
	inResult bool
	// inTail is set where that text follows the tool's output.
	inTail bool
	// isWholeBlock is set on the human's words where their block holds nothing else.
	isWholeBlock bool
	// isMode is set on a rule that a later one can end or replace.
	isMode bool
	// shortened is set once the text is only a first line.
	shortened bool

	// These describe a call. Its output is there only if that is short.
	outcome agents.Outcome
	output  string
	job     string
	// repeats counts the equal calls just before it that it stands for too.
	repeats int
	// command is the one whose failure the entry shows, and mended is set once that has been run again.
	command string
	mended  bool
	// paths lists the files that a read shows, and staleNote says that one has changed since.
	paths     []string
	staleNote string
	// chars is the length of a read.
	chars int
	// lastTurn is the number of the turn at which a gap ends.
	lastTurn int
	// isPartial is set on a gap if some of its first turn is shown.
	isPartial bool
	// endsCommand is set on a report that says only how a background command ended.
	endsCommand bool

	// picked is set while a summary is written, on the entries that it will have.
	picked bool
}

// needsCarrying reports whether the entry can go out only as messages of the history.
func (e *entry) needsCarrying() bool { return e.inResult || e.kind == image && !e.shortened }

// goesAsItself reports whether the entry needs carrying or is the provider's state, and so has no text in the summary.
func (e *entry) goesAsItself() bool { return e.needsCarrying() || e.kind.isState() }

// isFromModelRun reports whether the entry is shown in any case where its turn is carried.
func (e *entry) isFromModelRun() bool {
	return e.kind.isAssistants() || e.kind == call
}
