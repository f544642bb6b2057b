package fastproxy

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/dump"
	"cliffproxy/fastproxy/holdout"
	"cliffproxy/fastproxy/pins"
	"cliffproxy/fastproxy/quota"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

// Event describes one finished request. Metrics, the ledger and the live
// views all consume it. It holds no credential, and no prompt text outside Explanation.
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
	// Tools may be shown live, but no tool's name is written to disk.
	Tools summarize.ToolUse
	// Explanation is nil unless Fold has a cut. Its items are prompt text, for the
	// session's owner alone. An observer may keep it, in memory.
	Explanation *summarize.Explanation
	// Group is the session's side of the comparison while the share Holdout is held out. Activity is set with it.
	Group    holdout.Group
	Holdout  holdout.Share
	Activity summarize.Activity
	// Cache is what was known of the provider's cache before the request was sent.
	Cache pins.Finding
	// Tier is the service that the reply says it was billed as.
	Tier codec.Tier
	// HalfDayCache is set where the request asks for OpenAI's twelve-hour cache, whose writes cost more.
	HalfDayCache bool
	// ClientTrigger is the size in tokens at which the client compacts by itself, or 0 if that is not known.
	// ClientKeepsTurn is set where it then carries its last turn over as it is.
	ClientKeepsTurn bool
	ClientTrigger   int
	Quota           quota.Windows
	// AssumedUSD is what the user's budget was charged beyond the bill, for a reply
	// that did not report its usage in full. It is 0 for a user with no cap.
	AssumedUSD float64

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

// upstreamFailures names the reasons for which the upstream is to blame.
var upstreamFailures = map[string]string{
	reasonErrorInReply:    "error in reply",
	reasonUnfinished:      "ended early",
	errBrokeOff.reason:    "broke off",
	errUnreachable.reason: "unreachable",
	errNoHeaders.reason:   "timed out",
	errSilence.reason:     "timed out",
}

// ProviderError names what went wrong at the upstream: the status of its
// refusal, or one of a fixed set of phrases. It is empty if nothing did.
func (e *Event) ProviderError() string {
	switch {
	case e.Outcome == Failed:
		return upstreamFailures[e.Reason]
	case e.Outcome != Refused && e.Status >= http.StatusBadRequest:
		return strconv.Itoa(e.Status)
	}
	return ""
}

// The headers in which clients name a session, and an agent within it. opencode gives
// a subagent a session of its own, and names its parent's beside that.
var (
	sessionHeaders = []string{"X-Claude-Code-Session-Id", "X-Parent-Session-Id", "Session-Id", "Session_id", "X-Session-Id", "X-Session-Affinity"}
	agentHeaders   = []string{"X-Claude-Code-Agent-Id", "Thread-Id", "X-Session-Id"}
)

const maxLabel = 128

// label names the event's session and agent.
func (x *exchange) label() {
	x.event.Session = x.firstHeader(sessionHeaders)
	if x.event.Session == "" && x.event.Fold.Conversation != 0 {
		x.event.Session = strconv.FormatUint(x.event.Fold.Conversation, 16)
	}
	if agent := x.firstHeader(agentHeaders); agent != x.event.Session {
		x.event.Agent = agent
	}
}

func (x *exchange) firstHeader(names []string) string {
	for _, name := range names {
		if value := x.header.Peek(name); len(value) > 0 {
			return strings.ToValidUTF8(string(value[:min(len(value), maxLabel)]), "?")
		}
	}
	return ""
}

// report hands the event to the observers and the log.
func (x *exchange) report() {
	e := &x.event
	f := x.fault
	e.Duration = time.Since(e.Start)
	for _, observer := range x.proxy.config.Observers {
		x.proxy.survive("observing an event", func() { observer.Observe(e) })
	}

	level := slog.LevelDebug
	if f != nil && f != errClientLeft && f != errWebSocket {
		level = slog.LevelWarn
	} else if len(e.Recoveries) > 0 {
		level = slog.LevelInfo
	}
	log := x.proxy.config.Log
	if !log.Enabled(context.Background(), level) {
		return
	}
	// A path or a query can hold a key, so neither is logged.
	attrs := []any{"upstream", e.Upstream, "status", e.Status, "outcome", e.Outcome, "reason", e.Reason, "duration", e.Duration}
	if e.User != "" {
		attrs = append(attrs, "user", e.User)
	}
	if e.Session != "" {
		attrs = append(attrs, "session", e.Session)
	}
	if e.Dialect != nil {
		attrs = append(attrs, "dialect", e.Dialect.Name, "bytes_in", e.BytesIn, "bytes_out", e.BytesOut, "cut", e.Fold.Cut.String())
	}
	if len(e.Recoveries) > 0 {
		attrs = append(attrs, "recoveries", fmt.Sprintf("%+v", e.Recoveries))
	}
	if f != nil && f.detail != "" {
		attrs = append(attrs, "detail", f.detail)
	}
	log.Log(context.Background(), level, "request", attrs...)
}

// dump writes the request's debug file. A failure there fails no request.
func (x *exchange) dump() {
	e := &x.event
	file := dump.File{
		Time: e.Start.UTC().Truncate(time.Microsecond), Dialect: e.Dialect.Name, Path: x.path,
		Model: e.Model, Session: e.Session, Agent: e.Agent, Outcome: string(e.Outcome), Reason: e.Reason,
		ClientTrigger: e.ClientTrigger,
	}
	secrets := append(x.keys(), x.header.PeekAll(TokenHeader)...)
	file.Before = codec.Redact(x.body.plain(), secrets)
	file.After = codec.Redact(bytes.Join(x.foldedParts(), nil), secrets)
	if err := x.proxy.dumps.Write(file); err != nil {
		x.proxy.config.Log.Warn("cannot write a debug file", "error", err)
	}
}

// foldedParts is the body that was sent or, in shadow mode, would have been.
func (x *exchange) foldedParts() [][]byte {
	parts := x.fold.parts
	settings := x.fold.settings
	if settings.Mode == summarize.Shadow {
		settings.Mode = summarize.On
		x.guard(func() {
			if result, err := x.fold.request.Rewrite(&settings, summarize.Pin{}); err == nil {
				parts = result.Parts
			}
		})
	}
	return parts
}

// survive runs a task and reports whether it ended without a panic.
func (p *Proxy) survive(doing string, task func()) (ok bool) {
	defer func() {
		if ok {
			return
		}
		// Only the runtime's own panics are sure to hold no prompt text.
		value := recover()
		what := fmt.Sprintf("a value of type %T", value)
		if err, safe := value.(runtime.Error); safe {
			what = err.Error()
		}
		p.inForce().Log.Error("panic while "+doing, "panic", what, "stack", string(debug.Stack()))
	}()
	task()
	return true
}
