package format_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tideTool = `{"type":"function","function":{"name":"tide","description":"Tide times",` +
	`"parameters":{"type":"object","properties":{"port":{"type":"string"}}}}}`

func TestLiteLLMPayloads(t *testing.T) {
	got := exportOf(t, "litellm", fixture(t, "litellm-payloads.jsonl"))
	require.Equal(t, []string{
		"0.5..2 openai/gpt-5.6-sol lossy 60/32/8>4", // not the alias that the response names
		"5..6 gpt-5.6-sol exact 20/0/?>3",
		"7..7.5 gpt-5.6-sol lossy ?/?/?>? status 429",
	}, got.briefs())
	assert.Contains(t, got.notes, "skipped 1 record: answered from the gateway")
	assert.Contains(t, got.notes, "skipped 1 record: not calls to Responses or Chat Completions")

	chat, responses := got.requests[0], got.requests[1]
	assertPrompt(t, `{"model":"m","tools":[`+tideTool+`],"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"High tide?"}]}`, chat)
	assert.Len(t, chat.Markers, 1)
	assert.Equal(t, "low", chat.Options.Effort)
	assert.Equal(t, "cache options", chat.Lost)
	assert.Equal(t, secondsIn(0.75), chat.FirstToken)
	assert.Empty(t, chat.Conversation, "a UUID may be LiteLLM's own")
	assert.Equal(t, map[string]string{"team": "harbour", "end_user": "ann", "model_group": "smart", "route": "tides", "tags": "beta+web"}, labelsOf(chat))

	// The instructions survive only in the response.
	assertPrompt(t, `{"model":"m","instructions":"Be brief.","input":"Low tide?"}`, responses)
	assert.Equal(t, "k", responses.Options.Key)
	assert.Equal(t, "12h", responses.Options.TTL.String())
	assert.Equal(t, "chat-7", responses.Conversation)
	assert.Zero(t, responses.FirstToken, "there was no stream")
}

func TestLiteLLMSpendLogs(t *testing.T) {
	rows := fixture(t, "litellm-spend.jsonl")
	list := "[" + strings.ReplaceAll(strings.TrimSpace(rows), "\n", ",\n") + "]"
	for _, text := range []string{rows, list, `{"data":` + list + `,"page":1}`} {
		got := exportOf(t, "litellm", text)
		require.Equal(t, []string{
			"1..1.5 gpt-5.6-sol usage 40/16/?>2",
			"3..3.5 gpt-5.6-sol exact 40/?/?>2",
			"4..4.5 gpt-5.6-sol usage 37/?/?>?",
		}, got.briefs())
		assert.Equal(t, []int{1, 3, 4}, got.lines())
		assert.Equal(t, "0b6f1c1e-7a51-4a5e-9d55-0d2c5a1f7e02", got.requests[0].Conversation)
		assert.Equal(t, "k", got.requests[1].Options.Key)
	}
}

func TestLiteLLMBadTime(t *testing.T) {
	got := fromStdin(t, `{"call_type":"completion","startTime":"yesterday"}`+"\n", Options{})
	assert.Contains(t, got.err, ":1: startTime: not a time")
}

func TestLiteLLMMessagesCutAsOneString(t *testing.T) {
	for _, messages := range []string{`[{'role': 'user', 'con...truncated by litellm, this logger`, `[{"role": "user", "con`} {
		got := exportOf(t, "litellm", `{"call_type":"completion","startTime":1,"model":"m","prompt_tokens":900,"messages":`+jsonString(messages)+`}`)
		assert.Empty(t, got.requests[0].Input, messages)
	}
}
