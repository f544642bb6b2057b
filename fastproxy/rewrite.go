package fastproxy

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/holdout"
	"cliffproxy/fastproxy/pins"
	"cliffproxy/summarize"
)

// Why a conversation was left alone.
const (
	reasonNothingToCut  = "nothing to cut"
	reasonOff           = "the mode is off"
	reasonHeldOut       = "held out"
	reasonShadow        = "shadow mode"
	reasonPinned        = "the provider refused the rewritten request"
	reasonServerHistory = "the server holds the history"
	reasonNoHistory     = "no list of messages"
	reasonOtherMaker    = "the model is not Claude"
	reasonEncoding      = "the body's encoding cannot be read"
	reasonUnreadable    = "the body cannot be read as a conversation"
	reasonRewriteFailed = "rewriting failed"
)

// fold is a request's dealings with the engine. Whatever goes wrong in there,
// the original bytes go out.
type fold struct {
	// request is nil once the engine has been given up on.
	request  *pins.Request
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
	config := &x.proxy.config
	caller := pins.Caller{User: x.event.User, Upstream: x.upstream.Name + " " + x.upstream.Host(), Credentials: bytes.Join(x.keys(), []byte("\n"))}
	if !x.proxy.survive("rewriting a request", func() { x.fold.request = config.Pins.Open(config.Engine, x.event.Dialect, caller) }) {
		x.abandonFold(reasonRewriteFailed)
	}
}

// closeFold ends the request in the engine. Only the event needs the last
// turn's activity, so that is read now, when the client no longer waits for it.
func (x *exchange) closeFold() {
	x.guard(func() {
		if x.event.Holdout > 0 {
			x.event.Activity = x.fold.request.Activity(&x.fold.settings)
		}
		x.fold.request.Close()
	})
	x.fold.request = nil
}

func (x *exchange) abandonFold(reason string) {
	x.closeFold()
	x.fold.parts = nil
	x.setOutcome(Untouched, reason)
	x.event.BytesOut = x.event.BytesIn
	x.event.Fold = summarize.Report{}
	x.event.Explanation = nil
}

// rewrite decides what goes upstream.
func (x *exchange) rewrite() *fault {
	e := &x.event
	body := x.body.plain()
	x.fold.read = true
	e.BytesIn = len(body)
	e.BytesOut = len(body)

	var err error
	x.guard(func() {
		x.fold.request.SetModel(e.Dialect.ModelInPath(x.path))
		err = x.fold.request.Read(body)
		e.Model, e.Row = x.fold.request.Model()
		x.fold.settings = x.settingsFor(e.Model)
	})
	if err != nil {
		x.abandonFold(reasonFor(err))
	}
	if f := x.stayUnderClientTrigger(); f != nil {
		return f
	}
	x.guard(x.joinGroup)
	x.foldWith(func() (*summarize.Result, error) {
		result, err := x.fold.request.Fold(&x.fold.settings, e.Purpose, x.received)
		e.Cache = x.fold.request.Cache
		e.HalfDayCache = x.fold.request.Outline().Envelope().Caching.PaysForLonger
		return result, err
	})
	if e.Group == holdout.HeldOut && e.Fold.Pinned.RefusedForSize() {
		x.stopHoldingOut()
		x.refold(summarize.Pin{})
	}

	if x.cannotFitUncut() {
		e.BytesOut = 0
		return errTooLong.with("%v, which is more than cliff can compact and more than the model takes; go on in a new session, with `cliff handoff`", codec.ErrTooManyValues)
	}
	if x.proxy.config.Strict && e.Fold.OverBudget && x.fold.settings.Mode == summarize.On && e.Purpose == codec.Generate {
		e.BytesOut = 0
		return errOverBudget.with("about %d tokens remain, and the budget is %d; raise --threshold or drop --strict", e.Fold.SentTokens, e.Fold.Budget)
	}
	return nil
}

// cannotFitUncut reports whether a history that is past the engine's limit is
// sure to overflow the model's window. To send it would only bring, after a long
// upload, a refusal that does not name the cause.
func (x *exchange) cannotFitUncut() bool {
	const (
		mostBytesPerToken = 8 // twice what any recorded session has
		largestWindow     = 2_000_000
	)
	e := &x.event
	if e.Reason != codec.ErrTooManyValues.Error() || x.fold.settings.Mode != summarize.On {
		return false
	}
	return e.BytesIn/mostBytesPerToken > cmp.Or(e.Row.Window, largestWindow)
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

// startCacheClock notes a request that the provider has or may have worked on: one that it
// answered, that failed on its side, or that was sent whole and got no answer, as status 0 says.
func (x *exchange) startCacheClock(status int) {
	unsure := status == http.StatusInternalServerError || status == http.StatusBadGateway || status == http.StatusGatewayTimeout
	if status < http.StatusMultipleChoices || unsure {
		x.guard(func() { x.fold.request.Reached() })
	}
}

// refold folds the request again, under a trial pin.
func (x *exchange) refold(trial summarize.Pin) {
	x.foldWith(func() (*summarize.Result, error) { return x.fold.request.Rewrite(&x.fold.settings, trial) })
}

// foldWith runs one fold, and notes the result in the event.
func (x *exchange) foldWith(rewrite func() (*summarize.Result, error)) {
	var result *summarize.Result
	var err error
	x.guard(func() { result, err = rewrite() })
	if err != nil {
		x.abandonFold(reasonFor(err))
	}
	if x.fold.request == nil {
		return
	}
	e := &x.event
	x.fold.parts = result.Parts
	e.Fold = result.Report
	e.Tools = result.Tools
	e.Explanation = result.Explanation
	e.BytesOut = e.BytesIn
	if result.Changed() {
		e.BytesOut = result.Len
	}
	mode := x.fold.settings.Mode
	switch {
	case mode == summarize.Shadow:
		x.setOutcome(Shadowed, reasonShadow)
	case mode == summarize.Off && e.Group == holdout.HeldOut:
		x.setOutcome(Untouched, reasonHeldOut)
	case mode == summarize.Off:
		x.setOutcome(Untouched, reasonOff)
	case result.Pinned.Original:
		x.setOutcome(Untouched, reasonPinned)
	case result.Changed():
		x.setOutcome(Rewritten, "")
	default:
		x.setOutcome(Untouched, reasonNothingToCut)
	}
}

// KeepsFromCutting reports whether an event's reason is one for which even a conversation over its budget goes out whole.
func KeepsFromCutting(reason string) bool {
	switch reason {
	case reasonOff, reasonShadow, reasonPinned, reasonServerHistory, reasonNoHistory, reasonEncoding,
		reasonUnreadable, reasonRewriteFailed, reasonOtherMaker, codec.ErrTooManyValues.Error():
		return true
	}
	return false
}
