package ledger

import (
	"cmp"
	"slices"
	"time"

	"cliffproxy/fastproxy/monitor/savings"
)

// Key names a group of rows.
type Key struct {
	// Day is a local date, as 2027-01-31.
	Day      string `json:"day,omitempty"`
	User     string `json:"user,omitempty"`
	Model    string `json:"model,omitempty"`
	Session  string `json:"session,omitempty"`
	Upstream string `json:"upstream,omitempty"`
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Day, other.Day), cmp.Compare(k.User, other.User), cmp.Compare(k.Model, other.Model),
		cmp.Compare(k.Session, other.Session), cmp.Compare(k.Upstream, other.Upstream))
}

// Failure counts the requests that went wrong in one way, for an upstream, a user and a model.
type Failure struct {
	Key
	Error    string `json:"error"`
	Requests int    `json:"requests"`
}

// Group is the sum of the rows that share a key.
type Group struct {
	Key
	savings.Totals
}

// RuleTotal is what one rule did.
type RuleTotal struct {
	Requests int `json:"requests"`
	Chars    int `json:"chars,omitempty"`
	// Results is the count of tool results that cc-reducer-proxy keeps instead.
	Results int `json:"results,omitempty"`
}

// Summary is the sum of a ledger's rows.
type Summary struct {
	// Until, unless it is zero, leaves out the rows from then on. BySession gives
	// each session groups of its own, which takes memory. Set both before reading.
	Until     time.Time
	BySession bool

	Rules   map[string]*RuleTotal
	Cuts    map[string]int
	Reasons map[string]int
	// Rows counts all rows that were read, in the period or not.
	Rows int
	// Imported counts the rows in cc-reducer-proxy's format, which have no usage.
	Imported int
	// Damaged counts the lines that are no row; Newer those of a later format.
	Damaged, Newer int
	// FirstDamage says where the first damaged line is, and what is wrong with it.
	FirstDamage string

	since time.Time
	// anyModel keeps the groups few, whatever names clients give their models.
	anyModel bool
	groups   map[Key]*savings.Figures
	// failures counts rows under keys whose own count is 0.
	failures map[Failure]int
}

// NewSummary returns an empty summary, which leaves out rows before since.
// Its days are those of since's time zone.
func NewSummary(since time.Time) *Summary {
	return &Summary{
		Rules: map[string]*RuleTotal{}, Cuts: map[string]int{}, Reasons: map[string]int{},
		since: since, groups: map[Key]*savings.Figures{}, failures: map[Failure]int{},
	}
}

// Total is the sum of all rows.
func (s *Summary) Total() savings.Totals {
	var total savings.Figures
	for _, f := range s.groups {
		total.Add(f)
	}
	return total.Totals()
}

// Groups sums the rows under the keys that regroup gives them, in order of
// those. It leaves out the rows for which regroup returns false.
func (s *Summary) Groups(regroup func(Key) (Key, bool)) []Group {
	sums := map[Key]*savings.Figures{}
	for key, f := range s.groups {
		if key, ok := regroup(key); ok {
			entry(sums, key).Add(f)
		}
	}
	groups := make([]Group, 0, len(sums))
	for key, f := range sums {
		groups = append(groups, Group{key, f.Totals()})
	}
	slices.SortFunc(groups, func(a, b Group) int { return a.compare(b.Key) })
	return groups
}

// Failures lists what went wrong at the providers, the most frequent first.
func (s *Summary) Failures() []Failure {
	failures := []Failure{}
	for failure, requests := range s.failures {
		failure.Requests = requests
		failures = append(failures, failure)
	}
	slices.SortFunc(failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), a.compare(b.Key), cmp.Compare(a.Error, b.Error))
	})
	return failures
}

func (s *Summary) add(r *row) {
	imported := r.Version == 0
	s.Rows++
	if r.Time.Before(s.since) || !s.Until.IsZero() && !r.Time.Before(s.Until) {
		return
	}
	if imported {
		s.Imported++
		r.importReducer()
	}
	if s.anyModel {
		r.Model = ""
	}
	if !s.BySession {
		r.Session = ""
	}
	r.Requests = 1
	day := r.Time.In(s.since.Location()).Format(time.DateOnly)
	entry(s.groups, Key{day, r.User, r.Model, r.Session, r.Upstream}).Add(&r.Figures)
	if r.Error != "" {
		s.failures[Failure{Key: Key{User: r.User, Model: r.Model, Upstream: r.Upstream}, Error: r.Error}]++
	}
	for name, n := range r.Rules {
		if n == 0 {
			continue
		}
		total := entry(s.Rules, name)
		total.Requests++
		if imported {
			total.Results += n
		} else {
			total.Chars += n
		}
	}
	if r.Cut != "" {
		s.Cuts[r.Cut]++
	}
	if r.Reason != "" {
		s.Reasons[r.Reason]++
	}
}

// importReducer fills in the figures of a row of cc-reducer-proxy's, whose
// estimates are of three characters a token.
func (r *row) importReducer() {
	sent := *r.OriginalChars - r.SavedChars
	r.Sent = savings.Amount{Chars: sent, Tokens: sent / 3}
	r.Saved = savings.Amount{Chars: r.SavedChars, Tokens: r.SavedTokensEst}
}

// Midnight returns the start of t's day.
func Midnight(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, t.Location())
}

// entry returns a map's value for a key, which it adds if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}
