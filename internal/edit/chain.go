package edit

import (
	"fmt"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A Chain applies edits to one pass over the traffic. It is not safe for
// concurrent use.
type Chain struct {
	steps   []*step
	sources []int // the steps that add requests
	parts   *selector
	draft   draft
	last    ttl.Time // of the latest logged request
}

// An order is one edit of one part.
type order struct {
	Edit
	only Only
}

// A step is an order being carried out.
type step struct {
	order
	editor editor
	part   int  // index into draft.matches
	repeat int  // earlier steps of the same edit and part
	adds   bool // the editor is a source
	record
}

// New returns a chain of the parts' edits. Those that look ahead do so now.
func New(parts []Part, env Env) (*Chain, error) {
	var orders []order
	for _, part := range parts {
		if len(part.Edits) == 0 && !part.Only.IsZero() {
			orders = append(orders, order{Edit{loneOnlyEdit, part.Only.String(), always(loneOnly{})}, part.Only})
		}
	}
	for _, d := range All() {
		for _, part := range parts {
			if e := part.find(d); !e.Off() {
				orders = append(orders, order{e, part.Only})
			}
		}
	}
	if env.Findings == nil {
		env.Findings = new(Findings)
	}
	return newChain(orders, env)
}

func newChain(orders []order, env Env) (*Chain, error) {
	c := &Chain{parts: newSelector(), last: ttl.Never}
	c.draft.config = env.Config
	for _, o := range orders {
		if err := c.add(o, env); err != nil {
			return nil, fmt.Errorf("%s: %w", o.definition.Name, err)
		}
	}
	return c, nil
}

func (c *Chain) add(o order, env Env) error {
	s := &step{order: o, editor: o.newEditor(env.Config), part: c.parts.add(o.only)}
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
	if _, s.adds = s.editor.(source); s.adds {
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
	return c.run(0, emit)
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
		if c.draft.step = s; !s.editor.(source).release(&c.draft) {
			continue
		}
		s.changed++
		if err := c.run(first+1, emit); err != nil {
			return err
		}
	}
}

// run takes the draft through the steps from one on, and emits it.
func (c *Chain) run(from int, emit Emit) error {
	d := &c.draft
	fixed := settled(d.Request)
	for _, s := range c.steps[from:] {
		if len(d.matches) == 0 || !d.matches[s.part] {
			continue
		}
		if s.matched++; fixed && !s.adds {
			continue
		}
		s.seen++
		d.step, d.touched = s, false
		if s.editor.edit(d); d.touched || d.dropped {
			s.changed++
		}
		if d.dropped {
			return nil
		}
	}
	return emit(d.Request)
}

// settled reports whether r will not be replayed whatever an edit does to it.
func settled(r *prompt.Request) bool {
	return r.Failure != "" || r.LeftOut != "" || r.Invalid != "" && !r.Response.Succeeded
}
