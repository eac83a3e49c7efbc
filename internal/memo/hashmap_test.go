package memo

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestHashMapAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var fast hashMap[uint64, int]
		slow := map[uint64]int{}
		keys := rapid.SliceOfN(rapid.Uint64(), 1, 40).Draw(t, "keys")
		crowded := rapid.Bool().Draw(t, "crowded")
		for i := 0; crowded && i < len(keys); i++ {
			keys[i] *= uint64(len(fast.shards)) // all in one shard
		}
		for step := range 300 {
			key := rapid.SampledFrom(keys).Draw(t, "key")
			if rapid.IntRange(0, 2).Draw(t, "action") == 0 {
				fast.delete(key)
				delete(slow, key)
			} else {
				fast.put(key, step)
				slow[key] = step
			}
			require.Len(t, slow, fast.count)
		}
		for _, key := range keys {
			if want, ok := slow[key]; ok {
				require.Equal(t, &want, fast.get(key))
			} else {
				require.Nil(t, fast.get(key))
			}
		}
	})
}
