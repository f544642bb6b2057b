// Package fastproxy listens, routes, forwards, recovers and relays, and emits
// one Event for each request. To follow a request, read exchange.run.
package fastproxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/valyala/fasthttp"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/cloud"
	"cliffproxy/fastproxy/dump"
	"cliffproxy/fastproxy/internal/pool"
	"cliffproxy/fastproxy/internal/upstream"
)

// Proxy is one proxy. Serve starts it and Shutdown ends it.
type Proxy struct {
	current atomic.Pointer[snapshot]
	server  *fasthttp.Server
	buffers *pool.Pool
	// via marks forwarded requests, so that one that comes back is known.
	via []byte

	openStreams atomic.Int64
	identity    cloud.Identity

	mu      sync.Mutex
	serving int // calls of Serve that are under way
	clients map[*client]struct{}
	crowd   crowd

	startWatchdog sync.Once
	stopping      context.Context // ended by Shutdown, through stop
	stop          context.CancelFunc
	overdue       atomic.Bool   // the shutdown's time is up
	brokeOff      bool          // the watchdog ended a request for that reason
	stopped       chan struct{} // closed when the last client has gone
}

// snapshot is the proxy under one configuration. A request takes the current
// one once and keeps it to its end, so a reload changes nothing that is under way.
type snapshot struct {
	*Proxy
	config    Config
	upstreams map[string]*upstream.Upstream
	// names lists the upstreams in order, those that every proxy has included.
	names      []string
	classifier *codec.Classifier
	dumps      *dump.Dir // nil without a debug directory
}

// New checks a configuration. Its error names the setting that is wrong.
func New(config Config) (*Proxy, error) {
	if config.Engine == nil {
		return nil, errors.New("the proxy needs an engine")
	}
	config.fillDefaults()
	p := &Proxy{
		buffers: pool.New(config.MemoryBudget),
		via:     []byte("1.1 cliff-" + rand.Text()[:8]),
		clients: map[*client]struct{}{},
		crowd:   newCrowd(),
		stopped: make(chan struct{}),
	}
	p.stopping, p.stop = context.WithCancel(context.Background())
	p.server = p.newServer()
	first, err := newSnapshot(p, config)
	if err != nil {
		return nil, err
	}
	p.current.Store(first)
	return p, nil
}

// Reload puts another configuration in force for the requests and connections
// that follow. After an error nothing has changed. What holds state stays as New
// got it: the engine, the pins, the memory budget, and all that watches or admits.
func (p *Proxy) Reload(config Config) error {
	old := p.current.Load()
	config.Engine = old.config.Engine
	config.Pins = old.config.Pins
	config.MemoryBudget = old.config.MemoryBudget
	config.LimitProcess = old.config.LimitProcess
	config.Auth = old.config.Auth
	config.Pages = old.config.Pages
	config.Observers = old.config.Observers
	config.Log = old.config.Log
	config.fillDefaults()
	next, err := newSnapshot(p, config)
	if err != nil {
		return err
	}
	p.current.Store(next)
	old.closeIdleUpstreams()
	return nil
}

func (p *snapshot) closeIdleUpstreams() {
	for _, u := range p.upstreams {
		u.Close()
	}
}

func newSnapshot(proxy *Proxy, config Config) (*snapshot, error) {
	p := &snapshot{Proxy: proxy, config: config, upstreams: map[string]*upstream.Upstream{}}
	var err error
	for name, baseURL := range config.Upstreams {
		if err := checkUpstreamName(name); err != nil {
			return nil, err
		}
		p.upstreams[name], err = upstream.New(name, baseURL, config.RootCAs)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", upstreamSetting(name), err)
		}
	}
	p.names = slices.AppendSeq(slices.Clone(builtInUpstreams), maps.Keys(p.upstreams))
	slices.Sort(p.names)
	p.names = slices.Compact(p.names)
	if p.classifier, err = codec.NewClassifier(config.OverflowPatterns); err != nil {
		return nil, err
	}
	if config.DebugDir != "" {
		if p.dumps, err = dump.Open(config.DebugDir, config.DebugMaxBytes); err != nil {
			return nil, fmt.Errorf("--debug-dir: %w", err)
		}
	}
	return p, nil
}

// inForce returns the current configuration, for what is no part of one request.
func (p *Proxy) inForce() *Config { return &p.current.Load().config }

// OpenStreams is the count of replies that are being relayed.
func (p *Proxy) OpenStreams() int { return int(p.openStreams.Load()) }

// Serve accepts clients until the listener is closed, and then returns nil.
func (p *Proxy) Serve(listener net.Listener) error {
	p.countServing(1)
	defer p.countServing(-1)
	if p.isStopping() {
		return listener.Close()
	}
	defer context.AfterFunc(p.stopping, func() { listener.Close() })()
	p.startWatchdog.Do(func() { go p.watchdog() })
	return p.server.Serve(clientListener{listener, p})
}

func (p *Proxy) countServing(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.serving += change
}

func (p *Proxy) forget(c *client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.clients, c)
}

// Shutdown closes the listeners and the idle connections, and waits for the
// requests under way. If ctx ends first it breaks them off and returns ctx's
// error. Every event has been observed when it returns.
//
// The server's own Shutdown is not used: it closes an idle connection at once,
// though a request may be on its way, and it cannot break off a stream.
func (p *Proxy) Shutdown(ctx context.Context) error {
	p.stop()
	p.startWatchdog.Do(func() { go p.watchdog() })
	defer context.AfterFunc(ctx, func() { p.overdue.Store(true) })()
	<-p.stopped
	if p.brokeOff {
		return ctx.Err()
	}
	return nil
}

func (p *Proxy) isStopping() bool { return p.stopping.Err() != nil }

// listClients returns the open connections, and says whether more may come.
func (p *Proxy) listClients() (_ []*client, accepting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.clients)), p.serving > 0
}
