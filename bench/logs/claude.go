package logs

import (
	"bytes"
	"cmp"
	"encoding/json"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// claudeShape is the record in which newer versions log the system prompt and tools.
const claudeShape = "api-request-shape"

var claudeBookkeeping = []string{
	"agent-color", "agent-name", "agent-setting", "ai-title", "api-request", "api-request-blob",
	"api-request-route", claudeShape, "atis-latch", "bridge-session", "call-started", "cost-state",
	"custom-title", "file-history-snapshot", "last-prompt", "mode", "permission-mode", "pr-link",
	"progress", "queue-operation", "summary", "system", "tag", "tools-used", "worktree-state",
}

// claudeLog reads Claude Code's log. It has a record for each block of a reply
// and for each result, linked by parentUuid.
type claudeLog struct {
	*place
	// Older versions write subagents into their parent's file.
	main, subagents tree[claudeEntry]

	project       string
	system, tools json.RawMessage
}

type claudeEntry struct {
	role   string // empty on a record that only links others
	blocks []claudeBlock
	origin
	// reply is the same on all records of one model turn.
	reply      string
	compaction *claudeCompaction
}

type claudeBlock struct {
	raw json.RawMessage
	// answers is the id of the call whose result this is.
	answers string
}

// claudeCompaction names the earlier records that go after the anchor.
type claudeCompaction struct{ anchor, head, tail string }

func (c *claudeLog) add(rec record) {
	e := claudeEntry{origin: origin{stamp: rec.stamp("uuid", "timestamp"), time: rec.time()}}
	switch kind := rec.text("type"); {
	case kind == "user" || kind == "assistant":
		c.readMessage(&e, kind, rec)
	case kind == "attachment":
		c.readAttachment(&e, rec)
	case kind == "system" && rec.text("subtype") == "compact_boundary":
		kept := rec.child("compactMetadata").child("preservedSegment")
		e.compaction = &claudeCompaction{kept.text("anchorUuid"), kept.text("headUuid"), kept.text("tailUuid")}
		c.skip(Compacted, "")
	case kind == claudeShape && c.tools == nil:
		if shape := rec.child("shape"); len(wire.Blocks(shape.raw("tools"))) > 0 {
			c.system = bytes.Clone(shape.raw("system"))
			c.tools = bytes.Clone(shape.raw("tools"))
		}
	default:
		c.skipRecord(kind, claudeBookkeeping)
	}
	if !rec.has("uuid") && e.role == "" && e.compaction == nil {
		return
	}

	t := &c.main
	if rec.flag("isSidechain") {
		t = &c.subagents
	}
	l := linkOf(rec, "uuid", "parentUuid", e)
	l.isRoot = l.isRoot || e.compaction != nil
	if l.isRoot || t.written == nil {
		c.project = cmp.Or(c.project, rec.text("cwd"))
	}
	t.add(l)
}

func (c *claudeLog) readMessage(e *claudeEntry, role string, rec record) {
	message := rec.child("message")
	if rec.flag("isApiErrorMessage") || message.text("model") == "<synthetic>" {
		c.skip(Failed, "")
		return
	}
	for _, raw := range wire.Blocks(bytes.Clone(message.raw("content"))) {
		block := object(raw)
		if block == nil || isEmptyText(block) {
			continue
		}
		b := claudeBlock{raw: raw}
		if block.text("type") == "tool_result" {
			b.answers = block.text("tool_use_id")
		}
		e.blocks = append(e.blocks, b)
	}
	if e.blocks == nil {
		c.skip(Malformed, role)
		return
	}
	e.role = role
	e.stamp = wire.Mix(e.stamp, message.stamp("content"))
	if role == "assistant" {
		e.model = message.text("model")
		e.usage = claudeUsage(message.child("usage"))
		e.reply = rec.text("uuid")
		if message.has("id") {
			e.reply = message.text("id") + rec.text("requestId") + rec.text("requestRef")
		}
	}
}

func claudeUsage(usage record) codec.Usage {
	written := usage.tokens("cache_creation_input_tokens")
	return codec.Usage{
		Input:          usage.tokens("input_tokens"),
		CacheRead:      usage.tokens("cache_read_input_tokens"),
		CacheWrite:     written,
		CacheWriteHour: min(usage.child("cache_creation").tokens("ephemeral_1h_input_tokens"), written),
		Output:         usage.tokens("output_tokens"),
	}
}

// readAttachment reads what the client adds to the user's side by itself.
// Newer versions log its wording. Of older ones, this rebuilds those that
// hold the human's words, rules or a file.
func (c *claudeLog) readAttachment(e *claudeEntry, rec record) {
	add := func(content json.RawMessage) {
		for _, raw := range wire.Blocks(content) {
			e.role = "user"
			e.blocks = append(e.blocks, claudeBlock{raw: raw})
		}
	}
	remind := func(text string) { add(wire.JSON("<system-reminder>\n" + text + "\n</system-reminder>")) }

	a := rec.child("attachment")
	switch kind := a.text("type"); {
	case kind == "queued_command" && a.text("commandMode") == "prompt" && a.text("prompt") != "":
		add(wire.JSON("The user sent a new message while you were working:\n" + a.text("prompt")))
	case rec.has("rendered"):
		for _, message := range wire.Blocks(rec.raw("rendered")) {
			add(bytes.Clone(object(message).raw("content")))
		}
	case kind == "queued_command":
		add(bytes.Clone(a.raw("prompt")))
	case kind == "nested_memory":
		remind("Contents of " + a.text("path") + ":\n\n" + a.child("content").text("content"))
	case kind == "edited_text_file":
		remind("Note: " + a.text("filename") + " was modified, either by the user or by a linter.\n" + a.text("snippet"))
	case kind == "file" && a.child("content").child("file").has("content"):
		remind(`Called the Read tool with the following input: {"file_path":` + string(wire.JSON(a.text("filename"))) + "}")
		remind("Result of calling the Read tool:\n" + a.child("content").child("file").text("content"))
	default:
		c.skip(Unworded, kind)
	}
}
