package ledger

import (
	"cmp"
	"slices"
	"time"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/compare"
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

// Field returns the field that has this name in JSON, or nil.
func (k *Key) Field(name string) *string {
	switch name {
	case "day":
		return &k.Day
	case "user":
		return &k.User
	case "model":
		return &k.Model
	case "session":
		return &k.Session
	case "upstream":
		return &k.Upstream
	}
	return nil
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Day, other.Day), cmp.Compare(k.User, other.User), cmp.Compare(k.Model, other.Model),
		cmp.Compare(k.Session, other.Session), cmp.Compare(k.Upstream, other.Upstream))
}

// RuleTotal is what one rule did.
type RuleTotal struct {
	Requests int `json:"requests"`
	Chars    int `json:"chars,omitempty"`
	// Results is the count of tool results that cc-reducer-proxy keeps instead.
	Results int `json:"results,omitempty"`
}

func (t *RuleTotal) add(other RuleTotal) {
	t.Requests += other.Requests
	t.Chars += other.Chars
	t.Results += other.Results
}

// cell is the sum of the rows that share a key.
type cell struct {
	Key Key
	// First and Last are the times of its earliest and its latest row.
	First, Last time.Time
	Figures     savings.Figures
	// AssumedUSD is what budgets were charged beyond the bill.
	AssumedUSD float64
	// Imported counts the rows in cc-reducer-proxy's format, which have no usage.
	Imported      int
	Rules         map[string]*RuleTotal
	Cuts, Reasons map[string]int
	Failures      map[sessionError]int
	// Sessions holds those that take part in the comparison.
	Sessions map[string]*compare.Session
}

type sessionError struct{ Session, Error string }

func newCell(key Key) *cell {
	return &cell{
		Key: key, Rules: map[string]*RuleTotal{}, Cuts: map[string]int{}, Reasons: map[string]int{},
		Failures: map[sessionError]int{}, Sessions: map[string]*compare.Session{},
	}
}

func (c *cell) cover(first, last time.Time) {
	if c.First.IsZero() || first.Before(c.First) {
		c.First = first
	}
	if last.After(c.Last) {
		c.Last = last
	}
}

func (c *cell) addRow(r *row) {
	imported := r.Version == 0
	if imported {
		c.Imported++
		r.importReducer()
	}
	r.Requests = 1
	r.CountHeldOut(r.Holdout.Group, fastproxy.Outcome(r.Outcome))
	c.cover(r.Time.Time, r.Time.Time)
	c.Figures.Add(&r.Figures)
	c.AssumedUSD += r.AssumedUSD
	for _, rule := range r.Rules {
		switch {
		case rule.count == 0:
		case imported:
			entry(c.Rules, rule.name).add(RuleTotal{Requests: 1, Results: rule.count})
		default:
			entry(c.Rules, rule.name).add(RuleTotal{Requests: 1, Chars: rule.count})
		}
	}
	if r.Cut != "" {
		c.Cuts[r.Cut]++
	}
	if r.Reason != "" {
		c.Reasons[r.Reason]++
	}
	if r.Error != "" {
		c.Failures[sessionError{r.Session, r.Error}]++
	}
}

// addTotals adds all of another cell that does not go by session.
func (c *cell) addTotals(other *cell) {
	c.cover(other.First, other.Last)
	c.Figures.Add(&other.Figures)
	c.AssumedUSD += other.AssumedUSD
	c.Imported += other.Imported
	for name, total := range other.Rules {
		entry(c.Rules, name).add(*total)
	}
	addCounts(c.Cuts, other.Cuts)
	addCounts(c.Reasons, other.Reasons)
}

func addCounts[K comparable](sums, counts map[K]int) {
	for key, n := range counts {
		sums[key] += n
	}
}

// Summary is the sum of the rows that a query asks for.
type Summary struct {
	// Rows counts the rows that were looked at, in the period or not.
	Rows int
	// Damaged counts the lines that are no row; Newer those of a later format.
	Damaged, Newer int
	// FirstDamage says where the first damaged line is, and what is wrong with it.
	FirstDamage string

	query            Query
	byDay, bySession bool
	cells            map[Key]*cell
	// models lists the names that each user's cells have.
	models map[string][]string
	// day is the name of the last day that was asked for, and dayPeriod its bounds.
	day       string
	dayPeriod Period
}

// NewSummary returns an empty summary.
func NewSummary(q Query) *Summary {
	return &Summary{
		query: q, byDay: slices.Contains(q.By, "day"), bySession: slices.Contains(q.By, "session"),
		cells: map[Key]*cell{}, models: map[string][]string{},
	}
}

func (s *Summary) addRow(r *row) {
	if !s.query.holds(r.Time.Time) || !s.wants(r.User) {
		return
	}
	c := s.cellFor(Key{User: r.User, Model: r.Model, Session: r.Session, Upstream: r.Upstream}, r.Time.Time)
	c.addRow(r)
	if s.query.Compare && r.Holdout.Group != "" {
		entry(c.Sessions, r.Session).AddRequest(r.Holdout, &r.Figures)
	}
}

// addCells adds cells that hold no session in their keys. If the query
// would tell apart the rows of any one, it adds none and returns false.
func (s *Summary) addCells(cells []*cell) bool {
	cells = slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool { return !s.wants(c.Key.User) || !s.query.overlaps(c.First, c.Last) })
	if slices.ContainsFunc(cells, s.splits) {
		return false
	}
	for _, c := range cells {
		s.addCell(c)
	}
	return true
}

func (s *Summary) addCell(c *cell) {
	sum := s.cellFor(c.Key, c.First)
	sum.addTotals(c)
	addCounts(sum.Failures, c.Failures)
	if s.query.Compare {
		for name, session := range c.Sessions {
			entry(sum.Sessions, name).Add(session)
		}
	}
}

func (s *Summary) splits(c *cell) bool {
	return s.bySession || !s.query.holds(c.First) || !s.query.holds(c.Last) || s.dayOf(c.First) != s.dayOf(c.Last)
}

func (s *Summary) wants(user string) bool { return s.query.User == "" || s.query.User == user }

func (s *Summary) cellFor(key Key, when time.Time) *cell {
	key.Day = s.dayOf(when)
	if !s.bySession {
		key.Session = ""
	}
	if c := s.cells[key]; c != nil {
		return c
	}
	key.Model = s.admitModel(key.User, key.Model)
	if s.cells[key] == nil {
		s.cells[key] = newCell(key)
	}
	return s.cells[key]
}

// A client names its model as it likes. Past maxModels names, a user's further ones are summed as otherModels.
const (
	maxModels   = 200
	otherModels = "(other)"
)

func (s *Summary) admitModel(user, model string) string {
	known := s.models[user]
	if slices.Contains(known, model) {
		return model
	}
	if len(known) == maxModels {
		return otherModels
	}
	s.models[user] = append(known, model)
	return model
}

// dayOf is empty unless the query goes by day.
func (s *Summary) dayOf(t time.Time) string {
	if s.byDay && (s.day == "" || !s.dayPeriod.holds(t)) {
		zone := s.query.Since.Location()
		s.day = t.In(zone).Format(time.DateOnly)
		s.dayPeriod, _ = parseRange(s.day, zone) // It has just been spelled as a day.
	}
	return s.day
}

// entry returns a map's value for a key, which it adds if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	value := m[key]
	if value == nil {
		value = new(V)
		m[key] = value
	}
	return value
}
