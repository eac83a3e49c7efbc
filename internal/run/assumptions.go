package run

import (
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// An alternative is the other reading of something that OpenAI does not publish.
type alternative struct {
	setting   *plan.Definition
	condition string // completes "if ..."
	// everywhere and forModel select it, for all models or for one.
	everywhere plan.Change
	forModel   func(model string) plan.Change
	// matters reports whether a session's result could depend on it.
	matters func(*Session) bool
	// couldExplain reports whether it could account for a model's wrong reads.
	couldExplain func(*modelEvidence) bool
}

var alternatives = []alternative{
	leadingWrite(sim.On, "implicit mode also writes the leading developer block"),
	leadingWrite(sim.Off, "implicit mode does not write the leading developer block"),
	routing(router.Spill, router.Affinity, "busy traffic overflows blind to the cache"),
	routing(router.Affinity, router.Spill, "busy traffic is routed to its cache"),
}

func leadingWrite(to sim.Switch, condition string) alternative {
	return alternative{
		setting: plan.LeadingWrite.Definition, condition: condition, everywhere: plan.LeadingWrite.To(to),
		forModel:     func(model string) plan.Change { return plan.ModelLeadingWrite.To(model, to) },
		matters:      func(s *Session) bool { return s.plan.Engine.LeadingWrite == sim.ByModel && s.leadingMattered[to] },
		couldExplain: func(m *modelEvidence) bool { return m.writesLeading != (to == sim.On) && 2*m.atLeading >= m.wrong },
	}
}

func routing(to, from router.Policy, condition string) alternative {
	return alternative{
		setting: plan.Routing.Definition, condition: condition, everywhere: plan.Routing.To(to),
		forModel:     func(model string) plan.Change { return plan.ModelRouting.To(model, to) },
		matters:      func(s *Session) bool { return s.engine.Crowded(from) },
		couldExplain: func(m *modelEvidence) bool { return m.crowded[from] },
	}
}

func (a alternative) assumption() summary.Assumption {
	return summary.Assumption{Name: a.setting.Name, Reading: a.condition, Settings: a.everywhere.Text()}
}

func (a alternative) matteredTo(s *summary.Summary) bool {
	return s != nil && slices.ContainsFunc(s.Unpriced, func(open summary.Assumption) bool { return open.Reading == a.condition })
}

// unpriced lists the other readings of the assumptions that the user left to us, and
// that the result could depend on. A result that is all the log's own bill has none.
func (s *Session) unpriced() (open []summary.Assumption) {
	for _, a := range alternatives {
		if s.modelled && a.matters(s) {
			open = append(open, a.assumption())
		}
	}
	return open
}

// An Alternative is some trials again, with one assumption read the other way.
type Alternative[T Observer] struct {
	// Assumption names it. Its figures are not set.
	Assumption summary.Assumption
	Change     plan.Change
	Trials     []*Trial[T]
}

// IfWrong answers "what if an assumption is wrong" for some changes: it returns their
// trials under the other reading of each assumption that any of them depends on.
// One that does not depend on it keeps its first trial.
func (t *Trials[T]) IfWrong(ctx context.Context, changes ...plan.Change) ([]Alternative[T], error) {
	first, err := t.Run(ctx, changes...)
	if err != nil {
		return nil, err
	}
	var found []Alternative[T]
	var again []plan.Change
	for _, a := range alternatives {
		if !slices.ContainsFunc(first, func(trial *Trial[T]) bool { return a.matteredTo(trial.Summary) }) {
			continue
		}
		found = append(found, Alternative[T]{Assumption: a.assumption(), Change: a.everywhere})
		for i, c := range changes {
			if a.matteredTo(first[i].Summary) {
				c = c.With(a.everywhere)
			}
			again = append(again, c)
		}
	}
	trials, err := t.Run(ctx, again...)
	if err != nil {
		return nil, err
	}
	for i := range found {
		found[i].Trials = trials[i*len(changes):][:len(changes)]
	}
	return found, nil
}

// foresee returns the alternatives that a change depends on within the first few requests.
// Running them beside it saves reading the log again. No result depends on which it finds.
func (l *Log) foresee(ctx context.Context, c plan.Change) ([]alternative, error) {
	const share, mostRequests = 16, 4096
	first := min(l.Facts().Requests/share, mostRequests)
	shared, err := l.inherited(ctx)
	if first == 0 || err != nil {
		return nil, err
	}
	start := l.Ungrouped()
	start.shared, start.Progress = shared, nil
	start.traffic.Open = func() Reader { return &firstRequests{l.traffic.Open(), first} }
	summaries, err := start.Run(ctx, Variant{Change: c})
	if err != nil {
		return nil, nil // if the whole log has this error too, its pass will report it
	}
	return slices.DeleteFunc(slices.Clone(alternatives), func(a alternative) bool { return !a.matteredTo(summaries[0]) }), nil
}

// firstRequests ends a reader early.
type firstRequests struct {
	Reader
	left int
}

func (f *firstRequests) Next(r *prompt.Request) (bool, error) {
	if f.left == 0 {
		return false, nil
	}
	f.left--
	return f.Reader.Next(r)
}

// priceAssumptions returns the summary of the first variant. Ahead of its Assumptions it
// lists those of its Unpriced that move it. The other variants spare replays.
func (l *Log) priceAssumptions(ctx context.Context, variants []Variant, summaries []*summary.Summary) (*summary.Summary, error) {
	s := summaries[0]
	if err := s.Err(); err != nil {
		return nil, err
	}
	trials := NewTrials(l.Ungrouped(), Unobserved)
	for i, v := range variants {
		trials.done[v.Change.String()] = &Trial[NoObserver]{Summary: summaries[i]}
	}
	others, err := trials.IfWrong(ctx, variants[0].Change)
	if err != nil {
		return nil, err
	}
	var moving []summary.Assumption
	for _, other := range others {
		a, trial := other.Assumption, other.Trials[0]
		if trial.Err != nil {
			return nil, trial.Err
		}
		a.HitRatio, a.InputUSD, a.TotalUSD = trial.HitRatio, trial.Cost.Input, trial.Cost.Total
		// Busy traffic always gets the other router, if only to show that it is no worse.
		if plan.Routing.In(other.Change) || moves(a, s.Figures) {
			moving = append(moving, a)
		}
	}
	s.Assumptions = append(moving, s.Assumptions...)
	return s, nil
}

// moves reports whether another reading changes the input cost by a thousandth or more.
func moves(a summary.Assumption, f summary.Figures) bool {
	change := max(a.InputUSD-f.Cost.Input, f.Cost.Input-a.InputUSD)
	return change > 0 && change >= f.Cost.Input/1000
}
