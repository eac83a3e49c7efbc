package run

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// A Session is one variant's engine and totals, fed one request at a time. It
// is not safe for concurrent use.
type Session struct {
	job
	edits  *edit.Chain
	emit   edit.Emit // arrive, bound once
	engine *sim.Engine
	where  selection
	tally  *tally
	cold   coldStart

	// luck and blind are those of the next request, where a pass gives them.
	luck  prompt.Luck
	blind *billing.Tokens

	start   ttl.Time        // of the log
	current *prompt.Request // before edits
	marked  prompt.Request  // a copy of it, if it has luck or is unselected
	call    Call
	fetched int // see batch.prefetch

	// modelled says that some counted request's bill is not the log's own.
	modelled bool
	// leadingMattered says that some request would differ with W2 off, or on.
	leadingMattered [sim.Off + 1]bool
}

// NewSession returns a session with a cold cache. Edits that look ahead in the
// traffic need a [Log] instead. The observer may be nil.
func NewSession(p *plan.Plan, observe func(*Call) error) (*Session, error) {
	return newSession(job{plan: p, observe: observe}, edit.Env{})
}

func newSession(j job, env edit.Env) (*Session, error) {
	config := j.plan.With(j.fitted).Engine
	env.Config = &config
	edits, err := edit.New(j.plan.Given.AllParts(), env)
	if err != nil {
		return nil, err
	}
	s := &Session{job: j, edits: edits, engine: sim.New(config), where: newSelection(j.plan), tally: newTally(j.plan), start: ttl.Forever}
	s.emit = s.arrive
	return s, nil
}

// Add replays a request whose history is resolved. Requests come in time order.
func (s *Session) Add(r *prompt.Request) error {
	if selected := s.where.selects(r); s.luck.Billed || !selected {
		s.marked = *r // other sessions read r too
		r = &s.marked
		r.Luck, r.Unselected = s.luck, !selected
	}
	s.start, s.current = min(s.start, r.Time), r
	return s.edits.Apply(r, s.emit)
}

// arrive takes one edited request through the engine and into the totals.
func (s *Session) arrive(r *prompt.Request) error {
	c := &s.call
	*c = Call{Request: r, Result: s.engine.Arrive(r), Engine: s.engine, Edited: r != s.current}
	if r.Origin == prompt.FromLog {
		c.Original = s.current
	}
	c.Counted = s.where.counts(c, s.start)
	if c.Result.Outcome == sim.Replayed {
		s.settle(c)
	}
	if c.Counted {
		s.tally.add(c, s.where.isFirst(c))
	} else {
		s.tally.uncounted++
	}
	if s.observe != nil {
		return s.observe(c)
	}
	return nil
}

// settle decides what a replayed call is billed.
func (s *Session) settle(c *Call) {
	r, res := c.Request, c.Result
	c.Forecast, c.Blind = res.Tokens, res.Tokens
	if !c.Edited {
		c.logged, c.hasLogged = billedTokens(&r.Response.Usage, res)
		if s.blind != nil {
			c.Blind = *s.blind
		}
	}
	billed, isLogged := res.Tokens, false
	switch {
	case r.Luck.Billed:
		billed = withLuck(c)
	case c.hasLogged && s.plan.FollowsBill():
		billed, isLogged = c.logged, true
	case c.Counted:
		s.cold.add(c, s.start)
	}
	model := res.Overlap
	if billed != res.Tokens {
		res.Overlap = overlapAfterRead(res, billed.Read)
		res.Tokens, res.Cost = billed, billed.Price(res.Rates)
	}
	if c.Counted {
		s.engine.TrackWrites()
		s.modelled = s.modelled || !isLogged
		s.noteLeading(res)
	}
	res.Overlap = model
}

func (s *Session) noteLeading(res *sim.Result) {
	config := s.engine.Config()
	if !res.Plan.LeadingMatters || !res.Model.Cache.LeadingWriteAssumed || config.PerModel[res.Model.Name].LeadingWrite != sim.ByModel {
		return
	}
	if config.WritesLeading(res.Model) {
		s.leadingMattered[sim.Off] = true
	} else {
		s.leadingMattered[sim.On] = true
	}
}

// Summary returns the totals so far.
func (s *Session) Summary() *summary.Summary {
	sum := s.tally.summarize()
	sum.Name, sum.Logged.Followed = s.name, s.plan.FollowsBill() && s.tally.followable > 0
	expired, live := s.engine.Unread()
	sum.Unread = summary.Unread{Expired: totals.USD(expired), Live: totals.USD(live)}
	sum.Unpriced = s.unpriced()
	if warm := s.cold.assumption(sum.Figures); moves(warm, sum.Figures) {
		sum.Assumptions = []summary.Assumption{warm}
	}
	return sum
}

// finish ends the traffic, and returns the totals with what the edits did.
func (s *Session) finish() (*summary.Summary, error) {
	s.current = nil
	if err := s.edits.Flush(s.emit); err != nil {
		return nil, err
	}
	if err := s.where.missingLabel(); err != nil {
		return nil, err
	}
	effects, err := s.edits.Effects()
	if err != nil {
		return nil, err
	}
	sum := s.Summary()
	sum.Edits = effects
	return sum, nil
}
