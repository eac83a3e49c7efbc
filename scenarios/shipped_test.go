package scenarios_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/scenarios"
)

func runShipped(t *testing.T, name string, settings replay.Settings) *scenarios.Result {
	t.Helper()
	all, err := scenarios.LoadShipped(name)
	require.NoError(t, err)
	all[0].Settings = all[0].Settings.With(settings)
	result, err := all[0].Run(t.Context())
	require.NoError(t, err)
	return result
}

func TestShippedScenariosPassWithTheSameBytesTwice(t *testing.T) {
	require.NotEmpty(t, scenarios.Shipped())
	manual, err := os.ReadFile("../docs/ci.md")
	require.NoError(t, err)
	for _, name := range scenarios.Shipped() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := runShipped(t, name, nil)
			for _, c := range result.Checks {
				assert.True(t, c.Passed, "%s:%d: %s\n%s", result.File, c.Line, c.Assertion, c.Actual)
			}
			first, err := json.Marshal(result)
			require.NoError(t, err)
			second, err := json.Marshal(runShipped(t, name, nil))
			require.NoError(t, err)
			assert.Equal(t, string(first), string(second))
			assert.NotEmpty(t, result.Description)
			assert.Contains(t, string(manual), "/"+name+".yaml)")
		})
	}
}

// The engine's settings stand in for a broken rule, each by the least that they can.
func TestShippedScenariosFailWhenARuleIsBroken(t *testing.T) {
	for _, tt := range []struct{ scenario, setting, value string }{
		{"no-breakpoint", "leading_write", "on"},
		{"no-breakpoint-gpt-5.6", "leading_write", "off"},
		{"sparse-traffic", "extra_life", "1s"},
		{"cold-burst", "write_delay", "0s"},
		{"spillover", "spill_rpm", "14"},
		{"spillover", "spill_rpm", "16"},
		{"key-sharding", "routing", "affinity"},
		{"per-customer-keys", "extra_life", "10m"},
		{"mixed-ttls", "write_delay", "11s"},
		{"launch-audit", "tools", "sorted"},
	} {
		assert.False(t, runShipped(t, tt.scenario, replay.Settings{tt.setting: tt.value}).Passed, tt)
	}
	for _, name := range scenarios.Shipped() {
		assert.False(t, runShipped(t, name, replay.Settings{"rules": "ideal"}).Passed, name)
	}
}

func TestSchemaFileIsCurrent(t *testing.T) {
	derived, err := json.Marshal(scenarios.JSONSchema())
	require.NoError(t, err)
	committed, err := os.ReadFile("schema.json")
	require.NoError(t, err)
	var want, got any
	require.NoError(t, json.Unmarshal(derived, &want))
	require.NoError(t, json.Unmarshal(committed, &got))
	assert.True(t, assert.ObjectsAreEqual(want, got), "schema.json is stale; run go generate ./scenarios")
}
