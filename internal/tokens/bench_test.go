package tokens

import (
	"encoding/base64"
	"fmt"
	"go/build"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// benchBytes is large enough that random text overflows the memo.
const benchBytes = 4 << 20

func BenchmarkLoadVocabulary(b *testing.B) {
	for b.Loop() {
		_, err := loadVocabulary()
		require.NoError(b, err)
	}
}

// BenchmarkGoSource reads part of the standard library.
func BenchmarkGoSource(b *testing.B) {
	paths, err := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", "[a-q]*", "*", "*.go"))
	require.NoError(b, err)
	var text []byte
	for _, path := range paths {
		file, err := os.ReadFile(path)
		require.NoError(b, err)
		text = append(text, file...)
	}
	benchmarkHashes(b, text)
}

// BenchmarkRandom is the worst case for each kind of text, with no word more
// common than another.
func BenchmarkRandom(b *testing.B) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	word := func(first rune, letters, length int) string {
		return joinRandom(length, func() string { return string(first + rune(random.IntN(letters))) })
	}
	for _, kind := range []struct {
		name string
		next func() string
	}{
		{"chinese", func() string { return word('一', 3000, 12) + "。" }},
		{"cyrillic", func() string { return " " + word('а', 32, 6) }},
		{"emoji", func() string { return " " + word('😀', 80, 3) }},
		{"hex", func() string { return fmt.Sprintf(" %x", random.Uint64()) }},
		{"base64", func() string {
			var raw [48]byte
			_, _ = source.Read(raw[:]) // never fails
			return base64.StdEncoding.EncodeToString(raw[:])
		}},
		{"one letter", func() string { return strings.Repeat("a", 64) }},
	} {
		b.Run(kind.name, func(b *testing.B) {
			var text []byte
			for len(text) < benchBytes {
				text = append(text, kind.next()...)
			}
			benchmarkHashes(b, text)
		})
	}
}

func benchmarkHashes(b *testing.B, text []byte) {
	hashes := AppendHashes(nil, text)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		hashes = AppendHashes(hashes[:0], text)
	}
}
