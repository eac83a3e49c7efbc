package workload

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// never is when a stream that has ended is due.
const never = ttl.Time(math.MaxInt64)

// A stream yields the requests of one part in time order.
type stream struct {
	seed    seed
	stage   *stage
	events  []event // still to come, in the order given
	definer *definer

	arrival  ttl.Time // of the next conversation
	arrivals int      // so far
	burst    int      // conversations that the current arrival has yet to open
	open     *btree.BTreeG[*conversation]
	spare    *conversation // one that has ended, for its memory

	compacted compacted

	customers, documents     pool
	opened, requests, queued int
}

// compacted is a conversation between the call that compacted it and its next request.
type compacted struct {
	conversation *conversation
	stage        *stage // nil if there is none
	time         ttl.Time
	// byEvent says that an event asked for the call. It is then not counted as a
	// request, so that events keep their numbers.
	byEvent bool
}

func newStream(p mixPart, index int, d *definer) (*stream, error) {
	st, err := newStage(p.shape, d)
	const degree = 16
	return &stream{
		seed: seed(p.shape.seed).nth(index), stage: st, events: slices.Clone(p.events), definer: d,
		arrival: p.shape.start.Add(p.shape.delay),
		open: btree.NewG(degree, func(a, b *conversation) bool {
			return a.due < b.due || a.due == b.due && a.order < b.order
		}),
	}, err
}

// due returns the time of the next request, and its conversation if that is open.
func (s *stream) due() (ttl.Time, *conversation) {
	if s.compacted.byEvent {
		return s.compacted.time, s.compacted.conversation
	}
	st, now := s.stage, s.arrival.Floor(time.Millisecond)
	if st.conversations > 0 && s.opened == st.conversations {
		now = never
	}
	c, ok := s.open.Min()
	switch {
	case s.compacted.stage != nil:
		now, c = s.compacted.time, s.compacted.conversation
	case ok && c.due <= now:
		now = c.due
	default:
		c = nil
	}
	if st.requests > 0 && s.requests == st.requests || st.duration > 0 && now >= st.start.Add(st.duration) {
		return never, nil
	}
	return now, c
}

// next makes the request that is due.
func (s *stream) next(r *prompt.Request) error {
	now, c := s.due()
	st := s.compacted.stage
	if st == nil {
		s.requests++
		var byEvent bool
		var err error
		st, byEvent, err = s.stageAt(now)
		if err != nil {
			return err
		}
		if c == nil {
			c = s.arrive(st)
		} else {
			s.open.DeleteMin()
		}
		if len(c.history) > 0 && (byEvent || st.compactAt > 0 && c.sent >= st.compactAt) {
			return s.compact(r, c, st, now, byEvent)
		}
	} else if !s.compacted.byEvent {
		s.requests++
	}
	s.compacted = compacted{}
	s.ask(c, st)
	st.begin(r, now, c.request())
	c.send(r, st, c.turn)
	if err := c.trim(r, st); err != nil {
		return err
	}
	s.answer(c, r, st)
	if c.turn == c.turns {
		s.spare = c
	} else {
		s.queue(c)
		s.queue(c.fork(r, st))
	}
	return s.checkLimits(c, now)
}

// compact makes r the call that compacts a conversation. The request that was due
// follows it at once.
func (s *stream) compact(r *prompt.Request, c *conversation, st *stage, now ttl.Time, byEvent bool) error {
	s.compacted = compacted{c, st, now, byEvent}
	// What an event changes once is for that request, so the call has neither value of such a label.
	lasting := *s.stage
	lasting.summary = st.summary
	lasting.begin(r, now, c.request())
	r.Labels = slices.DeleteFunc(r.Labels, func(l prompt.Label) bool { return !slices.Contains(st.labels, l) })
	return c.askForSummary(r, &lasting)
}

func (s *stream) checkLimits(c *conversation, now ttl.Time) error {
	switch {
	case c.tokens > maxHistory:
		return fmt.Errorf("a conversation has grown past %s tokens; set compact_at, or fewer turns", units.Count(maxHistory))
	case s.open.Len() > maxPool:
		return fmt.Errorf("over %s conversations are open at once; lower the rate or think", units.Count(maxPool))
	case now.Sub(s.stage.start) > maxSpan:
		return fmt.Errorf("request %s comes over ten years after the start; raise the rate, or set duration", units.Count(s.requests))
	}
	return nil
}

func (s *stream) queue(c *conversation) {
	if c != nil {
		s.queued++
		c.order = s.queued
		s.open.ReplaceOrInsert(c)
	}
}

// arrive opens the conversation that is due, and schedules the next.
func (s *stream) arrive(st *stage) *conversation {
	c := s.spare
	s.spare = nil
	if c == nil {
		c = new(conversation)
	}
	l := s.seed.of(forConversation).nth(s.opened)
	*c = conversation{
		history: c.history[:0], reply: c.reply[:0], turns: st.turns.count(l.of(forTurns)),
		customer: s.customers.pick(st.customers, st.popularity, l.of(forCustomer)),
	}
	c.setSeed(l)
	s.opened++

	if s.burst == 0 {
		s.burst = st.burst.count(s.seed.of(forBurst).nth(s.arrivals))
	}
	s.burst--
	if s.burst == 0 {
		s.arrival = st.nextArrival(s.arrival, s.seed.of(forArrival).nth(s.arrivals))
		s.arrivals++
	}
	return c
}

// stageAt fires the events that are due, and returns the stage of the current
// request and whether it is to be compacted.
func (s *stream) stageAt(now ttl.Time) (st *stage, compact bool, err error) {
	var lasting, all []setting
	elapsed, left := now.Sub(s.stage.start), 0
	for i := range s.events {
		e := &s.events[i]
		if e.request > s.requests || e.at > elapsed {
			s.events[left], left = *e, left+1
			continue
		}
		compact, all = compact || e.compact, append(all, e.settings...)
		if !e.once {
			lasting = append(lasting, e.settings...)
		}
	}
	s.events = s.events[:left]
	before := s.stage
	if len(lasting) > 0 {
		st, err = newStage(before.with(lasting), s.definer)
		if err != nil {
			return nil, false, err
		}
		s.stage = st
	}
	if len(all) == len(lasting) {
		return s.stage, compact, nil
	}
	st, err = newStage(before.with(all), s.definer)
	return st, compact, err
}
