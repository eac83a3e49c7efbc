package compare_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

// A use is some equal requests with logged usage.
type use struct {
	model, tier, region    string
	requests               int
	cached, written, plain int
	output                 int // negative if not logged
}

func bill(t *testing.T, uses ...use) *compare.Bill {
	var lines strings.Builder
	n := 0
	for _, u := range uses {
		out := fmt.Sprintf(`"output_tokens":%d,`, u.output)
		if u.output < 0 {
			out = ""
		}
		for range u.requests {
			n++
			fmt.Fprintf(&lines, `{"timestamp":%q,"conversation":"c%d","region":%q,"response":{"model":%q,"service_tier":%q,`+
				`"usage":{"input_tokens":%d,%s"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}}}}`+"\n",
				start.Add(time.Duration(n)*time.Minute).Format(time.RFC3339), n, u.region, u.model, u.tier,
				u.cached+u.written+u.plain, out, u.cached, u.written)
		}
	}
	log, err := run.Input{Paths: []string{"-"}, Stdin: strings.NewReader(lines.String())}.Open(t.Context(), plan.MustParse(nil))
	require.NoError(t, err)
	defer log.Close()
	b, err := compare.ReadBill(t.Context(), "log", log)
	require.NoError(t, err)
	require.Equal(t, n, b.Logged)
	return b
}

func nanodollars(usd summary.USD) int { return int(math.Round(float64(usd) * 1e9)) }

func TestEachFactorIsPricedAfterThoseBeforeIt(t *testing.T) {
	before := use{model: "gpt-6.1-sol", requests: 10, cached: 8000, written: 2000, output: 100}
	after := use{model: "gpt-6.1-sol", tier: "fast", region: "eu", requests: 20, cached: 10_000, written: 10_000, output: 300}
	const input = 8000*read + 2000*write
	const halfRead = 10_000*read + 10_000*write
	d := compare.Explain(bill(t, before), bill(t, after))
	// The fast tier is new, so its prices, regional fee and all, are the tier's doing.
	for factor, want := range map[compare.Factor]float64{
		compare.Volume:       10 * (input + 100*output),
		compare.InputLength:  20 * input,
		compare.Output:       20 * 200 * output,
		compare.Cache:        20 * (halfRead - 2*input),
		compare.ModelAndTier: 20 * (2*1.1 - 1) * (halfRead + 300*output),
		compare.Price:        0,
	} {
		assert.InDelta(t, want, float64(d.Parts[factor]), 1e-9, factor)
	}
}

func TestTheLongContextSurchargeIsPutDownToLength(t *testing.T) {
	d := compare.Explain(
		bill(t, use{model: "gpt-6.1-sol", requests: 1, plain: 272_000, output: 100}),
		bill(t, use{model: "gpt-6.1-sol", requests: 1, plain: 272_001, output: 100}))
	assert.InDelta(t, 272_002*ordinary+50*output, float64(d.Change), 1e-9)
	assert.Equal(t, d.Change, d.Parts[compare.InputLength])
}

func TestOutputThatIsNotLoggedIsNoSaving(t *testing.T) {
	logged := use{model: "gpt-6.1-sol", requests: 1, plain: 1000, output: 100}
	unlogged := logged
	unlogged.output = -1

	none := compare.Explain(bill(t, logged), bill(t, unlogged))
	assert.True(t, none.InputOnly)
	assert.Zero(t, none.Change)

	half := compare.Explain(bill(t, logged, logged), bill(t, logged, unlogged))
	assert.InDelta(t, -100*output, float64(half.Parts[compare.UnloggedOutput]), 1e-12)
	assert.Zero(t, half.Parts[compare.Output])
}

func TestABillIsForecastWhereItHasNoUsage(t *testing.T) {
	b, err := compare.ReadBill(t.Context(), "log", open(t, nil, questions{requests: 2, gap: time.Minute, usage: func(i int) string {
		return []string{``, `"input_tokens":2103,"input_tokens_details":{"cached_tokens":2000,"cache_write_tokens":100}`}[i]
	}}.String()))
	require.NoError(t, err)
	assert.Equal(t, 1, b.Logged)
	assert.InDelta(t, 2200*write+2000*read+6*ordinary, float64(b.Cost.Total), 1e-12)
}

