package generate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"cliffproxy/bench/wire"
)

// claudeCode speaks Anthropic Messages.
type claudeCode struct {
	dice
	odd bool
	// openSearch is the id of a server tool's call that the next turn must answer.
	openSearch string
}

const projectRules = "Run the tests before every commit. Keep functions short, and errors wrapped."

func (*claudeCode) head(task string) []json.RawMessage {
	return list(message("user", list(textPart("text", remind("Contents of "+root+"CLAUDE.md:\n\n"+projectRules)), textPart("text", task))))
}

func remind(text string) string { return "<system-reminder>\n" + text + "\n</system-reminder>" }

func joinLines(lines []string) string { return strings.Join(lines, "\n") }

func (c *claudeCode) call(a action) call {
	file := root + a.path
	switch a.kind {
	case read:
		var numbered strings.Builder
		for n, line := range a.lines {
			fmt.Fprintf(&numbered, "%6d\t%s\n", n+1, line)
		}
		result := call{name: "Read", input: arguments("file_path", file), output: numbered.String()}
		if c.odd && a.unchanged {
			result.output = pick(c.dice, []string{
				"Wasted call — file unchanged since your last Read. Refer to that earlier tool_result instead.",
				"File unchanged since last read. The content from the earlier Read is still current.",
			})
		}
		return result
	case edit:
		result := call{name: "Edit", input: arguments("file_path", file, "old_string", joinLines(a.old), "new_string", joinLines(a.lines)), failed: a.failed}
		if result.output = "The file " + file + " has been updated."; a.failed {
			result.output = "<tool_use_error>Found 2 matches of the string to replace.</tool_use_error>"
		}
		return result
	case write:
		return call{name: "Write", input: arguments("content", joinLines(a.lines), "file_path", file), output: "File created successfully at: " + file}
	case grep:
		return call{name: "Grep", input: arguments("pattern", a.subject, "path", file, "output_mode", "content"), output: a.output}
	case glob:
		return call{name: "Glob", input: arguments("pattern", a.subject), output: a.output}
	case plan:
		var todos []json.RawMessage
		for _, s := range a.steps {
			todos = append(todos, wire.Spell("content", s.text, "status", s.status, "activeForm", "Working"))
		}
		return call{name: "TodoWrite", input: arguments("todos", todos), output: "Todos have been modified successfully."}
	case look:
		return call{name: "Read", input: arguments("file_path", file), image: a.output}
	case ask:
		return call{
			name: "AskUserQuestion", input: arguments("questions", list(wire.Spell("question", a.subject))),
			output: `User has answered your questions: "` + a.subject + `"="` + a.output + `"`,
		}
	}
	return call{name: "Bash", input: arguments("command", a.subject, "description", "Run the command"), output: cmp.Or(a.output, "(no output)"), failed: a.failed}
}

// exchange is a turn as Anthropic messages hold it.
type exchange struct {
	said, results, added []json.RawMessage // blocks
	after                []json.RawMessage // messages
}

func (c *claudeCode) spell(t turn) []json.RawMessage {
	var x exchange
	if t.thinking != "" {
		x.said = list(wire.Spell("type", "thinking", "thinking", t.thinking, "signature", c.opaque()))
	}
	if c.openSearch != "" {
		x.said = append(x.said, c.searchResult(c.openSearch))
		c.openSearch = ""
	}
	if t.text != "" {
		x.said = append(x.said, textPart("text", t.text))
	}
	if t.reminder != "" && len(t.calls) > 0 && t.calls[0].image == "" && c.chance(50) {
		t.calls[0].output += "\n\n" + remind(t.reminder)
		t.reminder = ""
	}
	for _, call := range t.calls {
		x.use(call.id, call.name, call.input, anthropicOutput(call), call.failed)
	}
	if t.odd {
		c.addOddity(&x, t)
	}
	if t.reminder != "" {
		x.added = append(x.added, textPart("text", remind(t.reminder)))
	}
	switch {
	case t.typed != "" && len(t.calls) > 0:
		x.added = append(x.added, textPart("text", remind("The user sent a new message while you were working:\n"+t.typed)))
	case t.typed != "":
		x.added = append(x.added, textPart("text", t.typed))
	}
	return append(list(message("assistant", x.said), message("user", append(x.results, x.added...))), x.after...)
}

func (x *exchange) use(id, name, input string, output any, failed bool) {
	x.said = append(x.said, wire.Spell("type", "tool_use", "id", id, "name", name, "input", json.RawMessage(input)))
	result := []any{"tool_use_id", id, "type", "tool_result", "content", output}
	if failed {
		result = append(result, "is_error", true)
	}
	x.results = append(x.results, wire.Spell(result...))
}

func anthropicOutput(c call) any {
	if c.image != "" {
		return list(anthropicImage(c.image))
	}
	return c.output
}

func anthropicImage(data string) json.RawMessage {
	return wire.Spell("type", "image", "source", wire.Spell("type", "base64", "media_type", "image/png", "data", data))
}

func (c *claudeCode) searchResult(id string) json.RawMessage {
	hit := wire.Spell("type", "web_search_result", "url", c.fill("https://example.com/$n"), "title", c.prose(1), "encrypted_content", c.opaque())
	return wire.Spell("type", "web_search_tool_result", "tool_use_id", id, "content", list(hit))
}

func (c *claudeCode) addOddity(x *exchange, t turn) {
	id, tool := "toolu_"+c.hex(20), c.fill("mcp__$n__$v")
	switch c.IntN(11) {
	case 0:
		x.after = list(message("system", c.fill(reminders[1])))
	case 1:
		change := wire.Spell("type", pick(c.dice, []string{"tool_addition", "tool_removal"}), "tool", wire.Spell("type", "tool_reference", "name", tool))
		x.after = list(message("system", list(change)), message("system", c.prose(1)))
	case 2:
		x.after = list(wire.Spell("role", "system", "content", []string{}, "output_config", wire.Spell("effort", "high")))
	case 3:
		x.use(id, "ToolSearch", arguments("query", "select:"+tool), list(wire.Spell("type", "tool_reference", "tool_name", tool)), false)
		x.added = list(textPart("text", "Tool loaded."))
	case 4:
		skill := c.noun()
		x.use(id, "Skill", arguments("skill", skill), "Launching skill: "+skill, false)
		x.added = list(textPart("text", "Base directory for this skill: "+root+".claude/skills/"+skill+"\n\n"+c.prose(12)))
	case 5:
		x.said = append(x.said, wire.Spell("type", "server_tool_use", "id", "srv"+id, "name", "web_search", "input", wire.Spell("query", c.prose(1))))
		if c.openSearch = "srv" + id; len(t.calls) == 0 {
			x.said = append(x.said, c.searchResult(c.openSearch))
			c.openSearch = ""
		}
	case 6:
		x.added = list(wire.Spell("type", "block_of_the_future", "payload", wire.Spell("note", c.prose(1))))
	case 7:
		x.added = list(textPart("text", pick(c.dice, []string{"[Request interrupted by user for tool use]", "<task-notification>\nThe build has finished.\n</task-notification>"})))
	case 8:
		x.added = list(anthropicImage(c.screenshot()), wire.Spell("type", "document", "source", wire.Spell("type", "text", "media_type", "text/plain", "data", c.prose(9))))
	case 9:
		x.said = append(list(wire.Spell("type", "redacted_thinking", "data", c.opaque())), x.said...)
	case 10:
		if c.chance(25) {
			x.said = append(list(wire.Spell("type", "compaction", "content", c.prose(10))), x.said...)
		}
	}
}
