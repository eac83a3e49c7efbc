package forecast

import (
	"fmt"
	"io"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/settingsfile"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// A Calibration is the settings of each model with which a blind forecast comes
// closest to a log's bill. They serve traffic that has no counts of its own.
type Calibration struct {
	Settings plan.Text `json:"settings"`
	// Earlier holds the first half of each model's requests, and Later the rest. A
	// setting is kept only if it does no worse than the defaults on Later.
	Earlier Half `json:"earlier"`
	Later   Half `json:"later"`

	change plan.Change // what was fitted
}

// A Half sets the logged usage of some requests beside two blind forecasts of them.
type Half struct {
	Requests     int     `json:"requests"`
	Logged       Outcome `json:"logged"`
	Uncalibrated Outcome `json:"uncalibrated"`
	Calibrated   Outcome `json:"calibrated"`
}

// An Outcome is what some requests' input came to.
type Outcome struct {
	HitRatio float64     `json:"hit_ratio"`
	InputUSD summary.USD `json:"input_usd"`
	// Error is how far InputUSD is above the logged cost, as a share of that.
	Error float64 `json:"error"`
}

func newHalf(uncalibrated, calibrated summary.Comparison) Half {
	forecast := func(c summary.Comparison) Outcome {
		return Outcome{rounded(c.ForecastHitRatio), c.ForecastInputUSD, rounded(units.Ratio(c.ForecastInputUSD-c.InputUSD, c.InputUSD))}
	}
	logged := Outcome{HitRatio: rounded(calibrated.HitRatio), InputUSD: calibrated.InputUSD}
	return Half{calibrated.Compared, logged, forecast(uncalibrated), forecast(calibrated)}
}

// Save writes the settings as --settings reads them.
func (c *Calibration) Save(w io.Writer) error {
	settings, err := settingsfile.Marshal(settingsfile.Mapping(c.Settings))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "# Fitted by cachecast forecast --calibrate to %s. Use with --settings.\n"+
		"# On %s others, a blind forecast of the input cost is off by %+.1f%%, and by %+.1f%% without this file.\n%s",
		units.Plural(c.Earlier.Requests, "request"), units.Count(c.Later.Requests),
		100*c.Later.Calibrated.Error, 100*c.Later.Uncalibrated.Error, settings)
	return err
}
