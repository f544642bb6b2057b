//go:build clients && linux

package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cliffproxy/bench/logs"
	"cliffproxy/bench/provider"
)

var (
	referenceToResult = regexp.MustCompile(`characters; echo (cliff-recall [0-9a-f]{12})`)
	referenceToTurns  = regexp.MustCompile(`turns? left out; echo (cliff-recall [0-9a-f]{12})`)
	// recalledPage is what the proxy appends to a result: a heading, the text and, unless that is the last page, the next command.
	// The agent's reminders may follow.
	recalledPage = regexp.MustCompile(`(?s)\n\[cliff-recall \w+: (?:the original|page \d+ of \d+) follows\]\n(.*?)(?:\n\[for the next page run: ([^\]]+)\])?(?:\n\n<system-reminder>.*)?$`)
)

// sentReferences lists the references of one kind in all requests so far, each once.
func (m *model) sentReferences(kind *regexp.Regexp) (references []string) {
	for _, q := range m.requests {
		for _, match := range kind.FindAllStringSubmatch(allText(q), -1) {
			if !slices.Contains(references, match[1]) {
				references = append(references, match[1])
			}
		}
	}
	if references == nil {
		m.t.Errorf("no request holds a reference like %s", kind)
		return []string{"no reference"}
	}
	return references
}

// recallSamples has the model recall the first and the last reference that it
// was sent to a result, and likewise to a gap of turns.
func (m *model) recallSamples() {
	if m.agent.logError == 0 {
		return
	}
	m.recalled = map[string]string{}
	var untried []string
	var asked string
	m.then(func() []provider.Call {
		if asked == "" {
			for _, kind := range []*regexp.Regexp{referenceToResult, referenceToTurns} {
				sent := m.sentReferences(kind)
				untried = append(untried, sent[0], sent[len(sent)-1])
			}
			untried = slices.Compact(untried)
		} else if page := recalledPage.FindStringSubmatch(m.lastResult()); page == nil {
			m.t.Errorf("%s brought %.300q", asked, m.lastResult())
		} else {
			m.recalled[asked] += page[1]
			if page[2] != "" {
				return []provider.Call{m.agent.shell(page[2])}
			}
		}
		if len(untried) == 0 {
			return nil
		}
		asked = untried[0]
		untried = untried[1:]
		return []provider.Call{m.agent.shell("echo " + asked)}
	})
}

// recallsFromItsLog checks cliff recall on the agent's own log. It must find every
// reference that was sent, and print what the model got for those that it recalled.
func (m *model) recallsFromItsLog() {
	m.t.Helper()
	if m.agent.logError == 0 {
		return
	}
	m.keepLogs()
	references := slices.Concat(m.sentReferences(referenceToResult), m.sentReferences(referenceToTurns))
	for _, reference := range references {
		result := m.home.Run("recall", reference)
		want, wasRecalled := m.recalled[reference]
		if result.Code != 0 {
			m.t.Errorf("cliff recall %s: %s", reference, result.Stderr)
		} else if wasRecalled && result.Stdout != want {
			printed, got := fromFirstDifference(result.Stdout, want)
			m.t.Errorf("cliff recall %s prints\n%.400q\nwhere the model got\n%.400q", reference, printed, got)
		}
	}
	m.t.Logf("%d references are in the log, and %d were compared with what the model got", len(references), len(m.recalled))
}

// keepLogs puts the agent's logs beside its requests, among the test's artifacts.
func (m *model) keepLogs() {
	files, _ := logs.Find(logs.Folders(m.home.Dir, func(name string) string { return m.home.Env[name] }))
	for _, file := range files {
		content, err := os.ReadFile(file.Path)
		must(m.t, err)
		must(m.t, os.WriteFile(filepath.Join(m.t.ArtifactDir(), filepath.Base(file.Path)), content, 0o600))
	}
}

func fromFirstDifference(a, b string) (restOfA, restOfB string) {
	for {
		line, rest, found := strings.Cut(a, "\n")
		if !found || !strings.HasPrefix(b, line+"\n") {
			return a, b
		}
		a = rest
		b = b[len(line)+1:]
	}
}
