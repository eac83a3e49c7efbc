package explain

import (
	"slices"

	"github.com/cachecast/cachecast/prompt"
)

// A comparison is how a request differs from an earlier one.
type comparison struct {
	earlier *record
	// reach is how far the request could have been read from it, but for the changes.
	reach      int
	changes    []Cause // in the guide's order
	divergence divergence
	// replaced says that the reach covers new content that stands for the old.
	replaced bool
	// fresh is how many tokens of messages within the reach had not been sent.
	fresh int
	// differences is set if the request is the next turn of the earlier one, with its history changed.
	differences []difference
}

// A divergence is the first message in which two requests differ. Each index is
// one that itemAt takes, or the length of the input if the request ends first.
type divergence struct{ earlier, later int32 }

// firstMessage returns the index of the first item after tools and schema.
func firstMessage(r *record, lateInstructions bool) int32 {
	if r.instructions != nil && !lateInstructions {
		return prompt.ItemInstructions
	}
	return 0
}

func divergenceOf(a, b *record) divergence {
	late := b.model.Cache.LateInstructions
	return divergence{firstMessage(a, late), firstMessage(b, late)}.skipEqual(a, b)
}

func (p divergence) skipEqual(a, b *record) divergence {
	for !p.ends(a, b) && a.itemAt(p.earlier).ID == b.itemAt(p.later).ID {
		p = divergence{p.earlier + 1, p.later + 1}
	}
	return p
}

// ends reports whether either request has no more messages.
func (p divergence) ends(a, b *record) bool { return p.earlier == a.items || p.later == b.items }

// settingChanges returns the causes that change a prompt ahead of its messages.
func settingChanges(a, b *record) []Cause {
	var changes []Cause
	sameEffort := a.options.Effort == b.options.Effort || a.options.EffortOn(a.model) == b.options.EffortOn(b.model)
	for cause, differs := range [...]bool{
		ModelChanged:     a.model != b.model,
		KeyChanged:       a.options.Key != b.options.Key,
		TierChanged:      a.tier != b.tier,
		ToolsChanged:     idOf(a.tools) != idOf(b.tools) || a.options.SerialCalls != b.options.SerialCalls,
		FormatChanged:    idOf(a.schema) != idOf(b.schema) || a.options.JSONObject != b.options.JSONObject,
		EffortChanged:    !sameEffort || a.options.Pro != b.options.Pro,
		VerbosityChanged: a.options.Verbosity != b.options.Verbosity,
	} {
		if differs {
			changes = append(changes, Cause(cause))
		}
	}
	return changes
}

// messageChanges returns the causes for messages that part at p, and the index
// of the later request's new compaction item, or -1.
func messageChanges(a, b *record, p divergence) (changes []Cause, compaction int32) {
	compaction = int32(slices.IndexFunc(b.input, func(item *prompt.Item) bool {
		return item.IsCompaction() && !holds(a.input, item)
	}))
	diverged := p.later < b.items
	// A usage-only conversation parts from its last turn only when it shrinks. Real compactions
	// leave under a fifth of the prompt, and dropped reasoning over four fifths.
	shrank := diverged && b.detail == prompt.TokenCounts && a.thread == b.thread
	if shrank && (b.compacted || 2*tokensOf(b.input...) < tokensOf(a.input...)) {
		compaction = b.items - 1
	}
	if compaction >= 0 {
		changes = append(changes, Compacted)
	}
	if compaction < 0 || diverged && b.itemAt(p.later).Role.Instructs() && a.itemAt(p.earlier).Role.Instructs() {
		changes = append(changes, InputChanged)
	}
	return changes, compaction
}

