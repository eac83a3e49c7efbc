package totals

import (
	"time"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/ttl"
)

const maxSteps = 120

// A Merger is a pointer to a total that can take in another.
type Merger[T any] interface {
	*T
	Merge(*T)
}

// A Timeline holds a total for each step. Steps widen as time goes on, and two
// timelines that are given the same times have the same steps. The zero value is empty.
type Timeline[T any, P Merger[T]] struct {
	Width time.Duration
	Steps []T

	start ttl.Time // a multiple of Width
	end   ttl.Time // of the last step
}

// Start returns when step i begins.
func (t *Timeline[T, P]) Start(i int) ttl.Time { return t.start.Add(time.Duration(i) * t.Width) }

// At returns the total of the step that holds now, or of the last if now is earlier.
func (t *Timeline[T, P]) At(now ttl.Time) P {
	if t.Steps == nil {
		t.Width = time.Second
		t.start, t.end = now.Floor(t.Width), ttl.Never
	}
	if now >= t.end {
		for now.Sub(t.start)/t.Width >= maxSteps {
			t.widen()
		}
		t.Steps = append(t.Steps, make([]T, int(now.Sub(t.start)/t.Width)+1-len(t.Steps))...)
		t.end = t.Start(len(t.Steps))
	}
	return &t.Steps[len(t.Steps)-1]
}

func (t *Timeline[T, P]) widen() {
	// Each width divides the next, so that steps merge whole.
	widths := []time.Duration{
		5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
		time.Hour, 3 * time.Hour, 6 * time.Hour, units.Day, 2 * t.Width,
	}
	for widths[0] <= t.Width {
		widths = widths[1:]
	}
	wide := Timeline[T, P]{start: t.start.Floor(widths[0]), Width: widths[0], Steps: make([]T, 0, maxSteps), end: ttl.Never}
	for i := range t.Steps {
		wide.At(t.Start(i)).Merge(&t.Steps[i])
	}
	*t = wide
}
