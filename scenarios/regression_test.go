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
	keptAlive.Added = []summary.Added{{Kind: "keep_alive", Requests: summary.Requests{Replayed: 400}}}
	r := gate(t, old.Saved, keptAlive)
	assert.False(t, r.Passed)
	assert.Contains(t, r.Checks[0].Actual, "+27.0%")
}

// against checks a run against the members of a summary of 100 requests that has no routes.
func against(t *testing.T, members string, s scenarios.Scenario, now *summary.Summary) *scenarios.Result {
	path := filepath.Join(t.TempDir(), "saved.json")
	const totals = `"requests":{"replayed":100},"tokens":{"input":1000,"cached":800},"hit_ratio":0.8,"cost_usd":{"input":10,"total":11}`
	require.NoError(t, os.WriteFile(path, []byte(`{"schema":1,`+totals+`,`+members+`}`), 0o600))
	var err error
	s.Against, err = scenarios.LoadRegression(path, 0.02)
	require.NoError(t, err)
	r, err := s.Evaluate(scenarios.Outcome{Summary: now})
	require.NoError(t, err)
	assert.True(t, r.SavedIsOlder)
	return r
}

// Half the tokens were logged, with 100 hits for 400 forecast, and cost 25 for 5 forecast.
func TestAnOlderSummaryIsGivenItsBill(t *testing.T) {
	const logged = `"logged":{"requests":60,"input":700,"cached":100,"compared":50,"hit_ratio":0.2,"forecast_hit_ratio":0.8,
		"input_usd":25,"forecast_input_usd":5}`
	billed := scenarios.Scenario{Assert: []string{"saved.hit_ratio == 0.5", "saved.cost_usd.total == 31"}}
	blind := scenarios.Scenario{Assert: []string{"saved.hit_ratio == 0.8", "saved.cost_usd.total == 11"}}
	for cost, passes := range map[summary.USD]bool{30: true, 31: false} {
		now := withRoutes(route("big", "", 100, cost))
		now.Logged.Followed = true
		assert.Equal(t, passes, against(t, logged, billed, now).Passed, cost)
	}
	for cost, passes := range map[summary.USD]bool{10: true, 11: false} {
		assert.Equal(t, passes, against(t, logged, blind, withRoutes(route("big", "", 100, cost))).Passed, cost)
	}
}

func TestARiseCannotHideBehindTheLeadingWrite(t *testing.T) {
	for _, members := range []string{
		`"assumptions":[{"name":"leading_write","settings":{"leading_write":"on"},"input_usd":2}]`,
		`"notes":["The result may differ if implicit mode also writes the leading developer block (leading_write=on)"],
			"findings":[{"try":"breakpoints=leading","avoidable_usd":8},{"try":"ttl=12h","avoidable_usd":1}]`,
	} {
		passes := func(cost summary.USD, settings map[string]string) bool {
			return against(t, members, scenarios.Scenario{Settings: settings}, withRoutes(route("big", "", 100, cost))).Passed
		}
		assert.True(t, passes(2, nil))
		assert.False(t, passes(4, nil))
		assert.True(t, passes(10, map[string]string{"rules": "documented"}))
		assert.True(t, passes(10, map[string]string{"leading_write": "off"}))
	}
}

func TestARegressionNeedsRequests(t *testing.T) {
	s := scenarios.Scenario{Against: &scenarios.Regression{Saved: summarized()}}
	_, err := s.Evaluate(scenarios.Outcome{Summary: withRoutes()})
	assert.ErrorContains(t, err, "no request could be replayed")
}
