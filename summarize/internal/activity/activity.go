// Package activity tells what the human and the agent did in a request's last
// turn. It reads the history as it came, so no setting or cut changes its answer.
package activity

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/textutil"
)

// Turn describes a request's last turn by hashes and counts. It holds no text.
type Turn struct {
	// Head stands for the text before the model's first words.
	Head uint64
	// Output stands for the model's words and calls that start the turn. It is 0 while the history is only a head.
	Output uint64
	// Prompt stands for what the human said in the turn, at this place in the history. It is 0 if they said nothing.
	Prompt uint64
	// HasTools is set if the request declares any. Clients ask for titles without.
	HasTools bool

	// Reads stands for each call that showed a file, and is equal for calls that ask for the same.
	Reads                []uint64
	FailedEdits, Recalls int
}

// clientRequests start what clients ask in the user's name: for a summary, a recap or a title, or to go on after a summary.
var clientRequests = []string{
	"CRITICAL: Respond with TEXT ONLY", "Your task is to create a detailed summary", "The user stepped away and is coming back", // Claude Code
	"You are performing a CONTEXT CHECKPOINT COMPACTION",                                                  // Codex
	"What did we do so far?", "Continue if you have next steps", "Generate a title for this conversation", // opencode
}

// reader works out a Turn.
type reader struct {
	Turn
	history codec.History
	client  *agents.Client
	// calls holds those of the turn by their ids, and textCall the one of an agent that writes it as text.
	calls    map[string]agents.Call
	textCall *agents.Call
}

// Last describes the last turn of a history. toolKinds is the setting of that name.
func Last(h codec.History, tools []codec.Tool, toolKinds map[string]string) Turn {
	r := reader{history: h, calls: map[string]agents.Call{}}
	head := codec.Head(h)
	r.Head = HashHead(head)
	r.HasTools = len(tools) > 0 || slices.ContainsFunc(head, func(m *codec.Message) bool { return len(m.Tools) > 0 })
	r.client = agents.NewClient(tools, head, toolKinds)
	for i := lastTurnStart(h); i < h.Len(); i++ {
		m := h.Message(i)
		if m.Compaction && r.Output == 0 {
			r.Prompt = 0 // Codex carries the old prompts over, before the provider's summary.
		}
		for j := range m.Blocks {
			r.read(codec.BlockRef{Message: i, Block: j}, m.Role, &m.Blocks[j])
		}
	}
	return r.Turn
}

// HashHead returns a Turn's Head.
func HashHead(head []*codec.Message) (hash uint64) {
	for _, m := range head {
		hash = m.ChainText(hash)
	}
	return hash
}

// lastTurnStart finds the first message of the model's last run, or 0 if it has not spoken.
func lastTurnStart(h codec.History) (start int) {
	for i := h.Len() - 1; i >= 0; i-- {
		m := h.Message(i)
		if m.Role == codec.Model {
			start = i
		} else if start > 0 && !m.ContinuesModelRun(true) {
			break
		}
	}
	return start
}

func (r *reader) read(at codec.BlockRef, role codec.Role, b *codec.Block) {
	switch {
	case b.Kind == codec.Result:
		if call, found := r.calls[codec.PairID(r.history, at)]; found {
			r.readResult(call, b)
		}
	case role == codec.Model:
		r.readOutput(at, b)
	case b.Kind == codec.Text:
		parts := r.client.Parts(b, role, codec.BlockBefore(r.history, at))
		if !agents.IsOutput(parts) {
			r.readWords(parts, at.Message)
		} else if r.textCall != nil {
			r.readResult(*r.textCall, b)
		}
	}
}

func (r *reader) readOutput(at codec.BlockRef, b *codec.Block) {
	switch b.Kind {
	case codec.Call:
		call := r.client.Call(b)
		r.calls[codec.PairID(r.history, at)] = call
		r.Output = xxh3.HashStringSeed(b.ID+call.Subject(), r.Output) | 1
	case codec.Text:
		if call, found := r.client.TextCall(b.Text); found {
			r.textCall = &call
		}
		r.Output = xxh3.HashStringSeed(b.Text, r.Output) | 1
	default:
		r.Output |= 1 // Clients drop old thinking, so it is no part of the hash.
	}
}

func (r *reader) readResult(call agents.Call, b *codec.Block) {
	result := call.Result(b)
	showsFile := len(call.Reads()) > 0 && (result.HasContent || result.Unchanged)
	if showsFile && call.Key() != 0 {
		r.Reads = append(r.Reads, call.Key())
	}
	edits := call.Kind == agents.Edit || len(call.Edits()) > 0
	if edits && result.Outcome == agents.Failed {
		r.FailedEdits++
	}
	if call.Kind == agents.Shell {
		r.Recalls += len(recall.Parse(call.Command()))
	}
}

func (r *reader) readWords(parts []agents.Part, message int) {
	for _, part := range parts {
		switch {
		case part.Kind == agents.ClientSummary:
			r.Prompt = 0 // What stands before the client's summary was carried over, and is not new.
		case part.IsPrompt() && r.Prompt == 0 && !textutil.HasAnyPrefix(strings.TrimSpace(part.Text), clientRequests...):
			r.Prompt = xxh3.HashStringSeed(part.Text, r.Head^r.Output+uint64(message)) | 1
		}
	}
}
