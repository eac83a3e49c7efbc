package edit_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"
)

// This file is a plain model of a log, which tests rewrite by hand and write as JSON.

type object = map[string]any

// A call is one line of a log.
type call struct {
	at                  time.Duration
	conversation, route string
	chat                bool

	model, tier, key, effort string
	mode, ttl, retention     string
	instructions             string
	tools, allowed           []string
	input                    []message
	output                   int

	id, previous string    // of responses
	reply        []message // at most one
}

// A message has a role, or is a "call", "result", "reasoning", "compaction" or "update".
type message struct {
	role   string
	blocks []block
	id     string // of a call, and of its result
}

type block struct {
	text   string
	marked bool
	ttl    string
}

func say(role string, texts ...string) message {
	m := message{role: role}
	for _, text := range texts {
		m.blocks = append(m.blocks, block{text: text})
	}
	return m
}

func (m message) instructs() bool { return m.role == "developer" || m.role == "system" }

// prose returns a text of n tokens, if word is one.
func prose(word string, n int) string { return word + strings.Repeat(" "+word, n-1) }

func (c *call) clone() *call {
	copied := *c
	copied.tools, copied.input = slices.Clone(c.tools), slices.Clone(c.input)
	for i := range copied.input {
		copied.input[i].blocks = slices.Clone(copied.input[i].blocks)
	}
	return &copied
}

func (c *call) eachBlock(visit func(*block)) {
	for _, m := range c.input {
		for i := range m.blocks {
			visit(&m.blocks[i])
		}
	}
}

// The generations of the models that the tests use.
func (c *call) isNew() bool  { return c.model >= "gpt-5.6" }
func (c *call) isGPT6() bool { return c.model >= "gpt-6" }

// with adds to o the pairs whose values are not empty.
func with(o object, pairs ...string) object {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			o[pair[0]] = pair[1]
		}
	}
	return o
}

func (c *call) content(m message) (parts []object) {
	kind := "input_text"
	if c.chat {
		kind = "text"
	} else if m.role == "assistant" {
		kind = "output_text"
	}
	for _, b := range m.blocks {
		part := object{"type": kind, "text": b.text}
		if b.marked {
			part["prompt_cache_breakpoint"] = with(object{}, "mode", "explicit", "ttl", b.ttl)
		}
		parts = append(parts, part)
	}
	return parts
}

func (c *call) item(m message) object {
	text, id := m.blocks[0].text, cmp.Or(m.id, "c1")
	switch {
	case m.role == "call" && c.chat:
		function := object{"name": text, "arguments": "{}"}
		return object{"role": "assistant", "tool_calls": []object{{"id": id, "type": "function", "function": function}}}
	case m.role == "call":
		return object{"type": "function_call", "call_id": id, "name": text, "arguments": "{}"}
	case m.role == "result" && c.chat:
		return object{"role": "tool", "tool_call_id": id, "content": c.content(m)}
	case m.role == "result":
		return object{"type": "function_call_output", "call_id": id, "output": c.content(m)}
	case m.role == "reasoning":
		return object{"type": "reasoning", "summary": []object{}, "encrypted_content": text}
	case m.role == "compaction":
		return object{"type": "compaction", "encrypted_content": text}
	case m.role == "update":
		return object{"type": "configuration_update", "reasoning": object{"effort": text}}
	}
	return object{"type": "message", "role": m.role, "content": c.content(m)}
}

func (c *call) definitions(names []string) (tools []object) {
	for _, name := range names {
		tool := object{"name": name, "description": prose(name, 30*len(name))}
		if c.chat {
			tool = object{"function": tool}
		}
		tools = append(tools, with(tool, "type", "function"))
	}
	return tools
}

func (c *call) body() object {
	body := with(object{}, "model", c.model, "service_tier", c.tier, "prompt_cache_key", c.key,
		"prompt_cache_retention", c.retention, "instructions", c.instructions, "previous_response_id", c.previous)
	var items []object
	for _, m := range c.input {
		items = append(items, c.item(m))
	}
	if c.chat {
		with(body, "reasoning_effort", c.effort)["messages"] = items
	} else {
		body["input"], body["reasoning"] = items, with(object{}, "effort", c.effort)
	}
	if c.mode+c.ttl != "" {
		body["prompt_cache_options"] = with(object{}, "mode", c.mode, "ttl", c.ttl)
	}
	if c.tools != nil {
		body["tools"] = c.definitions(c.tools)
	}
	if c.allowed != nil {
		body["tool_choice"] = object{"type": "allowed_tools", "mode": "auto", "tools": c.definitions(c.allowed)}
	}
	return body
}

