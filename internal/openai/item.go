package openai

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

// unrendered names the members of an item that do not count toward a match (P3).
var unrendered = []string{"id", "call_id", "approval_request_id", "status", "created_by", "caller"}

var roles = map[string]prompt.Role{
	"user": prompt.User, "developer": prompt.Developer, "system": prompt.System,
	"assistant": prompt.Assistant, "tool": prompt.Tool, "function": prompt.Tool,
}

// item builds an element of input, messages or a response's output. The two
// APIs' shapes do not overlap, so it need not know which it is reading.
func (b *builder) item(v *node) (*prompt.Item, error) {
	kind := v.Str("type")
	switch string(kind) {
	case "", "message":
		if role, ok := roles[string(v.Str("role"))]; ok {
			return b.message(v, role)
		}
		if len(kind) == 0 && v.Member("role") == nil {
			return b.reference(v)
		}
	case "item_reference":
		return b.reference(v)
	case "function_call", "custom_tool_call":
		return b.reply(v, b.call(v, v.Str("call_id"))), nil
	case "function_call_output", "custom_tool_call_output", "local_shell_call_output", "apply_patch_call_output", "computer_call_output":
		b.content(v.Member("output"))
		return b.finish(prompt.Item{Role: prompt.Tool, Link: link(cmp.Or(v.Member("call_id"), v.Member("id")).Bytes())}), nil
	case "reasoning":
		return prompt.NewItem(prompt.Assistant, b.reasoning(v)), nil
	case "compaction":
		content := cmp.Or(v.Member("encrypted_content"), v.Member("id")).Bytes()
		return prompt.NewItem(prompt.Setting, encrypted(prompt.Compaction, content)), nil
	case "configuration_update":
		return b.update(v), nil
	case "additional_tools", "tool_search_output":
		for tool := range v.Member("tools").Each {
			b.blocks = append(b.blocks, b.tool(tool, true))
		}
		return b.finish(prompt.Item{Role: prompt.Toolset}), nil
	}
	return b.otherItem(v, kind), nil
}

// update builds a configuration_update. One that changes only the reasoning adds
// no tokens (P3). One that changes the tools renders as additional_tools does.
func (b *builder) update(v *node) *prompt.Item {
	kind, tools := v.Str("type"), v.Member("tools")
	if tools == nil {
		block := b.opaque(prompt.Update, kind, v, unrendered...)
		if v.Member("text") == nil {
			block.Tokens, block.Basis = 0, prompt.Counted
		}
		return prompt.NewItem(prompt.Setting, block)
	}
	for change := range tools.Each { // add, remove or replace
		for entry := range change.Each {
			if definition := entry.Member("definition"); definition != nil {
				b.blocks = append(b.blocks, b.tool(definition, true))
			} else {
				b.blocks = append(b.blocks, b.opaque(prompt.Opaque, kind, entry))
			}
			last := &b.blocks[len(b.blocks)-1]
			last.ID = last.ID.Then(prompt.HashBytes(change.Key))
		}
	}
	if cmp.Or(v.Member("reasoning"), v.Member("text")) != nil {
		b.blocks = append(b.blocks, b.opaque(prompt.Opaque, kind, v, slices.Concat(unrendered, []string{"tools"})...))
	}
	return b.finish(prompt.Item{Role: prompt.Toolset})
}

// otherItem builds an item whose rendering is not known. The API names its
// types regularly enough to tell whose turn it is.
func (b *builder) otherItem(v *node, kind []byte) *prompt.Item {
	block := b.opaque(prompt.Opaque, kind, v, unrendered...)
	if onlyNamed(v) {
		block.ID = block.ID.Then(link(v.Str("id")))
	}
	switch name := string(kind); {
	case strings.HasSuffix(name, "_output"), name == "mcp_approval_response":
		b.blocks = append(b.blocks, block)
		return b.finish(prompt.Item{Role: prompt.Tool, Link: link(v.Str("call_id"))})
	case strings.HasSuffix(name, "_call"), name == "program", name == "mcp_list_tools", name == "mcp_approval_request":
		return b.reply(v, block)
	default:
		return prompt.NewItem(prompt.Setting, block)
	}
}

// onlyNamed reports whether an item has no content, so that its id stands for
// content that the server holds.
func onlyNamed(v *node) bool {
	for c := range v.Each {
		if c.Kind() != rawjson.KindNull && string(c.Key) != "type" && !c.Among(unrendered) {
			return false
		}
	}
	return true
}

// reply returns an assistant's item of one block, linked by its id so that an
// item_reference can find it.
func (b *builder) reply(v *node, block prompt.Block) *prompt.Item {
	b.blocks = append(b.blocks, block)
	return b.finish(prompt.Item{Role: prompt.Assistant, Link: link(v.Str("id"))})
}

