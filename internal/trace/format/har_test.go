package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/prompt"
)

func TestHAR(t *testing.T) {
	got := exportOf(t, "har", fixture(t, "archive.har"))
	require.Equal(t, []string{
		"1..2 gpt-5.6-sol exact 11/0/?>2",
		"2..3 gpt-5.6-sol exact 12/0/?>2", // a Chat stream
		"3..4 gpt-5.6-sol exact 13/0/?>2", // a Responses stream
		"4..5 gpt-5.6-sol exact 14/0/?>2", // base64
		"5..6 gpt-5.6-sol exact 15/0/?>2", // Polly.js chunks of gzip
		"6..7 gpt-5.6-sol exact ?/?/?>? error",
		"7..8 gpt-5.6-sol exact ?/?/?>? status 401",
		"8..9 gpt-5.6-sol exact ?/?/?>? error", // inside a stream
		"9..10 smart exact ?/?/?>?",            // an Azure deployment
		"20..21 gpt-5.6-sol exact 16/0/?>2",    // on a WebSocket
		"22..23 gpt-5.6-sol exact ?/?/?>? status 400",
	}, got.briefs())
	assert.Equal(t, []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 13}, got.lines())
	assert.Contains(t, got.notes, "skipped 2 records: not calls to Responses or Chat Completions")
	assert.Contains(t, got.notes, "their usage is unknown")

	first := got.requests[0]
	assertPrompt(t, `{"model":"m","input":"High tide?"}`, first)
	assert.Equal(t, "eu", first.Options.Region)
	assert.Equal(t, "harbour", first.Options.Organization)
	assert.Equal(t, map[string]string{"host": "eu.api.openai.com", "project": "proj_1"}, labelsOf(first))
	assert.Equal(t, prompt.Chat, got.requests[1].Options.API)
	assert.Equal(t, secondsIn(2.4), got.requests[1].FirstToken)
	assert.Equal(t, secondsIn(20.5), got.requests[9].FirstToken)
	assert.Equal(t, "resp_20", got.requests[10].Previous)
}

func harEntryWith(body string) string {
	return `{"startedDateTime":"2026-12-01T09:00:00Z","request":{"method":"POST","url":"https://api.openai.com/v1/responses",` +
		`"postData":{"text":` + jsonString(body) + `}},"response":{"status":200}}`
}

func TestHARBrokenEntry(t *testing.T) {
	text := "{\"log\":{\"entries\":[\n" + harEntryWith(`{"model":"m","input":"private`) + ",\n" + harEntryWith(`{"model":"m","input":"hi"}`) + "]}}"
	got := fromStdin(t, text, Options{})
	assert.Contains(t, got.err, ":2: request body")
	assert.NotContains(t, got.err, "private")

	got = fromStdin(t, text, Options{SkipInvalid: true})
	assert.Equal(t, 1, got.invalid)
	assert.Equal(t, []int{3}, got.lines())
}

func TestHARTextIsAsSent(t *testing.T) {
	got := exportOf(t, "har", strings.Repeat(harEntryWith(`{"model":"m","input":"What is __REDACTED__?"}`)+"\n", 2))
	require.Len(t, got.requests, 2)
	assert.Equal(t, promptOf(got.requests[0]), promptOf(got.requests[1]))
}

// socketWith returns an entry whose messages are a second apart.
func socketWith(events ...string) string {
	var messages []string
	for i, event := range events {
		messages = append(messages, fmt.Sprintf(`{"time":%d,"data":%s}`, epoch+i, jsonString(event)))
	}
	return `{"startedDateTime":"2026-12-01T09:00:00Z","request":{"url":"wss://api.openai.com/v1/responses"},` +
		`"_webSocketMessages":[` + strings.Join(messages, ",") + `]}`
}

func completed(lane, id string, input int) string {
	return fmt.Sprintf(`{"type":"response.completed","stream_id":%q,"response":{"id":%q,"usage":{"input_tokens":%d}}}`, lane, id, input)
}

func TestWebSocketLanesAnswerApart(t *testing.T) {
	got := exportOf(t, "har", socketWith(
		`{"type":"response.create","stream_id":"a","model":"slow","input":"x"}`,
		`{"type":"response.create","stream_id":"b","model":"quick","input":"y"}`,
		completed("b", "resp_b", 7), completed("a", "resp_a", 9)))
	assert.Equal(t, []string{"0..3 slow exact 9/?/?>?", "1..2 quick exact 7/?/?>?"}, got.briefs())
}

func TestSteering(t *testing.T) {
	const (
		create = `{"type":"response.create","model":"m","store":false,"prompt_cache_key":"k","input":"x"}`
		steer  = `{"type":"response.steer","previous_response_id":"resp_1","input":"shorter"}`
		next   = `{"type":"response.create","model":"m","previous_response_id":"resp_1","input":"more"}`
	)
	first, second := completed("", "resp_1", 7), completed("", "resp_2", 9)

	got := exportOf(t, "har", socketWith(create, steer, first, second))
	require.Equal(t, []string{"0..2 m exact 7/?/?>?", "2..3 m exact 9/?/?>?"}, got.briefs(), "the server's successor is billed")
	assertPrompt(t, `{"model":"m","input":"shorter"}`, got.requests[1])
	assert.Equal(t, []string{"resp_1", "k"}, []string{got.requests[1].Previous, got.requests[1].Options.Key})
	assert.False(t, got.requests[0].NoStore, "the connection remembers it")

	got = exportOf(t, "har", socketWith(create, steer, first, `{"type":"response.steer.pending"}`, next, second))
	require.Len(t, got.requests, 2)
	assertPrompt(t, `{"model":"m","input":["shorter","more"]}`, got.requests[1])

	failed := `{"type":"response.steer.failed","steer":{"previous_response_id":"resp_1"}}`
	assertPrompt(t, `{"model":"m","input":"more"}`, exportOf(t, "har", socketWith(create, steer, failed, first, next, second)).requests[1])
}

func TestHARAddresses(t *testing.T) {
	for address, region := range map[string]string{
		"mtls.api.openai.com/v1/responses": "", "mtls-eu.api.openai.com/v1/responses": "eu", "us.api.openai.com/v1/responses/compact": "us",
	} {
		entry := strings.Replace(harEntryWith(`{"model":"m","input":"hi"}`), "api.openai.com/v1/responses", address, 1)
		assert.Equal(t, region, exportOf(t, "har", entry).requests[0].Options.Region, address)
	}
}
