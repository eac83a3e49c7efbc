package view

import (
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/breakeven"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// A Calculation is what `breakeven --format json` prints.
type Calculation struct {
	Schema int           `json:"schema"`
	Model  string        `json:"model"`
	Tier   catalog.Tier  `json:"tier"`
	Cache  catalog.Cache `json:"-"`
	breakeven.Result
}

// Breakeven returns the cost of each way to cache a prefix, and when each pays.
func Breakeven(c *Calculation) report.Document {
	t := table(
		textColumn(""), numberColumn("cost"), extraColumn("writes"), extraColumn("reads"),
		textColumn("pays from"), textColumn("pays at gaps"),
		textColumn("beats "+c.Plans[1].Name+" at gaps"),
	)
	for i, p := range c.Plans {
		row := []report.Cell{
			text(planName(c, p)), dollars(summary.USD(p.CostUSD)), count(p.Writes), count(p.Reads + p.KeepAlives), {}, {}, {},
		}
		if i > 0 {
			row[5] = text(gapRange(p.BeatsNoCache))
		}
		if i > 0 && p.Name != breakeven.KeepAlive {
			row[4] = text(threshold(p.PaysFromUses, "use"))
		}
		if i > 1 {
			row[6] = text(gapRange(p.BeatsDefault))
		}
		if p.Name == c.Cheapest {
			strong(row...)
		}
		t.Add(row...)
	}
	var points report.List
	if c.Padding != nil {
		points = append(points, paddingPoint(c.Padding))
	}
	if c.Prewarm != nil {
		points = append(points, prewarmPoint(c.Prewarm))
	}
	if !c.Cache.BillsWrites() {
		points = append(points, c.Model+" has no write fee, 12h lifetime or prewarm. "+
			"A keep-alive is a real request there, and also pays for a little output.")
	} else if !slices.ContainsFunc(c.Plans, func(p breakeven.Plan) bool { return p.Name == breakeven.Long }) {
		points = append(points, c.Model+" has no published price for 12h writes.")
	}
	points = append(points, "Costs are those of the prefix alone, at "+c.Tier.String()+" prices, on one machine. "+
		"The gaps are for traffic that never ends.")
	return report.Document{report.Lead(breakevenLead(c)), t, points}
}

func planName(c *Calculation, p breakeven.Plan) string {
	switch p.Name {
	case breakeven.NoCache:
		return "no caching"
	case breakeven.KeepAlive:
		return "keep-alive every " + units.Seconds(c.KeepAliveSeconds)
	}
	return p.Name
}

func breakevenLead(c *Calculation) string {
	question := fmt.Sprintf("For %s of %s, %s apart on %s",
		units.Plural(c.Uses, "use"), units.Plural(c.Tokens, "token"), units.Seconds(c.GapSeconds), c.Model)
	best, none := c.Plans[slices.IndexFunc(c.Plans, func(p breakeven.Plan) bool { return p.Name == c.Cheapest })], c.Plans[0]
	switch {
	case best.Name == none.Name && c.Padding != nil:
		return fmt.Sprintf("%s, padding does not pay: %s without it.", question, units.USD(none.CostUSD))
	case best.Name == none.Name:
		return fmt.Sprintf("%s, caching does not pay: %s without it.", question, units.USD(none.CostUSD))
	}
	name := planName(c, best)
	if c.Padding != nil {
		name = "padding with " + name
	}
	return fmt.Sprintf("%s, %s is cheapest: %s against %s with no caching.",
		question, name, units.USD(best.CostUSD), units.USD(none.CostUSD))
}

func threshold(n *int, noun string) string {
	if n == nil {
		return "never"
	}
	return units.Plural(*n, noun)
}

func gapRange(g *breakeven.Gaps) string {
	switch {
	case g == nil:
		return "never"
	case g.UpToSeconds == nil && g.OverSeconds == 0:
		return "always"
	case g.UpToSeconds == nil:
		return "over " + units.Seconds(g.OverSeconds)
	case g.OverSeconds == 0:
		return "up to " + units.Seconds(*g.UpToSeconds)
	}
	return units.Seconds(g.OverSeconds) + " to " + units.Seconds(*g.UpToSeconds)
}

// paysFrom says from how much of something a choice pays.
func paysFrom(n *int, noun string) string {
	if n == nil {
		return "never pays"
	}
	return "pays from " + units.Plural(*n, noun)
}

func paddingPoint(p *breakeven.Padding) string {
	return fmt.Sprintf("The prefix is too short to cache, so each plan that caches pads it to %s. At these uses and this gap, padding %s.",
		units.Plural(p.ToTokens, "token"), paysFrom(p.PaysFromTokens, "token"))
}

func prewarmPoint(p *breakeven.Prewarm) string {
	point := fmt.Sprintf("A burst of %s on a cold cache costs %s with a prewarm, %s without, and %s with no caching. A prewarm %s.",
		units.Plural(p.Burst, "request"), units.USD(p.WithUSD), units.USD(p.WithoutUSD), units.USD(p.NoCacheUSD),
		paysFrom(p.PaysFromBurst, "request"))
	if p.Spilled > 0 {
		point += fmt.Sprintf(" Its cost has %s spill to cold machines; if none did, it would be %s.",
			units.Plural(p.Spilled, "request"), units.USD(p.OneMachineUSD))
	}
	return point
}
