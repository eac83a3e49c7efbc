// Package explain says why tokens were not read from the cache. It watches a
// replay, finds for each request the earlier one that it could best have reused,
// and gives every token that the bill shows as unread to exactly one cause. It
// also says which content the input cost paid for.
package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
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

// maxReasons bounds the reasons of one request: each cause, each further difference, an unexpected
// miss and a random one.
const maxReasons = int(causeCount) + maxDifferences + 2

// A Reason is one cause in one request.
type Reason struct {
	Cause Cause `json:"cause"`
	// Tokens is 0 for a cause that hides behind another.
	Tokens int `json:"tokens"`
	// Path is the place in the request's body, and Offset the first character
	// there that differs, if the log has text.
	Path   string `json:"path"`
	Offset *int   `json:"offset,omitempty"`
	Change Change `json:"change,omitempty"`
	// Keeps is how many turns a window kept, or how many tool results were left uncleared.
	Keeps int `json:"keeps,omitzero"`
	// Read is how many tokens the bill shows as read, for a miss that the model did not expect.
	Read         *int           `json:"read,omitempty"`
	ComparedWith *prompt.Source `json:"compared_with"`
	// Text is set only under Options.ShowText.
	Text *Excerpts `json:"text,omitempty"`
	// Cost is what the tokens were billed, and Avoidable how much less they would have cost
	// as reads, before the price of any fix. For TurnRewritten it includes the fee that the
	// previous request paid to write text that was then dropped.
	Cost      billing.Amount `json:"cost_usd"`
	Avoidable billing.Amount `json:"avoidable_usd"`

	earlier, later *record
	excerpts       Excerpts
	texts          textPair // the two texts, if what differs in them could be moved
	namedPath      string   // Path with the names from a schema, if it has any
	leading        bool     // the place is the end of the leading developer block
	inSystem       bool     // the place is in the leading developer block, or before it
	inHistory      bool     // the place is in a conversation's later turns
	sameLines      bool     // the two texts differ only in the order of their lines
	wasRead        bool     // the model expected this miss, and the bill shows a read
}

// Excerpts are the prompt text around a change.
type Excerpts struct {
	Earlier string `json:"earlier"`
	Later   string `json:"later"`
}

func (r *Reason) sameThread() bool { return r.earlier != nil && r.earlier.thread == r.later.thread }

// Options configure an Explainer.
type Options struct {
	// ShowText puts excerpts of prompts in reasons. The log must have kept its text.
	ShowText bool
	// Hindsight is what an earlier Explainer learned from the same replay. A Report is
	// the same without it.
	Hindsight Hindsight
}

// An Explainer follows one replay. Open the log with its text kept to get
// character offsets and kinds of change. It is not safe for concurrent use.
type Explainer struct {
	options    Options
	memory     memory
	pool       blockPool
	recurrence recurrence
	findings   findings
	spend      spend
	watch      watch
	totals     totals.Totals
	pastPrices bool // some request may not have paid today's prices

	// Of the request at hand:
	search search
	unread unread
	latest Explanation
}

// New returns an Explainer that has seen nothing.
func New(o Options) *Explainer {
	x := &Explainer{options: o, recurrence: newRecurrence(), findings: newFindings(), spend: newSpend(), watch: watch{}}
	x.memory = newMemory(x.spend.close)
	// With room for every cause, a pointer to a reason outlives the next.
	x.latest.Causes = make([]Reason, 0, maxReasons)
	return x
}

// Observe is Explain as a replay's observer.
func (x *Explainer) Observe(c *run.Call) error {
	x.Explain(c)
	return nil
}

// Explain takes each call of a replay in turn. It returns nil for one that was not
// replayed, and otherwise an explanation that is valid until the next call.
func (x *Explainer) Explain(c *run.Call) *Explanation {
	if !x.count(c) {
		return nil
	}
	x.account(c)
	x.remember()
	return &x.latest
}

// count adds a call to the totals, and reports whether it was replayed.
func (x *Explainer) count(c *run.Call) bool {
	r, res := c.Request, c.Result
	if c.Counted {
		x.totals.Add(res)
	}
	if res.Outcome != sim.Replayed {
		return false
	}
	x.pastPrices = x.pastPrices || r.Clock == prompt.Dated && res.Model.Period(int64(r.Time)) != res.Model.Period(catalog.Latest)
	return true
}

// remember adds the request at hand to the totals, and to what later ones are compared with.
func (x *Explainer) remember() {
	c := x.search.call
	x.spend.add(&x.search)
	x.search.remember()
	undecided := x.recurrence.hold(c, x.latest.Causes, &x.findings)
	if c.Counted {
		x.findings.add(c.Request, x.latest.Causes, undecided)
		x.watch.add(&x.search, &x.latest)
	}
	// Only a mock takes a prompt this far past the context window, and a few of them fill memory.
	if limit := c.Result.Model.Limits.MaxInput; limit > 0 && c.Result.Layout.Tokens > 2*limit {
		x.memory.dropContent(x.search.now)
	}
}

