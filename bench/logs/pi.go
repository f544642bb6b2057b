package logs

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

var piBookkeeping = []string{"custom", "label", "model_change", "session_info", "thinking_level_change"}

// piLog reads pi's log: a tree of entries, whose messages are in no
// provider's dialect. Version 1 had no ids, and counted lines in their place.
type piLog struct {
	*place
	log  Log
	tree tree[piEntry]
}

type piEntry struct {
	// message has the role user, assistant or toolResult, or is nil.
	message record
	origin
	// compaction is set where message is a summary.
	compaction *piCompaction
}

// piCompaction names the first of the earlier entries that follow the summary.
type piCompaction struct {
	firstKeptID    string
	firstKeptIndex int
}

func (e *piEntry) isReply() bool { return e.message.text("role") == "assistant" }

func (p *piLog) add(rec record) {
	e := piEntry{origin: origin{stamp: rec.stamp("id", "timestamp", "message", "summary"), time: rec.time()}}
	switch kind := rec.text("type"); kind {
	case "session":
		p.log = Log{ID: rec.text("id"), Project: rec.text("cwd"), Start: rec.time()}
		p.tree.add(link[piEntry]{isRoot: true})
		return
	case "message":
		message := rec.child("message")
		e.message = p.readMessage(message)
		e.usage = piUsage(message.child("usage"))
	case "custom_message":
		e.message = p.readMessage(wire.Set(rec, "role", wire.JSON("custom")))
	case "branch_summary":
		e.message = piUser("The following is a summary of a branch:\n\n<summary>\n" + rec.text("summary") + "</summary>")
	case "compaction":
		p.skip(Compacted, "")
		e.compaction = &piCompaction{rec.text("firstKeptEntryId"), cmp.Or(rec.number("firstKeptEntryIndex"), math.MaxInt)}
		e.message = piUser("The conversation history before this point was compacted into the following summary:\n\n<summary>\n" + rec.text("summary") + "\n</summary>")
	default:
		p.skipRecord(kind, piBookkeeping)
	}
	p.tree.add(linkOf(rec, "id", "parentId", e))
}

func piUsage(usage record) codec.Usage {
	return codec.Usage{
		Input: usage.tokens("input"), CacheRead: usage.tokens("cacheRead"),
		CacheWrite: usage.tokens("cacheWrite"), Output: usage.tokens("output"),
	}
}

func piUser(text string) record { return object(wire.Spell("role", "user", "content", text)) }

// readMessage copies what pi would send of a message.
func (p *piLog) readMessage(m record) record {
	switch role := m.text("role"); {
	case role == "assistant" && slices.Contains([]string{"error", "aborted"}, m.text("stopReason")):
		p.skip(Failed, "")
	case role == "bashExecution" && m.flag("excludeFromContext"):
		p.skip(Bookkeeping, role)
	case role == "bashExecution":
		return piUser("Ran `" + m.text("command") + "`\n```\n" + m.text("output") + "\n```")
	case role == "system":
		p.skip(Bookkeeping, role) // piPrompt stands in for it
	case !m.has("content"):
		p.skip(Malformed, cmp.Or(role, "message"))
	case role == "user" || role == "custom" || role == "hookMessage":
		return object(wire.Spell("role", "user", "content", m.raw("content")))
	case role == "assistant" || role == "toolResult":
		return object(wire.Object(wire.Set(m, "details", nil)...))
	default:
		p.skip(Unknown, role)
	}
	return nil
}

func (p *piLog) logs() []*Log {
	p.log.Source = Pi
	p.tree.grow(p.place)
	for _, b := range p.tree.branches(func(e *piEntry) bool { return e.message != nil }) {
		var said, stretch []int
		carried := 0
		for _, i := range b.all {
			switch e := &p.tree.nodes[i].value; {
			case !b.live[i] && e.isReply():
				p.skip(Rewound, "")
			case !b.live[i] || e.message == nil:
			case e.compaction != nil:
				p.addPart(stretch, carried)
				firstKept, named := p.tree.byID[e.compaction.firstKeptID]
				if !named {
					firstKept = e.compaction.firstKeptIndex
				}
				from, _ := slices.BinarySearch(said, firstKept)
				stretch = append([]int{i}, said[from:]...)
				carried = len(stretch)
			default:
				said = append(said, i)
				stretch = append(stretch, i)
			}
		}
		p.addPart(stretch, carried)
	}
	return []*Log{&p.log}
}

func (p *piLog) addPart(entries []int, carried int) {
	models, apis := votes{}, map[string]string{}
	for _, i := range entries[carried:] {
		if e := &p.tree.nodes[i].value; e.isReply() {
			models[e.message.text("model")]++
			apis[e.message.text("model")] = e.message.text("api")
		}
	}
	if len(models) == 0 {
		return
	}
	model := models.winner(p.place)
	d := chatDialect
	if api := apis[model]; strings.HasSuffix(api, "responses") {
		d = responsesDialect
	} else if strings.HasPrefix(api, "anthropic") || strings.HasPrefix(api, "bedrock") {
		d = anthropicDialect
	}

	var h history
	if d == chatDialect {
		h.push(wire.Spell("role", "system", "content", piPrompt()), origin{})
	}
	for n := 0; n < len(entries); {
		// The results of one reply are spelled together.
		run := []record{p.tree.nodes[entries[n]].value.message}
		for n++; n < len(entries) && isPiResult(run[0]) && isPiResult(p.tree.nodes[entries[n]].value.message); n++ {
			run = append(run, p.tree.nodes[entries[n]].value.message)
		}
		for _, message := range d.spell(run, model) {
			h.push(message, p.tree.nodes[entries[n-1]].value.origin)
		}
		if n <= carried {
			h.carried = len(h.messages)
		}
	}
	part := h.answered(d.Dialect, model, p.place)
	part.OwnPrompt = true
	part.AfterSummary = carried > 0
	if d.promptField != "" {
		part.Session = part.With(d.promptField, piPrompt())
	}
	p.log.Parts = append(p.log.Parts, part)
}

// piPrompt is about as long as pi's own prompt and tools, a tenth of the standard one.
func piPrompt() string {
	return strings.Repeat("This stands in for pi's instructions and tools.\n", 125)
}

func isPiResult(m record) bool { return m.text("role") == "toolResult" }

// piBlocks returns a message's blocks, without those of empty text.
func piBlocks(m record) (blocks []record) {
	for _, raw := range wire.Blocks(m.raw("content")) {
		if b := object(raw); !isEmptyText(b) {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

func piArguments(call record) json.RawMessage {
	if call.child("arguments") == nil {
		return json.RawMessage("{}")
	}
	return call.raw("arguments")
}
