package compare

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/sim"
)

// The ways in which an input token is billed.
const (
	read = iota
	write30m
	write12h
	ordinary
	kinds
)

// byKind holds a figure for each way in which an input token is billed.
type byKind [kinds]float64

func (k byKind) sum() float64 { return k[read] + k[write30m] + k[write12h] + k[ordinary] }

// An account adds up the requests to one model on one tier.
//
// Under the long-context surcharge a token counts as more than one, at the usual
// price, so that the surcharge is put down to length and not to price.
type account struct {
	requests, withOutput float64
	input, inputUSD      byKind
	// listUSD is what all the input would cost as each kind. It prices a kind
	// of which there were no tokens.
	listUSD                 byKind
	output, weightedOutput  float64
	outputUSD, outputListed float64 // the second is a token's price, summed over requests
	paysForWrites           bool
}

func (a *account) add(res *sim.Result) {
	t, inputWeight, outputWeight := res.Tokens, 1.0, 1.0
	if res.Model.LongContext && res.Layout.Tokens > catalog.LongContext {
		inputWeight, outputWeight = catalog.LongInputFactor, catalog.LongOutputFactor
	}
	price := func(r catalog.Rate) float64 { return billing.Charge(1, r).USD() }
	prices := byKind{price(res.Rates.Read), price(res.Rates.Write30m), price(res.Rates.Write12h), price(res.Rates.Input)}
	if res.Rates.Write12h == catalog.NoRate { // no token here pays it, but it can stand in for another model's
		prices[write12h] = catalog.Write12hFactor * prices[ordinary]
	}
	for k, n := range [kinds]int{t.Read, t.Write30m, t.Write12h, t.Ordinary} {
		a.input[k] += inputWeight * float64(n)
		a.inputUSD[k] += prices[k] * float64(n)
		a.listUSD[k] += prices[k] * float64(t.Input())
	}
	a.requests++
	if res.OutputKnown {
		a.withOutput++
	}
	a.output += float64(t.Output)
	a.weightedOutput += outputWeight * float64(t.Output)
	a.outputUSD += price(res.Rates.Output) * float64(t.Output)
	a.outputListed += price(res.Rates.Output) / outputWeight
	a.paysForWrites = res.Model.Cache.BillsWrites()
}

// addShare adds a share of another account's requests.
func (a *account) addShare(other *account, share float64) {
	for k := range kinds {
		a.input[k] += share * other.input[k]
		a.inputUSD[k] += share * other.inputUSD[k]
		a.listUSD[k] += share * other.listUSD[k]
	}
	a.requests += share * other.requests
	a.withOutput += share * other.withOutput
	a.output += share * other.output
	a.weightedOutput += share * other.weightedOutput
	a.outputUSD += share * other.outputUSD
	a.outputListed += share * other.outputListed
}

// A service is a model on a tier.
type service struct {
	model string
	tier  catalog.Tier
}

// A ledger holds the account of each service in one log.
type ledger struct {
	totals.Groups[service, account]
	requests float64
}

func (l *ledger) observe(c *run.Call) error {
	if res := c.Result; c.Counted && res.Outcome == sim.Replayed {
		l.At(service{res.Model.Name, res.Tier}).add(res)
		l.requests++
	}
	return nil
}
