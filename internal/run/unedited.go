package run

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// An uneditedRun replays the traffic as logged, under one engine's settings, for
// all the variants of a pass that need it. Whichever of them reaches a batch first
// replays it.
type uneditedRun struct {
	index int    // in batch.expected
	model string // of requests whose log names none
	// forLuck says that, as in the variants, no miss rate falls on a request with logged counts.
	forLuck bool

	mu     sync.Mutex
	engine *sim.Engine
	copied prompt.Request
	// missed holds the conversations whose latest request read far less than expected.
	missed *memo.Horizon[prompt.Hash, struct{}]
}

// An expectation is what the model makes of one request as logged.
type expectation struct {
	tokens billing.Tokens
	luck   prompt.Luck
}

// uneditedRuns holds the unedited runs of one pass.
type uneditedRuns struct {
	model string
	byKey map[string]*uneditedRun
}

// under returns the run with the prices and engine settings of p.
func (all *uneditedRuns) under(p *plan.Plan, forLuck bool) *uneditedRun {
	key := fmt.Sprint(p.Given.Only(plan.Pricing, plan.Engine), forLuck)
	if all.byKey[key] == nil {
		all.byKey[key] = &uneditedRun{index: len(all.byKey), model: all.model, forLuck: forLuck, engine: sim.New(p.Engine),
			missed: memo.NewHorizon[prompt.Hash, struct{}](units.Day)}
	}
	return all.byKey[key]
}

// expect returns an expectation for each request of a batch, or nil if u is nil.
func (u *uneditedRun) expect(b *batch) []expectation {
	if u == nil {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	all := b.expected[u.index]
	for i := len(all); i < len(b.requests); i++ {
		r := &b.requests[i]
		if r.Options.Model == "" || u.forLuck {
			u.copied = *r
			r = &u.copied
			r.Options.Model = cmp.Or(r.Options.Model, u.model)
			r.Luck.Billed = u.forLuck && r.Response.Usage.Input.Known && r.Response.Usage.Cached.Known
		}
		res := u.engine.Arrive(r)
		luck := luckOf(&r.Response.Usage, res)
		_, luck.Recurs = u.missed.Get(r.Thread)
		if luck.ExpectedRead-luck.BilledRead >= catalog.MinimumPrefix {
			u.missed.Put(r.Time, r.Thread, struct{}{})
		} else if luck.Recurs {
			u.missed.Delete(r.Thread)
		}
		all = append(all, expectation{res.Tokens, luck})
	}
	b.expected[u.index] = all
	return all
}
