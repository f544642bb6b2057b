package latency

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"cliffproxy/bench/figure"
	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// turn returns who goes at a position in round k of n. The order rotates, and
// reverses every n rounds, so that nobody always follows the same contender.
func turn(k, position, n int) int {
	if k/n%2 == 1 {
		position = n - 1 - position
	}
	return (k + position) % n
}

// samples holds, for each request, its time at each place.
type samples [][]time.Duration

// inTurn times request k once at each of n places.
func inTurn(k, n int, measure func(place int) (time.Duration, error)) (times []time.Duration, err error) {
	times = make([]time.Duration, n)
	for position := range n {
		place := turn(k, position, n)
		if times[place], err = measure(place); err != nil {
			return nil, err
		}
	}
	return times, nil
}

// replay sends a session in order to all the clients, each request to each in
// turn. Like an agent, a session has connections of its own. The kernel may pace
// each at another rate, and one such rate would otherwise last a whole round.
func replay(clients []*client, s script) (small, large samples, err error) {
	for _, c := range clients {
		c.close()
		c.begin(s.dialect)
	}
	for k, request := range s.requests {
		times, err := inTurn(k, len(clients), func(place int) (time.Duration, error) { return clients[place].time(request) })
		if err != nil {
			return nil, nil, err
		}
		if request.size() >= largeBytes {
			large = append(large, times)
		} else {
			small = append(small, times)
		}
	}
	return small, large, nil
}

// quantileOf returns a quantile of what f makes of each request's times.
func (s samples) quantileOf(q float64, f func(times []time.Duration) time.Duration) float64 {
	values := make([]time.Duration, len(s))
	for i, times := range s {
		values[i] = f(times)
	}
	return quantile(values, q)
}

// added compares a quantile of each request's time less its time direct.
func (s samples) added(name string, field []Contender, q float64) figure.Figure {
	return compare(name, "µs", field, func(place int) float64 {
		return s.quantileOf(q, func(times []time.Duration) time.Duration { return times[place] - times[directPlace] })
	})
}

// quantile is by nearest rank, in microseconds. It sorts the values.
func quantile(values []time.Duration, q float64) float64 {
	slices.Sort(values)
	return float64(values[int(math.Ceil(q*float64(len(values))))-1]) / float64(time.Microsecond)
}

func (r *Rig) addedLatency() ([]figure.Figure, error) {
	field, err := r.field(r.sinkURL(), r.Peers...)
	if err != nil {
		return nil, err
	}
	clients := newClients(field...)
	defer closeAll(clients)
	var small samples
	large, label := map[*codec.Dialect]samples{}, map[*codec.Dialect]string{}
	for i, s := range r.scripts {
		smaller, larger, err := replay(clients, s)
		if err != nil {
			return nil, err
		}
		large[s.dialect] = append(large[s.dialect], larger...)
		if i < len(r.Sessions) {
			small = append(small, smaller...)
		} else {
			label[s.dialect] = " (generated)"
		}
	}
	var medians, tails []figure.Figure
	for _, d := range codec.Dialects {
		which := "512 KiB and over, " + d.Name + label[d]
		medians = append(medians, large[d].added("Added p50, "+which, field, 0.5).Bar(1.15))
		tails = append(tails, large[d].added("Added p99, "+which, field, 0.99))
	}
	if small != nil {
		tails = append(tails, small.added("Added p50, smaller requests", field, 0.5).Bar(1.6))
	}
	return append(medians, tails...), nil
}

func twoKilobytes(n int) body {
	text := wire.JSON(strings.Repeat(fmt.Sprintf("Give note %04d a short title.\n", n), 62))
	return body{fmt.Appendf(nil, `{"model":"claude-haiku-4-5","max_tokens":64,"messages":[{"role":"user","content":%s}]}`, text)}
}

// tinyRequest sends 2 kB requests, each a new conversation, as side requests are.
func (r *Rig) tinyRequest() ([]figure.Figure, error) {
	field, err := r.field(r.sinkURL(), r.Peers...)
	if err != nil {
		return nil, err
	}
	clients := newClients(field...)
	defer closeAll(clients)
	s := script{dialect: codec.Anthropic}
	for n := range 3000 {
		s.requests = append(s.requests, twoKilobytes(n))
	}
	times, _, err := replay(clients, s)
	if err != nil {
		return nil, err
	}
	return []figure.Figure{times.added("Added p50, a 2 kB request", field, 0.5).Bar(1.6)}, nil
}

// httpsUpstream subtracts the time direct without TLS, so that each relay's TLS is in its figure.
func (r *Rig) httpsUpstream() ([]figure.Figure, error) {
	sink, err := r.startChild("the HTTPS sink", sinkVariable, "", tlsVariable+"="+r.certificate())
	if err != nil {
		return nil, err
	}
	field, err := r.field("https://" + sink.Address)
	if err != nil {
		return nil, err
	}
	clients := newClients(field...)
	defer closeAll(clients)
	_, large, err := replay(clients, r.longest(codec.Anthropic))
	if err != nil {
		return nil, err
	}
	return []figure.Figure{large.added("Added p50, 512 KiB and over, HTTPS upstream", field, 0.5).Bar(0.55)}, nil
}

// zstdBody allows the proxy the time to decode a body, and what the baseline adds to it decoded.
func (r *Rig) zstdBody() ([]figure.Figure, error) {
	field, err := r.field(r.sinkURL())
	if err != nil {
		return nil, err
	}
	const directZstdPlace, decodePlace = firstPeerPlace, firstPeerPlace + 1
	clients := newClients(append(field, field[directPlace])...)
	defer closeAll(clients)
	s := r.longest(codec.Responses)
	for place, c := range clients {
		if place < cliffPlace {
			c.begin(s.dialect)
		} else {
			c.begin(s.dialect, "Content-Encoding: zstd")
		}
	}
	if r.compressed == nil {
		encoder, _ := zstd.NewWriter(nil) // only a bad option fails
		for _, request := range s.requests {
			r.compressed = append(r.compressed, encoder.EncodeAll(bytes.Join(request, nil), nil))
		}
	}
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	decoded := make([]byte, 0, 2*s.requests[len(s.requests)-1].size())
	var large samples
	for k, request := range s.requests {
		times, err := inTurn(k, decodePlace+1, func(place int) (time.Duration, error) {
			switch {
			case place < cliffPlace:
				return clients[place].time(request)
			case place < decodePlace:
				return clients[place].time(body{r.compressed[k]})
			}
			start := time.Now()
			_, err := decoder.DecodeAll(r.compressed[k], decoded)
			return time.Since(start), err
		})
		if err != nil {
			return nil, err
		}
		if request.size() >= largeBytes {
			large = append(large, times)
		}
	}
	added := large.quantileOf(0.5, func(t []time.Duration) time.Duration { return t[cliffPlace] - t[directZstdPlace] })
	allowed := large.quantileOf(0.5, func(t []time.Duration) time.Duration { return t[decodePlace] + t[baselinePlace] - t[directPlace] })
	f := figure.Of("Added p50, 512 KiB and over, zstd body", "µs", added).Over("decode + "+field[baselinePlace].Name, max(allowed, 1))
	return []figure.Figure{f}, nil
}