// best returns the comparison that accounts for the most of the request. It has
// no changes unless they cost something.
func (s *search) best(pool *blockPool) comparison {
	best := comparison{reach: s.shared}
	if s.known == len(s.ends) || !s.hasBlocks() || s.extends && s.previous == s.nearest {
		return best
	}
	if own, ok := s.compareOwn(); ok {
		return own
	}
	for _, earlier := range s.candidates() {
		c := s.compare(earlier, pool)
		if c.reach > best.reach || c.reach == best.reach && len(c.changes) < len(best.changes) {
			best = c
		}
	}
	if best.reach <= s.shared {
		best.changes = nil
	}
	return best
}

// compareOwn compares the request with its conversation's previous one, if it plainly
// goes on from there. What other conversations happen to hold is then beside the point.
func (s *search) compareOwn() (c comparison, ok bool) {
	a, b := s.previous, s.now
	if a == nil || a.content == nil || b.detail != prompt.Messages || !hasReply(b.input) {
		return c, false
	}
	p := divergenceOf(a, b)
	c = comparison{earlier: a, divergence: p, changes: settingChanges(a, b), reach: s.endOf(p.later - 1)}
	if p.ends(a, b) {
		return c, p.earlier == a.items && len(c.changes) > 0 && c.reach > s.shared
	}
	if _, compaction := messageChanges(a, b, p); compaction >= 0 {
		return c, false
	}
	d := diffMessages(a, b, p)
	if !d.continues {
		return c, false
	}
	c.changes, c.differences, c.fresh = append(c.changes, InputChanged), d.differences, d.fresh
	c.reach = s.endOf(d.resent - 1)
	return c, c.reach >= s.start(s.known)
}

func (s *search) compare(a *record, pool *blockPool) comparison {
	b := s.now
	c := comparison{earlier: a, divergence: divergenceOf(a, b), changes: settingChanges(a, b)}
	agreed := s.endOf(c.divergence.later - 1) // the messages agree up to here
	switch ended := c.divergence.ends(a, b); {
	case ended && len(c.changes) == 0 && agreed > s.shared:
		c.reach, c.changes = agreed, []Cause{InputChanged} // the same messages render otherwise
	case ended:
		c.reach = agreed
	case !s.extends && (c.divergence.later >= s.ends[s.known].Item || a.thread == b.thread || s.resent(&c) > 0):
		s.compareDiverged(&c, agreed, pool)
	}
	return c
}

