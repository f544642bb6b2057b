package live

import (
	"slices"
	"time"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/savings"
	"cliffproxy/fastproxy/quota"
	"cliffproxy/summarize"
)

// maxPoints bounds a session's chart. A longer session gets coarser points.
const maxPoints = 128

// Session is what the views show of one conversation. A subagent is a session
// of its own, with its parent's Session and its own Agent.
type Session struct {
	// ID is unique within one run of the proxy.
	ID      uint64 `json:"id"`
	User    string `json:"user,omitempty"`
	Session string `json:"session"`
	Agent   string `json:"agent,omitempty"`
	Model   string `json:"model"`

	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
	// Outcome and Reason are those of the latest request.
	Outcome fastproxy.Outcome `json:"outcome"`
	Reason  string            `json:"reason,omitempty"`

	// Latest is the newest point, and Budget what it had to fit.
	Latest      Point `json:"latest"`
	Budget      int   `json:"budget"`
	Trims       int   `json:"trims"`
	Compactions int   `json:"compactions"`
	// Outgrown is set while the session works only behind the proxy.
	Outgrown bool `json:"outgrown"`

	// Quota is what the provider last said of the subscription that pays for the session.
	Quota []quota.Window `json:"quota,omitempty"`

	savings.Totals
	Points []Point `json:"points,omitempty"`
}

// Point is the context's size at one request, in tokens.
type Point struct {
	// Time is in milliseconds since 1970.
	Time int64 `json:"t"`
	// Context is the size with the proxy, and Direct the size without it. In
	// shadow mode Direct is what was sent.
	Context int    `json:"context"`
	Direct  int    `json:"direct"`
	Cut     string `json:"cut,omitempty"`
}

// track is a session with what it takes to keep it up to date.
type track struct {
	Session
	version      uint64
	conversation uint64
	// Each point stands for stride requests, and the last for filled of them.
	stride, filled int
}

func (t *track) record(e *fastproxy.Event, f *savings.Figures) {
	t.Seen = e.Start.Add(e.Duration)
	t.Add(f)
	if e.Quota != (quota.Windows{}) {
		// Snapshots share the slice, so it is replaced and never changed.
		t.Quota = slices.DeleteFunc(slices.Clone(e.Quota[:]), func(w quota.Window) bool { return w.Span == "" })
	}
	if outgrown, known := savings.Outgrown(e); known {
		t.Outgrown = outgrown
	}
	p := pointOf(e, f)
	// Clients ask for titles and the like under the session's own id.
	aside := e.Fold.Conversation != t.conversation && e.Fold.Turns == 0 && p.Direct < t.Latest.Direct
	if aside && p.Direct > 0 {
		return
	}
	t.Outcome = e.Outcome
	t.Reason = e.Reason
	if p.Direct == 0 {
		return
	}
	t.conversation = e.Fold.Conversation
	t.Model = e.Model
	t.Latest = p
	t.Budget = e.Fold.Budget
	t.Trims = e.Fold.Trims
	t.Compactions = e.Fold.Compactions
	t.plot(p)
}

func pointOf(e *fastproxy.Event, f *savings.Figures) Point {
	p := Point{Time: e.Start.UnixMilli(), Context: f.Sent.Tokens - f.WouldSave.Tokens, Direct: f.Direct().Tokens - f.ClientCompaction.Tokens}
	if savings.Earns(e) || f.Shadowed() {
		p.Cut = e.Fold.Cut.String()
	}
	return p
}

func (t *track) plot(p Point) {
	if t.filled == t.stride && len(t.Points) == maxPoints {
		for i := range maxPoints / 2 {
			t.Points[i] = Merge(t.Points[2*i], t.Points[2*i+1])
		}
		t.Points = t.Points[:maxPoints/2]
		t.stride *= 2
		t.filled = t.stride
	}
	if t.filled == t.stride {
		t.Points = append(t.Points, p)
		t.filled = 1
		return
	}
	last := &t.Points[len(t.Points)-1]
	*last = Merge(*last, p)
	t.filled++
}

// Merge returns one point that stands for two in a row: the later, marked
// with the greater of their cuts.
func Merge(earlier, later Point) Point {
	if later.Cut == "" || earlier.Cut == summarize.Compaction.String() {
		later.Cut = earlier.Cut
	}
	return later
}

func (t *track) snapshot(withPoints bool) Session {
	s := t.Session
	s.Totals = s.Figures.Totals()
	s.Points = nil
	if withPoints {
		s.Points = slices.Clone(t.Points)
	}
	return s
}
