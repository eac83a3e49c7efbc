// Package router chooses the machine that a request reaches. OpenAI documents
// that traffic above a rate may overflow to another machine, but not how, so
// each policy here is an assumption.
package router

import (
	"github.com/cachecast/cachecast/machine"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A Policy is a way to choose machines.
type Policy uint8

// The policies.
const (
	Default  Policy = iota // whichever the rule set gives the model
	Affinity               // follows the cache (R3)
	Spill                  // follows the load, blind to the cache (R2)
	Single                 // never overflows (R4)
)

// String returns the policy's name on the command line.
func (p Policy) String() string { return [...]string{"default", "affinity", "spill", "single"}[p] }

// A Router remembers the last minute's load.
type Router struct {
	table     *machine.Table
	spillRate int32

	groups  map[prompt.Hash]*group
	idle    []*group // for reuse
	arrived Window[arrival]
	used    Window[use]
}

// A group is the machines that serve one scope and head (R1).
type group struct {
	key      prompt.Hash
	requests []int32 // in the window, by machine
	total    int
	full     machine.Set
}

type arrival struct {
	group   *group
	machine int
}

type use struct {
	entry   machine.Entry
	machine int
}

// New returns a router over a table, whose machines take spillRate requests in
// a window.
func New(table *machine.Table, spillRate int) *Router {
	return &Router{table: table, spillRate: int32(spillRate), groups: map[prompt.Hash]*group{}}
}

// Advance forgets the load that has left the window. It must come before the
// table's Expire.
func (r *Router) Advance(now ttl.Time) {
	for u, ok := r.used.Leave(now); ok; u, ok = r.used.Leave(now) {
		for _, next := range r.used.nextFew() {
			r.table.PrefetchEntry(next.value.entry)
		}
		r.table.Use(u.entry, u.machine, -1)
	}
	for a, ok := r.arrived.Leave(now); ok; a, ok = r.arrived.Leave(now) {
		g := a.group
		g.requests[a.machine]--
		g.full.Put(a.machine, false)
		g.total--
		if g.total == 0 {
			delete(r.groups, g.key)
			r.idle = append(r.idle, g)
		}
	}
}

// Spill returns the lowest-numbered machine with room for the group, and counts
// the request there (R2).
func (r *Router) Spill(key prompt.Hash, now ttl.Time) int {
	g := r.groups[key]
	if g == nil {
		if last := len(r.idle) - 1; last >= 0 {
			g, r.idle = r.idle[last], r.idle[:last]
		} else {
			g = new(group)
		}
		g.key, r.groups[key] = key, g
	}
	m := g.full.LowestOutside(nil)
	if m == len(g.requests) {
		g.requests = append(g.requests, 0)
	}
	g.requests[m]++
	g.total++
	g.full.Put(m, g.requests[m] >= r.spillRate)
	r.arrived.Add(now, arrival{g, m})
	return m
}

// Affinity returns the machine for a request whose longest boundary that is
// live anywhere is the given entry, or the zero Entry if there is none (R3).
// The caller then counts the request with Use.
func (r *Router) Affinity(longest machine.Entry, now ttl.Time) int {
	if longest == (machine.Entry{}) {
		return 0
	}
	return r.table.WithRoom(longest, now)
}

// Use counts one use of a prefix on a machine, for Affinity.
func (r *Router) Use(e machine.Entry, m int, now ttl.Time) {
	r.table.Use(e, m, 1)
	r.used.Add(now, use{e, m})
}
