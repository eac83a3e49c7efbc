package forecast_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/forecast"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// warmCost returns the cost of a request of steady traffic once the cache is warm.
func warmCost(t *testing.T, fields string) float64 {
	return float64(replayed(t, generated(t, fields+", requests: 2", plan.Text{"warmup": "1s", "latest_prices": "true"})).Cost.Total)
}

func width(r forecast.Range[summary.USD]) float64 { return float64((r.P90 - r.P10) / r.P50) }

func varies(r *forecast.Result, name string) bool {
	return slices.ContainsFunc(r.Drivers, func(d forecast.Driver) bool { return d.Name == name })
}

func TestTheColdStartIsNotRepeatedThroughThePeriod(t *testing.T) {
	const steady = "gap: 5m, breakpoint: system, system: 50000"
	want := 30 * 24 * 12 * warmCost(t, steady)
	for _, tt := range []struct {
		name, duration string
		warmup         time.Duration
	}{
		{"a long log has a warm-up", "6h", 30 * time.Minute},
		{"a short one gets an estimate", "1h", 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			log := generated(t, steady+", duration: "+tt.duration, certain)
			r := mustForecast(t, log, forecast.Options{})
			assert.Equal(t, tt.warmup.Seconds(), r.Traffic.WarmupSeconds)
			assert.InEpsilon(t, want, float64(r.Cost.Mean), 0.02)
			assert.InDelta(t, 50003.0/50110, r.HitRatio.P50, 0.005)
			assert.Greater(t, float64(r.Log.CostPer.Request)*30*24*12, 1.1*want, "the log's own average")
		})
	}
}

func TestTwelveHourEntriesGetALongWarmUp(t *testing.T) {
	r := mustForecast(t, generated(t, "gap: 10m, breakpoint: system@12h, duration: 2d", certain), forecast.Options{})
	assert.Equal(t, 12*time.Hour.Seconds(), r.Traffic.WarmupSeconds)
	r = mustForecast(t, generated(t, "gap: 10m, breakpoint: system@12h, duration: 1d", certain), forecast.Options{})
	assert.Contains(t, fmt.Sprint(r.Notes), "take 1d12h of log to settle")
}

// The estimated rate and the period itself each add the variance of a Poisson count.
func TestPoissonTrafficHasItsKnownSpread(t *testing.T) {
	const z90, hourly = 1.2816, 10.0
	log := generated(t, "rate: 10/h, arrivals: poisson, system: 100, duration: 42d", certain)
	for _, period := range []time.Duration{units.Day, month} {
		want := 2 * z90 * math.Sqrt(1/(hourly*42*24)+1/(hourly*period.Hours()))
		assert.InEpsilon(t, want, width(mustForecast(t, log, forecast.Options{Period: period}).Cost), 0.35, period)
	}
}

func TestRequestsOfOneConversationAreOneObservation(t *testing.T) {
	single := mustForecast(t, generated(t, "rate: 40/h, arrivals: poisson, duration: 1d", certain), forecast.Options{})
	long := mustForecast(t, generated(t, "rate: 2/h, arrivals: poisson, turns: 20, think: 10m, duration: 1d", certain), forecast.Options{})
	assert.Greater(t, width(long.Cost), 2.5*width(single.Cost)) // √20 times, for as many requests
}

func TestUnlikeDaysWidenTheRange(t *testing.T) {
	const days = "gap: 2m, system: 100, duration: 3d"
	assert.Less(t, width(mustForecast(t, generated(t, days, certain), forecast.Options{}).Cost), 0.02)
	// The mean of three days at 30, 60 and 15 an hour has a standard error of 38%.
	uneven := days + ", events: [{at: 1d, gap: 1m}, {at: 2d, gap: 4m}]"
	assert.InEpsilon(t, 2*1.28*0.38, width(mustForecast(t, generated(t, uneven, certain), forecast.Options{}).Cost), 0.25)
}

