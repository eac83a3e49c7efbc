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
	edits := lessContext(a.contexts)
	changes := make([]plan.Change, len(edits))
	for i, e := range edits {
		changes[i] = a.prices.With(r.change).With(plan.Parts(edit.Part{Edits: []edit.Edit{e}}))
	}
	outcomes, err := run.NewTrials(a.log, run.Unobserved).Run(ctx, changes...)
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
			Setting: edits[i].Definition().Name, Value: edits[i].Value(),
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

// lessContext returns a few round settings of each edit, below what the log's conversations reach.
func lessContext(c edit.Contexts) (edits []edit.Edit) {
	const k = 1000
	// A compaction must leave room to work in.
	least := max(20*k, 2*c.Compactions.After)
	for _, limit := range below(c.Compactions.Before, c.LongestPrompt, 3, 20*k, 30*k, 50*k, 100*k, 150*k, 250*k) {
		if limit >= least {
			edits = append(edits, edit.CompactAt(limit, 0))
		}
	}
	for _, n := range below(c.Window, c.MostTurns/2, 2, 2, 4, 8, 16, 32) {
		edits = append(edits, edit.Window(n, max(n, 8)))
	}
	for _, n := range below(c.Results, c.MostResults/2, 2, 2, 4, 8, 16, 32) {
		edits = append(edits, edit.Prune(n, max(n, 8)))
	}
	for _, tokens := range below(0, c.LongestResult, 2, 500, 1*k, 2*k, 4*k) {
		edits = append(edits, edit.Clip(tokens))
	}
	return edits
}

// below returns the n largest settings that are well under the client's own or, if it has
// none, under the most that the log reaches. They are given in rising order, and returned in falling.
func below(own, most, n int, settings ...int) []int {
	if own > 0 {
		most = own
	}
	settings = keep(settings, func(s int) bool { return 10*s <= 9*most })
	slices.Reverse(settings)
	return settings[:min(len(settings), n)]
}
