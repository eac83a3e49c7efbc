package edit

import (
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A Chain applies edits to one pass over the traffic. It is not safe for
// concurrent use.
type Chain struct {
	steps   []*step
	sources []int // the steps that add requests
	parts   *selector
	// applications has one for each different "only".
	applications []application
	// lastContent is the last step that can take a request past its model's limits, or -1.
	lastContent int
	sizer       sizer
	draft       draft
	last        ttl.Time // of the latest logged request
}

// A partEdit is one edit of one part.
type partEdit struct {
	Edit
	only Only
}

// A step is a partEdit at work in a chain.
type step struct {
	partEdit
	editor     editor
	part       int  // index into draft.matches
	repeat     int  // earlier steps of the same edit and part
	adds       bool // the editor is a source
	uncompacts bool // an edit of its part does
	stepCounts

	// These are made on first use.
	restorer *restorer
	derived  *derived[*prompt.Item]
	names    *memo.Cache[string]
}

// New returns a chain of the parts' edits. Those that look ahead do so now.
func New(parts []Part, env Env) (*Chain, error) {
	var edits []partEdit
	for _, part := range parts {
		if len(part.Edits) == 0 && !part.Only.IsZero() {
			edits = append(edits, partEdit{loneOnlyEdit.of(loneOnly(part.Only.String())), part.Only})
		}
	}
	for _, d := range All() {
		for _, part := range parts {
			if e := part.find(d); !e.Off() {
				edits = append(edits, partEdit{e, part.Only})
			}
		}
	}
	if env.Findings == nil {
		env.Findings = new(Findings)
	}
	return newChain(edits, env)
}

func newChain(edits []partEdit, env Env) (*Chain, error) {
	c := &Chain{parts: newSelector(env.Config.Seed), last: ttl.Never, lastContent: -1}
	c.draft.config, c.draft.headBytes = env.Config, env.Findings.headBytes()
	for _, o := range edits {
		if err := c.add(o, env); err != nil {
			return nil, fmt.Errorf("%s: %w", o.definition.Name, err)
		}
	}
	for _, s := range c.steps {
		s.uncompacts = slices.ContainsFunc(c.steps, func(other *step) bool { return other.part == s.part && other.definition.uncompacts })
	}
	c.applications = make([]application, len(c.parts.all))
	return c, nil
}

func (c *Chain) add(o partEdit, env Env) error {
	s := &step{partEdit: o, editor: o.newEditor(), part: c.parts.add(o.only)}
	for _, earlier := range c.steps {
		if earlier.definition == o.definition && earlier.part == s.part {
			s.repeat++
		}
	}
	if e, ok := s.editor.(starter); ok {
		if err := e.start(&lookahead{env, c.steps, s}); err != nil {
			return err
		}
	}
	if o.definition.Alters.Has(Model | Tier | Prompt | Context) {
		c.lastContent = len(c.steps)
	}
	_, s.adds = s.editor.(source)
	if s.adds {
		c.sources = append(c.sources, len(c.steps))
	}
	c.steps = append(c.steps, s)
	return nil
}

// Apply emits, in time order, whatever is due by the time of r. It emits r
// itself, not a copy, if no edit changed it.
func (c *Chain) Apply(r *prompt.Request, emit Emit) error {
	if len(c.steps) == 0 {
		return emit(r)
	}
	if err := c.releaseBefore(r.Time, emit); err != nil {
		return err
	}
	d := &c.draft
	d.begin(r)
	c.last, d.matches = r.Time, c.parts.match(d.matches[:0], r, d.model)
	return c.run(d, 0, emit)
}

// Flush emits what is still held back after the last request. Nothing is later
// than that request.
func (c *Chain) Flush(emit Emit) error { return c.releaseBefore(c.last+1, emit) }

// releaseBefore emits the added requests that are earlier than limit.
func (c *Chain) releaseBefore(limit ttl.Time, emit Emit) error {
	for {
		first, at := -1, limit
		for _, i := range c.sources {
			if due := c.steps[i].editor.(source).due(); due < at {
				first, at = i, due
			}
		}
		if first < 0 {
			return nil
		}
		s := c.steps[first]
		c.draft.step = s
		if !s.editor.(source).release(&c.draft) {
			continue
		}
		s.changed++
		if err := c.run(&c.draft, first+1, emit); err != nil {
			return err
		}
	}
}

// run takes a draft through the steps from one on, and emits it.
func (c *Chain) run(d *draft, from int, emit Emit) error {
	fixed := settled(d.Request)
	for i := from; i < len(c.steps) && len(d.matches) > 0; i++ {
		if s := c.steps[i]; d.matches[s.part] {
			s.apply(d, fixed)
		}
		if d.dropped {
			return nil
		}
		if before := d.before; before != nil {
			d.before = nil
			if i == c.lastContent {
				c.checkLimits(before)
			}
			if err := c.run(before, i+1, emit); err != nil {
				return err
			}
		}
		if i == c.lastContent && !fixed {
			c.checkLimits(d)
			fixed = settled(d.Request)
		}
	}
	for part, matches := range d.matches {
		if matches && !fixed {
			c.applications[part].observe(d)
		}
	}
	return emit(d.Request)
}

// apply shows a draft to the editor. Of a fixed one, only copies can be made.
func (s *step) apply(d *draft, fixed bool) {
	s.matched++
	if fixed && !s.adds {
		return
	}
	s.seen++
	d.step, d.touched = s, false
	s.editor.edit(d)
	if d.touched || d.dropped {
		s.changed++
	}
}

// checkLimits makes a request invalid if the edits have taken it past what its
// model accepts. A limit that the logged request passed too is not held against them.
func (c *Chain) checkLimits(d *draft) {
	if d.Request == d.logged || d.model == nil {
		return
	}
	reason := c.sizer.unsupported(d.Request, d.model)
	if reason == "" || d.loggedModel != nil && reason == c.sizer.unsupported(d.logged, d.loggedModel) {
		return
	}
	r := d.change()
	r.Invalid, r.Response.Succeeded = reason, false
}

// settled reports whether r will not be replayed whatever an edit does to it.
func settled(r *prompt.Request) bool {
	return r.Failure != "" || r.LeftOut != "" || r.Invalid != "" && !r.Response.Succeeded
}