// compareDiverged finishes the comparison of requests whose messages part.
func (s *search) compareDiverged(c *comparison, agreed int, pool *blockPool) {
	a, b, p := c.earlier, s.now, c.divergence
	reach, resumes := s.align(c, pool)
	if len(c.changes) > 0 && agreed-s.endOf(prompt.ItemSchema) >= notable {
		reach = max(reach, agreed) // the same messages, however unlike the tools are
	}
	if end := max(s.editedInstructions(c), s.resent(c)); end > 0 {
		reach, resumes = max(reach, end), true
	}
	changes, compaction := messageChanges(a, b, p)
	switch {
	case compaction >= 0:
		reach, c.replaced = max(reach, s.endOf(compaction)), true
	case b.detail == prompt.TokenCounts && a.thread == b.thread:
		reach, c.replaced = s.endOf(b.items-1), true
	case sameConversation(a, b, p.later) && agreed > 0 && p.later < b.items-1 && hasReply(a.input[max(0, p.earlier):]):
		// The conversation's past was replaced: all but its latest turn is affected.
		last := b.items - 1
		for last >= 0 && !isReply(b.input[last]) {
			last--
		}
		reach, c.replaced = max(reach, s.endOf(max(last, p.later))), true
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
	a, b, p := c.earlier, s.now, c.divergence
	old, now := a.itemAt(p.earlier), b.itemAt(p.later)
	i := firstDifferent(old.Blocks, now.Blocks)
	if !old.Role.Instructs() || !now.Role.Instructs() || i == min(len(old.Blocks), len(now.Blocks)) ||
		slices.ContainsFunc(b.input[:max(0, p.later)], isUserMessage) {
		return 0
	}
	common := now.Blocks[i].SharedTokens(&old.Blocks[i])
	if rest := int(max(old.Blocks[i].Tokens, now.Blocks[i].Tokens)) - common; rest >= min(notable, common+1) {
		return 0
	}
	return s.endOf(divergence{p.earlier + 1, p.later + 1}.skipEqual(a, b).later - 1)
}

// resent looks for the end of an earlier conversation after the divergence, however
// short its turns are. It returns the position there, or 0.
func (s *search) resent(c *comparison) int {
	a, b := c.earlier.input, s.now.input
	last := len(a) - 1
	if last <= int(c.divergence.earlier) || !hasReply(a[max(0, c.divergence.earlier):]) {
		return 0
	}
	if !hasReply(b) && !slices.ContainsFunc(b, (*prompt.Item).IsCompaction) {
		return 0 // a first turn, which may end with the same note as every other
	}
	for i := max(1, int(c.divergence.later)); i < len(b); i++ {
		if b[i].ID == a[last].ID && (b[i].Blocks[0].Tokens >= distinctive || b[i-1].ID == a[last-1].ID) {
			return s.endOf(int32(i))
		}
	}
	return 0
}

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
	pool.fill(c.earlier, c.divergence.earlier)
	old, diverged, after := 0, false, 0 // tokens that the earlier request had; those after the divergence
	fresh := 0
	for i := s.known; i < len(s.ends); i++ {
		end, block := &s.ends[i], s.block(i)
		upTo, size := int(end.Position), int(end.Position)-s.start(i)
		counterpart, sameRole := s.counterpart(c, end)
		same := end.Item >= prompt.ItemInstructions && end.Item < c.divergence.later || !diverged && sameRole && counterpart.ID == block.ID
		sameName := counterpart != nil && block.Name != "" && block.Name == counterpart.Name
		diverged = diverged || end.Item >= c.divergence.later && !same
		switch {
		case same, pool.holds(block, counterpart), sameName && 2*block.SharedTokens(counterpart) >= size:
			old += size
			if diverged {
				after += size
			}
		case counterpart != nil && block.SharedTokens(counterpart) >= notable:
			upTo = s.within(i, block.SharedTokens(counterpart))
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

// counterpart returns the earlier request's block in the place of one of this request's,
// among the definitions or in the message where they part, or nil.
func (s *search) counterpart(c *comparison, end *prompt.Boundary) (counterpart *prompt.Block, sameRole bool) {
	var item *prompt.Item
	if end.Item == c.divergence.later {
		item = c.earlier.itemAt(c.divergence.earlier)
	} else if end.Item < prompt.ItemInstructions {
		item = c.earlier.itemAt(end.Item)
	}
	if int(end.Block) >= len(blocksOf(item)) {
		return nil, false
	}
	now := s.now.itemAt(end.Item)
	return &item.Blocks[end.Block], item.Role == now.Role && item.Name == now.Name
}

// A blockPool is the blocks of an earlier request, by content and by ending.
type blockPool map[prompt.Hash]*prompt.Block

// fill takes the request's tools and schema, and its messages from an index on.
func (p *blockPool) fill(r *record, from int32) {
	if len(*p) > 1024 || *p == nil { // clearing costs as much as a map ever held
		*p = blockPool{}
	}
	clear(*p)
	for i := int32(prompt.ItemTools); i < r.items; i++ {
		item := r.itemAt(i)
		for b := 0; item != nil && (i < prompt.ItemInstructions || i >= from) && b < len(item.Blocks); b++ {
			block := &item.Blocks[b]
			(*p)[block.ID] = block
			if block.Kind == prompt.Text && block.Link != 0 {
				(*p)[block.Link] = block
			}
		}
	}
}

// holds reports whether the pool has a block, or a lightly edited form of it.
// The counterpart, if any, stood in the same place.
func (p blockPool) holds(b, counterpart *prompt.Block) bool {
	return p[b.ID] != nil || b.Kind == prompt.Text && (resembles(b, p[b.Link]) || resembles(b, counterpart))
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
