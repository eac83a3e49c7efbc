package workload_test

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/workload"
	"github.com/cachecast/cachecast/prompt"
)

func specOf(t testing.TB, yaml string) (spec workload.Spec) {
	t.Helper()
	require.NoError(t, strictyaml.Unmarshal("w.yaml", []byte(yaml), &spec))
	return spec
}

// column returns one fact about each of a workload's requests.
func column[T any](t *testing.T, yaml string, of func(*prompt.Request) T) (values []T) {
	t.Helper()
	var r prompt.Request
	for reader := specOf(t, yaml).Reader(); ; {
		ok, err := reader.Next(&r)
		require.NoError(t, err)
		if !ok {
			return values
		}
		values = append(values, of(&r))
	}
}

func elapsed(r *prompt.Request) time.Duration {
	return r.Time.UTC().Sub(time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC))
}

func seconds(r *prompt.Request) float64 { return elapsed(r).Seconds() }

func lastTokens(r *prompt.Request) float64 { return float64(r.Input[len(r.Input)-1].Blocks[0].Tokens) }

// A message is 4 tokens more than its text, an assistant's 6, and a prompt ends
// with 2. A boundary is before its message's last token.
func TestTokensAndReadsFollowFromTheFields(t *testing.T) {
	for name, tt := range map[string]struct {
		yaml          string
		input, cached []int
	}{
		"a shared prefix with no breakpoint": {"requests: 2", []int{2110, 2110}, []int{0, 2003}},
		"a breakpoint":                       {"{requests: 2, breakpoint: system}", []int{2110, 2110}, []int{0, 2003}},
		"an older model":                     {"{requests: 2, model: gpt-5.4}", []int{2110, 2110}, []int{0, 1920}},
		"instructions": {
			"{requests: 2, model: gpt-5.6, system_as: instructions}", []int{2110, 2110}, []int{0, 2003},
		},
		"a timestamp": {"{requests: 2, breakpoint: system, timestamp: true}", []int{2130, 2130}, []int{0, 0}},
		"turns":       {"{conversations: 1, turns: 3}", []int{2110, 2320, 2530}, []int{0, 2107, 2317}},
		"an extended message": {
			"{conversations: 1, turns: 2, follow_up: extend}", []int{2110, 2210}, []int{0, 2003},
		},
		"effort in rotation": {
			"{conversations: 1, turns: 3, effort: [low, high]}", []int{2110, 2320, 2530}, []int{0, 0, 2107},
		},
		"reasoning": {"{conversations: 1, turns: 2, reasoning: 50}", []int{2110, 2372}, []int{0, 2107}},
		"a marked later developer message": {
			"{requests: 2, preamble: ['user:50', 'developer:1000@']}", []int{3168, 3168}, []int{0, 3061},
		},
		"a key for each customer": {
			"{requests: 3, customers: 2, key: customer, breakpoint: system}", []int{2110, 2110, 2110}, []int{0, 0, 2003},
		},
		"a customer's message": {
			"{requests: 3, customers: 2, customer_tokens: 96, model: gpt-5.6}", []int{2210, 2210, 2210}, []int{0, 0, 2103},
		},
		"documents": {"{requests: 1, retrieved: 2}", []int{3118}, []int{0}},
		"a burst":   {"{requests: 3, burst: 2, breakpoint: system}", []int{2110, 2110, 2110}, []int{0, 0, 2003}},
		"a tool call": {
			"{conversations: 1, tools: 2, calls: 1}", []int{2426, 2426 + 20 + 2*2 + 5 + 500}, []int{0, 2423},
		},
		"a fork": {"{conversations: 1, turns: 2, forks: 1}", []int{2110, 2320, 2320}, []int{0, 2107, 2107}},
		"compaction at the limit": {
			"{conversations: 1, turns: 3, compact_at: 300, summary: 96}",
			[]int{2110, 2320, 2320 + 106 + 24, 2210}, []int{0, 2107, 2317, 2003},
		},
		"no compaction under it": {
			"{conversations: 1, turns: 3, compact_at: 301}", []int{2110, 2320, 2530}, []int{0, 2107, 2317},
		},
		"a compaction event": {
			"{conversations: 1, turns: 2, summary: 96, events: [{request: 2, compact: true}]}",
			[]int{2110, 2240, 2210}, []int{0, 2107, 2003},
		},
		"a window, which keeps the history under compact_at": {
			"{conversations: 1, turns: 4, window: 2, compact_at: 301}", []int{2110, 2320, 2320, 2320}, []int{0, 2107, 2003, 2003},
		},
		"a clipped result": {
			"{conversations: 1, tools: 2, calls: 1, clip: 50}", []int{2426, 2426 + 29 + 50}, []int{0, 2423},
		},
		"a deploy": {
			"{requests: 4, breakpoint: system, events: [{at: 20s, version: 2}]}", []int{2110, 2110, 2110, 2110}, []int{0, 2003, 0, 2003},
		},
		"one request with other tools": {
			"{requests: 3, tools: 2, breakpoint: system, events: [{request: 2, once: true, tool_order: reversed}]}",
			[]int{2426, 2426, 2426}, []int{0, 0, 2319},
		},
		"parts with their own prompts": {
			"{breakpoint: system, mix: [{requests: 1}, {requests: 1, delay: 5s}]}", []int{2110, 2110}, []int{0, 0},
		},
		"one part prewarms another": {
			"{app: a, breakpoint: system, mix: [{requests: 1, prewarm: true}, {requests: 1, delay: 5s}]}",
			[]int{2110, 2110}, []int{0, 2003},
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := specOf(t, tt.yaml)
			log, err := run.Traffic{Open: func() run.Reader { return spec.Reader() }}.Log(t.Context(), plan.MustParse(nil))
			require.NoError(t, err)
			var input, cached []int
			_, err = log.Run(t.Context(), run.Variant{Observe: func(c *run.Call) error {
				input, cached = append(input, c.Result.Layout.Tokens), append(cached, c.Result.Tokens.Read)
				return nil
			}})
			require.NoError(t, err)
			assert.Equal(t, tt.input, input)
			assert.Equal(t, tt.cached, cached)
		})
	}
}

