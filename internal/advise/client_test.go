package advise

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/run"
)

// This file is a small application that shares no code with the edits. Its faults
// are switches, and follow_test.go sets others by reading the printed steps.

type object = map[string]any

type api string

const (
	responses api = "responses"
	chat      api = "chat"
	chain     api = "chain" // Responses, with previous_response_id
)

type client struct {
	api                  api
	model                string
	conversations, turns int
	gap, think           time.Duration // between conversations, and between turns
	burst                int           // conversations that start together
	system, question     int           // in tokens
	result               int           // if not 0, turns after the first are tool calls with results this long
	tenants              int           // each has a system prompt of its own
	tools                int

	// Faults.
	clock, name, asInstructions        bool // the time and the customer's name are in the system prompt
	shuffleTools, pickTools, dropTools bool
	documents, shuffleDocuments        bool
	joinDocuments                      bool // into one text
	movedNote, varyEffort, ownKeys     bool
	inlineQuestion                     bool // it follows the system prompt's text, in one user message
	window, windowStep                 int
	prune, pruneStep                   int

	// What steps can add.
	options                               []object // merged into each request
	toEnd, afterSystem                    *regexp.Regexp
	effortUpdates, forbidTools, stillNote bool
	padding                               int
	markLeading, markUser, markTools      any // a prompt_cache_breakpoint, or nil
	markItem                              map[int]any
	splitAt                               int // characters
	shards                                int
	warm                                  warming
}

type warming struct {
	conversations      bool
	every, limit, lead time.Duration
	options            object
}

// A message is an item of the history. Its role may also be "call", "result" or "effort".
type message struct {
	role   string
	blocks []string
	id     string
}

var vocabulary = strings.Fields("time year people way day man thing woman life child world school state family student group " +
	"country problem hand part place case week company system program question work number night point home " +
	"water room mother area money story fact")

