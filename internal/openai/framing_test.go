package openai

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

func tokensUnder(t *testing.T, name string, r *prompt.Request) int {
	model, ok := catalog.Default().Find(name)
	require.True(t, ok)
	var layout prompt.Layout
	layout.Render(r, model, 0)
	return layout.Tokens
}

func countTexts(texts ...string) (sum int) {
	for _, text := range texts {
		sum += tokens.Count([]byte(text))
	}
	return sum
}

func TestChatPutsToolsInTheSystemMessage(t *testing.T) {
	const tools = "# Tools\n\n## functions\n\nnamespace functions {\n\ntype f = () => any;\n\n} // namespace functions"
	for _, system := range []string{"Be brief", "Be brief.", "Be brief\n", "Be brief \n\n  "} {
		r := parseFields(t, fmt.Sprintf(`"tools":[{"type":"function","function":{"name":"f"}}],"messages":[{"role":"system",`+
			`"content":%q}]`, system))
		assert.Equal(t, 4+countTexts(system+"\n\n"+tools)+3-1, tokensUnder(t, "gpt-4o", r), "%q", system)
	}
}

func TestChatHeadsTheSystemMessageFromGPT5(t *testing.T) {
	count := func(system string) int {
		return tokensUnder(t, "gpt-5.6", parseFields(t,
			fmt.Sprintf(`"tools":[{"function":{"name":"f"}}],"messages":[{"role":"system","content":%q}]`, system)))
	}
	joined := func(system string) int { return countTexts("# Instructions\n\n" + system + "\n\n") }
	for _, system := range []string{"\nBe brief.", "\n    Be brief.\n    ", "\n\nBe brief", "  Be brief"} {
		assert.Equal(t, joined(system)-joined("Hi"), count(system)-count("Hi"), "%q", system)
	}
}

// The expected counts tokenize the wrapper's arguments and the list of results whole.
func TestChatWrapsParallelCalls(t *testing.T) {
	type exchange struct{ name, arguments, compact, result, listed string }
	var (
		prose  = exchange{"equipment", `{"city": "Oslo"}`, `{"city":"Oslo"}`, "Rain.\nThen \"sun\".", `"Rain.\nThen \"sun\"."`}
		object = exchange{"get_time", `{}`, `{}`, "{\n  \"hour\":9,\"zone\":\"CET\"}", `{"hour": 9, "zone": "CET"}`}
		number = exchange{"add", `{"a":1}`, `{"a":1}`, "7", "7"}
	)
	for _, batch := range [][]exchange{{prose, object}, {object, prose}, {number, prose, object}, {object, object, number}} {
		var calls, results, uses, listed []string
		for i, e := range batch {
			calls = append(calls, fmt.Sprintf(`{"id":"c%d","function":{"name":%q,"arguments":%q}}`, i, e.name, e.arguments))
			results = append(results, fmt.Sprintf(`{"role":"tool","tool_call_id":"c%d","content":%q}`, i, e.result))
			uses = append(uses, fmt.Sprintf(`{"recipient_name":"functions.%s","parameters":%s}`, e.name, e.compact))
			listed = append(listed, e.listed)
		}
		r := parseFields(t, `"messages":[{"role":"assistant","tool_calls":[`+strings.Join(calls, ",")+`]},`+strings.Join(results, ",")+`]`)
		want := 20 + countTexts(`{"tool_uses":[`+strings.Join(uses, ",")+`]}`, "["+strings.Join(listed, ", ")+"]") + 3
		assert.Equal(t, want, tokensUnder(t, "gpt-4o", r), listed)
	}
}

func TestOnlyResultsOfParallelChatCallsAreListed(t *testing.T) {
	const (
		call   = `{"id":"c","function":{"name":"f","arguments":"{}"}}`
		result = `{"role":"tool","tool_call_id":"c","content":"a\nb"}`
		turns  = `{"role":"assistant","tool_calls":[` + call + `,` + call + `]},` + result + `,` + result +
			`,{"role":"assistant","tool_calls":[` + call + `]},` + result
	)
	p := NewParser(Options{})
	for range 5 { // later passes recall single items, and then runs
		r := parseBody(t, p, `{"messages":[`+strings.Repeat(turns+",", 9)+turns+`]}`)
		for i := 0; i < len(r.Input); i += 5 {
			assert.EqualValues(t, countTexts(` "a\nb",`)-1, r.Input[i+2].Blocks[0].Tokens)
			assert.EqualValues(t, countTexts("a\nb"), r.Input[i+4].Blocks[0].Tokens)
		}
	}
}

func TestArgumentsThatAreNotJSONStayAsSent(t *testing.T) {
	r := parseFields(t, input(`{"type":"function_call","name":"f","arguments":"{\"a\":  1"}`))
	assert.EqualValues(t, countTexts(`{"a":  1`), r.Input[0].Blocks[0].Tokens)
}

func TestHostedToolsBringHiddenText(t *testing.T) {
	search := parseFields(t, `"tools":[{"type":"web_search_preview"}],"input":"News?"`)
	assert.InDelta(t, 4460, tokensUnder(t, "gpt-5.2", search), 30)
	assert.InDelta(t, 300, tokensUnder(t, "gpt-4.1", search), 30)
	own := parseFields(t, `"tools":[{"type":"tool_search","execution":"client"}],"input":"News?"`)
	assert.Less(t, tokensUnder(t, "gpt-5.4", own), 50)
}
