package scenarios_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/scenarios"
	"github.com/cachecast/cachecast/summary"
)

// summarized is 200 requests that read three quarters of their input.
func summarized() *summary.Summary {
	figures := summary.Figures{
		Requests: summary.Requests{Replayed: 200}, Tokens: summary.Tokens{Input: 4000, Cached: 3000, Ordinary: 1000},
		HitRatio: 0.75, Cost: summary.Cost{Input: 0.1, Output: 0.2, Total: 0.3},
	}
	groups := []summary.Group{{Values: []string{"gpt-5.6"}, Figures: figures}}
	return &summary.Summary{Figures: figures, By: []string{"model"}, Groups: groups}
}

func evaluate(condition string, s *summary.Summary) (*scenarios.Result, error) {
	scenario := scenarios.Scenario{Settings: replay.Settings{"by": "model"}, Assert: []string{condition}}
	return scenario.Evaluate(scenarios.Outcome{Summary: s})
}

var conditions = map[string]struct {
	held   bool
	actual string
}{
	"baseline.hit_ratio >= 0.75":                                    {true, "0.75 >= 0.75"},
	"baseline.hit_ratio > 0.75":                                     {false, "0.75 > 0.75"},
	"baseline.hit_ratio >= 0.750000001":                             {false, "0.75 >= 0.750000001"},
	"baseline.hit_ratio >= 2":                                       {false, "0.75 >= 2"},
	"0.7 < baseline.hit_ratio < 0.8 <= 1":                           {true, "0.7 < 0.75 < 0.8 <= 1"},
	"0.7 < baseline.hit_ratio < 0.74":                               {false, "0.7 < 0.75 < 0.74"},
	"baseline.tokens.cached == 3 * 1_000":                           {true, "3000 == 3000"},
	"baseline.cost_usd.input + baseline.cost_usd.output == 0.3":     {true, "0.3 (0.1 + 0.2) == 0.3"},
	"baseline.cost_usd.input / 3e9 * 3e9 == 0.1":                    {true, "0.1 (0.1 / 3000000000 * 3000000000) == 0.1"},
	"floor(baseline.cost_usd.total / 0.1) == 3":                     {true, "3 (floor(0.3 / 0.1)) == 3"},
	"baseline.cost_usd_per.request_input == 0.0005":                 {true, "0.0005 == 0.0005"},
	`baseline.groups["gpt-5.6"].hit_ratio * 2 > 1`:                  {true, "1.5 (0.75 * 2) > 1"},
	"not baseline.missing_turns":                                    {true, "not false"},
	"not (baseline.hit_ratio > 0.5 or baseline.missing_turns)":      {false, "not (0.75 > 0.5 or false)"},
	"baseline.tokens.output == 0 or 1 / baseline.tokens.output > 1": {true, "0 == 0 or 1 / 0 > 1"},
}

func TestValuesHaveTheDigitsThatMatter(t *testing.T) {
	s := summarized()
	s.Cost.Input, s.Cost.Output, s.Cost.Total = 0.0031195714, 1234.56789, 0.79996
	for condition, want := range map[string]string{
		"baseline.cost_usd.input <= 0.0012":                         "0.00312 <= 0.0012",
		"baseline.cost_usd.input < 0.00312":                         "0.0031196 < 0.00312",
		"baseline.cost_usd.output < 1000":                           "1234.57 < 1000",
		"baseline.cost_usd.total >= 0.8":                            "0.79996 >= 0.8",
		"baseline.cost_usd.input <= 0.1 * baseline.cost_usd.output": "0.00312 <= 123.46 (0.1 * 1234.57)",
	} {
		r, err := evaluate(condition, s)
		require.NoError(t, err)
		assert.Equal(t, want, r.Checks[0].Actual)
	}
}

func TestConditions(t *testing.T) {
	for condition, want := range conditions {
		r, err := evaluate(condition, summarized())
		require.NoError(t, err, condition)
		assert.Equal(t, want.held, r.Passed, condition)
		assert.Equal(t, want.actual, r.Checks[0].Actual)
	}
}

