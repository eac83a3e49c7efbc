package format

import (
	"bytes"
	"cmp"

	"github.com/cachecast/cachecast/internal/rawjson"
)

// messageDepth reaches from a list of messages to the members of their parts.
const messageDepth = 4

// A transcript rebuilds an OpenAI request body from the pieces that a tracing
// tool kept. It copies what is in OpenAI's shape, and translates the shapes of
// OpenTelemetry, LangChain and the Vercel AI SDK into Chat messages.
type transcript struct {
	// items and tools are the elements of two arrays, each with a comma after it.
	items, tools []byte
	// responses says that some item exists only in the Responses API.
	responses bool
	// opening is the text of the first message if that is a lone system text,
	// and openingSize is the bytes of items that the message takes.
	opening     *node
	openingSize int
	body, spare []byte
}

func (t *transcript) reset() {
	*t = transcript{items: t.items[:0], tools: t.tools[:0], body: t.body[:0], spare: t.spare}
}

// A message is a Chat message in the making. Its values are JSON.
type message struct {
	role, name, callID *node
	// parts and calls are the elements of two arrays, each with a comma after it.
	parts, calls []byte
	// only is the message's text, if that is all of parts.
	only *node
}

// word returns a node for a string that needs no escapes.
func word(text string) *node { return &node{Raw: []byte(`"` + text + `"`)} }

var (
	userRole      = word("user")
	systemRole    = word("system")
	assistantRole = word("assistant")
	toolRole      = word("tool")
)

// addItems adds an array that is known to be in OpenAI's shape, without a look inside.
func (t *transcript) addItems(array *node) {
	if elements := bytes.TrimSpace(array.Raw[1 : len(array.Raw)-1]); len(elements) > 0 {
		t.items = append(append(t.items, elements...), ',')
	}
}

// addMessages adds a list of messages or input items.
func (t *transcript) addMessages(list *node) {
	messages := list.Open(messageDepth).List()
	for i := range messages {
		t.addMessage(&messages[i])
	}
}

func (t *transcript) addMessage(v *node) {
	role, content := v.Get("role"), v.Get("content", "parts")
	switch {
	case v.Kind() == rawjson.KindString:
		t.addText(userRole, v)
	case role == nil && !v.Get("type").Is("human", "ai", "system", "tool"):
		t.responses = t.responses || v.Get("type") != nil
		t.items = append(append(t.items, v.Raw...), ',')
	case role.Is("tool") && content.Kind() == rawjson.KindObject && content.Get("function", "parameters") != nil:
		t.addTool(content) // LangChain lists definitions as messages
	default:
		m := message{role: cmp.Or(role, v.Get("type")), name: v.Get("name"), callID: v.Get("tool_call_id"), parts: t.spare[:0]}
		t.addContent(&m, content)
		for _, call := range cmp.Or(v.Get("tool_calls").Filled(3), v.Get("additional_kwargs").Get("tool_calls")).List() {
			function := cmp.Or(call.Get("function"), &call)
			m.addCall(call.Get("id"), function.Get("name"), function.Get("arguments", "args"))
		}
		t.add(&m)
		t.spare = m.parts
	}
}

// addContent gives m its parts. Tool results among them become messages ahead of m.
func (t *transcript) addContent(m *message, content *node) {
	if content.Kind() != rawjson.KindArray {
		m.addText(content)
		return
	}
	for _, part := range content.List() {
		switch kind := part.Get("type"); {
		case part.Kind() == rawjson.KindString:
			m.addText(&part)
		case kind.Is("text") && part.Get("prompt_cache_breakpoint") == nil:
			m.addText(part.Get("text", "content"))
		case kind.Is("tool_call", "tool-call"):
			m.addCall(part.Get("id", "toolCallId"), part.Get("name", "toolName"), part.Get("arguments", "input", "args"))
		case kind.Is("tool_call_response", "tool-result"):
			result := message{role: toolRole, callID: part.Get("id", "toolCallId"), parts: m.parts[len(m.parts):]}
			result.addText(cmp.Or(part.Get("response", "result"), part.Get("output").Get("value"), part.Get("output")))
			if t.add(&result); len(m.parts) == 0 {
				m.parts = result.parts[:0] // it may have grown
			}
		case kind.Is("image") && part.Get("image") != nil, kind.Is("uri") && part.Get("modality").Is("image"):
			m.addImage(part.Get("image", "uri"))
		case kind.Is("reasoning", "thinking"): // a summary, which the model is not sent
		default:
			t.responses = t.responses || bytes.HasPrefix(kind.Scalar(), []byte("input_")) && !kind.Is("input_audio")
			m.parts, m.only = append(append(m.parts, part.Raw...), ','), nil
		}
	}
}

func (m *message) addText(text *node) {
	if text == nil {
		return
	}
	if m.only = nil; len(m.parts) == 0 {
		m.only = text
	}
	m.parts = append(appendValue(append(m.parts, `{"type":"text","text":`...), text), "},"...)
}

func (m *message) addImage(url *node) {
	if url != nil {
		m.parts, m.only = append(appendValue(append(m.parts, `{"type":"image_url","image_url":{"url":`...), url), "}},"...), nil
	}
}

