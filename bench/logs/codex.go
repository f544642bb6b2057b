package logs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

var codexBookkeeping = []string{
	"event_msg", "ghost_snapshot", "inter_agent_communication_metadata", "state", "token_usage_record", "world_state",
}

// codexLog reads a Codex rollout, which logs each item as it was sent.
type codexLog struct {
	*place
	files []File
	bases []string // the files being read for the history that this one continues

	log          *Log
	instructions json.RawMessage
	model        string
	// family is the first session in a line of forks.
	family uint64
	// inheritedUntil is the ordinal of a subagent's first record of its own.
	inheritedUntil int

	stretches []*history
	// reply is the index of the first item of the latest reply, or -1.
	reply int
	// now is the time of the record being read.
	now time.Time
	// counted is the latest running total of tokens, which tells a repeated count from a new one.
	counted uint64
	// early is usage that was logged before its reply, as some versions do.
	early codec.Usage
}

func (c *codexLog) add(rec record) {
	if c.log == nil {
		c.log = &Log{Source: Codex}
		c.stretches = []*history{{}}
		c.reply = -1
	}
	c.now = rec.time()
	switch kind := cmp.Or(rec.text("type"), rec.text("record_type")); {
	case kind == "session_meta":
		c.readMeta(rec.child("payload"))
	case kind == "turn_context":
		c.model = cmp.Or(rec.child("payload").text("model"), c.model)
	case kind == "response_item":
		c.addItem(rec.raw("payload"))
		if rec.has("ordinal") && rec.number("ordinal") < c.inheritedUntil {
			c.carryAll()
		}
	case kind == "compacted":
		c.compact(rec.child("payload"))
	case kind == "event_msg":
		c.readEvent(rec.child("payload"))
	// The first versions wrote a bare header and bare items.
	case kind == "" && rec.has("id"):
		c.readMeta(rec)
	case !rec.has("payload") && (kind == "message" || kind == "reasoning" || strings.Contains(kind, "_call")):
		c.addItem(wire.Object(rec...))
	default:
		c.skipRecord(kind, codexBookkeeping)
	}
}

func (c *codexLog) readEvent(event record) {
	switch event.text("type") {
	case "thread_rolled_back":
		c.rollBack(event.number("num_turns"))
	case "token_count":
		c.readUsage(event.child("info"))
		// Codex logs the share of its window that it takes to be usable.
		const usablePercent = 95
		c.log.Window.Window = max(c.log.Window.Window, event.child("info").tokens("model_context_window")*100/usablePercent)
	default:
		c.skip(Bookkeeping, "event_msg")
	}
}

// readUsage gives a count of tokens to the reply that it is of.
func (c *codexLog) readUsage(info record) {
	total := info.stamp("total_token_usage")
	last := info.child("last_token_usage")
	if total == c.counted || last.tokens("input_tokens") == 0 {
		return
	}
	c.counted = total
	c.early = splitUsage(last.tokens("input_tokens"), last.tokens("cached_input_tokens"), last.tokens("output_tokens"))

	s := c.current()
	if c.reply >= s.carried && c.reply < len(s.origins) && s.origins[c.reply].usage == (codec.Usage{}) {
		s.origins[c.reply].usage = c.early
		c.early = codec.Usage{}
	}
}

func (c *codexLog) current() *history { return c.stretches[len(c.stretches)-1] }

// readMeta reads the header. A fork's is followed by those of its ancestors.
func (c *codexLog) readMeta(meta record) {
	c.family = xxh3.HashString(cmp.Or(meta.text("forked_from_id"), meta.text("id")))
	if c.log.ID == "" {
		c.log.ID = meta.text("id")
		c.log.Project = meta.text("cwd")
		c.log.Start = meta.time()
		c.log.Subagent = meta.child("source").has("subagent")
		c.inheritedUntil = meta.number("subagent_history_start_ordinal")
		if base := meta.child("base_instructions"); base.has("text") {
			c.instructions = bytes.Clone(base.quoted("text"))
		}
	}
	if base := meta.child("history_base"); base != nil && len(c.current().messages) == 0 {
		c.readBase(base.text("thread_id"), base.number("end_ordinal_exclusive"))
	}
}

func (c *codexLog) addItem(raw json.RawMessage) {
	item := object(raw)
	if kind := item.text("type"); kind == "" && !item.has("role") {
		c.skip(Malformed, "response_item")
		return
	} else if slices.Contains(codexBookkeeping, kind) {
		c.skip(Bookkeeping, kind)
		return
	}
	// A fork gives its copies new times, so only all that came before tells items apart.
	s, before := c.current(), c.family
	n := len(s.messages)
	if n > 0 {
		before = s.origins[n-1].stamp
	}
	o := origin{stamp: wire.Mix(before, xxh3.Hash(raw)), time: c.now, model: c.model}
	if wire.IsOutput(codec.Responses, raw) && (n == 0 || !wire.IsOutput(codec.Responses, s.messages[n-1])) {
		c.reply = n
		o.usage = c.early
		c.early = codec.Usage{}
	}
	s.push(bytes.Clone(raw), o)
}

