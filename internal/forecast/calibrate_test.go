package forecast_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/cachecast/cachecast/internal/atomicfile"
	"github.com/cachecast/cachecast/internal/forecast"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/settingsfile"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// revealing is traffic that every unknown bears on: a busy prompt, a slow one
// whose pauses straddle the lifetime, and turns that race the write before them.
const revealing = `duration: 3h, mix: [
  {rate: 4/m, arrivals: poisson, turns: 4, think: "uniform(200ms,6s)", user: 1000},
  {rate: 1/m, arrivals: poisson, turns: 2, think: "uniform(25m,50m)", user: 3000}]`

// logUsage gives a request the usage that its replay had.
func logUsage(r *prompt.Request, c *run.Call) {
	t, u := c.Result.Tokens, &r.Response.Usage
	u.Input, u.Cached, u.Written = prompt.Known(t.Input()), prompt.Known(t.Read), prompt.Known(t.Write30m+t.Write12h)
}

func calibrate(t *testing.T, log *run.Log) *forecast.Calibration {
	t.Helper()
	c, err := forecast.Calibrate(t.Context(), log, nil)
	require.NoError(t, err)
	return c
}

func TestCalibrationRecoversPlantedSettings(t *testing.T) {
	t.Parallel()
	for name, planted := range map[string]plan.Text{
		"the defaults": certain,
		"all at once":  {"routing": "spill", "leading_write": "on", "extra_life": "7m", "write_delay": "2s", "miss_rate": "8%"},
		"misses alone": certain.With(plan.Text{"miss_rate": "5%"}),
		"a long life":  certain.With(plan.Text{"extra_life": "15m", "write_delay": "1s"}),
	} {
		t.Run(name, func(t *testing.T) {
			var diverted []float64 // 1 or 0, by request
			traffic := rewritten(t, generated(t, revealing, nil), planted.With(plan.Text{"seed": "99"}), func(r *prompt.Request, c *run.Call) {
				if diverted = append(diverted, 0); c.Result.Machine == sim.ColdMachine {
					diverted[len(diverted)-1] = 1
				}
				logUsage(r, c)
			})
			c := calibrate(t, logOf(t, traffic, nil))
			for _, setting := range []string{"routing", "leading_write", "extra_life", "write_delay"} {
				assert.Equal(t, planted[setting], c.Settings[setting], setting)
			}
			got, err := units.ParseShare(c.Settings["miss_rate"])
			require.NoError(t, err)
			// The planted rate shows only in the share that it happened to divert.
			want := stat.Mean(diverted[:c.Earlier.Requests], nil)
			assert.InDelta(t, want, got, 0.2*want)
			assert.InDelta(t, 0, c.Later.Calibrated.Error, 0.02)
		})
	}
}

func TestCalibrationDoesNotSeeTheLaterHalf(t *testing.T) {
	seen := 0
	traffic := rewritten(t, generated(t, "breakpoint: system, requests: 200", nil), nil, func(r *prompt.Request, c *run.Call) {
		if seen++; seen > 100 {
			c.Result.Tokens.Write30m, c.Result.Tokens.Read = c.Result.Tokens.Write30m+c.Result.Tokens.Read, 0
		}
		logUsage(r, c)
	})
	c := calibrate(t, logOf(t, traffic, nil))
	assert.Equal(t, "0%", c.Settings["miss_rate"])
	assert.Zero(t, c.Earlier.Calibrated.Error)
	assert.Less(t, c.Later.Calibrated.Error, -0.8)
}

func TestWhatTheLogDoesNotDecideStaysOpen(t *testing.T) {
	traffic := rewritten(t, generated(t, "gap: 1m, requests: 200", nil), plan.Text{"leading_write": "on"}, logUsage)
	log := logOf(t, traffic, plan.Text{"write_delay": "2s", "ttl": "12h"})
	c := calibrate(t, log)
	assert.Equal(t, plan.Text{"leading_write": "on", "miss_rate": "0%", "write_delay": "2s"}, c.Settings)
	assert.Equal(t, []string{"routing", "extra_life"}, c.Undecided)
	assert.Equal(t, c.Settings, mustForecast(t, log, forecast.Options{Calibration: c}).Fixed)

	path := filepath.Join(t.TempDir(), "calibration.yaml")
	require.NoError(t, atomicfile.Write(path, nil, c.Save))
	saved, err := settingsfile.Read(path, nil)
	require.NoError(t, err)
	assert.Equal(t, c.Settings, saved)
}

func TestCalibrationOnCodexUsage(t *testing.T) {
	t.Parallel()
	const path = "../../../shared/data/traces/codex-usage.jsonl.gz"
	if _, err := os.Stat(path); err != nil || testing.Short() {
		t.Skip("needs " + path + ", and a second or two")
	}
	log, err := run.Input{Paths: []string{path}}.Open(t.Context(), plan.MustParse(nil))
	require.NoError(t, err)
	defer log.Close()
	c := calibrate(t, log)
	assert.InDelta(t, 0, c.Later.Calibrated.Error, 0.05)
	assert.True(t, c.Helps())
}
