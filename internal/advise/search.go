package advise

import (
	"cmp"
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

const (
	// tolerance is how much more than the best a simpler setup may cost, as a share of
	// the best one's input cost.
	tolerance = 0.01
	// leastGain is the smallest share that the search follows.
	leastGain = 0.001
	maxRounds = 6
)

// simplest returns the trial that takes the least effort, of those near the cheapest.
func simplest(trials []*trial, p periodSet, near summary.USD) *trial {
	byCost := func(a, b *trial) int { return cmp.Compare(a.cost(p), b.cost(p)) }
	best := slices.MinFunc(trials, byCost)
	limit := best.cost(p) * (1 + near*best.input()/max(best.cost(always), 1e-12))
	nearby := keep(trials, func(t *trial) bool { return t.cost(p) <= limit })
	return slices.MinFunc(nearby, func(a, b *trial) int { return cmp.Or(effort(a.setup)-effort(b.setup), byCost(a, b)) })
}

func keep[S ~[]T, T any](all S, wanted func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !wanted(one) })
}

// advisable returns the trials that an application could follow, and that need no more than is allowed.
func (f *family) advisable(trials []*trial, allowed requirement) []*trial {
	return keep(trials, func(t *trial) bool { return t.practical() && f.requires(t.setup)&^allowed == 0 })
}

// tracks returns the advisable trials that leave content alone, and then all the advisable ones.
func (f *family) tracks(trials []*trial, allowed requirement) [2][]*trial {
	trials = f.advisable(trials, allowed)
	return [2][]*trial{keep(trials, func(t *trial) bool { return !f.altersContent(t.setup) }), trials}
}

// A search finds one family's finalists, on its sample.
type search struct {
	*family
	advisor *advisor
	log     *run.Log
	runner  *run.Trials[*bill]
	tried   map[string]bool
}

// search climbs from the best of the starting setups until no neighbour is cheaper.
func (a *advisor) search(ctx context.Context, f *family) error {
	sample, err := a.sampleOf(ctx, f)
	if err != nil {
		return err
	}
	runner := run.NewTrials(sample, func(c plan.Change) *bill { return newBill(&f.schedule, c) })
	s := &search{f, a, sample, runner, map[string]bool{}}
	// explain cannot see what another model or another spread over machines would lose.
	unknown := f.machines > 1 || len(a.Models) > 0
	f.expires, f.races = unknown || f.writes12h, unknown || f.bursts
	fixes, all, err := s.findFixes(ctx)
	if err != nil {
		return err
	}
	next := slices.Concat(f.starts(setup{}), f.probes(all), f.keyings(f.caching(all, implicit, shortTTL, shared)))
	for _, m := range a.Models {
		fixes, next = append(fixes, setup{edit.ToModel(m)}), append(next, f.probes(all.With(edit.ToModel(m)))...)
	}
	for _, fix := range fixes {
		next = append(next, fix, all.With(fix...), f.caching(fix, explicit, shortTTL, shared))
	}
	for round := range maxRounds {
		known := len(f.trials)
		if err := s.try(ctx, next); err != nil {
			return err
		}
		if len(f.trials) == known {
			break
		}
		next = s.next(fixes, round == 0)
	}
	s.shortlist()
	return nil
}

// next returns the setups near the best so far. With restart, it adds the starting ones with the best fixes.
func (s *search) next(fixes []setup, restart bool) (setups []setup) {
	ranked := s.schedule.ranked()
	for _, track := range s.tracks(s.trials, s.advisor.allowed) {
		best := simplest(track, ranked, leastGain)
		setups = slices.Concat(setups, s.neighbours(best.setup, fixes), simplifications(simplest(track, ranked, tolerance).setup))
		if !s.partial() {
			setups = append(setups, s.neighbours(simplest(track, always, leastGain).setup, fixes)...)
		}
		if restart && s.altersContent(best.setup) {
			setups = append(setups, s.starts(keep(best.setup, content.By))...)
		}
	}
	return setups
}

// try replays some setups, and then those that look good again with their markers at fixed places.
func (s *search) try(ctx context.Context, setups []setup) error {
	const promising = 1.25 // times the cost of the best
	known := len(s.trials)
	if err := s.replay(ctx, setups); err != nil {
		return err
	}
	var fixed []setup
	tracks := s.tracks(s.trials, s.advisor.allowed)
	for _, t := range s.trials[known:] {
		track := tracks[0]
		if s.altersContent(t.setup) {
			track = tracks[1]
		}
		if marks(t.setup, edit.AtShared) && t.cost(always) < promising*simplest(track, always, 0).cost(always) {
			fixed = append(fixed, withFixedPlaces(t)...)
		}
	}
	return s.replay(ctx, fixed)
}

// replay adds the trials of the setups that are new, and that serve the whole sample.
func (s *search) replay(ctx context.Context, setups []setup) error {
	setups = s.unseen(keep(setups, func(one setup) bool { return s.expires || !asksLong(one) }), s.tried)
	changes := make([]plan.Change, len(setups))
	for i, one := range setups {
		changes[i] = plan.Edits(one...)
	}
	results, err := s.runner.Run(ctx, changes...)
	for i, result := range results {
		if result.Err == nil && (len(s.trials) == 0 || result.Observer.served == s.trials[0].served) {
			s.trials = append(s.trials, &trial{setups[i], result.Observer})
		}
	}
	return err
}

// unseen fits some setups to the family, returns those that are not yet listed, and lists them.
func (f *family) unseen(setups []setup, listed map[string]bool) (fresh []setup) {
	for _, s := range setups {
		s = f.fit(s)
		if name := s.Key(); !listed[name] {
			fresh, listed[name] = append(fresh, s), true
		}
	}
	return fresh
}

// shortlist picks the setups to replay on the whole log.
func (s *search) shortlist() {
	listed, ranked := map[string]bool{"": true}, s.schedule.ranked()
	if !s.partial() {
		// On a short log the held-out requests can outweigh the ranking.
		s.finalists = s.unseen(s.cheapest(ranked, 4), listed)
		s.unconfirmed = s.unseen(s.cheapest(always, 1), listed)
		s.finalists = append(s.finalists, s.unconfirmed...)
		return
	}
	// A thinner stream has fewer bursts and spills less, so these cannot be judged on it.
	best := simplest(s.advisable(s.trials, s.advisor.allowed), ranked, tolerance).setup
	others := append(s.keyings(best), best.Without(edit.Requests.By), best.With(shortTTL))
	if s.bursts {
		others = append(others, best.With(edit.Prewarm()))
	}
	others = keep(others, func(one setup) bool { return s.requires(one)&^s.advisor.allowed == 0 })
	s.finalists = s.unseen(append(s.cheapest(ranked, 2), others...), listed)
}

// cheapest returns each track's n cheapest setups that beat today's, and the simpler ones that come close.
func (s *search) cheapest(p periodSet, n int) (setups []setup) {
	for _, track := range s.tracks(s.trials, s.advisor.allowed) {
		track = keep(track, func(t *trial) bool { return t.saves(s.trials[0].bill, p) > 0 })
		for i := 0; i < n && len(track) > 0; i++ {
			best := simplest(track, p, leastGain)
			setups = append(setups, best.setup, simplest(track, p, tolerance).setup)
			track = keep(track, func(t *trial) bool { return t.periods != best.periods })
		}
	}
	return setups
}
