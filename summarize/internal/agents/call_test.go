package agents

import (
	"slices"
	"strings"
	"testing"
)

func TestEdits(t *testing.T) {
	const patch = `*** Begin Patch\n*** Update File: a\n@@ func a\n x\n-y\n+z\n@@\n+w\n*** Add File: b\n+\"b\"\n*** Delete File: c\n*** End Patch`
	patched := func(dir string) []FileEdit {
		return []FileEdit{{dir + "a", EditHunk, "x\ny", "x\nz"}, {dir + "a", EditHunk, "", "w"}, {dir + "b", EditWrite, "", "\"b\"\n"}, {dir + "c", EditDelete, "", ""}}
	}
	for call, want := range map[string][]FileEdit{
		`Write {"file_path":"a","content":""}`:                                        {{"a", EditWrite, "", ""}},
		`Edit {"file_path":"a","old_string":"x","new_string":"","replace_all":true}`:  {{"a", EditReplaceAll, "x", ""}},
		`Edit {"file_path":"a","old_string":"","new_string":"y","replace_all":false}`: {{"a", EditWrite, "", "y"}},
		`MultiEdit {"file_path":"a","edits":[{"old_string":"x","new_string":"y"},{"old_string":"y","new_string":"z","replace_all":true}]}`: {
			{"a", EditReplace, "x", "y"}, {"a", EditReplaceAll, "y", "z"},
		},
		`NotebookEdit {"notebook_path":"a","new_source":"x"}`:                                        {{Path: "a"}},
		`file_editor {"command":"create","path":"a","file_text":"x","old_str":""}`:                   {{"a", EditWrite, "", "x"}},
		`file_editor {"command":"str_replace","path":"a","old_str":"x","insert_line":0}`:             {{"a", EditReplace, "x", ""}},
		`file_editor {"command":"undo_edit","path":"a","old_str":"x","new_str":"y"}`:                 {{Path: "a"}},
		`editor {"path":"a","new_text":"x","insert_line":3}`:                                         {{Path: "a"}},
		`replace_in_file {"path":"a","diff":"------- SEARCH\nx\n=======\ny\n+++++++ REPLACE"}`:       {{"a", EditHunk, "x", "y"}},
		`apply_patch {"type":"update_file","path":"a","diff":"@@\n-x\n+y\n"}`:                        {{"a", EditHunk, "x", "y"}},
		"apply_patch *** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** End Patch": {{Path: "a", Op: EditDelete}, {Path: "b"}},

		`apply_patch {"patchText":"` + patch + `"}`:                                         patched(""),
		`shell {"command":["apply_patch","` + patch + `"],"workdir":"/w"}`:                  patched("/w/"),
		`exec_command {"cmd":"cd s && apply_patch <<'E'\n` + patch + `\nE","workdir":"/w"}`: patched("/w/s/"),
		`exec await tools.apply_patch("` + patch + `")`:                                     patched(""),
		"exec tools.apply_patch(`*** Begin Patch\n*** Add File: a\n+${x}\n*** End Patch`)":  {{Path: "a"}},
		`Bash {"command":"cat > p <<'E'\n` + patch + `\nE"}`:                                {{Path: "p"}},
	} {
		if got := noClient.Call(callBlock(t, call)).Edits(); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %#v\nwant %#v", call, got, want)
		}
	}
}

func TestTheFilesThatACommandShowsAndWrites(t *testing.T) {
	for _, tc := range []struct{ command, reads, writes string }{
		{"cat a 'b c'; head -n 5 d", "a, b c, d", ""},
		{"cd s && nl -ba a | sed -n '1,9p'", "s/a", ""},
		{"(cd s && cat a; (cd t; cat b); cat c) && sed -i s/a/b/ d", "s/a, s/t/b, s/c", "d"},
		{"cd s; x=$(cd t && pwd); cat a", "s/a", ""},
		{"cd s && cat a && cd - && cat b > c", "s/a", "c"},
		{`bash -lc "tail -20 /a"`, "/a", ""},
		{"cat a | wc -l; cat *.go; x=$(cat b); make | tail -n 5", "", ""},
		{"cat a > b 2>/dev/null; echo '>c' >> d 2>&1", "", "b, d"},
		{"sed -i '' -e s/a/b/ a && mv b c && cp d e && rm -f f $g", "", "a, b, c, e, f"},
		{"cat <<'E' | tee a\nrm b > c\nE\ncat d", "d", "a"},
		{"git commit -m \"$(cat <<'EOF'\nSay \"a > b\"\nEOF\n)\" # > c", "", ""},
		{"if [[ a > b ]]; then echo; fi", "", ""},
	} {
		call := shellCall(t, tc.command)
		if reads, writes := strings.Join(call.Reads(), ", "), fileList(call.Edits()); reads != tc.reads || writes != tc.writes {
			t.Errorf("%q reads %q and writes %q", tc.command, reads, writes)
		}
	}
}

