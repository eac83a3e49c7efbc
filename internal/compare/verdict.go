package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// A Verdict says which variant is cheapest, or why none can be named.
type Verdict struct {
	Sentence string `json:"sentence"`
	// Winner is a variant's name, which may be the baseline's, or "" for none.
	Winner string `json:"winner,omitempty"`
	// Margin is the baseline's error against logged usage.
	Margin summary.USD `json:"margin_usd"`
	// Flips says that another variant is cheapest under one of the Readings.
	Flips    bool      `json:"flips"`
	Readings []Reading `json:"readings,omitempty"`
	// Caveats are sentences that qualify the verdict.
	Caveats []string `json:"caveats,omitempty"`
}

// ranked returns the baseline and the variants that can be ranked against it.
func ranked(variants []*Variant) []*Variant {
	return slices.DeleteFunc(slices.Clone(variants), func(v *Variant) bool { return !v.Choice || v.UnrankedReason != "" })
}

// triesTiming reports whether a variant changes an assumption about lifetimes or routing.
func triesTiming(v *Variant) bool {
	return slices.ContainsFunc([]string{"routing", "spill_rpm", "extra_life", "zdr"}, func(name string) bool { return v.Settings[name] != "" })
}

func byCost(a, b *Variant) int { return cmp.Compare(a.Cost.Total, b.Cost.Total) }

// decide gives the verdict on variants, the first of which is the baseline. Of
// equal costs, the earliest wins.
func decide(variants []*Variant, readings []Reading) Verdict {
	baseline, order := variants[0], ranked(variants)
	slices.SortStableFunc(order, byCost)
	best := order[0]
	v := Verdict{Margin: margin(baseline.Summary), Readings: readings}

	// A rival is the cheapest choice that cannot be ranked.
	var rival *Variant
	for _, other := range variants {
		if other.UnrankedReason != "" && (rival == nil || byCost(other, rival) < 0) {
			rival = other
		}
	}
	// The closest is what the saving is measured on: the best variant that differs from the baseline.
	closest := slices.IndexFunc(order, func(other *Variant) bool { return other.Change.Cost != 0 })
	switch {
	case len(order) == 1 && rival == nil && baseline.MissingTurns && slices.ContainsFunc(variants, triesTiming):
		v.Sentence = "No winner: " + missingTurns
	case len(order) == 1 && rival == nil:
		v.Sentence = costRange(variants)
	case rival != nil && best == baseline && (len(order) == 1 || rival.Change.Cost < 0):
		v.Sentence = fmt.Sprintf("No winner: %s %s, but %s", rival.Name, difference(baseline, rival), rival.UnrankedReason)
	case closest >= 0 && abs(order[closest].Change.Cost) < v.Margin:
		v.Sentence = fmt.Sprintf("No winner: %s %s, but the baseline's own error against logged usage is %s",
			order[closest].Name, difference(baseline, order[closest]), units.USD(v.Margin))
	default:
		v.Winner, v.Sentence = best.Name, victory(baseline, order, rival != nil)
		if next := order[1]; best != baseline && next.Cost.Total-best.Cost.Total < v.Margin {
			v.Caveats = append(v.Caveats, fmt.Sprintf("%s is too close to call against %s: they differ by less than the baseline's error.", next.Name, best.Name))
		}
		for _, other := range order[1:] {
			if couldOvertake(other, best) {
				v.Caveats = append(v.Caveats, fmt.Sprintf("%s pays less than %s for the output that was not logged, so it may be cheaper in all.", other.Name, best.Name))
			}
		}
	}
	v.Flips = slices.ContainsFunc(readings, func(r Reading) bool { return r.Cheapest != best.Name })
	v.Sentence += v.doubt(best) + "."
	if short := tooShort(baseline.Summary); short != "" && baseline.Tokens.Write12h > 0 {
		v.Caveats = append(v.Caveats, "The baseline has 12h writes, and "+short+".")
	}
	return v
}

