package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

const missingTurns = "the log is missing turns, so it supports no verdict on lifetimes, keep-alive or routing"

// isChoice reports whether a change is something that a team could adopt, as
// against a guess about OpenAI, other prices or another amount of traffic.
func isChoice(c plan.Change) bool {
	var alters edit.Alters
	for e := range c.AllEdits() {
		alters |= e.Definition().Alters
	}
	// Replies get shorter only as a guess about another model.
	return c.Only(plan.Pricing, plan.Engine, plan.Counting).IsZero() && !alters.Has(edit.Traffic) &&
		(!alters.Has(edit.Output) || alters.Has(edit.Model))
}

// ranked returns the baseline and the variants that can be ranked against it.
func ranked(variants []*Variant) []*Variant {
	return slices.DeleteFunc(slices.Clone(variants), func(v *Variant) bool { return !v.Choice || v.UnrankedReason != "" })
}

func byCost(a, b *Variant) int { return cmp.Compare(a.Cost.Total, b.Cost.Total) }

// unrankedReason says why a choice cannot be ranked against the baseline, as a
// clause such as "the log is too short for a 12h verdict (...)". It returns "" if it can.
func unrankedReason(baseline, v *Variant) string {
	alters, lost, gained := altered(baseline, v), lostRequests(baseline, v), Gained(baseline, v)
	long, baseLong := v.Tokens.Write12h, baseline.Tokens.Write12h
	changesLong := (long > 0) != (baseLong > 0) || long != baseLong && alters.Has(edit.Lifetime|edit.Markers)
	rescaled := alters.Has(edit.Output) && v.Requests.OutputUnknown > 0
	switch {
	case lost != "":
		return lost
	case gained > 0 && v.Delta.Cost >= 0:
		return fmt.Sprintf("it pays for %s that the baseline does not", units.Plural(gained, "request"))
	case baseline.MissingTurns && (changesLong || alters.Has(edit.Lifetime|edit.Routing)):
		return missingTurns
	case changesLong && tooShort(baseline) != "":
		return tooShort(baseline)
	case rescaled || couldOvertake(v, baseline) || couldOvertake(baseline, v):
		return fmt.Sprintf("the output of %s was not logged, and its cost could reverse the order",
			units.Plural(v.Requests.OutputUnknown, "request"))
	case v.Delta.Cost < 0 && -v.Delta.Cost < v.margin:
		return fmt.Sprintf("it would lose %s if its new hits failed as often as those that the model expects on this log (%s of tokens)",
			units.USD(v.margin), units.Percent(baseline.seen.unexplainedShare()))
	}
	return ""
}

// margin returns how much too cheap a variant may look. It has the baseline's luck
// wherever the model expected a hit. Where the model expected a miss, that miss
// hides the luck, so a hit that the variant gains there may fail as often as the
// others did. A change of prices alone, or a log without counts, has no margin.
func margin(baseline, v *Variant) summary.USD {
	served := func(v *Variant) (read, missed int) {
		added := v.AddedRequests()
		read = v.Tokens.Cached - added.Cached
		return read, v.Tokens.Input - added.Input - read
	}
	read, missed := served(v)
	readBefore, missedBefore := served(baseline)
	// Tokens that are no longer sent are no longer missed, but they are not hits.
	gained := max(0, min(missedBefore-missed, read-readBefore))
	missPrice := units.Ratio(float64(v.Cost.Input-v.Cost.Cached), float64(v.Tokens.Input-v.Tokens.Cached))
	readPrice := units.Ratio(float64(v.Cost.Cached), float64(v.Tokens.Cached))
	return summary.USD(baseline.seen.unexplainedShare() * float64(gained) * max(0, missPrice-readPrice))
}

// couldOvertake reports whether enough unlogged output would make a variant
// cheaper than one whose known cost is no higher.
func couldOvertake(v, other *Variant) bool {
	return v.Cost.Total >= other.Cost.Total && v.seen.unloggedOutput < other.seen.unloggedOutput
}

// tooShort says that a log cannot show whether 12h writes pay, or returns "".
func tooShort(v *Variant) string {
	if span := v.Period.Duration(); span < units.Day {
		return fmt.Sprintf("the log is too short for a 12h verdict (%s of traffic; it takes a day)", units.Duration(span))
	}
	return ""
}

// altered returns what differs between two replays: the Alters of each edit that
// only one of them has, and that changed a request.
func altered(a, b *Variant) (alters edit.Alters) {
	for _, d := range edit.All() {
		acted := func(e summary.Effect) bool { return e.Setting == d.Name && e.Changed > 0 }
		if slices.ContainsFunc(a.EditsBeyond(b), acted) || slices.ContainsFunc(b.EditsBeyond(a), acted) {
			alters |= d.Alters
		}
	}
	return alters
}

// EditsBeyond returns the effects of the edits that v has and other lacks.
func (v *Variant) EditsBeyond(other *Variant) []summary.Effect {
	return slices.DeleteFunc(slices.Clone(v.Edits), func(e summary.Effect) bool {
		return slices.ContainsFunc(other.Edits, func(o summary.Effect) bool {
			return o.Setting == e.Setting && o.Value == e.Value && o.Only == e.Only
		})
	})
}

// AddedRequests are those that edits added and that answer nobody, since they warm
// the cache or compact a conversation.
type AddedRequests struct {
	Requests      int
	Input, Cached int // tokens
	Cost          summary.USD
}

// AddedRequests returns the variant's.
func (v *Variant) AddedRequests() (all AddedRequests) {
	for _, added := range v.Added {
		if added.Kind != prompt.FromLoad.String() {
			all.Requests += added.Requests.Replayed
			all.Input += added.Tokens.Input
			all.Cached += added.Tokens.Cached
			all.Cost += added.Cost.Total
		}
	}
	return all
}

// Gained returns how many more requests than the baseline a variant answers.
func Gained(baseline, v *Variant) int { return v.Whole().Served - baseline.Whole().Served }

// lostRequests says why a variant does not pay for all that the baseline does, or
// returns "". It goes by reason, so that requests gained cannot hide those lost.
func lostRequests(baseline, v *Variant) string {
	if skipped := NewlySkipped(baseline, v); len(skipped) > 0 {
		outcome := strings.ReplaceAll(skipped[0].Outcome, "_", " ")
		return fmt.Sprintf("requests that the baseline pays for would be %s (%s)", outcome, skipped[0].Reason)
	}
	// An edit of the history may do away with the log's own calls to compact it.
	if lost := -Gained(baseline, v); lost > 0 && !altered(baseline, v).Has(edit.Context|edit.Prompt) {
		return fmt.Sprintf("it lacks %s that the baseline pays for", units.Plural(lost, "request"))
	}
	return ""
}

// NewlySkipped returns the reasons for which a variant skips more requests than the baseline.
func NewlySkipped(baseline, v *Variant) []summary.Skipped {
	return slices.DeleteFunc(slices.Clone(v.Skipped), func(now summary.Skipped) bool {
		return slices.ContainsFunc(baseline.Skipped, func(was summary.Skipped) bool {
			return was.Reason == now.Reason && was.Requests >= now.Requests
		})
	})
}
