package sim_test

import (
	"encoding/json/v2"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/openai"
)

// The counts in this file are those that OpenAI's API returned, as the named
// projects published them. Each request has the recorded shape, with filler of
// the same length for its text.

type object = map[string]any

// words returns a text of so many tokens. Texts of different words share none.
func words(word string, tokens int) string { return strings.Repeat(" "+word, tokens) }

func says(role string, content any) object { return object{"role": role, "content": content} }

func markedText(text string) object {
	return object{"type": "input_text", "text": text, "prompt_cache_breakpoint": object{"mode": "explicit"}}
}

func body(items ...object) object { return object{"input": items} }

func with(request object, key string, value any) object {
	request = maps.Clone(request)
	request[key] = value
	return request
}

// A bill is a request, sent so long after the one before it, and its usage.
type bill struct {
	after                  time.Duration
	request                object
	input, cached, written int
}

func assertBills(t *testing.T, model string, bills ...bill) {
	t.Helper()
	c, parser, now := newCache(t), openai.NewParser(openai.Options{}), time.Duration(0)
	for i, b := range bills {
		data, err := json.Marshal(with(b.request, "model", model), json.Deterministic(true))
		require.NoError(t, err)
		var r call
		_, err = parser.Request(data, &r.Request)
		require.NoError(t, err)
		now += max(b.after, 5*time.Second)
		got := c.send(now, &r).Tokens
		assert.Equal(t, []int{b.input, b.cached, b.written}, []int{got.Input(), got.Read, got.Write30m + got.Write12h}, "request %d", i+1)
	}
}

func TestRecordedNewQuestion(t *testing.T) { // Arize-ai/openinference; W2
	ask := func(word string) object {
		return object{"messages": []object{says("system", words("a", 5379)), says("user", words(word, 6))}}
	}
	assertBills(t, "gpt-5.6-luna", bill{0, ask("b"), 5395, 0, 5392}, bill{0, ask("c"), 5395, 5382, 10})
}

func TestRecordedExplicitMode(t *testing.T) { // pydantic/pydantic-ai; L3, W1
	content := []object{markedText(words("a", 4009)), {"type": "input_text", "text": words("b", 5)}}
	ask := with(body(says("user", content)), "prompt_cache_options", object{"mode": "explicit", "ttl": "30m"})
	assertBills(t, "gpt-5.6-sol", bill{0, ask, 4020, 0, 4012}, bill{0, ask, 4020, 4012, 0})
}

func TestRecordedMarkerBeforeAChange(t *testing.T) { // 0xPlaygrounds/rig; W1
	ask := func(word string) object {
		return body(says("user", []object{markedText(words("a", 11000))}), says("assistant", words("b", 3)), says("user", words(word, 6)))
	}
	assertBills(t, "gpt-5.6-luna", bill{0, ask("c"), 11025, 0, 11022}, bill{0, ask("d"), 11025, 11003, 19})
}

func TestRecordedLateInstructions(t *testing.T) { // pydantic/pydantic-ai; P2
	system, question := says("system", words("a", 4009)), says("user", words("b", 14))
	first := with(body(system, question), "instructions", words("c", 6))
	second := with(body(system, question, says("assistant", words("d", 1)), question), "instructions", words("e", 6))
	assertBills(t, "gpt-6.2-sol", bill{0, first, 4043, 0, 4030}, bill{0, second, 4068, 4030, 25})
}

func TestRecordedEffortChanges(t *testing.T) { // a probe of gpt-6.2-sol published on 2026-11-19; P3, P4
	ask := func(effort string, more ...object) object {
		items := append([]object{says("developer", words("a", 1758)), says("user", words("b", 6))}, more...)
		return with(body(items...), "reasoning", object{"effort": effort})
	}
	update := object{"type": "configuration_update", "reasoning": object{"effort": "high"}}
	assertBills(t, "gpt-6.2-sol",
		bill{0, ask("low"), 1774, 0, 1771}, bill{0, ask("high"), 1774, 0, 1771},
		bill{0, ask("low"), 1774, 1771, 0}, bill{0, ask("low", update), 1774, 1771, 0})
}

func TestRecordedGrowingThread(t *testing.T) { // induction-ai/experiments, cache_breakers; O1
	items, size := []object{says("developer", words("a", 1230)), says("user", words("b", 160))}, 1400
	var bills []bill
	for _, usage := range [][2]int{{1400, 0}, {2081, 0}, {2762, 1536}, {3449, 2560}, {4130, 2560}, {4818, 3584}} {
		if added := usage[0] - size; added > 0 {
			const framing = 10 // of an answer and a question
			items, size = append(items, says("assistant", words("c", added-framing-160)), says("user", words("b", 160))), usage[0]
		}
		bills = append(bills, bill{0, body(items...), usage[0], usage[1], 0})
	}
	assertBills(t, "gpt-5.5", bills...)
}

func TestRecordedLifetimes(t *testing.T) { // ngvoicu/groundtruth; T1
	for _, tt := range []struct {
		ttl           string
		after         time.Duration
		input, cached int
	}{
		{"30m", 20 * time.Minute, 2386, 2383}, {"12h", 8 * time.Hour, 2399, 2396}, {"12h", 24 * time.Hour, 2386, 0},
	} {
		ask := with(body(says("user", words("a", tt.input-6))), "prompt_cache_options", object{"ttl": tt.ttl})
		prefix := tt.input - 3 // the writes follow from the rules: they were not published
		assertBills(t, "gpt-6.1-sol", bill{0, ask, tt.input, 0, prefix}, bill{tt.after, ask, tt.input, tt.cached, prefix - tt.cached})
	}
}
