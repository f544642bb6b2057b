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
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/dump"
	"cliffproxy/fastproxy/internal/pool"
	"cliffproxy/fastproxy/internal/upstream"
)

// Proxy is one proxy. Serve starts it and Shutdown ends it.
type Proxy struct {
	config    Config
	server    *fasthttp.Server
	upstreams map[string]*upstream.Upstream
	// names lists the upstreams in order, the three that every proxy has included.
	names      []string
	classifier *codec.Classifier
	buffers    *pool.Pool
	dumps      *dump.Dir // nil without a debug directory
	// via marks forwarded requests, so that one that comes back is known.
	via []byte

	openStreams atomic.Int64

	mu        sync.Mutex
	listeners []net.Listener
	clients   map[*client]struct{}

	startWatchdog sync.Once
	stopping      chan struct{} // closed by Shutdown
	stopped       chan struct{} // closed when the last client has gone after that
}

// New checks a configuration. Its error names the setting that is wrong.
func New(config Config) (*Proxy, error) {
	if config.Engine == nil {
		return nil, errors.New("the proxy needs an engine")
	}
	config.fillDefaults()
	p := &Proxy{
		config:    config,
		upstreams: map[string]*upstream.Upstream{},
		buffers:   pool.New(config.MemoryBudget),
		via:       []byte("1.1 cliff-" + rand.Text()[:8]),
		clients:   map[*client]struct{}{},
		stopping:  make(chan struct{}),
		stopped:   make(chan struct{}),
	}
	p.server = p.newServer()
	var err error
	for name, baseURL := range config.Upstreams {
		if err := checkUpstreamName(name); err != nil {
			return nil, err
		}
		if p.upstreams[name], err = upstream.New(name, baseURL, config.RootCAs); err != nil {
			return nil, fmt.Errorf("%s: %w", upstreamSetting(name), err)
		}
	}
	p.names = slices.AppendSeq([]string{UpstreamAnthropic, UpstreamOpenAI, UpstreamChatGPT}, maps.Keys(p.upstreams))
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

// OpenStreams is the count of replies that are being relayed.
func (p *Proxy) OpenStreams() int { return int(p.openStreams.Load()) }

// Serve accepts clients until the listener is closed, and then returns nil.
func (p *Proxy) Serve(listener net.Listener) error {
	p.mu.Lock()
	if p.isStopping() {
		p.mu.Unlock()
		return listener.Close()
	}
	p.listeners = append(p.listeners, listener)
	p.mu.Unlock()
	p.startWatchdog.Do(func() { go p.watchdog() })

	err := p.server.Serve(clientListener{listener, p})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listeners = slices.DeleteFunc(p.listeners, func(l net.Listener) bool { return l == listener })
	return err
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
	p.mu.Lock()
	if !p.isStopping() {
		close(p.stopping)
	}
	for _, listener := range p.listeners {
		listener.Close()
	}
	p.mu.Unlock()
	p.startWatchdog.Do(func() { go p.watchdog() })

	select {
	case <-p.stopped:
		return nil
	case <-ctx.Done():
	}
	var err error
	for {
		clients, _ := p.listClients()
		for _, c := range clients {
			if c.phase().busy() && c.cause.Load() == nil {
				err = ctx.Err()
			}
			c.abort(errShutdown)
		}
		select {
		case <-p.stopped:
			return err
		case <-time.After(sweepInterval): // one may have been accepted meanwhile
		}
	}
}

func (p *Proxy) isStopping() bool {
	select {
	case <-p.stopping:
		return true
	default:
		return false
	}
}

// listClients returns the open connections, and says whether more may come.
func (p *Proxy) listClients() (_ []*client, accepting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.clients)), len(p.listeners) > 0
}
