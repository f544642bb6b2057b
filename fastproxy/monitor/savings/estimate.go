package savings

import (
	"math"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

const (
	// largestWindow stands in for an unknown window. Behind the proxy a raw
	// history grows without limit, and no model would have taken all of it.
	largestWindow = 1_000_000
	// maxScale bounds reported tokens per estimated token. More than that is
	// no tokenizer's doing: server-side tools bill the prompt once per step.
	maxScale = 1.5
	// minCacheable is the shortest prefix that providers cache.
	minCacheable = 1024
)

// Of works out one request's figures.
func Of(e *fastproxy.Event) Figures {
	f := Figures{Requests: 1, Usage: e.Usage}
	reported := e.Usage.Prompt() > 0
	if e.Row == nil || e.Purpose == codec.CountTokens || !reported && !answered(e) {
		return f
	}
	if e.Row.InputPrice == 0 {
		f.Unpriced = 1
	}
	usage := e.Usage
	if !reported {
		f.Unreported = 1
		usage = guessUsage(e)
	}
	sent := prompt{read: float64(usage.CacheRead), fresh: float64(usage.Input + usage.CacheWrite)}
	price := pricing{e.Row, usage}
	f.Sent = price.amount(e.BytesOut, sent, prompt{})

	switch {
	case e.Fold.SentTokens == 0 || e.Fold.OriginalTokens == 0:
	case Earns(e):
		f.Saved = price.amount(e.BytesIn-e.BytesOut, direct(e, sent, usage), sent)
	case e.Outcome == fastproxy.Failed && e.BytesOut != e.BytesIn:
		// A broken stream earns nothing, but its cache miss was still paid for.
		if saved := price.amount(0, direct(e, sent, usage), sent); saved.Cost < 0 {
			f.Saved = Amount{Cost: saved.Cost, USD: saved.USD}
		}
	case e.Outcome == fastproxy.Shadowed && answered(e) && e.Fold.SentTokens != e.Fold.OriginalTokens:
		f.WouldSave = price.amount(e.Fold.Removed.Total(), sent, folded(e, sent))
	}
	return f
}

// Earns reports whether what the rules removed from a request counts: it was
// rewritten, and the model answered it.
func Earns(e *fastproxy.Event) bool { return e.Outcome == fastproxy.Rewritten && answered(e) }

// CutOf returns the cut that a request made. A token count or a failed try
// sees the same cut as the request that follows it, and does not count.
func CutOf(e *fastproxy.Event) summarize.Cut {
	if Earns(e) {
		return e.Fold.Cut
	}
	return summarize.NoCut
}

func answered(e *fastproxy.Event) bool {
	return e.Status/100 == 2 && e.Outcome != fastproxy.Failed && e.Purpose != codec.CountTokens
}

// guessUsage stands in for a reply that reported none, as a Chat stream does
// unless the client asks. It takes the cache to have held.
func guessUsage(e *fastproxy.Event) codec.Usage {
	size, cached := e.Fold.SentTokens, e.Fold.CachedTokens
	if e.Outcome != fastproxy.Rewritten {
		size, cached = e.Fold.OriginalTokens, e.Fold.OriginalTokens-e.Fold.NewTokens
	}
	if e.Dialect.Breakpoints {
		return codec.Usage{CacheRead: cached, CacheWrite: size - cached}
	}
	return codec.Usage{CacheRead: cached, Input: size - cached}
}

// prompt is a request's tokens: those read from the cache, and the others.
type prompt struct{ read, fresh float64 }

func (p prompt) total() float64 { return p.read + p.fresh }

// split returns a prompt of the given size, as much of it fresh as fits.
func split(size, fresh float64) prompt {
	fresh = max(0, min(fresh, size))
	return prompt{read: size - fresh, fresh: fresh}
}

// direct estimates the original request from the folded one that was sent.
func direct(e *fastproxy.Event, sent prompt, u codec.Usage) prompt {
	fold := &e.Fold
	scale := min(sent.total()/float64(fold.SentTokens), maxScale)
	size := sent.total() + scale*float64(fold.OriginalTokens-fold.SentTokens)
	size = min(size, max(window(e.Row), sent.total()))
	added := scale * float64(fold.NewTokens)
	repeated := scale * float64(fold.CachedTokens)

	if fold.Cut != summarize.NoCut || len(e.Recoveries) > 0 {
		// The miss is the proxy's own doing, so going direct would have hit,
		// unless the reply shows that nothing is cached at all.
		if u.CacheRead+u.CacheWrite == 0 && (repeated >= minCacheable || e.Dialect.Breakpoints) {
			return prompt{fresh: size}
		}
		return split(size, added)
	}
	if missed(sent, repeated) {
		return split(size, size-sent.read)
	}
	return split(size, sent.fresh+added-scale*float64(fold.SentTokens-fold.CachedTokens))
}

// folded estimates the folded request from the original that was sent.
func folded(e *fastproxy.Event, sent prompt) prompt {
	fold := &e.Fold
	scale := min(sent.total()/float64(fold.OriginalTokens), maxScale)
	size := sent.total() - scale*float64(fold.OriginalTokens-fold.SentTokens)
	if missed(sent, scale*float64(fold.OriginalTokens-fold.NewTokens)) {
		return split(size, size-sent.read)
	}
	return split(size, sent.fresh+scale*float64(fold.SentTokens-fold.CachedTokens-fold.NewTokens))
}

// missed reports whether the cache had lost the history that a prompt repeated.
func missed(p prompt, repeated float64) bool { return p.read < 0.9*repeated }

func window(m *models.Model) float64 {
	if m.Window > 0 {
		return float64(m.Window)
	}
	return largestWindow
}

// pricing charges fresh tokens as the provider charged those of one reply:
// plain, written to the cache, or written for an hour.
type pricing struct {
	model *models.Model
	usage codec.Usage
}

func (p pricing) cost(of prompt) int {
	tokens := models.Tokens{Plain: int(math.Round(of.fresh)), Read: int(math.Round(of.read))}
	if p.usage.CacheWrite > 0 {
		// What follows the last cache marker is plain, however long the history.
		written := max(tokens.Plain-p.usage.Input, 0)
		tokens.Plain -= written
		tokens.WrittenHour = written * p.usage.CacheWriteHour / p.usage.CacheWrite
		tokens.Written = written - tokens.WrittenHour
	}
	return p.model.Cost(tokens)
}

// amount measures one prompt less another.
func (p pricing) amount(chars int, of, less prompt) Amount {
	cost := p.cost(of) - p.cost(less)
	return Amount{
		Chars:  chars,
		Tokens: int(math.Round(of.total() - less.total())),
		Cost:   int(math.Round(float64(cost) / models.Unit)),
		USD:    roundUSD(p.model.Dollars(cost)),
	}
}
