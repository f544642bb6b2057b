package provider

import (
	"math"
	"slices"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// The stand-in's own count, which owes nothing to the proxy's estimator.
const (
	blockTokens = 4
	// DefaultBytesPerToken is how much text makes a token.
	DefaultBytesPerToken   = 3.5
	mediaTokens            = 1500
	signatureBytesPerToken = 7
)

func (p *prompt) blockSize(b *wire.Block) float64 {
	if b.Kind == wire.Media {
		return mediaTokens
	}
	tokens := blockTokens + float64(len(b.Text))/p.bytesPerToken + float64(b.Media*mediaTokens)
	return max(tokens, float64(len(b.Signature))/signatureBytesPerToken)
}

func round(tokens float64) int { return int(math.Round(tokens)) }

// prompt is a request as the model reads it: tools, system prompt and
// messages, in one row of blocks.
type prompt struct {
	bytesPerToken float64
	// prefixes holds one entry for each block, which describes all up to it.
	prefixes []prefix
	markers  []marker
	// starts holds the index of each message's first block.
	starts []int
	// These are what the prompt was made from.
	dialect       *codec.Dialect
	tools, system *wire.Message
	messages      []*wire.Message
	hasTopMarker  bool
}

type prefix struct {
	hash   uint64
	tokens float64
	// bound is the hash without thinking, which signatures cover.
	bound uint64
}

type marker struct {
	block int
	hour  bool
}

func (p *prompt) end() prefix { return p.before(len(p.prefixes)) }

func (p *prompt) before(block int) prefix {
	if block == 0 {
		return prefix{}
	}
	return p.prefixes[block-1]
}

func (p *prompt) tokens() float64 { return p.end().tokens }

// update makes the prompt that of a request. It keeps the part that the request before had too.
func (p *prompt) update(r *wire.Request, bytesPerToken float64) {
	kept := 0
	if p.dialect == r.Dialect && p.bytesPerToken == bytesPerToken && p.tools == r.Tools && p.system == r.System {
		kept = wire.SharedStart(p.messages, r.Messages)
	}
	if kept > 0 && !p.hasTopMarker {
		p.cutBefore(kept)
	} else {
		*p = prompt{bytesPerToken: bytesPerToken, dialect: r.Dialect, tools: r.Tools, system: r.System}
		for _, m := range []*wire.Message{r.Tools, r.System} {
			if m != nil {
				p.extend(r.Dialect, m)
			}
		}
	}
	for _, m := range r.Messages[len(p.messages):] {
		p.messages = append(p.messages, m)
		p.starts = append(p.starts, len(p.prefixes))
		p.extend(r.Dialect, m)
	}
	p.hasTopMarker = r.Marker != ""
	if r.Marker != "" && len(p.prefixes) > 0 {
		p.markers = append(p.markers, marker{len(p.prefixes) - 1, r.Marker == "1h"})
	}
}

// cutBefore removes a message, if there is one at that index, and all after it.
func (p *prompt) cutBefore(message int) {
	if message == len(p.messages) {
		return
	}
	blocks := p.starts[message]
	p.messages = p.messages[:message]
	p.starts = p.starts[:message]
	p.prefixes = p.prefixes[:blocks]
	p.markers = slices.DeleteFunc(p.markers, func(m marker) bool { return m.block >= blocks })
}

func (p *prompt) extend(d *codec.Dialect, m *wire.Message) {
	at := p.end()
	for i := range m.Blocks {
		b := &m.Blocks[i]
		if d == codec.Anthropic && b.Type == "compaction" && m.Output {
			// The server ignores all messages before this block.
			at.tokens = p.before(p.starts[0]).tokens
		}
		at.hash = wire.Mix(at.hash, b.Hash)
		at.tokens += p.blockSize(b)
		if b.Kind != wire.Thinking {
			at.bound = wire.Mix(at.bound, b.Hash)
		}
		for _, lifetime := range b.Markers {
			p.markers = append(p.markers, marker{len(p.prefixes), lifetime == "1h"})
		}
		p.prefixes = append(p.prefixes, at)
	}
}
