package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/summary"
)

// Baseline is the name of the variant that changes nothing.
const Baseline = "baseline"

// A Variant is one way to replay a log.
type Variant struct {
	Name string
	// Change is made to the plan that the log was opened with.
	Change plan.Change
	// Observe, if set, sees every call in time order, on one goroutine. An error
	// stops the run.
	Observe func(*Call) error

	ungrouped bool // its groups would not be read
}

// NeedText reports whether a variant needs the log to be opened with KeepText.
func NeedText(variants []Variant) bool {
	return slices.ContainsFunc(variants, func(v Variant) bool { return v.Change.NeedsText() })
}

// A VariantError is an error in one variant of a run.
type VariantError struct {
	Name string
	Err  error
}

func (e *VariantError) Error() string { return "variant " + e.Name + ": " + e.Err.Error() }
func (e *VariantError) Unwrap() error { return e.Err }

// InVariant puts a variant's name in front of an error about it, if there is one.
func InVariant(name string, err error) error {
	if err == nil || cmp.Or(name, Baseline) == Baseline {
		return err
	}
	return &VariantError{name, err}
}

// Replay gives the log's summary under the plan that it was opened with, and prices
// the other reading of each assumption that it depends on. It is an error if no
// request could be replayed. The observers, if any, see every call.
func (l *Log) Replay(ctx context.Context, observers ...func(*Call) error) (*summary.Summary, error) {
	if len(observers) == 0 && !l.plan.Edits() {
		s, err := l.takeBaseline(ctx)
		if err != nil {
			return nil, err
		}
		if s != nil {
			return l.priceAssumptions(ctx, []Variant{{}}, []*summary.Summary{s})
		}
	}
	return l.ReplayVariant(ctx, Variant{Observe: Observers(observers...)})
}

// ReplayVariant is Replay for a variant.
func (l *Log) ReplayVariant(ctx context.Context, v Variant) (*summary.Summary, error) {
	foreseen, err := l.foresee(ctx, v.Change)
	if err != nil {
		return nil, err
	}
	variants := []Variant{v}
	for _, a := range foreseen {
		variants = append(variants, Variant{Name: v.Name, Change: v.Change.With(a.everywhere), ungrouped: true})
	}
	summaries, err := l.Run(ctx, variants...)
	if err != nil {
		return nil, err
	}
	return l.priceAssumptions(ctx, variants, summaries)
}

// takeBaseline returns the replay that fitting the log made, if it still stands and
// no caller has taken it.
func (l *Log) takeBaseline(ctx context.Context) (*summary.Summary, error) {
	f, err := l.fit(ctx)
	if err != nil {
		return nil, err
	}
	return f.baseline.Swap(nil), nil
}

// Run replays the variants, several at a time, and returns their summaries in the
// same order.
func (l *Log) Run(ctx context.Context, variants ...Variant) ([]*summary.Summary, error) {
	outcomes, err := l.runAll(ctx, variants, true)
	if err != nil {
		return nil, err
	}
	summaries := make([]*summary.Summary, len(variants))
	for i, o := range outcomes {
		if o.err != nil {
			return nil, InVariant(variants[i].Name, o.err)
		}
		summaries[i] = o.summary
	}
	return summaries, nil
}

// maxParallel bounds the variants whose caches are in memory together.
const maxParallel = 12

// runAll returns the outcome of each variant. With failFast, a variant that fails
// stops the rest, whose outcomes are then empty.
func (l *Log) runAll(ctx context.Context, variants []Variant, failFast bool) ([]outcome, error) {
	if len(variants) == 0 {
		return nil, nil
	}
	f, err := l.fit(ctx)
	if err != nil {
		return nil, err
	}
	var outcomes []outcome
	for some := range slices.Chunk(variants, maxParallel) {
		jobs := make([]job, len(some))
		for i, v := range some {
			base := l.plan
			if v.ungrouped {
				base = l.Ungrouped().plan
			}
			p := base.With(v.Change)
			if p.Given.NeedsText() && !l.hasText {
				return nil, InVariant(v.Name, errors.New("it needs prompt text; open the log with Input.KeepText"))
			}
			jobs[i] = job{name: v.Name, plan: p, fitted: f.changeFor(p), notes: f.notesFor(p), observe: v.Observe}
		}
		more, err := l.runPass(ctx, jobs, failFast)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, more...)
		if failFast && slices.ContainsFunc(more, func(o outcome) bool { return o.err != nil }) {
			break
		}
	}
	return outcomes, nil
}
