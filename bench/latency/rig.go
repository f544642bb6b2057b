// Package latency times the built proxy beside a plain relay, each in a
// process of its own. docs/benchmarks.md gives the method.
package latency

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"cliffproxy/bench/figure"
	"cliffproxy/bench/generate"
	"cliffproxy/bench/session"
	"cliffproxy/codec"
)

// Options says what to measure, and on what.
type Options struct {
	// Cliff is the path of the binary, and Env any further variables for it.
	Cliff string
	Env   []string
	// Nginx is its path; without one the baseline is Go's httputil.ReverseProxy.
	Nginx string
	// Peers are running proxies that forward to Upstream, a loopback address.
	// Without peers Upstream may be empty.
	Peers    []Contender
	Upstream string
	Sessions []*session.Session
	Rounds   int
}

// Rig is the processes and the requests that the rows share.
type Rig struct {
	Options
	ctx       context.Context
	dir       string
	processes []*process
	// scripts holds the sessions, and then any that were generated to fill a gap.
	scripts []script
	// compressed holds the zstd row's requests, which are slow to make.
	compressed [][]byte
	sink       *process
	// rounds counts those begun, so that long turns too can rotate.
	rounds int
}

// Row is a group of figures that are measured together.
type Row struct {
	Name string
	// round measures once. The processes that it starts end with it.
	round func(*Rig) ([]figure.Figure, error)
	// once is set on a row that is steady or long, and takes one round.
	once bool
	// rounds, if set, replaces usualRounds for a row that varies much from one
	// round to the next. Options.Rounds scales it.
	rounds int
}

const usualRounds = 3

// Rows lists every row, in the order of the table.
var Rows = []Row{
	{Name: "latency", round: (*Rig).addedLatency, rounds: 13},
	{Name: "tiny", round: (*Rig).tinyRequest},
	{Name: "throughput", round: (*Rig).throughput},
	{Name: "restart", round: (*Rig).firstRequest, rounds: 9},
	{Name: "streams", round: (*Rig).eventDelay, rounds: 5},
	{Name: "memory", round: (*Rig).memory, once: true},
	{Name: "zstd", round: (*Rig).zstdBody},
	{Name: "https", round: (*Rig).httpsUpstream},
	{Name: "allocations", round: (*Rig).allocations, once: true},
	{Name: "commands", round: (*Rig).commands, once: true},
	{Name: "report", round: (*Rig).report, once: true},
	{Name: "replay", round: (*Rig).replayLogs, once: true},
}

// New returns a rig, which must be closed. Its processes end with the context.
func New(ctx context.Context, o Options) (*Rig, error) {
	dir, err := os.MkdirTemp("", "cliff-bench")
	if err != nil {
		return nil, err
	}
	r := &Rig{Options: o, ctx: ctx, dir: dir}
	if err := writeCertificate(r.certificate()); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close ends the rig's processes and removes its files.
func (r *Rig) Close() {
	r.stopFrom(0)
	os.RemoveAll(r.dir)
}

func (r *Rig) stopFrom(first int) {
	for _, p := range slices.Backward(r.processes[first:]) {
		p.stop()
	}
	r.processes = r.processes[:first]
}

func (r *Rig) certificate() string { return filepath.Join(r.dir, "loopback.pem") }

// trust is the variable by which a Go program accepts the sink's certificate.
func (r *Rig) trust() string { return "SSL_CERT_FILE=" + r.certificate() }

// Serve starts the proxy in front of an upstream, until the rig is closed.
func (r *Rig) Serve(upstream string) (Contender, error) {
	c, err := r.startCliff(upstream)
	if err != nil {
		return Contender{}, err
	}
	return c.Contender, nil
}

// Measure runs a row's rounds, and returns the median of each figure.
func (r *Rig) Measure(row Row) ([]figure.Figure, error) {
	if r.sink == nil {
		var err error
		if r.sink, err = r.startChild("direct", sinkVariable, r.Upstream); err != nil {
			return nil, err
		}
		r.prepareScripts()
	}
	var rounds [][]figure.Figure
	wanted := r.Rounds * cmp.Or(row.rounds, usualRounds) / usualRounds
	for len(rounds) == 0 || len(rounds) < wanted && !row.once {
		r.rounds++
		first := len(r.processes)
		figures, err := row.round(r)
		r.stopFrom(first)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, figures)
	}
	return figure.Median(rounds), nil
}

// enoughLarge is how many large requests a dialect needs for a p99 to mean anything.
const enoughLarge = 200

// prepareScripts adds a long generated session in each dialect that lacks large requests.
func (r *Rig) prepareScripts() {
	large := map[*codec.Dialect]int{}
	for _, s := range r.Sessions {
		script := newScript(s)
		r.scripts = append(r.scripts, script)
		large[s.Dialect] += script.large()
	}
	for _, d := range codec.Dialects {
		if large[d] < enoughLarge {
			r.scripts = append(r.scripts, newScript(generate.Session(generate.Options{Seed: 3, Dialect: d, Turns: 600})))
		}
	}
}

// longest returns the dialect's script with the most large requests.
func (r *Rig) longest(d *codec.Dialect) (longest script) {
	for _, s := range r.scripts {
		if s.dialect == d && s.large() > longest.large() {
			longest = s
		}
	}
	return longest
}

// The places of the contenders in a field; any peers follow.
const (
	directPlace = iota
	baselinePlace
	cliffPlace
	firstPeerPlace
)

// field starts the baseline and the proxy in front of an upstream.
func (r *Rig) field(upstream string, peers ...Contender) ([]Contender, error) {
	baseline, err := r.startBaseline(upstream)
	if err != nil {
		return nil, err
	}
	proxy, err := r.startCliff(upstream)
	if err != nil {
		return nil, err
	}
	return append([]Contender{r.sink.Contender, baseline.Contender, proxy.Contender}, peers...), nil
}

func (r *Rig) sinkURL() string { return "http://" + r.sink.Address }

// compare makes a figure of one value for each place in a field.
func compare(name, unit string, field []Contender, value func(place int) float64) figure.Figure {
	// Noise can take a baseline's added time below 0, where a ratio has no meaning.
	f := figure.Of(name, unit, value(cliffPlace)).Over(field[baselinePlace].Name, max(value(baselinePlace), 1))
	for place := firstPeerPlace; place < len(field); place++ {
		if f.Peers == nil {
			f.Peers = map[string]float64{}
		}
		f.Peers[field[place].Name] = value(place)
	}
	return f
}
