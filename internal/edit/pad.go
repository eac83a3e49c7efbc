package edit

import (
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var padEdit = &Definition{
	Name: "pad", Help: "pad a shared prefix that is too short to cache up to the minimum",
	Needs: needsMessages, Alters: Prompt,
	choices: []editor{new(padder)},
}

// Pad pads a shared prefix that is too short to cache up to the minimum.
func Pad() Edit { return padEdit.of(new(padder)) }

// fewConversations is too few to pad a prefix for, if more share a shorter one.
const fewConversations = 9

// A padder adds a block of filler at the end of a shared prefix.
type padder struct {
	survey      *Survey
	layout      prompt.Layout
	fillers     map[int]*prompt.Item // developer messages, by their tokens
	least, most int                  // tokens added to a request
	unwritten   bool                 // some request needs a marker to write its padded prefix
}

func (*padder) String() string { return "true" }

func (p *padder) start(ahead *lookahead) (err error) {
	p.fillers = map[int]*prompt.Item{}
	p.survey, err = ahead.survey()
	return err
}

func (p *padder) edit(d *draft) {
	if !d.hasPrompt() || !d.hasModel() {
		return
	}
	prefix, target := p.survey.longest(d.Request, d.model), d.model.Cache.Minimum()
	switch {
	case target == 0:
		d.skip("%s caches nothing", d.model.Name)
		return
	case prefix == nil:
		d.skip("no other conversation begins the same way", "")
		return
	}
	p.layout.Render(d.Request, d.model, 0)
	if prefix.End.Position(d.Request, &p.layout) >= target {
		return
	}
	for prefix.Parent != nil && prefix.Conversations <= fewConversations {
		prefix = prefix.Parent
	}
	at, ok := paddingPlace(d, prefix)
	if !ok {
		d.skip("the shared prefix ends among the tools, where no text fits; try tools=union", "")
		return
	}
	tokens := target - at.Position(d.Request, &p.layout)
	p.insert(d, at, p.filler(tokens))
	if p.most == 0 {
		p.least = tokens
	}
	p.least, p.most = min(p.least, tokens), max(p.most, tokens)
	p.unwritten = p.unwritten || d.model.Cache.Breakpoints && len(d.Markers) == 0 && !d.config.WritesLeading(d.model)
}

// paddingPlace returns the last place in a prefix that text can follow: in a
// developer, system or user message, or after all the tools and the schema.
func paddingPlace(d *draft, prefix *Prefix) (prompt.Place, bool) {
	at, _ := prefix.wholeBlocks(d.Request)
	ok := true
	for ; ok && at.Item >= prompt.ItemInstructions; at, ok = at.Before(d.Request) {
		role, late := d.ItemAt(at.Item).Role, at.Item == prompt.ItemInstructions && d.model.Cache.LateInstructions
		if (role.Instructs() || role == prompt.User) && at.In(d.Request).Kind == prompt.Text && !late {
			return at, true
		}
	}
	definitionsEnd, _ := prompt.Place{Item: prompt.ItemInstructions}.Before(d.Request)
	return at, ok && at == definitionsEnd
}

// insert puts the filler's block after a place.
func (p *padder) insert(d *draft, at prompt.Place, filler *prompt.Item) {
	r := d.change()
	switch {
	case at.Item >= prompt.ItemInstructions:
		item := r.ItemAt(at.Item)
		made := d.derive(item, placeHash(at).Then(filler.ID), func() []prompt.Block {
			return slices.Insert(d.splitAt(item, at), int(at.Block)+1, filler.Blocks[0])
		})
		r.SetItem(at.Item, made)
		shiftMarkers(r.Markers, at, len(made.Blocks)-len(item.Blocks))
	case r.Instructions != nil && !d.model.Cache.LateInstructions:
		item := r.Instructions
		r.Instructions = d.derive(item, filler.ID, func() []prompt.Block { return slices.Concat(filler.Blocks, item.Blocks) })
	default:
		insertItem(r, 0, filler)
	}
}

func (p *padder) filler(tokens int) *prompt.Item {
	if p.fillers[tokens] == nil {
		const oneToken = " pad"
		p.fillers[tokens] = prompt.NewItem(prompt.Developer, openai.TextBlock(strings.Repeat(oneToken, tokens), true))
	}
	return p.fillers[tokens]
}

func (p *padder) size() string {
	if p.least < p.most {
		return units.Count(p.least) + " to " + units.Plural(p.most, "token")
	}
	return units.Plural(p.most, "token")
}

func (p *padder) report(e *summary.Effect) {
	if e.Changed == 0 {
		return
	}
	say(e, "Each padded request gained %s, which the model sees.", p.size())
	if p.unwritten {
		say(e, "Without a marker, such as breakpoints=shared, this model does not write the padded prefix by itself.")
	}
}

func (p *padder) steps(app *application) []summary.Action {
	return []summary.Action{{
		Title: "pad the shared prefix",
		Do:    "Lengthen the shared text by " + p.size() + ", to the minimum that is cached, with examples or rules that never change.",
		Place: "the end of the text that requests share", JSON: app.textBlock("<the padding>", ""),
	}}
}
