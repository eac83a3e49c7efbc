package forecast

import (
	"context"
	"errors"
	"math"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
)

const (
	// The traffic is replayed at the loads of the period's start, and of the end
	// of each of its stages.
	stages = 3
	// Growth is from 1/maxGrowth to maxGrowth.
	maxGrowth = 100
)

// Growth says what replaying heavier or lighter traffic showed.
type Growth struct {
	// End and Mean are multiples of the log's traffic.
	End  float64 `json:"end"`
	Mean float64 `json:"mean"`
	// UnitCost is the cost of a request at the end, as a multiple of its cost now.
	UnitCost float64 `json:"cost_per_request_at_end"`
	// Requests is how many of the log's were replayed at each load.
	Requests int `json:"sampled_requests"`
}

// A growthModel is the effect of growth under each value of the unknowns that load bears on most.
type growthModel struct {
	Growth
	curves  map[loadSettings]curve
	peak    int     // tokens a minute, at the end
	latency Latency // at the end
}

// loadSettings are those unknowns. The others keep the effect that they have at today's load.
type loadSettings struct {
	routing      router.Policy
	leadingWrite sim.Switch
}

func (f *forecaster) underLoad(c plan.Change) loadSettings {
	engine := f.log.Plan().With(c).Engine
	return loadSettings{engine.Routing, engine.LeadingWrite}
}

// A curve is the totals of a like amount of traffic, at the load of each stage's end.
type curve [stages + 1]amounts

// A loadObserver observes a replay at one load.
type loadObserver struct {
	latency latency.Profile
	served  int // input tokens of the requests that grow with the traffic
}

func (o *loadObserver) Observe(c *run.Call) error {
	if priced(c) && !c.Request.Origin.Extra() {
		o.served += c.Result.Tokens.Input()
	}
	return o.latency.Observe(c)
}

// grow replays the traffic at the loads that growth takes it through.
func (f *forecaster) grow(ctx context.Context, unknowns []unknown, s *firstPass) (*growthModel, error) {
	if !f.grows() {
		return nil, nil
	}
	var loads [stages + 1]float64
	for i := range loads {
		loads[i] = rounded(math.Pow(f.Growth, float64(i)/stages))
	}
	log, err := sample(ctx, f.log, loads[:])
	if err != nil {
		return nil, err
	}
	base := f.base.With(plan.Warmup.To(0))
	if log == f.log {
		base = f.base.With(plan.Warmup.To(f.window.warmup))
	}
	combinations := f.loadCombinations(base, unknowns)
	var changes []plan.Change
	for _, c := range combinations {
		for _, load := range loads {
			// As a part, it multiplies any load that the user gave.
			changes = append(changes, c.With(plan.Parts(edit.Part{Edits: []edit.Edit{edit.Load(load)}})))
		}
	}
	done, err := runAll(ctx, run.NewTrials(log, func(plan.Change) *loadObserver { return new(loadObserver) }), changes...)
	if err != nil {
		return nil, err
	}
	first, last := done[0], done[stages]
	g := &growthModel{curves: map[loadSettings]curve{}, latency: Latency{"grown", last.Observer.latency.Estimate(s.fit)}}
	for i, change := range combinations {
		var c curve
		for stage, trial := range done[i*len(c):][:len(c)] {
			if trial.Observer.served == 0 {
				return nil, errors.New("the log has too few conversations to replay under this growth")
			}
			// Which conversations are copied is chance, so go by the tokens served.
			c[stage].add(1/float64(trial.Observer.served), amountsOf(trial.Figures))
		}
		g.curves[f.underLoad(change)] = c
	}
	usual := g.curves[f.underLoad(base)]
	g.Growth = Growth{
		End: rounded(f.Growth), Mean: rounded((f.Growth - 1) / math.Log(f.Growth)),
		UnitCost: rounded(units.Ratio(usual[stages].cost(), usual[0].cost())), Requests: log.Facts().Requests,
	}
	g.peak = int(float64(s.summary.Load.PeakTokens) * units.Ratio(last.Load.PeakTokens, first.Load.PeakTokens))
	return g, nil
}

// loadCombinations returns base under every value of loadSettings, base itself first.
func (f *forecaster) loadCombinations(base plan.Change, unknowns []unknown) []plan.Change {
	all := []plan.Change{base}
	for _, u := range unknowns {
		for _, c := range all {
			for _, level := range []float64{u.lowest(), u.highest()} {
				if other := c.With(u.at(level)); f.underLoad(other) != f.underLoad(c) {
					all = append(all, other)
				}
			}
		}
	}
	return all
}

// effect returns what growth does to a period under some settings, as
// [sampleRun.adjust] takes it. Between stages, the totals of a like amount of traffic
// are taken to change evenly.
func (g *growthModel) effect(s loadSettings) (by amounts, gain float64) {
	const steps = 100 * stages
	c := g.curves[s]
	var mean amounts
	for step := range steps {
		passed := (float64(step) + 0.5) / steps
		stage, into := math.Modf(passed * stages)
		load := math.Pow(g.End, passed)
		mean.add(load*(1-into)/steps, c[int(stage)])
		mean.add(load*into/steps, c[int(stage)+1])
	}
	tokens := units.Ratio(mean.tokens, c[0].tokens)
	// Output grows with the traffic, whatever the cache does.
	return amounts{units.Ratio(mean.input, c[0].input), g.Mean, tokens, tokens}, mean.hitRatio() - c[0].hitRatio()
}
