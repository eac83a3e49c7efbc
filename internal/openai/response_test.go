package openai

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

func parseResponse(t *testing.T, data string, r *prompt.Request) Times {
	n, times, err := NewParser(Options{}).Response([]byte(data), r)
	require.NoError(t, err)
	require.Len(t, data, n)
	return times
}

var outputSample = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"` + strings.Repeat("x", 1600) + `"},
	{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"Looking."}]},
	{"type":"function_call","id":"fc_1","call_id":"1","name":"f","arguments":"{}"}`

func TestOutputIsWhatALaterRequestResends(t *testing.T) {
	var r prompt.Request
	times := parseResponse(t, `{"id":"resp_1","created_at":1800000000,"completed_at":1800000002.5,"error":null,"tools":[],"output":[`+outputSample+`]}`, &r)
	assert.Equal(t, prompt.Response{ID: "resp_1", Succeeded: true, Output: parseFields(t, input(outputSample)).Input}, r.Response)
	created := ttl.At(time.Unix(1800000000, 0))
	assert.Equal(t, Times{created, created.Add(2500 * time.Millisecond)}, times)

	reference := parseFields(t, input(`{"type":"item_reference","id":"msg_1"}`)).Input[0].Blocks[0]
	assert.Equal(t, r.Response.Output[1].Link, reference.Link)
}

func TestOutputDoesNotDependOnTheRequest(t *testing.T) {
	p := NewParser(Options{})
	r := parseBody(t, p, `{"messages":[`+parallelCalls+`,{"role":"tool","content":"a"}]}`)
	_, _, err := p.Response([]byte(`{"output":[{"role":"assistant","content":"b"}]}`), r)
	require.NoError(t, err)
	assert.Equal(t, TextBlock("b", false), r.Response.Output[0].Blocks[0])
}

func TestResentReasoningIsRecognizable(t *testing.T) {
	var r prompt.Request
	r.NoStore = true
	parseResponse(t, `{"output":[`+outputSample+`]}`, &r)
	require.Len(t, r.Response.Output, 1, "only reasoning is needed of an unstored response")
	made := r.Response.Output[0].Blocks[0]
	assert.Equal(t, []any{int32(1600), int32(100), prompt.Estimated}, []any{made.Bytes, made.Tokens, made.Basis})

	resent := parseFields(t, input(`{"type":"reasoning","id":"rs_1"},{"type":"item_reference","id":"rs_1"},
		{"type":"reasoning","encrypted_content":"`+strings.Repeat("x", 1600)+`"},{"type":"reasoning","id":"rs_2"}`)).Input
	assert.Equal(t, made.Link, resent[0].Blocks[0].Link)
	assert.Equal(t, made.Link, resent[1].Blocks[0].Link)
	assert.Equal(t, made.ID, resent[2].Blocks[0].ID)
	assert.NotContains(t, []prompt.Hash{made.ID, made.Link}, resent[3].Blocks[0].Link)
}

func TestResponseNamesTheModelAndTier(t *testing.T) {
	const request, response = `{"model":"alias","service_tier":"auto"}`, `{"model":"snapshot","service_tier":"flex"}`
	want := prompt.Options{Model: "snapshot", Tier: "flex"}

	r := parseBody(t, NewParser(Options{}), request)
	parseResponse(t, response, r)
	assert.Equal(t, want, r.Options)
	parseResponse(t, `{"model":"","service_tier":null}`, r)
	_, err := NewParser(Options{}).Request([]byte(request), r)
	require.NoError(t, err)
	assert.Equal(t, want, r.Options)
}

func TestOutcome(t *testing.T) {
	for data, want := range map[string][]any{
		`{"choices":[],"error":{}}`:     {true, ""},
		`{"usage":{"prompt_tokens":1}}`: {true, ""},
		`{"usage":{"output_tokens":1}}`: {false, ""}, // as in a generated log
		`{"status":"completed"}`:        {true, ""},
		`{"status":"incomplete"}`:       {true, ""},
		`{}`:                            {false, ""},
		`null`:                          {false, ""},
		`{"id":"r","status":"failed"}`:  {false, "status failed"},
		`{"error":"secret words"}`:      {false, "error"},
		`{"status":"failed","error":{"code":"server_error","message":"secret"}}`: {false, "error server_error"},
		`{"error":{"code":"Secret words","type":"invalid_request_error"}}`:       {false, "error invalid_request_error"},
	} {
		var r prompt.Request
		parseResponse(t, data, &r)
		assert.Equal(t, want, []any{r.Response.Succeeded, r.Failure}, data)
	}
}

func TestUsage(t *testing.T) {
	n := prompt.Known
	for data, want := range map[string]prompt.Usage{
		`{"input_tokens":10,"output_tokens":4,"output_tokens_details":{"reasoning_tokens":4},"input_tokens_details":{"cached_tokens":3,
		  "cache_write_tokens":7,"cache_write_tokens_details":{"ttl_30m_tokens":2,"ttl_12h_tokens":5}}}`: {Input: n(10), Cached: n(3), Written: n(7), Written12h: n(5), Output: n(4), Reasoning: n(4)},
		`{"prompt_tokens":37.0,"completion_tokens":0,"prompt_tokens_details":{"cached_tokens":0,"cache_write_tokens":null}}`: {Input: n(37), Cached: n(0), Output: n(0)},
		`{"input_tokens":50000000,"input_tokens_details":null}`:                                                              {Input: n(prompt.MaxTokens)},
		`null`: {},
	} {
		var got prompt.Usage
		_, err := Usage([]byte(data), &got)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for data, want := range map[string]string{
		`{"input_tokens":-1}`:       "input_tokens is -1; want 0 to 50000000",
		`{"input_tokens":50000001}`: "input_tokens is 50000001; want 0 to 50000000",
		`{"output_tokens":"x"}`:     "output_tokens is a string; want a number",
		`{"input_tokens":2,"input_tokens_details":{"cached_tokens":3}}`:                                       "has 3 cached tokens; want at most its 2 input tokens",
		`{"input_tokens":2,"input_tokens_details":{"cached_tokens":2,"cache_write_tokens":1}}`:                "has 3 cached and written tokens; want at most its 2 input tokens",
		`{"input_tokens_details":{"cache_write_tokens":1,"cache_write_tokens_details":{"ttl_12h_tokens":2}}}`: "has 2 12h tokens; want at most its 1 written tokens",
		`{"output_tokens":1,"output_tokens_details":{"reasoning_tokens":2}}`:                                  "has 2 reasoning tokens; want at most its 1 output tokens",
	} {
		_, err := Usage([]byte(data), new(prompt.Usage))
		assert.ErrorContains(t, err, want)
	}
}
