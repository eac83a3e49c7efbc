package scenarios_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/scenarios"
	"github.com/cachecast/cachecast/summary"
)

func route(model, label string, served int, input summary.USD) summary.Route {
	return summary.Route{Model: model, Label: label, Served: served, InputUSD: input}
}

func withRoutes(routes ...summary.Route) *summary.Summary {
	s := &summary.Summary{Routes: routes}
	for _, r := range routes {
		s.Requests.Replayed += r.Served
		s.Cost.Input += r.InputUSD
	}
	return s
}

func gate(t *testing.T, saved, now *summary.Summary) *scenarios.Result {
	s := scenarios.Scenario{Against: &scenarios.Regression{Saved: saved, Tolerance: 0.02}}
	r, err := s.Evaluate(scenarios.Outcome{Summary: now})
	require.NoError(t, err)
	require.NotEmpty(t, r.Checks)
	return r
}

func TestARegressionIsACostlierRequestOfTheSameKind(t *testing.T) {
	chat, search := route("big", "chat", 100, 10), route("big", "search", 100, 1)
	saved := withRoutes(chat, search)
	saved.HitRatio = 0.9 // every other summary has 0
	for name, c := range map[string]struct {
		now    *summary.Summary
		passes bool
		note   string
	}{
		"2% more":                    {withRoutes(route("big", "chat", 100, 10.2), search), true, ""},
		"a little more still":        {withRoutes(route("big", "chat", 100, 10.21), search), false, ""},
		"cheaper, with fewer hits":   {withRoutes(route("big", "chat", 100, 7.3), search), true, ""},
		"more of the costly route":   {withRoutes(route("big", "chat", 300, 30), search), true, ""},
		"a rise that a saving hides": {withRoutes(route("big", "chat", 100, 5), route("big", "search", 100, 2)), false, ""},
		"a test on another model": {withRoutes(chat, search, route("huge", "", 2, 50)), true,
			"New traffic, not judged: huge, 2 requests"},
		"a new route":                {withRoutes(chat, search, route("big", "mail", 1, 50)), true, "big, route mail, 1 request"},
		"a route that is gone":       {withRoutes(chat), true, "No longer sent: big, route search"},
		"labels removed":             {withRoutes(route("big", "", 200, 11), route("huge", "", 2, 50)), true, "huge"},
		"labels removed, and a rise": {withRoutes(route("big", "", 200, 12)), false, ""},
		"all on a cheaper model":     {withRoutes(route("small", "", 200, 1)), true, "compared as a whole"},
		"all on a costlier model":    {withRoutes(route("huge", "", 200, 50)), false, "compared as a whole"},
	} {
		r := gate(t, saved, c.now)
		assert.Equal(t, c.passes, r.Passed, name)
		assert.Equal(t, c.note == "", len(r.Notes) == 0, name)
		assert.Contains(t, fmt.Sprint(r.Notes), c.note, name)
	}
}

func TestASummaryWithoutRoutesIsComparedAsAWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"schema":1,"requests":{"replayed":150},"tokens":{"input":9000},"cost_usd":{"input":10},
		"added":[{"kind":"keep_alive","requests":{"replayed":50}}],"notes":["a note"]}`), 0o600))
	old, err := scenarios.LoadRegression(path, 0.02)
	require.NoError(t, err)
	assert.True(t, gate(t, old.Saved, withRoutes(route("big", "", 100, 10))).Passed)

	keptAlive := withRoutes(route("big", "", 100, 12.7))
	keptAlive.Requests.Replayed += 400
	keptAlive.Added = []summary.Added{{Kind: "keep_alive", Figures: summary.Figures{Requests: summary.Requests{Replayed: 400}}}}
	r := gate(t, old.Saved, keptAlive)
	assert.False(t, r.Passed)
	assert.Contains(t, r.Checks[0].Actual, "+27.0%")
}

func TestARegressionNeedsRequests(t *testing.T) {
	s := scenarios.Scenario{Against: &scenarios.Regression{Saved: summarized()}}
	_, err := s.Evaluate(scenarios.Outcome{Summary: withRoutes()})
	assert.ErrorContains(t, err, "no request could be replayed")
}
