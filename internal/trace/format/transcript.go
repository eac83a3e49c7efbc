package format

import (
	"bytes"
	"cmp"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
)

// messageDepth reaches from a list of messages to the members of their parts.
const messageDepth = 4

// A transcript assembles an OpenAI request body from the pieces that a tracing
// tool kept. It takes what is in OpenAI's shape as it is, and translates the
// shapes of OpenTelemetry, LangChain and the Vercel AI SDK into Chat messages.
type transcript struct {
	items, tools []node
	// whole stands in for items: an array that is known to be in OpenAI's shape.
	whole *node
	// responses says that some item exists only in the Responses API.
	responses bool
	// systemText is the text of the first message, if that is a lone system text.
	systemText *node
}

func (t *transcript) reset() { *t = transcript{items: t.items[:0], tools: t.tools[:0]} }

// A message is a Chat message in the making.
type message struct {
	role, name, callID *node
	// text is its content for as long as that is one text, and parts from then on.
	text         *node
	parts, calls []node
}

// The keys that a transcript writes.
var (
	typeKey, textKey, imageKey, urlKey  = []byte("type"), []byte("text"), []byte("image_url"), []byte("url")
	roleKey, contentKey, nameKey, idKey = []byte("role"), []byte("content"), []byte("name"), []byte("id")
	functionKey, argumentsKey           = []byte("function"), []byte("arguments")
	callsKey, callIDKey                 = []byte("tool_calls"), []byte("tool_call_id")
	descriptionKey, parametersKey       = []byte("description"), []byte("parameters")
)

var (
	userRole      = jsontree.NewString("user")
	systemRole    = jsontree.NewString("system")
	assistantRole = jsontree.NewString("assistant")
	toolRole      = jsontree.NewString("tool")

	textType     = jsontree.NewString("text").As(typeKey)
	imageType    = jsontree.NewString("image_url").As(typeKey)
	functionType = jsontree.NewString("function").As(typeKey)
)

// addMessages adds a list of messages or input items.
func (t *transcript) addMessages(list *node) {
	for v := range list.Open(messageDepth).Each {
		t.addMessage(v)
	}
}

func (t *transcript) addMessage(v *node) {
	role, content := v.Get("role"), v.Get("content", "parts")
	switch {
	case v.Kind() == rawjson.KindString:
		t.add(&message{text: v})
	case role == nil && !v.Get("type").Is("human", "ai", "system", "tool"):
		t.responses = t.responses || v.Get("type") != nil
		t.items = append(t.items, *v)
	case role.Is("tool") && content.Kind() == rawjson.KindObject && content.Get("function", "parameters") != nil:
		t.addTool(content) // LangChain lists definitions as messages
	default:
		m := message{role: cmp.Or(role, v.Get("type")), name: v.Get("name"), callID: v.Get("tool_call_id")}
		t.addContent(&m, content)
		for call := range cmp.Or(v.Get("tool_calls").Filled(3), v.Get("additional_kwargs").Get("tool_calls").Open(3)).Each {
			function := cmp.Or(call.Get("function"), call)
			m.addCall(call.Get("id"), function.Get("name"), function.Get("arguments", "args"))
		}
		t.add(&m)
	}
}

// addContent gives m its parts. Tool results among them become messages ahead of m.
func (t *transcript) addContent(m *message, content *node) {
	if content.Kind() != rawjson.KindArray {
		m.addText(content)
		return
	}
	for part := range content.Each {
		switch kind := part.Get("type"); {
		case part.Kind() == rawjson.KindString:
			m.addText(part)
		case kind.Is("text") && part.Get("prompt_cache_breakpoint") == nil:
			m.addText(part.Get("text", "content"))
		case kind.Is("tool_call", "tool-call"):
			m.addCall(part.Get("id", "toolCallId"), part.Get("name", "toolName"), part.Get("arguments", "input", "args"))
		case kind.Is("tool_call_response", "tool-result"):
			result := cmp.Or(part.Get("response", "result"), part.Get("output").Get("value"), part.Get("output"))
			t.add(&message{role: toolRole, callID: part.Get("id", "toolCallId"), text: result})
		case kind.Is("image") && part.Get("image") != nil, kind.Is("uri") && part.Get("modality").Is("image"):
			m.addImage(part.Get("image", "uri"))
		case kind.Is("reasoning", "thinking"): // a summary, which the model is not sent
		default:
			t.responses = t.responses || bytes.HasPrefix(kind.Scalar(), []byte("input_")) && !kind.Is("input_audio")
			m.addPart(part)
		}
	}
}

func (m *message) addText(text *node) {
	if m.text == nil && m.parts == nil {
		m.text = text
	} else if text != nil {
		m.addPart(textPart(text))
	}
}

func textPart(text *node) *node { return jsontree.NewObject(textType, text.As(textKey)) }

