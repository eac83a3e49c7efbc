package edit

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
)

// A piece is what a survey keeps of a block. It reads as a string of symbols:
// one for each token of its TokenHashes, and then its id.
type piece struct {
	frame  prompt.Hash // of the block's kind, and of the item if the block opens it
	id     prompt.Hash
	hashes string
}

func (p *piece) tokens() int32 { return int32(len(p.hashes) / prompt.TokenHashBytes) }

func (p *piece) symbol(offset int32) prompt.Hash {
	if offset == p.tokens() {
		return p.frame.Then(p.id)
	}
	at := int(offset) * prompt.TokenHashBytes
	return p.frame.Then(prompt.HashString(p.hashes[at : at+prompt.TokenHashBytes]))
}

// common returns the offset at which two pieces part, given that they agree
// before from. It is past the last token if they are the same block.
func (p *piece) common(q *piece, from int32) int32 {
	switch {
	case p.frame != q.frame:
		return from
	case p.id == q.id:
		return p.tokens() + 1
	}
	at := min(int(from)*prompt.TokenHashBytes, len(p.hashes), len(q.hashes))
	a, b := prompt.Block{TokenHashes: p.hashes[at:]}, prompt.Block{ID: 1, TokenHashes: q.hashes[at:]}
	return from + int32(a.SharedTokens(&b))
}

// A cursor reads a prompt symbol by symbol, in the order in which it is cached.
type cursor struct {
	// Place is the block at hand, and the tokens of it that have been read.
	prompt.Place
	piece piece
	done  bool

	request *prompt.Request
	late    bool // instructions follow the input, and are passed over (P2)

	// The latest result of hash, which the next call goes on from.
	hashed int
	sum    prompt.Hash
}

func newCursor(r *prompt.Request, model *catalog.Model) cursor {
	c := cursor{request: r, late: model != nil && model.Cache.LateInstructions}
	if r.Detail() != prompt.BlockHashes {
		c.Item = prompt.ItemTools
	}
	c.load()
	return c
}

func (c *cursor) nextBlock() {
	c.Block, c.Offset = c.Block+1, 0
	c.load()
}

// load moves on to the first block that exists, from the one that Place names.
func (c *cursor) load() {
	r := c.request
	if t := &r.Trace; r.Detail() == prompt.BlockHashes {
		c.done = int(c.Block) >= len(t.IDs)
		if !c.done {
			c.piece = piece{id: prompt.Hash(t.IDs[c.Block])}
		}
		return
	}
	for ; int(c.Item) < len(r.Input); c.Item, c.Block = c.Item+1, 0 {
		item := r.ItemAt(c.Item)
		if item == nil || int(c.Block) >= len(item.Blocks) || c.late && c.Item == prompt.ItemInstructions {
			continue
		}
		block := &item.Blocks[c.Block]
		c.piece = piece{frame: prompt.Hash(block.Kind) + 1, id: block.ID}
		if c.Block == 0 { // with the slot in the frame, a prefix has one prompt.Place in every request
			c.piece.frame += item.Name + prompt.Hash(item.Role+1)<<8 + prompt.Hash(min(c.Item, 0))<<16
		}
		if block.Kind == prompt.Span { // one id serves spans of many sizes
			c.piece.id = block.ID.Then(prompt.Hash(block.Tokens))
		} else {
			c.piece.hashes = block.TokenHashes
		}
		return
	}
	c.done = true
}

// hash stands for all that the cursor reads up to an item of the input.
func (c *cursor) hash(items int) prompt.Hash {
	r := c.request
	if c.hashed == 0 || c.hashed > items {
		c.hashed, c.sum = 0, 0
		for i := int32(prompt.ItemTools); i < 0; i++ {
			if item := r.ItemAt(i); item != nil && (i != prompt.ItemInstructions || !c.late) {
				c.sum += prompt.Hash(i).Then(item.ID)
			}
		}
	}
	sum := c.sum
	for i, item := range r.Input[c.hashed:items] {
		sum += prompt.Hash(c.hashed + i).Then(item.ID + prompt.Hash(item.Blocks[0].Tokens)) // spans differ only in size
	}
	c.hashed, c.sum = items, sum
	return sum
}

// read returns the end of what has been read, which must be something.
func (c *cursor) read() prompt.Place {
	switch r := c.request; {
	case c.Offset > 0:
		return c.Place
	case r.Detail() == prompt.BlockHashes:
		return prompt.Place{Block: c.Block - 1}
	}
	end, _ := c.Before(c.request)
	if c.late && end.Item == prompt.ItemInstructions {
		end, _ = prompt.Place{Item: end.Item}.Before(c.request)
	}
	return end
}
