// Package advise finds the cheapest cache setup for some traffic.
//
// It splits the traffic into families (family.go), searches setups on a part of
// each (sample.go, setup.go, search.go), and replays the best few on the whole
// log (confirm.go). Every figure that it reports comes from the engine, except
// the lower bound (floor.go).
package advise

import (
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// Options widen the search beyond what is safe for everyone.
type Options struct {
	// Models are others that any family could move to.
	Models []string
	// MergeKeys says that cache keys are not there to keep customers apart.
	MergeKeys bool
	// Progress, if set, is called as the work goes on.
	Progress func(done, total int64)

	sampleWork int // overrides the size of the samples
}

// A Result is the advice. Floor <= Advised.Cost.Input <= Current.Cost.Input.
type Result struct {
	Schema  int              `json:"schema"`
	Current *summary.Summary `json:"current"`
	// Advised is one replay of the whole log with every change.
	Advised *summary.Summary `json:"advised"`
	// Floor is a lower bound on the input cost of the prompts, as logged or as
	// advised. LoggedFloor is that of the prompts as logged.
	Floor       summary.USD `json:"floor_usd"`
	LoggedFloor summary.USD `json:"floor_as_logged_usd"`
	// Changes holds first those that leave prompts alone, each kind by its saving.
	Changes  []Change `json:"changes"`
	Families []Family `json:"families"`
	Notes    []string `json:"notes,omitempty"`

	variant run.Variant
}

// A Family is the requests of one application to one model.
type Family struct {
	Number int `json:"number"` // from 1, dearest first
	// Only selects the requests, as the setting of that name; it is empty for all.
	Only  []string `json:"only"`
	Model string   `json:"model"`
	API   string   `json:"api"`
	// Labels are those that all its requests have.
	Labels        map[string]string `json:"labels,omitempty"`
	Example       prompt.Source     `json:"example"`
	Requests      int               `json:"requests"`
	Conversations int               `json:"conversations"`
	Current       summary.USD       `json:"current_input_usd"`
	Advised       summary.USD       `json:"advised_input_usd"`
	// Searched is the share of its requests that setups were ranked on.
	Searched float64 `json:"searched_share"`
}

// A Change is a setup for one family.
type Change struct {
	Family int    `json:"family"`
	Title  string `json:"title"`
	// Saving is of the total cost, over the log. For a change that alters the
	// prompt, it is what it adds to the saving of the family's other change.
	Saving summary.USD `json:"saving_usd"`
	// AltersPrompt says that the model sees something else, or is another model.
	AltersPrompt bool `json:"alters_prompt"`
	// Replaces says that its steps stand in for those of the family's other
	// change. Otherwise they add to them.
	Replaces bool `json:"replaces,omitempty"`
	// Settings are the family's whole setup once the change is made, as edits.
	Settings plan.Text `json:"settings"`
	Steps    []Step    `json:"steps"`
	// HeldOut is the saving on the requests that the search did not rank on, if
	// there were enough to hold some out.
	HeldOut  *summary.USD `json:"held_out_saving_usd"`
	Readings []Reading    `json:"readings,omitempty"`
	// Warnings say where the saving did not hold, or could not be confirmed.
	Warnings []string `json:"warnings,omitempty"`
}

// A Reading is a change's saving under the other reading of an assumption.
type Reading struct {
	Name    string      `json:"name"`    // "leading_write" or "routing"
	Reading string      `json:"reading"` // completes "if ..."
	Saving  summary.USD `json:"saving_usd"`
}

// An advisor holds one run's state.
type advisor struct {
	Options
	current  *summary.Summary
	families []*family
	// labelled is the log with each request's family in a label.
	labelled *run.Log
	outcomes map[string]*outcome // of replays of labelled
	notes    []string
}

// Run advises on a log. To try moving text, the log must have kept it.
func Run(ctx context.Context, log *run.Log, o Options) (*Result, error) {
	config := log.Plan().Engine
	var err error
	a := &advisor{Options: o, outcomes: map[string]*outcome{}}
	census, logged := newCensus(config.Catalog), newFloor(floorChunks)
	a.progress(0)
	if a.current, err = log.Replay(ctx, census.observe, logged.observe); err != nil {
		return nil, err
	}
	result := &Result{Schema: summary.Schema, Current: a.current, Advised: a.current, Floor: logged.usd(), LoggedFloor: logged.usd()}
	a.progress(0.1)
	if err := a.gather(ctx, log, census, census.groups()); err != nil {
		return nil, err
	}
	for i, f := range a.families {
		err := f.search(ctx, func(done float64) { a.progress(0.2 + 0.4*(float64(i)+done)/float64(len(a.families))) })
		if err != nil {
			return nil, err
		}
	}
	if err := a.choose(ctx); err != nil {
		return nil, err
	}
	a.progress(0.8)
	if err := a.confirm(ctx, result); err != nil {
		return nil, err
	}
	a.progress(0.9)
	result.Notes, result.variant = a.notes, run.Variant{Name: advisedName, Parts: a.parts((*family).advised)}
	if len(result.Changes) == 0 {
		return result, nil
	}
	return result, result.replayAdvised(ctx, log)
}

// replayAdvised replays exactly what a scenario file would.
func (r *Result) replayAdvised(ctx context.Context, log *run.Log) error {
	v, advised := r.variant, newFloor(floorChunks)
	if r.movesFloor() {
		v.Observe = advised.observe
	}
	summaries, err := log.Run(ctx, v)
	if err != nil {
		return err
	}
	if r.Advised = summaries[0]; v.Observe != nil {
		r.Floor = min(r.Floor, advised.usd())
	}
	change, err := log.Plan().ParseChange(r.variant.Settings, r.variant.Parts...)
	if err != nil {
		return err
	}
	return log.PriceAssumptions(ctx, change, r.Advised)
}

// movesFloor reports whether the advice changes prompts, their blocks or their scopes.
func (r *Result) movesFloor() bool {
	return slices.ContainsFunc(r.Changes, func(c Change) bool { return c.AltersPrompt || setup(c.Settings).reshapes() })
}

func (a *advisor) progress(done float64) {
	const steps = 1000
	if a.Progress != nil {
		a.Progress(int64(done*steps), steps)
	}
}
