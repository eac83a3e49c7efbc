package run

import (
	"cmp"

	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// A selection decides which calls "where" and "warmup" leave in the totals.
type selection struct {
	plan  *plan.Plan
	model string // of requests whose log names none
	// asLogged are the conditions on a request before its edits, and onArrival those on
	// its time and machine.
	asLogged, onArrival field.Filter
	labels              field.LabelCheck
	// conversations holds those counted so far, where their first request may not be.
	conversations map[prompt.Hash]struct{}
}

func newSelection(p *plan.Plan) selection {
	s := selection{plan: p, model: p.Model(), labels: field.NewLabelCheck(p.Labels()...)}
	for _, condition := range p.Where {
		if condition.Field.OnArrival {
			s.onArrival = append(s.onArrival, condition)
		} else {
			s.asLogged = append(s.asLogged, condition)
		}
	}
	if len(p.Where) > 0 || p.Warmup > 0 {
		s.conversations = map[prompt.Hash]struct{}{}
	}
	return s
}

// selects reports whether a request, as logged, meets the conditions.
func (s *selection) selects(r *prompt.Request) bool {
	s.labels.See(r)
	if len(s.asLogged) == 0 {
		return true
	}
	model, _ := s.plan.Engine.Catalog.Find(cmp.Or(r.Options.Model, s.model))
	return s.asLogged.Matches(field.Subject{Request: r, Model: model})
}

// counts reports whether a call is in the totals of a log that began at start.
func (s *selection) counts(c *Call, start ttl.Time) bool {
	warm := s.plan.Warmup == 0 || c.Request.Time.Sub(start) >= s.plan.Warmup
	return warm && !c.Request.Unselected && s.onArrival.Matches(c.Subject())
}

// isFirst reports whether a counted call is the first of its conversation in the totals.
func (s *selection) isFirst(c *Call) bool {
	r := c.Request
	if s.conversations == nil || c.Result.Outcome != sim.Replayed || r.Origin.Extra() {
		return r.FirstTurn
	}
	_, seen := s.conversations[r.Thread]
	s.conversations[r.Thread] = struct{}{}
	return !seen
}

func (s *selection) missingLabel() error { return s.labels.Err() }
