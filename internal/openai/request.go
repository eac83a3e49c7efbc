package openai

import (
	"slices"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// Two fields add a block, named after them, to an item that another field fills.
const (
	templateName = "prompt"
	searchName   = "web_search_options"
)

// Request reads the body at the start of data into r, which should have been
// Reset, and returns its length. A body that the API would refuse is no error:
// it sets r.Invalid.
func (p *Parser) Request(data []byte, r *prompt.Request) (n int, err error) {
	return rawjson.Object(data, func(key, rest []byte) (int, error) {
		n, _, err := p.Field(key, rest, r)
		return n, err
	})
}

// Field reads the value at the start of rest as one top-level field of a body.
// For a field that has no bearing on the cache, it consumes nothing and known
// is false. Each input or messages adds to r.Input. A model or service_tier is
// taken only if r has none, so that a response's wins whichever comes first.
func (p *Parser) Field(key, rest []byte, r *prompt.Request) (n int, known bool, err error) {
	space := rawjson.Space(rest)
	rest = rest[space:]
	switch string(key) {
	case "input", "messages":
		n, err = p.input(key, rest, r)
	case "instructions":
		n, err = p.instructions(asInstructions, rest, r)
	case templateName:
		if rawjson.KindOf(rest) != rawjson.KindObject {
			return 0, false, nil // the text of a legacy completion, not a template
		}
		n, err = p.instructions(asTemplate, rest, r)
	case "tools", "functions":
		n, err = (&list{parser: p, request: r, field: key, array: rest}).readTools()
	case searchName:
		n, err = p.webSearch(rest, r)
	case "response_format":
		n, err = p.format(rest, r)
	case "text":
		n, err = p.textOptions(rest, r)
	default:
		n, known, err = p.option(key, rest, r)
		if !known {
			return 0, false, nil
		}
	}
	if err != nil {
		return 0, true, err
	}
	return space + n, true, nil
}

func (p *Parser) input(key, data []byte, r *prompt.Request) (n int, err error) {
	l := list{parser: p, request: r, field: key, array: data}
	if string(key) == "messages" || rawjson.KindOf(data) != rawjson.KindString {
		return l.readInput()
	}
	c, err := p.value(asItem, data)
	if err != nil {
		return 0, err
	}
	l.add(c)
	return c.size, nil
}

func (l *list) readInput() (n int, err error) {
	r := l.request
	if string(l.field) == "messages" && rawjson.KindOf(l.array) != rawjson.KindNull {
		r.Options.API = prompt.Chat
	}
	n, err = l.read()
	if err == nil && r.Options.API == prompt.Responses {
		dropCompacted(r)
	}
	return n, err
}

// optional is value for a field that may be null.
func (p *Parser) optional(at place, data []byte) (c *piece, n int, err error) {
	if kind := rawjson.KindOf(data); kind == rawjson.KindNull {
		n, err = rawjson.Skip(data)
		return &nothing, n, err
	}
	c, err = p.value(at, data)
	if err != nil {
		return &nothing, 0, err
	}
	return c, c.size, nil
}

var nothing piece

// instructions reads instructions or a stored template, which goes ahead of them.
func (p *Parser) instructions(at place, data []byte, r *prompt.Request) (n int, err error) {
	c, n, err := p.optional(at, data)
	if at == asTemplate {
		r.Instructions = joined(c.item(), blockNamed(r.Instructions, ""))
	} else {
		r.Instructions = joined(blockNamed(r.Instructions, templateName), c.item())
	}
	return n, err
}

// readTools recalls each tool on its own, since requests often differ by a few.
func (l *list) readTools() (n int, err error) {
	p, r := l.parser, l.request
	l.at = asTool
	n, err = l.read()
	tools := r.Input[l.first:]
	r.Input = r.Input[:l.first]
	if err != nil || len(tools) == 0 {
		return n, err
	}
	toolset, ok := p.toolsets.Get(l.all)
	if !ok {
		blocks := make([]prompt.Block, len(tools))
		for i, tool := range tools {
			blocks[i] = tool.Blocks[0]
		}
		toolset = prompt.NewItem(prompt.Toolset, blocks...)
		p.toolsets.Put(l.all, toolset, toolset.Weight())
	}
	r.Tools = joined(toolset, blockNamed(r.Tools, searchName))
	return n, nil
}

// webSearch reads Chat's spelling of a hosted tool, which follows the others.
func (p *Parser) webSearch(data []byte, r *prompt.Request) (n int, err error) {
	c, n, err := p.optional(asSearch, data)
	if blockNamed(r.Tools, searchName) == nil {
		r.Tools = joined(r.Tools, c.item())
	}
	return n, err
}

// blockNamed returns an item with only its last or first block, if that has the name, or nil.
func blockNamed(item *prompt.Item, name string) *prompt.Item {
	if item == nil {
		return nil
	}
	for _, i := range [...]int{len(item.Blocks) - 1, 0} {
		if item.Blocks[i].Name == name {
			return item.WithBlocks(item.Blocks[i])
		}
	}
	return nil
}

// joined returns an item with the blocks of both, either of which may be nil.
func joined(first, second *prompt.Item) *prompt.Item {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return first.WithBlocks(slices.Concat(first.Blocks, second.Blocks)...)
}

func (p *Parser) format(data []byte, r *prompt.Request) (n int, err error) {
	c, n, err := p.optional(asFormat, data)
	if c != &nothing {
		r.Schema, r.Options.JSONObject = c.item(), c.jsonObject
	}
	return n, err
}

func (p *Parser) textOptions(data []byte, r *prompt.Request) (n int, err error) {
	return rawjson.Object(data, func(key, rest []byte) (int, error) {
		switch string(key) {
		case "format":
			return p.format(rest, r)
		case "verbosity":
			return p.readSetting(rest, &r.Options.Verbosity, defaultVerbosity)
		}
		return 0, nil
	})
}
