package format

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// A genAICall is a call to a model as a span's attributes tell it, by any of
// the conventions in use: OpenTelemetry's GenAI, old and new, OpenInference and
// the Vercel AI SDK's. Spans often mix them, so each fact is looked for in all.
type genAICall struct {
	attributes *node
	place      spanPlace
	// dropped says that the span lost attributes to a limit.
	dropped bool
	// transcript is reset, or holds what the caller knows of the tools.
	transcript *transcript

	// Langfuse keeps these apart from the attributes. Its JavaScript wrapper takes
	// instructions and status from a response of the Responses API.
	input, output, parameters *node
	instructions, status      *node
	model                     string
	usage                     prompt.Usage
}

// isModelCall tells a call to a model from the spans of agents, tools and
// embeddings, of which some add up the usage of the calls inside them.
func isModelCall(a *node) bool {
	if kind := a.Get("openinference.span.kind"); kind != nil {
		return kind.Is("LLM")
	}
	if a.Get("langfuse.observation.type").Is("generation") {
		return true
	}
	if operation := a.Get("gen_ai.operation.name", "llm.request.type"); operation != nil {
		return operation.Is("chat", "generate_content", "text_completion", "completion", "acompletion",
			"response", "responses", "aresponses")
	}
	return a.Get("gen_ai.request.model", "gen_ai.response.model", "llm.model_name") != nil && a.Get("gen_ai.agent.name") == nil
}

func attributeUsage(a *node) prompt.Usage {
	return prompt.Usage{
		Input:  count(a.Get("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")),
		Output: count(a.Get("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")),
		Cached: count(a.Get("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
			"gen_ai.usage.input_tokens.cached",
			"gen_ai.usage.details.cache_read_tokens", "llm.token_count.prompt_details.cache_read", "ai.usage.cachedInputTokens")),

		Written: count(a.Get("gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens",
			"gen_ai.usage.cache_creation_input_tokens", "llm.token_count.prompt_details.cache_write")),

		Reasoning: count(a.Get("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens",
			"gen_ai.usage.details.reasoning_tokens",
			"llm.usage.reasoning_tokens", "llm.token_count.completion_details.reasoning", "ai.usage.reasoningTokens")),
	}
}

// read completes r, on which the caller has set times and any failure.
func (c *genAICall) read(out *Sink, r *prompt.Request) error {
	a := c.attributes
	response := cmp.Or(c.output, a.Get("output.value")).Open(1)
	if !response.Get("object").Is("response", "response.compaction", "chat.completion") {
		response = nil
	}
	x := exchange{
		response: response.JSON(), usage: attributeUsage(a), group: c.place.trace,
		model: cmp.Or(a.Get("gen_ai.response.model", "ai.response.model").Text(), c.model,
			a.Get("llm.model_name", "gen_ai.request.model").Text()),
		tier: a.Get("openai.response.service_tier", "gen_ai.openai.response.service_tier", "openai.request.service_tier").Text(),

		responseID: cmp.Or(response.Get("id"), a.Get("gen_ai.response.id", "ai.response.id")).Text(),
	}
	fillUsage(&x.usage, c.usage)
	c.transcript.responses = c.usesResponses(x.responseID)
	c.setBody(&x, response)

	r.FirstToken = cmp.Or(r.FirstToken,
		elapsed(r, duration(a.Get("gen_ai.response.time_to_first_chunk"), time.Second)),
		elapsed(r, duration(a.Get("ai.response.msToFirstChunk"), time.Millisecond)))
	r.Conversation = cmp.Or(r.Conversation, a.Get("gen_ai.conversation.id", "session.id").Text())
	r.SetLabel("user", a.Get("user.id", "enduser.id", "llm.user").Text())
	r.SetLabel("agent", a.Get("gen_ai.agent.name", "agent.name").Text())
	r.SetLabel("provider", a.Get("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system").Text())
	if x.usage.Output.N > 0 {
		r.Failure = "" // the model answered and was paid, whatever went wrong next
	}
	if err := x.read(out, r); err != nil {
		return err
	}
	if strings.HasPrefix(x.responseID, "chatcmpl-") {
		r.Options.API = prompt.Chat
	}
	return nil
}

