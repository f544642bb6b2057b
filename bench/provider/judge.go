// Package provider is a stand-in for the model providers, in every
// dialect. It refuses what they refuse and bills by their cache rules. A
// Judge does so in-process; a Provider does so over HTTP, and answers.
package provider

import (
	"cmp"
	"fmt"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// Rules holds what differs between providers and models.
type Rules struct {
	// Window is the most tokens that a prompt may hold; 0 means any number.
	Window int
	// BytesPerToken is how the prompt's text is counted; 0 means DefaultBytesPerToken.
	BytesPerToken float64
	// MaxBytes is the largest body; 0 means 128 MB.
	MaxBytes int
	// Bound binds thinking on every model, not only on the newest Claude models.
	Bound bool
	// SystemFirstOnly refuses a Chat system message after the start, as some servers do.
	SystemFirstOnly bool
	// RolesAlternate refuses a Chat history in which the user or the assistant speaks twice in a row, as some servers do.
	RolesAlternate bool
}

const defaultMaxBytes = 128_000_000

// Judge checks and bills one request after another, with one prompt cache.
// The zero Judge is ready. It is for one goroutine at a time.
type Judge struct {
	Rules
	// Reader parses the bodies. Set its Memo to share that with other judges.
	Reader wire.Reader

	request *wire.Request
	bytes   int
	prompt  prompt
	cache   cache
}

// Submit does what a provider does with a body: it refuses it, or bills it.
func (j *Judge) Submit(d *codec.Dialect, body []byte) (Bill, []Violation) {
	if found := j.Check(d, body); found != nil {
		return Bill{}, found
	}
	return j.Bill(), nil
}

// Check reads a body and lists all that is wrong with it.
func (j *Judge) Check(d *codec.Dialect, body []byte) []Violation {
	if _, err := j.Read(d, body); err != nil {
		return []Violation{unreadable(err)}
	}
	return j.Violations()
}

// Read makes a body the one that the other methods speak of; they must not be
// called after an error. The result lives until the next Read.
func (j *Judge) Read(d *codec.Dialect, body []byte) (*wire.Request, error) {
	return j.ReadNext(d, body, 0)
}

// ReadNext is Read for a body whose first same bytes are known to be those of the body before.
func (j *Judge) ReadNext(d *codec.Dialect, body []byte, same int) (*wire.Request, error) {
	request, err := j.Reader.ReadNext(d, body, same)
	if err != nil {
		return nil, err
	}
	j.bytes = len(body)
	j.request = request
	j.prompt.update(request, cmp.Or(j.BytesPerToken, DefaultBytesPerToken))
	return j.request, nil
}

// Tokens is the size of the prompt.
func (j *Judge) Tokens() float64 { return j.prompt.tokens() }

// Bill prices the request, and updates the cache.
func (j *Judge) Bill() Bill { return j.cache.bill(j.request.Dialect, &j.prompt) }

// EmptyCache does what a pause does that is longer than the cache lives.
func (j *Judge) EmptyCache() { j.cache = cache{} }

// Violations lists all that is wrong with the request.
func (j *Judge) Violations() []Violation {
	c := checker{Request: j.request}
	limit := cmp.Or(j.MaxBytes, defaultMaxBytes)
	if j.bytes > limit {
		c.add(TooLarge, -1, "", "%s", tooLargeMessage(c.Dialect, limit))
	}
	c.shapes()
	switch c.Dialect {
	case codec.Anthropic:
		c.anthropicPairs()
		c.serverToolPairs()
		c.systemPlaces()
	case codec.Chat:
		c.chatPairs()
		if j.SystemFirstOnly {
			c.systemFirst()
		}
		if j.RolesAlternate {
			c.rolesAlternate()
		}
	case codec.Gemini:
		c.geminiTurns()
		c.geminiSignatures()
	default:
		c.itemPairs()
		c.itemPlaces()
	}
	c.markers(j.prompt.markers)
	if j.bound() {
		c.signatures(&j.prompt)
	} else {
		c.keptThinking()
	}
	if tokens := round(j.Tokens()); j.Window > 0 && tokens > j.Window {
		c.add(Overflow, -1, "", "%s", overflowMessage(c.Dialect, tokens, j.Window))
	}
	return c.found
}

func tooLargeMessage(d *codec.Dialect, limit int) string {
	if d == codec.Gemini {
		return fmt.Sprintf("Request payload size exceeds the limit: %d bytes.", limit)
	}
	return fmt.Sprintf("Request exceeds the maximum size of %d bytes", limit)
}

func overflowMessage(d *codec.Dialect, tokens, window int) string {
	switch d {
	case codec.Anthropic:
		return fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window)
	case codec.Chat:
		return fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", window, tokens)
	case codec.Gemini:
		return fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", tokens, window)
	}
	return "Your input exceeds the context window of this model."
}
