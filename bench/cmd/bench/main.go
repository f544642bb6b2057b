// Command bench is the regression run behind `make bench`.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"cliffproxy/bench/generate"
	"cliffproxy/bench/latency"
	"cliffproxy/bench/session"
)

type options struct {
	Cliff    string   `required:"" type:"existingfile" placeholder:"FILE" help:"The built cliff binary."`
	Sessions string   `type:"existingdir" placeholder:"DIR" help:"Recorded sessions: each .json or .json.zst file is a last request body. Without them, speed is measured on generated ones."`
	Logs     string   `type:"existingdir" placeholder:"DIR" help:"Agents' own logs, for the whole bill. Without them, it is measured on generated sessions."`
	Quick    bool     `help:"Measure quality on one set of sessions, and with no setting changed but the threshold."`
	Rows     []string `enum:"${usual},${extra},all" default:"${usual}" placeholder:"ROW" help:"Measure only these: ${usual}; the slow ${extra}; or all."`
	Rounds   int      `default:"3" help:"How often to measure each speed row."`
	Peer     []peer   `placeholder:"NAME=URL" help:"A running proxy to measure too. It must forward to --upstream."`
	Upstream string   `default:"127.0.0.1:8299" help:"Where the stand-in provider listens when there are peers."`
	Nginx    string   `default:"${nginx}" placeholder:"FILE" help:"The nginx to measure against; empty for Go's httputil.ReverseProxy."`
	Env      []string `sep:"none" placeholder:"NAME=VALUE" help:"A variable for the cliff processes, such as GOGC=200."`
	JSON     string   `type:"path" placeholder:"FILE" help:"Write the results here."`
	Baseline string   `placeholder:"REVISION|FILE" help:"Fail if a figure is worse than with this git revision or cliff binary, which is measured in the same run, or than in this file of results."`
	Verbose  bool     `short:"v" help:"Show each session's quality too."`
}

// The rows that are not the latency package's.
const (
	qualityRow = "quality"
	wholeRow   = "whole"
	relayedRow = "relayed"
)

type peer latency.Contender

func (p *peer) UnmarshalText(text []byte) error {
	name, address, _ := strings.Cut(string(text), "=")
	u, err := url.Parse(address)
	if err != nil || name == "" || u.Scheme != "http" || u.Port() == "" {
		return fmt.Errorf("%q is not like name=http://127.0.0.1:8100", text)
	}
	*p = peer{Name: name, Address: u.Host, Prefix: strings.TrimSuffix(u.Path, "/")}
	return nil
}

func main() {
	latency.ServeChild()
	usual := []string{qualityRow, wholeRow}
	extra := []string{relayedRow}
	for _, row := range latency.Rows {
		if row.Extra {
			extra = append(extra, row.Name)
		} else {
			usual = append(usual, row.Name)
		}
	}
	var o options
	parser := kong.Parse(&o, kong.Description("Measure what cliff saves, what it loses, and how fast it is."),
		kong.Vars{"usual": strings.Join(usual, ","), "extra": strings.Join(extra, ","), "nginx": latency.FindNginx()})
	if slices.Contains(o.Rows, "all") {
		o.Rows = slices.Concat(usual, extra)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, &o)
	stop()
	parser.FatalIfErrorf(err)
}

func run(ctx context.Context, o *options) error {
	dir, err := os.MkdirTemp("", "cliff-baseline")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	earlier, err := findBaseline(ctx, o.Baseline, dir)
	if err != nil {
		return err
	}
	sets := []sessionSet{{"generated", generate.Corpus()}}
	if o.Sessions != "" {
		recorded, err := session.LoadDir(o.Sessions)
		if err != nil {
			return err
		}
		sets = append(sets, sessionSet{"recorded", recorded})
	}
	last := sets[len(sets)-1]
	rig, err := latency.New(ctx, o.rigOptions(last.sessions, earlier.binary))
	if err != nil {
		return err
	}
	defer rig.Close()

	results := newResults(o.Nginx)
	if slices.Contains(o.Rows, qualityRow) {
		setups := allSetups
		if o.Quick {
			setups = thresholds
			sets = []sessionSet{last}
		}
		for _, set := range sets {
			if err := results.measureQuality(set, setups, o.Verbose); err != nil {
				return err
			}
		}
	}
	if slices.Contains(o.Rows, wholeRow) {
		if err := results.measureWhole(o.Logs, o.Verbose); err != nil {
			return err
		}
	}
	if slices.Contains(o.Rows, wholeRow) && earlier.binary != "" {
		if err := results.compareBills(rig, last); err != nil {
			return err
		}
	}
	if slices.Contains(o.Rows, relayedRow) {
		if err := results.measureRelayed(rig, last); err != nil {
			return err
		}
	}
	failed := results.measureSpeed(ctx, rig, o.Rows, last.name)
	results.printMisses()
	failed = errors.Join(failed, results.checkRefusals(), earlier.judge(results))
	if failed != nil && sameFile(o.JSON, o.Baseline) {
		return failed // a run that failed must not become the baseline
	}
	return errors.Join(failed, results.write(o.JSON))
}

func sameFile(a, b string) bool {
	first, err1 := os.Stat(a)
	second, err2 := os.Stat(b)
	return err1 == nil && err2 == nil && os.SameFile(first, second)
}

func (o *options) rigOptions(sessions []*session.Session, before string) latency.Options {
	rig := latency.Options{Cliff: o.Cliff, Before: before, Env: o.Env, Nginx: o.Nginx, Sessions: sessions, Rounds: o.Rounds}
	for _, p := range o.Peer {
		rig.Peers, rig.Upstream = append(rig.Peers, latency.Contender(p)), o.Upstream
	}
	return rig
}
