package machine

import (
	"math/bits"

	"github.com/cachecast/cachecast/prompt"
)

// An index finds a node by its key. Most probes miss, since a request looks up
// as many as 74 boundaries, so a miss reads only one word of a small array:
// slots come in chunks, and each chunk has a word with a byte of each slot's key.
type index struct {
	// Bytes 0 to 6 of a word are the marks of the chunk's slots, or 0 if empty.
	// Byte 7 counts the keys that found the chunk full and went on to the next.
	words  []uint64 // the length is a power of two
	chunks []chunk
	count  int
}

// A chunk has a spare slot, so that it fills one cache line.
type chunk [chunkSlots + 1]slot

type slot struct {
	tag uint32 // the key's high half
	id  nodeID
}

const (
	chunkSlots  = 7
	chunkLoad   = 4 // keys for each chunk at which the index doubles
	markOnes    = 0x01010101010101
	markHighs   = markOnes << 7
	overflowOne = 1 << 56
	// A count that reaches overflowStuck stays there, which is slow but right.
	overflowStuck = 0xff << 56
)

func newIndex(chunks int) index {
	return index{words: make([]uint64, chunks), chunks: make([]chunk, chunks)}
}

func tagOf(key prompt.Hash) uint32 { return uint32(key >> 32) }
func markOf(tag uint32) uint64     { return uint64(tag>>25) | 0x80 }

// matches has the high bit of each of a word's marks that equals mark, and
// rarely of another mark that is not empty.
func matches(word, mark uint64) uint64 {
	differs := word ^ mark*markOnes
	return (differs - markOnes) &^ differs & markHighs
}

// find returns the slot of the node with this key, or nil.
func (t *Table) find(key prompt.Hash) *slot {
	x, tag := &t.index, tagOf(key)
	for i, mask := int(tag), len(x.words)-1; ; i++ {
		word := x.words[i&mask]
		for m := matches(word, markOf(tag)); m != 0; m &= m - 1 {
			if s := &x.chunks[i&mask][bits.TrailingZeros64(m)/8]; s.tag == tag && t.node(s.id).key == key {
				return s
			}
		}
		if word < overflowOne || i-int(tag) == mask {
			return nil
		}
	}
}

// insert adds a key that is not in the index.
func (x *index) insert(key prompt.Hash, id nodeID) {
	if x.count == chunkLoad*len(x.words) {
		old := *x
		*x = newIndex(2 * len(old.words))
		for i, word := range old.words {
			for m := word & markHighs; m != 0; m &= m - 1 {
				x.place(old.chunks[i][bits.TrailingZeros64(m)/8])
			}
		}
	}
	x.place(slot{tagOf(key), id})
}

func (x *index) place(s slot) {
	x.count++
	for i, mask := int(s.tag), len(x.words)-1; ; i++ {
		word := &x.words[i&mask]
		if empty := ^*word & markHighs; empty != 0 {
			at := bits.TrailingZeros64(empty) / 8
			*word |= markOf(s.tag) << (8 * at)
			x.chunks[i&mask][at] = s
			return
		}
		if *word < overflowStuck {
			*word += overflowOne
		}
	}
}

// remove deletes the slot of a node that is in the index.
func (x *index) remove(key prompt.Hash, id nodeID) {
	x.count--
	tag := tagOf(key)
	for i, mask := int(tag), len(x.words)-1; ; i++ {
		word := &x.words[i&mask]
		for m := matches(*word, markOf(tag)); m != 0; m &= m - 1 {
			if at := bits.TrailingZeros64(m) / 8; x.chunks[i&mask][at].id == id {
				*word &^= 0xff << (8 * at)
				return
			}
		}
		if *word < overflowStuck {
			*word -= overflowOne
		}
	}
}
