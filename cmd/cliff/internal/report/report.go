// Package report is the `cliff report` command.
package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/exit"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/monitor/savings"
)

// Cmd sums ledgers.
type Cmd struct {
	Args []string `arg:"" optional:"" name:"today|week|all|PATH" help:"The period, then any files to read in place of the ledger: ledgers, cc-reducer-proxy's proxy-stats.jsonl, or - for standard input. The period is today for the ledger, and all for files."`
	By   []string `enum:"user,model,day" placeholder:"user|model|day" help:"Add a table by user, model or day, or by several: user,day."`
	JSON bool     `help:"Print JSON."`
}

// report is what --json prints.
type report struct {
	Period string    `json:"period"`
	Since  time.Time `json:"since,omitzero"`
	savings.Totals
	Cuts    map[string]int               `json:"cuts"`
	Rules   map[string]*ledger.RuleTotal `json:"rules"`
	Reasons map[string]int               `json:"reasons"`
	Groups  []ledger.Group               `json:"groups,omitempty"`
	// Imported counts the requests that cc-reducer-proxy recorded.
	Imported    int    `json:"imported"`
	Damaged     int    `json:"damaged_lines"`
	FirstDamage string `json:"first_damage,omitempty"`
	Newer       int    `json:"newer_lines"`
}

// Run prints the report.
func (c *Cmd) Run(inst *instance.Instance) error {
	period, paths := c.split()
	if slices.ContainsFunc(paths, isPeriod) {
		return exit.With(exit.Usage, errors.New("give only one of today, week and all"))
	}
	since := start(period, time.Now())
	summary := ledger.NewSummary(since.Local())
	if len(paths) == 0 {
		if err := read(summary, inst.LedgerFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, path := range paths {
		if err := readGiven(summary, path); err != nil {
			return err
		}
	}
	r := report{
		Period: period, Since: since, Totals: summary.Total(),
		Cuts: summary.Cuts, Rules: summary.Rules, Reasons: summary.Reasons,
		Imported: summary.Imported, Damaged: summary.Damaged, FirstDamage: summary.FirstDamage, Newer: summary.Newer,
	}
	if len(c.By) > 0 {
		r.Groups = summary.Groups(c.regroup)
	}
	if c.JSON {
		return display.PrintJSON(r)
	}
	_, err := os.Stdout.WriteString(r.text(c.By))
	return err
}

func isPeriod(arg string) bool { return arg == "today" || arg == "week" || arg == "all" }

func (c *Cmd) split() (period string, paths []string) {
	i := slices.IndexFunc(c.Args, isPeriod)
	switch {
	case i >= 0:
		return c.Args[i], slices.Concat(c.Args[:i], c.Args[i+1:])
	case len(c.Args) > 0:
		return "all", c.Args
	}
	return "today", nil
}

func start(period string, now time.Time) time.Time {
	switch period {
	case "today":
		return ledger.Midnight(now)
	case "week":
		return now.AddDate(0, 0, -7).Truncate(time.Second)
	}
	return time.Time{}
}

func (c *Cmd) regroup(k ledger.Key) (ledger.Key, bool) {
	var by ledger.Key
	for _, name := range c.By {
		*field(&by, name) = *field(&k, name)
	}
	return by, true
}

func field(k *ledger.Key, name string) *string {
	switch name {
	case "user":
		return &k.User
	case "model":
		return &k.Model
	}
	return &k.Day
}

// readGiven is strict about a file that the user named: a report of nothing
// would hide that it is the wrong file.
func readGiven(summary *ledger.Summary, path string) error {
	before := *summary
	err := read(summary, path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q is neither a file nor one of today, week and all", path)
	}
	if err == nil && summary.Rows == before.Rows && summary.Damaged > before.Damaged {
		return fmt.Errorf("%s is neither a ledger nor cc-reducer-proxy's proxy-stats.jsonl, which have one JSON object a line; see %s", path, display.Inert(summary.FirstDamage))
	}
	return err
}

func read(summary *ledger.Summary, path string) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	return summary.Read(path, transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
}
