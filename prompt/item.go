package prompt

import "unsafe"

// Role says whose turn an item is. Redacted traces store these numbers: append only.
type Role uint8

// The roles of an item.
const (
	User Role = iota
	Developer
	System
	Assistant // messages, calls and reasoning
	Tool      // a tool's result
	Toolset   // the request's tools, or an additional_tools or tool-search item
	Setting   // the output schema, a configuration_update, a compaction, or an unknown item
)

// String returns the role's name.
func (r Role) String() string {
	return [...]string{"user", "developer", "system", "assistant", "tool", "tools", "setting"}[r]
}

// Instructs reports whether a message of this role can be part of the leading
// developer block.
func (r Role) Instructs() bool { return r == Developer || r == System }

// An Item is one element of a request's input or messages, or its tools, output
// schema or instructions. Requests share items, so an item is immutable once
// sealed: to change one, copy it and its blocks and seal the copy.
type Item struct {
	// ID is the hash of everything in the item that counts toward a match. Seal sets it.
	ID Hash
	// Link is the Link of the Call that a Tool item answers.
	Link Hash
	// Name is the hash of a Chat message's name, or 0.
	Name       Hash
	Blocks     []Block // at least one
	NameTokens int32
	Role       Role
}

// NewItem returns a sealed item.
func NewItem(role Role, blocks ...Block) *Item {
	return (&Item{Role: role, Blocks: blocks}).Seal()
}

// Seal sets the item's ID and returns the item.
func (it *Item) Seal() *Item {
	it.ID = it.header()
	for i := range it.Blocks {
		it.ID = it.ID.Then(it.Blocks[i].ID)
	}
	return it
}

// WithBlocks returns a sealed copy of the item that holds other blocks.
func (it *Item) WithBlocks(blocks ...Block) *Item {
	changed := *it
	changed.Blocks = blocks
	return changed.Seal()
}

// WithBlock is WithBlocks for one block, as most items have. It puts the two side by
// side, which spares an allocation and a wait for main memory.
func (it *Item) WithBlock(block Block) *Item {
	both := &struct {
		Item
		only [1]Block
	}{*it, [...]Block{block}}
	both.Blocks = both.only[:]
	return both.Seal()
}

// IsReference reports whether the item is an item_reference. Its block's Link is
// the Link of the item in an earlier reply that it stands for.
func (it *Item) IsReference() bool {
	return it.Role == Assistant && it.Blocks[0].Kind == Opaque && it.Blocks[0].Link != 0
}

// IsReasoning reports whether the item is a model's reasoning.
func (it *Item) IsReasoning() bool { return it.Blocks[0].Kind == Reasoning }

// IsCompaction reports whether the item stands for a history that it replaced.
func (it *Item) IsCompaction() bool { return it.Blocks[0].Kind == Compaction }

// MostTokens bounds the item's tokens under any model, framing included. Nil has none.
func (it *Item) MostTokens() (most int) {
	const mostFraming, mostImage = 256, 100_000
	if it == nil {
		return 0
	}
	for i := range it.Blocks {
		b := &it.Blocks[i]
		most += int(b.Tokens) + 2*int(b.NameTokens) + mostFraming
		switch b.Kind {
		case Image:
			most += mostImage
		case Reasoning:
			most += int(b.Bytes)
		default:
		}
	}
	return most
}

// Weight returns about how many bytes of memory the item keeps alive. Nil has none.
func (it *Item) Weight() int {
	if it == nil {
		return 0
	}
	weight := int(unsafe.Sizeof(*it))
	for i := range it.Blocks {
		b := &it.Blocks[i]
		weight += int(unsafe.Sizeof(*b)) + len(b.TokenHashes) + len(b.Text) + len(b.Name)
	}
	return weight
}

// header returns the hash of what renders ahead of the item's content.
func (it *Item) header() Hash {
	if it.Role == System { // it renders as a developer message (P3)
		return it.Name + Hash(Developer) + 1
	}
	return it.Name + Hash(it.Role) + 1
}