func mayChange(call Call, file string) bool {
	test := call.MayChange()
	return test != nil && test(file)
}

func TestMayChange(t *testing.T) {
	const file = "/w/src/a.go"
	for want, commands := range map[bool][]string{
		true: {
			"git checkout main", "git -C /w stash pop", "git reset --hard", "patch -p1 < p", "gofmt -w .", "gofmt -w src/a.go", "npx prettier --write .",
			"npm run format", "go generate ./...", "ruff check --fix", "python fix.py src/a.go", "python3 - <<E\nopen('src/a.go', 'w')\nE",
			"sed -i s/a/b/ src/*.go", "ls | xargs sed -i s/a/b/", "rm -rf src", "cp /tmp/a.go lib",
		},
		false: {
			"go test ./src/a.go", "make && git add src/a.go && git commit -m fix", "git diff src/a.go", "git checkout -b topic", "git stash list",
			"cat src/a.go | grep format", "gofmt -l .", "gofmt -w src/b.go", "cargo fmt --check", "npm install", "python other.py", "rm b.go",
			"cp src/a.go /tmp/a.go",
		},
	} {
		for _, command := range commands {
			if got := mayChange(shellCall(t, command), file); got != want {
				t.Errorf("%q: got %v", command, got)
			}
		}
	}
	for call, want := range map[string]bool{
		`Agent {"prompt":"fix it"}`:                              true,
		`Agent {"prompt":"read a.go","subagent_type":"Explore"}`: false,
		`refactor {"where":"src/a.go"}`:                          true,
		`refactor {"where":"src/b.go"}`:                          false,
		`exec await tools.exec_command({cmd: tool + " a.go"})`:   true,
		`Write {"file_path":"/w/src/a.go","content":"x"}`:        false,
	} {
		if got := mayChange(noClient.Call(callBlock(t, call)), file); got != want {
			t.Errorf("%s: got %v", call, got)
		}
	}
}

func TestPrintsFiles(t *testing.T) {
	for want, commands := range map[bool][]string{
		true:  {"cat a", "git --no-pager diff", "git -C s log -u", "false || cat a", "ls | xargs cat", "/bin/cat a", `\nl a`, `python -c "open('a')"`},
		false: {"make", "go test ./... | tail -n 5", "git log --oneline"},
	} {
		for _, command := range commands {
			if got := shellCall(t, command).PrintsFiles(); got != want {
				t.Errorf("%q: got %v", command, got)
			}
		}
	}
}

func TestWhatACallSays(t *testing.T) {
	for _, tc := range []struct{ call, subject, words string }{
		{`Grep {"pattern":"x","path":"s"}`, "x in s", ""},
		{`read_files {"files":[{"path":"a"},{"path":"b"}]}`, "a, b", ""},
		{`run_commands {"commands":["make",{"command":"ls","args":["-l"]}]}`, "make\nls -l", ""},
		{`shell {"command":["bash","-lc","make"],"workdir":"/w"}`, "make", ""},
		{`exec await tools.exec_command({"cmd": 'echo \'a\''}); await tools.exec_command({cmd: "ls"})`, "echo 'a'\nls", ""},
		{`exec tools.exec_command({cmd: "ls " + d})`, `tools.exec_command({cmd: "ls " + d})`, ""},
		{`Agent {"description":"Find it","prompt":"long"}`, "Find it", ""},
		{`AskUserQuestion {"questions":[{"question":"Ship?","options":[{"label":"Yes","description":"now"},{"label":"No"}]}]}`, "", "Ship?\n- Yes: now\n- No"},
		{`attempt_completion {"result":"Fixed."}`, "", "Fixed."},
	} {
		call := noClient.Call(callBlock(t, tc.call))
		if call.Subject() != tc.subject || call.Words() != tc.words {
			t.Errorf("%s has the subject %q and the words %q", tc.call, call.Subject(), call.Words())
		}
	}
}

func TestKeyTellsRequestsApart(t *testing.T) {
	key := func(call string) uint64 { return noClient.Call(callBlock(t, call)).Key() }
	first := key(`exec_command {"cmd":"cat a","workdir":"/x"}`)
	if first == 0 || first != key(`exec_command {"cmd":"cat a","workdir":"/x","yield_time_ms":5}`) {
		t.Error("a waiting time changed the key")
	}
	if first == key(`exec_command {"cmd":"cat a","workdir":"/y"}`) {
		t.Error("two directories share a key")
	}
	if key(`Write {"file_path":"a","content":"x"}`) != 0 {
		t.Error("an edit has a key")
	}
}
