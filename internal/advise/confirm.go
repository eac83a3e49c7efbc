package advise

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// An outcome is one replay of the whole log, by family.
type outcome struct {
	*summary.Summary
	bills   []*bill
	marks   []marks
	observe func(*run.Call) error
}

func (a *advisor) newOutcome() *outcome {
	o := &outcome{marks: make([]marks, len(a.families))}
	for _, f := range a.families {
		o.bills = append(o.bills, &bill{schedule: &f.schedule})
	}
	o.observe = func(c *run.Call) error {
		if i, ok := a.familyOf(c); ok {
			o.bills[i].observe(c)
			o.marks[i].observe(c)
		}
		return nil
	}
	return o
}

// parts returns a variant's parts that give each family a setup.
func (a *advisor) parts(setupFor func(*family) setup) (parts []plan.Text) {
	for _, f := range a.families {
		if s := setupFor(f); len(s) > 0 && f.only != "" {
			parts = append(parts, plan.Text(s.with(setup{"only": f.only})))
		} else if len(s) > 0 {
			parts = append(parts, plan.Text(s))
		}
	}
	return parts
}

func keyOf(v run.Variant) string { return fmt.Sprintf("%q %q", v.Settings, v.Parts) }

// replay returns the outcome of each variant, or nil if its edits refuse the log.
func (a *advisor) replay(ctx context.Context, variants ...run.Variant) ([]*outcome, error) {
	var fresh []run.Variant
	for _, v := range variants {
		if _, known := a.outcomes[keyOf(v)]; !known {
			fresh, a.outcomes[keyOf(v)] = append(fresh, v), nil
		}
	}
	started := make([]*outcome, len(fresh))
	summaries, err := replayEach(ctx, a.labelled, len(fresh), func(i int) run.Variant {
		v := fresh[i]
		started[i] = a.newOutcome()
		v.Observe = started[i].observe
		return v
	})
	for i, s := range summaries {
		if s != nil {
			started[i].Summary, a.outcomes[keyOf(fresh[i])] = s, started[i]
		}
	}
	outcomes := make([]*outcome, len(variants))
	for i, v := range variants {
		outcomes[i] = a.outcomes[keyOf(v)]
	}
	return outcomes, err
}

// choose replays every family's finalists on the whole log, side by side, and picks its setups.
func (a *advisor) choose(ctx context.Context) error {
	finalists, most := map[*family][]setup{}, 0
	for _, f := range a.families {
		finalists[f] = f.shortlist()
		most = max(most, len(finalists[f]))
	}
	variants := make([]run.Variant, most)
	for n := range variants {
		variants[n].Parts = a.parts(func(f *family) setup {
			if n < len(finalists[f]) {
				return finalists[f][n]
			}
			return nil
		})
	}
	a.progress(0.6)
	outcomes, err := a.replay(ctx, variants...)
	if err != nil {
		return err
	}
	for i, f := range a.families {
		var trials []*trial
		for n, s := range finalists[f] {
			if o := outcomes[n]; o != nil && o.bills[i].beats(f.today) {
				trials = append(trials, &trial{s, o.bills[i]})
			}
		}
		f.pick(trials)
		if err := f.noteResponses(ctx); err != nil {
			return err
		}
	}
	return nil
}

// pick chooses among the finalists that are cheaper than today.
func (f *family) pick(trials []*trial) {
	trials = append(trials, &trial{setup{}, f.today})
	unchecked := simplest(trials, whole, tolerance)
	// One part alone can lose by chance, as when it holds the write that the others read.
	fails := func(t *trial) bool {
		return f.schedule.splits() && t.saves(f.today, heldOut) < 0 && t.saves(f.today, lastThird) < 0
	}
	if fails(unchecked) {
		f.notes = append(f.notes, fmt.Sprintf("Dropped %s: it saves %s over the log, but costs more than today on the held-out requests and in the last third.",
			unchecked.setup, units.USD(unchecked.saves(f.today, whole))))
	}
	tracks := f.tracks(slices.DeleteFunc(trials, fails))
	plain, best := simplest(tracks[0], whole, tolerance), simplest(tracks[1], whole, tolerance)
	if f.plain = plain.setup; f.alters(best.setup) {
		f.altered = best.setup
	} else {
		f.plain = best.setup
	}
}

// The stages of the advice: today, then with the plain setups, then with all.
const stages = 3

func (a *advisor) stages(reading plan.Text) []run.Variant {
	return []run.Variant{
		{Settings: reading},
		{Settings: reading, Parts: a.parts((*family).plainSetup)},
		{Settings: reading, Parts: a.parts((*family).advised)},
	}
}

// at returns the setup that a stage gives the family, if it is a new one.
func (f *family) at(stage int) *setup { return [stages]*setup{nil, &f.plain, &f.altered}[stage] }

// settle replays the chosen setups together. Families can share a prefix, so a
// setup that saved by itself may not beside another's; then it is dropped.
func (a *advisor) settle(ctx context.Context) ([]*outcome, error) {
	for {
		outcomes, err := a.replay(ctx, a.stages(nil)...)
		if err != nil {
			return nil, err
		}
		weakest := a.weakest(outcomes)
		if weakest == nil {
			return outcomes, nil
		}
		*weakest = nil
	}
}

