package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/prompt"
)

const (
	// duplicateWindow is how many calls' spans apart two spans of one call may lie.
	// Exporters write at most a few thousand spans at a time.
	duplicateWindow = 4096
	// maxCompared bounds the spans that are kept under one key, and so the work
	// for a trace with very many calls alike.
	maxCompared = 32
	// maxLayers bounds the spans of one call.
	maxLayers = 8
)

// A deduplicator counts a call once where a framework and the SDK under it each made
// a span of it. It holds calls back for a window, and is the sequence of both spans and Langfuse.
type deduplicator struct {
	inOrder
	newDecoder func(*deduplicator) Decoder
	held       []*heldSpan // oldest first
	byKey      map[prompt.Hash][]*heldSpan
}

func newDeduplicator(newDecoder func(*deduplicator) Decoder) *deduplicator {
	return &deduplicator{newDecoder: newDecoder, byKey: map[prompt.Hash][]*heldSpan{}}
}

type heldSpan struct {
	spanPlace
	keys []prompt.Hash
	own  *heldCall
}

// call returns the call that s describes, as far as is known.
func (s *heldSpan) call() *heldCall {
	for s.own.into != nil {
		s.own = s.own.into
	}
	return s.own
}

// A heldCall is a call and the distinct spans that describe it. It is emitted
// when the first of them leaves the window.
type heldCall struct {
	request *prompt.Request
	spans   []*heldSpan
	emitted bool
	into    *heldCall // the call that this one was merged into
}

func (p *deduplicator) NewDecoder() Decoder { return p.newDecoder(p) }

func (p *deduplicator) EndLog(out *Sink) {
	for len(p.held) > 0 {
		p.release(out)
	}
}

// add takes the call that a span describes, from any decoder.
func (p *deduplicator) add(out *Sink, r *prompt.Request, place spanPlace) {
	s := &heldSpan{spanPlace: place, keys: duplicateKeys(r, place)}
	s.own = &heldCall{request: r.Clone(), spans: []*heldSpan{s}}
	out.later(func(out *Sink) { p.hold(out, s) })
}

func (p *deduplicator) hold(out *Sink, s *heldSpan) {
	for _, key := range s.keys {
		others := p.byKey[key]
		for _, other := range slices.Backward(others) {
			if sameCall(other, s) {
				other.call().merge(s.call())
				out.Skip("spans that repeat a call")
			}
		}
		p.byKey[key] = append(others[max(0, len(others)+1-maxCompared):], s)
	}
	p.held = append(p.held, s)
	if len(p.held) > duplicateWindow {
		p.release(out)
	}
}

// duplicateKeys returns hashes of which two spans of one call share at least one.
func duplicateKeys(r *prompt.Request, place spanPlace) []prompt.Hash {
	keys := make([]prompt.Hash, 0, 4)
	trace := prompt.HashString(place.trace)
	for _, id := range [...]string{place.id, place.parent} {
		if id != "" {
			keys = append(keys, trace.Then(prompt.HashString(id)))
		}
	}
	if r.Response.ID != "" {
		keys = append(keys, prompt.HashString(r.Response.ID))
	}
	if usage := &r.Response.Usage; usage.Input.Known {
		keys = append(keys, trace.Then(prompt.Hash(usage.Input.N)).Then(prompt.Hash(usage.Output.N)))
	}
	return keys
}

// release forgets the oldest span, and emits its call unless another span did.
func (p *deduplicator) release(out *Sink) {
	s := p.held[0]
	p.held[0], p.held = nil, p.held[1:]
	for _, key := range s.keys {
		if others := p.byKey[key]; len(others) == 1 && others[0] == s {
			delete(p.byKey, key)
		} else if len(others) > 0 && others[0] == s {
			p.byKey[key] = others[1:]
		}
	}
	if c := s.call(); !c.emitted {
		// With an id, a call that is exported again beyond the window counts once too.
		c.emitted = true
		if c.request.Response.ID == "" && s.id != "" {
			c.request.Response.ID = s.trace + "/" + s.id
		}
		out.Emit(c.request)
	}
}

// sameCall reports whether two spans, so far of different calls, describe one.
func sameCall(a, b *heldSpan) bool {
	c, d := a.call(), b.call()
	if c == d || c.emitted && d.emitted {
		return false
	}
	if a.is(b) {
		return true
	}
	x, y := c.request, d.request
	u, v := &x.Response.Usage, &y.Response.Usage
	switch {
	case x.Time > max(y.Time, y.End) || y.Time > max(x.Time, x.End),
		(x.Failure == "") != (y.Failure == ""),
		u.Input.Known && v.Input.Known && u.Input != v.Input,
		u.Output.Known && v.Output.Known && u.Output != v.Output,
		len(c.spans)+len(d.spans) > maxLayers || c.sharesLayer(d):
		return false
	case x.Response.ID != "" && x.Response.ID == y.Response.ID:
		return true
	case isResponseID(x.Response.ID) && isResponseID(y.Response.ID):
		return false
	}
	return a.trace == b.trace && (a.nests(b) || a.scope != b.scope && u.Input.Known && v.Input.Known)
}

// isResponseID tells OpenAI's ids from those that frameworks make up.
func isResponseID(id string) bool {
	return strings.HasPrefix(id, "resp_") || strings.HasPrefix(id, "chatcmpl-")
}

func (s *heldSpan) is(other *heldSpan) bool {
	return s.id != "" && s.id == other.id && s.trace == other.trace
}

func (s *heldSpan) nests(other *heldSpan) bool {
	return s.id != "" && s.id == other.parent || other.id != "" && other.id == s.parent
}

// sharesLayer reports whether one piece of code made a span of each call. It
// makes one for a call, so these are two, however much alike.
func (c *heldCall) sharesLayer(other *heldCall) bool {
	for _, a := range c.spans {
		for _, b := range other.spans {
			if a.scope == b.scope && (a.name == b.name || a.parent == b.parent) && !a.nests(b) {
				return true
			}
		}
	}
	return false
}

// merge makes other part of c. The version with the most text stands, or else
// the one nearest to the API, and the other fills its gaps.
func (c *heldCall) merge(other *heldCall) {
	best, rest := c.request, other.request
	if cmp.Or(cmp.Compare(rest.Grade, best.Grade), cmp.Compare(best.Time, rest.Time), cmp.Compare(rest.End, best.End)) < 0 {
		best, rest = rest, best
	}
	fillUsage(&best.Response.Usage, rest.Response.Usage)
	best.Response.ID = cmp.Or(best.Response.ID, rest.Response.ID)
	best.Options.Model = cmp.Or(best.Options.Model, rest.Options.Model)
	// The trace stands in for a conversation only where no span names one.
	unnamed := []string{"", c.spans[0].trace}
	if slices.Contains(unnamed, best.Conversation) && !slices.Contains(unnamed, rest.Conversation) {
		best.Conversation = rest.Conversation
	}
	for _, label := range rest.Labels {
		best.SetLabel(label.Name, cmp.Or(best.Label(label.Name), label.Value))
	}
	c.request, c.emitted = best, c.emitted || other.emitted
	for _, s := range other.spans {
		if !slices.ContainsFunc(c.spans, s.is) {
			c.spans = append(c.spans, s)
		}
	}
	*other = heldCall{into: c}
}
