package summarize

import (
	"math"

	"cliffproxy/codec"
	"cliffproxy/summarize/models"
)

// Sizes are integers throughout, so that replicas on different processors
// make the same cuts.

// The model table counts JSON bytes. These two turn decoded text into those:
// escapes add about 4%, and a block's keys, ids and brackets about 100 bytes.
const (
	escapedPerMille = 1040
	blockBytes      = 100
)

const (
	imagePatch         = 28 // pixels a side for one token
	unknownImageTokens = 1568
	pageTokens         = 2500 // a page's text and its picture
)

// scale estimates tokens for one model.
type scale struct {
	milliBytesPerToken, signatureMilliTokens, maxImageTokens int
}

func milli(x float64) int { return int(math.Round(x * 1000)) }

func newScale(m *models.Model) scale {
	return scale{milli(m.BytesPerToken), milli(m.SignatureTokens), m.MaxImageTokens}
}

func (s scale) json(bytes int) int { return bytes * 1000 / s.milliBytesPerToken }

// span is the size of text inside a block.
func (s scale) span(bytes int) int { return bytes * escapedPerMille / s.milliBytesPerToken }

// text is the size of a block of text.
func (s scale) text(bytes int) int { return s.span(bytes) + s.json(blockBytes) }

// bytes is the length of text that makes a number of tokens.
func (s scale) bytes(tokens int) int { return tokens * s.milliBytesPerToken / escapedPerMille }

func (s scale) block(b *codec.Block) int {
	bytes := len(b.Text) + b.Unread
	for _, arg := range b.Args {
		bytes += len(arg.Name) + len(arg.Value) + len(`"":"",`)
	}
	// A signature holds the thinking again, so the two do not add up.
	return max(s.text(bytes), b.Sealed*s.signatureMilliTokens/1000) + s.media(b.Media)
}

func (s scale) media(media []codec.Media) (tokens int) {
	patches := func(pixels int) int { return min((pixels+imagePatch-1)/imagePatch, s.maxImageTokens) }
	for _, m := range media {
		switch {
		case m.Pages > 0:
			tokens += m.Pages * pageTokens
		case m.Width == 0 || m.Height == 0:
			tokens += unknownImageTokens
		default:
			tokens += min(patches(m.Width)*patches(m.Height), s.maxImageTokens)
		}
	}
	return tokens
}

// blockChars is a block's length for the counters of removed characters.
func blockChars(b *codec.Block) int { return b.Chars + b.Sealed + b.Unread }
