package view

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/advise"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// Advice returns today's cost, the advised cost, and how to get there.
func Advice(r *advise.Result, traffic Traffic) report.Document {
	d := report.Document{report.Lead(adviceVerdict(r))}
	if len(r.Changes) > 0 {
		d.Add(adviceCosts(r))
	}
	d.Add(report.Verbose{report.Paragraph(floors(r))})
	if len(r.Families) > 1 {
		d.Add(report.Verbose{report.Heading("Families of requests"), familyTable(r)})
	}
	return append(d, adviceChanges(r, traffic),
		section("What this advice leaves", leftOver(r)),
		section("Sending the model less (your choice; not in the advised cost)", lessContext(r)),
		noteBlocks(AdviceNotes(r)))
}

func adviceVerdict(r *advise.Result) string {
	if len(r.Changes) == 0 {
		return verdictWithoutChanges(r)
	}
	current, advised := r.Current.Cost, r.Advised.Cost
	saving, base, of := current.Total-advised.Total, current.Input, "input"
	if current.Output != advised.Output && r.Current.Requests.OutputUnknown == 0 {
		base, of = current.Total, "total"
	}
	changes, over := "1 change saves", period(r.Current.Period)
	if n := len(finalChanges(r)); n > 1 {
		changes = units.Plural(n, "change") + " save"
	}
	if requests := r.Current.Requests; r.Current.Period.Duration() < time.Second || requests.Untimed >= requests.Replayed {
		over = "on " + units.Plural(requests.Replayed, "request")
	}
	if r.MonthlySaving != nil {
		over += ", or " + units.USD(*r.MonthlySaving) + " a month at that rate"
	}
	verdict := fmt.Sprintf("%s %s (%s of the %s %s cost) %s.",
		changes, units.USD(saving), units.Percent(units.Ratio(saving, base)), units.USD(base), of, over)
	switch {
	case len(r.Withheld) > 0 && r.Withheld[0].Saving > saving, len(r.Unfixed) > 0 && r.Unfixed[0].Avoidable > saving:
		verdict += " It leaves a larger loss: see below."
	case slices.ContainsFunc(r.LessContext, func(p advise.ContextPoint) bool { return p.Saving > saving }):
		verdict += " Sending the model less would save more."
	}
	return verdict
}

func verdictWithoutChanges(r *advise.Result) string {
	input := units.USD(r.Current.Cost.Input)
	switch {
	case len(r.Unfixed) > 0:
		var missed summary.USD
		for _, m := range r.Unfixed {
			missed += m.Cost
		}
		verdict := fmt.Sprintf("Misses that no cache setting fixes make up %s of the %s input cost.", units.USD(missed), input)
		if loss := -r.Current.Cost.Saving(); loss > 0 {
			verdict += " Until they are fixed, caching costs " + units.USD(loss) + " more than none."
		}
		return verdict
	case len(r.Withheld) > 0:
		return fmt.Sprintf("You could save %s of the %s input cost, but only by a decision of yours.", units.USD(r.Withheld[0].Saving),
			input)
	case len(r.LessContext) > 0:
		return fmt.Sprintf("No cache setup that was tried saves over 1%% of the %s input cost, but sending the model less would.", input)
	}
	return fmt.Sprintf("Nothing to gain: no setup that was tried and held up saves over 1%% of the %s input cost.", input)
}

func adviceCosts(r *advise.Result) report.Table {
	today := r.Current.Cost.Input
	row := func(name string, s *summary.Summary, moved report.Cell) []report.Cell {
		total := dollars(s.Cost.Total)
		if s.Requests.OutputUnknown > 0 {
			total = text("unknown")
		}
		return []report.Cell{text(name), dollars(s.Cost.Input), moved, percent(s.HitRatio), total,
			{Value: units.Ratio(s.Cost.Input, today)}}
	}
	advised := row("advised", r.Advised, change(r.Advised.Cost.Input, today))
	strong(advised[:5]...)
	t := table(textColumn(""), numberColumn("input cost"), numberColumn("change"),
		extraColumn("hit ratio"), extraColumn("with output"), barColumn())
	t.Add(row("today", r.Current, report.Cell{})...)
	t.Add(advised...)
	return t
}

func floors(r *advise.Result) string {
	floor := "The floor is " + units.USD(r.Floor)
	if r.LoggedFloor > r.Floor*1.01 {
		floor += " for the prompts as advised, and " + units.USD(r.LoggedFloor) + " as logged"
	}
	return floor + ": no caching of them has a lower input cost, even with perfect foresight."
}

