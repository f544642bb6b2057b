package compare

import (
	"fmt"
	"strings"
	"testing"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/holdout"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

func user(text string) string { return fmt.Sprintf(`{"role":"user","content":%q}`, text) }

const done = `{"role":"assistant","content":"Done."}`

func read(id, file string) string {
	return fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":"Read","input":{"file_path":%q}}]},`+
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":%[1]q,"content":"1\tpackage tide"}]}`, id, file)
}

type request struct {
	messages []string
	noTools  bool
	status   int
}

func sent(messages ...string) request { return request{messages: messages, status: 200} }

func TestEachThingCountsOnce(t *testing.T) {
	task := user("Chart the harbour.")
	summary := user("This session is being continued from a previous conversation. The harbour is half charted.")
	title := request{messages: []string{user("Name this: Chart the harbour.")}, noTools: true, status: 200}
	for name, c := range map[string]struct {
		requests []request
		want     Counts
	}{
		"a title first":        {[]request{title, sent(task), sent(task, read("1", "a"))}, Counts{Prompts: 1}},
		"a title later":        {[]request{sent(task), sent(task, read("1", "a")), title}, Counts{Prompts: 1}},
		"the same words again": {[]request{sent(task), sent(task, done, user("More.")), sent(task, done, user("More."), done, user("More."))}, Counts{Prompts: 3}},
		"another file":         {[]request{sent(task, read("1", "a")), sent(task, read("1", "a"), read("2", "b"))}, Counts{}},
		"a refused prompt":     {[]request{sent(task), {messages: []string{task, done, user("More.")}, status: 429}}, Counts{Prompts: 1}},
		"a notice":             {[]request{sent(task), sent(task, done, user("[Request interrupted by user]"))}, Counts{Prompts: 1}},
		"a client's compaction": {[]request{
			sent(task), sent(task, read("1", "a")), sent(task, read("1", "a"), user("CRITICAL: Respond with TEXT ONLY. Summarise.")),
			sent(summary, read("1", "a")), sent(summary, read("1", "a"), read("2", "a")),
		}, Counts{Prompts: 1, Rereads: 1}},
		"a prompt after a summary": {[]request{sent(task), sent(task, read("1", "a")), sent(summary, user("Now the bay."))}, Counts{Prompts: 2}},
	} {
		table, err := models.New()
		if err != nil {
			t.Fatal(err)
		}
		engine := summarize.New(table, summarize.DefaultStoreBytes)
		var counter Counter
		var session Session
		for _, q := range c.requests {
			tools := `{"name":"Read","input_schema":{"properties":{"file_path":{}}}},{"name":"Bash"}`
			if q.noTools {
				tools = ""
			}
			r := engine.Open(codec.Anthropic, nil)
			if err := r.Read(fmt.Appendf(nil, `{"tools":[%s],"messages":[%s]}`, tools, strings.Join(q.messages, ","))); err != nil {
				t.Fatal(err)
			}
			e := fastproxy.Event{Session: "s", Group: holdout.Cut, Status: q.status, Activity: r.Activity(new(summarize.Defaults()))}
			r.Close()
			session.Add(&Session{Entry: counter.Entry(&e)})
		}
		if session.Counts != c.want {
			t.Errorf("%s: %+v, want %+v", name, session.Counts, c.want)
		}
	}
}

func TestGeminisParallelCallsWithoutIDsAreToldApart(t *testing.T) {
	const body = `{"contents":[{"role":"user","parts":[{"text":"Chart the harbour."}]},
		{"role":"model","parts":[
			{"functionCall":{"name":"read_file","args":{"file_path":"a.go"}}},
			{"functionCall":{"name":"read_file","args":{"file_path":"b.go"}}}]},
		{"role":"user","parts":[
			{"functionResponse":{"name":"read_file","response":{"output":"package a"}}},
			{"functionResponse":{"name":"read_file","response":{"output":"package b"}}}]}]}`
	table, err := models.New()
	if err != nil {
		t.Fatal(err)
	}
	r := summarize.New(table, summarize.DefaultStoreBytes).Open(codec.Gemini, nil)
	defer r.Close()
	if err := r.Read([]byte(body)); err != nil {
		t.Fatal(err)
	}
	e := fastproxy.Event{Session: "s", Group: holdout.Cut, Status: 200, Activity: r.Activity(new(summarize.Defaults()))}
	if got := new(Counter).Entry(&e); len(e.Activity.Reads) != 2 || got.Rereads != 0 {
		t.Errorf("two files are taken for %d reads, of which %d are repeated", len(e.Activity.Reads), got.Rereads)
	}
}
