// Package savings turns a request's event into the figures that every view
// shows: what was sent, and how that compares with going direct.
package savings

import (
	"math"

	"cliffproxy/codec"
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
	return Amount{a.Chars + b.Chars, a.Tokens + b.Tokens, a.Cost + b.Cost, roundUSD(a.USD + b.USD)}
}

// roundUSD keeps dollars on a fine grid, so that a sum is the same in any order.
func roundUSD(usd float64) float64 { return math.Round(usd*1e7) / 1e7 }

// Figures describes one request, or the sum of many.
type Figures struct {
	Requests int `json:"requests"`
	// Unreported counts the answers that held no usage, so that Sent rests on
	// the fold's estimate. Unpriced counts those of models with no known price.
	Unreported int `json:"unreported"`
	Unpriced   int `json:"unpriced"`

	// Usage is what the provider reported.
	Usage codec.Usage `json:"usage"`
	Sent  Amount      `json:"sent"`
	// Saved estimates going direct, less Sent. It can be negative.
	Saved Amount `json:"saved"`
	// WouldSave is the same for shadow mode, where nothing was saved.
	WouldSave Amount `json:"would_save"`
}

// Add sums g into f.
func (f *Figures) Add(g *Figures) {
	f.Requests += g.Requests
	f.Unreported += g.Unreported
	f.Unpriced += g.Unpriced
	f.Usage.Input += g.Usage.Input
	f.Usage.CacheRead += g.Usage.CacheRead
	f.Usage.CacheWrite += g.Usage.CacheWrite
	f.Usage.CacheWriteHour += g.Usage.CacheWriteHour
	f.Usage.Output += g.Usage.Output
	f.Sent = f.Sent.plus(g.Sent)
	f.Saved = f.Saved.plus(g.Saved)
	f.WouldSave = f.WouldSave.plus(g.WouldSave)
}

// Direct is what would have been sent with no proxy.
func (f *Figures) Direct() Amount { return f.Sent.plus(f.Saved) }

// Shadowed reports whether all that there is to show comes from shadow mode.
func (f *Figures) Shadowed() bool { return f.Saved == Amount{} && f.WouldSave != Amount{} }

// Percents holds the shares that views show, each from 0 to 100, or negative.
type Percents struct {
	// Chars, Tokens and Bill are what was saved, as a share of going direct.
	Chars  float64 `json:"chars"`
	Tokens float64 `json:"tokens"`
	Bill   float64 `json:"bill"`
	// WouldSave is the share of the input bill that shadow mode left unsaved.
	WouldSave float64 `json:"would_save"`
	// CacheHit is the share of the reported prompt that was read from the cache.
	CacheHit float64 `json:"cache_hit"`
}

// Percents works out the shares.
func (f *Figures) Percents() Percents {
	direct := f.Direct()
	return Percents{
		Chars:     percent(f.Saved.Chars, direct.Chars),
		Tokens:    percent(f.Saved.Tokens, direct.Tokens),
		Bill:      f.Saved.shareOfBill(direct),
		WouldSave: f.WouldSave.shareOfBill(direct),
		CacheHit:  percent(f.Usage.CacheRead, f.Usage.Prompt()),
	}
}

// Unpriced reports whether an amount has a cost, but none in dollars.
func (a Amount) Unpriced() bool { return a.USD == 0 && a.Cost != 0 }

func (a Amount) shareOfBill(whole Amount) float64 {
	if a.Unpriced() {
		return percent(a.Cost, whole.Cost)
	}
	return percent(a.USD, whole.USD)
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
	Percent Percents `json:"percent"`
}

// Totals returns f with its shares.
func (f *Figures) Totals() Totals { return Totals{*f, f.Percents()} }
