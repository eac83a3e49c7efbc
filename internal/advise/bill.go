package advise

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

// A bill is what one family costs under one setup.
type bill struct {
	schedule *schedule
	spells   [spells]billing.Sum // input and output
	input    billing.Sum
	// served counts the requests that were replayed, and warming those that an edit added to warm the cache.
	served, warming int
}

func (b *bill) observe(c *run.Call) {
	cost := &c.Result.Cost
	b.spells[b.schedule.spell(c.Request.Time)].Add(cost.Input() + cost.Output)
	b.input.Add(cost.Input())
	if warms(c.Request) {
		b.warming++
	} else {
		b.served++
	}
}

// cost returns the dollars, for input and output, of some spells.
func (b *bill) cost(p part) float64 {
	var sum billing.Sum
	for i, spell := range b.spells {
		if p>>i&1 == 1 {
			sum = sum.Plus(spell)
		}
	}
	return sum.USD()
}

// saves returns how much less b is than another bill.
func (b *bill) saves(other *bill, p part) float64 { return other.cost(p) - b.cost(p) }

// beats reports whether b is cheaper than another bill for the same requests.
// A setup under which some are rejected or cannot be priced only looks cheap.
func (b *bill) beats(other *bill) bool {
	return b.served == other.served && b.saves(other, whole) > 0 && b.input.USD() <= other.input.USD()
}

// maxParallel bounds the caches that are held at once.
const maxParallel = 12

// replayEach replays n variants, which it has made as they are needed. The summary
// is nil for one whose edits refuse the traffic, as too many tools for a union.
func replayEach(ctx context.Context, log *run.Log, n int, variant func(i int) run.Variant) ([]*summary.Summary, error) {
	summaries := make([]*summary.Summary, n)
	pending := make([]int, n)
	for i := range pending {
		pending[i] = i
	}
	for len(pending) > 0 {
		variants := make([]run.Variant, min(len(pending), maxParallel))
		for i := range variants {
			variants[i] = variant(pending[i])
			variants[i].Name = strconv.Itoa(pending[i])
		}
		done, err := log.Run(ctx, variants...)
		if refused, ok := errors.AsType[*run.VariantError](err); ok && ctx.Err() == nil {
			pending = slices.DeleteFunc(pending, func(i int) bool { return strconv.Itoa(i) == refused.Name })
		} else if err != nil {
			return nil, err
		}
		for i, s := range done {
			summaries[pending[i]] = s
		}
		pending = pending[len(done):]
	}
	return summaries, nil
}
