package display

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"cliffproxy/fastproxy/monitor/savings"
)

func TestFormats(t *testing.T) {
	sent := savings.Amount{Tokens: 60_000, Cost: 6000, USD: 3}
	gain := savings.Amount{Tokens: 40_000, Cost: 2000, USD: 1}
	summary := func(f savings.Figures) string { return Summary(f.Totals()) }
	for _, c := range [][2]string{
		{Count(999), "999"}, {Count(1000), "1k"}, {Count(12_345), "12.3k"}, {Count(999_499), "999k"},
		{Count(999_500), "1M"}, {Count(-1_240_000), "-1.24M"}, {Count(7_000_000_000), "7B"},
		{Exact(-123_456), "-123,456"}, {Exact(1_234_567), "1,234,567"},
		{Dollars(1204.499), "$1,204.50"}, {Dollars(-0.31), "-$0.31"}, {Dollars(-0.001), "$0.00"},
		{Percent(-0.2), "0%"}, {Percent(-12.6), "-13%"},
		{Saving(&savings.Totals{Figures: savings.Figures{Unpriced: 1}}, savings.Amount{Cost: 5}, 20), "20%"},
		{Bar(-1, 100) + Bar(0, 100) + Bar(50, 100) + Bar(100, 100) + Bar(900, 100), "▁▁▅██"},
		{Inert("a\x1b[2J\u009b\r\n\u202e\xffé 日本"), "a�[2J�����é 日本"},
		{Fit("日本語です", 6), "日本… "},
		{Table(1, [][]string{{"name", "n"}, {"日\n", "100"}}), "name    n\n日�   100\n"},
		{summary(savings.Figures{Requests: 1, Sent: sent}), "1 request, $3.00 spent, nothing removed"},
		{
			summary(savings.Figures{Requests: 2, Sent: sent, Output: savings.Charge{USD: 1}, Saved: gain}),
			"2 requests, $4.00 spent, 60k tokens sent; saved an estimated 40k tokens and $1.00 (20%) of the bill",
		},
		{
			summary(savings.Figures{Requests: 2, Unpriced: 1, Sent: sent, Output: savings.Charge{Cost: 12_000}, Saved: gain}),
			"2 requests, $3.00 + unpriced spent, 60k tokens sent; saved an estimated 40k tokens and $1.00 + unpriced (10%) of the bill",
		},
		{
			summary(savings.Figures{Requests: 2, Sent: sent, WouldSave: gain}),
			"2 requests, $3.00 spent, 60k tokens sent; would save an estimated 40k tokens and $1.00 (33%) of the bill",
		},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestAnyNameIsClippedAndInert(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(0, 30).Draw(t, "width")
		got := Clip(rapid.String().Draw(t, "name"), width)
		if Width(got) > width || strings.ContainsFunc(got, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }) {
			t.Fatalf("%q is %d wide", got, Width(got))
		}
	})
}
