package memo

import (
	"time"

	"github.com/cachecast/cachecast/ttl"
)

// A Horizon is a map that forgets by the log's time alone. It keeps a key for at
// least a span after its last Put, however many keys there are, and for about
// twice as long at most. What it holds depends only on the calls made, so results
// may depend on it. It is not safe for concurrent use.
type Horizon[K comparable, V any] struct {
	newer, older map[K]V
	span         time.Duration
	turnAt       ttl.Time // when the newer generation becomes the older
}

// NewHorizon returns an empty map that remembers for span.
func NewHorizon[K comparable, V any](span time.Duration) *Horizon[K, V] {
	return &Horizon[K, V]{newer: map[K]V{}, older: map[K]V{}, span: span, turnAt: ttl.Never}
}

// Len returns how many entries take memory. A key may count twice.
func (h *Horizon[K, V]) Len() int { return len(h.newer) + len(h.older) }

// Get returns the value last put under key, if it is not forgotten.
func (h *Horizon[K, V]) Get(key K) (V, bool) {
	if value, ok := h.newer[key]; ok {
		return value, true
	}
	value, ok := h.older[key]
	return value, ok
}

// Put stores a value at now, which never goes back.
func (h *Horizon[K, V]) Put(now ttl.Time, key K, value V) {
	if now > h.turnAt {
		clear(h.older)
		h.newer, h.older, h.turnAt = h.older, h.newer, now.Add(h.span)
	}
	h.newer[key] = value
}

// Keep is Get that also counts as a Put of the value that it finds.
func (h *Horizon[K, V]) Keep(now ttl.Time, key K) (V, bool) {
	if value, ok := h.newer[key]; ok && now <= h.turnAt {
		return value, true
	}
	value, ok := h.Get(key)
	if ok {
		h.Put(now, key, value)
	}
	return value, ok
}

// Delete forgets a key now.
func (h *Horizon[K, V]) Delete(key K) {
	delete(h.newer, key)
	delete(h.older, key)
}
