package run

import (
	"cmp"
	"math"
	"slices"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

const (
	maxGapGroups = 2000 // values of models, keys and labels that are followed
	maxGaps      = 5
)

// LoggedTokens returns how the log says that a replayed request was billed, if
// it has input and cached counts and no edit changed it. Absent is not zero: where
// the log has no write count, the misses are split as the forecast's are.
func (c *Call) LoggedTokens() (billing.Tokens, bool) {
	u, forecast := &c.Request.Response.Usage, c.Result.Tokens
	if c.Edited || c.Result.Outcome != sim.Replayed || !u.Input.Known || !u.Cached.Known {
		return billing.Tokens{}, false
	}
	t := billing.Tokens{Read: int(u.Cached.N), Output: forecast.Output}
	missed := int(u.Input.N) - t.Read
	if c.Result.Model.Cache.Breakpoints {
		written := max(0, min(missed, int(u.Input.N)-forecast.Ordinary-t.Read))
		if u.Written.Known {
			written = min(missed, int(u.Written.N))
		}
		t.Write12h = written * forecast.Write12h / max(1, forecast.Write30m+forecast.Write12h)
		if u.Written12h.Known && c.Result.Rates.Write12h != catalog.NoRate {
			t.Write12h = min(written, int(u.Written12h.N))
		}
		t.Write30m = written - t.Write12h
	}
	t.Ordinary = missed - t.Write30m - t.Write12h
	return t, true
}

// comparison adds up a Comparison.
type comparison struct {
	requests, exact               int
	input, cached, forecastCached int
	cost, forecastCost            billing.Sum
}

func (c *comparison) add(logged billing.Tokens, res *sim.Result) {
	c.requests++
	if logged == res.Tokens {
		c.exact++
	}
	c.input += logged.Input()
	c.cached += logged.Read
	c.forecastCached += res.Tokens.Read
	c.cost.Add(logged.Price(res.Rates).Input())
	c.forecastCost.Add(res.Cost.Input())
}

func (c *comparison) summarize() summary.Comparison {
	return summary.Comparison{
		Compared: c.requests, HitRatio: units.Ratio(c.cached, c.input), ForecastHitRatio: units.Ratio(c.forecastCached, c.input),
		InputUSD: usd(c.cost), ForecastInputUSD: usd(c.forecastCost), ExactShare: units.Ratio(c.exact, c.requests),
	}
}

// A reconciler sets logged usage beside the forecast.
type reconciler struct {
	logged summary.Logged
	all    comparison
	groups map[prompt.Label]*comparison
}

func (r *reconciler) add(c *Call) {
	u := &c.Request.Response.Usage
	if c.Edited || !u.Input.Known {
		return
	}
	r.logged.Requests++
	r.logged.Input += int(u.Input.N)
	r.logged.Cached += int(u.Cached.N)
	r.logged.Written += int(u.Written.N)
	logged, ok := c.LoggedTokens()
	if !ok {
		return
	}
	if c.Result.Model.Cache.Breakpoints && !u.Written.Known {
		r.logged.WritesUnknown++
	}
	r.all.add(logged, c.Result)
	r.addTo(prompt.Label{Name: "model", Value: c.Result.Model.Name}, logged, c.Result)
	r.addTo(prompt.Label{Name: "key", Value: c.Request.Options.Key}, logged, c.Result)
	for _, label := range c.Request.Labels {
		r.addTo(label, logged, c.Result)
	}
}

func (r *reconciler) addTo(group prompt.Label, logged billing.Tokens, res *sim.Result) {
	if group.Value == "" {
		return
	}
	g := r.groups[group]
	if g == nil {
		if len(r.groups) == maxGapGroups {
			return
		}
		g = new(comparison)
		r.groups[group] = g
	}
	g.add(logged, res)
}

func (r *reconciler) summarize() summary.Logged {
	l := r.logged
	l.Comparison = r.all.summarize()
	for group, c := range r.groups {
		// A group that is all the traffic, or that agrees, points at nothing.
		if c.requests < r.all.requests && c.cost != c.forecastCost {
			l.Gaps = append(l.Gaps, summary.Gap{Field: group.Name, Value: group.Value, Comparison: c.summarize()})
		}
	}
	size := func(g summary.Gap) float64 { return math.Abs(float64(g.InputUSD - g.ForecastInputUSD)) }
	slices.SortFunc(l.Gaps, func(a, b summary.Gap) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Value, b.Value))
	})
	// Several labels often name the same requests.
	l.Gaps = slices.CompactFunc(l.Gaps, func(a, b summary.Gap) bool { return a.Comparison == b.Comparison })
	l.Gaps = l.Gaps[:min(len(l.Gaps), maxGaps)]
	return l
}
