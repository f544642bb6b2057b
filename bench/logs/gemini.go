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

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

var geminiBookkeeping = []string{"error", "info", "warning"}

// geminiLog reads Gemini CLI's log. Older versions write one object with all the messages.
// Newer ones write a line for each, write it again as it grows, and log each change to the history.
type geminiLog struct {
	*place
	log      Log
	messages []*geminiMessage
	byID     map[string]*geminiMessage
	// afterSummary is set if the last part ended in a compaction.
	afterSummary bool
}

// geminiMessage is a prompt, some results, or a reply with what is known of its calls.
type geminiMessage struct {
	id      string
	isReply bool
	content []record
	calls   []record
	origin
	// uncounted is set on a reply that the model gave, until a part holds its turn.
	// The CLI also makes replies up, and logs copies of those that a compaction keeps.
	uncounted bool
}

// geminiProject returns the working directory that Gemini CLI has noted beside its logs, if the path is one of those.
func geminiProject(path string) string {
	dir, _, isChat := strings.Cut(path, string(filepath.Separator)+"chats"+string(filepath.Separator))
	if !isChat {
		return ""
	}
	project, _ := os.ReadFile(filepath.Join(dir, ".project_root")) // Older versions write none.
	return string(trim(project))
}

func (g *geminiLog) add(rec record) {
	switch {
	case rec.has("$rewindTo"):
		g.rewind(rec.text("$rewindTo"))
	case rec.has("$patch"):
		g.change(func() { g.patch(rec.child("$patch")) })
	case rec.child("$set").has("messages"):
		g.change(func() {
			g.messages = nil
			g.putAll(rec.child("$set"))
		})
	case rec.has("$set"):
	case rec.has("sessionId"):
		g.log.ID = rec.text("sessionId")
		g.log.Subagent = rec.text("kind") == "subagent"
		g.log.Start = cmp.Or(g.log.Start, decode[time.Time](rec.raw("startTime")))
		g.putAll(rec)
	default:
		g.put(rec, false)
	}
}

func (g *geminiLog) putAll(rec record) {
	isNewList := g.messages == nil
	for _, m := range rec.children("messages") {
		g.put(m, isNewList)
	}
}

// put brings a message up to date, and appends it if it is new, or the list is.
func (g *geminiLog) put(rec record, isNewList bool) {
	m := g.byID[rec.text("id")]
	if m == nil || isNewList {
		m = g.appendMessage(rec, m)
	}
	// A note to the user stays in the list, with no content, since a rewind can name it.
	if kind := rec.text("type"); kind != "user" && kind != "gemini" {
		g.skipRecord(kind, geminiBookkeeping)
		return
	}
	m.content = geminiParts(rec.raw("content"))
	m.calls = nil
	for _, call := range rec.children("toolCalls") {
		m.calls = append(m.calls, object(wire.Object(wire.Set(call, "resultDisplay", nil)...)))
	}
	if rec.has("tokens") {
		m.usage = geminiUsage(rec.child("tokens"))
	}
}

func (g *geminiLog) appendMessage(rec record, known *geminiMessage) *geminiMessage {
	m := known
	if m == nil {
		m = &geminiMessage{id: rec.text("id"), isReply: rec.text("type") == "gemini"}
		m.origin = origin{stamp: rec.stamp("id", "timestamp"), time: rec.time(), model: rec.text("model")}
		m.uncounted = m.isReply && (rec.has("model") || rec.has("tokens"))
	}
	if g.byID == nil {
		g.byID = map[string]*geminiMessage{}
	}
	if m.id != "" {
		g.byID[m.id] = m
	}
	g.messages = append(g.messages, m)
	return m
}

// geminiParts copies a text, a part or a list of either, without what the CLI does not send.
func geminiParts(content json.RawMessage) (parts []record) {
	content = bytes.Clone(content)
	elements, err := wire.Elements(content)
	if err != nil {
		elements = []json.RawMessage{content}
	}
	for _, raw := range elements {
		part := object(raw)
		if bytes.HasPrefix(raw, []byte(`"`)) {
			part = record{{Name: "text", Value: raw}}
		}
		isEmpty := part.has("text") && len(part.quoted("text")) == len(`""`)
		if part != nil && !isEmpty && !part.flag("thought") {
			parts = append(parts, part)
		}
	}
	return parts
}

