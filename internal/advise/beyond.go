package advise

import (
	"context"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// This file prices what lies beyond the advice: misses that no edit can undo, setups
// that the user has not allowed, and other models.

// worthTelling is the least share of the input cost that is reported without being advised.
const worthTelling = 0.05

// unfixed returns the notable causes that explain has no edit for, and those that hide one of them.
func unfixed(report *explain.Report, advised *summary.Summary) (misses []Miss) {
	for _, f := range report.Findings {
		lost := f.Avoidable
		// OpenAI's own misses are a few percent of requests. Far more have another cause.
		if f.Cause == explain.ProviderMiss && f.Change != explain.RoundedDown && 5*f.Requests > advised.Requests.Replayed {
			lost, f.Fix = f.Cost, "That is far more than OpenAI's usual few percent. Check whether a gateway changes the requests, "+
				"or spreads them over organizations, regions or deployments; if not, ask OpenAI."
		}
		blocked := f.Blocked && len(f.Fixes) > 0
		if blocked {
			f.Fix = strings.Join(append([]string{f.Fix}, f.Caveats...), " ")
		}
		if (len(f.Fixes) == 0 || blocked) && f.Cause != explain.Compacted && lost > worthTelling*advised.Cost.Input {
			misses = append(misses, missOf(&f))
		}
	}
	return misses
}

func missOf(f *explain.Finding) Miss {
	return Miss{f.Cause, f.Change, f.Path, f.Total, f.Example, f.Fix}
}

// instead returns the advice with each class's cheapest wanted trial in place of its
// own setups, and the classes that have one.
func (a *advisor) instead(allowed requirement, wanted func(*family, *trial) bool) (plan.Change, []*family) {
	best := map[*class]setup{}
	moved := keep(a.searched, func(f *family) bool {
		trials := keep(f.advisable(f.trials, allowed), func(t *trial) bool { return wanted(f, t) })
		if len(trials) > 0 {
			best[f.class] = simplest(trials, always, tolerance).setup
		}
		return len(trials) > 0
	})
	staying := keep(a.families, func(f *family) bool { return len(best[f.class]) == 0 })
	return atStage(staying, stages-1).With(changeOf(moved, func(f *family) setup { return best[f.class] })), moved
}

// priceWithheld says what more could be saved by merging keys, or on the Responses API.
// The engine takes a marker's own 12h on Chat, and the prewarm edit sends a real
// request there. Both are billed for input as on Responses.
func (a *advisor) priceWithheld(ctx context.Context, r *Result) error {
	for i, name := range []string{NeedsMergedKeys, NeedsResponses} {
		needed := requirement(1) << i
		change, moved := a.instead(a.allowed|needed, func(f *family, t *trial) bool {
			return f.requires(t.setup)&^a.allowed == needed && t.beats(simplest(f.advisable(f.trials, a.allowed), always, 0).bill)
		})
		if len(moved) == 0 {
			continue
		}
		outcomes, err := a.replays.Run(ctx, change)
		if err != nil {
			return err
		}
		if o := outcomes[0]; o.Err == nil && r.Advised.Cost.Total-o.Cost.Total > worthTelling*r.Advised.Cost.Input {
			r.Withheld = append(r.Withheld, Withheld{name, r.Advised.Cost.Total - o.Cost.Total})
		}
	}
	return nil
}

// priceModels says what each considered model would cost, where the advice does not tell
// all: it was not chosen, or its cost rests on the bill's unexplained misses.
func (a *advisor) priceModels(ctx context.Context, r *Result) error {
	for _, model := range a.Models {
		move := edit.ToModel(model)
		change, moved := a.instead(a.allowed, func(_ *family, t *trial) bool { return t.setup.Has(move) })
		if len(moved) == 0 {
			if slices.ContainsFunc(a.classes, func(c *class) bool { return c.model != model }) {
				r.Notes = append(r.Notes, summary.Notef("%s is not advised, since it would refuse some of the requests.", model.Name))
			}
			continue
		}
		chosen := keep(a.families, func(f *family) bool { return f.at(stages - 1).Has(move) })
		if len(chosen) > 0 {
			change, moved = r.change, chosen
		}
		changes := []plan.Change{{}, change, change}
		if r.Current.Logged.Followed {
			changes[2] = change.With(plan.Logged.To(plan.Ignore))
		}
		outcomes, err := a.replays.Run(ctx, changes...)
		if err != nil {
			return err
		}
		var today, followed, blind bill
		for _, f := range moved {
			today.merge(f.in(outcomes[0]))
			followed.merge(f.in(outcomes[1]))
			blind.merge(f.in(outcomes[2]))
		}
		cost := func(b *bill) string { return units.USD(b.cost(always)) }
		switch gap := blind.saves(&followed, always); {
		case followed.served != today.served:
			r.Notes = append(r.Notes, summary.Notef("%s is not advised, since it would refuse some of the requests.", model.Name))
		case max(gap, -gap) > tolerance*followed.cost(always):
			r.Notes = append(r.Notes, summary.Notef("On %s, requests that cost %s today with their output would cost %s if the bill's "+
				"unexplained misses and hits carry over, and %s if they do not.", model.Name, cost(&today), cost(&followed), cost(&blind)))
		case len(chosen) == 0:
			r.Notes = append(r.Notes, summary.Notef("On %s, requests that cost %s today with their output would cost %s.",
				model.Name, cost(&today), cost(&followed)))
		}
	}
	return nil
}
