package openai

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

func parseBody(t require.TestingT, p *Parser, data string) *prompt.Request {
	r := new(prompt.Request)
	n, err := p.Request([]byte(data), r)
	require.NoError(t, err, data)
	require.Len(t, data, n)
	return r
}

func parseFields(t require.TestingT, fields string) *prompt.Request {
	return parseBody(t, NewParser(Options{}), "{"+fields+"}")
}

// identity returns all that decides whether two requests match.
func identity(r *prompt.Request) []any {
	o := r.Options
	id := []any{o.Effort, o.Verbosity, o.SerialCalls, o.JSONObject, o.Pro}
	for _, item := range append([]*prompt.Item{r.Tools, r.Schema, r.Instructions}, r.Input...) {
		if item == nil {
			item = &prompt.Item{}
		}
		id = append(id, item.ID)
	}
	return id
}

const (
	schemaAB  = `{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string"}}}`
	schemaBA  = `{"type":"object","properties":{"b":{"type":"string"},"a":{"type":"string"}}}`
	reordered = `{"properties":{"a":{"type":"string"},"b":{"type":"string"}},"type":"object"}` // schemaAB
	marked    = `"prompt_cache_breakpoint":{"mode":"explicit"}`
)

func input(items string) string { return `"input":[` + items + `]` }
func parts(parts string) string { return input(`{"role":"user","content":[` + parts + `]}`) }
func function(fields string) string {
	return `"tools":[{"type":"function","name":"f"` + fields + `}]`
}

func TestWhatDoesNotRenderDoesNotCount(t *testing.T) {
	tests := map[string][2]string{
		"input as a string": {`"input":"hi"`, input(`{"role":"user","content":"hi"}`)},
		"one text block":    {`"input":"hi"`, parts(`{"type":"input_text","text":"hi"}`)},
		"a marker":          {`"input":"hi"`, parts(`{"type":"input_text","text":"hi",` + marked + `}`)},
		"the API":           {`"input":"hi"`, `"messages":[{"content":[{"text":"hi","type":"text"}],"role":"user"}]`},
		"escapes":           {`"input":"é/😀"`, `"\u0069nput":"\u00e9\/\ud83d\ude00"`},
		"ids and annotations": {input(`{"role":"assistant","content":"a"}`),
			input(`{"id":"m","type":"message","status":"completed","phase":"final_answer","role":"assistant",` +
				`"content":[{"type":"output_text","text":"a","annotations":[]}]}`)},
		"call ids": {input(`{"type":"function_call","call_id":"1","name":"f","arguments":"{}"}`),
			input(`{"type":"function_call","call_id":"2","name":"f","arguments":"{}"}`)},
		"parsed arguments": {input(`{"type":"function_call","name":"f","arguments":"{\"a\":1}"}`),
			input(`{"type":"function_call","name":"f","arguments":{"a": 1}}`)},
		"empty content": {input(`{"role":"assistant","content":"","tool_calls":[{"function":{"name":"f"}}]}`),
			input(`{"role":"assistant","content":null,"tool_calls":[{"function":{"name":"f"}}]}`)},
		"a hosted call's ids": {input(`{"type":"web_search_call","id":"1","action":{"query":"q","type":"search"}}`),
			input(`{"action":{"type":"search","sources":null,"query":"q"},"type":"web_search_call","status":"completed"}`)},
		"a tool's nesting": {function(`,"parameters":` + schemaAB), `"tools":[{"function":{"parameters":` + schemaAB +
			`,"name":"f"},"type":"function"}]`},
		"a system message":  {input(`{"role":"system","content":"a"}`), input(`{"role":"developer","content":"a"}`)},
		"strict":            {function(``), function(`,"strict":true`)},
		"a tool's keywords": {function(`,"parameters":` + schemaAB), function(`,"parameters":` + reordered)},
		"a deferred tool's keywords": {
			function(`,"defer_loading":true,"parameters":` + schemaAB), function(`,"defer_loading":true,"parameters":` + reordered),
		},
		"a schema's keywords": {
			`"text":{"format":{"type":"json_schema","schema":` + schemaAB + `}}`,
			`"text":{"format":{"type":"json_schema","schema":` + reordered + `}}`,
		},
		"legacy functions":  {function(``), `"functions":[{"name":"f"}]`},
		"a tool's defaults": {function(``), function(`,"strict":false,"description":"","defer_loading":false,"parameters":null`)},
		"MCP credentials":   {`"tools":[{"type":"mcp","authorization":"a"}]`, `"tools":[{"type":"mcp","authorization":"b"}]`},
		"a schema's nesting": {`"text":{"format":{"type":"json_schema","name":"n","schema":` + schemaAB + `}}`,
			`"response_format":{"type":"json_schema","json_schema":{"schema":` + schemaAB + `,"name":"n"}}`},
		"an image's nesting": {parts(`{"type":"input_image","image_url":"u","detail":"auto"}`),
			parts(`{"type":"image_url","image_url":{"url":"u"}}`)},
		"a file's nesting": {parts(`{"type":"input_file","file_id":"f"}`), parts(`{"type":"file","file":{"file_id":"f"}}`)},
		"defaults": {``, `"parallel_tool_calls":true,"text":{"format":{"type":"text"},"verbosity":"medium"},"tools":[],` +
			`"instructions":""`},
		"nulls": {``, `"parallel_tool_calls":null,"text":null,"tools":null,"instructions":null,"reasoning":null,` +
			`"response_format":null,"prompt":null,"input":null`},
		"other fields": {``, `"stream":true,"temperature":0.2,"metadata":{"a":"b"},"tool_choice":"required"`},
		"repeated fields": {`"instructions":"i","prompt":{"id":"p"},"web_search_options":{},` + function(``),
			`"instructions":"old","prompt":{"id":"old"},"tools":[{"name":"old"}],"web_search_options":{},"web_search_options":{},` +
				`"instructions":"i","prompt":{"id":"p"},` + function(``)},
		"field order": {`"instructions":"i","prompt":{"id":"p"},"web_search_options":{},` + function(``), function(``) +
			`,"web_search_options":{},"prompt":{"id":"p"},"instructions":"i"`},
	}
	for name, pair := range tests {
		assert.Equal(t, identity(parseFields(t, pair[0])), identity(parseFields(t, pair[1])), name)
	}
}

