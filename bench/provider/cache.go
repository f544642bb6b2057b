package provider

import (
	"maps"
	"sort"

	"cliffproxy/codec"
)

const (
	// lookback is how many blocks a read tries, from a breakpoint's own back.
	lookback = 20
	// lifetime is how many requests an unused entry lasts.
	lifetime = 20

	// DefaultReadPrice is the usual price of a cached token, in plain tokens.
	DefaultReadPrice    = 0.1
	anthropicWritePrice = 1.25
	hourWritePrice      = 2
	outputPrice         = 5
)

// Bill is the size of a prompt, split by what the cache did with it.
type Bill struct {
	Dialect *codec.Dialect
	Tokens  float64
	// Read is the part that came from the cache, and Written the part stored
	// at breakpoints, WrittenHour of it for an hour.
	Read, Written, WrittenHour float64
	// Output is the size of the reply. A Judge sees no reply, and leaves it 0.
	Output float64
}

// Cost is the price in plain input tokens: readPrice for a cached token, 2 for
// one written for an hour, 5 for one of output, and for any other 1.25 on
// Anthropic and 1 elsewhere. It is the same for all models, and owes nothing to
// the cost model by which the proxy decides.
func (b Bill) Cost(readPrice float64) float64 {
	fresh := b.Tokens - b.Read - b.WrittenHour
	if b.Dialect == codec.Anthropic {
		fresh *= anthropicWritePrice
	}
	return b.Read*readPrice + fresh + b.WrittenHour*hourWritePrice + b.Output*outputPrice
}

// Usage is the bill as a reply reports it, but for the output.
func (b Bill) Usage() codec.Usage {
	u := codec.Usage{CacheRead: round(b.Read), CacheWrite: round(b.Read+b.Written) - round(b.Read)}
	u.CacheWriteHour = min(round(b.WrittenHour), u.CacheWrite)
	u.Input = round(b.Tokens) - u.CacheRead - u.CacheWrite
	return u
}

type cache struct {
	requests int
	// entries maps a prefix written at a breakpoint to the request that last used it.
	entries map[uint64]int
	// recent holds the latest prompts, where every prefix is cached.
	recent [lifetime][]prefix
}

func (c *cache) bill(d *codec.Dialect, p *prompt) Bill {
	c.requests++
	b := Bill{Dialect: d, Tokens: p.tokens()}
	if d == codec.Anthropic {
		c.useBreakpoints(p, &b)
	} else {
		b.Read = p.before(c.longestPrefix(p.prefixes)).tokens
		oldest := &c.recent[c.requests%lifetime]
		*oldest = append((*oldest)[:0], p.prefixes...)
	}
	return b
}

func (c *cache) longestPrefix(prefixes []prefix) int {
	longest := 0
	for _, earlier := range c.recent {
		shared := sort.Search(min(len(earlier), len(prefixes)), func(i int) bool { return earlier[i].hash != prefixes[i].hash })
		longest = max(longest, shared)
	}
	return longest
}

func (c *cache) useBreakpoints(p *prompt, b *Bill) {
	if c.entries == nil {
		c.entries = map[uint64]int{}
	}
	maps.DeleteFunc(c.entries, func(_ uint64, used int) bool { return c.requests-used > lifetime })
	for _, m := range p.markers {
		for i := m.block; i >= 0 && i > m.block-lookback; i-- {
			if at := p.prefixes[i]; c.entries[at.hash] > 0 {
				c.entries[at.hash] = c.requests
				b.Read = min(max(b.Read, at.tokens), b.Tokens)
				break
			}
		}
	}
	for _, m := range p.markers {
		at := p.prefixes[m.block]
		c.entries[at.hash] = c.requests
		b.Written = max(at.tokens-b.Read, 0)
		if m.hour {
			b.WrittenHour = b.Written
		}
	}
}
