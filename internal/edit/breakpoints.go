package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

var breakpointsEdit = Definition{
	Name: "breakpoints", Value: "PLACE[@TTL]+...",
	Help:  "replace the markers: " + strings.Join(ruleNames(), ", ") + "; such as leading@12h+last",
	parse: parseBreakpoints,
}

// A rule is one of the places that a value of breakpoints lists.
type rule struct {
	name string
	find func(b *breakpoints, d *draft, r *rule)
	n    int // of a name that ends in ":N"
	ttl  ttl.TTL
}

func rules() []rule {
	return []rule{
		{name: "none", find: func(*breakpoints, *draft, *rule) {}},
		{name: "leading", find: (*breakpoints).leading},
		{name: "user", find: func(b *breakpoints, d *draft, r *rule) { b.every(d, prompt.User, r) }},
		{name: "tool_results", find: func(b *breakpoints, d *draft, r *rule) { b.every(d, prompt.Tool, r) }},
		{name: "last", find: func(b *breakpoints, d *draft, r *rule) { b.item(d, len(d.Input)-1, r) }},
		{name: "message:N", find: (*breakpoints).message},
		{name: sharedRule, find: (*breakpoints).shared},
		{name: tokensRule, find: (*breakpoints).tokens},
	}
}

// The rules that may split a block.
const sharedRule, tokensRule = "shared", "tokens:N"

func ruleNames() (names []string) {
	for _, r := range rules() {
		names = append(names, r.name)
	}
	return names
}

func parseBreakpoints(value string, _ *sim.Config) (editor, error) {
	b := &breakpoints{splits: newDerived[*prompt.Item]()}
	for text := range strings.SplitSeq(strings.NewReplacer(",", "+", "\n", "+", " ", "", "-", "_").Replace(strings.ToLower(value)), "+") {
		r, err := parseRule(text)
		if err != nil {
			return nil, err
		}
		if r.name == "none" && !strings.EqualFold(value, "none") {
			return nil, errors.New("want none by itself, or other places without it")
		}
		b.rules, b.long = append(b.rules, r), b.long || r.ttl == ttl.Long
	}
	return b, nil
}

func parseRule(text string) (r rule, err error) {
	place, lifetime, timed := strings.Cut(text, "@")
	name, number, numbered := strings.Cut(place, ":")
	if numbered {
		name += ":N"
	}
	i := slices.Index(ruleNames(), name)
	if i < 0 {
		return r, fmt.Errorf("unknown place %q; %s", place, suggest.Hint(name, ruleNames()))
	}
	r = rules()[i]
	if numbered {
		if r.n, err = units.ParseCount(number, 1, prompt.MaxTokens); err != nil {
			return r, fmt.Errorf("%w as the N of %s", err, name)
		}
	}
	if r.ttl, _ = ttl.Parse(lifetime); timed && r.ttl == ttl.Unset {
		return r, errors.New("want @30m or @12h after a place")
	}
	return r, nil
}

// breakpoints replaces each request's markers.
type breakpoints struct {
	rules  []rule
	long   bool    // a rule asks for 12h
	survey *Survey // if a rule needs it
	splits derived[*prompt.Item]
	placed placed

	// For the request at hand.
	markers []prompt.Marker
	cuts    []cut  // markers that need a block split first
	problem string // why a place could not be marked
	layout  prompt.Layout
}

type cut struct {
	Place
	ttl ttl.TTL
}

func (b *breakpoints) start(ahead *lookahead) (err error) {
	if slices.ContainsFunc(b.rules, func(r rule) bool { return r.name == sharedRule }) {
		b.survey, err = ahead.survey()
	}
	return err
}

func (b *breakpoints) shape() string {
	var places []string
	for _, r := range b.rules {
		if r.name == sharedRule || r.name == tokensRule {
			places = append(places, strings.Replace(r.name, "N", fmt.Sprint(r.n), 1))
		}
	}
	return strings.Join(places, "+")
}

func (b *breakpoints) edit(d *draft) {
	switch {
	case !d.hasPrompt(), b.rules[0].name != "none" && !d.hasBreakpoints():
		return
	case b.long && !d.pricesLongWrites():
		d.skip(noLongPrice, d.model.Name)
		return
	}
	b.markers, b.cuts, b.problem = b.markers[:0], b.cuts[:0], ""
	for i := range b.rules {
		b.rules[i].find(b, d, &b.rules[i])
	}
	if b.problem != "" && len(b.markers)+len(b.cuts) == 0 {
		d.skip(b.problem, "")
		return
	} else if b.problem != "" {
		d.note("missed a marker: %s", b.problem)
	}
	b.split(d)
	if b.merge(d.Options.TTL.Or(ttl.Short)); !slices.Equal(b.markers, d.Markers) {
		r := d.change()
		r.Markers = append(r.Markers[:0], b.markers...)
	}
}

const (
	onInstructions = "top-level instructions cannot carry a marker; add instructions=developer"
	onOtherBlock   = "a marker fits only on text, an image or a file, in a message or a tool's result"
)

