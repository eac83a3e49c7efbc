package openai

import (
	"cmp"
	"strings"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// credentials name the members of an MCP tool that the model never sees and a
// report must never show.
var credentials = []string{"authorization", "headers"}

// tool returns the block of a tool's definition. A loaded tool arrived in an
// input item, so it renders in full even if it is marked as deferred.
func (b *builder) tool(v *node, loaded bool) prompt.Block {
	kind, definition := toolParts(v)
	if kind != "function" && kind != "custom" && kind != "namespace" {
		return withHiddenText(b.hostedTool(v, v.Str("type")), v)
	}
	b.rendered = renderTool(b.rendered[:0], v, loaded)
	block := b.defined(prompt.Function, v, definition)
	if kind == "custom" {
		block.Kind = prompt.CustomTool
	}
	if len(definition.Str("description")) == 0 {
		block.Traits |= prompt.Undescribed
	}
	if definition.Flag("defer_loading") && !loaded {
		block.Traits |= prompt.Deferred
	}
	if kind != "function" || block.Traits&prompt.Deferred != 0 {
		// Our rendering of these is a guess, so all of the definition counts.
		block.Basis, block.ID = prompt.Estimated, block.ID.Then(definitionHash(definition)).Then(prompt.HashString(kind))
	}
	return block
}

// toolParts returns a tool's type, and the object that holds its name: Chat
// nests that under the type, and a legacy function has no type.
func toolParts(v *node) (kind string, definition *node) {
	kind = cmp.Or(string(v.Str("type")), "function")
	if inner := v.Member(kind); inner.Kind() == rawjson.KindObject {
		return kind, inner
	}
	return kind, v
}

// renderTool appends the text that a function, a custom tool or a namespace
// takes in a prompt. Of a deferred tool, the model sees the name and the
// description; of one inside a namespace, nothing.
func renderTool(dst []byte, v *node, loaded bool) []byte {
	kind, definition := toolParts(v)
	if kind == "custom" {
		return renderCustomTool(dst, definition)
	}
	var parameters *node
	if loaded || !definition.Flag("defer_loading") {
		parameters = definition.Member("parameters")
	}
	dst = renderFunction(dst, definition, parameters)
	for member := range definition.Member("tools").Each {
		if loaded || !member.Flag("defer_loading") {
			dst = renderTool(dst, member, loaded)
		}
	}
	return dst
}

func (b *builder) hostedTool(v *node, kind []byte) prompt.Block {
	block := b.opaque(prompt.HostedTool, kind, v, credentials...)
	if v.Flag("defer_loading") {
		block.Traits |= prompt.Deferred
	}
	return block
}

// hiddenText holds the tokens of instructions that come with a hosted tool on
// gpt-5 and later, rounded from recordings. What the tool finds is not in it.
var hiddenText = map[string]int32{
	"web_search": 4430, "code_interpreter": 600, "file_search": 750, "image_generation": 330,
	"mcp": 800, "tool_search": 345, "programmatic_tool_calling": 480,
}

// withHiddenText adds the instructions that the API writes for a tool that it runs.
func withHiddenText(tool prompt.Block, v *node) prompt.Block {
	kind := tool.Name
	if strings.HasPrefix(kind, "web_search") { // it has dated and preview spellings
		kind, tool.Traits = "web_search", tool.Traits|prompt.WebSearch
	}
	if string(v.Str("execution")) != "client" && tool.Traits&prompt.Deferred == 0 {
		tool.Tokens += hiddenText[kind]
	}
	return tool
}

// format builds text.format or response_format, and gives nil if it has no schema.
func (b *builder) format(v *node) *prompt.Item {
	switch kind := v.Str("type"); string(kind) {
	case "", "text", "json_object":
		return nil
	case "json_schema":
		definition := cmp.Or(v.Member("json_schema"), v)
		b.rendered = renderSchema(b.rendered[:0], definition)
		block := b.defined(prompt.Schema, v, definition)
		var strict prompt.Traits
		if definition.Flag("strict") {
			strict = prompt.Strict
		}
		// Constraints do not render, but any change of the format counts (P4).
		block.ID, block.Traits = blockID(prompt.Schema, definitionHash(definition).Then(prompt.Hash(strict))), block.Traits|strict
		return prompt.NewItem(prompt.Setting, block)
	default:
		return prompt.NewItem(prompt.Setting, b.opaque(prompt.Schema, kind, v))
	}
}

// definitionHash returns the identity of a tool's or a schema's definition, apart from its flags.
func definitionHash(definition *node) prompt.Hash {
	return contentHash(definition, "type", "description", "strict", "defer_loading").Then(link(definition.Str("description")))
}

// defined returns the block of a tool or an output schema, with the tokens and
// the identity of b.rendered. So strict and the order of keywords do not count (P3).
func (b *builder) defined(kind prompt.Kind, v, definition *node) prompt.Block {
	block := b.counted(kind, b.rendered, false)
	b.setName(&block, definition.Str("name"))
	if b.keepText {
		block.Text = string(v.AppendCompact(nil))
	}
	return block
}
