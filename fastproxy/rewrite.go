package fastproxy

import (
	"errors"

	"cliffproxy/codec"
	"cliffproxy/summarize"
)

// Why a conversation was left alone.
const (
	reasonNothingToCut  = "nothing to cut"
	reasonOff           = "the mode is off"
	reasonShadow        = "shadow mode"
	reasonPinned        = "the provider refused the rewritten request"
	reasonServerHistory = "the server holds the history"
	reasonNoHistory     = "no list of messages"
	reasonEncoding      = "the body's encoding cannot be read"
	reasonUnreadable    = "the body cannot be read as a conversation"
	reasonRewriteFailed = "rewriting failed"
)

// fold is a request's dealings with the engine. Whatever goes wrong in there,
// the original bytes go out.
type fold struct {
	// request is nil once the engine has been given up on.
	request  *summarize.Request
	settings summarize.Settings
	// read is set once the whole body has come.
	read bool
	// parts is the body to send, or empty for the original.
	parts [][]byte
}

// guard runs a call into the engine, if that is still in use. After a panic
// the request is not closed, lest it hand damaged state to the next.
func (x *exchange) guard(call func()) {
	if x.fold.request != nil && !x.proxy.survive("rewriting a request", call) {
		x.fold.request = nil
		x.abandonFold(reasonRewriteFailed)
	}
}

func (x *exchange) openFold() {
	// A pin holds for one caller at one upstream.
	caller := append(append(append(x.scratch[:0], x.event.Upstream...), '\n'), x.event.User...)
	for _, name := range credentialHeaders {
		caller = append(append(caller, '\n'), x.header.Peek(name)...)
	}
	if !x.proxy.survive("rewriting a request", func() { x.fold.request = x.proxy.config.Engine.Open(x.event.Dialect, caller) }) {
		x.abandonFold(reasonRewriteFailed)
	}
	x.keepScratch(caller)
}

func (x *exchange) feedFold() { x.guard(func() { x.fold.request.Feed(x.body.raw) }) }

func (x *exchange) closeFold() {
	x.guard(func() { x.fold.request.Close() })
	x.fold = fold{}
}

func (x *exchange) abandonFold(reason string) {
	x.guard(func() { x.fold.request.Close() })
	x.fold.request, x.fold.parts = nil, nil
	x.event.Outcome, x.event.Reason = Untouched, reason
	x.event.BytesOut, x.event.Fold = x.event.BytesIn, summarize.Report{}
}

// rewrite decides what goes upstream.
func (x *exchange) rewrite() *fault {
	e, body := &x.event, x.body.plain()
	x.fold.read, e.BytesIn, e.BytesOut = true, len(body), len(body)

	var err error
	x.guard(func() {
		err = x.fold.request.Read(body)
		e.Model, e.Row = x.fold.request.Model()
		x.fold.settings = x.proxy.config.settingsFor(e.Model, x.overrides)
	})
	if err != nil {
		x.abandonFold(reasonFor(err))
	}
	if f := x.stayUnderClientTrigger(); f != nil {
		return f
	}
	x.refold(summarize.Pin{})

	if x.proxy.config.Strict && e.Fold.OverBudget && x.fold.settings.Mode == summarize.On && e.Purpose == codec.Generate {
		e.BytesOut = 0
		return errOverBudget.with("about %d tokens remain, and the budget is %d; raise --threshold or drop --strict", e.Fold.SentTokens, e.Fold.Budget)
	}
	return nil
}

func reasonFor(err error) string {
	switch {
	case errors.Is(err, summarize.ErrServerHistory):
		return reasonServerHistory
	case errors.Is(err, summarize.ErrNoHistory):
		return reasonNoHistory
	case errors.Is(err, codec.ErrMalformed):
		return reasonUnreadable
	case errors.Is(err, codec.ErrTooManyValues):
		return codec.ErrTooManyValues.Error()
	}
	return reasonRewriteFailed
}

// refold folds the request under a trial pin, and notes the result in the event.
func (x *exchange) refold(trial summarize.Pin) {
	var result *summarize.Result
	var err error
	x.guard(func() { result, err = x.fold.request.Rewrite(&x.fold.settings, trial) })
	if err != nil {
		x.abandonFold(reasonFor(err))
	}
	if x.fold.request == nil {
		return
	}
	e := &x.event
	x.fold.parts, e.Fold, e.BytesOut = result.Parts, result.Report, e.BytesIn
	if result.Changed() {
		e.BytesOut = result.Len
	}
	switch mode := x.fold.settings.Mode; {
	case mode == summarize.Shadow:
		e.Outcome, e.Reason = Shadowed, reasonShadow
	case mode == summarize.Off:
		e.Outcome, e.Reason = Untouched, reasonOff
	case result.Pinned.Original:
		e.Outcome, e.Reason = Untouched, reasonPinned
	case result.Changed():
		e.Outcome, e.Reason = Rewritten, ""
	default:
		e.Outcome, e.Reason = Untouched, reasonNothingToCut
	}
}
