package compare

import "cmp"

// A mean is the average request of an account, as factors that can be changed
// one at a time.
type mean struct {
	length         float64 // input tokens
	shares, prices byKind
	output         float64 // tokens, where logged
	outputLogged   float64 // share of requests
	surcharge      float64 // the long-context multiple of the output's price
	outputPrice    float64
}

// quotient is a fallback where there is nothing to divide by.
func quotient(part, whole, fallback float64) float64 {
	if whole == 0 {
		return fallback
	}
	return part / whole
}

func (a *account) mean() mean {
	input := a.input.sum()
	m := mean{
		length: input / a.requests, output: quotient(a.output, a.withOutput, 0), outputLogged: a.withOutput / a.requests,
		surcharge: quotient(a.weightedOutput, a.output, 1), outputPrice: quotient(a.outputUSD, a.weightedOutput, a.outputListed/a.requests),
	}
	for k := range kinds {
		m.shares[k] = quotient(a.input[k], input, 0)
		m.prices[k] = quotient(a.inputUSD[k], a.input[k], quotient(a.listUSD[k], input, 0))
	}
	return m
}

func (m mean) cost(withOutput bool) float64 {
	cost := 0.0
	for k := range kinds {
		cost += m.length * m.shares[k] * m.prices[k]
	}
	if withOutput {
		cost += m.output * m.outputLogged * m.surcharge * m.outputPrice
	}
	return cost
}

// dollars holds an amount for each of the Factors.
type dollars map[Factor]float64

// split walks from one bill to the other, changing one factor at a time, and
// returns what each step costs. The steps add up to the difference.
func split(before, after *ledger, withOutput bool) dollars {
	parts, growth := dollars{}, after.requests/before.requests
	// A service that is new takes its requests from those that lost share.
	var donors account
	for s, old := range before.All() {
		kept := 0.0
		if now := after.Find(s); now != nil {
			kept = now.requests
		}
		cost := old.requests * old.mean().cost(withOutput)
		parts[Volume] += (growth - 1) * cost
		parts[ModelAndTier] -= growth * cost
		donors.addShare(old, max(0, growth-kept/old.requests))
	}
	for s, now := range after.All() {
		old := before.Find(s)
		m, target := cmp.Or(old, &donors).mean(), now.mean()
		cost := 0.0
		step := func(f Factor) {
			next := now.requests * m.cost(withOutput)
			parts[f], cost = parts[f]+next-cost, next
		}
		step(ModelAndTier)
		m.length, m.surcharge = target.length, target.surcharge
		step(InputLength)
		if m.outputLogged > 0 && target.outputLogged > 0 {
			m.output = target.output
			step(Output)
		}
		m.output, m.outputLogged = target.output, target.outputLogged
		step(UnloggedOutput)
		m.shares = cacheShares(m.shares, target.shares, now.paysForWrites)
		step(Cache)
		m = target
		if old == nil {
			step(ModelAndTier)
		} else {
			step(Price)
		}
	}
	return parts
}

// cacheShares returns the shares that the cache answers for. That a model has
// no write fee is the model's doing, so there the misses stay split as they were.
func cacheShares(old, now byKind, paysForWrites bool) byKind {
	missed := old.sum() - old[read]
	if paysForWrites || missed <= 0 {
		return now
	}
	shares := now
	for k := write30m; k < kinds; k++ {
		shares[k] = old[k] / missed * (now.sum() - now[read])
	}
	return shares
}
