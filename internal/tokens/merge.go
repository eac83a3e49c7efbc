package tokens

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A merger does byte-pair encoding: starting from single bytes, it joins the two
// neighbors that make the token of lowest rank, leftmost first, until none do.
//
// Every token of o200k_base is the encoding of its own bytes, and a row of tokens
// is the encoding of its text exactly when every two neighbors are that of theirs.
type merger struct {
	vocabulary *vocabulary
	text       []byte   // a copy with room for vocabulary.find to read past the end
	parts      []merged // by the offset at which each starts
	// tree is a tournament of candidates. Its second half has a leaf for each part,
	// node i is the lesser of nodes 2i and 2i+1, and node 1 is the next merge.
	tree []candidate
	// joins remembers what recent pairs of tokens make: the ranks of the left, the right
	// and the two together, in one word. One script's pairs fit in the CPU's cache,
	// which the vocabulary does not.
	joins [1 << joinBits]uint64
}

const (
	joinBits = 15
	rankBits = 18 // enough for noRank
)

// join returns the rank of the token that two neighbors make, or noRank.
// text is their bytes.
func (m *merger) join(left, right rank, text []byte) rank {
	pair := 1<<(2*rankBits) | uint64(left)<<rankBits | uint64(right) // never 0, as an empty entry is
	entry := &m.joins[pair*hashMultiplier>>(64-joinBits)]
	if *entry>>rankBits != pair {
		*entry = pair<<rankBits | uint64(m.vocabulary.find(text))
	}
	return rank(*entry) & (1<<rankBits - 1)
}

// A merged is a part of the text that is one token so far.
type merged struct {
	rank       rank
	prev, next uint32 // where its neighbors start
}

// A candidate is the rank that a part would make with the next, above its offset.
type candidate uint64

const noCandidate = candidate(noRank) << 32

func newCandidate(r rank, offset uint32) candidate { return candidate(r)<<32 | candidate(offset) }

// firstWindow is the length in bytes above which text is merged in windows.
const firstWindow = 8 * maxTokenBytes

// append appends the tokens of text to dst.
func (m *merger) append(dst []rank, text []byte) []rank {
	if len(text) >= wordBytes {
		if r := m.vocabulary.find(text); r != noRank {
			return append(dst, r)
		}
	}
	for window := firstWindow; len(text) > window; window *= 2 {
		if out, ok := m.appendWindows(dst, text, window); ok {
			return out
		}
	}
	return m.appendWhole(dst, text)
}

// appendWindows merges text in overlapping windows, so that time is linear and
// the tables stay small. Each window starts at a token well inside the one
// before. If it finds that same token, the two join into the encoding of both;
// if not, the window was too small and ok is false. No token may fill three
// quarters of a window.
func (m *merger) appendWindows(dst []rank, text []byte, window int) (_ []rank, ok bool) {
	for shared := noRank; ; {
		start, end := len(dst), min(window, len(text))
		dst = m.appendWhole(dst, text[:end])
		if shared != noRank && dst[start] != shared {
			return nil, false
		}
		if end == len(text) {
			return dst, true
		}
		for end > window-window/4 {
			shared, dst = dst[len(dst)-1], dst[:len(dst)-1]
			end -= m.vocabulary.length(shared)
		}
		text = text[end:]
	}
}

// appendWhole appends the tokens of text, which is not empty, in n log n time.
func (m *merger) appendWhole(dst []rank, text []byte) []rank {
	n := uint32(len(text))
	m.text = append(slices.Grow(m.text[:0], len(text)+wordBytes), text...)
	text = m.text
	parts, tree := m.start()
	for tree[1] < noCandidate {
		at := uint32(tree[1])
		p := &parts[at]
		gone := p.next
		p.rank, p.next = rank(tree[1]>>32), parts[gone].next
		withNext, withPrev := noRank, noRank
		if p.next < n {
			next := &parts[p.next]
			next.prev = at
			withNext = m.join(p.rank, next.rank, text[at:next.next])
		}
		if at > 0 {
			withPrev = m.join(parts[p.prev].rank, p.rank, text[p.prev:p.next])
		}
		enter(tree, gone, noRank)
		enter(tree, p.prev, withPrev)
		enter(tree, at, withNext)
	}
	for at := uint32(0); at < n; at = parts[at].next {
		dst = append(dst, parts[at].rank)
	}
	return dst
}

// start makes each byte of m.text a part. The first part is its own prev.
func (m *merger) start() ([]merged, []candidate) {
	v, text := m.vocabulary, m.text
	leaves := 1 << bits.Len(uint(len(text)-1))
	if len(m.parts) < leaves {
		m.parts, m.tree = make([]merged, leaves), make([]candidate, 2*leaves)
	}
	parts, tree := m.parts[:len(text)], m.tree[:2*leaves]
	for i, b := range text {
		parts[i] = merged{rank: v.single[b], prev: uint32(i - 1), next: uint32(i + 1)}
		tree[leaves+i] = newCandidate(v.double[binary.LittleEndian.Uint16(text[i:i+2])], uint32(i))
	}
	parts[0].prev = 0
	for i := leaves + len(text) - 1; i < len(tree); i++ {
		tree[i] = noCandidate
	}
	for i := leaves - 1; i > 0; i-- {
		tree[i] = min(tree[2*i], tree[2*i+1])
	}
	return parts, tree
}

// enter records that the part at offset would make r with the next.
func enter(tree []candidate, offset uint32, r rank) {
	best := newCandidate(r, offset)
	i := uint(len(tree))/2 + uint(offset)
	for ; i > 1; i /= 2 {
		tree[i] = best
		best = min(best, tree[i^1])
	}
	tree[1] = best
}
