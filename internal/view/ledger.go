package view

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
)

const maxAccounts = 20_000

// A ledger totals requests by name. When it is full it closes the cheaper half
// of its accounts, so a dear name is found however late it comes. The zero value is empty.
type ledger[K cmp.Ordered] struct {
	accounts map[K]*account[K]
	closed   account[K] // the sum of them
}

type account[K cmp.Ordered] struct {
	name      K
	totals    totals.Totals
	avoidable billing.Sum
	weight    float64      // what it would cost with no caching, in dollars
	prefix    *prefixFacts // for a prefix that has a request
}

func (a *account[K]) merge(other *account[K]) {
	a.totals.Merge(&other.totals)
	a.avoidable = a.avoidable.Plus(other.avoidable)
}

// open returns the account of a name, which may be a new one.
func (l *ledger[K]) open(name K) *account[K] {
	a := l.accounts[name]
	if a == nil {
		l.makeRoom()
		a = &account[K]{name: name}
		l.accounts[name] = a
	}
	return a
}

// add enters a replayed call, and returns its account.
func (l *ledger[K]) add(name K, c *run.Call, avoidable billing.Amount) *account[K] {
	a := l.open(name)
	a.totals.Add(c.Result)
	a.avoidable.Add(avoidable)
	a.weight += (c.Result.Cost.WithoutCache + c.Result.Cost.Output).USD()
	return a
}

func (l *ledger[K]) makeRoom() {
	if l.accounts == nil {
		l.accounts = map[K]*account[K]{}
	}
	if len(l.accounts) < maxAccounts {
		return
	}
	for _, a := range l.ranked(func(a *account[K]) float64 { return a.weight })[maxAccounts/2:] {
		l.closed.merge(a)
		delete(l.accounts, a.name)
	}
}

// overflowed reports whether accounts were closed, so that an open one may lack
// its earliest requests.
func (l *ledger[K]) overflowed() bool { return l.closed.totals.Figures().Requests.Replayed > 0 }

// ranked returns the open accounts, highest score first.
func (l *ledger[K]) ranked(score func(*account[K]) float64) []*account[K] {
	return slices.SortedFunc(maps.Values(l.accounts), func(a, b *account[K]) int {
		if order := cmp.Compare(score(b), score(a)); order != 0 {
			return order
		}
		return cmp.Compare(a.name, b.name)
	})
}
