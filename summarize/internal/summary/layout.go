package summary

import (
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/recall"
)

// layout turns a timeline into messages. It puts a short one of its own wherever
// a provider's rule on the order of roles, or a server that wants them to
// alternate, calls for it.
type layout struct {
	*Writer
	// summary is allocated apart, since it outlives the request that the Writer points into.
	summary *Summary
	// lastRole is that of the last message, and next the index of the first that may follow it.
	lastRole codec.Role
	next     int
	// blocks holds the finished blocks of the user message under way, and text its last.
	blocks []string
	text   strings.Builder
}

func (w *Writer) layOut(p *picker, headRole codec.Role, end int) *Summary {
	l := &layout{Writer: w, summary: new(Summary), lastRole: headRole}
	timeline := p.timeline
	// The server ignores all before its own summary, so ours starts after that.
	for i := range slices.IndexFunc(timeline, func(e entry) bool { return e.kind == serverSummary }) + 1 {
		if timeline[i].kind.isState() {
			l.addEntry(p, &timeline[i])
		}
	}
	l.text.WriteString(intro)
	if w.Recall {
		l.text.WriteString(recall.Explanation + "\n")
	}
	for i := range timeline {
		l.addEntry(p, &timeline[i])
	}
	l.text.WriteString(p.state + ending)
	l.flush()
	for i := range l.summary.Inserted {
		if inserted := &l.summary.Inserted[i]; inserted.Before < 0 {
			inserted.Before = end
		}
	}
	return l.summary
}

func (l *layout) addEntry(p *picker, e *entry) {
	inCarriedTurn := p.carriedTurns[e.turn.number] && e.kind != gap
	if inCarriedTurn && l.next <= e.turn.start {
		var wanted []*entry
		for i := range p.timeline {
			if other := &p.timeline[i]; other.turn == e.turn && other.kind != gap {
				wanted = append(wanted, other)
			}
		}
		messages, _ := l.carryTurn(e.turn, wanted)
		l.carry(messages...)
	}

	switch {
	case inCarriedTurn && (e.isFromModelRun() || l.carriesTurn(e)):
	case e.goesAsItself():
		if e.at.Message >= l.next {
			l.carry(l.carryMessage(e))
		}
	case e.kind == human && e.isWholeBlock && p.carriesImagesOf(e.at.Message):
	case e.kind == human:
		l.text.WriteString(e.label)
		l.blocks = append(l.blocks, l.text.String(), e.text)
		l.text.Reset()
	case e.roleName != "":
		l.flush()
		l.insert(codec.System, e.roleName, e.text)
	default:
		l.text.WriteString(l.render(e))
	}
}

// carriesImagesOf reports whether a message of the human's goes out as itself.
func (p *picker) carriesImagesOf(message int) bool {
	return slices.ContainsFunc(p.timeline, func(e entry) bool {
		return e.kind == image && e.at.Message == message && e.needsCarrying() && !p.carriesTurn(&e)
	})
}

// flush ends the user message under way, if there is one.
func (l *layout) flush() {
	if l.text.Len() > 0 {
		l.blocks = append(l.blocks, l.text.String())
		l.text.Reset()
	}
	if l.blocks != nil {
		l.insert(codec.User, "", l.blocks...)
		l.blocks = nil
	}
}

// bridge makes it legal for a message of the given role to come next.
func (l *layout) bridge(role codec.Role) {
	switch {
	case role == codec.User && l.lastRole != codec.Model && l.summary.Inserted == nil:
		l.insert(codec.Model, "", firstBridge)
	case role == codec.User && l.lastRole != codec.Model:
		l.insert(codec.Model, "", nextBridge)
	case role != codec.User && l.lastRole == codec.Model:
		l.insert(codec.User, "", nextBridge)
	}
}

func (l *layout) insert(role codec.Role, roleName string, texts ...string) {
	l.bridge(role)
	l.lastRole = role
	s := l.summary
	message := l.Dialect.Compose(role, roleName, texts...)
	s.Inserted = append(s.Inserted, Inserted{Before: -1, Message: message})
	s.Bytes += len(message)
	for _, text := range texts {
		s.Tokens += l.Scale.TextBlock(len(text))
		s.Chars += codec.CountChars(text)
	}
}

// carry adds messages of the history that belong together.
func (l *layout) carry(messages ...Carried) {
	l.flush()
	s := l.summary
	if first := l.History.Message(messages[0].Index); first.Role != codec.Aside {
		l.bridge(first.Role)
	}
	for i := len(s.Inserted) - 1; i >= 0 && s.Inserted[i].Before < 0; i-- {
		s.Inserted[i].Before = messages[0].Index
	}
	for _, c := range messages {
		s.Carried = append(s.Carried, c)
		l.next = c.Index + 1
		if role := l.History.Message(c.Index).Role; role != codec.Aside {
			l.lastRole = role
		}
	}
}
