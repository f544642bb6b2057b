package policy

import (
	"cmp"
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/savings"
	"cliffproxy/fastproxy/pins"
)

const (
	// longestReply is the most output of any model in the table, for a request that sets no limit.
	longestReply = 128_000
	// largestWindow stands in for a window that is not known.
	largestWindow = 1_000_000
	// promptMargin allows for a provider that counts more tokens than the proxy estimates.
	promptMargin = 1.25

	// Where a reply does not say how much the model wrote, thinking included, the
	// larger of two guesses counts: one from its time, and one from its length.
	// A stream takes a little over bytesPerToken for an event of one token.
	tokensPerSecond = 200
	bytesPerToken   = 200
)

// order is what a request asks of the provider, as far as that bears on its price.
type order struct {
	// prompt is the estimated tokens that are sent, and cached those of them that the cache should hold.
	prompt, cached int
	mostOutput     int
	tier           codec.Tier
	background     bool
}

// readOrder refuses a request whose model is not beyond doubt.
func readOrder(c fastproxy.Conversation) (order, *fastproxy.Refusal) {
	if c.OtherMaker {
		return order{}, refuseOtherMaker()
	}
	e := c.Event
	terms, err := codec.ReadTerms(c.Body)
	if e.Row == nil || e.Model == "" || err != nil {
		return order{}, refuseUnreadable()
	}
	// Azure serves the deployment that the path names, whatever the body says.
	if _, rest, ok := strings.Cut(strings.ToLower(c.Path), "/deployments/"); ok {
		deployment, _, _ := strings.Cut(rest, "/")
		terms.Models = append(terms.Models, deployment)
	}
	differs := func(name string) bool { return !strings.EqualFold(name, e.Model) && name != "models/"+e.Model }
	if slices.ContainsFunc(terms.Models, differs) {
		return order{}, refuseUnreadable()
	}

	o := order{mostOutput: cmp.Or(terms.OutputLimit, longestReply) * terms.Choices, tier: terms.Tier, background: terms.Background}
	o.prompt, o.cached = promptOf(e)
	return o, nil
}

// promptOf estimates a prompt's tokens, and how many of them are cached. A
// history counts as cached only if the proxy saw it go out, a short while ago.
func promptOf(e *fastproxy.Event) (prompt, cached int) {
	prompt = e.Fold.OriginalTokens
	cached = prompt - e.Fold.NewTokens
	if e.Outcome == fastproxy.Rewritten {
		prompt = e.Fold.SentTokens
		cached = e.Fold.CachedTokens
	}
	warm := e.Cache != pins.Finding{} && e.Cache.ColdPercent == 0
	if !warm {
		cached = 0
	}
	if prompt == 0 {
		prompt = int(float64(e.BytesIn) / e.Row.BytesPerToken)
	}
	if e.Reason == codec.ErrServerHistory.Error() {
		cached = cmp.Or(e.Row.Window, largestWindow)
		prompt += cached
	}
	return prompt, cached
}

// ceiling is the price of the longest reply, after a prompt that is all written to the cache for an hour.
func (o order) ceiling(e *fastproxy.Event) float64 {
	prompt := int(promptMargin * float64(o.prompt))
	return o.priceWith(e, codec.Usage{CacheWrite: prompt, CacheWriteHour: prompt, Output: o.mostOutput})
}

// price returns the bill that the ledger shows, and what is assumed beyond it
// where the reply was broken off or reported no usage.
func (o order) price(e *fastproxy.Event, d fastproxy.Delivery) (bill, assumed float64) {
	bill = savings.Price(e).USD
	usage := e.Usage
	reportedAll := usage.Prompt() > 0 && e.Outcome != fastproxy.Failed
	if reportedAll || !d.Worked {
		return bill, 0
	}
	if usage.Prompt() == 0 {
		usage = codec.Usage{CacheRead: o.cached, CacheWrite: max(o.prompt-o.cached, 1), Output: usage.Output}
	}
	guess := max(int(d.Time.Seconds()*tokensPerSecond), d.Bytes/bytesPerToken)
	usage.Output = max(usage.Output, min(guess, o.mostOutput))
	return bill, max(o.priceWith(e, usage)-bill, 0)
}

// priceWith prices the request as if its reply had reported this usage.
func (o order) priceWith(e *fastproxy.Event, usage codec.Usage) float64 {
	supposed := *e
	supposed.Usage = usage
	if o.tier == codec.Fast {
		supposed.Tier = codec.Fast
	}
	return savings.Price(&supposed).USD
}