func geminiUsage(tokens record) codec.Usage {
	return splitUsage(tokens.tokens("input"), tokens.tokens("cached"), tokens.tokens("output")+tokens.tokens("thoughts"))
}

// rewind removes a message and all after it. The CLI removes all, if it has no such message.
func (g *geminiLog) rewind(id string) {
	from := max(slices.Index(g.messages, g.byID[id]), 0)
	for _, m := range g.messages[from:] {
		delete(g.byID, m.id)
		if m.uncounted {
			g.skip(Rewound, "")
		}
	}
	g.messages = g.messages[:from]
}

func (g *geminiLog) patch(patch record) {
	for _, update := range append(patch.children("updates"), patch) {
		m := g.byID[update.text("id")]
		if m == nil {
			continue
		}
		if update.has("content") {
			m.content = geminiParts(update.raw("content"))
		}
		for _, changed := range update.children("toolCalls") {
			i := slices.IndexFunc(m.calls, func(call record) bool { return call.text("id") == changed.text("id") })
			if i >= 0 {
				m.calls[i] = wire.Set(m.calls[i], "result", bytes.Clone(changed.raw("result")))
			}
		}
	}
	removed := map[string]bool{}
	for _, id := range decode[[]string](patch.raw("removeIds")) {
		removed[id] = true
		delete(g.byID, id)
	}
	g.messages = slices.DeleteFunc(g.messages, func(m *geminiMessage) bool { return removed[m.id] })

	// Messages that the order does not name go first.
	order := map[string]int{}
	for i, id := range decode[[]string](patch.raw("orderIds")) {
		order[id] = i + 1
	}
	slices.SortStableFunc(g.messages, func(a, b *geminiMessage) int { return order[a.id] - order[b.id] })
}

// change applies a change to the history. If that is no longer what the last
// request began with, as after a compaction or the masking of old results, a part ends.
func (g *geminiLog) change(apply func()) {
	var replies []*geminiMessage
	end := 0
	for i, m := range g.messages {
		if m.uncounted {
			replies = append(replies, m)
			end = i + 1
		}
	}
	before := geminiHistory(g.messages[:end])
	apply()
	if replies == nil {
		return
	}
	after := geminiHistory(g.messages)
	sameContent := func(a, b json.RawMessage) bool {
		return wire.ParseMessage(codec.Gemini, a).Hash == wire.ParseMessage(codec.Gemini, b).Hash
	}
	// The results of the last reply's calls have yet to be sent, and so may change.
	sent := before.messages
	if len(sent) > 0 && !wire.IsOutput(codec.Gemini, sent[len(sent)-1]) {
		sent = sent[:len(sent)-1]
	}
	kept := slices.Contains(g.messages, replies[len(replies)-1]) && len(after.messages) >= len(sent)
	if kept && slices.EqualFunc(sent, after.messages[:len(sent)], sameContent) {
		return
	}
	g.addPart(before, replies, new(place))
	g.afterSummary = len(after.messages) < len(sent)
	for _, m := range replies {
		m.uncounted = false
	}
}

// addPart notes at the given place the messages that no reply follows.
func (g *geminiLog) addPart(h *history, messages []*geminiMessage, unanswered *place) {
	models := votes{}
	for _, m := range messages {
		if m.uncounted {
			models[m.model]++
		}
	}
	if len(models) == 0 {
		return
	}
	part := h.answered(codec.Gemini, models.winner(g.place), unanswered)
	part.makeUpTools(madeUpTool{"read_file", "file_path"}, madeUpTool{"replace", "instruction"}, madeUpTool{"run_shell_command", "command"})
	part.AfterSummary = g.afterSummary
	g.log.Parts = append(g.log.Parts, part)
}