// account shares out the unread tokens, walking the prompt from what was read to its end.
func (x *Explainer) account(c *run.Call) {
	x.search, x.unread = newSearch(&x.memory, c), newUnread(c)
	x.latest = Explanation{Source: c.Request.Source, Causes: x.latest.Causes[:0]}
	s, res := &x.search, c.Result
	x.addSurprise()
	changed := s.best(&x.pool)
	position := res.Overlap.Match
	if rebilled := position - x.unread.expected; rebilled > 0 && res.Model.Cache.Breakpoints {
		x.add(TTLUpgrade, s.nearest, rebilled).endingAt(s, res.Overlap.Covered+rebilled)
	} else if rebilled > 0 {
		position = x.unread.expected // rounded down (O2)
	}
	position = x.addLostEntries(position, len(changed.differences) > 0)
	earlier := s.nearest
	if changed.reach > position && len(changed.changes) > 0 {
		x.addChanges(&changed, position)
		earlier, position = changed.earlier, changed.reach
	} else if s.shared > position {
		x.addUnmarked(position)
		position = s.shared
	}
	x.latest.Reusable = max(position, res.Tokens.Read)
	if earlier != nil {
		x.latest.Gap = c.Request.Time.Sub(earlier.time)
		s.now.follow(earlier, position)
	}
	x.addNew(earlier, position)
	x.finish()
}

// addLostEntries accounts for what was written before and not read, and returns where that ends.
// A conversation whose history changed would have looked up its last turn, but for the change.
func (x *Explainer) addLostEntries(position int, historyChanged bool) int {
	s := &x.search
	for _, lost := range s.lostEntries() {
		notLookedUp := lost.cause == NoBreakpoint || lost.cause == OutsideWindow
		if notLookedUp && historyChanged {
			break
		}
		end := int(lost.boundary.Position)
		r := x.add(lost.cause, lost.writer, end-position)
		r.place(lost.boundary)
		r.Change, position = cmp.Or(r.Change, lost.change), end
		if lost.cause == Spilled && (s.now.machine == sim.ColdMachine || lost.writer != nil && lost.writer.machine == sim.ColdMachine) {
			r.Cause, r.Change, r.Avoidable = ProviderMiss, RandomMiss, 0
		}
		if notLookedUp {
			x.addHidden(s.timingCauses(lost.writer, position), lost.writer, position)
		}
	}
	return position
}

// addChanges gives the tokens that changes spoiled to the first of them.
func (x *Explainer) addChanges(c *comparison, from int) {
	s, tokens := &x.search, c.reach-from
	for _, cause := range c.changes {
		r := x.add(cause, c.earlier, tokens)
		if cause == InputChanged && len(c.differences) > 0 {
			r.describe(c.differences[0])
		} else {
			r.locate(c.divergence)
		}
		// A compaction item is new content, counts cannot show what a shorter prompt kept,
		// and a short prefix would miss anyway.
		if cause == Compacted || r.Change == PromptShrank || s.tooShort(c.reach) {
			r.Avoidable = 0
		} else if !c.replaced && c.fresh > 0 { // new content would have been paid for anywhere
			r.Avoidable = share(r.Avoidable, tokens-c.fresh, tokens)
		}
		if r.Change == TurnRewritten && r.Tokens > 0 && len(c.differences) > 0 {
			r.Avoidable += share(c.earlier.writeFee, c.differences[0].dropped, int(c.earlier.newTokens))
		}
		tokens = 0
	}
	for i := 1; i < len(c.differences); i++ {
		x.newReason(InputChanged, c.earlier).describe(c.differences[i])
	}
	hidden := s.hiddenCauses(c.earlier, c.reach)
	if c.replaced || s.now.detail != prompt.Messages || len(c.differences) > 0 && !s.now.options.Explicit {
		hidden = slices.DeleteFunc(hidden, func(c Cause) bool { return c == NoBreakpoint })
	}
	x.addHidden(hidden, c.earlier, c.reach)
}

// share returns the part of an amount that some of its tokens stand for.
func share(amount billing.Amount, part, whole int) billing.Amount {
	if whole == 0 {
		return 0
	}
	return amount / billing.Amount(whole) * billing.Amount(min(max(0, part), whole))
}

