package forecast_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"

	"github.com/cachecast/cachecast/internal/forecast"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
)

var seeds = flag.Int("seeds", 0, "test coverage on this many seeds of each heavier workload")

// A score is how the forecasts from two days did against the 30 days after.
type score struct {
	covered int
	errors  []float64 // of the mean, as shares of the truth
}

func (s *score) add(t *testing.T, workload string, seed int) {
	given := generated(t, fmt.Sprintf("%s, seed: %d, duration: 2d", workload, seed), nil)
	// A longer workload begins with the same two days.
	longer := specOf(t, fmt.Sprintf("%s, seed: %d, duration: 32d", workload, seed))
	whole := logOf(t, run.Traffic{Open: func() run.Reader { return longer.Reader() }}, plan.Text{"warmup": "2d", "latest_prices": "true"})
	given = logOf(t, rewritten(t, given, nil, func(*prompt.Request, *run.Call) {}), nil) // to generate it once
	cost, truth := mustForecast(t, given, forecast.Options{}).Cost, replayed(t, whole).Cost.Total
	if cost.P10 <= truth && truth <= cost.P90 {
		s.covered++
	}
	s.errors = append(s.errors, math.Abs(float64(cost.Mean/truth)-1))
}

func (s *score) check(t *testing.T, mostError float64) {
	slices.Sort(s.errors)
	coverage, median := float64(s.covered)/float64(len(s.errors)), stat.Quantile(0.5, stat.Empirical, s.errors, nil)
	t.Logf("within p10 to p90 for %d of %d seeds; the mean off by a median of %.1f%%", s.covered, len(s.errors), 100*median)
	assert.GreaterOrEqual(t, coverage, 0.75)
	assert.LessOrEqual(t, median, mostError)
}

// Light workloads keep this quick. They are scored together, since a few seeds
// of one say little about a share.
func TestTwoDaysForecastAMonth(t *testing.T) {
	t.Parallel()
	each := 4
	if testing.Short() {
		each = 1
	}
	var s score
	for _, workload := range []string{
		"gap: 3m, breakpoint: system",
		"kind: judge, rate: 25/h",
		"kind: judge, rate: 25/h, arrivals: daily",
		"kind: rag, rate: 25/h, arrivals: daily, mode: explicit, breakpoint: system@12h",
		"kind: chat, rate: 15/h, turns: 'uniform(1,3)'",
		"kind: batch, gap: 1h, burst: 20",
	} {
		for seed := range each {
			s.add(t, workload, seed+1)
		}
	}
	s.check(t, 0.05)
}

func TestCoverageOfEachWorkload(t *testing.T) {
	if *seeds == 0 {
		t.Skip("takes minutes; run it with -seeds 20")
	}
	for name, workload := range map[string]string{
		"judge":        "kind: judge, rate: 2/m",
		"judge-daily":  "kind: judge, rate: 2/m, arrivals: daily",
		"judge-bursty": "kind: judge, rate: 2/m, arrivals: bursty",
		"judge-weekly": "kind: judge, rate: 2/m, arrivals: weekly",
		"rag-daily":    "kind: rag, rate: 1/m, arrivals: daily",
		"chat":         "kind: chat, rate: 30/h",
		"chat-daily":   "kind: chat, rate: 30/h, arrivals: daily",
		"chat-older":   "kind: chat, rate: 30/h, model: gpt-5.4",
		"agent":        "kind: agent, calls: 2",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var s score
			for seed := range *seeds {
				s.add(t, workload, seed+1)
			}
			if name == "judge-weekly" {
				s.check(t, 0.2) // two weekdays run a sixth above the week's mean, and cannot show it
			} else {
				s.check(t, 0.05)
			}
		})
	}
}
