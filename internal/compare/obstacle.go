package compare

import (
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

const missingTurns = "the log is missing turns, so it supports no verdict on lifetimes, keep-alive or routing"

// isChoice reports whether settings are something that a team could adopt, as
// against a guess about OpenAI, other prices or another amount of traffic.
func isChoice(settings plan.Text) bool {
	for _, d := range plan.Definitions() {
		if _, ok := settings[d.Name]; ok && (d.Kind != plan.Edit || d.Name == "load" || d.Name == "sample_rate") {
			return false
		}
	}
	return settings["output_scale"] == "" || settings["model"] != ""
}

// obstacle says why a variant's cost cannot be ranked against the baseline's, as
// a clause such as "the log is too short for a 12h verdict (...)". It returns ""
// if it can. Both summaries are of the same traffic. It judges the known cost, and
// not output that was never logged.
func obstacle(baseline, variant *summary.Summary) string {
	changes := func(settings ...string) bool { return changes(baseline, variant, settings...) }
	long, baseLong := variant.Tokens.Write12h, baseline.Tokens.Write12h
	changesLong := (long > 0) != (baseLong > 0) || long != baseLong && changes("ttl", "breakpoints")
	switch lost := lostRequests(baseline, variant); {
	case lost > 0:
		return fmt.Sprintf("it has %s rejected or left out that the baseline pays for", units.Plural(lost, "request"))
	case Gained(baseline, variant) > 0 && variant.Cost.Total >= baseline.Cost.Total:
		return fmt.Sprintf("it pays for %s that the baseline does not", units.Plural(Gained(baseline, variant), "request"))
	case baseline.MissingTurns && (changesLong || changes("ttl", "retention", "keep_alive", "key", "prewarm")):
		return missingTurns
	case changesLong:
		return tooShort(baseline)
	}
	return ""
}

// tooShort says that a log cannot show whether 12h writes pay, or returns "".
func tooShort(s *summary.Summary) string {
	if span := s.Period.Duration(); span < units.Day {
		return fmt.Sprintf("the log is too short for a 12h verdict (%s of traffic; it takes a day)", units.Duration(span))
	}
	return ""
}

// changes reports whether an edit that only one of the replays has changed a
// request. If settings are named, only their edits count.
func changes(baseline, variant *summary.Summary, settings ...string) bool {
	lacks := func(s, other *summary.Summary) bool {
		return slices.ContainsFunc(other.Edits, func(e summary.Effect) bool {
			return e.Changed > 0 && (settings == nil || slices.Contains(settings, e.Setting)) && !HasEdit(s, e)
		})
	}
	return lacks(baseline, variant) || lacks(variant, baseline)
}

// HasEdit reports whether a replay was given the edit that had an effect in another.
func HasEdit(s *summary.Summary, e summary.Effect) bool {
	return slices.ContainsFunc(s.Edits, func(own summary.Effect) bool {
		return own.Setting == e.Setting && own.Value == e.Value && own.Only == e.Only
	})
}

// served counts the replayed requests that do more than warm the cache.
func served(s *summary.Summary) int { return s.Requests.Replayed - Warming(s).Requests }

// Gained returns how many more requests than the baseline a variant serves.
func Gained(baseline, variant *summary.Summary) int { return served(variant) - served(baseline) }

// lostRequests counts by reason too, so that requests gained cannot hide those lost.
func lostRequests(baseline, variant *summary.Summary) int {
	lost := 0
	for _, skipped := range variant.Skipped {
		lost += NewlySkipped(baseline, skipped)
	}
	return max(lost, -Gained(baseline, variant))
}

// NewlySkipped returns how many more requests than the baseline a variant skips for one reason.
func NewlySkipped(baseline *summary.Summary, skipped summary.Skipped) int {
	for _, before := range baseline.Skipped {
		if before.Reason == skipped.Reason {
			return max(0, skipped.Requests-before.Requests)
		}
	}
	return skipped.Requests
}

// margin returns the baseline's error against logged usage, scaled from the
// requests that have usage to all. A smaller saving proves nothing. It is 0
// where no usage was logged.
func margin(baseline *summary.Summary) summary.USD {
	l := baseline.Logged
	if l.ForecastInputUSD == 0 {
		return 0
	}
	return abs(l.ForecastInputUSD-l.InputUSD) * (baseline.Cost.Input / l.ForecastInputUSD)
}

func abs(usd summary.USD) summary.USD { return max(usd, -usd) }
