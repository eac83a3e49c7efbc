package main

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
)

func TestCasesAreComparedWithCasesThatExist(t *testing.T) {
	for _, c := range cases {
		_, ok := c.base()
		assert.Equal(t, c.versus != "", ok, c.name)
	}
}

// A request that is rejected or left out is cheap, and would flatter a timing.
func TestEveryRequestOfEveryInputIsReplayed(t *testing.T) {
	const scale = 0.001
	seen := map[string]bool{agentWorkload.name: true} // which is no log
	for _, c := range cases {
		if seen[c.input.name] {
			continue
		}
		seen[c.input.name] = true
		var file bytes.Buffer
		require.NoError(t, c.input.writeTo(&file, c.input.scaled(scale)), c.name)
		settings := plan.Text{}
		if slices.Contains(c.args, "--model") {
			settings["model"] = model
		}
		log, err := run.Input{Paths: []string{"-"}, Stdin: &file}.Open(t.Context(), plan.MustParse(settings))
		require.NoError(t, err, c.name)
		summary, err := log.Replay(t.Context())
		require.NoError(t, err, c.name)
		assert.Equal(t, log.Facts().Requests, summary.Requests.Replayed, c.name)
		require.NoError(t, log.Close())
	}
}

func TestTheSharedPrefixIsLongEnoughToCache(t *testing.T) {
	var file bytes.Buffer
	require.NoError(t, tenLines.writeTo(&file, tenLines.size))
	log, err := run.Input{Paths: []string{"-"}, Stdin: &file}.Open(t.Context(), plan.MustParse(nil))
	require.NoError(t, err)
	defer log.Close()
	summary, err := log.Replay(t.Context())
	require.NoError(t, err)
	assert.Greater(t, summary.HitRatio, 0.8, "nine of ten requests read nearly all their input")
}

func TestVerdictMarksEachMissedTarget(t *testing.T) {
	took, other := usage{seconds: 2, mib: 30}, usage{seconds: 8, mib: 20}
	assert.Equal(t, "≥4×, ≤0.25×, ≤1.5× the memory, ≤2 s, ≤30 MiB",
		benchCase{speed: 4, time: 0.25, memory: 1.5, seconds: 2, mib: 30}.verdict(took, other))
	assert.Equal(t,
		"≥5× (**missed**), ≤0.2× (**missed**), ≤1.4× the memory (**missed**), ≤1 s (**missed**), ≤29 MiB (**missed**)",
		benchCase{speed: 5, time: 0.2, memory: 1.4, seconds: 1, mib: 29}.verdict(took, other))
}