// filler returns a text of n tokens, the same for the same name.
func filler(n int, name ...any) string {
	random := seeded(name...)
	words := make([]string, n)
	for i := range words {
		words[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return strings.Join(words, " ")
}

func seeded(name ...any) *rand.Rand {
	var seed [32]byte
	copy(seed[:], fmt.Sprintln(name...))
	return rand.New(rand.NewChaCha8(seed))
}

func shuffled[T any](all []T, name ...any) []T {
	all = slices.Clone(all)
	seeded(name...).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// A line is one call in the client's log.
type line struct {
	Time         time.Time `json:"timestamp"`
	Request      object    `json:"request"`
	Response     object    `json:"response"`
	Conversation string    `json:"conversation,omitempty"`
}

// log runs the client, and opens its log.
func (c client) log(t *testing.T) *run.Log {
	var lines []line
	for n := range c.conversations {
		lines = append(lines, c.converse(n)...)
	}
	byTime := func(a, b line) int { return a.Time.Compare(b.Time) }
	slices.SortStableFunc(lines, byTime)
	lines = slices.SortedStableFunc(slices.Values(append(lines, c.keepWarm(lines)...)), byTime)
	var text []byte
	for _, l := range lines {
		encoded, err := json.Marshal(l, json.Deterministic(true))
		require.NoError(t, err)
		text = append(append(text, encoded...), '\n')
	}
	path := filepath.Join(t.TempDir(), "log.jsonl")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return open(t, nil, path)
}

func (c client) converse(n int) (lines []line) {
	began := start.UTC().Add(time.Duration(n/max(1, c.burst)) * c.gap)
	documents := []string{filler(900, "first", n), filler(900, "second", n), filler(900, "third", n)}
	var history []message
	stored, effort := 0, "low" // how many messages the server has
	for turn := range max(1, c.turns) {
		now, id := began.Add(time.Duration(turn)*c.think), fmt.Sprint(n, "_", turn)
		request := object{"model": c.model}
		if c.result > 0 && turn > 0 {
			history = append(history, message{"result", []string{filler(c.result, "result", id)}, history[len(history)-1].id})
		} else {
			history = append(history, message{role: "user", blocks: []string{filler(c.question, "question", id)}})
		}
		if c.stillNote && turn == 0 {
			history = append(history, note(n))
		}
		if c.varyEffort {
			wanted := []string{"low", "high", "medium"}[turn%3]
			request["reasoning"] = object{"effort": wanted}
			if c.effortUpdates {
				request["reasoning"] = object{"effort": "low"}
			}
			if c.effortUpdates && wanted != effort {
				history = append(history, message{role: "effort", id: wanted})
			}
			effort = wanted
		}
		if c.shuffleDocuments {
			documents = shuffled(documents, id)
		}
		opening, closing := c.frame(request, n, now, documents)
		all := slices.Concat(opening, c.trimmed(history), closing)
		c.setInput(request, all, stored)
		if c.api == chain && turn > 0 {
			request["previous_response_id"] = fmt.Sprint("resp_", n, "_", turn-1)
		}
		c.setOptions(request, n, turn)

		reply := message{role: "assistant", blocks: []string{filler(150, "answer", id)}}
		if c.result > 0 {
			reply = message{role: "call", id: "call_" + id}
		}
		response := object{"usage": object{"output_tokens": 150}}
		if c.api == chain {
			response["id"], response["output"], stored = "resp_"+id, []any{c.item(reply, nil)}, len(all)+1
		}
		history, lines = append(history, reply), append(lines, line{now, request, response, fmt.Sprint("c", n)})
	}
	return lines
}

// frame returns the messages that go before and after the history.
func (c client) frame(request object, n int, now time.Time, documents []string) (opening, closing []message) {
	system := "You are a support agent.\n"
	if c.clock {
		system += "The time is " + now.Format(time.RFC3339) + ".\n"
	}
	if c.name {
		system += "You are helping " + strings.Fields("Ada Bram Cyd Dov Eli Fay Gus")[n%7] + " " +
			strings.Fields("Ash Brook Cole Dale East")[n%5] + ".\n"
	}
	system += filler(c.system, "system", n%max(1, c.tenants)) + "\n"
	var after []message
	for pattern, to := range map[*regexp.Regexp]*[]message{c.toEnd: &closing, c.afterSystem: &after} {
		if pattern != nil {
			*to = []message{{role: "developer", blocks: []string{strings.Join(pattern.FindAllString(system, -1), "\n")}}}
			system = pattern.ReplaceAllString(system, "")
		}
	}
	first := message{role: "developer", blocks: []string{system}}
	if c.inlineQuestion {
		first = message{role: "user", blocks: []string{system + filler(600, "inline", n)}}
	}
	if c.splitAt > 0 {
		first.blocks = []string{first.blocks[0][:c.splitAt], first.blocks[0][c.splitAt:]}
	}
	if c.padding > 0 {
		first.blocks = append(first.blocks, filler(c.padding, "padding"))
	}
	opening = append([]message{first}, after...)
	if c.asInstructions {
		request["instructions"], opening = system, after
	}
	if c.joinDocuments {
		documents = []string{strings.Join(documents, "\n\n")}
	}
	if c.documents {
		opening = append(opening, message{role: "user", blocks: documents})
	}
	if c.movedNote {
		closing = append([]message{note(n)}, closing...)
	}
	return opening, closing
}

func note(n int) message { return message{role: "user", blocks: []string{filler(80, "note", n)}} }

// trimmed returns the history without its oldest turns and tool results.
func (c client) trimmed(history []message) []message {
	history = slices.Clone(history)
	places := func(role string) (at []int) {
		for i, m := range history {
			if m.role == role {
				at = append(at, i)
			}
		}
		return at
	}
	dropped := func(all, kept, step int) (n int) {
		for kept > 0 && all-n >= kept+step {
			n += step
		}
		return n
	}
	results, turns := places("result"), places("user")
	for _, i := range results[:dropped(len(results), c.prune, max(1, c.pruneStep))] {
		history[i].blocks = []string{"[result cleared]"}
	}
	return history[turns[dropped(len(turns), c.window, max(1, c.windowStep))]:]
}

func (c client) setInput(request object, all []message, stored int) {
	leading := slices.IndexFunc(all, func(m message) bool { return m.role != "developer" }) - 1
	var items []any
	for i, m := range all {
		marker := map[string]any{"user": c.markUser, "result": c.markTools}[m.role]
		if i == leading {
			marker = c.markLeading
		}
		if c.markItem[i] != nil {
			marker = c.markItem[i]
		}
		items = append(items, c.item(m, marker))
	}
	request[map[bool]string{false: "input", true: "messages"}[c.api == chat]] = items[stored:]
}

func (c client) item(m message, marker any) object {
	kind := "input_text"
	if c.api == chat {
		kind = "text"
	} else if m.role == "assistant" {
		kind = "output_text"
	}
	var content []object
	for _, text := range m.blocks {
		content = append(content, object{"type": kind, "text": text})
	}
	if marker != nil && c.splitAt > 0 {
		content[0]["prompt_cache_breakpoint"] = marker
	} else if marker != nil {
		content[len(content)-1]["prompt_cache_breakpoint"] = marker
	}
	switch {
	case m.role == "effort":
		return object{"type": "configuration_update", "reasoning": object{"effort": m.id}}
	case m.role == "call" && c.api == chat:
		call := object{"id": m.id, "type": "function", "function": object{"name": "tool_0", "arguments": "{}"}}
		return object{"role": "assistant", "tool_calls": []any{call}}
	case m.role == "call":
		return object{"type": "function_call", "call_id": m.id, "name": "tool_0", "arguments": "{}"}
	case m.role == "result" && c.api == chat:
		return object{"role": "tool", "tool_call_id": m.id, "content": content}
	case m.role == "result":
		return object{"type": "function_call_output", "call_id": m.id, "output": content}
	}
	return object{"type": "message", "role": m.role, "content": content}
}

func (c client) setOptions(request object, n, turn int) {
	var tools []any
	for i := range c.tools {
		tool := object{"name": fmt.Sprint("tool_", i), "description": filler(60, "tool", i), "parameters": object{"type": "object"}}
		if c.api == chat {
			tool = object{"function": tool}
		}
		tool["type"], tools = "function", append(tools, tool)
	}
	if c.shuffleTools {
		tools = shuffled(tools, "tools", n, turn)
	}
	if c.pickTools {
		tools = slices.Delete(tools, turn%c.tools, turn%c.tools+1)
	}
	last := c.dropTools && turn == c.turns-1
	if len(tools) > 0 && (!last || c.forbidTools) {
		request["tools"] = tools
	}
	if last && c.forbidTools {
		request["tool_choice"] = "none"
	}
	if c.ownKeys {
		request["prompt_cache_key"] = fmt.Sprint("key-", n, "-", turn)
	}
	if c.shards > 0 {
		request["prompt_cache_key"] = fmt.Sprint("shard-", seeded("shard", n).IntN(c.shards))
	}
	for _, options := range c.options {
		maps.Copy(request, options)
	}
}

// keepWarm returns the calls that only warm the cache.
func (c client) keepWarm(lines []line) (added []line) {
	w, end := c.warm, lines[len(lines)-1].Time
	add := func(of line, at time.Time) {
		request := maps.Clone(of.Request)
		maps.Copy(request, w.options)
		for _, name := range []string{"input", "messages"} {
			if items, ok := request[name].([]any); ok && !w.conversations {
				request[name] = items[:1]
			}
		}
		output, _ := w.options["max_output_tokens"].(float64)
		added = append(added, line{Time: at, Request: request, Response: object{"usage": object{"output_tokens": output}}})
	}
	for i, l := range lines {
		if w.lead > 0 && i%c.burst == 0 {
			add(l, l.Time.Add(-w.lead))
		}
		until := end
		next := slices.IndexFunc(lines[i+1:], func(next line) bool { return !w.conversations || next.Conversation == l.Conversation })
		if next >= 0 {
			until = lines[i+1+next].Time
		}
		for idle := w.every; w.every > 0 && idle <= w.limit && l.Time.Add(idle).Before(until); idle += w.every {
			add(l, l.Time.Add(idle))
		}
	}
	return added
}
