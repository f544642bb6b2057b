package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"cliffproxy/fastproxy/monitor/savings"
)

// Key names a group of rows.
type Key struct {
	// Day is a local date, as 2027-01-31.
	Day   string `json:"day,omitempty"`
	User  string `json:"user,omitempty"`
	Model string `json:"model,omitempty"`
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
	Rules   map[string]*RuleTotal
	Cuts    map[string]*int
	Reasons map[string]*int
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
	// The day of the last row, since most rows share it.
	day              string
	dayStart, dayEnd time.Time
}

// NewSummary returns an empty summary, which leaves out rows before since.
// Its days are those of since's time zone.
func NewSummary(since time.Time) *Summary {
	return &Summary{
		Rules: map[string]*RuleTotal{}, Cuts: map[string]*int{}, Reasons: map[string]*int{},
		since: since, groups: map[Key]*savings.Figures{},
	}
}

// Total is the sum of all rows.
func (s *Summary) Total() savings.Totals {
	var total savings.Figures
	for _, g := range s.Groups(func(k Key) (Key, bool) { return k, true }) {
		total.Add(&g.Figures)
	}
	return total.Totals()
}

// Groups sums the rows under the keys that regroup gives them, in order of
// those. It leaves out the rows for which regroup returns false.
func (s *Summary) Groups(regroup func(Key) (Key, bool)) []Group {
	sums := map[Key]*savings.Figures{}
	for key, f := range s.groups {
		if key, ok := regroup(key); ok {
			groupIn(sums, key).Add(f)
		}
	}
	groups := make([]Group, 0, len(sums))
	for key, f := range sums {
		groups = append(groups, Group{key, f.Totals()})
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.User, b.User), cmp.Compare(a.Model, b.Model))
	})
	return groups
}

func (s *Summary) add(r *row) {
	imported := r.Version == 0
	s.Rows++
	if r.Time.Before(s.since) {
		return
	}
	if imported {
		s.Imported++
		r.importReducer()
	}
	if s.anyModel {
		r.Model = ""
	}
	r.Requests = 1
	groupIn(s.groups, Key{s.dayOf(r.Time.Time), r.User, r.Model}).Add(&r.Figures)
	for name, n := range r.Rules {
		switch {
		case n == 0:
		case imported:
			entry(s.Rules, name).add(&RuleTotal{Requests: 1, Results: n})
		default:
			entry(s.Rules, name).add(&RuleTotal{Requests: 1, Chars: n})
		}
	}
	if r.Cut != "" {
		*entry(s.Cuts, r.Cut)++
	}
	if r.Reason != "" {
		*entry(s.Reasons, r.Reason)++
	}
}

// importReducer fills in the figures of a row of cc-reducer-proxy's, whose
// estimates are of three characters a token.
func (r *row) importReducer() {
	sent := *r.OriginalChars - r.SavedChars
	r.Sent = savings.Amount{Chars: sent, Tokens: sent / 3}
	r.Saved = savings.Amount{Chars: r.SavedChars, Tokens: r.SavedTokensEst}
}

func (s *Summary) dayOf(t time.Time) string {
	if t.Before(s.dayStart) || !t.Before(s.dayEnd) {
		t = t.In(s.since.Location())
		s.day, s.dayStart = t.Format(time.DateOnly), Midnight(t)
		s.dayEnd = s.dayStart.AddDate(0, 0, 1)
	}
	return s.day
}

// Midnight returns the start of t's day.
func Midnight(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, t.Location())
}

func (s *Summary) merge(other *Summary) {
	for key, f := range other.groups {
		groupIn(s.groups, key).Add(f)
	}
	for name, t := range other.Rules {
		entry(s.Rules, name).add(t)
	}
	for name, n := range other.Cuts {
		*entry(s.Cuts, name) += *n
	}
	for name, n := range other.Reasons {
		*entry(s.Reasons, name) += *n
	}
	s.Rows += other.Rows
	s.Imported += other.Imported
	s.Damaged += other.Damaged
	s.Newer += other.Newer
}

func (t *RuleTotal) add(u *RuleTotal) {
	t.Requests += u.Requests
	t.Chars += u.Chars
	t.Results += u.Results
}

// entry and groupIn copy a new key: a row's strings are views of a buffer
// that is about to be used again.
func entry[T any](m map[string]*T, name string) *T {
	v := m[name]
	if v == nil {
		v = new(T)
		m[strings.Clone(name)] = v
	}
	return v
}

func groupIn(m map[Key]*savings.Figures, key Key) *savings.Figures {
	f := m[key]
	if f == nil {
		f = new(savings.Figures)
		m[Key{key.Day, strings.Clone(key.User), strings.Clone(key.Model)}] = f
	}
	return f
}
