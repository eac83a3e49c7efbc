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

// A ledger is one replay of the whole log, by group.
type ledger struct {
	bills []*bill
	// examples holds each group's first request, with the labels that all its requests
	// have. It is kept only for today's replay.
	examples []*prompt.Request
}

// An outcome is a change's ledger and summary.
type outcome = run.Trial[*ledger]

func (a *advisor) newLedger(change plan.Change) *ledger {
	l := new(ledger)
	for _, c := range a.classes {
		for range len(c.apps) + 1 {
			l.bills = append(l.bills, newBill(&c.schedule, change))
		}
	}
	if change.IsZero() {
		l.examples = make([]*prompt.Request, len(l.bills))
	}
	return l
}

// Observe counts a call in its group.
func (l *ledger) Observe(c *run.Call) error {
	group, ok := groupOf(c)
	if !ok {
		return nil
	}
	if l.examples != nil {
		l.examples[group] = inCommon(l.examples[group], c.Request)
	}
	return l.bills[group].Observe(c)
}

// inCommon takes from an example the labels that r lacks. With no example yet, it makes one of r.
func inCommon(example, r *prompt.Request) *prompt.Request {
	if example == nil {
		example = &prompt.Request{Source: r.Source, Labels: slices.Clone(r.Labels)}
	}
	example.Labels = slices.DeleteFunc(example.Labels, func(l prompt.Label) bool {
		return l.Name == groupLabel || r.Label(l.Name) != l.Value
	})
	return example
}

// in returns the family's bill in an outcome. It is empty if the change could not be replayed.
func (f *family) in(o *outcome) *bill {
	sum := new(bill)
	for _, group := range f.groups {
		if o.Err == nil {
			sum.merge(o.Observer.bills[f.firstGroup+group])
		}
	}
	return sum
}

// changeOf returns the change that gives each family a setup.
func changeOf(families []*family, setupOf func(*family) setup) plan.Change {
	var parts []edit.Part
	for _, f := range families {
		if s := setupOf(f); len(s) > 0 {
			parts = append(parts, edit.Part{Only: f.only(), Edits: s})
		}
	}
	return plan.Parts(parts...)
}

func atStage(families []*family, stage int) plan.Change {
	return changeOf(families, func(f *family) setup { return f.at(stage) })
}

// findFamilies searches each class as a whole and each of its applications alone, and
// keeps apart only those that gain by it.
func (a *advisor) findFamilies(ctx context.Context) error {
	var wholes, apps []*family
	for _, c := range a.classes {
		whole := &family{class: c}
		var own []*family
		for group := range len(c.apps) + 1 {
			whole.groups = append(whole.groups, group)
			own = append(own, &family{class: c, groups: []int{group}})
		}
		wholes = append(wholes, whole)
		own = keep(own, func(f *family) bool {
			return slices.ContainsFunc(c.requests, func(r sampled) bool { return r.group == f.groups[0] })
		})
		if len(own) > 1 {
			apps = append(apps, own...)
		}
	}
	all := slices.Concat(wholes, apps)
	for i, f := range all {
		a.progress(i, len(all))
		if err := a.search(ctx, f); err != nil {
			return err
		}
	}
	a.progress(len(all), len(all))
	a.searched = wholes
	together, err := a.choose(ctx, wholes)
	if err != nil {
		return err
	}
	apart, err := a.choose(ctx, apps)
	if err != nil {
		return err
	}
	for _, whole := range wholes {
		a.families = append(a.families,
			split(whole, keep(apps, func(f *family) bool { return f.class == whole.class }), together, apart)...)
	}
	return nil
}

// choose replays the families' finalists on the whole log, side by side, and picks their
// setups. It returns the outcome in which each has its last.
func (a *advisor) choose(ctx context.Context, families []*family) (map[*family]*outcome, error) {
	changes := []plan.Change{{}}
	for n := 0; slices.ContainsFunc(families, func(f *family) bool { return n < len(f.finalists) }); n++ {
		left := keep(families, func(f *family) bool { return n < len(f.finalists) })
		changes = append(changes, changeOf(left, func(f *family) setup { return f.finalists[n] }))
	}
	outcomes, err := a.replays.Run(ctx, changes...)
	if err != nil {
		return nil, err
	}
	last := map[*family]*outcome{}
	for _, f := range families {
		var trials []*trial
		for n, s := range append([]setup{{}}, f.finalists...) {
			trials = append(trials, &trial{s, f.in(outcomes[n])})
		}
		last[f] = outcomes[slices.Index(trials, f.pick(trials, a.allowed))]
	}
	return last, nil
}

