package policy

import (
	"testing"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize/models"
)

func TestAnOrderIsReadInEverySpelling(t *testing.T) {
	for body, want := range map[string]order{
		`{}`:                                {mostOutput: longestReply},
		`{"max_tokens":10,"speed":"fast"}`:  {mostOutput: 10, tier: codec.Fast},
		`{"max_tokens":10,"MAX_TOKENS":20}`: {mostOutput: 20},
		`{"max_completion_tokens":10,"n":3,"service_tier":"priority"}`: {mostOutput: 30, tier: codec.Fast},

		`{"generationConfig":{"maxOutputTokens":10,"candidateCount":3},"serviceTier":"priority"}`:   {mostOutput: 30, tier: codec.Fast},
		`{"generation_config":{"max_output_tokens":10,"candidate_count":3}}`:                        {mostOutput: 30},
		`{"generationConfig":{"maxOutputTokens":10,"candidate_count":3}}`:                           {mostOutput: 30},
		`{"generationConfig":{"maxOutputTokens":1},"generation_config":{"max_output_tokens":1000}}`: {mostOutput: 1000},
	} {
		event := &fastproxy.Event{Model: "a-model", Row: &models.Model{BytesPerToken: 4}}
		got, refusal := readOrder(fastproxy.Conversation{Event: event, Body: []byte(body)})
		if got != want || refusal != nil {
			t.Errorf("%s is read as %+v, and not as %+v; refusal: %v", body, got, want, refusal)
		}
	}
}
