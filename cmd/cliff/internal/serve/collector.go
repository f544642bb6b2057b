package serve

import (
	"runtime"
	"runtime/debug"
)

// settleHeap returns the start's garbage, which is most of an idle proxy's heap,
// and lets the heap reach about 32 MB before the collector runs again. After a
// restart every session is read anew, and that is the worst moment to collect.
func settleHeap() {
	debug.FreeOSMemory()
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
