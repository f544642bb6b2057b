package logs

import (
	"cmp"
	"encoding/json"
	"time"

	"cliffproxy/bench/session"
	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// history is a Part in the making.
type history struct {
	messages []json.RawMessage
	// origins has an entry for each message.
	origins []origin
	// carried is how many messages were there before the first request.
	carried int
}

// origin is what a log says of a message, besides its content.
type origin struct {
	// stamp tells the message from all others, but is the same in a copy of the log.
	stamp uint64
	time  time.Time
	// model and usage are those of the reply that the message is part of, if any.
	model string
	usage codec.Usage
}

// splitUsage is for a provider whose count of the prompt includes the cached tokens.
func splitUsage(prompt, cached, output int) codec.Usage {
	cached = min(cached, prompt)
	return codec.Usage{Input: prompt - cached, CacheRead: cached, Output: output}
}

func (h *history) push(message json.RawMessage, o origin) {
	h.messages = append(h.messages, message)
	h.origins = append(h.origins, o)
}

// answered returns the part up to the model's last output: what follows that
// in a log may never have been sent.
func (h *history) answered(d *codec.Dialect, model string, at *place) *Part {
	n := len(h.messages)
	for n > 0 && !wire.IsOutput(d, h.messages[n-1]) {
		n--
	}
	at.skipMany(Unanswered, "", len(h.messages)-max(n, h.carried))
	p := h.part(session.New("", d, model, h.messages[:n]))
	p.Unanswered = h.messages[n:]
	return p
}

func (h *history) part(s *session.Session) *Part {
	p := &Part{Session: s}
	s.Recorded = map[int]session.Exchange{}
	for _, boundary := range s.Boundaries() {
		last := h.origins[boundary-1]
		p.requests = append(p.requests, last.stamp)
		switch {
		case boundary < h.carried:
			p.First++
		case boundary < len(h.origins):
			// A request goes out as soon as its last message is there.
			reply := h.origins[boundary]
			s.Recorded[boundary] = session.Exchange{Time: cmp.Or(last.time, reply.time), Usage: reply.usage}
		}
	}
	return p
}

// madeUpTool is a tool's name, and that of one of its parameters.
type madeUpTool struct{ name, parameter string }

// makeUpTools gives a part the few tools by which the proxy tells its agent. Agents
// share tools' names but not their wording, so without that a failed call can read as done.
func (p *Part) makeUpTools(tools ...madeUpTool) {
	var list []json.RawMessage
	for _, tool := range tools {
		schema := wire.Spell("type", "object", "properties", wire.Spell(tool.parameter, wire.Spell("type", "string")))
		function := wire.Spell("name", tool.name, "parameters", schema)
		switch p.Dialect {
		case codec.Anthropic:
			function = wire.Spell("name", tool.name, "input_schema", schema)
		case codec.Chat:
			function = wire.Spell("type", "function", "function", function)
		case codec.Responses:
			function = wire.Spell("type", "function", "name", tool.name, "parameters", schema)
		case codec.Gemini:
			function = wire.Spell("functionDeclarations", wire.Array(function))
		}
		list = append(list, function)
	}
	p.Fields = wire.Set(p.Fields, "tools", wire.Array(list...))
	p.MadeUpTools = true
}
