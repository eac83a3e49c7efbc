// Package forecast says what a period of traffic like a log's will cost, as a
// range, and fits what OpenAI does not publish to a log's own cached counts.
//
// A forecast replays the log once (firstpass.go), and again under a few values of those
// unknowns (unknowns.go), totals each replay by block of time (blocks.go), finds
// the traffic's seasonality (seasonality.go), and then draws thousands of periods from the
// totals (draw.go).
package forecast

import (
	"context"
	"slices"
	"time"

	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Options say what to forecast.
type Options struct {
	// Period begins where the log ends. It must be positive.
	Period time.Duration
	// Growth is the traffic at the period's end, as a multiple of the log's. 0 is none.
	Growth float64
	// Covers, if set, is the stretch of time that the log is all the traffic of.
	Covers time.Duration
	// Weekend, if set, is a weekend day's traffic as a multiple of a weekday's.
	Weekend *float64
	// Calibrate has the unknowns fitted to the log's bill first, and then held fixed.
	Calibrate bool
}

// A Range holds the mean, and the 10th, 50th and 90th percentiles.
type Range[T ~float64] struct {
	// Mean has each unknown at its default, as a replay does, so it goes by the log's
	// own rate. Where a few conversations make most of the cost, it is well above P50.
	Mean T `json:"mean"`
	P10  T `json:"p10"`
	P50  T `json:"p50"`
	P90  T `json:"p90"`
}

// A Result is a forecast. It is what `forecast --format json` prints.
type Result struct {
	Schema int    `json:"schema"`
	Period string `json:"period"`
	// Cost is Input and Output, though their percentiles need not add up.
	Cost     Range[summary.USD] `json:"cost_usd"`
	HitRatio Range[float64]     `json:"hit_ratio"`
	Input    Range[summary.USD] `json:"input_usd"`
	Output   Range[summary.USD] `json:"output_usd"`
	// AtDefaults is the cost if each unknown is at its default, so that only the traffic varies.
	AtDefaults Range[summary.USD] `json:"cost_at_defaults_usd"`
	// TooShort says why the log cannot support the period, or is "" if it can.
	TooShort string `json:"too_short,omitempty"`
	// Drivers are what makes the cost uncertain, the largest first.
	Drivers []Driver `json:"drivers"`
	// Fixed holds the unknowns that the user or a calibration set.
	Fixed   plan.Text `json:"fixed,omitempty"`
	Traffic Traffic   `json:"traffic"`
	Growth  *Growth   `json:"growth,omitempty"`
	// PeakTokens is the most input and output in any minute of the log, or of
	// the grown traffic if that is more.
	PeakTokens int `json:"peak_tokens_per_minute"`
	// Latency has the log as it is, with the edits, and grown, where each applies.
	Latency []Latency `json:"latency"`
	// Fit is nil unless the log has times to first token.
	Fit *latency.Fit `json:"latency_fit,omitempty"`
	// LeftOut lists what the cost does not include.
	LeftOut     []summary.Note `json:"left_out"`
	Notes       []summary.Note `json:"notes,omitempty"`
	Calibration *Calibration   `json:"calibration,omitempty"`
	// Log is a plain replay of the whole log, at the forecast's prices.
	Log *summary.Summary `json:"log"`
}

// A Driver is one source of uncertainty.
type Driver struct {
	Name string `json:"name"` // "traffic", "weekend", or a setting
	// Varied says what was assumed of it.
	Varied string `json:"varied"`
	// Share is its part of the cost's variance.
	Share float64 `json:"share"`
	// Low and High are the cost if nothing else varies: at p10 and p90 for the
	// traffic, and otherwise at the ends of Varied.
	Low  summary.USD `json:"low_usd"`
	High summary.USD `json:"high_usd"`
}

// Traffic says what the forecast took from the log.
type Traffic struct {
	// Seconds is the time that the log stands for, after the warm-up.
	Seconds       float64 `json:"seconds"`
	WarmupSeconds float64 `json:"warmup_seconds"`
	Conversations int     `json:"conversations"`
	DailyRhythm   bool    `json:"daily_rhythm"`
	// Weekend is a weekend day's cost over a weekday's, if the log has both.
	Weekend *float64 `json:"weekend,omitempty"`
}

// A Latency is the wait for the first token under one variant of the traffic.
type Latency struct {
	Name string `json:"name"`
	latency.Estimate
}

// Run forecasts the traffic of a log, under the settings and edits that it was
// opened with.
func Run(ctx context.Context, log *run.Log, o Options) (*Result, error) {
	f := &forecaster{Options: o, log: log, base: log.TodaysPrices()}
	var calibration *Calibration
	if o.Calibrate {
		var err error
		calibration, err = Calibrate(ctx, log)
		if err != nil {
			return nil, err
		}
		f.base = f.base.With(calibration.change)
	}
	s, err := f.runFirstPass(ctx)
	if err != nil {
		return nil, err
	}
	f.window, err = newWindow(log, s, o)
	if err != nil {
		return nil, err
	}
	unknowns, fixed, err := f.priors(ctx, s)
	if err != nil {
		return nil, err
	}
	f.growth, err = f.grow(ctx, unknowns, s)
	if err != nil {
		return nil, err
	}
	d, err := f.replayDesign(ctx, unknowns)
	if err != nil {
		return nil, err
	}
	season, err := fitSeasonality(f.window, column(d.central.blocks, amounts.cost), o)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Schema: summary.Schema, Period: units.Duration(o.Period), Fixed: fixed, Calibration: calibration, Log: s.summary,
		PeakTokens: s.summary.Load.PeakTokens, Latency: s.latency, Fit: s.fit, LeftOut: s.leftOut(),
		Traffic: Traffic{
			Seconds: f.window.covers.Seconds(), WarmupSeconds: f.window.warmup.Seconds(), Conversations: d.central.summary.Conversations,
			DailyRhythm: season.daily, Weekend: season.seenWeekend(),
		},
	}
	if g := f.growth; g != nil {
		r.Growth, r.PeakTokens, r.Latency = &g.Growth, max(r.PeakTokens, g.peak), append(r.Latency, g.latency)
	}
	r.draw(d, season, log.Plan().Engine.Seed)
	r.TooShort = tooShort(f.window, r.Traffic.Conversations, o.Period)
	r.Notes = slices.Concat(coldStartNotes(f.window, d.central), f.weekendNotes(season), trendNotes(f.window, season))
	if !log.TodaysPrices().IsZero() {
		r.Notes = append(r.Notes, s.prices.Notes()...)
	}
	return r, nil
}

// A forecaster holds what the stages of one forecast share.
type forecaster struct {
	Options
	log    *run.Log
	base   plan.Change // of every replay, over the log's own plan
	window window
	growth *growthModel // nil without growth
}

func (o Options) grows() bool { return o.Growth != 0 && o.Growth != 1 }

// runAll is [run.Trials.Run] where every trial is needed.
func runAll[T run.Observer](ctx context.Context, trials *run.Trials[T], changes ...plan.Change) ([]*run.Trial[T], error) {
	done, err := trials.Run(ctx, changes...)
	for _, trial := range done {
		if trial.Err != nil {
			return nil, trial.Err
		}
	}
	return done, err
}
