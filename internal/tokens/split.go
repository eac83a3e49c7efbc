package tokens

import (
	"sync"
	"unicode/utf8"
)

const (
	batchBytes = 1000 // text to split at a time, so that its cuts stay in the CPU's cache
	cutRoom    = 1024 // a power of two with room for a batch's cuts and those held over
	stateRoom  = 32   // a power of two with room for every state
)

// A grammar is the machine of grammar.go as tables, which run without a branch
// that depends on ASCII text.
type grammar struct {
	pairs   [classCount][classCount][stateRoom]pairMove
	moves   [classCount][stateRoom]move
	classes classTable
}

// A pairMove is two moves in one. Each move waits for the state from the one
// before, so taking ASCII characters in twos nearly doubles the speed.
type pairMove struct {
	next  state
	undo  uint8
	cuts  uint8 // 0, 1 or 2
	first uint8 // the offset of the first cut, 0 or 1; a second is at 1
}

func combine(a, b move) pairMove {
	undone := min(a.cut, b.undo)
	kept := a.cut - undone
	return pairMove{next: b.next, undo: a.undo + b.undo - undone, cuts: kept + b.cut, first: 1 - kept}
}

var compiledGrammar = sync.OnceValue(func() *grammar {
	g := new(grammar)
	g.classes.fill()
	for c := range classCount {
		for s := range stateCount {
			m := step(s, c)
			g.moves[c][s] = m
			for second := range classCount {
				g.pairs[c][second][s] = combine(m, step(m.next, second))
			}
		}
	}
	return g
})

// A splitter cuts one text into pieces, a batch at a time.
type splitter struct {
	grammar *grammar
	state   state
	offset  int // of the next character to read
	count   int // of cuts
	cuts    [cutRoom]int
}

func (s *splitter) reset() { s.state, s.offset, s.count = between, 0, 0 }

// next returns the offsets that bound the next pieces of text, which may be
// none, and whether more follow. They are valid until the next call.
func (s *splitter) next(text []byte) (cuts []int, more bool) {
	// Hold over the cuts that can be taken back, and the one before them.
	s.count = copy(s.cuts[:], s.cuts[max(0, s.count-maxUndo-1):s.count])
	s.read(text, min(s.offset+batchBytes, len(text)))
	if s.offset < len(text) {
		return s.cuts[:max(0, s.count-maxUndo)], true
	}
	n := s.count - int(s.grammar.moves[endOfText][s.state].undo)
	s.cuts[n] = len(text)
	return s.cuts[:n+1], false
}

// read runs the machine over the characters that begin before limit.
func (s *splitter) read(text []byte, limit int) {
	for s.offset < limit {
		s.readPairs(text[:limit])
		s.readSingles(text, limit)
	}
}

// readPairs reads ASCII characters in twos for as long as it can.
func (s *splitter) readPairs(text []byte) {
	g, at, i, n := s.grammar, s.state, s.offset, uint(s.count)
	for ; i < len(text)-1; i += 2 {
		a, b := text[i], text[i+1]
		if a|b >= utf8.RuneSelf {
			break
		}
		m := &g.pairs[g.classes[a]][g.classes[b]][at]
		at = m.next
		n -= uint(m.undo)
		s.cuts[n%cutRoom] = i + int(m.first)
		s.cuts[(n+1)%cutRoom] = i + 1
		n += uint(m.cuts)
	}
	s.state, s.offset, s.count = at, i, int(n)
}

// readSingles reads any characters, until limit or two in a row that are ASCII.
func (s *splitter) readSingles(text []byte, limit int) {
	g, at, i, n := s.grammar, s.state, s.offset, uint(s.count)
	for i < limit && (i+1 == limit || text[i]|text[i+1] >= utf8.RuneSelf) {
		// Valid characters of two and three bytes are decoded here, to spare a call.
		var r rune
		var size int
		switch rest := text[i:]; {
		case len(rest) >= 2 && rest[0]-0xc2 < 0x1e && !utf8.RuneStart(rest[1]):
			r, size = rune(rest[0]&0x1f)<<6|rune(rest[1]&0x3f), 2
		case len(rest) >= 3 && rest[0]-0xe1 < 0x0c && !utf8.RuneStart(rest[1]) && !utf8.RuneStart(rest[2]):
			r, size = rune(rest[0]&0x0f)<<12|rune(rest[1]&0x3f)<<6|rune(rest[2]&0x3f), 3
		default:
			r, size = utf8.DecodeRune(rest)
		}
		m := &g.moves[g.classes[r]][at]
		at = m.next
		n -= uint(m.undo)
		s.cuts[n%cutRoom] = i
		n += uint(m.cut)
		i += size
	}
	s.state, s.offset, s.count = at, i, int(n)
}
