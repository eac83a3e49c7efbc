// Package compare sets replays side by side: variants of one log, with a verdict
// on which is cheapest, or two logs, with the reasons why their bills differ.
package compare

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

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
	// Notes are about the comparison as a whole.
	Notes []summary.Note `json:"notes,omitempty"`
}

// A Variant is one replay in a comparison.
type Variant struct {
	*summary.Summary
	// Label is what reports call it: its name, or its number if that would not read as one.
	Label string `json:"label"`
	// Settings are those in which it differs from the baseline.
	Settings plan.Text `json:"settings,omitempty"`
	Delta    Delta     `json:"change"`
	// Choice is false if it changes an assumption or the amount of traffic.
	Choice bool `json:"choice"`
	// UnrankedReason says why a choice cannot be ranked against the baseline.
	UnrankedReason string `json:"not_ranked,omitempty"`
	// Unchanged says that it is a choice whose edits changed no request.
	Unchanged bool             `json:"unchanged,omitzero"`
	Latency   latency.Estimate `json:"latency"`

	change plan.Change // to the log's plan, prices included
	seen   *observer
	margin summary.USD
}

// A Delta is a variant's figures less the baseline's.
type Delta struct {
	Cost           summary.USD `json:"cost_usd"`
	CostPerRequest summary.USD `json:"cost_usd_per_request"`
	HitRatio       float64     `json:"hit_ratio"`
}

// Run replays the baseline and the variants at today's prices, and then again under
// each assumption that could change the verdict.
func Run(ctx context.Context, log *run.Log, tries []Try) (*Result, error) {
	prices := log.TodaysPrices()
	if slices.ContainsFunc(tries, func(t Try) bool { return log.Plan().With(t.Change).Engine.LatestPrices }) {
		prices = plan.Change{} // today's prices are what is being tried
	}
	tries = slices.Insert(slices.Clone(tries), 0, Try{Name: run.Baseline})
	changes := make([]plan.Change, len(tries))
	for i, t := range tries {
		changes[i] = prices.With(t.Change)
	}
	trials := run.NewTrials(log, func(plan.Change) *observer { return new(observer) })
	done, err := trials.Run(ctx, changes...)
	if err != nil {
		return nil, err
	}
	r := &Result{Schema: summary.Schema, Fit: done[0].Observer.latency.Fit()}
	for i, t := range tries {
		if done[i].Err != nil {
			return nil, run.InVariant(t.label(i), done[i].Err)
		}
		v := &Variant{
			Summary: new(*done[i].Summary), Label: t.label(i), Settings: t.Change.Text(), Choice: isChoice(t.Change),
			Latency: done[i].Observer.latency.Estimate(r.Fit), change: changes[i], seen: done[i].Observer,
		}
		v.Name = t.Name
		r.Variants = append(r.Variants, v)
	}
	baseline := r.Variants[0]
	if err := baseline.Err(); err != nil {
		return nil, err
	}
	if !prices.IsZero() {
		r.Notes = priceNotes(r.Variants)
	}
	for _, v := range r.Variants[1:] {
		v.setAgainst(baseline)
	}
	alternatives, err := priceAlternatives(ctx, trials, ranked(r.Variants))
	if err != nil {
		return nil, err
	}
	r.Sweep, r.Verdict = swept(r.Variants[1:]), decide(r.Variants, alternatives)
	return r, nil
}

// priceNotes gives the costs at the log's own dates of the first few variants whose prices have changed.
func priceNotes(variants []*Variant) []summary.Note {
	const most = 3
	var costs []string
	for _, v := range variants {
		if then, differs := v.seen.prices.Cost(); differs && len(costs) < most {
			costs = append(costs, units.USD(then)+" for "+v.Label)
		}
	}
	if costs == nil {
		return nil
	}
	const text = "Costs are at today's prices. Those of the log's dates (--latest-prices=false) give %s."
	return []summary.Note{summary.Notef(text, strings.Join(costs, ", "))}
}

func (v *Variant) setAgainst(baseline *Variant) {
	v.Delta = Delta{v.Cost.Total - baseline.Cost.Total, v.CostPer.Request - baseline.CostPer.Request, v.HitRatio - baseline.HitRatio}
	if v.Choice {
		v.margin = margin(baseline, v)
		v.UnrankedReason = unrankedReason(baseline, v)
		v.Unchanged = v.Figures == baseline.Figures && altered(baseline, v) == 0
	}
}

// An observer gathers what ranking needs to know of a replay beyond its summary.
type observer struct {
	latency latency.Profile
	prices  run.PastPrices
	// unloggedOutput is what one token of each reply that was not logged would cost.
	// It says which of two variants pays more for that output, whatever its length.
	unloggedOutput billing.Amount
	// expected is the tokens that the model expected requests with logged counts to
	// read, and unexplained is those of them that were missed.
	expected, unexplained int
}

func (o *observer) Observe(c *run.Call) error {
	res := c.Result
	if !c.Counted || res.Outcome != sim.Replayed {
		return nil
	}
	if !res.OutputKnown {
		o.unloggedOutput += billing.Charge(1, res.Rates.Output)
	}
	billed, ok := c.LoggedTokens()
	if !ok {
		billed, ok = res.Tokens, c.Request.Luck.Billed
	}
	if ok {
		o.expected += c.Forecast.Read
		o.unexplained += max(0, c.Forecast.Read-billed.Read)
	}
	return errors.Join(o.latency.Observe(c), o.prices.Observe(c))
}

func (o *observer) unexplainedShare() float64 { return units.Ratio(o.unexplained, o.expected) }