// addHidden lists causes with no tokens, at a position, unless they are listed already.
func (x *Explainer) addHidden(hidden []Cause, earlier *record, position int) {
	for _, cause := range hidden {
		if r := x.add(cause, earlier, 0); r.Tokens == 0 {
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
		x.add(InstructionsUncached, s.sentInstructions(), s.shared-from)
		x.addHidden([]Cause{BelowMinimum}, s.nearest, s.shared)
	case short:
		r := x.add(BelowMinimum, s.nearest, s.shared-from)
		r.endingAt(s, s.shared)
		r.Avoidable = max(0, r.Cost-billing.Charge(s.now.minimum(), res.Rates.Read)) // once padded
	case res.Plan.Dense:
		r := x.add(NoBreakpoint, s.nearest, s.shared-from)
		r.endingAt(s, s.shared)
		r.Change, r.Avoidable = BetweenSteps, 0
	default:
		markable := max(from, s.beforeReplies(s.shared))
		r := x.add(NoBreakpoint, s.nearest, markable-from)
		avoidable := r.Avoidable
		x.add(NoBreakpoint, s.nearest, s.shared-markable)
		r.endingAt(s, s.shared)
		r.Avoidable = avoidable
		x.addHidden(s.timingCauses(s.nearest, s.shared), s.nearest, s.shared)
	}
}

// addNew accounts for the rest of the prompt.
func (x *Explainer) addNew(earlier *record, from int) {
	s, res := &x.search, x.search.call.Result
	// A compaction can leave nothing by which to know the request that it replaced.
	if i := s.known; i < len(s.ends) && s.hasBlocks() && s.block(i).Kind == prompt.Compaction && int(s.ends[i].Position) > from {
		r := x.add(Compacted, earlier, int(s.ends[i].Position)-from)
		r.place(&s.ends[i])
		r.Avoidable, from = 0, int(s.ends[i].Position)
	}
	if tokens := x.unread.remaining() - res.Layout.Late; tokens > 0 {
		r := x.add(FirstSeen, earlier, tokens)
		r.endingAt(s, from+1)
		r.Avoidable = 0
		s.now.newTokens, s.now.writeFee = int32(r.Tokens), max(0, r.Cost-billing.Charge(r.Tokens, res.Rates.Input))
	}
	if res.Layout.Late > 0 {
		sentBefore := s.sentInstructions()
		r := x.add(InstructionsUncached, sentBefore, res.Layout.Late)
		r.Path = pathInstructions
		if sentBefore == nil {
			r.Avoidable = 0
		}
	}
}

// add gives a cause the next tokens that the model expected to go unread, as far as
// the bill agrees, and returns its reason.
func (x *Explainer) add(cause Cause, earlier *record, tokens int) *Reason {
	r := x.reason(cause, earlier)
	read := min(tokens, x.unread.credit)
	x.unread.credit -= read
	tokens -= read
	r.wasRead = r.wasRead || read > 0
	// A bill refutes a miss by reading most of it. A few tokens more are only counted differently.
	if read > tokens && tokens > 0 && cause != FirstSeen && isRounding(tokens, x.search.call.Result.Tokens.Read) {
		x.addRounding(tokens)
	} else {
		x.unread.charge(r, tokens)
	}
	return r
}

// reason returns the request's reason for a cause, which it adds if there is none.
func (x *Explainer) reason(cause Cause, earlier *record) *Reason {
	for i := range x.latest.Causes {
		if r := &x.latest.Causes[i]; r.Cause == cause && r.Read == nil && r.Change != RandomMiss {
			return r
		}
	}
	return x.newReason(cause, earlier)
}

func (x *Explainer) newReason(cause Cause, earlier *record) *Reason {
	x.latest.Causes = append(x.latest.Causes, Reason{Cause: cause, earlier: earlier, later: x.search.now})
	r := &x.latest.Causes[len(x.latest.Causes)-1]
	if earlier != nil {
		r.ComparedWith = &earlier.source
	}
	return r
}

// finish drops the causes that the bill refutes, and puts the rest in order: changes first,
// as OpenAI lists them, then the cache's own causes, those that hide, and new content last.
func (x *Explainer) finish() {
	e := &x.latest
	if x.unread.surprise > 0 {
		missed := slices.ContainsFunc(e.Causes, func(r Reason) bool { return r.Tokens > 0 && r.Cause < ProviderMiss })
		e.Causes = slices.DeleteFunc(e.Causes, func(r Reason) bool { return r.Tokens == 0 && (r.wasRead || !missed) })
	}
	rank := func(r *Reason) Cause {
		switch {
		case r.Cause == FirstSeen, !r.Cause.changed() && r.Tokens == 0:
			return r.Cause + causeCount
		case r.Cause == PrefixBroken, r.Cause == ProviderMiss && r.Change != RoundedDown:
			return 0 // the read stopped short of where any other cause begins
		}
		return r.Cause + 1
	}
	slices.SortStableFunc(e.Causes, func(a, b Reason) int { return cmp.Compare(rank(&a), rank(&b)) })
	for i := range e.Causes {
		e.Causes[i].reveal(x.options)
	}
}

// reveal shows the text around a change and the names in its path, if the user asked for it.
func (r *Reason) reveal(o Options) {
	if o.ShowText {
		r.Path = cmp.Or(r.namedPath, r.Path)
	}
	if o.ShowText && r.Offset != nil {
		r.Text = new(r.excerpts)
	}
}

// place puts the reason at a boundary's block.
func (r *Reason) place(b *prompt.Boundary) {
	r.at(b.Place())
	r.leading = b.Leading
	if b.Item >= 0 && b.Item < r.later.items && !r.later.input[b.Item].Role.Instructs() {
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
