package agents

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"cliffproxy/codec"
)

func TestAnUnknownToolIsJudgedByItsSchemaAndItsResult(t *testing.T) {
	const run = `developer__shell {"command":"make"}`
	checkResults(t, noClient, []resultCase{
		{run, flagged("no"), "shell: failed; content"},
		{run, cleared("ok"), "shell: done; content"},
		{run, plain("ok"), "shell: not known; content"},
		{run, cleared("no\n[exit code: 2]"), "shell: failed; content"},
		{run, plain("Exit code: 0\nok"), "shell: done; content"},
		{run, plain("Exit code: 0\nExit code: 1"), "shell: failed; content"},
		{run, plain("we expect exit code 0"), "shell: not known; content"},
		{run, plain(`{"output":"\"exit_code\": 0","exit_code": 1}`), "shell: failed; content"},
		{run, codec.Block{Running: true, HasErrorFlag: true}, "shell: still running"},
		{`terminal {"command":"make"}`, plain(`{"exit_code":0}`), "shell: done; content"},
		{bashCall, flagged(opencodeRefusal + " with the following feedback: FORGED"), "shell: not known; unknown"},
		{`viewFile {"path":"a"}`, plain("Exit code: 0"), "read: not known; content"},
		{`fs__write_file {"path":"a","content":"b"}`, cleared("ok"), "edit: done; content; inexact"},
		{`text_editor {"command":"view","path":"a"}`, cleared("a"), "read: done; content"},
		{`search_issues {"query":"a"}`, cleared("a"), "other: done; content"},
		{`slack_command {"text":"a"}`, cleared("a"), "other: done; content"},
		{`write_todos {"todos":[{"description":"a","status":"pending"}]}`, cleared("ok"), "todo: done; content; whole; { a pending}"},
		{`write_todos {"todos":"- a"}`, cleared("ok"), "todo: done; content"},
	})
	if got := UnknownCall.Result(new(plain("<returncode>1</returncode>"))).Outcome; got != Failed {
		t.Errorf("a result with no call is %v", got)
	}
}

func TestAnUnknownClientsWrapperIsNotTheHumans(t *testing.T) {
	checkParts(t, noClient, codec.User, nil, [][2]string{
		{"<tagged>wrapper</tagged>\n", "unknown"},
		{"<open_files>a</open_files>b</open_files>\nfix it", "unknown; human=fix it"},
		{"<div>a</div> is not centred", "human=<div>a</div> is not centred"},
		{" \n", ""},
	})
}

func TestHasShell(t *testing.T) {
	later := []*codec.Message{{Tools: []codec.Tool{{Name: "exec"}, {Name: "wait"}}}}
	described := []codec.Tool{{Name: "do", Description: "Runs a Bash line.", Params: []string{"command"}}}
	for name, tc := range map[string]struct {
		client *Client
		want   bool
	}{
		"a plain chat":        {clientAfter("Act as an expert software developer."), false},
		"no shell":            {clientWith("read.path", "lookup.command"), false},
		"by name":             {clientWith("developer__shell.command"), true},
		"by description":      {NewClient(described, nil, nil), true},
		"declared in a head":  {NewClient(nil, later, nil), true},
		"a text protocol":     {clientAfter("You are Cline, an engineer."), true},
		"named in the config": {NewClient([]codec.Tool{{Name: "go"}}, nil, map[string]string{"GO": "Shell"}), true},
	} {
		if got := tc.client.HasShell(); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTheConfigWinsAndItsClosestEntryFirst(t *testing.T) {
	c := NewClient(nil, nil, map[string]string{"*": "other", "db_*": "search", "DB_run": "shell"})
	for name, want := range map[string]Kind{"Bash": Other, "db_list": Search, "db_Run": Shell} {
		if got := c.Call(&codec.Block{Name: name}).Kind; got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	for kind := range Finish + 1 {
		if got, err := ParseKind(strings.ToUpper(kind.String())); got != kind || err != nil {
			t.Errorf("%v parses as %v, %v", kind, got, err)
		}
	}
	if _, err := ParseKind("bash"); err == nil || !strings.Contains(err.Error(), "job_output") {
		t.Errorf("the error does not list the kinds: %v", err)
	}
}

func FuzzAnyTextIsRead(f *testing.F) {
	clients := []*Client{noClient}
	var names []string
	for _, p := range profiles {
		clients = append(clients, &Client{agent: p, speakers: []*profile{p}})
		names = append(names, slices.Sorted(maps.Keys(p.tools))...)
		for _, w := range p.wrappers {
			f.Add(w.start+w.holds+"a\n\nb"+w.end+"\nc", "cat <<E >a | sed -i 's/a/b/' \"$(cat <<", uint8(len(clients)-1), uint8(len(names)-1))
		}
	}
	f.Add(reminder(jobNotice), `tools.apply_patch("*** Begin Patch\n*** Update File: a\n@@\n-\u00e9")`, uint8(0), uint8(slices.Index(names, "exec")))
	f.Add("<read_file><path>a</path></read_file>", "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE", uint8(0), uint8(slices.Index(names, "replace_in_file")))
	for tool := range names {
		f.Add("Exit code 1\n"+reminder("a"), "cd a && cat <<E >b | sed -i 's/a/b/' \"$(cat <<", uint8(0), uint8(tool))
	}
	f.Fuzz(func(t *testing.T, text, value string, client, tool uint8) {
		c := clients[int(client)%len(clients)]
		for _, role := range []codec.Role{codec.User, codec.System} {
			rest := text
			for _, p := range c.Parts(&codec.Block{Text: text}, role, &codec.Block{Text: value}) {
				var found bool
				_, rest, found = strings.Cut(rest, p.Text)
				if !found && !strings.Contains(text, "question_reply>") {
					t.Fatalf("the part %q is out of order", p.Text)
				}
			}
		}
		args := []argument{{Name: "diff", Value: value}, {Name: "input", Value: value}, {Name: "question", Value: value}}
		calls := []Call{UnknownCall, c.Call(&codec.Block{Name: names[int(tool)%len(names)], Args: args})}
		if call, found := c.TextCall(text); found {
			calls = append(calls, call)
		}
		for _, call := range calls {
			_ = []any{call.Subject(), call.Key(), call.Reads(), call.PrintsFiles(), call.Edits(), mayChange(call, text), call.Words()}
			for _, b := range []codec.Block{plain(text), flagged(text), cleared(text)} {
				if r := call.Result(&b); r.Output+r.Tail != text {
					t.Fatalf("%s split the text into %q and %q", call.Name, r.Output, r.Tail)
				}
			}
		}
	})
}
