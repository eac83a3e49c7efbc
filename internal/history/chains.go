package history

import (
	"slices"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
)

// maxChainItems bounds the history that one request inherits, well above what
// a context window holds. A longer one is treated as missing.
const maxChainItems = 1 << 15

// A turn is what one exchange added to a chain. Forks share their ancestors.
type turn struct {
	parent  *turn
	items   []*prompt.Item  // the request's own input, then its output
	markers []prompt.Marker // Item counts from the start of the chain
	// length and marked count the items and markers of the whole chain.
	length, marked int
	thread         prompt.Hash
	hollow         bool // the prompt is not known
}

// chains remembers responses for the requests that refer to them (P6). A nil
// *chains has none.
type chains struct {
	turns   *memo.Horizon[prompt.Hash, *turn]        // by name
	outputs *memo.Horizon[prompt.Hash, *prompt.Item] // by Link
}

func newChains() *chains {
	return &chains{
		turns:   memo.NewHorizon[prompt.Hash, *turn](responseHorizon),
		outputs: memo.NewHorizon[prompt.Hash, *prompt.Item](responseHorizon),
	}
}

// parentName returns the name of what r continues. Its id is empty if r
// continues nothing.
func parentName(r *prompt.Request) name {
	if r.Previous != "" {
		return name{responseName, r.Previous}
	}
	return name{storedName, r.ServerConversation}
}

func (c *chains) find(n name) *turn {
	if c == nil || n.id == "" {
		return nil
	}
	t, _ := c.turns.Get(n.hash())
	return t
}

// parent returns the turn that r continues, or nil, and keeps it for other forks.
func (c *chains) parent(r *prompt.Request) *turn {
	n := parentName(r)
	if c == nil || n.id == "" {
		return nil
	}
	t, _ := c.turns.Keep(r.Time, n.hash())
	return t
}

// inherit makes r a full resend, and reports whether its history is missing.
func (h *Resolver) inherit(r *prompt.Request, parent *turn) (missing bool) {
	from := parentName(r)
	switch {
	case from.id == "":
		return false
	case parent != nil && !parent.hollow && parent.length <= maxChainItems:
		parent.prependTo(r)
		if parent.length > 0 && r.Input[0].Blocks[0].Kind == prompt.Span {
			markLossy(r)
		}
		return false
	case parent == nil && from.kind == storedName && !h.sizes.hidesHistory(r):
		return false // a new server-side conversation
	}
	// The stand-in is named after what it stands for, so that forks share it.
	history := prompt.Block{ID: from.hash(), Kind: prompt.Span, Basis: prompt.Estimated}
	if from.kind == storedName {
		history.ID = history.ID.Then(prompt.Hash(r.Time))
	}
	if _, sized := h.sizes.tokens.Get(history.ID); !sized && !r.Response.Usage.Input.Known {
		r.LeftOut = "the response that it continues is not in the log, nor is its input token count"
		return true
	}
	(&turn{items: []*prompt.Item{prompt.NewItem(prompt.Setting, history)}, length: 1}).prependTo(r)
	markLossy(r)
	return true
}

func markLossy(r *prompt.Request) {
	if r.Grade == prompt.Exact {
		r.Grade, r.Lost = prompt.Lossy, "earlier turns"
	}
}

// prependTo puts the chain that ends with t ahead of r's input.
func (t *turn) prependTo(r *prompt.Request) {
	r.Inherited = t.length
	for i := range r.Markers {
		r.Markers[i].Item += int32(t.length)
	}
	r.Input, r.Markers = shifted(r.Input, t.length), shifted(r.Markers, t.marked)
	for ; t != nil; t = t.parent {
		copy(r.Input[t.length-len(t.items):], t.items)
		copy(r.Markers[t.marked-len(t.markers):], t.markers)
	}
}

// shifted returns s with room for n elements at its start.
func shifted[T any](s []T, n int) []T {
	longer := slices.Grow(s, n)[:n+len(s)]
	copy(longer[n:], s)
	return longer
}

func (c *chains) remember(r *prompt.Request) {
	if r.Options.API != prompt.Responses {
		return
	}
	for _, item := range r.Response.Output {
		if item.Link != 0 {
			c.outputs.Put(r.Time, item.Link, item)
		}
	}
	if r.Response.ID == "" && r.ServerConversation == "" {
		return
	}
	t := &turn{thread: r.Thread, hollow: r.LeftOut != "" || r.Grade == prompt.UsageOnly}
	if !t.hollow {
		t.fill(r, c.parent(r))
	}
	for _, n := range [...]name{{responseName, r.Response.ID}, {storedName, r.ServerConversation}} {
		if n.id != "" {
			c.turns.Put(r.Time, n.hash(), t)
		}
	}
}

// fill records r's exchange, linked to parent if that is what r inherited.
func (t *turn) fill(r *prompt.Request, parent *turn) {
	output := r.Response.Output
	if !hasReply(r) && !r.Options.Prewarm {
		output = estimatedOutput(r)
	}
	if i := slices.IndexFunc(output, isCompaction); i >= 0 {
		t.items, t.length = slices.Clone(output[i:]), len(output)-i
		return
	}
	input, markers := r.Input, r.Markers
	if parent != nil && !parent.hollow && parent.length == r.Inherited && parent.marked <= len(markers) {
		t.parent, input, markers = parent, input[parent.length:], markers[parent.marked:]
	}
	t.items, t.markers = slices.Concat(input, output), slices.Clone(markers)
	t.length, t.marked = len(r.Input)+len(output), len(r.Markers)
}

func isCompaction(item *prompt.Item) bool { return item.Blocks[0].Kind == prompt.Compaction }

// hasReply reports whether r holds its whole reply. Of a response that was not
// stored, the reader may have kept only the reasoning.
func hasReply(r *prompt.Request) bool {
	output := r.Response.Output
	return len(output) > 0 && (!r.NoStore || slices.ContainsFunc(output, func(item *prompt.Item) bool { return !isReasoning(item) }))
}

func isReasoning(item *prompt.Item) bool { return item.Blocks[0].Kind == prompt.Reasoning }

// estimatedOutput stands in for a reply of which r has the size, at most, and
// perhaps the reasoning.
func estimatedOutput(r *prompt.Request) []*prompt.Item {
	id := name{outputName, r.Response.ID}.hash().Then(r.Thread).Then(prompt.Hash(r.Time))
	usage := &r.Response.Usage
	output := slices.Clone(r.Response.Output)
	if len(output) == 0 && usage.Reasoning.N > 0 {
		output = append(output, prompt.NewItem(prompt.Assistant, prompt.Block{
			ID: id.Then(1), Kind: prompt.Reasoning, Basis: prompt.Logged, Tokens: usage.Reasoning.N,
		}))
	}
	return append(output, prompt.NewItem(prompt.Assistant, prompt.Block{
		ID: id, Kind: prompt.Text, Basis: prompt.Estimated, Tokens: max(0, usage.Output.N-usage.Reasoning.N),
	}))
}

// resolveReferences replaces each item_reference with the item that it names. One
// that names nothing known stays, as a block that cannot be counted.
func (c *chains) resolveReferences(r *prompt.Request) {
	if c == nil {
		return
	}
	for i, item := range r.Input {
		if item.IsReference() {
			if output, ok := c.outputs.Keep(r.Time, item.Blocks[0].Link); ok {
				r.Input[i] = output
			}
		}
	}
}
