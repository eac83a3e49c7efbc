package run

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// TodaysPrices returns the change that a decision about the future starts from:
// the latest prices, unless the user has chosen.
func (l *Log) TodaysPrices() plan.Change {
	if plan.LatestPrices.In(l.plan.Given) {
		return plan.Change{}
	}
	return plan.LatestPrices.To(true)
}

// PastPrices observes a replay at today's prices, and adds up what its requests
// cost at the prices of their own dates. The zero value is empty.
type PastPrices struct{ today, then billing.Sum }

// Observe counts one call.
func (p *PastPrices) Observe(c *Call) error {
	r, res := c.Request, c.Result
	if !c.Counted || res.Outcome != sim.Replayed {
		return nil
	}
	then := res.Cost
	if at := int64(r.Time); r.Clock == prompt.Dated && res.Model.Period(at) != res.Model.Period(catalog.Latest) {
		quote := catalog.Quote{Tier: res.Tier, Regional: res.RegionalFee, Long: res.Layout.Tokens > catalog.LongContext, At: at}
		if rates, err := res.Model.Rates(quote); err == nil { // otherwise it had no price then, and today's stands in
			then = res.Tokens.Price(rates)
		}
	}
	p.today.Add(res.Cost.Input() + res.Cost.Output)
	p.then.Add(then.Input() + then.Output)
	return nil
}

// Cost returns the total at past prices, and whether that reads differently from today's.
func (p *PastPrices) Cost() (then summary.USD, differs bool) {
	then = totals.USD(p.then)
	return then, units.USD(then) != units.USD(totals.USD(p.today))
}

// Notes says that the log's own prices differ, if they do.
func (p *PastPrices) Notes() []summary.Note {
	then, differs := p.Cost()
	if !differs {
		return nil
	}
	return []summary.Note{summary.Notef("Costs are at today's prices, at which the log comes to %s. "+
		"At those of its own dates it came to %s (--latest-prices=false).", units.USD(totals.USD(p.today)), units.USD(then))}
}
