package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/atomicfile"
	"github.com/cachecast/cachecast/internal/forecast"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/internal/view"
)

func forecastCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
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
	})
	var options forecast.Options
	flags := c.Flags()
	addParsed(c, &options.Period, "period", "30d", "the `DURATION` to forecast, from the end of the log", parseSpan)
	growth := flags.String("growth", "", "the `CHANGE` in traffic by the period's end, such as 20% or 3x, or a rate such as 5%/week")
	addParsed(c, &options.Covers, "covers", "", "the log is all the traffic of this `DURATION`, such as 1d for a nightly job", parseSpan)
	addParsed(c, &options.Weekend, "weekend", "",
		"a weekend day's traffic as a `SHARE` of a weekday's, if the log does not show both", parseWeekend)
	flags.BoolVar(&options.Calibrate, "calibrate", false, "fit each model's unpublished settings to the log's cached counts first")
	save := flags.String("save", "", "with --calibrate, write the fitted settings to `FILE`, for --settings")
	c.addOutput("text", "json", "markdown", "html")
	c.addSettings()
	return c.runs(func(paths []string) (err error) {
		switch {
		case *save != "" && !options.Calibrate:
			return errors.New("--save needs --calibrate, whose settings it saves")
		case flags.Changed("by"):
			return errors.New("a forecast has no groups; pick a part of the traffic with --where instead of --by")
		case *growth != "":
			options.Growth, err = forecast.ParseGrowth(*growth, options.Period)
			if err != nil {
				return fmt.Errorf("--growth is %q; %w", *growth, err)
			}
		}
		return c.withLog(run.Input{Paths: paths, KeepText: c.prints("html")}, func(log *run.Log) error {
			r, err := forecast.Run(c.Context(), log, options)
			if err == nil && *save != "" {
				err = atomicfile.Write(*save, r.Calibration.Save)
			}
			if err != nil {
				return err
			}
			return c.print(result{value: r, doc: view.Forecast(r), notes: view.ForecastNotes(r), log: log})
		})
	})
}

// parseSpan reads a duration that is long enough to have a rate.
func parseSpan(text string) (time.Duration, error) {
	d, err := forecast.ParsePeriod(text)
	if err != nil || d < time.Minute {
		return 0, errors.New("want a duration such as 12h, 30d or 3mo, from a minute to ten years")
	}
	return d, nil
}

func parseWeekend(text string) (*float64, error) {
	const most = 100
	share, err := units.ParseFactor(text, most)
	if err != nil {
		return nil, fmt.Errorf("want a share of a weekday's traffic, such as 50%% or 1.2x, up to %dx", most)
	}
	return &share, nil
}