func (b *breakpoints) leading(d *draft, r *rule) {
	last := -1
	for i, item := range d.Input {
		if item.Role.Instructs() {
			last = i
		} else if item.Role != prompt.Toolset {
			break
		}
	}
	switch {
	case last >= 0:
		b.item(d, last, r)
	case d.Instructions != nil:
		b.problem = onInstructions
	default:
		b.problem = "the input does not begin with a developer or system message; try breakpoints=shared"
	}
}

func (b *breakpoints) every(d *draft, role prompt.Role, r *rule) {
	for i, item := range d.Input {
		if item.Role == role {
			b.item(d, i, r)
		}
	}
}

// item marks the end of an item of the input, and reports whether it could.
func (b *breakpoints) item(d *draft, i int, r *rule) bool {
	if i < 0 || i >= len(d.Input) {
		return false
	}
	p := endOf(d.Request, int32(i))
	if !p.markable(d.Request) {
		b.problem = onOtherBlock
		return false
	}
	b.markers = append(b.markers, prompt.Marker{Item: p.Item, Block: p.Block, TTL: r.ttl})
	return true
}

func (b *breakpoints) message(d *draft, r *rule) {
	if r.n > len(d.Input) {
		d.note("had too few messages for message:N", "")
	} else if b.item(d, r.n-1, r) {
		b.placed.add(d.Request, endOf(d.Request, int32(r.n-1)), r.ttl)
	}
}

// shared marks the longest prefix that other conversations have too, and each
// shorter one that it extends. Those cost nothing more to write, and let
// requests that part sooner read what this one wrote.
func (b *breakpoints) shared(d *draft, r *rule) {
	p := b.survey.longest(d.Request, d.model)
	if p == nil || p.Tokens < catalog.MinimumPrefix {
		d.note("shared no prefix of the minimum length with another conversation", "")
	}
	for ; p != nil && p.Tokens >= catalog.MinimumPrefix; p = p.Parent {
		at := p.End
		// A few more tokens are not worth a split, unless they reach the minimum.
		if whole, ok := p.wholeBlocks(d.Request); ok && whole.markable(d.Request) && p.Tokens-2*leastGain >= catalog.MinimumPrefix {
			at = whole
		}
		b.atOrBefore(d, at, r)
	}
}

func (b *breakpoints) tokens(d *draft, r *rule) {
	b.layout.Render(d.Request, d.model, 0)
	i := slices.IndexFunc(b.layout.Ends, func(end prompt.Boundary) bool { return int(end.Position) >= r.n })
	if i < 0 {
		return
	}
	end := &b.layout.Ends[i]
	at, ok := Place{Item: end.Item, Block: end.Block}, true
	if over := end.Position - int32(r.n); over > 0 {
		block := at.in(d.Request)
		if at.Offset = block.Tokens - over; at.Offset <= 0 || int(at.Offset)*prompt.TokenHashBytes > len(block.TokenHashes) {
			at, ok = at.before(d.Request)
		}
	}
	if ok {
		b.atOrBefore(d, at, r)
	}
}

// atOrBefore marks the last place that can be, up to one that may be inside a block.
func (b *breakpoints) atOrBefore(d *draft, at Place, r *rule) {
	for ok := true; !at.markable(d.Request); at, ok = at.before(d.Request) {
		if at.Item == prompt.ItemInstructions {
			b.problem = onInstructions
			return
		} else if !ok {
			b.problem = onOtherBlock
			return
		}
	}
	b.placed.add(d.Request, at, r.ttl)
	b.cuts = append(b.cuts, cut{at, r.ttl})
}

// split turns cuts into markers. It goes backward, so that each place still
// names its block.
func (b *breakpoints) split(d *draft) {
	slices.SortFunc(b.cuts, func(x, y cut) int { return y.compare(x.Place) })
	for i, c := range b.cuts {
		if c.Offset > 0 && (i == 0 || c.Place != b.cuts[i-1].Place) {
			item := d.Input[c.Item]
			made := b.splits.of(item, c.hash(), func() *prompt.Item { return item.WithBlocks(splitAt(item, c.Place)...) })
			d.change().Input[c.Item] = made
			shiftMarkers(b.markers, c.Place, len(made.Blocks)-len(item.Blocks))
		}
		b.markers = append(b.markers, prompt.Marker{Item: c.Item, Block: c.Block, TTL: c.ttl})
	}
}

// merge puts the markers in order. Of several on one block, the longest-lived stays.
func (b *breakpoints) merge(byDefault ttl.TTL) {
	rank := func(m prompt.Marker) int64 {
		return int64(m.Item)<<34 | int64(m.Block)<<2 | int64(ttl.Long-m.TTL.Or(byDefault))
	}
	slices.SortFunc(b.markers, func(x, y prompt.Marker) int { return cmp.Compare(rank(x), rank(y)) })
	b.markers = slices.CompactFunc(b.markers, sameBlock)
}
