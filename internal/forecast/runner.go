package forecast

import (
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/summary"
)

const (
	// atOnce bounds the caches that are in memory together.
	atOnce = 8
	// progressSteps is the total that progress is reported against.
	progressSteps = 1000
)

// A runner replays variants a few at a time, and reports progress.
type runner struct {
	progress func(done, total int64) // may be nil
	done     float64                 // share of all the work
}

// run is [run.Log.Run] for variants that all have observers. By its end, the
// share upTo of the work is done.
func (r *runner) run(ctx context.Context, log *run.Log, variants []run.Variant, upTo float64) ([]*summary.Summary, error) {
	var summaries []*summary.Summary
	each := max(0, upTo-r.done) / float64(max(1, len(variants)))
	for batch := range slices.Chunk(slices.Clone(variants), atOnce) {
		share := each * float64(len(batch))
		if r.progress != nil {
			batch[0].Observe = run.Observers(batch[0].Observe, r.follow(log.Facts(), share))
		}
		more, err := log.Run(ctx, batch...)
		if err != nil {
			return nil, err
		}
		summaries, r.done = append(summaries, more...), r.done+share
	}
	return summaries, nil
}

// follow returns an observer that reports a pass as a share of the work.
func (r *runner) follow(facts store.Facts, share float64) func(*run.Call) error {
	shown, span := int64(0), float64(max(1, facts.Last-facts.First))
	return func(c *run.Call) error {
		passed := min(1, float64(c.Request.Time-facts.First)/span)
		if step := int64(progressSteps * (r.done + share*passed)); step > shown {
			shown = step
			r.progress(step, progressSteps)
		}
		return nil
	}
}
