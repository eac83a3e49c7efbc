package workload

import (
	"fmt"

	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/prompt"
)

// The JSON of what goes through the parser, by API. These are few and small, and
// their blocks keep their text.
var (
	toolBodies = [...]string{
		prompt.Responses: `{"tools":[{"type":"function",` + functionJSON + `}]}`,
		prompt.Chat:      `{"tools":[{"type":"function","function":{` + functionJSON + `}}]}`,
	}
	schemaBodies = [...]string{
		prompt.Responses: `{"text":{"format":{"type":"json_schema",` + schemaJSON + `}}}`,
		prompt.Chat:      `{"response_format":{"type":"json_schema","json_schema":{` + schemaJSON + `}}}`,
	}
)

const (
	functionJSON = `"name":%q,"description":"%s","parameters":{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`
	schemaJSON   = `"name":%q,"schema":{"type":"object","properties":{"answer":{"type":"string","description":"%s"}},"required":["answer"]}`
	callBody     = `{"input":[{"type":"function_call","name":%q,"arguments":"{\"id\":%d}"}]}`
	callIDs      = 100 // values of a call's one argument
)

// A definer makes the blocks of tools, schemas and calls.
type definer struct {
	parser *openai.Parser
	calls  map[[2]int]prompt.Block // by tool and argument
}

func newDefiner() *definer {
	return &definer{openai.NewParser(openai.Options{KeepText: true}), map[[2]int]prompt.Block{}}
}

func toolName(i int) string {
	return toolVerbs[i%len(toolVerbs)] + "_" + toolNouns[(i+i/len(toolVerbs))%len(toolNouns)]
}

func (d *definer) tool(api prompt.API, i int, l seed, tokens int) prompt.Block {
	return d.sized(toolBodies[api], prompt.ItemTools, toolName(i), l, tokens)
}

func (d *definer) schema(api prompt.API, l seed, tokens int) prompt.Block {
	return d.sized(schemaBodies[api], prompt.ItemSchema, "answer", l, tokens)
}

// sized returns a definition whose description brings it to a number of tokens.
func (d *definer) sized(body string, index int32, name string, l seed, tokens int) prompt.Block {
	described := func(tokens int) prompt.Block {
		description := textBlock(l, tokens)
		return d.parse(index, body, name, appendText(nil, &description))
	}
	syntax := int(described(minText).Tokens) - minText
	return described(tokens - syntax)
}

func (d *definer) call(tool, argument int) prompt.Block {
	key := [2]int{tool, argument}
	block, ok := d.calls[key]
	if !ok {
		block = d.parse(0, callBody, toolName(tool), argument)
		d.calls[key] = block
	}
	return block
}

// parse returns the first block of one of a body's items.
func (d *definer) parse(index int32, body string, args ...any) prompt.Block {
	var r prompt.Request
	if _, err := d.parser.Request(fmt.Appendf(nil, body, args...), &r); err != nil {
		panic("workload: " + err.Error()) // no text of the user's is in it
	}
	return r.ItemAt(index).Blocks[0]
}