// Weekly arrivals run at 7/6 of their mean on a weekday, and half that at the weekend.
func TestRhythm(t *testing.T) {
	const daily = "arrivals: weekly, rate: 60/h, system: 100"
	day := 24 * 60 * warmCost(t, daily)
	t.Run("a week shows its weekend", func(t *testing.T) {
		r := mustForecast(t, generated(t, daily+", duration: 7d", certain), forecast.Options{Period: 28 * units.Day})
		assert.True(t, r.Traffic.DailyRhythm)
		assert.InDelta(t, 0.5, *r.Traffic.Weekend, 0.05)
		assert.InEpsilon(t, 28*day, float64(r.Cost.Mean), 0.03)
		assert.Len(t, r.Drivers, 1)
	})
	t.Run("busy hours that the log has twice count once", func(t *testing.T) {
		r := mustForecast(t, generated(t, daily+", duration: 34h", certain), forecast.Options{Period: 28 * units.Day, Weekend: new(0.5)})
		assert.InEpsilon(t, 28*day, float64(r.Cost.Mean), 0.05)
	})
	t.Run("a weekend stands for weekdays too", func(t *testing.T) {
		log := generated(t, daily+", start: '2026-12-05T00:00:00Z', duration: 2d", certain)
		r := mustForecast(t, log, forecast.Options{Period: 28 * units.Day, Weekend: new(0.5)})
		assert.InEpsilon(t, 28*day, float64(r.Cost.Mean), 0.05)
	})
	t.Run("an unseen weekend widens the range, and leaves the mean to the log", func(t *testing.T) {
		r := mustForecast(t, generated(t, daily+", duration: 2d", certain), forecast.Options{Period: 28 * units.Day})
		require.Equal(t, "weekend", r.Drivers[0].Name)
		assert.InEpsilon(t, (20+8*1.3)/(20+8*0.1), float64(r.Drivers[0].High/r.Drivers[0].Low), 0.01)
		assert.InEpsilon(t, 28*day*7/6, float64(r.Cost.Mean), 0.04)
		assert.Less(t, float64(r.Cost.P10), 28*day)
	})
	t.Run("steady traffic has none", func(t *testing.T) {
		r := mustForecast(t, generated(t, "gap: 7m, duration: 2d", certain), forecast.Options{})
		assert.False(t, r.Traffic.DailyRhythm)
		assert.Len(t, r.Drivers, 1)
	})
}

func TestDrivers(t *testing.T) {
	const busy = "kind: chat, arrivals: steady, rate: 20/m, turns: 4, user: 2000, duration: 15m"
	r := mustForecast(t, generated(t, busy, nil), forecast.Options{})
	assert.Equal(t, "routing", r.Drivers[0].Name)
	assert.Greater(t, float64(r.Cost.P90), 0.9*float64(r.Drivers[0].High))
	sum := 0.0
	for _, d := range r.Drivers {
		sum += d.Share
	}
	assert.InDelta(t, 1, sum, 1e-4)
	assert.False(t, varies(r, "extra_life"), "nothing expires in 15 minutes")

	held := mustForecast(t, generated(t, busy, plan.Text{"routing": "affinity"}), forecast.Options{})
	assert.False(t, varies(held, "routing"))
	assert.Equal(t, plan.Text{"routing": "affinity"}, held.Fixed)
	assert.Less(t, held.Cost.P90, r.Cost.P90)
}

func TestEachUnknownCanDriveTheRange(t *testing.T) {
	for name, fields := range map[string]string{
		"leading_write": "gap: 1m, duration: 6h, model: gpt-6.2-sol",
		"extra_life":    "gap: 34m, breakpoint: system, duration: 4d",
		"write_delay":   "gap: 1h, turns: 2, think: 2s, first_token: 0s, mode: explicit, breakpoint: system, duration: 4d",
		"miss_rate":     "gap: 30s, breakpoint: system, system: 50000, duration: 12h",
	} {
		assert.Equal(t, name, mustForecast(t, generated(t, fields, nil), forecast.Options{}).Drivers[0].Name)
	}
}

