// Package totals adds up the results of requests, exactly: as a whole, by group and
// over time. Every metric of a summary is defined here or in package summary.
package totals

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// Totals adds up results exactly. The zero value is empty.
type Totals struct {
	replayed, rejected, leftOut, outputUnknown int // requests
	tokens                                     billing.Tokens
	read, write30m, write12h, ordinary         billing.Sum
	output, withoutCache                       billing.Sum
}

// Add counts one result.
func (t *Totals) Add(res *sim.Result) {
	switch res.Outcome {
	case sim.Rejected:
		t.rejected++
	case sim.LeftOut:
		t.leftOut++
	case sim.Replayed:
		t.replayed++
		if !res.OutputKnown {
			t.outputUnknown++
		}
		t.addTokens(&res.Tokens)
		t.read.Add(res.Cost.Read)
		t.write30m.Add(res.Cost.Write30m)
		t.write12h.Add(res.Cost.Write12h)
		t.ordinary.Add(res.Cost.Ordinary)
		t.output.Add(res.Cost.Output)
		t.withoutCache.Add(res.Cost.WithoutCache)
	}
}

// Merge adds other's results to t's.
func (t *Totals) Merge(other *Totals) {
	t.replayed += other.replayed
	t.rejected += other.rejected
	t.leftOut += other.leftOut
	t.outputUnknown += other.outputUnknown
	t.addTokens(&other.tokens)
	t.read = t.read.Plus(other.read)
	t.write30m = t.write30m.Plus(other.write30m)
	t.write12h = t.write12h.Plus(other.write12h)
	t.ordinary = t.ordinary.Plus(other.ordinary)
	t.output = t.output.Plus(other.output)
	t.withoutCache = t.withoutCache.Plus(other.withoutCache)
}

func (t *Totals) addTokens(more *billing.Tokens) {
	t.tokens.Read += more.Read
	t.tokens.Write30m += more.Write30m
	t.tokens.Write12h += more.Write12h
	t.tokens.Ordinary += more.Ordinary
	t.tokens.Output += more.Output
}

// Figures rounds the totals for printing.
func (t *Totals) Figures() summary.Figures {
	k, input := t.tokens, t.read.Plus(t.write30m).Plus(t.write12h).Plus(t.ordinary)
	return summary.Figures{
		Requests: summary.Requests{Replayed: t.replayed, Rejected: t.rejected, LeftOut: t.leftOut, OutputUnknown: t.outputUnknown},
		Tokens: summary.Tokens{
			Input: k.Input(), Cached: k.Read, Write30m: k.Write30m, Write12h: k.Write12h, Ordinary: k.Ordinary, Output: k.Output,
		},
		HitRatio: units.Ratio(k.Read, k.Input()),
		Cost: summary.Cost{
			Input: USD(input), Output: USD(t.output), Total: USD(input.Plus(t.output)), InputWithoutCache: USD(t.withoutCache),
			Cached: USD(t.read), Write30m: USD(t.write30m), Write12h: USD(t.write12h), Ordinary: USD(t.ordinary),
		},
	}
}

// USD rounds an exact total for printing.
func USD(s billing.Sum) summary.USD { return summary.USD(s.USD()) }

// Steps returns each step of a timeline, and their total.
func Steps(t *Timeline[Totals, *Totals]) ([]summary.Step, summary.Figures) {
	var all Totals
	steps := make([]summary.Step, len(t.Steps))
	for i := range t.Steps {
		all.Merge(&t.Steps[i])
		steps[i] = summary.Step{Start: t.Start(i).UTC(), Width: t.Width, Figures: t.Steps[i].Figures()}
	}
	return steps, all.Figures()
}
