package agents

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"cliffproxy/codec"
)

// clientWith declares tools, each written "name" or "name.parameter.parameter".
func clientWith(tools ...string) *Client {
	var declared []codec.Tool
	for _, t := range tools {
		words := strings.Split(t, ".")
		declared = append(declared, codec.Tool{Name: words[0], Params: words[1:]})
	}
	return NewClient(declared, nil, nil)
}

// clientAfter declares no tools, and has a head of one text.
func clientAfter(head string) *Client {
	return NewClient(nil, []*codec.Message{{Blocks: []codec.Block{{Text: head}}}}, nil)
}

var noClient = NewClient(nil, nil, nil)

// callBlock reads a call, written as its tool's name, a space and its arguments, through the codec.
func callBlock(t testing.TB, call string) *codec.Block {
	t.Helper()
	name, args, _ := strings.Cut(call, " ")
	var r codec.Reader
	r.Use(codec.Responses)
	m, _, err := r.Message(fmt.Appendf(nil, `{"type":"function_call","call_id":"1","name":%q,"arguments":%s}`, name, strconv.Quote(args)))
	if err != nil {
		t.Fatal(err)
	}
	return &m.Blocks[0]
}

func shellCall(t testing.TB, command string) Call {
	t.Helper()
	return noClient.Call(callBlock(t, `Bash {"command":`+strconv.Quote(command)+`}`))
}

// Results with an error flag that is set, clear, or not in the dialect.
func flagged(text string) codec.Block {
	return codec.Block{Kind: codec.Result, Text: text, HasErrorFlag: true, Failed: true}
}
func cleared(text string) codec.Block {
	return codec.Block{Kind: codec.Result, Text: text, HasErrorFlag: true}
}
func plain(text string) codec.Block { return codec.Block{Kind: codec.Result, Text: text} }

func reminder(body string) string { return reminderStart + "\n" + body + "\n" + reminderEnd }

var partKindNames = [...]string{
	"unknown", "human", "notice", "rule", "skill", "template", "attached file", "working files", "output", "agreed plan",
	"client's summary", "file changed", "job ended",
}

// describeParts shows the text only of the kinds for which its exact bounds matter.
func describeParts(parts []Part) (described []string) {
	for _, p := range parts {
		s := partKindNames[p.Kind]
		if detail := p.Key + p.Path + p.Job; detail != "" {
			s += "(" + detail + ")"
		}
		switch p.Kind {
		case Human, AgreedPlan:
			s += "=" + p.Text
		case JobEnded:
			s += "=" + p.Outcome.String()
		}
		described = append(described, s)
	}
	return described
}

func describeResult(r Result) string {
	words := []string{r.Outcome.String()}
	for _, mark := range []struct {
		set  bool
		word string
	}{{r.Job != "", "job " + r.Job}, {r.HasContent, "content"}, {r.Unchanged, "unchanged"}, {r.Inexact, "inexact"}, {r.Blanked, "blanked"}, {r.Todo.Whole, "whole"}} {
		if mark.set {
			words = append(words, mark.word)
		}
	}
	for _, item := range r.Todo.Items {
		words = append(words, fmt.Sprint(item))
	}
	return strings.Join(append(words, describeParts(r.Parts)...), "; ")
}

type resultCase struct {
	call   string
	result codec.Block
	want   string
}

func checkResults(t *testing.T, c *Client, cases []resultCase) {
	t.Helper()
	for _, tc := range cases {
		call, inText := c.TextCall(tc.call)
		if !inText {
			call = c.Call(callBlock(t, tc.call))
		}
		r := call.Result(&tc.result)
		if got := call.Kind.String() + ": " + describeResult(r); got != tc.want {
			t.Errorf("%q with %q:\n got %q\nwant %q", tc.call, tc.result.Text, got, tc.want)
		}
		if r.Output+r.Tail != tc.result.Text {
			t.Errorf("%q was split into %q and %q", tc.result.Text, r.Output, r.Tail)
		}
	}
}

// checkParts takes pairs of a text and what it should be split into.
func checkParts(t *testing.T, c *Client, role codec.Role, before *codec.Block, cases [][2]string) {
	t.Helper()
	for _, tc := range cases {
		parts := c.Parts(&codec.Block{Text: tc[0]}, role, before)
		if got := strings.Join(describeParts(parts), "; "); got != tc[1] {
			t.Errorf("%q:\n got %q\nwant %q", tc[0], got, tc[1])
		}
	}
}
