package format_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const (
	sampleBody     = `{"model":"m","input":"private words","prompt_cache_key":"k"}`
	sampleUsage    = `{"input_tokens":20,"input_tokens_details":{"cached_tokens":8},"output_tokens":3}`
	sampleResponse = `{"id":"resp_1","usage":` + sampleUsage + `}`
)

// expand fills in BODY, FIELDS, USAGE and RESPONSE, as JSON in a string if they are quoted.
var expand = strings.NewReplacer(
	`"BODY"`, strconv.Quote(sampleBody), `"RESPONSE"`, strconv.Quote(sampleResponse),
	"BODY", sampleBody, "FIELDS", strings.Trim(sampleBody, "{}"), "USAGE", sampleUsage, "RESPONSE", sampleResponse,
).Replace

func oneRequest(t *testing.T, line string, fields map[string]string) *prompt.Request {
	t.Helper()
	got := fromStdin(t, expand(line), Options{Fields: fields})
	require.Len(t, got.requests, 1, got.err)
	return got.requests[0]
}

func TestTheEnvelope(t *testing.T) {
	r := oneRequest(t,
		`{"timestamp":"2026-12-01T09:00:00Z","request":BODY,"response":RESPONSE,"end_time":1796115602,"first_token_time":1796115600500,"status":200,
		"organization":"acme","region":"eu","conversation":"c42","labels":{"route":"support","n":2,"beta":true,"none":null,"to":["a","b"]},"text":7}`, nil)
	assert.Equal(t, prompt.Options{Organization: "acme", Region: "eu", Model: "m", Key: "k"}, r.Options)
	assert.Equal(t, []any{secondsIn(0), secondsIn(0.5), secondsIn(2)}, []any{r.Time, r.FirstToken, r.End})
	assert.Equal(t, "c42", r.Conversation)
	assert.Equal(t, []prompt.Label{{Name: "beta", Value: "true"}, {Name: "n", Value: "2"}, {Name: "route", Value: "support"}, {Name: "to", Value: "a,b"}}, r.Labels)
	assert.Equal(t, "resp_1", r.Response.ID)
	assert.Equal(t, prompt.Usage{Input: prompt.Known(20), Cached: prompt.Known(8), Output: prompt.Known(3)}, r.Response.Usage)
	assert.True(t, r.Response.Succeeded)
	assert.Len(t, r.Input, 1)
}

func TestOtherSpellingsGiveTheSameRequest(t *testing.T) {
	want := oneRequest(t, `{"timestamp":1796115600,"end_time":1796115602,"conversation":"7","request":BODY,"response":RESPONSE}`, nil)
	for _, tt := range []struct {
		name, line string
		fields     map[string]string
	}{
		{"response first", `{"response":RESPONSE,"conversation":7,"request":BODY,"end_time":1796115602,"timestamp":1796115600}`, nil},
		{"home-grown", `{"ts":1796115600000,"latency_ms":2000,"session_id":"7","body":BODY,"usage":USAGE,"response_id":"resp_1"}`, nil},
		{"letter case", `{"CreatedAt":1796115600,"Duration-S":"2","sessionID":7.0,"RequestBody":BODY,"RESP":RESPONSE}`, nil},
		{"strings", `{"@timestamp":"2026-12-01 09:00:00","ended_at":"1796115602","thread_id":"7","request_body":"BODY","response_body":"RESPONSE"}`, nil},
		{"flat", `{"ts":1796115600,"latency_s":2,"conversation":"7",FIELDS,"id":"resp_1","prompt_tokens":20,"cached_tokens":"8","completion_tokens":3.0}`, nil},
		{"flat with settings apart", `{"ts":1796115600,"latency_s":2,"session":7,"model":"m","input":"private words","params":{"prompt_cache_key":"k"},"response":RESPONSE}`, nil},
		{"usage in camel case", `{"ts":1796115600,"latency_s":2,"session":7,"req":BODY,"id":"resp_1","usage":{"inputTokens":20,"cachedInputTokens":8,"outputTokens":3}}`, nil},
		{"counts as text", `{"ts":1796115600,"latency_s":2,"session":7,"req":BODY,"id":"resp_1","usage":{"input_tokens":"20","input_tokens_details":{"cached_tokens":" 8"},"output_tokens":"3"}}`, nil},
		{"a stream", `{"ts":1796115600,"latency_s":2,"session":7,"req":BODY,"response":` + strconv.Quote("event: response.completed\ndata: {\"response\":"+sampleResponse+"}\n\n") + `}`, nil},
		{"HTTP messages", `{"ts":1796115600,"latency_s":2,"session":7,"request":{"url":"/v1/responses","body":"BODY"},"response":{"status":200,"body":RESPONSE}}`, nil},
		{"a traced function", `{"ts":1796115600,"latency_s":2,"session":7,"input":BODY,"result":RESPONSE}`, nil},
		{"only the end", `{"end_time":1796115602,"latency_s":2,"session":7,"request":BODY,"response":RESPONSE}`, nil},
		{"the response's time", `{"time":2.1,"session":7,"request":BODY,"response":{"id":"resp_1","created_at":1796115600,"completed_at":1796115602,"usage":USAGE}}`, nil},
		{"the better of two spellings", `{"time":3,"timestamp":1796115600,"created_at":9,"latency_s":2,"conversation":null,"session":7,"tools":3,
			"body":{"input":"other"},"response":RESPONSE,"request":BODY,"result":"ok","model":"alias"}`, nil},
		{"mapped", `{"time":"x","at":[1796115600],"a.b":{"ms":2000},"payload":{"req":BODY,"res":"RESPONSE"},"meta":"{\"user\":7}","body":{"input":"other"}}`,
			map[string]string{"request": "payload.req", "response": ".payload.res", "ts": "at[0]", "latency_ms": "a.b.ms", "conversation": "meta.user"}},
	} {
		t.Run(tt.name, func(t *testing.T) { assert.Equal(t, want, oneRequest(t, tt.line, tt.fields)) })
	}
}

