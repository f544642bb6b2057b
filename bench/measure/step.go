package measure

import (
	"cliffproxy/bench/provider"
	"cliffproxy/bench/wire"
	"cliffproxy/fastproxy/pins"
	"cliffproxy/summarize"
)

// Step is one request of a replay.
type Step struct {
	// Turn is the model turn that answers the request, counted from 0.
	Turn int
	// Original and Sent are the body before and after the proxy; Request is the latter, parsed.
	Original, Sent []byte
	Request        *wire.Request
	Fold           summarize.Report
	Cache          pins.Finding
	Tools          summarize.ToolUse
	// Cut is set where the request does not extend the one before.
	Cut bool
	// InToolRound is set where the request answers the model's tool calls.
	InToolRound          bool
	DirectBill, SentBill provider.Bill
	// Direct is DirectBill's price. Logged is the prompt's size as the provider reported it, or 0.
	Direct Spending
	Logged int
	// Refusals holds the violations that the original did not have.
	Refusals []provider.Violation
	// Reused counts the phrases that the turn reuses, and Missing those that were not sent.
	Reused, Missing int
	// Antecedent is the last line of the message that the newest prompt answers,
	// if there is one. AntecedentKept is set where that line was sent.
	Antecedent     string
	AntecedentKept bool
	// LostPrompts is set on the last step only.
	LostPrompts []string
}

// Blind reports whether the turn lacked over a quarter of the phrases that it reuses.
func (s *Step) Blind() bool { return 4*s.Missing > s.Reused }

// count adds a step to the result's counters.
func (r *Result) count(s *Step) {
	r.Requests++
	if s.Reused > 0 {
		r.Reusing++
	}
	if s.Blind() {
		r.Blind++
	}
	if s.Antecedent != "" {
		r.Antecedents++
	}
	if s.AntecedentKept {
		r.AntecedentsKept++
	}
	if s.Refusals != nil {
		r.Refused++
	}
	if s.Cut {
		r.Cuts++
	}
	switch s.Fold.Cut {
	case summarize.Trim:
		r.Trims++
	case summarize.Compaction:
		r.Compactions++
		if s.InToolRound {
			r.MidRound++
		}
	}
}