func (b *builder) message(v *node, role prompt.Role) (*prompt.Item, error) {
	content, name := v.Member("content"), v.Str("name")
	switch {
	case role == prompt.Tool:
		b.content(content)
		// A legacy function message has no call id, and names its function.
		return b.finish(prompt.Item{Role: role, Link: link(cmp.Or(v.Member("tool_call_id"), v.Member("name")).Bytes())}), nil
	case content == nil && role != prompt.Assistant:
		b.fault = ".content is missing"
	case content != nil && content.Kind() != rawjson.KindString && content.Kind() != rawjson.KindArray:
		return nil, rawjson.Within("content", mistyped(content, "a string or an array"))
	}
	b.content(content)
	item := prompt.Item{Role: role, Name: link(name), NameTokens: speakerTokens(name)}
	if role.Instructs() && len(b.blocks) > 0 {
		b.blocks[0].Traits |= openingTraits(content)
		b.blocks[len(b.blocks)-1].Traits |= blankLineTraits(content)
	}
	if role == prompt.Assistant {
		item.Link = link(v.Str("id"))
		b.chatReply(v)
		if len(b.blocks) > 0 && string(v.Str("phase")) == "commentary" {
			b.blocks[0].Traits |= prompt.Commentary
			b.blocks[0].ID = b.blocks[0].ID.Then(prompt.Hash(prompt.Commentary))
		}
	}
	return b.finish(item), nil
}

// chatReply adds what a Chat assistant message holds beside its content.
func (b *builder) chatReply(v *node) {
	if len(b.blocks) == 1 && b.blocks[0].Kind == prompt.Text && b.blocks[0].Tokens == 0 {
		b.blocks, b.markers = b.blocks[:0], nil // empty content is no content
	}
	if refusal := v.Str("refusal"); len(refusal) > 0 {
		b.blocks = append(b.blocks, b.text(refusal))
	}
	if audio := v.Member("audio"); audio != nil {
		b.blocks = append(b.blocks, audioBlock(audio))
	}
	if call := v.Member("function_call"); call != nil {
		b.blocks = append(b.blocks, b.call(call, call.Str("name")))
	}
	for call := range v.Member("tool_calls").Each {
		b.blocks = append(b.blocks, b.call(cmp.Or(call.Member("function"), call.Member("custom"), call), call.Str("id")))
	}
}

// call returns the block of a call to a function or a custom tool.
func (b *builder) call(v *node, id []byte) prompt.Block {
	name := v.Str("name")
	input := textOf(v.Member("input"))
	if arguments := v.Member("arguments"); arguments != nil {
		input = b.arguments(textOf(arguments))
	}
	block := b.counted(prompt.Call, input, b.keepText)
	block.ID = block.ID.Then(link(v.Str("namespace"))).Then(link(name))
	block.Link = link(id)
	b.setName(&block, name)
	return block
}

// reasoning returns a block whose Link stands for the item's id and whose ID
// stands for its encrypted content. An item with only one of the two has it in
// both, so a resent item shares one of them with the item in the response.
func (b *builder) reasoning(v *node) prompt.Block {
	id, content := v.Str("id"), v.Str("encrypted_content")
	block := encrypted(prompt.Reasoning, content)
	block.Link = blockID(prompt.Reasoning, prompt.HashBytes(id))
	switch {
	case len(id) == 0 && len(content) == 0:
		block.ID = blockID(prompt.Reasoning, contentHash(v, unrendered...))
		block.Link = block.ID
	case len(id) == 0:
		block.Link = block.ID
	case len(content) == 0:
		block.ID = block.Link
	}
	return block
}

// reference builds an item_reference: an Opaque block whose Link is that of the
// item that it names, or reasoning sent by id.
func (b *builder) reference(v *node) (*prompt.Item, error) {
	id := v.Str("id")
	switch {
	case len(id) == 0:
		return nil, &rawjson.ValueError{Problem: "has no role, type or id that says what it is"}
	case bytes.HasPrefix(id, []byte("rs_")):
		return prompt.NewItem(prompt.Assistant, b.reasoning(v)), nil
	}
	return prompt.NewItem(prompt.Assistant, prompt.Block{
		ID: blockID(prompt.Opaque, link(id)), Link: link(id), Name: "item_reference", Kind: prompt.Opaque, Basis: prompt.Estimated,
	}), nil
}

// link hashes an id or a name, and gives 0 for none.
func link(id []byte) prompt.Hash {
	if len(id) == 0 {
		return 0
	}
	return prompt.HashBytes(id)
}

func nameTokens(name []byte) int32 {
	if len(name) == 0 {
		return 0
	}
	return clampTokens(tokens.Count(name))
}

// textOf returns a string's text. Loggers often parse arguments and results
// that were sent as JSON in a string, so any other value gives its compact JSON.
func textOf(v *node) []byte {
	if v == nil || v.Kind() == rawjson.KindString {
		return v.Bytes()
	}
	return v.AppendCompact(nil)
}
