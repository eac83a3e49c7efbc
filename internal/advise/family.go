package advise

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

var (
	modelField, apiField = builtIn("model"), builtIn("api")
	// An application's prompt is known by how it begins or, if something varies at the
	// top, by how its system prompt ends.
	appFields = [...]field.Field{builtIn("prefix"), builtIn("ending")}
)

func builtIn(name string) field.Field {
	f, _ := field.Parse(name) // only an empty name fails
	return f
}

type classKey struct{ model, api string }

func classOf(r *prompt.Request, models *catalog.Catalog) classKey {
	s := field.Subject{Request: r}
	s.Model, _ = models.Find(r.Options.Model)
	return classKey{modelField.Value(s), apiField.Value(s)}
}

// A class is the requests, as logged, to one model through one API. The same options
// are open to all of them.
type class struct {
	key        classKey
	conditions []string // that tell it from the rest of the log
	traits
	schedule schedule
	sample

	// apps are the values of appField that its largest applications have. Its requests
	// are in one group for each, and in a last for the rest. Groups are numbered
	// through all classes.
	appField   field.Field
	apps       []string
	firstGroup int
}

// findApps tells applications apart by whichever field covers more of the sample's
// cost, or else takes fewer values to do so.
func (c *class) findApps() {
	const most, leastShare = 6, 0.04
	type size struct {
		cost          float64
		conversations int
	}
	best := 0.0
	for i, f := range appFields {
		var sizes totals.Groups[string, size]
		all := 0.0
		for _, r := range c.requests {
			s := sizes.At(r.app[i])
			s.cost, all = s.cost+r.cost, all+r.cost
			if r.FirstTurn {
				s.conversations++
			}
		}
		var apps []string
		score := 0.0
		for _, g := range sizes.Ranked(func(s *size) float64 { return s.cost }) {
			if g.Key != "" && g.Total.conversations > 1 && g.Total.cost > leastShare*all && len(apps) < most {
				apps, score = append(apps, g.Key), score+g.Total.cost-leastShare*all
			}
		}
		if score > best {
			best, c.appField, c.apps = score, f, apps
			for n := range c.requests {
				c.requests[n].group = c.groupOf(c.requests[n].app[i])
			}
		}
	}
}

// groupOf returns the group of a value of appField, counted within the class.
func (c *class) groupOf(value string) int {
	if i := slices.Index(c.apps, value); i >= 0 {
		return i
	}
	return len(c.apps)
}

// A family is some groups of one class, and the setups that are chosen for them.
type family struct {
	*class
	groups []int // counted within the class, in order

	longestPause time.Duration // between two requests of a conversation
	// expires says that some entry lapses before it is needed again, and races that some request
	// comes before a write can be read, or that they might. If not, no longer life or prewarm can pay.
	expires, races bool
	trials         []*trial // on the sample; the first is today's setup
	finalists      []setup
	unconfirmed    []setup // the finalists that only the held-out requests made so

	// chosen holds the setup of each stage: none for today, the best that leaves
	// content alone, and a better one that does not. An empty one keeps the one before.
	chosen [stages]setup
	notes  []summary.Note
}

const stages = 3

// at returns the family's setup at a stage.
func (f *family) at(stage int) setup {
	if stage > 0 && len(f.chosen[stage]) == 0 {
		return f.at(stage - 1)
	}
	return f.chosen[stage]
}

// only returns the filter that selects the family's requests.
func (f *family) only() edit.Only {
	hasRest := slices.Contains(f.groups, len(f.apps))
	var values []string
	for i, value := range f.apps {
		if slices.Contains(f.groups, i) != hasRest {
			values = append(values, value)
		}
	}
	conditions := slices.Clone(f.conditions)
	if len(values) > 0 && hasRest {
		conditions = append(conditions, f.appField.Name+"!="+strings.Join(values, "|"))
	} else if len(values) > 0 {
		conditions = append(conditions, f.appField.Name+"="+strings.Join(values, "|"))
	}
	only, _ := edit.ParseOnly(conditions, f.config.Catalog) // each names a built-in field
	return only
}

// groupLabel holds the number of a request's group. Requests that an edit adds
// inherit it, and no log can have it, since a filter's field ends at "=".
const groupLabel = "=group"

// groupOf returns the group of a call, if it is in the totals.
func groupOf(c *run.Call) (int, bool) {
	group, err := strconv.Atoi(c.Request.Label(groupLabel))
	return group, err == nil && c.Counted && c.Result.Outcome == sim.Replayed
}

// labelGroup gives a request its group's label.
func (a *advisor) labelGroup(r *prompt.Request) {
	c := a.byKey.Find(classOf(r, a.plan.Engine.Catalog))
	if c == nil {
		return
	}
	group := c.firstGroup
	if len(c.apps) > 0 {
		group += c.groupOf(c.appField.Value(field.Subject{Request: r}))
	}
	r.Labels = append(make([]prompt.Label, 0, len(r.Labels)+1), r.Labels...) // a reader may share them between requests
	r.SetLabel(groupLabel, strconv.Itoa(group))
}
