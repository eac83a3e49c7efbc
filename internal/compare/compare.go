// Package compare sets replays side by side: variants of one log, with a verdict
// on which is cheapest, or two logs, with the reasons why their bills differ.
package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// maxVariants bounds one comparison, in which each variant has a cache of its own.
const maxVariants = 100

// A Result is a log's baseline beside its variants. It is what
// `compare --format json` prints.
type Result struct {
	Schema int `json:"schema"`
	// Variants starts with the baseline.
	Variants []*Variant `json:"variants"`
	Verdict  Verdict    `json:"verdict"`
	// Sweep names the one setting in which the variants differ, if there is one.
	Sweep string `json:"sweep,omitempty"`
	// Fit is nil unless the log has times to first token.
	Fit *latency.Fit `json:"latency_fit,omitempty"`
}

// A Variant is one replay in a comparison.
type Variant struct {
	*summary.Summary
	// Settings are those in which it differs from the baseline.
	Settings plan.Text `json:"settings,omitempty"`
	Change   Change    `json:"change"`
	// Choice is false if it changes an assumption or the amount of traffic.
	Choice bool `json:"choice"`
	// UnrankedReason says why a choice cannot be ranked against the baseline.
	UnrankedReason string `json:"not_ranked,omitempty"`
	// Unchanged says that it is a choice whose edits changed no request.
	Unchanged bool             `json:"unchanged,omitempty"`
	Latency   latency.Estimate `json:"latency"`

	unlogged unloggedOutput
}

// A Change is a variant's figures less the baseline's.
type Change struct {
	Cost           summary.USD `json:"cost_usd"`
	CostPerRequest summary.USD `json:"cost_usd_per_request"`
	HitRatio       float64     `json:"hit_ratio"`
}

// Check returns an error if there are too many variants, or two share a name.
func Check(variants []run.Variant) error {
	if len(variants) > maxVariants {
		return fmt.Errorf("there are %d variants; want at most %d", len(variants), maxVariants)
	}
	names := map[string]bool{run.Baseline: true}
	for _, v := range variants {
		if names[v.Name] {
			return fmt.Errorf("two variants are named %q; give one another with name=", v.Name)
		}
		names[v.Name] = true
	}
	return nil
}

// Run replays the baseline and the variants in one pass, and makes a second for
// the other readings that could change the verdict. It takes only the variants'
// names and settings. The observers, if any, see the baseline's calls.
func Run(ctx context.Context, log *run.Log, tries []run.Variant, observers ...func(*run.Call) error) (*Result, error) {
	runs := slices.Insert(slices.Clone(tries), 0, run.Variant{Name: run.Baseline})
	profiles, unlogged := make([]latency.Profile, len(runs)), make([]unloggedOutput, len(runs))
	for i, v := range runs {
		runs[i] = run.Variant{Name: v.Name, Settings: v.Settings, Observe: run.Observers(profiles[i].Observe, unlogged[i].observe)}
	}
	runs[0].Observe = run.Observers(append([]func(*run.Call) error{runs[0].Observe}, observers...)...)
	summaries, err := log.Run(ctx, runs...)
	if err != nil {
		return nil, err
	}
	if err := summaries[0].Err(); err != nil {
		return nil, err
	}
	r := &Result{Schema: summary.Schema, Sweep: swept(tries), Fit: profiles[0].Fit()}
	for i, s := range summaries {
		r.Variants = append(r.Variants, &Variant{
			Summary: s, Settings: runs[i].Settings, Choice: isChoice(runs[i].Settings), Latency: profiles[i].Estimate(r.Fit), unlogged: unlogged[i],
		})
	}
	for _, v := range r.Variants[1:] {
		v.setAgainst(r.Variants[0])
	}
	readings, err := otherReadings(ctx, log, ranked(r.Variants))
	if err != nil {
		return nil, err
	}
	r.Verdict = decide(r.Variants, readings)
	return r, nil
}

func (v *Variant) setAgainst(baseline *Variant) {
	v.Change = Change{v.Cost.Total - baseline.Cost.Total, v.CostPer.Request - baseline.CostPer.Request, v.HitRatio - baseline.HitRatio}
	if v.Choice {
		v.UnrankedReason = cmp.Or(obstacle(baseline.Summary, v.Summary), outputObstacle(baseline, v))
		v.Unchanged = v.Figures == baseline.Figures && !changes(baseline.Summary, v.Summary)
	}
}

// Warmers are the requests that edits added to warm the cache.
type Warmers struct {
	Requests      int
	Input, Cached int // tokens
	Cost          summary.USD
}

// Warming returns a replay's Warmers.
func Warming(s *summary.Summary) (w Warmers) {
	for _, added := range s.Added {
		if added.Kind != prompt.FromLoad.String() {
			w = Warmers{w.Requests + added.Requests.Replayed, w.Input + added.Tokens.Input, w.Cached + added.Tokens.Cached, w.Cost + added.Cost.Total}
		}
	}
	return w
}

// ParseSweep reads a setting and its values, such as "load=1x,2x,5x", as one
// variant a value. A bare number keeps the stem of the value before it, as in
// "key=shards:1,2,4".
func ParseSweep(text string) ([]run.Variant, error) {
	name, values, _ := strings.Cut(text, "=")
	d, err := plan.DefinitionOf(strings.TrimSpace(name))
	if err != nil {
		return nil, err
	}
	var variants []run.Variant
	stem := ""
	for value := range strings.SplitSeq(values, ",") {
		if value = strings.TrimSpace(value); value == "" {
			return nil, fmt.Errorf("a value is missing; want %s=VALUE,VALUE and so on", d.Name)
		} else if strings.Trim(value, "0123456789") == "" {
			value = stem + value
		}
		stem = value[:strings.LastIndexByte(value, ':')+1]
		variants = append(variants, run.Variant{Name: d.Name + "=" + value, Settings: plan.Text{d.Name: value}})
	}
	return variants, nil
}

// swept returns the setting that every variant has and that alone tells them apart, or "".
func swept(variants []run.Variant) string {
	found := ""
	for _, d := range plan.Definitions() {
		values := map[string]bool{}
		for _, v := range variants {
			values[v.Settings[d.Name]] = true
		}
		if len(values) > 1 {
			if found != "" || values[""] {
				return ""
			}
			found = d.Name
		}
	}
	return found
}
