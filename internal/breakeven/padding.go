package breakeven

import (
	"sort"

	"github.com/cachecast/cachecast/billing"
)

// Padding says whether to lengthen a prefix until it can be cached. The uses
// that repay it are in each Plan.
type Padding struct {
	ToTokens int  `json:"to_tokens"`
	Pays     bool `json:"pays"`
	// WithUSD is the cost of the cheapest plan that pads.
	WithUSD    float64 `json:"with_usd"`
	WithoutUSD float64 `json:"without_usd"`
	// PaysFromTokens is the shortest prefix worth padding for these uses and this gap.
	PaysFromTokens *int `json:"pays_from_tokens"`
}

func (c calculator) padding(in Input, plans []Plan) *Padding {
	p := &Padding{ToTokens: c.cache.Minimum(), WithUSD: cheapest(plans[1:]).CostUSD, WithoutUSD: plans[0].CostUSD}
	p.Pays = p.WithUSD < p.WithoutUSD
	pays := func(tokens int) bool { return p.WithUSD < usd(in.Uses, billing.Charge(tokens, c.rates.Input), 0, 0) }
	if tokens := sort.Search(p.ToTokens, pays); tokens < p.ToTokens {
		p.PaysFromTokens = &tokens
	}
	return p
}
