package replay

import (
	"cmp"
	"slices"
	"strings"

	"cliffproxy/bench/logs"
	"cliffproxy/bench/measure"
	"cliffproxy/bench/wire"
	"cliffproxy/summarize"
)

// ownCompaction stands in a rule's place where the agent replaced its history itself.
const ownCompaction = "agent"

var proxyCompaction = summarize.RuleCompact.String()

// holder is a block that holds the text, with the role of its message.
type holder struct {
	*wire.Block
	role string
}

// holderIn returns the message's last block that holds a text.
func holderIn(m *wire.Message, text string) *holder {
	holds := func(s string) bool { return strings.Contains(s, text) }
	for i := range slices.Backward(m.Blocks) {
		if b := &m.Blocks[i]; holds(b.Text) || slices.ContainsFunc(b.Values, holds) {
			return &holder{b, m.Role}
		}
	}
	return nil
}

func holdsAnywhere(l *logs.Log, text string) bool {
	for _, part := range l.Parts {
		for _, raw := range slices.Concat(part.Messages, part.Unanswered) {
			if holderIn(wire.ParseMessage(part.Dialect, raw), text) != nil {
				return true
			}
		}
	}
	return false
}

// follower watches one text through the requests of one session.
type follower struct {
	*finding
	text string
	// holders is a memo by the messages' hashes, since each request repeats most of the last.
	holders map[uint64]*holder
	// turn is the number of the latest request, and shown what held the text in it, if anything did.
	turn  int
	shown *holder
	err   error
}

// stretch is a part of the log, as far as it has been replayed.
type stretch struct {
	*logs.Part
	fold       *measure.Fold
	boundaries []int
	// read counts the messages that have been looked at. Of those, newest is
	// the last to hold the text, and newestTurn the first request that had it.
	read       int
	newest     *holder
	newestTurn int
	// calls holds the tool and the first request of each call, by its id.
	calls map[string]madeCall
	// before is the fold's report on the request before.
	before summarize.Report
}

type madeCall struct {
	tool string
	turn int
}

// follow replays a session, and notes each turn at which a text comes or goes.
func (p plan) follow(l *logs.Log, text string) (*finding, error) {
	f := &follower{finding: newFinding(l), text: text, holders: map[uint64]*holder{}}
	for _, part := range l.Parts {
		if part.Turns() == 0 {
			continue
		}
		proxy := p.newProxy(l, part, p.settingsFor(part.Model())[0])
		s := &stretch{Part: part, fold: &proxy.fold, boundaries: part.Boundaries(), calls: map[string]madeCall{}}
		_, err := measure.NewReplayer(part.Session).Replay(proxy, p.options(part, func(step *measure.Step) { f.see(s, step) }))
		if err = cmp.Or(err, f.err); err != nil {
			return nil, err
		}
	}
	f.InView = f.shown != nil
	return f.finding, nil
}

func (f *follower) see(s *stretch, step *measure.Step) {
	f.turn++
	isNew := s.readUpTo(step.Turn, f.text)
	shown := f.lastHolder(step.Request.Messages)
	switch {
	case shown != nil && f.shown == nil:
		c := change{Turn: f.turn, Event: arrived, Place: s.describe(shown)}
		if slices.ContainsFunc(f.Changes, func(c change) bool { return c.Event == arrived }) {
			c.Event = returned
		}
		f.Changes = append(f.Changes, c)
	case shown == nil && f.shown != nil:
		f.noteLoss(s, step, left, f.shown)
	case shown == nil && isNew:
		f.noteLoss(s, step, withheld, s.newest)
	}
	f.shown = shown
	s.before = step.Fold
}

// readUpTo reads the history up to a request, and reports whether what it read holds the text.
func (s *stretch) readUpTo(request int, text string) (holds bool) {
	for ; s.read < s.boundaries[request]; s.read++ {
		m := wire.ParseMessage(s.Dialect, s.Messages[s.read])
		firstRequest, _ := slices.BinarySearch(s.boundaries, s.read+1)
		for _, b := range m.Blocks {
			if b.Kind == wire.Call {
				s.calls[b.CallID] = madeCall{cmp.Or(b.Name, b.Type), firstRequest}
			}
		}
		if h := holderIn(m, text); h != nil {
			s.newest = h
			s.newestTurn = firstRequest
			holds = true
		}
	}
	return holds
}