func TestBareBodies(t *testing.T) {
	r := oneRequest(t, `{FIELDS,"conversation":"conv_1"}`, nil)
	assert.Equal(t, prompt.Options{Model: "m", Key: "k"}, r.Options)
	assert.Equal(t, []string{"conv_1", ""}, []string{r.ServerConversation, r.Conversation})
	assert.False(t, r.Response.Succeeded)
	assert.Equal(t, prompt.Chat, oneRequest(t, `{"messages":[{"role":"user","content":"a"}],"model":"m"}`, nil).Options.API)
	assert.Equal(t, "the input is empty", oneRequest(t, `{"messages":[],"model":"m"}`, nil).Invalid)
}

func TestAMappedFieldInsideTheBody(t *testing.T) {
	r := oneRequest(t, `{"request":{FIELDS,"metadata":{"team":"red"}}}`, map[string]string{"label.team": "request.metadata.team", "conversation": "request.prompt_cache_key"})
	assert.Equal(t, []string{"red", "k", "k"}, []string{r.Label("team"), r.Conversation, r.Options.Key})
	assert.Len(t, r.Input, 1)
}

func TestLoggedFailures(t *testing.T) {
	for outcome, want := range map[string]string{
		`"status":399`: "", `"status":400`: "status 400", `"status":"429 Too Many Requests"`: "status 429", `"status":"ok","status_code":500`: "status 500",
		`"status":"FAILED"`: "status failed", `"response":{"status_code":503,"body":"busy"}`: "status 503", `"response":{"error":{"code":"slow_down"}}`: "error slow_down",
		`"error":"private words"`: "error", `"error":{"message":"x"}`: "error", `"error":null`: "", `"error":""`: "", `"error":false`: "", `"error":{ }`: "",
		`"error":{"code":null,"message":"","details":[]}`: "", `"response":{"error":{"code":0,"message":null}}`: "",
	} {
		assert.Equal(t, want, oneRequest(t, `{"request":BODY,`+outcome+`}`, nil).Failure, outcome)
	}
	assert.Equal(t, "status 429", oneRequest(t, `{"model":"m","status":429}`, nil).Failure)
}

func TestUsageWithoutAPrompt(t *testing.T) {
	for _, line := range []string{
		`{"model":"m","usage":USAGE}`,
		`{"model":"m","input_tokens":20,"messages":null}`,
		`{"request":{"model":"m","input":[]},"response":RESPONSE}`,
		`{"object":"response","model":"m","instructions":"an echo","text":"a reply","usage":USAGE}`,
	} {
		r := oneRequest(t, line, nil)
		assert.Equal(t, prompt.UsageOnly, r.Grade, line)
		assert.Equal(t, "m", r.Options.Model)
		assert.Equal(t, prompt.Known(20), r.Response.Usage.Input)
		assert.Empty(t, r.Input)
		assert.Nil(t, r.Instructions)
	}
}