// doubt ends the sentence with the other reading that most undermines the
// cheapest of the ranked variants: one that has another cheapest, or else takes
// away over half of the saving. It returns "" if none does.
func (v *Verdict) doubt(best *Variant) string {
	if i := slices.IndexFunc(v.Readings, func(r Reading) bool { return r.Cheapest != best.Name }); i >= 0 {
		what, name := "verdict", v.Readings[i].Cheapest
		if v.Winner == "" {
			what = "order"
		}
		if name == run.Baseline {
			name = "the baseline"
		}
		return fmt.Sprintf("; the %s flips to %s if %s", what, name, v.Readings[i].Reading)
	}
	if len(v.Readings) == 0 || v.Winner == "" || v.Winner == run.Baseline {
		return ""
	}
	saving := func(r Reading) summary.USD { return r.Costs[run.Baseline] - r.Costs[best.Name] }
	switch worst := slices.MinFunc(v.Readings, func(a, b Reading) int { return cmp.Compare(saving(a), saving(b)) }); {
	case saving(worst) == 0:
		return "; the saving vanishes if " + worst.Reading
	case saving(worst) < -best.Change.Cost/2:
		return fmt.Sprintf("; the saving falls to %s if %s", units.USD(saving(worst)), worst.Reading)
	}
	return ""
}

// victory names the first of the ranked variants.
func victory(baseline *Variant, order []*Variant, someUnranked bool) string {
	cheapest := "cheapest"
	if someUnranked {
		cheapest = "the cheapest that this log can judge"
	}
	best, next := order[0], order[1]
	if best == baseline {
		return fmt.Sprintf("The baseline is %s, at %s: %s %s", cheapest, knownCost(baseline), next.Name, difference(baseline, next))
	}
	sentence := fmt.Sprintf("%s is %s: it %s", best.Name, cheapest, difference(baseline, best))
	if now, before := units.Percent(best.HitRatio), units.Percent(baseline.HitRatio); now != before {
		sentence += fmt.Sprintf(", with a hit ratio of %s against %s", now, before)
	}
	return sentence
}

func knownCost(v *Variant) string {
	if v.Requests.OutputUnknown > 0 {
		return units.USD(v.Cost.Total) + " before unlogged output"
	}
	return units.USD(v.Cost.Total)
}

// difference completes a sentence about a variant's cost against the baseline's.
func difference(baseline, v *Variant) string {
	direction, of := "more", ""
	switch {
	case v.Requests.Replayed == 0:
		return "costs nothing"
	case v.Unchanged:
		return "changed no request"
	case v.Change.Cost == 0:
		return "costs the same"
	case v.Change.Cost < 0:
		direction = "less"
	}
	if baseline.Requests.OutputUnknown > 0 {
		of = ", unlogged output aside"
	}
	size := abs(v.Change.Cost)
	if baseline.Cost.Total == 0 {
		return fmt.Sprintf("costs %s more than the baseline", units.USD(size))
	}
	return fmt.Sprintf("costs %s %s than the baseline (%s%s)", units.USD(size), direction, units.Percent(float64(size/baseline.Cost.Total)), of)
}

// costRange describes variants among which there is nothing to choose.
func costRange(variants []*Variant) string {
	const why = ", but a change of assumption or traffic is not a choice, so none is named cheapest"
	priced := slices.DeleteFunc(slices.Clone(variants), func(v *Variant) bool { return v.Requests.Replayed == 0 })
	perRequest := func(a, b *Variant) int { return cmp.Compare(a.CostPer.Request, b.CostPer.Request) }
	low, high := slices.MinFunc(priced, perRequest), slices.MaxFunc(priced, perRequest)
	cost := "A request"
	if variants[0].Requests.OutputUnknown > 0 {
		cost = "Unlogged output aside, a request"
	}
	if units.USD(low.CostPer.Request) == units.USD(high.CostPer.Request) {
		return fmt.Sprintf("%s costs %s throughout", cost, units.USD(low.CostPer.Request))
	}
	return fmt.Sprintf("%s costs from %s (%s) to %s (%s)%s", cost, units.USD(low.CostPer.Request), low.Name, units.USD(high.CostPer.Request), high.Name, why)
}
