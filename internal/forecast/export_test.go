package forecast

import (
	"context"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
)

// RequestsByHour returns the requests in each block of a log's first day.
func RequestsByHour(ctx context.Context, log *run.Log) map[int]int {
	seen := newBlockTotals(window{start: log.Facts().First, span: units.Day, blocks: 24})
	if _, err := log.Run(ctx, run.Variant{Observe: seen.Observe}); err != nil {
		panic(err)
	}
	requests := map[int]int{}
	for block, total := range seen.blocks.All() {
		requests[block] = total.Figures().Requests.Replayed
	}
	return requests
}
