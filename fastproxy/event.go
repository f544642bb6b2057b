package fastproxy

import (
	"time"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/pins"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

// Event describes one finished request. Metrics, the ledger and the live
// views all consume it. It holds no credential and no prompt text.
type Event struct {
	Start time.Time
	// User is the name of the caller's token, or empty without tokens.
	User string
	// Session and Agent come from the client's headers, for display only.
	// Without a header, Session is made from Fold.Conversation.
	Session, Agent string
	Upstream       string
	// Dialect is nil on a path that carries no conversation.
	Dialect *codec.Dialect
	Purpose codec.Purpose
	// Model is the client's name for the model. Row is nil where Dialect is,
	// and where the body was not read.
	Model string
	Row   *models.Model

	Outcome Outcome
	// Reason says why a request was left alone, refused or broken off. It is
	// one of a fixed set of phrases.
	Reason     string
	Recoveries []Recovery
	// Status is the status that the client got, or 0 if it got none.
	Status int

	// BytesIn and BytesOut are the decoded body's length as it came and as it
	// went. In shadow mode they are equal.
	BytesIn, BytesOut int
	Fold              summarize.Report
	Usage             codec.Usage
	// Cache is what was known of the provider's cache before the request was sent.
	Cache pins.Finding

	// Added runs from the request's last byte to the start of forwarding;
	// FirstByte from there to the reply's headers.
	Added, FirstByte, Duration time.Duration
}

// Outcome is what the proxy did with a request.
type Outcome string

// The outcomes.
const (
	Rewritten Outcome = "rewritten"
	Untouched Outcome = "untouched" // a conversation, left alone for Reason
	Shadowed  Outcome = "shadow"    // left alone; Fold says what would have been sent
	Passed    Outcome = "passed"    // not a conversation
	Refused   Outcome = "refused"   // answered by the proxy, for Reason
	Failed    Outcome = "failed"    // one side broke off, or a 200 held no answer
)

// Recovery is one replay after a refusal.
type Recovery struct {
	// Kind is "overflow", "too-large", "bound-thinking" or "original".
	Kind   string
	Worked bool
}

// Observer consumes events. Observe runs after the reply has gone out, on
// many goroutines; it must not block, nor keep the event past its return.
type Observer interface {
	Observe(*Event)
}