func TestWhatRendersCounts(t *testing.T) {
	const f, g = `{"type":"function","name":"f"}`, `{"type":"function","name":"g"}`
	all := []string{
		``, `"input":"ab"`, `"input":"ab "`, `"instructions":"ab"`, input(`{"role":"developer","content":"ab"}`),
		input(`{"role":"user","name":"n","content":"ab"}`), parts(`{"type":"input_text","text":"a"},{"type":"input_text","text":"b"}`),
		input(`{"role":"assistant","content":"ab"}`), input(`{"type":"function_call","arguments":"ab"}`),
		input(`{"type":"reasoning","encrypted_content":"ab"}`),
		input(`{"type":"function_call","name":"f","arguments":"ab"}`),
		input(`{"type":"function_call","namespace":"n","name":"f","arguments":"ab"}`),
		input(`{"type":"compaction","encrypted_content":"ab"}`), input(`{"type":"function_call_output","output":"ab"}`),
		input(`{"type":"function_call_output","output":[{"id":1}]}`), input(`{"type":"function_call_output","output":[{"id":2}]}`),
		input(`{"id":"a"}`), input(`{"id":"b"}`), input(`{"type":"image_generation_call","id":"a"}`),
		input(`{"type":"image_generation_call","id":"b"}`),
		input(`{"type":"configuration_update","reasoning":{"effort":"low"}}`),
		input(`{"type":"configuration_update","reasoning":{"effort":"high"}}`),
		parts(`{"type":"input_image","image_url":"ab"}`), parts(`{"type":"input_image","image_url":"ab","detail":"low"}`),
		parts(`{"type":"input_file","file_data":"ab"}`), parts(`{"type":"input_file","file_data":"ab","filename":"n"}`),
		parts(`{"type":"input_audio","input_audio":{"data":"ab"}}`),
		function(``), function(`,"description":"d"`), function(`,"defer_loading":true`), `"tools":[{"type":"custom","name":"f"}]`,
		function(`,"parameters":` + schemaAB), function(`,"parameters":` + schemaBA),
		`"tools":[` + f + `,` + g + `]`, `"tools":[` + g + `,` + f + `]`, `"tools":[{"type":"web_search"}]`,
		`"tools":[{"type":"web_search","external_web_access":false}]`,
		`"tools":[{"type":"namespace","name":"n","tools":[` + f + `,` + g + `]}]`,
		`"tools":[{"type":"namespace","name":"n","tools":[` + g + `,` + f + `]}]`,
		`"text":{"format":{"type":"json_schema","schema":` + schemaAB + `}}`, `"text":{"format":{"type":"json_schema","schema":` +
			schemaBA + `}}`,
		`"response_format":{"type":"json_object"}`, `"prompt":{"id":"a"}`, `"prompt":{"id":"b"}`,
		`"prompt":{"id":"a","variables":{"city":"Oslo"}}`,
		`"parallel_tool_calls":false`, `"reasoning":{"effort":"low"}`, `"reasoning":{"mode":"pro"}`, `"verbosity":"low"`,
	}
	p, seen := NewParser(Options{}), map[string]string{}
	for _, fields := range all {
		id := fmt.Sprint(identity(parseBody(t, p, "{"+fields+"}")))
		other, clash := seen[id]
		assert.False(t, clash, "%s matches %s", fields, other)
		seen[id] = fields
	}
}

