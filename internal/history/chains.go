package history

import (
	"slices"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
)

// A turn is a response that a later request may continue. Forks share their ancestors.
type turn struct {
	conversation *conversation
	// input and markers are those of its request, complete and with their sizes.
	input   sequence[*prompt.Item]
	markers sequence[prompt.Marker]
	most    int // bounds the tokens of input
	output  []*prompt.Item
	unknown bool // the log does not have the prompt
}

func (t *turn) length() int { return t.input.length + len(t.output) }

// inheritedBy reports whether a completed request begins with t, which may be nil.
func (t *turn) inheritedBy(r *prompt.Request) bool {
	return t != nil && !t.unknown && t.length() == r.Inherited && t.markers.length <= len(r.Markers)
}

// chains remembers responses for the requests that refer to them (P6). A nil
// *chains has none.
type chains struct {
	turns   *memo.Horizon[prompt.Hash, *turn]        // by name
	outputs *memo.Horizon[prompt.Hash, *prompt.Item] // by Link
}

func newChains() *chains {
	return &chains{
		turns:   memo.NewHorizon[prompt.Hash, *turn](idHorizon),
		outputs: memo.NewHorizon[prompt.Hash, *prompt.Item](idHorizon),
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
	case parent != nil && parent.length() > maxItems:
		h.refuse(r)
		return false
	case parent != nil && !parent.unknown:
		parent.prependTo(r)
		if r.Inherited > 0 && r.Input[0].Blocks[0].Kind == prompt.Span {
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
	(&turn{output: []*prompt.Item{prompt.NewItem(prompt.Setting, history)}}).prependTo(r)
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
	r.Inherited = t.length()
	for i := range r.Markers {
		r.Markers[i].Item += int32(r.Inherited)
	}
	r.Input, r.Markers = shifted(r.Input, r.Inherited), shifted(r.Markers, t.markers.length)
	t.input.copyTo(r.Input)
	copy(r.Input[t.input.length:], t.output)
	t.markers.copyTo(r.Markers)
}

// shifted returns s with room for n elements at its start.
func shifted[T any](s []T, n int) []T {
	longer := slices.Grow(s, n)[:n+len(s)]
	copy(longer[n:], s)
	return longer
}

func (c *chains) remember(r *prompt.Request, in *conversation) {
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
	t := &turn{conversation: in, unknown: r.LeftOut != "" || r.Detail() != prompt.Messages}
	if !t.unknown {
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
	if hasReply(r) || r.Options.Prewarm {
		t.output = slices.Clone(r.Response.Output)
	} else {
		t.output = estimatedOutput(r)
	}
	if i := slices.IndexFunc(t.output, (*prompt.Item).IsCompaction); i >= 0 {
		t.output = t.output[i:]
		return
	}
	if parent.inheritedBy(r) {
		t.input, t.markers, t.most = parent.input, parent.markers, parent.most
	}
	added := r.Input[t.input.length:]
	for _, item := range added {
		t.most += item.MostTokens()
	}
	t.input, t.markers = t.input.extended(added), t.markers.extended(r.Markers[t.markers.length:])
}

// hasReply reports whether r holds its whole reply. Of a response that was not
// stored, the reader may have kept only the reasoning.
func hasReply(r *prompt.Request) bool {
	output := r.Response.Output
	return len(output) > 0 && (!r.NoStore || slices.ContainsFunc(output, func(item *prompt.Item) bool { return !item.IsReasoning() }))
}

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
