package openai

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/tokens"
)

func decodedNode(t require.TestingT, data string) *node {
	v, _, err := new(jsontree.Tree).Decode([]byte(data))
	require.NoError(t, err, data)
	return v
}

// argumentOf returns the type that a function with these parameters takes.
func argumentOf(t require.TestingT, parameters string) string {
	text := string(renderTool(nil, decodedNode(t, `{"name":"f","parameters":`+parameters+`}`), false))
	return strings.TrimSuffix(strings.TrimPrefix(text, "type f = (_: "), ") => any;\n\n")
}

func TestTypesThatFitOnOneLine(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":"integer"}`:                                           "integer",
		`{"type":"number","format":"double"}`:                          "number",
		`{"type":["string","null"]}`:                                   "string | null",
		`{"type":["string","null"],"enum":["a"]}`:                      `"a" | null`,
		`{"anyOf":[{"enum":["a",1]},{"const":true}]}`:                  `"a" | 1 | true`,
		`{"type":"array","items":{"type":"string"}}`:                   "string[]",
		`{"type":"array","items":{"enum":[1,2]}}`:                      "Array<1 | 2>",
		`{"type":"array"}`:                                             "any[]",
		`{"type":"object"}`:                                            "object",
		`{"type":"object","additionalProperties":{"type":"string"}}`:   "{ [key: string]: string }",
		`{"properties":{"b":{},"a":{"type":"null"}},"required":["a"]}`: "{ b?: any, a: null }",
		`true`:                      "any",
		`{"$ref":"#/$defs/Absent"}`: "Absent",
		`{"$ref":"#"}`:              "#",
	} {
		assert.Equal(t, "{ p?: "+want+" }", argumentOf(t, `{"properties":{"p":`+property+`}}`), property)
	}
}

func TestTypesWithComments(t *testing.T) {
	tests := []struct{ name, property, want string }{
		{"a title alone", `{"title":"Port","type":"integer"}`, "// Port\np?: integer,"},
		{"a title and a description", `{"title":"Port","description":" Of the\n\n  server ","type":"integer"}`,
			"// Port\n//\n// Of the\n//\n// server\np?: integer,"},
		{"a null default", `{"type":["string","null"],"default":null}`, "p?: string | null, // default: null"},
		{"a number's bounds are decimals", `{"type":"number","minimum":0,"maximum":2.5}`, "p?: number, // minimum: 0.0, maximum: 2.5"},
		{"a pattern", `{"type":"string","pattern":"^a\\d"}`, `p?: string, // pattern: /^a\d/`},
		{"a list of types repeats its description", `{"type":["string","null"],"description":"Why"}`,
			"// Why\np?:\n// Why\n | string\n// Why\n | null\n,"},
		{"a tall type's default goes above it", `{"anyOf":[{"type":"string","format":"date"},{"type":"null"}],"default":null}`,
			"// default: null\np?:\n | string // format: \"date\"\n | null\n,"},
		{"an array of titled objects", `{"type":"array","items":{"$ref":"#/$defs/Point"}}`, "p?: Array<\n// Point\n{ x: number }\n>,"},
		{"keywords beside a reference win", `{"$ref":"#/$defs/Point","title":"Start"}`, "// Start\np?: { x: number },"},
		{"a lone allOf is a reference", `{"allOf":[{"$ref":"#/$defs/Point"}]}`, "// Point\np?: { x: number },"},
		{"a cycle ends in a name", `{"$ref":"#/$defs/a~1List"}`, "// List\np?: { next?: a~1List },"},
	}
	const defs = `"$defs":{"Point":{"title":"Point","type":"object","properties":{"x":{"type":"number"}},"required":["x"]},
		"a/List":{"title":"List","properties":{"next":{"$ref":"#/$defs/a~1List"}}}}`
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assert.Equal(t, "{\n"+tt.want+"\n}", argumentOf(t, `{`+defs+`,"properties":{"p":`+tt.property+`}}`))
		})
	}
}

func TestReferencesCannotExplode(t *testing.T) {
	var defs strings.Builder
	for i := range 40 {
		fmt.Fprintf(&defs, `"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}},`, i, i+1)
	}
	parameters := `{"$defs":{` + defs.String() + `"d40":{}},"$ref":"#/$defs/d0"}`
	argument := argumentOf(t, parameters)
	assert.Contains(t, argument, "{ a?: any, b?: any }")
	assert.Less(t, len(argument), maxGrowth*len(parameters))
}

func TestDefinitionsCountAsTheSumOfTheirBlocks(t *testing.T) {
	const wrapperTokens = 7
	rapid.Check(t, func(t *rapid.T) {
		whole, sum := "namespace functions {\n\n", wrapperTokens
		for range rapid.IntRange(1, 4).Draw(t, "functions") {
			name := rapid.StringMatching(`[a-zA-Z_]{1,12}`).Draw(t, "name")
			description := rapid.StringMatching(`([A-Z][a-z ]{0,20}[a-z.])?`).Draw(t, "description")
			sum += tokens.Count(renderTool(nil, decodedNode(t, fmt.Sprintf(`{"name":%q,"description":%q}`, name, description)), false))
			if description != "" {
				whole += "// " + description + "\n"
			}
			whole += "type " + name + " = () => any;\n\n"
		}
		require.Equal(t, tokens.Count([]byte(whole+"} // namespace functions")), sum)
	})
}

func TestOutputSchemaShowsNoConstraints(t *testing.T) {
	definition := decodedNode(t, `{"name":"menu","description":"Today's dishes","schema":{
		"$schema":"x", "type":"object", "required":["format"], "additionalProperties":false,
		"properties":{
			"format":{"anyOf":[{"type":"string","format":"date"},{"type":"null"}],"default":null},
			"properties":{"description":"Café 🍰","minimum":1}}}}`)
	assert.Equal(t, "# Response Formats\n\n## menu\n\n// Today's dishes\n"+
		`{"type":"object","properties":{"format":{"anyOf":[{"type":"string"},{"type":"null"}]},`+
		`"properties":{"description":"Caf\u00e9 \ud83c\udf70"}}}`, string(renderSchema(nil, definition)))
}

func FuzzRenderDefinition(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#/properties/a"},"b":{"type":[["x"],"array"],"items":[{}],"allOf":[1]}}}`)
	f.Add(`{"$ref":"#/anyOf/0","anyOf":[{"properties":{"a":{"$ref":"#/anyOf/0"}},"required":7}]}`)
	f.Fuzz(func(t *testing.T, parameters string) {
		v, _, err := new(jsontree.Tree).Decode([]byte(`{"name":"f","parameters":` + parameters + `,"schema":` + parameters + `}`))
		if err != nil {
			return
		}
		assert.NotEmpty(t, renderTool(nil, v, false))
		assert.NotEmpty(t, renderSchema(nil, v))
	})
}
