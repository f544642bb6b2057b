package codec

import (
	"bytes"
	"strings"
)

// Responses is OpenAI's Responses API.
var Responses = &Dialect{
	Name:        "responses",
	LateResults: true,
	paths:       []endpoint{{"/responses", Generate}, {"/responses/input_tokens", CountTokens}, {"/responses/compact", ClientCompaction}},
	history:     "input",
	read:        readResponses,
	onServer: func(_ *Reader, key string, _ Span) bool {
		return key == "previous_response_id" || key == "conversation"
	},
	textBlock:      frame{`{"type":"input_text","text":`, `}`},
	modelTextBlock: frame{`{"type":"output_text","text":`, `}`},
	messageStart:   `{"type":"message","role":`,
	modelKey:       "model",
	systemKey:      "instructions",
	toolKeys:       []string{"tools"},
	reply: replyFormat{
		signal:             responsesSignal,
		usageField:         responsesUsageField,
		inputIncludesCache: true,
		failsInStream:      true,
	},
	errorBody: errorFormat{serverType: "server_error"},
}

func readResponses(r *Reader, o *value) error {
	m := &r.message
	kind := r.field(o, "type")
	switch {
	case kind == "item_reference", kind == "" && !r.present(o.get("role")) && r.present(o.get("id")):
		return ErrServerHistory
	case kind == "message", kind == "":
		m.Role = r.role(o)
		r.content(o.get("content"), (*Reader).plainBlock)
	case kind == "reasoning":
		m.Role = Model
		responsesReasoning(r, o)
	case kind == "shell_call_output" && r.is(o.get("output"), '['):
		responsesShellOutput(r, o)
	case strings.HasSuffix(kind, "_call_output"):
		responsesOutput(r, kind, o)
	case strings.HasSuffix(kind, "_call") && r.present(o.get("call_id")), kind == "program", kind == "mcp_approval_request":
		m.Role = Model
		responsesCall(r, kind, o)
	default:
		responsesOther(r, kind, o)
	}
	return nil
}

func responsesReasoning(r *Reader, o *value) {
	var texts []string
	for _, key := range [...]string{"summary", "content"} {
		for part := range o.get(key).each {
			texts = append(texts, r.field(part, "text"))
		}
	}
	r.add(Block{Kind: Thinking, Text: strings.Join(texts, "\n"), EncryptedBytes: len(r.field(o, "encrypted_content")), span: o.Span})
}

// responsesID is what pairs a call with its output. Local shell outputs and
// approval requests put it in "id".
func responsesID(r *Reader, o *value) string {
	id := r.field(o, "call_id")
	if id != "" {
		return id
	}
	return r.field(o, "id")
}

func responsesCall(r *Reader, kind string, o *value) {
	name := r.field(o, "name")
	if name == "" {
		name = strings.TrimSuffix(kind, "_call")
	}
	var arguments *value
	for _, key := range [...]string{"arguments", "input", "action", "actions", "operation", "code"} {
		arguments = o.get(key)
		if r.present(arguments) {
			break
		}
	}
	r.call(responsesID(r, o), name, arguments)
	if kind == "program" {
		r.message.OpenedCalls++
	}
}

func responsesOutput(r *Reader, kind string, o *value) {
	b := r.result(responsesID(r, o), o.get("output"))
	b.Failed = r.field(o, "status") == "failed"
	if kind == "computer_call_output" && len(b.Media) == 0 {
		r.media = append(r.media, Media{}) // a screenshot by file id or URL
		b.Media = r.media[len(r.media)-1:]
	}
}

// responsesShellOutput reads each stream as a result of its own, so that an
// edit leaves the output's shape alone.
func responsesShellOutput(r *Reader, o *value) {
	id := responsesID(r, o)
	first := len(r.blocks)
	for run := range o.get("output").each {
		outcome := run.get("outcome")
		failed := r.field(outcome, "type") == "timeout" || r.present(outcome.get("exit_code")) && !r.is(outcome.get("exit_code"), '0')
		for _, stream := range [...]*value{run.get("stdout"), run.get("stderr")} {
			continued := len(r.blocks) > first
			if !continued || stream.Len() > len(`""`) {
				b := r.result(id, stream)
				b.Failed = failed
				b.Continued = continued
			}
		}
	}
	if len(r.blocks) == first {
		r.result(id, absent)
	}
}

func responsesOther(r *Reader, kind string, o *value) {
	m := &r.message
	b := r.add(Block{Kind: Other, Name: kind})
	r.unread(b, o)
	switch kind {
	case "compaction", "compaction_summary":
		m.Compaction = true
		m.Carry = CarryAlone
	case "additional_tools":
		m.Carry = CarryAlone
		m.Tools = r.tools(o.get("tools"))
	case "configuration_update":
		m.Carry = CarryAlone
	case "agent_message":
		m.Carry = CarryRecent
	case "compaction_trigger":
	case "mcp_approval_response":
		b.Kind = Result
		b.ID = r.field(o, "approval_request_id")
	case "mcp_list_tools":
		m.Role = Model
		m.Carry = CarryTurn
	case "tool_search_output":
		m.Carry = CarryTurn
		if r.field(o, "execution") == "server" {
			m.Role = Model
		}
	case "program_output":
		m.Role = Aside
		m.OpenedCalls = -1
	default:
		m.Role = Aside
		if strings.HasSuffix(kind, "_call") { // a tool that the server ran
			m.Role = Model
		} else if !r.present(o.get("call_id")) {
			m.Carry = CarryIfRoom
		}
	}
}

func responsesSignal(path, text []byte) signal {
	switch string(path) {
	case ".type":
		return responsesEventSignal(text)
	case ".status", ".response.status":
		if string(text) == "failed" {
			return errorSignal
		}
	}
	return noSignal
}

func responsesEventSignal(eventType []byte) signal {
	switch string(eventType) {
	case "response.created", "response.queued", "response.in_progress", "response.metadata":
		return noSignal
	case "error", "response.failed":
		return errorSignal
	case "response.completed", "response.incomplete", "response.done":
		return closeSignal
	}
	switch {
	case !bytes.HasPrefix(eventType, []byte("response.")): // keep-alives and notes on rate limits
		return noSignal
	case bytes.HasSuffix(eventType, []byte(".delta")):
		return deltaSignal
	}
	return outputSignal
}

func responsesUsageField(u *Usage, path []byte) *int {
	// A stream's closing event has its counts one level down.
	switch string(bytes.TrimPrefix(path, []byte(".response"))) {
	case ".usage.input_tokens":
		return &u.Input
	case ".usage.output_tokens":
		return &u.Output
	case ".usage.input_tokens_details.cached_tokens":
		return &u.CacheRead
	case ".usage.input_tokens_details.cache_write_tokens":
		return &u.CacheWrite
	}
	return nil
}
