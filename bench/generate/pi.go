package generate

import (
	"cmp"
	"encoding/json"
	"fmt"

	"cliffproxy/bench/wire"
)

// pi speaks Chat Completions.
type pi struct{ dice }

func (*pi) head(task string) []json.RawMessage {
	return list(message("system", "# Project context\n\n"+projectRules), message("user", list(textPart("text", task))))
}

func (*pi) call(a action) call {
	switch a.kind {
	case read:
		return call{name: "read", input: arguments("path", a.path), output: joinLines(a.lines)}
	case edit:
		result := call{name: "edit", input: arguments("path", a.path, "oldText", joinLines(a.old), "newText", joinLines(a.lines))}
		if result.output = "Successfully replaced text in " + a.path + "."; a.failed {
			result.output = "Found 2 occurrences of the text in " + a.path + "."
		}
		return result
	case plan:
		a.path = "PLAN.md"
		for _, s := range a.steps {
			a.lines = append(a.lines, fmt.Sprintf("- %s (%s)", s.text, s.status))
		}
		fallthrough
	case write:
		return call{name: "write", input: arguments("path", a.path, "content", joinLines(a.lines)), output: "Successfully wrote to " + a.path}
	case grep:
		return call{name: "grep", input: arguments("pattern", a.subject, "path", a.path), output: a.output}
	case look:
		return call{name: "read", input: arguments("path", a.path), output: "Read image file [image/png]", image: a.output}
	}
	a = inShell(a)
	if a.failed {
		a.output += "\nCommand exited with code 1"
	}
	return call{name: "bash", input: arguments("command", a.subject), output: cmp.Or(a.output, "(no output)")}
}

// inShell does with a command what an agent has no tool for.
func inShell(a action) action {
	switch a.kind {
	case read:
		a.subject = fmt.Sprintf("sed -n '1,%dp' %s", len(a.lines)/100*100+100, a.path)
		a.output = joinLines(a.lines)
	case grep:
		a.subject = fmt.Sprintf("rg -n %q %s", a.subject, a.path)
	case glob:
		a.subject = "ls " + a.subject
	case ask:
		a.subject = "git status --short"
		a.output = " M go.mod\n"
	}
	return a
}

func (p *pi) spell(t turn) []json.RawMessage {
	said := []any{"role", "assistant", "content", nil}
	if t.text != "" {
		said[3] = t.text
	}
	if t.thinking != "" {
		said = append(said, "reasoning_content", t.thinking)
	}
	if t.odd && p.chance(30) {
		said = append(said, "extra_content", wire.Spell("google", wire.Spell("thought_signature", p.opaque())))
	}
	var calls, after, images []json.RawMessage
	for n, c := range t.calls {
		if t.odd {
			c.id = fmt.Sprintf("call_%d", n) // compatible servers repeat ids across turns
		}
		calls = append(calls, wire.Spell("id", c.id, "type", "function", "function", wire.Spell("name", c.name, "arguments", c.input)))
		var content any = c.output
		if t.odd && p.chance(50) {
			content = list(textPart("text", c.output))
		}
		after = append(after, wire.Spell("role", "tool", "content", content, "tool_call_id", c.id))
		if c.image != "" {
			images = append(images, wire.Spell("type", "image_url", "image_url", wire.Spell("url", dataURL(c.image))))
		}
	}
	if calls != nil {
		said = append(said, "tool_calls", calls)
	}
	if images != nil {
		after = append(after, message("user", append(list(textPart("text", "Attached image(s) from tool result:")), images...)))
	}
	if t.typed != "" {
		after = append(after, message("user", list(textPart("text", t.typed))))
	}
	if t.odd && p.chance(20) {
		after = append(after, message("user", list(wire.Spell("type", "part_of_the_future", "note", p.prose(1)))))
	}
	return append(list(wire.Spell(said...)), after...)
}

func dataURL(png string) string { return "data:image/png;base64," + png }
