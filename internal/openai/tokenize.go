package openai

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

const (
	// memoBytes is the length from which a text is worth looking up before it is tokenized.
	memoBytes = 256
	// passageBytes is the least length of the passages that a long text is cut into.
	passageBytes = 1024
)

// A tokenized text is cached before it is worked out, so that a second worker that meets
// the text waits for the first and does not tokenize it too.
type tokenized struct {
	once  sync.Once
	value string
}

// tokenHashesOf returns the token hashes of text, whose hash is sum.
func (b *builder) tokenHashesOf(text []byte, sum prompt.Hash) string {
	if len(text) < memoBytes {
		return b.tokenize(text)
	}
	t, ok := b.parser.texts.Get(uint64(sum))
	if !ok {
		t = new(tokenized)
		b.parser.texts.Put(uint64(sum), t, len(text)/bytesPerToken*prompt.TokenHashBytes)
	}
	t.once.Do(func() { t.value = b.tokenize(text) })
	return t.value
}

// tokenize returns the token hashes of a new text. A long one is often an old one with
// a timestamp or a question filled in, so its passages are looked up one by one.
func (b *builder) tokenize(text []byte) string {
	if len(text) < 2*passageBytes {
		b.hashes = tokens.AppendHashes(b.hashes[:0], text)
		return string(b.hashes)
	}
	p, all := b.parser, b.sequence[:0]
	for len(text) > 0 {
		var passage []byte
		passage, text = tokens.CutPassage(text, passageBytes)
		key, start := memo.Key(passage), len(all)
		if known, ok := p.passages.Get(key); ok {
			all = append(all, known...)
			continue
		}
		all = all.Append(passage)
		if p.sightings.again(key) {
			p.passages.Put(key, slices.Clone(all[start:]), (len(all)-start)*int(unsafe.Sizeof(all[0])))
		}
	}
	b.sequence, b.hashes = all, all.AppendHashes(b.hashes[:0])
	return string(b.hashes)
}
