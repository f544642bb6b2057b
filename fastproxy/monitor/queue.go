package monitor

import (
	"slices"
	"sync"
	"time"

	"cliffproxy/fastproxy"
)

const (
	recordAfter = 100 * time.Millisecond
	// The request that makes this many events wait has them recorded at once.
	maxWaiting = 256
)

// queue has events recorded in batches. On a busy machine a client gets its
// reply only when the proxy leaves the processor, and one event alone finds
// none of the counters in the cache.
type queue struct {
	record func(*fastproxy.Event)
	timer  *time.Timer

	mu      sync.Mutex
	waiting []fastproxy.Event

	draining sync.Mutex
	batch    []fastproxy.Event
}

func newQueue(record func(*fastproxy.Event)) *queue {
	q := &queue{record: record}
	q.timer = time.AfterFunc(time.Hour, q.drain)
	q.timer.Stop()
	return q
}

func (q *queue) add(e *fastproxy.Event) {
	q.mu.Lock()
	q.waiting = append(q.waiting, *e)
	n := len(q.waiting)
	q.waiting[n-1].Recoveries = slices.Clone(e.Recoveries)
	q.mu.Unlock()

	if n == 1 {
		q.timer.Reset(recordAfter)
	} else if n >= maxWaiting {
		q.drain()
	}
}

// drain returns when all the events that were added before it are recorded.
func (q *queue) drain() {
	q.draining.Lock()
	defer q.draining.Unlock()
	q.mu.Lock()
	q.batch, q.waiting = q.waiting, q.batch[:0]
	q.mu.Unlock()
	for i := range q.batch {
		q.record(&q.batch[i])
	}
	clear(q.batch)
}
