package check

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy"
)

const (
	// patience is how long the provider may take over one reply.
	patience = 3 * time.Minute
	// The proxy gives its account as soon as the reply has gone out.
	eventPatience = 10 * time.Second
	maxReplyBytes = 4 << 20
	// So many tries outlast a limit for each minute. A longer wait would let the cache expire.
	maxTries = 6
	maxWait  = 90 * time.Second
)

// client calls a provider through a proxy of its own, which has no ledger and keeps nothing.
type client struct {
	*target
	relay   *fastproxy.Proxy
	address string
	http    http.Client
	events  chan fastproxy.Event
}

// reply is what came back for one request, with the proxy's account of it.
type reply struct {
	status int
	header http.Header
	body   []byte
	event  fastproxy.Event
}

func startClient(t *target) (*client, error) {
	c := &client{target: t, events: make(chan fastproxy.Event, 1)}
	c.http.Transport = new(http.Transport) // It takes no forward proxy from the environment.
	// A redirect would take the key to a host that the user has not seen.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	config := t.proxy
	config.Observers = []fastproxy.Observer{c}
	var err error
	c.relay, err = fastproxy.New(config)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() { _ = c.relay.Serve(listener) }() // If it fails, so does the first request.

	endpoint := instance.Endpoint{URL: "http://" + listener.Addr().String(), OpenAIPrefix: t.openAIPrefix}
	c.address = wiring.BaseURL(&endpoint, t.upstream) + t.path(t.model)
	return c, nil
}

func (c *client) close() {
	c.http.CloseIdleConnections()
	over, cancel := context.WithCancel(context.Background())
	cancel()
	_ = c.relay.Shutdown(over) // Nobody waits for a request that is still open.
}

// Observe implements fastproxy.Observer. The client sends one request at a
// time, so there is always room for the event of its own.
func (c *client) Observe(e *fastproxy.Event) {
	if e.Upstream != c.upstream {
		return
	}
	select {
	case c.events <- *e:
	default:
	}
}

// send posts a body in a mode of the proxy's, and tries again while the provider is busy.
func (c *client) send(body []byte, mode string) (*reply, error) {
	for try := 1; ; try++ {
		r, err := c.post(body, mode)
		if err != nil || !r.busy() || try == maxTries {
			return r, err
		}
		wait := time.Second << try
		if seconds, err := strconv.ParseUint(r.header.Get("Retry-After"), 10, 16); err == nil {
			wait = time.Duration(seconds) * time.Second
		}
		if wait > maxWait {
			return r, nil
		}
		fmt.Fprintf(os.Stderr, "%s: the provider answered %d; trying again in %v\n", c.dialect.Name, r.status, wait)
		time.Sleep(wait)
	}
}

func (c *client) post(body []byte, mode string) (*reply, error) {
	request, err := http.NewRequest(http.MethodPost, c.address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "cliff-check")
	request.Header.Set(fastproxy.ModeHeader, mode)
	c.authorize(request.Header, c.keyVariable, c.key)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // The wrapper adds only the private proxy's address.
	}
	defer response.Body.Close()

	r := &reply{status: response.StatusCode, header: response.Header}
	r.body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err != nil {
		return nil, fmt.Errorf("the reply cannot be read: %w", err)
	}
	select {
	case r.event = <-c.events:
		return r, nil
	case <-time.After(eventPatience):
		return nil, fmt.Errorf("the proxy answered %d, and gave no account of the request", r.status)
	}
}

// fromProvider reports whether the status is the provider's, and not the proxy's own.
func (r *reply) fromProvider() bool {
	return r.event.Outcome != fastproxy.Refused && r.event.Outcome != fastproxy.Failed
}

// busy reports whether the same request may be accepted later. OpenAI answers 429 to an empty account too.
func (r *reply) busy() bool {
	const statusOverloaded = 529
	passing := []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, statusOverloaded}
	return r.fromProvider() && slices.Contains(passing, r.status) && !bytes.Contains(r.body, []byte("insufficient_quota"))
}

// invalid reports whether the provider found fault with the request's body.
func (r *reply) invalid() bool {
	return r.fromProvider() && (r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity)
}

// message returns the words of an error, which may hold a secret.
func (r *reply) message() string {
	var body struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	if json.Unmarshal(r.body, &body) == nil && body.Error.Message != "" {
		return body.Error.Message
	}
	return string(r.body)
}

// explain names the cause of a failed request, and its remedy.
func (c *client) explain(r *reply) error {
	said := c.redact(r.message())
	var cause string
	switch {
	case !r.fromProvider() && r.status != http.StatusOK:
		return errors.New(said)
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		cause = "the provider refused the key in " + c.keyVariable
	case r.status == http.StatusNotFound:
		cause = "the provider lacks this model or this API; choose them as in `cliff check " + c.dialect.Name + " --model NAME`"
	case r.status == http.StatusTooManyRequests:
		cause = "the key is past its rate limit or its quota"
	case r.status/100 == 3:
		cause = "the upstream redirects, and the key is not sent on; give the final URL as the upstream"
	default:
		cause = "the request failed"
	}
	return fmt.Errorf("%s (%d: %s)", cause, r.status, said)
}
