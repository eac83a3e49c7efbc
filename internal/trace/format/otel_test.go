package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/internal/trace/format"
	"github.com/cachecast/cachecast/prompt"
)

func TestOTLP(t *testing.T) {
	got := exportOf(t, "otel", fixture(t, "otlp.jsonl"))
	require.Equal(t, []string{
		"1.25..2 gpt-5.6-sol lossy 30/16/?>4", // in three spans, on two lines
		"3..4 gpt-5.6-sol exact 25/?/20>2",
		"5..5.5 gpt-5.6-sol usage ?/?/?>? status 429",
	}, got.briefs())
	assert.Equal(t, "c1@1.25 c2@3 t1@5", got.summary())
	assert.Contains(t, got.notes, "skipped 2 records: spans that repeat a call")
	assert.Contains(t, got.notes, "skipped 2 records: spans that are not calls")
	first := got.requests[0]
	assertPrompt(t, `{"model":"m","messages":[{"role":"user","content":"High tide?"}]}`, first)
	assert.Equal(t, secondsIn(1.5), first.FirstToken)
	assert.Equal(t, map[string]string{"name": "chat", "service": "harbour", "user": "ann"}, labelsOf(first))
	assert.Equal(t, "k", got.requests[1].Options.Key)
}

func TestOTLPFieldsInAnyOrder(t *testing.T) {
	got := exportOf(t, "otel", `{"resourceSpans":[{"scopeSpans":[{"spans":[{"attributes":{"llm.model_name":"m",`+
		`"input.value":{"model":"m","input":"hi"}},"spanId":"s"}],"scope":{"name":"openinference.instrumentation.openai"}}],`+
		`"resource":{"attributes":{"service.name":"harbour"}}}]}`)
	assert.Equal(t, prompt.Exact, got.requests[0].Grade)
	assert.Equal(t, "harbour", got.requests[0].Label("service"))
}

func TestOpenInferenceWithoutAScopeIsKnownByItsSpanName(t *testing.T) {
	for name, want := range map[string]prompt.Grade{"ChatCompletion": prompt.Exact, "ChatOpenAI": prompt.Lossy} {
		got := exportOf(t, "otel", `{"name":"`+name+`","span_id":"s","start_time":1,"attributes":{"openinference.span.kind":"LLM",`+
			`"input.value":{"model":"m","messages":[{"role":"user","content":"hi"}]}}}`)
		assert.Equal(t, want, got.requests[0].Grade, name)
	}
}

