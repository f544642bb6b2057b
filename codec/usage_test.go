package codec_test

import (
	"testing"

	"cliffproxy/codec"
)

func TestTheWatcherReadsTheTier(t *testing.T) {
	for _, c := range []struct {
		dialect *codec.Dialect
		reply   string
		want    codec.Tier
	}{
		{codec.Anthropic, `{"usage":{"input_tokens":5,"speed":"fast"}}`, codec.Fast},
		{codec.Anthropic, `data: {"type":"message_start","message":{"usage":{"speed":"fast"}}}` + "\n\n", codec.Fast},
		{codec.Anthropic, `{"usage":{"service_tier":"priority","speed":"standard"}}`, codec.Standard},
		{codec.Anthropic, `{"content":[{"type":"tool_use","input":{"service_tier":"priority"}}]}`, codec.Standard},
		{codec.Chat, `{"service_tier":"flex","choices":[]}`, codec.Flex},
		{codec.Responses, `data: {"type":"response.completed","response":{"service_tier":"priority"}}` + "\n\n", codec.Fast},
		{codec.Responses, `data: {"type":"response.created","response":{"service_tier":"priority"}}` + "\n\n" +
			`data: {"type":"response.completed","response":{"service_tier":"default"}}` + "\n\n", codec.Standard},
	} {
		var w codec.Watcher
		w.Start(c.dialect)
		w.Feed([]byte(c.reply))
		if w.Tier() != c.want {
			t.Errorf("%s has tier %d, want %d", c.reply, w.Tier(), c.want)
		}
	}
}
