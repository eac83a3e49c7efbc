package forecast

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/internal/units"
)

// leastCalibrated is the fewest requests with a logged cached count that a model is fitted to.
const leastCalibrated = 40

// extraLives are the values that are tried, the default first.
var extraLives = []time.Duration{
	0, 2 * time.Minute, 5 * time.Minute, 7 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour,
}

// Calibrate starts from the rules that a log's bill shows, and fits each model's extra
// life and miss rate to the earlier half of its requests. It ignores the log's edits,
// and keeps the settings that it was opened with.
func Calibrate(ctx context.Context, log *run.Log) (*Calibration, error) {
	c, err := newCalibrator(ctx, log)
	if err != nil {
		return nil, err
	}
	given := log.Plan().Given
	rules, err := c.log.Fitted(ctx)
	if err != nil {
		return nil, err
	}
	var lives, rates plan.Change
	if !plan.ExtraLife.In(given) {
		lives, err = c.fitExtraLives(ctx, rules)
		if err != nil {
			return nil, err
		}
	}
	if !plan.MissRate.In(given) {
		rates, err = c.fitMissRates(ctx, rules.With(lives))
		if err != nil {
			return nil, err
		}
	}
	// The models' errors may have cancelled, so the whole is held to the later half too.
	changes := []plan.Change{rules.With(lives).With(rates), rules.With(lives), rules, {}}
	results, err := c.try(ctx, changes...)
	if err != nil {
		return nil, err
	}
	none := results[len(results)-1]
	i := slices.IndexFunc(results, func(b *blindErrors) bool { return b.all.later.costError() <= none.all.later.costError() })
	best := &Calibration{change: changes[i]}
	best.Earlier = newHalf(none.all.earlier.Figures(), results[i].all.earlier.Figures())
	best.Later = newHalf(none.all.later.Figures(), results[i].all.later.Figures())
	// The fit holds only beside the settings that it was made under.
	best.Settings = given.Only(plan.Engine).With(changes[i]).Text()
	delete(best.Settings, plan.Seed.Name)
	delete(best.Settings, plan.Logged.Name)
	return best, nil
}

type calibrator struct {
	log    *run.Log // unedited, and following its bill
	models []string // that have enough requests
	trials *run.Trials[*blindErrors]
}

func newCalibrator(ctx context.Context, log *run.Log) (*calibrator, error) {
	following := log.WithPlan(log.Plan().Unedited().With(plan.Logged.To(plan.Follow)))
	whole := new(blindErrors)
	if _, err := following.Run(ctx, run.Variant{Observe: whole.Observe}); err != nil {
		return nil, err
	}
	c, splits, most := &calibrator{log: following}, map[string]int{}, 0
	for model, h := range whole.byModel.All() {
		most = max(most, h.requests)
		if h.requests >= leastCalibrated {
			c.models, splits[model] = append(c.models, model), h.requests/2
		}
	}
	if c.models == nil {
		return nil, fmt.Errorf("the log has OpenAI's input and cached token counts for %s; "+
			"calibration needs them for at least %d to one model",
			units.Plural(most, "request"), leastCalibrated)
	}
	c.trials = run.NewTrials(following, func(plan.Change) *blindErrors { return &blindErrors{splits: splits} })
	return c, nil
}

// try returns the errors of a blind forecast under each change. Models share no cache,
// so one replay tries a value for each of them.
func (c *calibrator) try(ctx context.Context, changes ...plan.Change) ([]*blindErrors, error) {
	blind := make([]plan.Change, len(changes))
	for i, change := range changes {
		blind[i] = change.With(plan.Logged.To(plan.Ignore))
	}
	done, err := runAll(ctx, c.trials, blind...)
	results := make([]*blindErrors, len(done))
	for i, trial := range done {
		results[i] = trial.Observer
	}
	return results, err
}

