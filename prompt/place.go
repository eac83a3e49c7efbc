package prompt

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A Place is a point in a prompt: the end of a block, or some tokens into it.
type Place struct {
	// Item and Block name the block as a Boundary does. In a block-hash
	// trace, Item is 0.
	Item, Block int32
	Offset      int32 // tokens of the block before the place; 0 for the block's end
}

// Place returns the end of the boundary's block.
func (b *Boundary) Place() Place { return Place{Item: b.Item, Block: b.Block} }

// Place returns the end of the marked block.
func (m Marker) Place() Place { return Place{Item: m.Item, Block: m.Block} }

// Path names the place's block as r's body does, such as "input[0].content[1]".
// String content counts as one block. A chained request's body holds only its
// own items, so they are numbered from 0, and those that it inherits are
// "(earlier turns)[N]".
func (p Place) Path(r *Request) string {
	chat := r.Options.API == Chat
	switch {
	case r.Detail() == TokenCounts:
		return "prompt"
	case r.Detail() == BlockHashes:
		return fmt.Sprintf("hash_ids[%d]", p.Block)
	case p.Item == ItemTools:
		return fmt.Sprintf("tools[%d]", p.Block)
	case p.Item == ItemSchema && chat:
		return "response_format"
	case p.Item == ItemSchema:
		return "text.format"
	case p.Item == ItemInstructions:
		return "instructions"
	case int(p.Item) < r.Inherited:
		return fmt.Sprintf("(earlier turns)[%d]", p.Item)
	}
	list, item := "input", r.Input[p.Item]
	if chat {
		list = "messages"
	}
	path := fmt.Sprintf("%s[%d]", list, int(p.Item)-r.Inherited)
	switch kind := item.Blocks[p.Block].Kind; {
	case kind == Call && chat:
		first := slices.IndexFunc(item.Blocks, func(b Block) bool { return b.Kind == Call })
		return fmt.Sprintf("%s.tool_calls[%d]", path, int(p.Block)-first)
	case kind == Call:
		return path + ".arguments"
	case kind > Audio:
		return path
	case item.Role == Tool && !chat:
		return fmt.Sprintf("%s.output[%d]", path, p.Block)
	}
	return fmt.Sprintf("%s.content[%d]", path, p.Block)
}

// Compare orders places as they come in a prompt.
func (p Place) Compare(q Place) int {
	return cmp.Or(cmp.Compare(p.Item, q.Item), cmp.Compare(p.Block, q.Block),
		cmp.Compare(cmp.Or(p.Offset, math.MaxInt32), cmp.Or(q.Offset, math.MaxInt32)))
}

// In returns the block of r that holds the place.
func (p Place) In(r *Request) *Block { return &r.ItemAt(p.Item).Blocks[p.Block] }

// EndOf returns the end of one of r's items.
func (r *Request) EndOf(item int32) Place {
	return Place{Item: item, Block: int32(len(r.ItemAt(item).Blocks)) - 1}
}

// Before returns the end of the block before p's, if there is one.
func (p Place) Before(r *Request) (Place, bool) {
	if p.Block > 0 {
		return Place{Item: p.Item, Block: p.Block - 1}, true
	}
	for item := p.Item - 1; item >= ItemTools; item-- {
		if r.ItemAt(item) != nil {
			return r.EndOf(item), true
		}
	}
	return p, false
}

// Position returns the tokens before p in r's layout. In a block that does not
// render, they are those before the block.
func (p Place) Position(r *Request, l *Layout) int {
	position := 0
	for i := range l.Ends {
		end := &l.Ends[i]
		switch order := cmp.Or(cmp.Compare(end.Item, p.Item), cmp.Compare(end.Block, p.Block)); {
		case order > 0:
			return position
		case order == 0 && p.Offset > 0:
			return max(position, int(end.Position-p.In(r).Tokens+p.Offset))
		}
		position = int(end.Position)
	}
	return position
}

// Markable reports whether a marker can stand at p, once its block is split there.
func (p Place) Markable(r *Request) bool {
	if p.Item < 0 {
		return false
	}
	// The Responses API takes an assistant's words as output_text, which has no marker.
	role, block := r.Input[p.Item].Role, p.In(r)
	speaks := role == User || role == Tool || role.Instructs() || role == Assistant && r.Options.API == Chat
	return speaks && block.Markable() && block.Kind != Span && (p.Offset == 0 || block.Kind == Text)
}
