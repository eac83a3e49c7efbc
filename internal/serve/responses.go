package serve

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/ttl"
)

// The states of a response and of its items.
const (
	inProgress = "in_progress"
	completed  = "completed"
)

// echoes lists what a response repeats of its request, with the value to give if
// the request has none, or "" to leave it out.
var echoes = []struct{ name, fallback string }{
	{"instructions", "null"}, {"metadata", "{}"}, {"parallel_tool_calls", "true"}, {"temperature", "1"}, {"top_p", "1"},
	{"tool_choice", `"auto"`}, {"tools", "[]"}, {"text", `{"format":{"type":"text"}}`}, {"previous_response_id", "null"},
	{"model", ""}, {"max_output_tokens", ""}, {"reasoning", ""}, {"prompt_cache_key", ""}, {"prompt_cache_retention", ""},
	{"safety_identifier", ""}, {"truncation", ""}, {"user", ""},
}

func (x *exchange) sendResponse(w http.ResponseWriter) {
	if x.endpoint.compacts() {
		sendJSON(w, http.StatusOK, x.compaction())
		return
	}
	if !x.stream {
		sendJSON(w, http.StatusOK, x.response(completed))
		return
	}
	s, p := newStream(w), &x.reply
	started := x.response(inProgress)
	s.event("response.created", `"response":%s`, started)
	s.event("response.in_progress", `"response":%s`, started)
	index := 0
	if p.text != "" {
		p.streamMessage(s)
		index++
	}
	for i, call := range p.calls {
		call.stream(s, index+i)
	}
	s.event("response.completed", `"response":%s`, x.response(completed))
}

// response returns the Response object, which is valid until the next call.
func (x *exchange) response(status string) []byte {
	r := &x.request
	b := fmt.Appendf(x.scratch[:0], `{"id":"%s","object":"response","created_at":%d,"status":"%s","service_tier":"%s",`+
		`"access_programs":null,"error":null,"incomplete_details":null`, x.reply.id, r.Time.UTC().Unix(), status, x.tier())
	for _, echo := range echoes {
		if value := x.fields[echo.name]; value != nil {
			b = appendMember(b, echo.name, value)
		} else if echo.fallback != "" {
			b = appendMember(b, echo.name, []byte(echo.fallback))
		}
	}
	if r.ServerConversation != "" {
		b = fmt.Appendf(b, `,"conversation":{"id":%s}`, quote(r.ServerConversation))
	}
	if r.Options.HasCacheOptions {
		mode := "implicit"
		if r.Options.Explicit {
			mode = "explicit"
		}
		b = fmt.Appendf(b, `,"prompt_cache_options":{"mode":"%s","ttl":"%s","comparison_response_id":%s}`,
			mode, cmp.Or(r.Options.TTL, ttl.Short), quoteOrNull(r.Comparison))
	}
	if status == completed {
		b = appendMember(strconv.AppendInt(append(b, `,"completed_at":`...), r.End.UTC().Unix(), 10), "output", x.output)
		b = x.appendResponseUsage(append(b, `,"usage":`...))
		if x.diagnostics != nil {
			b = appendMember(b, "prompt_cache_diagnostics", x.diagnostics)
		}
	} else {
		b = append(b, `,"output":[],"usage":null`...)
	}
	x.scratch = append(b, '}')
	if x.stream {
		flatten(x.scratch) // an event is one line, and an echo is as the client wrote it
	}
	return x.scratch
}

// tier returns the service tier as either API's response names it.
func (x *exchange) tier() string {
	switch tier, _ := catalog.ParseTier(x.request.Options.Tier); tier {
	case catalog.Standard:
		return "default"
	case catalog.Fast:
		return "priority"
	default:
		return tier.String()
	}
}

func (x *exchange) appendResponseUsage(dst []byte) []byte {
	t := &x.tokens
	return fmt.Appendf(dst, `{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d,`+
		`"cache_write_tokens_details":{"ttl_30m_tokens":%d,"ttl_12h_tokens":%d}},`+
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		t.Input(), t.Read, t.Write30m+t.Write12h, t.Write30m, t.Write12h, t.Output, t.Input()+t.Output)
}

// appendOutput adds the array of the reply's items.
func (p *reply) appendOutput(dst []byte) []byte {
	dst = append(dst, '[')
	if p.text != "" {
		dst = p.appendMessage(dst, completed, textPart(p.text))
	}
	for _, call := range p.calls {
		dst = call.appendItem(comma(dst), completed, call.arguments)
	}
	return append(dst, ']')
}

func (p *reply) appendMessage(dst []byte, status string, part []byte) []byte {
	return fmt.Appendf(dst, `{"id":"msg_%s","type":"message","status":"%s","role":"assistant","content":[%s]}`, p.serial, status, part)
}

func textPart(text string) []byte {
	return fmt.Appendf(nil, `{"type":"output_text","text":%s,"annotations":[],"logprobs":[]}`, quote(text))
}

func (c toolCall) appendItem(dst []byte, status, arguments string) []byte {
	return fmt.Appendf(dst, `{"id":"fc_%s","type":"function_call","status":"%s","call_id":"%[1]s","name":%[3]s,"arguments":%s}`,
		c.id, status, quote(c.name), quote(arguments))
}

func (p *reply) streamMessage(s *stream) {
	at := fmt.Sprintf(`"item_id":"msg_%s","output_index":0,"content_index":0`, p.serial)
	s.event("response.output_item.added", `"output_index":0,"item":%s`, p.appendMessage(nil, inProgress, nil))
	s.event("response.content_part.added", `%s,"part":%s`, at, textPart(""))
	for delta := range deltas(p.text) {
		s.event("response.output_text.delta", `%s,"delta":%s,"logprobs":[]`, at, delta)
	}
	s.event("response.output_text.done", `%s,"text":%s,"logprobs":[]`, at, quote(p.text))
	s.event("response.content_part.done", `%s,"part":%s`, at, textPart(p.text))
	s.event("response.output_item.done", `"output_index":0,"item":%s`, p.appendMessage(nil, completed, textPart(p.text)))
}

func (c toolCall) stream(s *stream, index int) {
	at := fmt.Sprintf(`"item_id":"fc_%s","output_index":%d`, c.id, index)
	s.event("response.output_item.added", `"output_index":%d,"item":%s`, index, c.appendItem(nil, inProgress, ""))
	for delta := range deltas(c.arguments) {
		s.event("response.function_call_arguments.delta", `%s,"delta":%s`, at, delta)
	}
	s.event("response.function_call_arguments.done", `%s,"arguments":%s`, at, quote(c.arguments))
	s.event("response.output_item.done", `"output_index":%d,"item":%s`, index, c.appendItem(nil, completed, c.arguments))
}
