package openai

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

// endingBytes is how much of a long text's end its Link stands for.
const endingBytes = 256

// edgeBytes is how much of a text its Head and its Tail stand for: a short question.
const edgeBytes = 24

// maxText bounds the bytes that are counted for one item, whose tokens take
// several times as much memory. Images and files are not counted.
const maxText = 32 << 20

var errTooMuchText = fmt.Errorf("one item or tool holds more than the limit of %d MiB of text", maxText>>20)

// A builder turns one decoded value into an item. It belongs to one goroutine
// at a time, and keeps its memory from value to value.
type builder struct {
	parser   *Parser
	keepText bool
	tree     jsontree.Tree

	// What has been found in the value so far.
	blocks    []prompt.Block
	markers   []prompt.Marker
	fault     string
	textBytes int

	listed bool // the value is one of several results that Chat lists together

	// Scratch.
	rendered, hashes []byte
	sequence         tokens.Sequence
}

// start decodes the value at the start of data and forgets the one before.
func (b *builder) start(data []byte) (v *node, n int, err error) {
	b.reset()
	return b.tree.Decode(data)
}

func (b *builder) reset() {
	b.blocks, b.markers, b.fault, b.textBytes, b.listed = b.blocks[:0], nil, "", 0, false
}

// measure validates the value at the start of data and returns its length. An
// item that was not guessed is mostly new, so the same pass decodes it as v.
func (b *builder) measure(at place, data []byte) (v *node, n int, err error) {
	if at == asItem || at == asListedResult {
		v, n, err = b.start(data)
		if err == nil {
			return v, n, nil
		}
	}
	n, err = rawjson.Skip(data) // whose errors name no key from the prompt
	return nil, n, err
}

// build gives c the meaning of raw, which measure passed and may have decoded as v.
func (b *builder) build(at place, raw []byte, v *node, c *piece) (err error) {
	if at == asEcho {
		return nil
	}
	if v == nil {
		v, _, err = b.start(raw)
		if err != nil {
			return err
		}
	}
	c.only[0], err = b.itemAt(at, v)
	if c.only[0] != nil {
		c.items, c.markers, c.fault = c.only[:], b.markers, b.fault
	}
	if b.textBytes > maxText {
		return errTooMuchText
	}
	c.jsonObject = at == asFormat && string(v.Str("type")) == "json_object"
	return err
}

// itemAt returns the item that v stands for in a place, or nil if it renders nothing.
func (b *builder) itemAt(at place, v *node) (*prompt.Item, error) {
	b.listed = at == asListedResult && string(v.Str("role")) == "tool"
	if at == asListedResult {
		at = asItem
	}
	switch {
	case at == asItem && v.Kind() == rawjson.KindString:
		return prompt.NewItem(prompt.User, b.text(v.Bytes())), nil
	case at == asInstructions && v.Kind() != rawjson.KindString:
		return nil, mistyped(v, "a string")
	case at == asInstructions && len(v.Bytes()) == 0:
		return nil, nil
	case at == asInstructions:
		return prompt.NewItem(prompt.Developer, b.text(v.Bytes())), nil
	case v.Kind() != rawjson.KindObject:
		return nil, mistyped(v, "an object")
	case at == asItem:
		return b.item(v)
	case at == asTool:
		return prompt.NewItem(prompt.Toolset, b.tool(v, false)), nil
	case at == asSearch:
		return prompt.NewItem(prompt.Toolset, b.hostedTool(v, []byte(searchName))), nil
	case at == asTemplate:
		return prompt.NewItem(prompt.Developer, b.opaque(prompt.Opaque, []byte(templateName), v)), nil
	default:
		return b.format(v), nil
	}
}

// finish returns an item that holds the blocks found.
func (b *builder) finish(item prompt.Item) *prompt.Item {
	if len(b.blocks) == 0 {
		b.blocks = append(b.blocks, b.text(nil))
	}
	if len(b.blocks) > 1 {
		return item.WithBlocks(slices.Clone(b.blocks)...)
	}
	return item.WithBlock(b.blocks[0])
}

// TextBlock returns the block that a Parser makes of text.
func TextBlock(text string, keepText bool) prompt.Block {
	block := countedBlock(prompt.Text, []byte(text), prompt.HashString(text), string(tokens.AppendHashes(nil, []byte(text))))
	if keepText {
		block.Text = text
	}
	return block
}

func countedBlock(kind prompt.Kind, text []byte, sum prompt.Hash, hashes string) prompt.Block {
	block := prompt.Block{ID: blockID(kind, sum), Kind: kind, TokenHashes: hashes, Tokens: clampTokens(len(hashes) / prompt.TokenHashBytes)}
	if kind == prompt.Text && len(text) >= 2*endingBytes {
		block.Link = prompt.HashBytes(text[len(text)-endingBytes:])
	}
	if kind == prompt.Text && looksTruncated(text) {
		block.Traits = prompt.LooksTruncated
	}
	if kind == prompt.Text && len(text) >= edgeBytes {
		block.Head, block.Tail = uint32(prompt.HashBytes(text[:edgeBytes])), uint32(prompt.HashBytes(lastWords(text)))
	}
	return block
}

// lastWords returns the last edgeBytes of a text that has as many, ahead of the few
// short lines that close a template, such as "Answer:".
func lastWords(text []byte) []byte {
	const closingLines = 4
	for range closingLines {
		start := len(text) - edgeBytes
		end := bytes.LastIndexByte(text[start:], '\n')
		if end < 0 || start+end < edgeBytes {
			break
		}
		text = text[:start+end]
	}
	return text[len(text)-edgeBytes:]
}

func blockID(kind prompt.Kind, content prompt.Hash) prompt.Hash {
	return prompt.Hash(kind).Then(content)
}

func clampTokens(n int) int32 { return int32(min(max(n, 0), prompt.MaxTokens)) }

func (b *builder) text(text []byte) prompt.Block {
	if b.listed {
		return b.listedResult(text)
	}
	return b.counted(prompt.Text, text, b.keepText)
}

// counted returns a block with the identity and the tokens of text.
func (b *builder) counted(kind prompt.Kind, text []byte, keepText bool) prompt.Block {
	b.textBytes += len(text)
	if b.textBytes > maxText {
		text = nil // build refuses the item
	}
	sum := prompt.HashBytes(text)
	block := countedBlock(kind, text, sum, b.tokenHashesOf(text, sum))
	if keepText {
		block.Text = string(text)
	}
	return block
}