func TestTimesFollowFromTheFields(t *testing.T) {
	for yaml, want := range map[string][]float64{
		"duration: 30s":                                  {0, 10, 20},
		"{duration: 30.001s, delay: 10s}":                {10, 20, 30},
		"{requests: 3, rate: 2/s}":                       {0, 0.5, 1},
		"{requests: 5, burst: 2}":                        {0, 0, 10, 10, 20},
		"{conversations: 2, turns: 2}":                   {0, 10, 30, 40},
		"{requests: 3, tools: 1, calls: 1}":              {0, 2, 10},
		"{requests: 4, mix: [{}, {gap: 4s}]}":            {0, 0, 4, 8},
		"{requests: 4, events: [{request: 2, gap: 1s}]}": {0, 10, 11, 12},
		// A second, then 100 tokens at 12 ms, then the user thinks.
		"{conversations: 1, turns: 2, first_token: 1s}": {0, 32.2},
	} {
		assert.Equal(t, want, column(t, yaml, seconds), yaml)
	}
	assert.Len(t, column(t, "plain", seconds), 1000)
}

func TestArrivalsHaveTheirRateAndSpread(t *testing.T) {
	for arrivals, spread := range map[string]float64{"steady": 0, "poisson": 1, "bursty": 3} {
		times := column(t, "{requests: 50000, arrivals: "+arrivals+"}", seconds)
		gaps := make([]float64, len(times)-1)
		for i := range gaps {
			gaps[i] = times[i+1] - times[i]
		}
		mean, deviation := stat.MeanStdDev(gaps, nil)
		assert.InDelta(t, 10, mean, 0.5, arrivals)
		assert.InDelta(t, spread, deviation/mean, 0.1*spread, arrivals)
	}
}

func TestWeeklyArrivalsHaveADailyAndAWeeklyRhythm(t *testing.T) {
	times := column(t, "{arrivals: weekly, rate: 10000/d, duration: 7d}", func(r *prompt.Request) time.Time { return r.Time.UTC() })
	hours, days := map[int]float64{}, map[time.Weekday]float64{}
	for _, at := range times {
		hours[at.Add(30*time.Minute).Hour()]++
		days[at.Weekday()]++
	}
	assert.InEpsilon(t, 70_000, len(times), 0.02)
	assert.InEpsilon(t, 9, hours[14]/hours[2], 0.15)
	assert.InEpsilon(t, 0.5, days[time.Sunday]/days[time.Thursday], 0.06)
}

