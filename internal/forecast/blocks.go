package forecast

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// amounts are the four sums that a forecast scales, or a factor for each.
type amounts struct {
	input, output  float64 // dollars
	tokens, cached float64 // of input
}

func amountsOf(f summary.Figures) amounts {
	return amounts{float64(f.Cost.Input), float64(f.Cost.Output), float64(f.Tokens.Input), float64(f.Tokens.Cached)}
}

func (t amounts) cost() float64 { return t.input + t.output }

// hitRatio is capped, since its two parts are scaled apart.
func (t amounts) hitRatio() float64 { return min(1, units.Ratio(t.cached, t.tokens)) }

// add adds a multiple of other to t.
func (t *amounts) add(weight float64, other amounts) {
	t.input += weight * other.input
	t.output += weight * other.output
	t.tokens += weight * other.tokens
	t.cached += weight * other.cached
}

// A blockTotals observes a replay of the window, and totals it by the block in
// which each conversation opened.
type blockTotals struct {
	window window
	// A conversation that outlasts longest counts as a new one, so that an id that
	// never ends does not put the whole log in one block.
	longest time.Duration
	open    *memo.Horizon[prompt.Hash, opening]
	blocks  totals.Groups[int, totals.Totals]
}

// An opening is where a conversation's requests are counted, and until when.
type opening struct {
	block int
	until ttl.Time
}

func newBlockTotals(w window) *blockTotals {
	longest := min(units.Day, max(time.Nanosecond, w.span/4))
	return &blockTotals{window: w, longest: longest, open: memo.NewHorizon[prompt.Hash, opening](longest)}
}

func (b *blockTotals) Observe(c *run.Call) error {
	if !priced(c) {
		return nil
	}
	r := c.Request
	o, ok := b.open.Get(r.Thread)
	if !ok || r.Time > o.until {
		o = opening{b.window.blockOf(r), r.Time.Add(b.longest)}
		b.open.Put(r.Time, r.Thread, o)
	}
	b.blocks.At(o.block).Add(c.Result)
	return nil
}

// A sampleRun is one replay of the window, as the period would have it: warm, and grown.
type sampleRun struct {
	blocks  []amounts
	summary *summary.Summary
	// coldCredit is how much cheaper the input was made for the cold start, in dollars.
	coldCredit float64
}

func newSampleRun(trial *run.Trial[*blockTotals]) *sampleRun {
	seen := trial.Observer
	seen.open = nil // trials are kept, and this is as large as the log's open conversations
	r := &sampleRun{blocks: make([]amounts, seen.window.blocks), summary: trial.Summary}
	for i, total := range seen.blocks.All() {
		r.blocks[i] = amountsOf(total.Figures())
	}
	if seen.window.estimatesCold() {
		r.creditColdStart(seen.window)
	}
	return r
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
	credit := amounts{input: -r.coldCredit, cached: (s.Assumptions[i].HitRatio - s.HitRatio) * float64(s.Tokens.Input)}
	early := r.blocks[:w.block(w.start.Add(catalog.ShortLife))+1]
	missed := column(early, func(b amounts) float64 { return b.tokens - b.cached })
	all := floats.Sum(missed)
	for i := range early {
		early[i].add(units.Ratio(missed[i], all), credit)
		early[i].input = max(0, early[i].input) // where a cheap model shared in an expensive one's credit
	}
}

// adjust multiplies each block by some factors, after raising its hit ratio by gain.
func (r *sampleRun) adjust(by amounts, gain float64) {
	for i, b := range r.blocks {
		r.blocks[i] = amounts{b.input * by.input, b.output * by.output, b.tokens * by.tokens, (b.cached + gain*b.tokens) * by.cached}
	}
}

// weigh returns a weighted sum of the blocks.
func (r *sampleRun) weigh(weights []float64) (sum amounts) {
	for i, weight := range weights {
		sum.add(weight, r.blocks[i])
	}
	return sum
}

func (r *sampleRun) total() (sum amounts) {
	for _, b := range r.blocks {
		sum.add(1, b)
	}
	return sum
}
