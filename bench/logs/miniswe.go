package logs

import (
	"cmp"
	"time"

	"github.com/zeebo/xxh3"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// trajectories reads what mini-swe-agent saves of a run: the messages as they
// were sent, each with what the agent knows of it under "extra".
type trajectories struct {
	*place
	found []*Log
}

func (t *trajectories) add(rec record) {
	messages := rec.children("messages")
	d := codec.Chat
	// Two runs on one task open alike, and differ from the first reply on.
	var run uint64
	models := votes{}
	for _, m := range messages {
		if m.text("object") == "response" {
			d = codec.Responses
		}
		if response := responseIn(m); response != nil {
			run = cmp.Or(run, xxh3.Hash(wire.Object(m...)))
			models[response.text("model")]++
		}
	}

	var h history
	for i, m := range messages {
		t.push(&h, m, wire.Mix(run, uint64(i)))
	}
	model := cmp.Or(rec.child("info").child("config").child("model").text("model_name"), models.winner(new(place)))
	part := h.answered(d, model, t.place)
	part.OwnPrompt = true
	l := &Log{Source: MiniSWE, ID: rec.text("instance_id"), Parts: []*Part{part}}
	for _, o := range h.origins {
		l.Start = cmp.Or(l.Start, o.time)
	}
	t.found = append(t.found, l)
}

// responseIn returns the provider's reply that a message stands for. On the
// Responses API the message is that reply itself.
func responseIn(m record) record {
	if m.text("object") == "response" {
		return m
	}
	if m.text("role") == "assistant" {
		return m.child("extra").child("response")
	}
	return nil
}

func (t *trajectories) push(h *history, m record, stamp uint64) {
	response := responseIn(m)
	o := origin{stamp: stamp, usage: openAIUsage(response.child("usage"))}
	o.time = cmp.Or(response.unixTime("created", time.Second), m.child("extra").unixTime("timestamp", time.Second), m.unixTime("timestamp", time.Second))
	items := []record{m}
	switch {
	case m.text("object") == "response":
		items = m.children("output")
	case m.text("role") == "exit":
		t.skip(Bookkeeping, "exit")
		return
	case !m.has("role") && !m.has("type"):
		t.skip(Malformed, "message")
		return
	}
	for _, item := range items {
		h.push(wire.Object(wire.Set(wire.Set(item, "extra", nil), "timestamp", nil)...), o)
	}
}

// openAIUsage reads the usage of either of OpenAI's APIs, to which LiteLLM adds Anthropic's cache writes.
func openAIUsage(usage record) codec.Usage {
	prompt := cmp.Or(usage.tokens("prompt_tokens"), usage.tokens("input_tokens"))
	cached := cmp.Or(usage.child("prompt_tokens_details").tokens("cached_tokens"), usage.child("input_tokens_details").tokens("cached_tokens"))
	u := splitUsage(prompt, cached, cmp.Or(usage.tokens("completion_tokens"), usage.tokens("output_tokens")))
	u.CacheWrite = usage.tokens("cache_creation_input_tokens")
	u.Input = max(u.Input-u.CacheWrite, 0)
	return u
}

func (t *trajectories) logs() []*Log { return t.found }
