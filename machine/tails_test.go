package machine

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/prompt"
)

func TestANodeFillsOneCacheLine(t *testing.T) { assert.EqualValues(t, 64, unsafe.Sizeof(node{})) }

// Tails must hold what plain slices would, also past the end of a slab, and free every slab in the end.
func TestTailsAgreeWithSlices(t *testing.T) {
	type tail struct {
		id   tailID
		keys []uint32
	}
	rapid.Check(t, func(t *rapid.T) {
		ts, live, next := newTails(), []tail{}, uint32(0)
		pick := func(t *rapid.T) int {
			if len(live) == 0 {
				t.Skip("no tails")
			}
			return rapid.IntRange(0, len(live)-1).Draw(t, "tail")
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				var keys []uint32
				var boundaries []prompt.Boundary
				for range rapid.SampledFrom([]int{1, 2, 300, slabWords - 1, slabWords, 3 * slabWords}).Draw(t, "length") {
					next++
					keys, boundaries = append(keys, next), append(boundaries, prompt.Boundary{Key: prompt.Hash(next)})
				}
				live = append(live, tail{ts.add(boundaries), keys})
			},
			"cut": func(t *rapid.T) {
				i := pick(t)
				keys := live[i].keys
				if len(keys) == 0 {
					t.Skip("nothing to cut")
				}
				at := rapid.IntRange(0, len(keys)-1).Draw(t, "index")
				key, rest := ts.cut(live[i].id, at)
				require.Equal(t, keys[at], key)
				live = append(live, tail{rest, keys[at+1:]})
				live[i].keys = keys[:at]
			},
			"remove": func(t *rapid.T) {
				i := pick(t)
				ts.remove(live[i].id)
				live = slices.Delete(live, i, i+1)
			},
			"": func(t *rapid.T) {
				for _, want := range live {
					require.True(t, slices.Equal(want.keys, ts.keys(want.id)))
				}
			},
		})
		for _, left := range live {
			ts.remove(left.id)
		}
		assert.LessOrEqual(t, len(ts.slabs.all)-len(ts.slabs.free), 2, "the first slab and the open one stay")
	})
}
