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

// A placedKey holds what a place's path depends on, so that each is spelled once.
type placedKey struct {
	prompt.Place      // with Item numbered as in the request's own body
	inherited    bool // unless the item is not in the body
	api          prompt.API
	role         prompt.Role
	ttl          ttl.TTL
}

func (p *placed) add(r *prompt.Request, at prompt.Place, lifetime ttl.TTL) {
	key := placedKey{at, int(at.Item) < r.Inherited, r.Options.API, r.Input[at.Item].Role, lifetime}
	if !key.inherited {
		key.Item -= int32(r.Inherited)
	}
	if i, ok := p.index[key]; ok {
		p.all[i].Requests++
	} else if len(p.all) < maxPlaced {
		if p.index == nil {
			p.index = map[placedKey]int{}
		}
		p.index[key] = len(p.all)
		p.all = append(p.all, summary.Placement{
			Path: at.Path(r), Offset: int(at.Offset), TTL: lifetime.String(), Requests: 1, Example: r.Source,
		})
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