// itemSamples has every type of input item in the Responses API, and Chat's messages.
var itemSamples = []struct {
	json  string
	role  prompt.Role
	kinds []prompt.Kind
}{
	{`{"role":"developer","content":[]}`, prompt.Developer, []prompt.Kind{prompt.Text}},
	{`{"role":"user","content":[{"type":"input_text","text":"a"},{"type":"input_image","file_id":"f"},{"type":"input_file",` +
		`"file_url":"u"},{"type":"input_audio","input_audio":{"data":"AAAA"}},{"type":"input_smell"}]}`, prompt.User,
		[]prompt.Kind{prompt.Text, prompt.Image, prompt.File, prompt.Audio, prompt.Opaque}},
	{`{"type":"message","role":"assistant","content":[{"type":"refusal","refusal":"no"}]}`, prompt.Assistant, []prompt.Kind{prompt.Text}},
	{`{"role":"assistant","content":"a","audio":{"id":"x"},"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}},` +
		`{"id":"2","custom":{"name":"g","input":"x"}}]}`, prompt.Assistant,
		[]prompt.Kind{prompt.Text, prompt.Audio, prompt.Call, prompt.Call}},
	{`{"role":"assistant","function_call":{"name":"f","arguments":"{}"}}`, prompt.Assistant, []prompt.Kind{prompt.Call}},
	{`{"role":"function","name":"f","content":null}`, prompt.Tool, []prompt.Kind{prompt.Text}},
	{`{"role":"tool","tool_call_id":"1","content":"a"}`, prompt.Tool, []prompt.Kind{prompt.Text}},
	{`{"type":"function_call","call_id":"1","name":"f","arguments":"{}"}`, prompt.Assistant, []prompt.Kind{prompt.Call}},
	{`{"type":"custom_tool_call","call_id":"1","name":"f","input":"x"}`, prompt.Assistant, []prompt.Kind{prompt.Call}},
	{`{"type":"function_call_output","call_id":"1","output":[{"type":"input_text","text":"a"},{"type":"input_image",` +
		`"image_url":"u"}]}`, prompt.Tool, []prompt.Kind{prompt.Text, prompt.Image}},
	{`{"type":"custom_tool_call_output","call_id":"1","output":"a"}`, prompt.Tool, []prompt.Kind{prompt.Text}},
	{`{"type":"local_shell_call_output","id":"1","output":"a"}`, prompt.Tool, []prompt.Kind{prompt.Text}},
	{`{"type":"apply_patch_call_output","call_id":"1","status":"completed"}`, prompt.Tool, []prompt.Kind{prompt.Text}},
	{`{"type":"computer_call_output","call_id":"1","output":{"type":"computer_screenshot","image_url":"u"}}`, prompt.Tool,
		[]prompt.Kind{prompt.Image}},
	{`{"type":"shell_call_output","call_id":"1","output":[{"stdout":"a","outcome":{"type":"exit","exit_code":0}}]}`, prompt.Tool,
		[]prompt.Kind{prompt.Opaque}},
	{`{"type":"program_output","call_id":"1","result":"a"}`, prompt.Tool, []prompt.Kind{prompt.Opaque}},
	{`{"type":"mcp_approval_response","approve":true}`, prompt.Tool, []prompt.Kind{prompt.Opaque}},
	{`{"type":"reasoning","id":"rs_1","summary":[]}`, prompt.Assistant, []prompt.Kind{prompt.Reasoning}},
	{`{"type":"item_reference","id":"rs_1"}`, prompt.Assistant, []prompt.Kind{prompt.Reasoning}},
	{`{"type":"item_reference","id":"msg_1"}`, prompt.Assistant, []prompt.Kind{prompt.Opaque}},
	{`{"type":"compaction","encrypted_content":"x"}`, prompt.Setting, []prompt.Kind{prompt.Compaction}},
	{`{"type":"compaction_trigger"}`, prompt.Setting, []prompt.Kind{prompt.Opaque}},
	{`{"type":"configuration_update","reasoning":{"effort":"low"}}`, prompt.Setting, []prompt.Kind{prompt.Update}},
	{`{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"f"},{"type":"custom","name":"g"},` +
		`{"type":"shell"}]}`, prompt.Toolset, []prompt.Kind{prompt.Function, prompt.CustomTool, prompt.HostedTool}},
	{`{"type":"tool_search_output","tools":[{"type":"namespace","name":"n","tools":[{"type":"function","name":"f"}]}]}`,
		prompt.Toolset, []prompt.Kind{prompt.Function}},
	{`{"type":"multi_agent_call_output","call_id":"1","output":[{"type":"output_text","text":"a"}]}`, prompt.Tool,
		[]prompt.Kind{prompt.Opaque}},
	{`{"type":"agent_message","content":[{"type":"input_text","text":"a"}]}`, prompt.Setting, []prompt.Kind{prompt.Opaque}},
	{`{"type":"never_seen","words":["a","b"]}`, prompt.Setting, []prompt.Kind{prompt.Opaque}},
	{`{"role":"critic","content":"a"}`, prompt.Setting, []prompt.Kind{prompt.Opaque}},
}

