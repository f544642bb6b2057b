// Package savings turns a request's event into the figures that every view
// shows: what was sent, and how that compares with going direct.
package savings

import (
	"math"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/holdout"
)

// Amount is one quantity of input, in each of its units.
type Amount struct {
	// Chars counts the bytes of the JSON body.
	Chars  int `json:"chars"`
	Tokens int `json:"tokens"`
	// Cost is the price with the cache, in plain input tokens. It lets models
	// with no known price, whose USD is 0, be compared with themselves.
	Cost int     `json:"cost"`
	USD  float64 `json:"usd"`
}

func (a Amount) plus(b Amount) Amount {
	return Amount{a.Chars + b.Chars, a.Tokens + b.Tokens, a.Cost + b.Cost, RoundUSD(a.USD + b.USD)}
}

// plusPrice adds a charge's price, and leaves the counts of input as they are.
func (a Amount) plusPrice(c Charge) Amount { return a.plus(Amount{Cost: c.Cost, USD: c.USD}) }

// Charge is some tokens and their price, in the units of Amount.
type Charge struct {
	Tokens int     `json:"tokens"`
	Cost   int     `json:"cost"`
	USD    float64 `json:"usd"`
}

func (c *Charge) add(other Charge) {
	c.Tokens += other.Tokens
	c.Cost += other.Cost
	addUSD(&c.USD, other.USD)
}

func addUSD(sum *float64, usd float64) { *sum = RoundUSD(*sum + usd) }

// RoundUSD keeps dollars on a fine grid, so that a sum is the same in any order.
func RoundUSD(usd float64) float64 { return math.Round(usd*1e7) / 1e7 }

// Figures describes one request, or the sum of many.
type Figures struct {
	Requests int `json:"requests"`
	// Unreported counts the answers that held no usage, so that Sent rests on
	// the fold's estimate. Unpriced counts those of models with no known price.
	Unreported int `json:"unreported"`
	Unpriced   int `json:"unpriced"`
	// ProviderErrors counts the requests that the upstream refused or failed.
	ProviderErrors int `json:"provider_errors"`

	// Usage is what the provider reported.
	Usage codec.Usage `json:"usage"`
	// Sent is the input, and Output the reply. Together they are the bill.
	Sent   Amount   `json:"sent"`
	Output Charge   `json:"output"`
	Spent  Spending `json:"spent"`
	// Saved estimates going direct, less Sent. It can be negative.
	Saved Amount `json:"saved"`
	// ClientCompaction is the part of Saved that the client's own requests for a summary would have cost.
	ClientCompaction Charge `json:"client_compaction"`
	// WouldSave is the same as Saved for shadow mode, where nothing was saved.
	WouldSave Amount `json:"would_save"`
	// HeldOut is the part of the bill that went out untouched for the control group.
	HeldOut HeldOut `json:"held_out,omitzero"`
}

// HeldOut is some requests of the control group, and their bill in the units of Amount.
type HeldOut struct {
	Requests int     `json:"requests"`
	Cost     int     `json:"cost"`
	USD      float64 `json:"usd"`
}

// CountHeldOut marks one request's figures as the control group's, unless the request was rewritten all the same.
func (f *Figures) CountHeldOut(group holdout.Group, outcome fastproxy.Outcome) {
	if group != holdout.HeldOut || outcome == fastproxy.Rewritten {
		return
	}
	bill := f.Bill()
	f.HeldOut = HeldOut{Requests: 1, Cost: bill.Cost, USD: bill.USD}
}

// Add sums g into f.
func (f *Figures) Add(g *Figures) {
	f.Requests += g.Requests
	f.Unreported += g.Unreported
	f.Unpriced += g.Unpriced
	f.ProviderErrors += g.ProviderErrors
	f.Usage.Input += g.Usage.Input
	f.Usage.CacheRead += g.Usage.CacheRead
	f.Usage.CacheWrite += g.Usage.CacheWrite
	f.Usage.CacheWriteHour += g.Usage.CacheWriteHour
	f.Usage.Output += g.Usage.Output
	f.Sent = f.Sent.plus(g.Sent)
	f.Output.add(g.Output)
	f.Spent.add(&g.Spent)
	f.ClientCompaction.add(g.ClientCompaction)
	f.Saved = f.Saved.plus(g.Saved)
	f.WouldSave = f.WouldSave.plus(g.WouldSave)
	f.HeldOut.Requests += g.HeldOut.Requests
	f.HeldOut.Cost += g.HeldOut.Cost
	addUSD(&f.HeldOut.USD, g.HeldOut.USD)
}

// Bill is the input that was sent, with the price of the output added.
func (f *Figures) Bill() Amount { return f.Sent.plusPrice(f.Output) }

// Direct is the bill with no proxy.
func (f *Figures) Direct() Amount { return f.Bill().plus(f.Saved) }

// UnpricedOutput counts the output tokens of rows from before the ledger held their price.
func (f *Figures) UnpricedOutput() int { return f.Usage.Output - f.Output.Tokens }

// Shadowed reports whether all that there is to show comes from shadow mode.
func (f *Figures) Shadowed() bool { return f.Saved == Amount{} && f.WouldSave != Amount{} }

// Percents holds the shares that views show, each from 0 to 100, or negative.
type Percents struct {
	// Chars, Tokens and Bill are what was saved, as a share of going direct.
	Chars  float64 `json:"chars"`
	Tokens float64 `json:"tokens"`
	Bill   float64 `json:"bill"`
	// BillWithoutHeldOut is Bill for the requests outside the control group, if there is one.
	BillWithoutHeldOut float64 `json:"bill_without_held_out,omitempty"`
	// WouldSave is the share of the bill that shadow mode left unsaved.
	WouldSave float64 `json:"would_save"`
	// CacheHit is the share of the reported prompt that was read from the cache.
	CacheHit float64 `json:"cache_hit"`
}

// Percents works out the shares.
func (f *Figures) Percents() Percents {
	direct := f.Direct()
	shares := Percents{
		Chars:     percent(f.Saved.Chars, direct.Chars),
		Tokens:    percent(f.Saved.Tokens, direct.Tokens),
		Bill:      f.share(f.Saved, direct),
		WouldSave: f.share(f.WouldSave, direct),
		CacheHit:  percent(f.Usage.CacheRead, f.Usage.Prompt()),
	}
	if f.HeldOut.Requests > 0 {
		shares.BillWithoutHeldOut = f.share(f.Saved, direct.plus(Amount{Cost: -f.HeldOut.Cost, USD: -f.HeldOut.USD}))
	}
	return shares
}

// share goes by dollars only if those cover every request.
func (f *Figures) share(part, whole Amount) float64 {
	if f.Unpriced > 0 {
		return percent(part.Cost, whole.Cost)
	}
	return percent(part.USD, whole.USD)
}

func percent[N int | float64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

// Totals is a sum of figures with its shares, as JSON readers get it.
type Totals struct {
	Figures
	// BillUSD is the price of input and output together.
	BillUSD float64  `json:"bill_usd"`
	Percent Percents `json:"percent"`
}

// Totals returns f with its shares.
func (f *Figures) Totals() Totals { return Totals{*f, f.Bill().USD, f.Percents()} }
