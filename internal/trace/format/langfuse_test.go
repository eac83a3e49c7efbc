package format_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/prompt"
)

func TestLangfuseTraceDownload(t *testing.T) {
	got := exportOf(t, "langfuse", fixture(t, "langfuse-trace.json"))
	require.Equal(t, []string{
		"1..2 gpt-5.6-sol lossy 60/32/8>4",
		"3..4 gpt-5.6-sol usage 700/?/?>1",
		"5..6 gpt-5.6-sol lossy ?/?/?>? error",
	}, got.briefs())
	assert.Equal(t, []int{2, 4, 5}, got.lines())
	first := got.requests[0]
	assertPrompt(t, `{"model":"m","tools":[`+tideTool+`],"messages":[{"role":"user","content":"High tide?"}]}`, first)
	assert.True(t, first.Options.JSONObject)
	assert.True(t, first.Options.SerialCalls)
	assert.Equal(t, "cache key, options and breakpoints", first.Lost)
	assert.Equal(t, "s1", first.Conversation)
	assert.Equal(t, secondsIn(1.5), first.FirstToken)
	assert.Equal(t, map[string]string{
		"name": "answer", "trace_name": "chat", "user": "ann", "tags": "web", "prompt": "tides", "prompt_version": "3",
	}, labelsOf(first))
}

func TestLangfuseBlobExport(t *testing.T) {
	got := fromFolder(t, map[string]string{
		"observations_v2/1.jsonl": fixture(t, "langfuse-blob.jsonl"),
		"scores/1.jsonl":          `{"id":"x","timestamp":"2026-12-01 09:00:00","project_id":"p","trace_id":"t1","data_type":"NUMERIC"}`,
	}, ".")
	require.Equal(t, []string{"1..2 gpt-5.6-sol lossy 12/?/?>3"}, got.briefs(), got.err)
	assert.Equal(t, "s1", got.requests[0].Conversation)
}

func TestLangfuseUsage(t *testing.T) {
	tests := []struct{ name, fields, want string }{
		{"parts add up to the total", `"usageDetails":{"input":10,"input_cached_tokens":90,"output":2,"output_reasoning_tokens":5,"total":107}`, "100/90/?>7"},
		{"parts with no total", `"usageDetails":{"input":10,"input_cache_read":80,"input_cache_creation":6,"input_audio":4,"output":2}`, "100/80/6>2"},
		{"parts inside their totals", `"usageDetails":{"input":100,"prompt_details.cache_read":90,"output":7,"completion_details.reasoning":5,"total":107}`, "100/90/?>7"},
		{"only output is split", `"usageDetails":{"input":100,"input_cache_read":90,"output":2,"output_reasoning":5,"total":107}`, "100/90/?>7"},
		{"all input was cached", `"usageDetails":{"input":0,"input_cached_tokens":90,"output":2}`, "90/90/?>2"},
		{"the older field", `"usageDetails":{},"usage":{"input":100,"output":7,"total":107,"unit":"TOKENS"}`, "100/?/?>7"},
		{"defaults are not counts", `"usageDetails":{},"usage":{"input":0,"output":0,"total":0}`, "?/?/?>?"},
		{"the span's own counts win", `"usageDetails":{"input":100,"input_cached_tokens":90,"total":190},` +
			`"metadata":"{\"attributes\":{\"gen_ai.usage.input_tokens\":\"100\"}}"`, "100/90/?>?"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := exportOf(t, "langfuse", `{"data":[{"id":"o","traceId":"t","type":"GENERATION","startTime":"2026-12-01T09:00:00Z",`+
				`"providedModelName":"m",`+tt.fields+`}],"meta":{}}`)
			assert.Equal(t, []string{"0..? m usage " + tt.want}, got.briefs())
		})
	}
}

func TestLangfuseMediaMatchesByItsID(t *testing.T) {
	row := func(id int, media string) string {
		return exportsOfText["langfuse"](id, `[{"type":"image_url","image_url":{"url":"@@@langfuseMedia:type=image/png|id=`+media+`|source=bytes@@@"}}]`, "2000")
	}
	got := exportOf(t, "langfuse", jsonLines(row(1, "a"), row(2, "a"), row(3, "b"))).requests
	assert.Equal(t, promptOf(got[0]), promptOf(got[1]))
	assert.NotEqual(t, promptOf(got[0]), promptOf(got[2]))
}

func TestLangfuseInstructionsInMetadata(t *testing.T) {
	got := exportOf(t, "langfuse", `{"id":"o","traceId":"t","type":"GENERATION","startTime":1,"model":"m",`+
		`"input":[{"role":"user","content":"hi"}],"metadata":{"instructions":"Be brief.","model":"a label"}}`)
	assertPrompt(t, `{"model":"m","instructions":"Be brief.","input":"hi"}`, got.requests[0])
}

func TestLangfuseJavaScriptSpans(t *testing.T) {
	r := exportOf(t, "otel", `{"name":"OpenAI.responses","span_id":"s","start_time":1,"attributes":{"langfuse.observation.type":"generation",`+
		`"langfuse.observation.input":[{"role":"user","content":"hi"}],"langfuse.observation.usage_details":`+
		`{"input":null,"output":8,"total":110,"input_cached_tokens":60,"input_cache_write_tokens":30,"output_reasoning_tokens":2}}}`).requests[0]
	assert.Equal(t, []prompt.Count{prompt.Known(100), prompt.Known(10)}, []prompt.Count{r.Response.Usage.Input, r.Response.Usage.Output})
	assertPrompt(t, `{"model":"m","input":"hi"}`, r)
}
