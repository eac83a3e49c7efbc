package serve_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/serve"
	"github.com/cachecast/cachecast/internal/tokens"
)

func longChat() openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(words(2000))}}
}

func TestARepeatedPromptIsWrittenAndThenRead(t *testing.T) {
	r := start(t, serve.Options{})
	first, second := r.respond(long()), r.respond(long())
	assert.Equal(t, usage{longInput, 0, longPrefix, 50}, usageOf(first.Usage))
	assert.Equal(t, usage{longInput, longPrefix, 0, 50}, usageOf(second.Usage))
	assert.EqualValues(t, longInput+50, second.Usage.TotalTokens)
	assert.NotEqual(t, first.OutputText(), second.OutputText(), "replies differ, as a model's do")

	chat, err := r.Chat.Completions.New(t.Context(), longChat(), set("n", "2"))
	require.NoError(t, err)
	assert.EqualValues(t, longPrefix, chat.Usage.PromptTokensDetails.CachedTokens, "the two APIs share a cache")
	assert.EqualValues(t, 100, chat.Usage.CompletionTokens)
	assert.Len(t, chat.Choices, 2)
}

func TestFillerIsAsLongAsItsUsageSays(t *testing.T) {
	for _, c := range []struct{ asked, limit, want int }{{3, 0, 3}, {4, 0, 4}, {700, 0, 700}, {700, 16, 16}} {
		params := long()
		if c.limit > 0 {
			params.MaxOutputTokens = openai.Int(int64(c.limit))
		}
		response := start(t, serve.Options{ReplyTokens: c.asked}).respond(params)
		assert.Equal(t, c.want, tokens.Count([]byte(response.OutputText())))
		assert.EqualValues(t, c.want, response.Usage.OutputTokens)
	}
}

// streamed returns the final response of a stream, after checking that its deltas add up to it.
func (r *rig) streamed(params responses.ResponseNewParams, options ...option.RequestOption) (final *responses.Response, events []string) {
	stream := r.Responses.NewStreaming(r.t.Context(), params, options...)
	deltas := map[int64]string{}
	for stream.Next() {
		event := stream.Current()
		deltas[event.OutputIndex] += event.Delta
		final, events = &event.Response, append(events, strings.TrimPrefix(event.Type, "response."))
	}
	require.NoError(r.t, stream.Err())
	for i, item := range final.Output {
		if item.Type == "message" {
			assert.Equal(r.t, item.Content[0].Text, deltas[int64(i)])
		} else {
			assert.Equal(r.t, item.AsFunctionCall().Arguments, deltas[int64(i)])
		}
	}
	return final, slices.Compact(events)
}

func (r *rig) streamedChat(params openai.ChatCompletionNewParams, options ...option.RequestOption) *openai.ChatCompletion {
	stream := r.Chat.Completions.NewStreaming(r.t.Context(), params, options...)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		require.True(r.t, whole.AddChunk(stream.Current()))
	}
	require.NoError(r.t, stream.Err())
	return &whole.ChatCompletion
}

func TestStreams(t *testing.T) {
	r := start(t, serve.Options{})
	final, events := r.streamed(long())
	assert.Equal(t, []string{
		"created", "in_progress", "output_item.added", "content_part.added", "output_text.delta",
		"output_text.done", "content_part.done", "output_item.done", "completed",
	}, events)
	assert.Equal(t, usage{longInput, 0, longPrefix, 50}, usageOf(final.Usage))

	chat := r.streamedChat(longChat(), set("stream_options.include_usage", "true"))
	assert.EqualValues(t, longPrefix, chat.Usage.PromptTokensDetails.CachedTokens)
	assert.Equal(t, 50, tokens.Count([]byte(chat.Choices[0].Message.Content)))
	assert.Equal(t, "stop", chat.Choices[0].FinishReason)
	assert.Zero(t, r.streamedChat(longChat()).Usage.PromptTokens, "usage comes only when asked for")
}

func TestABodyOnManyLinesIsEchoedAndLoggedOnOne(t *testing.T) {
	r := start(t, serve.Options{})
	r.ok("POST /v1/responses", "{\r\n\"model\": \""+model+
		"\",\n\"stream\": true,\n\"metadata\": {\r\n\"a\": \"b\"\n},\n\"input\": \"Hi\"\n}\n")
	r.stop()
	assert.Equal(t, 1, strings.Count(r.log.String(), "\n"))
}

