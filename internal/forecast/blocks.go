package forecast

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// maxConversations bounds the open conversations that a replay follows.
const maxConversations = 50_000

// totals are the four sums that a forecast scales, or a factor for each.
type totals struct {
	input, output  float64 // dollars
	tokens, cached float64 // of input
}

func totalsOf(f summary.Figures) totals {
	return totals{float64(f.Cost.Input), float64(f.Cost.Output), float64(f.Tokens.Input), float64(f.Tokens.Cached)}
}

func (t totals) cost() float64 { return t.input + t.output }

// hitRatio is capped, since its two parts are scaled apart.
func (t totals) hitRatio() float64 { return min(1, units.Ratio(t.cached, t.tokens)) }

// add adds a multiple of other to t.
func (t *totals) add(weight float64, other totals) {
	t.input += weight * other.input
	t.output += weight * other.output
	t.tokens += weight * other.tokens
	t.cached += weight * other.cached
}

// A sampleRun is one replay of the window, totalled by the block in which each
// conversation opened.
type sampleRun struct {
	blocks  []totals
	summary *summary.Summary
	// coldCredit is how much cheaper the input was made for the cold start, in dollars.
	coldCredit float64
}

// An opening is where a conversation's requests are counted, and until when.
type opening struct {
	block int
	until ttl.Time
}

// observer returns the observer that fills the run's blocks. A conversation
// that outlasts a day, or a quarter of the window, counts as a new one, so that
// an id that never ends does not put the whole log in one block.
func (r *sampleRun) observer(w window) func(*run.Call) error {
	r.blocks = make([]totals, w.blocks)
	longest := min(units.Day, max(time.Nanosecond, w.span/4))
	open := memo.NewHorizon[prompt.Hash, opening](longest, maxConversations)
	return func(c *run.Call) error {
		if !billed(c) {
			return nil
		}
		request, res := c.Request, c.Result
		o, ok := open.Get(request.Thread)
		if !ok || request.Time > o.until {
			o = opening{w.blockOf(request), request.Time.Add(longest)}
			open.Put(request.Time, request.Thread, o)
		}
		r.blocks[o.block].add(1, totals{res.Cost.Input().USD(), res.Cost.Output.USD(), float64(res.Tokens.Input()), float64(res.Tokens.Read)})
		return nil
	}
}

// creditColdStart takes replay's estimate of what the cold start cost off the
// blocks of the first lifetime, in proportion to the tokens that each missed.
func (r *sampleRun) creditColdStart(w window) {
	s := r.summary
	i := slices.IndexFunc(s.Assumptions, func(a summary.Assumption) bool { return a.Name == "cold_start" })
	if i < 0 {
		return
	}
	r.coldCredit = float64(s.Cost.Input - s.Assumptions[i].InputUSD)
	credit := totals{input: -r.coldCredit, cached: (s.Assumptions[i].HitRatio - s.HitRatio) * float64(s.Tokens.Input)}
	early := r.blocks[:w.block(w.start.Add(catalog.ShortLife))+1]
	missed := column(early, func(b totals) float64 { return b.tokens - b.cached })
	all := floats.Sum(missed)
	for i := range early {
		early[i].add(units.Ratio(missed[i], all), credit)
		early[i].input = max(0, early[i].input) // where a cheap model shared in a dear one's credit
	}
}

// adjust multiplies each block by some factors, after raising its hit ratio by gain.
func (r *sampleRun) adjust(by totals, gain float64) {
	for i, b := range r.blocks {
		r.blocks[i] = totals{b.input * by.input, b.output * by.output, b.tokens * by.tokens, (b.cached + gain*b.tokens) * by.cached}
	}
}

func (r *sampleRun) costs() []float64 {
	costs := make([]float64, len(r.blocks))
	for i, b := range r.blocks {
		costs[i] = b.cost()
	}
	return costs
}

// weigh returns a weighted sum of the blocks.
func (r *sampleRun) weigh(weights []float64) (sum totals) {
	for i, weight := range weights {
		sum.add(weight, r.blocks[i])
	}
	return sum
}

func (r *sampleRun) total() (sum totals) {
	for _, b := range r.blocks {
		sum.add(1, b)
	}
	return sum
}
