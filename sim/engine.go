// Package sim is the discrete-event model of the prompt cache: a request in, a
// result out. Its events are arrivals, write commits and expiry. It does no I/O
// and never reads a clock, so equal requests give equal results.
//
// Marks such as W3, here and in the packages that it imports, name the rules in
// docs/model.md.
package sim

import (
	"cmp"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/machine"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/ttl"
)

// An Engine is a cache, the machines that it lives on, and a clock. It is not
// safe for concurrent use.
type Engine struct {
	config  Config
	table   *machine.Table
	router  *router.Router
	commits commits

	now        ttl.Time
	sameMoment uint64 // arrivals at now before the latest
	crowded    [router.Single]bool

	// The latest request.
	scope  scope
	path   path
	result Result
}

// New returns an engine with a cold cache.
func New(c Config) *Engine {
	table := machine.NewTable(c.SpillRate)
	return &Engine{config: c, table: table, router: router.New(table, c.SpillRate), now: ttl.Never, path: path{table: table}}
}

// Config returns the engine's settings.
func (e *Engine) Config() *Config { return &e.config }

// Arrive runs every event up to the request's time, and then the request. A
// request earlier than the last arrives with it. The result is valid until the
// next call.
func (e *Engine) Arrive(r *prompt.Request) *Result {
	e.advance(r.Time)
	res := &e.result
	res.Tokens, res.Cost, res.Machine = billing.Tokens{}, billing.Cost{}, 0
	res.Outcome, res.Reason = e.admit(r)
	if res.Outcome != Replayed {
		return res
	}
	res.Overlap.Match, res.Overlap.Covered, res.Idle = 0, 0, 0
	res.Readable = e.now.Add(e.config.WriteDelay)
	if e.config.Rules == Ideal {
		res.Readable = e.now
	} else if r.End != 0 {
		res.Readable = max(e.now, min(res.Readable, r.End))
	}
	if e.diverted(r) {
		res.Machine = ColdMachine
	} else {
		e.visit(r)
	}
	e.bill(r)
	return res
}

// advance moves the clock, commits the writes that are due, and drops what has lapsed.
func (e *Engine) advance(to ttl.Time) {
	e.sameMoment++
	if to > e.now {
		e.now, e.sameMoment = to, 0
	}
	e.commits.apply(e.table, e.now)
	e.router.Advance(e.now)
	e.table.Expire(e.now)
}

// diverted reports whether the request goes to a cold machine (R5). The draw
// depends on the request's time rather than on the draws before it, so that a
// what-if that adds requests loses the same ones as its baseline.
func (e *Engine) diverted(r *prompt.Request) bool {
	rate := cmp.Or(e.config.MissRate, e.config.PerModel[e.result.Model.Name].MissRate)
	if rate == 0 || e.config.Rules == Ideal || r.Luck.Billed { // a bill has its misses already
		return false
	}
	draw := prompt.Hash(e.config.Seed).Then(prompt.Hash(e.now)).Then(prompt.Hash(e.sameMoment)).Then(prompt.Hash(r.Origin))
	return float64(draw>>11)/(1<<53) < rate
}

func (e *Engine) bill(r *prompt.Request) {
	res := &e.result
	overlap := res.Overlap
	if !res.Model.Cache.Breakpoints && e.config.Rules != Ideal {
		overlap.Match -= overlap.Match % catalog.ReadRounding // O2
	}
	res.Tokens = overlap.Split(res.Layout.Tokens)
	output := r.Response.Usage.Output
	if r.Options.Prewarm {
		output = prompt.Known(0) // W4
	}
	res.Tokens.Output, res.OutputKnown = int(output.N), output.Known
	res.Cost = res.Tokens.Price(res.Rates)
}

// Crowded reports whether a group that takes the given policy by default has
// passed the spill rate, so that another router could give another result.
func (e *Engine) Crowded(p router.Policy) bool { return p < router.Single && e.crowded[p] }

// Unread returns what was paid for tracked writes that expired without a read,
// and for those that are unread but still live.
func (e *Engine) Unread() (expired, live billing.Sum) { return e.table.Unread(e.now) }

// TrackWrites makes the latest request's paid writes count toward Unread. Call
// it at most once, after a request that was Replayed.
func (e *Engine) TrackWrites() {
	res, p := &e.result, &e.path
	paid := res.Cost.Write30m + res.Cost.Write12h
	if paid == 0 {
		return
	}
	if res.Machine == ColdMachine {
		e.table.Waste(paid)
		return
	}
	// Each selected write takes what the bill would grow by on reaching it.
	var after machine.Entry
	before, o := billing.Amount(0), res.Overlap
	for i := range p.len() {
		if p.write(i) == ttl.Unset {
			continue
		}
		o.Write, o.LongWrite = p.position(i), min(p.position(i), res.Overlap.LongWrite)
		if cost := o.WriteCost(&res.Rates); cost > before {
			entry := p.find(i)
			e.table.Pay(entry, after, res.Machine, cost-before, e.now)
			after, before = entry, cost
		}
	}
}
