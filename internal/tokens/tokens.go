// Package tokens splits text into the tokens of o200k_base, the encoding of
// OpenAI's models from gpt-4o on, exactly as tiktoken's encode_ordinary does:
// the spelling of a special token, such as <|endoftext|>, is plain text.
//
// Every function is safe for concurrent use. A byte that is not valid UTF-8
// is split like punctuation and encoded as itself. Letters and digits are those
// of package unicode, so text in a script newer than either side's Unicode tables
// can be cut in other places than tiktoken cuts it.
//
// A splitter cuts the text into pieces (grammar.go, split.go). The encoder looks
// each up in a memo (encode.go, memo.go) and, failing that, merges its bytes
// into tokens (merge.go, vocabulary.go).
package tokens

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cachecast/cachecast/prompt"
)

// Warm loads the vocabulary, which otherwise happens on first use.
func Warm() {
	compiledGrammar()
	o200k()
}

// Count returns the number of tokens in text.
func Count(text []byte) int {
	n := 0
	encode(text, func(ranks []rank) bool {
		n += len(ranks)
		return true
	})
	return n
}

// Stored traces hold token hashes, so these constants can never change.
const (
	runningSeed       = 0x243f6a8885a308d3
	runningMultiplier = 0x9e3779b97f4a7c15
	runningRotation   = 29
)

// AppendHashes appends [prompt.TokenHashBytes] bytes to dst for each token of text:
// the top of a running hash of the tokens so far. Two texts' hashes agree as far
// as their tokens do, and after that only by chance, for one token in 65,536.
func AppendHashes(dst, text []byte) []byte {
	hash := uint64(runningSeed)
	encode(text, func(ranks []rank) bool {
		dst, hash = extendHashes(dst, hash, ranks)
		return true
	})
	return dst
}

func extendHashes(dst []byte, hash uint64, ranks []rank) ([]byte, uint64) {
	start, size := len(dst), len(ranks)*prompt.TokenHashBytes
	dst = slices.Grow(dst, size)[:start+size]
	out := dst[start:]
	for i, r := range ranks {
		hash = (bits.RotateLeft64(hash, runningRotation) ^ uint64(r)) * runningMultiplier
		binary.LittleEndian.PutUint16(out[i*prompt.TokenHashBytes:], uint16(hash>>48))
	}
	return dst, hash
}

// End returns the byte offset at which the first n tokens of text end, or its length
// if it has fewer. A token can end inside a character. The rest of text costs nothing.
func End(text []byte, n int) (offset int) {
	v := o200k()
	encode(text, func(ranks []rank) bool {
		for _, r := range ranks[:min(n, len(ranks))] {
			offset += v.length(r)
		}
		n -= len(ranks)
		return n > 0
	})
	return offset
}
