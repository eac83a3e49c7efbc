package machine

import "github.com/cachecast/cachecast/prompt"

// tails holds the boundaries of each run after its first, as the low halves of their
// keys. A request is compared with one run at a time, so 32 bits are enough.
type tails struct {
	slabs pool[slab]
	open  int32 // the slab being filled, which counts as one more tail
}

// A slab holds tails end to end, each after its length.
type slab struct {
	words []uint32
	tails int // how many are in use
}

// slabWords is small, since one long-lived run keeps a whole slab. A longer tail has a slab of its own.
const slabWords = 1024

// A tailID is the slab and the word at which a tail's length is. The zero value is the empty tail.
type tailID uint32

func (id tailID) slab() int32 { return int32(id / slabWords) }

func newTails() (ts tails) {
	ts.slabs.add(slab{words: []uint32{0}, tails: 2}) // the empty tail is never removed
	return ts
}

func (ts *tails) words(id tailID) []uint32 { return ts.slabs.all[id.slab()].words[id%slabWords:] }

func (ts *tails) keys(id tailID) []uint32 {
	words := ts.words(id)
	return words[1 : 1+words[0]]
}

func (ts *tails) add(boundaries []prompt.Boundary) tailID {
	if len(boundaries) == 0 {
		return 0
	}
	size := 1 + len(boundaries)
	if words := ts.slabs.all[ts.open].words; len(words)+size > cap(words) {
		ts.release(ts.open)
		ts.open = ts.slabs.add(slab{words: make([]uint32, 0, max(slabWords, size)), tails: 1})
	}
	s := &ts.slabs.all[ts.open]
	start := len(s.words)
	s.words, s.tails = s.words[:start+size], s.tails+1
	s.words[start] = uint32(len(boundaries))
	keys := s.words[start+1:][:len(boundaries)]
	for i := range keys {
		keys[i] = uint32(boundaries[i].Key)
	}
	return tailID(ts.open)*slabWords + tailID(start)
}

// cut takes the key at an index out of a tail. The tail keeps those before it, and
// the rest are a new one, whose length takes the key's place.
func (ts *tails) cut(id tailID, index int) (key uint32, rest tailID) {
	words := ts.words(id)
	after := words[1+index : 1+words[0]]
	key, words[0], after[0] = after[0], uint32(index), uint32(len(after)-1)
	switch {
	case len(after) == 1:
		return key, 0
	case int(id%slabWords)+1+index >= slabWords:
		return key, tailID(ts.slabs.add(slab{words: after, tails: 1})) * slabWords
	}
	ts.slabs.all[id.slab()].tails++
	return key, id + tailID(1+index)
}

func (ts *tails) remove(id tailID) {
	if id != 0 {
		ts.release(id.slab())
	}
}

func (ts *tails) release(slab int32) {
	s := &ts.slabs.all[slab]
	s.tails--
	if s.tails == 0 {
		ts.slabs.remove(slab)
	}
}
