package view

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/sim"
)

const maxAccounts = 20_000

// A ledger totals requests by name, in bounded memory. When it is full it closes the
// cheaper half of its accounts, so an expensive name is found however late it comes.
// The zero value is empty.
type ledger[K comparable] struct {
	totals.Groups[K, account]
	closed totals.Totals // the sum of them
}

type account struct {
	totals    totals.Totals
	avoidable billing.Sum
	weight    float64      // what it would cost with no caching, in dollars
	prefix    *prefixFacts // for a prefix that has a request
}

// open returns the account of a name, which may be a new one.
func (l *ledger[K]) open(name K) *account {
	if l.Len() >= maxAccounts && l.Find(name) == nil {
		for _, cheap := range l.Trim(maxAccounts/2, func(a *account) float64 { return a.weight }) {
			l.closed.Merge(&cheap.Total.totals)
		}
	}
	return l.At(name)
}

func (a *account) add(res *sim.Result, avoidable billing.Amount) {
	a.totals.Add(res)
	a.avoidable.Add(avoidable)
	a.weight += (res.Cost.WithoutCache + res.Cost.Output).USD()
}

// overflowed reports whether accounts were closed, so that an open one may lack
// its earliest requests.
func (l *ledger[K]) overflowed() bool { return l.closed.Figures().Requests.Replayed > 0 }
