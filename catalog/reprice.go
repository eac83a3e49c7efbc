package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/suggest"
)

const (
	// maxRate keeps the cost of the largest request, with every surcharge, in 63 bits.
	maxRate Rate = 10_000 * dollar
	// minRate is the lowest price but 0. Less is surely the price of one token.
	minRate Rate = dollar / 1000
	// maxFactor bounds a tier's multiple of the standard prices.
	maxFactor = 100
)

// A cell is a price in a file: dollars for a million tokens, or "none".
type cell Rate

// UnmarshalNode reads a price.
func (c *cell) UnmarshalNode(node *strictyaml.Node) error {
	if isNone(node) {
		*c = cell(NoRate)
		return nil
	}
	var usd float64
	if err := node.Decode(&usd); err != nil || usd != 0 && (usd < minRate.USD() || usd > maxRate.USD()) {
		return node.Invalid("dollars for a million tokens, such as 1.25: 0, or from 0.001 to 10000")
	}
	*c = cell(Rate(dollar).times(usd))
	return nil
}

func isNone(node *strictyaml.Node) bool { return strings.EqualFold(node.Text, "none") }

// columns are the prices that a file gives for one tier; nil where it is silent.
type columns struct {
	Input    *cell `yaml:"input"`
	Read     *cell `yaml:"cached"`
	Write30m *cell `yaml:"write_30m"`
	Write12h *cell `yaml:"write_12h"`
	Output   *cell `yaml:"output"`
}

// A change is new standard prices, and new prices for other tiers.
type change struct {
	columns
	Tiers *strictyaml.Node `yaml:"tiers"`
}

// A datedChange says how the prices differ from its row's before a day, or
// from a day on.
type datedChange struct {
	Before *day `yaml:"before"`
	From   *day `yaml:"from"`
	change
}

// A day is a midnight UTC, in Unix nanoseconds.
type day int64

// UnmarshalNode reads a date.
func (d *day) UnmarshalNode(node *strictyaml.Node) error {
	t, err := time.Parse("2006-1-2", strings.ReplaceAll(node.Text, "/", "-"))
	if err != nil || t.Year() < 2000 || t.Year() >= 2200 {
		return node.Invalid("a date such as 2026-07-30")
	}
	*d = day(t.UnixNano())
	return nil
}

// reprice applies a row's prices to every period, so that what the row gives
// holds on all dates. A history in the row replaces the model's own.
func (m *Model) reprice(r *row, at *strictyaml.Node) error {
	m.Periods = slices.Clone(m.Periods)
	for i := range m.Periods {
		if err := r.apply(&m.Periods[i], m.Cache.BillsWrites(), at); err != nil {
			return err
		}
	}
	now := m.Periods[m.current]
	if r.History != nil {
		var err error
		m.Periods, now.From, err = history(r.History, now, m.Cache.BillsWrites())
		if err != nil {
			return err
		}
	}
	m.Periods = slices.CompactFunc(m.Periods, func(a, b Period) bool { return a.Tiers == b.Tiers })
	m.current = 0
	for m.current+1 < len(m.Periods) && m.Periods[m.current+1].From <= now.From {
		m.current++
	}
	return nil
}

// history returns the periods around the present prices, and when those began.
func history(entries []*strictyaml.Node, now Period, billsWrites bool) ([]Period, int64, error) {
	var past, future []Period
	now.From = Always
	last := Always
	for _, node := range entries {
		var entry datedChange
		if err := node.Decode(&entry); err != nil {
			return nil, 0, err
		}
		if (entry.Before == nil) == (entry.From == nil) {
			return nil, 0, node.Errorf("an entry of history needs one date; want before: DATE or from: DATE")
		}
		date := int64(*cmp.Or(entry.Before, entry.From))
		if date <= last || entry.Before != nil && future != nil {
			return nil, 0, node.Errorf("history is out of order; want the oldest date first, and each before ahead of any from")
		}
		last = date
		period := now
		if err := entry.apply(&period, billsWrites, node); err != nil {
			return nil, 0, err
		}
		if entry.Before != nil {
			past, now.From = append(past, period), date
		} else {
			period.From = date
			future = append(future, period)
		}
	}
	return slices.Concat(past, []Period{now}, future), now.From, nil
}

// apply changes a price list. Tiers that the change does not name keep their
// ratio to the standard prices.
func (c *change) apply(p *Period, billsWrites bool, at *strictyaml.Node) error {
	old := p.Tiers[Standard]
	standard, err := old.with(c.columns, billsWrites, at)
	if err != nil {
		return err
	}
	p.Tiers[Standard] = standard
	for tier := Standard + 1; tier < tierCount; tier++ {
		p.Tiers[tier] = p.Tiers[tier].following(old.Rates, standard)
	}
	if c.Tiers != nil {
		if err := p.setTiers(c.Tiers, billsWrites); err != nil {
			return err
		}
	}
	for tier, price := range p.Tiers {
		if most := max(price.Input, price.Read, price.Write30m, price.Write12h, price.Output); most > maxRate {
			return at.Errorf("a %s price comes to $%g for a million tokens; want at most $%g", Tier(tier), most.USD(), maxRate.USD())
		}
		if price.Read > price.Input {
			return at.Errorf("the %s cached price is $%g; want at most the input price, $%g",
				Tier(tier), price.Read.USD(), price.Input.USD())
		}
	}
	return nil
}

