package edit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

var toolsEdit = &Definition{
	Name: "tools", Value: "sorted|union", Help: "keep tools in one order, or send them all and narrow them with allowed_tools",
	Needs: needsMessages, Alters: Prompt,
	parse: func(value string, _ *catalog.Catalog) (maker, error) {
		how, err := choose(value, "sorted", "union")
		return toolsetMaker(how), err
	},
}

// SortedTools keeps each request's tools in one order.
func SortedTools() Edit { return Edit{toolsEdit, "sorted", toolsetMaker("sorted")} }

// ToolUnion sends every tool with each request, and narrows them with allowed_tools.
func ToolUnion() Edit { return Edit{toolsEdit, "union", toolsetMaker("union")} }

func toolsetMaker(how string) maker {
	return func(*sim.Config) editor { return &toolset{how: how, made: newDerived[*prompt.Item]()} }
}

// maxUnion bounds the tools of a union. More are those of many applications.
const maxUnion = 1024

// A toolset rearranges each request's tools.
type toolset struct {
	how   string
	union []prompt.Block // the first definition of each tool, in order of appearance
	made  derived[*prompt.Item]
}

// A toolName tells a tool from the others of a request, whatever its definition.
type toolName struct {
	name string
	kind prompt.Kind
}

func nameOf(tool *prompt.Block) toolName { return toolName{tool.Name, tool.Kind} }

func (t *toolset) start(ahead *lookahead) (err error) {
	if t.how == "union" {
		t.union, err = find(ahead.env.Findings, "tools "+ahead.step.only.String(), func() ([]prompt.Block, error) { return gatherTools(ahead) })
	}
	return err
}

func gatherTools(ahead *lookahead) (union []prompt.Block, err error) {
	var last *prompt.Item
	seen := map[toolName]bool{}
	err = ahead.scan(nil, ahead.step.only, func(d *draft) {
		if d.Tools == nil || d.Tools == last || len(union) > maxUnion {
			return
		}
		last = d.Tools
		for i := range last.Blocks {
			if name := nameOf(&last.Blocks[i]); !seen[name] {
				seen[name], union = true, append(union, last.Blocks[i])
			}
		}
	})
	if len(union) > maxUnion {
		return nil, fmt.Errorf("the traffic has over %s tools; limit the union to one application with only", units.Count(maxUnion))
	}
	return union, err
}

func (t *toolset) edit(d *draft) {
	if !d.hasPrompt() || d.Tools == nil {
		return
	}
	own := d.Tools
	made := t.made.of(own, 0, func() *prompt.Item { return own.WithBlocks(t.arrange(own.Blocks)...) })
	if made.ID == own.ID {
		return
	}
	r := d.change()
	r.Tools = made
	if len(made.Blocks) > len(own.Blocks) && r.Options.ToolChoice == prompt.ChooseRequired {
		r.Options.ToolChoice = prompt.ChooseAuto // allowed_tools says it now
	}
}

// arrange puts a request's tools in order. In a union they keep their own definitions.
func (t *toolset) arrange(own []prompt.Block) []prompt.Block {
	own = slices.Clone(own)
	if t.how == "sorted" {
		slices.SortStableFunc(own, func(a, b prompt.Block) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
		return own
	}
	byName := map[toolName][]prompt.Block{}
	for i := range own {
		byName[nameOf(&own[i])] = append(byName[nameOf(&own[i])], own[i])
	}
	var all []prompt.Block
	for i := range t.union {
		if defined, ok := byName[nameOf(&t.union[i])]; ok {
			all = append(all, defined...)
		} else {
			all = append(all, t.union[i])
		}
	}
	return all
}

func (t *toolset) report(e *summary.Effect) {
	if len(t.union) > 0 {
		say(e, "The union has %s. Requests without tools get none.", units.Plural(len(t.union), "tool"))
	}
}
