package explain

import (
	"slices"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// This file explains the tokens that an earlier request shared exactly, and that
// the cache still did not give back.

// A lostEntry is a boundary that was written before, and why it was not read.
type lostEntry struct {
	boundary *prompt.Boundary
	cause    Cause
	writer   *record
	change   Change
}

// lostEntries returns the longest such boundary past the match. If a shorter one
// was only out of reach, and so would have been read but for another cause, it
// comes first.
func (s *search) lostEntries() []lostEntry {
	if s.call.Result.Plan.Dense {
		return s.lostSteps()
	}
	var lost []lostEntry
	for i := s.known - 1; i >= 0 && int(s.ends[i].Position) > s.call.Result.Overlap.Match; i-- {
		writer, _ := s.find(byWrite, s.ends[i].Key)
		if writer == nil {
			continue
		}
		entry := s.lostBreakpoint(&s.ends[i], writer)
		if outOfReach := entry.cause == Spilled || entry.cause == InFlight; outOfReach {
			return append([]lostEntry{entry}, lost...)
		} else if lost == nil {
			lost = []lostEntry{entry}
		}
		if lost[0].cause != Expired {
			break // looking it up would have been enough
		}
	}
	return lost
}

func (s *search) lostBreakpoint(b *prompt.Boundary, writer *record) lostEntry {
	entry := lostEntry{boundary: b, writer: writer}
	_, expires := s.call.Engine.Breakpoint(b.Key)
	switch {
	case s.looksUp(func(other *prompt.Boundary) bool { return other.Key == b.Key }):
		entry.cause = s.whyAbsent(writer, s.call.Engine.Now() <= expires)
	case b.Marked || b.Eligible && !s.call.Request.Options.Explicit:
		entry.cause = OutsideWindow
	default:
		entry.cause = NoBreakpoint
		if len(s.call.Request.Markers) > 0 {
			entry.change = MarkerMoved
		}
	}
	return entry
}

// lostSteps is lostEntries for a plan that writes every boundary.
func (s *search) lostSteps() []lostEntry {
	res := s.call.Result
	steps, live := res.Plan.Boundaries, s.call.Engine.LiveUpTo()
	lastUpTo := func(position int) *prompt.Boundary {
		i, _ := slices.BinarySearchFunc(steps, position+1, func(b prompt.Boundary, next int) int { return int(b.Position) - next })
		if i == 0 || int(steps[i-1].Position) <= res.Overlap.Match {
			return nil
		}
		return &steps[i-1]
	}
	var lost []lostEntry
	if b := lastUpTo(live); b != nil {
		lost = append(lost, lostEntry{boundary: b, cause: Spilled, writer: s.nearest})
	}
	if b := lastUpTo(s.lastWrittenStep()); b != nil && int(b.Position) > live && s.nearest != nil {
		divertedWhileLive := res.Machine == sim.ColdMachine && s.call.Engine.Now() <= s.nearest.expires
		lost = append(lost, lostEntry{boundary: b, cause: s.whyAbsent(s.nearest, divertedWhileLive), writer: s.nearest})
	}
	return lost
}

// lastWrittenStep returns how far the nearest request wrote the shared prefix. Where a
// model writes only some of its steps, that request wrote those and its last (O1).
func (s *search) lastWrittenStep() int {
	res := s.call.Result
	if res.Plan.WritesAll() || s.nearest == nil {
		return s.shared
	}
	for _, b := range slices.Backward(res.Plan.Boundaries) {
		if at := int(b.Position); at <= s.shared && (res.Model.Cache.AlwaysWrites(at) || b.Position == s.nearest.lastWrite) {
			return at
		}
	}
	return 0
}

// whyAbsent says why a boundary that was looked up is not live on the machine.
func (s *search) whyAbsent(writer *record, liveElsewhere bool) Cause {
	now := s.call.Engine.Now()
	switch {
	case liveElsewhere, writer.machine == sim.ColdMachine && now <= writer.expires:
		return Spilled
	case now < writer.readable:
		return InFlight
	}
	return Expired
}

func (s *search) looksUp(match func(*prompt.Boundary) bool) bool {
	boundaries := s.call.Result.Plan.Boundaries
	for i := range boundaries {
		if match(&boundaries[i]) {
			return true
		}
	}
	return false
}

// tooShort reports whether a prefix of this length can never be cached.
func (s *search) tooShort(position int) bool {
	return position < s.now.minimum() && s.call.Engine.Config().Rules != sim.Ideal
}

// timingCauses returns why an earlier request's write up to a position could not be
// read now, had it made one.
func (s *search) timingCauses(earlier *record, position int) []Cause {
	switch now := s.call.Engine.Now(); {
	case earlier == nil:
	case now > earlier.expires:
		return []Cause{Expired}
	case now < earlier.readableUpTo(position):
		return []Cause{InFlight}
	}
	return nil
}

// hiddenCauses returns what would still keep the request from reading an earlier
// one up to a position, once the causes found were fixed.
func (s *search) hiddenCauses(earlier *record, reach int) []Cause {
	if s.tooShort(reach) {
		return []Cause{BelowMinimum}
	}
	hidden, res := s.timingCauses(earlier, reach), s.call.Result
	meets := res.Plan.Dense || s.looksUp(func(b *prompt.Boundary) bool {
		return int(b.Position) > res.Overlap.Match && int(b.Position) <= reach &&
			slices.ContainsFunc(earlier.writes, func(w write) bool {
				return w.item == b.Item || w.block == b.Place().In(s.call.Request).ID
			})
	})
	if !meets {
		hidden = append(hidden, NoBreakpoint)
	}
	return hidden
}
