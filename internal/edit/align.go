package edit

import (
	"slices"

	"github.com/cachecast/cachecast/prompt"
)

// An aligner finds what is new in a request, although its client may have changed
// what it had sent before. It goes by hashes alone, and so needs no text.
//
// The method: find the last item of the earlier request that the later one still
// has ahead of its own last reply. From there on both hold the same replies, and
// the first reply that only the later one has begins what is new.
type aligner struct {
	blocks map[prompt.Hash]bool
	heads  map[uint32]*prompt.Block
}

// An anchor is one item's index in an earlier request and in a later one.
type anchor struct {
	earlier, later int
	// The replies that follow it in each.
	earlierReplies, laterReplies int
}

func (a anchor) continues() bool { return a.laterReplies > a.earlierReplies }

// trims reports whether the later request lacks turns that the earlier one had ahead
// of the anchor. Their first head items are alike.
func (a anchor) trims(earlier, later []*prompt.Item, head int) bool {
	return countReplies(earlier[:a.earlier+1]) > countReplies(later[:a.later+1]) ||
		head < a.earlier && countRole(earlier[:a.earlier], prompt.User) > countRole(later[:a.later], prompt.User)
}

// advance adds a request's items to the branch that they continue, or to a new one.
func (a *aligner) advance(all []*branch, body []*prompt.Item, saysCompacted bool) (*branch, clientEdit) {
	if b := longestPrefix(all, body); b != nil {
		fresh := body[len(b.sent):]
		b.sent = append(b.sent, fresh...)
		if b.full != nil {
			b.full = append(b.full, fresh...)
		}
		return b, appended
	}
	if fresh, ok := afterCompaction(all, body, saysCompacted); ok {
		all[0].set(body, slices.Concat(all[0].items(), fresh))
		return all[0], compacted
	}
	b, at := closest(all, body)
	switch {
	case b == nil:
		return &branch{sent: slices.Clone(body)}, appended
	case !at.continues():
		return b.fork(at, body), appended
	}
	did := rewrote
	if head := commonContent(b.sent, body); at.trims(b.sent, body, head) {
		did = trimmed
		if !b.trimmed || head < b.pinned {
			b.pinned, b.trimmed = head, true
		}
	}
	start := at.later + 1 + runStart(body[at.later+1:], prompt.Assistant, at.earlierReplies)
	fresh := a.withoutMoved(b.sent, body, start)
	fresh = append(fresh, a.inserted(b.sent, body[:max(0, at.later)])...)
	b.set(body, append(slices.Clip(b.items()), fresh...))
	return b, did
}

// set records what a request sent, and what it would have with all put back.
func (b *branch) set(sent, full []*prompt.Item) {
	b.sent, b.full = append(b.sent[:0], sent...), full
	if len(full) == len(sent) && commonItems(full, sent) == len(sent) {
		b.full = nil
	}
}

// fork returns a new branch for a request that goes back to an earlier point of b.
func (b *branch) fork(at anchor, body []*prompt.Item) *branch {
	f, items := new(branch), b.items()
	for i, item := range slices.Backward(items) {
		if sameItem(item, b.sent[at.earlier]) {
			if b.compacted <= i+1 {
				f.compacted, f.summary = b.compacted, b.summary
			}
			f.requests, f.pinned, f.trimmed = b.requests, min(b.pinned, i+1), b.trimmed
			f.set(body, slices.Concat(items[:i+1], body[at.later+1:]))
			return f
		}
	}
	f.sent = slices.Clone(body)
	return f
}

// longestPrefix returns the branch whose latest request body begins with, or nil.
func longestPrefix(all []*branch, body []*prompt.Item) (longest *branch) {
	for _, b := range all {
		if (longest == nil || len(b.sent) > len(longest.sent)) && commonItems(b.sent, body) == len(b.sent) {
			longest = b
		}
	}
	return longest
}

