package display

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"cliffproxy/fastproxy/monitor/savings"
	"cliffproxy/fastproxy/quota"
)

// Count shortens a number to three digits: 950, 12.3k, 1.24M.
func Count(n int) string {
	size := math.Abs(float64(n))
	if size < 1000 {
		return strconv.Itoa(n)
	}
	units := "kMBT"
	for size /= 1000; size >= 999.5 && len(units) > 1; size /= 1000 {
		units = units[1:]
	}
	return sign(n < 0) + strconv.FormatFloat(size, 'g', 3, 64) + units[:1]
}

// Exact writes a number in full: 1,234,567.
func Exact(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// Dollars writes an amount to the cent: $1,204.50, -$0.31.
func Dollars(usd float64) string {
	cents := int(math.Round(math.Abs(usd) * 100))
	return fmt.Sprintf("%s$%s.%02d", sign(usd < 0 && cents > 0), Exact(cents/100), cents%100)
}

// Percent writes a share that is already out of 100: 42%.
func Percent(p float64) string { return strconv.Itoa(int(math.Round(p))) + "%" }

// Tenths is Percent with one decimal: 42.5%.
func Tenths(p float64) string { return fmt.Sprintf("%.1f%%", p) }

// Plural writes a count with its noun: 1 request, 1,200 requests.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Exact(n) + " " + noun
}

func sign(negative bool) string {
	if negative {
		return "-"
	}
	return ""
}

// Price writes dollars that are part of some totals, and says so if those
// leave out requests to models with no known price.
func Price(t *savings.Totals, usd float64) string {
	switch {
	case t.Unpriced == 0:
		return Dollars(usd)
	case t.BillUSD == 0:
		return "no price"
	}
	return Dollars(usd) + " + unpriced"
}

// Saving writes a net saving with its share of the bill: $1.20 (35%). Where no
// price is known, the share stands alone.
func Saving(t *savings.Totals, a savings.Amount, percent float64) string {
	if t.Unpriced > 0 && t.BillUSD == 0 {
		return Percent(percent)
	}
	return Price(t, a.USD) + " (" + Percent(percent) + ")"
}

// Headline picks the saving that a short view shows, and its verb: what was
// saved or, where only shadow mode ran, what would have been.
func Headline(t savings.Totals) (verb string, a savings.Amount, percent float64) {
	if t.Shadowed() {
		return "would save", t.WouldSave, t.Percent.WouldSave
	}
	return "saved", t.Saved, t.Percent.Bill
}

// Summary puts totals in one line.
func Summary(t savings.Totals) string {
	verb, amount, percent := Headline(t)
	line := Plural(t.Requests, "request")
	if t.ProviderErrors > 0 {
		line += ", " + Plural(t.ProviderErrors, "provider error")
	}
	if t.BillUSD > 0 {
		line += ", " + Price(&t, t.BillUSD) + " spent"
	}
	if t.HeldOut.Requests > 0 && t.HeldOut.Requests == t.Requests {
		return line + ", all held out"
	}
	if amount == (savings.Amount{}) {
		return line + ", nothing removed"
	}
	line = fmt.Sprintf("%s, %s tokens sent; %s an estimated %s tokens and %s of the bill",
		line, Count(t.Sent.Tokens), verb, Count(amount.Tokens), Saving(&t, amount, percent))
	if t.HeldOut.Requests > 0 {
		line += ", with " + Plural(t.HeldOut.Requests, "request") + " held out"
	}
	return line
}

// Quota writes what is used of a subscription: quota 5h 34%, 7d 12%. It leaves
// out a window that has been renewed since, and is empty if that leaves none.
func Quota(windows []quota.Window, now time.Time) string {
	var parts []string
	for _, w := range windows {
		if w.Resets.IsZero() || w.Resets.After(now) {
			parts = append(parts, Inert(w.Span)+" "+Percent(w.UsedPercent))
		}
	}
	if parts == nil {
		return ""
	}
	return "quota " + strings.Join(parts, ", ")
}

// Bar draws a value in one cell, which is full from top on.
func Bar(value, top int) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	return string(bars[min(max(value, 0)*len(bars)/max(top, 1), len(bars)-1)])
}
