package compare

import (
	"context"
	"maps"
	"slices"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

// A Reading is the ranking under the other reading of one assumption.
type Reading struct {
	Name string `json:"name"` // "leading_write" or "routing"
	// Reading completes "if ...", and Settings select it.
	Reading  string    `json:"reading"`
	Settings plan.Text `json:"settings"`
	Cheapest string    `json:"cheapest"`
	// Costs holds the total of each ranked variant, by name.
	Costs map[string]summary.USD `json:"cost_usd"`
}

// otherReadings ranks the variants under each reading that any of them depends
// on. It replays only those that do: the others cost what they did. It leaves out
// variants that changed nothing, and a reading that moves no cost.
func otherReadings(ctx context.Context, log *run.Log, variants []*Variant) ([]Reading, error) {
	variants = slices.DeleteFunc(slices.Clone(variants), func(v *Variant) bool { return v.Unchanged })
	if len(variants) < 2 {
		return nil, nil
	}
	var readings []Reading
	var runs []run.Variant
	var readingOf []int // of each run
	for _, v := range variants {
		for _, doubt := range v.Unpriced {
			i := slices.IndexFunc(readings, func(r Reading) bool { return maps.Equal(r.Settings, doubt.Settings) })
			if i < 0 {
				i, readings = len(readings), append(readings, newReading(doubt, variants))
			}
			runs, readingOf = append(runs, run.Variant{Name: v.Name, Settings: v.Settings.With(doubt.Settings)}), append(readingOf, i)
		}
	}
	summaries, err := log.Run(ctx, runs...)
	if err != nil {
		return nil, err
	}
	for i, s := range summaries {
		readings[readingOf[i]].Costs[s.Name] = s.Cost.Total
	}
	for i := range readings {
		r := &readings[i]
		for _, v := range variants {
			if r.Costs[v.Name] < r.Costs[r.Cheapest] {
				r.Cheapest = v.Name
			}
		}
	}
	return slices.DeleteFunc(readings, func(r Reading) bool {
		return !slices.ContainsFunc(variants, func(v *Variant) bool { return r.Costs[v.Name] != v.Cost.Total })
	}), nil
}

// newReading starts from the first ranking, whose winner keeps its place in a tie.
func newReading(doubt summary.Assumption, variants []*Variant) Reading {
	r := Reading{doubt.Name, doubt.Reading, doubt.Settings, slices.MinFunc(variants, byCost).Name, map[string]summary.USD{}}
	for _, v := range variants {
		r.Costs[v.Name] = v.Cost.Total
	}
	return r
}
