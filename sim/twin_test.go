package sim_test

import (
	"slices"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// A twin is the rules of docs/model.md at their plainest: one entry for each
// boundary and machine, nothing ever forgotten, every question a scan. It shares
// only rendering with the engine, and spells out the rules' numbers.
type twin struct {
	config  sim.Config
	entries map[place]entry
	pending []pendingWrite
	taken   map[place][]ttl.Time // by a prefix or by a group
}

type place struct {
	key     prompt.Hash
	machine int
}

type entry struct{ expires, covered ttl.Time }

type pendingWrite struct {
	at    ttl.Time
	place place
	entry entry
}

type boundary struct {
	key      prompt.Hash
	position int
	write    ttl.TTL
}

func newTwin(c sim.Config) *twin {
	return &twin{config: c, entries: map[place]entry{}, taken: map[place][]ttl.Time{}}
}

func last[T any](s []T, n int) []T { return s[max(0, len(s)-n):] }

func (w *twin) boundaries(r *prompt.Request, m *catalog.Model, l *prompt.Layout) (all []boundary) {
	lifetime := r.Options.TTL.Or(ttl.Short)
	if w.config.Rules == sim.Ideal || !m.Cache.Breakpoints || r.Trace.BlockTokens > 0 {
		every := l.Grid
		if w.config.Rules == sim.Ideal {
			every = l.Ends
		}
		for i, b := range every {
			write, isLast := lifetime, i == len(every)-1 && w.config.Rules == sim.Expected
			if m.Name == "gpt-5.5" && w.config.Rules != sim.Ideal && r.Trace.BlockTokens == 0 && b.Position%2048 != 512 && !isLast {
				write = ttl.Unset
			}
			all = append(all, boundary{b.Key, int(b.Position), write})
		}
		return all
	}
	var marked, eligible, leading []int
	for i, b := range l.Ends {
		if b.Position >= 1024 && b.Marked {
			marked = append(marked, i)
		}
		if b.Position >= 1024 && b.Eligible && !r.Options.Explicit {
			eligible = append(eligible, i)
			if b.Leading {
				leading = append(leading, i)
			}
		}
	}
	writes, slots, implicit := map[int]ttl.TTL{}, 4, last(eligible, 1)
	if !r.Options.Explicit {
		slots = 3
	}
	for _, i := range last(marked, slots) {
		writes[i] = l.Ends[i].TTL.Or(lifetime)
	}
	if w.config.LeadingWrite == sim.On || w.config.LeadingWrite == sim.ByModel && w.config.Rules == sim.Expected && m.Cache.LeadingWrite {
		implicit = slices.Concat(implicit, leading)
	}
	for _, i := range implicit {
		writes[i] = max(writes[i], lifetime)
	}
	looked := slices.Concat(marked[:min(2, len(marked))], last(marked, 50), last(eligible, 21), leading)
	for i, b := range l.Ends {
		if slices.Contains(looked, i) {
			all = append(all, boundary{b.Key, int(b.Position), writes[i]})
		}
	}
	return all
}

func (w *twin) live(p place, now ttl.Time) bool {
	e, ok := w.entries[p]
	return ok && now <= e.expires
}

func (w *twin) hasRoom(p place, now ttl.Time) bool {
	recent := 0
	for _, at := range w.taken[p] {
		if now.Sub(at) < time.Minute {
			recent++
		}
	}
	return recent < w.config.SpillRate
}

func (w *twin) store(p place, e entry) {
	old := w.entries[p]
	w.entries[p] = entry{max(old.expires, e.expires), max(old.covered, e.covered)}
}

func (w *twin) route(policy router.Policy, group prompt.Hash, all []boundary, now ttl.Time) int {
	const machines = 200 // more than any test opens
	if policy == router.Spill {
		m := 0
		for !w.hasRoom(place{group, m}, now) {
			m++
		}
		w.taken[place{group, m}] = append(w.taken[place{group, m}], now)
		return m
	}
	for _, b := range slices.Backward(all) {
		var holders, others []int
		for m := range machines {
			if w.live(place{b.key, m}, now) {
				holders = append(holders, m)
			} else {
				others = append(others, m)
			}
		}
		if policy == router.Affinity && len(holders) > 0 {
			order := slices.Concat(holders, others)
			return order[slices.IndexFunc(order, func(m int) bool { return w.hasRoom(place{b.key, m}, now) })]
		}
	}
	return 0
}

// lives returns how long a touch and a 12h write keep an entry.
func (w *twin) lives(r *prompt.Request, m *catalog.Model) (short, long time.Duration) {
	extra := w.config.ExtraLife
	switch {
	case w.config.Rules == sim.Ideal:
		return 1000 * time.Hour, 0
	case m.Cache.Breakpoints:
		return 30*time.Minute + extra, 12*time.Hour + extra
	case m.Cache.Retention == catalog.MemoryOnly, r.Options.Retention == prompt.InMemory:
		return min(5*time.Minute+extra, time.Hour), 0
	}
	return min(30*time.Minute+extra, 24*time.Hour), 0
}

func (w *twin) arrive(r *prompt.Request) (machine int, tokens billing.Tokens) {
	now, ideal := r.Time, w.config.Rules == sim.Ideal
	w.pending = slices.DeleteFunc(w.pending, func(p pendingWrite) bool {
		if p.at <= now {
			w.store(p.place, p.entry)
		}
		return p.at <= now
	})
	m, _ := w.config.Catalog.Find(r.Options.Model)
	scope := prompt.HashString(m.Name + "/" + r.Options.Key)
	var l prompt.Layout
	l.Render(r, m, scope)
	all, group := w.boundaries(r, m, &l), l.Head.Then(1)
	if !m.Cache.Breakpoints && r.Options.Key != "" {
		group = scope
	}
	machine = w.route(w.config.Policy(m, r), group, all, now)

	var match, covered, write, write12h int
	var matched, coverage place
	for _, b := range all {
		p := place{b.key, machine}
		if w.live(p, now) {
			match, matched = b.position, p
		}
		if w.live(p, now) && now <= w.entries[p].covered {
			covered, coverage = b.position, p
		}
		if b.write != ttl.Unset && m.Cache.Breakpoints && !ideal {
			write = b.position
			if b.write == ttl.Long {
				write12h = b.position
			}
		}
	}
	short, long := w.lives(r, m)
	commit := now.Add(w.config.WriteDelay)
	if ideal {
		commit = now
	} else if r.End != 0 {
		commit = min(commit, r.End)
	}
	for _, b := range all {
		p, selected := place{b.key, machine}, b.write != ttl.Unset
		if selected {
			w.pending = append(w.pending, pendingWrite{commit, p, entry{expires: now.Add(short)}})
		}
		if (selected || w.live(p, now)) && b.position > covered && b.position <= write12h {
			w.pending = append(w.pending, pendingWrite{commit, p, entry{now.Add(long), now.Add(long)}})
		}
		if end := w.entries[coverage].covered; selected && b.position <= covered && b.position <= write12h {
			w.pending = append(w.pending, pendingWrite{commit, p, entry{end, end}})
		}
		if p == matched || selected && b.position > match {
			w.taken[p] = append(w.taken[p], now)
		}
	}
	if match > 0 {
		w.store(matched, entry{expires: now.Add(short)})
	}

	if !m.Cache.Breakpoints && !ideal {
		match = match / 128 * 128
	}
	tokens.Write12h = max(0, write12h-covered)
	tokens.Write30m = max(0, write-max(match, write12h))
	tokens.Read = match - max(0, min(match, write12h)-covered)
	tokens.Ordinary = l.Tokens - tokens.Read - tokens.Write30m - tokens.Write12h
	return machine, tokens
}
