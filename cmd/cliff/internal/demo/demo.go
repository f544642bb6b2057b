// Package demo is the `cliff demo` command.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"cliffproxy/bench/generate"
	"cliffproxy/bench/measure"
	"cliffproxy/bench/provider"
	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

// Cmd replays a generated session through the proxy to the stand-in provider.
// It reads no settings, and reaches nothing beyond loopback.
type Cmd struct {
	Budget int `name:"threshold" type:"tokens" placeholder:"TOKENS" help:"The threshold to try. The demo's is 100k, so that compactions show."`
}

const (
	turns            = 399 // the request after the last of them makes 400
	defaultThreshold = 100_000
	// The session fits this model's window, so Claude Code would not have compacted by itself.
	model = "claude-opus-5"
)

// outcome is what the demo shows.
type outcome struct {
	measure.Result
	model     string
	threshold int
	points    []point
}

// point is one request.
type point struct {
	direct, sent int // tokens, by the provider's count
	cut          summarize.Cut
}

// Run replays the session and draws it.
func (c *Cmd) Run() error {
	o, err := replay(cmp.Or(c.Budget, defaultThreshold))
	if err != nil {
		return err
	}
	_, err = fmt.Print(o.draw(display.Colours()))
	return err
}

// cuts hands over each request's cut. The proxy reports it after the reply.
type cuts chan summarize.Cut

func (c cuts) Observe(e *fastproxy.Event) { c <- e.Fold.Cut }

func replay(threshold int) (*outcome, error) {
	relay := new(measure.Relay)
	upstream, err := (&provider.Provider{Observe: relay.Observe}).Start()
	if err != nil {
		return nil, err
	}
	defer upstream.Close()

	table, err := models.New()
	if err != nil {
		return nil, err
	}
	made := make(cuts, 1)
	config := fastproxy.Config{
		Engine:    summarize.New(table, summarize.DefaultStoreBytes),
		Settings:  summarize.Defaults(),
		Upstreams: map[string]string{fastproxy.UpstreamAnthropic: upstream.URL},
		Observers: []fastproxy.Observer{made},
	}
	config.Settings.Threshold = threshold
	proxy, err := fastproxy.New(config)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() { _ = proxy.Serve(listener) }() // a failure shows as a failed request
	defer func() { _ = proxy.Shutdown(context.Background()) }()
	relay.URL = "http://" + listener.Addr().String()

	s := generate.Session(generate.Options{Seed: 1, Dialect: codec.Anthropic, Turns: turns, Model: model})
	o := &outcome{model: s.Model(), threshold: threshold}
	o.Result, err = measure.NewReplayer(s).Replay(relay, measure.Options{Whole: true, Models: table, Each: func(step *measure.Step) {
		o.points = append(o.points, point{int(step.DirectBill.Tokens), int(step.SentBill.Tokens), <-made})
	}})
	return o, err
}
