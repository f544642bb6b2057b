package models

import (
	"cmp"
	"math"
)

// Unit is the cost of one plain input token. Costs are whole thousandths of
// that, because the fold decides by them, and replicas on different processors
// could round a sum of floats differently and so cut at different turns.
const Unit = 1000

// usualOutputRatio is what output costs, as a multiple of input, on all of
// today's Claude and GPT models. It stands in where a row lacks either price.
const usualOutputRatio = 5

// Tokens counts the tokens of one request and its reply by how they are
// billed. The counts do not overlap.
type Tokens struct {
	// Plain is input that is neither read from the cache nor written to it.
	Plain int
	Read  int
	// Written is input cached for the usual time, and WrittenHour for an hour.
	Written, WrittenHour int
	// WrittenHalfDay is input cached for twelve hours.
	WrittenHalfDay int
	Output         int
}

// Prompt is the size of the whole input.
func (t Tokens) Prompt() int { return t.Plain + t.Read + t.Written + t.WrittenHour + t.WrittenHalfDay }

// Rates holds the cost of one token of each kind, in thousandths of a plain
// input token.
type Rates struct{ Plain, Read, Write, HourWrite, HalfDayWrite, Output int }

// Rates returns the rates for a prompt of the given size. A long-context tier
// applies to the whole request, so Rates(0) gives the rates below any tier.
func (m *Model) Rates(promptTokens int) Rates {
	outputRatio := float64(usualOutputRatio)
	if m.InputPrice > 0 && m.OutputPrice > 0 {
		outputRatio = m.OutputPrice / m.InputPrice
	}
	input := 1.0
	if m.LongAbove > 0 && promptTokens > m.LongAbove {
		input = m.LongFactor
		outputRatio *= cmp.Or(m.LongOutputFactor, m.LongFactor)
	}
	return Rates{
		Plain:        thousandths(input),
		Read:         thousandths(input * m.ReadPrice),
		Write:        thousandths(input * m.WritePrice),
		HourWrite:    thousandths(input * hourWritePrice),
		HalfDayWrite: thousandths(input * halfDayWritePrice),
		Output:       thousandths(outputRatio),
	}
}

// hourWritePrice is what Anthropic charges for a cache entry that lasts an
// hour, as a multiple of the input price.
const hourWritePrice = 2

// halfDayWritePrice is the same for OpenAI's entries that last twelve hours.
const halfDayWritePrice = 2.5

// The fast and the flex service change the price of every token of a request by these factors.
const (
	usualFastFactor = 2
	FlexFactor      = 0.5
)

// FastPrice is the fast service's price, as a multiple of the standard one.
func (m *Model) FastPrice() float64 { return cmp.Or(m.FastFactor, usualFastFactor) }

func thousandths(multiple float64) int { return int(math.Round(multiple * Unit)) }

// Cost prices the tokens, in thousandths of a plain input token.
func (r Rates) Cost(t Tokens) int {
	return t.Plain*r.Plain + t.Read*r.Read + t.Written*r.Write + t.WrittenHour*r.HourWrite +
		t.WrittenHalfDay*r.HalfDayWrite + t.Output*r.Output
}

// Cost prices the tokens at the rates for a prompt of their size.
func (m *Model) Cost(t Tokens) int { return m.Rates(t.Prompt()).Cost(t) }

// Dollars converts a cost. It is 0 where the model's price is unknown.
func (m *Model) Dollars(cost int) float64 { return float64(cost) / Unit * m.InputPrice / 1e6 }

// InRegion returns the model at the prices for a request that a cloud binds to a region.
func (m *Model) InRegion() *Model {
	regional := *m
	regional.InputPrice *= cmp.Or(m.RegionalFactor, 1)
	regional.OutputPrice *= cmp.Or(m.RegionalFactor, 1)
	return &regional
}
