// Package measure replays sessions through a proxy, and measures what that
// saves and what it costs the model. docs/benchmarks.md gives the method.
package measure

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"cliffproxy/bench/provider"
	"cliffproxy/bench/session"
	"cliffproxy/bench/wire"
	"cliffproxy/codec"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

// Options changes the provider that a replay meets. NewFold tells the fold the same.
type Options struct {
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
	// Each, if set, sees every step. It must not keep the step or its bodies,
	// and ReplayAll calls it from many goroutines.
	Each func(*Step)
}

// Step is one request of a replay.
type Step struct {
	Session *session.Session
	// Turn is the model turn that answers the request, counted from 0.
	Turn int
	// Original and Sent are the body before and after the proxy; Request is the latter, parsed.
	Original, Sent []byte
	Request        *wire.Request
	Fold           summarize.Report
	// Cut is set where the request does not extend the one before.
	Cut                  bool
	DirectBill, SentBill provider.Bill
	// Refusals holds the violations that the original did not have.
	Refusals []provider.Violation
	// Reused counts the phrases that the turn reuses, and Missing those that were not sent.
	Reused, Missing int
	// LostPrompts is set on the last step only.
	LostPrompts []string
}

// Blind reports whether the turn lacked over a quarter of the phrases that it reuses.
func (s *Step) Blind() bool { return 4*s.Missing > s.Reused }

// Replayer replays one session, as often as wanted, from one goroutine at a time.
type Replayer struct {
	session *session.Session
	memo    wire.Memo
	phrases *phraseIndex
	prompts []string
}

// NewReplayer reads a session once, for all its replays.
func NewReplayer(s *session.Session) *Replayer {
	r := &Replayer{session: s}
	history := make([]*wire.Message, len(s.Messages))
	for i, raw := range s.Messages {
		history[i] = r.memo.Message(s.Dialect, raw)
	}
	r.phrases = newPhraseIndex(history)
	r.prompts = humanPrompts(history)
	return r
}

// ReplayAll replays each session through the proxy, several at once.
func ReplayAll(sessions []*session.Session, proxy Proxy, o Options) ([]Result, error) {
	results := make([]Result, len(sessions))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range sessions {
		group.Go(func() (err error) {
			results[i], err = NewReplayer(s).Replay(proxy, o)
			return err
		})
	}
	return results, group.Wait()
}

// replay is one run through a session.
type replay struct {
	*Replayer
	Options
	pricing
	cursor       *session.Cursor
	direct, sent provider.Judge
	body         bytes.Buffer
	// previous holds the messages that the request before sent.
	previous []*wire.Message
	result   Result
}

// Replay sends the session's requests through the proxy, in order. The
// agent's actions stay as they were recorded.
func (r *Replayer) Replay(proxy Proxy, o Options) (Result, error) {
	if o.Models == nil {
		var err error
		if o.Models, err = models.New(); err != nil {
			return Result{}, err
		}
	}
	s := r.session
	o.Bound = o.Bound && s.Dialect != codec.Responses && strings.Contains(s.Model(), "claude")
	p := &replay{Replayer: r, Options: o, cursor: s.Cursor()}
	p.pricing = pricing{o.Models.Lookup(s.Model()), cmp.Or(o.ReadPrice, provider.DefaultReadPrice)}
	p.direct.Reader.Memo = &r.memo
	p.sent.Reader.Memo = &r.memo
	p.direct.Rules = provider.Rules{SystemFirstOnly: true}
	p.sent.Rules = provider.Rules{SystemFirstOnly: true, Window: p.model.Window, Bound: o.Bound}
	for k := max(o.From-1, 0); k < p.cursor.Len(); k++ {
		if err := p.step(proxy, k); err != nil {
			return p.result, fmt.Errorf("%s, request %d: %w", s.Name, k, err)
		}
	}
	return p.result, nil
}

func (p *replay) step(proxy Proxy, k int) error {
	d, turn := p.session.Dialect, p.cursor.Boundary(k)
	step := Step{Session: p.session, Turn: k, Original: p.cursor.Request(k)}
	if _, err := p.direct.Read(d, step.Original); err != nil {
		return err
	}
	p.body.Reset()
	forwarded, err := proxy.Forward(Request{d, step.Original}, &p.body)
	if err != nil {
		return err
	}
	step.Sent = p.body.Bytes()
	step.Fold = forwarded.Fold
	step.Request, err = p.sent.Read(d, step.Sent)
	if err != nil {
		return fmt.Errorf("the proxy sent what no provider can read: %w", err)
	}
	if !p.Unchecked {
		step.Refusals = p.newViolations(append(forwarded.Refused, p.sent.Violations()...))
	}
	step.DirectBill = p.direct.Bill()
	step.SentBill = p.sent.Bill()
	step.Cut = !extends(step.Request.Messages, p.previous)
	p.previous = append(p.previous[:0], step.Request.Messages...)
	step.Reused = len(p.phrases.reused[turn])
	step.Missing = p.phrases.missing(p.phrases.reused[turn], step.Request)
	if k == p.cursor.Len()-1 {
		step.LostPrompts = lostPrompts(p.prompts, step.Request.Messages)
		p.result.Prompts = len(p.prompts)
		p.result.PromptsKept = len(p.prompts) - len(step.LostPrompts)
	}
	if p.Bound && turn < len(p.cursor.Messages) {
		p.cursor.Messages[turn] = p.sent.Sign(p.cursor.Messages[turn])
	}
	if k >= p.From {
		p.record(&step)
	}
	return nil
}

// extends reports whether a history begins with an earlier one.
func extends(history, earlier []*wire.Message) bool {
	same := func(a, b *wire.Message) bool { return a.Hash == b.Hash }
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

func (p *replay) record(step *Step) {
	window := math.Inf(1)
	if p.model.Window > 0 {
		window = max(float64(p.model.Window), step.SentBill.Tokens)
	}
	r := &p.result
	r.Add(Result{Requests: 1, Direct: p.of(step.DirectBill, window), Sent: p.of(step.SentBill, window)})
	for counter, applies := range map[*int]bool{
		&r.Reusing:     step.Reused > 0,
		&r.Blind:       step.Blind(),
		&r.Refused:     step.Refusals != nil,
		&r.Cuts:        step.Cut,
		&r.Trims:       step.Fold.Cut == summarize.Trim,
		&r.Compactions: step.Fold.Cut == summarize.Compaction,
	} {
		if applies {
			*counter++
		}
	}
	p.result.WorstBill = max(p.result.WorstBill, p.result.Bill())
	if p.Each != nil {
		p.Each(step)
	}
}
