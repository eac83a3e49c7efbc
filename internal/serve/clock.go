package serve

import (
	"errors"
	"time"

	"github.com/cachecast/cachecast/ttl"
)

var (
	// steppedStart is when a stepped clock begins.
	steppedStart = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	// A log reads earlier times as offsets, and refuses those from a year after the latest.
	earliestTime = time.Date(2000, 1, 2, 0, 0, 0, 0, time.UTC)
	latestTime   = time.Date(2199, 1, 1, 0, 0, 0, 0, time.UTC)

	errTimeRange = errors.New("want a time between the years 2000 and 2198")
)

// A clock gives requests their arrival times. It runs with the wall clock, or
// stands still but for a step after each arrival.
type clock struct {
	step  time.Duration
	setTo ttl.Time
	setAt time.Time // on the wall clock
	floor ttl.Time  // the latest arrival or end of a reply; no arrival is earlier
}

func newClock(step time.Duration) clock {
	c := clock{step: step, floor: ttl.Never}
	c.set(ttl.At(time.Now()))
	if step > 0 {
		c.set(ttl.At(steppedStart))
	}
	return c
}

func (c *clock) set(t ttl.Time) { c.setTo, c.setAt = t, time.Now() }

// now returns when a request that asks for no time would arrive.
func (c *clock) now() ttl.Time {
	t := c.setTo
	if c.step == 0 {
		t = t.Add(time.Since(c.setAt))
	}
	return max(min(t, ttl.At(latestTime)), c.floor)
}

// arrive returns the time of a request, which may ask for one, or 0 for none.
func (c *clock) arrive(asked ttl.Time) ttl.Time {
	if asked == 0 {
		c.floor = c.now()
	} else {
		c.floor = max(c.floor, asked)
	}
	if asked != 0 || c.step > 0 {
		c.set(c.floor.Add(c.step))
	}
	return c.floor
}

// pass keeps later arrivals from coming before t.
func (c *clock) pass(t ttl.Time) { c.floor = max(c.floor, t) }

// advance moves the clock forward, and returns its new time.
func (c *clock) advance(by time.Duration) (ttl.Time, error) {
	now := c.now()
	if by > ttl.At(latestTime).Sub(now) {
		return 0, errTimeRange
	}
	c.set(now.Add(by))
	return c.setTo, nil
}

func parseTime(text string) (ttl.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0, errors.New("want an RFC 3339 time, such as 2027-01-01T09:30:00Z")
	}
	if t.Before(earliestTime) || t.After(latestTime) {
		return 0, errTimeRange
	}
	return ttl.At(t), nil
}

func formatTime(t ttl.Time) string { return t.UTC().Format(time.RFC3339Nano) }