func (p *Period) setTiers(tiers *strictyaml.Node, billsWrites bool) error {
	if err := tiers.Want(strictyaml.Mapping); err != nil {
		return err
	}
	var seen [tierCount]bool
	for _, pair := range tiers.Pairs {
		tier, ok := ParseTier(pair.Key.Text)
		switch {
		case !ok:
			return pair.Key.Errorf("unknown tier %.80q; %s", pair.Key.Text, suggest.Hint(pair.Key.Text, TierNames()[1:]))
		case tier == Standard:
			return pair.Key.Errorf("standard prices go beside tiers, not in it")
		case seen[tier]:
			return pair.Key.Errorf("the %s tier is already set", tier)
		}
		seen[tier] = true
		var err error
		p.Tiers[tier], err = p.tierPrice(tier, pair.Value, billsWrites)
		if err != nil {
			return err
		}
	}
	return nil
}

// tierPrice reads a tier: "none", a multiple of the standard prices, or columns.
func (p *Period) tierPrice(tier Tier, node *strictyaml.Node, billsWrites bool) (Price, error) {
	if isNone(node) {
		return Price{}, nil
	}
	if node.Kind != strictyaml.Mapping {
		var factor float64
		if err := node.Decode(&factor); err != nil || factor <= 0 || factor > maxFactor {
			return Price{}, node.Invalid("a multiple of the standard prices (above 0, at most 100), " +
				"prices such as {input: 1, output: 4}, or none")
		}
		return p.Tiers[Standard].multiple(factor), nil
	}
	var given columns
	if err := node.Decode(&given); err != nil {
		return Price{}, err
	}
	start := p.Tiers[tier]
	if !start.Published {
		if given.Input == nil || given.Output == nil {
			return Price{}, node.Errorf("the model has no %s prices yet; want both input and output", tier)
		}
		start = p.Tiers[Standard]
	}
	start.Factor = 0
	return start.with(given, billsWrites, node)
}

// with returns the price with some columns replaced. Cached and write prices
// are multiples of the input price, so those not given move with it.
func (p Price) with(given columns, billsWrites bool, at *strictyaml.Node) (Price, error) {
	old := p.Input
	set(&p.Input, &p.Computed.Input, given.Input)
	set(&p.Output, &p.Computed.Output, given.Output)
	p.follow(Rates{Read: old, Write30m: old, Write12h: old}, Rates{Read: p.Input, Write30m: p.Input, Write12h: p.Input})
	switch {
	case !billsWrites && (given.Write30m != nil || given.Write12h != nil):
		return p, at.Errorf("a model without cache breakpoints has no write fee; remove write_30m and write_12h")
	case !billsWrites:
		p.Write30m, p.Write12h, p.Computed.Write30m, p.Computed.Write12h = NoRate, NoRate, false, false
	case p.Write30m == NoRate || old == 0 && given.Input != nil: // no ratio to keep
		p.Write30m, p.Write12h = p.Input.times(Write30mFactor), p.Input.times(Write12hFactor)
		p.Computed.Write30m, p.Computed.Write12h = true, true
	}
	set(&p.Read, &p.Computed.Read, given.Read)
	set(&p.Write30m, &p.Computed.Write30m, given.Write30m)
	set(&p.Write12h, &p.Computed.Write12h, given.Write12h)
	if p.Input == NoRate || p.Output == NoRate || billsWrites && p.Write30m == NoRate {
		return p, at.Errorf("only cached and write_12h can be none; want a price for the other columns")
	}
	p.Published = true
	return p, nil
}

func set(rate *Rate, computed *bool, given *cell) {
	if given != nil {
		*rate, *computed = Rate(*given), false
	}
}

// multiple returns a tier that costs factor times the standard price p.
func (p Price) multiple(factor float64) Price {
	return Price{Published: true, Rates: p.times(factor, factor), Factor: factor, Computed: p.Computed}
}

// following returns a tier's price after the standard one changed.
func (p Price) following(old Rates, standard Price) Price {
	if p.Factor != 0 {
		return standard.multiple(p.Factor)
	}
	if p.Published {
		p.follow(old, standard.Rates)
	}
	return p
}

// follow scales each column by as much as that column differs from old to now.
func (p *Price) follow(old, now Rates) {
	scale := func(rate *Rate, computed *bool, from, to Rate) {
		switch {
		case from == to:
			return
		case to == NoRate:
			*rate = NoRate
		case from > 0:
			*rate = rate.times(float64(to) / float64(from))
		case old.Input > 0: // a column that had no price takes the ratio of input
			*rate = to.times(float64(p.Input) / float64(max(1, now.Input)))
		default: // nothing to scale from
			*rate = to
		}
		*computed = *rate != NoRate
	}
	scale(&p.Input, &p.Computed.Input, old.Input, now.Input)
	scale(&p.Read, &p.Computed.Read, old.Read, now.Read)
	scale(&p.Write30m, &p.Computed.Write30m, old.Write30m, now.Write30m)
	scale(&p.Write12h, &p.Computed.Write12h, old.Write12h, now.Write12h)
	scale(&p.Output, &p.Computed.Output, old.Output, now.Output)
}
