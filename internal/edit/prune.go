package edit

import (
	"fmt"
	"sync"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

var pruneEdit = &Definition{
	Name: "prune", Value: "N[/STEP]", Help: "keep the last N tool results, and clear older ones STEP at a time",
	Needs: needsMessages, Alters: Context, resends: true,
	parse: func(value string, _ *catalog.Catalog) (maker, error) {
		keep, err := parseLastN(value)
		return prunerMaker(keep), err
	},
}

// Prune clears all but the last n tool results, step at a time. Both numbers are above 0.
func Prune(n, step int) Edit {
	keep := lastN{n, step}
	return Edit{pruneEdit, keep.String(), prunerMaker(keep)}
}

const clearedText = "[result cleared]"

var clearedBlock = sync.OnceValue(func() prompt.Block { return openai.TextBlock(clearedText, true) })

func prunerMaker(keep lastN) maker {
	return func(*sim.Config) editor {
		return &pruner{keep: keep, restorer: newRestorer(), cleared: newDerived[*prompt.Item]()}
	}
}

type pruner struct {
	keep     lastN
	restorer *restorer
	cleared  derived[*prompt.Item]
}

func (p *pruner) edit(d *draft) {
	if !d.hasPrompt() || p.restorer.restore(d) == nil {
		return
	}
	left := p.keep.dropped(countRole(d.Input, prompt.Tool))
	if left == 0 {
		return
	}
	r := d.change()
	for i := 0; left > 0; i++ {
		if item := r.Input[i]; item.Role == prompt.Tool {
			r.Input[i] = p.cleared.of(item, 0, func() *prompt.Item { return item.WithBlocks(clearedBlock()) })
			left--
		}
	}
	fitMarkers(r)
}

func (p *pruner) steps(app *application) []summary.Action {
	step := summary.Action{
		Title: "keep the last " + units.Plural(p.keep.n, "tool result"),
		Do:    fmt.Sprintf("Clear all but the last %s, and leave the calls.", units.Plural(p.keep.n, "tool result")),
		Place: "each cleared result in " + app.input(),
		JSON:  app.pick(`{"output": "`+clearedText+`"}`, `{"content": "`+clearedText+`"}`),
	}
	if p.keep.step > 1 {
		step.Title = fmt.Sprintf("clear tool results %d at a time", p.keep.step)
		step.Do = fmt.Sprintf("When %d tool results are whole, clear the oldest %d of them, and otherwise only append to the history.",
			p.keep.n+p.keep.step, p.keep.step)
	}
	return []summary.Action{step}
}
