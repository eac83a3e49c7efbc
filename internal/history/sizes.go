package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const (
	// A count is taken to be off by at most slackTokens plus one part in slackShare.
	slackTokens = 32
	slackShare  = 20
	// maxShrunk bounds the blocks that one shortfall shrinks, since each costs a count.
	maxShrunk = 16
	// reasoningStep is the precision of some models' reasoning_tokens.
	reasoningStep = 64
	// The memory for resized copies of items, in bytes.
	copyBudget, copyLimit = 1 << 20, 16 << 20
)

// A size is what a block that cannot be counted is taken to hold. A block keeps
// its first size, because a position depends on the prefix alone.
type size struct {
	tokens int32
	logged bool // otherwise the block's own estimate stands
}

// sizes reconciles our count of a request with the logged one.
type sizes struct {
	models *models
	tokens *memo.Horizon[prompt.Hash, size] // by the block's ID
	copies *memo.Cache[resized]
	layout prompt.Layout
	fresh  []prompt.Place // the current request's uncounted blocks that have no size yet
}

// resized is a copy of an item with logged sizes.
type resized struct{ from, to *prompt.Item }

func newSizes(m *models, span time.Duration) *sizes {
	return &sizes{
		models: m,
		tokens: memo.NewHorizon[prompt.Hash, size](span),
		copies: memo.NewCache[resized](copyBudget, copyLimit),
	}
}

// learnReasoning shares a response's reasoning_tokens among its reasoning items.
func (s *sizes) learnReasoning(r *prompt.Request, now ttl.Time) {
	total := r.Response.Usage.Reasoning
	if !total.Known {
		return
	}
	if total.N%reasoningStep == 0 && roundsReasoning(s.models.of(r)) {
		total.N += reasoningStep / 2
	}
	var count int32
	for _, item := range r.Response.Output {
		if item.IsReasoning() {
			count++
		}
	}
	for _, item := range r.Response.Output {
		if block := &item.Blocks[0]; block.Kind == prompt.Reasoning {
			share := total.N / count
			total.N, count = total.N-share, count-1
			s.settle(now, block.ID, size{share, true})
			s.settle(now, block.Link, size{share, true}) // the ID of an item resent by its id alone
			s.settle(now, reencrypted(block), size{share, true})
		}
	}
}

// reencrypted returns what all encryptions of a reasoning block share. A stream
// gives the item twice, encrypted afresh (observed), and either may be resent.
func reencrypted(block *prompt.Block) prompt.Hash { return block.Link.Then(prompt.Hash(block.Bytes)) }

// known returns the size that a block has been given, if any.
func (s *sizes) known(now ttl.Time, block *prompt.Block) (size, bool) {
	known, ok := s.tokens.Keep(now, block.ID)
	if !ok && block.Kind == prompt.Reasoning {
		return s.tokens.Keep(now, reencrypted(block))
	}
	return known, ok
}

// roundsReasoning reports whether a model rounds its reasoning_tokens down to a
// multiple of reasoningStep (observed).
func roundsReasoning(m *catalog.Model) bool {
	return m != nil && (m.Framing == catalog.FramingGPT5 || m.Framing == catalog.FramingOSeries)
}

// fit gives r's uncounted blocks their sizes and sets its InputCorrection. What
// it inherits from its parent's input has them already.
func (s *sizes) fit(r *prompt.Request, parent *turn) {
	var sized, most int
	if parent.inheritedBy(r) {
		sized, most = parent.input.length, parent.most
	}
	most += s.applyKnown(r, sized)
	switch {
	case r.Response.Usage.Input.Known:
		s.reconcile(r)
	case most > prompt.MaxTokens && s.count(r) > prompt.MaxTokens:
		r.LeftOut = fmt.Sprintf("its prompt has over %d tokens", prompt.MaxTokens)
		return
	}
	for _, p := range s.fresh {
		// A hosted tool waits for a request whose count can size it.
		if block := p.In(r); block.Kind != prompt.HostedTool || !ranHostedTool(r) {
			s.settle(r.Time, block.ID, size{})
		}
	}
}

// settle gives a block its size, unless it has one.
func (s *sizes) settle(now ttl.Time, id prompt.Hash, first size) {
	if _, ok := s.tokens.Get(id); !ok {
		s.tokens.Put(now, id, first)
	}
}

// applyKnown gives blocks the sizes that they had before, lists the others in
// s.fresh, and returns an upper bound on their tokens. It skips some items of the input.
func (s *sizes) applyKnown(r *prompt.Request, skip int) (most int) {
	s.fresh = s.fresh[:0]
	for i := int32(prompt.ItemTools); i < 0; i++ {
		if r.ItemAt(i) != nil {
			most += s.applyToItem(r, i)
		}
	}
	for i := skip; i < len(r.Input); i++ {
		most += s.applyToItem(r, int32(i))
	}
	return most
}

