package prompt

import (
	"math"
	"slices"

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

// A Layout is a request rendered under one model. Render reuses its memory, and
// what it rendered for the conversation's previous turn: treat the slices as read-only.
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
	// Flagged holds the index in Ends of each that is Marked or Leading, in order.
	Flagged []int
	// OnCut, if set, is told of each call that Render makes to a block's Cut.
	OnCut func(block *Block, n int)

	cursor
	settings Hash // of the hidden settings, which are in every key but not in Head
	interval int  // between Grid's boundaries; 0 if the model has none
	hidden   int

	scratch rendering // of the latest request that is not kept in turns
	turns   turns
}

// A cursor says how far rendering has come.
type cursor struct {
	chain    Hash // of everything visible so far
	gridKey  Hash // of the latest boundary in Grid
	position int
	nextCut  int // the next position that needs a hash: Head's, then Grid's

	item        int  // the index in Input of the next item
	leading     int  // the index in Ends of the leading developer block's end so far, or -1
	pastLeading bool // the leading developer block is over
}

// noCut is the nextCut of a prompt that needs no more.
const noCut = math.MaxInt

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

// SetItem replaces the item that a Boundary's Item field names.
func (r *Request) SetItem(index int32, item *Item) {
	switch index {
	case ItemTools:
		r.Tools = item
	case ItemSchema:
		r.Schema = item
	case ItemInstructions:
		r.Instructions = item
	default:
		r.Input[index] = item
	}
}

// Render lays r out under a model. Every key starts from seed, which the engine
// sets to the hash of the scope.
func (l *Layout) Render(r *Request, model *catalog.Model, seed Hash) {
	l.Logged, l.Estimated, l.Late, l.Flagged = 0, 0, 0, l.Flagged[:0]
	if r.Detail() == BlockHashes {
		l.renderTrace(&r.Trace, seed)
		return
	}
	l.settings, l.interval, l.hidden = r.Hidden(model), model.Cache.Interval, model.Cache.Hidden
	f, keepFrom := newFramer(r, model), firstKeptReasoning(r, model)
	out, stable := &l.scratch, 0
	if t := l.turns.of(r); t != nil {
		out, stable = &t.rendering, t.advance(r, newSetup(r, model, seed, l.settings), keepFrom)
	}
	if out.saved.item > 0 {
		l.resume(out, &f)
	} else {
		l.start(out, &f, seed)
	}
	if stable > l.item {
		l.renderInput(&f, stable, keepFrom)
		l.save(out, &f)
	}
	l.renderInput(&f, len(r.Input), keepFrom)

	// The reply's priming opens an assistant message, as the next turn will.
	l.chain = l.chain.Then((&Item{Role: Assistant}).header())
	l.skip(f.priming(), int32(len(r.Input))-1, 0)
	if l.position < catalog.GroupPrefix {
		l.Head = l.chain
	}
	out.ends, out.grid = l.Ends, l.Grid
	l.Estimated += f.unseen()
	l.Tokens = l.position + l.Late + f.unseen()
	l.flag(r, out)
	l.applyCorrection(r.InputCorrection, out)
}

// start renders what comes before the input.
func (l *Layout) start(out *rendering, f *framer, seed Hash) {
	l.Ends, l.Grid, out.undo = out.ends[:0], out.grid[:0], out.undo[:0]
	l.cursor = cursor{chain: seed, nextCut: catalog.GroupPrefix, leading: -1}
	r := f.request
	if r.Tools != nil {
		l.renderItem(r.Tools, ItemTools, f)
	}
	if r.Schema != nil {
		l.renderItem(r.Schema, ItemSchema, f)
	}
	if r.Instructions != nil && f.model.Cache.LateInstructions {
		l.Late = f.whole(r.Instructions, ItemInstructions)
	} else if r.Instructions != nil {
		l.renderItem(r.Instructions, ItemInstructions, f)
		l.leading = len(l.Ends) - 1
	}
}

// renderInput renders the items of the input up to an index.
func (l *Layout) renderInput(f *framer, upTo, keepFrom int) {
	input := f.request.Input
	for i := l.item; i < upTo; i++ {
		item := input[i]
		if i < keepFrom && item.IsReasoning() {
			continue
		}
		l.renderItem(item, int32(i), f)
		last := len(l.Ends) - 1
		switch {
		case !l.pastLeading && item.Role.Instructs():
			l.leading = last
		case item.Role == Toolset: // not a message, so the leading run goes on
		default:
			l.pastLeading = true
			lastResult := item.Role == Tool && (i+1 == len(input) || input[i+1].Role != Tool)
			l.Ends[last].Eligible = item.Role == User || lastResult
		}
	}
	l.item = upTo
}

