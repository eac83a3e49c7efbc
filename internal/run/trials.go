package run

import (
	"cmp"
	"context"
	"maps"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/summary"
)

// An Observer gathers what a caller needs from the calls of one replay.
type Observer interface {
	Observe(*Call) error
}

// NoObserver is the observer of trials whose summaries are enough.
type NoObserver struct{}

// Observe does nothing.
func (NoObserver) Observe(*Call) error { return nil }

// Unobserved is the argument of [NewTrials] for trials without an observer.
func Unobserved(plan.Change) NoObserver { return NoObserver{} }

// Trials replays changes to one log, each once however often it is asked for. It
// is not safe for concurrent use.
type Trials[T Observer] struct {
	log         *Log
	newObserver func(plan.Change) T
	done        map[string]*Trial[T]
}

// A Trial is the result of one change. Callers that ask for the same change share it.
type Trial[T Observer] struct {
	*summary.Summary // nil if there is an Err
	Observer         T
	// Err says why this traffic cannot show the change, such as too many tools for a union.
	Err error
}

// NewTrials returns trials on a log, each seen by an observer of its own.
func NewTrials[T Observer](l *Log, newObserver func(plan.Change) T) *Trials[T] {
	return &Trials[T]{l, newObserver, map[string]*Trial[T]{}}
}

// Run returns a trial for each change. One that fails does not stop the others;
// the error is for what stops them all.
func (t *Trials[T]) Run(ctx context.Context, changes ...plan.Change) ([]*Trial[T], error) {
	trials, started := make([]*Trial[T], len(changes)), map[string]*Trial[T]{}
	var fresh []*Trial[T]
	var variants []Variant
	for i, c := range changes {
		key := c.String()
		trials[i] = cmp.Or(t.done[key], started[key])
		if trials[i] == nil {
			trial := &Trial[T]{Observer: t.newObserver(c)}
			trials[i], started[key], fresh = trial, trial, append(fresh, trial)
			variants = append(variants, Variant{Change: c, Observe: trial.Observer.Observe})
		}
	}
	outcomes, err := t.log.runAll(ctx, variants, false)
	if err != nil {
		return nil, err
	}
	for i, o := range outcomes {
		fresh[i].Summary, fresh[i].Err = o.summary, o.err
	}
	maps.Copy(t.done, started)
	return trials, nil
}
