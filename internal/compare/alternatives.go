package compare

import (
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

// An Alternative is the ranking if one assumption is wrong.
type Alternative struct {
	Name string `json:"name"` // of the setting: "leading_write", "routing" or "logged"
	// Condition completes "if ...", and Settings select it.
	Condition string    `json:"reading"`
	Settings  plan.Text `json:"settings"`
	Cheapest  string    `json:"cheapest"`
	// Costs holds the total of each ranked variant, by name.
	Costs map[string]summary.USD `json:"cost_usd"`
	// Matters says that it changes the cheapest variant, or moves the saving by a tenth.
	Matters bool `json:"-"`
}

// Saving returns how much less than the baseline a ranked variant costs.
func (a Alternative) Saving(name string) summary.USD { return a.Costs[run.Baseline] - a.Costs[name] }

// priceAlternatives ranks the variants, which start with the baseline, under each
// alternative that moves the cost of one.
func priceAlternatives(ctx context.Context, trials *run.Trials[*observer], variants []*Variant) ([]Alternative, error) {
	variants = slices.DeleteFunc(slices.Clone(variants), func(v *Variant) bool { return v.Unchanged })
	if len(variants) < 2 {
		return nil, nil
	}
	changes := make([]plan.Change, len(variants))
	for i, v := range variants {
		changes[i] = v.change
	}
	others, err := trials.IfWrong(ctx, changes...)
	if err != nil {
		return nil, err
	}
	withoutLuck, err := withoutCarryOver(ctx, trials, variants)
	if err != nil {
		return nil, err
	}
	all := []Alternative{withoutLuck}
	for _, other := range others {
		a := Alternative{Name: other.Assumption.Name, Condition: other.Assumption.Reading, Settings: other.Change.Text()}
		a.Costs = costs(variants)
		for i, trial := range other.Trials {
			if trial.Err != nil {
				return nil, run.InVariant(variants[i].Label, trial.Err)
			}
			a.Costs[variants[i].Name] = trial.Cost.Total
		}
		all = append(all, a)
	}
	for i := range all {
		all[i].rank(variants)
	}
	return slices.DeleteFunc(all, func(a Alternative) bool {
		return !slices.ContainsFunc(variants, func(v *Variant) bool { return a.Costs[v.Name] != v.Cost.Total })
	}), nil
}

// withoutCarryOver prices a move to another model without the luck that the log had
// on its own. The baseline keeps its bill, and so does any request that does not move.
func withoutCarryOver(ctx context.Context, trials *run.Trials[*observer], variants []*Variant) (Alternative, error) {
	blind := plan.Logged.To(plan.Ignore)
	a := Alternative{
		Name: plan.Logged.Name, Condition: "the misses and hits that the rules do not explain stay with the old model",
		Settings: blind.Text(), Costs: costs(variants),
	}
	var moved []*Variant
	var changes []plan.Change
	for _, v := range variants {
		if v.Logged.Followed && altered(variants[0], v).Has(edit.Model) {
			moved, changes = append(moved, v), append(changes, v.change.With(blind))
		}
	}
	done, err := trials.Run(ctx, changes...)
	for i, trial := range done {
		if trial.Err != nil {
			return a, run.InVariant(moved[i].Label, trial.Err)
		}
		a.Costs[moved[i].Name] = trial.Cost.Total + (trial.Logged.InputUSD - trial.Logged.ForecastInputUSD)
	}
	return a, err
}

func costs(variants []*Variant) map[string]summary.USD {
	byName := map[string]summary.USD{}
	for _, v := range variants {
		byName[v.Name] = v.Cost.Total
	}
	return byName
}

// rank finds the cheapest variant. That of the first ranking keeps its place in a tie.
func (a *Alternative) rank(variants []*Variant) {
	best := slices.MinFunc(variants, byCost)
	a.Cheapest = best.Name
	for _, v := range variants {
		if a.Costs[v.Name] < a.Costs[a.Cheapest] {
			a.Cheapest = v.Name
		}
	}
	saving := -best.Delta.Cost
	a.Matters = a.Cheapest != best.Name || abs(a.Saving(best.Name)-saving) > saving/10
}

func abs(usd summary.USD) summary.USD { return max(usd, -usd) }
