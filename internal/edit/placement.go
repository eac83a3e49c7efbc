package edit

import (
	"slices"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// The placements that are counted, reported, and put into words.
const maxPlaced, maxPlacements, maxPlacementNotes = 4096, 20, 3

// placed counts the places that markers went to.
type placed struct {
	index map[placedKey]int
	all   []summary.Placement
}

type placedKey struct {
	Place
	api  prompt.API
	role prompt.Role
	ttl  ttl.TTL
}

func (p *placed) add(r *prompt.Request, at Place, lifetime ttl.TTL) {
	key := placedKey{at, r.Options.API, r.Input[at.Item].Role, lifetime}
	if i, ok := p.index[key]; ok {
		p.all[i].Requests++
	} else if len(p.all) < maxPlaced {
		if p.index == nil {
			p.index = map[placedKey]int{}
		}
		p.index[key] = len(p.all)
		p.all = append(p.all, summary.Placement{Path: at.Path(key.api, key.role), Offset: int(at.Offset), TTL: lifetime.String(), Requests: 1, Example: r.Source})
	}
}

func (b *breakpoints) report(e *summary.Effect) {
	all := slices.SortedStableFunc(slices.Values(b.placed.all), func(x, y summary.Placement) int { return y.Requests - x.Requests })
	e.Markers = all[:min(len(all), maxPlacements)]
	for _, p := range all[:min(len(all), maxPlacementNotes)] {
		split := ""
		if p.Offset > 0 {
			split = ", which is split in two there"
		}
		say(e, "%s got a marker %s%s (first at %s).", units.Plural(p.Requests, "request"), p, split, p.Example)
	}
	if more := len(all) - maxPlacementNotes; more > 0 {
		say(e, "Markers went to %s more.", units.Plural(more, "place"))
	}
}
