package forecast

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// draws is how many periods are drawn, which puts a percentile within about 3%
// of the deviation of its true place.
const draws = 100 * designRuns

// A bootstrap draws the weights that turn a window's blocks into a period. It is
// Bayesian: weights follow a Dirichlet distribution in place of whole counts, so its
// variance can be set to that of the estimated rate and the period's own luck together.
type bootstrap struct {
	*seasonality
	source rand.Source
	alpha  []float64 // by block
}

func newBootstrap(r *seasonality, blocks []amounts, source rand.Source) *bootstrap {
	const least = 0.1 // concentration, at which a draw is nearly one block
	var concentration [kinds]float64
	independence, ahead := r.independence(), r.ahead(r.weekend.likeliest)
	for i, exposure := range r.exposure {
		if exposure > 0 {
			concentration[r.kind[i]] += independence
		}
	}
	for kind, observations := range concentration {
		concentration[kind] = max(least, observations*units.Ratio(ahead[kind], ahead[kind]+r.seen[kind])-1)
	}
	b := &bootstrap{r, source, make([]float64, len(r.exposure))}
	empty := map[int]int{} // by kind, the block that stands for all without traffic
	for i, kind := range r.kind {
		into := i
		if first, ok := empty[kind]; ok && blocks[i].tokens == 0 {
			into = first // a sum of gamma draws is one such draw
		} else if blocks[i].tokens == 0 && r.exposure[i] > 0 {
			empty[kind] = i
		}
		b.alpha[into] += concentration[kind] * units.Ratio(r.exposure[i], r.seen[kind])
	}
	return b
}

// resample fills shares with how much of its kind's exposure each block gets, up to a factor.
func (b *bootstrap) resample(shares []float64) {
	for i, alpha := range b.alpha {
		if alpha > 0 {
			shares[i] = distuv.Gamma{Alpha: alpha, Beta: 1, Src: b.source}.Rand()
		}
	}
}

// weights returns how many times each block occurs in the period.
func (r *seasonality) weights(dst, shares []float64, weekendShare float64) []float64 {
	var sums [kinds]float64
	for i, share := range shares {
		sums[r.kind[i]] += share
	}
	dst, ahead := dst[:0], r.ahead(weekendShare)
	for i, share := range shares {
		dst = append(dst, ahead[r.kind[i]]*units.Ratio(share, sums[r.kind[i]]*r.exposure[i]))
	}
	return dst
}

// draw fills in the ranges and their drivers.
func (r *Result) draw(d *design, season *seasonality, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 2))
	b, order := newBootstrap(season, d.central.blocks, random), random.Perm(draws)
	periods, atDefaults, byTraffic := make([]amounts, draws), make([]amounts, draws), make([]amounts, draws)
	shares := make([]float64, len(b.alpha))
	var weights []float64
	for i := range periods {
		b.resample(shares)
		weights = season.weights(weights, shares, season.weekend.quantile((float64(order[i])+0.5)/draws))
		periods[i], atDefaults[i] = d.runs[i%len(d.runs)].weigh(weights), d.central.weigh(weights)
		weights = season.weights(weights, shares, season.weekend.likeliest)
		byTraffic[i] = d.central.weigh(weights)
	}
	mean := d.central.weigh(season.weights(nil, season.exposure, season.weekend.likeliest))
	r.Cost, r.AtDefaults = rangeOf[summary.USD](mean, periods, amounts.cost), rangeOf[summary.USD](mean, atDefaults, amounts.cost)
	r.HitRatio = rangeOf[float64](mean, periods, amounts.hitRatio)
	r.Input = rangeOf[summary.USD](mean, periods, func(a amounts) float64 { return a.input })
	r.Output = rangeOf[summary.USD](mean, periods, func(a amounts) float64 { return a.output })
	r.Drivers = drivers(d, season, byTraffic)
}

func column[T any](rows []T, value func(T) float64) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = value(row)
	}
	return values
}

func rangeOf[T ~float64](mean amounts, periods []amounts, figure func(amounts) float64) Range[T] {
	sorted := slices.Sorted(slices.Values(column(periods, figure)))
	at := func(p float64) T { return T(rounded(stat.Quantile(p, stat.Empirical, sorted, nil))) }
	return Range[T]{T(rounded(figure(mean))), at(0.1), at(0.5), at(0.9)}
}

// rounded keeps six decimals, so that the last bits of arithmetic do not show.
func rounded(x float64) float64 { return math.Round(x*1e6) / 1e6 }

// drivers splits the cost's variance. The traffic, the weekend and the unknowns
// each get the variance that they give alone. The unknowns share theirs out as
// if the cost were linear between each one's ends.
func drivers(d *design, r *seasonality, byTraffic []amounts) []Driver {
	costAt := func(run *sampleRun, weekendShare float64) float64 {
		return run.weigh(r.weights(nil, r.exposure, weekendShare)).cost()
	}
	cost := func(run *sampleRun) float64 { return costAt(run, r.weekend.likeliest) }
	var all []Driver
	add := func(name, varied string, variance, a, b float64) {
		all = append(all, Driver{name, varied, variance, summary.USD(rounded(min(a, b))), summary.USD(rounded(max(a, b)))})
	}
	traffic := rangeOf[float64](amounts{}, byTraffic, amounts.cost)
	add("traffic", "resampled", stat.PopVariance(column(byTraffic, amounts.cost), nil), traffic.P10, traffic.P90)
	if w := r.weekend; r.needsPrior() && !w.certain() {
		costs := column(floats.Span(make([]float64, 50), 0.01, 0.99), func(p float64) float64 { return costAt(d.central, w.quantile(p)) })
		add("weekend", w.String(), stat.PopVariance(costs, nil), costAt(d.central, w.least), costAt(d.central, w.most))
	}
	alone := column(d.sensitivities, func(s sensitivity) float64 {
		return math.Pow((cost(s.high)-cost(s.low))/(s.highest()-s.lowest()), 2) * stat.PopVariance(s.levels, nil)
	})
	together := stat.PopVariance(column(d.runs, cost), nil)
	for i, s := range d.sensitivities {
		varied := s.format(s.lowest()) + " to " + s.format(s.highest())
		add(s.setting.Name, varied, together*units.Ratio(alone[i], floats.Sum(alone)), cost(s.low), cost(s.high))
	}
	total := floats.Sum(column(all, func(d Driver) float64 { return d.Share }))
	for i := range all {
		all[i].Share = rounded(units.Ratio(all[i].Share, total))
	}
	slices.SortStableFunc(all, func(a, b Driver) int { return cmp.Compare(b.Share, a.Share) })
	return all
}
