package tokens

import (
	"encoding/binary"
	"sync"
)

// Chinese, Japanese and emoji come in long pieces that seldom repeat, but no
// token spans most of the gaps between their characters. The stretches between
// such seams can be encoded apart, and they are short enough to memoize.

const (
	wideLead = 0xe0 // and above: the first byte of a character of three or four
	reach    = 3    // bytes on each side of a gap that are looked at
	seamBits = 21
)

// contexts lists how many bytes before and after a gap can stand for it. A token
// uses the first that fits inside it.
var contexts = [...]struct{ before, after int }{{reach, reach}, {2, 1}, {1, 2}, {1, 1}}

// A seamFilter has a bit for the context of every gap before a wide character
// inside a token. A collision hides a seam, which costs only time.
type seamFilter [1 << seamBits / 64]uint64

var o200kSeams = sync.OnceValue(func() *seamFilter {
	v, f := o200k(), new(seamFilter)
	padded := make([]byte, reach, reach+maxTokenBytes+wordBytes)
	for r := range rank(tokenCount) {
		token := v.appendToken(padded, r)
		for gap := reach + 1; gap < len(token); gap++ {
			if token[gap] >= wideLead {
				f.add(around(token[:cap(token)], gap), gap-reach, len(token)-gap)
			}
		}
	}
	return f
})

// around returns the bytes within reach of a gap in text.
func around(text []byte, gap int) uint64 {
	near := text[gap-reach : gap+reach]
	return uint64(binary.LittleEndian.Uint32(near)) | uint64(binary.LittleEndian.Uint16(near[4:]))<<32
}

func contextBit(near uint64, before, after int) uint64 {
	context := near << (64 - 8*(reach+after)) >> (64 - 8*(before+after))
	return context * hashMultiplier >> (64 - seamBits)
}

// add records a gap that has so many bytes of its token before and after it.
func (f *seamFilter) add(near uint64, before, after int) {
	for _, c := range contexts {
		if c.before <= before && c.after <= after {
			bit := contextBit(near, c.before, c.after)
			f[bit/64] |= 1 << (bit % 64)
			return
		}
	}
}

// firstSeam returns the offset of the first seam in piece, or its length.
func firstSeam(piece []byte) int {
	var seams *seamFilter // built only once a text needs it
	for gap := reach; gap+reach <= len(piece); gap++ {
		if piece[gap] < wideLead {
			continue
		}
		if seams == nil {
			seams = o200kSeams()
		}
		if !seams.spanned(around(piece, gap)) {
			return gap
		}
		gap += 2 // the rest of the character
	}
	return len(piece)
}

// spanned reports whether a token could span a gap. The first context settles
// most gaps that are no seam.
func (f *seamFilter) spanned(near uint64) bool {
	return f.has(contextBit(near, reach, reach)) ||
		f.has(contextBit(near, 2, 1)) || f.has(contextBit(near, 1, 2)) || f.has(contextBit(near, 1, 1))
}

func (f *seamFilter) has(bit uint64) bool { return f[bit/64%uint64(len(f))]>>(bit%64)&1 != 0 }