// usesResponses looks for signs of the Responses API beside the messages, as the
// first turn of a conversation has none in them.
func (c *genAICall) usesResponses(responseID string) bool {
	return strings.HasPrefix(responseID, "resp_") || strings.HasSuffix(c.place.name, ".responses") ||
		c.status.Is("completed", "incomplete") && c.input.Open(1).Get("messages") == nil ||
		c.attributes.Get("openai.api.type", "gen_ai.system").Is("responses", "openai.responses")
}

// effortSetting returns the reasoning effort among attributes, as a request would have it.
func effortSetting(a *node) *node {
	effort := a.Get("gen_ai.request.reasoning.level", "gen_ai.request.reasoning_effort", "llm.request.reasoning_effort")
	if effort == nil || bytes.ContainsAny(effort.Raw, "[(<") { // Python's empty values, spelled out
		return nil
	}
	return memberOf("reasoning_effort", effort)
}

// setBody takes the request whole if an attribute has it, and else rebuilds it.
func (c *genAICall) setBody(x *exchange, response *node) {
	a, t := c.attributes, c.transcript
	input := cmp.Or(c.input, a.Get("input.value", "request_data"))
	if c.fromOpenAIInstrumentor() {
		if request := input.Open(1); request.Get("model") != nil && request.Get("messages", "input") != nil {
			x.body = request
			return
		}
	}
	opened := input.Open(1 + messageDepth)
	x.cut = opened == nil && input != nil && input.HoldsJSON() // a limit on length broke its JSON
	c.addTools(x)
	instructions := c.addInstructions(opened)
	list := cmp.Or(opened.Get("messages", "input"), opened)
	switch attribute := a.Get("gen_ai.input.messages", "ai.prompt.messages", "gen_ai.prompt"); {
	case attribute != nil:
		attribute = attribute.Open(messageDepth)
		c.addAttributeMessages(attribute)
		x.cut = x.cut || attribute == nil
	case isMessageList(list):
		t.addMessages(list)
	case c.addIndexedMessages(x):
	case opened == nil && c.input != nil:
		t.add(&message{text: input})
		x.cut = x.cut || input.Is(langfuseTruncated, langfuseMasked)
	default:
		t.add(&message{text: opened.Get("input", "prompt")})
	}
	x.body = t.body(instructions, opened, c.parameters, a.Get("llm.invocation_parameters"), response,
		effortSetting(a), memberOf("instructions", c.instructions))
	x.lost = lostSettings
}

// addAttributeMessages adds a list of messages. OpenLLMetry for JavaScript prints
// all the input of a Responses call as the text of one, after any instructions.
func (c *genAICall) addAttributeMessages(list *node) {
	t, messages := c.transcript, list.Children()
	printed := t.responses && len(messages) <= 2 && (c.place.scope == "" || strings.Contains(c.place.scope, "traceloop"))
	for i := range messages {
		if parts := messages[i].Get("parts").Children(); printed && len(parts) == 1 {
			if items := parts[0].Get("content").Open(1); holdsMessages(items) {
				t.items = append(t.items, items.Children()...)
				continue
			}
		}
		t.addMessage(&messages[i])
	}
}

// holdsMessages tells a list of OpenAI's input items from other JSON that a prompt may be.
func holdsMessages(list *node) bool {
	return list.Kind() == rawjson.KindArray && slices.ContainsFunc(list.Children(), func(item node) bool {
		return item.Get("role").Is("user", "system", "developer", "assistant") || item.Get("call_id") != nil
	})
}

// fromOpenAIInstrumentor reports whether the span is from OpenInference's wrapper
// of the OpenAI SDK, in Python or JavaScript. Only that logs the request as it is sent.
func (c *genAICall) fromOpenAIInstrumentor() bool {
	scope := c.place.scope
	if scope == "" { // Phoenix and Python's console exporter drop it
		return c.attributes.Get("openinference.span.kind") != nil &&
			slices.Contains([]string{"ChatCompletion", "Response", "OpenAI Chat Completions", "OpenAI Responses"}, c.place.name)
	}
	return strings.HasSuffix(scope, "openinference.instrumentation.openai") ||
		strings.HasSuffix(scope, "openinference-instrumentation-openai")
}

// isMessageList tells messages and input items from a framework's own objects.
func isMessageList(v *node) bool {
	if v.Kind() != rawjson.KindArray || len(v.List()) == 0 {
		return false
	}
	first := &v.List()[0]
	return first.Kind() == rawjson.KindObject && first.Get("role", "type") != nil && first.Get("lc") == nil
}