func (g *geminiLog) logs() []*Log {
	g.log.Source = Gemini
	g.log.Project = geminiProject(g.path)
	g.addPart(geminiHistory(g.messages), g.messages, g.place)
	return []*Log{&g.log}
}

// geminiHistory spells messages as the CLI sends them: all on the user's side between two replies as one.
func geminiHistory(messages []*geminiMessage) *history {
	h := new(history)
	var reply geminiMessage
	var said []record
	var last origin
	endUserSide := func() {
		if parts := append(reply.missingResults(said), said...); parts != nil {
			h.push(geminiContent("user", parts), origin{stamp: last.stamp, time: last.time})
		}
		said = nil
	}
	carrying := true
	for _, m := range messages {
		parts := m.parts()
		if parts == nil {
			continue
		}
		if !m.isReply {
			said = append(said, parts...)
			last = m.origin
			continue
		}
		endUserSide()
		if carrying {
			h.carried = len(h.messages)
			carrying = !m.uncounted
		}
		h.push(geminiContent("model", parts), m.origin)
		reply = *m
		last = origin{stamp: m.stamp, time: m.time}
		for _, call := range m.calls {
			last.time = cmp.Or(call.time(), last.time)
		}
	}
	endUserSide()
	return h
}

// parts returns the content with its calls, which are logged apart unless the content was patched.
func (m *geminiMessage) parts() []record {
	parts := slices.Clip(m.content)
	if slices.ContainsFunc(parts, func(part record) bool { return part.has("functionCall") }) {
		return parts
	}
	for _, call := range m.calls {
		spelled := wire.Spell("id", call.quoted("id"), "name", call.quoted("name"), "args", wire.Object(call.child("args")...))
		parts = append(parts, record{{Name: "functionCall", Value: spelled}})
	}
	return parts
}

// missingResults returns the results of a reply's calls that are not among the parts that
// follow it. Older versions log a result only beside its call, and newer ones in both places.
func (m *geminiMessage) missingResults(following []record) (results []record) {
	answered := map[string]bool{}
	for _, part := range following {
		answered[part.child("functionResponse").text("id")] = true
	}
	for _, call := range m.calls {
		id := call.text("id")
		if id != "" && answered[id] {
			continue
		}
		logged := geminiParts(call.raw("result"))
		// After a change to the history, each call has the results of all.
		logged = slices.DeleteFunc(logged, func(part record) bool {
			return part.has("functionResponse") && part.child("functionResponse").text("id") != id
		})
		if !slices.ContainsFunc(logged, func(part record) bool { return part.has("functionResponse") }) {
			response := wire.Spell("error", "Operation interrupted or cancelled.")
			logged = []record{{{Name: "functionResponse", Value: wire.Spell("id", id, "name", call.quoted("name"), "response", response)}}}
		}
		results = append(results, logged...)
	}
	return results
}

// geminiContent spells one message. The log lacks the signatures, so the first call gets the CLI's own placeholder.
func geminiContent(role string, parts []record) json.RawMessage {
	signature := wire.JSON("skip_thought_signature_validator")
	var spelled []json.RawMessage
	for _, part := range parts {
		part = wire.Set(part, "thoughtSignature", nil)
		if part.has("functionCall") {
			part = wire.Set(withSentID(part, "functionCall"), "thoughtSignature", signature)
			signature = nil
		} else if part.has("functionResponse") {
			part = withSentID(part, "functionResponse")
		}
		if len(part) > 0 {
			spelled = append(spelled, wire.Object(part...))
		}
	}
	return wire.Spell("role", role, "parts", wire.Array(spelled...))
}

// withSentID takes off the tool's name, which the CLI puts before an id in its log alone.
func withSentID(part record, key string) record {
	function := part.child(key)
	id, hasPrefix := strings.CutPrefix(function.text("id"), function.text("name")+"__")
	if !hasPrefix {
		return part
	}
	return wire.Set(part, key, wire.Object(wire.Set(function, "id", wire.JSON(id))...))
}
