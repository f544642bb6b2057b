package summarize_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/codec"
	"cliffproxy/summarize"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/models"
)

// trimming returns a proxy that trims on every request, at the ages of 5 and 10.
func trimming(t testing.TB, d *codec.Dialect) *proxy {
	p := newProxy(t, d, 200_000)
	p.settings.Trim, p.settings.CapAge, p.settings.StaleAge = summarize.TrimAlways, 5, 10
	p.settings.StaleChars = 500
	return p
}

const licensed = "// Copyright 2020 The Authors\n// Use of this is governed\n// by a licence.\npackage a  \n\n\n\n\n{\n    \"a\": 1\n}\nsame\nsame\nsame\n\x1b[0m...\n"

func TestWhatTheModelJustAskedForArrivesExactly(t *testing.T) {
	facts := "F [100%]\n===== 1 failed, 3 passed =====\ncoverage: 83.4%\n<<<<<<< HEAD\n=======\n>>>>>>> main\n-----\n|\n/\n..\n[]\n██ 45%\nline\r\nends\r\n"
	long := licensed + numbered("line", 900)
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		p := trimming(t, d)
		if got := p.lastResult(newScript(d, "task").bash("pytest", facts)); got != facts {
			t.Errorf("got %q", got)
		}
		if got := p.lastResult(newScript(d, "task").read("a.go", long)); got != long {
			t.Errorf("a read gave %.200q", got)
		}
		for _, command := range []string{
			"cat a.go", "cd src && sed -n 1,900p a.go", "nl -ba a.go | head -n 950", "git --no-pager diff HEAD", "git log -p",
			"bash -lc 'cat a.go'", "false || cat a.go", "ls | xargs cat", "/bin/cat a.go", `text(await tools.exec_command({cmd: "cat a.go"}))`,
			`text(await tools.exec_command({cmd: "pwd\ncat a.go"}))`, `\nl a.go`, "git cat-file -p HEAD:a.go", "git -C src log -u",
		} {
			if got := p.lastResult(newScript(d, "task").bash(command, long)); got != long {
				t.Errorf("%s gave %.200q", command, got)
			}
		}
	})
}

func TestFreshCommandOutputIsWhole(t *testing.T) {
	plan := numbered("  # aws_instance.web will be created", 300) + "  # aws_db.main will be destroyed\n" + numbered("  + tag", 300)
	shapes := strings.Repeat("........\n", 8) + "def f():\n    ...\n" + strings.Repeat("0 0 0 0 0 0 0 0\n", 6) + "████░░\n██░░░░\n[####   ]\n⠋\n"
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		p := newProxy(t, d, 200_000)
		for _, output := range []string{plan, shapes} {
			for _, command := range []string{"terraform plan", "git status", "curl example.test | jq .", "make | head -n 300"} {
				if got := p.lastResult(newScript(d, "task").bash(command, output)); got != output {
					t.Errorf("%s gave %.200q", command, got)
				}
			}
			if got := p.lastResult(newScript(d, "task").call("exec", args{"input": "text(await tools.mcp__db__query({}))"}, output)); got != output {
				t.Errorf("an MCP tool inside exec gave %.200q", got)
			}
		}
	})
}

func TestATrimDropsProgressAndKeepsErrors(t *testing.T) {
	output := "start\n⠋\n.....\n[====>   ]\n███░░\n⠋ 3 left\n" + numbered("ok test", 400) + "Error: the middle broke\n" + numbered("ok later test", 400)
	s, p := newScript(codec.Chat, "task").bash("make", output).idle(11), trimming(t, codec.Chat)
	got := p.results(s)[0]
	cliffbin.Contains(t, got, "start\n⠋ 3 left\n", "Error: the middle broke\n", "later test 400")
	if text, _ := recall(p, s.messages, s.model, referencePattern.FindString(got)); text != output || utf8.RuneCountInString(got) > 500 {
		t.Errorf("%q was sent, and recall gave %.100q", got, text)
	}
}

