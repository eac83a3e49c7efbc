package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
)

// A seed is a source of chance with no state: a hash of the workload's seed and of
// what is being decided. So every thing has a stream of its own, and changing one
// field leaves the draws of the others as they were.
type seed prompt.Hash

// A purpose tells apart the draws that are made from one seed.
type purpose uint8

const (
	forArrival purpose = iota
	forThinning
	forBurst
	forConversation
	forCustomer
	forRequest
	forTurns
	forUser
	forRetrieved
	forDocument
	forCalls
	forTool
	forResult
	forAnswer
	forReasoning
	forFirstToken
	forPause
	forFork
	forSummary
	forOrder
	forSystem
	forPreamble
	forSchema
)

func (l seed) of(p purpose) seed      { return l.nth(int(p)) }
func (l seed) nth(n int) seed         { return seed(prompt.Hash(l).Then(prompt.Hash(n))) }
func (l seed) named(name string) seed { return seed(prompt.Hash(l).Then(prompt.HashString(name))) }

// share returns a number between 0 and 1, and never either.
func (l seed) share() float64 { return (float64(l.nth(0)>>12) + 0.5) / (1 << 52) }

// below returns a number from 0 to n-1.
func (l seed) below(n int) int { return int(uint64(l.nth(0)) % uint64(n)) }

// A distribution is a constant, or a law whose draws are rounded and kept within
// bounds. The zero value is the constant 0.
type distribution struct {
	quantiles   interface{ Quantile(float64) float64 } // nil for the constant least
	least, most float64
}

func (d *distribution) draw(l seed) int64 {
	if d.quantiles == nil {
		return int64(d.least)
	}
	return int64(min(max(math.Round(d.quantiles.Quantile(l.share())), d.least), d.most))
}

func (d *distribution) count(l seed) int { return int(d.draw(l)) }

// duration draws whole milliseconds.
func (d *distribution) duration(l seed) time.Duration {
	return time.Duration(d.draw(l)).Round(time.Millisecond)
}

func counts(least, most int) func(string) (distribution, error) {
	return func(text string) (distribution, error) {
		return parseDistribution(text, float64(least), float64(most), func(text string) (float64, error) {
			n, err := count(least, most)(text)
			return float64(n), err
		})
	}
}

func parseDurations(text string) (distribution, error) {
	return parseDistribution(text, 0, float64(maxSpan), func(text string) (float64, error) {
		d, err := units.ParseDuration(text)
		return float64(d), err
	})
}

var lawSyntax = regexp.MustCompile(`^(\w+) ?\( *([^,()]*?) *(?:, *([^,()]*?) *)?\)$`)

const wantLaw = "uniform(LOW,HIGH), lognormal(MEDIAN,SIGMA) or exponential(MEAN)"

// parseDistribution reads a constant or a law. value reads one amount.
func parseDistribution(text string, least, most float64, value func(string) (float64, error)) (distribution, error) {
	parts := lawSyntax.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		constant, err := value(text)
		if strings.Contains(text, "(") {
			// In YAML's {…} and […], the comma cuts an unquoted law in two.
			err = errors.New("want " + wantLaw + ", in quotes if it stands within { }")
		} else if err != nil {
			err = fmt.Errorf("%w, or %s", err, wantLaw)
		}
		return distribution{least: constant}, err
	}
	d := distribution{least: least, most: most}
	first, err := value(parts[2])
	switch name, second := parts[1], parts[3]; {
	case name == "uniform" && second != "":
		high, highErr := value(second)
		if err == nil && highErr == nil && high < first {
			return d, errors.New("want uniform(LOW,HIGH) with the lower value first")
		}
		// The halves give the two ends their whole share once draws are rounded.
		d.quantiles = distuv.Uniform{Min: first - 0.5, Max: high + 0.5}
		d.least, d.most = first, high
		return d, cmp.Or(err, highErr)
	case name == "lognormal" && second != "":
		sigma, sigmaErr := parseExponent(second, "sigma")
		d.quantiles = distuv.LogNormal{Mu: math.Log(first), Sigma: sigma}
		return d, cmp.Or(err, sigmaErr)
	case name == "exponential" && second == "":
		d.quantiles = distuv.Exponential{Rate: 1 / first}
		return d, err
	}
	return d, errors.New("want " + wantLaw)
}

func parseExponent(text, name string) (float64, error) {
	const most = 5
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || !(x >= 0 && x <= most) {
		return 0, fmt.Errorf("want the %s from 0 to %d", name, most)
	}
	return x, nil
}

// A popularity says how members are picked from a pool.
type popularity struct {
	cycle    bool    // each in turn
	exponent float64 // otherwise, Zipf's; 0 is uniform
}

func parsePopularity(text string) (p popularity, err error) {
	text = strings.ToLower(text)
	switch parts := lawSyntax.FindStringSubmatch(text); {
	case text == "cycle", text == "uniform":
		p.cycle = text == "cycle"
	case parts != nil && parts[1] == "zipf" && parts[3] == "":
		p.exponent, err = parseExponent(parts[2], "exponent")
	default:
		err = errors.New("want cycle, uniform or zipf(EXPONENT), such as zipf(1.1)")
	}
	return p, err
}

// A pool picks customers or documents.
type pool struct {
	picks    int
	exponent float64
	weights  []float64 // cumulative, for exponent
}

// pick returns one of size members; 0 is the most popular.
func (p *pool) pick(size int, law popularity, l seed) int {
	p.picks++
	switch {
	case law.cycle:
		return (p.picks - 1) % size
	case law.exponent == 0:
		return l.below(size)
	case len(p.weights) != size || p.exponent != law.exponent:
		p.exponent, p.weights = law.exponent, make([]float64, size)
		for rank := range p.weights {
			p.weights[rank] = math.Pow(float64(rank+1), -law.exponent)
		}
		floats.CumSum(p.weights, p.weights)
	}
	return sort.SearchFloat64s(p.weights, l.share()*p.weights[size-1])
}
