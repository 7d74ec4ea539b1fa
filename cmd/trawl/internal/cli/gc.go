package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how far the heap may grow between collections, or by half if that is
// more. A crawl's live heap is a few megabytes, so the default of doubling would
// collect every few hundred pages; and a higher GOGC would multiply large heaps too.
const headroom = 64 << 20

// tuneGC sets the collector's pace now, and again after each collection.
func tuneGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(50, 100*headroom/max(live[0].Value.Uint64(), 4<<20))))
	runtime.AddCleanup(new(*int), func(struct{}) { tuneGC() }, struct{}{})
}