func TestItems(t *testing.T) {
	for _, tt := range itemSamples {
		item := parseFields(t, input(tt.json)).Input[0]
		var kinds []prompt.Kind
		for _, block := range item.Blocks {
			kinds = append(kinds, block.Kind)
		}
		assert.Equal(t, tt.role, item.Role, tt.json)
		assert.Equal(t, tt.kinds, kinds, tt.json)
	}
}

func TestHostedCallsAreSizedByTheirText(t *testing.T) {
	hundredTokens := strings.Repeat(" word", 100)
	for kind := range strings.FieldsSeq(`file_search_call computer_call web_search_call tool_search_call image_generation_call
		code_interpreter_call
		local_shell_call shell_call apply_patch_call mcp_list_tools mcp_approval_request mcp_call program multi_agent_call`) {
		item := parseFields(t, input(fmt.Sprintf(`{"type":%q,"id":"x","action":{"text":%q}}`, kind, hundredTokens))).Input[0]
		block := item.Blocks[0]
		assert.Equal(t, []any{prompt.Assistant, prompt.Opaque, prompt.Estimated, kind},
			[]any{item.Role, block.Kind, block.Basis, block.Name})
		assert.InDelta(t, 105, block.Tokens, 5, kind)
	}
}

func TestOtherToolsAreEstimatedAndNeverFree(t *testing.T) {
	for kind := range strings.FieldsSeq(`file_search computer computer_use_preview web_search web_search_2025_08_26 web_search_preview mcp
		code_interpreter programmatic_tool_calling image_generation local_shell shell tool_search apply_patch never_seen`) {
		block := parseFields(t, fmt.Sprintf(`"tools":[{"type":%q}]`, kind)).Tools.Blocks[0]
		assert.Equal(t, []any{prompt.HostedTool, prompt.Estimated, kind}, []any{block.Kind, block.Basis, block.Name})
		assert.Positive(t, block.Tokens, kind)
	}
}

