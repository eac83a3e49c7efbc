package redact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
)

// variant returns a block of some tokens, which differs from the other variants
// of its kind in one of them.
func variant(t *rapid.T, tokens int) prompt.Block {
	words := strings.SplitAfter(strings.Repeat("a ", tokens), " ")[:tokens]
	// Half of the changes fall close to a multiple of 128, where cuts are.
	nearBoundary := rapid.Map(rapid.IntRange(0, 16*12), func(n int) int { return n/16*128 + 116 + n%16 })
	at := rapid.OneOf(rapid.IntRange(0, tokens), nearBoundary).Draw(t, "at")
	if at < tokens {
		words[at] = "b "
	}
	return textBlock(strings.TrimSpace(strings.Join(words, "")))
}

// classes numbers hashes in the order in which they first appear, so that two
// lists give the same numbers if the same places hold equal hashes.
func classes(requests []*prompt.Request, models []*catalog.Model) (numbers []int) {
	seen := map[prompt.Hash]int{}
	add := func(h prompt.Hash) {
		if seen[h] == 0 {
			seen[h] = len(seen) + 1
		}
		numbers = append(numbers, seen[h])
	}
	var layout prompt.Layout
	for i, r := range requests {
		layout.Render(r, models[i], prompt.HashString(models[i].Name))
		add(layout.Head)
		for _, b := range append(layout.Ends, layout.Grid...) {
			add(b.Key)
			numbers = append(numbers, int(b.Position))
		}
	}
	return numbers
}

func TestLoggedModelsTellTheSamePrefixesApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log []*prompt.Request
		var models []*catalog.Model
		hosts := [2]Options{{Key: testKey(t, "k")}, {Key: testKey(t, "k")}}
		var shares [len(hosts)][]*prompt.Request
		for i := range 12 {
			model, ok := catalog.Default().Find(rapid.SampledFrom([]string{"gpt-4o", "gpt-4o", "gpt-5.5", "gpt-6-sol"}).Draw(t, "model"))
			require.True(t, ok)
			// A short block ahead moves the long ones against the cuts.
			lead := textBlock(strings.Repeat(" c", rapid.IntRange(1, 2).Draw(t, "lead")))
			r := &prompt.Request{Input: []*prompt.Item{prompt.NewItem(prompt.User, lead, variant(t, 1500), variant(t, 300))}}
			host := i * len(hosts) / 12
			hosts[host].Cuts.Add(r, model)
			log, models, shares[host] = append(log, r), append(models, model), append(shares[host], r)
		}
		merged := append(read(t, write(t, hosts[0], shares[0]...)), read(t, write(t, hosts[1], shares[1]...))...)
		require.Equal(t, classes(log, models), classes(merged, models))
	})
}

func TestOtherCutsLoseUnderACellAndGainNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := testKey(t, "k")
		a, b := variant(t, 400), variant(t, rapid.IntRange(1, 400).Draw(t, "tokens"))
		shared := a.SharedTokens(&b)
		for _, block := range []*prompt.Block{&a, &b} {
			hashes, _, ok := restoreHashes([]byte(key.sketch(block, nil)), 400)
			require.True(t, ok)
			require.Len(t, hashes, len(block.TokenHashes))
			block.TokenHashes = string(hashes)
		}
		for n := 1; n <= int(b.Tokens); n++ {
			if n > shared {
				require.NotEqual(t, a.Cut(n), b.Cut(n), n)
			} else if n <= shared-(64-1) {
				require.Equal(t, a.Cut(n), b.Cut(n), n)
			}
		}
	})
}
