package edit

import (
	"slices"
	"strconv"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var clipEdit = &Definition{
	Name: "clip", Value: "TOKENS", Help: "cut every tool result to this length",
	Needs: needsMessages, Alters: Context,
	parse: func(value string, _ *catalog.Catalog) (editor, error) {
		tokens, err := parseTokens(value)
		return clipper(tokens), err
	},
	candidates: func(c Contexts) (_, trims []editor) {
		for _, tokens := range below(c.LongestResult, 2, 4000, 2000, 1000, 500) {
			trims = append(trims, clipper(tokens))
		}
		return nil, trims
	},
}

// A clipper cuts the text of every tool result to so many tokens.
type clipper int32

func (c clipper) String() string { return strconv.Itoa(int(c)) }

func (c clipper) edit(d *draft) {
	if !d.hasPrompt() || d.restore() == nil {
		return
	}
	for i, item := range d.Input {
		if item.Role == prompt.Tool && textTokens(item) > int32(c) {
			d.change().Input[i] = d.derive(item, 0, func() []prompt.Block { return c.clip(d, item) })
		}
	}
	if d.touched {
		fitMarkers(d.change())
	}
}

// clip drops a result's text past the limit. Images and files cannot be cut, and stay.
func (c clipper) clip(d *draft, item *prompt.Item) (blocks []prompt.Block) {
	left := int32(c)
	for i, block := range item.Blocks {
		switch {
		case block.Kind != prompt.Text:
			blocks = append(blocks, block)
			continue
		case block.Tokens <= left:
			blocks = append(blocks, block)
		case left > 0:
			blocks = append(blocks, d.splitAt(item, prompt.Place{Block: int32(i), Offset: left})[i])
		}
		left -= block.Tokens
	}
	return slices.Clip(blocks)
}

func (c clipper) steps(app *application) []summary.Action {
	size := units.Plural(int(c), "token")
	return []summary.Action{{
		Title: "cut tool results to " + size,
		Do:    "Cut each tool result to its first " + size + " before it is first sent, and never change it afterwards.",
		Place: "each result in " + app.input(),
	}}
}
