// Package advise finds the cheapest cache setup for some traffic.
//
// It splits the traffic into families (family.go), searches setups on a sample of
// each (search.go) with the fixes that explain finds (fixes.go), and replays the best
// few on the whole log (choose.go). Every figure that it reports comes from the
// engine, except the lower bound (floor.go).
package advise

import (
	"context"
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/summary"
)

// Options widen the search beyond what is safe for everyone, and say what to report.
type Options struct {
	// Models are others that any family could move to.
	Models []*catalog.Model
	// MergeKeys says that cache keys are not there to keep customers apart.
	MergeKeys bool
	// ShowText lets the result hold patterns that quote a few words of a prompt.
	ShowText bool
	// NoFloor leaves the floors at 0, which saves time.
	NoFloor bool

	sampleWork int // overrides the size of the samples
}

// An advisor holds one run's state.
type advisor struct {
	Options
	allowed requirement
	log     *run.Log
	prices  plan.Change // today's
	plan    *plan.Plan  // the log's, at those prices
	// labelled is the log with each request's group in a label, and replays runs on it.
	labelled *run.Log
	replays  *run.Trials[*ledger]

	classes  []*class
	byKey    totals.Groups[classKey, class]
	keys     [1 << 16]int32
	contexts edit.Contexts
	// keeps and trims are the edits that declare themselves worth pricing: see [edit.Candidates].
	keeps, trims []edit.Edit
	leftOut      bool // some request was, as for an unknown model

	searched []*family // each class as a whole
	families []*family // as advised
}

// Run advises on a log. To try moving text, the log must have kept it.
func Run(ctx context.Context, log *run.Log, o Options) (*Result, error) {
	a := &advisor{Options: o, log: log, prices: log.TodaysPrices()}
	a.plan = log.Plan().With(a.prices)
	if o.MergeKeys {
		a.allowed = mergedKeys
	}
	var past run.PastPrices
	today, err := a.replayLog(ctx, "", plan.Change{}, true, a.count, past.Observe)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Schema: summary.Schema, Current: today.Summary, Advised: today.Summary, LoggedFloor: today.floor, Floor: today.floor,
		Notes: past.Notes(), settings: a.plan.Given,
	}
	// A sampled log, or one without times, cannot show how long entries sit idle.
	for _, c := range a.classes {
		c.timed = !today.MissingTurns && 2*today.Requests.Untimed < today.Requests.Replayed
	}
	if err := a.label(ctx); err != nil {
		return nil, err
	}
	if err := a.gather(ctx); err != nil {
		return nil, err
	}
	if err := a.findFamilies(ctx); err != nil {
		return nil, err
	}
	if err := a.describe(ctx, r); err != nil {
		return nil, err
	}
	last := today
	if len(r.Changes) > 0 {
		rewrites := slices.ContainsFunc(r.Changes, func(c Change) bool { return c.AltersPrompt })
		advised, err := a.replayLog(ctx, advisedName, r.change, rewrites)
		if err != nil {
			return nil, err
		}
		r.Advised, r.Floor = advised.Summary, min(r.Floor, advised.floor)
		if rewrites {
			last = advised
		}
	}
	r.Unfixed, r.Notes = unfixed(last.report, r.Advised), append(r.Notes, last.notes...)
	for _, step := range []func(context.Context, *Result) error{a.priceWithheld, a.priceModels, a.priceLessContext} {
		if err := step(ctx, r); err != nil {
			return nil, err
		}
	}
	if !o.ShowText {
		r.hideQuotes()
	}
	return r, nil
}

// A fullReplay is one whose summary is reported.
type fullReplay struct {
	*summary.Summary
	floor  summary.USD
	report *explain.Report
	notes  []summary.Note
}

// replayLog replays exactly what a scenario file would.
func (a *advisor) replayLog(
	ctx context.Context, name string, c plan.Change, explained bool, observers ...func(*run.Call) error,
) (*fullReplay, error) {
	c = a.prices.With(c)
	floor, explainer := newFloor(floorChunks), explain.New(explain.Options{})
	if !a.NoFloor {
		observers = append(observers, floor.observe)
	}
	if explained {
		observers = append(observers, explainer.Observe)
	}
	s, err := a.log.ReplayVariant(ctx, run.Variant{Name: name, Change: c, Observe: run.Observers(observers...)})
	if err != nil {
		return nil, err
	}
	// A bill can be below the floor, since OpenAI keeps some entries longer than it promises.
	return &fullReplay{s, min(floor.usd(), s.Cost.Input), explainer.Report(), floor.notes()}, nil
}

func (a *advisor) label(ctx context.Context) (err error) {
	a.labelled, err = a.log.Labelled(ctx, a.log.Ungrouped().Plan().With(a.prices), a.labelGroup)
	a.replays = run.NewTrials(a.labelled, a.newLedger)
	return err
}

func (a *advisor) progress(done, total int) {
	if a.log.Progress != nil {
		a.log.Progress(int64(done), int64(total))
	}
}
