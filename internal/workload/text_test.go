package workload

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

func TestEachWordIsOneToken(t *testing.T) {
	for _, list := range [][]string{adjectives, nouns, verbs, adverbs, articles, prepositions} {
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(list))), len(list), "a word is listed twice")
		assert.LessOrEqual(t, len(list), 256, "a trail holds a word's index in a byte")
		for _, word := range list {
			assert.Equal(t, 1, tokens.Count([]byte(" "+word)), word)
		}
	}
	for _, word := range adjectives {
		assert.Equal(t, 1, tokens.Count([]byte(strings.ToUpper(word[:1])+word[1:])), word)
	}
}

func TestTextHasItsBlocksLength(t *testing.T) {
	for n := minText; n < 1500; n++ {
		block := textBlock(seed(n), n)
		text := appendText(nil, &block)
		require.Equal(t, n, tokens.Count(text), "%s", text)
	}
}

func TestDefinitionsHaveTheirStatedSizes(t *testing.T) {
	d, names := newDefiner(), map[string]bool{}
	for i := range len(toolVerbs) * len(toolNouns) {
		api, size := prompt.API(i%2), minDefinition+i
		assert.EqualValues(t, size, d.tool(api, i, seed(i), size).Tokens)
		assert.EqualValues(t, size, d.schema(api, seed(i), size).Tokens)
		call := d.call(i, i%callIDs)
		assert.Equal(t, [3]int32{2, 5, 0}, [3]int32{call.NameTokens, call.Tokens, int32(call.Traits)}, call.Name)
		names[call.Name] = true
	}
	assert.Len(t, names, len(toolVerbs)*len(toolNouns))
}
