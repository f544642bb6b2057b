package pool

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// PaceCollector takes over the pace of the process's garbage collector, unless GOGC sets it.
func PaceCollector() {
	if os.Getenv("GOGC") == "" {
		startPacing.Do(paceCollector)
	}
}

var startPacing sync.Once

// paceCollector sets how much garbage starts the next collection, and runs again after that one. By
// default a small heap is collected several times in one cold request, and a large one may double.
func paceCollector() {
	const (
		leastGarbage = 24 << 20
		leastPercent = 75
		// leastHeap is what the runtime takes the percentage of, where less is live.
		leastHeap = 4 << 20
	)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * leastGarbage / max(live[0].Value.Uint64(), leastHeap)
	debug.SetGCPercent(max(int(percent), leastPercent))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
