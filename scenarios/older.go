package scenarios

import (
	"math"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// A savedFile is the JSON of replay or of serve, which alone has findings.
type savedFile struct {
	summary.Summary
	Findings []struct {
		Try       string      `json:"try"`
		Avoidable summary.USD `json:"avoidable_usd"`
	} `json:"findings"`
}

// An olderSummary is one without routes. The release that saved it totalled the
// blind forecast, not the bill, and had rule W2 off.
type olderSummary struct {
	blind summary.Summary
	// leadingWriteSaves is how much less input would have cost with W2, by the file's own figures.
	leadingWriteSaves summary.USD
}

func newOlderSummary(f *savedFile) *olderSummary {
	o := &olderSummary{blind: f.Summary}
	for _, a := range f.Assumptions {
		if a.Settings[plan.LeadingWrite.Name] == "on" {
			o.leadingWriteSaves = f.Cost.Input - a.InputUSD
			return o
		}
	}
	// Serve left that assumption unpriced, in a note, but priced a marker in the same place.
	if slices.ContainsFunc(f.Notes, func(n summary.Note) bool { return strings.Contains(n.Text, "(leading_write=on)") }) {
		for _, finding := range f.Findings {
			if finding.Try == "breakpoints=leading" {
				o.leadingWriteSaves += finding.Avoidable
			}
		}
	}
	return o
}

// billed returns the summary with the logged counts in place of their forecast.
// The file does not say how those divide between writes and ordinary input, so
// the parts of the input cost stay blind.
func (o *olderSummary) billed() *summary.Summary {
	s, logged := o.blind, o.blind.Logged
	if logged.Compared < 1 {
		return &s
	}
	s.Logged.Followed = true
	more := logged.InputUSD - logged.ForecastInputUSD
	s.Cost.Input += more
	s.Cost.Total += more
	s.CostPer.Request += more / summary.USD(s.Requests.Replayed)
	s.CostPer.Conversation += more / summary.USD(max(1, s.Conversations))

	// Without a hit to go by, the requests that have a cached count are taken to be of average size.
	compared := float64(logged.Input) * units.Ratio(logged.Compared, logged.Requests)
	if logged.HitRatio > 0 {
		compared = float64(logged.Cached) / logged.HitRatio
	}
	s.Tokens.Cached = max(0, s.Tokens.Cached+logged.Cached-int(math.Round(compared*logged.ForecastHitRatio)))
	s.HitRatio = units.Ratio(s.Tokens.Cached, s.Tokens.Input)
	return &s
}

// hasLeadingWrite reports whether a run's settings leave W2 on for every model that can have it.
func hasLeadingWrite(settings replay.Settings) bool {
	if strings.Contains(settings["per_model"], plan.LeadingWrite.Name) {
		return false
	}
	if given := settings[plan.LeadingWrite.Name]; given != "" {
		return given == "on"
	}
	return settings[plan.Rules.Name] != sim.Documented.String()
}
