package edit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var toolsEdit = &Definition{
	Name: "tools", Value: "sorted|union", Help: "keep tools in one order, or send them all and narrow them with allowed_tools",
	Needs: needsMessages, Alters: Prompt,
	choices: []editor{toolSorter{}, new(toolUnion)},
}

// SortedTools keeps each request's tools in one order.
func SortedTools() Edit { return toolsEdit.of(toolSorter{}) }

// ToolUnion sends every tool with each request, and narrows them with allowed_tools.
func ToolUnion() Edit { return toolsEdit.of(new(toolUnion)) }

type toolSorter struct{}

func (toolSorter) String() string { return "sorted" }

func (toolSorter) edit(d *draft) {
	if !d.hasPrompt() || d.Tools == nil {
		return
	}
	byName := func(a, b prompt.Block) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) }
	own := d.Tools
	made := d.derive(own, 0, func() []prompt.Block { return slices.SortedStableFunc(slices.Values(own.Blocks), byName) })
	if made.ID != own.ID {
		d.change().Tools = made
	}
}

func (toolSorter) steps(*application) []summary.Action {
	return []summary.Action{{Title: "sort the tools", Do: "Send the tools in the order of their names.", Place: "tools"}}
}

// maxUnion bounds the tools of a union. More are those of many applications.
const maxUnion = 1024

// A toolUnion gives each request all the tools of the traffic.
type toolUnion struct {
	*allTools
	latest dayMap[toolsSent] // by thread

	narrowed, forbidden bool // some request got allowed_tools; tool_choice none
}

// allTools holds the first definition of each tool, in order of appearance.
type allTools struct {
	item  *prompt.Item // nil without any
	index map[toolName]int
}

// toolsSent is what a conversation's latest request with tools had.
type toolsSent struct {
	union  *prompt.Item
	serial bool // parallel_tool_calls was false
}

// A toolName tells a tool from the others of a request, whatever its definition.
type toolName struct {
	name string
	kind prompt.Kind
}

func nameOf(tool *prompt.Block) toolName { return toolName{tool.Name, tool.Kind} }

func (*toolUnion) String() string { return "union" }

func (t *toolUnion) start(ahead *lookahead) (err error) {
	t.allTools, err = find(ahead.env.Findings, "tools "+ahead.step.only.String(), func() (*allTools, error) { return gatherTools(ahead) })
	return err
}

func gatherTools(ahead *lookahead) (*allTools, error) {
	all := &allTools{index: map[toolName]int{}}
	var last *prompt.Item
	var blocks []prompt.Block
	err := ahead.scan(nil, ahead.step.only, func(d *draft) {
		if d.Tools == nil || d.Tools == last || len(blocks) > maxUnion {
			return
		}
		last = d.Tools
		for i := range last.Blocks {
			name := nameOf(&last.Blocks[i])
			if _, seen := all.index[name]; !seen {
				all.index[name], blocks = len(blocks), append(blocks, last.Blocks[i])
			}
		}
	})
	if len(blocks) > maxUnion {
		return nil, fmt.Errorf("the traffic has over %s tools; limit the union to one application with only", units.Count(maxUnion))
	}
	if last != nil {
		all.item = last.WithBlocks(blocks...)
	}
	return all, err
}

func (t *toolUnion) edit(d *draft) {
	if !d.hasPrompt() {
		return
	}
	own := d.Tools
	if own == nil {
		// A side call under the conversation's id, such as for a title, holds no reply.
		if sent, ok := t.latest.Get(d.Thread); ok && slices.ContainsFunc(d.Input, isReply) {
			r := d.change()
			r.Tools, r.Options.SerialCalls, r.Options.ToolChoice, t.forbidden = sent.union, sent.serial, prompt.ChooseNone, true
		}
		return
	}
	union := t.unionFor(d)
	t.latest.Put(d.Time, d.Thread, toolsSent{union, d.Options.SerialCalls})
	if union.ID == own.ID {
		return
	}
	r := d.change()
	r.Tools, t.narrowed = union, true
	if len(union.Blocks) > len(own.Blocks) && r.Options.ToolChoice == prompt.ChooseRequired {
		r.Options.ToolChoice = prompt.ChooseAuto // allowed_tools says it now
	}
}

func isReply(item *prompt.Item) bool { return item.Role == prompt.Assistant }

// unionFor returns the union with a request's own definitions in it. Requests that
// only pick among the usual definitions all share one item.
func (t *toolUnion) unionFor(d *draft) *prompt.Item {
	own := d.Tools
	var differences prompt.Hash
	for i := range own.Blocks {
		tool := &own.Blocks[i]
		if usual := &t.item.Blocks[t.index[nameOf(tool)]]; tool.ID != usual.ID || tool.Tokens != usual.Tokens {
			differences += tool.ID.Then(prompt.Hash(tool.Tokens))
		}
	}
	if differences == 0 {
		return t.item
	}
	return d.derive(t.item, differences, func() []prompt.Block {
		blocks := slices.Clone(t.item.Blocks)
		replaced := make([]bool, len(blocks))
		for _, tool := range own.Blocks {
			if i := t.index[nameOf(&tool)]; replaced[i] {
				blocks = append(blocks, tool) // a second of that name, as hosted tools can be
			} else {
				blocks[i], replaced[i] = tool, true
			}
		}
		return blocks
	})
}

func (t *toolUnion) report(e *summary.Effect) {
	if t.item != nil {
		remind(e, "The union has %s. Conversations without tools get none.", units.Plural(len(t.item.Blocks), "tool"))
	}
}

func (t *toolUnion) steps(app *application) (steps []summary.Action) {
	const title = "send the same tools every time"
	if t.narrowed {
		steps = setting(title, "Send every tool in every request, in one order, and name those that the model may call.", app.pick(
			`{"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "<a tool>"}]}}`,
			`{"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", `+
				`"tools": [{"type": "function", "function": {"name": "<a tool>"}}]}}}`))
	}
	if t.forbidden {
		steps = append(steps, setting(title, "Where a conversation's call now goes without tools, send them, and forbid their use.",
			`{"tool_choice": "none"}`)...)
	}
	return steps
}
