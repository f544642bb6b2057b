package provider

import (
	"fmt"
	"strings"
)

const (
	thinkingBlock = `{"type":"thinking","thinking":%s,"signature":%q}`
	textBlock     = `{"type":"text","text":%s}`
	toolUseBlock  = `{"type":"tool_use","id":%q,"name":%s,"input":%s}`
)

func (a *answer) message() string {
	var blocks []string
	if a.Thinking != "" {
		blocks = append(blocks, fmt.Sprintf(thinkingBlock, quote(a.Thinking), a.signature))
	}
	if a.Text != "" {
		blocks = append(blocks, fmt.Sprintf(textBlock, quote(a.Text)))
	}
	for n, call := range a.Calls {
		blocks = append(blocks, fmt.Sprintf(toolUseBlock, a.callID("toolu", n), quote(call.Name), call.arguments()))
	}
	return a.messageWith(strings.Join(blocks, ","), a.stopReason(), a.usage.Output)
}

func (a *answer) messageWith(content, stopReason string, output int) string {
	return fmt.Sprintf(`{"id":%q,"type":"message","role":"assistant","model":%s,"content":[%s],"stop_reason":%s,"stop_sequence":null,"usage":%s}`,
		a.id("msg", 0), quote(a.request.Model), content, stopReason, a.messageUsage(output))
}

func (a *answer) messageUsage(output int) string {
	u := a.usage
	return fmt.Sprintf(`{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,`+
		`"cache_creation":{"ephemeral_5m_input_tokens":%d,"ephemeral_1h_input_tokens":%d},"output_tokens":%d}`,
		u.Input, u.CacheWrite, u.CacheRead, u.CacheWrite-u.CacheWriteHour, u.CacheWriteHour, output)
}

func (a *answer) stopReason() string {
	if len(a.Calls) > 0 {
		return `"tool_use"`
	}
	return `"end_turn"`
}

func (a *answer) streamMessage(e *events) {
	e.send("message_start", `"message":%s`, a.messageWith("", "null", 1))
	e.send("ping", "")
	index := 0
	block := func(start, deltaType, key, text string) {
		e.send("content_block_start", `"index":%d,"content_block":%s`, index, start)
		for _, delta := range deltas(text) {
			e.send("content_block_delta", `"index":%d,"delta":{"type":%q,%q:%s}`, index, deltaType, key, delta)
		}
		if key == "thinking" {
			e.send("content_block_delta", `"index":%d,"delta":{"type":"signature_delta","signature":%q}`, index, a.signature)
		}
		e.send("content_block_stop", `"index":%d`, index)
		index++
	}
	if a.Thinking != "" {
		block(fmt.Sprintf(thinkingBlock, `""`, ""), "thinking_delta", "thinking", a.Thinking)
	}
	if a.Text != "" {
		block(fmt.Sprintf(textBlock, `""`), "text_delta", "text", a.Text)
	}
	for n, call := range a.Calls {
		block(fmt.Sprintf(toolUseBlock, a.callID("toolu", n), quote(call.Name), "{}"), "input_json_delta", "partial_json", call.arguments())
	}
	e.send("message_delta", `"delta":{"stop_reason":%s,"stop_sequence":null},"usage":%s`, a.stopReason(), a.messageUsage(a.usage.Output))
	e.send("message_stop", "")
}