func (m *message) addPart(part *node) {
	if m.text != nil {
		m.parts, m.text = append(m.parts, *textPart(m.text)), nil
	}
	m.parts = append(m.parts, *part)
}

func (m *message) addImage(url *node) {
	if url != nil {
		m.addPart(jsontree.NewObject(imageType, jsontree.NewObject(url.As(urlKey)).As(imageKey)))
	}
}

func (m *message) addCall(id, name, arguments *node) {
	function := jsontree.NewObject(name.As(nameKey), arguments.As(argumentsKey))
	m.calls = append(m.calls, *jsontree.NewObject(id.As(idKey), function.As(functionKey)))
}

// add adds a message, unless it is empty and answers no call.
func (t *transcript) add(m *message) {
	if m.text == nil && m.parts == nil && m.calls == nil && m.callID == nil {
		return
	}
	switch {
	case m.role == nil || m.role.Is("human"):
		m.role = userRole
	case m.role.Is("ai", "model"):
		m.role = assistantRole
	}
	if len(t.items) == 0 && m.role.Is("system", "developer") {
		t.systemText = m.text
	}
	content := m.text
	if m.parts != nil {
		content = jsontree.NewArray(m.parts...)
	} else if content != nil && content.Kind() != rawjson.KindString { // JSON that the tool parsed
		content = jsontree.NewArray(*textPart(content))
	}
	members := []node{m.role.As(roleKey), content.As(contentKey)}
	if m.callID != nil {
		members = append(members, m.callID.As(callIDKey))
	} else if m.name != nil {
		members = append(members, m.name.As(nameKey))
	}
	if m.calls != nil {
		members = append(members, jsontree.NewArray(m.calls...).As(callsKey))
	}
	t.items = append(t.items, *jsontree.NewObject(members...))
}

// addTools adds a list of tool definitions.
func (t *transcript) addTools(list *node) {
	for tool := range list.Open(2).Each {
		t.addTool(tool)
	}
}

func (t *transcript) addTool(given *node) {
	tool := given.Open(1)
	if tool.Kind() != rawjson.KindObject {
		return
	}
	schema := tool.Get("inputSchema", "input_schema", "parameters_json_schema")
	if tool.Get("type") == nil || schema != nil || tool.Get("parameters").Kind() == rawjson.KindString {
		tool = jsontree.NewObject(functionType, tool.Get("name").As(nameKey), tool.Get("description").As(descriptionKey),
			cmp.Or(schema, tool.Get("parameters")).Open(1).As(parametersKey))
	}
	t.tools = append(t.tools, *tool)
}

// The members of a request that bear on the cache, beside its messages and tools.
var (
	textSettings = []string{
		"model", "instructions", "previous_response_id", "prompt_cache_key", "prompt_cache_retention",
		"service_tier", "reasoning_effort", "verbosity",
	}
	objectSettings = []string{"prompt_cache_options", "reasoning", "text", "response_format"}
)

// body returns the request, which is valid until the next reset. Each setting
// comes from the first source that has it: a request's parameters, say, then a
// response, which repeats them.
func (t *transcript) body(sources ...*node) *node {
	var opened []*node
	for _, source := range sources {
		if source != nil {
			source = source.Open(1)
			opened = append(opened, source.Get("extra_body").Open(1), source)
		}
	}
	setting := func(name string) (v *node) {
		for i := 0; v == nil && i < len(opened); i++ {
			v = opened[i].Get(name)
		}
		return v
	}
	var members []node
	if v := setting("parallel_tool_calls"); v.Is("false") {
		members = append(members, jsontree.Leaf([]byte("false")).As(v.Key))
	}
	items := t.items
	for _, name := range textSettings {
		v := setting(name)
		inPrompt := name == "instructions" || name == "previous_response_id"
		if v.Kind() != rawjson.KindString || inPrompt && len(t.items) == 0 && t.whole == nil { // alone, they would pass for a prompt
			continue
		}
		members, t.responses = append(members, *v), t.responses || inPrompt
		if name == "instructions" && t.systemText != nil && bytes.Equal(t.systemText.Scalar(), v.Scalar()) {
			items = items[1:] // the tool's copy of them
		}
	}
	for _, name := range objectSettings {
		if v := setting(name); v.Filled(1).Kind() == rawjson.KindObject {
			members = append(members, v.Open(1).As(v.Key))
		}
	}
	if len(t.tools) == 0 {
		t.addTools(cmp.Or(setting("tools"), setting("functions")))
	}
	list := "messages"
	if t.responses {
		list = "input"
	}
	if len(items) > 0 || t.whole != nil {
		members = append(members, cmp.Or(t.whole, jsontree.NewArray(items...)).As([]byte(list)))
	}
	return jsontree.NewObject(append(members, jsontree.NewArray(t.tools...).As([]byte("tools")))...)
}
