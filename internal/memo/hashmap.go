package memo

import "math/bits"

// A hashMap is a map whose keys are hashes. A large log has millions, far more than
// the processor's cache holds, and a lookup here waits for main memory once, where
// one in Go's own map waits twice. The zero value is empty.
type hashMap[K ~uint64, V any] struct {
	// slots is probed linearly. Its length is 0 or a power of two, and a quarter is free.
	slots []slot[K, V]
	count int
	shift uint8 // takes a hash to an index
}

type slot[K ~uint64, V any] struct {
	value V
	key   K // 0 if the slot is free; see mixed
}

// mixed spreads keys that are not quite random. It gives two keys the same value
// only to avoid 0, which is as likely as any collision of hashes.
func mixed[K ~uint64](key K) K { return max(1, (key^0x243f6a8885a308d3)*0x9e3779b97f4a7c15) }

// find returns the index of the slot with a mixed key, or of the free one where it belongs.
func (m *hashMap[K, V]) find(key K) int {
	i := m.home(key)
	for m.slots[i].key != key && m.slots[i].key != 0 {
		i = (i + 1) & (len(m.slots) - 1)
	}
	return i
}

func (m *hashMap[K, V]) home(key K) int { return int(key >> (m.shift % 64)) }

// get returns the value of a key, valid until the next put or delete, or nil.
func (m *hashMap[K, V]) get(key K) *V {
	if m.count == 0 {
		return nil
	}
	if s := &m.slots[m.find(mixed(key))]; s.key != 0 {
		return &s.value
	}
	return nil
}

func (m *hashMap[K, V]) put(key K, value V) {
	if 4*m.count >= 3*len(m.slots) {
		m.grow()
	}
	s := &m.slots[m.find(mixed(key))]
	if s.key == 0 {
		m.count++
	}
	*s = slot[K, V]{value, mixed(key)}
}

func (m *hashMap[K, V]) grow() {
	old := m.slots
	m.slots = make([]slot[K, V], max(8, 2*len(old)))
	m.shift = uint8(64 - bits.TrailingZeros(uint(len(m.slots))))
	clear(m.slots) // writing first spares each fresh page a second fault, after the one for reading
	for i := range old {
		if old[i].key != 0 {
			m.slots[m.find(old[i].key)] = old[i]
		}
	}
}

// delete frees a key's slot, and moves back the keys that had to pass over it.
func (m *hashMap[K, V]) delete(key K) {
	if m.get(key) == nil {
		return
	}
	free, mask := m.find(mixed(key)), len(m.slots)-1
	for i := (free + 1) & mask; m.slots[i].key != 0; i = (i + 1) & mask {
		if (i-m.home(m.slots[i].key))&mask >= (i-free)&mask {
			m.slots[free], free = m.slots[i], i
		}
	}
	m.slots[free] = slot[K, V]{}
	m.count--
}

func (m *hashMap[K, V]) clear() {
	clear(m.slots)
	m.count = 0
}