func familyTable(r *advise.Result) report.Table {
	t := table(
		numberColumn("family"), textColumn("known by"), numberColumn("requests"), numberColumn("input today"), numberColumn("advised"),
	)
	for _, f := range r.Families {
		t.Add(count(f.Number), text(familyName(f)), count(f.Requests), dollars(f.Current), dollars(f.Advised))
	}
	return t
}

// familyName helps a user to find the code that sends a family's requests.
func familyName(f advise.Family) string {
	name := f.Model
	if labels := slices.Sorted(maps.Keys(f.Labels)); len(labels) > 0 {
		name += ", " + labels[0] + "=" + f.Labels[labels[0]]
	}
	return name + ", such as " + shortSource(f.Example)
}

func shortSource(s prompt.Source) string { return fmt.Sprintf("%s:%d", filepath.Base(s.File), s.Line) }

// A finalChange is a change to make, with the one that it stands in for, if any.
type finalChange struct {
	advise.Change
	replaced *advise.Change
}

// finalChanges returns the changes that lead to the advised cost, the greatest saving first.
// One that adds to another follows it.
func finalChanges(r *advise.Result) (final []finalChange) {
	families := slices.Clone(r.Families)
	slices.SortStableFunc(families, func(a, b advise.Family) int { return cmp.Compare(b.Current-b.Advised, a.Current-a.Advised) })
	for _, f := range families {
		for _, c := range r.Changes {
			if c.Family != f.Number {
				continue
			}
			if !c.Replaces {
				final = append(final, finalChange{Change: c})
				continue
			}
			last := &final[len(final)-1]
			*last = finalChange{c, new(last.Change)}
		}
	}
	return final
}

// adviceChanges gives the steps of as many changes as fit a screen, and lists the rest.
func adviceChanges(r *advise.Result, traffic Traffic) (d report.Document) {
	const mostSteps = 6
	all, steps := finalChanges(r), 0
	rest := table(numberColumn(""), numberColumn("saves"), textColumn("change"), textColumn("requests"))
	var hidden report.Verbose
	for i, c := range all {
		steps += len(c.Steps) + 1
		if i == 0 || steps <= mostSteps {
			d.Add(changeDetails(r, all, i, traffic))
			continue
		}
		hidden = append(hidden, changeDetails(r, all, i, traffic)...)
		rest.Add(count(i+1), dollars(c.saving()), text(c.Title), text(familyName(r.Families[c.Family-1])))
	}
	if len(hidden) > 0 {
		d.Add(report.Heading("More changes (--verbose gives their steps)"), rest, hidden)
	}
	return d
}

func (c finalChange) saving() summary.USD {
	if c.replaced != nil {
		return c.Saving + c.replaced.Saving
	}
	return c.Saving
}

func changeDetails(r *advise.Result, all []finalChange, index int, traffic Traffic) report.Document {
	c := all[index]
	family := r.Families[c.Family-1]
	about := "Saves " + units.USD(c.saving())
	if len(r.Families) > 1 {
		about += " on " + units.Plural(family.Requests, "request") + " (" + familyName(family) + ")"
	}
	if index > 0 && all[index-1].Family == c.Family {
		about += fmt.Sprintf(", on top of change %d", index)
	}
	about += "."
	if len(c.Ends) > 0 {
		ends := make([]string, len(c.Ends))
		for i, what := range c.Ends {
			ends[i] = string(what)
		}
		about += " It ends these causes of misses: " + strings.Join(ends, ", ") + "."
	}
	if c.AltersPrompt {
		about += " It alters what the model sees, so test its answers first."
	}
	if c.replaced != nil {
		about += fmt.Sprintf(" If that cannot change, this saves %s instead: %s.", units.USD(c.replaced.Saving),
			strings.ToLower(c.replaced.Title))
	}
	d := report.Document{report.Heading(fmt.Sprintf("%d. %s", index+1, c.Title)), report.Paragraph(about)}
	sameSteps := func(other finalChange) bool { return fmt.Sprint(other.Steps) == fmt.Sprint(c.Steps) }
	if same := slices.IndexFunc(all[:index], sameSteps); same >= 0 {
		d.Add(report.List{fmt.Sprintf("The steps are those of change %d.", same+1)})
	} else {
		d.Add(stepBlocks(c.Steps))
	}
	d.Add(confirmation(c))
	if c.Hidden {
		d.Add(report.Paragraph("--show-text prints the pattern, which quotes the prompt, and a command to replay this."))
	} else {
		d.Add(report.List{"To replay it:"}, traffic.tryLine(c.Settings.With(onlyOf(family)).String()))
	}
	if c.replaced != nil {
		d.Add(report.Verbose{report.Heading("Instead: " + c.replaced.Title), stepBlocks(c.replaced.Steps)})
	}
	return d
}

