package summarize_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var claudeAndCodex = []*actor{claudeActor, codexActor}

func TestFilesThatACommandMayHaveRewrittenAreNotJustCalledRead(t *testing.T) {
	const doubt = "may have changed some of these"
	for command, inDoubt := range map[string]bool{"go test ./...": false, `find . -name '*.go' -exec sed -i 's/v5/v6/' {} +`: true} {
		eachActor(t, claudeAndCodex, func(t *testing.T, s *story) {
			s.do("", s.show("/repo/a.go", "package a\n"))
			s.do("", s.shell(command, "", 0))
			if summarisedAtOnce(t, s).mentions(onlyReadSection, doubt) != inDoubt {
				t.Errorf("after %q the doubt should be %v", command, inDoubt)
			}
		})
	}
}

func TestWhatACommandRemovesIsNotCalledEdited(t *testing.T) {
	eachActor(t, claudeAndCodex, func(t *testing.T, s *story) {
		s.do("", s.shell("rm -rf /tmp/probe && git clone -q url /tmp/probe | tail", "", 0))
		s.do("", s.shell("mv /tmp/old.go /tmp/new.go", "", 0))
		s.do("", s.shell("rm /tmp/log; echo start > /tmp/log", "", 0))
		const note = " (rm or mv was run on it)"
		want := []string{"/tmp/probe" + note, "/tmp/old.go" + note, "/tmp/new.go", "/tmp/log"}
		if got, _ := summarisedAtOnce(t, s).listed(changedSection); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestAPipeHidesTheStatusOfABackgroundCommandToo(t *testing.T) {
	eachActor(t, claudeAndCodex, func(t *testing.T, s *story) {
		s.do("", s.startJob("70411", "go test ./... | tail"))
		s.do("", s.pollJob("70411", 0))
		s.do("", s.startJob("70412", "go vet ./..."))
		s.do("", s.pollJob("70412", 0))
		v := summarisedAtOnce(t, s)
		for subject, want := range map[string]string{"go test": callUnknown, "70411": callUnknown, "go vet": callDone, "70412": callDone} {
			if got := outcomesOf(v, subject); !slices.Equal(got, []string{want}) {
				t.Errorf("%s is %q, want %q", subject, got, want)
			}
		}
	})
}

func TestTheNoticeOfACommandsEndIsBriefAndGoesInTime(t *testing.T) {
	ended := func() *story {
		s := newStory(claudeActor, claudeActor.dialects[0])
		s.do("", s.startJob("b70411", "go test ./... | tail"))
		s.talk("I will wait.", claudeNotification("b70411", "completed", "Background command completed", ""))
		return s
	}
	v := summarisedAtOnce(t, ended())
	v.shows(t, "[job b70411 ended: not known]", "/tmp/tasks/b70411.output")
	v.hides(t, "<task-id>")

	later := ended()
	for range 31 {
		later.do("", later.shell("true", "", 0))
	}
	summarisedAtOnce(t, later).hides(t, "b70411")
}

func TestAShortenedReportKeepsItsFindingsAndOneNotice(t *testing.T) {
	s := newStory(claudeActor, claudeActor.dialects[0])
	ids := []string{"a1", "a2", "a3"}
	for _, id := range ids {
		s.do("", claudeAgent("Review", "Async agent launched successfully.\nagentId: "+id))
	}
	// The last report is short, which leaves room for a part of the one before.
	lengths := []int{400, 400, 80}
	for i, id := range ids {
		rest := "<note>" + strings.Repeat("It may notify again. ", 30) + "</note>\n<result>Found by " + id + ": " + strings.Repeat("allocation ", lengths[i]) + "</result>\n"
		s.talk("I will wait.", claudeNotification(id, "completed", "Agent came to rest", rest))
	}
	whole := regexp.MustCompile(`^Found by a\d:( allocation)+( |\n\[shortened from [^\n]*\])$`)
	reports := 0
	for _, e := range summarisedAtOnce(t, s).entries(quoteEntry) {
		reports++
		if !whole.MatchString(e.text) {
			t.Errorf("a report reads %q", e.text)
		}
	}
	if reports < 2 {
		t.Errorf("%d reports are shown", reports)
	}
}

func TestShortenedWordsAreCutBetweenWords(t *testing.T) {
	eachActor(t, claudeAndCodex, func(t *testing.T, s *story) {
		s.talk(strings.Repeat("extraordinarily ", 2000), "Go on.")
		v := summarisedAtOnce(t, s)
		v.shows(t, " extraordinarily\n[shortened from ", "]\nextraordinarily ")
	})
}

func TestTheClientsWordOnResumingIsNotCalledTheUsers(t *testing.T) {
	const resume = "Continue from where you left off."
	s := newStory(claudeActor, claudeActor.dialects[0])
	s.talk("One.", resume)
	s.talk("Two.", resume+" Skip the docs.")
	v := summarisedAtOnce(t, s)
	v.shows(t, "by the client or the user]", resume)
	if v.humanSaid(resume) || !v.humanSaid(resume+" Skip the docs.") {
		t.Errorf("the user is said to have typed %v", v.entries(humanEntry))
	}
}

func TestAWorkflowAndATitledCallAreNamed(t *testing.T) {
	s := newStory(claudeActor, claudeActor.dialects[0])
	script := "export const meta = {\n  name: 'review-importer',\n  description: 'Reviews it',\n}"
	s.do("", exchange{tool: "Workflow", input: fields{"script": script}, output: "Workflow launched in background. Task ID: w805\n"})
	s.do("", exchange{tool: "mcp__tracker__create", input: fields{"title": "Stream rows", "description": "A long body."}, output: "ok"})
	summarisedAtOnce(t, s).shows(t, "[mcp__tracker__create: done] Stream rows", "- w805: review-importer")
}

func TestAShortenedResultInACarriedTurnKeepsItsOutcome(t *testing.T) {
	s := newStory(codexActor, codexActor.dialects[0])
	both := []exchange{s.show("/repo/a.go", numbered("line", 20)), s.shell("go list ./...", numbered("package", 400), 1)}
	for i, e := range both {
		s.raw(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%s}`, strconv.Itoa(i), e.tool, quote(string(quote(e.input))))
	}
	for i, e := range both {
		s.raw(`{"type":"function_call_output","call_id":%q,"output":%s}`, strconv.Itoa(i), quote(e.output))
	}
	s.do("", s.shell("false", "The last failure is shown apart.", 1))
	summarisedAtOnce(t, s).shows(t, "> [failed]\n[shortened from ")
}

func TestATurnThatIsShownInPartIsSaidToBeAndLosesItsThinking(t *testing.T) {
	partial := 0
	// The recap must run out between a turn's call and its words, which some of these lengths bring about.
	for length := 20; length < 30; length++ {
		s := newStory(claudeActor, claudeActor.dialects[0])
		for turn := range 19 {
			words := strings.Repeat("Going on now. ", length)
			thinking := "A doubt."
			if turn > 0 {
				thinking = ""
			}
			s.raw(`{"role":"assistant","content":[{"type":"thinking","thinking":%q,"signature":"s"},{"type":"text","text":%q},`+
				`{"type":"tool_use","id":"t%d","name":"Bash","input":{"command":"true"}}]}`, thinking, words, turn)
			s.raw(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%d","content":""}]}`, turn)
			if turn == 0 {
				continue
			}
			prefix := *s.script
			prefix.messages = slices.Clone(s.messages)
			v := summarisedAtOnce(t, &story{script: &prefix, actor: s.actor})
			if len(v.entries(gapEntry)) == 0 {
				continue
			}
			v.hides(t, "A doubt.")
			if len(v.entries(callEntry)) == turn+1 {
				partial++
				v.shows(t, "[part of 1 turn left out")
			}
			break
		}
	}
	if partial == 0 {
		t.Error("no recap ended inside a turn")
	}
}
