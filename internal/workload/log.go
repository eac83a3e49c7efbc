package workload

import (
	"context"
	"io"
	"strconv"
	"time"

	"encoding/json/jsontext"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// WriteLog writes the workload as JSONL in the envelope format. Usage has only
// output tokens, since what is cached is for a replay to say.
func (s Spec) WriteLog(ctx context.Context, w io.Writer) error {
	const flushAt = 256 << 10
	var e encoder
	flush := func() error {
		_, err := w.Write(e.out)
		e.out = e.out[:0]
		return err
	}
	err := s.each(ctx, func(r *prompt.Request) error {
		e.line(r)
		if len(e.out) < flushAt {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// An encoder spells out the requests of a Reader. Every member and element is
// written with a comma after it, which closing an object or array takes back.
type encoder struct {
	out  []byte
	chat bool
}

func (e *encoder) raw(json string) { e.out = append(e.out, json...) }

func (e *encoder) close(bracket byte) {
	if last := len(e.out) - 1; e.out[last] == ',' {
		e.out = e.out[:last]
	}
	e.out = append(e.out, bracket, ',')
}

func (e *encoder) quoted(text string) {
	e.out, _ = jsontext.AppendQuote(e.out, text) // names were checked to be UTF-8
}

func (e *encoder) key(name string) { e.out = append(append(append(e.out, '"'), name...), '"', ':') }

// member writes a string, unless it is empty.
func (e *encoder) member(name, value string) {
	if value != "" {
		e.key(name)
		e.quoted(value)
		e.raw(",")
	}
}

func (e *encoder) number(name string, n int32) {
	e.key(name)
	e.out = append(strconv.AppendInt(e.out, int64(n), 10), ',')
}

func (e *encoder) time(name string, t ttl.Time) {
	if t != 0 {
		e.key(name)
		e.out = append(t.UTC().AppendFormat(append(e.out, '"'), time.RFC3339Nano), '"', ',')
	}
}

func (e *encoder) id(name, prefix string, id prompt.Hash) {
	e.key(name)
	e.out = append(strconv.AppendUint(append(append(e.out, '"'), prefix...), uint64(id), 16), '"', ',')
}

// either returns the spelling of the request's API.
func (e *encoder) either(responses, chat string) string {
	if e.chat {
		return chat
	}
	return responses
}

func (e *encoder) line(r *prompt.Request) {
	e.chat = r.Options.API == prompt.Chat
	e.raw("{")
	e.time("timestamp", r.Time)
	e.time("first_token_time", r.FirstToken)
	e.time("end_time", r.End)
	e.member("organization", r.Options.Organization)
	e.member("region", r.Options.Region)
	e.member("conversation", r.Conversation)
	if len(r.Labels) > 0 {
		e.raw(`"labels":{`)
		for _, label := range r.Labels {
			e.quoted(label.Name)
			e.raw(":")
			e.quoted(label.Value)
			e.raw(",")
		}
		e.close('}')
	}
	e.raw(`"request":{`)
	e.options(&r.Options)
	e.format(r)
	e.prompt(r)
	e.close('}')
	e.response(&r.Response)
	e.close('}')
	e.out[len(e.out)-1] = '\n'
}

func (e *encoder) response(r *prompt.Response) {
	e.raw(`"response":{`)
	for _, compaction := range r.Output { // at most one
		e.raw(`"output":[{`)
		e.item(compaction, nil)
		e.close('}')
		e.close(']')
	}
	u := &r.Usage
	e.raw(`"usage":{`)
	e.number(e.either("output_tokens", "completion_tokens"), u.Output.N)
	if u.Reasoning.Known {
		e.raw(e.either(`"output_tokens_details":{`, `"completion_tokens_details":{`))
		e.number("reasoning_tokens", u.Reasoning.N)
		e.close('}')
	}
	e.close('}')
	e.close('}')
}

func (e *encoder) options(o *prompt.Options) {
	e.member("model", o.Model)
	e.member("service_tier", o.Tier)
	e.member("prompt_cache_key", o.Key)
	e.member("prompt_cache_retention", o.Retention)
	if o.HasCacheOptions {
		e.raw(`"prompt_cache_options":{`)
		e.member("mode", map[bool]string{false: "implicit", true: "explicit"}[o.Explicit])
		e.lifetime(o.TTL)
		if o.Prewarm {
			e.raw(`"prewarm":true`)
		}
		e.close('}')
	}
	if e.chat {
		e.member("reasoning_effort", o.Effort)
	} else if o.Effort != "" {
		e.raw(`"reasoning":{`)
		e.member("effort", o.Effort)
		e.close('}')
	}
}

func (e *encoder) lifetime(t ttl.TTL) {
	if t != 0 {
		e.member("ttl", t.String())
	}
}

// format writes the verbosity and the output schema.
func (e *encoder) format(r *prompt.Request) {
	if !e.chat && (r.Schema != nil || r.Options.Verbosity != "") {
		e.raw(`"text":{`)
		defer e.close('}')
	}
	e.member("verbosity", r.Options.Verbosity)
	if r.Schema != nil {
		e.key(e.either("format", "response_format"))
		e.raw(r.Schema.Blocks[0].Text)
		e.raw(",")
	}
}

func (e *encoder) prompt(r *prompt.Request) {
	if r.Tools != nil {
		e.raw(`"tools":[`)
		for i := range r.Tools.Blocks {
			e.raw(r.Tools.Blocks[i].Text)
			e.raw(",")
		}
		e.close(']')
	}
	if r.Instructions != nil {
		e.text("instructions", &r.Instructions.Blocks[0])
	}
	e.raw(e.either(`"input":[`, `"messages":[`))
	markers := r.Markers // at most one for an item, on its last block
	for i, item := range r.Input {
		var marker *prompt.Marker
		if len(markers) > 0 && int(markers[0].Item) == i {
			marker, markers = &markers[0], markers[1:]
		}
		e.raw("{")
		e.item(item, marker)
		e.close('}')
	}
	e.close(']')
}

func (e *encoder) item(item *prompt.Item, marker *prompt.Marker) {
	switch block := &item.Blocks[0]; {
	case block.Kind == prompt.Reasoning:
		e.raw(`"type":"reasoning","summary":[],`)
		e.id("id", "rs_", block.ID)
		e.text("encrypted_content", block)
	case block.Kind == prompt.Compaction:
		e.raw(`"type":"compaction",`)
		e.text("encrypted_content", block)
	case block.Kind == prompt.Call:
		e.call(block)
	case item.Role == prompt.Tool:
		e.raw(e.either(`"type":"function_call_output",`, `"role":"tool",`))
		e.id(e.either("call_id", "tool_call_id"), "call_", item.Link)
		e.text(e.either("output", "content"), block)
	default:
		e.message(item, marker)
	}
}

func (e *encoder) call(block *prompt.Block) {
	e.raw(e.either(`"type":"function_call",`, `"role":"assistant","tool_calls":[{"type":"function",`))
	e.id(e.either("call_id", "id"), "call_", block.Link)
	e.raw(e.either("", `"function":{`))
	e.member("name", block.Name)
	e.member("arguments", block.Text)
	if e.chat {
		e.close('}')
		e.close('}')
		e.close(']')
	}
}

func (e *encoder) message(item *prompt.Item, marker *prompt.Marker) {
	e.member("role", item.Role.String())
	if len(item.Blocks) == 1 && marker == nil {
		e.text("content", &item.Blocks[0])
		return
	}
	e.raw(`"content":[`)
	for b := range item.Blocks {
		e.raw(e.either(`{"type":"input_text",`, `{"type":"text",`))
		e.text("text", &item.Blocks[b])
		if marker != nil && int(marker.Block) == b {
			e.raw(`"prompt_cache_breakpoint":{"mode":"explicit",`)
			e.lifetime(marker.TTL)
			e.close('}')
		}
		e.close('}')
	}
	e.close(']')
}

// text writes a block's content, which it makes up unless the block has it.
func (e *encoder) text(name string, block *prompt.Block) {
	if block.Text != "" {
		e.member(name, block.Text)
		return
	}
	e.key(name)
	e.raw(`"`)
	if block.Kind == prompt.Text {
		e.out = appendText(e.out, block)
	} else {
		e.out = appendCipher(e.out, block)
	}
	e.raw(`",`)
}
