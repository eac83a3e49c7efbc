package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

var breakpointsEdit = &Definition{
	Name: "breakpoints", Value: "PLACE[@TTL]+...",
	Help:  "replace the markers: " + strings.Join(ruleNames[:], ", ") + "; such as leading@12h+last",
	Needs: needsMessages, Alters: Markers,
	parse: parseBreakpoints,
}

// A Rule says where breakpoints puts markers.
type Rule struct {
	At  Where
	N   int     // for AtMessage, from 1, and for AtTokens
	TTL ttl.TTL // the markers' own, if any
}

// Where is a kind of place for a marker.
type Where uint8

// The places.
const (
	nowhere       Where = iota
	AtLeading           // the end of the leading developer block
	AtUser              // every user message
	AtToolResults       // every tool result
	AtLast              // the last item
	AtMessage           // the Nth item
	AtShared            // the end of each prefix that other conversations share
	AtTokens            // the Nth token
)

var ruleNames = [...]string{"none", "leading", "user", "tool_results", "last", "message:N", "shared", "tokens:N"}

// String spells the rule as in a value of breakpoints, such as "message:2@12h".
func (r Rule) String() string {
	text := strings.Replace(ruleNames[r.At], "N", strconv.Itoa(r.N), 1)
	if r.TTL != ttl.Unset {
		text += "@" + r.TTL.String()
	}
	return text
}

// Breakpoints replaces each request's markers by those of the rules. With no
// rules it removes them.
func Breakpoints(rules ...Rule) Edit {
	if len(rules) == 0 {
		rules = []Rule{{At: nowhere}}
	}
	return breakpointsEdit.of(&breakpoints{rules: slices.Clone(rules)})
}

func parseBreakpoints(value string, _ *catalog.Catalog) (editor, error) {
	var rules []Rule
	plain := strings.NewReplacer(",", "+", "\n", "+", " ", "", "-", "_").Replace(strings.ToLower(value))
	for text := range strings.SplitSeq(plain, "+") {
		r, err := parseRule(text)
		if err != nil {
			return nil, err
		}
		if r.At == nowhere && plain != "none" {
			return nil, errors.New("want none by itself, or other places without it")
		}
		rules = append(rules, r)
	}
	return &breakpoints{rules: rules}, nil
}

func parseRule(text string) (r Rule, err error) {
	place, lifetime, timed := strings.Cut(text, "@")
	name, number, numbered := strings.Cut(place, ":")
	if numbered {
		name += ":N"
	}
	i := slices.Index(ruleNames[:], name)
	if i < 0 {
		return r, fmt.Errorf("unknown place %q; %s", place, suggest.Hint(name, ruleNames[:]))
	}
	r.At = Where(i)
	if numbered {
		r.N, err = units.ParseCount(number, 1, prompt.MaxTokens)
		if err != nil {
			return r, fmt.Errorf("%w as the N of %s", err, name)
		}
	}
	r.TTL, _ = ttl.Parse(lifetime)
	if timed && r.TTL == ttl.Unset {
		return r, errors.New("want @30m or @12h after a place")
	}
	return r, nil
}

// breakpoints replaces each request's markers.
type breakpoints struct {
	rules       []Rule
	long        bool    // a rule asks for 12h
	survey      *Survey // if a rule needs it
	placed      placed
	leadingPath string // of the first marker that AtLeading put
	hadMarkers  bool   // some request came with markers that are gone

	// For the request at hand.
	markers []prompt.Marker
	cuts    []cut  // markers that need a block split first
	problem string // why a place could not be marked
	layout  prompt.Layout
}

type cut struct {
	prompt.Place
	ttl ttl.TTL
}

func (b *breakpoints) String() string {
	places := make([]string, len(b.rules))
	for i, r := range b.rules {
		places[i] = r.String()
	}
	return strings.Join(places, "+")
}

func (b *breakpoints) start(ahead *lookahead) (err error) {
	b.long = slices.ContainsFunc(b.rules, func(r Rule) bool { return r.TTL == ttl.Long })
	if slices.ContainsFunc(b.rules, func(r Rule) bool { return r.At == AtShared }) {
		b.survey, err = ahead.survey()
	}
	return err
}

func (b *breakpoints) splitting() Edit {
	var rules []Rule
	for _, r := range b.rules {
		if r.At == AtShared || r.At == AtTokens {
			rules = append(rules, Rule{At: r.At, N: r.N})
		}
	}
	if len(rules) == 0 {
		return Edit{}
	}
	return Breakpoints(rules...)
}

func (b *breakpoints) edit(d *draft) {
	switch {
	case !d.hasPrompt(), b.rules[0].At != nowhere && !d.hasBreakpoints():
		return
	case b.long && !d.pricesLongWrites():
		d.skip(noLongPrice, d.model.Name)
		return
	}
	b.markers, b.cuts, b.problem = b.markers[:0], b.cuts[:0], ""
	for i := range b.rules {
		b.find(d, &b.rules[i])
	}
	if b.problem != "" && len(b.markers)+len(b.cuts) == 0 {
		d.skip(b.problem, "")
		return
	}
	if b.problem != "" {
		d.note("missed a marker: %s", b.problem)
	}
	b.split(d)
	b.merge(d.Options.TTL.Or(ttl.Short))
	if !slices.Equal(b.markers, d.Markers) {
		b.hadMarkers = b.hadMarkers || len(d.Markers) > 0
		r := d.change()
		r.Markers = append(r.Markers[:0], b.markers...)
	}
}

