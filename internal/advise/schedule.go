package advise

import (
	"slices"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A class's time is cut into periods with equal numbers of requests, so that setups
// can be ranked on some and confirmed on the others.
const periodCount = 18

// A periodSet has a bit for each period.
type periodSet uint32

const (
	always periodSet = 1<<periodCount - 1
	// heldOut is spread over the log, so that the search sees a late deploy, and
	// unevenly, so that it is not the same hours of each day.
	heldOut   periodSet = 1<<2 | 1<<6 | 1<<7 | 1<<10 | 1<<14 | 1<<17
	lastThird           = always &^ (1<<(2*periodCount/3) - 1)
)

// A schedule says when each period begins.
type schedule struct {
	requests    int // in all
	seen, held  int
	starts      []ttl.Time // of the periods after the first
	first, last ttl.Time
}

func (s *schedule) add(r *prompt.Request) {
	if s.seen == 0 {
		s.first, s.last = r.Time, r.Time
	}
	// Requests at one instant stay in one period.
	for r.Time > s.last && len(s.starts) < min(periodCount-1, s.seen*periodCount/s.requests) {
		s.starts = append(s.starts, r.Time)
	}
	s.last = r.Time
	if r.Origin == prompt.FromLog {
		s.seen++
		s.held += int(heldOut >> len(s.starts) & 1)
	}
}

func (s *schedule) period(at ttl.Time) int {
	after, _ := slices.BinarySearch(s.starts, at+1)
	return after
}

// holdsOut reports whether there are enough requests to choose on some and confirm on others.
func (s *schedule) holdsOut() bool {
	const least = 16
	return s.held >= least && s.seen-s.held >= least
}

// ranked returns the periods that the search ranks setups on.
func (s *schedule) ranked() periodSet {
	if s.holdsOut() {
		return always &^ heldOut
	}
	return always
}
