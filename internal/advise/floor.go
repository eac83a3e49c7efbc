package advise

import (
	"math"
	"slices"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// A floor adds up a lower bound on the input cost of a replay's prompts, under
// any modes, markers, lifetimes and added requests.
//
// Each token is billed once a request (B1), so a bill is a sum over the tokens
// of the scope's prefix tree. The floor gives each of them the cheapest history
// that the prices allow, as if it were cached by itself. Whatever is not known
// counts as a read, which is the least that a token can cost.
type floor struct {
	total, refund billing.Sum
	// newer takes up to size chunks, and then becomes older. Those that are forgotten
	// count as reads from then on, which only lowers the bound.
	newer, older map[prompt.Hash]*history
	size         int
	forgot       bool
	ever         bloom // the key of every chunk stored
	chunker      chunker

	start    ttl.Time
	cheapest map[priceList]catalog.Rates
}

const floorChunks = 1 << 18

func newFloor(size int) *floor {
	return &floor{newer: map[prompt.Hash]*history{}, size: size, start: ttl.Forever, cheapest: map[priceList]catalog.Rates{}}
}

func (f *floor) usd() summary.USD { return summary.USD(f.total.USD() - f.refund.USD()) }

// A history is the uses so far of one chunk's tokens.
type history struct {
	end  prompt.Hash
	last ttl.Time
	// short and long are how much more than the cheapest history it costs, a
	// token, to have been refreshed at last, and to have had 12h coverage then.
	short, long catalog.Rate
	// premium is what the floor has charged a token over the price of reads.
	premium catalog.Rate
	tokens  int32
	// unknown says that its tokens have other uses than these: prompts part
	// somewhere inside it, or it may have been forgotten.
	unknown bool
}

// unreachable costs more than any history, and safe to add to.
const unreachable catalog.Rate = math.MaxInt64 / 4

func (f *floor) observe(c *run.Call) error {
	r, res := c.Request, c.Result
	if res.Outcome != sim.Replayed || warms(r) && c.Counted {
		return nil
	}
	now, config := c.Engine.Now(), c.Engine.Config()
	f.start = min(f.start, now)
	t := f.tokenPrices(r, res, config)
	long := len(res.Layout.Ends) > longPrompt && r.InputCorrection >= 0 && res.Model.Cache.Breakpoints
	from, read := 0, 0
	if long {
		from, read = f.followedBefore(&res.Layout)
	}
	rest, cost := res.Layout.Tokens-read, billing.Charge(read, t.read)
	for _, chunk := range f.chunker.split(r, res, config.Rules == sim.Ideal, from) {
		h := f.find(chunk, now)
		if chunk.clipped { // a prewarm like this request could have served the earlier ones
			f.refund.Add(billing.Charge(int(h.tokens), h.premium))
			h.unknown, h.premium = true, 0
		}
		rate := t.read
		if !c.Counted { // it is free, so it may as well write everything
			h.short, h.long, h.last = 0, 0, now
		} else if !h.unknown {
			rate = h.use(now, &t)
		}
		h.unknown = h.unknown || long
		rest, cost = rest-int(chunk.tokens), cost+billing.Charge(int(chunk.tokens), rate)
	}
	if c.Counted {
		f.total.Add(cost + billing.Charge(rest, t.input))
	}
	return nil
}

// A prompt of more blocks than longPrompt has its chunks count as reads from then on,
// so that a turn of a long conversation takes time only for what is new in it.
const longPrompt = 512

// followedBefore returns how many blocks and tokens of a long prompt an earlier one had, and remembers this one.
func (f *floor) followedBefore(layout *prompt.Layout) (blocks, tokens int) {
	ends := layout.Ends
	for len(ends) > 1 && int(ends[len(ends)-1].Position) > layout.Tokens-layout.Late {
		ends = ends[:len(ends)-1]
	}
	const mark = 2 // chunks' keys use 0 and 1
	defer f.find(chunk{key: ends[len(ends)-1].Key.Then(mark)}, 0)
	for i, end := range slices.Backward(ends) {
		if f.newer[end.Key.Then(mark)] != nil && end.Position > catalog.MinimumPrefix {
			return i + 1, int(end.Position)
		}
	}
	return 0, 0
}

func (f *floor) find(c chunk, now ttl.Time) *history {
	h := f.newer[c.key]
	if h == nil {
		h = f.older[c.key]
		if h == nil {
			h = &history{end: c.end, tokens: c.tokens, last: now, short: unreachable, long: unreachable}
			h.unknown = f.ever.add(c.key) && f.forgot
		}
		if len(f.newer) == f.size {
			f.newer, f.older, f.forgot = map[prompt.Hash]*history{}, f.newer, f.older != nil
		}
		f.newer[c.key] = h
	}
	h.unknown = h.unknown || h.end != c.end || h.tokens != c.tokens
	return h
}

func (f *floor) notes() []summary.Note {
	if !f.forgot {
		return nil
	}
	return []summary.Note{summary.MinorNotef("The log has too many prefixes for the floor to follow, so it counts old ones as read.")}
}

// use returns how much one more use adds to the cheapest history.
func (h *history) use(now ttl.Time, t *tokenPrices) catalog.Rate {
	// Coverage can be carried forward for the price of a read: a 12h write of a
	// slightly longer prefix pays only for the tokens past the covered one (T3).
	gap := now.Sub(h.last)
	long := min(h.long+t.keepAliveCost(gap, t.longLife)+t.read, t.writeLong)
	short := min(h.short+t.keepAliveCost(gap, t.shortLife)+t.read, t.writeShort, long)
	best := min(t.input, short)
	h.short, h.long, h.last, h.premium = short-best, long-best, now, h.premium+best-t.read
	return best
}

// tokenPrices are the least that a token can pay in one request, by what becomes of it.
type tokenPrices struct {
	input, read, writeShort, writeLong catalog.Rate
	touch                              catalog.Rate // in a request that only keeps it alive
	shortLife, longLife                time.Duration
}

// keepAliveCost returns the price of the touches that carry a token over a gap.
func (t *tokenPrices) keepAliveCost(gap, life time.Duration) catalog.Rate {
	if gap <= life || t.touch == 0 {
		return 0
	}
	return min(catalog.Rate((gap-1)/life), unreachable/t.touch) * t.touch
}

func (f *floor) tokenPrices(r *prompt.Request, res *sim.Result, config *sim.Config) tokenPrices {
	own, ahead := res.Rates, f.cheapestRates(r, res, config)
	lifetimes := config.Lifetimes(res.Model, &prompt.Options{Retention: prompt.Extended})
	t := tokenPrices{input: own.Input, read: leastRate(own), touch: leastRate(ahead), writeLong: unreachable}
	t.shortLife, t.longLife = lifetimes.Touch(0).Expires.Sub(0), lifetimes.Cover(0).Expires.Sub(0)
	// A prewarm can be cheaper than a write, if it is short enough to escape long-context prices.
	t.writeShort = min(own.Write30m, ahead.Write30m+t.read)
	switch {
	case config.Rules == sim.Ideal:
		t.writeShort, t.shortLife, t.longLife = min(t.writeShort, own.Input, ahead.Input+t.read), math.MaxInt64, math.MaxInt64
	case !res.Model.Cache.Breakpoints:
		t.longLife = t.shortLife
	default:
		t.writeLong = min(published(own.Write12h), published(ahead.Write12h)+t.read)
	}
	return t
}

// A priceList is what a short request's rates depend on.
type priceList struct {
	period   *catalog.Period
	tier     catalog.Tier
	regional bool
}

// cheapestRates returns the lowest rates that a short request could have paid
// so far, from 12 hours before the log on.
func (f *floor) cheapestRates(r *prompt.Request, res *sim.Result, config *sim.Config) catalog.Rates {
	m, at := res.Model, config.PriceDate(r)
	list := priceList{m.Period(at), res.Tier, r.Options.Regional()}
	least, known := f.cheapest[list]
	if known {
		return least
	}
	least = res.Rates
	least.Write12h = published(least.Write12h)
	times := []int64{at}
	if at != catalog.Latest {
		from := int64(f.start.Add(-catalog.LongLife))
		for _, period := range m.Periods {
			times = append(times, min(max(period.From, from), at))
		}
	}
	for _, at := range times {
		if rates, err := m.Rates(catalog.Quote{Tier: list.tier, Regional: list.regional, At: at}); err == nil {
			least.Input, least.Read = min(least.Input, rates.Input), min(least.Read, rates.Read)
			least.Write30m, least.Write12h = min(least.Write30m, rates.Write30m), min(least.Write12h, published(rates.Write12h))
		}
	}
	f.cheapest[list] = least
	return least
}

func published(r catalog.Rate) catalog.Rate {
	if r == catalog.NoRate {
		return unreachable
	}
	return r
}

// leastRate is the read rate, unless a price file makes another lower.
func leastRate(r catalog.Rates) catalog.Rate {
	return min(r.Read, r.Input, r.Write30m, published(r.Write12h))
}

// A bloom is a set of hashes that may claim to hold one that it does not.
type bloom []uint64

// add puts a hash in the set, and reports whether it seemed to be there.
func (b *bloom) add(h prompt.Hash) bool {
	const words, lineBits = 1 << 20, 6
	if *b == nil {
		*b = make(bloom, words)
	}
	word, bits := &(*b)[h%words], uint64(0)
	for i := range 3 {
		bits |= 1 << (h >> (32 + i*lineBits) % (1 << lineBits))
	}
	held := *word&bits == bits
	*word |= bits
	return held
}
