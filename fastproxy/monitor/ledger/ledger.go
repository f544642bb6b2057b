package ledger

import (
	"context"
	"sync"
	"time"

	"cliffproxy/fastproxy/monitor/savings"
)

// Ledger reads a ledger across its files. It holds no figures in memory.
type Ledger struct {
	// path is that of the open file. The closed ones lie beside it.
	path string
	// turn lets one sum run at a time, so that a proxy's readers cannot pile up memory. Sums by
	// session take sessionTurn instead: they read all their period's rows, and would hold up the rest.
	turn, sessionTurn sync.Mutex

	stopTending context.CancelFunc
	tending     sync.WaitGroup
}

// Open returns the ledger whose open file is at path. No file need exist.
func Open(path string) *Ledger { return &Ledger{path: path, stopTending: func() {}} }

// Sum reads the rows that a query asks for. It keeps sums of what it has read
// on disk, so that the next query need not read those rows again.
func (l *Ledger) Sum(ctx context.Context, q Query) (*Summary, error) {
	s := NewSummary(q)
	turn := &l.turn
	if s.bySession {
		turn = &l.sessionTurn
	}
	return s, l.eachIndex(turn, func(x *index) error { return x.addTo(ctx, s) })
}

// eachIndex visits the index of each file, and saves what the visit adds to it.
// Two may run at once, as in two proxies, since an index is replaced whole.
func (l *Ledger) eachIndex(turn *sync.Mutex, visit func(*index) error) error {
	turn.Lock()
	defer turn.Unlock()
	return l.eachFile(func(f *file) error {
		x := loadIndex(l.indexPath(f.info), f)
		defer x.save()
		return visit(x)
	})
}

// Spend is the dollars that count against one user's budgets: the bill, and what was assumed beyond it.
type Spend struct{ Today, Month float64 }

// Spend returns the spend of each user who has any this month.
func (l *Ledger) Spend(ctx context.Context, now time.Time) (map[string]Spend, error) {
	month := Period{Since: startOfMonth(now, 0), Until: startOfMonth(now, -1)}
	s, err := l.Sum(ctx, Query{Period: month, By: []string{"day"}})
	if err != nil {
		return nil, err
	}
	spend := map[string]Spend{}
	today := s.dayOf(now)
	for key, c := range s.cells {
		user := spend[key.User]
		usd := c.Figures.Bill().USD + c.AssumedUSD
		user.Month = savings.RoundUSD(user.Month + usd)
		if key.Day == today {
			user.Today = savings.RoundUSD(user.Today + usd)
		}
		spend[key.User] = user
	}
	return spend, nil
}