func TestConditionsWithoutAnAnswer(t *testing.T) {
	for condition, want := range map[string]string{
		"":                                    "want a condition such as",
		"baseline.hit_ratio = 1":              "want a condition such as",
		"baseline.hit_ratio":                  "this is a number, not a condition",
		"2 > 1":                               "no metric is named",
		"hit_ratio > 0":                       "did you mean baseline.hit_ratio?",
		"saved.hit_ratio > 0":                 "name one with --against",
		"baseline.input > 0":                  "cost_usd.input",
		"baseline.causes.expird.tokens > 0":   "did you mean expired?",
		"baseline.causes.expired > 0":         "baseline.causes.expired needs a metric after it; want one of avoidable_usd,",
		"baseline.hit_ratio > 80%":            "80% is not a plain number",
		"baseline.cost_usd.input < $5":        "$5 is not a plain number",
		"baseline.load.spilled_share < 10":    "this cannot fail",
		"2.5 >= baseline.hit_ratio":           "this cannot fail",
		"baseline.missing_turns > 1":          "mismatched types",
		"len(1..9) > baseline.hit_ratio":      "want only metrics, numbers",
		"baseline.hit_ratio > now().Unix()":   "want only metrics, numbers",
		strings.Repeat("1 + ", 500) + "1 > 0": "at most 2000 bytes",

		"1 / baseline.tokens.output > 1":                       "divides by zero",
		"baseline.tokens.output / baseline.tokens.output != 1": "divides by zero",
		"1 / (1 / baseline.tokens.output) < 1":                 "divides by zero",
		"baseline.tokens.input * 1e308 > 1":                    "overflows",

		`baseline.groups["gpt-5.5"].hit_ratio < 1`:  `no request has the model "gpt-5.5"; did you mean gpt-5.6?`,
		"baseline.added.prewarm.cost_usd.input < 1": "no such request was replayed",
		"baseline.logged.hit_ratio < 1":             "has such usage logged",
		"baseline.cost_usd_per.conversation < 1":    "no conversation was counted",
	} {
		_, err := evaluate(condition, summarized())
		assert.ErrorContains(t, err, want, condition)
	}
}

func TestUnknownIsNotZero(t *testing.T) {
	s := summarized()
	s.Requests.OutputUnknown = 1
	for _, metric := range []string{"tokens.output", "cost_usd.output", "cost_usd.total", "cost_usd_per.request"} {
		_, err := evaluate("baseline."+metric+" < 1", s)
		assert.ErrorContains(t, err, "the output of 1 request was not logged", metric)
	}
	for _, metric := range []string{"cost_usd.input", "requests.rejected", "causes.expired.tokens"} {
		_, err := evaluate("baseline."+metric+" < 1", &summary.Summary{})
		assert.ErrorContains(t, err, "has no value", metric)
	}
}

func TestAllowances(t *testing.T) {
	for _, tt := range []struct {
		allowed  string
		unbilled int // of 200
		held     bool
	}{{"0", 0, true}, {"0", 1, false}, {"3", 3, true}, {"3", 4, false}, {"29%", 58, true}, {"29%", 59, false}, {"0.4%", 1, false}} {
		var allowed scenarios.Allowance
		require.NoError(t, allowed.UnmarshalText([]byte(tt.allowed)))
		for requests, allow := range map[summary.Requests]scenarios.Allowances{
			{Replayed: 200 - tt.unbilled, Rejected: tt.unbilled}: {Rejected: allowed},
			{Replayed: 200 - tt.unbilled, LeftOut: tt.unbilled}:  {LeftOut: allowed},
		} {
			// No assertion reads the variant that has them.
			s := scenarios.Scenario{Variants: []replay.Variant{{Name: "other"}}, Assert: []string{"baseline.hit_ratio > 0"}, Allow: allow}
			other := summarized()
			other.Requests = requests
			r, err := s.Evaluate(scenarios.Outcome{Summary: summarized()}, scenarios.Outcome{Summary: other})
			require.NoError(t, err)
			assert.Equal(t, tt.held, r.Passed, "%+v %+v", tt, requests)
		}
	}
}

func TestEverySeedMustPass(t *testing.T) {
	run := func(seeds string) scenarios.Check {
		s, err := scenarios.Parse("f.yaml", []byte("traffic: {workload: {requests: 1, user: 'uniform(100,299)'}, seeds: "+seeds+"}\n"+
			"assert: baseline.tokens.input < 2210"))
		require.NoError(t, err)
		r, err := s.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, r.Checks[0].Passed, r.Passed)
		return r.Checks[0]
	}
	var failed []uint64
	var first scenarios.Check
	for seed := range uint64(9) {
		if alone := run("[" + string('1'+rune(seed)) + "]"); !alone.Passed {
			failed = append(failed, seed+1)
			if len(failed) == 1 {
				first = alone
			}
		}
	}
	require.True(t, 0 < len(failed) && len(failed) < 9, "about half should fail, not %v", failed)
	together := run("9")
	assert.False(t, together.Passed)
	assert.Equal(t, failed, together.FailedSeeds)
	assert.Equal(t, first.Actual, together.Actual)
}