func (c *codexLog) carryAll() { c.current().carried = len(c.current().messages) }

func (c *codexLog) compact(compacted record) {
	c.skip(Compacted, "")
	items := wire.Blocks(compacted.raw("replacement_history"))
	if items == nil {
		// Older versions kept what the user had typed, and logged only the summary.
		for _, raw := range c.current().messages {
			if object(raw).text("role") == "user" {
				items = append(items, raw)
			}
		}
		items = append(items, wire.Spell("type", "message", "role", "user", "content", compacted.quoted("message")))
	}
	c.stretches = append(c.stretches, new(history))
	c.reply = -1
	c.early = codec.Usage{} // it was the compaction's own
	for _, item := range items {
		c.addItem(item)
	}
	c.carryAll()
}

// rollBack undoes the last prompts, and all that followed them.
func (c *codexLog) rollBack(prompts int) {
	s := c.current()
	keep := len(s.messages)
	for i := keep - 1; i >= 0 && prompts > 0; i-- {
		if isCodexPrompt(object(s.messages[i])) {
			keep = i
			prompts--
		}
	}
	c.skipMany(Rewound, "", len(codexTurns(s, keep)))
	s.messages = s.messages[:keep]
	s.origins = s.origins[:keep]
	c.reply = -1
	s.carried = min(s.carried, keep)
}

// isCodexPrompt tells the human's messages from those that Codex writes in their role.
func isCodexPrompt(item record) bool {
	parts := wire.Blocks(item.raw("content"))
	if item.text("role") != "user" || parts == nil {
		return false
	}
	text := object(parts[0]).text("text")
	return !slices.ContainsFunc([]string{
		"# AGENTS.md instructions", "<environment_context>", "<skill>", "<subagent_notification>",
		"<turn_aborted>", "<user_instructions>", "<user_shell_command>",
	}, func(start string) bool { return strings.HasPrefix(text, start) })
}

// codexTurns returns the model of each turn from a message on.
func codexTurns(s *history, from int) (models []string) {
	afterOutput := false
	for i := from; i < len(s.messages); i++ {
		output := wire.IsOutput(codec.Responses, s.messages[i])
		if output && !afterOutput {
			models = append(models, s.origins[i].model)
		}
		afterOutput = output
	}
	return models
}

// readBase reads the start of the rollout that this one continues.
func (c *codexLog) readBase(id string, endOrdinal int) {
	path := c.findRollout(id)
	f, err := os.Open(path)
	if err != nil || slices.Contains(c.bases, path) {
		c.skip(NoBase, id)
	} else {
		// What is skipped there is noted when that file is read for itself.
		own := c.place
		c.place = &place{path: path}
		c.bases = append(c.bases, path)
		for rec := range records(f, c.place) {
			if rec.number("ordinal") >= endOrdinal {
				break
			}
			c.add(rec)
		}
		c.place = own
		c.stretches = []*history{c.current()}
		c.carryAll()
	}
	f.Close()
}

func (c *codexLog) findRollout(id string) string {
	isIt := func(f File) bool {
		return id != "" && strings.Contains(f.Path, id) && strings.HasSuffix(stem(f.Path), id)
	}
	if i := slices.IndexFunc(c.files, isIt); i >= 0 {
		return c.files[i].Path
	}
	// A rollout is in sessions/YYYY/MM/DD, or in archived_sessions beside that.
	path, _ := filepath.Abs(c.path) // without a working directory there is nowhere to look
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if slices.Contains(codexFolders, filepath.Base(dir)) {
			files, _ := Find(within(filepath.Dir(dir), codexFolders...))
			if i := slices.IndexFunc(files, isIt); i >= 0 {
				return files[i].Path
			}
			break
		}
	}
	return ""
}

func (c *codexLog) logs() []*Log {
	for _, s := range c.stretches {
		models := votes{}
		for _, model := range codexTurns(s, s.carried) {
			models[model]++
		}
		p := s.answered(codec.Responses, cmp.Or(models.winner(c.place), c.model), c.place)
		p.OwnPrompt = c.instructions != nil
		if p.OwnPrompt && !holds(p.Messages, c.instructions) {
			p.Fields = wire.Set(p.Fields, "instructions", c.instructions)
		}
		p.AfterSummary = c.log.Parts != nil
		c.log.Parts = append(c.log.Parts, p)
	}
	return []*Log{c.log}
}

// holds reports whether a history opens with the instructions, as newer versions' do.
func holds(messages []json.RawMessage, instructions []byte) bool {
	return slices.ContainsFunc(messages[:min(2, len(messages))], func(m json.RawMessage) bool {
		return bytes.Contains(m, instructions)
	})
}
