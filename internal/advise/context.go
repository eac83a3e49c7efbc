package advise

import (
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// priceLessContext draws the cost against each way of sending the model less, on top of
// the advice. What that does to its answers is unknown, so none of it is advised.
func (a *advisor) priceLessContext(ctx context.Context, r *Result) error {
	if r.Current.MissingTurns {
		return nil
	}
	changes := make([]plan.Change, len(a.trims))
	for i, e := range a.trims {
		changes[i] = a.prices.With(r.change).With(plan.Parts(edit.Part{Edits: []edit.Edit{e}}))
	}
	outcomes, err := run.NewTrials(a.log.Ungrouped(), run.Unobserved).Run(ctx, changes...)
	if err != nil {
		return err
	}
	advised := r.Advised
	for i, o := range outcomes {
		if o.Err != nil || o.Requests.Rejected > advised.Requests.Rejected || o.Requests.LeftOut > advised.Requests.LeftOut {
			continue
		}
		saving := advised.Cost.Total - o.Cost.Total
		point := ContextPoint{
			Setting: a.trims[i].Definition().Name, Value: a.trims[i].Value(),
			Cost: o.Cost.Total, Saving: saving, BreakEven: units.Ratio(saving, o.Cost.Total),
		}
		// Each compaction is followed by as much more growth as so many requests bring.
		own, made := a.contexts.Compactions, compactions(o.Summary)
		if own.Regrowth != 0 && made > 0 {
			extra := max(0, own.Regrowth) * edit.RegrowthRequests * float64(max(0, made-own.Count))
			point.LoggedWork = new(extra / float64(r.Current.Requests.Replayed))
		}
		r.LessContext = append(r.LessContext, point)
	}
	// A curve is kept whole if any point on it saves notably.
	r.LessContext = keep(r.LessContext, func(p ContextPoint) bool {
		return slices.ContainsFunc(r.LessContext, func(q ContextPoint) bool {
			return q.Setting == p.Setting && q.Saving > worthTelling*advised.Cost.Input
		})
	})
	return nil
}

func compactions(s *summary.Summary) int {
	for _, added := range s.Added {
		if added.Kind == prompt.FromCompaction.String() {
			return added.Requests.Replayed
		}
	}
	return 0
}
