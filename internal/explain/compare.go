package explain

import (
	"slices"

	"github.com/cachecast/cachecast/prompt"
)

// A comparison is how a request differs from an earlier one.
type comparison struct {
	earlier *record
	// reach is how far the request could have been read from it, but for the changes.
	reach   int
	changes []Cause // in the guide's order
	parting parting
	// replaced says that the reach covers new content that stands for the old.
	replaced bool
	// continues says that the request resends the end of the earlier conversation.
	continues bool
	// fresh is how many tokens of messages within the reach had not been sent.
	fresh int
}

// guessed reports whether the reach rests on no sign that the conversation went on.
func (c *comparison) guessed() bool { return c.replaced && !c.continues }

// A parting is the first message in which two requests differ. Each index is
// one that Request.ItemAt takes, or the length of Input if the request ends first.
type parting struct{ earlier, later int32 }

// firstMessage returns the index of the first item after tools and schema.
func firstMessage(r *prompt.Request, lateInstructions bool) int32 {
	if r.Instructions != nil && !lateInstructions {
		return prompt.ItemInstructions
	}
	return 0
}

func part(earlier, later *record) parting {
	a, b, late := &earlier.request, &later.request, later.model.Cache.LateInstructions
	p := parting{firstMessage(a, late), firstMessage(b, late)}
	for int(p.earlier) < len(a.Input) && int(p.later) < len(b.Input) && a.ItemAt(p.earlier).ID == b.ItemAt(p.later).ID {
		p = parting{p.earlier + 1, p.later + 1}
	}
	return p
}

// settingChanges returns the causes that change a prompt ahead of its messages.
func settingChanges(earlier, later *record) []Cause {
	a, b := &earlier.request, &later.request
	var changes []Cause
	for cause, differs := range [...]bool{
		ModelChanged:  earlier.model != later.model,
		KeyChanged:    a.Options.Key != b.Options.Key,
		TierChanged:   earlier.tier != later.tier,
		ToolsChanged:  idOf(a.Tools) != idOf(b.Tools) || a.Options.SerialCalls != b.Options.SerialCalls,
		FormatChanged: idOf(a.Schema) != idOf(b.Schema) || a.Options.JSONObject != b.Options.JSONObject,
		EffortChanged: a.Options.Effort != b.Options.Effort && a.Options.EffortOn(earlier.model) != b.Options.EffortOn(later.model) ||
			a.Options.Pro != b.Options.Pro,
		VerbosityChanged: a.Options.Verbosity != b.Options.Verbosity,
	} {
		if differs {
			changes = append(changes, Cause(cause))
		}
	}
	return changes
}

func idOf(item *prompt.Item) prompt.Hash {
	if item == nil {
		return 0
	}
	return item.ID
}

// messageChanges returns the causes for messages that part at p, and the index
// of the later request's new compaction item, or -1.
func messageChanges(earlier, later *prompt.Request, p parting) (changes []Cause, compaction int) {
	compaction = slices.IndexFunc(later.Input, func(item *prompt.Item) bool {
		return item.Blocks[0].Kind == prompt.Compaction &&
			!slices.ContainsFunc(earlier.Input, func(old *prompt.Item) bool { return old.ID == item.ID })
	})
	parted := int(p.later) < len(later.Input)
	// A usage-only conversation parts from its last turn only when it shrinks.
	if parted && later.ItemAt(p.later).Blocks[0].Kind == prompt.Span && earlier.Thread == later.Thread {
		compaction = len(later.Input) - 1
	}
	if compaction >= 0 {
		changes = append(changes, Compacted)
	}
	if compaction < 0 || parted && later.ItemAt(p.later).Role.Instructs() && earlier.ItemAt(p.earlier).Role.Instructs() {
		changes = append(changes, InputChanged)
	}
	return changes, compaction
}

// best returns the comparison that accounts for the most of the request. It has
// no changes unless it reaches past the prefix that is shared outright.
func (s *search) best(pool *blockPool) comparison {
	best := comparison{reach: s.shared}
	if s.known == len(s.ends) || !s.hasBlocks() {
		return best
	}
	for _, earlier := range s.candidates() {
		c := s.compare(earlier, pool)
		// The conversation's own last turn comes first, and gives way only to a clear gain.
		margin := 0
		if len(best.changes) > 0 && best.earlier.request.Thread == s.now.request.Thread {
			margin = (best.reach - s.shared) / 10
		}
		switch {
		case c.continues && best.guessed():
			best = c
		case best.continues && c.guessed():
		case c.reach > best.reach+margin, c.reach >= best.reach && len(c.changes) < len(best.changes):
			best = c
		}
	}
	return best
}

