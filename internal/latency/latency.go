// Package latency says how long requests wait for their first token. It always
// counts the tokens left to prefill, and turns them into milliseconds only where
// a log's own times support that.
package latency

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/sim"
)

const (
	maxSamples = 20_000 // of logged times, kept for the fit
	// exactBelow is the count from which tokens are rounded to three digits,
	// which bounds the histogram at a few thousand buckets.
	exactBelow = 1000
)

// A Profile gathers what one replay shows of latency, in bounded memory. The
// zero value is empty.
type Profile struct {
	prefill map[int]int // requests, by their uncached tokens
	// services holds each model and tier in use, and whether it has a logged time.
	services map[service]bool

	timed   int      // requests with a logged time
	samples []sample // a uniform choice of them
	random  rand.PCG
}

type service struct {
	model string
	tier  catalog.Tier
}

// A sample is a request's uncached tokens and its logged wait in milliseconds.
type sample struct{ tokens, wait float64 }

// Observe is an observer for a [run.Variant]. It skips requests that only
// warm the cache or compact a conversation, since they answer nobody.
func (p *Profile) Observe(c *run.Call) error {
	r, res := c.Request, c.Result
	if !c.Counted || res.Outcome != sim.Replayed || r.Options.Prewarm || r.Origin.Extra() {
		return nil
	}
	tokens := res.Tokens
	p.add(service{res.Model.Name, res.Tier}, tokens.Input()-tokens.Read)
	// A logged time belongs to the request as it was sent.
	if !c.Edited && r.FirstToken > r.Time {
		if logged, ok := c.LoggedTokens(); ok {
			tokens = logged
		}
		wait := float64(r.FirstToken.Sub(r.Time)) / float64(time.Millisecond)
		p.addTime(service{res.Model.Name, res.Tier}, sample{float64(tokens.Input() - tokens.Read), wait})
	}
	return nil
}

func (p *Profile) add(s service, uncached int) {
	if p.prefill == nil {
		p.prefill, p.services = map[int]int{}, map[service]bool{}
	}
	unit := 1
	for uncached >= exactBelow*unit {
		unit *= 10
	}
	p.prefill[(uncached+unit/2)/unit*unit]++
	if _, ok := p.services[s]; !ok {
		p.services[s] = false
	}
}

func (p *Profile) addTime(s service, timed sample) {
	p.services[s] = true
	p.timed++
	if len(p.samples) < maxSamples {
		p.samples = append(p.samples, timed)
	} else if i := p.random.Uint64() % uint64(p.timed); i < maxSamples {
		p.samples[i] = timed
	}
}

// Quantiles are the median and the 95th percentile over requests.
type Quantiles struct {
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
}

// An Estimate is the latency of one replay.
type Estimate struct {
	// Prefill is the input tokens that are not read from the cache, to three digits.
	Prefill Quantiles `json:"prefill_tokens"`
	// FirstToken is nil unless a fit supports it.
	FirstToken *Quantiles `json:"first_token_ms,omitempty"`
	// Withheld says why a usable fit does not apply to this replay.
	Withheld string `json:"first_token_withheld,omitempty"`
}

// Estimate returns the profile's latency. The fit, which may be nil, usually
// comes from the profile of the unedited log.
func (p *Profile) Estimate(fit *Fit) Estimate {
	if len(p.prefill) == 0 {
		return Estimate{}
	}
	var tokens, requests []float64
	for _, n := range slices.Sorted(maps.Keys(p.prefill)) {
		tokens, requests = append(tokens, float64(n)), append(requests, float64(p.prefill[n]))
	}
	e := Estimate{Prefill: quantiles(tokens, requests)}
	if fit == nil || fit.Unusable != "" {
		return e
	}
	e.Withheld = fit.outside(p, e.Prefill.P95)
	if e.Withheld == "" {
		e.FirstToken = new(fit.predict(spread(tokens, requests)))
	}
	return e
}

func quantiles(sorted, weights []float64) Quantiles {
	return Quantiles{stat.Quantile(0.5, stat.Empirical, sorted, weights), stat.Quantile(0.95, stat.Empirical, sorted, weights)}
}

// spread stands for a distribution by equally likely values.
func spread(sorted, weights []float64) []float64 {
	const points = 100
	values := make([]float64, points)
	for i := range values {
		values[i] = stat.Quantile((float64(i)+0.5)/points, stat.Empirical, sorted, weights)
	}
	return values
}
