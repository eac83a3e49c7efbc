package main

import (
	"bufio"
	"bytes"
	"fmt"
	"time"
)

const (
	model      = "gpt-6.1-sol"
	olderModel = "gpt-5.2"
)

var logStart = time.Date(2026, time.December, 1, 9, 0, 0, 0, time.UTC)

// Logs of conversations that resend their history. Sizes are in bytes.
var (
	agentLog          = &input{"agent.jsonl", 500 * megabyte, codingAgents(model, responsesAPI).write}
	largeAgentLog     = &input{"agent-1gb.jsonl", 1000 * megabyte, agentLog.write}
	tenthAgentLog     = largeAgentLog.tenth()
	olderAgentLog     = &input{"agent-older.jsonl", 500 * megabyte, codingAgents(olderModel, chatAPI).write}
	longConversations = &input{"long-conversations.jsonl", 150 * megabyte,
		conversations{model: model, api: responsesAPI, open: 6, requests: 200, userEvery: 1}.write}
	largeTools = &input{"large-tools.jsonl", 150 * megabyte,
		conversations{model: model, api: responsesAPI, open: 24, requests: 6, userEvery: 3, tools: 125}.write}
)

// agentWorkload has generate write about as many bytes as agentLog holds.
var agentWorkload = &input{"agent-workload.yaml", 2600, func(w *bufio.Writer, requests int) error {
	_, err := fmt.Fprintf(w, "kind: agent\nrequests: %d\n", requests)
	return err
}}

// Logs that send only the new message of each turn, with previous_response_id. Sizes are in requests.
var (
	longChains = &input{"long-chains.jsonl", 10_000, func(w *bufio.Writer, requests int) error { return writeChains(w, requests, 1000) }}
	oneChain   = &input{"chain.jsonl", 6000, func(w *bufio.Writer, requests int) error { return writeChains(w, requests, requests) }}
)

func writeChains(w *bufio.Writer, requests, turns int) error {
	a, err := newAuthor()
	if err != nil {
		return err
	}
	for n := range requests {
		now := logStart.Add(time.Duration(n) * 10 * time.Second)
		fmt.Fprintf(w, `{"timestamp":%q,"request":{"model":%q,`, now.Format(time.RFC3339), model)
		if n%turns > 0 {
			fmt.Fprintf(w, `"previous_response_id":"resp_%d",`, n-1)
		}
		fmt.Fprintf(w, oneMessage+"}", a.prose.next(a.about(300)))
		fmt.Fprintf(w, responsesAPI.response+"}\n", n, model, a.prose.next(a.about(300)), 150*(n%turns)+75, 75)
	}
	return nil
}

// codingAgents is sized so that 97% of a log's bytes were in an earlier line.
func codingAgents(model string, api dialect) conversations {
	return conversations{model: model, api: api, open: 12, requests: 58, userEvery: 8, tools: 10}
}

// A dialect holds one API's JSON, as formats.
type dialect struct {
	input    string // the name of the list of items
	tool     string // of a name, and three descriptions
	exchange string // of an id, a tool's name, arguments and a result
	response string // of an id, a model, an answer, and input and output tokens
}

const toolFields = `"name":"tool_%d","description":%s,"parameters":{"type":"object","properties":` +
	`{"path":{"type":"string","description":%s},"limit":{"type":"integer","description":%s}},"required":["path"]}`

var (
	responsesAPI = dialect{
		input: "input",
		tool:  `{"type":"function",` + toolFields + `}`,
		exchange: `,{"type":"function_call","call_id":"call_%[1]d","name":"tool_%[2]d","arguments":%[3]s}` +
			`,{"type":"function_call_output","call_id":"call_%[1]d","output":%[4]s}`,
		response: `,"response":{"id":"resp_%d","model":%q,"output":[{"type":"message","role":"assistant",` +
			`"content":[{"type":"output_text","text":%s}]}],"usage":{"input_tokens":%d,"output_tokens":%d}}`,
	}
	chatAPI = dialect{
		input: "messages",
		tool:  `{"type":"function","function":{` + toolFields + `}}`,
		exchange: `,{"role":"assistant","tool_calls":[{"id":"call_%[1]d","type":"function","function":` +
			`{"name":"tool_%[2]d","arguments":%[3]s}}]},{"role":"tool","tool_call_id":"call_%[1]d","content":%[4]s}`,
		response: `,"response":{"id":"chatcmpl-%d","model":%q,"choices":[{"message":{"role":"assistant",` +
			`"content":%s}}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`,
	}
)

// conversations describes a log of interleaved conversations.
type conversations struct {
	model     string
	api       dialect
	open      int // at once
	requests  int // in one, on average
	userEvery int // one request in this many follows a user's message, the rest a tool's result
	tools     int // definitions, of about 800 bytes
}

// A thread is an open conversation.
type thread struct {
	id, left int
	items    []byte
	tokens   int // roughly, of items
}

func (c conversations) write(w *bufio.Writer, size int) error {
	a, err := newAuthor()
	if err != nil {
		return err
	}
	tools := c.definitions(a)
	systems := [][]byte{a.prose.next(6000), a.prose.next(9000), a.prose.next(12000)}
	threads := make([]thread, c.open)
	var line []byte
	for n, written, now := 0, 0, logStart; written < size; n++ {
		t := &threads[a.IntN(len(threads))]
		if t.left == 0 {
			*t = thread{id: n, left: a.about(c.requests)}
			t.add(`{"role":"developer","content":%s},{"role":"user","content":%s}`, systems[n%len(systems)], a.prose.next(a.about(600)))
		}
		now = now.Add(time.Duration(a.about(800)) * time.Millisecond)
		line = fmt.Appendf(line[:0], `{"timestamp":%q,"conversation":"c%d","request":{"model":%q,"tools":[%s],%q:[%s]}`,
			now.Format(time.RFC3339Nano), t.id, c.model, tools, c.api.input, t.items)
		answer := a.prose.next(a.about(300))
		if t.id%3 == 0 {
			line = fmt.Appendf(line, c.api.response, n, c.model, answer, len(tools)/6+t.tokens, len(answer)/4)
		}
		line = append(line, "}\n"...)
		_, _ = w.Write(line)
		written += len(line)

		t.left--
		if a.IntN(c.userEvery) == 0 {
			t.add(`,{"role":"assistant","content":%s},{"role":"user","content":%s}`, answer, a.prose.next(a.about(300)))
		} else {
			arguments := quote(fmt.Appendf(nil, `{"path":"src/part%d/file%d.go","limit":%d}`, a.IntN(40), n, a.about(200)))
			t.add(c.api.exchange, n, a.IntN(c.tools), arguments, a.code.next(a.about(2400)))
		}
	}
	return nil
}

func (t *thread) add(format string, args ...any) {
	before := len(t.items)
	t.items = fmt.Appendf(t.items, format, args...)
	t.tokens += (len(t.items) - before) * 2 / 7
}

func (c conversations) definitions(a *author) []byte {
	tools := make([][]byte, c.tools)
	for i := range tools {
		tools[i] = fmt.Appendf(nil, c.api.tool, i, a.prose.next(400), a.prose.next(100), a.prose.next(80))
	}
	return bytes.Join(tools, []byte(","))
}