func TestResultsLinkToTheirCalls(t *testing.T) {
	for _, pair := range []string{
		`{"type":"function_call","call_id":"1","name":"f"},{"type":"function_call_output","id":"2","call_id":"1"}`,
		`{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"f"}}]},{"role":"tool","name":"f","tool_call_id":"1"}`,
		`{"role":"assistant","function_call":{"name":"f"}},{"role":"function","name":"f"}`,
	} {
		r := parseFields(t, input(pair))
		call := r.Input[0].Blocks[0]
		assert.NotZero(t, call.Link, pair)
		assert.Equal(t, []any{r.Input[1].Link, "f", int32(1)}, []any{call.Link, call.Name, call.NameTokens}, pair)
	}
}

func TestDeferredToolRendersInFullOnceLoaded(t *testing.T) {
	tool := `{"type":"function","name":"f","description":"d","defer_loading":true,"parameters":` + schemaAB + `}`
	r := parseFields(t, `"tools":[`+tool+`],`+input(`{"type":"tool_search_output","tools":[`+tool+`]}`))
	deferred, loaded := r.Tools.Blocks[0], r.Input[0].Blocks[0]
	assert.Equal(t, prompt.Deferred, deferred.Traits&prompt.Deferred)
	assert.Less(t, deferred.Tokens, loaded.Tokens)
	assert.Equal(t, parseFields(t, function(`,"description":"d","parameters":`+schemaAB)).Tools.Blocks[0], loaded)
}

func TestImagesAreSizedFromTheirHeaders(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 300, 200))
	var asPNG, asJPEG, asGIF bytes.Buffer
	require.NoError(t, png.Encode(&asPNG, picture))
	require.NoError(t, jpeg.Encode(&asJPEG, picture, nil))
	require.NoError(t, gif.Encode(&asGIF, picture, nil))
	// An extended WebP header holds the width and height, less one, in three bytes each.
	asWebP := []byte("RIFF\x16\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x00\x00\x00\x00\x2b\x01\x00\xc7\x00\x00")
	block := func(url string) prompt.Block {
		return parseFields(t, parts(`{"type":"input_image","detail":"high","image_url":"`+url+`"}`)).Input[0].Blocks[0]
	}
	for _, data := range [][]byte{asPNG.Bytes(), asJPEG.Bytes(), asGIF.Bytes(), asWebP} {
		b := block("data:image/png;base64," + base64.StdEncoding.EncodeToString(data))
		assert.Equal(t, []any{int32(300), int32(200), prompt.Counted, prompt.HighDetail},
			[]any{b.Width, b.Height, b.Basis, b.Traits}, "%q", data[:4])
	}
	for _, url := range []string{"https://example.com/a.png", "data:image/png;base64,AAAA", "data:"} {
		assert.Equal(t, []any{int32(0), prompt.Estimated}, []any{block(url).Width, block(url).Basis}, url)
	}
}

func TestTextIsKeptOnlyWhenAsked(t *testing.T) {
	const data = `{"input":"Hello,\nworld","tools":[{"type": "function", "name": "f"}, {"type":"mcp","authorization":"secret"}]}`
	for _, keep := range []bool{false, true} {
		r := parseBody(t, NewParser(Options{KeepText: keep}), data)
		want := []string{"", "", ""}
		if keep {
			want = []string{"Hello,\nworld", `{"type":"function","name":"f"}`, `{"type":"mcp"}`}
		}
		assert.Equal(t, want, []string{r.Input[0].Blocks[0].Text, r.Tools.Blocks[0].Text, r.Tools.Blocks[1].Text})
		assert.Equal(t, TextBlock("Hello,\nworld", keep), r.Input[0].Blocks[0])
		assert.EqualValues(t, 3, r.Input[0].Blocks[0].Tokens)
	}
}

