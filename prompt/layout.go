package prompt

import (
	"math"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/ttl"
)

// The values of Boundary.Item for what is not in Request.Input, in prompt order.
const (
	ItemTools        = -3
	ItemSchema       = -2
	ItemInstructions = -1
)

// A Boundary is a place in a rendered prompt where a cached prefix could end.
type Boundary struct {
	Key      Hash  // of the seed, the hidden settings and everything before here
	Position int32 // visible tokens before here (P1)
	// Item and Block name the block that ends here or holds this place. Item is
	// an index into Request.Input, or ItemTools, ItemSchema or ItemInstructions.
	Item, Block int32
	Eligible    bool    // an eligible message end (L1)
	Leading     bool    // the end of the leading developer block
	Marked      bool    // an explicit breakpoint
	TTL         ttl.TTL // the marker's own, if any
}

// appendBoundary fills the new boundary in place. Copying one that was just
// built stalls the processor, for longer than hashing takes.
func appendBoundary(list []Boundary, key Hash, position int, item, block int32) []Boundary {
	list = append(list, Boundary{})
	b := &list[len(list)-1]
	b.Key, b.Position, b.Item, b.Block = key, int32(position), item, block
	return list
}

// A Layout is a request rendered under one model. Render reuses its memory.
type Layout struct {
	// Tokens is the whole input, InputCorrection included.
	Tokens int
	// Logged and Estimated are the parts of Tokens that were not counted.
	Logged, Estimated int
	// Late is the part of Tokens in instructions that follow the input (P2).
	Late int
	// Head is the hash of the first catalog.GroupPrefix visible tokens (R1).
	Head Hash
	// Ends holds the end of every block that renders, in order. In a
	// block-hash trace the last may end a partial block.
	Ends []Boundary
	// Grid holds the boundaries that need no breakpoint, from the minimum on:
	// an older model's (O1) or a block-hash trace's (O4).
	Grid []Boundary
	// OnCut, if set, is told of each call that Render makes to a block's Cut.
	OnCut func(block *Block, n int)

	chain    Hash // of everything visible so far
	settings Hash // of the hidden settings, which are in every key but not in Head
	position int
	nextCut  int // the next position that needs a hash: Head's, then Grid's
	interval int // between Grid's boundaries; 0 if the model has none
	hidden   int
	gridKey  Hash // of the latest boundary in Grid
	grid     []Boundary
}

// ItemAt returns the item that a Boundary's Item field names.
func (r *Request) ItemAt(index int32) *Item {
	switch index {
	case ItemTools:
		return r.Tools
	case ItemSchema:
		return r.Schema
	case ItemInstructions:
		return r.Instructions
	}
	return r.Input[index]
}

// Render lays r out under a model. Every key starts from seed, which the engine
// sets to the hash of the scope.
func (l *Layout) Render(r *Request, model *catalog.Model, seed Hash) {
	*l = Layout{OnCut: l.OnCut, Ends: l.Ends[:0], grid: l.grid[:0]}
	if r.Trace.BlockTokens > 0 {
		l.renderTrace(&r.Trace, seed)
		return
	}
	l.chain, l.settings = seed, r.Hidden(model)
	l.nextCut, l.interval, l.hidden = catalog.GroupPrefix, model.Cache.Interval, model.Cache.Hidden
	f := newFramer(r, model)
	l.renderItems(r, model, &f)

	// The reply's priming opens an assistant message, as the next turn will.
	l.chain = l.chain.Then((&Item{Role: Assistant}).header())
	l.skip(f.priming(), int32(len(r.Input))-1, 0)
	if l.position < catalog.GroupPrefix {
		l.Head = l.chain
	}
	l.Grid = l.grid
	l.Estimated += f.unseen()
	l.Tokens = l.position + l.Late + f.unseen()
	l.applyCorrection(r.InputCorrection)
}

func (l *Layout) renderItems(r *Request, model *catalog.Model, f *framer) {
	if r.Tools != nil {
		l.renderItem(r.Tools, ItemTools, f)
	}
	if r.Schema != nil {
		l.renderItem(r.Schema, ItemSchema, f)
	}
	leading := -1 // index in Ends of the leading developer block's end so far
	if r.Instructions != nil && model.Cache.LateInstructions {
		l.Late = f.whole(r.Instructions, ItemInstructions)
	} else if r.Instructions != nil {
		l.renderItem(r.Instructions, ItemInstructions, f)
		leading = len(l.Ends) - 1
	}
	inLeading, markers, keepFrom := true, r.Markers, firstKeptReasoning(r, model)
	for i, item := range r.Input {
		if i < keepFrom && item.Blocks[0].Kind == Reasoning {
			continue
		}
		first := len(l.Ends)
		l.renderItem(item, int32(i), f)
		for ; len(markers) > 0 && int(markers[0].Item) <= i; markers = markers[1:] {
			if m := markers[0]; int(m.Item) == i {
				end := &l.Ends[first+int(m.Block)]
				end.Marked, end.TTL = true, m.TTL
			}
		}
		last := len(l.Ends) - 1
		switch {
		case inLeading && item.Role.Instructs():
			leading = last
		case item.Role == Toolset: // not a message, so the leading run goes on
		default:
			inLeading = false
			lastResult := item.Role == Tool && (i+1 == len(r.Input) || r.Input[i+1].Role != Tool)
			l.Ends[last].Eligible = item.Role == User || lastResult
		}
	}
	if leading >= 0 {
		l.Ends[leading].Eligible, l.Ends[leading].Leading = true, true
		// What a usage-only log's conversations share is known to be cached.
		l.Ends[leading].Marked = l.Ends[leading].Marked || r.Grade == UsageOnly
	}
}

