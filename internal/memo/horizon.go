package memo

import (
	"time"

	"github.com/cachecast/cachecast/ttl"
)

// A Horizon is a map of hashes that forgets by the log's time alone. It keeps a key
// for at least a span after its last Put, however many keys there are, and for about
// twice as long at most. What it holds depends only on the calls made, so results
// may depend on it. It is not safe for concurrent use.
type Horizon[K ~uint64, V any] struct {
	newer, older hashMap[K, V]
	span         time.Duration
	turnAt       ttl.Time // when the newer generation becomes the older
	fetched      K        // keeps the compiler from dropping what Prefetch reads
}

// NewHorizon returns an empty map that remembers for span.
func NewHorizon[K ~uint64, V any](span time.Duration) *Horizon[K, V] {
	return &Horizon[K, V]{span: span, turnAt: ttl.Never}
}

// Len returns how many entries take memory. A key may count twice.
func (h *Horizon[K, V]) Len() int { return h.newer.count + h.older.count }

// Get returns the value last put under key, if it is not forgotten.
func (h *Horizon[K, V]) Get(key K) (value V, ok bool) {
	found := h.newer.get(key)
	if found == nil {
		found = h.older.get(key)
	}
	if found == nil {
		return value, false
	}
	return *found, true
}

// Prefetch brings the places of keys into the processor's cache. The waits for
// main memory overlap, which those of separate lookups do not.
func (h *Horizon[K, V]) Prefetch(keys []K) {
	for _, key := range keys {
		h.fetched += h.newer.peek(key) + h.older.peek(key)
	}
}

// Put stores a value at now, which never goes back.
func (h *Horizon[K, V]) Put(now ttl.Time, key K, value V) {
	if now > h.turnAt {
		h.older.clear()
		h.newer, h.older, h.turnAt = h.older, h.newer, now.Add(h.span)
	}
	h.newer.put(key, value)
}

// Keep is Get that also counts as a Put of the value that it finds.
func (h *Horizon[K, V]) Keep(now ttl.Time, key K) (V, bool) {
	if found := h.newer.get(key); found != nil && now <= h.turnAt {
		return *found, true
	}
	value, ok := h.Get(key)
	if ok {
		h.Put(now, key, value)
	}
	return value, ok
}

// Delete forgets a key now.
func (h *Horizon[K, V]) Delete(key K) {
	h.newer.delete(key)
	h.older.delete(key)
}
