package serve

import "time"

// WithHeaderTimeout returns options under which headers get only so long.
func WithHeaderTimeout(d time.Duration) Options { return Options{headerTimeout: d} }

// WithWall returns options under which prompts are read by another wall clock.
func WithWall(o Options, now func() time.Time) Options {
	o.wall = now
	return o
}

// WithMaxTimes returns options under which a run keeps only so many times.
func WithMaxTimes(n int) Options { return Options{maxTimes: n} }
