// Package size estimates how many tokens a model counts. Sizes are integers
// throughout, so that replicas on different processors make the same cuts.
package size

import (
	"math"

	"cliffproxy/codec"
	"cliffproxy/summarize/models"
)

// The model table counts JSON bytes. These two turn decoded text into those:
// escapes add about 4%, and a block's keys, ids and brackets about 100 bytes.
const (
	escapedPerMille = 1040
	blockBytes      = 100
)

const (
	imagePatch         = 28 // One token covers a square of this many pixels a side.
	unknownImageTokens = 1568
	pageTokens         = 2500 // This covers a page's text and its picture.
)

// Scale estimates tokens for one model.
type Scale struct {
	milliBytesPerToken   int
	signatureMilliTokens int
	maxImageTokens       int
}

// For returns a model's scale.
func For(m *models.Model) Scale {
	return Scale{
		milliBytesPerToken:   int(math.Round(m.BytesPerToken * 1000)),
		signatureMilliTokens: int(math.Round(m.SignatureTokens * 1000)),
		maxImageTokens:       m.MaxImageTokens,
	}
}

// JSON is the size of so many bytes of a request.
func (s Scale) JSON(bytes int) int { return bytes * 1000 / s.milliBytesPerToken }

// Text is the size of so many bytes of text inside a block.
func (s Scale) Text(bytes int) int { return bytes * escapedPerMille / s.milliBytesPerToken }

// TextBlock is the size of a block that holds so many bytes of text.
func (s Scale) TextBlock(bytes int) int { return s.Text(bytes) + s.JSON(blockBytes) }

// Bytes is the length of the text that makes a number of tokens.
func (s Scale) Bytes(tokens int) int { return tokens * s.milliBytesPerToken / escapedPerMille }

// Block is the size of any block.
func (s Scale) Block(b *codec.Block) int {
	bytes := len(b.Text) + b.UnreadBytes
	for _, arg := range b.Args {
		bytes += len(arg.Name) + len(arg.Value) + len(`"":"",`)
	}
	// A signature holds the thinking again, so the two do not add up.
	return max(s.TextBlock(bytes), b.EncryptedBytes*s.signatureMilliTokens/1000) + s.Media(b.Media)
}

// Edited is the size of a block after an edit.
func (s Scale) Edited(b *codec.Block, e *codec.Edit) int {
	switch e.Op {
	case codec.Drop:
		return 0
	case codec.SetText:
		return s.TextBlock(len(e.Text)) + s.Media(b.Media)
	}
	return s.TextBlock(len(e.Text))
}

// Media is the size of images and documents.
func (s Scale) Media(media []codec.Media) (tokens int) {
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

// Chars is a block's length for the counters of removed characters.
func Chars(b *codec.Block) int { return b.Chars + b.EncryptedBytes + b.UnreadBytes }
