package view

import (
	"slices"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/summary"
)

// A PriceList is some of a catalog's models. It is what `models --format json` prints.
type PriceList struct {
	Schema  int              `json:"schema"`
	Date    string           `json:"date"`
	Models  []ListedModel    `json:"models"`
	Sources []catalog.Source `json:"sources"`
}

// A ListedModel is one model of a PriceList.
type ListedModel struct {
	Name          string         `json:"name"`
	Aliases       []string       `json:"aliases,omitempty"`
	Cache         catalog.Cache  `json:"cache"`
	Limits        catalog.Limits `json:"limits"`
	DefaultEffort string         `json:"default_effort,omitempty"`
	LongContext   bool           `json:"long_context"`
	Regional      bool           `json:"regional"`
	Prices        []ListedPrice  `json:"prices"`
	Sources       []string       `json:"sources"`
	SingleSource  bool           `json:"single_source"`
	Note          string         `json:"note,omitempty"`

	byUser bool // a price file or an alias changed it
}

// A ListedPrice is one tier's prices in one period, in dollars for a million
// tokens. A price is nil where the model has none, or none is published.
type ListedPrice struct {
	Tier catalog.Tier `json:"tier"`
	// From and Before are dates, or "" for no bound. Current says that the
	// catalog's date is between them.
	From     string   `json:"from,omitempty"`
	Before   string   `json:"before,omitempty"`
	Current  bool     `json:"current"`
	Input    *float64 `json:"input"`
	Cached   *float64 `json:"cached"`
	Write30m *float64 `json:"write_30m"`
	Write12h *float64 `json:"write_12h"`
	Output   *float64 `json:"output"`

	rates    catalog.Rates
	computed catalog.Computed
}

// NewPriceList lists some models of a catalog, with the sources that they cite.
func NewPriceList(c *catalog.Catalog, models []*catalog.Model) *PriceList {
	list := &PriceList{Schema: summary.Schema, Date: c.Date()}
	for _, m := range models {
		list.Models = append(list.Models, ListedModel{
			Name: m.Name, Aliases: c.Aliases(m), Cache: m.Cache, Limits: m.Limits, DefaultEffort: m.DefaultEffort,
			LongContext: m.LongContext, Regional: m.Regional, Prices: listedPrices(m),
			Sources: m.Sources, SingleSource: m.SingleSource, Note: m.Note, byUser: changedByUser(c, m),
		})
	}
	list.Sources = slices.DeleteFunc(c.Sources(), func(s catalog.Source) bool {
		return !slices.ContainsFunc(models, func(m *catalog.Model) bool { return slices.Contains(m.Sources, s.Key) })
	})
	// A price file is the source of the rows that it changes, and has no description.
	for _, m := range models {
		for _, key := range m.Sources {
			if !slices.ContainsFunc(list.Sources, func(s catalog.Source) bool { return s.Key == key }) {
				list.Sources = append(list.Sources, catalog.Source{Key: key})
			}
		}
	}
	return list
}

func changedByUser(c *catalog.Catalog, m *catalog.Model) bool {
	builtIn, _ := catalog.Default().Find(m.Name)
	return m != builtIn || !slices.Equal(c.Aliases(m), catalog.Default().Aliases(m))
}

func listedPrices(m *catalog.Model) (prices []ListedPrice) {
	date := func(period int) string {
		if period == 0 || period == len(m.Periods) {
			return ""
		}
		return time.Unix(0, m.Periods[period].From).UTC().Format(time.DateOnly)
	}
	usd := func(r catalog.Rate) *float64 {
		if r == catalog.NoRate {
			return nil
		}
		return new(r.USD())
	}
	for i := range m.Periods {
		for tier, p := range m.Periods[i].Tiers {
			if p.Published && (catalog.Tier(tier) != catalog.Flex || !m.Limits.NoFlex) {
				prices = append(prices, ListedPrice{
					catalog.Tier(tier), date(i), date(i + 1), &m.Periods[i] == m.Period(catalog.Latest),
					usd(p.Input), usd(p.Read), usd(p.Write30m), usd(p.Write12h), usd(p.Output), p.Rates, p.Computed,
				})
			}
		}
	}
	return prices
}

func (p ListedPrice) columns() []*float64 {
	return []*float64{p.Input, p.Cached, p.Write30m, p.Write12h, p.Output}
}
