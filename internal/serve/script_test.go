package serve_test

import (
	"fmt"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/serve"
)

const agentScript = `replies:
  - where: route=plain
    text: No tools here.
  - contains: word
    text: Let me look.
    calls:
      - {name: find, arguments: '{"city": "Zürich, in the north of Switzerland"}'}
      - {name: clock}
  - after: find
    calls: [{name: weather}]
  - after: weather
    text: It is "sunny" ☀️☀️☀️☀️☀️☀️.
`

const sunny = `It is "sunny" ☀️☀️☀️☀️☀️☀️.`

func parseScript(text string) (*serve.Script, error) {
	return serve.ParseScript("replies.yaml", []byte(text), catalog.Default())
}

func agent(t *testing.T) *serve.Script {
	script, err := parseScript(agentScript)
	require.NoError(t, err)
	return script
}

func TestAToolLoopOnResponses(t *testing.T) {
	for _, chained := range []bool{false, true} {
		r := start(t, serve.Options{Script: agent(t)})
		params := responses.ResponseNewParams{Model: model,
			Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("find", map[string]any{"type": "object"}, false)}}
		input := &params.Input.OfInputItemList
		*input = append(*input, responses.ResponseInputItemParamOfMessage(words(2000), "user"))
		var called []string
		var last usage
		for turn := range 3 {
			response, _ := r.streamed(params)
			assert.Equal(t, last.cached+last.written, usageOf(response.Usage).cached, "each turn reads the one before")
			last = usageOf(response.Usage)
			if chained {
				*input, params.PreviousResponseID = nil, openai.String(response.ID)
			}
			var results responses.ResponseInputParam
			for _, item := range response.Output {
				var resent responses.ResponseInputItemUnion
				require.NoError(t, resent.UnmarshalJSON([]byte(item.RawJSON())))
				if !chained {
					*input = append(*input, resent.ToParam())
				}
				if item.Type == "function_call" {
					require.NoError(t, resent.UnmarshalJSON(fmt.Appendf(nil,
						`{"type":"function_call_output","call_id":%q,"output":"ok"}`, item.CallID)))
					called, results = append(called, item.Name), append(results, resent.ToParam())
				}
			}
			*input = append(*input, results...)
			assert.Equal(t, []string{"Let me look.", "", sunny}[turn], response.OutputText())
		}
		assert.Equal(t, []string{"find", "clock", "weather"}, called)
		assert.Greater(t, last.cached, longPrefix)
	}
}

func TestAToolLoopOnChat(t *testing.T) {
	for _, stream := range []bool{false, true} {
		r, params := start(t, serve.Options{Script: agent(t)}), longChat()
		var arguments []string
		var last usage
		for turn := range 3 {
			var reply *openai.ChatCompletion
			var err error
			if stream {
				reply = r.streamedChat(params, set("stream_options.include_usage", "true"))
			} else {
				reply, err = r.Chat.Completions.New(t.Context(), params)
			}
			require.NoError(t, err)
			assert.EqualValues(t, last.cached+last.written, reply.Usage.PromptTokensDetails.CachedTokens)
			choice := reply.Choices[0]
			assert.Equal(t, []string{"tool_calls", "tool_calls", "stop"}[turn], choice.FinishReason)
			assert.Equal(t, []string{"Let me look.", "", sunny}[turn], choice.Message.Content)
			// The SDK's accumulator drops cache_write_tokens.
			last, params.Messages = r.served[reply.ID], append(params.Messages, choice.Message.ToParam())
			for _, call := range choice.Message.ToolCalls {
				arguments, params.Messages = append(arguments, call.Function.Arguments),
					append(params.Messages, openai.ToolMessage("ok", call.ID))
			}
		}
		assert.Equal(t, []string{`{"city": "Zürich, in the north of Switzerland"}`, "{}", "{}"}, arguments)
	}
}

func TestWhatARuleDoesNotAnswerGetsFiller(t *testing.T) {
	r := start(t, serve.Options{Script: agent(t)})
	assert.Equal(t, "No tools here.", r.respond(long(), option.WithHeader("X-Cachecast-Labels", "team=a, route=plain")).OutputText())
	assert.Contains(t, r.respond(long(), set("input", `"Hi"`)).OutputText(), "simulated reply")
	assert.Contains(t, r.respond(long(), set("tool_choice", `"none"`)).OutputText(), "simulated reply")
}

func TestScriptErrorsHaveALine(t *testing.T) {
	for script, want := range map[string]string{
		"replies: []":                                             "replies.yaml:1: the script is empty",
		"replies:\n- after: f":                                    "replies.yaml:2: the reply is empty",
		"replies:\n- txt: Hi":                                     "did you mean text",
		"replies:\n- text: Hi\n  where: route":                    "replies.yaml:3: where:",
		"replies:\n- calls: [{arguments: '{}'}]":                  "replies.yaml:2: the call has no name",
		"replies:\n- calls:\n  - {name: f, arguments: '{\"a\":'}": "replies.yaml:3:",
	} {
		_, err := parseScript(script)
		assert.ErrorContains(t, err, want)
	}
}

func TestADemandedShapeIsMetWithoutAScript(t *testing.T) {
	const schema = `{"type":"object","$defs":{"node":{"type":"object",` +
		`"properties":{"next":{"anyOf":[{"$ref":"#/$defs/node"},{"type":"null"}]}}}},
		"properties":{"grade":{"enum":["good","bad"]},"score":{"type":"integer","exclusiveMinimum":2},"debt":{"type":"number","maximum":-3},
		"tags":{"type":"array","minItems":2,"items":{"type":["string","null"]}},"done":{"type":"boolean"},"list":{"$ref":"#/$defs/node"}}}`
	const want = `{"grade":"good","score":3,"debt":-3,"tags":["filler","filler"],"done":false,"list":{"next":null}}`
	r := start(t, serve.Options{})
	assert.Equal(t, want, r.respond(long(), set("text.format", `{"type":"json_schema","name":"n","schema":`+schema+`}`)).OutputText())
	assert.Equal(t, "{}", r.respond(long(), set("text.format", `{"type":"json_object"}`)).OutputText())

	chat := r.streamedChat(longChat(), set("response_format", `{"type":"json_schema","json_schema":{"name":"n","schema":`+schema+`}}`))
	assert.Equal(t, want, chat.Choices[0].Message.Content)
	chat = r.streamedChat(longChat(), set("tool_choice", `{"type":"function","function":{"name":"g"}}`),
		set("tools", `[{"type":"function","function":{"name":"f"}},{"type":"function","function":{"name":"g","parameters":`+schema+`}}]`))
	assert.Equal(t, want, chat.Choices[0].Message.ToolCalls[0].Function.Arguments)

	endless := `{"type":"object","properties":{"a":{"type":"array","minItems":1000000000,"items":{"$ref":"#"}}}}`
	assert.Less(t, len(r.respond(long(), set("text.format", `{"type":"json_schema","name":"n","schema":`+endless+`}`)).OutputText()), 2<<20)
}
