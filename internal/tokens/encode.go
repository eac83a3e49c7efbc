package tokens

import (
	"bytes"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// An encoder is the working state of one call. Its results never depend on what
// it encoded before.
type encoder struct {
	splitter splitter
	merger   merger
	memo     memo
	ranks    []rank
}

var encoders = sync.Pool{New: func() any {
	return &encoder{
		splitter: splitter{grammar: compiledGrammar()},
		merger:   merger{vocabulary: o200k()},
		memo:     newMemo(minShortSets),
	}
}}

// encode passes the tokens of text to emit, in batches that emit must not keep,
// for as long as emit returns true.
func encode(text []byte, emit func([]rank) bool) {
	if len(text) == 0 {
		return
	}
	e := encoders.Get().(*encoder)
	e.splitter.reset()
	for more := true; more; {
		var cuts []int
		cuts, more = e.splitter.next(text)
		e.memo.growIfBusy()
		e.ranks = e.appendPieces(e.ranks[:0], text, cuts)
		more = emit(e.ranks) && more
	}
	if cap(e.ranks) > 1<<20 {
		e.ranks = nil // grown by one huge piece
	}
	encoders.Put(e)
}

// appendPieces appends the tokens of the pieces of text between cuts.
func (e *encoder) appendPieces(dst []rank, text []byte, cuts []int) []rank {
	for len(cuts) > 1 {
		dst = slices.Grow(dst, shortRanks*len(cuts))
		dst, cuts = appendKnown(dst, e.memo.short, text, cuts)
		if len(cuts) > 1 {
			dst = e.appendPiece(dst, text[cuts[0]:], cuts[1]-cuts[0])
			cuts = cuts[1:]
		}
	}
	return dst
}

// appendKnown is the hot loop. It appends tokens for as long as the pieces are
// in table, and returns the cuts that remain. dst must have room for them all.
func appendKnown(dst []rank, table []shortSet, text []byte, cuts []int) ([]rank, []int) {
	n, i := len(dst), 1
	dst = dst[:cap(dst)]
	for start := cuts[0]; i < len(cuts); i++ {
		end := cuts[i]
		if end-start > maxShortLen || start+keyBytes > len(text) {
			break
		}
		key := newShortKey((*[keyBytes]byte)(text[start:start+keyBytes]), end-start)
		entry := &placeIn(table, key.hash())[0]
		if entry.key != key {
			break
		}
		*(*[shortRanks]rank)(dst[n : n+shortRanks]) = entry.ranks
		n += int(entry.count)
		start = end
	}
	return dst[:n], cuts[i-1:]
}

// appendPiece appends the tokens of the piece that is the first n bytes of text.
func (e *encoder) appendPiece(dst []rank, text []byte, n int) []rank {
	if n <= maxShortLen {
		return e.appendShort(dst, text, n)
	}
	for n > 0 {
		seam := firstSeam(text[:n])
		if seam <= maxShortLen {
			dst = e.appendShort(dst, text, seam)
		} else {
			dst = e.appendLong(dst, text[:seam])
		}
		text, n = text[seam:], n-seam
	}
	return dst
}

// appendShort appends the tokens of text[:n], by way of the short memo.
func (e *encoder) appendShort(dst []rank, text []byte, n int) []rank {
	if len(text) < keyBytes {
		var padded [keyBytes]byte
		copy(padded[:], text)
		text = padded[:]
	}
	key := newShortKey((*[keyBytes]byte)(text), n)
	set := placeIn(e.memo.short, key.hash())
	start := len(dst)
	if set[1].key == key {
		set[0], set[1] = set[1], set[0]
	}
	if entry := &set[0]; entry.key == key {
		return append(dst, entry.ranks[0], entry.ranks[1], entry.ranks[2])[:start+int(entry.count)]
	}
	dst = e.appendUnknown(dst, text, n)
	if ranks := dst[start:]; len(ranks) <= shortRanks {
		e.memo.misses++
		set[1] = set[0]
		set[0].key, set[0].count = key, uint32(copy(set[0].ranks[:], ranks))
	}
	return dst
}

// appendUnknown appends the tokens of text[:n], which the short memo lacks.
func (e *encoder) appendUnknown(dst []rank, text []byte, n int) []rank {
	piece := text[:n]
	if r := e.merger.vocabulary.find(piece); r != noRank {
		return append(dst, r)
	}
	if seam := firstSeam(piece); seam < n {
		return e.appendShort(e.appendShort(dst, text, seam), text[seam:], n-seam)
	}
	return e.appendLong(dst, piece)
}

// appendLong appends the tokens of piece, by way of the long memo.
func (e *encoder) appendLong(dst []rank, piece []byte) []rank {
	entry := placeIn(e.memo.long, xxhash.Sum64(piece))
	if bytes.Equal(entry.text[:entry.length], piece) {
		return append(dst, entry.ranks[:entry.count]...)
	}
	e.memo.misses++
	start := len(dst)
	dst = e.merger.append(dst, piece)
	ranks := dst[start:]
	fitsShort := len(piece) <= maxShortLen && len(ranks) <= shortRanks
	if !fitsShort && len(piece) <= maxLongLen && len(ranks) <= longRanks {
		entry.length, entry.count = uint8(copy(entry.text[:], piece)), uint8(copy(entry.ranks[:], ranks))
	}
	return dst
}
