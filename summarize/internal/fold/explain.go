package fold

import (
	"cmp"
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

// Cause says why a cut came when it did.
type Cause string

// The causes.
const (
	// CauseBudget is a request past its budget.
	CauseBudget Cause = "budget"
	// CausePrompt is a new task that would probably pass the budget in mid-round.
	CausePrompt Cause = "prompt"
	// CauseCold is a cache that was probably gone, so that the cut cost little.
	CauseCold Cause = "cold"
	// CausePays is old text that has cost more to keep than the cut costs.
	CausePays Cause = "pays"
	// CauseRefused is a request that the provider found too large.
	CauseRefused Cause = "refused"
	// CauseAlways is the setting that trims whenever a rule is due.
	CauseAlways Cause = "always"
)

// maxItems bounds an explanation, whatever the size of the cut.
const maxItems = 50

// Explanation tells why a cut was made and what it took. Its sizes are
// estimated tokens. It never changes, and it shares no memory with a request.
type Explanation struct {
	Cause Cause `json:"cause"`
	// Before and After are the request's size without the cut and with it.
	Before int `json:"before"`
	After  int `json:"after"`
	// Turns counts the turns that the summary newly stands for.
	Turns int `json:"turns,omitempty"`
	// Results counts the tool results that the cut removed or shortened, and
	// ResultTokens is what they lost. ThinkingTokens is what the model's thinking
	// lost, and OtherTokens what prompts, replies and calls did.
	Results        int `json:"results"`
	ResultTokens   int `json:"result_tokens"`
	ThinkingTokens int `json:"thinking_tokens"`
	OtherTokens    int `json:"other_tokens"`
	// Items lists those results, or the largest of very many. It is prompt
	// text: no file, log or metric may get it, and no reader but the session's owner.
	Items []Item `json:"items,omitempty"`
}

// Item is a tool result that a cut removed or shortened.
type Item struct {
	Tool    string `json:"tool"`
	Subject string `json:"subject"`
	Before  int    `json:"before"`
	After   int    `json:"after"`
	Rule    string `json:"rule"`
	// Reference brings the whole text back, through `cliff recall`.
	Reference string `json:"reference,omitempty"`
}

// Explanation describes the cut made at the end of the request, and is nil if there is none.
func (s *State) Explanation() *Explanation { return s.last.explanation }

// Bytes is the explanation's memory.
func (e *Explanation) Bytes() int {
	if e == nil {
		return 0
	}
	bytes := sizeOf[Explanation]() + cap(e.Items)*sizeOf[Item]()
	for _, item := range e.Items {
		bytes += len(item.Tool) + len(item.Subject) + len(item.Reference)
	}
	return bytes
}

// uncut is the request as it was before a cut that is to be explained.
type uncut struct {
	cause     Cause
	tokens    int
	live      []liveMessage
	firstKept int
	// rules holds the rule by which a trim shortened each result.
	rules map[codec.BlockRef]settings.Rule
}

// beginCut notes the state that a cut starts from. Only a cut at the request's
// end is news: the earlier ones were explained when their requests came.
func (f *fold) beginCut(cause Cause) {
	if f.next < f.history.Len() {
		return
	}
	if f.uncut == nil {
		f.uncut = &uncut{tokens: f.tokens, live: slices.Clone(f.live), firstKept: f.firstKept, rules: map[codec.BlockRef]settings.Rule{}}
	}
	f.uncut.cause = cause
}

func (f *fold) noteRule(at codec.BlockRef, rule settings.Rule) {
	if f.uncut != nil {
		f.uncut.rules[at] = rule
	}
}

// causeOfChoice is the cause of a cut that the budget did not ask for.
func (f *fold) causeOfChoice() Cause {
	if f.probablyCold() {
		return CauseCold
	}
	return CausePays
}

// causeOfNeed is the cause of a cut for which a compaction is due.
func (f *fold) causeOfNeed() Cause {
	switch {
	case f.mustCompact:
		return CauseRefused
	case f.overLimit():
		return CauseBudget
	}
	return CausePrompt
}

// shrunkBlock is a block that goes out smaller after the cut, or not at all.
type shrunkBlock struct {
	at            codec.BlockRef
	before, after int
}

// explainCut compares what goes out now with what would have without the cut,
// so that it holds for any way in which a cut takes text.
func (f *fold) explainCut() *Explanation {
	if f.uncut == nil || f.last.cut == NoCut {
		return nil
	}
	e := &Explanation{Cause: f.uncut.cause, Before: f.uncut.tokens, After: f.tokens}
	e.Turns = f.firstTurn(f.live[f.firstKept:]) - f.firstTurn(f.uncut.live[f.uncut.firstKept:])
	var results []shrunkBlock
	for _, shrunk := range f.shrunkBlocks() {
		lost := shrunk.before - shrunk.after
		kind := f.block(shrunk.at).Kind
		_, trimmed := f.uncut.rules[shrunk.at]
		switch {
		case kind == codec.Result || trimmed:
			results = append(results, shrunk)
			e.ResultTokens += lost
		case kind == codec.Thinking:
			e.ThinkingTokens += lost
		default:
			e.OtherTokens += lost
		}
	}
	e.Results = len(results)
	slices.SortStableFunc(results, func(a, b shrunkBlock) int { return cmp.Compare(b.before-b.after, a.before-a.after) })
	for _, shrunk := range results[:min(len(results), maxItems)] {
		e.Items = append(e.Items, f.item(shrunk))
	}
	return e
}

func (f *fold) firstTurn(kept []liveMessage) int {
	if len(kept) == 0 {
		return f.turn + 1
	}
	return kept[0].turn
}

func (f *fold) shrunkBlocks() (shrunk []shrunkBlock) {
	for i := range f.uncut.live {
		was := &f.uncut.live[i]
		now := f.liveMessage(was.index)
		if now != nil && now.tokens == was.tokens {
			continue
		}
		for j := range f.history.Message(was.index).Blocks {
			b := shrunkBlock{at: codec.BlockRef{Message: was.index, Block: j}, before: f.blockTokens(was, j)}
			if now != nil {
				b.after = f.blockTokens(now, j)
			}
			if b.after < b.before {
				shrunk = append(shrunk, b)
			}
		}
	}
	return shrunk
}

// blockTokens is the size of one block of a message as it goes out.
func (f *fold) blockTokens(m *liveMessage, block int) int {
	b := f.block(codec.BlockRef{Message: m.index, Block: block})
	if edit := m.editOf(block); edit != nil {
		return f.scale.Edited(b, edit)
	}
	return f.scale.Block(b)
}

func (f *fold) item(shrunk shrunkBlock) Item {
	const subjectChars = 120
	rule, trimmed := f.uncut.rules[shrunk.at]
	if !trimmed || shrunk.after == 0 {
		rule = settings.RuleCompact
	}
	item := Item{Before: shrunk.before, After: shrunk.after, Rule: rule.String()}
	call, _ := f.callFor(shrunk.at)
	if call.Block != agents.UnknownCall.Block {
		// The copies keep a short text from holding on to a long one.
		item.Tool = strings.Clone(textutil.Label(call.Name))
		item.Subject = strings.Clone(textutil.OneLine(textutil.Clip(call.Subject(), subjectChars)))
	}
	// A stub's own text is of no use to anybody.
	if result := call.Result(f.block(shrunk.at)); !result.Unchanged {
		item.Reference = strings.TrimPrefix(recall.To(result.Output).String(), recall.Keyword)
	}
	return item
}
