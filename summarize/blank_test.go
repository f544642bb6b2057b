package summarize_test

import (
	"fmt"
	"testing"

	"cliffproxy/codec"
)

func TestTheCutStaysPutWhileAClientBlanksItsOldResults(t *testing.T) {
	const turns, whole = 100, 5
	for _, blank := range []string{"[Old tool result content cleared]", "<MASKED>", "Old environment output: (200 lines omitted)"} {
		t.Run(blank, func(t *testing.T) {
			p := newProxy(t, codec.Anthropic, 30_000)
			var last string
			var changes, compactions int
			for length := 1; length <= turns; length++ {
				s := newScript(codec.Anthropic, "task")
				for i := range length {
					output := blank
					if i >= length-whole {
						output = numbered(fmt.Sprint("step ", i, " prints the line"), 200)
					}
					s.bash(fmt.Sprint("./step ", i, " <<END\n", numbered("an input line", 50), "END"), output)
				}
				sent, report := p.send(s.body())
				if report.OverBudget {
					t.Fatalf("turn %d is over the budget", length)
				}
				compactions = report.Compactions
				if compactions == 0 {
					continue
				}
				if summary := summaryOf(t, codec.Anthropic, sent); summary != last {
					last = summary
					changes++
				}
			}
			if compactions == 0 || changes > compactions {
				t.Errorf("the summary changed %d times for %d compactions", changes, compactions)
			}
		})
	}
}
