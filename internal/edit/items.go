package edit

import (
	"slices"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

// blockBytes is about the memory of a block and its item, without trail or text.
const blockBytes = 256

// derived remembers what an edit made of each item, since conversations send
// theirs again and again.
type derived[T any] struct{ cache *memo.Cache[derivation[T]] }

type derivation[T any] struct {
	from *prompt.Item
	made T
}

func newDerived[T any]() derived[T] {
	const budget, limit = 2 << 20, 32 << 20
	return derived[T]{memo.NewCache[derivation[T]](budget, limit)}
}

// of returns what derive makes of an item. how tells apart the ways to derive one.
func (m derived[T]) of(item *prompt.Item, how prompt.Hash, derive func() T) T {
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

func placeHash(p prompt.Place) prompt.Hash { return prompt.Hash(p.Block)<<32 | prompt.Hash(p.Offset) }

// setItem replaces the item that index names, as in a prompt.Boundary.
func setItem(r *prompt.Request, index int32, item *prompt.Item) {
	switch index {
	case prompt.ItemTools:
		r.Tools = item
	case prompt.ItemSchema:
		r.Schema = item
	case prompt.ItemInstructions:
		r.Instructions = item
	default:
		r.Input[index] = item
	}
}

// insertItem puts an item into r's input. Markers stay with their blocks.
func insertItem(r *prompt.Request, index int, item *prompt.Item) {
	r.Input = slices.Insert(r.Input, index, item)
	for i := range r.Markers {
		if int(r.Markers[i].Item) >= index {
			r.Markers[i].Item++
		}
	}
	if index < r.Inherited {
		r.Inherited++
	}
}

// deleteItem takes an item out of r's input, with its markers.
func deleteItem(r *prompt.Request, index int) {
	r.Input = slices.Delete(r.Input, index, index+1)
	r.Markers = slices.DeleteFunc(r.Markers, func(m prompt.Marker) bool { return int(m.Item) == index })
	for i := range r.Markers {
		if int(r.Markers[i].Item) > index {
			r.Markers[i].Item--
		}
	}
	if index < r.Inherited {
		r.Inherited--
	}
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
// a block. It cuts by the trail, and so gives the same tokens with or without
// text. Blocks that begin alike give the same first half.
func splitAt(item *prompt.Item, p prompt.Place) []prompt.Block {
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
		ends := tokens.Ends([]byte(tail.Text))
		at := ends[min(int(p.Offset), len(ends))-1]
		head.Text, tail.Text = tail.Text[:at], tail.Text[at:]
	}
	return slices.Insert(blocks, int(p.Block)+1, tail)
}
