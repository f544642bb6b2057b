package wire

import "strings"

func (m *Message) readAnthropic(o object) {
	if m.Role != "user" && m.Role != "assistant" && m.Role != "system" {
		m.flaw("unexpected role %q", m.Role)
	}
	// A system message may hold nothing but a setting, such as output_config.
	if extra := hashExcept(o, "role", "content"); extra != 0 && m.Role == "system" {
		m.add(Block{Type: "settings", Hash: extra})
	}
	for _, part := range m.parts(o["content"], "text") {
		m.add(m.anthropicBlock(part))
	}
	if len(m.Blocks) == 0 {
		m.flaw("all messages must have non-empty content")
	}
}

func (m *Message) anthropicBlock(part object) Block {
	b := Block{Type: str(part, "type"), Markers: markers(part), Hash: hashValue(part)}
	switch {
	case b.Type == "thinking" || b.Type == "redacted_thinking":
		b.Kind = Thinking
		b.Text = str(part, "thinking")
		b.Signature = str(part, "signature") + str(part, "data")
		m.onlyFrom("assistant", b.Type)
		if b.Markers != nil {
			m.flaw("cache_control cannot be set on a thinking block")
		}
	case strings.HasSuffix(b.Type, "tool_use"):
		b.Kind = ServerCall
		b.CallID = str(part, "id")
		b.Name = str(part, "name")
		b.Text = encode(part["input"])
		b.Values = stringValues(nil, part["input"])
		if b.Type == "tool_use" {
			b.Kind = Call
		}
		m.onlyFrom("assistant", b.Type)
		if _, ok := part["input"].(object); !ok {
			m.flaw("%s.input must be an object", b.Type)
		}
	case b.Type == "tool_result":
		b.Kind = Result
		b.CallID = str(part, "tool_use_id")
		b.Running = str(part, "status") == "running"
		b.Hash = hashExcept(part, "content")
		inner := m.parts(part["content"], "text")
		if _, isList := part["content"].([]any); isList {
			m.refuseBlank(inner...)
		}
		b.absorb(inner)
		m.onlyFrom("user", b.Type)
	case strings.HasSuffix(b.Type, "_tool_result"):
		b = plainBlock(part)
		b.Kind = ServerResult
		b.CallID = str(part, "tool_use_id")
	default:
		m.refuseBlank(part)
		b = plainBlock(part)
		if b.Type == "tool_addition" || b.Type == "tool_removal" {
			m.onlyFrom("system", b.Type)
		}
	}
	return b
}

func (m *Message) onlyFrom(role, blockType string) {
	if m.Role != role {
		m.flaw("`%s` blocks can only be in %s messages", blockType, role)
	}
}

func (m *Message) refuseBlank(parts ...object) {
	for _, part := range parts {
		if str(part, "type") == "text" && strings.TrimSpace(str(part, "text")) == "" {
			m.flaw("text content blocks must contain non-whitespace text")
		}
	}
}
