package generate

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"time"

	"cliffproxy/bench/provider"
	"cliffproxy/bench/session"
	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// clock makes up what a log would say of each request: when it was sent, and
// how long its reply was. It has dice of its own, so that it changes no message.
type clock struct {
	dice
	now time.Time
}

func newClock(seed uint64) *clock {
	return &clock{dice{rand.New(rand.NewPCG(seed, 0))}, time.Date(2026, time.November, 3, 9, 0, 0, 0, time.UTC)}
}

// exchange describes the request that a turn answers, given the turn's
// messages, and moves the clock on to the next request.
func (c *clock) exchange(d *codec.Dialect, t turn, messages []json.RawMessage) session.Exchange {
	e := session.Exchange{Time: c.now}
	for _, raw := range messages {
		if wire.IsOutput(d, raw) {
			e.Usage.Output += int(float64(len(raw)) / provider.DefaultBytesPerToken)
		}
	}
	// A tool mostly takes seconds. A human takes minutes, and now and then goes away.
	shortest, longest := 2*time.Second, time.Minute
	if len(t.calls) == 0 {
		shortest = 10 * time.Second
		longest = 2 * time.Hour
	}
	c.now = c.now.Add(time.Duration(float64(shortest) * math.Pow(float64(longest/shortest), c.Float64())))
	return e
}