func TestSizesFollowTheirLaws(t *testing.T) {
	for law, quantiles := range map[string][3]float64{ // at 16%, 50% and 84%
		"uniform(100,400)":   {148, 250, 352},
		"lognormal(300,0.5)": {182, 300, 495},
		"exponential(1000)":  {174, 693, 1833},
	} {
		sizes := column(t, "requests: 20000\nuser: "+law, lastTokens)
		slices.Sort(sizes)
		for i, p := range []float64{0.16, 0.5, 0.84} {
			assert.InEpsilon(t, quantiles[i], stat.Quantile(p, stat.Empirical, sizes, nil), 0.05, law)
		}
	}
}

func TestSharesOfSizesAndCustomers(t *testing.T) {
	shares := func(values []string) map[string]float64 {
		shares := map[string]float64{}
		for _, v := range values {
			shares[v] += 1 / float64(len(values))
		}
		return shares
	}
	for popularity, want := range map[string]map[string]float64{
		"uniform": {"customer-1": 1. / 3, "customer-2": 1. / 3, "customer-3": 1. / 3},
		"zipf(1)": {"customer-1": 6. / 11, "customer-2": 3. / 11, "customer-3": 2. / 11},
	} {
		got := column(t, "{requests: 10000, customers: 3, popularity: "+popularity+"}",
			func(r *prompt.Request) string { return r.Label("customer") })
		assert.InDeltaMapValues(t, want, shares(got), 0.02, popularity)
	}
	ends := column(t, "requests: 10000\nuser: uniform(5,7)", func(r *prompt.Request) string { return string('0' + rune(lastTokens(r))) })
	assert.InDeltaMapValues(t, map[string]float64{"5": 1. / 3, "6": 1. / 3, "7": 1. / 3}, shares(ends), 0.02)
}

func TestOneFieldLeavesTheOtherDrawsAlone(t *testing.T) {
	assert.Equal(t, column(t, "judge", seconds), column(t, "{kind: judge, user: 7, customers: 9, popularity: uniform}", seconds))
	assert.Equal(t, column(t, "judge", lastTokens), column(t, "{kind: judge, arrivals: daily, answer: 1}", lastTokens))
}

func TestEveryKindIsInOrderAndDependsOnItsSeedAlone(t *testing.T) {
	for _, kind := range workload.Kinds() {
		assert.True(t, slices.IsSorted(column(t, kind, elapsed)), kind)
		log := func(seed uint64) string {
			var text bytes.Buffer
			require.NoError(t, specOf(t, "{requests: 30, kind: "+kind+"}").WithSeed(seed).WriteLog(t.Context(), &text))
			return text.String()
		}
		first, again, other := log(7), log(7), log(8)
		assert.True(t, first == again && first != other, kind)
	}
}

func TestARunawayWorkloadStops(t *testing.T) {
	for yaml, want := range map[string]string{
		"{turns: 9, user: 1000000}": "grown past 4,000,000 tokens",
		"gap: 3000d":                "request 3 comes over ten years after the start",
		// Each event is harmless where it is listed, but they fire in the other order.
		"events: [{at: 2m, system: 0}, {at: 3m, system: 9}, {at: 1m, timestamp: true}]": "timestamp needs a system prompt",
	} {
		_, err := specOf(t, yaml).Facts(t.Context())
		assert.ErrorContains(t, err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, workload.Spec{}.WriteLog(ctx, io.Discard), context.Canceled)
}

func BenchmarkReader(b *testing.B) {
	for _, kind := range workload.Kinds() {
		b.Run(kind, func(b *testing.B) {
			reader := specOf(b, "{requests: 1000000000, rate: 2/m, kind: "+kind+"}").Reader()
			var r prompt.Request
			for b.Loop() {
				if _, err := reader.Next(&r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkWriteLog(b *testing.B) {
	for _, kind := range workload.Kinds() {
		b.Run(kind, func(b *testing.B) {
			spec := specOf(b, kind)
			var text bytes.Buffer
			require.NoError(b, spec.WriteLog(b.Context(), &text))
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				require.NoError(b, spec.WriteLog(b.Context(), io.Discard))
			}
		})
	}
}