func (s *sizes) applyToItem(r *prompt.Request, index int32) (most int) {
	item := r.ItemAt(index)
	for b := range item.Blocks {
		if item.Blocks[b].Basis != prompt.Estimated {
			continue
		}
		known, ok := s.known(r.Time, &item.Blocks[b])
		if !ok {
			s.fresh = append(s.fresh, prompt.Place{Item: index, Block: int32(b)})
		} else if known.logged {
			s.resize(r, prompt.Place{Item: index, Block: int32(b)}, known.tokens)
		}
	}
	return r.ItemAt(index).MostTokens()
}

// reconcile makes r's count equal the logged one. New uncounted blocks take up
// the difference as far as they can, and the rest is InputCorrection.
func (s *sizes) reconcile(r *prompt.Request) {
	logged := int(r.Response.Usage.Input.N)
	missing := logged - s.count(r)
	for _, p := range s.candidates(r) {
		if _, ok := s.tokens.Get(p.In(r).ID); ok {
			continue // a repeat of a block that was just sized
		}
		if missing == 0 || missing > 0 && p.In(r).Kind != prompt.Span && ranHostedTool(r) {
			break
		}
		missing = s.absorb(r, p.In(r).ID)
		if missing >= 0 {
			break
		}
	}
	// A count made for an unknown model says little of another's, unless the log
	// dropped part of the prompt.
	if s.models.of(r) != nil || r.Grade == prompt.Lossy && missing > 0 {
		r.InputCorrection = missing
	}
}

// ranHostedTool reports whether the reply went on after a call that OpenAI runs.
// The logged input then includes results, such as web pages, that are in no prompt.
func ranHostedTool(r *prompt.Request) bool {
	output := r.Response.Output
	for i := 1; i < len(output); i++ {
		if output[i-1].Blocks[0].Kind == prompt.Opaque && output[i].Blocks[0].Kind != prompt.Opaque {
			return true
		}
	}
	return false
}

// candidates returns the fresh blocks that may take up a difference, in order:
// missing history, then those that render. It needs r's layout.
func (s *sizes) candidates(r *prompt.Request) []prompt.Place {
	var places []prompt.Place
	for _, p := range s.fresh {
		_, renders := slices.BinarySearchFunc(s.layout.Ends, p.Item, func(end prompt.Boundary, item int32) int {
			return int(end.Item - item)
		})
		switch {
		case p.In(r).Kind == prompt.Span:
			places = slices.Insert(places, 0, p)
		case renders:
			places = append(places, p)
		}
	}
	return places[:min(len(places), maxShrunk)]
}

// absorb resizes a block, wherever it occurs in r, to meet the logged count, and
// returns the difference that is left.
func (s *sizes) absorb(r *prompt.Request, id prompt.Hash) int {
	logged := int(r.Response.Usage.Input.N)
	var repeats []prompt.Place
	for _, other := range s.fresh {
		if other.In(r).ID == id {
			repeats = append(repeats, other)
		}
	}
	// An estimate may depend on the model, so measure the room around the block.
	for _, other := range repeats {
		s.resize(r, other, 0)
	}
	tokens := int32(max(0, logged-s.count(r)) / len(repeats))
	for _, other := range repeats {
		s.resize(r, other, tokens)
	}
	s.tokens.Put(r.Time, id, size{tokens, true})
	return logged - s.count(r)
}

// resize puts in r a copy of an item with one block's size taken from the log.
func (s *sizes) resize(r *prompt.Request, p prompt.Place, tokens int32) {
	item := r.ItemAt(p.Item)
	key := uint64(item.ID.Then(item.Link).Then(prompt.Hash(p.Block)<<32 | prompt.Hash(tokens)))
	c, ok := s.copies.Get(key)
	if !ok || c.from != item && (c.from.Link != item.Link || !slices.Equal(c.from.Blocks, item.Blocks)) {
		c = resized{item, item.WithBlocks(slices.Clone(item.Blocks)...)}
		c.to.Blocks[p.Block].Tokens, c.to.Blocks[p.Block].Basis = tokens, prompt.Logged
		s.copies.Put(key, c, 2*item.Weight())
	}
	r.SetItem(p.Item, c.to)
}

// hidesHistory reports whether r's logged count is more than its body explains.
func (s *sizes) hidesHistory(r *prompt.Request) bool {
	logged := r.Response.Usage.Input
	if !logged.Known || r.Grade != prompt.Exact {
		return false
	}
	s.applyKnown(r, 0)
	count := s.count(r)
	return len(s.fresh) == 0 && int(logged.N) > count+slackTokens+count/slackShare
}

// count returns r's tokens, without InputCorrection, under the logged model. An unknown
// model is counted as the newest are.
func (s *sizes) count(r *prompt.Request) int {
	model := catalog.Model{Framing: catalog.FramingGPT51, Cache: catalog.Cache{KeepsReasoning: true}}
	if logged := s.models.of(r); logged != nil {
		model = *logged
		model.Cache.Interval = 0 // the grid is not needed
	}
	r.InputCorrection = 0
	s.layout.Render(r, &model, 0)
	return s.layout.Tokens
}
