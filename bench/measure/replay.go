// Package measure replays sessions through a proxy, and measures what that
// saves and what it costs the model. docs/benchmarks.md gives the method.
package measure

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"cliffproxy/bench/provider"
	"cliffproxy/bench/session"
	"cliffproxy/bench/wire"
	"cliffproxy/codec"
	"cliffproxy/summarize/models"
)

// Options changes the provider that a replay meets. NewFold tells the fold the same.
type Options struct {
	// Whole measures the whole bill, by what the session's log recorded. The
	// requests come at their times, so that a pause empties the cache; the output
	// is paid for; and each blind turn costs one more request.
	Whole bool
	// Model, if set, replaces the session's model.
	Model string
	// Bound gives every turn of a Claude model thinking, signed for the request
	// as it was sent, and has the provider check it.
	Bound bool
	// ReadPrice is the price of a cached token; 0 means the usual 0.1.
	ReadPrice float64
	// Models gives windows and prices; nil means the built-in table.
	Models *models.Table
	// Unchecked saves the time that it takes to look for refusals.
	Unchecked bool
	// From is the first request that counts. The one before it only warms the cache.
	From int
	// Each, if set, sees every step. It must not keep the step or its bodies.
	Each func(*Step)
}

// Replayer replays one session, as often as wanted, from one goroutine at a time.
type Replayer struct {
	session     *session.Session
	memo        wire.Memo
	history     []*wire.Message
	phrases     *phraseIndex
	prompts     []string
	antecedents []string
}

// NewReplayer reads a session once, for all its replays.
func NewReplayer(s *session.Session) *Replayer {
	r := &Replayer{session: s}
	for _, raw := range s.Messages {
		r.history = append(r.history, r.memo.Message(s.Dialect, raw))
	}
	r.phrases = newPhraseIndex(r.history)
	r.prompts = humanPrompts(r.history)
	r.antecedents = antecedents(r.history)
	return r
}

// replay is one run through a session.
type replay struct {
	*Replayer
	Options
	pricing
	// played is the session as the options have changed it.
	played       *session.Session
	cursor       *session.Cursor
	direct, sent provider.Judge
	body         bytes.Buffer
	sentPhrases  sentPhrases
	// previous holds the messages that the request before sent, and previousTime its time.
	previous     []*wire.Message
	previousTime time.Time
	result       Result
}

// Replay sends the session's requests through the proxy, in order. The
// agent's actions stay as they were recorded.
func (r *Replayer) Replay(proxy Proxy, o Options) (Result, error) {
	p, err := r.start(o)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", r.session.Name, err)
	}
	for k := max(o.From-1, 0); k < p.cursor.Len(); k++ {
		if err := p.step(proxy, k); err != nil {
			return p.result, fmt.Errorf("%s, request %d: %w", r.session.Name, k, err)
		}
	}
	return p.result, nil
}

func (r *Replayer) start(o Options) (p *replay, err error) {
	if o.Models == nil {
		if o.Models, err = models.New(); err != nil {
			return nil, err
		}
	}
	s := r.session
	if o.Model != "" {
		s = s.With("model", o.Model)
	}
	if o.Whole {
		if s, err = asRecorded(s, o.From); err != nil {
			return nil, err
		}
	}
	o.Bound = o.Bound && s.Dialect != codec.Responses && strings.Contains(s.Model(), "claude")
	p = &replay{Replayer: r, Options: o, played: s, cursor: s.Cursor(), sentPhrases: newSentPhrases(r.phrases)}
	p.pricing = pricing{o.Models.Lookup(s.Model()), cmp.Or(o.ReadPrice, provider.DefaultReadPrice)}
	p.direct.Reader.Memo = &r.memo
	p.direct.Rules = provider.Rules{SystemFirstOnly: true}
	p.sent.Reader.Memo = &r.memo
	p.sent.Rules = provider.Rules{SystemFirstOnly: true, Window: p.model.Window, Bound: o.Bound}
	return p, nil
}

func (p *replay) step(proxy Proxy, k int) error {
	boundary := p.cursor.Boundary(k)
	request := Request{Dialect: p.played.Dialect, Body: p.cursor.Request(k)}
	request.Same = p.cursor.Same()
	var recorded session.Exchange
	if p.Whole {
		recorded = p.played.Recorded[boundary]
		request.Time = recorded.Time
		p.waitUntil(recorded.Time)
	}
	step, err := p.send(proxy, request)
	if err != nil {
		return err
	}
	step.Turn = k
	step.DirectBill.Output = float64(recorded.Usage.Output)
	step.SentBill.Output = float64(recorded.Usage.Output)
	p.findLosses(step, boundary)
	if p.Bound && boundary < len(p.cursor.Messages) {
		p.cursor.Messages[boundary] = p.sent.Sign(p.cursor.Messages[boundary])
	}
	if k >= p.From {
		p.record(step, recorded.Usage)
	}
	return nil
}

