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

// A trail is cached before it is worked out, so that a second worker that meets
// the text waits for the first and does not tokenize it too.
type trail struct {
	once  sync.Once
	value string
}

// trailOf returns the trail of text, whose hash is sum.
func (b *builder) trailOf(text []byte, sum prompt.Hash) string {
	if len(text) < memoBytes {
		return b.tokenize(text)
	}
	t, ok := b.parser.trails.Get(uint64(sum))
	if !ok {
		t = new(trail)
		b.parser.trails.Put(uint64(sum), t, len(text)/bytesPerToken*prompt.TokenHashBytes)
	}
	t.once.Do(func() { t.value = b.tokenize(text) })
	return t.value
}

// tokenize returns the trail of a new text. A long one is often an old one with
// a timestamp or a question filled in, so its passages are looked up one by one.
func (b *builder) tokenize(text []byte) string {
	if len(text) < 2*passageBytes {
		b.trail = tokens.AppendTrail(b.trail[:0], text)
		return string(b.trail)
	}
	p, all := b.parser, b.sequence[:0]
	for len(text) > 0 {
		var passage []byte
		passage, text = tokens.CutPassage(text, passageBytes)
		key, start := memo.Key(passage), len(all)
		if known, ok := p.passages.Get(key); ok {
			all = append(all, known...)
		} else if all = all.Append(passage); p.sightings.again(key) {
			p.passages.Put(key, slices.Clone(all[start:]), (len(all)-start)*int(unsafe.Sizeof(all[0])))
		}
	}
	b.sequence, b.trail = all, all.AppendTrail(b.trail[:0])
	return string(b.trail)
}
