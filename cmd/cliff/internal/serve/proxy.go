package serve

import (
	"context"
	"errors"
	"net"
	"os"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/version"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/fastproxy/pins"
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
	withdraw func()
	failed   chan error
}

// Build puts a proxy together. It finds every fault in the settings, and
// does not listen yet.
func Build(l *settings.Loaded, inst *instance.Instance, kind instance.Kind, log *Log) (*Proxy, error) {
	p := &Proxy{settings: l, inst: inst, kind: kind, log: log, withdraw: func() {}, failed: make(chan error, 1)}
	var err error
	if p.address, err = l.Address(); err != nil {
		return nil, err
	}
	config, err := l.Proxy()
	if err != nil {
		return nil, err
	}
	config.Log = log.Logger
	config.LimitProcess = os.Getenv("GOMEMLIMIT") == ""

	options := monitor.Options{
		Identity:        pages.Identity{Version: version.String(), Name: inst.Label(), Upstreams: config.Upstreams, Settings: l.Public()},
		Engine:          config.Engine,
		LedgerPath:      inst.LedgerFile(),
		Exposed:         !p.address.IP.IsLoopback(),
		Log:             log.Logger,
		DroppedLogLines: log.Dropped,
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

// Start listens and serves, and makes the proxy known to the other commands.
func (p *Proxy) Start() error {
	listener, err := Listen(p.address)
	if err != nil {
		return err
	}
	p.pins.KeepIn(p.inst.PinsDir(), p.log.Logger)
	go func() { p.failed <- p.relay.Serve(listener) }()

	p.Endpoint = p.settings.Endpoint(listener.Addr().(*net.TCPAddr).Port)
	withdraw, err := p.inst.Announce(instance.Running{Endpoint: p.Endpoint, Kind: p.kind, Version: version.String()})
	if err != nil {
		p.log.Warn("other cliff commands will need --port to find this proxy", "cause", err)
		return nil
	}
	p.withdraw = withdraw
	return nil
}

// Stop frees the port at once, lets open requests run until ctx ends, and
// finishes the pins, the ledger and the log. Its error says that requests were cut.
func (p *Proxy) Stop(ctx context.Context) error {
	p.withdraw()
	defer p.log.Flush()
	defer p.Monitor.Close()
	defer p.pins.Close()
	return p.relay.Shutdown(ctx)
}
