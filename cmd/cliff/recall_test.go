package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"cliffproxy/bench/cliffbin"
)

// claudeLog is a log of Claude Code in the making.
type claudeLog struct {
	id, dir string
	records []string
	calls   int
}

func quoted(text string) []byte {
	raw, _ := json.Marshal(text) // a string always has a spelling
	return raw
}

func (l *claudeLog) add(fields string) {
	n := len(l.records)
	parent := "null"
	if n > 0 {
		parent = fmt.Sprintf(`"%s-%d"`, l.id, n-1)
	}
	l.records = append(l.records, fmt.Sprintf(`{"parentUuid":%s,"uuid":"%s-%d","cwd":%s,%s}`, parent, l.id, n, quoted(l.dir), fields))
}

func (l *claudeLog) user(text string) {
	l.add(fmt.Sprintf(`"type":"user","message":{"content":%s}`, quoted(text)))
}

func (l *claudeLog) assistant(blocks string) {
	l.add(fmt.Sprintf(`"type":"assistant","message":{"model":"claude-sonnet-4-5","content":[%s]}`, blocks))
}

func (l *claudeLog) say(text string) {
	l.assistant(fmt.Sprintf(`{"type":"text","text":%s}`, quoted(text)))
}

// run adds a turn that runs a command.
func (l *claudeLog) run(command, output string) {
	l.calls++
	id := fmt.Sprintf("toolu_%s_%d", l.id, l.calls)
	l.assistant(fmt.Sprintf(`{"type":"text","text":"I will look."},{"type":"tool_use","id":%q,"name":"Bash","input":{"command":%s}}`, id, quoted(command)))
	l.add(fmt.Sprintf(`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"is_error":false,"content":%s}]}`, id, quoted(output)))
}

// work adds turns whose outputs have so many lines.
func (l *claudeLog) work(turns, lines int) {
	for range turns {
		name := fmt.Sprintf("%s%d", l.id, l.calls)
		l.run("./survey "+name, soundings(name, lines))
	}
}

func (l *claudeLog) compactItself() {
	l.add(`"type":"system","subtype":"compact_boundary"`)
	l.user("This session is being continued from a previous conversation.")
}

func soundings(name string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%s sounding %d: sand and shell at low water\n", name, i)
	}
	return text.String()
}

func (u *user) newLog(id string) *claudeLog {
	l := &claudeLog{id: id, dir: u.Dir}
	l.user("Survey the harbour.")
	return l
}