func (s *search) compare(earlier *record, pool *blockPool) comparison {
	a, b := &earlier.request, &s.now.request
	c := comparison{earlier: earlier, parting: part(earlier, s.now), changes: settingChanges(earlier, s.now)}
	agreed := s.endOf(c.parting.later - 1) // the messages agree up to here
	switch ended := int(c.parting.earlier) == len(a.Input) || int(c.parting.later) == len(b.Input); {
	case ended && len(c.changes) == 0 && agreed > s.shared:
		c.reach, c.changes = agreed, []Cause{InputChanged} // the same messages render otherwise
	case ended:
		c.reach = agreed
	case !s.extends && (c.parting.later >= s.ends[s.known].Item || a.Thread == b.Thread || s.resent(&c) > 0):
		s.compareParted(&c, agreed, pool)
	}
	return c
}

// compareParted finishes the comparison of requests whose messages part.
func (s *search) compareParted(c *comparison, agreed int, pool *blockPool) {
	a, b := &c.earlier.request, &s.now.request
	reach, resumes := s.align(c, pool)
	if len(c.changes) > 0 && agreed-s.endOf(prompt.ItemSchema) >= notable {
		reach = max(reach, agreed) // the same messages, however unlike the tools are
	}
	resent := s.resent(c)
	c.continues = resent > s.shared
	if end := max(s.editedInstructions(c), resent); end > 0 {
		reach, resumes = max(reach, end), true
	}
	changes, compaction := messageChanges(a, b, c.parting)
	if compaction >= 0 {
		reach, c.replaced = max(reach, s.endOf(int32(compaction))), true
	} else if surelyOneThread(a, b, int(c.parting.later)) && agreed > 0 && int(c.parting.later) < len(b.Input)-1 &&
		slices.ContainsFunc(a.Input[max(0, c.parting.earlier):], isReply) {
		// The conversation's past was replaced: all but its latest turn is affected.
		last := len(b.Input) - 1
		for last >= 0 && !isReply(b.Input[last]) {
			last--
		}
		reach, c.replaced = max(reach, s.endOf(max(int32(last), c.parting.later))), true
	}
	if resumes || c.replaced {
		c.changes = append(c.changes, changes...)
	}
	if len(c.changes) > 0 {
		c.reach = reach
	}
}

// editedInstructions looks for a small edit at the end of a leading developer
// message, which align takes for new content. It returns where the messages that
// agree after it end, or 0 if there is none.
func (s *search) editedInstructions(c *comparison) int {
	a, b, p := &c.earlier.request, &s.now.request, c.parting
	old, now := a.ItemAt(p.earlier), b.ItemAt(p.later)
	i := firstDifferent(old.Blocks, now.Blocks)
	if !old.Role.Instructs() || !now.Role.Instructs() || i == min(len(old.Blocks), len(now.Blocks)) ||
		slices.ContainsFunc(b.Input[:max(0, p.later)], isQuestion) {
		return 0
	}
	common := now.Blocks[i].SharedTokens(&old.Blocks[i])
	if rest := int(max(old.Blocks[i].Tokens, now.Blocks[i].Tokens)) - common; rest >= min(notable, common+1) {
		return 0
	}
	for int(p.earlier)+1 < len(a.Input) && int(p.later)+1 < len(b.Input) && a.Input[p.earlier+1].ID == b.Input[p.later+1].ID {
		p = parting{p.earlier + 1, p.later + 1}
	}
	return s.endOf(p.later)
}

// resent looks for the end of an earlier conversation after the parting, however
// short its turns are. It returns the position there, or 0.
func (s *search) resent(c *comparison) int {
	a, b := c.earlier.request.Input, s.now.request.Input
	last := len(a) - 1
	if last <= int(c.parting.earlier) || !slices.ContainsFunc(a[max(0, c.parting.earlier):], isReply) {
		return 0
	}
	for i := max(1, int(c.parting.later)); i < len(b); i++ {
		if b[i].ID == a[last].ID && (b[i].Blocks[0].Tokens >= telling || b[i-1].ID == a[last-1].ID) {
			return s.endOf(int32(i))
		}
	}
	return 0
}

func isReply(item *prompt.Item) bool { return item.Role == prompt.Assistant }

