package latency

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"cliffproxy/bench/figure"
	"cliffproxy/codec"
)

const (
	usualStreams = 500
	// While events are timed, a large request arrives in each arrivalGap.
	arrivalGap = 20 * time.Millisecond
	arrivals   = int(playTime / arrivalGap)
)

// streamLoad is one row of open streams.
type streamLoad struct {
	streams int
	format  *streamFormat
	secure  bool
	// plays is how often each contender gets the machine in a round.
	plays int
	must  float64
}

// round gives each contender the machine in turn, since one's large requests would hold up another's events.
func (load streamLoad) round(r *Rig) ([]figure.Figure, error) {
	f, err := r.field(load.secure)
	if err != nil {
		return nil, err
	}
	f = r.reaching(f, load.format.upstream)
	groups := make([]*streamGroup, len(f))
	for place, contender := range f {
		groups[place], err = openGroup(contender, load.format, load.streams, twoKilobytes(0))
		defer groups[place].close()
		if err != nil {
			return nil, err
		}
	}
	for play := range load.plays {
		for position := range f {
			if err := r.playUnderLoad(groups[turn(r.rounds*load.plays+play, position, len(f))]); err != nil {
				return nil, err
			}
		}
	}
	added := func(name string, q float64) figure.Figure {
		name = fmt.Sprintf("Added to an event, %s, %d streams%s%s", name, load.streams, load.format.label, upstreamLabel(load.secure))
		return f.compare(name, "µs", func(place int) float64 {
			return quantile(groups[place].delays, q) - quantile(groups[directPlace].delays, q)
		}).Bar(load.must)
	}
	return []figure.Figure{added("p50", 0.5), added("p99", 0.99)}, nil
}

// playUnderLoad plays a group while large requests of one session go the same way.
func (r *Rig) playUnderLoad(g *streamGroup) error {
	s := r.longest(codec.Anthropic)
	firstLarge := slices.IndexFunc(s.requests, func(b body) bool { return b.size() >= largeBytes })
	large := s.requests[(firstLarge+len(s.requests))/2:]
	sender := &client{Contender: g.to}
	defer sender.close()
	sender.begin(s.dialect)
	if _, err := sender.time(large[0]); err != nil {
		return err
	}
	both, ctx := errgroup.WithContext(r.ctx)
	both.Go(g.play)
	both.Go(func() error { return sendPaced(ctx, sender, large[1:min(1+arrivals, len(large))]) })
	return both.Wait()
}

func sendPaced(ctx context.Context, c *client, requests []body) error {
	pace := time.NewTicker(arrivalGap)
	defer pace.Stop()
	for _, request := range requests {
		if _, err := c.time(request); err != nil {
			return err
		}
		select {
		case <-pace.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// streamGroup is the open streams of one contender.
type streamGroup struct {
	to      Contender
	name    string
	clients []*client
	readers sync.WaitGroup

	mu sync.Mutex
	// delays holds how long each event took from the sink, and broken why a stream ended.
	delays []time.Duration
	broken error
}

// openGroup opens streams one after another, all with the same request, as two users. Close the group even after an error.
func openGroup(to Contender, format *streamFormat, streams int, request body) (*streamGroup, error) {
	g := &streamGroup{to: to, name: newIdentity()}
	request = slices.Concat(body{[]byte(`{"stream":true,`), request[0][len("{"):]}, request[1:])
	users := []client{{Contender: to}, {Contender: to}}
	users[1].Token = to.Teammate
	for i := range users {
		users[i].beginAt(format.path, format.header, joinHeader+": "+g.name)
	}
	for n := range streams {
		c := &client{Contender: to, head: users[n%len(users)].head}
		g.clients = append(g.clients, c)
		events, err := c.stream(request)
		if err != nil {
			return g, err
		}
		g.readers.Go(func() { g.read(events, format) })
	}
	return g, nil
}

func (g *streamGroup) read(events *bufio.Reader, format *streamFormat) {
	for {
		event, err := format.next(events)
		if err != nil {
			g.mu.Lock()
			g.broken = err
			g.mu.Unlock()
			return
		}
		if sent, timed := sentAt(event); timed {
			delay := time.Since(sent)
			g.mu.Lock()
			g.delays = append(g.delays, delay)
			g.mu.Unlock()
		}
	}
}

// play has the sink send its events, and waits until they all have come.
func (g *streamGroup) play() error {
	count := func() (int, error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		return len(g.delays), g.broken
	}
	before, _ := count()
	c := &client{Contender: g.to}
	defer c.close()
	c.begin(codec.Anthropic, playHeader+": "+g.name)
	if _, err := c.time(twoKilobytes(0)); err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		events, err := count()
		if err != nil {
			return fmt.Errorf("%s broke a stream: %w", g.to.Name, err)
		}
		if events-before == eventsPerPlay {
			return nil
		}
	}
	return errors.New(g.to.Name + " lost events")
}

func (g *streamGroup) close() {
	closeAll(g.clients)
	g.readers.Wait()
}