func onlyOf(f advise.Family) plan.Text {
	if len(f.Only) == 0 {
		return nil
	}
	return plan.Text{edit.OnlyName: strings.Join(f.Only, "\n")}
}

func stepBlocks(steps []advise.Step) (d report.Document) {
	for _, step := range steps {
		if len(step.JSON) == 0 {
			d.Add(report.List{step.Do})
		} else {
			d.Add(report.List{step.Do + " JSON for " + step.Place + ":"}, report.Code(step.JSON))
		}
	}
	return d
}

// confirmation says how the saving fared where the search did not look, and under other assumptions.
func confirmation(c finalChange) report.Document {
	var major, minor report.List
	for i, a := range c.Assumptions {
		if c.replaced != nil {
			a.Saving += c.replaced.Assumptions[i].Saving
		}
		if a.Saving > 0 && math.Abs(units.Ratio(a.Saving-c.saving(), c.saving())) >= 0.01 {
			major = append(major, fmt.Sprintf("If %s, today's input costs %s, and this saves %s.", a.Condition, units.USD(a.Baseline),
				units.USD(a.Saving)))
		}
	}
	for _, warning := range c.Warnings {
		if warning.Minor {
			minor = append(minor, warning.Text)
		} else {
			major = append(major, "Warning: "+warning.Text)
		}
	}
	if held := c.HeldOut; held != nil && *held > 0 && c.replaced == nil {
		minor = append(minor, units.USD(*held)+" of the saving is on requests held out of the search.")
	}
	return report.Document{major, report.Verbose{minor}}
}

// leftOver lists the savings that need the user's decision, and the misses that need a change of code.
func leftOver(r *advise.Result) report.Document {
	var points report.List
	for _, w := range r.Withheld {
		switch w.Needs {
		case advise.NeedsMergedKeys:
			points = append(points, "The cache keys cost "+units.USD(w.Saving)+": requests that share a prefix cannot read each other's "+
				"entries. If the keys are not there to keep customers apart, advise again with --merge-keys.")
		case advise.NeedsResponses:
			points = append(points, "The Responses API would save "+units.USD(w.Saving)+" more, since Chat Completions has "+
				"no 12h lifetime and no prewarm.")
		}
	}
	for _, m := range r.Unfixed {
		what := m.Cause.String() + ", " + m.Cause.Meaning()
		if m.Path != "" {
			what += " at " + m.Path
		}
		points = append(points, fmt.Sprintf("Today, misses in %s cost %s (%s; see %s). %s",
			units.Plural(m.Requests, "request"), units.USD(m.Cost), what, shortSource(m.Example), m.Fix))
	}
	return list(points...)
}

func lessContext(r *advise.Result) report.Document {
	if len(r.LessContext) == 0 {
		return nil
	}
	cost := "with output"
	if r.Current.Requests.OutputUnknown > 0 {
		cost = "known cost"
	}
	t := table(textColumn("--try"), numberColumn(cost), numberColumn("change"), numberColumn("break-even"))
	meaning := "Answers may get worse. The break-even is how much more work would cancel the saving."
	logged := slices.ContainsFunc(r.LessContext, func(p advise.ContextPoint) bool { return p.LoggedWork != nil })
	if logged {
		t.Columns = append(t.Columns, numberColumn("log suggests"))
		meaning += " The last column is the work that the added compactions would bring, if prompts regrow as after the log's own."
	}
	for _, p := range r.LessContext {
		row := []report.Cell{text(p.Setting + "=" + p.Value), dollars(p.Cost), change(p.Cost, r.Advised.Cost.Total), {}}
		if p.Saving > 0 {
			row[3] = change(1+p.BreakEven, 1)
		}
		if p.LoggedWork != nil {
			row = append(row, change(1+*p.LoggedWork, 1))
		} else if logged {
			row = append(row, report.Cell{})
		}
		t.Add(row...)
	}
	return report.Document{t, report.Paragraph(meaning)}
}

// AdviceNotes returns what a reader must know to trust the advice.
func AdviceNotes(r *advise.Result) []summary.Note { return slices.Concat(r.Notes, Notes(r.Current)) }