// weakest returns the setup that saves least in a stage where not all is well, or nil.
func (a *advisor) weakest(outcomes []*outcome) *setup {
	for stage := 1; stage < stages; stage++ {
		before, after := outcomes[stage-1], outcomes[stage]
		var weakest *setup
		var least float64
		for i, f := range a.families {
			if len(*f.at(stage)) == 0 {
				continue
			} else if after == nil || !after.bills[i].beats(before.bills[i]) {
				return f.at(stage)
			}
			if saving := after.bills[i].saves(before.bills[i], whole); weakest == nil || saving < least {
				weakest, least = f.at(stage), saving
			}
		}
		if weakest != nil && (after.Cost.Total >= before.Cost.Total || after.Cost.Input > before.Cost.Input) {
			return weakest
		}
	}
	return nil
}

// confirm describes the families and their changes, each priced under the other readings.
func (a *advisor) confirm(ctx context.Context, r *Result) error {
	outcomes, err := a.settle(ctx)
	if err != nil {
		return err
	}
	var doubts []summary.Assumption
	var variants []run.Variant
	for _, o := range outcomes {
		for _, d := range o.Unpriced {
			known := slices.ContainsFunc(doubts, func(e summary.Assumption) bool { return maps.Equal(d.Settings, e.Settings) })
			if !known && outcomes[0] != outcomes[stages-1] {
				doubts, variants = append(doubts, d), append(variants, a.stages(d.Settings)...)
			}
		}
	}
	others, err := a.replay(ctx, variants...)
	if err != nil {
		return err
	}
	r.Changes = []Change{}
	dearestFirst := func(x, y *family) int { return cmp.Compare(y.today.input.USD(), x.today.input.USD()) }
	for n, f := range slices.SortedStableFunc(slices.Values(a.families), dearestFirst) {
		i := slices.Index(a.families, f)
		r.Families = append(r.Families, f.describe(n+1, outcomes[stages-1].bills[i]))
		for _, note := range f.notes {
			if len(a.families) > 1 {
				note = fmt.Sprintf("Family %d: %s", n+1, note)
			}
			a.notes = append(a.notes, note)
		}
		for stage := 1; stage < stages; stage++ {
			if len(*f.at(stage)) == 0 {
				continue
			}
			c := f.change(stage, outcomes[stage-1].bills[i], outcomes[stage].bills[i])
			c.Family = n + 1
			f.instruct(&c, outcomes[stage], i)
			for d, doubt := range doubts {
				if before, after := others[d*stages+stage-1], others[d*stages+stage]; before != nil && after != nil {
					c.underReading(doubt, after.bills[i].saves(before.bills[i], whole))
				}
			}
			r.Changes = append(r.Changes, c)
		}
	}
	slices.SortStableFunc(r.Changes, func(x, y Change) int {
		return cmp.Or(rank(x.AltersPrompt)-rank(y.AltersPrompt), cmp.Compare(y.Saving, x.Saving))
	})
	if slices.ContainsFunc(a.families, func(f *family) bool { return !f.timed }) {
		a.notes = append(a.notes, "The log lacks times or turns, so it cannot judge lifetimes, keys or added requests, and they were not searched.")
	}
	return nil
}

func rank(later bool) int {
	if later {
		return 1
	}
	return 0
}

func (f *family) describe(number int, advised *bill) Family {
	d := Family{
		Number: number, Only: strings.FieldsFunc(f.only, func(r rune) bool { return r == '\n' }),
		Model: f.usualModel.Name, API: f.api, Example: f.example, Requests: f.requests, Conversations: max(1, f.conversations),
		Current: summary.USD(f.today.input.USD()), Advised: summary.USD(advised.input.USD()),
		Searched: float64(len(f.sampled)) / float64(len(f.sampled)+f.skipped), Labels: map[string]string{},
	}
	for _, label := range f.labels {
		d.Labels[label.Name] = label.Value
	}
	return d
}

// change prices one stage's setup, and says where its saving does not hold.
func (f *family) change(stage int, before, after *bill) Change {
	s := *f.at(stage)
	c := Change{Settings: plan.Text(s), AltersPrompt: f.alters(s), Saving: summary.USD(after.saves(before, whole))}
	switch {
	case !f.schedule.splits():
		c.Warnings = append(c.Warnings, "Not confirmed: there are too few requests to hold any out of the search.")
	case slices.ContainsFunc(f.hindsight, func(other setup) bool { return maps.Equal(s, other) }):
		c.Warnings = append(c.Warnings, "Not confirmed: other setups were cheaper until the held-out requests were counted.")
	default:
		c.HeldOut = new(summary.USD(after.saves(before, heldOut)))
		c.check(float64(*c.HeldOut), "on the requests held out of the search")
	}
	if f.schedule.splits() {
		c.check(after.saves(before, lastThird), "in the last third of the log")
	}
	span := f.schedule.last.Sub(f.schedule.first)
	if f.paysLong && span < catalog.LongLife && !s.asksLong() && s["ttl"]+s["breakpoints"] != "" {
		c.Warnings = append(c.Warnings, "The log covers less than 12 hours, so it may not show what today's 12h writes are for.")
	}
	return c
}

func (c *Change) underReading(doubt summary.Assumption, saving float64) {
	c.Readings = append(c.Readings, Reading{doubt.Name, doubt.Reading, summary.USD(saving)})
	c.check(saving, "if "+doubt.Reading)
}

func (c *Change) check(saving float64, where string) {
	if saving < 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("It costs %s more %s.", units.USD(-saving), where))
	} else if saving == 0 {
		c.Warnings = append(c.Warnings, "It saves nothing "+where+".")
	}
}
