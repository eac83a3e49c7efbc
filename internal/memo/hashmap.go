package memo

import "math/bits"

// A hashMap is a map whose keys are hashes. A large log has millions, far more than
// the processor's cache holds, and a lookup here waits for main memory once, where
// one in Go's own map waits twice. The zero value is empty.
type hashMap[K ~uint64, V any] struct {
	// Shards grow one at a time, so that the map is never in memory twice.
	shards [16]shard[K, V]
	count  int
}

// A shard is probed linearly. At least a quarter of its slots are free.
type shard[K ~uint64, V any] struct {
	slots []slot[K, V]
	count int
}

type slot[K ~uint64, V any] struct {
	value V
	key   K // mixed; 0 if the slot is free
}

// locate returns a key's shard, and the key mixed, in case it is not quite random.
// Two keys mix alike only to avoid 0, which is as likely as any collision of hashes.
func (m *hashMap[K, V]) locate(key K) (*shard[K, V], K) {
	mixed := max(1, (key^0x243f6a8885a308d3)*0x9e3779b97f4a7c15)
	return &m.shards[mixed%K(len(m.shards))], mixed
}

// get returns the value of a key, valid until the next put or delete, or nil.
func (m *hashMap[K, V]) get(key K) *V {
	s, key := m.locate(key)
	if s.count == 0 {
		return nil
	}
	if found := &s.slots[s.find(key)]; found.key != 0 {
		return &found.value
	}
	return nil
}

// peek reads the slot at which the search for a key begins.
func (m *hashMap[K, V]) peek(key K) K {
	s, key := m.locate(key)
	if s.count == 0 {
		return 0
	}
	return s.slots[s.home(key)].key
}

func (m *hashMap[K, V]) put(key K, value V) {
	s, key := m.locate(key)
	if 4*s.count >= 3*len(s.slots) {
		s.grow()
	}
	found := &s.slots[s.find(key)]
	if found.key == 0 {
		s.count++
		m.count++
	}
	*found = slot[K, V]{value, key}
}

// delete frees a key's slot, and moves back the keys that had to pass over it.
func (m *hashMap[K, V]) delete(key K) {
	if m.get(key) == nil {
		return
	}
	s, key := m.locate(key)
	free := s.find(key)
	for i := s.after(free); s.slots[i].key != 0; i = s.after(i) {
		if s.distance(s.home(s.slots[i].key), i) >= s.distance(free, i) {
			s.slots[free], free = s.slots[i], i
		}
	}
	s.slots[free] = slot[K, V]{}
	s.count--
	m.count--
}

func (m *hashMap[K, V]) clear() {
	for i := range m.shards {
		clear(m.shards[i].slots)
		m.shards[i].count = 0
	}
	m.count = 0
}

// find returns the index of the slot with a mixed key, or of the free one where it belongs.
func (s *shard[K, V]) find(key K) int {
	i := s.home(key)
	for s.slots[i].key != key && s.slots[i].key != 0 {
		i = s.after(i)
	}
	return i
}

// home scales a mixed key to an index.
func (s *shard[K, V]) home(key K) int {
	index, _ := bits.Mul64(uint64(key), uint64(len(s.slots)))
	return int(index)
}

func (s *shard[K, V]) after(i int) int {
	if i+1 == len(s.slots) {
		return 0
	}
	return i + 1
}

// distance counts the steps from one index to another, round the end if need be.
func (s *shard[K, V]) distance(from, to int) int {
	if to < from {
		return to - from + len(s.slots)
	}
	return to - from
}

func (s *shard[K, V]) grow() {
	old := s.slots
	s.slots = make([]slot[K, V], max(8, len(old)*3/2))
	clear(s.slots) // writing first spares each fresh page a second fault, after the one for reading
	for i := range old {
		if old[i].key != 0 {
			s.slots[s.find(old[i].key)] = old[i]
		}
	}
}
