package figure_test

import (
	"strings"
	"testing"

	"cliffproxy/bench/figure"
)

func rounds(atLeast bool, ratios ...float64) []figure.Figure {
	var all [][]figure.Figure
	for _, ratio := range ratios {
		f := figure.Of("added", "µs", 200*ratio).Over("nginx", 200).Bar(1)
		f.AtLeast = atLeast
		all = append(all, []figure.Figure{f})
	}
	return figure.Median(all)
}

func TestTheTableJudgesTheMedianRound(t *testing.T) {
	for want, figures := range map[string][]figure.Figure{
		"added 120 µs 200 µs nginx 0.6 (0.5 to 2) ≤ 1 met":      rounds(false, 2, 0.5, 0.6),
		"added 180 µs 200 µs nginx 0.9 ≤ 1 met":                 rounds(false, 0.9),
		"added 220 µs 200 µs nginx 1.1 (0.5 to 2) ≤ 1 MISSED":   rounds(false, 1.1, 2, 0.5),
		"added 180 µs 200 µs nginx 0.9 (0.8 to 1.5) ≥ 1 MISSED": rounds(true, 0.9, 1.5, 0.8),
	} {
		var table strings.Builder
		figure.Print(&table, figures)
		if got := strings.Join(strings.Fields(table.String()), " "); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}

func TestOnlyAChangeBeyondTheNoiseIsWorse(t *testing.T) {
	for name, test := range map[string]struct {
		earlier, now []figure.Figure
		worse        int
	}{
		"slower":             {rounds(false, 0.6, 0.7, 0.8), rounds(false, 0.9, 1, 1.1), 1},
		"rounds that meet":   {rounds(false, 0.6, 0.7, 0.8), rounds(false, 0.85, 1, 1.1), 0},
		"faster":             {rounds(false, 0.8), rounds(false, 0.4), 0},
		"a lower throughput": {rounds(true, 2), rounds(true, 1.5), 1},
		"a higher one":       {rounds(true, 2), rounds(true, 3), 0},
	} {
		if worse, compared := figure.Worsened(test.earlier, test.now); len(worse) != test.worse || compared != 1 {
			t.Errorf("%s: %d compared, worse: %q", name, compared, worse)
		}
	}
}
