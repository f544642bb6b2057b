package provider

import (
	"slices"
	"strings"

	"cliffproxy/bench/wire"
)

// openCalls holds the calls that await a result.
type openCalls []openCall

type openCall struct {
	index int
	*wire.Block
}

// answer closes the call with the given id, if it is open.
func (o *openCalls) answer(id string) bool {
	i := slices.IndexFunc(*o, func(call openCall) bool { return call.CallID == id })
	if i >= 0 {
		*o = slices.Delete(*o, i, i+1)
	}
	return i >= 0
}

// abandon reports every open call as unanswered.
func (c *checker) abandon(open *openCalls, format string) {
	for _, call := range *open {
		c.add(Unanswered, call.index, call.CallID, format, call.CallID)
	}
	*open = (*open)[:0]
}

// anthropicPairs takes neighbouring messages of one role as one, as the provider does.
// A call whose latest result says that it is running may get another at any time.
func (c *checker) anthropicPairs() {
	const unanswered = "`tool_use` ids were found without `tool_result` blocks immediately after: %s"
	var open, running openCalls
	for i, m := range c.Messages {
		if m.Role != "user" && i > 0 && (m.Role != "assistant" || !c.Messages[i-1].Output) {
			c.abandon(&open, unanswered)
		}
		for n := range m.Blocks {
			switch b := &m.Blocks[n]; {
			case b.Kind == wire.Call:
				open = append(open, openCall{i, b})
			case b.Kind == wire.Result:
				awaited := open.answer(b.CallID) || running.answer(b.CallID)
				if !awaited && (i > 0 || !c.ServerHistory) {
					c.add(Orphan, i, b.CallID, "unexpected `tool_use_id` found in `tool_result` blocks: %s", b.CallID)
				}
				if b.Running {
					running = append(running, openCall{i, b})
				}
			case m.Role == "user":
				c.abandon(&open, unanswered)
			}
		}
	}
	c.abandon(&open, unanswered)
}

// serverToolPairs lets a server tool's call stay open into the next assistant message.
func (c *checker) serverToolPairs() {
	var open openCalls
	for i, m := range c.Messages {
		if !m.Output {
			continue
		}
		for n := range m.Blocks {
			switch b := &m.Blocks[n]; {
			case b.Kind == wire.ServerCall:
				open = append(open, openCall{i, b})
			case b.Kind == wire.ServerResult && !open.answer(b.CallID) && !c.ServerHistory:
				c.add(Orphan, i, b.CallID, "`%s` block without its `server_tool_use`: %s", b.Type, b.CallID)
			}
		}
		for len(open) > 0 && open[0].index < i {
			c.add(Unanswered, open[0].index, open[0].CallID, "`server_tool_use` %s was found without its result block", open[0].CallID)
			open = open[1:]
		}
	}
}

// systemPlaces takes a run of system messages as one.
func (c *checker) systemPlaces() {
	for i, m := range c.Messages {
		if m.Role != "system" {
			continue
		}
		if i == 0 || c.Messages[i-1].Output {
			c.add(Placement, i, "system after", "a system message must follow a user message")
		}
		if i+1 < len(c.Messages) && c.Messages[i+1].Role == "user" {
			c.add(Placement, i, "system before", "a system message must precede an assistant message or end the array")
		}
	}
}

func (c *checker) chatPairs() {
	const unanswered = "an assistant message with 'tool_calls' must be followed by a tool message for each 'tool_call_id': %s"
	var open openCalls
	for i, m := range c.Messages {
		if m.Role != "tool" {
			c.abandon(&open, unanswered)
		}
		for n := range m.Blocks {
			switch b := &m.Blocks[n]; {
			case b.Kind == wire.Call:
				open = append(open, openCall{i, b})
			case b.Kind == wire.Result && !open.answer(b.CallID):
				c.add(Orphan, i, b.CallID, "a message with role 'tool' must answer a preceding message with 'tool_calls': %s", b.CallID)
			}
		}
	}
	c.abandon(&open, unanswered)
}

func (c *checker) systemFirst() {
	started := false
	for i, m := range c.Messages {
		if m.Role != "system" {
			started = true
		} else if started {
			c.add(Placement, i, "system", "a system message must be at the beginning")
		}
	}
}

// rolesAlternate is the check in Mistral's chat templates. It skips the opening
// system message, calls and their results; of the rest every other one is the user's.
func (c *checker) rolesAlternate() {
	isCall := func(b wire.Block) bool { return b.Kind == wire.Call }
	usersTurn := true
	for i, m := range c.Messages {
		if i == 0 && m.Role == "system" || m.Role == "tool" || slices.ContainsFunc(m.Blocks, isCall) {
			continue
		}
		fromUser := m.Role == "user"
		if fromUser != usersTurn {
			c.add(Placement, i, "roles", "conversation roles must alternate user/assistant/user/assistant/...")
			return
		}
		usersTurn = !usersTurn
	}
}

// itemPairs lets an output come any time after its call, and more than once.
func (c *checker) itemPairs() {
	var open openCalls
	for i, m := range c.Messages {
		if m.Type == "message" || len(m.Blocks) == 0 {
			continue
		}
		switch b := &m.Blocks[0]; b.Kind {
		case wire.Call:
			open = append(open, openCall{i, b})
		case wire.Result:
			if c.hasCall(i, b) {
				open.answer(b.CallID)
			} else if !c.ServerHistory {
				c.add(Orphan, i, b.CallID, "No tool call found for %s with call_id %s.", b.Type, b.CallID)
			}
		}
	}
	c.abandon(&open, "No tool output found for call %s.")
}

func (c *checker) hasCall(before int, result *wire.Block) bool {
	for _, m := range slices.Backward(c.Messages[:before]) {
		if m.Output && m.Role == "" && m.Blocks[0].CallID == result.CallID && answers(result.Type, m.Type) {
			return true
		}
	}
	return false
}

func answers(outputType, callType string) bool {
	rest, ok := strings.CutPrefix(outputType, callType)
	return ok && rest == "_output" ||
		callType == "local_shell_call" && outputType == "function_call_output" ||
		callType == "tool_search_call" && outputType == "tool_search_output"
}

func (c *checker) itemPlaces() {
	ids := map[string]bool{}
	for i, m := range c.Messages {
		last := i == len(c.Messages)-1
		switch {
		case m.Type == "reasoning" && (last || !c.Messages[i+1].Output):
			c.add(Placement, i, m.ID, "Item '%s' of type 'reasoning' was provided without its required following item.", m.ID)
		case m.Type == "compaction_trigger" && !last:
			c.add(Placement, i, m.Type, "a compaction_trigger item must be the last")
		}
		if m.ID != "" {
			if ids[m.ID] {
				c.add(Shape, i, m.ID, "Duplicate item found with id %s.", m.ID)
			}
			ids[m.ID] = true
		}
	}
}
