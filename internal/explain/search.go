package explain

import (
	"cmp"
	"iter"
	"slices"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// notable is the fewest tokens that two blocks must share for it to mean
// something. Unrelated messages often open with the same few words.
const notable = 64

// distinctive is the fewest tokens of a block that are unlikely to be sent twice by chance.
const distinctive = 16

// A search looks through memory for what one request could have reused.
type search struct {
	*memory
	call  *run.Call
	now   *record
	ends  []prompt.Boundary
	owner prompt.Hash // organization and region, across which nothing is compared
	// previous is the latest request of the same conversation, or nil.
	previous *record

	// known is how many of ends an earlier request had too, with the same scope
	// and settings; the rest are new. shared is the tokens that they had in
	// common, which may reach into the next block, and nearest is that request.
	known, shared int
	nearest       *record
	// extends says that the request is all of nearest and more, in one conversation.
	extends bool
	// sample stands for the first new block wherever it is edited, or is 0.
	sample prompt.Hash
}

func newSearch(m *memory, c *run.Call) search {
	r := c.Request
	s := search{memory: m, call: c, ends: c.Result.Layout.Ends}
	s.owner = prompt.HashString(r.Options.Organization).Then(prompt.HashString(r.Options.Region))
	s.previous, _ = m.find(byThread, s.owner.Then(r.Thread))
	start := s.findPrefix()
	s.now = newRecord(c, cmp.Or(s.previous, m.bySerial(m.nextSerial()-1)), start)
	s.now.serial = m.nextSerial()
	s.extends = start != nil && (sameConversation(start, s.now, start.items) || oneTurn(r.Input[start.items:]))
	if s.known < len(s.ends) && s.now.detail == prompt.Messages {
		s.findInsideBlock()
		if !s.extends {
			s.sample = sampleOf(s.block(s.known).Text)
		}
	}
	s.shared = max(s.shared, c.Result.Overlap.Match) // an entry can outlive the horizon
	return s
}

// findPrefix finds the longest prefix that was sent before. It returns the request
// that sent it, if that is of this conversation and sent nothing more.
func (s *search) findPrefix() *record {
	for s.known = len(s.ends); s.known > 0; s.known-- {
		end := &s.ends[s.known-1]
		earlier, at := s.find(byPrefix, end.Key)
		if earlier == nil {
			continue
		}
		s.nearest, s.shared = earlier, int(end.Position)
		if earlier.thread != s.call.Request.Thread || earlier.items == 0 || at.item != earlier.items-1 || at.item != end.Item {
			return nil
		}
		if earlier.content != nil && earlier.input[at.item].ID != s.call.Request.Input[at.item].ID {
			return nil // one of the two goes on to another block
		}
		return earlier
	}
	return nil
}

// sameConversation reports whether two requests that agree on some items of input
// are of one conversation. One that the log does not name is inferred, which a
// stock opening question misleads.
func sameConversation(earlier, later *record, agreed int32) bool {
	return earlier.thread == later.thread && (later.named || hasReply(later.input[:max(0, agreed)]))
}

// oneTurn reports whether some items hold at most one user message.
func oneTurn(items []*prompt.Item) bool {
	return !slices.ContainsFunc(items[slices.IndexFunc(items, isUserMessage)+1:], isUserMessage)
}

// hasBlocks is false for a block-hash trace, which has only prefixes.
func (s *search) hasBlocks() bool { return s.now.detail != prompt.BlockHashes }

func (s *search) block(end int) *prompt.Block { return s.ends[end].Place().In(s.call.Request) }

// start returns the position of the end before ends[i].
func (s *search) start(i int) int {
	if i == 0 {
		return 0
	}
	return int(s.ends[i-1].Position)
}

// within returns the position after the first n tokens of the block at ends[i].
func (s *search) within(i, n int) int {
	return max(s.start(i), int(s.ends[i].Position)-max(0, int(s.block(i).Tokens)-n))
}

// findInsideBlock extends the shared prefix into the first new block.
func (s *search) findInsideBlock() {
	var best *record
	var at location
	for key := range s.cuts(s.known) {
		if earlier, where := s.find(byPrefix, key); earlier != nil && earlier.content != nil {
			best, at = earlier, where
		}
	}
	if best != nil {
		common := s.block(s.known).SharedTokens(&best.itemAt(at.item).Blocks[at.block])
		s.nearest, s.shared, s.extends = best, s.within(s.known, common), false
	}
}

// cuts yields keys for the prefixes that end inside the block at ends[i], at
// doubling depths.
func (s *search) cuts(i int) iter.Seq[prompt.Hash] {
	return func(yield func(prompt.Hash) bool) {
		var before prompt.Hash
		if i > 0 {
			before = s.ends[i-1].Key
		} else {
			before = s.call.Result.Scope.Then(s.call.Request.Hidden(s.now.model))
		}
		before = before.Then(prompt.Hash(s.call.Request.ItemAt(s.ends[i].Item).Role))
		b := s.block(i)
		for n := notable; n*prompt.TokenHashBytes <= len(b.TokenHashes); n *= 2 {
			if !yield(before.Then(b.Cut(n))) {
				return
			}
		}
	}
}

// contents yields keys that the block at ends[i] would have in other prompts
// within a scope, the most distinctive first.
func (s *search) contents(i int, scope prompt.Hash) iter.Seq[prompt.Hash] {
	return func(yield func(prompt.Hash) bool) {
		b, before := s.block(i), prompt.Hash(0)
		if i > 0 {
			before = s.block(i - 1).ID
		}
		if !yield(scope.Then(before).Then(b.ID)) || b.Tokens < distinctive || !yield(scope.Then(b.ID)) || b.Tokens < notable {
			return
		}
		if b.Kind == prompt.Text && b.Link != 0 && !yield(scope.Then(b.Link)) {
			return
		}
		if yield(scope.Then(b.Cut(notable))) && i == s.known && s.sample != 0 {
			yield(scope.Then(s.sample))
		}
	}
}

// withContent returns the latest request in a scope that had something like the
// block at ends[i], or nil.
func (s *search) withContent(i int, scope prompt.Hash) *record {
	for key := range s.contents(i, scope) {
		if r, _ := s.find(byContent, key); r != nil {
			return r
		}
	}
	return nil
}

// largestNew returns the index in ends of the largest new block.
func (s *search) largestNew() int {
	largest := s.known
	for i := s.known; i < len(s.ends); i++ {
		if s.block(i).Tokens > s.block(largest).Tokens {
			largest = i
		}
	}
	return largest
}

// candidates returns the earlier requests that may hold more of this one than
// nearest does, behind some change. Of equals, the first is the best.
func (s *search) candidates() []*record {
	var found []*record
	add := func(r *record) {
		if r != nil && r.content != nil && !slices.Contains(found, r) {
			found = append(found, r)
		}
	}
	add(s.previous)
	add(s.nearest)
	if s.now.detail != prompt.Messages {
		return found
	}
	largest := s.largestNew()
	add(s.withContent(largest, s.call.Result.Scope))
	for i, deepest := len(s.ends)-1, (*record)(nil); i >= s.known && deepest == nil; i-- {
		deepest = s.withContent(i, s.owner)
		add(deepest)
	}
	add(s.withContent(largest, s.owner))
	add(s.withContent(s.known, s.owner))
	// The latest with some content may itself have strayed from a request that is
	// closer to this one.
	for _, r := range found {
		if basis := s.bySerial(r.basis); basis != nil && basis.content != nil &&
			len(settingChanges(basis, s.now)) < len(settingChanges(r, s.now)) {
			add(basis)
		}
	}
	return found
}

// remember adds the request to memory.
func (s *search) remember() {
	const recordBytes, blockBytes = 400, 200 // with its keys in the index; with its item
	s.now.bytes += recordBytes
	for i := s.known; i < len(s.ends) && s.hasBlocks(); i++ {
		s.now.bytes += int32(blockBytes + len(s.block(i).Text) + len(s.block(i).TokenHashes))
	}
	s.add(s.now)
	s.note(byThread, s.owner.Then(s.call.Request.Thread), &prompt.Boundary{})
	if s.call.Result.Layout.Late > 0 {
		s.note(byContent, s.instructionsKey(), &prompt.Boundary{})
	}
	for i := max(0, s.known-1); i < len(s.ends); i++ {
		s.note(byPrefix, s.ends[i].Key, &s.ends[i])
		if s.now.detail != prompt.Messages {
			continue
		}
		for key := range s.cuts(i) {
			s.note(byPrefix, key, &s.ends[i])
		}
		for key := range s.contents(i, s.owner) {
			s.note(byContent, key, &s.ends[i])
		}
	}
	res := s.call.Result
	if s.known < len(s.ends) && s.now.detail == prompt.Messages && !s.extends {
		largest := s.largestNew()
		for key := range s.contents(largest, res.Scope) {
			s.note(byContent, key, &s.ends[largest])
		}
	}
	for i := 0; i < len(res.Plan.Boundaries) && !res.Plan.Dense; i++ {
		if b := &res.Plan.Boundaries[i]; res.Plan.Write(i) != ttl.Unset || int(b.Position) == res.Overlap.Match {
			s.note(byWrite, b.Key, b)
		}
	}
}

// beforeReplies returns a position, or if that is among replies, which take no
// breakpoint, where they start.
func (s *search) beforeReplies(position int) int {
	for i := min(s.known, len(s.ends)-1); i >= 0; i-- {
		if s.start(i) >= position {
			continue
		}
		if !isReply(s.call.Request.ItemAt(s.ends[i].Item)) {
			break
		}
		position = s.start(i)
	}
	return position
}

// sentInstructions returns the latest request with this one's late instructions, or nil.
func (s *search) sentInstructions() *record {
	if s.call.Result.Layout.Late == 0 {
		return nil
	}
	earlier, _ := s.find(byContent, s.instructionsKey())
	return earlier
}

func (s *search) instructionsKey() prompt.Hash { return s.owner.Then(s.call.Request.Instructions.ID) }
