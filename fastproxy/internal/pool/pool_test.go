package pool

import (
	"testing"
	"time"
)

func TestTheBudget(t *testing.T) {
	const budget = 1 << 20
	p := New(budget)
	announced := p.Advance(budget / 2)
	if announced == nil || p.Advance(1) != nil {
		t.Fatal("announcements do not get just half of the budget")
	}
	proven := p.Wait(budget/2, 0, 0)
	if proven == nil || p.Wait(1, 0, time.Millisecond) != nil {
		t.Fatal("bodies do not get just the whole budget")
	}

	go p.Put(announced)
	// Once the other has gone, a lone request is served whatever its size.
	if larger := p.Wait(2*budget, cap(proven), time.Minute); cap(larger) != 2*budget {
		t.Fatalf("got %d bytes", cap(larger))
	}
}

func TestUnusedBuffersGo(t *testing.T) {
	p := New(1 << 30)
	var burst [][]byte
	for range 4 * reserve >> 20 {
		burst = append(burst, p.Advance(1<<20))
	}
	for _, buf := range burst {
		p.Put(buf)
	}
	for trims := 1; trims <= reserveAge; trims++ {
		p.Trim()
		if want, due := map[int]int{1: 4 * reserve, surplusAge: reserve, reserveAge: 0}[trims]; due && p.idle != want {
			t.Errorf("after %d trims %d bytes are kept, want %d", trims, p.idle, want)
		}
	}
}