func TestAChainIsBilledAsAFullResend(t *testing.T) {
	r := start(t, serve.Options{})
	last := r.respond(long())
	for range 3 {
		next := r.respond(long(), set("input", `"word word"`), option.WithJSONSet("previous_response_id", last.ID))
		// The reply is 50 tokens and 6 of framing, and the new message 2 and 4.
		before := usageOf(last.Usage)
		assert.Equal(t, usage{before.input + 62, before.cached + before.written, 62, 50}, usageOf(next.Usage))
		assert.Equal(t, last.ID, next.PreviousResponseID)
		last = next
	}
	r.ok("POST /v1/responses", fmt.Sprintf(`{"model":%q,"previous_response_id":%q}`, model, last.ID))

	conversation := set("conversation", `"conv_1"`)
	r.respond(long(), conversation)
	assert.EqualValues(t, longInput+62, r.respond(long(), conversation, set("input", `"word word"`)).Usage.InputTokens)
}

func TestPrewarmWritesAndSaysNothing(t *testing.T) {
	r := start(t, serve.Options{})
	warm := r.respond(long(), set("prompt_cache_options", `{"prewarm":true,"ttl":"12h"}`))
	assert.Empty(t, warm.Output)
	assert.Equal(t, usage{longInput, 0, longPrefix, 0}, usageOf(warm.Usage))
	assert.EqualValues(t, longPrefix, warm.Usage.InputTokensDetails.CacheWriteTokensDetails.Ttl12hTokens)
	assert.Equal(t, longPrefix, r.cached())
}

func TestEachDiagnosticReason(t *testing.T) {
	// In the guide's order (D1).
	changes := []struct {
		reason string
		option.RequestOption
	}{
		{"model_changed", set("model", `"gpt-6-sol"`)},
		{"prompt_cache_key_changed", set("prompt_cache_key", `"other"`)},
		{"service_tier_changed", set("service_tier", `"flex"`)},
		{"tools_changed", set("tools", `[{"type":"function","name":"f","parameters":{},"strict":false}]`)},
		{"text_format_changed", set("text.format", `{"type":"json_schema","name":"n","schema":{"type":"object"}}`)},
		{"reasoning_effort_changed", set("reasoning.effort", `"high"`)},
		{"verbosity_changed", set("text.verbosity", `"low"`)},
		{"context_compacted", set("input", `[{"type":"compaction","encrypted_content":"abcd"},{"role":"user","content":"Go on"}]`)},
		{"input_changed", option.WithJSONSet("input", "Today, "+words(2000))},
	}
	r := start(t, serve.Options{})
	compare := option.WithJSONSet("prompt_cache_options.comparison_response_id", r.respond(long()).ID)
	together := []option.RequestOption{compare}
	for _, change := range slices.Backward(changes) {
		assert.JSONEq(t, fmt.Sprintf(`{"type":"cache_miss","reason":%q,"cache_missed_tokens":%d,"comparison_reusable_tokens":%[2]d}`,
			change.reason, longPrefix),
			r.respond(long(), compare, change.RequestOption).PromptCacheDiagnostics.RawJSON())
		together = append(together, change.RequestOption)
		assert.Equal(t, change.reason, r.respond(long(), together...).PromptCacheDiagnostics.Reason, "it comes ahead of every later reason")
	}

	outcome := func(options ...option.RequestOption) string {
		final, _ := r.streamed(long(), options...)
		return final.PromptCacheDiagnostics.Type
	}
	assert.Empty(t, outcome())
	assert.Equal(t, "cache_hit", outcome(compare))
	assert.Equal(t, "cache_hit", outcome(compare,
		set("input", `[{"role":"user","content":"`+words(2000)+`"},{"role":"user","content":"More"}]`)))
	assert.Equal(t, "comparison_response_not_found", outcome(set("prompt_cache_options.comparison_response_id", `"resp_0"`)))
	assert.Equal(t, "comparison_response_not_found", outcome(compare, option.WithOrganization("other")))
	assert.Equal(t, "unavailable", outcome(compare, set("model", `"gpt-5.1"`)))
}

