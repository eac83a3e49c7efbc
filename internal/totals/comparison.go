package totals

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// A Comparison sets the logged counts of some requests beside their blind forecast.
// The zero value is empty.
type Comparison struct {
	requests, exact               int
	input, cached, forecastCached int
	cost, forecastCost            billing.Sum
}

// Add counts one request.
func (c *Comparison) Add(logged, forecast billing.Tokens, rates *catalog.Rates) {
	c.requests++
	if logged == forecast {
		c.exact++
	}
	c.input += logged.Input()
	c.cached += logged.Read
	c.forecastCached += forecast.Read
	c.cost.Add(logged.Price(*rates).Input())
	c.forecastCost.Add(forecast.Price(*rates).Input())
}

// Merge adds other's requests to c's.
func (c *Comparison) Merge(other *Comparison) {
	c.requests += other.requests
	c.exact += other.exact
	c.input += other.input
	c.cached += other.cached
	c.forecastCached += other.forecastCached
	c.cost = c.cost.Plus(other.cost)
	c.forecastCost = c.forecastCost.Plus(other.forecastCost)
}

// Figures rounds the comparison for printing.
func (c *Comparison) Figures() summary.Comparison {
	return summary.Comparison{
		Compared: c.requests, HitRatio: units.Ratio(c.cached, c.input), ForecastHitRatio: units.Ratio(c.forecastCached, c.input),
		InputUSD: USD(c.cost), ForecastInputUSD: USD(c.forecastCost), ExactShare: units.Ratio(c.exact, c.requests),
	}
}
