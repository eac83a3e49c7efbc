package edit

import (
	"slices"
	"strconv"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

var clipEdit = &Definition{
	Name: "clip", Value: "TOKENS", Help: "cut every tool result to this length",
	Needs: needsMessages, Alters: Context,
	parse: func(value string, _ *catalog.Catalog) (maker, error) {
		tokens, err := parseTokens(value)
		return clipperMaker(tokens), err
	},
}

// Clip cuts the text of every tool result to a number of tokens above 0.
func Clip(tokens int) Edit { return Edit{clipEdit, strconv.Itoa(tokens), clipperMaker(tokens)} }

func clipperMaker(tokens int) maker {
	return func(*sim.Config) editor {
		return &clipper{limit: int32(tokens), restorer: newRestorer(), clipped: newDerived[*prompt.Item]()}
	}
}

type clipper struct {
	limit    int32
	restorer *restorer
	clipped  derived[*prompt.Item]
}

func (c *clipper) edit(d *draft) {
	if !d.hasPrompt() || c.restorer.restore(d) == nil {
		return
	}
	for i, item := range d.Input {
		if item.Role == prompt.Tool && textTokens(item) > c.limit {
			d.change().Input[i] = c.clipped.of(item, 0, func() *prompt.Item { return c.clip(item) })
		}
	}
	if d.touched {
		fitMarkers(d.change())
	}
}

func textTokens(item *prompt.Item) (tokens int32) {
	for i := range item.Blocks {
		if item.Blocks[i].Kind == prompt.Text {
			tokens += item.Blocks[i].Tokens
		}
	}
	return tokens
}

// clip drops a result's text past the limit. Images and files cannot be cut, and stay.
func (c *clipper) clip(item *prompt.Item) *prompt.Item {
	var blocks []prompt.Block
	left := c.limit
	for i, block := range item.Blocks {
		switch {
		case block.Kind != prompt.Text:
			blocks = append(blocks, block)
			continue
		case block.Tokens <= left:
			blocks = append(blocks, block)
		case left > 0:
			blocks = append(blocks, splitAt(item, prompt.Place{Block: int32(i), Offset: left})[i])
		}
		left -= block.Tokens
	}
	return item.WithBlocks(slices.Clip(blocks)...)
}

func (c *clipper) steps(app *application) []summary.Action {
	size := units.Plural(int(c.limit), "token")
	return []summary.Action{{
		Title: "cut tool results to " + size,
		Do:    "Cut each tool result to its first " + size + " before it is first sent, and never change it afterwards.",
		Place: "each result in " + app.input(),
	}}
}
