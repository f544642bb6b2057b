package replay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize"
)

// thresholds is a list such as 60k,100k. A comma also groups thousands, so
// three digits after a plain number belong to it: 128,000 is one threshold.
type thresholds []int

// Decode adds one flag's values.
func (t *thresholds) Decode(ctx *kong.DecodeContext) error {
	var list string
	if err := ctx.Scan.PopValueInto("thresholds", &list); err != nil {
		return err
	}
	var texts []string
	for text := range strings.SplitSeq(list, ",") {
		if last := len(texts) - 1; last >= 0 && len(text) == 3 && strings.Trim(texts[last]+text, "0123456789,") == "" {
			texts[last] += "," + text
		} else {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		tokens, err := fastproxy.ParseTokens(text)
		if err != nil {
			return fmt.Errorf("%w; write a list as 60k,100k", err)
		}
		if !slices.Contains(*t, tokens) {
			*t = append(*t, tokens)
		}
	}
	return nil
}

// turn is a turn's number, from 1.
type turn int

const lastTurn turn = -1

// UnmarshalText reads the number.
func (t *turn) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	switch {
	case strings.EqualFold(string(text), "last"):
		*t = lastTurn
	case err != nil || n < 1:
		return fmt.Errorf("%q is neither a turn's number, from 1, nor last", text)
	default:
		*t = turn(n)
	}
	return nil
}

// plan holds the settings to compare.
type plan struct {
	*settings.Loaded
	thresholds thresholds
}

// settingsFor returns what serve would use for a model, at each threshold.
func (p plan) settingsFor(model string) []summarize.Settings {
	s := p.ForModel(model)
	s.Mode = summarize.On
	if p.thresholds == nil {
		return []summarize.Settings{s}
	}
	list := make([]summarize.Settings, len(p.thresholds))
	for i, threshold := range p.thresholds {
		s.Threshold = threshold
		list[i] = s
	}
	return list
}
