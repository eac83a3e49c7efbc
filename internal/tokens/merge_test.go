package tokens

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tiktoken takes a piece that is a token without merging it. Seams and windows
// are right only because merging would give the same.
func TestEveryTokenIsItsOwnEncoding(t *testing.T) {
	v := o200k()
	m := merger{vocabulary: v}
	token := make([]byte, 0, maxTokenBytes)
	var ranks []rank
	for r := range rank(tokenCount) {
		token = v.appendToken(token[:0], r)
		ranks = m.appendWhole(ranks[:0], token)
		if ranks[0] != r || v.find(token) != r {
			t.Fatalf("%q is token %d, but is found as %d and merges to %d", token, r, v.find(token), ranks)
		}
	}
}

func TestNoSeamIsInsideAToken(t *testing.T) {
	text := []byte("...")
	for r := range rank(tokenCount) {
		text = append(o200k().appendToken(text[:reach], r), "..."...)
		for gap := reach + 1; gap < len(text)-reach; gap++ {
			if text[gap] >= wideLead && !o200kSeams().spanned(around(text, gap)) {
				t.Fatalf("%q has a seam at byte %d", text, gap)
			}
		}
	}
	assert.Equal(t, len("中国"), firstSeam([]byte("中国😀")))
}

func TestWindowsAreRightOrRefused(t *testing.T) {
	const window = 12 // small enough to fail now and then
	random := rand.New(rand.NewPCG(4, 4))
	m := merger{vocabulary: o200k()}
	outcomes := map[bool]int{}
	for range 500 {
		text := []byte(joinRandom(60, func() string { return string("abet"[random.IntN(4)]) }))
		ranks, ok := m.appendWindows(nil, text, window)
		outcomes[ok]++
		if ok {
			require.Equal(t, m.appendWhole(nil, text), ranks, "%s", text)
		}
	}
	assert.Len(t, outcomes, 2)
}
