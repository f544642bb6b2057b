package codec

import "strings"

// Anthropic is the Messages API.
var Anthropic = &Dialect{
	Name:          "anthropic",
	Breakpoints:   true,
	LooseThinking: true,
	paths:         []endpoint{{"/messages", Generate}, {"/messages/count_tokens", CountTokens}},
	history:       "messages",
	read:          readAnthropic,
	onServer: func(r *Reader, key string, v Span) bool {
		return key == "thread" && r.field(r.parse(v.Start), "type") == "continue"
	},
	textBlock:   frame{`{"type":"text","text":`, `}`},
	userMessage: frame{`{"role":"user","content":[{"type":"text","text":`, `}]}`},
}

func readAnthropic(r *Reader, o *value) error {
	r.message.Role = r.role(o)
	r.message.OneTurnOnly = r.field(o, "clear_at") == "next_user_message"
	if r.present(o.get("output_config")) {
		r.carry(CarryAlone)
	}
	r.content(o.get("content"), anthropicBlock)
	return nil
}

func anthropicBlock(r *Reader, o *value) {
	kind := r.field(o, "type")
	switch kind {
	case "thinking":
		r.add(Block{Kind: Thinking, Text: r.field(o, "thinking"), EncryptedBytes: len(r.field(o, "signature")), span: o.Span})
	case "redacted_thinking":
		r.add(Block{Kind: Thinking, EncryptedBytes: len(r.field(o, "data")), span: o.Span})
	case "server_tool_use", "mcp_tool_use":
		r.message.OpenedCalls++
		fallthrough
	case "tool_use":
		r.call(r.field(o, "id"), r.field(o, "name"), o.get("input"))
	case "tool_result":
		r.result(r.field(o, "tool_use_id"), o.get("content")).Failed = r.is(o.get("is_error"), 't')
	default:
		r.plainBlock(o)
	}

	switch kind {
	case "tool_addition", "tool_removal":
		r.carry(CarryAlone)
	case "compaction":
		r.message.Compaction = true
		fallthrough
	case "tool_reference", "tool_search_tool_result", "mcp_tool_listing", "container_upload":
		r.carry(CarryTurn)
	}
	if strings.HasSuffix(kind, "_tool_result") {
		r.message.OpenedCalls--
	}
}