func TestOptions(t *testing.T) {
	r := parseFields(t, `"model":"m","service_tier":"flex","prompt_cache_key":"k","prompt_cache_retention":"24h","store":false,
		"prompt_cache_options":{"mode":"explicit","ttl":"12h","prewarm":true,"comparison_response_id":"c"},"user":"u","metadata":{"a":"b"},
		"reasoning":{"effort":"low","context":"all_turns","mode":"pro"},"text":{"verbosity":"high","format":{"type":"json_object"}},
		"parallel_tool_calls":false,"tool_choice":{"type":"function","name":"f"},"previous_response_id":"p","conversation":{"id":"s"}`)
	assert.Equal(t, &prompt.Request{Previous: "p", ServerConversation: "s", Comparison: "c", NoStore: true, Options: prompt.Options{
		Model: "m", Tier: "flex", Key: "k", Retention: prompt.Extended, HasCacheOptions: true, Explicit: true, TTL: ttl.Long, Prewarm: true,
		Effort: "low", ReasoningContext: "all_turns", Pro: true, Verbosity: "high", JSONObject: true, SerialCalls: true,
		ToolChoice: prompt.ChooseNamed,
	}}, r)

	r = parseFields(t, `"messages":[],"reasoning_effort":"low","verbosity":"low","tool_choice":{"type":"allowed_tools"},
		"prompt_cache_retention":"in-memory","prompt_cache_options":null,"conversation":"s"`)
	assert.Equal(t, &prompt.Request{ServerConversation: "s",
		Options: prompt.Options{API: prompt.Chat, Effort: "low", Verbosity: "low", Retention: prompt.InMemory}}, r)
}

func TestMarkers(t *testing.T) {
	r := parseFields(t, input(`{"role":"user","content":"a"},
		{"role":"user","content":[{"type":"input_text","text":"a","prompt_cache_breakpoint":null},{"type":"input_file",`+marked+`}]},
		{"role":"assistant","content":[{"type":"output_text","text":"a",`+marked+`}]},
		{"type":"function_call_output","output":[
			{"prompt_cache_breakpoint":{"ttl":"12h","mode":"explicit"},"type":"input_text","text":"a"}]}`))
	assert.Equal(t, []prompt.Marker{{Item: 1, Block: 1}, {Item: 3, TTL: ttl.Long}}, r.Markers)
	assert.Empty(t, r.Invalid)
}