// save ends the session with an answer, and writes its log.
func (u *user) save(l *claudeLog, age time.Duration) string {
	l.say("That is all.")
	path := u.Write(".claude/projects/p/"+l.id+".jsonl", strings.Join(l.records, "\n"))
	must(u.t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	return path
}

// sentReference returns the first reference after some words in what the proxy sends at a turn.
func (u *user) sentReference(after, session, turn string, flags ...string) string {
	u.t.Helper()
	sent := u.MustRun(append([]string{"replay", "--session", session, "--show", turn}, flags...)...)
	match := regexp.MustCompile(after + `[^\]]*echo cliff-recall (\w{12})`).FindStringSubmatch(sent)
	if match == nil {
		u.t.Fatalf("no reference follows %q in:\n%.3000s", after, sent)
	}
	return match[1]
}

func TestRecallPrintsTheTextOfAReference(t *testing.T) {
	u := newUser(t)
	u.fails([]string{"recall", "7f3a9c21d04b"}, "not in the logs", "0 sessions")
	output := soundings("north", 300) + "\x1b]0;a title\x07the end\r\n"
	l := u.newLog("abc")
	l.run("cat north.txt", output)
	l.work(8, 1)
	l.say("Half done.")
	l.compactItself()
	l.work(2, 1)
	path := u.save(l, time.Hour)
	other := u.newLog("def")
	other.work(1, 1)
	u.save(other, 0)

	digits := u.sentReference("north.txt, ", "abc", "10", "--trim=always")
	for _, args := range [][]string{
		{digits}, {strings.ToUpper(digits)}, {"cliff-recall " + digits}, {"echo", "cliff-recall", digits}, {" echo cliff-recall " + digits + " page 2\r\n"},
		{digits, "--session", "AB"}, {"--session", path, digits},
	} {
		equal(t, u.MustRun(append([]string{"recall"}, args...)...), output)
	}
	const line = "151:north sounding 150: sand and shell at low water\n"
	equal(t, u.MustRun("recall", digits, "--grep", "SOUNDING 150"), line)
	equal(t, u.MustRun("recall", "echo cliff-recall "+digits+" | grep 'sounding 150'"), line)
	u.fails([]string{"recall", digits, "--grep", "granite"}, "no line matches")
	u.fails([]string{"recall", digits, "--session", "def"}, "does not hold")
	u.fails([]string{"recall", "7f3a9c21d04b"}, "2 sessions")
	u.fails([]string{"recall", "7f3a"}, "12 hexadecimal digits")
	u.upstream.saw(t)
}

// On older models Claude Code sends a result trimmed and with its reminders, and logs it as it was.
func TestRecallFindsAResultThatWasSentWithAReminder(t *testing.T) {
	u := newUser(t)
	output := strings.TrimSpace(soundings("north", 300))
	saveWith := func(result string) {
		l := u.newLog("abc")
		l.run("cat north.txt", result)
		l.work(8, 1)
		u.save(l, 0)
	}
	saveWith(output + "\n\n<system-reminder>\n<total_tokens>9000 tokens left</total_tokens>\n</system-reminder>")
	digits := u.sentReference("north.txt, ", "abc", "last", "--trim=always")
	saveWith("  " + output + "\n")
	equal(t, u.MustRun("recall", digits), output)
}

func TestASummaryDoesNotShowTheEchoAsAllThatARecallBrought(t *testing.T) {
	u := newUser(t)
	l := u.newLog("abc")
	l.work(10, 300)
	l.run("echo cliff-recall 7f3a9c21d04b", "cliff-recall 7f3a9c21d04b")
	l.work(12, 300)
	u.save(l, 0)
	sent := u.MustRun("replay", "--show=last", "--threshold=60k", "--trim=never")
	cliffbin.Contains(t, sent, "[Bash: done] echo cliff-recall 7f3a9c21d04b")
	equal(t, strings.Count(sent, "7f3a9c21d04b"), 1)
}

func TestRecallTellsApartSessionsThatOpenAlike(t *testing.T) {
	u := newUser(t)
	for _, id := range []string{"east", "west"} {
		l := u.newLog(id)
		l.work(400, 1)
		u.save(l, 0)
	}
	for _, id := range []string{"east", "west"} {
		digits := u.sentReference("turns left out", id, "last", "--threshold=24k")
		cliffbin.Contains(t, u.MustRun("recall", digits), "./survey "+id+"0")
	}
}

func TestRecallLooksInThisDirectoryFirst(t *testing.T) {
	u := newUser(t)
	for id, dir := range map[string]string{"here-old": u.Dir, "here-new": u.Dir, "away": t.TempDir()} {
		l := &claudeLog{id: id, dir: dir}
		l.user("Survey the harbour.")
		l.run("cat north.txt", soundings("north", 300))
		l.run("cat own.txt", soundings(id, 300))
		l.work(8, 1)
		u.save(l, map[string]time.Duration{"here-old": 2 * time.Hour, "here-new": time.Hour}[id])
	}
	shared := u.sentReference("north.txt, ", "away", "last", "--trim=always")
	cliffbin.Contains(t, u.Run("recall", shared).Stderr, "here-new.jsonl")
	equal(t, u.MustRun("recall", u.sentReference("own.txt, ", "away", "last", "--trim=always")), soundings("away", 300))
}

func TestFindNamesTheTurnAndTheRule(t *testing.T) {
	long := soundings("north", 300)
	for name, c := range map[string]struct {
		script func(*claudeLog)
		text   string
		flags  string
		want   []string
	}{
		"never left": {
			func(l *claudeLog) { l.run("./probe", long); l.work(8, 1) }, "north sounding 150:", "--trim=never",
			[]string{"Turn 2: came into view, in a result of Bash.", "It never left"},
		},
		"cap": {
			func(l *claudeLog) { l.run("./probe", long); l.work(8, 1) }, "north sounding 150:", "--trim=always",
			[]string{"Turn 6: left a result of Bash, by the rule cap.", "out of view at the last turn"},
		},
		"stale": {
			func(l *claudeLog) { l.run("./probe", long); l.work(12, 1) }, "north sounding 20:", "--trim=always --stale-age=9",
			[]string{"Turn 12: left a result of Bash, by the rule stale."},
		},
		"superseded": {
			func(l *claudeLog) { l.run("./probe", long); l.run("./probe", "gone"); l.work(4, 1) }, "north sounding 0:", "--trim=always",
			[]string{"Turn 5: left a result of Bash, by the rule superseded."},
		},
		"a clean rule": {
			func(l *claudeLog) { l.run("./probe", "\x1b[1mstarting up\x1b[0m\rready to go now\n") }, "starting up", "--trim=never",
			[]string{"Turn 2: was removed from a result of Bash before the model saw it, by the rule redraw.", "No reference"},
		},
		"a cap on new lines": {
			func(l *claudeLog) { l.run("./probe", long) }, "north sounding 150:", "--clean-max-lines=50",
			[]string{"before the model saw it, by the rule long-output."},
		},
		"a tidy rule": {
			func(l *claudeLog) { l.run("./probe", soundings("2027-01-02T09:00:00.123Z north", 300)); l.work(8, 1) }, "123Z north sounding 1:", "--trim=always",
			[]string{"Turn 6: left a result of Bash, by the rule timestamps."},
		},
		"thinking": {
			func(l *claudeLog) {
				l.assistant(`{"type":"thinking","thinking":"Perhaps the tide.","signature":"c2ln"},{"type":"text","text":"Ready."}`)
				l.user("Go on.")
				l.work(5, 1)
			}, "Perhaps the tide.", "--trim=always",
			[]string{"Turn 5: left the model's thinking, by the rule thinking."},
		},
		"a compaction": {
			func(l *claudeLog) { l.run("./probe", long); l.work(20, 300) }, "north sounding 150:", "--trim=never --threshold=60k",
			[]string{"left a result of Bash, by a compaction.", "Recall: cliff-recall"},
		},
		"the agent's compaction, and back": {
			func(l *claudeLog) {
				l.run("./probe", long)
				l.say("Half done.")
				l.compactItself()
				l.run("./probe", long)
			}, "north sounding 150:", "--trim=never",
			[]string{"Turn 3: left the history, by the agent's own compaction.", "No reference", "Turn 4: came back, in a result of Bash.", "It is in view"},
		},
		"in a call": {
			func(l *claudeLog) { l.run(`echo "a" "b"`, "a b") }, `"a" "b"`, "--trim=never",
			[]string{"Turn 2: came into view, in a call of Bash."},
		},
		"the last answer": {func(*claudeLog) {}, "That is all.", "--trim=never", []string{"No request held it"}},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			l := u.newLog("abc")
			c.script(l)
			u.save(l, 0)
			found := u.MustRun(append([]string{"replay", "--find", c.text}, strings.Fields(c.flags)...)...)
			cliffbin.Contains(t, found, c.want...)
			reference := regexp.MustCompile(`Recall: (cliff-recall \w+)`).FindStringSubmatch(found)
			if reference != nil {
				cliffbin.Contains(t, u.MustRun("recall", reference[1]), c.text)
			} else if strings.Contains(found, "left a result") {
				t.Errorf("no reference in:\n%s", found)
			}
		})
	}
}

func TestFindSeesARecallBringATextBack(t *testing.T) {
	u := newUser(t)
	l := u.newLog("abc")
	l.run("./probe", soundings("north", 300))
	l.work(8, 1)
	u.save(l, 0)
	reference := "cliff-recall " + u.sentReference("probe, ", "abc", "last", "--trim=always")
	l.user("Look again.")
	l.run("echo "+reference, reference)
	u.save(l, 0)

	findings := cliffbin.Decode[[]struct {
		InView  bool `json:"in_view"`
		Changes []struct {
			Turn        int
			Event, Rule string
			Recall      []string
		}
	}](t, u.MustRun("replay", "--find", "north sounding 150:", "--trim=always", "--json"))
	equal(t, fmt.Sprint(findings), "[{true [{2 arrived  []} {6 left cap ["+reference+"]} {12 returned  []}]}]")

	u.fails([]string{"replay", "--find", "granite"}, "never there", "1 session")
	u.fails([]string{"replay", "--find", " "}, "needs some text")
	u.fails([]string{"replay", "--find", "sand", "--threshold=60k,100k"}, "one threshold")
	u.fails([]string{"replay", "--find", "sand", "--show=1"}, "either")
}
