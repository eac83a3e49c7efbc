package forecast

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

const (
	// designRuns is how many replays stand for the unknowns. It is a multiple
	// of each unknown's number of levels.
	designRuns = 18
	// An unknown is left at its default if no level moves the cost or the cached
	// tokens by this share.
	negligible = 1e-4

	// Observed: how often a warm prefix is missed in public Codex logs (R5).
	newerMissRate, olderMissRate = 0.005, 0.025
)

// An unknown is a setting that OpenAI does not publish, with its prior.
type unknown struct {
	setting *plan.Definition
	// levels are equally likely, and rise. Assumed.
	levels []float64
	usual  float64 // the level that is the setting's default
	to     func(level float64) plan.Change
	// isTuned reports whether one model's own settings decide it.
	isTuned func(sim.Tuning) bool
}

// priors returns the unknowns that could move the cost and that nothing has settled,
// and the values that the user or a calibration gave.
func (f *forecaster) priors(ctx context.Context, s *firstPass) (open []unknown, fixed plan.Text, err error) {
	fitted, err := f.log.Fitted(ctx)
	if err != nil {
		return nil, nil, err
	}
	p := f.log.Plan().With(f.base)
	given, tunings := p.Given.Text(), slices.Collect(maps.Values(p.With(fitted).Engine.PerModel))
	fixed = plan.Text{}
	for _, u := range f.unknowns(s) {
		switch {
		case u.setting.In(p.Given):
			fixed[u.setting.Name] = given[u.setting.Name]
		case s.isBill() && !f.grows(), slices.ContainsFunc(tunings, u.isTuned):
		case u.lowest() != u.highest():
			open = append(open, u)
		}
	}
	return open, fixed, nil
}

func (f *forecaster) unknowns(s *firstPass) []unknown {
	rate := 0.0
	if s.unbilled > 0 { // a bill has its misses already
		older := units.Ratio(s.olderTokens, s.summary.Tokens.Input)
		rate = older*olderMissRate + (1-older)*newerMissRate
	}
	// The other rule sets each stand for one router, and one value of leading_write.
	expected := f.log.Plan().Engine.Rules == sim.Expected
	leadingIsAssumed := slices.ContainsFunc(s.summary.Unpriced, func(a summary.Assumption) bool { return a.Name == plan.LeadingWrite.Name })
	inSeconds := func(s plan.Setting[time.Duration]) func(float64) plan.Change {
		return func(level float64) plan.Change { return s.To(time.Duration(level * float64(time.Second))) }
	}
	return []unknown{{
		setting: plan.Routing.Definition, levels: otherValues(expected && s.routers[router.Spill], expected && s.routers[router.Affinity]),
		to: func(level float64) plan.Change {
			return plan.Routing.To([...]router.Policy{router.Affinity, router.Default, router.Spill}[int(level)+1])
		},
		isTuned: func(t sim.Tuning) bool { return t.Routing != router.Default },
	}, {
		setting: plan.LeadingWrite.Definition, levels: otherValues(false, expected && leadingIsAssumed),
		to: func(level float64) plan.Change {
			return plan.LeadingWrite.To([...]sim.Switch{sim.ByModel, sim.Off}[int(level)])
		},
		isTuned: func(t sim.Tuning) bool { return t.LeadingWrite != sim.ByModel },
	}, {
		setting: plan.ExtraLife.Definition, levels: []float64{0, 0, 120, 300, 420, 600}, // observed: cold after 40 minutes
		to:      inSeconds(plan.ExtraLife),
		isTuned: func(t sim.Tuning) bool { return t.ExtraLife != 0 || t.Lifetime != 0 },
	}, {
		setting: plan.MissRate.Definition, levels: []float64{0, 0, rate / 4, rate / 2, rate, 2 * rate},
		to:      func(level float64) plan.Change { return plan.MissRate.To(roundedRate(level)) },
		isTuned: func(t sim.Tuning) bool { return t.MissRate != 0 },
	}, {
		setting: plan.WriteDelay.Definition, levels: []float64{0.1, 0.5, 0.5, 0.5, 1, 3}, usual: catalog.WriteDelay.Seconds(),
		to:      inSeconds(plan.WriteDelay),
		isTuned: func(sim.Tuning) bool { return false },
	}}
}