func TestRefusals(t *testing.T) {
	marker := func(value string) string {
		return parts(`{"type":"input_text","text":"a"},{"type":"input_text","text":"b","prompt_cache_breakpoint":` + value + `}`)
	}
	const path = "input[0].content[1].prompt_cache_breakpoint"
	for fields, want := range map[string]string{
		`"prompt_cache_options":{"ttl":"1h"}`:      `prompt_cache_options.ttl is "1h"; want "30m" or "12h"`,
		`"prompt_cache_options":{"ttl":1800}`:      `prompt_cache_options.ttl is a number; want "30m" or "12h"`,
		`"prompt_cache_options":{"mode":"auto"}`:   `prompt_cache_options.mode is "auto"; want "implicit" or "explicit"`,
		`"prompt_cache_options":{"prewarm":"yes"}`: `prompt_cache_options.prewarm is "yes"; want true or false`,
		`"prompt_cache_options":{"scope":"org"}`: `prompt_cache_options has the key "scope"; want mode, ttl, prewarm or ` +
			`comparison_response_id`,
		`"prompt_cache_options":"explicit"`:      `prompt_cache_options is "explicit"; want an object`,
		`"prompt_cache_retention":"7d"`:          `prompt_cache_retention is "7d"; want "in_memory" or "24h"`,
		`"messages":[{"role":"user"}]`:           `messages[0].content is missing`,
		marker(`true`):                           path + ` is true or false; want {"mode": "explicit"}`,
		marker(`{}`):                             path + `.mode is missing; want "explicit"`,
		marker(`{"mode":"implicit"}`):            path + `.mode is "implicit"; want "explicit"`,
		marker(`{"mode":"explicit","ttl":"5m"}`): path + `.ttl is "5m"; want "30m" or "12h"`,
	} {
		assert.Equal(t, want, parseFields(t, fields).Invalid)
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for data, want := range map[string]string{
		`[]`:                       "the value is an array; want an object",
		`{"model":4}`:              "model is a number; want a string",
		`{"input":{}}`:             "input is an object; want an array",
		`{"instructions":[]}`:      "instructions is an array; want a string",
		`{"tools":["secret"]}`:     "tools[0] is a string; want an object",
		`{"input":[{"a":"b"}]}`:    "input[0] has no role, type or id that says what it is",
		`{"input":[{"id":"a"},7]}`: "input[1] is a number; want an object",
		`{"messages":[{"role":"user","content":{"secret":1}}]}`:            "messages[0].content is an object; want a string or an array",
		`{"input":[` + strings.Repeat("[", rawjson.MaxDepth+1):             rawjson.ErrTooDeep.Error(),
		`{"input":[[0` + strings.Repeat(",0", jsontree.MaxNodes-1) + `]]}`: jsontree.ErrTooManyNodes.Error(),
	} {
		_, err := NewParser(Options{}).Request([]byte(data), new(prompt.Request))
		assert.EqualError(t, err, want)
	}
}

func TestFieldLeavesOtherFieldsAlone(t *testing.T) {
	for key, value := range map[string]string{"timestamp": `1`, "prompt": `"text"`} {
		n, known, err := NewParser(Options{}).Field([]byte(key), []byte(value), new(prompt.Request))
		assert.Equal(t, []any{0, false, nil}, []any{n, known, err})
	}
}

func TestAVideoReferenceTakesAMarker(t *testing.T) {
	const video = `{"type":"input_video_reference","execution":"server","file_id":"f"`
	r := parseFields(t, parts(video+`,`+marked+`}`))
	assert.Equal(t, []prompt.Marker{{}}, r.Markers)
	assert.True(t, r.Input[0].Blocks[0].Markable())
	assert.Equal(t, identity(parseFields(t, parts(video+`}`))), identity(r))
}

func TestAnUpdateOfTheToolsHoldsTheirDefinitions(t *testing.T) {
	const tool = `{"type":"function","name":"f","description":"Finds.","parameters":` + schemaAB + `}`
	update := func(tools string) *prompt.Item {
		return parseFields(t, input(`{"type":"configuration_update","tools":`+tools+`}`)).Input[0]
	}
	added, same := update(`{"add":[{"definition":`+tool+`}]}`),
		parseFields(t, input(`{"type":"additional_tools","tools":[`+tool+`]}`)).Input[0]
	assert.Equal(t, prompt.Toolset, added.Role)
	assert.Equal(t, []any{"f", same.Blocks[0].Tokens}, []any{added.Blocks[0].Name, added.Blocks[0].Tokens})
	assert.NotEqual(t, added.ID, update(`{"replace":[{"definition":`+tool+`}]}`).ID)
	assert.NotEqual(t, update(`{"remove":[{"type":"function","name":"f"}]}`).ID, update(`{"remove":[{"type":"function","name":"g"}]}`).ID)
}

func TestABackgroundWindowIsATier(t *testing.T) {
	const window = `"background_options":{"completion_window":"8h"}`
	for _, fields := range []string{window, `"service_tier":"auto",` + window, window + `,"service_tier":"default"`} {
		r := parseFields(t, fields)
		_, _, err := NewParser(Options{}).Response([]byte(`{"service_tier":"default"}`), r)
		require.NoError(t, err)
		assert.Equal(t, "background_8h", r.Options.Tier, fields)
	}
	assert.Empty(t, parseFields(t, `"background_options":{"completion_window":"soonest"}`).Options.Tier)
}
