package format_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHelicone(t *testing.T) {
	got := exportOf(t, "helicone", fixture(t, "helicone.jsonl"))
	require.Equal(t, []string{
		"1..2.5 gpt-5.6-sol exact 12/0/?>3",       // the response's usage, not the column's
		"2..3.5 gpt-5.6-sol usage 1224/1024/?>69", // the columns added up
		"3..4.5 gpt-5.6-sol usage ?/?/?>? status 500",
		"6..7.5 gpt-5.6-sol exact ?/?/?>?", // cancelled, with -1 for its counts
	}, got.briefs())
	assert.Contains(t, got.notes, "answered from the gateway")
	assert.Contains(t, got.notes, "not calls to Responses or Chat Completions")
	first := got.requests[0]
	assert.Equal(t, "s1", first.Conversation)
	assert.Equal(t, secondsIn(1.25), first.FirstToken)
	assert.Equal(t, map[string]string{"Helicone-Session-Id": "s1", "feature": "tides", "user": "ann"}, labelsOf(first))
}

func TestHeliconePassesOtherVendorsByName(t *testing.T) {
	got := exportOf(t, "helicone", `{"request_id":"r","request_created_at":1796115600,"request_model":"gemini-3",`+
		`"request_body":{"contents":[{"parts":[{"text":"hi"}]}],"tools":{"search":true}},"prompt_tokens":7}`)
	assert.Equal(t, []string{"0..? gemini-3 usage 7/?/?>?"}, got.briefs())
}

func TestOnlyCredentialsAreKeptFromLabels(t *testing.T) {
	got := exportOf(t, "helicone", `{"request_id":"r","request_created_at":1,"request_properties":{"author":"a","keyword":"b",`+
		`"max_tokens":"c","secretary":"d","apiKey":"x","X-Auth":"x","accesstoken":"x","Authorization":"x","client_secret":"x","team":"sk-1"}}`)
	assert.Equal(t, map[string]string{"author": "a", "keyword": "b", "max_tokens": "c", "secretary": "d"}, labelsOf(got.requests[0]))
}
