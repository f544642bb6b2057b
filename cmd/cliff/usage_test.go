package main

import (
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
)

func TestHelpIsACommandToo(t *testing.T) {
	u := newUser(t)
	equal(t, u.MustRun("help"), u.MustRun("--help"))
	equal(t, u.MustRun("help", "token", "add"), u.MustRun("token", "add", "--help"))
}

func TestBadUsageExitsWith2AndSaysWhatToDo(t *testing.T) {
	u := newUser(t)
	for line, advice := range map[string]string{
		"srve":                              "see cliff --help",
		"serve --treshold 1":                "see cliff serve --help",
		"token add":                         "see cliff token add --help",
		"run":                               "cliff run -- claude",
		"status --name a/b":                 "--name",
		"status --port 99999":               "not a port",
		"env --port 99999":                  "not a port",
		"setup codex --write --port 99999":  "not a port",
		"report today week":                 "only one of",
		"replay --show 1 --threshold 1k,2k": "one threshold",
	} {
		result := u.Run(strings.Fields(line)...)
		equal(t, result.Code, 2)
		cliffbin.Contains(t, result.Stderr, advice)
	}
	u.Env["CLIFF_TRIM"] = "often"
	equal(t, u.Run("replay").Code, 2)
}

func TestAnAddressWithNoSchemeIsExplained(t *testing.T) {
	u := newUser(t)
	u.Env["CLIFF_URL"] = "127.0.0.1:" + u.port
	for _, line := range []string{"env", "watch", "setup codex"} {
		cliffbin.Contains(t, u.Run(strings.Fields(line)...).Stderr, "must start with http://")
	}
}

func TestFlagsAndArgumentsComeInAnyOrder(t *testing.T) {
	u := newUser(t)
	u.Write("a.jsonl", `{"v":1,"ts":"2027-01-02T09:00:00Z","user":"web"}`+"\n")
	for _, name := range []string{"one.json", "two.json"} {
		u.Write(name, `{"model":"m","messages":[{"role":"user","content":"`+name+`"}]}`)
	}
	for usual, others := range map[string][]string{
		"report --by=user,day all a.jsonl": {
			"report all --by=user,day a.jsonl", "report a.jsonl --by user all --by day",
			"--name default report all --by user,day a.jsonl", "report all --by user,day -- a.jsonl",
		},
		"replay --threshold 60k --json one.json two.json": {"replay one.json --threshold 60k two.json --json"},
		"completion bash --name x":                        {"completion --name x bash"},
	} {
		want := u.MustRun(strings.Fields(usual)...)
		for _, line := range others {
			equal(t, u.MustRun(strings.Fields(line)...), want)
		}
	}
	u.fails(strings.Fields("replay one.json --session"), "--session")
	equal(t, u.MustRun("run", "/bin/echo", "a", "--shadow", "b"), "a --shadow b\n")
}
