package prompt

import "github.com/cachecast/cachecast/catalog"

// A framer gives the tokens that a model puts around a request's content. It
// must see items and blocks in prompt order, and what it adds to one depends
// only on those before it.
type framer struct {
	request *Request
	model   *catalog.Model
	family  *family
	dialect *dialect

	assistant int // extra for each assistant message
	framerState
}

// A framerState is what a framer has learned from the items so far.
type framerState struct {
	// unhoused says that a Chat request's tools or schema still need a message to
	// sit in: the first one if it instructs, else their own.
	unhoused bool
	batch    batch
}

const (
	messageHeader   = 3
	messageClosing  = 1
	reasoningHeader = 2
	commentaryExtra = 1 // the channel's name is a token longer than "final"
	forcedCall      = 7 // in the priming, besides the function's name
)

func newFramer(r *Request, model *catalog.Model) framer {
	family := familyOf(model.Framing)
	f := framer{request: r, model: model, family: family, dialect: &family.apis[r.Options.API]}
	f.assistant = family.assistant + f.schemaReply()
	f.unhoused = r.Options.API == Chat && (r.Tools != nil || r.Schema != nil)
	return f
}

// around returns the tokens before an item's first block and after its last.
func (f *framer) around(item *Item, index int32) (header, closing int) {
	switch index {
	case ItemTools:
		return f.toolsHeader(item), 0
	case ItemSchema:
		return f.schemaHeader(), 0
	}
	header, closing = f.aroundInput(item, int(index))
	if !f.unhoused {
		return header, closing
	}
	f.unhoused = false
	if item.Role.Instructs() {
		return header + f.heading(&item.Blocks[0]), closing + item.Blocks[len(item.Blocks)-1].join()
	}
	return header + messageHeader + messageClosing, closing
}

// heading returns the tokens that open a Chat message that takes in the tools or schema.
func (f *framer) heading(first *Block) int {
	if f.dialect.heading > 0 && first.Traits&OpeningSaves != 0 {
		return f.dialect.heading - 1
	}
	return f.dialect.heading
}

func (f *framer) aroundInput(item *Item, index int) (header, closing int) {
	first := &item.Blocks[0]
	switch {
	case item.Role == Tool:
		return f.resultHeader(item, index), messageClosing
	case first.Kind == Call:
		return 0, 0
	}
	f.batch = batch{}
	switch {
	case first.Kind == Span:
		return 0, 0
	case first.Kind == Update && first.Tokens == 0: // of the effort alone (P3)
		return 0, 0
	case first.Kind == Reasoning:
		return reasoningHeader, 0
	case item.Role == Toolset:
		header = addedToolsHeader
	case item.Role == Assistant:
		header = f.assistant
		if first.Traits&Commentary != 0 && f.family.assistant > 0 {
			header += commentaryExtra
		}
	}
	if item.Name != 0 {
		header += 1 + int(item.NameTokens)
	}
	return header + messageHeader, messageClosing
}

func (f *framer) toolsHeader(tools *Item) int {
	header := f.dialect.tools
	if f.request.Options.SerialCalls {
		header += f.dialect.serialTools
	}
	if f.family.titledTools && tools.Blocks[0].Traits&Undescribed != 0 {
		header-- // no comment opens the list
	}
	return header
}

func (f *framer) schemaHeader() int {
	if f.request.Tools != nil && f.family.showsChoice {
		return 1 // the blank line after the tools
	}
	return f.dialect.schema
}

// schemaReply returns the tokens that mark a reply as following the output schema.
func (f *framer) schemaReply() int {
	if f.request.Schema == nil || f.dialect.schemaReply == 0 {
		return 0
	}
	return f.dialect.schemaReply + int(f.request.Schema.Blocks[0].NameTokens)
}

// block returns the tokens before one of an item's blocks, and its own.
func (f *framer) block(item *Item, b int) (before, tokens int) {
	block := &item.Blocks[b]
	switch {
	case block.Kind == Text:
		return 0, int(block.Tokens)
	case block.Kind == Call:
		return f.callHeader(block), int(block.Tokens)
	case block.Basis == Logged:
		return 0, int(block.Tokens)
	default:
		return 0, f.size(block)
	}
}

// join returns the tokens that a block gains where it meets framing.
func (b *Block) join() int {
	switch {
	case b.Traits&JoinAdds != 0:
		return 1
	case b.Traits&JoinSaves != 0:
		return -1
	}
	return 0
}

// priming returns the tokens that end a prompt.
func (f *framer) priming() int {
	if f.endsInSpan() {
		return 0
	}
	if f.family.showsChoice {
		return f.family.priming + f.choice()
	}
	return f.family.priming
}

// endsInSpan reports whether the prompt's end is known only from logged usage.
func (f *framer) endsInSpan() bool {
	input := f.request.Input
	return len(input) > 0 && input[len(input)-1].Blocks[0].Kind == Span
}

// choice returns the tokens of the priming that tie the reply to a tool or schema.
func (f *framer) choice() int {
	tools, options := f.request.Tools, &f.request.Options
	if tools == nil {
		return f.schemaReply()
	}
	onlyTool := options.ToolChoice == ChooseRequired && options.API == Responses && len(tools.Blocks) == 1
	switch {
	case options.ToolChoice == ChooseNone:
		return 1
	case options.ToolChoice == ChooseNamed, onlyTool:
		// The first name stands in for the chosen one, which is not kept.
		return forcedCall + tools.Blocks[0].dottedName()
	}
	return 0
}

// whole returns the tokens of an item with all its framing.
func (f *framer) whole(item *Item, index int32) int {
	header, closing := f.around(item, index)
	total := header + closing
	for b := range item.Blocks {
		before, tokens := f.block(item, b)
		total += before + tokens
	}
	return total
}
