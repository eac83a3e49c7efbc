package router

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/ttl"
)

// A Window is a queue of what was counted in (now − catalog.RateWindow, now].
type Window[T any] struct {
	events []event[T]
	head   int // events before it have left
}

type event[T any] struct {
	at    ttl.Time
	value T
}

// Add counts a value at now, which never goes back.
func (w *Window[T]) Add(now ttl.Time, value T) {
	if len(w.events) == cap(w.events) && 2*w.head >= len(w.events) {
		w.events, w.head = w.events[:copy(w.events, w.events[w.head:])], 0
	}
	w.events = append(w.events, event[T]{now, value})
}

// Leave removes and returns the oldest value, if it is outside the window at now.
func (w *Window[T]) Leave(now ttl.Time) (value T, ok bool) {
	if w.head == len(w.events) || w.events[w.head].at > now.Add(-catalog.RateWindow) {
		return value, false
	}
	w.head++
	return w.events[w.head-1].value, true
}

// nextFew returns the events that will leave next, once in so many, and otherwise none.
func (w *Window[T]) nextFew() []event[T] {
	const few = 32
	if w.head%few != 0 {
		return nil
	}
	return w.events[w.head:min(w.head+few, len(w.events))]
}