// pick sets the family's setups and returns the best trial. The first trial is today's.
func (f *family) pick(trials []*trial, allowed requirement) *trial {
	today := trials[0]
	trials = f.advisable(keep(trials, func(t *trial) bool { return t == today || t.beats(today.bill) }), allowed)
	// One of these alone can lose by chance, as when it holds the write that the others read.
	holds := func(t *trial) bool {
		return !f.schedule.holdsOut() || t.saves(today.bill, heldOut) >= 0 || t.saves(today.bill, lastThird) >= 0
	}
	if t := simplest(trials, always, tolerance); !holds(t) && !t.setup.Alters(content) {
		f.notes = append(f.notes, summary.MinorNotef("Dropped %s: it saves %s over the log, but costs more than today "+
			"on the held-out requests and in the last third.", plan.Edits(t.setup...), units.USD(t.saves(today.bill, always))))
	}
	tracks := f.tracks(keep(trials, holds), allowed)
	best := simplest(tracks[1], always, tolerance)
	f.chosen[1] = best.setup
	if f.altersContent(best.setup) {
		f.chosen[1], f.chosen[2] = simplest(tracks[0], always, tolerance).setup, best.setup
	}
	return best
}

// split returns a class as one family, unless an application gains notably by a setup of
// its own. Applications that then have the same setups are one family.
func split(whole *family, apps []*family, together, apart map[*family]*outcome) []*family {
	const notable = 2 * tolerance
	gains := func(f *family) bool {
		return f.in(apart[f]).saves(f.in(together[whole]), always) > notable*whole.in(together[whole]).input()
	}
	if !slices.ContainsFunc(apps, gains) {
		return []*family{whole}
	}
	var families []*family
	for _, group := range whole.groups {
		if together[whole].Observer.bills[whole.firstGroup+group].served == 0 {
			continue // every request belongs to an application
		}
		chosen := whole
		if i := slices.IndexFunc(apps, func(f *family) bool { return f.groups[0] == group }); i >= 0 {
			f := apps[i]
			own, common := &trial{f.at(stages - 1), f.in(apart[f])}, &trial{whole.at(stages - 1), f.in(together[whole])}
			if gains(f) || effort(own.setup) < effort(common.setup) && simplest([]*trial{common, own}, always, tolerance) == own {
				chosen = f
			}
		}
		alike := func(f *family) bool { return slices.EqualFunc(f.chosen[:], chosen.chosen[:], sameSetup) }
		if !slices.ContainsFunc(families, alike) {
			families = append(families, new(*chosen))
			families[len(families)-1].groups = nil
		}
		f := families[slices.IndexFunc(families, alike)]
		f.groups = append(f.groups, group)
	}
	return families
}

// confirmTogether replays the stages, with the families' setups together. Families can share a
// prefix, so a setup that saved by itself may not beside another's; then it is dropped.
func (a *advisor) confirmTogether(ctx context.Context) ([]plan.Change, []*outcome, error) {
	for {
		changes := make([]plan.Change, stages)
		for stage := range changes {
			changes[stage] = atStage(a.families, stage)
		}
		outcomes, err := a.replays.Run(ctx, changes...)
		if err != nil {
			return nil, nil, err
		}
		weakest := a.weakest(outcomes)
		if weakest == nil {
			return changes, outcomes, nil
		}
		*weakest = nil
	}
}

// weakest returns the setup that saves least in a stage where not all is well, or nil.
func (a *advisor) weakest(outcomes []*outcome) *setup {
	for stage := 1; stage < stages; stage++ {
		before, after := outcomes[stage-1], outcomes[stage]
		var weakest *family
		saving := func(f *family) float64 { return float64(f.in(after).saves(f.in(before), always)) }
		for _, f := range keep(a.families, func(f *family) bool { return len(f.chosen[stage]) > 0 }) {
			if !f.in(after).beats(f.in(before)) {
				return &f.chosen[stage]
			}
			if weakest == nil || saving(f) < saving(weakest) {
				weakest = f
			}
		}
		if weakest != nil && (after.Cost.Total >= before.Cost.Total || after.Cost.Input > before.Cost.Input) {
			return &weakest.chosen[stage]
		}
	}
	return nil
}
