// Package lookup chooses the boundaries that a request looks up and writes, and
// finds the longest match among them.
package lookup

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A Plan lists the boundaries that one request looks up, and which of them it
// writes. Choosing a new plan reuses the memory of the last.
type Plan struct {
	// Boundaries are looked up, shortest first.
	Boundaries []prompt.Boundary
	// Dense says that the boundaries are consecutive, and need no breakpoint.
	Dense bool
	// LeadingMatters says that the writes depend on whether W2 holds.
	LeadingMatters bool

	every  ttl.TTL   // of the writes, if every boundary is written
	writes []ttl.TTL // by boundary, otherwise
	chosen []prompt.Boundary
	near   []prompt.Boundary // see Candidates
}

// Every plans to look up and write all of the boundaries (O1, O4).
func (p *Plan) Every(boundaries []prompt.Boundary, lifetime ttl.TTL) {
	p.Boundaries, p.Dense, p.LeadingMatters, p.every = boundaries, true, false, lifetime.Or(ttl.Short)
}

// Grid plans to look up all of an older model's boundaries, and to write those
// that it always does (O1). With writeLast, the last is written too.
func (p *Plan) Grid(boundaries []prompt.Boundary, cache *catalog.Cache, writeLast bool) {
	p.Every(boundaries, ttl.Short)
	if cache.WriteInterval == 0 {
		return
	}
	p.every, p.writes = ttl.Unset, p.writes[:0]
	for i := range boundaries {
		write := ttl.Unset
		if cache.AlwaysWrites(int(boundaries[i].Position)) || writeLast && i == len(boundaries)-1 {
			write = ttl.Short
		}
		p.writes = append(p.writes, write)
	}
}

// WritesAll reports whether the plan is Dense and writes every boundary alike.
func (p *Plan) WritesAll() bool { return p.every != ttl.Unset }

// Candidates returns the ends of a layout that Breakpoints could choose, and perhaps
// others: all from the window of L4 on, and before it those that are flagged. It
// takes no longer for a long conversation than for a short one.
func (p *Plan) Candidates(l *prompt.Layout) []prompt.Boundary {
	if len(l.Ends) <= 2*catalog.EarlierEnds {
		return l.Ends
	}
	window := len(l.Ends)
	for eligible := 0; window > 0 && eligible <= catalog.EarlierEnds; window-- {
		if l.Ends[window-1].Eligible {
			eligible++
		}
	}
	p.near = p.near[:0]
	for _, i := range l.Flagged {
		if i < window {
			p.near = append(p.near, l.Ends[i])
		}
	}
	p.near = append(p.near, l.Ends[window:]...)
	return p.near
}

// Breakpoints plans by the rules of gpt-5.6 and later (L2 to L4, W1). With
// leadingWrite, implicit mode also writes the leading developer block (W2).
func (p *Plan) Breakpoints(ends []prompt.Boundary, o *prompt.Options, leadingWrite bool) {
	p.Dense, p.LeadingMatters, p.every, p.writes, p.chosen = false, false, ttl.Unset, p.writes[:0], p.chosen[:0]
	for len(ends) > 0 && ends[0].Position < catalog.MinimumPrefix {
		ends = ends[1:]
	}
	markers, eligible := count(ends)
	implicit, slots, lifetime := !o.Explicit, catalog.WriteSlots, o.TTL.Or(ttl.Short)
	if implicit {
		slots--
	}
	// In this loop, markers and eligible count those after the boundary at hand.
	markersBefore := 0
	for i := range ends {
		end := &ends[i]
		look, write := false, ttl.Unset
		if end.Marked {
			markers--
			look = markersBefore < catalog.FirstMarkers || markers < catalog.LastMarkers
			markersBefore++
			if markers < slots {
				write = end.TTL.Or(lifetime)
			}
		}
		if end.Eligible && implicit {
			eligible--
			look = look || end.Leading || eligible <= catalog.EarlierEnds
			if eligible == 0 {
				write = max(write, lifetime)
			}
			if end.Leading && write < lifetime {
				p.LeadingMatters = true
				if leadingWrite {
					write = lifetime
				}
			}
		}
		if look {
			p.chosen, p.writes = append(p.chosen, *end), append(p.writes, write)
		}
	}
	p.Boundaries = p.chosen
}

func count(ends []prompt.Boundary) (markers, eligible int) {
	for i := range ends {
		if ends[i].Marked {
			markers++
		}
		if ends[i].Eligible {
			eligible++
		}
	}
	return markers, eligible
}

// Write returns the lifetime of the selected write at Boundaries[i], or
// ttl.Unset if that boundary is only looked up.
func (p *Plan) Write(i int) ttl.TTL {
	if p.WritesAll() {
		return p.every
	}
	return p.writes[i]
}

// Furthest returns the position of the furthest selected write that asks for at
// least the given lifetime, or 0.
func (p *Plan) Furthest(atLeast ttl.TTL) int {
	if p.WritesAll() && p.every < atLeast {
		return 0
	}
	if i := Longest(len(p.Boundaries), func(i int) bool { return p.Write(i) >= atLeast }); i != None {
		return int(p.Boundaries[i].Position)
	}
	return 0
}

// None is the index that Longest returns when nothing matches.
const None = -1

// Longest returns the last of n boundaries, shortest first, that has a live
// entry (L5). It asks about no shorter boundary once it has found one.
func Longest(n int, live func(i int) bool) int {
	for i := n - 1; i >= 0; i-- {
		if live(i) {
			return i
		}
	}
	return None
}
