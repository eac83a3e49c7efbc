package forecast

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/ttl"
)

const (
	// A day has slots of two hours, so that even one day has two blocks in each.
	slots = 12
	// significance is the level of the test for a daily pattern.
	significance = 0.01
	// Weekdays are told from weekends in a log of bothKinds that has oneKind of
	// each. In less, a quiet weekend looks like a quiet time of day.
	bothKinds, oneKind = 35 * time.Hour, 12 * time.Hour
)

// A prior is a distribution of a weekend day's traffic over a weekday's. It is likeliest
// most of the time, and otherwise spread evenly toward either end.
type prior struct{ least, likeliest, most float64 }

// humanWeekend is assumed of traffic with a daily pattern, which people drive. It
// widens the range, but leaves the mean to what the log shows.
var humanWeekend = prior{0.1, 1, 1.3}

// The chances that a prior is below and above its likeliest value. Assumed.
const quieterChance, busierChance = 0.3, 0.1

func (g prior) certain() bool { return g.least == g.most }

func (g prior) quantile(p float64) float64 {
	below, above := max(0, 1-p/quieterChance), max(0, 1-(1-p)/busierChance)
	return g.likeliest + below*(g.least-g.likeliest) + above*(g.most-g.likeliest)
}

func (g prior) String() string { return fmt.Sprintf("%.0f%% to %.0f%%", 100*g.least, 100*g.most) }

// The kinds of day, in UTC.
const (
	weekday = iota
	weekend
	kinds
)

func slotOf(t ttl.Time) int { return int(t.Sub(t.Floor(units.Day)) / (units.Day / slots)) }

func kindOf(t ttl.Time) int {
	if day := t.UTC().Weekday(); day == time.Saturday || day == time.Sunday {
		return weekend
	}
	return weekday
}

// A seasonality says what share of the traffic each block of the window, and the
// period to come, can be expected to have. Exposure is hours, each weighted by
// how busy its time of day is.
type seasonality struct {
	daily bool
	shape [slots]float64 // 1 throughout unless daily

	costs    []float64 // by block, as are the next three
	slot     []int
	kind     []int
	exposure []float64

	seen    [kinds]float64 // exposure in the window; 0 for a kind that it lacks
	future  [kinds]float64 // exposure in the period
	weekend prior          // used if a kind is not seen
}

// fitSeasonality fits the cost of each block to its time of day and kind of day.
func fitSeasonality(w window, costs []float64, o Options) (*seasonality, error) {
	r := &seasonality{costs: costs, slot: make([]int, w.blocks), exposure: make([]float64, w.blocks), weekend: prior{1, 1, 1}}
	for b := range r.slot {
		r.slot[b] = slotOf(w.middle(b))
	}
	r.kind = kindsOf(w)
	hours, flat := w.covers.Hours()/float64(w.blocks), [slots]float64(slices.Repeat([]float64{1}, slots))
	r.setShape(flat, hours)
	if o.Covers == 0 && r.hasEverySlot() {
		without := r.squaredError()
		r.fitShape(hours)
		r.daily = r.isSignificant(without)
		if !r.daily {
			r.setShape(flat, hours)
		}
	}
	for left, t := o.Period, w.end(); left > 0; {
		step := min(left, t.Floor(time.Hour).Add(time.Hour).Sub(t))
		kind := weekday
		if w.dated {
			kind = kindOf(t)
		}
		r.future[kind] += step.Hours() * r.shape[slotOf(t)]
		left, t = left-step, t.Add(step)
	}
	switch {
	case o.Weekend == nil && r.daily:
		r.weekend = humanWeekend
	case o.Weekend == nil:
	case !w.dated:
		return nil, errors.New("--weekend needs a log with dates, and this one has none")
	case r.seen[weekday] > 0 && r.seen[weekend] > 0:
		return nil, errors.New("--weekend is for a log that lacks weekdays or weekends, and this one has both")
	case *o.Weekend == 0 && r.seen[weekday] == 0:
		return nil, errors.New("--weekend is 0, but the log is of a weekend")
	default:
		r.weekend = prior{*o.Weekend, *o.Weekend, *o.Weekend}
	}
	return r, nil
}

// kindsOf returns each block's kind of day. All get the commoner kind if the
// window cannot tell the two apart.
func kindsOf(w window) []int {
	of := make([]int, w.blocks)
	if !w.dated {
		return of
	}
	var spent [kinds]time.Duration
	for b := range of {
		of[b] = kindOf(w.middle(b))
		spent[of[b]] += w.span / time.Duration(w.blocks)
	}
	switch {
	case w.span >= bothKinds && min(spent[weekday], spent[weekend]) >= oneKind:
		return of
	case spent[weekend] > spent[weekday]:
		return slices.Repeat([]int{weekend}, w.blocks)
	}
	return make([]int, w.blocks)
}

func (r *seasonality) hasEverySlot() bool {
	return len(slices.Compact(slices.Sorted(slices.Values(r.slot)))) == slots
}

