// Package explain says why tokens were not read from the cache. It watches a
// replay, finds for each request the earlier one that it could best have reused,
// and gives every unread token to exactly one cause.
package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// An Explanation accounts for one request's input tokens that were not read.
type Explanation struct {
	prompt.Source
	// Causes holds the first cause first, and FirstSeen last. Their tokens add up
	// to the input less the cached tokens.
	Causes []Reason `json:"causes"`
	// Reusable is how many tokens an earlier request had too, read or not, and
	// Gap is the time since that request.
	Reusable int           `json:"-"`
	Gap      time.Duration `json:"-"`
}

// A Reason is one cause in one request.
type Reason struct {
	Cause Cause `json:"cause"`
	// Tokens is 0 for a cause that hides behind another.
	Tokens int `json:"tokens"`
	// Path is the place in the request's body, and Offset the first character
	// there that differs, if the log has text.
	Path   string `json:"path"`
	Offset *int   `json:"offset,omitempty"`
	// Change is the kind of difference, such as "a timestamp".
	Change       string         `json:"change,omitempty"`
	ComparedWith *prompt.Source `json:"compared_with"`
	// Text is set only under Options.ShowText.
	Text *Excerpts `json:"text,omitempty"`
	// Cost is what the tokens were billed, and Avoidable how much less they would
	// have cost as reads, before the price of any fix.
	Cost      billing.Amount `json:"cost_usd"`
	Avoidable billing.Amount `json:"avoidable_usd"`

	earlier, later *record
	excerpts       Excerpts
	namedPath      string // Path with the names from a schema, if it has any
	pattern        string // matches the volatile text at the place
	leading        bool   // the place is the end of the leading developer block
	inHistory      bool   // the place is in a conversation's later turns
}

// Excerpts are the prompt text around a change.
type Excerpts struct {
	Earlier string `json:"earlier"`
	Later   string `json:"later"`
}

func (r *Reason) sameThread() bool {
	return r.earlier != nil && r.earlier.request.Thread == r.later.request.Thread
}

// Options configure an Explainer.
type Options struct {
	// ShowText puts excerpts of prompts in reasons. The log must have kept its text.
	ShowText bool
}

// An Explainer follows one replay. Open the log with its text kept to get
// character offsets and kinds of change. It is not safe for concurrent use.
type Explainer struct {
	options  Options
	memory   memory
	pool     blockPool
	findings findings
	watch    watch

	search search
	latest Explanation
}

// New returns an Explainer that has seen nothing.
func New(o Options) *Explainer {
	return &Explainer{options: o, memory: newMemory(), findings: newFindings(), watch: watch{}}
}

// Observe is Explain as a replay's observer.
func (x *Explainer) Observe(c *run.Call) error {
	x.Explain(c)
	return nil
}

// Explain takes each call of a replay in turn. It returns nil for one that was not
// replayed, and otherwise an explanation that is valid until the next call.
func (x *Explainer) Explain(c *run.Call) *Explanation {
	if c.Result.Outcome != sim.Replayed {
		return nil
	}
	x.account(c)
	x.search.remember()
	if c.Counted {
		x.findings.add(&x.latest)
		x.watch.add(c, &x.latest)
	}
	return &x.latest
}

