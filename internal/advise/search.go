package advise

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// A trial is a setup and what it cost.
type trial struct {
	setup setup
	*bill
}

const (
	// tolerance is how much dearer than the best a simpler setup may be, as a
	// share of the best one's input cost.
	tolerance = 0.01
	// drift is the least gain that the search follows.
	drift     = 0.001
	maxRounds = 5
)

// simplest returns the trial that takes the least effort, of those near the cheapest.
func simplest(trials []*trial, p part, near float64) *trial {
	best := slices.MinFunc(trials, byCost(p))
	limit := best.cost(p) * (1 + near*best.input.USD()/max(best.cost(whole), 1e-12))
	nearby := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return t.cost(p) > limit })
	return slices.MinFunc(nearby, func(a, b *trial) int { return cmp.Or(a.setup.effort()-b.setup.effort(), byCost(p)(a, b)) })
}

func byCost(p part) func(a, b *trial) int {
	return func(a, b *trial) int {
		return cmp.Or(cmp.Compare(a.cost(p), b.cost(p)), a.setup.effort()-b.setup.effort())
	}
}

// tracks returns the trials that leave the prompt alone, and then all of them.
func (f *family) tracks(trials []*trial) [2][]*trial {
	return [2][]*trial{slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return f.alters(t.setup) }), trials}
}

// search climbs from the best of the starting setups until no neighbour is cheaper.
func (f *family) search(ctx context.Context, progress func(done float64)) error {
	if err := f.study(ctx); err != nil {
		return err
	}
	fixes, err := f.findFixes(ctx)
	if err != nil {
		return err
	}
	next, all := f.allStarts(nil), setup{}
	for _, fix := range fixes {
		next, all = append(next, f.startsWith(fix, starts[:probes])...), all.with(fix)
	}
	next = append(next, f.startsWith(all, starts[:probes])...)
	for _, model := range f.models {
		fix := setup{"model": model}
		next, fixes = append(next, f.startsWith(fix, starts[:probes])...), append(fixes, fix)
	}
	tried, ranked := map[string]bool{}, f.schedule.ranked()
	for round := range maxRounds {
		progress(float64(round) / maxRounds)
		trials, err := f.try(ctx, f.untried(next, tried))
		if err != nil {
			return err
		} else if f.trials = append(f.trials, trials...); len(trials) == 0 {
			break
		}
		next = nil
		for _, track := range f.tracks(f.trials) {
			best := simplest(track, ranked, drift).setup
			next = slices.Concat(next, f.neighbours(best, fixes), simplifications(simplest(track, ranked, tolerance).setup))
			if !f.thinned() {
				next = append(next, f.neighbours(simplest(track, whole, drift).setup, fixes)...)
			}
			if f.alters(best) {
				next = append(next, f.allStarts(best.fixes())...)
			}
		}
	}
	return nil
}

// untried returns the setups that may be advised and are not yet in tried, and adds them to it.
func (f *family) untried(setups []setup, tried map[string]bool) (fresh []setup) {
	for _, s := range setups {
		if s = f.fit(s); f.allows(s) && !tried[s.String()] {
			fresh, tried[s.String()] = append(fresh, s), true
		}
	}
	return fresh
}

// try replays setups on the sample. It leaves out those that cannot serve all of it.
func (f *family) try(ctx context.Context, setups []setup) ([]*trial, error) {
	trials := make([]*trial, len(setups))
	summaries, err := replayEach(ctx, f.sample, len(setups), func(i int) run.Variant {
		t := &trial{setups[i], &bill{schedule: &f.schedule}}
		trials[i] = t
		return run.Variant{Settings: plan.Text(t.setup), Observe: func(c *run.Call) error {
			if c.Result.Outcome == sim.Replayed {
				t.observe(c)
			}
			return nil
		}}
	})
	var usable []*trial
	for i, s := range summaries {
		if s != nil && trials[i].served == len(f.sampled) {
			usable = append(usable, trials[i])
		}
	}
	return usable, err
}

// findFixes returns the changes to the prompt that explain suggests. One cause
// can hide the next, so it asks again with those made.
func (f *family) findFixes(ctx context.Context) (fixes []setup, err error) {
	const maxAsks = 3
	made := setup{}
	for range maxAsks {
		explainer, suggested := explain.New(explain.Options{}), map[string]bool{}
		var cost billing.Sum
		v := run.Variant{Settings: plan.Text(made), Observe: func(c *run.Call) error {
			if explainer.Explain(c) != nil {
				cost.Add(c.Result.Cost.Input())
			}
			return nil
		}}
		if _, err := replayEach(ctx, f.sample, 1, func(int) run.Variant { return v }); err != nil {
			return nil, err
		}
		stuck := 0.0 // lost to changes that no edit undoes
		for _, finding := range explainer.Report().Findings {
			if len(finding.Fixes) > 0 {
				suggested[plan.Edits(finding.Fixes[0].Edits...).String()] = true
			} else if finding.Cause <= explain.InputChanged {
				stuck += float64(finding.Avoidable)
			}
		}
		known := len(fixes)
		for _, try := range slices.Sorted(maps.Keys(suggested)) {
			fix := f.fit(setupOf(try).fixes().without("model"))
			if f.alters(fix) && !slices.ContainsFunc(fixes, fix.has) {
				fixes, made = append(fixes, fix), made.with(fix)
			}
		}
		if len(fixes) > known {
			continue
		}
		const notable = 0.1
		if stuck > notable*cost.USD() {
			f.notes = append(f.notes, "About "+units.Percent(stuck/cost.USD())+
				" of the input cost comes from changes inside prompts that no edit can undo. Fixing them may save more: see cachecast explain.")
		}
		break
	}
	return fixes, nil
}

