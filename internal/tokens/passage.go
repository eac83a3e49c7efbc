package tokens

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// A Sequence is a run of tokens. It lets a caller keep the tokens of a passage
// that many texts share.
type Sequence []rank

// Append returns s with the tokens of text after it.
func (s Sequence) Append(text []byte) Sequence {
	encode(text, func(ranks []rank) bool {
		s = append(s, ranks...)
		return true
	})
	return s
}

// AppendHashes is the function [AppendHashes] for text that is already tokens.
func (s Sequence) AppendHashes(dst []byte) []byte {
	dst, _ = extendHashes(dst, runningSeed, s)
	return dst
}

// CutPassage cuts text at the start of a line, after at least size bytes, so
// that the tokens of the two parts are the tokens of the whole. Where there is
// no such place, rest is empty.
func CutPassage(text []byte, size int) (passage, rest []byte) {
	for end := min(size, len(text)); ; {
		i := bytes.IndexByte(text[end:], '\n')
		if i < 0 {
			return text, nil
		}
		end += i + 1
		// A piece goes on past a newline only to a slash or to a later newline.
		if r, _ := utf8.DecodeRune(bytes.TrimLeft(text[end:], " \t")); r != '/' && !unicode.IsSpace(r) {
			return text[:end], text[end:]
		}
	}
}
