package measure

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"cliffproxy/bench/provider"
	"cliffproxy/codec"
	"cliffproxy/fastproxy/pins"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

// Proxy is what a session is replayed through.
type Proxy interface {
	// Forward writes to upstream the body that the proxy sends for a request.
	Forward(q Request, upstream *bytes.Buffer) (Forwarded, error)
}

// Request is one request of a client.
type Request struct {
	Dialect *codec.Dialect
	Body    []byte
	// Same is how many bytes at the start of Body are known to be those of the session's request before.
	Same int
	// Time is when the client sent the request. It is zero in a replay that has no clock.
	Time time.Time
}

// Forwarded is what a proxy says of one request.
type Forwarded struct {
	Fold  summarize.Report
	Cache pins.Finding
	Tools summarize.ToolUse
	// Refused holds the violations of any earlier tries.
	Refused []provider.Violation
}

// Fold is the proxy's fold with no socket around it.
type Fold struct {
	Engine   *summarize.Engine
	Pins     *pins.Store
	Settings summarize.Settings
	// OneReplay is set where the engine serves one replay and no other. It then
	// need not read again what each request repeats.
	OneReplay bool
}

// NewFold returns a fold whose model table agrees with the options' Bound and ReadPrice.
func NewFold(settings summarize.Settings, o Options) (*Fold, error) {
	every := models.Override{Match: "*"}
	if o.ReadPrice != 0 {
		every.ReadPrice = &o.ReadPrice
	}
	claude := every
	claude.Match = "*claude*"
	if o.Bound {
		claude.Bound = &o.Bound
	}
	table, err := models.New(claude, every)
	if err != nil {
		return nil, err
	}
	return &Fold{Engine: summarize.New(table, summarize.DefaultStoreBytes), Pins: pins.InMemory(), Settings: settings}, nil
}

// Forward fails where the proxy would fall back on the original, so that a fault shows.
func (f *Fold) Forward(q Request, upstream *bytes.Buffer) (Forwarded, error) {
	request := f.Pins.Open(f.Engine, q.Dialect, pins.Caller{})
	defer request.Close()
	if f.OneReplay {
		request.Repeats(q.Same)
	}
	if err := request.Read(q.Body); err != nil {
		return Forwarded{}, err
	}
	result, err := request.Fold(&f.Settings, codec.Generate, q.Time)
	if err != nil {
		return Forwarded{}, err
	}
	request.Reached()
	if !result.Changed() {
		upstream.Write(q.Body)
	}
	for _, part := range result.Parts {
		upstream.Write(part)
	}
	return Forwarded{Fold: result.Report, Cache: request.Cache, Tools: result.Tools}, nil
}

// Relay is any proxy that is reached over HTTP. It is for one replay at a time.
type Relay struct {
	// URL is the proxy's base URL, without /v1.
	URL string
	// Header goes with every request, beside a made-up key.
	Header http.Header

	mu       sync.Mutex
	received []*provider.Request
}

// Observe must be that of the provider to which the proxy forwards.
func (r *Relay) Observe(q *provider.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.received = append(r.received, q)
}

// Header returns a client's headers in a dialect, with a made-up key.
func Header(d *codec.Dialect, key string) http.Header {
	if d == codec.Gemini {
		return http.Header{"Content-Type": {"application/json"}, "X-Goog-Api-Key": {"AIza" + key}}
	}
	if d == codec.Anthropic {
		return http.Header{"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}, "X-Api-Key": {"sk-ant-" + key}}
	}
	return http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer sk-" + key}}
}

// Forward sends the body to the proxy, and looks at what reached the provider.
func (r *Relay) Forward(q Request, upstream *bytes.Buffer) (forwarded Forwarded, err error) {
	status, reply, err := r.post(q.Dialect, q.Body)
	r.mu.Lock()
	tries := r.received
	r.received = nil
	r.mu.Unlock()
	if err != nil {
		return forwarded, err
	}
	if tries == nil {
		return forwarded, fmt.Errorf("the request did not reach the stand-in provider; the proxy answered %d: %.200q", status, reply)
	}
	last := len(tries) - 1
	upstream.Write(tries[last].Body)
	for _, try := range tries[:last] {
		forwarded.Refused = append(forwarded.Refused, try.Violations...)
	}
	return forwarded, nil
}

func (r *Relay) post(d *codec.Dialect, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequest(http.MethodPost, r.URL+d.Path(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = Header(d, "stand-in")
	maps.Copy(request.Header, r.Header)
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}
