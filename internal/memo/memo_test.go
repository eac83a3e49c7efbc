package memo_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

func key(n int) uint64 { return uint64(prompt.Hash(n).Then(0)) }

// sweep asks for keys 0 to n, putting those that are missing, and counts the hits.
func sweep(t *testing.T, c *memo.Cache[int], n int) (hits int) {
	for i := range n {
		if value, ok := c.Get(key(i)); !ok {
			c.Put(key(i), i, 36) // 100 bytes with the cache's own
		} else {
			hits++
			assert.Equal(t, i, value)
		}
	}
	return hits
}

func TestACacheForgetsWhatDoesNotComeBack(t *testing.T) {
	c := memo.NewCache[int](100_000, 1<<30)
	sweep(t, c, 50_000)
	_, old := c.Get(key(47_000))
	_, recent := c.Get(key(49_500))
	assert.Equal(t, [2]bool{false, true}, [2]bool{old, recent}, "two generations hold 2,000 entries")
}

func TestACacheGrowsToItsWorkingSetButNotPastItsLimit(t *testing.T) {
	for limit, want := range map[int]int{1 << 30: 20_000, 200_000: 0} {
		c := memo.NewCache[int](100_000, limit)
		for range 4 {
			sweep(t, c, 20_000)
		}
		assert.Equal(t, want, sweep(t, c, 20_000))
	}
}

// In a shuffled log of short conversations, some keys come back however late.
func TestACacheDoesNotGrowWhileMostOfItsKeysAreNew(t *testing.T) {
	const generation, keys, lag = 10_000, 200_000, 30_000
	c := memo.NewCache[int](100*generation, 1<<30)
	for i := range keys {
		c.Put(key(i), i, 36)
		if i >= lag && i%2 == 0 { // a third of all puts
			c.Put(key(i-lag), i-lag, 36)
		}
	}
	_, kept := c.Get(key(keys - 2*generation + 1))
	assert.False(t, kept, "it was put three generations ago")
}

func TestACacheIsSafeToShare(t *testing.T) {
	c := memo.NewCache[int](10_000, 100_000)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { sweep(t, c, 5000); sweep(t, c, 5000) })
	}
	group.Wait()
}

func TestAHorizonKeepsAKeyForItsSpanHoweverManyFollow(t *testing.T) {
	kept := func(h *memo.Horizon[uint64, bool], puts int, gap time.Duration) bool {
		for i := range puts + 1 {
			h.Put(ttl.Time(gap)*ttl.Time(i), uint64(i), true)
		}
		_, ok := h.Get(0)
		return ok
	}
	assert.True(t, kept(memo.NewHorizon[uint64, bool](time.Hour), 60, time.Minute))
	assert.False(t, kept(memo.NewHorizon[uint64, bool](time.Hour), 125, time.Minute))
	assert.True(t, kept(memo.NewHorizon[uint64, bool](time.Hour), 200_000, 0))
}

func TestKeepStartsTheSpanAgain(t *testing.T) {
	at := func(minutes int) ttl.Time { return ttl.Time(time.Duration(minutes) * time.Minute) }
	h := memo.NewHorizon[uint64, bool](time.Hour)
	h.Put(at(0), 0, true)
	h.Keep(at(500), 0)
	h.Put(at(501), 1, true)
	h.Put(at(560), 2, true)
	_, ok := h.Get(0)
	assert.True(t, ok)
}
