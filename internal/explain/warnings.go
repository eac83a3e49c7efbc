package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

const (
	maxWatched    = 20_000 // values of models, keys, organizations and labels
	maxWarnings   = 5      // of each kind
	leastRequests = 5      // fewer say nothing: a first write always loses money
	healthyRatio  = 0.5
)

// The kinds of warning.
const (
	// CachingLoses is traffic that would be cheaper with no caching.
	CachingLoses = "caching_loses"
	// Rewriting is traffic that keeps changing its prefix while the whole looks healthy.
	Rewriting = "rewriting"
)

// A Warning points at traffic that the overall figures hide.
type Warning struct {
	Kind string `json:"kind"`
	// Field and Value name the traffic, and are "" for all of it.
	Field    string  `json:"field"`
	Value    string  `json:"value"`
	Requests int     `json:"requests"`
	HitRatio float64 `json:"hit_ratio"`
	// USD is the loss against no caching, or the avoidable cost of the changes.
	USD  summary.USD `json:"usd"`
	Text string      `json:"text"`
}

// A watch totals the traffic under each value of its fields, and all of it
// under the zero Label.
type watch map[prompt.Label]*watched

type watched struct {
	totals    totals.Totals
	changes   int // requests that a change spoiled
	avoidable billing.Sum
	countOnly int // requests whose messages are not in the log
	// left counts the requests whose conversation went on from them without this label.
	left int
}

// marksRequests reports whether a label, such as event=effort or turn=1, marks requests within
// conversations rather than a client. What those write, requests outside the group read.
func (g *watched) marksRequests(requests int) bool { return 2*g.left >= requests }

func (w watch) add(s *search, e *Explanation) {
	c := s.call
	var invalidated billing.Amount
	for i := range e.Causes {
		if cause := e.Causes[i].Cause; cause.changed() || cause == PrefixBroken {
			invalidated += e.Causes[i].Avoidable
		}
	}
	addTo := func(name, value string) {
		key := prompt.Label{Name: name, Value: value}
		if w[key] == nil && len(w) < maxWatched && (value != "" || name == "") {
			w[key] = new(watched)
		}
		if group := w[key]; group != nil {
			group.totals.Add(c.Result)
			group.avoidable.Add(invalidated)
			group.changes += int(min(1, invalidated))
			if s.now.detail != prompt.Messages {
				group.countOnly++
			}
		}
	}
	addTo("", "")
	addTo("model", c.Result.Model.Name)
	addTo("key", c.Request.Options.Key)
	addTo("organization", c.Request.Options.Organization)
	for _, label := range c.Request.Labels {
		addTo(label.Name, label.Value)
	}
	if earlier := s.nearest; earlier != nil && earlier.content != nil && earlier.thread == s.now.thread {
		for _, label := range earlier.labels {
			if !slices.Contains(c.Request.Labels, label) && w[label] != nil {
				w[label].left++
			}
		}
	}
}

func (w watch) warnings() []Warning {
	var losing, rewriting []Warning
	if len(w) == 0 {
		return []Warning{}
	}
	all := w[prompt.Label{}].totals.Figures()
	for key, group := range w {
		f := group.totals.Figures()
		warning := Warning{Field: key.Name, Value: key.Value, Requests: f.Requests.Replayed, HitRatio: f.HitRatio}
		name := key.Name + "=" + key.Value
		if key.Name == "" && warning.Requests > 1 {
			name = "This traffic"
		} else if warning.Requests < leastRequests || warning.Requests == all.Requests.Replayed || group.marksRequests(warning.Requests) {
			continue
		}
		if loss := -f.Cost.Saving(); loss > 0 && (key.Name == "" || all.Cost.Saving() >= 0) {
			warning.Kind, warning.USD = CachingLoses, loss
			advice := "Fix its causes, or turn caching off with explicit mode and no breakpoint."
			if group.countOnly > 0 { // explicit mode cannot be replayed on such requests
				advice = "Fix its causes. To test other cache settings, record its calls with cachecast serve --upstream."
			}
			warning.Text = fmt.Sprintf("%s costs %s more with caching than with none (%s, hit ratio %s). %s",
				name, units.USD(warning.USD), units.Plural(warning.Requests, "request"), units.Percent(f.HitRatio), advice)
			losing = append(losing, warning)
		}
		if all.HitRatio >= healthyRatio && f.HitRatio < all.HitRatio*3/4 && 3*group.changes >= warning.Requests {
			warning.Kind, warning.USD = Rewriting, summary.USD(group.avoidable.USD())
			warning.Text = fmt.Sprintf("%s keeps rewriting its prefix: %s of %s changed it, for %s. "+
				"Its hit ratio is %s against %s overall.",
				name, units.Count(group.changes), units.Plural(warning.Requests, "request"), units.USD(warning.USD),
				units.Percent(f.HitRatio), units.Percent(all.HitRatio))
			rewriting = append(rewriting, warning)
		}
	}
	return append(append([]Warning{}, worst(losing)...), worst(rewriting)...)
}

// worst returns the most expensive warnings, without those that name the same requests twice.
func worst(warnings []Warning) []Warning {
	slices.SortFunc(warnings, func(a, b Warning) int {
		return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Value, b.Value))
	})
	warnings = slices.CompactFunc(warnings, func(a, b Warning) bool {
		return a.Field != b.Field && a.USD == b.USD && a.Requests == b.Requests
	})
	return warnings[:min(len(warnings), maxWarnings)]
}

// requests returns how many requests had a label, or 0 if it was not watched.
func (w watch) requests(label prompt.Label) int {
	if w[label] == nil {
		return 0
	}
	return w[label].totals.Figures().Requests.Replayed
}
