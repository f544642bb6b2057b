package demo_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/cmd/cliff/internal/display"
)

func TestMain(m *testing.M) { cliffbin.Main(m) }

func TestTheDemoDrawsASavingInPlainText(t *testing.T) {
	home := cliffbin.NewHome(t)
	out := home.MustRun("demo")
	for _, want := range []string{`░`, `█`, `(?m)^ +[·▲ ]*▲[·▲ ]*$`, `Whole bill .* -\d\d%`, `refused 0 of 400 requests`} {
		if !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("nothing matches %s in:\n%s", want, out)
		}
	}
	if kept := regexp.MustCompile(`(\d+) of the user's (\d+) prompts`).FindStringSubmatch(out); kept == nil || kept[1] != kept[2] {
		t.Errorf("prompts were lost:\n%s", out)
	}
	for line := range strings.Lines(out) {
		if display.Width(line) > 80 || strings.Contains(line, "\x1b") {
			t.Errorf("too wide or not plain: %q", line)
		}
	}
	if files, err := os.ReadDir(home.Dir); err != nil || len(files) > 0 {
		t.Errorf("the demo left %v in the home, %v", files, err)
	}
}
