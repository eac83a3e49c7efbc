// Package history completes each request from the requests before it. It
// rebuilds chains, sizes what a body cannot count, groups requests into
// conversations, and models the prompts of a log that has only usage.
//
// It sees requests in time order, ahead of what-if edits and the engine. Its
// results depend on that order alone, and it forgets only by the log's time.
// docs/logs.md describes the rules.
package history

import (
	"fmt"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// How long a thing is remembered after its last use, at least.
const (
	contentHorizon = 24 * time.Hour      // a prompt; no cache entry is promised a longer life
	idHorizon      = 30 * 24 * time.Hour // what has an id; the API stores a response as long
)

// Past these limits a log is refused.
const (
	// maxRemembered bounds the conversations, the requests with text and the stored
	// responses within the horizons, each of which takes some hundreds of bytes.
	maxRemembered = 16_000_000
	// maxItems bounds the history that one request inherits, since each turn copies it.
	maxItems = 1 << 16
)

// Options say what a Resolver knows before the first request.
type Options struct {
	Catalog *catalog.Catalog
	// Chains says that the traffic refers to earlier responses. If it is false,
	// no response is remembered.
	Chains bool
	// SharedPrefixes is what the conversations of a usage-only log have in common.
	SharedPrefixes SharedPrefixes
}

// A Resolver completes one pass over a log. It is not safe for concurrent use.
type Resolver struct {
	chains   *chains // nil unless Options.Chains
	sizes    *sizes
	threads  *threads
	growth   *growth
	resends  *resends
	sampling sampling
	findings Findings

	// current is the conversation of the request last completed, if it has ids.
	current *conversation
	limit   int // maxRemembered, but for tests
	err     error
}

// New returns a Resolver that has seen no request.
func New(o Options) *Resolver {
	models := &models{catalog: o.Catalog}
	h := &Resolver{threads: newThreads(), growth: newGrowth(models, o.SharedPrefixes), resends: newResends(), limit: maxRemembered}
	if o.Chains {
		h.chains, h.sizes = newChains(), newSizes(models, idHorizon)
	} else {
		h.sizes = newSizes(models, contentHorizon)
	}
	return h
}

// Prefetch readies the resolver for the requests that it will be given next, which
// makes a log with very many conversations quicker. It changes no result.
func (h *Resolver) Prefetch(requests []prompt.Request) { h.threads.prefetch(requests) }

// Resolve completes r in place and remembers its response. It keeps none of r's
// slices.
func (h *Resolver) Resolve(r *prompt.Request) {
	h.Complete(r)
	h.Remember(r)
}

// Err returns an error once the log is past a limit. Nothing is forgotten early,
// so the caller should stop before memory runs out.
func (h *Resolver) Err() error {
	remembered := max(h.threads.named.Len(), h.threads.traced.Len(), h.resends.requests.len())
	if h.chains != nil {
		remembered = max(remembered, h.chains.turns.Len())
	}
	if remembered <= h.limit {
		return h.err
	}
	return fmt.Errorf("the log has over %s conversations or responses that a later request could continue; "+
		"export a share of whole conversations, and give that share as --sample-rate", units.Count(h.limit))
}

// refuse leaves out a request whose history is too long, and makes that an error.
func (h *Resolver) refuse(r *prompt.Request) {
	r.LeftOut = fmt.Sprintf("its conversation has over %s items, which is more than can be replayed", units.Count(maxItems))
	if h.err == nil {
		h.err = fmt.Errorf("%s: %s; check that its id is not shared by unrelated requests", r.Source, r.LeftOut)
	}
}

// Complete puts ahead of r's input what it inherits, and sets its sizes, InputCorrection,
// Thread and FirstTurn, or else LeftOut. Requests must come in time order.
func (h *Resolver) Complete(r *prompt.Request) {
	h.current = nil
	switch {
	case failed(r) || r.LeftOut != "":
		h.threads.peek(r, h.chains.find(parentName(r)))
	case r.Detail() == prompt.BlockHashes:
		h.threads.assignTrace(r)
	case r.Detail() == prompt.TokenCounts:
		h.completeUsage(r)
	default:
		h.completeText(r)
	}
}

// Remember records the response to a request that Complete has seen, so that
// later requests can continue from it. Other requests may be completed between
// the two calls.
func (h *Resolver) Remember(r *prompt.Request) {
	if failed(r) {
		return
	}
	h.sizes.learnReasoning(r, r.Time)
	if h.chains == nil {
		return
	}
	in := h.current
	if in == nil || in.thread != r.Thread {
		in = &conversation{thread: r.Thread}
	}
	h.chains.remember(r, in)
}

// Preview takes the sizes of reasoning items from the response to a request that
// is yet to be completed. A log that is not quite in order can resend an item
// ahead of the line that made it. now is the time of the next request to complete.
func (h *Resolver) Preview(r *prompt.Request, now ttl.Time) {
	if !failed(r) {
		h.sizes.learnReasoning(r, now)
	}
}

// Knows reports whether a previous_response_id names a remembered response.
func (h *Resolver) Knows(responseID string) bool {
	return h.chains.find(name{responseName, responseID}) != nil
}

// Forget drops a remembered response. Those that continue it keep their history.
func (h *Resolver) Forget(responseID string) {
	if h.chains != nil {
		h.chains.turns.Delete(name{responseName, responseID}.hash())
	}
}

func (h *Resolver) completeUsage(r *prompt.Request) {
	h.current = h.threads.assignLogged(r, h.chains.parent(r))
	named := h.current != nil
	if !named {
		h.threads.open(r)
		if h.chains != nil && r.Response.ID != "" {
			h.current = &conversation{thread: r.Thread}
		}
	}
	if !r.Response.Usage.Input.Known {
		r.LeftOut = "the log has neither the prompt nor its token count"
		return
	}
	h.growth.model(r, h.current)
	if len(r.Input) > maxItems {
		h.refuse(r)
	}
	h.findings.UsageOnly++
	if !named {
		h.findings.Ungrouped++
	}
}

func (h *Resolver) completeText(r *prompt.Request) {
	parent := h.chains.parent(r)
	h.chains.resolveReferences(r)
	missing := h.inherit(r, parent)
	h.current = h.threads.assignLogged(r, parent)
	if missing {
		h.countOrphan(r, parent)
	} else {
		h.assignResent(r, parent)
	}
	if r.LeftOut == "" {
		h.sizes.fit(r, parent) // after its thread is known, so that only its new items are counted
	}
}

// countOrphan counts a request that names a history which is not in the log.
func (h *Resolver) countOrphan(r *prompt.Request, parent *turn) {
	h.findings.MissingAncestors++
	if r.LeftOut != "" {
		h.findings.AncestorsLeftOut++
	}
	if r.Conversation != "" && !r.FirstTurn && parent == nil {
		h.sampling.add(2) // the response that it names came after a logged turn
	}
}

// assignResent finds the request that r continues, and gives r its thread if it has none.
func (h *Resolver) assignResent(r *prompt.Request, parent *turn) {
	thread, turns, found := h.resends.claim(r)
	switch {
	case h.current != nil:
	case found:
		r.Thread, r.FirstTurn = thread, false
	default:
		h.threads.open(r)
	}
	if parent != nil {
		turns = 1
	}
	if !r.FirstTurn {
		h.sampling.add(turns)
	}
	h.resends.record(r, h.current != nil)
}

// failed reports whether the API refused r, so that it left nothing behind.
func failed(r *prompt.Request) bool {
	return r.Failure != "" || r.Invalid != "" && !r.Response.Succeeded
}

// models finds requests' models. Logs hold long runs of one name.
type models struct {
	catalog *catalog.Catalog
	name    string
	model   *catalog.Model
}

// of returns the model that r was sent to, or nil if it is unknown.
func (m *models) of(r *prompt.Request) *catalog.Model {
	if r.Options.Model != m.name {
		m.name = r.Options.Model
		m.model, _ = m.catalog.Find(m.name)
	}
	return m.model
}
