package edit

import (
	"slices"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

// blockBytes is about the memory of a block and its item, without token hashes or text.
const blockBytes = 256

// derived remembers what an edit made of each item, since conversations send
// theirs again and again.
type derived[T any] struct{ cache *memo.Cache[derivation[T]] }

type derivation[T any] struct {
	from *prompt.Item
	made T
}

func newDerived[T any]() *derived[T] {
	const budget, limit = 2 << 20, 32 << 20
	return &derived[T]{memo.NewCache[derivation[T]](budget, limit)}
}

// of returns what derive makes of an item. how tells apart the ways to derive one.
func (m *derived[T]) of(item *prompt.Item, how prompt.Hash, derive func() T) T {
	key := uint64(item.ID.Then(item.Link).Then(how))
	// Items with one ID can differ in the sizes that logged usage gave them.
	if d, ok := m.cache.Get(key); ok && (d.from == item || slices.Equal(d.from.Blocks, item.Blocks)) {
		return d.made
	}
	weight, made := 0, derive()
	for i := range item.Blocks {
		weight += blockBytes + len(item.Blocks[i].TokenHashes) + 2*len(item.Blocks[i].Text)
	}
	m.cache.Put(key, derivation[T]{item, made}, weight)
	return made
}

// derive is [derived.of] in the memory of the step at work.
func (d *draft) derive(item *prompt.Item, how prompt.Hash, blocks func() []prompt.Block) *prompt.Item {
	if d.step.derived == nil {
		d.step.derived = newDerived[*prompt.Item]()
	}
	return d.step.derived.of(item, how, func() *prompt.Item { return item.WithBlocks(blocks()...) })
}

func placeHash(p prompt.Place) prompt.Hash { return prompt.Hash(p.Block)<<32 | prompt.Hash(p.Offset) }

// insertItem puts an item into r's input. Markers stay with their blocks.
func insertItem(r *prompt.Request, index int, item *prompt.Item) { replaceItems(r, index, index, item) }

// replaceItems puts other items in place of r.Input[from:to], whose markers go with them.
func replaceItems(r *prompt.Request, from, to int, others ...*prompt.Item) {
	r.Input = slices.Replace(r.Input, from, to, others...)
	r.Markers = slices.DeleteFunc(r.Markers, func(m prompt.Marker) bool { return from <= int(m.Item) && int(m.Item) < to })
	gain := len(others) - (to - from)
	for i := range r.Markers {
		if int(r.Markers[i].Item) >= to {
			r.Markers[i].Item += int32(gain)
		}
	}
	if from < r.Inherited {
		r.Inherited = max(from, r.Inherited+gain)
	}
}

// setInput gives r other items. Each marker stays with its item, or goes with it,
// except that one on the last item stays last.
func setInput(r *prompt.Request, items []*prompt.Item) {
	next, kept := len(items)-1, len(r.Markers) // they are moved from the last to the first
	for _, m := range slices.Backward(r.Markers) {
		marked, at := r.Input[m.Item], next
		for int(m.Item) < len(r.Input)-1 && at >= 0 && !standsFor(items[at], marked) {
			at--
		}
		if at >= 0 {
			next, kept, m.Item = at, kept-1, int32(at)
			r.Markers[kept] = m
		}
	}
	if r.Inherited > 0 {
		r.Inherited = max(0, r.Inherited+len(items)-len(r.Input))
	}
	r.Input, r.Markers = append(r.Input[:0], items...), slices.Delete(r.Markers, 0, kept)
	fitMarkers(r)
}

// standsFor reports whether two items are the same but for the order of their
// blocks, or answer the same call.
func standsFor(a, b *prompt.Item) bool {
	return a == b || a.Role == b.Role && (unorderedID(a) == unorderedID(b) || a.Role == prompt.Tool && a.Link != 0 && a.Link == b.Link)
}

// fitMarkers moves each marker that is past the end of its item to that end.
func fitMarkers(r *prompt.Request) {
	for i := range r.Markers {
		m := &r.Markers[i]
		m.Block = min(m.Block, r.EndOf(m.Item).Block)
	}
	r.Markers = slices.CompactFunc(r.Markers, sameBlock)
}

// leadingItems returns how many items of r's input are its leading developer block.
func leadingItems(r *prompt.Request) (n int) {
	for n < len(r.Input) && (r.Input[n].Role.Instructs() || r.Input[n].Role == prompt.Toolset) {
		n++
	}
	return n
}

func sameBlock(x, y prompt.Marker) bool { return x.Item == y.Item && x.Block == y.Block }

// shiftMarkers moves the markers on p's block, and on the rest of its item, by some blocks.
func shiftMarkers(markers []prompt.Marker, p prompt.Place, by int) {
	for i := range markers {
		if m := &markers[i]; m.Item == p.Item && m.Block >= p.Block {
			m.Block += int32(by)
		}
	}
}

// splitAt returns an item's blocks with one cut in two, so that p is the end of
// a block. It cuts by the token hashes, and so gives the same tokens with or without
// text. Blocks that begin alike give the same first half.
func (d *draft) splitAt(item *prompt.Item, p prompt.Place) []prompt.Block {
	blocks := slices.Clone(item.Blocks)
	if p.Offset == 0 {
		return blocks
	}
	head, tail := &blocks[p.Block], blocks[p.Block]
	cut := min(int(p.Offset)*prompt.TokenHashBytes, len(head.TokenHashes))
	head.ID, head.Tokens = head.Cut(int(p.Offset)).Then(prompt.Hash(p.Offset)), p.Offset
	head.TokenHashes, head.Traits = head.TokenHashes[:cut], head.Traits&^(prompt.JoinAdds|prompt.JoinSaves)
	if p.Offset >= tail.Tokens {
		head.Traits = tail.Traits
		return blocks
	}
	tail.ID, tail.Tokens, tail.TokenHashes = tail.ID.Then(prompt.Hash(p.Offset)), tail.Tokens-p.Offset, tail.TokenHashes[cut:]
	if tail.Text != "" {
		at := d.textEnd(item, head, tail.Text)
		head.Text, tail.Text = tail.Text[:at], tail.Text[at:]
	}
	return slices.Insert(blocks, int(p.Block)+1, tail)
}

// textEnd returns how many bytes of an item's text the first half of its block holds.
func (d *draft) textEnd(item *prompt.Item, head *prompt.Block, text string) int {
	// The ID of fewer tokens has under 64 bits, and that of a listed result is not of its Text.
	const leastTokens = 8 / prompt.TokenHashBytes
	if head.Tokens < leastTokens || item.Role == prompt.Tool {
		return tokens.End([]byte(text), int(head.Tokens))
	}
	end, known := d.headBytes.Get(uint64(head.ID))
	if !known {
		end = tokens.End([]byte(text), int(head.Tokens))
		d.headBytes.Put(uint64(head.ID), end, 0)
	}
	return min(end, len(text))
}

func textTokens(item *prompt.Item) (tokens int32) {
	for i := range item.Blocks {
		if item.Blocks[i].Kind == prompt.Text {
			tokens += item.Blocks[i].Tokens
		}
	}
	return tokens
}

// lacksText reports whether a text block has tokens but not the words, as in a redacted trace.
func lacksText(block *prompt.Block) bool {
	return block.Kind == prompt.Text && block.Text == "" && block.Tokens > 0
}
