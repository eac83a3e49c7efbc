package forecast_test

import (
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/atomicfile"
	"github.com/cachecast/cachecast/internal/forecast"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/settingsfile"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
)

// revealing is traffic that each fitted setting bears on: a busy prompt, and a slow one
// whose pauses straddle the lifetime.
const revealing = `duration: 3h, mix: [
  {rate: 4/m, arrivals: poisson, turns: 4, think: "uniform(2s,6s)", user: 1000},
  {rate: 1/m, arrivals: poisson, turns: 2, think: "uniform(25m,50m)", user: 3000}]`

// logUsage gives a request the usage that its replay had.
func logUsage(r *prompt.Request, c *run.Call) {
	t, u := c.Result.Tokens, &r.Response.Usage
	u.Input, u.Cached, u.Written = prompt.Known(t.Input()), prompt.Known(t.Read), prompt.Known(t.Write30m+t.Write12h)
}

func calibrate(t *testing.T, log *run.Log) *forecast.Calibration {
	t.Helper()
	c, err := forecast.Calibrate(t.Context(), log)
	require.NoError(t, err)
	return c
}

// tunings returns what a calibration's saved file says of each model.
func tunings(t *testing.T, c *forecast.Calibration) map[string]sim.Tuning {
	t.Helper()
	path := filepath.Join(t.TempDir(), "calibration.yaml")
	require.NoError(t, atomicfile.Write(path, c.Save))
	saved, err := settingsfile.Read(path, nil)
	require.NoError(t, err)
	assert.Equal(t, c.Settings, saved.Given.Text())
	return saved.Engine.PerModel
}

func TestCalibrationRecoversPlantedSettings(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		planted plan.Text
		want    sim.Tuning
	}{
		"the defaults":   {nil, sim.Tuning{}},
		"another router": {plan.Text{"routing": "spill"}, sim.Tuning{Routing: router.Spill}},
		"a long life":    {plan.Text{"extra_life": "15m"}, sim.Tuning{ExtraLife: 15 * time.Minute}},
		"life and misses": {
			plan.Text{"extra_life": "7m", "miss_rate": "8%", "seed": "99"}, sim.Tuning{ExtraLife: 7 * time.Minute, MissRate: 0.08},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := calibrate(t, logOf(t, rewritten(t, generated(t, revealing, nil), tt.planted, logUsage), nil))
			got := tunings(t, c)["gpt-6.1-sol"]
			assert.InDelta(t, tt.want.MissRate, got.MissRate, 0.3*tt.want.MissRate) // some 130 misses, each side
			got.MissRate = tt.want.MissRate
			assert.Equal(t, tt.want, got)
			assert.InDelta(t, 0, c.Later.Calibrated.Error, 0.03)
		})
	}
}

func TestCalibrationFitsEachModel(t *testing.T) {
	const two = "gap: 1m, breakpoint: system, duration: 20h, mix: [{model: gpt-6.1-sol}, {model: gpt-6-sol}]"
	planted := plan.Text{"per_model": "gpt-6-sol:miss_rate=30%", "seed": "99"}
	traffic := rewritten(t, generated(t, two, nil), planted, logUsage)
	for _, logged := range []string{"follow", "ignore"} {
		got := tunings(t, calibrate(t, logOf(t, traffic, plan.Text{"logged": logged})))
		assert.InDelta(t, 0.3, got["gpt-6-sol"].MissRate, 0.05)
		assert.Zero(t, got["gpt-6.1-sol"])
	}
}

func TestCalibrationNeverDoesWorseOnTheLaterHalf(t *testing.T) {
	for _, missesLater := range []bool{false, true} {
		seen := 0
		traffic := rewritten(t, generated(t, "breakpoint: system, requests: 200", nil), nil, func(r *prompt.Request, c *run.Call) {
			seen++
			if seen > 100 == missesLater {
				c.Result.Tokens.Write30m, c.Result.Tokens.Read = c.Result.Tokens.Write30m+c.Result.Tokens.Read, 0
			}
			logUsage(r, c)
		})
		c := calibrate(t, logOf(t, traffic, nil))
		assert.Empty(t, tunings(t, c))
		assert.Equal(t, c.Later.Uncalibrated, c.Later.Calibrated)
	}
}

func TestCalibrationKeepsTheUsersSettings(t *testing.T) {
	traffic := rewritten(t, generated(t, "gap: 1m, requests: 200", nil), plan.Text{"leading_write": "off"}, logUsage)
	c := calibrate(t, logOf(t, traffic, plan.Text{"write_delay": "2s", "ttl": "12h", "seed": "3"}))
	assert.Equal(t, plan.Text{"per_model": "gpt-6.1-sol:leading_write=off", "write_delay": "2s"}, c.Settings)
}

func TestCalibrationOnRealBills(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("../../../shared/data/bills/*.jsonl.gz")
	if len(paths) == 0 || testing.Short() {
		t.Skip("needs the recorded bills, and a second or two")
	}
	log, err := run.Input{Paths: paths}.Open(t.Context(), plan.Default())
	require.NoError(t, err)
	defer log.Close()
	later := calibrate(t, log).Later
	assert.Less(t, math.Abs(later.Calibrated.Error), math.Abs(later.Uncalibrated.Error)/2)
}