// flag sets the flags of the request's markers and of its leading developer block.
func (l *Layout) flag(r *Request, out *rendering) {
	for _, m := range r.Markers {
		first, found := slices.BinarySearchFunc(l.Ends, m.Item, func(b Boundary, item int32) int { return int(b.Item - item) })
		if found {
			end := out.change(first + int(m.Block))
			end.Marked, end.TTL = true, m.TTL
			l.Flagged = append(l.Flagged, first+int(m.Block))
		}
	}
	if l.leading < 0 {
		return
	}
	end := out.change(l.leading)
	end.Eligible, end.Leading = true, true
	// What a usage-only log's conversations share is known to be cached.
	end.Marked = end.Marked || r.Detail() == TokenCounts
	if at, found := slices.BinarySearch(l.Flagged, l.leading); !found {
		l.Flagged = slices.Insert(l.Flagged, at, l.leading)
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
			if block.Kind == Span {
				l.repeatCut(start + tokens)
			}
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
	if l.nextCut > catalog.GroupPrefix {
		l.gridKey = l.gridKey.Then(prefix)
		l.Grid = appendBoundary(l.Grid, l.gridKey, l.nextCut, item, block)
		l.moveCut(l.nextCut + l.interval)
		return
	}
	l.Head, l.gridKey, l.nextCut = prefix, prefix^l.settings, noCut
	if l.interval > 0 {
		steps := (catalog.MinimumPrefix + l.hidden + l.interval - 1) / l.interval
		l.nextCut = steps*l.interval - l.hidden
	}
}

// repeatCut adds the boundaries of Grid that follow its latest, up to a position in
// the same span. A span has no text, and may hold thousands, so their keys just count on.
func (l *Layout) repeatCut(upTo int) {
	if len(l.Grid) == 0 {
		return
	}
	upTo = min(upTo, MaxTokens)
	if l.nextCut > upTo {
		return
	}
	count, have := int(uint32(upTo-l.nextCut)/uint32(l.interval))+1, len(l.Grid)
	l.Grid = slices.Grow(l.Grid, count)[:have+count]
	latest, added, interval := l.Grid[have-1], l.Grid[have:], int32(l.interval)
	key, position, step := latest.Key, latest.Position, latest.Key|1
	for i := range added {
		key, position = key+step, position+interval
		b := &added[i] // its flags are clear, as nothing in a grid ever has one
		b.Key, b.Position, b.Item, b.Block = key, position, latest.Item, latest.Block
	}
	l.gridKey = key
	l.moveCut(int(position + interval))
}

func (l *Layout) moveCut(position int) {
	l.nextCut = position
	if position > MaxTokens {
		l.nextCut = noCut
	}
}

// applyCorrection corrects the total to the logged one. What it adds is an
// uncached tail; after a shortfall, no boundary lies past the total.
func (l *Layout) applyCorrection(tokens int, out *rendering) {
	l.Tokens = max(0, l.Tokens+tokens)
	if tokens >= 0 {
		l.Logged += tokens
		return
	}
	l.Late = min(l.Late, l.Tokens)
	l.Estimated = max(0, l.Estimated+tokens)
	l.Logged = min(l.Logged, l.Tokens-l.Estimated)
	limit := int32(min(l.Tokens-l.Late, MaxTokens))
	for i := len(l.Ends) - 1; i >= 0 && l.Ends[i].Position > limit; i-- {
		out.change(i).Position = limit
	}
	for len(l.Grid) > 0 && l.Grid[len(l.Grid)-1].Position > limit {
		l.Grid = l.Grid[:len(l.Grid)-1]
	}
}

func (l *Layout) renderTrace(t *Trace, key Hash) {
	l.Tokens, l.Logged, l.Head, l.Ends, l.Grid = t.Tokens, t.Tokens, key, nil, nil
	blocks := min(len(t.IDs), t.BlockAt(t.Tokens+t.BlockTokens-1))
	if blocks == 0 {
		return
	}
	ends, position, size := slices.Grow(l.scratch.ends[:0], blocks)[:blocks], int32(0), int32(t.BlockTokens)
	for i, id := range t.IDs[:blocks] {
		key, position = key.thenBlock(id), position+size
		ends[i] = Boundary{Key: key, Position: position, Block: int32(i)}
	}
	ends[blocks-1].Position = int32(min(blocks*t.BlockTokens, t.Tokens))
	l.scratch.ends, l.Ends, l.Head = ends, ends, ends[0].Key
	first, full := t.BlockAt(catalog.MinimumPrefix-1), t.FullBlocks()
	l.Grid = ends[min(first, full):full]
}

// Hidden returns the hash of everything that changes the prefix from its start
// (P4). The tools and the schema also render, but a change anywhere in them
// loses even the tokens ahead of it.
func (r *Request) Hidden(model *catalog.Model) Hash {
	o := &r.Options
	var flags Hash
	for _, set := range [...]bool{o.SerialCalls, o.JSONObject, o.Pro} {
		flags <<= 1
		if set {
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
