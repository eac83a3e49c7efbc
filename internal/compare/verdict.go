package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// A Verdict says which variant is cheapest, or why none can be named.
type Verdict struct {
	Sentence string `json:"sentence"`
	// Winner is a variant's name, which may be the baseline's, or "" for none.
	Winner string `json:"winner,omitempty"`
	// Subject is the winner, or the unranked variant whose reason Sentence gives, or nil.
	Subject *Variant `json:"-"`
	// Margin is how much of Subject's saving misses like the log's unexplained ones would take.
	Margin summary.USD `json:"margin_usd"`
	// Flips says that another variant is cheapest under one of the Alternatives.
	Flips        bool          `json:"flips"`
	Alternatives []Alternative `json:"readings,omitempty"`
	// Caveats qualify the verdict.
	Caveats []summary.Note `json:"caveats,omitempty"`
}

// decide gives the verdict on variants, the first of which is the baseline. Of
// equal costs, the earliest wins.
func decide(variants []*Variant, alternatives []Alternative) Verdict {
	baseline, order := variants[0], ranked(variants)
	slices.SortStableFunc(order, byCost)
	best := order[0]
	unranked := slices.DeleteFunc(slices.Clone(variants), func(v *Variant) bool { return v.UnrankedReason == "" })
	slices.SortStableFunc(unranked, byCost)
	triesAssumption := func(v *Variant) bool { return !v.change.Only(plan.Engine).IsZero() }

	v := Verdict{Alternatives: alternatives}
	switch {
	case len(unranked) > 0 && best == baseline && (len(order) == 1 || unranked[0].Delta.Cost < 0):
		v.Subject = unranked[0]
		v.Sentence = fmt.Sprintf("No winner: %s %s, but %s", v.Subject.Label, difference(baseline, v.Subject), v.Subject.UnrankedReason)
		if lostRequests(baseline, v.Subject) != "" { // what is left of its cost says nothing
			v.Sentence = fmt.Sprintf("No winner: %s is not ranked, because %s", v.Subject.Label, v.Subject.UnrankedReason)
		}
	case len(order) > 1:
		v.Subject, v.Winner = best, best.Name
		v.Sentence, v.Caveats = winnerSentence(baseline, order, len(unranked) > 0), caveats(baseline, order)
	case baseline.MissingTurns && slices.ContainsFunc(variants, triesAssumption):
		v.Sentence = "No winner: " + missingTurns
	default:
		v.Sentence = costRange(variants)
	}
	if v.Subject != nil {
		v.Margin = v.Subject.margin
	}
	v.Flips = slices.ContainsFunc(alternatives, func(a Alternative) bool { return a.Cheapest != best.Name })
	v.Sentence += v.qualification(order) + "."
	if v.Winner != "" && altered(baseline, best).Has(edit.Context) {
		v.Sentence += fmt.Sprintf(" It changes what the model is sent, and the effect on answers is unknown: "+
			"%s more work would cancel the saving.", units.Percent(units.Ratio(-best.Delta.Cost, best.Cost.Total)))
	}
	if short := tooShort(baseline); short != "" && baseline.Tokens.Write12h > 0 {
		v.Caveats = append(v.Caveats, summary.Notef("The baseline has 12h writes, and %s.", short))
	}
	return v
}

// caveats names the variants that may be as cheap as the first of order.
func caveats(baseline *Variant, order []*Variant) (notes []summary.Note) {
	best, next := order[0], order[1]
	if next != baseline && next.Cost.Total+next.margin < best.Cost.Total+best.margin {
		const text = "%s is too close to call against %s: misses like this log's unexplained ones would reverse them."
		notes = append(notes, summary.Notef(text, next.Label, best.Label))
	}
	for _, other := range order[1:] {
		if couldOvertake(other, best) {
			notes = append(notes, summary.Notef("%s pays less than %s for the output that was not logged, so it may be cheaper in all.",
				other.Label, best.Label))
		}
	}
	return notes
}