// endOf returns the position at which an item, or the last before it that renders, ends.
func (s *search) endOf(item int32) int {
	i, _ := slices.BinarySearchFunc(s.ends, item+1, func(b prompt.Boundary, next int32) int {
		if b.Item < next {
			return -1
		}
		return 1
	})
	return s.start(i)
}

// align returns the furthest position up to which most of the request's new
// content was in the earlier one too, and whether some of that lies after the
// place where their messages part. Content that merely ends differently is new,
// not changed.
func (s *search) align(c *comparison, pool *blockPool) (reach int, resumes bool) {
	pool.fill(&c.earlier.request, c.parting.earlier)
	old, parted, after := 0, false, 0 // tokens that the earlier request had; those after the parting
	fresh := 0
	for i := s.known; i < len(s.ends); i++ {
		end, block := &s.ends[i], s.block(i)
		upTo, size := int(end.Position), int(end.Position)-s.start(i)
		twin, sameRole := s.twin(c, end)
		same := end.Item >= prompt.ItemInstructions && end.Item < c.parting.later || !parted && sameRole && twin.ID == block.ID
		parted = parted || end.Item >= c.parting.later && !same
		switch {
		case same, pool.holds(block, twin), twin != nil && block.Name != "" && block.Name == twin.Name && 2*block.SharedTokens(twin) >= size:
			if old += size; parted {
				after += size
			}
		case twin != nil && block.SharedTokens(twin) >= notable:
			upTo = s.within(i, block.SharedTokens(twin))
			old += upTo - s.start(i)
		default:
			if end.Item >= prompt.ItemInstructions {
				fresh += size
			}
			continue
		}
		if 2*old >= upTo-s.start(s.known) && old >= notable && (after == 0 || after >= notable) {
			reach, resumes, c.fresh = upTo, after > 0, fresh
		}
	}
	return reach, resumes
}

// twin returns the earlier request's block in the place of one of this request's,
// among the definitions or in the message where they part, or nil.
func (s *search) twin(c *comparison, end *prompt.Boundary) (twin *prompt.Block, sameRole bool) {
	var item *prompt.Item
	if end.Item == c.parting.later {
		item = c.earlier.request.ItemAt(c.parting.earlier)
	} else if end.Item < prompt.ItemInstructions {
		item = c.earlier.request.ItemAt(end.Item)
	}
	if int(end.Block) >= len(blocksOf(item)) {
		return nil, false
	}
	now := s.now.request.ItemAt(end.Item)
	return &item.Blocks[end.Block], item.Role == now.Role && item.Name == now.Name
}

// A blockPool is the blocks of an earlier request, by content and by ending.
type blockPool map[prompt.Hash]*prompt.Block

// fill takes the request's tools and schema, and its messages from an index on.
func (p *blockPool) fill(r *prompt.Request, from int32) {
	if len(*p) > 1024 || *p == nil { // clearing costs as much as a map ever held
		*p = blockPool{}
	}
	clear(*p)
	for i := int32(prompt.ItemTools); int(i) < len(r.Input); i++ {
		item := r.ItemAt(i)
		for b := 0; item != nil && (i < prompt.ItemInstructions || i >= from) && b < len(item.Blocks); b++ {
			block := &item.Blocks[b]
			if (*p)[block.ID] = block; block.Kind == prompt.Text && block.Link != 0 {
				(*p)[block.Link] = block
			}
		}
	}
}

// holds reports whether the pool has a block, or a lightly edited form of it.
// The twin, if any, stood in the same place.
func (p blockPool) holds(b, twin *prompt.Block) bool {
	return p[b.ID] != nil || b.Kind == prompt.Text && (resembles(b, p[b.Link]) || resembles(b, twin))
}

// resembles reports whether most of a text, after its first difference from
// another, is in that one too. Without the texts, it goes by their endings and sizes.
func resembles(b, other *prompt.Block) bool {
	if other == nil || b.Tokens < notable {
		return false
	}
	if b.Text == "" || other.Text == "" {
		return b.Link != 0 && b.Link == other.Link && max(b.Tokens-other.Tokens, other.Tokens-b.Tokens) <= notable/2
	}
	start := commonPrefix(b.Text, other.Text)
	rest, otherRest := b.Text[start:], other.Text[start:]
	const leastBytes = 4 * notable
	return len(rest) >= leastBytes && (2*commonSuffix(rest, otherRest) >= len(rest) || mostlyIn(rest, otherRest))
}
