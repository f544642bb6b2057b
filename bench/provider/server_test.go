package provider_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/klauspost/compress/zstd"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"cliffproxy/bench/provider"
	"cliffproxy/codec"
)

var scripted = provider.Reply{
	Thinking: strings.Repeat("100% sure 🤔 ", 20),
	Text:     strings.Repeat("\"Reading\" it.\n", 20),
	Calls:    []provider.Call{{Name: "read", Input: `{"path":"` + strings.Repeat("é/", 40) + `"}`}},
}

func start(t *testing.T, rules provider.Rules) (*provider.Provider, string) {
	t.Helper()
	p := &provider.Provider{Rules: rules, Script: func(*provider.Request) provider.Reply { return scripted }}
	server, err := p.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return p, server.URL
}

// The SDKs' services are made directly, since their clients read the environment.

func TestTheAnthropicSDKHoldsAConversation(t *testing.T) {
	p, url := start(t, provider.Rules{})
	service := anthropic.NewMessageService(anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey("made-up"))
	params := anthropic.MessageNewParams{
		Model: "claude-opus-5-5", MaxTokens: 100, CacheControl: anthropic.NewCacheControlEphemeralParam(),
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("hi"))},
	}
	var first anthropic.Message
	stream := service.NewStreaming(t.Context(), params)
	for stream.Next() {
		if err := first.Accumulate(stream.Current()); err != nil {
			t.Fatal(err)
		}
	}
	if c := first.Content; stream.Err() != nil || len(c) != 3 || c[0].Thinking != scripted.Thinking || c[1].Text != scripted.Text || string(c[2].Input) != scripted.Calls[0].Input {
		t.Fatalf("got %+v, %v", first, stream.Err())
	}

	params.Messages = append(params.Messages, first.ToParam(), anthropic.NewUserMessage(anthropic.NewToolResultBlock(first.Content[2].ID, "ok", false)))
	second, err := service.New(t.Context(), params)
	if err != nil || second.Usage.CacheReadInputTokens == 0 || second.Usage.CacheReadInputTokens != first.Usage.CacheCreationInputTokens {
		t.Fatalf("got %+v, %v; want the first prompt read from the cache", second, err)
	}
	count, err := service.CountTokens(t.Context(), anthropic.MessageCountTokensParams{Model: params.Model, Messages: params.Messages})
	if err != nil || count.InputTokens != second.Usage.CacheReadInputTokens+second.Usage.CacheCreationInputTokens {
		t.Errorf("counted %+v, %v; the usage was %+v", count, err, second.Usage)
	}

	params.Messages[0] = anthropic.NewUserMessage(anthropic.NewTextBlock("ho"))
	if _, err = service.New(t.Context(), params); err == nil || !strings.Contains(err.Error(), "bound to a different conversation") || len(p.Refusals()) != 1 {
		t.Errorf("an edited history got %v", err)
	}
}

func openaiOptions(url string) []openaioption.RequestOption {
	return []openaioption.RequestOption{openaioption.WithBaseURL(url + "/v1"), openaioption.WithAPIKey("made-up")}
}

func TestTheOpenAISDKReadsChat(t *testing.T) {
	_, url := start(t, provider.Rules{})
	service := openai.NewChatCompletionService(openaiOptions(url)...)
	params := openai.ChatCompletionNewParams{Model: "gpt-5.4", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hi")}}
	check := func(got *openai.ChatCompletion, err error, wantUsage bool) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if m := got.Choices[0].Message; m.Content != scripted.Text || m.ToolCalls[0].Function.Arguments != scripted.Calls[0].Input || (got.Usage.PromptTokens > 0) != wantUsage {
			t.Errorf("got %+v", got)
		}
	}
	whole, err := service.New(t.Context(), params)
	check(whole, err, true)
	for _, asked := range []bool{false, true} {
		params.StreamOptions.IncludeUsage = openai.Bool(asked)
		var streamed openai.ChatCompletionAccumulator
		stream := service.NewStreaming(t.Context(), params)
		for stream.Next() {
			streamed.AddChunk(stream.Current())
		}
		check(&streamed.ChatCompletion, stream.Err(), asked)
	}
}

func TestTheOpenAISDKReadsResponses(t *testing.T) {
	_, url := start(t, provider.Rules{})
	service := responses.NewResponseService(openaiOptions(url)...)
	stream := service.NewStreaming(t.Context(), responses.ResponseNewParams{Model: "gpt-5.4", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("hi")}})
	var deltas string
	var last responses.ResponseStreamEventUnion
	for stream.Next() {
		last = stream.Current()
		deltas += last.Delta
	}
	if stream.Err() != nil || deltas != scripted.Thinking+scripted.Text+scripted.Calls[0].Input {
		t.Fatalf("the deltas are %q, %v", deltas, stream.Err())
	}
	if r := last.Response; last.Type != "response.completed" || len(r.Output) != 3 || r.OutputText() != scripted.Text || r.Usage.InputTokens == 0 {
		t.Errorf("the last event is %s", last.RawJSON())
	}
}

func post(t *testing.T, url, encoding string, body []byte) (int, string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	request.Header.Set("Content-Encoding", encoding)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(reply)
}

func TestRefusalsComeInEachDialectsWords(t *testing.T) {
	_, url := start(t, provider.Rules{Window: 100, MaxBytes: 1000})
	encoder, _ := zstd.NewWriter(nil)
	for d, want := range map[*codec.Dialect]string{
		codec.Anthropic: "prompt is too long: 104 tokens > 100 maximum",
		codec.Chat:      "maximum context length is 100 tokens",
		codec.Responses: "context_length_exceeded",
	} {
		status, reply := post(t, url+d.Path(), "zstd", encoder.EncodeAll(body(d, "m", words("a")), nil))
		if status != http.StatusBadRequest || !json.Valid([]byte(reply)) || !strings.Contains(reply, want) {
			t.Errorf("%s: %d %s", d.Name, status, reply)
		}
		if status, _ := post(t, url+d.Path(), "", body(d, "m", words("a"), words("b"), words("c"))); status != http.StatusRequestEntityTooLarge {
			t.Errorf("%s: %d for too many bytes", d.Name, status)
		}
	}
	status, reply := post(t, url+codec.Responses.Path(), "", []byte(`{"stream":true,"model":"m","input":[`+words("a")+`]}`))
	if status != http.StatusOK || !strings.Contains(reply, "event: response.failed") || !strings.Contains(reply, "context_length_exceeded") {
		t.Errorf("a stream's overflow: %d %s", status, reply)
	}
}
