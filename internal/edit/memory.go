package edit

import (
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
)

// newHorizon returns a map that forgets after a day of the log's time. No cache
// entry lives longer.
func newHorizon[V any]() *memo.Horizon[prompt.Hash, V] {
	return memo.NewHorizon[prompt.Hash, V](units.Day)
}

// firstUnder returns the value that is kept under a key, and keeps this one if none is.
func firstUnder[V any](kept *memo.Horizon[prompt.Hash, V], d *draft, key prompt.Hash, value V) V {
	if earlier, ok := kept.Keep(d.Time, key); ok {
		return earlier
	}
	kept.Put(d.Time, key, value)
	return value
}

// byConversation holds a value for each conversation for as long as that may pause
// and still be one: 30 days if the log names it, else a day.
type byConversation[V any] struct {
	named, inferred *memo.Horizon[prompt.Hash, V]
}

func newByConversation[V any]() byConversation[V] {
	return byConversation[V]{memo.NewHorizon[prompt.Hash, V](30 * units.Day), newHorizon[V]()}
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
