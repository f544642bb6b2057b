package watch

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/fastproxy/monitor/live"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/fastproxy/monitor/savings"
)

const (
	keptRequests = 100
	maxEvent     = 32 << 20
	// deadAfter of silence means a connection that is gone without a word.
	deadAfter = 5 * pages.Heartbeat
)

// state is what is known of a proxy. A copy never changes afterwards.
type state struct {
	url      string
	status   pages.Status
	totals   savings.Totals
	sessions []live.Session // the most recently active first
	requests []live.Request // the oldest first
	problem  error          // why there is no connection
}

// follow shows the state after each update, until the feed ends.
func (c *Cmd) follow(ctx context.Context, inst *instance.Instance, show func(state)) error {
	client, err := c.Find(inst)
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	watchdog := time.AfterFunc(deadAfter, hangUp)
	defer watchdog.Stop()
	response, err := client.Get(ctx, pages.EventsPath)
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", client.URL, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return refusal(client.URL, response)
	}

	s := state{url: client.URL}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxEvent)
	for event := ""; lines.Scan(); watchdog.Reset(deadAfter) {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(": "))
		switch string(field) {
		case "event":
			event = string(value)
		case "data":
			if err := s.apply(event, value); err != nil {
				return fmt.Errorf("cannot read the feed of %s: %w", client.URL, err)
			}
			if event == pages.EventUpdate {
				show(s)
			}
		}
	}
	return fmt.Errorf("the feed of %s ended", client.URL)
}

func refusal(url string, response *http.Response) error {
	var refused pages.Refusal
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&refused) // another server may hold the port
	if refused.Service == pages.Service && response.StatusCode == http.StatusUnauthorized {
		return errors.New("the proxy needs a valid token: set CLIFF_TOKEN")
	}
	return fmt.Errorf("%s answered %q", url, cmp.Or(refused.Error, response.Status))
}

func (s *state) apply(event string, data []byte) (err error) {
	switch event {
	case pages.EventHello:
		err = json.Unmarshal(data, &s.status)
	case pages.EventRequest:
		var r live.Request
		err = json.Unmarshal(data, &r)
		s.requests = append(s.requests[max(0, len(s.requests)-keptRequests):], r)
	case pages.EventUpdate:
		var u live.Update
		err = json.Unmarshal(data, &u)
		changed := u.Sessions
		for _, old := range s.sessions {
			if len(u.Sessions) < live.MaxSessions && !slices.ContainsFunc(changed, func(c live.Session) bool { return c.ID == old.ID }) {
				u.Sessions = append(u.Sessions, old)
			}
		}
		s.totals = u.Totals
		s.sessions = u.Sessions
	}
	return err
}
