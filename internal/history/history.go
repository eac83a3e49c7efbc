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
	horizon         = 24 * time.Hour // no cache entry lives longer
	responseHorizon = 30 * horizon   // as long as the API stores a response
)

// maxRemembered bounds the conversations, the requests with text and the stored responses
// within those horizons, each of which takes some hundreds of bytes.
const maxRemembered = 16_000_000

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
	limit    int // maxRemembered, but for tests
}

// New returns a Resolver that has seen no request.
func New(o Options) *Resolver {
	models := &models{catalog: o.Catalog}
	h := &Resolver{
		sizes:   newSizes(models),
		threads: newThreads(),
		growth:  newGrowth(models, o.SharedPrefixes),
		resends: newResends(),
		limit:   maxRemembered,
	}
	if o.Chains {
		h.chains = newChains()
	}
	return h
}

// Resolve completes r in place and remembers its response. It keeps none of r's
// slices.
func (h *Resolver) Resolve(r *prompt.Request) {
	h.Complete(r)
	h.Remember(r)
}

// Err returns an error once there is too much to remember. Nothing is forgotten
// early, so the caller should stop before memory runs out.
func (h *Resolver) Err() error {
	remembered := max(h.threads.named.Len(), h.threads.traced.Len(), h.resends.requests.Len())
	if h.chains != nil {
		remembered = max(remembered, h.chains.turns.Len())
	}
	if remembered <= h.limit {
		return nil
	}
	return fmt.Errorf("the log has over %s conversations or responses that a later request could continue; "+
		"export a share of whole conversations, and give that share as --sample-rate", units.Count(h.limit))
}

// Complete puts ahead of r's input what it inherits, and sets its sizes, InputCorrection,
// Thread and FirstTurn, or else LeftOut. Requests must come in time order.
func (h *Resolver) Complete(r *prompt.Request) {
	switch {
	case failed(r) || r.LeftOut != "":
		h.threads.peek(r, h.chains.find(parentName(r)))
	case r.Trace.BlockTokens > 0:
		h.threads.assignTrace(r)
	case r.Grade == prompt.UsageOnly:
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
	if h.chains != nil {
		h.chains.remember(r)
	}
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
	named := h.threads.assignLogged(r, h.chains.parent(r))
	if !named {
		h.threads.open(r)
	}
	if !r.Response.Usage.Input.Known {
		r.LeftOut = "the log has neither the prompt nor its token count"
		return
	}
	h.growth.model(r, named || h.chains != nil && r.Response.ID != "")
	h.findings.UsageOnly++
	if !named {
		h.findings.Ungrouped++
	}
}

func (h *Resolver) completeText(r *prompt.Request) {
	parent := h.chains.parent(r)
	h.chains.resolveReferences(r)
	missing := h.inherit(r, parent)
	if r.LeftOut == "" {
		h.sizes.fit(r)
	}
	named := h.threads.assignLogged(r, parent)
	if missing {
		h.findings.MissingAncestors++
		if r.LeftOut != "" {
			h.findings.AncestorsLeftOut++
		}
		if !named {
			h.threads.open(r)
		}
		if r.Conversation != "" && !r.FirstTurn && parent == nil {
			h.sampling.add(2) // the response that it names came after a logged turn
		}
		return
	}
	thread, turns, found := h.resends.claim(r)
	switch {
	case named:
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
	h.resends.record(r, named)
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
