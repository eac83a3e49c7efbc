package format_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/prompt"
)

func (r result) events() (events []prompt.Events) {
	for _, request := range r.requests {
		events = append(events, request.Events)
	}
	return events
}

func TestPi(t *testing.T) {
	got := exportOf(t, "pi", fixture(t, "pi.jsonl"))
	require.Equal(t, []string{
		"1..3 gpt-5.5 usage 2000/0/?>50", "4..5 gpt-5.5 usage ?/?/?>? error", "6..7 gpt-5.5 usage 2200/1920/?>30",
		"9..10 gpt-5.6-sol usage 1500/0/1400>10",
	}, got.briefs())
	assert.Equal(t, "s@1 s@4 s@6 s@9", got.summary())
	assert.Equal(t, []prompt.Events{0, 0, prompt.SwitchedEffort, prompt.SwitchedModel | prompt.Compacted}, got.events())
	assert.Contains(t, got.notes, "ChatGPT plan")
}

func TestOpencode(t *testing.T) {
	got := exportOf(t, "opencode", fixture(t, "opencode.json"))
	require.Equal(t, []string{
		"1..3 gpt-5.4 usage 2000/0/?>70",                               // its total shows that output leaves out reasoning
		"4..5 gpt-5.4 usage 2200/1920/?>30",                            // and here that it does not
		"6..7 gpt-5.4 usage 500/0/?>5", "7..8 gpt-5.4 usage 600/0/?>6", // two steps in one message
	}, got.briefs())
	assert.Equal(t, []prompt.Events{0, 0, prompt.Compacted, 0}, got.events())
	assert.Equal(t, []int{3, 4, 5, 5}, got.lines())
	assert.Equal(t, "high", got.requests[0].Options.Effort)
}

func TestCodexEvents(t *testing.T) {
	got := exportOf(t, "codex", fixture(t, "codex.jsonl"))
	assert.Equal(t, prompt.SwitchedModel|prompt.SwitchedEffort, got.requests[2].Events&^prompt.Compacted)
	assert.Zero(t, got.requests[1].Events)
}