// uses draws traffic on some of the models, all of which have a regional fee.
func uses(models ...string) *rapid.Generator[[]use] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) use {
		tokens := rapid.IntRange(0, 20_000)
		return use{
			model: rapid.SampledFrom(models).Draw(t, "model"), tier: rapid.SampledFrom([]string{"default", "flex"}).Draw(t, "tier"),
			requests: rapid.IntRange(1, 3).Draw(t, "requests"), output: tokens.Draw(t, "output"),
			cached: tokens.Draw(t, "cached"), written: tokens.Draw(t, "written"), plain: 1 + tokens.Draw(t, "plain"),
		}
	}), 1, 4)
}

func TestThePartsAddUpToTheChange(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		draw := func() *compare.Bill {
			drawn := uses("gpt-6.1-sol", "gpt-5.6-cyber", "gpt-5.4").Draw(t, "uses")
			for i := range drawn {
				drawn[i].region = rapid.SampledFrom([]string{"", "eu"}).Draw(t, "region")
				drawn[i].plain += rapid.SampledFrom([]int{0, 300_000}).Draw(t, "long")
				drawn[i].output = rapid.SampledFrom([]int{drawn[i].output, -1}).Draw(t, "output")
			}
			return bill(outer, drawn...)
		}
		d := compare.Explain(draw(), draw())
		sum := 0
		for _, part := range d.Parts {
			sum += nanodollars(part)
		}
		assert.Equal(t, nanodollars(d.Change), sum)
		assert.InDelta(t, float64(d.Cost(d.After)-d.Cost(d.Before)), float64(d.Change), 1e-9)
		// The largest part takes what rounding leaves, which must be no more than that.
		walked := 0.0
		for _, part := range compare.Walk(d) {
			walked += part
		}
		assert.InDelta(t, float64(d.Change), walked, 1e-8)
	})
}

func TestAChangeOfOneFactorLandsOnThatFactor(outer *testing.T) {
	changes := map[compare.Factor]func(*use){
		compare.Volume:       func(u *use) { u.requests *= 3 },
		compare.InputLength:  func(u *use) { u.cached, u.written, u.plain = 2*u.cached, 2*u.written, 2*u.plain },
		compare.Output:       func(u *use) { u.output += 7 },
		compare.ModelAndTier: func(u *use) { u.tier = map[string]string{"default": "fast", "flex": "flex"}[u.tier] },
		compare.Price:        func(u *use) { u.region = "eu" },
		compare.Cache:        func(u *use) { u.cached, u.written, u.plain = u.cached+u.plain+u.written/2, u.written-u.written/2, 0 },
	}
	for factor, change := range changes {
		outer.Run(string(factor), rapid.MakeCheck(func(t *rapid.T) {
			before := uses("gpt-6.1-sol", "gpt-6-luna", "gpt-5.6-terra").Draw(t, "before")
			after := slices.Clone(before)
			for i := range after {
				change(&after[i])
			}
			d := compare.Explain(bill(outer, before...), bill(outer, after...))
			for f, part := range d.Parts {
				if f == factor {
					assert.Equal(t, d.Change, part)
				} else {
					assert.Zero(t, part, f)
				}
			}
		}))
	}
}

func TestAMigrationWithTheSameHitsIsTheModelsDoing(t *testing.T) {
	older := bill(t, use{model: "gpt-5.4", requests: 2, cached: 8000, plain: 2000, output: 100})
	newer := bill(t, use{model: "gpt-6.1-sol", requests: 2, cached: 8000, written: 2000, output: 100})
	for _, d := range []*compare.Difference{compare.Explain(older, newer), compare.Explain(newer, older)} {
		assert.InDelta(t, 2*(8000*(0.25e-6-read)+100*(15e-6-output)), math.Abs(float64(d.Change)), 1e-9)
		assert.Equal(t, d.Change, d.Parts[compare.ModelAndTier])
	}
}
