package edit

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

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
	all   []placement
}

type placement struct {
	summary.Placement
	at         prompt.Place // in the example
	characters int          // of the block ahead of the marker; 0 if unknown
	head       prompt.Hash  // of the example's tokens there, if the block is split
	varies     bool         // other requests have other tokens there
}

// A placedKey holds what a place's path depends on, so that each is spelled once.
type placedKey struct {
	prompt.Place // with Item numbered as in the request's own body
	api          prompt.API
	role         prompt.Role
	ttl          ttl.TTL
}

func (p *placed) add(d *draft, at prompt.Place, lifetime ttl.TTL) {
	r := d.Request
	// What a chain inherits was marked in the request that sent it.
	if int(at.Item) < r.Inherited {
		return
	}
	key := placedKey{at, r.Options.API, r.Input[at.Item].Role, lifetime}
	key.Item -= int32(r.Inherited)
	var head prompt.Hash
	if at.Offset > 0 {
		head = at.In(r).Cut(int(at.Offset))
	}
	if i, ok := p.index[key]; ok {
		p.all[i].Requests++
		p.all[i].varies = p.all[i].varies || head != p.all[i].head
		return
	}
	if len(p.all) == maxPlaced {
		return
	}
	if p.index == nil {
		p.index = map[placedKey]int{}
	}
	found := placement{at: at, head: head,
		Path: at.Path(r), Offset: int(at.Offset), TTL: lifetime.String(), Requests: 1, Example: r.Source}
	if at.Offset > 0 {
		found.characters = utf8.RuneCountInString(d.splitAt(r.Input[at.Item], at)[at.Block].Text)
	}
	p.index[key], p.all = len(p.all), append(p.all, found)
}

// mostUsed returns up to n places, the most used first.
func (p *placed) mostUsed(n int) []placement {
	all := slices.SortedStableFunc(slices.Values(p.all), func(x, y placement) int { return y.Requests - x.Requests })
	return all[:min(len(all), n)]
}

func (b *breakpoints) report(e *summary.Effect) {
	for _, p := range b.placed.mostUsed(maxPlacements) {
		e.Markers = append(e.Markers, p.Placement)
	}
	for _, p := range b.placed.mostUsed(maxPlacementNotes) {
		split := ""
		if p.Offset > 0 {
			split = ", which is split in two there"
		}
		remind(e, "%s got a marker %s%s (first at %s).", units.Plural(p.Requests, "request"), p, split, p.Example)
	}
	if more := len(b.placed.all) - maxPlacementNotes; more > 0 {
		remind(e, "Markers went to %s more.", units.Plural(more, "place"))
	}
}

func (b *breakpoints) steps(app *application) (steps []summary.Action) {
	if b.hadMarkers {
		steps = append(steps, summary.Action{Do: "Remove today's prompt_cache_breakpoint markers.", Place: "every content block"})
	}
	keep := ", and keep it in later turns."
	if app.chained {
		keep = " as you send it."
	}
	placed := false
	for _, r := range b.rules {
		step := summary.Action{Place: "the last block of each", JSON: markedBlock(app, "<its text>", r.TTL.String())}
		switch r.At {
		case nowhere:
			if len(steps) > 0 {
				steps[0].Title = "remove the breakpoints"
			}
			continue
		case AtLeading:
			step.Title, step.Place = "mark the system prompt", cmp.Or(b.leadingPath, "that block")
			step.Do = "Put a breakpoint on the last block of the leading developer or system messages." + app.once()
		case AtUser:
			step.Title, step.Do = "mark user messages", "Put a breakpoint on every user message"+keep
		case AtToolResults:
			step.Title, step.Do = "mark tool results", "Put a breakpoint on every tool result"+keep
		case AtLast:
			step.Title, step.Do = "mark the last message", "Put a breakpoint on the last item of each request."
		case AtMessage, AtShared, AtTokens:
			if !placed {
				steps = append(steps, b.placementSteps(app)...)
			}
			placed = true
			continue
		}
		step.Title += lasting(r.TTL.String())
		steps = append(steps, step)
	}
	return steps
}

// placementSteps lists where the rules that depend on the text put their markers.
func (b *breakpoints) placementSteps(app *application) (steps []summary.Action) {
	shown := b.placed.mostUsed(maxPlacementNotes)
	slices.SortStableFunc(shown, func(x, y placement) int { return x.at.Compare(y.at) })
	for _, p := range shown {
		usage := fmt.Sprintf(" (%s, such as %s).", units.Plural(p.Requests, "request"), p.Example)
		step := summary.Action{
			Title: "mark the shared text" + lasting(p.TTL), Do: "Put a breakpoint on this block, where shared text ends" + usage,
			Place: p.Path, JSON: markedBlock(app, "<its text>", p.TTL),
		}
		if p.Offset > 0 {
			step.Do = "Split the block in two after " + p.length() + ", and put a breakpoint on the first part" + usage
			step.JSON = "[" + markedBlock(app, "<the shared text>", p.TTL) + ", " + app.textBlock("<the rest>", "") + "]"
		}
		steps = append(steps, step)
	}
	if len(b.placed.all) > len(shown) {
		steps = append(steps, summary.Action{
			Do: "Mark the end of any other text that requests share, in the same way.", Place: "the places in edits, under --format json",
		})
	}
	return steps
}

// length describes the part of a block ahead of the marker.
func (p *placement) length() string {
	tokens := units.Plural(p.Offset, "token")
	switch {
	case p.varies:
		return "its first " + tokens + ", which only some of these requests share"
	case p.characters > 0:
		tokens += " or " + units.Plural(p.characters, "character")
	}
	return "the " + tokens + " that requests share"
}

func markedBlock(app *application, text, lifetime string) string {
	if lifetime != "" {
		lifetime = `, "ttl": "` + lifetime + `"`
	}
	return app.textBlock(text, `, "prompt_cache_breakpoint": {"mode": "explicit"`+lifetime+`}`)
}

func lasting(lifetime string) string {
	if lifetime == "" {
		return ""
	}
	return " for " + lifetime
}