// qualification ends the sentence with the alternative that is worst for the first
// of order, if one matters.
func (v *Verdict) qualification(order []*Variant) string {
	best := order[0]
	matter := slices.DeleteFunc(slices.Clone(v.Alternatives), func(a Alternative) bool { return !a.Matters })
	for _, a := range matter {
		other := order[slices.IndexFunc(order, func(v *Variant) bool { return v.Name == a.Cheapest })]
		if other != best && other.Name == run.Baseline {
			return "; the baseline is cheapest if " + a.Condition
		}
		if other != best {
			return fmt.Sprintf("; %s is cheapest if %s", other.Label, a.Condition)
		}
	}
	if len(matter) == 0 {
		return ""
	}
	worst := slices.MinFunc(matter, func(a, b Alternative) int { return cmp.Compare(a.Saving(best.Name), b.Saving(best.Name)) })
	saving := worst.Saving(best.Name)
	if saving == 0 {
		return "; the saving vanishes if " + worst.Condition
	}
	return fmt.Sprintf("; it saves %s of %s if %s", units.USD(saving), units.USD(worst.Costs[run.Baseline]), worst.Condition)
}

// winnerSentence names the first of order.
func winnerSentence(baseline *Variant, order []*Variant, someUnranked bool) string {
	cheapest := "cheapest"
	if someUnranked {
		cheapest = "the cheapest that this log can judge"
	}
	best, next := order[0], order[1]
	if best == baseline {
		return fmt.Sprintf("The baseline is %s: %s %s", cheapest, next.Label, difference(baseline, next))
	}
	sentence := fmt.Sprintf("%s is %s: it %s", best.Label, cheapest, difference(baseline, best))
	if now, before := units.Percent(best.HitRatio), units.Percent(baseline.HitRatio); now != before {
		sentence += fmt.Sprintf(", with a hit ratio of %s against %s", now, before)
	}
	return sentence
}

// difference completes a sentence about a variant's cost against the baseline's.
func difference(baseline, v *Variant) string {
	switch {
	case v.Requests.Replayed == 0:
		return "costs nothing"
	case v.Unchanged:
		return "changed no request"
	case v.Delta.Cost == 0:
		return "costs the same"
	case baseline.Cost.Total == 0:
		return fmt.Sprintf("costs %s more than the baseline", units.USD(v.Delta.Cost))
	}
	direction, aside := "more", ""
	if v.Delta.Cost < 0 {
		direction = "less"
	}
	if baseline.Requests.OutputUnknown > 0 {
		aside = " before unlogged output"
	}
	size := abs(v.Delta.Cost)
	return fmt.Sprintf("costs %s (%s) %s than the baseline's %s%s",
		units.USD(size), units.Percent(float64(size/baseline.Cost.Total)), direction, units.USD(baseline.Cost.Total), aside)
}

// costRange describes variants among which there is nothing to choose.
func costRange(variants []*Variant) string {
	const why = "but a change of assumption or traffic is not a choice, so none is named cheapest"
	priced := slices.DeleteFunc(slices.Clone(variants), func(v *Variant) bool { return v.Requests.Replayed == 0 })
	perRequest := func(a, b *Variant) int { return cmp.Compare(a.CostPer.Request, b.CostPer.Request) }
	low, high := slices.MinFunc(priced, perRequest), slices.MaxFunc(priced, perRequest)
	subject, least, most := "A request", units.USD(low.CostPer.Request), units.USD(high.CostPer.Request)
	if variants[0].Requests.OutputUnknown > 0 {
		subject = "Unlogged output aside, a request"
	}
	if least == most {
		return fmt.Sprintf("%s costs %s throughout", subject, least)
	}
	return fmt.Sprintf("%s costs from %s (%s) to %s (%s), %s", subject, least, low.Label, most, high.Label, why)
}