func TestEachCleanRuleHasItsCounterAndItsSwitch(t *testing.T) {
	for _, c := range []struct {
		rule         summarize.Rule
		output, want string
	}{
		{settings.RuleANSI, "\x1b[1;31mFAIL\x1b[0m \x1b]8;;file:///a\x1b\\a.go\x1b]8;;\a\x1b(B é\x1b", "FAIL a.go é"},
		{settings.RuleRedraw, "10%\r50%\r100%\r\ndone\r  \r\nkept\r\n", "100%\r\ndone\r\nkept\r\n"},
		{settings.RuleRedraw, "a\rthe first record\rsecond\n", "the first record\rsecond\n"},
		{settings.RuleRepeats, "a\na\n" + strings.Repeat("the same warning\n", 5) + "the same warning!", "a\na\nthe same warning\n[repeated 5 times]\nthe same warning!"},
	} {
		t.Run(c.rule.String(), func(t *testing.T) {
			s, p := newScript(codec.Chat, "task").bash("make | tail -n 99", c.output), newProxy(t, codec.Chat, 200_000)
			removed := utf8.RuneCountInString(c.output) - utf8.RuneCountInString(c.want)
			if _, report := p.send(s.body()); p.lastResult(s) != c.want || report.Removed[c.rule] != removed || report.JustRemoved.Total() != removed {
				t.Errorf("got %q, counting %v", p.lastResult(s), report.Removed)
			}
			if p.settings.Skip = p.settings.Skip.With(c.rule); p.lastResult(s) != c.output {
				t.Errorf("switched off, got %q", p.lastResult(s))
			}
		})
	}
}

func TestLongOutputKeepsItsEndsAndItsErrors(t *testing.T) {
	output := numbered("ok test", 400) + "Error: the middle broke\n" + numbered("ok later test", 498) + "FAILED test_last"
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		s, p := newScript(d, "task").bash("pytest -v", output), newProxy(t, d, 200_000)
		p.settings.CleanMaxLines = 200
		got := p.lastResult(s)
		cliffbin.Contains(t, got, "ok test 1\n", "Error: the middle broke\n", "FAILED test_last", "702 lines left out")
		capped, _, _ := strings.Cut(got, "\n[A proxy shortens")
		if lines := strings.Count(capped, "\n") + 1; lines != 200 {
			t.Errorf("%d lines", lines)
		}
		if text, _ := recall(p, s.messages, s.model, referencePattern.FindString(got)); text != output {
			t.Errorf("recall gave %.100q", text)
		}
	})
}

func TestEachTrimRuleHasItsCounterAndItsSwitch(t *testing.T) {
	filler := numbered("a line of some length", 400)
	for _, c := range []struct {
		rule         summarize.Rule
		output, want string
		age          int
	}{
		{settings.RuleCap, filler, "length 80\n", 6},
		{settings.RuleStale, numbered("a line of some length", 100), "length 100\n", 11},
		{settings.RuleLicense, licensed + filler, "[license header - 3 lines]\npackage a", 6},
		{settings.RuleLicense, "     1\t/* Copyright\n     2\t   2020\n     3\t*/\n     4\tint a;\n" + filler, "[license header - 3 lines]\n     4\tint a;", 6},
		{settings.RuleBlankLines, "a\n\n\n\n\n\n\n\n\nb\n\n\nc\n" + filler, "a\n\nb\n\n\nc\n", 6},
		{settings.RuleTrailingSpace, "a  \t\r\nb \n" + filler, "a\r\nb\n", 6},
		{settings.RuleJSONSpace, "[\n" + strings.Repeat("    {\"a\": \"x y\"},\n", 300) + "1\n]", `[{"a":"x y"},{"a"`, 6},
		{settings.RuleTimestamps, numbered("2026-01-02T03:04:05.678Z event", 3) + numbered("[03:04:05] more", 400), "event 3\nmore 1\n", 6},
	} {
		t.Run(c.rule.String(), func(t *testing.T) {
			s, p := newScript(codec.Chat, "task").call("query", args{}, c.output).idle(c.age-1), trimming(t, codec.Chat)
			if got := p.results(s)[0]; got != c.output {
				t.Errorf("a turn early, got %.200q", got)
			}
			got := p.results(s.idle(1))[0]
			cliffbin.Contains(t, got, c.want, "cliff-recall")
			_, report := p.send(s.body())
			if limit := map[int]int{6: 4000, 11: 500}[c.age]; utf8.RuneCountInString(got) > limit {
				t.Errorf("%d characters", len(got))
			}
			if report.Removed[c.rule] == 0 || report.Removed.Total() != len(c.output)-utf8.RuneCountInString(got) {
				t.Errorf("counted %v for %d characters", report.Removed, len(c.output)-len(got))
			}
			p.settings.Skip = p.settings.Skip.With(c.rule)
			if _, report = p.send(s.body()); report.Removed[c.rule] != 0 || p.results(s)[0] == got {
				t.Error("the switch does nothing")
			}
		})
	}
}

