package forecast

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

const (
	leastCalibrated = 40 // requests with a logged cached count
	// One value is preferred to another only if it explains leastEvidence more
	// requests' worth of cached counts, and evidenceShare of what is unexplained.
	leastEvidence, evidenceShare = 2, 0.01
	maxRounds                    = 3
	// missSeeds is how many choices of the requests that miss a rate is tried on.
	missSeeds = 4
)

// searched lists the values that are tried for each setting, its default first.
// The miss rate is solved for instead.
var searched = []struct {
	name   string
	values []string
}{
	{"leading_write", []string{"default", "on", "off"}},
	{"routing", []string{"default", "affinity", "spill", "single"}},
	{"write_delay", []string{"500ms", "250ms", "1s", "100ms", "2s", "0s", "3s", "5s", "10s"}},
	{"extra_life", []string{"0s", "2m", "5m", "7m", "10m", "15m", "20m", "30m", "1h", "3h", "12h"}},
}

// A Calibration is the unpublished settings, fitted to a log's cached counts.
type Calibration struct {
	Settings plan.Text `json:"settings"`
	// Undecided names the settings that the log says nothing of.
	Undecided []string `json:"undecided,omitempty"`
	// Settings were fitted on Earlier. Later had no part in that.
	Earlier Part `json:"earlier"`
	Later   Part `json:"later"`
}

// A Part sets the logged usage of some requests beside two replays of them.
type Part struct {
	Requests     int     `json:"requests"`
	Logged       Outcome `json:"logged"`
	Uncalibrated Outcome `json:"uncalibrated"`
	Calibrated   Outcome `json:"calibrated"`
}

// An Outcome is what some requests' input came to.
type Outcome struct {
	HitRatio float64     `json:"hit_ratio"`
	InputUSD summary.USD `json:"input_usd"`
	// Error is how far InputUSD is above the logged cost, as a share of that.
	Error float64 `json:"error"`
}

// Helps reports whether the settings did no worse than none on the later part.
func (c *Calibration) Helps() bool {
	return math.Abs(c.Later.Calibrated.Error) <= math.Abs(c.Later.Uncalibrated.Error)
}

// Save writes the settings as --settings reads them.
func (c *Calibration) Save(w io.Writer) error {
	var file strings.Builder
	fmt.Fprintf(&file, "# Fitted by cachecast forecast --calibrate to %s. Use with --settings.\n", units.Plural(c.Earlier.Requests, "request"))
	fmt.Fprintf(&file, "# On the %s after those, the input cost is off by %+.1f%%, and by %+.1f%% without this file.\n",
		units.Count(c.Later.Requests), 100*c.Later.Calibrated.Error, 100*c.Later.Uncalibrated.Error)
	for _, d := range plan.Definitions() {
		if value, ok := c.Settings[d.Name]; ok {
			fmt.Fprintf(&file, "%s: %s\n", d.Name, value)
		}
	}
	_, err := io.WriteString(w, file.String())
	return err
}

// Calibrate fits the unpublished settings to the earlier half of the requests
// that have a logged cached count, and tests them on the later half. It ignores
// the log's edits, and keeps the settings that it was opened with. Progress may be nil.
func Calibrate(ctx context.Context, log *run.Log, progress func(done, total int64)) (*Calibration, error) {
	c := &calibrator{log: log.Unedited(), given: log.Settings(), runner: runner{progress: progress}, trials: map[string]*trial{}}
	whole, err := c.run(ctx, c.log, []run.Variant{{Observe: run.Observers()}}, 0.05)
	if err != nil {
		return nil, err
	}
	compared := whole[0].Logged.Compared
	if compared < leastCalibrated {
		return nil, fmt.Errorf("the log has OpenAI's input and cached token counts for %s; calibration needs them for at least %d",
			units.Plural(compared, "request"), leastCalibrated)
	}
	c.earlier = compared / 2
	result := &Calibration{}
	if result.Settings, result.Undecided, err = c.search(ctx); err != nil {
		return nil, err
	}
	if _, ok := c.given["miss_rate"]; !ok {
		rate, err := c.solveMissRate(ctx, result.Settings)
		if err != nil {
			return nil, err
		}
		result.Settings["miss_rate"] = spellShare(rate)
	}
	trials, err := c.try(ctx, []plan.Text{nil, result.Settings}, 1)
	if err != nil {
		return nil, err
	}
	result.Earlier, result.Later = newPart(trials[0].earlier, trials[1].earlier), newPart(trials[0].later, trials[1].later)
	// The fit holds only beside the settings that it was made under.
	for _, d := range plan.Definitions() {
		if value, ok := c.given[d.Name]; ok && d.Kind == plan.Engine && d.Name != "seed" {
			result.Settings[d.Name] = value
		}
	}
	return result, nil
}

type calibrator struct {
	runner
	log     *run.Log
	given   plan.Text
	earlier int               // requests with a logged cached count that are fitted to
	trials  map[string]*trial // by their settings
}

