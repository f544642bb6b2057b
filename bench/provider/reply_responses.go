package provider

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
)

const (
	summaryPart = `{"type":"summary_text","text":%s}`
	outputPart  = `{"type":"output_text","text":%s,"annotations":[]}`
)

// item is one output item, with what it takes to stream it.
type item struct {
	id string
	// spell gives the item's JSON around its text, or around its part if it has one.
	spell func(status, inner string) string
	text  string
	// The text's events are named after textEvent, and hold all of it under textKey.
	textEvent, textKey string
	// A part is announced by events named after partEvent, and numbered by partKey.
	part, partEvent, partKey string
}

func (it *item) whole() string {
	if it.part == "" {
		return it.spell("completed", string(quote(it.text)))
	}
	return it.spell("completed", fmt.Sprintf(it.part, quote(it.text)))
}

// compactionItem answers a history that ends in a compaction_trigger. It holds the reply's text, encoded.
func (a *answer) compactionItem() *item {
	it := &item{id: a.id("cmp", 0)}
	it.spell = func(_, _ string) string {
		return fmt.Sprintf(`{"id":%q,"type":"compaction","encrypted_content":%q}`, it.id, base64.StdEncoding.EncodeToString([]byte(a.Text)))
	}
	return it
}

func (a *answer) items() []*item {
	if history := a.request.Messages; len(history) > 0 && history[len(history)-1].Type == "compaction_trigger" {
		return []*item{a.compactionItem()}
	}
	var items []*item
	if a.Thinking != "" {
		it := &item{
			id: a.id("rs", 0), text: a.Thinking, textEvent: "reasoning_summary_text", textKey: "text",
			part: summaryPart, partEvent: "reasoning_summary_part", partKey: "summary_index",
		}
		it.spell = func(_, part string) string {
			return fmt.Sprintf(`{"id":%q,"type":"reasoning","summary":[%s],"encrypted_content":%q}`, it.id, part, a.signature)
		}
		items = append(items, it)
	}
	if a.Text != "" {
		it := &item{
			id: a.id("msg", 0), text: a.Text, textEvent: "output_text", textKey: "text",
			part: outputPart, partEvent: "content_part", partKey: "content_index",
		}
		it.spell = func(status, part string) string {
			return fmt.Sprintf(`{"id":%q,"type":"message","role":"assistant","status":%q,"content":[%s]}`, it.id, status, part)
		}
		items = append(items, it)
	}
	for n, call := range a.Calls {
		it := &item{id: a.id("fc", n), text: call.arguments(), textEvent: "function_call_arguments", textKey: "arguments"}
		itemType := "function_call"
		if call.Custom {
			it = &item{id: a.id("ctc", n), text: call.Input, textEvent: "custom_tool_call_input", textKey: "input"}
			itemType = "custom_tool_call"
		}
		it.spell = func(status, text string) string {
			return fmt.Sprintf(`{"id":%q,"type":%q,"status":%q,"call_id":%q,"name":%s,%q:%s}`,
				it.id, itemType, status, a.callID("call", n), quote(call.Name), it.textKey, text)
		}
		items = append(items, it)
	}
	return items
}

func (a *answer) response() string {
	var output []string
	for _, it := range a.items() {
		output = append(output, it.whole())
	}
	return responseWith(a.request, "completed", strings.Join(output, ","), a.responseUsage())
}

func responseWith(q *Request, status, output, more string) string {
	return fmt.Sprintf(`{"id":"resp_%06d","object":"response","created_at":%d,"status":%q,"model":%s,"output":[%s]%s}`,
		q.Number, created, status, quote(q.Model), output, more)
}

func (a *answer) responseUsage() string {
	u := a.usage
	return fmt.Sprintf(`,"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		u.Prompt(), u.CacheRead, u.Output, u.Prompt()+u.Output)
}

func beginResponse(e *events, q *Request) {
	e.send("response.created", `"response":%s`, responseWith(q, "in_progress", "", ""))
	e.send("response.in_progress", `"response":%s`, responseWith(q, "in_progress", "", ""))
}

func (a *answer) streamResponse(e *events) {
	beginResponse(e, a.request)
	for index, it := range a.items() {
		place := fmt.Sprintf(`"item_id":%q,"output_index":%d`, it.id, index)
		empty := `""`
		if it.part != "" {
			place = fmt.Sprintf(`%s,%q:0`, place, it.partKey)
			empty = ""
		}
		e.send("response.output_item.added", `"output_index":%d,"item":%s`, index, it.spell("in_progress", empty))
		if it.part != "" {
			e.send("response."+it.partEvent+".added", `%s,"part":`+it.part, place, `""`)
		}
		for _, delta := range deltas(it.text) {
			e.send("response."+it.textEvent+".delta", `%s,"delta":%s`, place, delta)
		}
		if it.textEvent != "" {
			e.send("response."+it.textEvent+".done", `%s,%q:%s`, place, it.textKey, quote(it.text))
		}
		if it.part != "" {
			e.send("response."+it.partEvent+".done", `%s,"part":`+it.part, place, quote(it.text))
		}
		e.send("response.output_item.done", `"output_index":%d,"item":%s`, index, it.whole())
	}
	e.send("response.completed", `"response":%s`, a.response())
}

// failResponse refuses inside a 200, as Responses streams do with an overflow.
func failResponse(w http.ResponseWriter, q *Request, code string, message []byte) {
	e := newEvents(w, q.Dialect)
	beginResponse(e, q)
	e.send("response.failed", `"response":%s`, responseWith(q, "failed", "", fmt.Sprintf(`,"error":{"code":%s,"message":%s}`, code, message)))
}

func writeCompaction(w http.ResponseWriter, q *Request) {
	a := newAnswer(q, Reply{Thinking: "What the conversation held."})
	writeJSON(w, http.StatusOK, `{"id":"resp_%06d","object":"response.compaction","created_at":%d,"output":[{"id":%q,"type":"compaction","encrypted_content":%q}]%s}`,
		q.Number, created, a.id("cmp", 0), a.signature, a.responseUsage())
}
