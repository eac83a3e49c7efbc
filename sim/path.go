package sim

import (
	"slices"

	"github.com/cachecast/cachecast/lookup"
	"github.com/cachecast/cachecast/machine"
	"github.com/cachecast/cachecast/ttl"
)

// A path is a request's plan as the table holds it, in steps from shortest to
// longest: one for each breakpoint or, where all are written, for each run of
// equal boundaries. The rules are written once, over steps.
type path struct {
	table *machine.Table
	plan  *lookup.Plan
	runs  []machine.Run
	// found holds, for each breakpoint, its entry once it has been looked for.
	found []lookedUp
}

type lookedUp struct {
	entry machine.Entry
	done  bool
}

func (p *path) follow(plan *lookup.Plan) {
	p.plan = plan
	if plan.WritesAll() {
		p.runs = p.table.OpenRuns(p.runs[:0], plan.Boundaries)
		return
	}
	n := len(plan.Boundaries)
	p.found = append(p.found[:0], make([]lookedUp, n)...)
	// A turn mostly writes its last boundary, and reads the one before.
	p.table.Prefetch(plan.Boundaries[max(0, n-2):])
}

func (p *path) len() int {
	if p.plan.WritesAll() {
		return len(p.runs)
	}
	return len(p.plan.Boundaries)
}

// position returns the position of a step's last boundary, or 0 for lookup.None.
func (p *path) position(step int) int {
	if step == lookup.None {
		return 0
	}
	if p.plan.WritesAll() {
		step = p.runs[step].Last
	}
	return int(p.plan.Boundaries[step].Position)
}

func (p *path) write(step int) ttl.TTL { return p.plan.Write(step) }

func (p *path) find(step int) machine.Entry {
	if p.plan.WritesAll() {
		return p.runs[step].Entry
	}
	found := &p.found[step]
	if !found.done {
		*found = lookedUp{p.table.Find(p.plan.Boundaries[step].Key), true}
	}
	return found.entry
}

func (p *path) open(step int) machine.Entry {
	if entry := p.find(step); entry != (machine.Entry{}) {
		return entry
	}
	p.found[step].entry = p.table.Open(p.plan.Boundaries[step].Key)
	return p.found[step].entry
}

// isolate makes a step's last boundary a step of its own, and returns it.
func (p *path) isolate(step int) int {
	if !p.plan.WritesAll() {
		return step
	}
	head, last, ok := p.table.SplitLast(p.runs[step], p.plan.Boundaries)
	if !ok {
		return step
	}
	p.runs[step] = last
	p.runs = slices.Insert(p.runs, step, head)
	return step + 1
}
