package savings

import (
	"time"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/pins"
)

// Spending says where the dollars for input went.
type Spending struct {
	// CacheReads, NewInput and Misses do not overlap, and add up to the input's price.
	CacheReads float64 `json:"cache_reads_usd,omitempty"`
	NewInput   float64 `json:"new_input_usd,omitempty"`
	Misses     Misses  `json:"misses,omitzero"`

	// Preamble is the part of those that paid for the system prompt and the tools.
	Preamble float64 `json:"system_and_tools_usd,omitempty"`
	// FastPremium is what fast modes added to the whole bill.
	FastPremium float64 `json:"fast_premium_usd,omitempty"`
	// HourCacheGain is what a one-hour cache would have saved. It can be negative.
	HourCacheGain float64 `json:"hour_cache_gain_usd,omitempty"`
}

// Miss is input that had been sent before, and was paid for afresh.
type Miss struct {
	Requests int     `json:"requests"`
	Tokens   int     `json:"tokens"`
	USD      float64 `json:"usd"`
}

// Misses holds the cache's misses by their cause.
type Misses struct {
	Expired Miss `json:"expired,omitzero"`
	Model   Miss `json:"model,omitzero"`
	System  Miss `json:"system,omitzero"`
	Tools   Miss `json:"tools,omitzero"`
	History Miss `json:"history,omitzero"`
	Cut     Miss `json:"cut,omitzero"`
	Unknown Miss `json:"unknown,omitzero"`
}

// Cause is one cause's misses, with its name in JSON and metrics, and in words.
type Cause struct {
	Name, Words string
	*Miss
}

// Causes lists every cause.
func (m *Misses) Causes() [7]Cause {
	return [...]Cause{
		{"expired", "the cache expired", &m.Expired},
		{"model", "the client changed its model", &m.Model},
		{"system", "the client changed its system prompt", &m.System},
		{"tools", "the client changed its tools", &m.Tools},
		{"history", "the client changed its history", &m.History},
		{"cut", "cliff made a cut", &m.Cut},
		{"unknown", "the cause is unknown", &m.Unknown},
	}
}

// Part is one thing that the money went to.
type Part struct {
	// Name is cache_reads, new_input, output, miss_ and a cause, or not_itemised.
	Name    string  `json:"name"`
	Words   string  `json:"words"`
	USD     float64 `json:"usd"`
	Percent float64 `json:"percent"`
	// Requests is set for cache misses.
	Requests int `json:"requests,omitempty"`
}

// NotItemised names the part of a bill that its figures do not explain.
const NotItemised = "not_itemised"

// Parts lists what a bill went to. It is empty where no dollars are itemised.
func (f *Figures) Parts(bill float64) []Part {
	parts := []Part{}
	if f.Spent.CacheReads+f.Spent.NewInput+f.Output.USD == 0 {
		return parts
	}
	rest := bill
	add := func(name, words string, usd float64, requests int) {
		parts = append(parts, Part{name, words, usd, percent(usd, bill), requests})
		addUSD(&rest, -usd)
	}
	add("cache_reads", "Cache reads", f.Spent.CacheReads, 0)
	add("new_input", "New input", f.Spent.NewInput, 0)
	add("output", "Output", f.Output.USD, 0)
	for _, cause := range f.Spent.Misses.Causes() {
		if cause.Requests > 0 {
			add("miss_"+cause.Name, "Cache misses: "+cause.Words, cause.USD, cause.Requests)
		}
	}
	const halfCent = 0.005
	if rest >= halfCent {
		add(NotItemised, "Input that an older cliff did not itemise", rest, 0)
	}
	return parts
}

func (s *Spending) add(other *Spending) {
	addUSD(&s.CacheReads, other.CacheReads)
	addUSD(&s.NewInput, other.NewInput)
	addUSD(&s.Preamble, other.Preamble)
	addUSD(&s.FastPremium, other.FastPremium)
	addUSD(&s.HourCacheGain, other.HourCacheGain)
	if other.Misses == (Misses{}) {
		return
	}
	sums := s.Misses.Causes()
	for i, cause := range other.Misses.Causes() {
		sums[i].Requests += cause.Requests
		sums[i].Tokens += cause.Tokens
		addUSD(&sums[i].USD, cause.USD)
	}
}

// spending itemises the price of a request's input.
func (r *request) spending(input Amount, output Charge) (s Spending) {
	rates := r.rates(r.sent)
	s.CacheReads = r.dollars(r.sent.read * float64(rates.Read))
	fresh := input.USD - s.CacheReads
	perFreshToken := fresh / max(r.sent.fresh, 1)

	var miss Miss
	if lost := r.lostTokens(); lost > 0 {
		miss = Miss{Requests: 1, Tokens: round(lost), USD: RoundUSD(lost * perFreshToken)}
		s.Misses = r.byCause(miss)
	}
	s.NewInput = RoundUSD(fresh - miss.USD)

	preamble := min(r.scale*float64(r.Fold.PreambleTokens), r.sent.total())
	cached := min(preamble, r.sent.read)
	s.Preamble = RoundUSD(r.dollars(cached*float64(rates.Read)) + (preamble-cached)*perFreshToken)
	if r.Tier == codec.Fast {
		s.FastPremium = RoundUSD((input.USD + output.USD) * (1 - 1/r.tierFactor()))
	}
	s.HourCacheGain = r.hourCacheGain(s.Misses.Expired)
	return s
}

// lostTokens is the fresh input beyond what the last turn added, if that is more than the estimate's error.
func (r *request) lostTokens() float64 {
	if r.Fold.Turns == 0 && r.Cache == (pins.Finding{}) {
		return 0
	}
	if r.madeCut() {
		return r.sent.fresh - min(r.added(), r.novel)
	}
	lost := min(r.repeated-r.sent.read, r.sent.fresh)
	clientChanged := r.Cache.Changed != pins.Changes{}
	if lost >= minCacheable && (r.missed() || clientChanged) {
		return lost
	}
	return 0
}

// byCause files a miss under its cause. Of several causes, the first would have been enough by itself.
func (r *request) byCause(miss Miss) Misses {
	const likely = 0.5
	cache := &r.Cache
	switch {
	case r.madeCut() && r.coldOdds() < likely:
		return Misses{Cut: miss}
	case cache.Lifetime > 0 && cache.Pause > cache.Lifetime && !r.held():
		return Misses{Expired: miss}
	case cache.Changed.Model:
		return Misses{Model: miss}
	case cache.Changed.Tools:
		return Misses{Tools: miss}
	case cache.Changed.System:
		return Misses{System: miss}
	case cache.Changed.History:
		return Misses{History: miss}
	}
	return Misses{Unknown: miss}
}

// hourCacheGain weighs the misses that Anthropic's one-hour cache would have spared against its dearer writes.
func (r *request) hourCacheGain(expired Miss) float64 {
	onOffer := r.Dialect.Breakpoints && r.Row.CacheSeconds > 0 && !r.Row.CacheSecondsFixed
	if !onOffer || r.billed.CacheWriteHour > 0 {
		return 0
	}
	rates := r.rates(r.sent)
	gain := -r.billed.CacheWrite * (rates.HourWrite - rates.Write)
	if r.Cache.Pause < time.Hour && r.Cache.Changed == (pins.Changes{}) {
		gain += min(expired.Tokens, r.billed.CacheWrite) * (rates.HourWrite - rates.Read)
	}
	return r.dollars(float64(gain))
}