func TestMissingUsageIsNotZero(t *testing.T) {
	for _, usage := range []string{`null`, `{}`, `{"input_tokens":null}`, `{"input_tokens":0,"input_tokens_details":{"cached_tokens":0},"output_tokens":0}`} {
		assert.Contains(t, oneRequest(t, `{"model":"m","usage":`+usage+`}`, nil).LeftOut, "neither its prompt nor", usage)
		assert.Zero(t, oneRequest(t, `{"request":BODY,"usage":`+usage+`}`, nil).Response.Usage, usage)
	}
}

func TestOtherEndpointsAreNotPrompts(t *testing.T) {
	got := fromStdin(t, expand(jsonLines(
		`{"url":"https://example.test/v1/embeddings?x=1","body":{"model":"alias","input":["a",[1]]}}`,
		`{"model":"openai/text-embedding-3-large","usage":{"prompt_tokens":8}}`,
		`{"path":"/v1/completions","body":{"model":"m","prompt":"a"}}`,
		`{"path":"/v1/chat/completions","body":BODY}`,
		`{"endpoint":"/app/files","body":BODY}`,
	)), Options{})
	assert.Equal(t, []int{4, 5}, got.lines(), got.err)
	assert.Contains(t, got.notes, "skipped 3 records")
}

func TestALineThatCannotBePlaced(t *testing.T) {
	for line, want := range map[string]string{
		`{"at":1,"wire":{"sent":BODY}}`:                         `stdin:1: no request: the line has the fields "at", "wire"; try --field request=wire.sent`,
		`{"payload":{"req":"BODY"}}`:                            `"payload" has the fields "req", but no input or messages, and the line has no usage; try --field request=payload.req`,
		`{"model":"m","stats":USAGE}`:                           "try --field usage=stats",
		`{"model":"m","usage":{"in":5}}`:                        "--field input_tokens=PATH",
		`{"model":"m","usage":null,"sent":BODY}`:                "try --field request=sent",
		`{"question":"private words"}`:                          "--field request=PATH",
		`{"request":"private words"}`:                           "request is a string; want a request body",
		`{"body":"{\"input\":\"private words"}`:                 "body holds broken JSON",
		`{"request":{"input":"private words","model":4}}`:       "request.model is a number; want a string",
		`{"request":BODY,"ts":"01/02/2026 10:00"}`:              `the date "01/02/2026" is ambiguous`,
		`{"request":BODY,"latency_s":1796115600}`:               "latency_s is longer than a week",
		`{"request":BODY,"usage":{"input_tokens":-1}}`:          "usage.input_tokens is -1",
		`{"model":"m","input_tokens":5,"cached_tokens":6}`:      "the usage has 6 cached tokens",
		`{"request":BODY,"response":{"usage":"private words"}}`: "response.usage is a string",
	} {
		got := fromStdin(t, expand(line), Options{})
		assert.Contains(t, got.err, want)
		assert.NotContains(t, got.err, "private")
	}
}

func TestWhatWasNotReadGetsAHint(t *testing.T) {
	const date = `"2026-12-01T09:00:00Z"`
	for line, want := range map[string]string{
		`{"call":{"at":` + date + `,"sent":BODY,"got":{"usage":USAGE}}}`: "try --field request=call.sent --field response=call.got --field timestamp=call.at",
		`{"model":"m","usage":USAGE,"call":{"sent":BODY}}`:               "try --field request=call.sent",
		`{"call":{"sent":BODY,"got":{"usage":{"output_tokens":3}}}}`:     "try --field request=call.sent --field response=call.got",
		`{"request":BODY,"stats":USAGE}`:                                 "try --field usage=stats",
		`{"request":BODY,"user":1796115600,"seen_at":1796115600}`:        "try --field timestamp=seen_at",
		`{"request":BODY}` + "\n" + `{"response":RESPONSE}`:              "if they are halves of one call",
	} {
		got := fromStdin(t, expand(line), Options{})
		assert.Contains(t, got.err+got.notes, want)
	}
	assert.Empty(t, fromStdin(t, expand(`{"ts":`+date+`,"model":"m","usage":USAGE,"cost":{"input":0.1},"seen":`+date+`}`), Options{}).notes)
}

