package latency_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
)

// A call is a request that shares nothing with another. A wait of 0 is not logged.
type call struct{ input, cached, waitMS int }

// calls makes the first n calls of a rule, counting from 1.
func calls(n int, rule func(i int) call) (made []call) {
	for i := range n {
		made = append(made, rule(i+1))
	}
	return made
}

// onLine waits 200 ms, and 50 more for each 1,000 tokens.
func onLine(i int) call { return call{1000 * i, 0, 200 + 50*i} }

func profile(t *testing.T, settings plan.Text, calls []call) *latency.Profile {
	t.Helper()
	var lines strings.Builder
	for i, c := range calls {
		wait := ""
		if c.waitMS > 0 {
			wait = fmt.Sprintf(`"ttft_ms":%d,`, c.waitMS)
		}
		fmt.Fprintf(&lines, `{"timestamp":%d,"model":"gpt-6.1-sol","conversation":"c%d",%s`+
			`"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d}}}`+"\n",
			1_796_000_000+600*i, i, wait, c.input, c.cached)
	}
	input := run.Input{Paths: []string{"-"}, Stdin: strings.NewReader(lines.String())}
	log, err := input.Open(t.Context(), plan.MustParse(plan.Text{"shared_prefix": "0"}))
	require.NoError(t, err)
	defer log.Close()
	p := new(latency.Profile)
	change, err := log.Plan().ParseChange(settings)
	require.NoError(t, err)
	_, err = log.Run(t.Context(), run.Variant{Change: change, Observe: p.Observe})
	require.NoError(t, err)
	return p
}

func TestWithNoTimesThereAreOnlyTokens(t *testing.T) {
	p := profile(t, nil, calls(100, func(i int) call { return call{input: 1000*i + 12} }))
	assert.Nil(t, p.Fit())
	assert.Equal(t, latency.Estimate{Prefill: latency.Quantiles{P50: 50_000, P95: 95_000}}, p.Estimate(nil), "to three digits")
}

func TestALineIsRecovered(t *testing.T) {
	p := profile(t, nil, calls(100, onLine))
	fit := p.Fit()
	assert.InDelta(t, 200, fit.BaseMS, 1e-6)
	assert.InDelta(t, 50, fit.PerThousandMS, 1e-6)
	assert.Equal(t, &latency.Quantiles{P50: 200 + 50*50, P95: 200 + 50*95}, p.Estimate(fit).FirstToken)

	shorter := profile(t, nil, []call{{input: 2000}})
	assert.Equal(t, &latency.Quantiles{P50: 300, P95: 300}, shorter.Estimate(fit).FirstToken)
}

func TestTimesAreFittedToTheLoggedMisses(t *testing.T) {
	// The forecast has no hits, so its uncached tokens are all the same.
	fit := profile(t, nil, calls(40, func(i int) call { return call{50_000, 50_000 - 1000*i, 200 + 50*i} })).Fit()
	assert.InDelta(t, 50, fit.PerThousandMS, 1e-6)
}

func TestAStallDoesNotTiltTheLine(t *testing.T) {
	stalled := calls(100, onLine)
	stalled[98].waitMS = 60_000
	assert.InDelta(t, 50, profile(t, nil, stalled).Fit().PerThousandMS, 1e-6)
}

func TestScatterWidensThePercentiles(t *testing.T) {
	// At each length, four requests in five are 100 ms early and one is 400 ms late.
	fit := profile(t, nil, calls(200, func(i int) call {
		c := onLine((i + 4) / 5)
		c.waitMS += []int{400, -100, -100, -100, -100}[i%5]
		return c
	})).Fit()
	wait := profile(t, nil, []call{{input: 20_000}}).Estimate(fit).FirstToken
	assert.InDelta(t, 1200-100, wait.P50, 30)
	assert.InDelta(t, 1200+400, wait.P95, 60)
}

func TestNoMillisecondsAreInvented(t *testing.T) {
	assert.Empty(t, profile(t, nil, calls(30, onLine)).Fit().Unusable)
	for why, log := range map[string][]call{
		"times only 29 requests": calls(29, onLine),
		"do not rise":            calls(50, func(i int) call { return call{1000 * i, 0, 5000 - i} }),
		"do not rise with":       calls(50, func(i int) call { return call{1000, 0, 200 + i} }),
		"explain too little":     calls(50, func(i int) call { return call{1000 * i, 0, 200 + i + 1000*(i/2%2)} }),
	} {
		p := profile(t, nil, log)
		assert.Contains(t, p.Fit().Unusable, why)
		assert.Nil(t, p.Estimate(p.Fit()).FirstToken, why)
	}
}

func TestTheLineStopsWhereTheLogDoes(t *testing.T) {
	log := calls(40, onLine)
	fit := profile(t, nil, log).Fit()
	assert.NotNil(t, profile(t, nil, []call{{input: 80_000}}).Estimate(fit).FirstToken)
	for why, p := range map[string]*latency.Profile{
		"far more to prefill": profile(t, nil, []call{{input: 81_000}}),
		"a model or tier":     profile(t, plan.Text{"model": "gpt-6-luna"}, log),
		"model or tier":       profile(t, plan.Text{"tier": "flex"}, log),
	} {
		e := p.Estimate(fit)
		assert.Nil(t, e.FirstToken, why)
		assert.Contains(t, e.Withheld, why)
	}
}

func TestNobodyWaitsForAKeepAlive(t *testing.T) {
	log := calls(20, onLine)
	assert.Equal(t, profile(t, nil, log).Estimate(nil), profile(t, plan.Text{"keep_alive": "5m@conversation"}, log).Estimate(nil))
}