func TestOnlyAnUntestedRuleIsVaried(t *testing.T) {
	assert.False(t, varies(mustForecast(t, generated(t, "gap: 1m, duration: 6h", nil), forecast.Options{}), "leading_write"))

	const newest = "gap: 1m, model: gpt-6.2-sol"
	untested := mustForecast(t, generated(t, newest+", duration: 6h", nil), forecast.Options{})
	assert.Greater(t, width(untested.Cost), 0.5)
	assert.Less(t, width(untested.AtDefaults), 0.05)
	assert.InEpsilon(t, 30*24*60*warmCost(t, newest), float64(untested.Cost.Mean), 0.01, "the mean agrees with a replay")
}

// Nine conversations in ten cost next to nothing, so most months cost less than the mean.
func TestTheMeanIsTheLogsOwnRate(t *testing.T) {
	const skewed = "duration: 84d, mix: [{gap: 1d, system: 100}, {gap: 28d, system: 200000}]"
	log := logOf(t, rewritten(t, generated(t, skewed, nil), nil, logUsage), nil)
	r := mustForecast(t, log, forecast.Options{Period: 7 * units.Day})
	assert.InEpsilon(t, float64(r.Log.Cost.Total)/12, float64(r.Cost.Mean), 0.02)
	assert.InDelta(t, float64(r.Cost.Mean), float64(r.Input.Mean+r.Output.Mean), 1e-5)
	assert.Less(t, r.Cost.P50, r.Cost.Mean/2)
}

func TestABillHasItsMissesOnce(t *testing.T) {
	const steady = "gap: 1m, breakpoint: system, system: 20000, duration: 12h"
	billed := rewritten(t, generated(t, steady, nil), plan.Text{"miss_rate": "20%"}, logUsage)
	log := logOf(t, billed, nil)
	bill := replayed(t, log)

	passes, before := 0, int64(math.MaxInt64)
	log.Progress = func(done, _ int64) {
		if done < before {
			passes++
		}
		before = done
	}
	r := mustForecast(t, log, forecast.Options{})
	assert.InEpsilon(t, 60*float64(bill.Cost.Total), float64(r.Cost.Mean), 1e-3)
	assert.Len(t, r.Drivers, 1, "no unknown can move a bill")
	assert.Zero(t, r.Traffic.WarmupSeconds, "a bill has no cold start to take out")
	assert.Equal(t, 2, passes)

	require.NotEmpty(t, calibrate(t, log).Settings)
	for name, r := range map[string]*forecast.Result{
		"grown":                mustForecast(t, log, forecast.Options{Growth: 3}),
		"grown and calibrated": mustForecast(t, log, forecast.Options{Growth: 3, Calibrate: true}),
		"grown on a sample":    mustForecast(t, logOf(t, billed, plan.Text{"routing": "affinity"}), forecast.Options{Growth: 100}),
		"edited":               mustForecast(t, logOf(t, billed, plan.Text{"tier": "flex"}), forecast.Options{}),
	} {
		assert.InDelta(t, bill.HitRatio, r.HitRatio.Mean, 0.02, name)
		assert.False(t, varies(r, "miss_rate"), name)
	}
}