func TestOnlyTheSameCallWithRealContentSupersedes(t *testing.T) {
	content := numbered("match", 50)
	grep := func(mode string) args { return args{"pattern": "x", "path": "src", "output_mode": mode} }
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		p := trimming(t, d)
		s := newScript(d, "task").call("Grep", grep("content"), content).call("Grep", grep("count"), "50").
			read("a.go", content).read("a.go", "<tool_use_error>File does not exist.</tool_use_error>").idle(2)
		if results := p.results(s); results[0] != content || results[2] != content {
			t.Errorf("got %.60q", results)
		}
		got := p.results(s.read("a.go", "new content"))[2]
		cliffbin.Contains(t, got, "[removed, since the same call was made again later: Read a.go, 441 characters; echo ")
		if text, _ := recall(p, s.messages, s.model, referencePattern.FindString(got)); text != content {
			t.Errorf("recall gave %.100q", text)
		}
	})
}

func TestTheModelCanSeeAFileThatItIsToldIsUnchanged(t *testing.T) {
	const stub = "Wasted call — file unchanged since your last Read. Refer to that earlier tool_result instead."
	content := numbered("the file's line", 100)
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		for name, p := range map[string]*proxy{"trim": trimming(t, d), "compaction": compacting(t, d)} {
			restored := false
			for gap := range 25 {
				s := newScript(d, "task").read("a.go", content).work(gap).read("a.go", stub).read("a.go", stub)
				for range 2 {
					sent, _ := p.send(s.body())
					if n := strings.Count(strings.Join(p.results(s), ""), content); n != 1 {
						t.Fatalf("%s, %d turns between: the content is there %d times", name, gap, n)
					}
					restored = restored || strings.Count(string(sent), "Wasted call") < 2
					s.work(1)
				}
			}
			if !restored {
				t.Errorf("%s: no stub was filled", name)
			}
		}
	})
}

