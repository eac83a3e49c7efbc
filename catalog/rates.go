package catalog

import (
	"fmt"
	"math"
)

// A Rate is a price in picodollars a token, which is also millionths of a
// dollar for a million tokens.
type Rate int64

// NoRate stands for a price that is not published. It is never billed as zero.
const NoRate Rate = -1

// dollar is the rate of $1 for a million tokens.
const dollar = 1_000_000

// USD returns a published rate in dollars for a million tokens.
func (r Rate) USD() float64 { return float64(r) / dollar }

// times scales a rate, to the nearest picodollar.
func (r Rate) times(factor float64) Rate {
	if r == NoRate {
		return NoRate
	}
	// The cap keeps the conversion defined; loading refuses anything near it.
	return Rate(min(float64(float64(r)*factor)+0.5, 1<<53))
}

// Rates are the prices that one request pays.
type Rates struct {
	Input, Read, Write30m, Write12h, Output Rate
}

func (r Rates) times(input, output float64) Rates {
	return Rates{r.Input.times(input), r.Read.times(input), r.Write30m.times(input), r.Write12h.times(input), r.Output.times(output)}
}

// Latest is the time of an undated request. It pays the prices in force on the
// catalog's date, not those announced for later.
const Latest int64 = math.MaxInt64

// A Quote holds what a request's prices depend on, besides its model (B3).
type Quote struct {
	Tier Tier
	// Regional means a region other than "" or "global", and Long an input over
	// LongContext. The model decides whether either costs more.
	Regional, Long bool
	At             int64 // Unix nanoseconds, or Latest
}

// Rates returns what a request pays. Only Write12h can be NoRate. Where a model
// has no write fee or no cached price, those tokens cost what input does.
func (m *Model) Rates(q Quote) (Rates, error) {
	price := &m.Period(q.At).Tiers[q.Tier]
	if !price.Published {
		return Rates{}, fmt.Errorf("%s has no published price on the %s tier", m.Name, q.Tier)
	}
	r := price.Rates
	if r.Read == NoRate {
		r.Read = r.Input
	}
	if !m.Cache.BillsWrites() {
		r.Write30m, r.Write12h = r.Input, r.Input
	}
	if q.Long && m.LongContext {
		r = r.times(LongInputFactor, LongOutputFactor)
	}
	if q.Regional && m.Regional {
		r = r.times(RegionalFactor, RegionalFactor)
	}
	return r, nil
}

// Period returns the prices in force at a time in Unix nanoseconds, or at Latest.
func (m *Model) Period(at int64) *Period {
	if at == Latest {
		return &m.Periods[m.current]
	}
	i := len(m.Periods) - 1
	for at < m.Periods[i].From {
		i--
	}
	return &m.Periods[i]
}

// Always is the start of a model's first period.
const Always int64 = math.MinInt64

// A Period is a model's price list from one instant until the next period.
type Period struct {
	From  int64            // a midnight UTC in Unix nanoseconds, or Always
	Tiers [tierCount]Price // indexed by Tier
}

// A Price is one tier's line of a price list, before surcharges. A column that
// the list does not have is NoRate.
type Price struct {
	Published bool
	Rates
	// Factor, if not 0, is the multiple of the standard prices that these are.
	Factor float64
	// Computed marks the columns that follow from another figure, and were not
	// themselves listed.
	Computed Computed
}

// Computed has a flag for each column of a Price.
type Computed struct {
	Input, Read, Write30m, Write12h, Output bool
}
