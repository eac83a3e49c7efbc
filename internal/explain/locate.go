package explain

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/prompt"
)

const pathInstructions = "instructions"

// PathUnlogged is the path of every place in a usage-only log.
const PathUnlogged = "prompt"

func index(name string, i int) string { return name + "[" + strconv.Itoa(i) + "]" }

// locate says where and how the later request differs, for a cause that is a change.
func (r *Reason) locate(p divergence) {
	a, b := r.earlier, r.later
	setting := func(from, to string) { r.Change = Change(cmp.Or(from, "none") + " to " + cmp.Or(to, "none")) }
	r.Path = b.pathOfSetting(r.Cause)
	switch r.Cause {
	case ModelChanged:
		setting(a.model.Name, b.model.Name)
	case KeyChanged: // its values may name customers
	case TierChanged:
		setting(a.tier.String(), b.tier.String())
	case ToolsChanged:
		r.locateTool()
	case FormatChanged:
		r.Change = SchemaChanged
		if a.schema != nil && b.schema != nil {
			r.diffJSON(a.schema.Blocks[0].Text, b.schema.Blocks[0].Text)
		}
	case EffortChanged:
		if a.options.Pro != b.options.Pro {
			r.Path = "reasoning.mode"
		} else {
			setting(a.options.Effort, b.options.Effort)
		}
	case VerbosityChanged:
		setting(a.options.Verbosity, b.options.Verbosity)
	case Compacted:
		_, compaction := messageChanges(a, b, p)
		r.at(prompt.Place{Item: compaction})
	default:
		r.locateMessage(p)
	}
}

// pathOfSetting returns the field of the request's body that a change is in.
func (s *settings) pathOfSetting(c Cause) string {
	switch c {
	case ModelChanged:
		return "model"
	case KeyChanged:
		return "prompt_cache_key"
	case TierChanged:
		return "service_tier"
	case ToolsChanged:
		return "tools"
	case FormatChanged:
		return s.field("text.format", "response_format")
	case EffortChanged:
		return s.field("reasoning.effort", "reasoning_effort")
	case VerbosityChanged:
		return s.field("text.verbosity", "verbosity")
	default:
		return s.field("input", "messages")
	}
}

// at places the reason at a block of the later request.
func (r *Reason) at(p prompt.Place) {
	b := r.later
	r.Path = b.path(p)
	upToPlace := b.input[:min(max(0, int(p.Item)+1), len(b.input))]
	r.inSystem = !slices.ContainsFunc(upToPlace, func(it *prompt.Item) bool { return !it.Role.Instructs() })
	r.inHistory = b.detail == prompt.BlockHashes || p.Item > 0 && slices.ContainsFunc(b.input[:p.Item], func(it *prompt.Item) bool {
		return isReply(it) || it.Blocks[0].Kind == prompt.Span && it.Role == prompt.User
	})
}

// firstDifferent returns the first index at which two lists of blocks differ.
func firstDifferent(a, b []prompt.Block) int {
	i := 0
	for i < len(a) && i < len(b) && a[i].ID == b[i].ID {
		i++
	}
	return i
}

func (r *Reason) locateTool() {
	a, b := r.earlier, r.later
	if idOf(a.tools) == idOf(b.tools) {
		r.Path = "parallel_tool_calls"
		return
	}
	old, now := blocksOf(a.tools), blocksOf(b.tools)
	if len(now) == 0 {
		r.Change = ToolsDropped
		return
	}
	i := firstDifferent(old, now)
	r.Path = index("tools", i)
	named := func(list []prompt.Block, tool *prompt.Block) bool {
		return slices.ContainsFunc(list, func(other prompt.Block) bool { return other.Name == tool.Name })
	}
	switch {
	case i < len(old) && i < len(now) && old[i].Name == now[i].Name:
		r.Change = SchemaChanged
		r.diffJSON(old[i].Text, now[i].Text)
	case i < len(now) && !named(old[i:], &now[i]):
		r.Change = ToolAdded
	case i < len(old) && !named(now[i:], &old[i]):
		r.Change = ToolRemoved
	default:
		r.Change = ToolsReordered
	}
}

func (r *Reason) locateMessage(p divergence) {
	switch a, b := r.earlier, r.later; {
	case b.detail == prompt.TokenCounts && !p.ends(a, b):
		r.Path, r.Change = PathUnlogged, PromptShrank
	case !p.ends(a, b):
		r.describe(diffMessages(a, b, p).differences[0])
	case p.earlier < a.items:
		r.Change = HistoryTrimmed
	case a.options.API == b.options.API:
		r.Change = ReasoningDropped
	default:
		r.Change = APIChanged
	}
}

// describe sets the reason's place and kind of change to those of a difference.
func (r *Reason) describe(d difference) {
	a, b := r.earlier, r.later
	old, now := a.itemAt(min(d.earlier, a.items-1)), b.itemAt(min(d.later, b.items-1))
	i := min(firstDifferent(old.Blocks, now.Blocks), len(now.Blocks)-1)
	r.at(prompt.Place{Item: min(d.later, b.items-1), Block: int32(i)})
	r.Change, r.Keeps = d.change, d.keeps
	if d.change == MessageRemoved && d.earlier == prompt.ItemInstructions {
		r.Path, r.inHistory = pathInstructions, false
	}
	if !d.inPlace || d.change == BlocksReordered || i >= len(old.Blocks) || old.Blocks[i].ID == now.Blocks[i].ID {
		return
	}
	texts := textPair{old.Blocks[i].Text, now.Blocks[i].Text}
	if texts.earlier == "" || texts.later == "" {
		return
	}
	text := diffText(texts.earlier, texts.later)
	if d.change != TextChanged && d.change != HistoryRewritten && d.change != TurnRewritten || text.change == TextChanged {
		text.change = d.change
	}
	r.setText(text)
	r.sameLines = r.Change == TextReordered && edit.SameLines(texts.earlier, texts.later)
	// move_to_end looks in the instructing messages and the first user message.
	movable := now.Role.Instructs() || isUserMessage(now) && !slices.ContainsFunc(b.input[:d.later], isUserMessage)
	if movable && (r.Change == TextChanged || r.Change == Timestamp || r.Change == UUID) {
		r.texts = texts
	}
}

func (r *Reason) setText(c textChange) {
	r.Change, r.Offset, r.excerpts = c.change, &c.offset, c.excerpts
}