// afterCompaction reports whether the client has compacted the latest branch, and
// returns what follows the summary that the branch did not have.
func afterCompaction(all []*branch, body []*prompt.Item, saysCompacted bool) (fresh []*prompt.Item, ok bool) {
	if len(all) == 0 || len(body) == 0 {
		return nil, false
	}
	isOld := func(item *prompt.Item) bool {
		return slices.ContainsFunc(all[0].sent, func(old *prompt.Item) bool { return sameItem(old, item) })
	}
	summary := slices.IndexFunc(body, func(item *prompt.Item) bool { return item.IsCompaction() && !isOld(item) })
	switch {
	case summary >= 0:
		fresh = body[summary+1:]
	case saysCompacted: // a summary in plain text: it is ahead of any reply, and not the last item
		fresh = body[min(runStart(body, prompt.Assistant, 0), len(body)-1):]
	default:
		return nil, false
	}
	return slices.DeleteFunc(slices.Clone(fresh), isOld), true
}

// closest returns the branch that has least after what it shares with body, or nil.
func closest(all []*branch, body []*prompt.Item) (best *branch, at anchor) {
	for _, b := range all {
		found, ok := findAnchor(b.sent, body)
		if ok && (best == nil || found.earlierReplies < at.earlierReplies) {
			best, at = b, found
		}
	}
	// A first message may be stored in another form than it was sent in.
	if best == nil && len(all) > 0 && countReplies(all[0].sent) == 0 && countReplies(body) == 1 {
		return all[0], anchor{earlier: -1, later: -1, laterReplies: 1}
	}
	return best, at
}

func findAnchor(earlier, later []*prompt.Item) (anchor, bool) {
	lastReply := len(later) - len(afterLastReply(later)) - 1
	// A client rewrites a few of its latest items at most, so the search is short.
	const searched = 64
	for i := len(earlier) - 1; i >= max(0, len(earlier)-searched); i-- {
		if j := bestMatch(earlier, later, i, lastReply); j >= 0 {
			return anchor{i, j, countReplies(earlier[i+1:]), countReplies(later[j+1:])}, true
		}
	}
	return anchor{}, false
}

// bestMatch returns where earlier[i] is in later[:limit], or -1. Of several places,
// as for "continue", it takes the one whose neighbours agree best.
func bestMatch(earlier, later []*prompt.Item, i, limit int) int {
	const neighbours = 16
	best, most := -1, 0
	for j := limit - 1; j >= 0; j-- {
		if !sameItem(earlier[i], later[j]) {
			continue
		}
		agree := 0
		for k := -min(i, j, neighbours); k <= neighbours && i+k < len(earlier) && j+k < len(later); k++ {
			if sameItem(earlier[i+k], later[j+k]) {
				agree++
			}
		}
		if agree > most {
			best, most = j, agree
		}
	}
	return best
}

// withoutMoved returns later[start:] without the blocks that only moved there
// from the end of the earlier request, such as a reminder that is always last.
func (a *aligner) withoutMoved(earlier, later []*prompt.Item, start int) []*prompt.Item {
	a.reset()
	eachMessageBlock(afterLastReply(earlier), func(b *prompt.Block) { a.blocks[b.ID] = true })
	eachMessageBlock(afterLastReply(later[:start]), func(b *prompt.Block) { delete(a.blocks, b.ID) })
	var fresh []*prompt.Item
	for _, item := range later[start:] {
		if isMessage(item) {
			item = filterBlocks(item, func(b *prompt.Block) bool { return !a.blocks[b.ID] })
		}
		if item != nil {
			fresh = append(fresh, item)
		}
	}
	if len(afterLastReply(fresh)) == 0 { // then they are what is asked this time
		return slices.Clone(later[start:])
	}
	return fresh
}

// inserted returns what the messages of a request's old part say for the first
// time, such as fresh documents in place of the last ones. The model must not lose it.
func (a *aligner) inserted(earlier, old []*prompt.Item) (fresh []*prompt.Item) {
	a.reset()
	eachMessageBlock(earlier, func(b *prompt.Block) { a.blocks[b.ID], a.heads[b.Head] = true, b })
	isNew := func(b *prompt.Block) bool {
		whole := a.heads[b.Head]
		shortened := whole != nil && whole.Tokens > b.Tokens && 2*b.SharedTokens(whole) >= int(b.Tokens)
		return !a.blocks[b.ID] && !shortened
	}
	for _, item := range old {
		if !isMessage(item) {
			continue
		}
		if said := filterBlocks(item, isNew); said != nil {
			fresh = append(fresh, said)
		}
	}
	return fresh
}

