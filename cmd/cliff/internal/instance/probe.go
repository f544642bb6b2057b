package instance

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"cliffproxy/fastproxy/monitor/pages"
)

// probeTimeout is all that a frozen proxy can delay a new terminal.
const probeTimeout = time.Second

// maxStatus has room for every session that a proxy remembers.
const maxStatus = 32 << 20

// Why a probe found no proxy to use.
var (
	ErrNotCliff   = errors.New("another program answers there")
	ErrNeedsToken = errors.New("the proxy asks for a valid token in CLIFF_TOKEN")
)

// Probe asks for the proxy's status, without its sessions.
func (c *Client) Probe() (pages.Status, error) { return c.Status("-", probeTimeout) }

// ProbeWith is Probe for an address that may not be a cliff's. It shows the token
// only once a cliff has asked for one, and the client then keeps it.
func (c *Client) ProbeWith(token string) (pages.Status, error) {
	status, err := c.Probe()
	if !errors.Is(err, ErrNeedsToken) {
		return status, err
	}
	c.Token = token
	return c.Probe()
}

// Status asks for the proxy's status, with one session and its subagents. With
// ErrNeedsToken the status's Process is still set.
func (c *Client) Status(session string, limit time.Duration) (status pages.Status, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	response, err := c.Get(ctx, pages.StatusPath+"?session="+url.QueryEscape(session))
	if err != nil {
		return status, err
	}
	defer response.Body.Close()
	if json.NewDecoder(io.LimitReader(response.Body, maxStatus)).Decode(&status) != nil || status.Service != pages.Service {
		return status, ErrNotCliff
	}
	if response.StatusCode != http.StatusOK {
		return status, ErrNeedsToken
	}
	return status, nil
}

// Answers reports whether the proxy answers at its address, if only to ask for a token.
func (r *Running) Answers() bool {
	status, err := (&Client{URL: r.URL, Cert: r.Cert}).Probe()
	return (err == nil || errors.Is(err, ErrNeedsToken)) && status.PID == r.PID
}
