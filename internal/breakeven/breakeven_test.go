package breakeven

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
)

var (
	modern = catalog.Cache{Breakpoints: true}
	// $1 a million, with the multiples of B4.
	tenth = catalog.Rates{Input: 1_000_000, Read: 100_000, Write30m: 1_250_000, Write12h: 2_500_000}
)

func calculate(t require.TestingT, in Input) Result {
	if in.Gap == 0 {
		in.Gap = time.Minute
	}
	r, err := Calculate(modern, tenth, in)
	require.NoError(t, err)
	return r
}

func TestThresholds(t *testing.T) {
	plans := calculate(t, Input{Tokens: 2000, Uses: 1}).Plans
	short, long, keepAlive := plans[1], plans[2], plans[3]
	assert.Equal(t, new(2), short.PaysFromUses)
	assert.Equal(t, new(3), long.PaysFromUses)
	assert.Equal(t, &Gaps{0, new(1800.0)}, short.BeatsNoCache)
	// Three uses of a 12h write (2.7) beat three 30m writes (3.75); two (2.6 against 2.5) do not.
	assert.Equal(t, &Gaps{1800, new(6 * 3600.0)}, long.BeatsDefault)
	// Twelve reads cost less than a write, and nine less than plain input.
	assert.Equal(t, &Gaps{1800, new(12 * 25 * 60.0)}, keepAlive.BeatsDefault)
	assert.Equal(t, &Gaps{0, new(9 * 25 * 60.0)}, keepAlive.BeatsNoCache)
}

func TestCheapest(t *testing.T) {
	for _, tt := range []struct {
		uses int
		gap  time.Duration
		want string
		usd  float64
	}{
		{1, time.Minute, "no_cache", 1},
		{10, 30 * time.Minute, "30m", 1.25 + 0.9},
		{10, 31 * time.Minute, "keep_alive", 1.25 + 1.8},
		{10, time.Hour, "12h", 2.5 + 0.9},
		{3, 6 * time.Hour, "12h", 2.7},
		{3, 6*time.Hour + time.Second, "no_cache", 3},
	} {
		r := calculate(t, Input{Tokens: 1_000_000, Uses: tt.uses, Gap: tt.gap})
		assert.Equal(t, tt.want, r.Cheapest, tt)
		for _, plan := range r.Plans {
			if plan.Name == tt.want {
				assert.InDelta(t, tt.usd, plan.CostUSD, 1e-9, tt)
			}
		}
	}
}

func TestPlansMatchARequestByRequestWalk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := Input{
			Tokens:    2000,
			Uses:      rapid.IntRange(1, 200).Draw(t, "uses"),
			Gap:       5 * time.Minute * time.Duration(rapid.IntRange(1, 160).Draw(t, "gap")),
			KeepAlive: 5 * time.Minute * time.Duration(rapid.IntRange(1, 6).Draw(t, "keepAlive")),
		}
		var shortWrites, longWrites, keepAlives int
		expires, covered := time.Duration(-1), time.Duration(-1)
		for i := range in.Uses {
			now := time.Duration(i) * in.Gap
			if now > expires {
				shortWrites++
			}
			expires = now + 30*time.Minute
			if now > covered {
				longWrites++
				covered = now + 12*time.Hour
			}
			for at := now - in.Gap + in.KeepAlive; i > 0 && at < now; at += in.KeepAlive {
				keepAlives++
			}
		}
		plans := calculate(t, in).Plans
		assert.Equal(t, []int{shortWrites, longWrites, keepAlives}, []int{plans[1].Writes, plans[2].Writes, plans[3].KeepAlives})
	})
}

