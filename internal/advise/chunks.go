package advise

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// A chunk is a stretch of a prompt whose tokens share one history in the floor.
// Prompts that could share any of it have the same key, and those that share all
// of it have the same end too.
type chunk struct {
	key, end prompt.Hash
	tokens   int32
	// clipped says that the logged input count ends before the chunk does, so
	// that a request can write it for less than its length.
	clipped bool
}

// A text's chunks grow from the least to the most, since texts that part mostly
// do so at once.
const leastChunk, mostChunk = 4, 64

// A chunker cuts the part of a prompt that could be cached into chunks.
type chunker struct {
	chunks []chunk
	layout prompt.Layout

	position, limit int32 // tokens cut so far, and those that can be
	key             prompt.Hash
}

// split returns chunks that are valid until the next call. It skips the first few blocks.
func (c *chunker) split(r *prompt.Request, res *sim.Result, ideal bool, skip int) []chunk {
	c.chunks, c.position, c.limit = c.chunks[:0], 0, int32(res.Layout.Tokens-res.Layout.Late)
	switch {
	case r.Detail() == prompt.BlockHashes, !ideal && !res.Model.Cache.Breakpoints:
		for _, b := range res.Plan.Boundaries { // no setting can move them
			c.whole(b.Key, b.Position)
		}
	case ideal:
		c.blocks(r, res, 0, skip)
	case c.limit >= catalog.MinimumPrefix:
		c.blocks(r, res, catalog.MinimumPrefix, skip)
	}
	return c.chunks
}

// blocks cuts a prompt that could have a marker anywhere in a text. What comes
// before the minimum is cached together or not at all, so it is one chunk.
func (c *chunker) blocks(r *prompt.Request, res *sim.Result, minimum int32, skip int) {
	ends := res.Layout.Ends
	if r.InputCorrection < 0 { // the shortfall moved the last ends
		counted := *r
		counted.InputCorrection = 0
		c.layout.Render(&counted, res.Model, res.Scope)
		ends = c.layout.Ends
	}
	c.key = res.Scope.Then(r.Hidden(res.Model))
	if skip > 0 {
		c.key, c.position = ends[skip-1].Key, ends[skip-1].Position
	}
	for i := skip; i < len(ends); i++ {
		end, before := &ends[i], c.key
		if end.Position < minimum {
			c.key = end.Key
			continue
		}
		block := &r.ItemAt(end.Item).Blocks[end.Block]
		start, offset := end.Position-block.Tokens, int32(0)
		if c.position == 0 && minimum > 0 {
			offset = max(0, minimum-start)
			if offset > 0 {
				c.key = cut(before, block, offset)
			}
			c.whole(c.key.Then(0), minimum)
		}
		if block.Kind != prompt.Text || block.TokenHashes == "" {
			c.whole(end.Key, end.Position)
			continue
		}
		for offset = nextCut(offset); offset < block.Tokens; offset = nextCut(offset) {
			c.text(cut(before, block, offset), start+offset)
		}
		c.text(end.Key, end.Position)
	}
}

// cut returns the hash of a prompt up to some tokens into a block.
func cut(before prompt.Hash, block *prompt.Block, offset int32) prompt.Hash {
	return before.Then(block.Cut(int(offset))).Then(prompt.Hash(offset))
}

func nextCut(offset int32) int32 {
	for next := int32(leastChunk); next < mostChunk; next *= leastChunk {
		if offset < next {
			return next
		}
	}
	return offset - offset%mostChunk + mostChunk
}

// whole adds a chunk that no boundary can fall inside.
func (c *chunker) whole(end prompt.Hash, position int32) { c.add(end, end, position) }

// text adds a chunk that another prompt could share the start of.
func (c *chunker) text(end prompt.Hash, position int32) { c.add(c.key.Then(1), end, position) }

func (c *chunker) add(key, end prompt.Hash, position int32) {
	clipped := position > c.limit
	position = max(c.position, min(position, c.limit))
	c.chunks = append(c.chunks, chunk{key, end, position - c.position, clipped})
	c.key, c.position = end, position
}