func TestATrimKeepsFlagsInstructionsAndArguments(t *testing.T) {
	const reminder = "<system-reminder>\nContents of sub/CLAUDE.md:\n\nUse tabs.\n</system-reminder>"
	const image = `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}`
	argument := numbered("an argument", 100)
	s := newScript(codec.Anthropic, "task").
		raw(`{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"shot","input":{"text":%s}},{"type":"tool_use","id":"b","name":"shot","input":{}}]}`, quote(argument)).
		raw(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[%s,{"type":"text","text":%s}, %[1]s ]},{"type":"tool_result","tool_use_id":"b","content":[%[1]s]}]}`,
			image, quote(numbered("output", 200)+"\n"+reminder)).
		call("AskUserQuestion", args{}, numbered("answer", 200)).call("mcp__db__schema", args{}, numbered("column", 200)).idle(12)
	p := trimming(t, codec.Anthropic)
	p.settings.KeepTools = []string{"MCP__db__*"}
	sent, _ := p.play(s.session(), nil)
	for _, kept := range []string{argument, reminder, "output 1\n", "output 200", numbered("answer", 200), numbered("column", 200), "[image or document removed]"} {
		if !holds(sent, kept) {
			t.Errorf("%.40q is gone", kept)
		}
	}
	cliffbin.Contains(t, string(sent), `"is_error":true`)
	cliffbin.Lacks(t, string(sent), `"type":"image"`, "output 100")
}

func TestTheRentRule(t *testing.T) {
	s := newScript(codec.Anthropic, "task").work(30).idle(200)
	firstTrim := func(override models.Override) int {
		p := newProxy(t, codec.Anthropic, 200_000)
		override.Match = "*"
		p.engine = newEngine(t, summarize.DefaultStoreBytes, override)
		for k, body := range s.session().Requests() {
			if _, report := p.send(body); report.Cut == summarize.Trim {
				return k
			}
		}
		return -1
	}
	cheap, bound := 0.05, true
	usual, cheaper := firstTrim(models.Override{}), firstTrim(models.Override{ReadPrice: &cheap})
	if usual < 15 || cheaper <= usual {
		t.Errorf("the first trim is at turn %d, and at %d where reads are cheaper", usual, cheaper)
	}
	if turn := firstTrim(models.Override{Bound: &bound}); turn != -1 {
		t.Errorf("bound thinking was trimmed at turn %d, with no human message", turn)
	}
	s.say("done").user("next")
	if turn := firstTrim(models.Override{Bound: &bound}); turn != 231 {
		t.Errorf("bound thinking was trimmed at turn %d, not at the human's message", turn)
	}
}

func TestOnlyFinishedThinkingIsTrimmed(t *testing.T) {
	s := newScript(codec.Anthropic, "task")
	think := func(thought string) *script {
		return s.raw(`{"role":"assistant","content":[{"type":"thinking","thinking":%q,"signature":"s"},{"type":"tool_use","id":%[1]q,"name":"x","input":{}}]}`, thought).
			raw(`{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":"ok"}]}`, thought)
	}
	think("finished").say("done").user("next")
	think("open").idle(20)
	for model, want := range map[string]string{"claude-opus-4-6": "[open]", "deepseek-chat": "[finished open]"} {
		s.model = model
		sent, _ := trimming(t, codec.Anthropic).send(s.body())
		if got := fmt.Sprint(textsOf(t, codec.Anthropic, sent, codec.Thinking)); got != want {
			t.Errorf("%s keeps %s", model, got)
		}
	}
}

func TestRecall(t *testing.T) {
	big := numbered("\x1b[1m😀 a line", 2500)
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		s := newScript(d, "task").bash("make", big).idle(6)
		p := compacting(t, d)
		reference := referencePattern.FindString(trimming(t, d).results(s)[0])
		s.work(40)
		if text, pages := recall(p.restarted(), s.messages, s.model, reference); text != big || pages < 2 {
			t.Errorf("%d pages gave %d of %d bytes", pages, len(text), len(big))
		}
		for _, ask := range []string{" grep LINE 777", " | grep -in 'line 777$'", ` grep "nothing\|line 777"`} {
			if got := p.lastResult(s.bash("echo "+reference+ask, "")); !strings.HasSuffix(got, "follow]\n777:\x1b[1m😀 a line 777\n") {
				t.Errorf("%s gave %.200q", ask, got)
			}
		}
		cliffbin.Contains(t, p.lastResult(s.bash("echo "+reference+" grep (", "")), "no line matches")
		cliffbin.Contains(t, p.lastResult(s.bash("echo "+reference+" page 99", "")), "the last page is")
		cliffbin.Contains(t, p.lastResult(s.bash("echo cliff-recall 0123456789ab", "")), "nothing in this conversation has that reference")
		if got := p.lastResult(s.call("Grep", args{"pattern": reference}, "no match")); got != "no match" {
			t.Errorf("a call that is no shell command got %.80q", got)
		}
		other := newScript(d, "another user's task").bash("echo "+reference, "")
		cliffbin.Contains(t, p.lastResult(other), "nothing in this conversation")
	})
}