// find adds the markers and cuts of one rule.
func (b *breakpoints) find(d *draft, r *Rule) {
	switch r.At {
	case nowhere:
	case AtLeading:
		b.leading(d, r)
	case AtUser:
		b.every(d, prompt.User, r)
	case AtToolResults:
		b.every(d, prompt.Tool, r)
	case AtLast:
		b.item(d, len(d.Input)-1, r)
	case AtMessage:
		b.message(d, r)
	case AtShared:
		b.shared(d, r)
	case AtTokens:
		b.tokens(d, r)
	}
}

const (
	onInstructions = "top-level instructions cannot carry a marker; add instructions=developer"
	onOtherBlock   = "a marker fits only on text, an image or a file, in a message or a tool's result"
)

func (b *breakpoints) leading(d *draft, r *Rule) {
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
		if b.item(d, last, r) && b.leadingPath == "" && d.Inherited == 0 {
			b.leadingPath = d.EndOf(int32(last)).Path(d.Request)
		}
	case d.Instructions != nil:
		b.problem = onInstructions
	default:
		b.problem = "the input does not begin with a developer or system message; try breakpoints=shared"
	}
}

// every marks the items of a role. Only the first and last markers of a prompt are
// looked up (L3), so it passes over the middle of a long one.
func (b *breakpoints) every(d *draft, role prompt.Role, r *Rule) {
	from := len(d.Input)
	for left := catalog.LastMarkers; left > 0 && from > 0; from-- {
		if d.Input[from-1].Role == role && d.EndOf(int32(from-1)).Markable(d.Request) {
			left--
		}
	}
	tokens, marked := 0, 0 // marked counts those past the minimum
	for i := 0; i < len(d.Input); i++ {
		if marked >= catalog.FirstMarkers {
			i = max(i, from)
		}
		item := d.Input[i]
		if item.Role == role && b.item(d, i, r) && tokens >= catalog.MinimumPrefix {
			marked++
		}
		tokens += int(textTokens(item))
	}
}

// item marks the end of an item of the input, and reports whether it could.
func (b *breakpoints) item(d *draft, i int, r *Rule) bool {
	if i < 0 || i >= len(d.Input) {
		return false
	}
	p := d.EndOf(int32(i))
	if !p.Markable(d.Request) {
		b.problem = onOtherBlock
		return false
	}
	b.markers = append(b.markers, prompt.Marker{Item: p.Item, Block: p.Block, TTL: r.TTL})
	return true
}

func (b *breakpoints) message(d *draft, r *Rule) {
	if r.N > len(d.Input) {
		d.note("had too few messages for message:N", "")
	} else if b.item(d, r.N-1, r) {
		b.placed.add(d, d.EndOf(int32(r.N-1)), r.TTL)
	}
}

// shared marks the longest prefix that other conversations have too, and each
// shorter one that it extends. Those cost nothing more to write, and let
// requests that part sooner read what this one wrote.
func (b *breakpoints) shared(d *draft, r *Rule) {
	p := b.survey.longest(d.Request, d.model)
	if p == nil || p.Tokens < catalog.MinimumPrefix {
		d.note("shared no prefix of the minimum length with another conversation", "")
	}
	for ; p != nil && p.Tokens >= catalog.MinimumPrefix; p = p.Parent {
		at := p.End
		// A few more tokens are not worth a split, unless they reach the minimum.
		if whole, ok := p.wholeBlocks(d.Request); ok && whole.Markable(d.Request) && p.Tokens-2*leastGain >= catalog.MinimumPrefix {
			at = whole
		}
		b.atOrBefore(d, at, r)
	}
}

func (b *breakpoints) tokens(d *draft, r *Rule) {
	b.layout.Render(d.Request, d.model, 0)
	i := slices.IndexFunc(b.layout.Ends, func(end prompt.Boundary) bool { return int(end.Position) >= r.N })
	if i < 0 {
		return
	}
	end := &b.layout.Ends[i]
	at, ok := end.Place(), true
	if over := end.Position - int32(r.N); over > 0 {
		block := at.In(d.Request)
		at.Offset = block.Tokens - over
		if at.Offset <= 0 || int(at.Offset)*prompt.TokenHashBytes > len(block.TokenHashes) {
			at, ok = at.Before(d.Request)
		}
	}
	if ok {
		b.atOrBefore(d, at, r)
	}
}

// atOrBefore marks the last place that can be, up to one that may be inside a block.
func (b *breakpoints) atOrBefore(d *draft, at prompt.Place, r *Rule) {
	for ok := true; !at.Markable(d.Request); at, ok = at.Before(d.Request) {
		if at.Item == prompt.ItemInstructions {
			b.problem = onInstructions
			return
		} else if !ok {
			b.problem = onOtherBlock
			return
		}
	}
	b.placed.add(d, at, r.TTL)
	b.cuts = append(b.cuts, cut{at, r.TTL})
}

// split turns cuts into markers. It goes backward, so that each place still
// names its block.
func (b *breakpoints) split(d *draft) {
	slices.SortFunc(b.cuts, func(x, y cut) int { return y.Compare(x.Place) })
	for i, c := range b.cuts {
		if c.Offset > 0 && (i == 0 || c.Place != b.cuts[i-1].Place) {
			item := d.Input[c.Item]
			made := d.derive(item, placeHash(c.Place), func() []prompt.Block { return d.splitAt(item, c.Place) })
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
