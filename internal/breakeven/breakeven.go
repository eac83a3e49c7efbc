// Package breakeven works out when caching pays, from prices alone (B4).
//
// It follows one prefix on one machine, with evenly spaced requests. Costs are
// those of the prefix only, since the rest of a request costs the same either
// way. A choice pays when it is strictly cheaper.
package breakeven

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
)

// Limits on the inputs, which keep the arithmetic in 64 bits.
const (
	maxCount = 1_000_000_000
	maxGap   = 365 * 24 * time.Hour
)

// Input describes how a prefix is used.
type Input struct {
	Tokens    int           // in the prefix
	Uses      int           // requests that start with it
	Gap       time.Duration // between one use and the next
	KeepAlive time.Duration // idle time before a keep-alive request; 0 for five sixths of the lifetime
	Burst     int           // requests that arrive together on a cold cache; 0 for no such question
}

// Result holds the answers. A nil threshold means never.
type Result struct {
	Tokens           int     `json:"tokens"`
	Uses             int     `json:"uses"`
	GapSeconds       float64 `json:"gap_seconds"`
	KeepAliveSeconds float64 `json:"keep_alive_seconds"`

	// Plans starts with no caching. The 12h plan is there only if it has a price.
	Plans []Plan `json:"plans"`
	// Cheapest names the first plan with the lowest cost.
	Cheapest string `json:"cheapest"`
	// Padding is nil when the prefix is long enough to cache.
	Padding *Padding `json:"padding"`
	// Prewarm is nil without a burst, for a prefix too short to cache, and on
	// models that have no prewarm.
	Prewarm *Prewarm `json:"prewarm"`
}

// Calculate answers every question for one model's cache and prices.
func Calculate(cache catalog.Cache, rates catalog.Rates, in Input) (Result, error) {
	c := calculator{cache, rates}
	if in.KeepAlive == 0 {
		in.KeepAlive = c.life() * 5 / 6
	}
	if err := c.check(in); err != nil {
		return Result{}, err
	}
	r := Result{
		Tokens: in.Tokens, Uses: in.Uses, GapSeconds: in.Gap.Seconds(), KeepAliveSeconds: in.KeepAlive.Seconds(),
		Plans: c.plans(in),
	}
	r.Cheapest = cheapest(r.Plans).Name
	if in.Tokens < c.cache.Minimum() {
		r.Padding = c.padding(in, r.Plans)
	}
	if in.Burst > 0 && cache.Breakpoints && r.Padding == nil {
		r.Prewarm = c.prewarm(in)
	}
	return r, nil
}

// cheapest returns the first plan with the lowest cost.
func cheapest(plans []Plan) Plan {
	return slices.MinFunc(plans, func(a, b Plan) int { return cmp.Compare(a.CostUSD, b.CostUSD) })
}

type calculator struct {
	cache catalog.Cache
	rates catalog.Rates
}

func (c calculator) check(in Input) error {
	switch {
	case c.cache.Minimum() == 0:
		return errors.New("the model has no prompt cache, so nothing breaks even")
	case c.rates.Write30m < c.rates.Read || c.hasLong() && c.rates.Write12h < c.rates.Read:
		return errors.New("a write costs less than a read at these prices, so nothing breaks even")
	case in.Tokens < 1 || in.Tokens > prompt.MaxTokens:
		return fmt.Errorf("the prefix is %d tokens; want from 1 to %d", in.Tokens, prompt.MaxTokens)
	case in.Uses < 1 || in.Uses > maxCount:
		return fmt.Errorf("uses is %d; want from 1 to %d", in.Uses, maxCount)
	case in.Burst < 0 || in.Burst > maxCount:
		return fmt.Errorf("the burst is %d requests; want from 0 to %d", in.Burst, maxCount)
	case in.Gap < catalog.WriteDelay || in.Gap > maxGap:
		return fmt.Errorf("the gap is %s; want from %s (closer requests are a burst) to a year", in.Gap, catalog.WriteDelay)
	case in.KeepAlive < time.Second || in.KeepAlive > c.life():
		return fmt.Errorf("the keep-alive interval is %s; want from 1s to the entry's lifetime, %s", in.KeepAlive, c.life())
	}
	return nil
}

// life returns how long an idle entry lasts by default (T1, O3).
func (c calculator) life() time.Duration {
	switch {
	case c.cache.Breakpoints:
		return catalog.ShortLife
	case c.cache.Retention == catalog.MemoryOnly:
		return catalog.MemoryLife
	}
	return catalog.ExtendedLife
}

func (c calculator) hasLong() bool { return c.cache.Breakpoints && c.rates.Write12h != catalog.NoRate }

// costs are what one use of a prefix comes to, by what the cache does with it.
type costs struct{ plain, hit, write, writeLong billing.Amount }

// costs pads a prefix that is too short, unless it is sent plain.
func (c calculator) costs(tokens int) costs {
	plain := billing.Charge(tokens, c.rates.Input)
	tokens = max(tokens, c.cache.Minimum())
	read := tokens
	if !c.cache.Breakpoints { // the last boundary, rounded down (O1, O2)
		read -= (tokens + c.cache.Hidden) % c.cache.Interval
		read -= read % catalog.ReadRounding
	}
	return costs{
		plain:     plain,
		hit:       billing.Charge(read, c.rates.Read) + billing.Charge(tokens-read, c.rates.Input),
		write:     billing.Charge(tokens, c.rates.Write30m),
		writeLong: billing.Charge(tokens, c.rates.Write12h),
	}
}

// usesToPay returns the fewest uses n at which first + (n-1)*later is below
// n*other, or nil if there are none.
func usesToPay(first, later, other billing.Amount) *int {
	if later >= other {
		return nil
	}
	return new(int((first-later)/(other-later)) + 1)
}

// usd prices some writes and some hits. The total can pass 64 bits, and is
// exact to a picodollar up to $9,000.
func usd(writes int, write billing.Amount, hits int, hit billing.Amount) float64 {
	const picodollars = 1e12
	// The conversions forbid a fused multiply-add, whose result varies by machine.
	return (float64(float64(writes)*float64(write)) + float64(float64(hits)*float64(hit))) / picodollars
}

func ceilDiv[T ~int | ~int64](a, b T) T { return (a + b - 1) / b }