// account shares out the unread tokens, walking the prompt from the match to its end.
func (x *Explainer) account(c *run.Call) {
	x.search = newSearch(&x.memory, c)
	s, res := &x.search, c.Result
	changed := s.best(&x.pool)
	x.latest = Explanation{Source: s.call.Request.Source, Causes: x.latest.Causes[:0]}
	position := res.Overlap.Match
	if rebilled := position - res.Tokens.Read; rebilled > 0 && res.Model.Cache.Breakpoints {
		x.add(TTLUpgrade, s.nearest, res.Overlap.Covered, res.Overlap.Covered+rebilled).endingAt(s, res.Overlap.Covered+rebilled)
	} else if rebilled > 0 {
		position = res.Tokens.Read // rounded down (O2)
	}
	for _, lost := range s.lostEntries() {
		r := x.add(lost.cause, lost.writer, position, int(lost.boundary.Position))
		r.place(lost.boundary)
		r.Change, position = cmp.Or(r.Change, lost.change), int(lost.boundary.Position)
		if notLookedUp := lost.cause == NoBreakpoint || lost.cause == OutsideWindow; notLookedUp {
			x.addHidden(s.untimely(lost.writer, position), lost.writer, position)
		}
	}
	earlier := s.nearest
	if changed.reach > position && len(changed.changes) > 0 {
		x.addChanges(changed, position)
		earlier, position = changed.earlier, changed.reach
	} else if s.shared > position {
		x.addUnmarked(position)
		position = s.shared
	}
	if x.latest.Reusable = position; earlier != nil {
		x.latest.Gap = s.call.Request.Time.Sub(earlier.request.Time)
		s.now.follow(earlier, position)
	}
	x.addNew(earlier, position)
	x.finish()
}

// addChanges gives the tokens that changes spoiled to the first of them.
func (x *Explainer) addChanges(changed comparison, from int) {
	s, to := &x.search, changed.reach
	for _, cause := range changed.changes {
		r := x.add(cause, changed.earlier, from, to)
		r.locate(changed.parting)
		// A compaction item is new content, and a short prefix would miss anyway.
		if cause == Compacted || s.tooShort(changed.reach) {
			r.Avoidable = 0
		} else if !changed.replaced && changed.fresh > 0 && from < to { // new content would have been paid for anywhere
			r.Avoidable = r.Avoidable / billing.Amount(to-from) * billing.Amount(max(0, to-from-changed.fresh))
		}
		from = to
	}
	hidden := s.hiddenCauses(changed.earlier, to)
	if changed.replaced || !s.now.hasPrompt() {
		hidden = slices.DeleteFunc(hidden, func(c Cause) bool { return c == NoBreakpoint })
	}
	x.addHidden(hidden, changed.earlier, to)
}

// addHidden lists causes with no tokens, at a position, unless they are listed already.
func (x *Explainer) addHidden(hidden []Cause, earlier *record, position int) {
	for _, cause := range hidden {
		if r := x.add(cause, earlier, 0, 0); r.Tokens == 0 {
			r.endingAt(&x.search, position)
		}
	}
}

// addUnmarked accounts for a shared prefix that nothing was written for.
func (x *Explainer) addUnmarked(from int) {
	s, res := &x.search, x.search.call.Result
	switch short := s.tooShort(s.shared); {
	case short && s.sentInstructions() != nil && !s.tooShort(s.shared+res.Layout.Late):
		// It is short only for want of the instructions.
		x.add(InstructionsUncached, s.sentInstructions(), from, s.shared)
		x.addHidden([]Cause{BelowMinimum}, s.nearest, s.shared)
	case short:
		r := x.add(BelowMinimum, s.nearest, from, s.shared)
		r.endingAt(s, s.shared)
		r.Avoidable = max(0, r.Cost-billing.Charge(s.now.minimum(), res.Rates.Read)) // once padded
	case res.Plan.Dense:
		r := x.add(NoBreakpoint, s.nearest, from, s.shared)
		r.endingAt(s, s.shared)
		r.Change, r.Avoidable = betweenSteps, 0
	default:
		markable := max(from, s.beforeReplies(s.shared))
		r := x.add(NoBreakpoint, s.nearest, from, markable)
		avoidable := r.Avoidable
		x.add(NoBreakpoint, s.nearest, markable, s.shared)
		r.endingAt(s, s.shared)
		r.Avoidable = avoidable
		x.addHidden(s.untimely(s.nearest, s.shared), s.nearest, s.shared)
	}
}

