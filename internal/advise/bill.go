package advise

import (
	"slices"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// A bill is what some requests cost under one setup, and what that setup did to them.
type bill struct {
	schedule *schedule
	totals   totals.Totals
	periods  [periodCount]billing.Sum // input and output
	// served counts the replayed requests, less those that only warm the cache.
	served, conversations int

	// shortened says that some request had less content than as logged. It is known
	// only if watchContent is set.
	watchContent, shortened bool

	// Of the markers on first turns: how many turns had each number of them, how often
	// each fixed place had one, and whether one split a few words off a text.
	byMarkers [8]int
	places    totals.Groups[edit.Rule, int]
	tinySplit bool
}

func newBill(s *schedule, c plan.Change) *bill {
	return &bill{schedule: s, watchContent: setup(slices.Collect(c.AllEdits())).Alters(edit.Context)}
}

// slack is how many tokens texts may agree on by chance, or lose when they are rearranged.
const slack = 32

// Observe counts a call.
func (b *bill) Observe(c *run.Call) error {
	r, res := c.Request, c.Result
	if res.Outcome != sim.Replayed {
		return nil
	}
	b.totals.Add(res)
	b.periods[b.schedule.period(r.Time)].Add(res.Cost.Input() + res.Cost.Output)
	if warms(r) {
		return nil
	}
	b.served++
	if b.watchContent && c.Edited && c.Original != nil && contentTokens(r)+slack < contentTokens(c.Original) {
		b.shortened = true
	}
	if r.FirstTurn {
		b.conversations++
		b.observeMarkers(r, &res.Layout)
	}
	return nil
}

func (b *bill) observeMarkers(r *prompt.Request, layout *prompt.Layout) {
	b.byMarkers[min(len(r.Markers), len(b.byMarkers)-1)]++
	for _, m := range r.Markers {
		blocks, place := r.Input[m.Item].Blocks, edit.Rule{At: edit.AtMessage, N: int(m.Item) + 1}
		if int(m.Block) < len(blocks)-1 {
			b.tinySplit = b.tinySplit || blocks[m.Block].Tokens < slack
			place = edit.Rule{At: edit.AtTokens, N: prompt.Place{Item: m.Item, Block: m.Block}.Position(r, layout)}
		}
		*b.places.At(place)++
	}
}

// warms reports whether an edit added the request only to warm the cache.
func warms(r *prompt.Request) bool {
	return r.Origin == prompt.FromPrewarm || r.Origin == prompt.FromKeepAlive
}

// contentTokens leaves out short tool results, since clients word "cleared" in many ways.
func contentTokens(r *prompt.Request) (tokens int32) {
	for _, item := range r.Input {
		for i := range item.Blocks {
			if n := item.Blocks[i].Tokens; item.Role != prompt.Tool || n > slack {
				tokens += n
			}
		}
	}
	return tokens
}

// merge adds another bill's requests, less their places.
func (b *bill) merge(other *bill) {
	b.totals.Merge(&other.totals)
	for i, cost := range other.periods {
		b.periods[i] = b.periods[i].Plus(cost)
	}
	for i, turns := range other.byMarkers {
		b.byMarkers[i] += turns
	}
	b.served += other.served
	b.conversations += other.conversations
	b.shortened, b.tinySplit = b.shortened || other.shortened, b.tinySplit || other.tinySplit
}

func (b *bill) input() summary.USD { return b.totals.Figures().Cost.Input }

// cost returns the cost, for input and output, of some periods.
func (b *bill) cost(p periodSet) summary.USD {
	var sum billing.Sum
	for i, cost := range b.periods {
		if p>>i&1 == 1 {
			sum = sum.Plus(cost)
		}
	}
	return totals.USD(sum)
}

// saves returns how much less b is than another bill.
func (b *bill) saves(other *bill, p periodSet) summary.USD { return other.cost(p) - b.cost(p) }

// beats reports whether b is cheaper than another bill for the same requests.
// A setup under which some are refused or cannot be priced only looks cheap.
func (b *bill) beats(other *bill) bool {
	return b.served == other.served && b.saves(other, always) > 0 && b.input() <= other.input()
}

// A trial is a setup and its bill.
type trial struct {
	setup setup
	*bill
}

// practical reports whether an application could follow the setup, and would send
// the model no less. Marking only the texts that turn out to recur takes hindsight,
// and shows as conversations that open with different numbers of markers.
func (t *trial) practical() bool {
	hindsight := marks(t.setup, edit.AtShared) && 10*slices.Max(t.byMarkers[:]) < 9*t.conversations
	splitsBadly := t.tinySplit && (marks(t.setup, edit.AtShared) || marks(t.setup, edit.AtTokens))
	sendsLess := t.shortened && t.setup.Alters(edit.Context)
	return !hindsight && !splitsBadly && !sendsLess
}
