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
	Args []string `arg:"" optional:"" name:"PERIOD|PATH" help:"The period: today, week, month, all, a month (2027-01), a day (2027-01-31) or days (2027-01-04..2027-01-10). Then any files to read in place of the ledger: ledgers, cc-reducer-proxy's proxy-stats.jsonl, or - for standard input. The period is today for the ledger, and all for files."`
	By   []string `enum:"user,model,day,session,upstream" placeholder:"KEY" help:"Add a table by user, model, day, session or upstream, or by several: user,day."`
	JSON bool     `xor:"format" help:"Print JSON."`
	CSV  bool     `name:"csv" xor:"format" help:"Print CSV: a row for each group of --by, or one for the total."`
}

// report is what --json prints.
type report struct {
	period
	savings.Totals
	Cuts     map[string]int               `json:"cuts"`
	Rules    map[string]*ledger.RuleTotal `json:"rules"`
	Reasons  map[string]int               `json:"reasons"`
	Groups   []ledger.Group               `json:"groups,omitempty"`
	Failures []ledger.Failure             `json:"failures"`
	Advice   []savings.Advice             `json:"advice"`
	// Imported counts the requests that cc-reducer-proxy recorded.
	Imported    int    `json:"imported"`
	Damaged     int    `json:"damaged_lines"`
	FirstDamage string `json:"first_damage,omitempty"`
	Newer       int    `json:"newer_lines"`
}

// Run prints the report.
func (c *Cmd) Run(inst *instance.Instance) error {
	period, paths, err := splitArgs(c.Args, time.Now())
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	summary := ledger.NewSummary(period.Since.Local())
	summary.Until = period.Until
	summary.BySession = slices.Contains(c.By, "session")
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
		period: period, Totals: summary.Total(), Failures: summary.Failures(),
		Cuts: summary.Cuts, Rules: summary.Rules, Reasons: summary.Reasons,
		Imported: summary.Imported, Damaged: summary.Damaged, FirstDamage: summary.FirstDamage, Newer: summary.Newer,
	}
	r.Advice = r.Figures.Advice()
	if len(c.By) > 0 || c.CSV {
		r.Groups = summary.Groups(c.regroup)
	}
	if c.JSON {
		return display.PrintJSON(r)
	}
	if c.CSV {
		fmt.Fprint(os.Stderr, r.skipped())
		return r.writeCSV(os.Stdout, c.By)
	}
	_, err = os.Stdout.WriteString(r.text(c.By))
	return err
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
	case "session":
		return &k.Session
	case "upstream":
		return &k.Upstream
	}
	return &k.Day
}

// readGiven is strict about a file that the user named: a report of nothing
// would hide that it is the wrong file.
func readGiven(summary *ledger.Summary, path string) error {
	before := *summary
	err := read(summary, path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q is neither a file nor a period such as today, week, month, all or 2027-01", path)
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
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	if info, err := file.Stat(); err == nil && path != "-" && info.Size() >= ledger.LargeFile && !isUTF16(file) {
		return summary.ReadPeriod(path, file, info.Size())
	}
	return summary.Read(path, text)
}

// isUTF16 goes by the first byte of the byte order mark, which UTF-8 never has.
func isUTF16(file *os.File) bool {
	var first [1]byte
	_, err := file.ReadAt(first[:], 0)
	return err == nil && first[0] >= 0xfe
}