// otherValues returns the levels of a setting that may have a cheaper value (-1) and a
// more expensive one (1) than its default (0). Each is likely enough to show in p10 or p90.
func otherValues(cheaper, costlier bool) []float64 {
	levels := make([]float64, 6)
	if cheaper {
		levels[0] = -1
	}
	if costlier {
		levels[len(levels)-1] = 1
	}
	return levels
}

// roundedRate keeps a thousandth of a percent, so that a rate prints short.
func roundedRate(rate float64) float64 { return math.Round(rate*1e5) / 1e5 }

func (u unknown) lowest() float64  { return u.levels[0] }
func (u unknown) highest() float64 { return u.levels[len(u.levels)-1] }

func (u unknown) format(level float64) string { return u.to(level).Text()[u.setting.Name] }

// at returns the change that gives the unknown a level: none for its default.
func (u unknown) at(level float64) plan.Change {
	if level == u.usual {
		return plan.Change{}
	}
	return u.to(level)
}

// A design is the replays that stand for the unknowns.
type design struct {
	central       *sampleRun    // with every unknown at its default
	sensitivities []sensitivity // of the unknowns that matter
	runs          []*sampleRun  // equally likely
}

// A sensitivity is the two ends of one unknown, with the others at their defaults.
type sensitivity struct {
	unknown
	low, high *sampleRun
}

// replayDesign finds the unknowns that matter, and replays a Latin hypercube of them.
func (f *forecaster) replayDesign(ctx context.Context, unknowns []unknown) (*design, error) {
	trials := run.NewTrials(f.log, func(plan.Change) *blockTotals { return newBlockTotals(f.window) })
	changes := []plan.Change{{}}
	for _, u := range unknowns {
		changes = append(changes, u.at(u.lowest()), u.at(u.highest()))
	}
	ends, err := f.sampleRuns(ctx, trials, changes)
	if err != nil {
		return nil, err
	}
	d := &design{central: ends[0]}
	if err := d.central.summary.Err(); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(f.log.Plan().Engine.Seed, 1))
	changes = make([]plan.Change, designRuns)
	for i, u := range unknowns {
		s, order := sensitivity{u, ends[1+2*i], ends[2+2*i]}, random.Perm(designRuns)
		if !differ(s.low, d.central) && !differ(s.high, d.central) {
			continue
		}
		d.sensitivities = append(d.sensitivities, s)
		for j, rank := range order {
			changes[j] = changes[j].With(u.at(u.levels[rank%len(u.levels)]))
		}
	}
	d.runs, err = f.sampleRuns(ctx, trials, changes)
	return d, err
}

func differ(a, b *sampleRun) bool {
	x, y := a.total(), b.total()
	return math.Abs(x.cost()-y.cost()) > negligible*y.cost() || math.Abs(x.cached-y.cached) > negligible*y.tokens
}

// sampleRuns returns a run for each change to the unknowns.
func (f *forecaster) sampleRuns(ctx context.Context, trials *run.Trials[*blockTotals], changes []plan.Change) ([]*sampleRun, error) {
	whole := make([]plan.Change, len(changes))
	for i, c := range changes {
		whole[i] = f.base.With(c).With(plan.Warmup.To(f.window.warmup))
	}
	done, err := runAll(ctx, trials, whole...)
	runs := make([]*sampleRun, len(done))
	for i, trial := range done {
		runs[i] = newSampleRun(trial)
		if f.growth != nil {
			runs[i].adjust(f.growth.effect(f.underLoad(whole[i])))
		}
	}
	return runs, err
}