func (r *seasonality) setShape(shape [slots]float64, hours float64) {
	r.shape, r.seen = shape, [kinds]float64{}
	for b, slot := range r.slot {
		r.exposure[b] = hours * shape[slot]
		r.seen[r.kind[b]] += r.exposure[b]
	}
}

// fitShape fits the slots and the kinds' rates in turn, which soon converges.
func (r *seasonality) fitShape(hours float64) {
	const rounds = 20
	for range rounds {
		var cost, expected, shape [slots]float64
		rates := r.rates()
		for b, slot := range r.slot {
			cost[slot] += r.costs[b]
			expected[slot] += hours * rates[r.kind[b]]
		}
		for slot := range shape {
			shape[slot] = units.Ratio(cost[slot], expected[slot])
		}
		r.setShape(shape, hours)
	}
}

// rates returns the cost of a unit of exposure on each kind of day.
func (r *seasonality) rates() (rates [kinds]float64) {
	for b, cost := range r.costs {
		rates[r.kind[b]] += units.Ratio(cost, r.seen[r.kind[b]])
	}
	return rates
}

// expected returns the cost that the seasonality gives each block.
func (r *seasonality) expected() []float64 {
	expected, rates := make([]float64, len(r.costs)), r.rates()
	for b := range expected {
		expected[b] = r.exposure[b] * rates[r.kind[b]]
	}
	return expected
}

func (r *seasonality) squaredError() float64 {
	return math.Pow(floats.Distance(r.costs, r.expected(), 2), 2)
}

// isSignificant is an F test of the shape, given the squared error without it.
func (r *seasonality) isSignificant(without float64) bool {
	const leastSwing = 0.05 // of the shape, so that rounding in steady traffic is no pattern
	with, spare := r.squaredError(), float64(len(r.costs)-slots-r.kindsSeen()+1)
	if floats.Sum(r.costs) == 0 || stat.PopStdDev(r.shape[:], nil) < leastSwing*stat.Mean(r.shape[:], nil) {
		return false
	}
	return (without-with)/(slots-1) > distuv.F{D1: slots - 1, D2: spare}.Quantile(1-significance)*with/spare
}

func (r *seasonality) kindsSeen() int { return floats.Count(positive, r.seen[:]) }

func positive(x float64) bool { return x > 0 }

// seenWeekend returns a weekend day's cost over a weekday's, if the window has both.
func (r *seasonality) seenWeekend() *float64 {
	if rates := r.rates(); r.seen[weekend] > 0 && rates[weekday] > 0 {
		return new(rates[weekend] / rates[weekday])
	}
	return nil
}

// needsPrior reports whether the period has a kind of day that the window lacks.
func (r *seasonality) needsPrior() bool {
	return r.seen[weekday] == 0 && r.future[weekday] > 0 || r.seen[weekend] == 0 && r.future[weekend] > 0
}

// ahead returns the exposure in the period that each kind's blocks stand for,
// if a weekend day that is not seen has some share of a weekday's traffic.
func (r *seasonality) ahead(share float64) [kinds]float64 {
	switch {
	case r.seen[weekend] == 0:
		return [kinds]float64{weekday: r.future[weekday] + r.future[weekend]*share}
	case r.seen[weekday] == 0:
		return [kinds]float64{weekend: r.future[weekend] + r.future[weekday]/share}
	}
	return r.future
}

// independence returns how many independent observations a block is worth. It
// is below 1 for what the fit used up, and where whole days or weeks are busy
// or quiet together.
func (r *seasonality) independence() float64 {
	// So many groups give a steady enough estimate to overrule smaller ones.
	const plenty = 10
	blocks, fitted := floats.Count(positive, r.exposure), r.kindsSeen()
	if r.daily {
		fitted += floats.Count(positive, r.shape[:]) - 1
	}
	sizes := []int{24, 7 * 24}
	if len(r.costs) < 36 {
		sizes = []int{4}
	}
	single, _ := r.pearson(1)
	dispersion := single / float64(max(1, blocks-fitted))
	for _, size := range sizes {
		sum, groups := r.pearson(size)
		if spare := groups - r.kindsSeen(); spare >= plenty {
			dispersion = sum / float64(spare)
		} else if spare > 0 {
			dispersion = max(dispersion, sum/float64(spare))
		}
	}
	const most = 1e6 // for traffic that repeats exactly
	if single >= most*dispersion*float64(blocks) {
		return most
	}
	return single / dispersion / float64(blocks)
}

// pearson returns Pearson's statistic for runs of blocks, and the number of runs.
func (r *seasonality) pearson(size int) (sum float64, groups int) {
	expected := r.expected()
	for from := 0; from < len(expected); from += size {
		to := min(from+size, len(expected))
		if want := floats.Sum(expected[from:to]); want > 0 {
			sum, groups = sum+math.Pow(floats.Sum(r.costs[from:to])-want, 2)/want, groups+1
		}
	}
	return sum, groups
}