// Each conversation counts in the hour of its first turn, so the second turns leave no trace of their own.
func TestManyOpenConversationsAreNotForgotten(t *testing.T) {
	const conversations = 70_000
	var requests []*prompt.Request
	template := generated(t, "requests: 1, system: 10, user: 10", nil)
	rewritten(t, template, nil, func(r *prompt.Request, _ *run.Call) {
		add := func(thread int, after time.Duration) {
			c := *r
			c.Thread, c.Time, c.FirstTurn = prompt.Hash(thread+1), r.Time.Add(after), after != 3*time.Hour
			requests = append(requests, &c)
		}
		for i := range 2 * conversations {
			add(i%conversations, time.Duration(i/conversations)*3*time.Hour)
		}
		add(conversations, 23*time.Hour)
	})
	facts := template.Facts()
	facts.Requests, facts.Last = len(requests), requests[len(requests)-1].Time
	traffic := run.TrafficOf(requests, facts)
	assert.Equal(t, map[int]int{0: 2 * conversations, 23: 1}, forecast.RequestsByHour(t.Context(), logOf(t, traffic, nil)))
}

func TestGrowthIsReplayed(t *testing.T) {
	// Requests are too far apart to share a prompt until there are more of them.
	const sparse = "rate: 1/h, arrivals: poisson, breakpoint: system, system: 20000, duration: 14d"
	log := generated(t, sparse, certain)
	now, grown := mustForecast(t, log, forecast.Options{}), mustForecast(t, log, forecast.Options{Growth: 10})
	assert.InEpsilon(t, 9/math.Log(10), grown.Growth.Mean, 1e-6)
	assert.InEpsilon(t, grown.Growth.Mean, float64(grown.Output.P50/now.Output.P50), 0.01)

	// At n an hour, a request misses if none came in the last half hour.
	var requests, misses float64
	for passed := 0.005; passed < 1; passed += 0.01 {
		n := math.Pow(10, passed)
		requests, misses = requests+n, misses+n*math.Exp(-n/2)
	}
	assert.InDelta(t, 1-misses/requests, grown.HitRatio.P50, 0.06)
	assert.Less(t, float64(grown.Input.P50), 0.6*grown.Growth.Mean*float64(now.Input.P50))
	assert.Greater(t, grown.PeakTokens, now.PeakTokens)

	shrunk := mustForecast(t, log, forecast.Options{Growth: 0.25})
	assert.Less(t, shrunk.HitRatio.P50, now.HitRatio.P50)
}

func TestGrowthCanMakeRoutingMatter(t *testing.T) {
	log := generated(t, "rate: 2/m, turns: 4, user: 2000, breakpoint: system, duration: 2h", nil)
	assert.False(t, varies(mustForecast(t, log, forecast.Options{}), "routing"))
	assert.Equal(t, "routing", mustForecast(t, log, forecast.Options{Growth: 10}).Drivers[0].Name)
}

func TestHeavyGrowthIsReplayedOnASample(t *testing.T) {
	const steady = "gap: 20s, breakpoint: system"
	r := mustForecast(t, generated(t, steady+", duration: 1d", certain), forecast.Options{Growth: 100})
	assert.Less(t, r.Growth.Requests, 24*180/2)
	assert.InEpsilon(t, 99/math.Log(100)*30*24*180*warmCost(t, steady), float64(r.Cost.Mean), 0.02)
	// The new users come at random, so the peak is somewhat above their average.
	const average = 100 * 3 * 2210
	assert.InDelta(t, 1.25*average, r.PeakTokens, 0.25*average)
}

func TestParseGrowth(t *testing.T) {
	for text, want := range map[string]float64{
		"20%": 1.2, "+20%": 1.2, "-10%": 0.9, "3X": 3, "0%": 1, "10%/15d": 1.21, "2x/10d": 8,
		"10%/month": 1.1, "8x/3mo": 2, "8x / Quarter": 2, "2x/15 days": 4, "2x/w": math.Pow(2, 30.0/7), "1%/d": math.Pow(1.01, 30),
	} {
		got, err := forecast.ParseGrowth(text, month)
		require.NoError(t, err, text)
		assert.InEpsilon(t, want, got, 1e-9, text)
	}
	for _, text := range []string{
		"", "2", "x", "-100%", "-2x/15d", "0x", "NaNx", "101x", "5%/0s", "0%/0s", "5%/", "5%/m", "5%/11y", "50%/1d",
	} {
		_, err := forecast.ParseGrowth(text, month)
		assert.Error(t, err, text)
	}
}

