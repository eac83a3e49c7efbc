package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// By default the heap may double between collections. That collects too often
// while it is small, and doubles the tokenizer's tables, which never change.
const (
	leastGarbage = 15 << 20  // bytes that may be allocated between collections
	fixedTables  = 22 << 20  // bytes of the live heap that earn no more room
	largeHeap    = 48 << 20  // bytes of garbage past which a heap grows by only a quarter
	hugeHeap     = 256 << 20 // bytes of the live heap past which it may double again: each collection is slow
)

// paceCollector sets the room for garbage now and after each collection, unless
// the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const smallestHeap = 4 << 20 // the runtime takes a percentage of at least this
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), smallestHeap)
	debug.SetGCPercent(int(100 * max(leastGarbage, min(live-fixedTables, max(largeHeap, live/4, live-hugeHeap))) / live))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
