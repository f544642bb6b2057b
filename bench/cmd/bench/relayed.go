package main

import (
	"cmp"
	"fmt"
	"net"
	"net/http"

	"cliffproxy/bench/figure"
	"cliffproxy/bench/latency"
	"cliffproxy/bench/measure"
	"cliffproxy/bench/provider"
)

// measureRelayed replays over HTTP, through the built binary and each peer.
func (r *results) measureRelayed(rig *latency.Rig, set sessionSet) error {
	listener, err := net.Listen("tcp", cmp.Or(rig.Upstream, "127.0.0.1:0"))
	if err != nil {
		return err
	}
	relay := new(measure.Relay)
	server := (&provider.Provider{Observe: relay.Observe}).StartOn(listener)
	defer server.Close()
	cliff, err := rig.Serve(rig.Cliff, server.URL)
	if err != nil {
		return err
	}
	var lines []quality
	for _, proxy := range append([]latency.Contender{cliff}, rig.Peers...) {
		total, err := replayThrough(relay, proxy, set, measure.Options{})
		if err != nil {
			return err
		}
		lines = append(lines, newQuality(set, proxy.Name+" over HTTP", total))
	}
	fmt.Printf("Quality on %s sessions, through running proxies\n", set.name)
	printQuality(lines)
	r.Quality = append(r.Quality, lines...)
	r.refused += lines[0].Refused
	return nil
}

// compareBills sets the whole bill through the built binary against that through the earlier build.
// Only this run's own provider counts, so neither build can flatter itself.
func (r *results) compareBills(rig *latency.Rig, set sessionSet) error {
	totals := make([]measure.Result, 2)
	err := inParallel([]string{rig.Cliff, rig.Before}, func(i int, program string) error {
		relay := new(measure.Relay)
		server, err := (&provider.Provider{Observe: relay.Observe}).Start()
		if err != nil {
			return err
		}
		defer server.Close()
		proxy, err := rig.Serve(program, server.URL)
		if err == nil {
			totals[i], err = replayThrough(relay, proxy, set, measure.Options{Whole: true})
		}
		return err
	})
	if err != nil {
		return err
	}
	bill := figure.Of("Whole bill over HTTP, "+set.name+" sessions", "", totals[0].Bill())
	bill.Before = totals[1].Bill()
	r.addExact(figure.Median([][]figure.Figure{{bill}}))
	r.refused += totals[0].Refused
	return nil
}

// replayThrough sends one session after another, for a proxy that keeps a single one's state.
func replayThrough(relay *measure.Relay, proxy latency.Contender, set sessionSet, o measure.Options) (total measure.Result, err error) {
	relay.URL = "http://" + proxy.Address + proxy.Prefix
	relay.Header = nil
	if proxy.Token != "" {
		relay.Header = http.Header{"X-Cliff-Token": {proxy.Token}}
	}
	for _, s := range set.sessions {
		result, err := measure.NewReplayer(s).Replay(relay, o)
		if err != nil {
			return total, fmt.Errorf("%s: %w", proxy.Name, err)
		}
		total.Add(result)
	}
	return total, nil
}