// fitExtraLives gives each model the extra life that matches most of its cached counts,
// where that is clearly better than none. Misses by chance count against every value alike.
func (c *calibrator) fitExtraLives(ctx context.Context, base plan.Change) (fitted plan.Change, err error) {
	changes := []plan.Change{base}
	for _, life := range extraLives[1:] {
		changes = append(changes, base.With(plan.ExtraLife.To(life)))
	}
	results, err := c.try(ctx, changes...)
	if err != nil {
		return fitted, err
	}
	const leastGain = 2 // requests' worth of cached tokens
	for _, model := range c.models {
		earlier := column(results, func(b *blindErrors) float64 { return b.byModel.Find(model).earlier.mismatch })
		later := column(results, func(b *blindErrors) float64 { return b.byModel.Find(model).later.mismatch })
		if best := floats.MinIdx(earlier); earlier[best] <= earlier[0]-leastGain && later[best] <= later[0] {
			fitted = fitted.With(plan.ModelExtraLife.To(model, extraLives[best]))
		}
	}
	return fitted, nil
}

// fitMissRates gives each model the rate at which its earlier half costs what was logged.
// It reads that off a curve of cost against rate, whose points are far enough apart that
// the luck of which requests miss does not bend it.
func (c *calibrator) fitMissRates(ctx context.Context, base plan.Change) (fitted plan.Change, err error) {
	rates, changes := []float64{0, 0.1, 0.3, 0.6, 1}, []plan.Change{base}
	for _, rate := range rates[1:] {
		changes = append(changes, base.With(plan.MissRate.To(rate)))
	}
	curve, err := c.try(ctx, changes...)
	if err != nil {
		return fitted, err
	}
	byModel, all := map[string]plan.Change{}, base
	for _, model := range c.models {
		excess := column(curve, func(b *blindErrors) float64 { return b.byModel.Find(model).earlier.excessCost() })
		if rate := roundedRate(firstZero(rates, excess)); rate > 0 {
			byModel[model] = plan.ModelMissRate.To(model, rate)
			all = all.With(byModel[model])
		}
	}
	results, err := c.try(ctx, all)
	if err != nil {
		return fitted, err
	}
	for _, model := range c.models {
		if results[0].byModel.Find(model).later.costError() <= curve[0].byModel.Find(model).later.costError() {
			fitted = fitted.With(byModel[model])
		}
	}
	return fitted, nil
}

// firstZero returns the least x at which a line through the points reaches 0 from below,
// or else the x that comes nearest.
func firstZero(x, y []float64) float64 {
	i := slices.IndexFunc(y, func(y float64) bool { return y >= 0 })
	if i < 0 {
		return x[floats.MaxIdx(y)]
	}
	if i == 0 {
		return x[0]
	}
	return x[i-1] + (x[i]-x[i-1])*y[i-1]/(y[i-1]-y[i])
}

// blindErrors observes a replay, and sets it beside the logged usage.
type blindErrors struct {
	splits  map[string]int // requests in each model's earlier half
	all     halves
	byModel totals.Groups[string, halves]
}

type halves struct {
	requests       int
	earlier, later agreement
}

type agreement struct {
	totals.Comparison
	// mismatch adds up how far each request's cached count is off, as a share of its input.
	mismatch float64
}

func (b *blindErrors) Observe(c *run.Call) error {
	logged, ok := c.LoggedTokens()
	if !ok || !c.Counted {
		return nil
	}
	model := b.byModel.At(c.Result.Model.Name)
	isEarlier := model.requests < b.splits[c.Result.Model.Name]
	for _, h := range []*halves{model, &b.all} {
		a := &h.later
		if isEarlier {
			a = &h.earlier
		}
		h.requests++
		a.Add(logged, c.Forecast, &c.Result.Rates)
		a.mismatch += math.Abs(units.Ratio(logged.Read-c.Forecast.Read, logged.Input()))
	}
	return nil
}

// excessCost returns how far the forecast input cost is above the logged one, in dollars.
func (a *agreement) excessCost() float64 {
	f := a.Figures()
	return float64(f.ForecastInputUSD - f.InputUSD)
}

func (a *agreement) costError() float64 { return math.Abs(a.excessCost()) }
