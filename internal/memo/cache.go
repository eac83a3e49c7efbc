// Package memo holds the two kinds of memory that keep a replay's footprint from
// growing with the length of its log: a Cache forgets by size, a Horizon by time.
package memo

import (
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// Key hashes bytes for a Cache. Most of a log's bytes pass through here, and on
// long input xxh3 is several times as fast as the hash of prompts. Nothing that
// is stored may depend on it.
func Key(data []byte) uint64 { return xxh3.Hash(data) }

// A Cache remembers values that could be worked out again, by a well-mixed
// 64-bit key. Results must never depend on what it holds. It is safe for
// concurrent use, and a hit takes no lock.
//
// It keeps two generations, and drops the older when the newer fills. When
// most of what is put had been dropped before, the working set is larger than a
// generation, and generations double, up to a limit.
type Cache[V any] struct {
	newer, older atomic.Pointer[table[V]]

	mu             sync.Mutex
	budget, limit  int                 // bytes in a generation, now and at most
	weight, regret int                 // bytes put in this generation; sampled bytes that had been dropped
	dropped        [2]map[uint64]int32 // a sample of the dropped keys, newer first
}

type entry[V any] struct {
	key    uint64
	weight int
	value  V
}

// A table is an open-addressed set of entries that is never more than half full.
type table[V any] struct {
	slots []atomic.Pointer[entry[V]]
	count int
}

const (
	entryBytes  = 64 // the cache's own overhead for one entry
	firstSlots  = 256
	sampleEvery = 16      // one key in this many is remembered after it is dropped
	sampleLimit = 1 << 15 // keys in each half of the sample
)

// NewCache returns a cache whose two generations hold budget bytes each, and
// at most limit bytes each if the working set needs it.
func NewCache[V any](budget, limit int) *Cache[V] {
	c := &Cache[V]{budget: budget, limit: limit}
	c.newer.Store(newTable[V](firstSlots))
	c.older.Store(newTable[V](1))
	c.dropped[0] = map[uint64]int32{}
	return c
}

// Get returns the value last put under key, if the cache still has it.
func (c *Cache[V]) Get(key uint64) (value V, ok bool) {
	if e := c.newer.Load().find(key).Load(); e != nil && e.key == key {
		return e.value, true
	}
	if e := c.older.Load().find(key).Load(); e != nil && e.key == key {
		c.add(e)
		return e.value, true
	}
	return value, false
}

// Put stores a value that keeps weight bytes alive.
func (c *Cache[V]) Put(key uint64, value V, weight int) {
	c.add(&entry[V]{key, weight + entryBytes, value})
}

func (c *Cache[V]) add(e *entry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if sampled(e.key) {
		for _, keys := range c.dropped {
			c.regret += int(keys[e.key])
			delete(keys, e.key)
		}
	}
	c.weight += e.weight
	if c.weight > c.budget {
		c.turn(e.weight)
	}
	t := c.newer.Load()
	if 2*(t.count+1) > len(t.slots) {
		t = t.doubled()
		c.newer.Store(t)
	}
	t.put(e)
}

// turn makes room in a full generation for an entry of the given weight.
func (c *Cache[V]) turn(weight int) {
	thrashing := c.regret*sampleEvery > c.budget/2
	c.regret = 0
	if thrashing && c.budget < c.limit {
		c.budget = min(2*c.budget, c.limit)
		return
	}
	newer, older := c.newer.Load(), c.older.Load()
	for i := range older.slots {
		if e := older.slots[i].Load(); e != nil && sampled(e.key) && newer.find(e.key).Load() == nil {
			if len(c.dropped[0]) == sampleLimit {
				c.dropped = [2]map[uint64]int32{{}, c.dropped[0]}
			}
			c.dropped[0][e.key] = int32(min(e.weight, c.budget/sampleEvery/4))
		}
	}
	c.older.Store(newer)
	c.newer.Store(newTable[V](len(newer.slots)))
	c.weight = weight
}

func sampled(key uint64) bool { return (key>>48)%sampleEvery == 0 }

func newTable[V any](slots int) *table[V] {
	return &table[V]{slots: make([]atomic.Pointer[entry[V]], slots)}
}

// find returns the slot that holds key, or the empty slot where it belongs.
func (t *table[V]) find(key uint64) *atomic.Pointer[entry[V]] {
	mask := uint64(len(t.slots) - 1)
	for i := key & mask; ; i = (i + 1) & mask {
		if e := t.slots[i].Load(); e == nil || e.key == key {
			return &t.slots[i]
		}
	}
}

func (t *table[V]) put(e *entry[V]) {
	if t.find(e.key).Swap(e) == nil {
		t.count++
	}
}

func (t *table[V]) doubled() *table[V] {
	bigger := newTable[V](2 * len(t.slots))
	for i := range t.slots {
		if e := t.slots[i].Load(); e != nil {
			bigger.put(e)
		}
	}
	return bigger
}
