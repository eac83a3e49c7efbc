package main

import (
	"bufio"
	"bytes"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
)

// formatCases time other tools' exports, each of which must be read at least as
// fast as the yardstick decodes it.
var formatCases = []benchCase{
	formatCase("litellm", exported(liteLLMRow, "", "\n", "\n")),
	formatCase("litellm-spend", exported(spendRow, "", "\n", "\n")),
	formatCase("helicone", exported(heliconeRow, "", "\n", "\n")),
	formatCase("langfuse", exported(langfuseRow, "", "\n", "\n")),
	formatCase("otel-genai", exported(genAISpan, "", "\n", "\n")),
	formatCase("openinference", exported(openInferenceSpan, "", "\n", "\n")),
	formatCase("har", exported(harEntry, `{"log":{"version":"1.2","entries":[`, ",", "]}}\n")),
	formatCase("batch", writeBatch),
	formatCase("codex", writeRollout),
}

func formatCase(name string, write func(*bufio.Writer, int) error) benchCase {
	name = "format-" + name
	return benchCase{name: name, input: &input{name + ".jsonl", 150 * megabyte, write}, args: replayWith(), speed: 1}
}

// An agentCall is a call from a log of coding agents on Chat Completions.
type agentCall struct {
	n, input     int // its number, and its input tokens
	start, end   time.Time
	conversation string
	request      gjson.Result
	response     string
}

const (
	chatUsage    = `{"prompt_tokens":%d,"completion_tokens":60,"prompt_tokens_details":{"cached_tokens":0}}`
	chatResponse = `{"id":"chatcmpl-%d","object":"chat.completion","created":%d,"model":%q,` +
		`"choices":[{"index":0,"message":{"role":"assistant","content":"Done."},"finish_reason":"stop"}],"usage":` + chatUsage + `}`
)

// exported returns a writer of the agents' calls as rows of another format.
func exported(row func(c *agentCall) []byte, opening, separator, closing string) func(*bufio.Writer, int) error {
	return func(w *bufio.Writer, size int) error {
		var log bytes.Buffer
		if err := (&input{write: codingAgents(model, chatAPI).write}).writeTo(&log, size); err != nil {
			return err
		}
		n, written, before := 0, 0, opening
		for line := range bytes.Lines(log.Bytes()) {
			n++
			if written >= size {
				break
			}
			fields := gjson.GetManyBytes(line, "timestamp", "conversation", "request")
			c := agentCall{n: n, start: fields[0].Time(), conversation: fields[1].Str, request: fields[2]}
			c.end, c.input = c.start.Add(2*time.Second), len(c.request.Raw)/4
			c.response = fmt.Sprintf(chatResponse, n, c.start.Unix(), model, c.input)
			length, _ := fmt.Fprintf(w, "%s%s", before, row(&c))
			written, before = written+length, separator
		}
		_, err := w.WriteString(closing)
		return err
	}
}

func quoted(text string) []byte { return quote([]byte(text)) }

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }

func liteLLMRow(c *agentCall) []byte {
	return fmt.Appendf(nil, `{"id":"chatcmpl-%d","trace_id":%q,"call_type":"acompletion","cache_hit":null,"status":"success",`+
		`"startTime":%d.5,"endTime":%d.5,"model":%q,"metadata":{"user_api_key_team_alias":"agents","usage_object":`+chatUsage+`},`+
		`"messages":%s,"response":%s,"model_parameters":{"tools":%s}}`,
		c.n, c.conversation, c.start.Unix(), c.end.Unix(), model, c.input,
		c.request.Get("messages").Raw, c.response, c.request.Get("tools").Raw)
}

