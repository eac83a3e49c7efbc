package scenarios

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/textfile"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/summary"
)

// savedName is what assertions call a Regression's summary.
const savedName = "saved"

// A Regression fails a baseline whose input cost for each request is higher than
// a saved summary's, on the same model and route. More traffic or new traffic
// does not. Assertions can read that summary as the variant "saved".
type Regression struct {
	Saved *summary.Summary
	// Tolerance is how much higher each cost may be, as a share of its saved value.
	Tolerance float64

	older *olderSummary // or nil
}

// LoadRegression reads a summary that `cachecast replay --format json` wrote. One
// from a release that totalled the blind forecast is given its logged bill.
func LoadRegression(path string, tolerance float64) (*Regression, error) {
	if !(0 <= tolerance && tolerance < 1) {
		return nil, fmt.Errorf("the tolerance is %s%%; want at least 0 and under 100%%, such as 1%%", number(100*tolerance))
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	const want = "want the output of cachecast replay --format json"
	var saved savedFile
	switch err := json.UnmarshalRead(textfile.Reader(f), &saved); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%s: the file is empty or cut short; %s", path, want)
	case err != nil:
		return nil, fmt.Errorf("%s: %w; %s", path, err, want)
	case saved.Schema > summary.Schema:
		return nil, fmt.Errorf("%s: its schema is %d; want %d, or a newer cachecast", path, saved.Schema, summary.Schema)
	case saved.Schema < 1 || saved.Requests.Replayed < 1 || saved.Tokens.Input < 1:
		return nil, fmt.Errorf("%s: this is not a summary of any requests; %s", path, want)
	}
	if len(saved.Routes) > 0 {
		return &Regression{Saved: &saved.Summary, Tolerance: tolerance}, nil
	}
	older := newOlderSummary(&saved)
	return &Regression{Saved: older.billed(), Tolerance: tolerance, older: older}, nil
}

// savedFor returns the saved summary to set beside a run: an older one stays blind if the run is.
func (r *Regression) savedFor(now *summary.Summary) *summary.Summary {
	if r.older != nil && r.Saved.Logged.Followed && now != nil && !now.Logged.Followed {
		return &r.older.blind
	}
	return r.Saved
}

// A comparison is some traffic, as it is now and as it was saved.
type comparison struct{ now, saved summary.Route }

// check judges each route that both summaries have, and has a note on the others.
func (r *Regression) check(now *summary.Summary, settings replay.Settings) (checks []Check, notes []string, err error) {
	if now == nil {
		return nil, nil, errors.New("the baseline was not replayed")
	}
	if err := now.Err(); err != nil {
		return nil, nil, err
	}
	pairs, added, gone := matchRoutes(now.Routes, r.Saved.Routes)
	switch {
	case len(r.Saved.Routes) == 0:
		alike := *now
		alike.Routes = nil // so that both count their requests in the same way
		saved := r.savedFor(now).Whole()
		notes = append(notes, "The saved summary has no routes, so the traffic was compared as a whole. "+
			"Save it again to compare like with like, under today's rules.")
		if r.older != nil && r.older.leadingWriteSaves > 0 && !r.savedFor(now).Logged.Followed && hasLeadingWrite(settings) {
			// Or a rise could hide behind the fall that the rule brings.
			saved.InputUSD -= r.older.leadingWriteSaves
			notes = append(notes, fmt.Sprintf("Its input cost was lowered from %s to %s, by its own estimate for a rule that now holds: "+
				"implicit mode also writes the leading developer block.", units.USD(r.older.blind.Cost.Input), units.USD(saved.InputUSD)))
		}
		pairs = []comparison{{alike.Whole(), saved}}
	case len(pairs) == 0:
		pairs = []comparison{{now.Whole(), r.Saved.Whole()}}
		notes = append(notes, "No model is in both runs, so the traffic was compared as a whole.")
	default:
		notes = slices.Concat(routesNote("New traffic, not judged", added), routesNote("No longer sent", gone))
	}
	for _, pair := range pairs {
		checks = append(checks, r.judge(pair))
	}
	return checks, notes, nil
}

func (r *Regression) judge(c comparison) Check {
	now, saved := float64(c.now.InputPerRequest()), float64(c.saved.InputPerRequest())
	check := Check{
		Assertion: fmt.Sprintf("input cost a request <= saved + %s%%", number(100*r.Tolerance)),
		Passed:    roundOff(now) <= roundOff((1+r.Tolerance)*saved),
		Actual:    fmt.Sprintf("%s, was %s", units.USD(now), units.USD(saved)),
		Values:    map[string]any{run.Baseline + "." + inputPerRequest: now, savedName + "." + inputPerRequest: saved},
	}
	if saved > 0 {
		check.Actual += fmt.Sprintf(" (%+.1f%%)", 100*roundOff(now/saved-1)+0) // adding 0 drops the sign of -0
	}
	if c.now.Model != "" {
		check.Assertion = routeName(c.now) + ": " + check.Assertion
	}
	return check
}

// matchRoutes pairs routes by model and label. A model whose labels have all
// changed is paired as a whole.
func matchRoutes(now, saved []summary.Route) (pairs []comparison, added, gone []summary.Route) {
	gone = slices.Clone(saved)
	for _, route := range now {
		like := func(other summary.Route) bool { return other.Model == route.Model && other.Label == route.Label }
		if i := slices.IndexFunc(gone, like); i >= 0 {
			pairs, gone = append(pairs, comparison{route, gone[i]}), slices.Delete(gone, i, i+1)
		} else {
			added = append(added, route)
		}
	}
	for _, route := range slices.Clone(added) {
		sameModel := func(other summary.Route) bool { return other.Model == route.Model }
		if slices.ContainsFunc(gone, sameModel) && !slices.ContainsFunc(pairs, func(c comparison) bool { return sameModel(c.now) }) {
			pairs = append(pairs, comparison{modelTotal(added, route.Model), modelTotal(gone, route.Model)})
			added, gone = slices.DeleteFunc(added, sameModel), slices.DeleteFunc(gone, sameModel)
		}
	}
	return pairs, added, gone
}

func modelTotal(routes []summary.Route, model string) summary.Route {
	total := summary.Route{Model: model}
	for _, route := range routes {
		if route.Model == model {
			total.Served, total.InputUSD = total.Served+route.Served, total.InputUSD+route.InputUSD
		}
	}
	return total
}

func routeName(r summary.Route) string {
	if r.Label == "" {
		return r.Model
	}
	return fmt.Sprintf("%s, route %.80s", r.Model, r.Label)
}

// routesNote returns a note on the most expensive of some routes, if there are any.
func routesNote(opening string, routes []summary.Route) []string {
	const listed = 3
	slices.SortStableFunc(routes, func(a, b summary.Route) int { return cmp.Compare(b.InputUSD, a.InputUSD) })
	var parts []string
	for _, r := range routes[:min(len(routes), listed)] {
		parts = append(parts, fmt.Sprintf("%s, %s at %s of input each",
			routeName(r), units.Plural(r.Served, "request"), units.USD(r.InputPerRequest())))
	}
	if len(routes) > listed {
		parts = append(parts, "and "+units.Count(len(routes)-listed)+" more")
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{opening + ": " + strings.Join(parts, "; ") + "."}
}