func (a *aligner) reset() {
	if a.blocks == nil {
		a.blocks, a.heads = map[prompt.Hash]bool{}, map[uint32]*prompt.Block{}
	}
	clear(a.blocks)
	clear(a.heads)
}

// isMessage reports whether the application wrote the item, rather than the model or a tool.
func isMessage(item *prompt.Item) bool { return item.Role == prompt.User || item.Role.Instructs() }

func eachMessageBlock(items []*prompt.Item, visit func(*prompt.Block)) {
	for _, item := range items {
		if isMessage(item) {
			for i := range item.Blocks {
				visit(&item.Blocks[i])
			}
		}
	}
}

// filterBlocks returns the item with only some of its blocks, or nil if none is left.
func filterBlocks(item *prompt.Item, keep func(*prompt.Block) bool) *prompt.Item {
	var kept []prompt.Block
	for i := range item.Blocks {
		if keep(&item.Blocks[i]) {
			kept = append(kept, item.Blocks[i])
		}
	}
	switch len(kept) {
	case 0:
		return nil
	case len(item.Blocks):
		return item
	}
	return item.WithBlocks(kept...)
}

func afterLastReply(items []*prompt.Item) []*prompt.Item {
	i := len(items)
	for i > 0 && items[i-1].Role != prompt.Assistant {
		i--
	}
	return items[i:]
}

// startsRun reports whether items[i] has a role that the item before it does not.
func startsRun(items []*prompt.Item, role prompt.Role, i int) bool {
	return items[i].Role == role && (i == 0 || items[i-1].Role != role)
}

// runStart returns the index of a role's nth run, from 0, or len(items).
func runStart(items []*prompt.Item, role prompt.Role, n int) int {
	for i := range items {
		if !startsRun(items, role, i) {
			continue
		}
		if n == 0 {
			return i
		}
		n--
	}
	return len(items)
}

func countRuns(items []*prompt.Item, role prompt.Role) (n int) {
	for i := range items {
		if startsRun(items, role, i) {
			n++
		}
	}
	return n
}

func countReplies(items []*prompt.Item) int { return countRuns(items, prompt.Assistant) }

func countRole(items []*prompt.Item, role prompt.Role) (n int) {
	for _, item := range items {
		if item.Role == role {
			n++
		}
	}
	return n
}

// sameItem tells apart equal calls and results by their ids, and spans by their sizes.
func sameItem(a, b *prompt.Item) bool {
	if a == b || a.ID != b.ID {
		return a == b
	}
	switch x, y := &a.Blocks[len(a.Blocks)-1], &b.Blocks[len(b.Blocks)-1]; x.Kind {
	case prompt.Span:
		return x.Tokens == y.Tokens
	case prompt.Call:
		return x.Link == y.Link
	default:
		return a.Role != prompt.Tool || a.Link == b.Link
	}
}

// commonItems returns how many items two lists begin with alike.
func commonItems(a, b []*prompt.Item) (n int) {
	for {
		n += prompt.SharedItems(a[n:], b[n:])
		if n == min(len(a), len(b)) || !sameItem(a[n], b[n]) {
			return n
		}
		n++
	}
}

// commonContent is commonItems, whatever the order of each item's blocks.
func commonContent(a, b []*prompt.Item) (n int) {
	for n < min(len(a), len(b)) && unorderedID(a[n]) == unorderedID(b[n]) {
		n++
	}
	return n
}

func unorderedID(item *prompt.Item) (sum prompt.Hash) {
	for i := range item.Blocks {
		sum += prompt.Hash(item.Role).Then(item.Blocks[i].ID)
	}
	return sum
}
