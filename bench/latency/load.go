package latency

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"cliffproxy/bench/figure"
	"cliffproxy/codec"
)

const (
	busySessions = 32
	// busyRequests is how many requests each of them sends. One that ends goes on with the next.
	busyRequests = 400
	// busyLimit stops a slow peer early, which spares it the largest requests.
	busyLimit = 20 * time.Second
)

func (r *Rig) throughput() ([]figure.Figure, error) {
	field, err := r.field(r.sinkURL(), r.Peers...)
	if err != nil {
		return nil, err
	}
	rates := make([]float64, len(field))
	for position := range len(field) - 1 {
		place := baselinePlace + (r.rounds+position)%(len(field)-1)
		if rates[place], err = r.rate(field[place]); err != nil {
			return nil, err
		}
	}
	f := compare(fmt.Sprintf("Requests a second, %d sessions at once", busySessions), "", field, func(place int) float64 { return rates[place] })
	f.AtLeast = true
	return []figure.Figure{f.Bar(1.2)}, nil
}

func (r *Rig) rate(to Contender) (float64, error) {
	var group errgroup.Group
	var answered atomic.Int64
	start := time.Now()
	for first := range busySessions {
		group.Go(func() error {
			c := &client{Contender: to}
			defer c.close()
			for next, left := first, busyRequests; left > 0; next++ {
				s := r.scripts[next%len(r.Sessions)]
				c.begin(s.dialect)
				for _, request := range s.requests[:min(left, len(s.requests))] {
					if _, err := c.time(request); err != nil || time.Since(start) > busyLimit {
						return err
					}
					answered.Add(1)
					left--
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(answered.Load()) / time.Since(start).Seconds(), err
}

const (
	openStreams = 500
	eventGap    = 100 * time.Millisecond
	// While the streams are timed, this many large requests arrive, one in each arrivalGap.
	arrivals   = 50
	arrivalGap = 20 * time.Millisecond
	// Each contender is timed in this many stretches, in rotating order.
	stretches = 2
)

// eventDelay gives each contender the machine in turn, since one's large
// requests would hold up another's events.
func (r *Rig) eventDelay() ([]figure.Figure, error) {
	field, err := r.field(r.sinkURL(), r.Peers...)
	if err != nil {
		return nil, err
	}
	delays := make([][]time.Duration, len(field))
	for stretch := range stretches {
		for position := range field {
			place := turn(r.rounds*stretches+stretch, position, len(field))
			more, err := r.delays(field[place])
			if err != nil {
				return nil, err
			}
			delays[place] = append(delays[place], more...)
		}
	}
	added := func(name string, q float64) figure.Figure {
		return compare(fmt.Sprintf("Added to an event, %s, %d streams", name, openStreams), "µs", field, func(place int) float64 {
			return quantile(delays[place], q) - quantile(delays[directPlace], q)
		}).Bar(1.6)
	}
	return []figure.Figure{added("p50", 0.5), added("p99", 0.99)}, nil
}

// delays returns how long each event took from the sink, while large requests arrived.
func (r *Rig) delays(to Contender) ([]time.Duration, error) {
	s := r.longest(codec.Anthropic)
	firstLarge := slices.IndexFunc(s.requests, func(b body) bool { return b.size() >= largeBytes })
	large := s.requests[(firstLarge+len(s.requests))/2:]
	sender := &client{Contender: to}
	defer sender.close()
	sender.begin(s.dialect)
	if _, err := sender.time(large[0]); err != nil {
		return nil, err
	}

	var timing, over atomic.Bool
	readers, ctx := errgroup.WithContext(r.ctx)
	delays := make([][]time.Duration, openStreams)
	clients, err := openAll(to, eventGap, twoKilobytes(0), func(n int, events *bufio.Reader) {
		readers.Go(func() error {
			for {
				line, err := events.ReadSlice('\n')
				if over.Load() {
					return nil
				}
				if err != nil {
					return fmt.Errorf("%s broke a stream: %w", to.Name, err)
				}
				if sent, ok := sentAt(line); ok && timing.Load() {
					delays[n] = append(delays[n], time.Since(sent))
				}
			}
		})
	})
	if err == nil {
		time.Sleep(eventGap)
		timing.Store(true)
		err = sendPaced(ctx, sender, large[1:min(1+arrivals, len(large))])
	}
	over.Store(true)
	closeAll(clients)
	if broken := readers.Wait(); broken != nil {
		return nil, broken
	}
	time.Sleep(2 * eventGap) // for the streams to end, before another contender's turn
	all := slices.Concat(delays...)
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s passed on no event", to.Name)
	}
	return all, err
}

// openAll opens the streams one after another, all with the same request and key.
func openAll(to Contender, gap time.Duration, request body, opened func(n int, events *bufio.Reader)) (clients []*client, err error) {
	request = slices.Concat(body{[]byte(`{"stream":true,`), request[0][len("{"):]}, request[1:])
	model := client{Contender: to}
	model.begin(codec.Anthropic, streamHeader+": "+gap.String())
	for n := range openStreams {
		c := &client{Contender: to, head: model.head}
		clients = append(clients, c)
		events, err := c.stream(request)
		if err != nil {
			return clients, err
		}
		opened(n, events)
	}
	return clients, nil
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
