package advise

import (
	"math/bits"
	"slices"
	"time"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

var (
	implicit, explicit = edit.Mode(false), edit.Mode(true)
	shortTTL, longTTL  = edit.TTL(ttl.Short), edit.TTL(ttl.Long)
	longRetention      = edit.Retention(prompt.Extended)
	leading, shared    = edit.Rule{At: edit.AtLeading}, edit.Rule{At: edit.AtShared}
)

func lasting(r edit.Rule, lifetime ttl.TTL) edit.Rule {
	r.TTL = lifetime
	return r
}

// caching returns s with all its cache options set.
func (f *family) caching(s setup, mode, lifetime edit.Edit, rules ...edit.Rule) setup {
	if f.instructions && len(rules) > 0 && !f.modelUnder(s).Cache.LateInstructions {
		s = s.With(edit.Instructions()) // only a message can carry a marker
	}
	return marking(s.With(mode, lifetime), rules...)
}

// probes returns a few setups that are enough to judge some fixes.
func (f *family) probes(fixes setup) []setup {
	return []setup{
		fixes, f.caching(fixes, implicit, shortTTL), f.caching(fixes, implicit, shortTTL, shared),
		f.caching(fixes, explicit, shortTTL, shared), f.caching(fixes, explicit, shortTTL, lasting(shared, ttl.Long)),
	}
}

// starts returns whole setups to search from, since options pay in combination, as
// explicit mode does only with a marker.
func (f *family) starts(fixes setup) []setup {
	setups := append(f.probes(fixes), fixes.With(longRetention), marking(fixes.With(explicit)), f.caching(fixes, implicit, longTTL),
		f.caching(fixes, explicit, shortTTL, leading), f.caching(fixes, explicit, shortTTL, lasting(leading, ttl.Long)))
	for _, place := range []edit.Rule{leading, shared} {
		setups = append(setups, f.caching(fixes, implicit, longTTL, place), f.caching(fixes, implicit, shortTTL, lasting(place, ttl.Long)))
	}
	// Added requests and other keys pay only where something is cached, so they start
	// from these even if no caching is cheapest so far.
	for _, mode := range []edit.Edit{implicit, explicit} {
		s := f.caching(fixes, mode, shortTTL, shared)
		setups = slices.Concat(setups, f.warmings(s), f.keyings(s))
	}
	return setups
}

// warmings returns s with each kind of added request, and with every limit to the kind that it has.
func (f *family) warmings(s setup) (setups []setup) {
	const hour = time.Hour
	if f.races {
		setups = append(setups, s.With(edit.Prewarm()))
	}
	every := f.touchEvery(s)
	add := func(target edit.Target, longestIdle time.Duration, first ...time.Duration) {
		limits := []time.Duration{hour / 2, hour, 2 * hour, 3 * hour, 4 * hour, 6 * hour, 8 * hour, 16 * hour, 3 * units.Day}
		if !slices.ContainsFunc(limits, func(limit time.Duration) bool { return s.Has(edit.KeepAlive(every, limit, target)) }) {
			limits = first
		}
		for _, limit := range limits {
			if f.expires && limit >= every && longestIdle > every {
				setups = append(setups, s.With(edit.KeepAlive(every, limit, target)))
			}
		}
	}
	add(edit.SharedPrefixes, f.schedule.last.Sub(f.schedule.first), 4*hour, 16*hour)
	add(edit.Conversations, f.longestPause, hour, 4*hour)
	return setups
}

// keyings returns s with each other way to set cache keys.
func (f *family) keyings(s setup) (setups []setup) {
	if f.keyed {
		setups = append(setups, s.With(edit.NoKey()))
	}
	if f.machines > 1 {
		shards := 1 << bits.Len(uint(f.machines-1)) // a round number, and at least one a machine
		setups = append(setups, s.With(edit.KeyByConversation()), s.With(edit.KeyShards(shards)), s.With(edit.KeyShards(4*shards)))
	}
	return setups
}

// simplifications returns s without each of its edits and markers.
func simplifications(s setup) (setups []setup) {
	for _, drop := range s {
		setups = append(setups, s.Without(drop.Is))
	}
	for _, r := range s.Rules() {
		fewer := marking(s, rulesBut(s, r)...)
		setups = append(setups, fewer, alsoMarking(fewer, lasting(leading, r.TTL)))
	}
	return setups
}

// neighbours returns the setups that differ from s in one thing.
func (f *search) neighbours(s setup, fixes []setup) []setup {
	setups := slices.Concat(simplifications(s), f.warmings(s), f.keyings(s))
	for _, option := range setup(f.advisor.keeps).Without(content.By) {
		setups = append(setups, s.With(option))
	}
	if s.Alters(edit.Requests) { // a longer lifetime may do the same
		setups = append(setups, s.Without(edit.Requests.By).With(longTTL, longRetention))
	}
	places := []edit.Rule{leading, shared}
	if f.followUps {
		places = append(places, edit.Rule{At: edit.AtUser})
	}
	if f.toolResults {
		places = append(places, edit.Rule{At: edit.AtToolResults})
	}
	other := ttl.Long
	if s.Has(longTTL) || f.first.TTL == ttl.Long && !s.Has(shortTTL) {
		other = ttl.Short
	}
	for _, place := range append(places, s.Rules()...) {
		setups = append(setups, alsoMarking(s, lasting(place, ttl.Unset)), alsoMarking(s, lasting(place, other)))
	}
	for _, fix := range fixes {
		setups = append(setups, s.With(fix...))
	}
	return setups
}

// withFixedPlaces returns a trial's setup with the markers that "shared" placed most
// often at fixed places instead. Those need no knowledge of which texts will recur.
func withFixedPlaces(t *trial) (setups []setup) {
	const most = 2
	rules := t.setup.Rules()
	lifetime := rules[slices.IndexFunc(rules, func(r edit.Rule) bool { return r.At == edit.AtShared })].TTL
	s := marking(t.setup, rulesBut(t.setup, shared)...)
	places := t.places.Ranked(func(uses *int) float64 { return float64(*uses) })
	for _, place := range places[:min(len(places), most)] {
		s = alsoMarking(s, lasting(place.Key, lifetime))
		setups = append(setups, s)
	}
	return setups
}