func TestADiagnosisCountsOnlyWhatFollowsTheLastSharedBoundary(t *testing.T) {
	r := start(t, serve.Options{})
	second := func(text string) option.RequestOption {
		return set("input", `[{"role":"user","content":"`+words(2000)+`"},{"role":"user","content":"`+text+`"}]`)
	}
	r.respond(long())
	compare := option.WithJSONSet("prompt_cache_options.comparison_response_id", r.respond(long(), second(words(100))).ID)
	got := r.respond(long(), compare, second("Other")).PromptCacheDiagnostics
	assert.EqualValues(t, longPrefix+104, got.ComparisonReusableTokens)
	assert.EqualValues(t, 104, got.CacheMissedTokens)
}

func TestRefusals(t *testing.T) {
	r := start(t, serve.Options{})
	unstored := r.respond(long(), set("store", "false"), set("input", `"Hi"`))
	const chat, responses = "chat/completions", "responses"
	cases := []struct {
		path, body  string
		status      int
		param, code string
	}{
		{responses, `"input":"Hi"`, 400, "model", "missing_required_parameter"},
		{responses, `"model":"acme-1","input":"Hi"`, 404, "model", "model_not_found"},
		{responses, `M`, 400, "input", "missing_required_parameter"},
		{chat, `M,"messages":[]`, 400, "messages", "missing_required_parameter"},
		{chat, `M,"messages":[{"role":"user","content":"Hi"}],"input":"Hi"`, 400, "input", "unknown_parameter"},
		{chat, `M,"messages":[{"role":"user","content":"Hi"}],"prompt_cache_options":{"ttl":"12h"}`, 400, "prompt_cache_options.ttl", ""},
		{chat, `M,"messages":[{"role":"user","content":"Hi"}],"n":0`, 400, "n", ""},
		{responses, `M,"input":"Hi","prompt_cache_options":{"ttl":"1h"}`, 400, "prompt_cache_options.ttl", ""},
		{responses, `M,"input":"Hi","prompt_cache_key":"` + strings.Repeat("k", 65) + `"`, 400, "prompt_cache_key", ""},
		{responses, `"model":"gpt-5.1","input":"Hi","prompt_cache_options":{"mode":"explicit"}`, 400, "prompt_cache_options", ""},
		{responses, `M,"input":"Hi","service_tier":"gold"`, 400, "service_tier", "invalid_value"},
		{responses, `M,"input":"Hi","previous_response_id":"resp_0"`, 400, "previous_response_id", "previous_response_not_found"},
		{responses, `M,"input":"Hi","previous_response_id":"` + unstored.ID + `"`, 400, "previous_response_id",
			"previous_response_not_found"},
		{responses, `M,"input":7`, 400, "input", ""},
		{responses, `M,"input":"Hi`, 400, "", ""},
		{responses, "M,\"input\":\"\xff\"", 400, "", ""},
	}
	for _, c := range cases {
		body := "{" + strings.Replace(c.body, "M", `"model":"`+model+`"`, 1) + "}"
		err := r.Post(t.Context(), c.path, []byte(body), nil)
		refusal, ok := errors.AsType[*openai.Error](err)
		require.True(t, ok, "%s: %v", body, err)
		assert.Equal(t, []any{c.status, "invalid_request_error", c.param, c.code},
			[]any{refusal.StatusCode, refusal.Type, refusal.Param, refusal.Code}, body)
	}
	assert.Equal(t, len(cases), r.Result().Requests.Rejected)

	_, err := r.Moderations.New(t.Context(), openai.ModerationNewParams{})
	assert.ErrorContains(t, err, "404")
	assert.Contains(t, r.notes(), "1 call to other endpoints got a 404.")
}

func TestARequestWithoutAPriceIsLeftOut(t *testing.T) {
	r := start(t, serve.Options{})
	_, err := r.Responses.New(t.Context(), long(), set("model", `"gpt-4o"`), set("service_tier", `"flex"`))
	assert.ErrorContains(t, err, "400")
	assert.Equal(t, 1, r.Result().Requests.LeftOut)
}

func TestModels(t *testing.T) {
	r := start(t, serve.Options{Plan: plan.MustParse(plan.Text{"alias": "acme/big=" + model})})
	list, err := r.Models.List(t.Context())
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(list.Data, func(m openai.Model) bool { return m.ID == model }))
	one, err := r.Models.Get(t.Context(), "acme/big")
	require.NoError(t, err)
	assert.Equal(t, "acme/big", one.ID)
	_, err = r.Models.Get(t.Context(), "acme-2")
	assert.ErrorContains(t, err, "404")
}
