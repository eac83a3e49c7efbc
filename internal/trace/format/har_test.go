package format_test

import (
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
