package edit

import (
	"fmt"
	"sync"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var pruneEdit = &Definition{
	Name: "prune", Value: "N[/STEP]", Help: "keep the last N tool results, and clear older ones STEP at a time",
	Needs: needsMessages, Alters: Context, resends: true,
	parse: func(value string, _ *catalog.Catalog) (editor, error) {
		keep, err := parseLastN(value)
		return pruner{keep}, err
	},
	candidates: func(c Contexts) (keeps, trims []editor) {
		return lastNCandidates(c.Results, c.MostResults, func(keep lastN) editor { return pruner{keep} })
	},
}

// Prune clears all but the last n tool results, step at a time. Both numbers are above 0.
func Prune(n, step int) Edit { return pruneEdit.of(pruner{lastN{n, step}}) }

const clearedText = "[result cleared]"

var clearedBlocks = sync.OnceValue(func() []prompt.Block { return []prompt.Block{openai.TextBlock(clearedText, true)} })

type pruner struct{ lastN }

func (p pruner) edit(d *draft) {
	if !d.hasPrompt() || d.restore() == nil {
		return
	}
	left := p.dropped(countRole(d.Input, prompt.Tool))
	if left == 0 {
		return
	}
	r := d.change()
	for i := 0; left > 0; i++ {
		if item := r.Input[i]; item.Role == prompt.Tool {
			r.Input[i] = d.derive(item, 0, clearedBlocks)
			left--
		}
	}
	fitMarkers(r)
}

func (p pruner) steps(app *application) []summary.Action {
	step := summary.Action{
		Title: "keep the last " + units.Plural(p.n, "tool result"),
		Do:    fmt.Sprintf("Clear all but the last %s, and leave the calls.", units.Plural(p.n, "tool result")),
		Place: "each cleared result in " + app.input(),
		JSON:  app.pick(`{"output": "`+clearedText+`"}`, `{"content": "`+clearedText+`"}`),
	}
	if p.step > 1 {
		step.Title = fmt.Sprintf("clear tool results %d at a time", p.step)
		step.Do = fmt.Sprintf("When %d tool results are whole, clear the oldest %d of them, and otherwise only append to the history.",
			p.n+p.step, p.step)
	}
	return []summary.Action{step}
}