func TestAnEnvelopeWithTooLittleText(t *testing.T) {
	line := func(text string, count int) string {
		return fmt.Sprintf(`{"input_tokens":%d,"request":{"model":"m","input":%q}}`, count, text)
	}
	assert.Equal(t, prompt.Exact, oneRequest(t, line("Why was it truncated?", 12), nil).Grade)
	assert.Equal(t, prompt.Lossy, oneRequest(t, line("Dear msg_REDACTED_1", 5000), nil).Grade)
	assert.Equal(t, prompt.Exact, oneRequest(t, `{"input_tokens":5000,"request":{"input":"Dear","reasoning":{"mode":"pro"}}}`, nil).Grade)
	for _, text := range []string{"Dear… [truncated]", "[REDACTED]"} {
		r := oneRequest(t, line(text, 5000), nil)
		assert.Equal(t, prompt.UsageOnly, r.Grade)
		assert.Empty(t, promptOf(r))
	}
}

func TestFieldFlagsAreChecked(t *testing.T) {
	for want, fields := range map[string]map[string]string{
		"did you mean request?":          {"reqest": "a"},
		"--field model has no path":      {"model": ""},
		"--field timestamp=wen: no line": {"timestamp": "wen"},
	} {
		assert.Contains(t, fromStdin(t, expand(`{"when":1,"request":BODY}`), Options{Fields: fields}).err, want)
	}
}

func TestAssumptionsAreNoted(t *testing.T) {
	got := fromStdin(t, expand(`{"timestamp":0,"latency":1.5,"input_tokens":5000,"request":BODY}`), Options{})
	assert.Equal(t, prompt.Relative, got.requests[0].Clock)
	assert.Contains(t, got.notes, "seconds from the start of the log")
	assert.Contains(t, got.notes, "far shorter than their logged input counts")
	assert.Contains(t, got.notes, "a latency without a unit was ignored")
	assert.NotContains(t, got.notes, "decades apart")
	assert.Contains(t, fromStdin(t, jsonLines(timedLine("a", 0), timedLine("b", -epoch)), Options{}).notes, "decades apart")
}

// FuzzFields checks that no --field flag panics, on any line.
func FuzzFields(f *testing.F) {
	f.Add("request", "$.calls[0].sent", expand(`{"calls":[{"sent":BODY}]}`))
	f.Add("label.team", "meta.team", expand(`{"request":BODY,"meta":"{\"team\":[1]}"}`))
	f.Fuzz(func(t *testing.T, name, path, line string) {
		fromStdin(t, line, Options{Fields: map[string]string{name: path}})
	})
}

func TestExtraBodyIsPartOfTheRequest(t *testing.T) {
	for _, line := range []string{
		`{"request":{"extra_body":{"prompt_cache_key":"sent"},FIELDS}}`,
		`{FIELDS,"extra_body":{"prompt_cache_key":"sent"}}`,
		`{"request_id":"r","request_created_at":1,"request_body":{"extra_body":{"prompt_cache_key":"sent"},FIELDS}}`,
	} {
		assert.Equal(t, "sent", oneRequest(t, line, nil).Options.Key, line)
	}
}

func TestColumnsThatHoldJSON(t *testing.T) {
	const list, tools = `[{"role":"system","content":"a"},{"role":"user","content":"b"}]`, `[{"type":"function","name":"f"}]`
	assertPrompt(t, `{"model":"m","input":`+list+`}`, oneRequest(t, `{"model":"m","input":`+jsonString(list)+`}`, nil))
	assertPrompt(t, `{"model":"m","input":`+list+`}`, oneRequest(t, `{"model":"m","input":`+jsonString(`{"input":`+list+`}`)+`}`, nil))
	assertPrompt(t, `{"messages":`+list+`,"tools":`+tools+`}`,
		oneRequest(t, `{"model":"m","messages":`+jsonString(list)+`,"tools":`+jsonString(tools)+`}`, nil))
	assert.Len(t, oneRequest(t, `{"request":{"model":"m","input":`+jsonString(list)+`}}`, nil).Input, 1, "a body is as it was sent")
	assert.Equal(t, prompt.Exact, oneRequest(t, `{"model":"m","input":"[{\"type\":\"pear\"}]"}`, nil).Grade)
	assert.Equal(t, prompt.Lossy, oneRequest(t, `{"model":"m","input":`+jsonString(list[:30])+`}`, nil).Grade)
}