// addInstructions deals with instructions that were given apart from the messages.
// It returns them as a setting for the Responses API, and else adds a message.
func (c *genAICall) addInstructions(input *node) (setting *node) {
	given := cmp.Or(c.attributes.Get("gen_ai.system_instructions"), input.Get("system"))
	if given == nil {
		return nil
	}
	m := message{role: systemRole}
	if parts := given.Open(2); parts.Kind() == rawjson.KindArray {
		given = parts
	}
	c.transcript.addContent(&m, given)
	if c.transcript.responses && m.text != nil {
		return memberOf("instructions", m.text)
	}
	c.transcript.add(&m)
	return nil
}

func (c *genAICall) addTools(x *exchange) {
	a, t := c.attributes, c.transcript
	if len(t.tools) == 0 {
		definitions := a.Get("gen_ai.tool.definitions", "ai.prompt.tools")
		t.addTools(definitions)
		x.cut = x.cut || len(t.tools) == 0 && definitions != nil && definitions.Open(1) == nil
	}
	if pydantic := a.Get("model_request_parameters"); len(t.tools) == 0 && pydantic != nil {
		pydantic = pydantic.Open(1)
		t.addTools(pydantic.Get("function_tools"))
		t.addTools(pydantic.Get("output_tools"))
	}
	for _, prefix := range [...]string{"llm.tools.", "llm.request.functions."} {
		if len(t.tools) > 0 {
			return
		}
		tools, whole := indexed(a, prefix)
		x.cut = x.cut || !whole
		for _, tool := range tools {
			t.addTool(cmp.Or(tool.Get("tool.json_schema"), tool))
		}
	}
}

// addIndexedMessages adds messages that have an attribute for each field, and
// reports whether there are any.
func (c *genAICall) addIndexedMessages(x *exchange) bool {
	messages, whole := indexed(c.attributes, "llm.input_messages.")
	if len(messages) == 0 {
		messages, whole = indexed(c.attributes, "gen_ai.prompt.")
	}
	x.cut = x.cut || len(messages) > 0 && (!whole || c.dropped)
	for _, v := range messages {
		m := message{role: v.Get("message.role", "role"), name: v.Get("message.name")}
		m.callID = v.Get("message.tool_call_id", "tool_call_id")
		content := v.Get("message.content", "content")
		if bytes.HasPrefix(content.JSON(), []byte(`"[{\"type\"`)) { // OpenLLMetry's spelling of parts
			content = cmp.Or(content.Open(2), content)
		}
		c.transcript.addContent(&m, content)
		parts, _ := indexed(v, "message.contents.")
		for _, part := range parts {
			m.addText(part.Get("message_content.text"))
			m.addImage(part.Get("message_content.image.image.url"))
		}
		for _, prefix := range [...]string{"message.tool_calls.", "tool_calls."} {
			calls, _ := indexed(v, prefix)
			for _, call := range calls {
				m.addCall(call.Get("tool_call.id", "id"), call.Get("tool_call.function.name", "name", "function.name"),
					call.Get("tool_call.function.arguments", "arguments", "function.arguments"))
			}
		}
		c.transcript.add(&m)
	}
	return len(messages) > 0
}

// indexed gathers the members named prefix + "N.field" into an object for each
// N, in order. whole is false if the numbers have a gap.
func indexed(object *node, prefix string) (elements []*node, whole bool) {
	type field struct {
		index int
		value *node
		name  []byte
	}
	var fields []field
	members := object.List()
	for i := range members {
		key := members[i].Key
		if len(key) <= len(prefix) || string(key[:len(prefix)]) != prefix {
			continue
		}
		number, name, _ := bytes.Cut(key[len(prefix):], []byte("."))
		if index, _, err := rawjson.Int(number); err == nil && name != nil {
			fields = append(fields, field{int(int32(index)), &members[i], name})
		}
	}
	slices.SortStableFunc(fields, func(a, b field) int { return a.index - b.index })
	whole = true
	renamed, start := make([]node, len(fields)), 0
	for i, f := range fields {
		renamed[i] = f.value.As(f.name)
		if i+1 == len(fields) || fields[i+1].index != f.index {
			whole = whole && f.index == len(elements)
			elements, start = append(elements, jsontree.NewObject(renamed[start:i+1]...)), i+1
		}
	}
	return elements, whole
}