var start = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)

func jsonLines(calls []*call) *bytes.Buffer {
	var text bytes.Buffer
	for _, c := range calls {
		response := with(object{"usage": object{"output_tokens": c.output}}, "id", c.id)
		for _, m := range c.reply {
			response["output"] = []object{c.item(m)}
		}
		line := object{
			"timestamp": start.Add(c.at), "conversation": c.conversation, "labels": with(object{}, "route", c.route),
			"request": c.body(), "response": response,
		}
		if err := json.NewEncoder(&text).Encode(line); err != nil {
			panic(err)
		}
	}
	return &text
}

var models = []string{"gpt-6.2-sol", "gpt-6.1-sol", "gpt-5.6-sol", "gpt-5.5", "gpt-5.4", "gpt-4o"}

func pick[T any](t *rapid.T, what string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, what)
}

// drawLog returns conversations that the API would accept, in time order.
func drawLog(t *rapid.T) (calls []*call) {
	model, chat := pick(t, "model", models...), pick(t, "chat", false, false, true)
	system := prose("rule", pick(t, "system", 1400, 900, 2600))
	for i := range rapid.IntRange(2, 4).Draw(t, "conversations") {
		c := &call{
			conversation: fmt.Sprint("c", i), route: []string{"a", "b"}[i%2], model: model, chat: chat, output: 50,
			at: time.Duration(i), key: pick(t, "key", "", "", "app"), tier: pick(t, "tier", "", "", "priority"),
		}
		drawOptions(t, c)
		calls = append(calls, drawTurns(t, c, system)...)
	}
	slices.SortStableFunc(calls, func(a, b *call) int { return int(a.at - b.at) })
	return calls
}

func drawOptions(t *rapid.T, c *call) {
	switch {
	case c.isNew() && !c.chat:
		c.ttl = pick(t, "ttl", "", "30m", "12h")
		fallthrough
	case c.isNew():
		c.mode = pick(t, "mode", "", "implicit", "explicit")
	case c.model == "gpt-5.4":
		c.retention = pick(t, "retention", "", "in_memory", "24h")
	}
}

func drawTurns(t *rapid.T, c *call, system string) (calls []*call) {
	add := func(role string, texts ...string) {
		m := say(role, texts...)
		if c.isNew() && slices.Contains([]string{"developer", "system", "user", "result"}, role) {
			b := &m.blocks[0]
			b.marked = pick(t, "marked", false, false, true)
			if b.marked {
				b.ttl = pick(t, "marker's ttl", "", "30m", "12h")
			}
		}
		c.input = append(c.input, m)
	}
	stamp := "Today is " + c.conversation + "."
	switch opening := pick(t, "opening", "plain", "stamp inside", "stamp block", "stamp message", "instructions"); {
	case opening == "instructions" && !c.chat:
		c.instructions = stamp + " " + system
	case opening == "stamp inside":
		add("system", "Hello. "+stamp+" "+system)
	case opening == "stamp block":
		add("developer", stamp, system)
	case opening == "stamp message":
		add("developer", stamp)
		fallthrough
	default:
		add("developer", system)
	}
	c.tools = pick(t, "tools", nil, []string{"find", "add"}, []string{"add", "find"}, []string{"search", "add"})
	for turn := range rapid.IntRange(1, 4).Draw(t, "turns") {
		name := fmt.Sprint(c.conversation, " turn ", turn, " ")
		if turn > 0 && !c.chat && c.model != "gpt-4o" {
			add("reasoning", strings.Repeat(strings.ReplaceAll(name, " ", ""), 300))
		}
		if turn > 0 && c.tools != nil && pick(t, "calls", false, true) {
			add("call", "add")
			add("result", name+prose("data", 300))
		} else {
			if turn > 0 {
				add("assistant", name+prose("reply", 40))
			}
			add("user", name+prose("ask", pick(t, "user", 20, 700)), "Thanks.")
		}
		if c.model != "gpt-4o" {
			c.effort = pick(t, "effort", "low", "low", "high")
		}
		c.at += pick(t, "gap", 5*time.Second, 10*time.Minute, 100*time.Millisecond, 45*time.Minute)
		calls = append(calls, c.clone())
	}
	return calls
}
