package store

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"slices"

	"github.com/cachecast/cachecast/internal/store/record"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// The open segments share a budget for their buffers, since in a shuffled log
// all are open at once.
const (
	aheadBudget = 1 << 20
	leastAhead  = 256
	mostAhead   = 64 << 10
)

// A Cursor reads a store's requests in order. It is for one goroutine.
type Cursor struct {
	records *spool
	decoder *record.Decoder
	waiting []*placedSegment // not open yet, by first time
	open    heads

	duplicates duplicates
	delayed    delayed

	skims   bool
	skimmed []byte // the latest record
}

// Skim lets the cursor leave out all but each request's outline: see [record.Decoder.DecodeOutline].
// It yields the same requests, but Detail no longer tells block hashes from messages. Call it before Next.
func (c *Cursor) Skim() *Cursor {
	c.skims = true
	return c
}

// Cursor returns a cursor over the requests placed so far. Several may be open at once.
func (s *Store) Cursor() *Cursor {
	s.mu.Lock()
	waiting, moves := slices.Clone(s.segments), s.moves
	s.encoder = nil // parsing is over, so let go of the parser's items
	s.mu.Unlock()
	slices.SortFunc(waiting, func(a, b *placedSegment) int { return cmp.Compare(a.first, b.first) })
	// Caches that outlived a pass would take the next for thrashing, and grow to hold the log.
	decoder := record.NewDecoder(s.parts.getter())
	decoder.Restore = s.amend
	return &Cursor{records: &s.records, decoder: decoder, waiting: waiting, duplicates: newDuplicates(waiting), delayed: newDelayed(moves)}
}

// Next overwrites r with the next request, reusing r's slices, and reports
// whether there was one. The order is by time, then file order, line, and order
// of Add. Of a call that was exported twice it yields the first.
func (c *Cursor) Next(r *prompt.Request) (bool, error) {
	for {
		if err := c.openDue(); err != nil {
			return false, err
		}
		if len(c.open) == 0 {
			return c.delayed.release(r, ttl.Forever), nil
		}
		h := c.open[0]
		if c.delayed.release(r, h.time) {
			return true, nil
		}
		if err := c.take(h, r); err != nil {
			return false, err
		}
		// Segments that begin at this instant were opened before it was read.
		more := len(c.open) > 0 && c.open[0].time == r.Time
		if c.skims && c.duplicates.compares(r, more) {
			source := r.Source
			if err := c.decoder.Decode(c.skimmed, r.Time, r); err != nil {
				return false, err
			}
			r.Source = source
		}
		if !c.duplicates.add(r, h.Order, more) && !c.delayed.hold(r) {
			return true, nil
		}
	}
}

// take decodes the record of the first open segment, and moves past it.
func (c *Cursor) take(h *head, r *prompt.Request) (err error) {
	if c.skims {
		c.skimmed = append(c.skimmed[:0], h.record...)
		err = c.decoder.DecodeOutline(h.record, h.time, r)
	} else {
		err = c.decoder.Decode(h.record, h.time, r)
	}
	if err != nil {
		return err
	}
	r.Source = prompt.Source{File: h.File, Line: h.line}
	if h.next == h.end {
		heap.Pop(&c.open)
		return nil
	}
	if err := h.advance(len(c.open)); err != nil {
		return err
	}
	if len(c.open) > 1 {
		heap.Fix(&c.open, 0)
	}
	return nil
}

// Duplicates returns how many requests Next has dropped so far as calls exported twice.
func (c *Cursor) Duplicates() int { return c.duplicates.count }

// openDue opens each segment that could hold the next request.
func (c *Cursor) openDue() error {
	for len(c.waiting) > 0 && (len(c.open) == 0 || c.waiting[0].first <= c.open[0].time) {
		h := &head{placedSegment: c.waiting[0], window: window{spool: c.records}, next: c.waiting[0].start}
		if err := h.advance(len(c.open) + 1); err != nil {
			return err
		}
		heap.Push(&c.open, h)
		c.waiting = c.waiting[1:]
	}
	return nil
}

// A head is an open segment, at its earliest unread record.
type head struct {
	time ttl.Time
	line int
	*placedSegment
	record []byte
	next   int64 // the offset of the frame after record
	window window
}

// advance moves to the next record, as one of a number of open segments.
func (h *head) advance(open int) error {
	frame := h.window.buffered(h.next)
	if frame == nil {
		ahead := min(max(aheadBudget/open, leastAhead), mostAhead, int(h.end-h.next))
		var err error
		frame, err = h.window.frame(h.next, ahead)
		if err != nil {
			return err
		}
	}
	line, size := binary.Uvarint(frame[8:])
	h.time, h.line = ttl.Time(binary.LittleEndian.Uint64(frame))+h.TimeOffset, int(line)+h.LineOffset
	h.record, h.next = frame[8+size:], h.next+int64(sizeBytes+len(frame))
	return nil
}

// heads is a heap, with the next request's segment first.
type heads []*head

func (h heads) Len() int      { return len(h) }
func (h heads) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *heads) Push(x any)   { *h = append(*h, x.(*head)) }

func (h *heads) Pop() any {
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return nil
}

func (h heads) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.time != b.time {
		return a.time < b.time
	}
	return cmp.Or(a.Order-b.Order, a.line-b.line, a.rank-b.rank) < 0
}
