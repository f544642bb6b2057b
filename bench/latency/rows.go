package latency

import (
	"fmt"
	"os"
	"slices"

	"cliffproxy/bench/figure"
	"cliffproxy/codec"
)

// Row is a group of figures that are measured together.
type Row struct {
	Name string
	// Extra is set on a slow row, which runs only when it is asked for.
	Extra bool
	// round measures once. The processes that it starts end with it.
	round func(*Rig) ([]figure.Figure, error)
	// rounds is 1 for a row that is steady or long, and more for one that varies
	// from round to round. Options.Rounds scales those above 1.
	rounds int
	// beside says how the row measures an earlier build.
	beside besideBefore
}

type besideBefore uint8

const (
	inField  besideBefore = iota // as one more contender
	inTurns                      // in a round of its own after or before each of the proxy's
	notAtAll                     // since the row is too large for two, has a config that is new, or runs no build
)

const (
	usualRounds = 3
	// comparedRounds is the least with which the rounds' range is a 98% interval for their median.
	comparedRounds = 7
)

// Rows lists every row, in the order of the table.
var Rows = []Row{
	{Name: "link", rounds: 1, round: distant{label: "plain bodies", dialect: codec.Anthropic, must: 0.55}.round},
	{Name: "gzip", rounds: 1, round: distant{label: "plain bodies, --compress", dialect: codec.Anthropic, env: []string{"CLIFF_COMPRESS=anthropic=gzip"}, must: 0.55}.round},
	{Name: "zstd", rounds: 1, round: distant{label: "zstd bodies", dialect: codec.Responses, zstd: true, must: 0.9}.round},
	{Name: "https", rounds: 3, round: addedLatency{secure: true, mustMedian: 0.5, mustTail: 1, mustSmaller: 1}.round},
	{Name: "team", rounds: 3, beside: notAtAll, round: addedLatency{secure: true, team: true, mustMedian: 0.5, mustTail: 1, mustSmaller: 1}.round},
	{Name: "latency", rounds: 5, round: addedLatency{mustMedian: 1.1, mustSmaller: 1.6}.round},
	{Name: "tiny", rounds: 3, round: (*Rig).tinyRequest},
	{Name: "throughput", rounds: 3, round: throughput{secure: true, must: 1.5}.round},
	{Name: "plain-throughput", Extra: true, rounds: 3, round: throughput{must: 1.2}.round},
	{Name: "streams", rounds: 3, round: streamLoad{streams: usualStreams, format: serverSent, secure: true, plays: 2, must: 1.5}.round},
	{Name: "bedrock", rounds: 3, round: streamLoad{streams: usualStreams, format: bedrock, secure: true, plays: 2, must: 1.5}.round},
	{Name: "many-streams", rounds: 1, beside: notAtAll, round: streamLoad{streams: 5000, format: serverSent, secure: true, plays: 6, must: 1.5}.round},
	{Name: "plain-streams", Extra: true, rounds: 5, round: streamLoad{streams: usualStreams, format: serverSent, plays: 2, must: 1.6}.round},
	{Name: "restart", rounds: 5, beside: inTurns, round: (*Rig).firstRequest},
	{Name: "memory", rounds: 1, beside: inTurns, round: (*Rig).memory},
	{Name: "allocations", rounds: 1, beside: notAtAll, round: (*Rig).allocations},
	{Name: "commands", rounds: 3, beside: inTurns, round: (*Rig).commands},
	{Name: "report", Extra: true, rounds: 1, beside: inTurns, round: (*Rig).report},
	{Name: "replay", Extra: true, rounds: 1, beside: inTurns, round: (*Rig).replayLogs},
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
	for range r.roundsOf(row) {
		figures, err := r.measureOnce(row)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, figures)
	}
	return figure.Median(rounds), nil
}

func (r *Rig) roundsOf(row Row) int {
	rounds := row.rounds
	if rounds <= 1 {
		return 1
	}
	if r.Before != "" {
		rounds = max(rounds, comparedRounds)
	}
	return max(rounds*r.Rounds/usualRounds, 1)
}

func (r *Rig) measureOnce(row Row) ([]figure.Figure, error) {
	r.rounds++
	if r.Before == "" || row.beside == inField {
		return r.runRound(row, r.Cliff, r.Before)
	}
	if row.beside == notAtAll {
		return r.runRound(row, r.Cliff, "")
	}
	var now, before []figure.Figure
	for position := range 2 {
		var err error
		if (r.rounds+position)%2 == 0 {
			now, err = r.runRound(row, r.Cliff, "")
			if err != nil {
				return nil, err
			}
		} else if before, err = r.runRound(row, r.Before, ""); err != nil {
			// An earlier build may lack a command or a page, and that is no fault of this one.
			fmt.Fprintf(os.Stderr, "  %s is not compared: %v\n", row.Name, err)
			before = nil
		}
	}
	for i := range now {
		if j := slices.IndexFunc(before, func(f figure.Figure) bool { return f.Name == now[i].Name }); j >= 0 {
			now[i].Before = before[j].Value
		}
	}
	return now, nil
}

// runRound runs one round with these builds in the places of the proxy and of the earlier one.
func (r *Rig) runRound(row Row, cliff, before string) ([]figure.Figure, error) {
	usual := r.Options
	defer func() { r.Options = usual }()
	defer r.stopFrom(len(r.processes))
	r.Cliff = cliff
	r.Before = before
	return row.round(r)
}
