package run

import (
	"maps"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// A Session is one variant's engine and totals, fed one request at a time. It
// is not safe for concurrent use.
type Session struct {
	config  *config
	variant Variant
	edits   *edit.Chain
	emit    edit.Emit // arrive, bound once
	engine  *sim.Engine
	tally   *tally
	cold    coldStart

	start     ttl.Time        // of the log
	current   *prompt.Request // as given to Add
	call      Call
	uncounted int
	// threads holds the conversations counted so far, where their first request may not be.
	threads *memo.Horizon[prompt.Hash, struct{}]
	labels  map[string]bool // that any request had, if a setting names one
	// leadingMattered says that some request would differ with W2 off, or on.
	leadingMattered [sim.Off + 1]bool
}

const (
	maxThreads = 100_000
	maxLabels  = 1000
)

// NewSession returns a session with a cold cache. Edits that look ahead in the
// traffic need a [Log] instead.
func NewSession(v Variant) (*Session, error) {
	c, err := configureVariant(nil, v)
	if err != nil {
		return nil, err
	}
	return newSession(c, v, edit.Env{})
}

func newSession(c *config, v Variant, env edit.Env) (*Session, error) {
	env.Config = &c.engine
	edits, err := edit.New(c.edits, env)
	if err != nil {
		return nil, err
	}
	s := &Session{
		config: c, variant: v, edits: edits, engine: sim.New(c.engine), tally: newTally(c), start: ttl.Forever,
		cold: coldStart{byGroup: map[prompt.Hash][]*coldMiss{}, byThread: map[prompt.Hash]*coldMiss{}},
	}
	s.emit = s.arrive
	if len(c.where) > 0 || c.warmup > 0 {
		s.threads = memo.NewHorizon[prompt.Hash, struct{}](units.Day, maxThreads)
	}
	if len(c.namedLabels()) > 0 {
		s.labels = map[string]bool{}
	}
	return s, nil
}

// Add replays a request whose history is resolved. Requests come in time order.
func (s *Session) Add(r *prompt.Request) error {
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
	if s.labels != nil && len(s.labels) < maxLabels {
		for _, label := range r.Labels {
			s.labels[label.Name] = true
		}
	}
	warm := s.config.warmup == 0 || r.Time.Sub(s.start) >= s.config.warmup
	if c.Counted = warm && s.config.where.Matches(c.subject()); c.Counted {
		s.count(c)
	} else {
		s.uncounted++
	}
	if s.variant.Observe != nil {
		return s.variant.Observe(c)
	}
	return nil
}

func (s *Session) count(c *Call) {
	r, opens := c.Request, c.Request.FirstTurn
	if c.Result.Outcome == sim.Replayed {
		s.engine.TrackWrites()
		s.cold.add(c, s.start)
		if c.Result.Plan.LeadingMatters && c.Result.Model.Cache.LeadingWriteAssumed {
			other := sim.On
			if s.config.engine.WritesLeading(c.Result.Model) {
				other = sim.Off
			}
			s.leadingMattered[other] = true
		}
		if s.threads != nil && (r.Origin == prompt.FromLog || r.Origin == prompt.FromLoad) {
			_, seen := s.threads.Get(r.Thread)
			s.threads.Put(r.Time, r.Thread, struct{}{})
			opens = !seen
		}
	}
	s.tally.add(c, opens)
}

// Summary returns the totals so far.
func (s *Session) Summary() *summary.Summary {
	sum := s.tally.summarize()
	sum.Name, sum.Requests.Uncounted = s.variant.Name, s.uncounted
	expired, live := s.engine.Unread()
	sum.Unread = summary.Unread{Expired: usd(expired), Live: usd(live)}
	sum.Doubts = s.doubts()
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
	sum := s.Summary()
	for _, name := range s.config.namedLabels() {
		if !s.labels[name] && len(s.labels) < maxLabels {
			return sum, field.Missing(name, slices.Sorted(maps.Keys(s.labels)))
		}
	}
	var err error
	sum.Edits, err = s.edits.Effects()
	return sum, err
}

// namedLabels returns the labels that "where" and "by" name.
func (c *config) namedLabels() []string {
	fields := slices.Clone(c.by)
	for _, condition := range c.where {
		fields = append(fields, condition.Field)
	}
	var names []string
	for _, f := range fields {
		if f.Label {
			names = append(names, f.Name)
		}
	}
	return names
}
