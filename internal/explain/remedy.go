package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// addFixes sets the advice and the ways to test it, each with the fixes of the causes that
// hide behind it, and a caveat for each of those causes.
func (f *finding) addFixes(to *Finding) {
	// A longer life and prewarming have a price, so they must fix most of it.
	const leastShare, most = 0.05, 0.5
	var structural, priced edit.Set
	for _, hidden := range slices.SortedFunc(maps.Keys(f.behind), compareFindings) {
		share, cause, found := f.behind[hidden].USD()/f.avoidable.USD(), hidden.key.cause, hidden.fix()
		if share < leastShare {
			continue
		}
		what := cause.String()
		if cause == InputChanged {
			what = "another change (" + string(hidden.key.change) + ")"
		}
		to.Caveats = append(to.Caveats, fmt.Sprintf("%s of the avoidable cost would then be lost to %s. %s", units.Percent(share), what,
			found.advice))
		switch {
		case len(found.remedies) == 0:
			to.Blocked = to.Blocked || share >= most && cause.changed()
		case f.key.cause == ModelChanged: // another model has other fixes
		case !cause.timed():
			structural = found.remedies[0].With(structural...)
		case share >= most && hidden.example.leading: // only a shared prefix is cheap to keep warm
			priced = priced.With(found.remedies[0]...)
		}
	}
	fix := f.fix()
	to.Fix = fix.advice
	for i, own := range fix.remedies {
		if i == 0 && len(priced) > 0 {
			to.Fixes = append(to.Fixes, own.With(structural...).With(priced...))
		}
		to.Fixes = append(to.Fixes, structural.With(own...))
	}
}

// A Trial is what a replay showed of a finding's remedies.
type Trial struct {
	// Tried says that a replay put the fix to the test, whatever it saved.
	Tried bool `json:"tried,omitzero"`
	// Saving is what the best one takes off the whole bill at today's prices, or 0 if none saves money.
	Saving summary.USD `json:"saving_usd,omitzero"`
	// Try is that one as a value of --try. It is "" if it would quote a prompt without Options.ShowText.
	Try string `json:"try,omitempty"`
}

// Best returns the finding whose remedy saved the most in Verify, or nil if none saved money.
func (r *Report) Best() *Finding {
	var best *Finding
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Saving > 0 && (best == nil || f.Saving > best.Saving) {
			best = f
		}
	}
	return best
}

// Verify replays the remedies of the report's findings, on the log that gave it, and sets their Trial.
func Verify(ctx context.Context, log *run.Log, r *Report) error {
	all := make([]*Finding, len(r.Findings))
	for i := range all {
		all[i] = &r.Findings[i]
	}
	return r.Verify(ctx, log, all)
}

// Verify replays the remedies of some findings, the most important first. Replays take time, so it
// tries only the first few that could save a notable part of the input cost and of what the first
// could, and a finding's next remedy only while the best so far saves under half of what it could.
func (r *Report) Verify(ctx context.Context, log *run.Log, findings []*Finding) error {
	const most, leastOfInput, leastOfFirst = 3, 0.005, 0.1
	findings = slices.DeleteFunc(slices.Clone(findings), func(f *Finding) bool {
		return len(f.Fixes) == 0 || f.Avoidable <= max(leastOfInput*r.figures.Cost.Input, leastOfFirst*findings[0].Avoidable)
	})
	findings = findings[:min(len(findings), most)]
	trials, today := run.NewTrials(log.Ungrouped(), run.Unobserved), log.TodaysPrices()
	for round := 0; ; round++ {
		findings = slices.DeleteFunc(findings, func(f *Finding) bool { return round >= len(f.Fixes) || 2*f.Saving >= f.Avoidable })
		if len(findings) == 0 {
			return nil
		}
		var changes []plan.Change
		for _, f := range findings {
			changes = append(changes, today.With(plan.Edits(f.Fixes[round]...)))
		}
		if r.pastPrices {
			changes = append(changes, today)
		}
		results, err := trials.Run(ctx, changes...)
		if err != nil {
			return err
		}
		before := r.figures
		if baseline := results[len(results)-1]; r.pastPrices && baseline.Err != nil {
			return baseline.Err
		} else if r.pastPrices {
			before = baseline.Figures
		}
		for i, f := range findings {
			if results[i].Err == nil {
				f.record(f.Fixes[round], before, results[i].Summary, r.showText)
			}
		}
	}
}

// record keeps a remedy if it is the best so far, and its saving can be believed.
func (f *Finding) record(remedy edit.Set, before summary.Figures, after *summary.Summary, showText bool) {
	refused := after.Requests.Rejected+after.Requests.LeftOut > before.Requests.Rejected+before.Requests.LeftOut
	if refused || remedy.Alters(edit.Lifetime) && after.MissingTurns {
		return
	}
	// Less than this would print as 0.0% of the bill.
	const leastShare = 0.0005
	saving := before.Cost.Total - after.Cost.Total
	pays := saving > leastShare*before.Cost.Input
	// Undoing a change brings its reads back. Edits that leave most of them out have not undone it,
	// or another change hides behind it, so their price says nothing of the fix.
	regained := before.Tokens.Input - before.Tokens.Cached - (after.Tokens.Input - after.Tokens.Cached)
	missesRemain := f.Cause.changed() && 2*regained < f.Tokens
	f.Tried = f.Tried || pays || !missesRemain
	if pays && saving > f.Saving {
		f.Saving, f.Try = saving, ""
		if showText || !slices.ContainsFunc(remedy, func(e edit.Edit) bool { return e.Quotes != "" }) {
			f.Try = plan.Edits(remedy...).String()
		}
	}
}
