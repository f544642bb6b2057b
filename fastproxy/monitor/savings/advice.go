package savings

import (
	"cmp"
	"slices"
)

// Advice is something that the user could do about the bill.
type Advice struct {
	// USD is the amount at stake. Finding says what it is, and ends where the amount follows.
	USD     float64 `json:"usd"`
	Finding string  `json:"finding"`
	Remedy  string  `json:"remedy"`
}

const (
	maxAdvice = 3
	// An amount is worth advice from a cent and from this share of the bill.
	worthShare = 0.02
	// usualPreambleShare is the share of the bill above which the system prompt and the tools stand out.
	usualPreambleShare = 0.2
)

// Advice returns the few things with the most dollars behind them.
func (f *Figures) Advice() []Advice {
	spent := &f.Spent
	bill := f.Bill().USD
	all := []Advice{
		{spent.HourCacheGain, "After its dearer writes, a one-hour cache would have saved", "In Claude Code, set ENABLE_PROMPT_CACHING_1H=1."},
		{spent.FastPremium, "Fast mode added", "Switch it off where nobody is waiting."},
		{spent.Misses.Model.USD, "Cache misses after a change of model cost", "Change models at a session's start, or give the other model a subagent."},
		{spent.Misses.Tools.USD, "Cache misses after a change of tools cost", "Connect MCP servers before a session starts."},
		{spent.Misses.System.USD, "Cache misses after a change of system prompt cost", "Keep the time, and all else that varies, out of it."},
		{spent.Misses.History.USD, "Cache misses after the client edited its history cost", "Switch off any pruning of old turns in the client."},
		{spent.Misses.Unknown.USD, "Cache misses with no known cause cost", "Check that any gateway caches, and keeps each session on one account."},
	}
	if spent.HourCacheGain < worthShare*bill {
		all = append(all, Advice{spent.Misses.Expired.USD, "Cache misses after a pause cost", "After a long break, start a new task in a new session."})
	}
	if spent.Preamble > usualPreambleShare*bill {
		all = append(all, Advice{spent.Preamble, "The system prompt and the tools cost", "Remove the MCP servers and skills that you do not use."})
	}
	all = slices.DeleteFunc(all, func(a Advice) bool { return a.USD < max(0.01, worthShare*bill) })
	slices.SortStableFunc(all, func(a, b Advice) int { return cmp.Compare(b.USD, a.USD) })
	return all[:min(len(all), maxAdvice)]
}