// waitUntil moves the clock to a request's time, if that is known, and lets
// both caches expire in a long pause.
func (p *replay) waitUntil(now time.Time) {
	if now.IsZero() {
		return
	}
	// History that the client carried over a compaction has no times, and was never cached in this form.
	if p.previousTime.IsZero() || now.Sub(p.previousTime) > cacheLifetime(p.played) {
		p.direct.EmptyCache()
		p.sent.EmptyCache()
	}
	p.previousTime = now
}

// send has the provider judge and bill a request, both direct and through the proxy.
func (p *replay) send(proxy Proxy, request Request) (*Step, error) {
	if _, err := p.direct.ReadNext(request.Dialect, request.Body, request.Same); err != nil {
		return nil, err
	}
	p.body.Reset()
	forwarded, err := proxy.Forward(request, &p.body)
	if err != nil {
		return nil, err
	}
	step := &Step{Original: request.Body, Sent: p.body.Bytes(), Fold: forwarded.Fold, Cache: forwarded.Cache, Tools: forwarded.Tools}
	step.Request, err = p.sent.Read(request.Dialect, step.Sent)
	if err != nil {
		return nil, fmt.Errorf("the proxy sent what no provider can read: %w", err)
	}
	if !p.Unchecked {
		step.Refusals = p.newViolations(append(forwarded.Refused, p.sent.Violations()...))
	}
	step.DirectBill = p.direct.Bill()
	step.SentBill = p.sent.Bill()
	step.Cut = !extends(step.Request.Messages, p.previous)
	p.previous = append(p.previous[:0], step.Request.Messages...)
	return step, nil
}

// findLosses compares what was sent with the history up to the boundary.
func (p *replay) findLosses(step *Step, boundary int) {
	step.InToolRound = inToolRound(p.history[:boundary])
	step.Reused = len(p.phrases.reused[boundary])
	step.Missing = p.sentPhrases.missing(p.phrases.reused[boundary], step.Request)
	step.Antecedent = p.antecedents[boundary]
	step.AntecedentKept = step.Antecedent != "" && holdsText(step.Request.Messages, step.Antecedent)
	if step.Turn == p.cursor.Len()-1 {
		step.LostPrompts = lostPrompts(p.prompts, step.Request.Messages)
		p.result.Prompts = len(p.prompts)
		p.result.PromptsKept = len(p.prompts) - len(step.LostPrompts)
	}
}

// extends reports whether a history begins with an earlier one.
func extends(history, earlier []*wire.Message) bool {
	same := func(a, b *wire.Message) bool { return a == b || a.Hash == b.Hash }
	return len(history) >= len(earlier) && slices.EqualFunc(history[:len(earlier)], earlier, same)
}

func (p *replay) newViolations(found []provider.Violation) []provider.Violation {
	if found == nil {
		return nil
	}
	original := p.direct.Violations()
	if p.Bound {
		// The thinking was signed for what the proxy sent, so the original is no excuse.
		original = slices.DeleteFunc(original, func(v provider.Violation) bool { return v.Rule == provider.BoundThinking })
	}
	return provider.Added(original, found)
}

func (p *replay) record(step *Step, logged codec.Usage) {
	window := math.Inf(1)
	if p.model.Window > 0 {
		window = max(float64(p.model.Window), step.SentBill.Tokens)
	}
	step.Direct = p.of(step.DirectBill, window)
	step.Logged = logged.Prompt()
	p.result.Direct.Add(step.Direct)
	p.result.Sent.Add(p.of(step.SentBill, window))
	if p.Whole && step.Blind() {
		extra := p.of(reread(step.SentBill, p.played.HourMarkers), math.Inf(1))
		// It adds to the bill only: the sizes are those of the recorded requests.
		p.result.Sent.Add(Spending{Cost: extra.Cost, ModelCost: extra.ModelCost, Dollars: extra.Dollars})
	}
	if step.Logged > 0 {
		p.result.Logged.Add(p.of(billOf(p.played.Dialect, logged), math.Inf(1)))
		p.result.DirectWhereLogged.Add(step.Direct)
	}
	p.result.count(step)
	p.result.WorstBill = max(p.result.WorstBill, p.result.Bill())
	if p.Each != nil {
		p.Each(step)
	}
}
