package edit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

var prewarmEdit = &Definition{
	Name: "prewarm", Help: "warm a cold shared prefix just ahead of each burst",
	Alters:  Lifetime | Requests,
	choices: []editor{new(prewarm)},
}

// Prewarm warms a cold shared prefix just ahead of each burst.
func Prewarm() Edit { return prewarmEdit.of(new(prewarm)) }

const (
	// A burst is a request for a cold prefix, and another conversation's within
	// burstWindow.
	burstWindow = time.Minute
	// prewarmMargin is how long before a burst its prefix becomes readable.
	prewarmMargin = time.Second
	maxPrewarms   = 100_000
)

// A prewarm finds the bursts ahead of time, as a client that starts them would
// know of them, and sends one request before each.
type prewarm struct {
	warmer
	lead    time.Duration
	planned []*prompt.Request // in time order
}

// warmth is what is known of one prefix while bursts are looked for.
type warmth struct {
	until ttl.Time // when it goes cold
	// missed is when a request last found it cold, unless that began a burst.
	missed ttl.Time
	by     prompt.Hash // that request's conversation
}

func (*prewarm) String() string { return "true" }

func (p *prewarm) start(ahead *lookahead) (err error) {
	p.engine, p.lead = sim.New(*ahead.env.Config), ahead.env.Config.WriteDelay+prewarmMargin
	p.survey, err = ahead.survey()
	if err != nil {
		return err
	}
	prefixes := new(dayMap[warmth])
	if err := ahead.scan(ahead.earlier(), ahead.step.only, func(d *draft) { p.watch(d, prefixes) }); err != nil {
		return err
	}
	if len(p.planned) > maxPrewarms {
		return fmt.Errorf("the traffic has over %s bursts; limit it with only, or try a shorter log", units.Count(maxPrewarms))
	}
	slices.SortStableFunc(p.planned, func(a, b *prompt.Request) int { return cmp.Compare(a.Time, b.Time) })
	return nil
}

func (p *prewarm) watch(d *draft, prefixes *dayMap[warmth]) {
	res := p.engine.Preview(d.Request)
	if res.Outcome != sim.Replayed || len(p.planned) > maxPrewarms {
		return
	}
	t, whyNot := p.sharedTarget(d, res)
	if whyNot != "" {
		d.skip(whyNot, "")
		return
	}
	now, lifetimes := d.Time, d.config.Lifetimes(d.model, &d.Options)
	w, known := prefixes.Get(t.key)
	if !known {
		w = warmth{until: ttl.Never, missed: ttl.Never}
	}
	cold, burst := now > w.until, w.missed >= now.Add(-burstWindow) && w.by != d.Thread
	switch {
	case cold && t.write == ttl.Long:
		w.until = lifetimes.Cover(now).Expires
	case !cold, burst, t.write != ttl.Unset:
		w.until = max(w.until, lifetimes.Touch(now).Expires)
	}
	if burst {
		d.beginAdded(d.Request, nil, prompt.FromPrewarm)
		if p.toWarmup(d, t, w.missed.Add(-p.lead)) {
			p.planned = append(p.planned, d.Clone())
		}
		w.missed = ttl.Never
	} else if cold && !d.Options.Prewarm {
		w.missed, w.by = now, d.Thread
	}
	prefixes.Put(now, t.key, w)
}

func (*prewarm) edit(*draft) {}

func (p *prewarm) due() ttl.Time {
	if len(p.planned) == 0 {
		return ttl.Forever
	}
	return p.planned[0].Time
}

func (p *prewarm) release(d *draft) bool {
	d.beginAdded(p.planned[0], nil, prompt.FromPrewarm)
	p.planned[0], p.planned = nil, p.planned[1:]
	return true
}

func (p *prewarm) report(e *summary.Effect) {
	if e.Changed == 0 {
		say(e, "It found no burst: two conversations that ask within a minute for a shared prefix that had gone cold.")
	} else {
		say(e, "One request went %s ahead of each of %s, which takes a client that knows when they start.",
			units.Duration(p.lead), units.Plural(e.Changed, "burst"))
	}
}

func (p *prewarm) steps(app *application) []summary.Action {
	return warmingStep(app, "prewarm before bursts",
		"When the shared prefix has gone cold, warm it "+units.Duration(p.lead)+" before you send several requests at once.")
}
