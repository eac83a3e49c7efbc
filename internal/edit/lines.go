package edit

import (
	"slices"
	"strings"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var lineOrderEdit = &Definition{
	Name: "line_order", Value: "stable", Help: "keep the lines of a text, such as joined documents, in their first order",
	Needs: Needs{Detail: prompt.Messages, Text: true}, Alters: Prompt,
	choices: []editor{new(lineOrderer)},
}

// LineOrder gives a text whose lines come back in another order its first form.
func LineOrder() Edit { return lineOrderEdit.of(new(lineOrderer)) }

// SameLines reports whether [LineOrder] would give two texts one form.
func SameLines(a, b string) bool { return lineSet(a) == lineSet(b) }

// lineSet is the same for every order of a text's lines.
func lineSet(text string) (sum prompt.Hash) {
	for line := range strings.SplitSeq(text, "\n") {
		sum += prompt.HashString(line)
	}
	return sum
}

type lineOrderer struct {
	// firsts holds the first form of each text, by its lineSet and by the id of each form.
	firsts dayMap[*prompt.Block]
}

func (*lineOrderer) String() string { return "stable" }

func (o *lineOrderer) edit(d *draft) {
	if !d.hasPrompt() {
		return
	}
	for i := int32(prompt.ItemInstructions); int(i) < len(d.Input); i++ {
		item := d.ItemAt(i)
		if item == nil || item.Role == prompt.Assistant {
			continue
		}
		for b := range item.Blocks {
			block := &item.Blocks[b]
			if lacksText(block) {
				d.cannot("a redacted trace or a scenario's workload has no text")
				return
			}
			if first := o.first(d, block); first.ID != block.ID {
				sofar := d.ItemAt(i)
				d.change().SetItem(i, d.derive(sofar, first.ID.Then(prompt.Hash(b)), func() []prompt.Block {
					return slices.Replace(slices.Clone(sofar.Blocks), b, b+1, *first)
				}))
			}
		}
	}
}

func (o *lineOrderer) first(d *draft, block *prompt.Block) *prompt.Block {
	if block.Kind != prompt.Text || !strings.Contains(block.Text, "\n") {
		return block
	}
	first, ok := o.firsts.Keep(d.Time, block.ID)
	if !ok {
		first = o.firsts.first(d.Time, lineSet(block.Text), block)
		o.firsts.Put(d.Time, block.ID, first)
	}
	return first
}

func (*lineOrderer) steps(app *application) []summary.Action {
	return []summary.Action{{
		Title: "join documents in one order",
		Do:    "Sort documents and other parts, such as by id, before you join them into one text.",
		Place: "each such text in " + app.input(),
	}}
}
