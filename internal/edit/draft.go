package edit

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// A draft is a request on its way through a chain.
type draft struct {
	// Request is the request so far. It is read-only: write through change.
	*prompt.Request
	model   *catalog.Model // nil if the catalog has none
	matches []bool         // whether each "only" holds, for the request as logged
	dropped bool
	// ends is when the conversation of a copy makes its last request, or ttl.Never.
	ends ttl.Time

	// The request ahead of all edits, and its model.
	logged      *prompt.Request
	loggedModel *catalog.Model
	branch      *branch // once its history has been put back
	before      *draft  // a request that the step at work sends just ahead of this one

	config  *sim.Config
	step    *step // at work
	touched bool  // that step has called change

	// headBytes remembers, for all passes, how much text the first half of a split block has, by its ID.
	headBytes *memo.Cache[int]

	copied    prompt.Request
	modelName string // that named was found under
	named     *catalog.Model
}

// begin starts on a request that the draft does not own.
func (d *draft) begin(r *prompt.Request) {
	if name := r.Options.Model; name != d.modelName {
		d.modelName = name
		d.named, _ = d.config.Catalog.Find(name)
	}
	d.Request, d.model, d.dropped, d.ends = r, d.named, false, ttl.Never
	d.logged, d.loggedModel, d.branch = r, d.named, nil
}

// beginAdded starts on a copy of r that an edit adds to the traffic, and
// returns the copy. Without matches, no later edit applies to it.
func (d *draft) beginAdded(r *prompt.Request, matches []bool, origin prompt.Origin) *prompt.Request {
	d.begin(r)
	d.matches = append(d.matches[:0], matches...)
	added := d.change()
	added.Origin, added.Response.ID, added.Response.Diagnostics = origin, "", prompt.Diagnostics{}
	usage := &added.Response.Usage
	*usage = prompt.Usage{Output: usage.Output, Reasoning: usage.Reasoning}
	return added
}

// precede adds a copy of the request so far, without its reply, just ahead of it.
// It returns the copy. Later edits apply to both.
func (d *draft) precede(origin prompt.Origin) *prompt.Request {
	d.before = &draft{config: d.config, headBytes: d.headBytes}
	r := d.before.beginAdded(d.Request, d.matches, origin)
	d.before.logged, d.before.loggedModel, d.before.branch = d.logged, d.loggedModel, d.branch
	r.End, r.FirstToken, r.FirstTurn, r.Comparison, r.Events = 0, 0, false, "", 0
	r.Response.Output, r.Response.Usage = nil, prompt.Usage{}
	return r
}

// change counts the request as changed, and returns it for writing. Its items
// are still shared with other requests.
func (d *draft) change() *prompt.Request {
	if d.Request != &d.copied {
		d.copied.Set(d.Request)
		d.Request = &d.copied
	}
	d.touched = true
	return d.Request
}

// note counts the request under a remark that follows "N requests". The remark
// may have a %s for detail.
func (d *draft) note(remark, detail string) { d.step.count(remark, detail, false) }

// skip is note for the reason why the request is left as it is.
func (d *draft) skip(reason, detail string) { d.step.count(reason, detail, true) }

// cannot is skip for something that the log does not hold. It is an error if
// that is so of every request.
func (d *draft) cannot(reason string) {
	d.skip(reason, "")
	d.step.unsupported++
	d.step.lacking = reason
}

// hasPrompt reports whether the log holds the request's messages and tools.
// This and the checks that follow say why when they fail.
func (d *draft) hasPrompt() bool {
	if d.Detail() == prompt.TokenCounts {
		d.cannot("a usage-only log has no messages, tools or text")
		return false
	}
	return d.hasTurns()
}

// hasTurns reports whether the log shows how the request's conversation grows.
func (d *draft) hasTurns() bool {
	if d.Detail() == prompt.BlockHashes {
		d.cannot("a block-hash trace has no messages, tools or text")
	}
	return d.Detail() != prompt.BlockHashes
}

func (d *draft) hasModel() bool {
	if d.model == nil {
		d.skip("the model is not known", "")
	}
	return d.model != nil
}

func (d *draft) hasBreakpoints() bool {
	if !d.hasModel() {
		return false
	}
	if !d.model.Cache.Breakpoints {
		d.skip("cache options and markers need gpt-5.6 or later, not %s; add model=MODEL", d.model.Name)
	}
	return d.model.Cache.Breakpoints
}

// canPrewarm reports whether the request's model and API take prewarm.
func (d *draft) canPrewarm() bool {
	return d.model.Cache.Breakpoints && d.Options.API == prompt.Responses
}

// price returns the model's prices on a tier, on the request's date.
func (d *draft) price(tier catalog.Tier) *catalog.Price {
	return &d.model.Period(d.config.PriceDate(d.Request)).Tiers[tier]
}

// pricesLongWrites reports whether a 12h write has a price on the request's tier.
func (d *draft) pricesLongWrites() bool {
	tier, _ := catalog.ParseTier(d.Options.Tier)
	return d.price(tier).Write12h != catalog.NoRate
}

const noLongPrice = "%s has no published price for 12h writes; give one with prices=FILE"