func TestPricesAreTheLatest(t *testing.T) {
	const old = "model: gpt-5.6-sol, start: '2026-07-15T09:00:00Z', gap: 10m, duration: 2d"
	log := generated(t, old, certain)
	require.Greater(t, math.Abs(float64(replayed(t, log).CostPer.Request)/warmCost(t, old)-1), 0.1, "the price has changed since")
	assert.InEpsilon(t, 30*24*6*warmCost(t, old), float64(mustForecast(t, log, forecast.Options{}).Cost.P50), 0.01)
}

func TestTooShort(t *testing.T) {
	for _, tt := range []struct {
		fields string
		period time.Duration
		want   string
	}{
		{"gap: 1m, duration: 3h", month, "around the clock"},
		{"gap: 1m, duration: 3h", 3 * time.Hour, ""},
		{"gap: 10m, duration: 2d", month, ""},
		{"gap: 10m, duration: 2d", 100 * units.Day, "at least 5d"},
		{"gap: 6h, duration: 5d", month, "only 19 conversations"},
	} {
		got := mustForecast(t, generated(t, tt.fields, certain), forecast.Options{Period: tt.period}).TooShort
		assert.Contains(t, got, tt.want, tt)
		assert.Equal(t, tt.want == "", got == "", tt)
	}
}

func TestANightlyJobKeepsItsColdStart(t *testing.T) {
	for _, pace := range []string{"gap: 5s", "burst: 240"} {
		log := generated(t, pace+", breakpoint: system, requests: 240", certain.With(plan.Text{"latest_prices": "true"}))
		r := mustForecast(t, log, forecast.Options{Covers: units.Day})
		assert.InEpsilon(t, 30*float64(replayed(t, log).Cost.Total), float64(r.Cost.Mean), 0.01, pace)
	}
}

func TestLatencyIsFittedOnTheUneditedLog(t *testing.T) {
	// Waits are 200 ms and 0.1 ms an uncached token.
	plain := generated(t, "gap: 4m, breakpoint: system, user: 'uniform(100,3000)', duration: 8h", nil)
	timed := rewritten(t, plain, nil, func(r *prompt.Request, c *run.Call) {
		uncached := c.Result.Tokens.Input() - c.Result.Tokens.Read
		r.FirstToken = r.Time.Add(200*time.Millisecond + time.Duration(uncached)*100*time.Microsecond)
	})
	r := mustForecast(t, logOf(t, timed, plan.Text{"key": "conversation"}), forecast.Options{})
	require.Len(t, r.Latency, 2)
	for _, l := range r.Latency {
		assert.InDelta(t, 200+l.Prefill.P50/10, l.FirstToken.P50, 5, l.Name)
	}
	assert.InDelta(t, 2003, r.Latency[1].Prefill.P50-r.Latency[0].Prefill.P50, 50)
	assert.Nil(t, mustForecast(t, plain, forecast.Options{}).Latency[0].FirstToken)
}

func TestTheSameBytesOnAnyNumberOfCores(t *testing.T) {
	const fields = "kind: chat, duration: 2h, rate: 30/h"
	output := func(cores int, seed string) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		r := mustForecast(t, generated(t, fields, plan.Text{"seed": seed}), forecast.Options{Growth: 2})
		data, err := json.Marshal(r, json.Deterministic(true))
		require.NoError(t, err)
		return string(data)
	}
	assert.Equal(t, output(1, "7"), output(4, "7"))
	assert.NotEqual(t, output(4, "7"), output(4, "8"))
}

func TestAForecastCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	log := generated(t, "requests: 100", nil)
	log.Progress = func(int64, int64) { cancel() }
	_, err := forecast.Run(ctx, log, forecast.Options{Period: month})
	assert.ErrorIs(t, err, context.Canceled)
}
