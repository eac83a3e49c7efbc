package tokens

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
	"github.com/stretchr/testify/require"
)

// oracle is an independent port of tiktoken. Its regexp2 engine ignores case by
// lower-casing, where OpenAI's Rust engine uses Unicode case folding, so it
// misses the contraction 'ſ. It also reads invalid UTF-8 as U+FFFD.
var oracle = sync.OnceValues(func() (*tiktoken.Tiktoken, error) {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	return tiktoken.GetEncoding(tiktoken.MODEL_O200K_BASE)
})

func oracleIsRight(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "'ſ") }

func ranksOf(text string) []int {
	all := []int{}
	encode([]byte(text), func(ranks []rank) bool {
		for _, r := range ranks {
			all = append(all, int(r))
		}
		return true
	})
	return all
}

func requireAsOracle(t *testing.T, text string) {
	t.Helper()
	o, err := oracle()
	require.NoError(t, err)
	require.Equal(t, o.EncodeOrdinary(text), ranksOf(text), "%q", text)
}

// fragments are chosen to meet in awkward ways.
var fragments = []string{
	" ", "  ", "\t", "\n", "\r\n", "\n\n", "\v", "\u0085", "\u00a0", "\u2028", "\u3000", "\u200b", "\ufeff", "\x00", "\x1c",
	"'", "'s", "'S", "'t", "'re", "'RE", "'Ve", "'m", "'ll", "'lL", "'D", "'r", "'L", "’s", "e", "l",
	"/", "//", ".", "...", "{\"", "\":", "-", "=====", "_", "<|endoftext|>", "\ufffd", "€",
	"the", "The", "HTTP", "parseJSON", "internationalization", "é", "É", "ǅ", "ʰ", "ß", "İ", "\u212a",
	"\u0301", "\u0903", "\u20dd", "1", "23", "4567", "٣", "Ⅷ", "½",
	"привет", "Достопримечательности", "Ελλάδα", "مرحبا", "שלום", "नमस्ते", "สวัสดีครับ", "안녕하세요",
	"中", "中华人民共和国", "的", "，", "。", "ありがとうございます", "カタカナー", "𠮷", "😀", "👩‍👩‍👧", "❤️", "🇯🇵",
}

func joinRandom(n int, next func() string) string {
	var text strings.Builder
	for range n {
		text.WriteString(next())
	}
	return text.String()
}

func TestMixedTextMatchesOracle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	fragment := func() string { return fragments[random.IntN(len(fragments))] }
	for range 3000 {
		requireAsOracle(t, joinRandom(random.IntN(12), fragment))
	}
	for range 10 { // across batches
		requireAsOracle(t, joinRandom(2000, fragment))
	}
}

func TestRandomTokensMatchOracle(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	token := func() string { return string(o200k().appendToken(nil, rank(random.IntN(tokenCount)))) }
	for range 1500 {
		text := strings.ToValidUTF8(joinRandom(8, token), "")
		requireAsOracle(t, strings.Replace(text, " ", "", random.IntN(8)))
	}
}

func TestLongPiecesMatchOracle(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, alphabet := range []string{"a", " ", "\n", " \n", "=", "-=*", "ab", "acgt", "etaoinshr", "7", "中", "的一是不了人我在", "ое", "😀🎉"} {
		chars := []rune(alphabet)
		char := func() string { return string(chars[random.IntN(len(chars))]) }
		requireAsOracle(t, joinRandom(firstWindow+random.IntN(firstWindow), char))
	}
}

func FuzzEncode(f *testing.F) {
	f.Add(strings.Join(fragments, ""))
	f.Add("I'LL say \n \n  it's 12345 中ABc //\n/\xff\xe4\xb8")
	_, err := oracle() // too slow to load within the fuzzer's deadline for one input
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		decoded := []byte{}
		for _, r := range ranksOf(text) {
			decoded = o200k().appendToken(decoded, rank(r))
		}
		require.Equal(t, text, string(decoded))
		if oracleIsRight(text) && len(text) < 4*firstWindow { // the oracle is quadratic
			requireAsOracle(t, text)
		}
	})
}
