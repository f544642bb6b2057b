package codec_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"reflect"
	"strings"
	"testing"

	"cliffproxy/codec"
)

func readMessage(t *testing.T, d *codec.Dialect, raw string) *codec.Message {
	t.Helper()
	var r codec.Reader
	r.Use(d)
	m, length, err := r.Message([]byte(raw + `,{"next":1}]`))
	if err != nil || length != len(raw) {
		t.Fatalf("read %d of %d bytes: %v", length, len(raw), err)
	}
	return m
}

func edited(t *testing.T, d *codec.Dialect, raw string, edits ...codec.Edit) string {
	t.Helper()
	m := readMessage(t, d, raw)
	splices, gone := d.Splices([]byte(raw), m, edits)
	if gone {
		return ""
	}
	var w codec.Writer
	w.Start([]byte(raw), 0)
	w.Copy(0, codec.Span{End: len(raw)}, splices)
	parts, _ := w.Finish(len(raw))
	return string(bytes.Join(parts, nil))
}

func TestEditsLeaveAllElseAsItWas(t *testing.T) {
	text := "new \"text\"\n"
	drop := func(block int) codec.Edit { return codec.Edit{Block: block, Op: codec.Drop} }
	for _, c := range []struct {
		dialect   *codec.Dialect
		raw, want string
		edits     []codec.Edit
	}{
		{
			codec.Anthropic,
			`{ "content" : [{"cache_control":{},"content":"old","new_field":1,"type":"tool_result"}]}`,
			`{ "content" : [{"cache_control":{},"content":"new \"text\"\n","new_field":1,"type":"tool_result"}]}`,
			[]codec.Edit{{Text: text}},
		},
		{
			codec.Chat,
			`{"role":"tool","content":[{"type":"text","text":"a"}, {"type":"image_url"},{"type":"text","text":"b","cache_control":{}} ,{"type":"image_url"}]}`,
			`{"role":"tool","content":[{"type":"text","text":"new \"text\"\n","cache_control":{}} ]}`,
			[]codec.Edit{{Op: codec.SetTextOnly, Text: text}},
		},
		{
			codec.Responses,
			`{"type":"function_call_output","output":[{"type":"input_image"}]}`,
			`{"type":"function_call_output","output":[{"type":"input_image"},{"type":"input_text","text":"new \"text\"\n"}]}`,
			[]codec.Edit{{Text: text}},
		},
		{
			codec.Responses,
			`{"type":"shell_call_output","output":[{"stdout":"a","stderr":"b","outcome":{"type":"exit","exit_code":1}}]}`,
			`{"type":"shell_call_output","output":[{"stdout":"a","stderr":"new \"text\"\n","outcome":{"type":"exit","exit_code":1}}]}`,
			[]codec.Edit{{Block: 1, Text: text}},
		},
		{
			codec.Anthropic,
			`{"role":"assistant","content":[{"type":"thinking"}, {"type":"text","text":"a"},{"type":"thinking"}, {"type":"thinking"}]}`,
			`{"role":"assistant","content":[{"type":"text","text":"a"}]}`,
			[]codec.Edit{drop(0), drop(2), drop(3)},
		},
		{
			codec.Anthropic,
			`{"role":"assistant","content":[{"type":"thinking"},{"type":"redacted_thinking"}]}`,
			`{"role":"assistant","content":[{"type":"text","text":"(no reply)"}]}`,
			[]codec.Edit{drop(0), drop(1)},
		},
		{
			codec.Chat,
			`{"reasoning_details":[{"signature":"s"}],"role":"assistant","content":"a","reasoning":"r"}`,
			`{"role":"assistant","content":"a"}`,
			[]codec.Edit{drop(0), drop(1)},
		},
		{codec.Responses, `{"type":"reasoning","summary":[]}`, ``, []codec.Edit{drop(0)}},
	} {
		if got := edited(t, c.dialect, c.raw, c.edits...); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestArgumentsReadAlikeInEveryForm(t *testing.T) {
	want := []codec.Arg{{"command", "ls"}, {"command", "é\n"}, {"a", "1"}, {"b", "true"}}
	for d, raw := range map[*codec.Dialect]string{
		codec.Anthropic: `{"content":[{"type":"tool_use","input":{"z":{"b":true,"a":1},"command":["ls","\u00e9\n"],"none":null}}]}`,
		codec.Chat:      `{"tool_calls":[{"function":{"arguments":"{\"command\": [\"ls\", \"é\\n\"], \"z\": {\"a\": 1, \"b\": true}} "}}]}`,
		codec.Responses: `{"type":"local_shell_call","call_id":"c","action":{"command":["ls","é\n"],"z":{"a":1,"b":true}}}`,
	} {
		if got := readMessage(t, d, raw).Blocks[0].Args; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %q", d.Name, got)
		}
	}
	for _, text := range []string{`{"cut": "sho`, `{"a":1}{"b":2}`, `{"a":"\x"}`, `*** Begin Patch`} {
		quoted, _ := json.Marshal(text)
		got := readMessage(t, codec.Responses, `{"type":"function_call","call_id":"c","arguments":`+string(quoted)+`}`).Blocks[0].Args
		if !reflect.DeepEqual(got, []codec.Arg{{"input", text}}) {
			t.Errorf("%s: %q", text, got)
		}
	}
}

func TestBase64IsMeasuredAndNeverText(t *testing.T) {
	var picture bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&picture, image.NewGray(image.Rect(0, 0, 90, 40))); err != nil {
		t.Fatal(err)
	}
	pixels := base64.StdEncoding.EncodeToString(picture.Bytes())
	pdf := base64.StdEncoding.EncodeToString([]byte("%PDF /Type /Pages /Type /Page /Type/Page /Type /Page"))
	for _, c := range []struct {
		dialect      *codec.Dialect
		format, data string
		want         codec.Media
	}{
		{codec.Anthropic, `{"content":[{"type":"image","source":{"data":%q}}]}`, pixels, codec.Media{Width: 90, Height: 40}},
		{codec.Anthropic, `{"content":[{"type":"image","source":{"data":%q}}]}`, strings.Repeat("A", 4000), codec.Media{}},
		{codec.Anthropic, `{"content":[{"type":"tool_result","content":[{"type":"document","source":{"data":%q}}]}]}`, pdf, codec.Media{Pages: 3}},
		{codec.Chat, `{"content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}}]}`, pixels, codec.Media{Width: 90, Height: 40}},
		{codec.Responses, `{"role":"user","content":[{"type":"input_file","file_data":"data:application/pdf;base64,%s"}]}`, pdf, codec.Media{Pages: 3}},
		{codec.Responses, `{"type":"image_generation_call","result":%q}`, pixels, codec.Media{Width: 90, Height: 40}},
		{codec.Responses, `{"type":"computer_call_output","output":{"type":"computer_screenshot","image_url":"data:image/png;base64,%s"}}`, pixels, codec.Media{Width: 90, Height: 40}},
	} {
		b := readMessage(t, c.dialect, fmt.Sprintf(c.format, c.data)).Blocks[0]
		if len(b.Media) != 1 || b.Media[0] != c.want || len(b.Text)+b.UnreadBytes > 100 {
			t.Errorf("%s: %+v, and %d bytes of text", c.format, b.Media, len(b.Text)+b.UnreadBytes)
		}
	}
}

func TestThePreambleIgnoresSpellingMarkersAndDeferredTools(t *testing.T) {
	preamble := func(before, after string) int {
		var r codec.Reader
		var e codec.Envelope
		r.Use(codec.Anthropic)
		body := []byte(`{` + before + `"messages":[]` + after + `}`)
		at, err := r.Open(&e, body)
		if err == nil {
			err = r.Close(&e, body, at+len("[]"))
		}
		if err != nil {
			t.Fatal(err)
		}
		return e.Preamble
	}
	plain := preamble(`"system":"é","tools":[{"name":"a","schema":{"b":1}}],`, ``)
	other := preamble(``, `,"tools":[{"schema":{ "b": 1 },"name":"a","cache_control":{}},{"name":"z","defer_loading":true}],"system":[{"type":"text","text":"\u00e9","cache_control":{}}]`)
	if plain == 0 || plain != other {
		t.Errorf("%d and %d", plain, other)
	}
}
