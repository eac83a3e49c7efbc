package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
)

// This file joins the fixes of causes that hide one another into one --try.

// Fix returns what to change, and the value of --try that tests it, or "".
func (r *Reason) Fix() (advice, try string) {
	f := causes[r.Cause].fix(r)
	if !r.later.hasPrompt() && needsPrompt(f.try) {
		return f.advice, ""
	}
	return f.advice, f.try
}

// needsPrompt reports whether a try edits what a log without prompts lacks.
func needsPrompt(try string) bool {
	return slices.ContainsFunc([]string{"breakpoints=", "pad", "effort=", "tools=", "instructions="}, func(edit string) bool {
		return strings.HasPrefix(try, edit)
	})
}

// joinTries returns one try with the settings of all. Of two values, the later wins.
func joinTries(tries ...string) string {
	all := plan.Text{}
	for _, try := range tries {
		v, _ := run.ParseVariant(try) // an empty try has no settings
		all = all.With(v.Settings)
	}
	return all.String()
}

// Try returns the value of --try that tests the fixes of all of a request's
// causes, or "".
func (e *Explanation) Try() string {
	var tries []string
	for i := range e.Causes {
		if r := &e.Causes[i]; r.Avoidable > 0 || r.Tokens == 0 && slices.ContainsFunc(tries, func(t string) bool { return t != "" }) {
			_, try := r.Fix()
			tries = append(tries, try)
		}
	}
	return joinTries(tries...)
}

// A hidden is a cause that would still spoil some of a finding's avoidable cost.
type hidden struct {
	example   Reason
	avoidable billing.Sum
}

// addHidden notes the causes that hide behind a reason in its request.
func (f *finding) addHidden(r *Reason, all []Reason) {
	for i := 0; i < len(all) && r.Avoidable > 0; i++ {
		if all[i].Tokens > 0 || all[i].Cause == BelowMinimum && r.Cause == InstructionsUncached {
			continue
		}
		at := slices.IndexFunc(f.behind, func(h hidden) bool { return h.example.Cause == all[i].Cause })
		if at < 0 {
			at, f.behind = len(f.behind), append(f.behind, hidden{example: all[i]})
		}
		f.behind[at].avoidable.Add(r.Avoidable)
	}
}

// plan returns the try that tests a finding's fix, and its caveats.
func (f *finding) plan(all *findings) (try string, caveats []string) {
	// A longer life and prewarming have a price, so they must mend most of it.
	const leastShare, leastPricedShare = 0.05, 0.5
	_, try = f.example.Fix()
	slices.SortFunc(f.behind, func(a, b hidden) int { return mendingOrder(a.example.Cause) - mendingOrder(b.example.Cause) })
	for i := range f.behind {
		h := &f.behind[i]
		share := h.avoidable.USD() / f.avoidable.USD()
		if share < leastShare {
			continue
		}
		// Another model has other fixes, and only a shared prefix is cheap to keep warm.
		joins := !h.example.Cause.timed() || share >= leastPricedShare && h.example.leading && h.example.later.hasPrompt()
		advice, more := h.example.Fix()
		caveat := fmt.Sprintf("%s of it would then be lost to %s. %s", units.Percent(share), h.example.Cause, advice)
		if try != "" && more != "" && joins && f.example.Cause != ModelChanged {
			try, caveat = joinTries(try, more), caveat+" The command tries that too."
		}
		caveats = append(caveats, caveat)
	}
	busy := float64(f.requests) > catalog.SpillRate*max(1, f.ended.Sub(f.began).Minutes())
	if busy && f.example.Cause != Spilled && try != "" {
		caveats = append(caveats, fmt.Sprintf("Above %d requests a minute a prefix is written on several machines, so expect to save less.", catalog.SpillRate))
	}
	// Either of these costs about as much as writing all new content once more.
	keepsAll := strings.HasPrefix(try, "ttl=12h") || strings.HasPrefix(try, "keep_alive=") && !f.example.leading
	if keepsAll && all.byCause[Expired].avoidable.USD() < all.byCause[FirstSeen].cost.USD() {
		caveats = append(caveats, "Too little comes back for that to pay on all of this traffic. Limit it with only=, or run cachecast advise.")
	}
	return try, caveats
}

// timed reports whether a cause comes from when a request arrived.
func (c Cause) timed() bool { return c == Expired || c == InFlight }

// mendingOrder puts timed causes last, since a lifetime refines a breakpoint.
func mendingOrder(c Cause) int {
	if c.timed() {
		return int(c + causeCount)
	}
	return int(c)
}
