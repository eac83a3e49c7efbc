package tokens

import (
	"encoding/hex"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/prompt"
)

func TestEmptyTextHasNoTokens(t *testing.T) {
	assert.Zero(t, Count(nil))
	assert.Zero(t, End(nil, 1))
	assert.Equal(t, "kept", string(AppendHashes([]byte("kept"), nil)))
}

func TestEnd(t *testing.T) {
	for n, want := range []int{0, 5, 6, 12, 13, 13} {
		assert.Equal(t, want, End([]byte("Hello, world!"), n))
	}
	assert.Equal(t, 2, End([]byte("a\xffb"), 2), "an invalid byte is a token")
	assert.Equal(t, 3000*len(" word"), End([]byte(strings.Repeat(" word", 5000)), 3000), "past the first batch")
}

// Stored traces hold token hashes. The expected bytes were worked out apart from this
// package, from tiktoken's ranks and the formula.
func TestHashesNeverChanges(t *testing.T) {
	assert.Equal(t, "30bdf3b787551e37b21c624f", hex.EncodeToString(AppendHashes(nil, []byte("Hello, world! 你好"))))
	long := AppendHashes(nil, []byte(strings.Repeat("It's 12345 miles.\n", 500)))
	assert.Equal(t, "52f86fe1ed39a51a", hex.EncodeToString(long[len(long)-8:]))
}

func TestHashesAgreeAsFarAsTokensDo(t *testing.T) {
	const shared = 3000
	hashes := func(word string) []byte {
		return AppendHashes(nil, []byte(strings.Repeat(" the", shared)+word+strings.Repeat(" the", 100)))
	}
	a, b := hashes(" cat"), hashes(" dog")
	split := shared * prompt.TokenHashBytes
	assert.Equal(t, a[:split], b[:split])
	for i := split; i < len(a); i += prompt.TokenHashBytes {
		assert.NotEqual(t, a[i:i+prompt.TokenHashBytes], b[i:i+prompt.TokenHashBytes])
	}
}

func TestHashesIgnoresWhatItIsAppendedTo(t *testing.T) {
	text := []byte("one two three")
	assert.Equal(t, "kept"+string(AppendHashes(nil, text)), string(AppendHashes([]byte("kept"), text)))
}

func TestConcurrentCallsAgree(t *testing.T) {
	text := []byte(strings.Repeat(strings.Join(fragments, ""), 10))
	want := AppendHashes(nil, text)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			assert.Equal(t, want, AppendHashes(nil, text))
			assert.Len(t, want, Count(text)*prompt.TokenHashBytes)
			assert.Equal(t, len(text), End(text, Count(text)))
		})
	}
	group.Wait()
}

// A quadratic tokenizer would take hours here. Each unit is the token that a
// long run of its character is made of.
func TestMegabyteOfOneCharacter(t *testing.T) {
	for _, unit := range []string{"aaaaaaaa", strings.Repeat(" ", 128), strings.Repeat("\n", 16), "777", strings.Repeat("=", 64), "中"} {
		n := 1 << 20 / len(unit)
		assert.Equal(t, n, Count([]byte(strings.Repeat(unit, n))), "%q", unit)
	}
}
