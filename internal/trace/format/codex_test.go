package format_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var rolloutCalls = []string{
	"1..3 gpt-5.6-sol usage 2000/0/?>50",     // counted after its tool had run, and again
	"9..11 gpt-5.6-sol usage 2200/1920/0>30", // logged as both kinds
	"40..42 gpt-5.5 usage 1500/0/?>10",       // after an aborted turn
}

func TestCodex(t *testing.T) {
	got := exportOf(t, "codex", fixture(t, "codex.jsonl"))
	require.Equal(t, rolloutCalls, got.briefs())
	assert.Equal(t, "main@1 main@9 main@40", got.summary())
	assert.Contains(t, got.notes, "ChatGPT plan")
	first, last := got.requests[0], got.requests[2]
	assert.Equal(t, map[string]string{"branch": "tides", "originator": "codex_exec", "plan": "pro"}, labelsOf(first))
	assert.Equal(t, []string{"high", "", "low", "priority"}, []string{first.Options.Effort, first.Options.Tier, last.Options.Effort, last.Options.Tier})
}

func TestCodexOnAnAPIKeyHasNoPlanNote(t *testing.T) {
	assert.Empty(t, exportOf(t, "codex", strings.ReplaceAll(fixture(t, "codex.jsonl"), `"pro"`, "null")).notes)
}

func TestCodexForks(t *testing.T) {
	const own = "51..54 gpt-5.6-sol usage 2400/2176/?>20"
	parent, fork := fixture(t, "codex.jsonl"), fixture(t, "codex-fork.jsonl")

	alone := exportOf(t, "codex", fork)
	assert.Equal(t, []string{own}, alone.briefs())
	assert.Equal(t, "child@51", alone.summary())
	assert.Contains(t, alone.notes, "skipped 2 records: copied into a fork")

	forkLines := strings.SplitAfter(fork, "\n")
	withOldTimes := forkLines[0] + parent + strings.Join(forkLines[8:], "")
	assert.Equal(t, "child@51", exportOf(t, "codex", strings.Replace(withOldTimes, forkLines[10], "", 1)).summary())

	both := fromFolder(t, map[string]string{"a.jsonl": fork, "b.jsonl": parent}, ".")
	assert.Equal(t, append(rolloutCalls[:3:3], own), both.briefs())
}

func TestCodexRolloutsInOneStream(t *testing.T) {
	parent, fork := fixture(t, "codex.jsonl"), fixture(t, "codex-fork.jsonl")
	assert.Equal(t, "main@1 main@9 main@40 child@51", exportOf(t, "codex", parent+fork).summary())
}

func TestEarlyRolloutsDoNotStopAFolder(t *testing.T) {
	const first = `{"id":"old","timestamp":"2025-08-01T09:00:00Z","instructions":null}`
	got := fromFolder(t, map[string]string{
		"a.jsonl": jsonLines(first, `{"record_type":"state"}`, `{"type":"message","id":"m","role":"user","content":[]}`),
		"b.jsonl": jsonLines(first),
		"c.jsonl": fixture(t, "codex.jsonl"),
	}, ".")
	assert.Equal(t, rolloutCalls, got.briefs(), got.err)
	assert.Contains(t, got.notes, "skipped 2 records: rollouts from an early Codex")
}