// A shape is what the sample shows of a family's prompts and gaps.
type shape struct {
	markable     []string      // the places where a marker could pay
	longestPause time.Duration // between two requests of a conversation
}

func (f *family) study(ctx context.Context) error {
	survey, err := f.sample.Survey(ctx)
	if err != nil {
		return err
	}
	latest, uses := map[prompt.Hash]ttl.Time{}, map[string]int{}
	for _, r := range f.sampled {
		if last, ok := latest[r.Thread]; ok {
			f.longestPause = max(f.longestPause, r.Time.Sub(last))
		} else {
			for p := survey.Longest(r); p != nil && p.Tokens >= catalog.MinimumPrefix; p = p.Parent {
				uses[fixedPlace(r, p)]++
			}
		}
		latest[r.Thread] = r.Time
	}
	delete(uses, "")
	// A place that is spelled out can have a lifetime of its own, and needs no foresight.
	const mostFixed = 2
	fixed := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
	f.markable = append([]string{"leading", "shared"}, fixed[:min(len(fixed), mostFixed)]...)
	if f.followUps {
		f.markable = append(f.markable, "user")
	}
	if f.toolResults {
		f.markable = append(f.markable, "tool_results")
	}
	return nil
}

// fixedPlace spells the end of a shared prefix as a place for breakpoints, or
// returns "" if that is "leading" or cannot have a marker.
func fixedPlace(r *prompt.Request, p *edit.Prefix) string {
	const chance = 32 // tokens that texts may agree on by accident
	item := int(p.End.Item)
	switch {
	case item < 0 || r.Trace.BlockTokens > 0:
		return ""
	case p.End.Block == 0 && p.End.Offset > 0 && p.End.Offset < chance:
		item--
	case p.End.Offset > 0 || int(p.End.Block) < len(r.Input[item].Blocks)-1:
		return fmt.Sprint("tokens:", p.Tokens)
	}
	if leading := slices.IndexFunc(r.Input, func(it *prompt.Item) bool { return !it.Role.Instructs() }); item < 0 || item == leading-1 {
		return ""
	}
	return fmt.Sprint("message:", item+1)
}

// finalists returns the setups to replay on the whole log: those that are
// cheapest on one part of the sample, and the simpler ones that come close.
func (f *family) finalists(ranked part, cheapest int) []setup {
	var setups []setup
	for _, track := range f.tracks(f.trials) {
		track = slices.Clone(track)
		for n := 0; n < cheapest && len(track) > 0; n++ {
			t := simplest(track, ranked, drift)
			setups = append(setups, t.setup, simplest(track, ranked, tolerance).setup)
			track = slices.DeleteFunc(track, func(other *trial) bool { return other.spells == t.spells })
		}
	}
	if best := simplest(f.trials, ranked, tolerance).setup; f.thinned() {
		// A thinner stream has fewer bursts and spills less, so these cannot be judged on it.
		setups = slices.Concat(setups, f.keyings(best), []setup{best.without("keep_alive"), best.with(setupOf("ttl=30m"))})
		if f.bursts {
			setups = append(setups, best.with(setupOf("prewarm")))
		}
	}
	return setups
}

// shortlist returns the finalists. On a short log the held-out requests can
// outweigh the ranking, so the best with them is one too, but is not confirmed by them.
func (f *family) shortlist() []setup {
	const ofThinned, ofWhole = 2, 5
	listed := map[string]bool{"": true}
	if f.thinned() {
		return f.untried(f.finalists(f.schedule.ranked(), ofThinned), listed)
	}
	setups := f.untried(f.finalists(f.schedule.ranked(), ofWhole), listed)
	f.hindsight = f.untried(f.finalists(whole, 1), listed)
	return append(setups, f.hindsight...)
}

// noteResponses says what a Chat family would cost with the options that only the
// Responses API has, where they beat its best setup without added requests.
func (f *family) noteResponses(ctx context.Context) error {
	if !f.chat || !f.timed || !f.prompts || !f.usualModel.Cache.Breakpoints {
		return nil
	}
	// The engine takes a marker's own 12h on Chat, and the prewarm edit sends a real
	// request there. Both are billed for input as on Responses.
	options := []struct {
		name, instead string
		setups        []string
	}{
		{"A 12h lifetime", "", []string{
			"mode=explicit,breakpoints=shared@12h", "mode=implicit,breakpoints=shared@12h", "mode=implicit,breakpoints=shared@12h+last@12h",
		}},
		{"A prewarm ahead of each burst", " A real request with max_completion_tokens of 1 warms the cache too.", []string{
			"mode=explicit,breakpoints=shared,prewarm", "mode=implicit,breakpoints=shared,prewarm",
		}},
	}
	best := simplest(slices.DeleteFunc(f.tracks(f.trials)[0], func(t *trial) bool { return t.warming > 0 }), whole, 0)
	for _, option := range options {
		trials, err := f.try(ctx, f.startsWith(nil, option.setups))
		if err != nil {
			return err
		}
		if t := simplest(append(trials, best), whole, 0); t.saves(best.bill, whole) > tolerance*best.input.USD() {
			cost := t.input.USD() * f.today.input.USD() / f.trials[0].input.USD() // from the sample to the log
			f.notes = append(f.notes, fmt.Sprintf("%s would bring the input cost to about %s, but it needs the Responses API, not Chat Completions.%s",
				option.name, units.USD(cost), option.instead))
		}
	}
	return nil
}