// search tries the values of one setting at a time, until none changes. It
// replays without random misses: they would fall on other requests than the
// log's, and those of the log cost every value about the same.
func (c *calibrator) search(ctx context.Context) (fitted plan.Text, undecided []string, err error) {
	fitted = plan.Text{}
	for round, changed := 0, true; changed && round < maxRounds; round++ {
		changed, undecided = false, nil
		for _, s := range searched {
			if _, ok := c.given[s.name]; ok {
				continue
			}
			before := fitted[s.name]
			delete(fitted, s.name)
			value, err := c.choose(ctx, fitted.With(plan.Text{"miss_rate": "0"}), s.name, s.values)
			if err != nil {
				return nil, nil, err
			}
			if value == "" {
				undecided = append(undecided, s.name)
			} else {
				fitted[s.name] = value
			}
			changed = changed || value != before && (before != "" || value != s.values[0] && value != "")
		}
	}
	return fitted, undecided, nil
}

// choose returns the first value that the log finds as good as the best, or ""
// if it finds them all so.
func (c *calibrator) choose(ctx context.Context, others plan.Text, name string, values []string) (string, error) {
	readings := make([]plan.Text, len(values))
	for i, value := range values {
		readings[i] = others.With(plan.Text{name: value})
	}
	trials, err := c.try(ctx, readings, c.done+(0.8-c.done)/5)
	if err != nil {
		return "", err
	}
	mismatches := column(trials, func(t *trial) float64 { return t.earlier.mismatch })
	least := slices.Min(mismatches)
	switch good := least + max(leastEvidence, evidenceShare*least); {
	case slices.Max(mismatches) < good:
		return "", nil
	case mismatches[0] < good:
		return values[0], nil
	}
	return values[slices.Index(mismatches, least)], nil
}

// solveMissRate returns the rate at which the earlier part costs what was
// logged. The cost is nearly linear in it, so a few secants are enough.
func (c *calibrator) solveMissRate(ctx context.Context, fitted plan.Text) (float64, error) {
	trials, err := c.try(ctx, []plan.Text{fitted}, c.done)
	if err != nil {
		return 0, err
	}
	none := trials[0].earlier
	rate, unexplained := 0.05, none.logged.input-none.replayed.input
	if unexplained <= 0 {
		return 0, nil
	}
	const maxSecants = 6
	for range maxSecants {
		readings := make([]plan.Text, missSeeds)
		for seed := range readings {
			readings[seed] = fitted.With(plan.Text{"miss_rate": spellShare(rate), "seed": strconv.Itoa(seed + 1)})
		}
		if trials, err = c.try(ctx, readings, c.done+(1-c.done)/3); err != nil {
			return 0, err
		}
		added := 0.0
		for _, t := range trials {
			added += (t.earlier.replayed.input - none.replayed.input) / missSeeds
		}
		if added <= 0 {
			return 0, nil // misses cost nothing here, so they are not the cause
		}
		// A low rate diverts too few requests to measure, and the line holds below it.
		const leastProbe, closeEnough = 0.02, 0.01
		tried := rate
		if rate = min(1, rate*unexplained/added); rate < leastProbe || math.Abs(rate-tried) < closeEnough*tried {
			break
		}
	}
	return rate, nil
}

// try returns a trial of each reading. It replays only those not tried before.
func (c *calibrator) try(ctx context.Context, readings []plan.Text, upTo float64) ([]*trial, error) {
	var trials []*trial
	var variants []run.Variant
	for _, reading := range readings {
		t := c.trials[reading.String()]
		if t == nil {
			t = &trial{split: c.earlier}
			c.trials[reading.String()] = t
			variants = append(variants, run.Variant{Settings: reading, Observe: t.observe})
		}
		trials = append(trials, t)
	}
	_, err := c.run(ctx, c.log, variants, upTo)
	return trials, err
}

// A trial is one replay, set beside the logged usage.
type trial struct {
	split          int // requests in earlier
	earlier, later agreement
}

// An agreement adds up the requests that have a logged cached count.
type agreement struct {
	requests         int
	logged, replayed totals
	// mismatch adds up how far each request's cached count is off, as a share of its input.
	mismatch float64
}

func (t *trial) observe(c *run.Call) error {
	logged, ok := c.LoggedTokens()
	if !ok || !c.Counted {
		return nil
	}
	a, res := &t.earlier, c.Result
	if a.requests == t.split {
		a = &t.later
	}
	a.requests++
	tokens := float64(logged.Input())
	a.logged.add(1, totals{input: logged.Price(res.Rates).Input().USD(), tokens: tokens, cached: float64(logged.Read)})
	a.replayed.add(1, totals{input: res.Cost.Input().USD(), tokens: tokens, cached: float64(res.Tokens.Read)})
	a.mismatch += units.Ratio(math.Abs(float64(logged.Read-res.Tokens.Read)), tokens)
	return nil
}

func newPart(uncalibrated, calibrated agreement) Part {
	logged := calibrated.logged
	outcome := func(t totals) Outcome {
		return Outcome{rounded(t.hitRatio()), summary.USD(rounded(t.input)), rounded(units.Ratio(t.input-logged.input, logged.input))}
	}
	return Part{calibrated.requests, outcome(logged), outcome(uncalibrated.replayed), outcome(calibrated.replayed)}
}