// spendRow has no prompt, as by default, so most of it is LiteLLM's metadata.
func spendRow(c *agentCall) []byte {
	const repeats = 50 // rows for each call, which fill the file as prompts would
	metadata := fmt.Appendf(nil, `{"user_api_key_team_alias":"agents","usage_object":`+chatUsage+`,"model_map_information":{`, c.input)
	for i := range 40 {
		metadata = fmt.Appendf(metadata, `"input_cost_per_token_of_kind_%d":null,`, i)
	}
	metadata = quote(append(metadata, `"mode":"chat"}}`...))
	rows := make([][]byte, repeats)
	for i := range rows {
		rows[i] = fmt.Appendf(nil, `{"request_id":"chatcmpl-%d-%d","session_id":"%s-%[2]d","call_type":"acompletion","cache_hit":"None",`+
			`"startTime":%[4]q,"endTime":%q,"model":%q,"metadata":%s,"spend":0.01,"prompt_tokens":%d,"completion_tokens":60,`+
			`"request_tags":"[]","messages":"{}","response":"{}","proxy_server_request":"{}","status":"success"}`,
			c.n, i, c.conversation, stamp(c.start), stamp(c.end), model, metadata, c.input)
	}
	return bytes.Join(rows, []byte("\n"))
}

func heliconeRow(c *agentCall) []byte {
	return fmt.Appendf(nil, `{"request_id":"r%d","request_created_at":%q,"response_status":200,"delay_ms":2000,`+
		`"request_path":"/v1/chat/completions","request_properties":{"Helicone-Session-Id":%q},"request_body":%s,"response_body":%s}`,
		c.n, stamp(c.start), c.conversation, c.request.Raw, c.response)
}

func langfuseRow(c *agentCall) []byte {
	return fmt.Appendf(nil, `{"id":"o%d","trace_id":"t%[1]d","project_id":"p","type":"GENERATION","level":"DEFAULT",`+
		`"name":"OpenAI-generation","start_time":%q,"end_time":%q,"session_id":%q,"provided_model_name":%q,`+
		`"input":%s,"output":"Done.","usage_details":{"input":%d,"output":60}}`,
		c.n, stamp(c.start), stamp(c.end), c.conversation, model, quoted(c.request.Raw), c.input)
}

func harEntry(c *agentCall) []byte {
	return fmt.Appendf(nil, `{"startedDateTime":%q,"time":2000,`+
		`"request":{"method":"POST","url":"https://api.openai.com/v1/chat/completions",`+
		`"headers":[{"name":"content-type","value":"application/json"}],"postData":{"text":%s}},`+
		`"response":{"status":200,"content":{"text":%s}}}`,
		stamp(c.start), quoted(c.request.Raw), quoted(c.response))
}

// otlpLine returns a line of an OTLP file with one span, of attributes with text.
func otlpLine(c *agentCall, scope string, attributes [][2]string) []byte {
	line := fmt.Appendf(nil, `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"agent"}}]},`+
		`"scopeSpans":[{"scope":{"name":%q},"spans":[{"traceId":"%032x","spanId":"%016[2]x","name":"chat",`+
		`"startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[`, scope, c.n, c.start.UnixNano(), c.end.UnixNano())
	for _, a := range attributes {
		line = fmt.Appendf(line, `{"key":%q,"value":{"stringValue":%s}},`, a[0], quoted(a[1]))
	}
	return fmt.Appendf(line, `{"key":"gen_ai.usage.input_tokens","value":{"intValue":"%d"}}]}]}]}]}`, c.input)
}

func genAISpan(c *agentCall) []byte {
	var messages [][]byte
	for _, m := range c.request.Get("messages").Array() {
		part := `{"type":"text","content":` + m.Get("content").Raw + `}`
		if call := m.Get("tool_calls.0"); call.Exists() {
			part = fmt.Sprintf(`{"type":"tool_call","id":%s,"name":%s,"arguments":%s}`,
				call.Get("id").Raw, call.Get("function.name").Raw, call.Get("function.arguments").Str)
		} else if id := m.Get("tool_call_id"); id.Exists() {
			part = fmt.Sprintf(`{"type":"tool_call_response","id":%s,"response":%s}`, id.Raw, m.Get("content").Raw)
		}
		messages = append(messages, fmt.Appendf(nil, `{"role":%s,"parts":[%s]}`, m.Get("role").Raw, part))
	}
	return otlpLine(c, "opentelemetry.instrumentation.openai_v2", [][2]string{
		{"gen_ai.operation.name", "chat"}, {"gen_ai.request.model", model}, {"gen_ai.conversation.id", c.conversation},
		{"gen_ai.tool.definitions", c.request.Get("tools").Raw},
		{"gen_ai.input.messages", "[" + string(bytes.Join(messages, []byte(","))) + "]"},
	})
}

