package history_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/history"
)

// workloads return a function that resolves one more request.
var workloads = map[string]func(h *history.Resolver) func(){
	"trace": func(h *history.Resolver) func() {
		r, n := trace(5000, make([]uint64, 10)...), uint64(0)
		return func() {
			n++
			r.Trace.IDs[1], r.Time = n/2, r.Time.Add(300*time.Millisecond)
			h.Resolve(r)
		}
	},
	"200 turns": func(h *history.Resolver) func() {
		whole, r, n := chat(0, 199).Input, request(), 0
		return func() {
			n = n%200 + 1
			if n == 1 {
				whole[1].ID++ // another conversation
			}
			r.Input, r.Time = whole[:2*n], r.Time.Add(time.Second)
			h.Resolve(r)
		}
	},
}

func BenchmarkResolve(b *testing.B) {
	for name, workload := range workloads {
		b.Run(name, func(b *testing.B) {
			next := workload(history.New(history.Options{Catalog: catalog.Default()}))
			for b.Loop() {
				next()
			}
		})
	}
}

func TestResolveDoesNotAllocate(t *testing.T) {
	for name, workload := range workloads {
		next := workload(history.New(history.Options{Catalog: catalog.Default()}))
		assert.Zero(t, testing.AllocsPerRun(2000, next), name)
	}
}
