package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

func routing(p router.Policy) func(*sim.Config) { return func(c *sim.Config) { c.Routing = p } }

func TestAMachineTakesFifteenAMinute(t *testing.T) { // R1 to R4
	for _, policy := range []router.Policy{router.Affinity, router.Spill} {
		for at, want := range map[time.Duration]int{time.Minute - 1: 1, time.Minute: 0} {
			c := newCache(t, routing(policy))
			for i := range 15 {
				assert.Zero(t, c.send(time.Duration(i)*time.Second, ask(preamble(2000))).Machine)
			}
			res := c.send(at, ask(preamble(2000)))
			assert.Equal(t, [2]int{want, 2000 * (1 - want)}, [2]int{res.Machine, res.Tokens.Read}, "%s at %v", policy, at)
		}
	}
	c := newCache(t, routing(router.Single))
	for i := range 50 {
		assert.Zero(t, c.send(time.Duration(i)*time.Second, ask(preamble(2000))).Machine)
	}
}

func TestAFloodFillsMachinesInOrder(t *testing.T) { // R2, R3
	for _, policy := range []router.Policy{router.Affinity, router.Spill} {
		c := newCache(t, routing(policy))
		c.send(0, ask(preamble(2000)))
		for i := range 15 * 200 {
			if machine := c.send(2*time.Minute+time.Duration(i)*time.Millisecond, ask(preamble(2000))).Machine; machine != i/15 {
				t.Fatalf("%s sent request %d to machine %d, want %d", policy, i, machine, i/15)
			}
		}
	}
}

func TestOnlyAffinityKeepsAConversationWithItsCache(t *testing.T) { // R2, R3
	for _, tt := range []struct {
		model string
		rules sim.Rules
		read  int
		busy  router.Policy
	}{
		{"gpt-6.1-sol", sim.Expected, 2100, router.Affinity},
		{"gpt-6.1-sol", sim.Documented, 0, router.Spill},
		{"gpt-5.4", sim.Expected, 0, router.Spill},
	} {
		c := newCache(t, func(c *sim.Config) { c.Rules = tt.rules })
		for i := range 15 {
			c.send(time.Duration(i)*time.Second, ask(preamble(2000)).then(turns(fmt.Sprint(i), 1)...).on(tt.model))
		}
		assert.False(t, c.Crowded(tt.busy))
		assert.Equal(t, tt.read, c.read(20*time.Second, ask(preamble(2000)).then(turns("0", 2)...).on(tt.model)), fmt.Sprint(tt))
		assert.True(t, c.Crowded(tt.busy))
	}
}

func TestPromptsTooShortToCacheCrowdNoRouter(t *testing.T) {
	c := newCache(t)
	for range 40 {
		c.send(0, ask(preamble(500)))
	}
	assert.False(t, c.Crowded(router.Affinity))
}

func TestAPendingWriteMakesNoHolder(t *testing.T) { // R3
	c := newCache(t)
	for range 40 {
		assert.Zero(t, c.send(0, ask(preamble(2000))).Machine)
	}
}

func TestGroups(t *testing.T) { // R1
	keyed := func(o *prompt.Options) { o.Key = "k" }
	differAfter := func(end int, name string) *call {
		r := ask(preamble(end), user("rest", 2000))
		r.Input[0] = r.Input[0].WithBlocks(r.Input[0].Blocks[0], user(name, 10).Blocks[0])
		return r
	}
	tests := []struct {
		name          string
		first, second *call
		same          bool
	}{
		{"256 tokens in common", differAfter(256, "a"), differAfter(256, "b"), true},
		{"255", differAfter(255, "a"), differAfter(255, "b"), false},
		{"hidden settings are not visible", ask(preamble(300)),
			ask(preamble(300)).with(func(o *prompt.Options) { o.Effort = "high" }), true},
		{"a key on an older model", ask(user("a", 300)).on("gpt-5.4").with(keyed), ask(user("b", 300)).on("gpt-5.4").with(keyed), true},
		{"a key from gpt-5.6", ask(user("a", 300)).with(keyed), ask(user("b", 300)).with(keyed), false},
		{"a hash trace's first block", hashed(1024, 1, 2), hashed(1024, 1, 3), true},
		{"another first block", hashed(1024, 1, 2), hashed(1024, 3, 2), false},
	}
	for _, tt := range tests {
		c := newCache(t, routing(router.Spill), func(c *sim.Config) { c.SpillRate = 1 })
		c.send(0, tt.first)
		assert.Equal(t, tt.same, c.send(0, tt.second).Machine == 1, tt.name)
	}
}

func TestMissRate(t *testing.T) { // R5
	misses := func(rate float64, seed uint64) (missed []int) {
		c := newCache(t, func(c *sim.Config) { c.MissRate, c.Seed = rate, seed })
		for i := range 2000 {
			if res := c.send(time.Duration(i)*10*time.Second, ask(preamble(2000))); res.Machine == sim.ColdMachine {
				assert.Equal(t, 2000, res.Tokens.Write30m)
				missed = append(missed, i)
			}
		}
		return missed
	}
	assert.Empty(t, misses(0, 1))
	assert.Len(t, misses(1, 1), 2000)
	assert.InDelta(t, 200, len(misses(0.1, 1)), 40) // three standard deviations
	assert.Equal(t, misses(0.1, 1), misses(0.1, 1))
	assert.NotEqual(t, misses(0.1, 1), misses(0.1, 2))
}

func TestAHitAllocatesNothing(t *testing.T) {
	for _, r := range []*call{ask(preamble(2000)).then(turns("q", 30)...).mark(ttl.Long, 0), ask(preamble(5000)).on("gpt-5.4"),
		hashed(2048, 1, 2, 3, 4)} {
		c, now := newCache(t), time.Duration(0)
		hit := func() {
			for range 100 {
				now += 10 * time.Second
				c.try(now, r)
			}
		}
		for range 100 { // more than a day, so that every queue has reached its size
			hit()
		}
		assert.Zero(t, testing.AllocsPerRun(20, hit), r.Options.Model)
	}
}

func TestALogThatLostItsKeysIsNotSpilled(t *testing.T) { // R2
	for _, tt := range []struct {
		grade prompt.Grade
		rules sim.Rules
		read  int
	}{
		{prompt.Exact, sim.Expected, 0}, {prompt.Lossy, sim.Expected, 2048}, {prompt.UsageOnly, sim.Expected, 2048},
		{prompt.UsageOnly, sim.Documented, 0},
	} {
		// A conversation's second turn comes as the 16th request of its group's minute.
		c := newCache(t, func(c *sim.Config) { c.Rules = tt.rules })
		turn := func(conversation int) *call {
			r := ask(preamble(500), user(string(rune('a'+conversation)), 1600)).on("gpt-5.4")
			r.Grade = tt.grade
			return r
		}
		for i := range 15 {
			c.send(time.Duration(i)*time.Second, turn(i))
		}
		assert.Equal(t, tt.read, c.read(20*time.Second, turn(0)), "%+v", tt)
	}
}
