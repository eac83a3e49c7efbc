package format

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// liteLLMFormat reads LiteLLM's StandardLoggingPayload and the rows of its spend
// logs, which share most of their fields.
var liteLLMFormat = &Format{
	Name: "litellm",
	detect: func(record gjson.Result) bool {
		row := firstRow(record)
		return hasAny(row, "startTime") && hasAny(row, "call_type", "spend") ||
			hasAny(row, "standard_logging_object.startTime")
	},
	NewDecoder: func() Decoder { return new(liteLLM) },
	validates:  true,
}

type liteLLM struct{ transcript transcript }

func (l *liteLLM) Decode(out *Sink, _ []byte) error {
	return eachRow(out, func(r *prompt.Request, row *node) error {
		return l.read(out, r, cmp.Or(row.Get("standard_logging_object"), row))
	})
}

func (l *liteLLM) read(out *Sink, r *prompt.Request, row *node) error {
	// Failures may have no call type. The last two translate other vendors' APIs.
	callType := strings.TrimPrefix(strings.ToLower(row.Get("call_type").Text()), "a")
	switch {
	case row.Get("cache_hit").Is("true", "t"):
		out.Skip(gatewayHit)
		return nil
	case callType != "" && callType != "completion" && callType != "responses" && callType != "compact_responses" &&
		!strings.HasSuffix(callType, "messages") && !strings.HasPrefix(callType, "generate_content") && !strings.Contains(callType, "pass"):
		out.Skip(notAPrompt)
		return nil
	case row.Get("startTime") == nil:
		return &rawjson.ValueError{Path: "startTime", Problem: "is missing; want a LiteLLM logging payload or spend log row"}
	}
	if err := setTimes(r, row.Get("startTime"), row.Get("endTime"), row.Get("completionStartTime")); err != nil {
		return err
	}
	if r.FirstToken == r.End {
		r.FirstToken = 0 // LiteLLM's default where there was no stream
	}
	metadata, response := row.Get("metadata").Open(1), row.Get("response").Filled(1)
	if row.Get("status").Is("failure") || metadata.Get("status").Is("failure") {
		r.Failure = describeFailure(cmp.Or(row.Get("error_information"), metadata.Get("error_information")).Get("error_code"))
	}
	x := exchange{response: response.JSON(), responseID: row.Get("id", "request_id").Text(), usage: liteLLMUsage(row, metadata)}
	l.setBody(&x, row, response)
	x.group = setLiteLLMLabels(out, r, row, metadata)
	r.Options.Region = regionOf(row.Get("api_base").Text())
	if err := x.read(out, r); err != nil {
		return err
	}
	// The request, and some versions' responses, name the proxy's alias.
	if response.Get("model") == nil || r.Options.Model == r.Label("model_group") {
		r.Options.Model = cmp.Or(row.Get("model").Text(), r.Options.Model)
	}
	switch callType {
	case "completion":
		r.Options.API = prompt.Chat
	case "responses", "compact_responses":
		r.Options.API = prompt.Responses
	}
	out.Emit(r)
	return nil
}

func (l *liteLLM) setBody(x *exchange, row, response *node) {
	if request := row.Get("proxy_server_request").Filled(1); request != nil {
		x.body = cmp.Or(request.Get("body").Filled(1), request)
		return
	}
	t, messages := &l.transcript, row.Get("messages")
	t.reset()
	if messages.Kind() == rawjson.KindArray {
		t.whole = messages
	} else if list := messages.Open(1); list.Kind() == rawjson.KindArray {
		t.whole = list
	} else if list == nil {
		t.add(&message{text: messages})
		// A logger with a limit on size prints the list and cuts it.
		x.cut = messages != nil && (messages.HoldsJSON() || bytes.Contains(messages.Raw, []byte("truncated by litellm")))
	}
	parameters := row.Get("model_parameters").Open(1)
	if string(t.whole.JSON()) == "[]" {
		t.whole = nil
	}
	if t.whole == nil && len(t.items) == 0 && parameters == nil {
		return // a spend log without prompts
	}
	x.body = t.body(parameters, response)
	if x.body.Get("prompt_cache_options") == nil {
		x.lost = lostOptions
	}
}

func liteLLMUsage(row, metadata *node) (u prompt.Usage) {
	for _, usage := range [...]*node{metadata.Get("usage_object"), metadata.Get("additional_usage_values"), row} {
		input := usage.Get("prompt_tokens_details", "input_tokens_details")
		fillUsage(&u, prompt.Usage{
			Input:      count(usage.Get("prompt_tokens", "input_tokens")),
			Cached:     count(cmp.Or(input.Get("cached_tokens"), usage.Get("cache_read_input_tokens"))),
			Written:    count(cmp.Or(input.Get("cache_write_tokens", "cache_creation_tokens"), usage.Get("cache_creation_input_tokens"))),
			Written12h: count(input.Get("cache_write_tokens_details").Get("ttl_12h_tokens")),
			Output:     count(usage.Get("completion_tokens", "output_tokens")),
			Reasoning:  count(usage.Get("completion_tokens_details", "output_tokens_details").Get("reasoning_tokens")),
		})
	}
	return u
}

// setLiteLLMLabels labels r and returns its session. The hash of the caller's
// key is left out.
func setLiteLLMLabels(out *Sink, r *prompt.Request, row, metadata *node) (session string) {
	setLabels(out, r, metadata.Get("spend_logs_metadata"))
	setTags(r, row.Get("request_tags"))
	r.SetLabel("team", cmp.Or(metadata.Get("user_api_key_team_alias", "user_api_key_team_id"), row.Get("team_id")).Text())
	r.SetLabel("user", cmp.Or(metadata.Get("user_api_key_user_id"), row.Get("user")).Text())
	r.SetLabel("end_user", row.Get("end_user").Text())
	r.SetLabel("key_alias", metadata.Get("user_api_key_alias").Text())
	r.SetLabel("model_group", row.Get("model_group").Text())
	r.SetLabel("deployment", row.Get("model_id").Text())
	// A call without a session gets a UUID of its own, so only another kind of id
	// is sure to name a conversation.
	session = row.Get("session_id", "trace_id").Text()
	if uuid := len(session) == 36 && strings.Count(session, "-") == 4; !uuid {
		r.Conversation = session
	}
	return session
}