func TestPadding(t *testing.T) {
	for _, tt := range []struct {
		tokens, uses int
		pays         bool
	}{{221, 10, true}, {220, 10, false}, {103, 1963, true}, {103, 1962, false}, {102, maxCount, false}} {
		p := calculate(t, Input{Tokens: tt.tokens, Uses: tt.uses}).Padding
		assert.Equal(t, tt.pays, p.Pays, tt)
		assert.Equal(t, tt.pays, p.WithUSD < p.WithoutUSD, tt)
	}
	// 1,024 (0.1 + 1.15/16) is exactly 176, and a tie does not pay.
	tie := calculate(t, Input{Tokens: 176, Uses: 16}).Padding
	assert.False(t, tie.Pays)
	assert.Equal(t, new(177), tie.PaysFromTokens)
	p := calculate(t, Input{Tokens: 103, Uses: 10}).Padding
	assert.Equal(t, new(221), p.PaysFromTokens)
	assert.Equal(t, new(1963), calculate(t, Input{Tokens: 103, Uses: 10}).Plans[1].PaysFromUses)
	assert.Nil(t, calculate(t, Input{Tokens: 102, Uses: 10}).Plans[1].PaysFromUses)
	assert.Nil(t, calculate(t, Input{Tokens: 1024, Uses: 10}).Padding)

	// An hour apart, every 30m request would write. One 12h write and nine reads
	// of 1,024 tokens cost as much as 3,481.6 plain ones.
	hourly := calculate(t, Input{Tokens: 349, Uses: 10, Gap: time.Hour})
	assert.Equal(t, "12h", hourly.Cheapest)
	assert.Equal(t, new(349), hourly.Padding.PaysFromTokens)

	daily := calculate(t, Input{Tokens: 1023, Uses: 10, Gap: 24 * time.Hour})
	assert.False(t, daily.Padding.Pays)
	assert.Nil(t, daily.Padding.PaysFromTokens)
	assert.Equal(t, "no_cache", daily.Cheapest)
}

func TestPrewarm(t *testing.T) {
	prewarm := func(burst int) *Prewarm { return calculate(t, Input{Tokens: 1_000_000, Uses: 1, Burst: burst}).Prewarm }
	assert.Nil(t, prewarm(0))
	assert.False(t, prewarm(1).Pays)
	assert.True(t, prewarm(2).Pays)
	assert.Equal(t, &Prewarm{
		Burst: 20, Pays: true, PaysFromBurst: new(2), Spilled: 6,
		WithoutUSD: 20 * 1.25, WithUSD: 7*1.25 + 1.4, OneMachineUSD: 1.25 + 2, NoCacheUSD: 20,
	}, prewarm(20))
}

func TestOlderModel(t *testing.T) {
	rates := catalog.Rates{Input: 1_000_000, Read: 100_000, Write30m: 1_000_000, Write12h: 1_000_000}
	wide := catalog.Cache{Interval: 2048, Hidden: 700, Retention: catalog.MemoryOnly}
	r, err := Calculate(wide, rates, Input{Tokens: 3741, Uses: 2, Gap: time.Minute, Burst: 5})
	require.NoError(t, err)
	require.Len(t, r.Plans, 3, "no 12h")
	assert.Equal(t, "5m", r.Cheapest)
	assert.InDelta(t, (3741+413+332.8)/1e6, r.Plans[1].CostUSD, 1e-12, "3,328 tokens are read")
	assert.Nil(t, r.Prewarm)

	r, err = Calculate(wide, rates, Input{Tokens: 1300, Uses: 2, Gap: time.Minute})
	require.NoError(t, err)
	assert.Equal(t, 1348, r.Padding.ToTokens)
}

func TestUnusualPrices(t *testing.T) {
	in := Input{Tokens: 500, Uses: maxCount, Gap: maxGap, KeepAlive: time.Second}
	for _, rates := range []catalog.Rates{{}, {Input: 5, Write30m: 5, Write12h: catalog.NoRate},
		{Input: 5, Read: 5, Write30m: 5, Write12h: 5}} {
		r, err := Calculate(modern, rates, in)
		require.NoError(t, err)
		for _, plan := range r.Plans {
			assert.GreaterOrEqual(t, plan.CostUSD, 0.0)
			assert.False(t, plan.Name == "12h" && rates.Write12h == catalog.NoRate)
		}
		_, err = json.Marshal(r)
		require.NoError(t, err)
	}
}

func TestRefusals(t *testing.T) {
	for want, in := range map[string]Input{
		"the prefix is 0 tokens": {Uses: 1, Gap: time.Minute},
		"uses is 0":              {Tokens: 1, Gap: time.Minute},
		"the gap is 0s":          {Tokens: 1, Uses: 1},
		"the burst is -1":        {Tokens: 1, Uses: 1, Gap: time.Minute, Burst: -1},
		"interval is 31m":        {Tokens: 1, Uses: 1, Gap: time.Minute, KeepAlive: 31 * time.Minute},
	} {
		_, err := Calculate(modern, tenth, in)
		assert.ErrorContains(t, err, want)
	}
	_, err := Calculate(catalog.Cache{}, tenth, Input{Tokens: 1, Uses: 1, Gap: time.Minute})
	assert.ErrorContains(t, err, "no prompt cache")
}
