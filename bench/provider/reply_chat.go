package provider

import (
	"fmt"
	"strings"
)

const (
	toolCall         = `{%s"id":%q,"type":"function","function":{"name":%s,"arguments":%s}}`
	reasoningDetails = `"reasoning_details":[{"type":"reasoning.text","text":%s,"signature":%q,"format":"anthropic-claude-v1","index":0}]`
)

func (a *answer) completion() string {
	message := `"role":"assistant","content":null`
	if a.Text != "" || len(a.Calls) == 0 {
		message = fmt.Sprintf(`"role":"assistant","content":%s`, quote(a.Text))
	}
	switch {
	case a.Thinking != "" && a.request.bound:
		message += fmt.Sprintf(","+reasoningDetails, quote(a.Thinking), a.signature)
	case a.Thinking != "":
		message += fmt.Sprintf(`,"reasoning_content":%s`, quote(a.Thinking))
	}
	var calls []string
	for n, call := range a.Calls {
		calls = append(calls, fmt.Sprintf(toolCall, "", a.callID("call", n), quote(call.Name), quote(call.arguments())))
	}
	if calls != nil {
		message += `,"tool_calls":[` + strings.Join(calls, ",") + "]"
	}
	return a.completionWith("chat.completion", fmt.Sprintf(`{"index":0,"message":{%s},"finish_reason":%s}`, message, a.finishReason()), a.completionUsage())
}

func (a *answer) completionWith(object, choice, usage string) string {
	return fmt.Sprintf(`{"id":%q,"object":%q,"created":%d,"model":%s,"choices":[%s]%s}`,
		a.id("chatcmpl", 0), object, created, quote(a.request.Model), choice, usage)
}

func (a *answer) completionUsage() string {
	u := a.usage
	return fmt.Sprintf(`,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		u.Prompt(), u.Output, u.Prompt()+u.Output, u.CacheRead)
}

func (a *answer) finishReason() string {
	if len(a.Calls) > 0 {
		return `"tool_calls"`
	}
	return `"stop"`
}

func (a *answer) streamCompletion(e *events) {
	chunk := func(choice, usage string) { e.data("%s", a.completionWith("chat.completion.chunk", choice, usage)) }
	delta := func(format string, args ...any) {
		chunk(fmt.Sprintf(`{"index":0,"delta":{`+format+`},"finish_reason":null}`, args...), "")
	}
	delta(`"role":"assistant","content":""`)
	if a.Thinking != "" && a.request.bound {
		delta(reasoningDetails, quote(a.Thinking), a.signature)
	} else {
		for _, piece := range deltas(a.Thinking) {
			delta(`"reasoning_content":%s`, piece)
		}
	}
	for _, piece := range deltas(a.Text) {
		delta(`"content":%s`, piece)
	}
	for n, call := range a.Calls {
		delta(`"tool_calls":[`+toolCall+`]`, fmt.Sprintf(`"index":%d,`, n), a.callID("call", n), quote(call.Name), `""`)
		for _, piece := range deltas(call.arguments()) {
			delta(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, n, piece)
		}
	}
	chunk(fmt.Sprintf(`{"index":0,"delta":{},"finish_reason":%s}`, a.finishReason()), "")
	if a.request.StreamUsage {
		chunk("", a.completionUsage())
	}
	e.data("[DONE]")
}
