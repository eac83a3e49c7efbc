package edit

import (
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A dayMap forgets a key after a day of the log's time without a use, since no cache
// entry lives longer. The zero value is empty.
type dayMap[V any] struct{ horizon *memo.Horizon[prompt.Hash, V] }

func (m *dayMap[V]) open() *memo.Horizon[prompt.Hash, V] {
	if m.horizon == nil {
		m.horizon = memo.NewHorizon[prompt.Hash, V](units.Day)
	}
	return m.horizon
}

// These are the methods of a [memo.Horizon].
func (m *dayMap[V]) Get(key prompt.Hash) (V, bool)                { return m.open().Get(key) }
func (m *dayMap[V]) Keep(now ttl.Time, key prompt.Hash) (V, bool) { return m.open().Keep(now, key) }
func (m *dayMap[V]) Put(now ttl.Time, key prompt.Hash, value V)   { m.open().Put(now, key, value) }

// first returns the value that is kept under a key, and keeps this one if none is.
func (m *dayMap[V]) first(now ttl.Time, key prompt.Hash, value V) V {
	if earlier, ok := m.Keep(now, key); ok {
		return earlier
	}
	m.Put(now, key, value)
	return value
}

// byConversation holds a value for each conversation for as long as that may pause
// and still be one: 30 days if the log names it, else a day.
type byConversation[V any] struct {
	named, inferred *memo.Horizon[prompt.Hash, V]
}

func newByConversation[V any]() byConversation[V] {
	return byConversation[V]{memo.NewHorizon[prompt.Hash, V](30 * units.Day), memo.NewHorizon[prompt.Hash, V](units.Day)}
}

func (m byConversation[V]) get(r *prompt.Request) (V, bool) {
	if value, ok := m.named.Get(r.Thread); ok {
		return value, true
	}
	return m.inferred.Get(r.Thread)
}

func (m byConversation[V]) put(r *prompt.Request, value V) {
	_, named := m.named.Get(r.Thread)
	if named || r.Conversation != "" || r.Previous != "" || r.ServerConversation != "" {
		m.named.Put(r.Time, r.Thread, value)
	} else {
		m.inferred.Put(r.Time, r.Thread, value)
	}
}

// A pool holds values that are no longer used, for their memory.
type pool[T any] []*T

func (p *pool[T]) get() *T {
	if len(*p) == 0 {
		return new(T)
	}
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}
