package totals

import (
	"cmp"
	"slices"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// maxRoutes is where the label stops naming routes, and starts naming requests.
const maxRoutes = 1000

// Routes totals requests by model and by the label "route" or, if that has too
// many values, by model alone. The zero value is empty.
type Routes struct {
	groups     Groups[routeKey, routeTotal]
	modelsOnly bool
}

type routeKey struct{ model, label string }

type routeTotal struct {
	served int
	input  billing.Sum
}

// Add counts a replayed request.
func (t *Routes) Add(r *prompt.Request, res *sim.Result) {
	key := routeKey{model: res.Model.Name}
	if !t.modelsOnly {
		key.label = r.Label("route")
	}
	total := t.groups.At(key)
	total.input.Add(res.Cost.Input())
	if !r.Origin.Extra() && !r.Options.Prewarm {
		total.served++
	}
	if !t.modelsOnly && t.groups.Len() > maxRoutes {
		byRoute := t.groups
		*t = Routes{modelsOnly: true}
		for key, route := range byRoute.All() {
			model := t.groups.At(routeKey{model: key.model})
			model.served, model.input = model.served+route.served, model.input.Plus(route.input)
		}
	}
}

// Figures lists the routes in order of their names.
func (t *Routes) Figures() (routes []summary.Route) {
	for key, total := range t.groups.All() {
		routes = append(routes, summary.Route{Model: key.model, Label: key.label, Served: total.served, InputUSD: USD(total.input)})
	}
	slices.SortFunc(routes, func(a, b summary.Route) int {
		return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.Label, b.Label))
	})
	return routes
}