func TestSpanContainers(t *testing.T) {
	const (
		otlp = `{"traceId":"t","spanId":"s","startTimeUnixNano":1796115601000000000,"endTimeUnixNano":1796115602000000000,"attributes":[` +
			`{"key":"gen_ai.request.model","value":{"stringValue":"m"}},{"key":"gen_ai.usage.input_tokens","value":{"intValue":9}},` +
			`{"key":"empty","value":{}},{"key":"gen_ai.input.messages","value":{"arrayValue":{"values":[{"kvlistValue":{"values":[` +
			`{"key":"role","value":{"stringValue":"user"}},{"key":"content","value":{"stringValue":"hi"}}]}}]}}}]}`
		times = `"start_time":"2026-12-01T09:00:01Z","end_time":"2026-12-01T09:00:02Z"`
	)
	for name, text := range map[string]string{
		"Tempo":     `{"batches":[{"resource":{},"instrumentationLibrarySpans":[{"spans":[` + otlp + `]}]}]}`,
		"Tempo v2":  `{"trace":{"resourceSpans":[{"scopeSpans":[{"spans":[` + otlp + `]}]}]}}`,
		"OTLP span": otlp,
		"Jaeger": `{"data":[{"traceID":"t","spans":[{"traceID":"t","spanID":"s","startTime":1796115601000000,"duration":1000000,"tags":[` +
			`{"key":"gen_ai.request.model","value":"m"},{"key":"gen_ai.usage.prompt_tokens","value":9},{"key":"gen_ai.prompt.0.content","value":"hi"}]}]}]}`,
		"console exporter": indented(`{"name":"chat","context":{"trace_id":"0x1","span_id":"0x2"},`+times+`,"status":{"status_code":"UNSET"},`+
			`"attributes":{"gen_ai.request.model":"m","gen_ai.usage.input_tokens":9.0},"events":[{"name":"gen_ai.content.prompt",`+
			`"attributes":{"gen_ai.prompt":"[{\"role\":\"user\",\"content\":\"hi\"}]"}}]}`, "  "),
		"Go's console exporter": `{"Name":"chat","SpanContext":{"TraceID":"t","SpanID":"s"},"StartTime":"2026-12-01T09:00:01Z","EndTime":"2026-12-01T09:00:02Z",` +
			`"Attributes":[{"Key":"gen_ai.request.model","Value":{"Type":"STRING","Value":"m"}},{"Key":"gen_ai.usage.input_tokens","Value":{"Type":"INT64","Value":9}},` +
			`{"Key":"gen_ai.prompt.0.content","Value":{"Type":"STRING","Value":"hi"}}],"Status":{"Code":"Unset"}}`,
		"JavaScript's times": `{"traceId":"t","spanId":"s","startTime":[1796115601,0],"endTime":[1796115602,0],` +
			`"attributes":{"gen_ai.request.model":"m","gen_ai.usage.input_tokens":9,"gen_ai.prompt.0.content":"hi"}}`,
		"Langfuse's SDK": `{"span_id":"s",` + times + `,"attributes":{"langfuse.observation.type":"generation","langfuse.observation.model.name":"m",` +
			`"langfuse.observation.input":"[{\"role\":\"user\",\"content\":\"hi\"}]","langfuse.observation.usage_details":"{\"input\":9}"}}`,
		"Phoenix's table": `[{"start_time":1796115601000,"end_time":1796115602000,"context.span_id":"s","context.trace_id":"t","attributes.llm.tools":null,` +
			`"attributes.llm.model_name":"m","attributes.llm.token_count.prompt":9.0,"attributes.llm.input_messages":[{"message.role":"user","message.content":"hi"}]}]`,
		"Phoenix's messages": `{"context":{"span_id":"s"},` + times + `,"attributes":{"gen_ai":{"request":{"model":"m"},"usage":{"input_tokens":9}},` +
			`"llm":{"input_messages":[{"message":{"role":"user","contents":[{"message_content":{"type":"text","text":"hi"}}]}}]}}}`,
		"Phoenix": `{"data":[{"context":{"trace_id":"t","span_id":"s"},` + times + `,"attributes":{"openinference":{"span":{"kind":"LLM"}},` +
			`"llm":{"model_name":"m","token_count":{"prompt":9}},"input":{"value":"{\"messages\":[{\"role\":\"user\",\"content\":\"hi\"}]}"}}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			got := exportOf(t, "otel", text)
			require.Equal(t, []string{"1..2 m lossy 9/?/?>?"}, got.briefs())
			assertPrompt(t, `{"model":"m","messages":[{"role":"user","content":"hi"}]}`, got.requests[0])
		})
	}
}

// spanWith reads a span that has some attributes, and perhaps other fields after them.
func spanWith(t *testing.T, attributes, others string) *prompt.Request {
	t.Helper()
	return exportOf(t, "otel", `{"trace_id":"t","span_id":"s","start_time":1796115600,`+
		`"attributes":{"gen_ai.request.model":"m","gen_ai.usage.input_tokens":90,`+attributes+`}`+others+`}`).requests[0]
}

func TestConventionsGiveOnePrompt(t *testing.T) {
	const (
		schema = `{"type":"object","properties":{"port":{"type":"string"}}}`
		body   = `{"model":"m","tools":[` + tideTool + `],"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide?"},` +
			`{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"tide","arguments":"{\"port\":\"Oban\"}"}}]},` +
			`{"role":"tool","tool_call_id":"1","content":"Noon"}]}`
	)
	arguments := jsonString(`{"port":"Oban"}`)
	for name, attributes := range map[string]string{
		"GenAI": `"gen_ai.system_instructions":` + jsonString(`[{"type":"text","content":"Be brief."}]`) +
			`,"gen_ai.tool.definitions":[{"type":"function","name":"tide","description":"Tide times","parameters":` + schema + `}]` +
			`,"gen_ai.input.messages":` + jsonString(`[{"role":"user","parts":[{"type":"text","content":"Tide?"}]},{"role":"assistant","parts":[`+
			`{"type":"reasoning","content":"Hm"},{"type":"tool_call","id":"1","name":"tide","arguments":{"port": "Oban"}}]},`+
			`{"role":"user","parts":[{"type":"tool_call_response","id":"1","response":"Noon"}]}]`),
		"older GenAI": `"gen_ai.prompt.3.role":"tool","gen_ai.prompt.3.tool_call_id":"1","gen_ai.prompt.3.content":"Noon",` +
			`"gen_ai.prompt.0.role":"system","gen_ai.prompt.0.content":"Be brief.","gen_ai.prompt.1.role":"user",` +
			`"gen_ai.prompt.1.content":` + jsonString(`[{"type": "text", "text": "Tide?"}]`) + `,"gen_ai.prompt.2.role":"assistant",` +
			`"gen_ai.prompt.2.tool_calls.0.id":"1","gen_ai.prompt.2.tool_calls.0.name":"tide","gen_ai.prompt.2.tool_calls.0.arguments":` + arguments +
			`,"llm.request.functions.0.name":"tide","llm.request.functions.0.description":"Tide times","llm.request.functions.0.parameters":` + jsonString(schema),
		"OpenInference": strings.ReplaceAll(`"llm.tools.0.tool.json_schema":`+jsonString(tideTool)+`,"#0.message.role":"system","#0.message.content":"Be brief.",`+
			`"#1.message.role":"user","#1.message.contents.0.message_content.text":"Tide?","#2.message.role":"assistant",`+
			`"#2.message.tool_calls.0.tool_call.function.name":"tide","#2.message.tool_calls.0.tool_call.function.arguments":`+arguments+
			`,"#3.message.role":"tool","#3.message.content":"Noon","input.value":"{\"messages\":[[{\"lc\":1}]]}"`, "#", "llm.input_messages."),
		"Vercel AI SDK": `"ai.prompt.tools":[` + jsonString(`{"type":"function","name":"tide","description":"Tide times","inputSchema":`+schema+`}`) +
			`],"ai.prompt.messages":` + jsonString(`[{"role":"system","content":"Be brief."},{"role":"user","content":[{"type":"text","text":"Tide?"}]},`+
			`{"role":"assistant","content":[{"type":"tool-call","toolCallId":"1","toolName":"tide","input":{"port":"Oban"}}]},`+
			`{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","output":{"type":"text","value":"Noon"}}]}]`),
		"LangChain": `"input.value":` + jsonString(`[{"type":"system","content":"Be brief."},{"type":"human","content":"Tide?"},`+
			`{"type":"ai","content":"","tool_calls":[{"name":"tide","args":{"port":"Oban"},"id":"1"}]},`+
			`{"role":"tool","content":"Noon","tool_call_id":"1"},{"role":"tool","content":`+tideTool+`}]`),
	} {
		t.Run(name, func(t *testing.T) { assertPrompt(t, body, spanWith(t, attributes, "")) })
	}
}