func TestTheNameOfATimeGivesItsUnit(t *testing.T) {
	for _, field := range []string{`"timestamp":23`, `"timestamp_ms":23000`, `"startTimeMs":"23000"`, `"ts_us":23000000`} {
		assert.Equal(t, ttl.Time(23*time.Second), oneRequest(t, `{"request":BODY,`+field+`}`, nil).Time, field)
	}
	r := oneRequest(t, `{"request":BODY,"offset_ms":500,"end_time_ms":900}`, map[string]string{"timestamp": "offset_ms"})
	assert.Equal(t, 400*time.Millisecond, r.End.Sub(r.Time))
	assert.Equal(t, secondsIn(0), oneRequest(t, `{"request":BODY,"timestamp_ms":1796115600000}`, nil).Time)
}

func TestTextThatALoggerCut(t *testing.T) {
	long := strings.Repeat("word ", 100)
	line := func(text, more string) string { return `{"model":"m","input":` + jsonString(text) + more + `}` }
	for _, text := range []string{long + "...[truncated]", long + "… 900 more characters", long + "...", long + "<TRUNCATED 5 kB>", "[REDACTED]", "***",
		long + " (900 characters omitted)", long + " (output truncated)", long + " [rest omitted]\n",
		long + "... (remaining text omitted)", long + "… (rest of output omitted)"} {
		got := fromStdin(t, jsonLines(line(text, ""), line(text, "")), Options{})
		assert.Equal(t, prompt.Lossy, got.requests[0].Grade, text)
		assert.NotEqual(t, promptOf(got.requests[0]), promptOf(got.requests[1]))
		assert.Equal(t, prompt.UsageOnly, oneRequest(t, line(text, `,"input_tokens":900`), nil).Grade)
	}
	for _, sent := range []string{
		line("Results that end in [truncated] were cut.", ""), line(long+"so...", ""), line("Why was it (redacted)?", ""),
		line("S is 32 bits (double precision is omitted)", ""), line("Name the key. (Frequently omitted).", ""),
		line(long+"...[truncated]", `,"input_tokens":112`),
		`{"model":"m","input":[{"type":"function_call_output","call_id":"c","output":"a...[truncated]"}]}`,
	} {
		assert.Equal(t, prompt.Exact, oneRequest(t, sent, nil).Grade, sent)
	}
}

func TestCountsThatLeaveOutCachedTokens(t *testing.T) {
	const odd = `{"model":"m","n":{"in":5,"hit":90}}`
	for line, fields := range map[string]map[string]string{
		`{"model":"m","usage":{"input_tokens":5,"cache_read_input_tokens":90}}`:                  nil,
		`{"model":"m","usage":{"prompt_tokens":95,"cache_read_input_tokens":90}}`:                nil,
		`{"model":"m","input_tokens":5,"cached_tokens":90,"output_tokens":1,"total_tokens":96}`:  nil,
		`{"model":"m","input_tokens":95,"cached_tokens":90,"output_tokens":1,"total_tokens":96}`: nil,
		odd: {"uncached_tokens": "n.in", "cached_tokens": "n.hit"},
	} {
		u := oneRequest(t, line, fields).Response.Usage
		assert.Equal(t, []int32{95, 90}, []int32{u.Input.N, u.Cached.N}, line)
	}
	wrong := Options{SkipInvalid: true, Fields: map[string]string{"input_tokens": "n.in", "cached_tokens": "n.hit"}}
	assert.Contains(t, fromStdin(t, jsonLines(`{"model":"m","n":{"in":5,"hit":0}}`, odd), wrong).err, "--field uncached_tokens")
}

func TestCallsToOtherAPIsAreLeftOut(t *testing.T) {
	for _, line := range []string{
		`{"request":{"model":"gemini","contents":[]}}`, `{"request":{"contents":[]}}`, `{"model":"rerank","query":"q"}`,
		`{"request":{"model":"voice","text":"hi"}}`, `{"url":"https://example.test/charges","request":{"amount":5}}`,
	} {
		assert.Contains(t, oneRequest(t, line, nil).LeftOut, "another API", line)
	}
}

func TestWhatALogSaysOfAMiss(t *testing.T) {
	const diagnostics = `"prompt_cache_diagnostics":{"type":"cache_miss","reason":"tools_changed"}`
	want := prompt.Diagnostics{Type: prompt.CacheMiss, Reason: prompt.ToolsChanged}
	assert.Equal(t, want, oneRequest(t, `{"request":BODY,"response":{`+diagnostics+`}}`, nil).Response.Diagnostics)
	r := oneRequest(t, `{"model":"m","usage":USAGE,"labels":{"event":"compact"},`+diagnostics+`}`, nil)
	assert.Equal(t, want, r.Response.Diagnostics)
	assert.Equal(t, prompt.Compacted, r.Events)
}
