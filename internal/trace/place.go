package trace

import (
	"fmt"
	"time"

	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/internal/trace/format"
	"github.com/cachecast/cachecast/ttl"
)

// A segment holds the requests of one chunk. Those ahead of its first logged time
// follow an earlier chunk, which may not be parsed yet, so they are kept apart.
type segment struct {
	file *file
	// lead holds the untimed requests that open the chunk, at 1, 2, … intervals.
	lead    *store.Run
	leading int
	// rest holds the others. first and last are their times, in file order.
	rest        *store.Run
	timed       bool
	first, last ttl.Time
}

// place gives the segments of all files to the store. An untimed request follows
// the one before it, even into the next file. But those ahead of the first
// logged time of their file, or of the whole log, lead up to that time.
func place(s *store.Store, files []*file, interval time.Duration) error {
	var all []*segment
	for _, f := range files {
		all = append(all, f.segments...)
	}
	previous, timed := leadUp(all, interval)
	if !timed {
		previous = ttl.Time(-interval)
	}
	for _, f := range files {
		if start, timed := leadUp(f.segments, interval); timed {
			previous = start
		}
		for _, p := range f.segments {
			s.Place(p.lead, store.Placement{File: f.name, Order: f.order, TimeOffset: previous})
			s.Place(p.rest, store.Placement{File: f.name, Order: f.order})
			end, ok := after(previous, p.leading, interval)
			if !ok {
				return &problem{file: f, err: intervalError(interval)}
			}
			previous = end
			if p.timed {
				previous = p.last
			}
		}
	}
	return nil
}

// leadUp returns the time that the untimed requests ahead of the first logged
// time must follow to end an interval before it, and whether there is such a time.
func leadUp(segments []*segment, interval time.Duration) (start ttl.Time, timed bool) {
	leading := 0
	for _, p := range segments {
		leading += p.leading
		if p.timed {
			if span, ok := after(0, leading+1, interval); ok {
				return p.first - span, true
			}
			return format.LastDate, true // which place refuses
		}
	}
	return 0, false
}

// after returns the time n intervals after t, and whether that is in range.
func after(t ttl.Time, n int, interval time.Duration) (ttl.Time, bool) {
	if float64(max(t, 0))+float64(n)*float64(interval) >= float64(format.LastDate) && n > 0 {
		return 0, false
	}
	return t.Add(time.Duration(n) * interval), true
}

func intervalError(interval time.Duration) error {
	return fmt.Errorf("lines without a time, %v apart, would span centuries; want a shorter --interval", interval)
}
