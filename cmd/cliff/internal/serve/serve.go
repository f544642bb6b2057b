// Package serve runs a proxy in the foreground or under a service manager.
package serve

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"cliffproxy/cmd/cliff/internal/exit"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/version"
)

// Cmd is `cliff serve`.
type Cmd struct {
	settings.All `embed:""`

	Check   bool `help:"Check the settings, the certificate and the tokens, then exit."`
	Service bool `help:"Run under a service manager: exit at once on SIGTERM, and leave a child process to finish the open streams."`
	Worker  bool `hidden:"" help:"Be that child process."`
}

// Run serves until it is told to stop.
func (c *Cmd) Run(ctx *kong.Context, inst *instance.Instance) error {
	if c.Service && !c.Worker && !c.Check {
		return supervise()
	}
	kind := instance.Foreground
	if c.Worker {
		kind = instance.Service
	}
	hangUps := watchHangUps()
	load := func() (*settings.Loaded, error) { return loadSettings(ctx, inst, kind) }
	proxy, err := build(load, inst, kind)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	proxy.warn(proxy.strangers())
	if c.Check {
		proxy.log.Flush()
		fmt.Println("The settings are valid.")
		return nil
	}

	signal.Ignore(syscall.SIGPIPE) // a closed log must not end the sessions
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	var orphaned <-chan struct{}
	if c.Worker {
		orphaned = supervisorGone()
	}
	if err := proxy.Start(); err != nil {
		return err
	}
	proxy.log.Info("listening", "url", proxy.Endpoint.URL, "version", version.String(),
		"threshold", proxy.settings.Threshold, "shadow", proxy.settings.Shadow)

	for {
		select {
		case <-hangUps.signals:
			if !hangUps.terminalClosed() {
				proxy.reload(load)
				continue
			}
		case <-signals:
		case <-orphaned:
		case err = <-proxy.failed:
		}
		proxy.drain(signals)
		return err
	}
}

func build(load func() (*settings.Loaded, error), inst *instance.Instance, kind instance.Kind) (*Proxy, error) {
	out := boundedStderr(LogFile(inst.LogFile()))
	l, err := load()
	if err != nil {
		return nil, err
	}
	return Build(l, inst, kind, NewLog(out, l.Verbose))
}

func loadSettings(ctx *kong.Context, inst *instance.Instance, kind instance.Kind) (*settings.Loaded, error) {
	l, err := settings.Load(ctx, inst)
	port := os.Getenv("PORT")
	if err == nil && port != "" && kind == instance.Foreground {
		_, err = l.Offer("port", port, settings.Variable, "PORT")
	}
	return l, err
}

// drain lets open streams finish, until the deadline or a Ctrl-C. A second
// SIGTERM does not hurry it, since managers and scripts repeat theirs.
func (p *Proxy) drain(signals <-chan os.Signal) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(p.settings.DrainTimeout))
	defer cancel()
	go func() {
		for sig := range signals {
			if sig == syscall.SIGINT {
				cancel()
			}
		}
	}()
	p.log.Info("stopping; Ctrl-C cuts what is open", "open_streams", p.relay.OpenStreams(), "drain_timeout", p.settings.DrainTimeout)
	if err := p.Stop(ctx); err != nil {
		p.log.Warn("cut the requests that were still open", "cause", err)
		p.log.Flush()
	}
}
