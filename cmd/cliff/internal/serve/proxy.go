package serve

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/version"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/fastproxy/pins"
	"cliffproxy/fastproxy/policy"
	"cliffproxy/summarize"
)

var errNeedsTLS = errors.New("beyond loopback, tokens and provider keys would cross the network in plain text: give --tls-cert and --tls-key. " +
	"If a tunnel or a private network protects them, give --plain-http, or put plain_http = true in config.toml")

// Proxy is a proxy with all that watches it.
type Proxy struct {
	// Endpoint is set by Start.
	Endpoint instance.Endpoint
	Monitor  *monitor.Monitor

	settings *settings.Loaded
	inst     *instance.Instance
	kind     instance.Kind
	log      *Log
	address  *net.TCPAddr
	relay    *fastproxy.Proxy
	pins     *pins.Store
	engine   *summarize.Engine
	meter    *policy.Meter
	rules    atomic.Pointer[policy.Table]
	note     *instance.Note
	failed   chan error
}

// Build puts a proxy together. It finds every fault in the settings, and
// does not listen yet.
func Build(l *settings.Loaded, inst *instance.Instance, kind instance.Kind, log *Log) (*Proxy, error) {
	p := &Proxy{settings: l, inst: inst, kind: kind, log: log, note: inst.NewNote(), failed: make(chan error, 1)}
	p.meter = policy.NewMeter(inst.LedgerFile(), log.Logger)
	p.rules.Store(&l.Policy)
	var err error
	if p.address, err = l.Address(); err != nil {
		return nil, err
	}
	config, err := p.configure(l)
	if err != nil {
		return nil, err
	}
	p.engine = config.Engine
	config.Log = log.Logger
	config.LimitProcess = os.Getenv("GOMEMLIMIT") == ""

	options := monitor.Options{
		Identity:        p.identity(config),
		Engine:          config.Engine,
		LedgerPath:      inst.LedgerFile(),
		LedgerMonths:    l.LedgerMonths,
		Exposed:         !p.address.IP.IsLoopback(),
		Log:             log.Logger,
		DroppedLogLines: log.dropped.Load,
		Standings:       p.standings,
	}
	if kind != instance.Private {
		options.TokensPath = inst.TokensFile()
	}
	if p.Monitor, err = monitor.New(options); err != nil {
		return nil, err
	}
	if options.Exposed && config.TLS == nil && !l.PlainHTTP {
		p.Monitor.Close()
		return nil, errNeedsTLS
	}
	p.Monitor.Attach(&config)
	p.pins = pins.InMemory()
	config.Pins = p.pins
	if p.relay, err = fastproxy.New(config); err != nil {
		p.Monitor.Close()
		return nil, err
	}
	p.Monitor.CountStreams(p.relay.OpenStreams)
	return p, nil
}

// configure makes the part of the relay's configuration that follows from the settings.
func (p *Proxy) configure(l *settings.Loaded) (fastproxy.Config, error) {
	config, err := l.Proxy()
	if err != nil || l.Policy.Empty() {
		return config, err
	}
	config.Policy = &policy.Policy{Table: l.Policy, Meter: p.meter}
	if l.Policy.Capped() {
		err = p.meter.CatchUp()
	}
	return config, err
}

func (p *Proxy) identity(config fastproxy.Config) pages.Identity {
	return pages.Identity{Version: version.String(), Name: p.inst.Label(), Upstreams: config.Upstreams, Settings: p.settings.Public()}
}

// Start listens and serves, and makes the proxy known to the other commands.
func (p *Proxy) Start() error {
	listener, err := Listen(p.address)
	if err != nil {
		return err
	}
	p.pins.KeepIn(p.inst.PinsDir(), p.log.Logger)
	p.Monitor.TendLedger()
	go func() { p.failed <- p.relay.Serve(listener) }()

	p.Endpoint = p.settings.Endpoint(listener.Addr().(*net.TCPAddr).Port)
	p.announce(instance.Reload{Started: time.Now()})
	return nil
}

func (p *Proxy) announce(latest instance.Reload) {
	err := p.note.Write(instance.Running{Endpoint: p.Endpoint, Kind: p.kind, Version: version.String(), Reload: latest})
	if err != nil {
		p.log.Warn("other cliff commands will need --port to find this proxy", "cause", err)
	}
}

// Stop frees the port at once, lets open requests run until ctx ends, and
// finishes the pins, the ledger and the log. Its error says that requests were cut.
func (p *Proxy) Stop(ctx context.Context) error {
	p.note.Withdraw()
	defer p.log.Flush()
	defer p.Monitor.Close()
	defer p.pins.Close()
	return p.relay.Shutdown(ctx)
}
