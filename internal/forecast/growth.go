package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
)

const (
	// The traffic is replayed at the loads of the period's start, and of the end
	// of each of its stages.
	stages = 3
	// Growth is from 1/maxGrowth to maxGrowth.
	maxGrowth = 100
)

// ParseGrowth reads growth by the end of a period, such as 20%, -10% or 3x, or
// a rate that compounds over it, such as 5%/7d. It returns [Options.Growth].
func ParseGrowth(text string, period time.Duration) (float64, error) {
	amount, per, isRate := strings.Cut(text, "/")
	factor, err := ParseFactor(amount)
	if strings.HasSuffix(strings.TrimSpace(amount), "%") {
		factor++
	}
	every := period
	if isRate && err == nil {
		every, err = ParsePeriod(per)
	}
	if err != nil || every == 0 {
		return 0, errors.New("want growth by the period's end, such as 20%, -10% or 3x, or a rate such as 5%/week")
	}
	factor = math.Pow(max(0, factor), float64(period)/float64(every))
	if !(factor >= 1.0/maxGrowth && factor <= maxGrowth) {
		return 0, fmt.Errorf("want traffic to end between %gx and %dx, not at %.3gx", 1.0/maxGrowth, maxGrowth, factor)
	}
	return factor, nil
}

var calendarPeriod = regexp.MustCompile(`^(\d+(?:\.\d+)?)? *(d|w|mo|y|(?:day|week|month|quarter|year)s?)$`)

// ParsePeriod reads a duration, which may also be in calendar words, such as
// week, 3mo or "1 year". A month is 30 days.
func ParsePeriod(text string) (time.Duration, error) {
	if m := calendarPeriod.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); m != nil {
		count, _ := strconv.ParseFloat(cmp.Or(m[1], "1"), 64) // out of range is infinite, and refused below
		days := map[byte]float64{'d': 1, 'w': 7, 'm': 30, 'q': 90, 'y': 365}[m[2][0]]
		text = fmt.Sprint(count*days, "d")
	}
	return units.ParseDuration(text)
}

// ParseFactor reads a finite multiple, written as 0.5x or 50%.
func ParseFactor(text string) (float64, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	for unit, size := range map[string]float64{"x": 1, "×": 1, "%": 100} {
		if number, ok := strings.CutSuffix(text, unit); ok {
			if n, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
				return n / size, nil
			}
		}
	}
	return 0, errors.New("want a multiple such as 50% or 1.2x")
}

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

// grown is the effect of growth under each reading of routing and W2, which are
// the unknowns that load bears on most.
type grown struct {
	Growth
	curves  map[string]curve // by loadReading
	peak    int              // tokens a minute, at the end
	latency Latency          // at the end
}

// A curve is the totals of a like amount of traffic, at the load of each stage's end.
type curve [stages + 1]totals

func loadReading(s plan.Text) string { return s["routing"] + "," + s["leading_write"] }

// grow replays the traffic at the loads that growth takes it through.
func (f *forecaster) grow(ctx context.Context, unknowns []unknown, p *pilot) (*grown, error) {
	if f.Growth == 0 || f.Growth == 1 {
		return nil, nil
	}
	var loads [stages + 1]float64
	for i := range loads {
		loads[i] = math.Pow(f.Growth, float64(i)/stages)
	}
	log, err := sample(ctx, f.log, loads[:])
	if err != nil {
		return nil, err
	}
	base := f.base.With(plan.Text{"warmup": "0s"})
	if log == f.log {
		base["warmup"] = f.window.warmup.String()
	}
	readings := loadReadings(base, unknowns)
	served := make([]float64, len(readings)*len(loads))
	var variants []run.Variant
	for _, reading := range readings {
		for _, load := range loads {
			parts := []plan.Text{{"load": strconv.FormatFloat(load, 'f', 6, 64) + "x"}}
			variants = append(variants, run.Variant{Settings: reading, Parts: parts, Observe: measureServed(&served[len(variants)])})
		}
	}
	var atEnd latency.Profile
	variants[stages].Observe = run.Observers(variants[stages].Observe, atEnd.Observe)
	summaries, err := f.run(ctx, log, variants, 0.6)
	if err != nil {
		return nil, err
	}
	if slices.Min(served) == 0 {
		return nil, errors.New("the log has too few conversations to replay under this growth")
	}
	g := &grown{curves: map[string]curve{}, latency: Latency{"grown", atEnd.Estimate(p.fit)}}
	for i, reading := range readings {
		var c curve
		for stage := range c {
			// Which conversations are copied is chance, so go by the tokens served.
			c[stage].add(1/served[i*len(c)+stage], totalsOf(summaries[i*len(c)+stage].Figures))
		}
		g.curves[loadReading(reading)] = c
	}
	usual := g.curves[loadReading(base)]
	g.Growth = Growth{
		End: rounded(f.Growth), Mean: rounded((f.Growth - 1) / math.Log(f.Growth)),
		UnitCost: rounded(units.Ratio(usual[stages].cost(), usual[0].cost())), Requests: log.Facts().Requests,
	}
	g.peak = int(float64(p.summary.Load.PeakTokens) * units.Ratio(float64(summaries[stages].Load.PeakTokens), float64(summaries[0].Load.PeakTokens)))
	return g, nil
}

// loadReadings returns base under every reading of routing and W2, base itself first.
func loadReadings(base plan.Text, unknowns []unknown) []plan.Text {
	readings := []plan.Text{base}
	for _, u := range unknowns {
		for _, reading := range readings {
			for _, level := range []float64{u.lowest(), u.highest()} {
				if other := reading.With(u.at(level)); loadReading(other) != loadReading(reading) {
					readings = append(readings, other)
				}
			}
		}
	}
	return readings
}

// measureServed returns an observer that adds up the input tokens of the
// requests that grow with the traffic.
func measureServed(tokens *float64) func(*run.Call) error {
	return func(c *run.Call) error {
		if origin := c.Request.Origin; billed(c) && (origin == prompt.FromLog || origin == prompt.FromLoad) {
			*tokens += float64(c.Result.Tokens.Input())
		}
		return nil
	}
}

// effect returns what growth does to a period under some settings, as
// [run.adjust] takes it. Between stages, the totals of a like amount of traffic
// are taken to change evenly.
func (g *grown) effect(s plan.Text) (by totals, gain float64) {
	const steps = 100 * stages
	c := g.curves[loadReading(s)]
	var mean totals
	for step := range steps {
		passed := (float64(step) + 0.5) / steps
		stage, into := math.Modf(passed * stages)
		load := math.Pow(g.End, passed)
		mean.add(load*(1-into)/steps, c[int(stage)])
		mean.add(load*into/steps, c[int(stage)+1])
	}
	tokens := units.Ratio(mean.tokens, c[0].tokens)
	// Output grows with the traffic, whatever the cache does.
	return totals{units.Ratio(mean.input, c[0].input), g.Mean, tokens, tokens}, mean.hitRatio() - c[0].hitRatio()
}
