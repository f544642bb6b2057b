package generate

import (
	"encoding/json"
	"fmt"
	"strings"

	"cliffproxy/bench/wire"
)

// codex speaks Responses.
type codex struct {
	dice
	odd bool
	// running is the id of a call that gets a second output in the next turn.
	running string
}

func item(role, text string) json.RawMessage {
	partType := "input_text"
	if role == "assistant" {
		partType = "output_text"
	}
	return wire.Spell("type", "message", "role", role, "content", list(textPart(partType, text)))
}

func (c *codex) head(task string) []json.RawMessage {
	head := list(
		item("developer", "<permissions instructions>\nCommands run in a sandbox that can write to the workspace.\n</permissions instructions>"),
		item("user", "# AGENTS.md instructions for "+root+"\n\n<INSTRUCTIONS>\n"+projectRules+"\n</INSTRUCTIONS>"),
		item("user", "<environment_context>\n  <cwd>"+root+"</cwd>\n  <shell>bash</shell>\n</environment_context>"),
		item("user", task))
	if c.odd {
		return append(list(c.additionalTools()), head...)
	}
	return head
}

func (c *codex) call(a action) call {
	switch a.kind {
	case edit:
		return patch("Update File: "+a.path+"\n@@", prefixed("-", a.old)+prefixed("+", a.lines), a)
	case write:
		return patch("Add File: "+a.path, prefixed("+", a.lines), a)
	case plan:
		var steps []json.RawMessage
		for _, s := range a.steps {
			steps = append(steps, wire.Spell("step", s.text, "status", s.status))
		}
		return call{name: "update_plan", input: arguments("plan", steps), output: "Plan updated"}
	case look:
		return call{name: "view_image", input: arguments("path", root+a.path), image: a.output}
	}
	a = inShell(a)
	code := 0
	if a.failed {
		code = 1
	}
	output := fmt.Sprintf("Chunk ID: %s\nWall time: %.4f seconds\nProcess exited with code %d\nOutput:\n%s", c.hex(6), c.Float64(), code, a.output)
	input := arguments("cmd", a.subject, "workdir", root)
	if c.odd && c.chance(15) {
		return call{name: "exec", custom: true, input: "const r = await tools.exec_command(" + input + ");\ntext(r.output);", output: output}
	}
	return call{name: "exec_command", input: input, output: output}
}

func prefixed(prefix string, lines []string) string {
	return prefix + strings.Join(lines, "\n"+prefix) + "\n"
}

func patch(header, body string, a action) call {
	result := call{name: "apply_patch", custom: true, input: "*** Begin Patch\n*** " + header + "\n" + body + "*** End Patch"}
	if result.output = "Success. Updated the following files:\nM " + a.path + "\n"; a.failed {
		result.output = "apply_patch verification failed: Failed to find expected lines in " + a.path
	}
	return result
}

func (c *codex) spell(t turn) []json.RawMessage {
	var said, after []json.RawMessage
	if t.thinking != "" {
		said = list(wire.Spell("type", "reasoning", "summary", list(textPart("summary_text", t.thinking)), "encrypted_content", c.opaque()))
	}
	if t.text != "" {
		said = append(said, item("assistant", t.text))
	}
	for _, call := range t.calls {
		callType, inputKey := "function_call", "arguments"
		if call.custom {
			callType = "custom_tool_call"
			inputKey = "input"
		}
		var output any = call.output
		if call.image != "" {
			output = list(wire.Spell("type", "input_image", "image_url", dataURL(call.image)))
		}
		said = append(said, wire.Spell("type", callType, "name", call.name, inputKey, call.input, "call_id", call.id))
		after = append(after, wire.Spell("type", callType+"_output", "call_id", call.id, "output", output))
	}
	if c.running != "" {
		after = append(after, wire.Spell("type", "function_call_output", "call_id", c.running, "output", "Process exited with code 0\n"+c.prose(3)))
		c.running = ""
	}
	if t.odd {
		call, rest := c.oddity()
		said = append(said, call...)
		after = append(after, rest...)
	}
	if t.reminder != "" {
		after = append(after, item("developer", t.reminder))
	}
	if t.typed != "" {
		after = append(after, item("user", t.typed))
	}
	return append(said, after...)
}

func (c *codex) tools() []json.RawMessage {
	return list(wire.Spell("type", "function", "name", c.function(), "description", c.prose(1), "parameters", wire.Spell("type", "object")))
}

func (c *codex) additionalTools() json.RawMessage {
	return wire.Spell("type", "additional_tools", "role", "developer", "tools", c.tools())
}

// oddity returns rare items: those from the model, and those that follow.
func (c *codex) oddity() (said, after []json.RawMessage) {
	id := "call_" + c.hex(20)
	pair := func(callType, key string, arguments, output any) (said, after []json.RawMessage) {
		return list(wire.Spell("type", callType, "call_id", id, "status", "completed", key, arguments)),
			list(wire.Spell("type", callType+"_output", "call_id", id, "output", output))
	}
	switch c.IntN(13) {
	case 0:
		c.running = id
		return list(wire.Spell("type", "function_call", "name", "exec_command", "arguments", arguments("cmd", "make release"), "call_id", id)),
			list(wire.Spell("type", "function_call_output", "call_id", id, "output", "Process running with session ID 7"))
	case 1:
		output := wire.Spell("stdout", joinLines(c.code(20)), "stderr", c.prose(1), "outcome", wire.Spell("type", "exit", "exit_code", 0))
		return pair("shell_call", "action", wire.Spell("commands", []string{c.fill("make $n")}), list(output))
	case 2:
		return pair("local_shell_call", "action", wire.Spell("type", "exec", "command", []string{"bash", "-lc", c.fill("make $n")}), c.prose(20))
	case 3:
		return pair("apply_patch_call", "operation", wire.Spell("type", "create_file", "path", c.fill("docs/$n.md"), "diff", "+"+c.prose(4)), "Done.")
	case 4:
		return pair("computer_call", "action", wire.Spell("type", "screenshot"), wire.Spell("type", "computer_screenshot", "image_url", dataURL(c.screenshot())))
	case 5:
		return list(wire.Spell("type", "tool_search_call", "call_id", id, "execution", "client", "arguments", wire.Spell("query", c.noun()))),
			list(wire.Spell("type", "tool_search_output", "call_id", id, "execution", "client", "tools", c.tools()))
	case 6:
		return list(wire.Spell("type", "web_search_call", "status", "completed", "action", wire.Spell("type", "search", "query", c.prose(1)))), nil
	case 7:
		return nil, list(c.additionalTools())
	case 8:
		return nil, list(wire.Spell("type", "configuration_update", "reasoning", wire.Spell("effort", "high")))
	case 9:
		return nil, list(wire.Spell("type", "agent_message", "author", "/root", "recipient", "/root/worker", "content", list(textPart("input_text", c.prose(2)))))
	case 10:
		return nil, list(wire.Spell("type", "compaction", "encrypted_content", c.opaque()))
	case 11:
		return nil, list(message("developer", c.prose(2))) // a message need not give its type
	}
	return nil, list(wire.Spell("type", "item_of_the_future", "note", c.prose(1)))
}
