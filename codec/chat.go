package codec

// Chat is OpenAI's Chat Completions API, and the many servers that copy it.
var Chat = &Dialect{
	Name:            "chat",
	LooseThinking:   true,
	PromptInHistory: true,
	paths:           []endpoint{{"/chat/completions", Generate}},
	history:         "messages",
	read:            readChat,
	onServer:        func(*Reader, string, Span) bool { return false },
	textBlock:       frame{`{"type":"text","text":`, `}`},
	messageStart:    `{"role":`,
	prefersString:   true,
	modelKey:        "model",
	toolKeys:        []string{"tools", "functions"},
	reply: replyFormat{
		signal:             chatSignal,
		usageField:         chatUsageField,
		inputIncludesCache: true,
		closesWithDone:     true,
	},
	errorBody: errorFormat{serverType: "server_error"},
}

// chatThinkingKeys are where servers put an assistant message's reasoning.
var chatThinkingKeys = [...]string{"reasoning_content", "reasoning", "reasoning_details", "thinking_blocks"}

func readChat(r *Reader, o *value) error {
	r.message.Role = r.role(o)
	switch r.field(o, "role") {
	case "tool":
		r.result(r.field(o, "tool_call_id"), o.get("content"))
		return nil
	case "function":
		r.result(r.field(o, "name"), o.get("content"))
		return nil
	}
	for _, key := range chatThinkingKeys {
		for i := range o.members {
			m := &o.members[i]
			if m.key == key && r.present(m) {
				chatThinking(r, m)
			}
		}
	}
	r.content(o.get("content"), (*Reader).plainBlock)
	for call := range o.get("tool_calls").each {
		custom := call.get("custom")
		if r.present(custom) {
			r.call(r.field(call, "id"), r.field(custom, "name"), custom.get("input"))
		} else {
			function := call.get("function")
			r.call(r.field(call, "id"), r.field(function, "name"), function.get("arguments"))
		}
	}
	function := o.get("function_call")
	if r.present(function) {
		r.call(r.field(function, "name"), r.field(function, "name"), function.get("arguments"))
	}
	return nil
}

func chatThinking(r *Reader, m *value) {
	b := r.add(Block{Kind: Thinking, span: Span{m.keyStart, m.End}})
	if r.is(m, '"') {
		b.Text = r.text(m)
	} else {
		b.EncryptedBytes = r.compactLength(m)
	}
}

func chatSignal(path, text []byte) signal {
	switch string(path) {
	case ".choices.finish_reason":
		if string(text) == "error" { // OpenRouter
			return errorSignal
		}
		return closeSignal // some servers send no [DONE] after it
	case ".choices.error.message": // OpenRouter
		return errorSignal
	case ".object", ".type":
		if string(text) == "error" { // vLLM, SGLang and gateways
			return errorSignal
		}
	}
	return noSignal
}

// chatUsageField also knows the names that compatible servers use, and those
// that gateways pass on from Anthropic.
func chatUsageField(u *Usage, path []byte) *int {
	switch string(path) {
	case ".usage.prompt_tokens", ".usage.input_tokens":
		return &u.Input
	case ".usage.completion_tokens", ".usage.output_tokens":
		return &u.Output
	case ".usage.prompt_tokens_details.cached_tokens", ".usage.prompt_cache_hit_tokens",
		".usage.cached_tokens", ".usage.cache_read_input_tokens":
		return &u.CacheRead
	case ".usage.prompt_tokens_details.cache_write_tokens", ".usage.cache_creation_input_tokens":
		return &u.CacheWrite
	case ".usage.cache_creation.ephemeral_1h_input_tokens":
		return &u.CacheWriteHour
	}
	return nil
}
