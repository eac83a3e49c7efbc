package history

import (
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

// A pile holds the requests that share a key. Those under the latest have not been
// continued when it is added, and the nth of them is kept under pileKey(key, n).
type pile struct{ latest, under uint32 }

func pileKey(key prompt.Hash, n uint32) prompt.Hash { return key.Then(prompt.Hash(n)) }

// resends finds the request that another continues, from their content alone.
type resends struct {
	requests *memo.Horizon[uint32, sent] // by number
	piles    *memo.Horizon[prompt.Hash, pile]
	count    uint32

	// Of the current request.
	points    []fingerprint
	end       fingerprint
	keys, own []prompt.Hash
}

func newResends() *resends {
	return &resends{requests: memo.NewHorizon[uint32, sent](horizon), piles: memo.NewHorizon[prompt.Hash, pile](horizon)}
}

// claim finds the earlier request that r continues, and counts r as its continuation.
// It returns that request's thread, and how many turns r has gained on it: 0 if
// other requests may lie between them.
func (s *resends) claim(r *prompt.Request) (thread prompt.Hash, turns int, ok bool) {
	s.points, s.end = fingerprints(s.points[:0], r, max(0, r.Inherited-chainOverlap))
	triedParts := false
	for i := range slices.Backward(s.points) {
		point := &s.points[i]
		number, ok := s.findWhole(r.Time, point)
		if !ok && point.question != 0 && !triedParts {
			number, ok = s.findPart(r.Time, point)
			triedParts = point.last != nil // results alone may be those of parallel calls
		}
		if !ok {
			continue
		}
		before, _ := s.requests.Get(number)
		if before.forks >= maxForks {
			break
		}
		if before.forks == 0 {
			turns = countTurns(r.Input[point.items:], before.answer)
		}
		before.forks++
		s.requests.Put(r.Time, number, before)
		return before.thread, turns, true
	}
	return 0, 0, false
}

// findWhole finds a request that ended with the question before a point. One that
// is yet to be continued comes before one that would fork.
func (s *resends) findWhole(now ttl.Time, point *fingerprint) (number uint32, found bool) {
	s.keys = point.wholeKeys(s.keys[:0])
	for _, key := range s.keys {
		p, before, ok := s.top(now, key)
		switch {
		case ok && (before.forks == 0 || key == point.exact):
			return p.latest, true
		case ok && !found:
			number, found = p.latest, true
		}
	}
	return number, found
}

// findPart finds a request whose last question was stored otherwise than it was
// sent. This is weaker evidence, so the request must not have been continued.
func (s *resends) findPart(now ttl.Time, point *fingerprint) (number uint32, found bool) {
	// What comes again in the newest question is a template or a standing note.
	s.own = s.end.sentParts(s.own[:0])
	s.keys = point.keptParts(s.keys[:0])
	for _, key := range s.keys {
		if slices.Contains(s.own, key) {
			continue
		}
		p, before, ok := s.top(now, key)
		if ok && before.forks == 0 && (point.reply == 0 || uint32(point.reply) == before.reply) {
			return p.latest, true
		}
	}
	return s.findReplies(now, point)
}

// findReplies finds a request with the same last two replies, whose question has
// since lost most of its size. Few-shot examples are told apart by coming again.
func (s *resends) findReplies(now ttl.Time, point *fingerprint) (number uint32, found bool) {
	if _, seen := s.piles.Get(s.end.replyKey()); seen || point.reply == 0 {
		return 0, false
	}
	p, before, ok := s.top(now, point.replyKey())
	alone := ok && before.forks == 0 && p.under == 0
	return p.latest, alone && before.earlierReply == uint32(point.earlierReply) && 2*point.tokens < before.tokens
}

// top returns a key's pile and the request on it, once those that were continued
// have been taken off. The last stays, for forks.
func (s *resends) top(now ttl.Time, key prompt.Hash) (pile, sent, bool) {
	p, ok := s.piles.Keep(now, key)
	if !ok {
		return p, sent{}, false
	}
	request, ok := s.requests.Get(p.latest)
	for ok && request.forks > 0 && p.under > 0 {
		below, _ := s.piles.Get(pileKey(key, p.under))
		s.piles.Delete(pileKey(key, p.under))
		if next, known := s.requests.Get(below.latest); known {
			p, request = below, next
		} else {
			p.under = 0 // it is forgotten, and so are those before it
		}
		s.piles.Put(now, key, p)
	}
	return p, request, ok
}

// record remembers the request that claim last saw, for the one that continues it.
// One whose conversation the log names needs no search by parts.
func (s *resends) record(r *prompt.Request, named bool) {
	if len(r.Input) == 0 || r.Options.Prewarm {
		return
	}
	s.count++
	s.requests.Put(r.Time, s.count, sent{
		thread: r.Thread, reply: uint32(s.end.reply), earlierReply: uint32(s.end.earlierReply), tokens: s.end.tokens, answer: sizeOfReply(r),
	})
	s.keys = s.end.wholeKeys(s.keys[:0])
	if !named {
		s.keys = s.end.sentParts(s.keys)
		if s.end.reply != 0 {
			s.keys = append(s.keys, s.end.replyKey())
		}
	}
	for _, key := range s.keys {
		s.push(r, key)
	}
}

// push puts r on a key's pile. It takes the place of a request that was continued,
// or of which it is a retry.
func (s *resends) push(r *prompt.Request, key prompt.Hash) {
	p, ok := s.piles.Get(key)
	if ok {
		if before, ok := s.requests.Get(p.latest); ok && before.forks == 0 && before.thread != r.Thread {
			s.piles.Put(r.Time, pileKey(key, p.under+1), p)
			p.under++
		}
	}
	p.latest = s.count
	s.piles.Put(r.Time, key, p)
}
