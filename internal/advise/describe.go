package advise

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// describe gives the result its families and their changes.
func (a *advisor) describe(ctx context.Context, r *Result) error {
	changes, outcomes, err := a.confirmTogether(ctx)
	if err != nil {
		return err
	}
	r.change, r.Changes = changes[stages-1], []Change{}
	if r.change.IsZero() {
		changes = nil
	}
	alternatives, err := a.replays.IfWrong(ctx, changes...)
	if err != nil {
		return err
	}
	today := outcomes[0]
	slices.SortStableFunc(a.families, func(x, y *family) int { return cmp.Compare(y.in(today).input(), x.in(today).input()) })
	for i, f := range a.families {
		r.Families, r.Notes = append(r.Families, f.describe(i+1, today, outcomes[stages-1])), append(r.Notes, f.notes...)
		for stage := 1; stage < stages; stage++ {
			if len(f.chosen[stage]) == 0 {
				continue
			}
			c := f.change(stage, outcomes)
			c.Family = i + 1
			if c.AltersPrompt {
				if err := a.nameCauses(ctx, f, &c); err != nil {
					return err
				}
			}
			for _, other := range alternatives {
				saving := f.in(other.Trials[stage]).saves(f.in(other.Trials[stage-1]), always)
				c.Assumptions = append(c.Assumptions,
					Assumption{other.Assumption.Name, other.Assumption.Reading, saving, f.in(other.Trials[0]).input()})
				c.check(saving, "if "+other.Assumption.Reading)
			}
			r.Changes = append(r.Changes, c)
		}
	}
	slices.SortStableFunc(r.Changes, func(x, y Change) int { return cmp.Compare(y.Saving, x.Saving) })
	r.Changes = append(
		keep(r.Changes, func(c Change) bool { return !c.AltersPrompt }),
		keep(r.Changes, func(c Change) bool { return c.AltersPrompt })...)
	if !a.classes[0].timed {
		r.Notes = append(r.Notes, summary.Notef("The log lacks times or turns, so it cannot judge lifetimes, keys or added requests."))
	} else if covered := r.Current.Period.Duration(); covered >= leastForMonth {
		r.MonthlySaving = new((today.Cost.Total - outcomes[stages-1].Cost.Total) * summary.USD(units.Ratio(month.Hours(), covered.Hours())))
	}
	return nil
}

// A log must come close to a whole day, with its quiet hours, to stand for a month.
const month, leastForMonth = 30 * units.Day, 22 * time.Hour

func (f *family) describe(number int, today, advised *outcome) Family {
	var example *prompt.Request
	for _, group := range f.groups {
		if first := today.Observer.examples[f.firstGroup+group]; first != nil {
			example = inCommon(example, first)
		}
	}
	b := f.in(today)
	d := Family{
		Number: number, Only: append([]string{}, f.only().Conditions()...), Model: f.model.Name, API: f.key.api,
		Labels: map[string]string{}, Example: example.Source, Requests: b.served, Conversations: max(1, b.conversations),
		Current: b.input(), Advised: f.in(advised).input(), Searched: units.Ratio(len(f.requests), len(f.requests)+f.skipped),
	}
	for _, label := range example.Labels {
		d.Labels[label.Name] = label.Value
	}
	return d
}

// change prices one stage's setup, and says how to make it and where its saving does not hold.
func (f *family) change(stage int, outcomes []*outcome) Change {
	s, earlier := f.at(stage), f.at(stage-1)
	before, after := f.in(outcomes[stage-1]), f.in(outcomes[stage])
	c := Change{Settings: plan.Edits(s...).Text(), AltersPrompt: f.altersContent(s), Saving: after.saves(before, always)}
	// Nobody should turn caching off only to turn it on again.
	c.Replaces = len(earlier) > 0 && (!s.Has(earlier...) || before.totals.Figures().Tokens.Cached == 0)
	if !c.Replaces {
		s = s.Without(func(e edit.Edit) bool { return earlier.Has(e) })
	}
	c.instruct(keep(outcomes[stage].Edits, func(e summary.Effect) bool {
		return e.Only == f.only().String() &&
			slices.ContainsFunc(s, func(own edit.Edit) bool { return own.Definition().Name == e.Setting })
	}))

	switch {
	case !f.schedule.holdsOut():
		c.Warnings = append(c.Warnings, summary.MinorNotef("Not confirmed: there are too few requests to hold any out of the search."))
	case slices.ContainsFunc(f.unconfirmed, func(other setup) bool { return sameSetup(other, f.at(stage)) }):
		c.Warnings = append(c.Warnings,
			summary.MinorNotef("Not confirmed: other setups were cheaper until the held-out requests were counted."))
	default:
		c.HeldOut = new(after.saves(before, heldOut))
		c.check(*c.HeldOut, "on the requests held out of the search")
	}
	if f.schedule.holdsOut() {
		c.check(after.saves(before, lastThird), "in the last third of the log")
	}
	if f.writes12h && after.totals.Figures().Tokens.Write12h == 0 && f.schedule.last.Sub(f.schedule.first) < catalog.LongLife {
		c.Warnings = append(c.Warnings,
			summary.Notef("The log covers less than 12 hours, so it may not show what today's 12h writes are for."))
	}
	return c
}

// instruct takes a change's steps and title from what its edits did.
func (c *Change) instruct(effects []summary.Effect) {
	var titles []string
	for _, e := range effects {
		for _, step := range e.Steps {
			c.Steps = append(c.Steps, Step{step.Do, step.Place, append(jsontext.Value(nil), step.JSON...)})
			if step.Title != "" && !slices.Contains(titles, step.Title) {
				titles = append(titles, step.Title)
			}
		}
	}
	title := cmp.Or(strings.Join(titles, ", "), "change the cache options")
	c.Title = strings.ToUpper(title[:1]) + title[1:]
}

func (c *Change) check(saving summary.USD, where string) {
	if saving < 0 {
		c.Warnings = append(c.Warnings, summary.Notef("It costs %s more %s.", units.USD(-saving), where))
	} else if saving == 0 {
		c.Warnings = append(c.Warnings, summary.Notef("It saves nothing %s.", where))
	}
}

// hideQuotes replaces the patterns that quote a prompt.
func (r *Result) hideQuotes() {
	var pairs []string
	for e := range r.change.AllEdits() {
		if e.Quotes != "" {
			pairs = append(pairs, e.Value(), "<what varies in "+e.Quotes+">")
		}
	}
	hide := strings.NewReplacer(pairs...).Replace
	for i := range r.Changes {
		c := &r.Changes[i]
		for name, value := range c.Settings {
			c.Settings[name], c.Hidden = hide(value), c.Hidden || hide(value) != value
		}
		for n := range c.Steps {
			c.Steps[n].Do = hide(c.Steps[n].Do)
		}
	}
	for i := range r.Advised.Edits {
		r.Advised.Edits[i].Value = hide(r.Advised.Edits[i].Value)
	}
}
