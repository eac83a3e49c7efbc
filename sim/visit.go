package sim

import (
	"github.com/cachecast/cachecast/lookup"
	"github.com/cachecast/cachecast/machine"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/ttl"
)

// visit takes an admitted request through the cache: route, read, write.
func (e *Engine) visit(r *prompt.Request) {
	res := &e.result
	policy, lifetimes := e.config.Policy(res.Model, r), e.config.Lifetimes(res.Model, &r.Options)
	e.path.follow(&res.Plan)
	candidates := e.route(policy)
	match := e.read(candidates, policy, lifetimes)
	e.write(match, policy, lifetimes)
}

// route chooses the machine, and returns how many steps could be live on it.
func (e *Engine) route(policy router.Policy) (candidates int) {
	res, p := &e.result, &e.path
	// Until one group is seen to pass the limit, the default router is shadowed
	// by the one that would notice.
	watch := e.config.Routing == router.Default && policy != router.Single && !e.crowded[policy]
	if policy == router.Spill || watch {
		spilled := e.router.Spill(res.Group, e.now)
		if watch && spilled > 0 && p.len() > 0 { // no router matters to a prompt too short to cache
			e.crowded[policy] = true
		}
		if policy == router.Spill {
			res.Machine = spilled
		}
	}
	if policy != router.Affinity {
		return p.len()
	}
	var longest machine.Entry
	step := lookup.Longest(p.len(), e.liveAnywhere)
	if step != lookup.None {
		longest = p.find(step)
	}
	res.Machine = e.router.Affinity(longest, e.now)
	return step + 1
}

// read finds the match on the request's machine, refreshes it (L5, T2), and
// returns its step.
func (e *Engine) read(candidates int, policy router.Policy, lifetimes ttl.Lifetimes) int {
	res, p := &e.result, &e.path
	match := lookup.Longest(candidates, func(i int) bool { return e.lease(i).Live(e.now) })
	if match == lookup.None {
		return match
	}
	res.Overlap.Match = p.position(match)
	// Only the match is counted and refreshed now. The rest of its run can share
	// the refresh if it lasts until the request's writes give it the same.
	if policy == router.Affinity || !e.lease(match).Live(res.Readable) {
		match = p.isolate(match)
	}
	entry, refresh := p.find(match), lifetimes.Touch(e.now)
	res.Idle = max(0, refresh.Expires.Sub(e.table.Lease(entry, res.Machine).Expires))
	e.table.Keep(entry, refresh.Expires)
	e.table.Grant(entry, res.Machine, refresh)
	if policy == router.Affinity {
		e.router.Use(entry, res.Machine, e.now)
	}
	return match
}

// write schedules the request's writes and the 12h coverage that they buy (W3, T3).
func (e *Engine) write(match int, policy router.Policy, lifetimes ttl.Lifetimes) {
	res, p := &e.result, &e.path
	o, paid := &res.Overlap, ttl.None
	if o.LongWrite > 0 {
		// Coverage keeps an entry alive, so nothing past the match has any.
		if step := lookup.Longest(match+1, func(i int) bool { return e.lease(i).Covers(e.now) }); step != lookup.None {
			o.Covered, paid = p.position(step), e.lease(step)
		}
	}
	e.markRead(match)

	var pending *commit
	for i := range p.len() {
		position, selected := p.position(i), p.write(i) != ttl.Unset
		var lease ttl.Lease
		switch {
		case position > o.Covered && position <= o.LongWrite && (selected || i <= match && e.lease(i).Live(e.now)):
			lease = lifetimes.Cover(e.now)
		case !selected:
			continue
		case position <= o.LongWrite:
			lease = lifetimes.Inherit(e.now, paid)
		default:
			lease = lifetimes.Touch(e.now)
		}
		if pending == nil {
			pending = e.commits.schedule(res.Readable, res.Machine)
		}
		entry := p.open(i)
		e.table.Keep(entry, max(res.Readable, lease.Expires))
		pending.grants = append(pending.grants, grant{entry, lease})
		if policy == router.Affinity && selected && i > match {
			e.router.Use(entry, res.Machine, e.now)
		}
	}
}

// markRead tells the table which earlier writes the request read: those up to
// the match, or only up to the 12h coverage if it pays for all the rest again.
func (e *Engine) markRead(match int) {
	p, o := &e.path, &e.result.Overlap
	for i := match; i >= 0; i-- {
		if position := p.position(i); position > o.LongWrite || position <= o.Covered {
			e.table.MarkRead(p.find(i), e.result.Machine, e.now)
			return
		}
	}
}

// lease returns a step's lease on the request's machine.
func (e *Engine) lease(step int) ttl.Lease { return e.table.Lease(e.path.find(step), e.result.Machine) }

func (e *Engine) liveAnywhere(step int) bool { return e.now <= e.table.Expires(e.path.find(step)) }
