package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"
)

func (m *Message) readChat(o object) {
	if !slices.Contains([]string{"system", "developer", "user", "assistant", "tool"}, m.Role) {
		m.flaw("unexpected role %q", m.Role)
	}
	content := m.parts(o["content"], "text")
	if m.Role == "tool" {
		b := Block{Kind: Result, Type: "tool", CallID: str(o, "tool_call_id"), Hash: hashExcept(o, "content")}
		b.absorb(content)
		m.add(b)
		if o["content"] == nil {
			m.flaw("a tool message must have content")
		}
		return
	}
	m.readChatReasoning(o)
	calls := objects(o["tool_calls"])
	for _, part := range content {
		if b := plainBlock(part); b.Kind != Text || b.Text != "" || len(calls) == 0 {
			m.add(b)
		}
	}
	for _, call := range calls {
		function, _ := call["function"].(object)
		if custom, ok := call["custom"].(object); ok {
			function = custom
		}
		m.add(callBlock("tool_call", str(call, "id"), function, hashValue(call)))
	}
	if len(content)+len(calls) == 0 {
		m.flaw("a message must have content or tool_calls")
	}
}

func (m *Message) readChatReasoning(o object) {
	details := objects(o["reasoning_details"])
	for _, detail := range details {
		m.add(Block{
			Kind: Thinking, Type: "reasoning_details", Hash: hashValue(detail),
			Text:      str(detail, "text") + str(detail, "summary"),
			Signature: str(detail, "signature") + str(detail, "data"),
		})
	}
	if text := cmp.Or(str(o, "reasoning_content"), str(o, "reasoning")); text != "" && len(details) == 0 {
		m.add(Block{Kind: Thinking, Type: "reasoning_content", Text: text, Hash: xxh3.HashString(text)})
	}
}

// callBlock reads a call whose arguments are JSON in a string, free text, or an object.
func callBlock(callType, id string, call object, hash uint64) Block {
	b := Block{Kind: Call, Type: callType, CallID: id, Name: str(call, "name"), Hash: hash}
	var arguments any
	b.Text = cmp.Or(str(call, "arguments"), str(call, "input")+str(call, "code"))
	if str(call, "arguments") == "" || json.Unmarshal([]byte(b.Text), &arguments, lenient) != nil {
		arguments = b.Text
	}
	if b.Text == "" {
		for _, key := range []string{"arguments", "action", "actions", "operation"} {
			if call[key] != nil {
				arguments = call[key]
				b.Text = encode(arguments)
			}
		}
	}
	b.Values = stringValues(nil, arguments)
	return b
}

// outputType names the Responses item that answers a call of the given type.
// It is empty for an item that the client does not answer.
func outputType(callType string) string {
	switch callType {
	case "function_call", "custom_tool_call", "local_shell_call", "shell_call", "apply_patch_call", "computer_call", "program":
		return callType + "_output"
	case "tool_search_call":
		return "tool_search_output"
	}
	return ""
}

func (m *Message) readItem(o object) {
	m.Type = cmp.Or(str(o, "type"), "message")
	m.ID = str(o, "id")
	if m.Type != "message" {
		m.Role = ""
	}
	switch {
	case m.Type == "message":
		m.readItemMessage(o)
	case m.Type == "reasoning":
		b := Block{Kind: Thinking, Type: m.Type, Signature: str(o, "encrypted_content"), Hash: hashValue(o)}
		for _, part := range append(objects(o["summary"]), objects(o["content"])...) {
			b.Text += str(part, "text") + "\n"
		}
		m.add(b)
	case outputType(m.Type) != "":
		m.add(callBlock(m.Type, str(o, "call_id"), o, hashValue(o)))
	case strings.HasSuffix(m.Type, "_call"):
		b := callBlock(m.Type, m.ID, o, hashValue(o))
		b.Kind = ServerCall
		m.add(b)
	case strings.HasSuffix(m.Type, "_output"):
		m.readItemOutput(o)
	default:
		m.add(plainBlock(o))
	}
}

func (m *Message) readItemMessage(o object) {
	textType, wrongType := "input_text", "output_text"
	switch m.Role {
	case "assistant":
		textType, wrongType = wrongType, textType
	case "user", "system", "developer":
	default:
		m.flaw("unexpected role %q", m.Role)
	}
	for _, part := range m.parts(o["content"], textType) {
		b := plainBlock(part)
		if b.Type == wrongType || b.Type == "text" {
			m.flaw("invalid value %q in a message from %s: use %q", b.Type, m.Role, textType)
		}
		m.add(b)
	}
	if len(m.Blocks) == 0 {
		m.flaw("a message must have content")
	}
}

func (m *Message) readItemOutput(o object) {
	b := Block{Kind: Result, Type: m.Type, CallID: str(o, "call_id"), Hash: hashExcept(o, "output")}
	output := o["output"]
	switch m.Type {
	case "function_call_output", "custom_tool_call_output":
		if output == nil {
			m.flaw("%s must have an output", m.Type)
		}
		b.absorb(m.parts(output, "input_text"))
	case "computer_call_output":
		screenshot, _ := output.(object)
		if str(screenshot, "type") != "computer_screenshot" {
			m.flaw("the output of a computer_call must be a computer_screenshot")
		}
		b.absorb([]object{screenshot})
	case "shell_call_output":
		if !isShellOutput(output) {
			m.flaw("the output of a shell_call must be a list of stdout and stderr")
		}
		b.absorb(objects(output))
	default:
		if m.Type == "local_shell_call_output" {
			b.CallID = cmp.Or(b.CallID, m.ID)
		}
		b.Text = strings.Join(stringValues(nil, []any{output, o["result"], o["tools"]}), "\n")
		b.Hash = hashValue(o)
	}
	m.add(b)
}

func isShellOutput(output any) bool {
	list, ok := output.([]any)
	return ok && !slices.ContainsFunc(list, func(element any) bool {
		o, _ := element.(object)
		_, hasOut := o["stdout"].(string)
		_, hasErr := o["stderr"].(string)
		return !hasOut || !hasErr
	})
}
