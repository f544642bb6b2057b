// Package policy holds each user to their budgets, their rate and their models.
package policy

import "time"

// Standing is where one user stands against their budgets.
type Standing struct {
	// User is the name of a token, or empty on a proxy without tokens.
	User string `json:"user"`
	// Budgets has one entry for each cap that the user has, the day's first.
	Budgets []Budget `json:"budgets"`
}

// Period is the span of a budget, by the proxy's local calendar.
type Period string

// The periods.
const (
	Day   Period = "day"
	Month Period = "month"
)

// Budget is one cap, and what has been counted against it.
type Budget struct {
	Period Period  `json:"period"`
	CapUSD float64 `json:"cap_usd"`
	// SpentUSD is the bill that reports show, plus what was assumed for
	// replies that did not report their usage in full.
	SpentUSD float64 `json:"spent_usd"`
	// Used is SpentUSD as a share of CapUSD. From 1 on, requests are refused.
	Used float64 `json:"used"`
	// Resets is when the next period starts.
	Resets time.Time `json:"resets"`
}