// firstKeptReasoning returns the index in Input from which reasoning renders.
func firstKeptReasoning(r *Request, model *catalog.Model) int {
	context := r.Options.ReasoningContext
	if context == "all_turns" || model.Cache.KeepsReasoning && context != "current_turn" {
		return 0
	}
	i := len(r.Input) - 1
	for i > 0 && r.Input[i].Role != User {
		i--
	}
	return i
}

func (l *Layout) renderItem(item *Item, index int32, f *framer) {
	header, closing := f.around(item, index)
	l.chain = l.chain.Then(item.header())
	l.skip(header, index, 0)
	for b := range item.Blocks {
		block := &item.Blocks[b]
		before, tokens := f.block(item, b)
		l.skip(before, index, int32(b))
		for start := l.position; l.nextCut <= start+tokens; {
			if l.OnCut != nil {
				l.OnCut(block, l.nextCut-start)
			}
			l.cut(l.chain.Then(block.Cut(l.nextCut-start)), index, int32(b))
		}
		l.position += tokens
		// The position is part of the key, so equal keys mean equal lengths.
		l.chain = l.chain.Then(block.ID + Hash(l.position))
		l.Ends = appendBoundary(l.Ends, l.chain^l.settings, min(l.position, MaxTokens), index, int32(b))
		switch block.Basis {
		case Counted:
		case Logged:
			l.Logged += tokens
		case Estimated:
			l.Estimated += tokens
		}
	}
	l.skip(closing, index, int32(len(item.Blocks)-1))
}

// skip passes over framing tokens.
func (l *Layout) skip(tokens int, item, block int32) {
	l.position += tokens
	for l.nextCut <= l.position {
		l.cut(l.chain, item, block)
	}
}

// cut records the hash of the prefix that ends at nextCut, and moves nextCut on.
func (l *Layout) cut(prefix Hash, item, block int32) {
	const never = math.MaxInt
	if l.nextCut > catalog.GroupPrefix {
		l.gridKey = l.gridKey.Then(prefix)
		l.grid = appendBoundary(l.grid, l.gridKey, l.nextCut, item, block)
		if l.nextCut += l.interval; l.nextCut > MaxTokens {
			l.nextCut = never
		}
		return
	}
	l.Head, l.gridKey, l.nextCut = prefix, prefix^l.settings, never
	if l.interval > 0 {
		steps := (catalog.MinimumPrefix + l.hidden + l.interval - 1) / l.interval
		l.nextCut = steps*l.interval - l.hidden
	}
}

// applyCorrection corrects the total to the logged one. A surplus is an uncached
// tail; after a shortfall, no boundary lies past the total.
func (l *Layout) applyCorrection(surplus int) {
	l.Tokens = max(0, l.Tokens+surplus)
	if surplus >= 0 {
		l.Logged += surplus
		return
	}
	l.Late = min(l.Late, l.Tokens)
	l.Estimated = max(0, l.Estimated+surplus)
	l.Logged = min(l.Logged, l.Tokens-l.Estimated)
	limit := int32(min(l.Tokens-l.Late, MaxTokens))
	for i := len(l.Ends) - 1; i >= 0 && l.Ends[i].Position > limit; i-- {
		l.Ends[i].Position = limit
	}
	for len(l.Grid) > 0 && l.Grid[len(l.Grid)-1].Position > limit {
		l.Grid = l.Grid[:len(l.Grid)-1]
	}
}

func (l *Layout) renderTrace(t *Trace, key Hash) {
	l.Tokens, l.Logged, l.Head = t.Tokens, t.Tokens, key
	blocks := min(len(t.IDs), (t.Tokens+t.BlockTokens-1)/t.BlockTokens)
	if blocks == 0 {
		return
	}
	ends := l.Ends
	for i, id := range t.IDs[:blocks] {
		key = key.Then(Hash(id))
		ends = appendBoundary(ends, key, (i+1)*t.BlockTokens, 0, int32(i))
	}
	ends[blocks-1].Position = int32(min(blocks*t.BlockTokens, t.Tokens))
	l.Ends, l.Head = ends, ends[0].Key
	first, full := (catalog.MinimumPrefix-1)/t.BlockTokens, min(blocks, t.Tokens/t.BlockTokens)
	l.Grid = ends[min(first, full):full]
}

// Hidden returns the hash of everything that changes the prefix from its start
// (P4). The tools and the schema also render, but a change anywhere in them
// loses even the tokens ahead of it.
func (r *Request) Hidden(model *catalog.Model) Hash {
	o := &r.Options
	var flags Hash
	for _, set := range [...]bool{o.SerialCalls, o.JSONObject, o.Pro} {
		if flags <<= 1; set {
			flags++
		}
	}
	hidden := HashString(o.EffortOn(model)).Then(HashString(o.Verbosity)).Then(flags)
	for _, item := range [...]*Item{r.Tools, r.Schema} {
		if item != nil {
			hidden = hidden.Then(item.ID)
		}
	}
	return hidden
}
