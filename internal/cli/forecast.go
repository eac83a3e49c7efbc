package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/atomicfile"
	"github.com/cachecast/cachecast/internal/forecast"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/internal/view"
)

type forecastFlags struct {
	period, growth, covers, weekend string
	calibrate                       bool
	save                            string
	output                          *outputFlags
	settings                        *settingFlags
}

func forecastCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forecast LOG...",
		Short: "Forecast a month's cost and hit ratio as ranges",
		Long: `Forecast the period after a log, at today's prices: the mean, for a budget, and the
range from p10 to p90.

The range covers the luck of the traffic. For requests without logged cached counts, it
also covers what OpenAI does not publish: routing, leading write, extra life, miss rate
and write delay. Set one of those to hold it fixed, or fit them to a log that has counts
with --calibrate.`,
		Example: `  cachecast forecast requests.jsonl --period 30d
  cachecast forecast requests.jsonl --period 90d --growth 10%/month --ttl 12h
  cachecast forecast requests.jsonl --calibrate --save calibration.yaml
  cachecast forecast requests.jsonl --settings calibration.yaml`,
		Args: needLogs,
	}
	var f forecastFlags
	flags := cmd.Flags()
	flags.StringVar(&f.period, "period", "30d", "the `DURATION` to forecast, from the end of the log")
	flags.StringVar(&f.growth, "growth", "", "the `CHANGE` in traffic by the period's end, such as 20% or 3x, or a rate such as 5%/week")
	flags.StringVar(&f.covers, "covers", "", "the log is all the traffic of this `DURATION`, such as 1d for a nightly job")
	flags.StringVar(&f.weekend, "weekend", "", "a weekend day's traffic as a `SHARE` of a weekday's, if the log does not show both")
	flags.BoolVar(&f.calibrate, "calibrate", false, "fit each model's unpublished settings to the log's cached counts first")
	flags.StringVar(&f.save, "save", "", "with --calibrate, write the fitted settings to `FILE`, for --settings")
	f.output = addOutput(cmd, "text", "json", "markdown", "html")
	f.settings = addSettings(cmd)
	cmd.RunE = f.run
	return cmd
}

func (f *forecastFlags) run(cmd *cobra.Command, paths []string) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	log, err := f.settings.open(cmd, run.Input{Paths: paths, KeepText: f.output.isPage()})
	if err != nil {
		return err
	}
	defer log.Close()
	inputs := slices.Concat(log.Files(), f.settings.files())
	if err := errors.Join(atomicfile.NotAnInput(f.save, inputs), atomicfile.NotAnInput(f.output.path, inputs)); err != nil {
		return err
	}
	if f.calibrate {
		if options.Calibration, err = forecast.Calibrate(cmd.Context(), log); err != nil {
			return err
		}
	}
	result, err := forecast.Run(cmd.Context(), log, options)
	if err != nil {
		return err
	}
	if f.save != "" {
		if err := atomicfile.Write(f.save, inputs, options.Calibration.Save); err != nil {
			return err
		}
	}
	if f.output.format == "json" {
		printNotes(cmd, view.Texts(view.ForecastNotes(result)))
	}
	return f.output.printAbout(cmd, log, inputs, result, view.Forecast(result))
}

func (f *forecastFlags) options() (o forecast.Options, err error) {
	switch {
	case f.save != "" && !f.calibrate:
		return o, errors.New("--save needs --calibrate, whose settings it saves")
	case f.save == "-":
		return o, errors.New("--save wants a file of its own, apart from the report")
	case f.settings.given["by"] != "":
		return o, errors.New("a forecast has no groups; pick a part of the traffic with --where instead of --by")
	}
	if o.Period, err = stretch(f.period); err != nil {
		return o, fmt.Errorf("--period is %q; %w", f.period, err)
	}
	if f.covers != "" {
		if o.Covers, err = stretch(f.covers); err != nil {
			return o, fmt.Errorf("--covers is %q; %w", f.covers, err)
		}
	}
	if f.growth != "" {
		if o.Growth, err = forecast.ParseGrowth(f.growth, o.Period); err != nil {
			return o, fmt.Errorf("--growth is %q; %w", f.growth, err)
		}
	}
	if f.weekend != "" {
		const most = 100
		share, err := units.ParseFactor(f.weekend, most)
		if err != nil {
			return o, fmt.Errorf("--weekend is %q; want a share of a weekday's traffic, such as 50%% or 1.2x, up to %dx", f.weekend, most)
		}
		o.Weekend = &share
	}
	return o, nil
}

// stretch reads a duration that is long enough to have a rate.
func stretch(text string) (time.Duration, error) {
	d, err := forecast.ParsePeriod(text)
	if err != nil || d < time.Minute {
		return 0, errors.New("want a duration such as 12h, 30d or 3mo, from a minute to ten years")
	}
	return d, nil
}
