// Package plan says how to replay a log: how to read it, the engine's settings,
// the edits, and what to count.
//
// Settings arrive as [Text], from flags, YAML or a program, and are parsed once,
// into a [Plan] or a [Change] to one. Both print back as they were written.
package plan

import (
	"slices"
	"time"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/trace"
	"github.com/cachecast/cachecast/sim"
)

// InferShared is the SharedPrefix of a plan that leaves it to the log.
const InferShared = -1

// A Plan is the value of every setting. It is immutable: With makes another.
type Plan struct {
	Read         trace.Options
	SharedPrefix int // tokens, or InferShared
	Engine       sim.Config
	Logged       LoggedCounts
	Where        field.Filter
	Warmup       time.Duration
	By           []field.Field
	PriceFiles   []string

	// Given is what was set, as against left to its default. It holds the edits.
	Given Change
}

// LoggedCounts says what a replay does with a log's cached and written counts.
type LoggedCounts uint8

// The uses of logged counts.
const (
	Follow LoggedCounts = iota // they are the bill, and what-ifs start from it
	Ignore                     // the blind forecast
)

// String returns the use's name on the command line.
func (l LoggedCounts) String() string { return [...]string{"follow", "ignore"}[l] }

// Default returns the plan in which nothing is set.
func Default() *Plan {
	return &Plan{Read: trace.Options{Interval: 5 * time.Second}, SharedPrefix: InferShared, Engine: sim.DefaultConfig()}
}

// With returns the plan after a change.
func (p *Plan) With(c Change) *Plan {
	changed := *p
	for _, s := range c.settings {
		s.apply(&changed)
	}
	changed.Given = p.Given.With(c)
	return &changed
}

// Only returns the plan with just the given kinds of setting.
func (p *Plan) Only(kinds ...Kind) *Plan { return Default().With(p.Given.Only(kinds...)) }

// Unedited returns the plan without its edits.
func (p *Plan) Unedited() *Plan { return p.Only(Reading, Pricing, Engine, Counting) }

// FollowsBill reports whether logged counts outrank the model. The ideal rules
// are a ceiling, which no bill lowers.
func (p *Plan) FollowsBill() bool { return p.Logged == Follow && p.Engine.Rules != sim.Ideal }

// Edits reports whether the plan changes the traffic.
func (p *Plan) Edits() bool { return len(p.Given.AllParts()) > 0 }

// Labels returns the names of the labels that "where" and "by" read.
func (p *Plan) Labels() []string {
	fields := slices.Clone(p.By)
	for _, condition := range p.Where {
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

// Model returns the model that the plan's edits move all the traffic to, or "".
// It is also the model of requests whose log names none.
func (p *Plan) Model() string {
	for _, e := range p.Given.Edits.Edits {
		if e.Definition().Alters.Has(edit.Model) && p.Given.Edits.Only.IsZero() {
			return e.Value()
		}
	}
	return ""
}