func (f *follower) lastHolder(messages []*wire.Message) *holder {
	for _, m := range slices.Backward(messages) {
		h, known := f.holders[m.Hash]
		if !known {
			h = holderIn(m, f.text)
			f.holders[m.Hash] = h
		}
		if h != nil {
			return h
		}
	}
	return nil
}

func (f *follower) noteLoss(s *stretch, step *measure.Step, e event, from *holder) {
	c := change{Turn: f.turn, Event: e, Place: s.describe(from), Rule: ownCompaction}
	// Unless the agent has dropped the text from its history, the proxy removed it.
	if s.newest != nil {
		c.Rule = s.rule(step, from, f.text).String()
		way, err := s.fold.Engine.ReferencesTo(s.Dialect, step.Original, step.Sent, &s.fold.Settings, f.text)
		c.Recall = way
		f.err = cmp.Or(f.err, err)
	} else {
		c.Place = "the history"
	}
	f.Changes = append(f.Changes, c)
}

// describe names what holds the text.
func (s *stretch) describe(h *holder) string {
	switch {
	case h.Kind == wire.Result:
		return "a result of " + cmp.Or(s.calls[h.CallID].tool, "a tool")
	case h.Kind == wire.Call:
		return "a call of " + cmp.Or(h.Name, h.Type)
	case h.Kind == wire.Thinking:
		return "the model's thinking"
	case h.role == "assistant":
		return "the model's message"
	}
	return "a " + cmp.Or(h.role, h.Type) + " message"
}

// supersededNotice starts what the proxy puts in the place of a superseded result.
const supersededNotice = "[removed, since the same call was made again"

// rule works out which rule took the text out of a block. The fold reports only
// which rules removed anything, so this goes on by what became of the block.
func (s *stretch) rule(step *measure.Step, from *holder, text string) summarize.Rule {
	var active summarize.RuleSet
	for rule := range summarize.NumRules {
		if step.Fold.Removed[rule] > s.before.Removed[rule] {
			active = active.With(rule)
		}
	}
	now := resultOf(step.Request, from.CallID)
	isResult := from.Kind == wire.Result && now != nil
	// An agent with no tool calls has its commands' output in user messages.
	isTextOutput := from.Kind == wire.Text && step.Fold.Cut != summarize.Compaction
	switch {
	case from.Kind == wire.Thinking && active.Has(summarize.RuleThinking):
		return summarize.RuleThinking
	case !isResult && !isTextOutput:
		return summarize.RuleCompact
	case isResult && strings.HasPrefix(now.Text, supersededNotice):
		return summarize.RuleSuperseded
	}
	if rule, found := summarize.RuleThatDrops(active, from.Text, text); found {
		return rule
	}

	age := step.Turn - s.newestTurn
	if isResult {
		age = step.Turn - s.calls[from.CallID].turn
	}
	switch {
	case age == 0 && active.Has(summarize.RuleLongOutput):
		return summarize.RuleLongOutput
	case age > s.fold.Settings.StaleAge && active.Has(summarize.RuleStale):
		return summarize.RuleStale
	case age > s.fold.Settings.CapAge && active.Has(summarize.RuleCap):
		return summarize.RuleCap
	case !isResult && active.Has(summarize.RuleSuperseded):
		return summarize.RuleSuperseded
	}
	return summarize.RuleCompact
}

// resultOf returns the latest result of a call, or nil.
func resultOf(q *wire.Request, callID string) *wire.Block {
	for _, m := range slices.Backward(q.Messages) {
		if i := slices.IndexFunc(m.Blocks, func(b wire.Block) bool { return b.Kind == wire.Result && b.CallID == callID }); i >= 0 {
			return &m.Blocks[i]
		}
	}
	return nil
}