func TestInstructionsCountOnce(t *testing.T) {
	const response = `"output.value":"{\"object\":\"response\",\"id\":\"resp_1\",\"instructions\":\"Be brief.\"}",`
	for _, attributes := range []string{
		response + `"input.value":[{"role":"user","content":"Tide?"}]`,
		response + `"gen_ai.input.messages":[{"role":"system","content":"Be brief\u002e"},{"role":"user","content":"Tide?"}]`,
		`"gen_ai.response.id":"resp_1","gen_ai.system_instructions":"Be brief.","gen_ai.prompt.0.content":"Tide?"`,
	} {
		assertPrompt(t, `{"model":"m","instructions":"Be brief.","input":"Tide?"}`, spanWith(t, attributes, ""))
	}
}

func TestSpansThatLostText(t *testing.T) {
	const message = `"gen_ai.prompt.0.content":"Tide?"`
	tests := []struct {
		name, attributes, others string
		want                     prompt.Grade
	}{
		{"nothing", message, `,"droppedAttributesCount":0`, prompt.Lossy},
		{"attributes over the limit", message, `,"droppedAttributesCount":4`, prompt.UsageOnly},
		{"attributes beside whole messages", `"input.value":[{"role":"user","content":"Tide?"}]`, `,"droppedAttributesCount":4`, prompt.Lossy},
		{"the oldest messages", `"gen_ai.prompt.7.content":"Tide?"`, "", prompt.UsageOnly},
		{"the end of the messages", `"gen_ai.system_instructions":"Be brief.","gen_ai.input.messages":"[{\"role\":\"us"`, "", prompt.UsageOnly},
		{"the end of the request", message + `,"input.value":"{\"messages\":[{\"ro"`, "", prompt.UsageOnly},
		{"the end of the tools", message + `,"gen_ai.tool.definitions":"[{\"type\":\"fun"`, "", prompt.UsageOnly},
		{"content is off", `"llm.invocation_parameters":"{\"instructions\":\"Be brief.\"}"`, "", prompt.UsageOnly},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) { assert.Equal(t, tt.want, spanWith(t, tt.attributes, tt.others).Grade) })
	}
}

