package scenarios

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Allowances say how many requests of each variant may go unbilled. The zero
// value allows none.
type Allowances struct {
	Rejected Allowance `yaml:"rejected"`
	LeftOut  Allowance `yaml:"left_out"`
}

// An Allowance is a number of requests or, if Share is set, a share of them from 0 to 1.
type Allowance struct {
	Requests int
	Share    float64
}

// UnmarshalText reads a number such as 3, or a percentage such as 0.5%.
func (a *Allowance) UnmarshalText(text []byte) (err error) {
	*a = Allowance{}
	if strings.HasSuffix(string(text), "%") {
		a.Share, err = units.ParseShare(string(text))
	} else {
		a.Requests, err = units.ParseCount(string(text), 0, math.MaxInt)
	}
	if err != nil {
		return errors.New("want a number of requests or a percentage, such as 3 or 0.5%")
	}
	return nil
}

// MarshalText returns what String does.
func (a Allowance) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// String writes the allowance as UnmarshalText reads it.
func (a Allowance) String() string {
	if a.Share > 0 {
		return strconv.FormatFloat(roundOff(100*a.Share), 'f', -1, 64) + "%"
	}
	return strconv.Itoa(a.Requests)
}

// of returns how many of a total are allowed.
func (a Allowance) of(total int) int {
	if a.Share > 0 {
		return int(roundOff(a.Share * float64(total)))
	}
	return a.Requests
}

// checks holds a variant to the allowances, where it has any such requests.
func (a Allowances) checks(variant string, r summary.Requests) (checks []Check) {
	add := func(outcome string, n int, allowed Allowance) {
		if metric, most := variant+".requests."+outcome, allowed.of(total(r)); n > 0 {
			checks = append(checks, Check{
				Assertion: fmt.Sprintf("%s <= %s allowed", metric, allowed), Passed: n <= most,
				Actual: fmt.Sprintf("%d <= %d", n, most), Values: map[string]any{metric: float64(n)}, Allowance: outcome,
			})
		}
	}
	add("rejected", r.Rejected, a.Rejected)
	add("left_out", r.LeftOut, a.LeftOut)
	return checks
}

func total(r summary.Requests) int { return r.Replayed + r.Rejected + r.LeftOut }
