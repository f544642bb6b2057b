package pins

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"cliffproxy/codec"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

var quiet = slog.New(slog.DiscardHandler)

func open(dir string, log *slog.Logger) *Store {
	s := InMemory()
	s.KeepIn(dir, log)
	s.started.Do(s.start)
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// talk is a session in the manner of Claude Code. Its methods return changed copies.
type talk struct {
	model, system, tools string
	// marker goes on the system prompt and on the last message.
	marker string
	// extra holds more top-level members, each with a comma after it.
	extra    string
	messages []string
}

const (
	fiveMinutes = `{"type":"ephemeral"}`
	anHour      = `{"type":"ephemeral","ttl":"1h"}`
	readTool    = `{"name":"Read","description":"Reads a file.","input_schema":{"type":"object","properties":{"file_path":{"type":"string"}}}}`
)

func newTalk(task string) talk {
	return talk{model: "claude-opus-5", system: "You are an agent.", tools: readTool, marker: fiveMinutes}.user(task)
}

func (k talk) add(format string, args ...any) talk {
	k.messages = append(k.messages[:len(k.messages):len(k.messages)], fmt.Sprintf(format, args...))
	return k
}

func (k talk) user(text string) talk {
	return k.add(`{"role":"user","content":[{"type":"text","text":%q}]}`, text)
}

// answer has the model end its turn, and the human speak again.
func (k talk) answer(next string) talk {
	return k.add(`{"role":"assistant","content":[{"type":"text","text":"Done after %d messages."}]}`, len(k.messages)).user(next)
}

// read adds turns that each read a file of so many lines.
func (k talk) read(turns, lines int) talk {
	for range turns {
		n := len(k.messages)
		k = k.add(`{"role":"assistant","content":[{"type":"tool_use","id":"t%d","name":"Read","input":{"file_path":"f%[1]d"}}]}`, n)
		var file strings.Builder
		for line := range lines {
			fmt.Fprintf(&file, "line %d of the secret file %d\n", line, n)
		}
		k = k.add(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%d","content":%q}]}`, n, file.String())
	}
	return k
}

// revise changes a text in one message.
func (k talk) revise(message int, old, replacement string) talk {
	k.messages = append([]string(nil), k.messages...)
	k.messages[message] = strings.Replace(k.messages[message], old, replacement, 1)
	return k
}

func (k talk) with(change func(*talk)) talk {
	change(&k)
	return k
}

// body has a billing header that differs with the history's length.
func (k talk) body() []byte {
	last := len(k.messages) - 1
	marked := strings.TrimSuffix(k.messages[last], "}]}") + `,"cache_control":` + k.marker + "}]}"
	messages := strings.Join(append(k.messages[:last:last], marked), ",")
	return fmt.Appendf(nil, `{%s"model":%q,"messages":[%s],"tools":[%s],"system":[`+
		`{"type":"text","text":"x-anthropic-billing-header: cch=%d;"},{"type":"text","text":%q,"cache_control":%s}]}`,
		k.extra, k.model, messages, k.tools, last, k.system, k.marker)
}

// proxy is an engine and a store, with a clock that only wait moves.
type proxy struct {
	t        testing.TB
	engine   *summarize.Engine
	store    *Store
	settings summarize.Settings
	caller   Caller
	dialect  *codec.Dialect
	purpose  codec.Purpose
	now      time.Time
	// failing is set while no request reaches the provider.
	failing bool
}

func newProxy(t testing.TB, store *Store, overrides ...models.Override) *proxy {
	table, err := models.New(overrides...)
	must(t, err)
	t.Cleanup(store.Close)
	engine := summarize.New(table, summarize.DefaultStoreBytes)
	return &proxy{t: t, engine: engine, store: store, settings: summarize.Defaults(), dialect: codec.Anthropic, now: time.Now()}
}

func (p *proxy) wait(pause time.Duration) *proxy {
	p.now = p.now.Add(pause)
	return p
}

// sent is what came of a request.
type sent struct {
	summarize.Report
	Finding
	body []byte
}

func (p *proxy) send(k talk) sent { return p.post(k.body(), summarize.Pin{}) }

// post sends a body, a second after the last, and keeps the lesson if there is one.
func (p *proxy) post(body []byte, lesson summarize.Pin) sent {
	p.t.Helper()
	defer p.wait(time.Second)
	r := p.store.Open(p.engine, p.dialect, p.caller)
	defer r.Close()
	must(p.t, r.Read(body))
	result, err := r.Fold(&p.settings, p.purpose, p.now)
	must(p.t, err)
	if lesson != (summarize.Pin{}) {
		result, err = r.Rewrite(&p.settings, lesson)
		must(p.t, err)
		r.KeepTrial()
	}
	if !p.failing {
		r.Reached()
	}
	if result.Changed() {
		body = bytes.Join(result.Parts, nil)
	}
	return sent{result.Report, r.Cache, body}
}

const learntBudget = 90_000

func (p *proxy) learn(k talk) { p.post(k.body(), summarize.Pin{Budget: learntBudget}) }

func (p *proxy) knows(k talk) bool { return p.send(k).Budget == learntBudget }