// addNew accounts for the rest of the prompt.
func (x *Explainer) addNew(earlier *record, from int) {
	s, layout := &x.search, &x.search.call.Result.Layout
	cacheable := layout.Tokens - layout.Late
	if layout.Late > 0 {
		sentBefore := s.sentInstructions()
		r := x.add(InstructionsUncached, sentBefore, cacheable, layout.Tokens)
		if r.Path = pathInstructions; sentBefore == nil {
			r.Avoidable = 0
		}
	}
	// A compaction can leave nothing by which to know the request that it replaced.
	if i := s.known; i < len(s.ends) && s.hasBlocks() && s.block(i).Kind == prompt.Compaction && int(s.ends[i].Position) > from {
		r := x.add(Compacted, earlier, from, int(s.ends[i].Position))
		r.place(&s.ends[i])
		r.Avoidable, from = 0, int(s.ends[i].Position)
	}
	if cacheable > from {
		r := x.add(FirstSeen, earlier, from, cacheable)
		r.endingAt(s, from+1)
		r.Avoidable = 0
	}
}

// add gives the tokens between two positions to a cause, and returns its reason.
func (x *Explainer) add(cause Cause, earlier *record, from, to int) *Reason {
	e, res := &x.latest, x.search.call.Result
	i := slices.IndexFunc(e.Causes, func(r Reason) bool { return r.Cause == cause })
	if i < 0 {
		i, e.Causes = len(e.Causes), append(e.Causes, Reason{Cause: cause, earlier: earlier, later: x.search.now})
	}
	r, cost := &e.Causes[i], costBetween(res, from, to)
	r.Tokens, r.Cost = r.Tokens+to-from, r.Cost+cost
	r.Avoidable += max(0, cost-billing.Charge(to-from, res.Rates.Read))
	if r.earlier != nil {
		r.ComparedWith = &r.earlier.request.Source
	}
	return r
}

// costBetween returns what the unread tokens between two positions were billed (B2).
func costBetween(res *sim.Result, from, to int) billing.Amount {
	o := res.Overlap
	inside := func(start, end int) int { return max(0, min(to, end)-max(from, start)) }
	t := billing.Tokens{Write12h: inside(o.Covered, o.LongWrite), Write30m: inside(max(o.Match, o.LongWrite), o.Write)}
	t.Ordinary = to - from - t.Write12h - t.Write30m
	return t.Price(res.Rates).Input()
}

// finish puts the reasons in order: changes first, as OpenAI lists them, then
// the cache's own causes with those that hide after the rest, and new content last.
func (x *Explainer) finish() {
	rank := func(r Reason) int {
		if r.Cause == FirstSeen || !r.Cause.changed() && r.Tokens == 0 {
			return int(r.Cause + causeCount)
		}
		return int(r.Cause)
	}
	slices.SortFunc(x.latest.Causes, func(a, b Reason) int { return rank(a) - rank(b) })
	for i := range x.latest.Causes {
		x.latest.Causes[i].reveal(x.options)
	}
}

// reveal shows the text around a change and the names in its path, if the user asked for it.
func (r *Reason) reveal(o Options) {
	if o.ShowText {
		r.Path = cmp.Or(r.namedPath, r.Path)
	}
	if o.ShowText && r.Offset != nil {
		r.Text = &Excerpts{r.excerpts.Earlier, r.excerpts.Later}
	}
}

// place puts the reason at a boundary's block.
func (r *Reason) place(b *prompt.Boundary) {
	r.at(b.Item, b.Block)
	r.leading = b.Leading
	if input := r.later.request.Input; b.Item >= 0 && int(b.Item) < len(input) && !input[b.Item].Role.Instructs() {
		r.inHistory = r.inHistory || b.Block > 0 || r.sameThread()
	}
}

// endingAt puts the reason at the block that holds the token before a position.
func (r *Reason) endingAt(s *search, position int) {
	i, exact := slices.BinarySearchFunc(s.ends, position, func(b prompt.Boundary, p int) int { return int(b.Position) - p })
	if len(s.ends) > 0 {
		r.place(&s.ends[min(i, len(s.ends)-1)])
		r.leading = r.leading && exact
	}
}
