// Package pool lends the buffers that hold bodies, within a memory budget.
//
// A buffer belongs to whoever took it, until Put. Nothing may refer to its
// bytes after that: the next request, perhaps another user's, overwrites them.
package pool

import (
	"math/bits"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

const (
	smallest = 4 << 10
	// reserve bytes of free buffers outlast the pauses between an agent's turns.
	reserve = 8 << 20
	// A free buffer goes after this many calls to Trim.
	surplusAge, reserveAge = 2, 120
)

// Pool is safe for concurrent use. Unlike a sync.Pool it hands out the buffer
// that is warmest in the CPU's cache, and shrinks without waiting for garbage.
type Pool struct {
	budget int

	mu         sync.Mutex
	lent, idle int // bytes
	free       [bits.UintSize][]spare
	trims      int
	returned   chan struct{} // non-nil while someone waits; closed by Put
}

type spare struct {
	buf   []byte
	since int
}

// New returns a pool with a budget in bytes.
func New(budget int) *Pool { return &Pool{budget: budget} }

// class is the log2 of the capacity that serves n bytes.
func class(n int) int { return bits.Len(uint(max(n, smallest) - 1)) }

// Advance returns a buffer for n bytes that have only been announced, or nil.
// Announcements get half of the budget, so that clients which send nothing
// cannot use it up.
func (p *Pool) Advance(n int) []byte {
	c := class(n)
	p.mu.Lock()
	if p.lent+1<<c > p.budget/2 {
		p.mu.Unlock()
		return nil
	}
	return p.lendAndUnlock(c)
}

// Wait returns a buffer for n bytes once the budget allows, or nil after
// patience. The caller holds own bytes already; if nobody else holds any, it
// is served whatever the budget, since waiting could not help.
func (p *Pool) Wait(n, own int, patience time.Duration) []byte {
	c := class(n)
	var expired <-chan time.Time
	for {
		p.mu.Lock()
		if p.lent+1<<c <= p.budget || p.lent == own {
			return p.lendAndUnlock(c)
		}
		if p.returned == nil {
			p.returned = make(chan struct{})
		}
		returned := p.returned
		p.mu.Unlock()

		if expired == nil {
			expired = time.After(patience)
		}
		select {
		case <-returned:
		case <-expired:
			return nil
		}
	}
}

func (p *Pool) lendAndUnlock(c int) []byte {
	p.lent += 1 << c
	last := len(p.free[c]) - 1
	if last < 0 {
		p.mu.Unlock()
		return make([]byte, 0, 1<<c)
	}
	buf := p.free[c][last].buf
	p.free[c] = slices.Delete(p.free[c], last, last+1)
	p.idle -= 1 << c
	p.mu.Unlock()
	return buf
}

// Put takes back a buffer, or ignores nil.
func (p *Pool) Put(buf []byte) {
	if buf == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent -= cap(buf)
	if p.lent+p.idle+cap(buf) <= p.budget {
		c := class(cap(buf))
		p.free[c] = append(p.free[c], spare{buf[:0], p.trims})
		p.idle += cap(buf)
	}
	if p.returned != nil {
		close(p.returned)
		p.returned = nil
	}
}

// Move copies a buffer's bytes to a larger one, takes the old one back and
// returns the new.
func (p *Pool) Move(to, from []byte) []byte {
	to = append(to, from...)
	p.Put(from)
	return to
}

// Lent is the capacity of all buffers that are out.
func (p *Pool) Lent() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lent
}

// Trim drops the buffers that have lain unused. Call it once a second.
func (p *Pool) Trim() {
	p.mu.Lock()
	p.trims++
	before := p.idle
	for c := len(p.free) - 1; c >= 0; c-- {
		p.free[c] = slices.DeleteFunc(p.free[c], func(s spare) bool {
			age := p.trims - s.since
			unused := age >= reserveAge || age >= surplusAge && p.idle > reserve
			if unused {
				p.idle -= cap(s.buf)
			}
			return unused
		})
	}
	dropped := before - p.idle
	p.mu.Unlock()

	// The proxy makes so little garbage that no collection would come by itself.
	if dropped >= reserve/2 {
		debug.FreeOSMemory()
	}
}
