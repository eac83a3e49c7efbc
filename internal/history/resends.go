package history

import (
	"cmp"
	"slices"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const (
	// maxForks is how many requests may continue one prompt. A prompt with more is
	// a template, such as a few-shot example that was also sent alone.
	maxForks = 8
	// chainOverlap is how many inherited items a fingerprint covers, so that a turn
	// of a chain costs what is new in it. They hold its last exchange.
	chainOverlap = 32
)

// A sent is an earlier request, which a later one may continue.
type sent struct {
	thread              prompt.Hash
	reply, earlierReply uint32    // of its fingerprint, shortened
	tokens              int32     // of its fingerprint
	answer              replySize // of its own reply
	forks               uint8     // requests that have continued it
}

// A sentList numbers requests, and forgets them as a memo.Horizon would.
type sentList struct {
	older, newer []sent
	first        uint32 // the number of older[0]; numbers wrap around
	turnAt       ttl.Time
}

func (l *sentList) len() int { return len(l.older) + len(l.newer) }

func (l *sentList) add(now ttl.Time, request sent) (number uint32) {
	if now > l.turnAt {
		l.first += uint32(len(l.older))
		l.older, l.newer, l.turnAt = l.newer, l.older[:0], now.Add(contentHorizon)
	}
	l.newer = append(l.newer, request)
	return l.first + uint32(l.len()-1)
}

// at returns a request, valid until the next add, or nil if it is forgotten.
func (l *sentList) at(number uint32) *sent {
	switch i := int(number - l.first); {
	case i < 0 || i >= l.len():
		return nil
	case i < len(l.older):
		return &l.older[i]
	default:
		return &l.newer[i-len(l.older)]
	}
}

// waiting reports whether a request, which may be nil, is yet to be continued.
func (s *sent) waiting() bool { return s != nil && s.forks == 0 }

// A pile holds the requests that share a key. Those under the latest have not been
// continued when it is added, and the nth of them is kept under pileKey(key, n).
type pile struct{ latest, under uint32 }

func pileKey(key prompt.Hash, n uint32) prompt.Hash { return key.Then(prompt.Hash(n)) }

// resends finds the request that another continues, from their content alone.
type resends struct {
	requests sentList
	piles    *memo.Horizon[prompt.Hash, pile]

	// Of the current request.
	points    []fingerprint
	end       fingerprint
	keys, own []prompt.Hash
}

func newResends() *resends {
	return &resends{requests: sentList{turnAt: ttl.Never}, piles: memo.NewHorizon[prompt.Hash, pile](contentHorizon)}
}

// claim finds the earlier request that r continues, and counts r as its continuation.
// It returns that request's thread, and how many turns r has gained on it: 0 if
// other requests may lie between them.
func (s *resends) claim(r *prompt.Request) (thread prompt.Hash, turns int, ok bool) {
	s.points, s.end = fingerprints(s.points[:0], r, max(0, r.Inherited-chainOverlap))
	triedParts := false
	for i := range slices.Backward(s.points) {
		point := &s.points[i]
		before := s.findWhole(r.Time, point)
		if before == nil && point.question != 0 && !triedParts {
			before = s.findPart(r.Time, point)
			triedParts = point.last != nil // results alone may be those of parallel calls
		}
		if before == nil {
			continue
		}
		if before.forks >= maxForks {
			break
		}
		if before.waiting() {
			turns = countTurns(r.Input[point.items:], before.answer)
		}
		before.forks++
		return before.thread, turns, true
	}
	return 0, 0, false
}

// findWhole finds a request that ended with the question before a point. One that
// is yet to be continued comes before one that would fork.
func (s *resends) findWhole(now ttl.Time, point *fingerprint) (fork *sent) {
	s.keys = point.wholeKeys(s.keys[:0])
	for _, key := range s.keys {
		before, _ := s.top(now, key)
		if before.waiting() || before != nil && key == point.exact {
			return before
		}
		fork = cmp.Or(fork, before)
	}
	return fork
}

// findPart finds a request whose last question was stored otherwise than it was
// sent. This is weaker evidence, so the request must not have been continued.
func (s *resends) findPart(now ttl.Time, point *fingerprint) *sent {
	// What comes again in the newest question is a template or a standing note.
	s.own = s.end.sentParts(s.own[:0])
	s.keys = point.keptParts(s.keys[:0])
	for i, key := range s.keys {
		before, under := s.top(now, key)
		// The first key covers all that is left of the question, and the others its last block.
		shared := slices.Contains(s.own, key) || i > 0 && under > 0 && point.endsInDocument()
		if before.waiting() && !shared && (point.reply == 0 || uint32(point.reply) == before.reply) {
			return before
		}
	}
	return s.findReplies(now, point)
}

// findReplies finds a request with the same last two replies, whose question has
// since lost most of its size. Few-shot examples are told apart by coming again.
func (s *resends) findReplies(now ttl.Time, point *fingerprint) *sent {
	if _, seen := s.piles.Get(s.end.replyKey()); seen || point.reply == 0 {
		return nil
	}
	before, under := s.top(now, point.replyKey())
	if before.waiting() && under == 0 && before.earlierReply == uint32(point.earlierReply) && 2*point.tokens < before.tokens {
		return before
	}
	return nil
}

// top returns the request on a key's pile, or nil, and how many are under it. It
// takes off those that were continued, but the last stays, for forks.
func (s *resends) top(now ttl.Time, key prompt.Hash) (_ *sent, under uint32) {
	p, ok := s.piles.Get(key)
	if !ok {
		return nil, 0
	}
	for p.under > 0 && !s.requests.at(p.latest).waiting() {
		below, ok := s.piles.Get(pileKey(key, p.under))
		s.piles.Delete(pileKey(key, p.under))
		if ok && s.requests.at(below.latest) != nil {
			p = below
		} else {
			p.under = 0 // it is forgotten, and so are those before it
		}
		s.piles.Put(now, key, p)
	}
	return s.requests.at(p.latest), p.under
}

// record remembers the request that claim last saw, for the one that continues it.
// One whose conversation the log names needs no search by parts.
func (s *resends) record(r *prompt.Request, named bool) {
	if len(r.Input) == 0 || r.Options.Prewarm {
		return
	}
	number := s.requests.add(r.Time, sent{
		thread: r.Thread, answer: sizeOfReply(r),
		reply: uint32(s.end.reply), earlierReply: uint32(s.end.earlierReply), tokens: s.end.tokens,
	})
	s.keys = s.end.wholeKeys(s.keys[:0])
	if !named {
		s.keys = s.end.sentParts(s.keys)
		if s.end.reply != 0 {
			s.keys = append(s.keys, s.end.replyKey())
		}
	}
	s.piles.Prefetch(s.keys)
	for _, key := range s.keys {
		s.push(r, number, key)
	}
}

// push puts r on a key's pile. It takes the place of a request that was continued,
// or of which it is a retry.
func (s *resends) push(r *prompt.Request, number uint32, key prompt.Hash) {
	p, ok := s.piles.Get(key)
	if before := s.requests.at(p.latest); ok && before.waiting() && before.thread != r.Thread {
		s.piles.Put(r.Time, pileKey(key, p.under+1), p)
		p.under++
	}
	p.latest = number
	s.piles.Put(r.Time, key, p)
}