func openInferenceSpan(c *agentCall) []byte {
	attributes := [][2]string{
		{"openinference.span.kind", "LLM"}, {"llm.model_name", model}, {"input.value", c.request.Raw}, {"output.value", c.response},
	}
	for i, m := range c.request.Get("messages").Array() {
		for _, field := range []string{"role", "content"} {
			attributes = append(attributes, [2]string{fmt.Sprintf("llm.input_messages.%d.message.%s", i, field), m.Get(field).Str})
		}
	}
	return otlpLine(c, "openinference.instrumentation.openai", attributes)
}

// writeBatch writes a batch's output and then its input: one rubric, many cases.
func writeBatch(w *bufio.Writer, size int) error {
	const rubricBytes, caseBytes, otherBytes = 8000, 400, 600
	a, err := newAuthor()
	if err != nil {
		return err
	}
	rubric, requests := a.prose.next(rubricBytes), 1+size/(rubricBytes+caseBytes+otherBytes)
	for n := range requests {
		_, _ = fmt.Fprintf(w, `{"id":"batch_req_%d","custom_id":"case-%[1]d","response":{"status_code":200,"body":%s},"error":null}`+"\n",
			n, fmt.Sprintf(chatResponse, n, logStart.Unix()+int64(a.IntN(3600)), model, (rubricBytes+caseBytes)/4))
	}
	for n := range requests {
		_, _ = fmt.Fprintf(w, `{"custom_id":"case-%d","method":"POST","url":"/v1/chat/completions","body":{"model":%q,"messages":`+
			`[{"role":"developer","content":%s},{"role":"user","content":%s}]}}`+"\n", n, model, rubric, a.prose.next(a.about(caseBytes)))
	}
	return nil
}

// writeRollout writes one long Codex thread, compacted whenever it fills.
func writeRollout(w *bufio.Writer, size int) error {
	const opening, window = 12_000, 200_000 // tokens
	a, err := newAuthor()
	if err != nil {
		return err
	}
	now, written := logStart, 0
	line := func(kind, payload string, args ...any) {
		now = now.Add(time.Duration(a.about(1500)) * time.Millisecond)
		n, _ := fmt.Fprintf(w, `{"timestamp":%q,"type":%q,"payload":{%s}}`+"\n", stamp(now), kind, fmt.Sprintf(payload, args...))
		written += n
	}
	line("session_meta", `"id":"thread","originator":"codex_exec"`)
	line("turn_context", `"model":%q,"effort":"high"`, model)
	for n, tokens, total := 0, opening, 0; written < size; n++ {
		result := a.code.next(a.about(2400))
		line("response_item", `"type":"reasoning","summary":[],"encrypted_content":%s`, a.prose.next(1200))
		line("response_item", `"type":"function_call","name":"shell","arguments":"{\"cmd\":\"ls\"}","call_id":"call_%d"`, n)
		line("response_item", `"type":"function_call_output","call_id":"call_%d","output":%s`, n, result)
		total += tokens
		line("event_msg", `"type":"token_count","info":{"total_token_usage":{"input_tokens":%d,"output_tokens":%d},`+
			`"last_token_usage":{"input_tokens":%d,"cached_input_tokens":0,"output_tokens":90}}`, total, 90*n, tokens)
		tokens += 90 + len(result)/4
		if tokens > window {
			line("compacted", `"message":""`)
			tokens = opening
		}
	}
	return nil
}
