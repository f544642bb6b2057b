package policy

import (
	"cmp"
	"encoding/json"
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

// orderFields are the top-level fields of a body, in any dialect, that an order is made from.
type orderFields struct {
	Model       every[string]  `json:"model"`
	Speed       every[string]  `json:"speed"`
	ServiceTier every[string]  `json:"service_tier"`
	Background  every[bool]    `json:"background"`
	Choices     every[float64] `json:"n"`

	MaxTokens           every[float64] `json:"max_tokens"`
	MaxCompletionTokens every[float64] `json:"max_completion_tokens"`
	MaxOutputTokens     every[float64] `json:"max_output_tokens"`

	// Gemini takes each key in camel case and in snake case.
	CamelServiceTier every[string]    `json:"serviceTier"`
	CamelConfig      generationConfig `json:"generationConfig"`
	SnakeConfig      generationConfig `json:"generation_config"`
}

type generationConfig struct {
	CamelChoices every[float64] `json:"candidateCount"`
	SnakeChoices every[float64] `json:"candidate_count"`
	CamelLimit   every[float64] `json:"maxOutputTokens"`
	SnakeLimit   every[float64] `json:"max_output_tokens"`
}

// every holds each value that a body gives for a field. A key may come twice,
// or in two letter cases, and servers differ in which one they take.
type every[T any] []T

// UnmarshalJSON adds a value, unless it is null.
func (e *every[T]) UnmarshalJSON(text []byte) error {
	var value *T
	err := json.Unmarshal(text, &value)
	if value != nil {
		*e = append(*e, *value)
	}
	return err
}

// largest returns the largest count, within a bound that keeps products from overflowing. It is 0 if there is none.
func largest(fields ...every[float64]) int {
	const bound = 1 << 20
	return int(min(slices.Max(append(slices.Concat(fields...), 0)), bound))
}

// readOrder refuses a request whose model is not beyond doubt.
func readOrder(c fastproxy.Conversation) (order, *fastproxy.Refusal) {
	if c.OtherMaker {
		return order{}, refuseOtherMaker()
	}
	e := c.Event
	var fields orderFields
	if e.Row == nil || e.Model == "" || json.Unmarshal(c.Body, &fields) != nil {
		return order{}, refuseUnreadable()
	}
	// Azure serves the deployment that the path names, whatever the body says.
	if _, rest, ok := strings.Cut(strings.ToLower(c.Path), "/deployments/"); ok {
		deployment, _, _ := strings.Cut(rest, "/")
		fields.Model = append(fields.Model, deployment)
	}
	differs := func(name string) bool { return !strings.EqualFold(name, e.Model) && name != "models/"+e.Model }
	if slices.ContainsFunc(fields.Model, differs) {
		return order{}, refuseUnreadable()
	}

	limit := largest(fields.MaxTokens, fields.MaxCompletionTokens, fields.MaxOutputTokens)
	choices := max(largest(fields.Choices), 1)
	for _, config := range [...]generationConfig{fields.CamelConfig, fields.SnakeConfig} {
		limit = max(limit, largest(config.CamelLimit, config.SnakeLimit))
		choices = max(choices, largest(config.CamelChoices, config.SnakeChoices))
	}
	o := order{
		mostOutput: cmp.Or(limit, longestReply) * choices,
		background: slices.Contains(fields.Background, true),
	}
	services := slices.Concat(fields.Speed, fields.ServiceTier, fields.CamelServiceTier)
	if slices.Contains(services, "fast") || slices.Contains(services, "priority") {
		o.tier = codec.Fast
	}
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