func (m *message) addCall(id, name, arguments *node) {
	m.calls = appendValue(append(m.calls, `{"type":"function","id":`...), id)
	m.calls = appendValue(append(m.calls, `,"function":{"name":`...), name)
	m.calls = append(appendValue(append(m.calls, `,"arguments":`...), arguments), "}},"...)
}

// addText adds a message that has one text, if there is one.
func (t *transcript) addText(role, text *node) {
	m := message{role: role}
	m.addText(text)
	t.add(&m)
}

// add adds a message, unless it is empty and answers no call.
func (t *transcript) add(m *message) {
	if len(m.parts) == 0 && len(m.calls) == 0 && m.callID == nil {
		return
	}
	switch {
	case m.role == nil || m.role.Is("human"):
		m.role = userRole
	case m.role.Is("ai", "model"):
		m.role = assistantRole
	}
	opens := len(t.items) == 0 && m.role.Is("system", "developer")
	t.items = appendValue(append(t.items, `{"role":`...), m.role)
	if m.name != nil && m.callID == nil {
		t.items = appendValue(append(t.items, `,"name":`...), m.name)
	}
	if m.callID != nil {
		t.items = appendValue(append(t.items, `,"tool_call_id":`...), m.callID)
	}
	t.items = appendArray(t.items, "content", m.parts)
	t.items = append(appendArray(t.items, "tool_calls", m.calls), "},"...)
	if opens {
		t.opening, t.openingSize = m.only, len(t.items)
	}
}

// addTools adds a list of tool definitions.
func (t *transcript) addTools(list *node) {
	tools := list.Open(2).List()
	for i := range tools {
		t.addTool(&tools[i])
	}
}

func (t *transcript) addTool(tool *node) {
	if tool = tool.Open(1); tool.Kind() != rawjson.KindObject {
		return
	}
	schema := tool.Get("inputSchema", "input_schema", "parameters_json_schema")
	if tool.Get("type") != nil && schema == nil && tool.Get("parameters").Kind() != rawjson.KindString {
		t.tools = append(append(t.tools, tool.Raw...), ',')
		return
	}
	t.tools = appendValue(append(t.tools, `{"type":"function","function":{"name":`...), tool.Get("name"))
	t.tools = appendValue(append(t.tools, `,"description":`...), tool.Get("description"))
	if schema = cmp.Or(schema, tool.Get("parameters")).Open(1); schema != nil {
		t.tools = append(appendKey(t.tools, "parameters"), schema.Raw...)
	}
	t.tools = append(t.tools, "}},"...)
}

// The members of a request that bear on the cache, beside its messages and tools.
var (
	textSettings = []string{
		"model", "instructions", "previous_response_id", "prompt_cache_key", "prompt_cache_retention",
		"service_tier", "reasoning_effort", "verbosity",
	}
	objectSettings = []string{"prompt_cache_options", "reasoning", "text", "response_format"}
)

// finish returns the body, which is valid until the next reset. Each setting
// comes from the first source that has it: a request's parameters, say, then a
// response, which repeats them.
func (t *transcript) finish(sources ...*node) []byte {
	for i, source := range sources {
		sources[i] = source.Open(1)
	}
	setting := func(name string) (v *node) {
		for i := 0; v == nil && i < len(sources); i++ {
			v = sources[i].Get(name)
		}
		return v
	}
	if len(t.tools) == 0 {
		t.addTools(cmp.Or(setting("tools"), setting("functions")))
	}
	t.body = append(t.body[:0], `{"parallel_tool_calls":true`...)
	if setting("parallel_tool_calls").Is("false") {
		t.body = append(t.body[:0], `{"parallel_tool_calls":false`...)
	}
	items := t.items
	for _, name := range textSettings {
		v := setting(name)
		inPrompt := name == "instructions" || name == "previous_response_id"
		if v.Kind() != rawjson.KindString || inPrompt && len(t.items) == 0 { // alone, they would pass for a prompt
			continue
		}
		t.body, t.responses = append(appendKey(t.body, name), v.Raw...), t.responses || inPrompt
		if name == "instructions" && t.opening != nil && bytes.Equal(t.opening.Scalar(), v.Scalar()) {
			items = items[t.openingSize:] // the tool's copy of them
		}
	}
	for _, name := range objectSettings {
		if v := setting(name).Filled(1); v.Kind() == rawjson.KindObject {
			t.body = append(appendKey(t.body, name), v.Raw...)
		}
	}
	list := "messages"
	if t.responses {
		list = "input"
	}
	t.body = append(appendArray(appendArray(t.body, "tools", t.tools), list, items), '}')
	return t.body
}

// appendKey opens a member that follows another.
func appendKey(dst []byte, name string) []byte {
	return append(append(append(dst, `,"`...), name...), `":`...)
}

// appendArray appends a member that holds elements, if there are any.
func appendArray(dst []byte, name string, elements []byte) []byte {
	if len(elements) == 0 {
		return dst
	}
	return append(append(append(appendKey(dst, name), '['), elements[:len(elements)-1]...), ']')
}

// appendValue appends v, or an empty string for nil. Where the API takes JSON
// in a string, the parser takes the value itself too.
func appendValue(dst []byte, v *node) []byte {
	if v == nil {
		return append(dst, `""`...)
	}
	return append(dst, v.Raw...)
}