// TestEachCallCountsOnce gives calls that look alike and overlap, each in up to
// three spans, exported up to three times, in any order.
func TestEachCallCountsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		calls, nested := rapid.IntRange(1, 6).Draw(t, "calls"), rapid.Bool().Draw(t, "nested")
		layers := rapid.IntRange(1, 3).Draw(t, "layers")
		var lines []string
		for call := range calls {
			parent, tokens := "root", rapid.IntRange(10, 11).Draw(t, "tokens")
			for layer := range layers {
				id, scope := fmt.Sprintf("%d.%d", call, layer), layer
				if nested {
					scope = 0
				}
				lines = append(lines, fmt.Sprintf(`{"trace_id":"t","span_id":%q,"parent_span_id":%q,"name":"layer%d","scope":{"name":"s%d"},`+
					`"start_time":%d,"end_time":%d,"attributes":{"gen_ai.request.model":"m","gen_ai.usage.input_tokens":%d}}`,
					id, parent, layer, scope, epoch+layer, epoch+9-layer, tokens))
				if nested {
					parent = id
				}
			}
		}
		lines = slices.Repeat(lines, rapid.IntRange(1, 3).Draw(t, "exports"))
		got := fromStdin(t, jsonLines(rapid.Permutation(lines).Draw(t, "lines")...), Options{})
		require.Len(t, got.requests, calls)
		for _, r := range got.requests {
			require.Equal(t, secondsIn(float64(layers-1)), r.Time, "the innermost span is nearest to the API")
		}
	})
}

func TestAWrapperWithoutUsageAddsNoCall(t *testing.T) {
	span := func(id, parent, name, usage string) string {
		return fmt.Sprintf(`{"trace_id":"t","span_id":%q,"parent_span_id":%q,"name":%q,"start_time":1796115600,"end_time":1796115609,`+
			`"attributes":{"gen_ai.request.model":"m","gen_ai.usage.input_tokens":%s}}`, id, parent, name, usage)
	}
	got := exportOf(t, "otel", jsonLines(span("a", "", "steps", "null"), span("b", "a", "chat", "5"), span("c", "a", "chat", "5")))
	assert.Equal(t, []string{"0..9 m usage 5/?/?>?", "0..9 m usage 5/?/?>?"}, got.briefs())
}

func TestRepeatsAreForgotten(t *testing.T) {
	var lines []string
	for i := range format.RepeatWindow + 10 {
		lines = append(lines, fmt.Sprintf(`{"trace_id":"t","span_id":"%d","start_time":%d,"attributes":{"llm.model_name":"m"}}`, i, epoch+i))
	}
	// The first span again, long after it has left the window.
	got := exportOf(t, "otel", jsonLines(append(lines, lines[0])...))
	assert.Len(t, got.requests, len(lines))
}

func TestOpenLLMetryPrintsAResponsesInputAsOneMessage(t *testing.T) {
	const input = `[{"role":"developer","content":"Be brief."},{"role":"user","content":"hi"}]`
	span := func(id string) *prompt.Request {
		return exportOf(t, "otel", `{"span_id":"s","start_time":1,"attributes":{"gen_ai.request.model":"m","gen_ai.response.id":"`+id+`",`+
			`"gen_ai.input.messages":[{"role":"user","parts":[{"type":"text","content":`+jsonString(input)+`}]}]}}`).requests[0]
	}
	assertPrompt(t, `{"model":"m","input":`+input+`}`, span("resp_1"))
	assert.Len(t, span("chatcmpl-1").Input, 1, "on Chat, it is what the user wrote")
}
