package history

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
)

// spanBudget is the memory for the spans that conversations share, in bytes.
const spanBudget = 2 << 20

// The ids of spans. Where a prompt parts from all before it, its span has an id
// of its own. That sets it apart, so later spans need differ only in size.
const (
	sharedSpanID prompt.Hash = iota + 1
	laterSpanID
)

// A grown is the modelled prompt of a conversation's latest request.
type grown struct {
	items  []*prompt.Item
	tokens int32
	// reply is that request's output, of which at most reasoning is reasoning.
	reply, reasoning int32
	// turnItems and turnTokens measure the prompt at the last user turn that can
	// be seen, and turnReasoning bounds the reasoning that has entered it since.
	turnItems                 int
	turnTokens, turnReasoning int32
}

// growth models each conversation of a usage-only log as a growing prefix.
type growth struct {
	models   *models
	shared   SharedPrefixes
	spans    *memo.Cache[*prompt.Item]
	branches prompt.Hash // counts the spans with an id of their own
}

func newGrowth(m *models, shared SharedPrefixes) *growth {
	return &growth{models: m, shared: shared, spans: memo.NewCache[*prompt.Item](spanBudget, spanBudget)}
}

// model gives r a prompt of its logged size, which continues that of its
// conversation. That is nil if no other request can be in it.
func (g *growth) model(r *prompt.Request, c *conversation) {
	r.Tools, r.Schema, r.Instructions, r.Markers, r.InputCorrection = nil, nil, nil, r.Markers[:0], 0
	if c == nil {
		p := grown{items: r.Input[:0]}
		g.extend(&p, r)
		r.Input = p.items
		return
	}
	if c.prompt.items == nil {
		c.prompt.items = c.room[:0]
	}
	g.extend(&c.prompt, r)
	r.Input = append(r.Input[:0], c.prompt.items...)
}

// extend makes p as long as r's logged input.
func (g *growth) extend(p *grown, r *prompt.Request) {
	model, usage := g.models.of(r), &r.Response.Usage
	tokens := usage.Input.N
	restarts := tokens < p.tokens || len(p.items) == 0
	// Inside a tool loop a prompt gains at least the reply before it.
	newTurn := restarts || tokens < p.tokens+p.reply
	switch {
	case p.droppedReasoning(tokens, model):
		p.items, p.tokens = p.items[:p.turnItems], p.turnTokens
	case restarts:
		p.items, p.tokens = p.items[:0], 0
		// A prompt that is shorter than the shared prefix cannot begin with it.
		if shared := g.shared.of(model); shared > 0 && shared <= tokens {
			p.items, p.tokens = append(p.items, g.span(prompt.Developer, sharedSpanID, shared)), shared
		}
	}
	switch {
	case tokens == p.tokens && len(p.items) > 0:
	case restarts || len(p.items) == 1 && p.items[0].Role != prompt.User:
		g.branches++
		p.items = append(p.items, newSpan(prompt.User, r.Thread.Then(g.branches), tokens-p.tokens))
	default:
		p.items = append(p.items, g.span(prompt.User, laterSpanID, tokens-p.tokens))
	}
	p.tokens, p.turnReasoning = tokens, min(p.turnReasoning+p.reasoning, tokens)
	if newTurn {
		p.turnItems, p.turnTokens, p.turnReasoning = len(p.items), tokens, 0
	}
	p.reply, p.reasoning = usage.Output.N, usage.Output.N
	if usage.Reasoning.Known {
		p.reasoning = usage.Reasoning.N
	}
}

// droppedReasoning reports whether p can have shrunk to this size by losing the
// reasoning of its last turn, as it does at a user message before gpt-5.6. The
// prompt then still begins as it did at the start of that turn.
func (p *grown) droppedReasoning(tokens int32, model *catalog.Model) bool {
	drops := model != nil && !model.Cache.KeepsReasoning && model.Framing != catalog.FramingGPT4o
	return drops && tokens < p.tokens && tokens >= max(p.turnTokens, p.tokens-p.turnReasoning)
}

// span is newSpan for an item that many conversations hold.
func (g *growth) span(role prompt.Role, id prompt.Hash, tokens int32) *prompt.Item {
	key := uint64(id.Then(prompt.Hash(tokens)))
	item, ok := g.spans.Get(key)
	if !ok {
		item = newSpan(role, id, tokens)
		g.spans.Put(key, item, item.Weight())
	}
	return item
}

func newSpan(role prompt.Role, id prompt.Hash, tokens int32) *prompt.Item {
	return (&prompt.Item{Role: role}).WithBlock(prompt.Block{ID: id, Kind: prompt.Span, Basis: prompt.Logged, Tokens: tokens})
}
