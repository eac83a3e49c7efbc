package tokens

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestPassagesHaveTheTokensOfTheWhole(t *testing.T) {
	parts := rapid.SampledFrom([]string{"\n", "\n", "\n", "\r", " ", "\t", "/", ";", "'", "s", "A", "1", "世", "\u00a0", "\u0301",
		"\u2028", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(strings.Join(rapid.SliceOfN(parts, 200, 200).Draw(t, "parts"), ""))
		var joined Sequence
		for rest := text; len(rest) > 0; {
			var passage []byte
			passage, rest = CutPassage(rest, 0)
			joined = joined.Append(passage)
		}
		require.Equal(t, AppendHashes(nil, text), joined.AppendHashes(nil))
	})
}

func TestCutPassage(t *testing.T) {
	passage, rest := CutPassage([]byte("a\nbc;\n/d\n \n\te\nf"), 2)
	require.Equal(t, []string{"a\nbc;\n/d\n \n", "\te\nf"}, []string{string(passage), string(rest)})
}
