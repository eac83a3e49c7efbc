package forecast

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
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
	name string
	// levels are equally likely, and rise. Assumed.
	levels []float64
	usual  float64 // the level that is the setting's default
	spell  func(level float64) string
}

// priors returns the unknowns that the settings leave open, and the values of the rest.
func priors(settings plan.Text, p *pilot) (open []unknown, fixed plan.Text) {
	doubts := func(value string) bool {
		return slices.ContainsFunc(p.summary.Unpriced, func(a summary.Assumption) bool { return a.Settings["leading_write"] == value })
	}
	older := p.olderShare()
	missRate := older*olderMissRate + (1-older)*newerMissRate
	// The other rule sets each stand for one reading of these two.
	expected := settings["rules"] == "" || strings.EqualFold(settings["rules"], sim.Expected.String())
	all := []unknown{
		otherReading("routing", rival{"affinity", expected && older > 0, untested}, rival{"spill", expected && older < 1, untested}),
		otherReading("leading_write", rival{"on", expected && doubts("on"), untested}, rival{"off", expected && doubts("off"), refuted}),
		{"extra_life", []float64{0, 0, 120, 300, 420, 600}, 0, units.Seconds}, // observed: cold after 40 minutes
		{"miss_rate", []float64{0, 0, missRate / 4, missRate / 2, missRate, 2 * missRate}, 0, spellShare},
		{"write_delay", []float64{0.1, 0.5, 0.5, 0.5, 1, 3}, catalog.WriteDelay.Seconds(), units.Seconds},
	}
	fixed = plan.Text{}
	for _, u := range all {
		if value, ok := settings[u.name]; ok {
			fixed[u.name] = value
		} else if u.lowest() != u.highest() {
			open = append(open, u)
		}
	}
	return open, fixed
}

// A rival is a value of a setting other than its default.
type rival struct {
	value   string
	applies bool
	runs    int // of designRuns
}

// A rival that no recording has tested is in enough runs to show in p10 or p90.
// One that recordings contradict (W2 off on gpt-5.6) shows only among the drivers.
const untested, refuted = designRuns / 6, 1

// otherReading returns an unknown with up to two values beside its default.
func otherReading(name string, cheaper, dearer rival) unknown {
	levels := make([]float64, designRuns)
	for i := range levels {
		if cheaper.applies && i < cheaper.runs {
			levels[i] = -1
		} else if dearer.applies && i >= designRuns-dearer.runs {
			levels[i] = 1
		}
	}
	return unknown{name, levels, 0, func(level float64) string { return [...]string{cheaper.value, "default", dearer.value}[int(level)+1] }}
}

func spellShare(level float64) string {
	return strconv.FormatFloat(math.Round(level*1e5)/1e3, 'f', -1, 64) + "%"
}

func (u unknown) lowest() float64  { return u.levels[0] }
func (u unknown) highest() float64 { return u.levels[len(u.levels)-1] }

// at returns the settings that give the unknown a level: none for its default.
func (u unknown) at(level float64) plan.Text {
	if level == u.usual {
		return nil
	}
	return plan.Text{u.name: u.spell(level)}
}

// A design is the replays that stand for the unknowns.
type design struct {
	central *sampleRun   // with every unknown at its default
	swings  []swing      // of the unknowns that matter
	runs    []*sampleRun // equally likely
}

// A swing is the two ends of one unknown, with the others at their defaults.
type swing struct {
	unknown
	low, high *sampleRun
}

// replayDesign finds the unknowns that matter, and replays a Latin hypercube of them.
func (f *forecaster) replayDesign(ctx context.Context, unknowns []unknown) (*design, error) {
	readings, done := []plan.Text{nil}, map[string]*sampleRun{}
	for _, u := range unknowns {
		readings = append(readings, u.at(u.lowest()), u.at(u.highest()))
	}
	ends, err := f.replayEach(ctx, readings, done, f.done+(1-f.done)/3)
	if err != nil {
		return nil, err
	}
	d := &design{central: ends[0]}
	if err := d.central.summary.Err(); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(f.seed(), 1))
	readings = make([]plan.Text, designRuns)
	for i, u := range unknowns {
		s, order := swing{u, ends[1+2*i], ends[2+2*i]}, random.Perm(designRuns)
		if !differ(s.low, d.central) && !differ(s.high, d.central) {
			continue
		}
		d.swings = append(d.swings, s)
		for j, rank := range order {
			readings[j] = readings[j].With(u.at(u.levels[rank%len(u.levels)]))
		}
	}
	d.runs, err = f.replayEach(ctx, readings, done, 1)
	return d, err
}

func differ(a, b *sampleRun) bool {
	x, y := a.total(), b.total()
	return math.Abs(x.cost()-y.cost()) > negligible*y.cost() || math.Abs(x.cached-y.cached) > negligible*y.tokens
}

// replayEach returns a run for each reading. It replays only those that done lacks.
func (f *forecaster) replayEach(ctx context.Context, readings []plan.Text, done map[string]*sampleRun, upTo float64) ([]*sampleRun, error) {
	var runs, fresh []*sampleRun
	var variants []run.Variant
	for _, reading := range readings {
		r := done[reading.String()]
		if r == nil {
			r = new(sampleRun)
			done[reading.String()], fresh = r, append(fresh, r)
			settings := f.base.With(reading).With(plan.Text{"warmup": f.window.warmup.String()})
			variants = append(variants, run.Variant{Settings: settings, Observe: r.observer(f.window)})
		}
		runs = append(runs, r)
	}
	summaries, err := f.run(ctx, f.log, variants, upTo)
	for i, s := range summaries {
		if fresh[i].summary = s; f.window.estimatesCold() {
			fresh[i].creditColdStart(f.window)
		}
		if f.grown != nil {
			fresh[i].adjust(f.grown.effect(variants[i].Settings))
		}
	}
	return runs, err
}
