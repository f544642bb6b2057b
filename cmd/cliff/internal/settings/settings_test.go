package settings

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/summarize"
)

func load(t *testing.T, config string, args ...string) *Loaded {
	t.Helper()
	for _, s := range defaultTable() {
		t.Setenv(s.Variable(), "")
	}
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, err := kong.Must(&All{}, Readers()...).Parse(append(args, "--config", path))
	if err != nil {
		t.Fatal(err)
	}
	l, err := Load(ctx, &instance.Instance{Home: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestDefaultsAreTheFolds(t *testing.T) {
	if have, want := load(t, "").Summarize(), summarize.Defaults(); !reflect.DeepEqual(have, want) {
		t.Errorf("got %+v, want %+v", have, want)
	}
}

// everything sets each field of the fold to a value of its own.
var everything = strings.Fields(`--shadow --threshold=1 --keep-recent=2 --result-max-chars=3 --thought-max-chars=4
	--thinking-max-chars=5 --drop-thinking --cmd-max-chars=6 --human-max-chars=7 --trim=never --cap-age=8 --cap-chars=9
	--stale-age=11 --stale-chars=12 --clean-max-lines=13 --no-clean --skip-rule=cap,stale --keep-tool=a*,b\,c --keep-tool=d
	--max-body=1500 --idle-timeout=1500ms --upstream=a=http://127.0.0.1:1/?b=c\,d`)

func TestEveryFieldOfTheFoldHasAFlag(t *testing.T) {
	have := load(t, "", everything...).Summarize()
	want := summarize.Settings{
		Mode: summarize.Shadow, Threshold: 1, KeepRecent: 2, ResultMaxChars: 3, ThoughtMaxChars: 4, ThinkingMaxChars: 5,
		DropThinking: true, CmdMaxChars: 6, HumanMaxChars: 7, Trim: summarize.TrimNever, CapAge: 8, CapChars: 9,
		StaleAge: 11, StaleChars: 12, CleanMaxLines: 13, KeepTools: []string{"a*", "b,c", "d"},
		Skip: summarize.CleanRules.With(summarize.RuleCap).With(summarize.RuleStale),
	}
	if !reflect.DeepEqual(have, want) {
		t.Errorf("got %+v, want %+v", have, want)
	}
	for field, value := range reflect.ValueOf(want).Fields() {
		if setElsewhere := field.Name == "ToolKinds" || field.Name == "Strict"; value.IsZero() && !setElsewhere {
			t.Errorf("no flag sets %s", field.Name)
		}
	}
}

func TestArgsSpellTheSameSettingsAgain(t *testing.T) {
	first := load(t, "", everything...)
	var args []string
	for _, s := range first.Table {
		if s.Value() != "" {
			args = append(args, s.Arg())
		}
	}
	again := load(t, "", args...)
	if again.Config = first.Config; !reflect.DeepEqual(again.All, first.All) {
		t.Errorf("got %+v, want %+v", again.All, first.All)
	}
}

func TestListsInTheFile(t *testing.T) {
	l := load(t, "skip_rule = ['cap', 'Long_Output']\nkeep_tool = ['a,b', 'c*']\n[[models]]\nmatch = 'm'\nskip_rule = []\nkeep_tool = 'd'")
	if l.Skip.String() != "long-output,cap" || !reflect.DeepEqual(l.KeepTools, []string{"a,b", "c*"}) {
		t.Errorf("the top of the file gave %+v", l.Settings)
	}
	if own := l.PerModel[0].Settings; own.Skip != 0 || !reflect.DeepEqual(own.KeepTools, []string{"d"}) {
		t.Errorf("the entry gave %+v", own)
	}
}

func TestToolKindsInTheFile(t *testing.T) {
	l := load(t, "[tools]\n'run_*' = 'Shell'\npeek = 'read'\n[[models]]\nmatch = 'm'\nthreshold = 9000")
	want := map[string]string{"run_*": "Shell", "peek": "read"}
	if !reflect.DeepEqual(l.Summarize().ToolKinds, want) || !reflect.DeepEqual(l.PerModel[0].Settings.ToolKinds, want) {
		t.Errorf("got %v, and %v for the model", l.ToolKinds, l.PerModel[0].Settings.ToolKinds)
	}
	if err := l.takeTop(section{"tools": section{"peek": "reader"}}, "config.toml"); err == nil || !strings.Contains(err.Error(), "shell") {
		t.Errorf("a kind that does not exist gave %v", err)
	}
}

func TestModelEntries(t *testing.T) {
	l := load(t, `
cap_age = 7
[[models]]
match = "small"
threshold = "50k"
keep_recent = 1
[[models]]
match = "small"
window = "64k"
input_price = 2
`, "--keep-recent=9")
	if len(l.PerModel) != 1 {
		t.Fatalf("per model: %+v", l.PerModel)
	}
	if s := l.PerModel[0].Settings; s.Threshold != 50_000 || s.CapAge != 7 || s.KeepRecent != 9 {
		t.Errorf("the entry's, the file's and the flag's values: %+v", s)
	}
	if row := l.Models.Lookup("small"); row.Window != 64_000 || row.InputPrice != 2 {
		t.Errorf("row: %+v", row)
	}
	if l.Threshold != summarize.Defaults().Threshold {
		t.Errorf("an entry changed the threshold of all to %d", l.Threshold)
	}
}

func TestTheDocsListEverySetting(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range defaultTable() {
		variable := s.Variable()
		if s.inverted() {
			variable += "=0"
		}
		value := strings.NewReplacer("false", "off").Replace(cmp.Or(s.Value(), "none"))
		help := strings.NewReplacer("*", `\*`, "__", `\_\_`).Replace(s.flag.Help)
		if row := fmt.Sprintf("| `--%s` | `%s` | %s | %s |", s.Name(), variable, value, help); !strings.Contains(string(page), row) {
			t.Errorf("docs/settings.md lacks the row:\n%s", row)
		}
	}
	if rows := strings.Count(string(page), "\n| `--"); rows != len(defaultTable()) {
		t.Errorf("docs/settings.md lists %d settings, and there are %d", rows, len(defaultTable()))
	}
	for _, rule := range summarize.RuleSet(0).Choices() {
		if !strings.Contains(string(page), "`"+rule+"`") {
			t.Errorf("docs/settings.md lacks the rule %s", rule)
		}
	}
}
