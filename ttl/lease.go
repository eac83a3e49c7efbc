package ttl

import (
	"time"

	"github.com/cachecast/cachecast/catalog"
)

// A Lease says how long one entry on one machine can be read.
type Lease struct {
	Expires Time // last readable instant
	Covered Time // last instant of 12h coverage; never after Expires
}

// None is the lease of an entry that was never written.
var None = Lease{Never, Never}

// Live reports whether the entry can be read at now.
func (l Lease) Live(now Time) bool { return now <= l.Expires }

// Covers reports whether the entry has 12h coverage at now.
func (l Lease) Covers(now Time) bool { return now <= l.Covered }

// Merge returns the later of each time: a write never shortens a lease (W3).
func (l Lease) Merge(other Lease) Lease {
	return Lease{max(l.Expires, other.Expires), max(l.Covered, other.Covered)}
}

// Lifetimes say how long the entries of one request last. Leases count from the
// request's arrival.
type Lifetimes struct {
	short, long time.Duration
	endless     bool
}

// Breakpoints returns the lifetimes of gpt-5.6 and later (T1).
func Breakpoints(extra time.Duration) Lifetimes {
	return Lifetimes{short: catalog.ShortLife + extra, long: catalog.LongLife + extra}
}

// InMemory returns an older model's lifetime under "in_memory" retention (O3).
func InMemory(extra time.Duration) Lifetimes {
	return Lifetimes{short: min(catalog.MemoryLife+extra, catalog.MemoryLimit)}
}

// Extended returns an older model's lifetime under "24h" retention (O3).
func Extended(extra time.Duration) Lifetimes {
	return Lifetimes{short: min(catalog.ExtendedLife+extra, catalog.ExtendedLimit)}
}

// AtMost returns the lifetimes of a cache whose entries die early: without 12h
// coverage, they last no longer than limit. A limit of 0 is none.
func (l Lifetimes) AtMost(limit time.Duration) Lifetimes {
	if limit > 0 {
		l.short = min(l.short, limit)
	}
	return l
}

// Endless returns the lifetimes of a cache that forgets nothing.
func Endless() Lifetimes { return Lifetimes{endless: true} }

// Touch returns the lease that a read, or a write without 12h coverage, gives.
//
// Documented: a read never restarts the 12-hour clock (T2).
func (l Lifetimes) Touch(arrival Time) Lease {
	if l.endless {
		return Lease{Forever, Never}
	}
	return Lease{arrival.Add(l.short), Never}
}

// Cover returns the lease of an entry that is paid for at 12h (T3).
func (l Lifetimes) Cover(arrival Time) Lease {
	end := arrival.Add(l.long)
	return Lease{end, end}
}

// Inherit returns the lease of a write inside coverage that is already paid
// for. Assumed: it ends when that coverage does (T3).
func (l Lifetimes) Inherit(arrival Time, paid Lease) Lease {
	return l.Touch(arrival).Merge(Lease{paid.Covered, paid.Covered})
}
