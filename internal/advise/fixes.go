package advise

import (
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

// notFixes is what the edits alter that the search places itself, or that are the user's to choose.
const notFixes = edit.Markers | edit.Lifetime | edit.Routing | edit.Model | edit.Tier | edit.Traffic | edit.Output

// A cause is one of explain's findings, and its fixes, the likeliest first.
type cause struct {
	Miss
	fixes []setup
}

func (c cause) is(other cause) bool {
	return c.Cause == other.Cause && c.Change == other.Change && c.Path == other.Path
}

// causesUnder returns the causes that have a fix, and are left on the family's sample after a setup.
func (f *family) causesUnder(ctx context.Context, sample *run.Log, s setup) (causes []cause, _ error) {
	explainers := run.NewTrials(sample, func(plan.Change) *explain.Explainer { return explain.New(explain.Options{}) })
	results, err := explainers.Run(ctx, plan.Edits(s...))
	if err != nil || results[0].Err != nil {
		return nil, err
	}
	report := results[0].Observer.Report()
	f.expires = f.expires || report.Causes[explain.Expired.String()].Requests > 0
	f.races = f.races || report.Causes[explain.InFlight.String()].Requests > 0
	for _, found := range report.Findings {
		if fixes := fixesOf(&found); len(fixes) > 0 && found.Avoidable > tolerance/2*results[0].Cost.Input {
			causes = append(causes, cause{missOf(&found), fixes})
		}
	}
	return causes, nil
}

func fixesOf(found *explain.Finding) (fixes []setup) {
	for _, r := range found.Fixes {
		fix := r.Without(notFixes.By).Without(found.Overfits)
		// What is fixed for a conversation belongs after the shared part, even if the end costs no more.
		if v := found.Varying; len(fix) == 0 || v != nil && v.PerConversation && fix.Has(edit.MoveToEnd(v.Pattern)) {
			continue
		}
		fixes = append(fixes, fix)
	}
	return fixes
}

// findFixes returns the fixes that explain finds, and the likeliest one for each
// cause together. One cause can hide the next, so it asks again with those made.
func (s *search) findFixes(ctx context.Context) (fixes []setup, all setup, _ error) {
	const maxAsks = 4
	listed := map[string]bool{"": true}
	for range maxAsks {
		causes, err := s.causesUnder(ctx, s.log, all)
		if err != nil {
			return nil, all, err
		}
		known := len(fixes)
		for _, c := range causes {
			if fresh := s.unseen(c.fixes, listed); len(fresh) > 0 {
				fixes, all = append(fixes, fresh...), fresh[0].With(all...)
			}
		}
		if len(fixes) == known {
			break
		}
	}
	declared, err := s.applicable(ctx, all, keep(s.advisor.keeps, content.By))
	return append(fixes, s.unseen(declared, listed)...), all, err
}

// applicable returns the edits that change some of the family's requests, on top of a
// setup, and send the model no less. The others are for another application of the log.
// Of several that give one bill, as steps longer than any conversation do, it returns the first.
func (s *search) applicable(ctx context.Context, base setup, edits []edit.Edit) (fixes []setup, _ error) {
	changes := make([]plan.Change, len(edits))
	for i, e := range edits {
		changes[i] = plan.Edits(s.fit(base.With(e))...)
	}
	results, err := s.runner.Run(ctx, changes...)
	for i, result := range results {
		changed := func(e summary.Effect) bool { return e.Setting == edits[i].Definition().Name && e.Changed > 0 }
		alike := i > 0 && edits[i].SameKind(edits[i-1]) && result.Observer.periods == results[i-1].Observer.periods
		if result.Err == nil && slices.ContainsFunc(result.Edits, changed) && !result.Observer.shortened && !alike {
			fixes = append(fixes, setup{edits[i]})
		}
	}
	return fixes, err
}

// nameCauses says which causes a family's last change ends: those that come back without
// one of its fixes. Edits of the context put the history back, and so end some causes in
// passing. The application must too, so each of those gets a step.
func (a *advisor) nameCauses(ctx context.Context, f *family, c *Change) error {
	sample, err := a.sampleOf(ctx, f)
	if err != nil {
		return err
	}
	chosen := keep(f.at(stages-1), content.By)
	left, err := f.causesUnder(ctx, sample, chosen)
	if err != nil {
		return err
	}
	for _, fix := range keep(chosen, (edit.Prompt | edit.Context).By) {
		causes, err := f.causesUnder(ctx, sample, chosen.Without(fix.Is))
		if err != nil {
			return err
		}
		for _, found := range causes {
			remains := slices.ContainsFunc(left, func(still cause) bool { return still.is(found) && 2*still.Avoidable > found.Avoidable })
			if remains || found.Change == "" || slices.Contains(c.Ends, found.Change) {
				continue
			}
			c.Ends = append(c.Ends, found.Change)
			if edit.Context.By(fix) && found.Change != explain.HistoryTrimmed && found.Change != explain.ResultsCleared {
				c.Steps = append(c.Steps, Step{Do: found.Fix, Place: found.Path})
			}
		}
	}
	return nil
}
