package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// assertLastInstant checks that after setUp, probe hits at an instant and misses a nanosecond later.
func assertLastInstant(t *testing.T, instant time.Duration, probe *call, setUp func() cache) {
	t.Helper()
	assert.Positive(t, setUp().read(instant, probe), "at %v", instant)
	assert.Zero(t, setUp().read(instant+1, probe), "just after %v", instant)
}

func TestLifetimes(t *testing.T) { // T1, T2
	type visit struct {
		at   time.Duration
		long bool
	}
	tests := []struct {
		name   string
		extra  time.Duration
		visits []visit
		expiry time.Duration
	}{
		{"30m", 0, []visit{{0, false}}, 30 * time.Minute},
		{"12h", 0, []visit{{0, true}}, 12 * time.Hour},
		{"a read adds 30 minutes", 0, []visit{{0, false}, {20 * time.Minute, false}}, 50 * time.Minute},
		{"a 30m read never shortens 12h", 0, []visit{{0, true}, {time.Hour, false}}, 12 * time.Hour},
		{"a 12h read never restarts it", 0, []visit{{0, true}, {time.Hour, true}}, 12 * time.Hour},
		{"a late read outlasts it", 0, []visit{{0, true}, {710 * time.Minute, true}}, 740 * time.Minute},
		{"extra life", 10 * time.Minute, []visit{{0, false}}, 40 * time.Minute},
		{"extra life after a read", 10 * time.Minute, []visit{{0, false}, {35 * time.Minute, false}}, 75 * time.Minute},
		{"extra life at 12h", 10 * time.Minute, []visit{{0, true}}, 730 * time.Minute},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assertLastInstant(t, tt.expiry, ask(preamble(2000)), func() cache {
				c := newCache(t, func(c *sim.Config) { c.ExtraLife = tt.extra })
				for _, v := range tt.visits {
					if r := ask(preamble(2000)); v.long {
						c.send(v.at, r.long())
					} else {
						c.send(v.at, r)
					}
				}
				return c
			})
		})
	}
}

func TestAReadRefreshesOnlyTheMatch(t *testing.T) { // T2
	input := ask(preamble(2000)).then(turns("q", 2)...).Input
	setUp := func() cache {
		c := newCache(t, withoutW2)
		c.send(0, ask(input[:2]...).mark(ttl.Unset, 0))
		c.send(20*time.Minute, ask(input...)) // matches the second message, and writes only the third
		return c
	}
	assertLastInstant(t, 30*time.Minute, ask(input[0]), setUp)
	assertLastInstant(t, 50*time.Minute, ask(input[:2]...), setUp)
}

func TestCoverage(t *testing.T) { // T3
	input := ask(preamble(2000)).then(turns("q", 2)...).Input
	t.Run("a 12h write covers a live entry that it only looks up", func(t *testing.T) {
		assertLastInstant(t, 12*time.Hour+time.Minute, ask(input[0]), func() cache {
			c := newCache(t, withoutW2)
			c.send(0, ask(input[0]))
			c.send(time.Minute, ask(input...).long())
			return c
		})
	})
	for lifetime, expiry := range map[ttl.TTL]time.Duration{ttl.Long: 12 * time.Hour, ttl.Short: 90 * time.Minute} {
		t.Run(fmt.Sprint("a new breakpoint at ", lifetime, " inside coverage"), func(t *testing.T) {
			assertLastInstant(t, expiry, ask(input[0]), func() cache {
				c := newCache(t, withoutW2)
				c.send(0, ask(input...).long())
				assert.Equal(t, billing.Tokens{Read: 2200}, cached(c.send(time.Hour, ask(input...).mark(lifetime, 0))))
				return c
			})
		})
	}
	for at, want := range map[time.Duration]billing.Tokens{12 * time.Hour: {Read: 2000}, 12*time.Hour + 1: {Write12h: 2000}} {
		c := newCache(t)
		c.send(0, ask(input[0]).long())
		c.send(710*time.Minute, ask(input[0]))
		assert.Equal(t, want, cached(c.send(at, ask(input[0]).long())), "coverage ends though the entry lives on")
	}
}

func TestOlderModelsCacheOnAGrid(t *testing.T) { // O1, O2
	for _, tt := range []struct {
		model     string
		end, read int
	}{
		{"gpt-4o", 1019, 0}, // with its closing token and priming, 1,023 tokens
		{"gpt-4o", 1024, 1024},
		{"gpt-4o", 1147, 1024},
		{"gpt-4o", 1152, 1152},
		{"gpt-5.5", 1530, 0},
		{"gpt-5.5", 1536, 1536},
		{"gpt-5.5", 2554, 1536},
		{"gpt-5.5", 2560, 2560},
	} {
		c := newCache(t)
		assert.Zero(t, cached(c.send(0, ask(preamble(tt.end)).on(tt.model))), "writes are free")
		assert.Equal(t, billing.Tokens{Read: tt.read}, cached(c.send(time.Second, ask(preamble(tt.end)).on(tt.model))), fmt.Sprint(tt))
	}
}

func TestGPT55WritesEveryOtherStepAndItsLast(t *testing.T) { // O1
	for _, tt := range []struct {
		rules       sim.Rules
		turns, read int // turns of the first prompt's 40, which end at 6,000
	}{
		{sim.Expected, 40, 5632}, {sim.Expected, 30, 4608}, {sim.Expected, 20, 2560}, {sim.Expected, 0, 0},
		{sim.Documented, 40, 4608}, {sim.Documented, 20, 2560},
	} {
		c, input := newCache(t, func(c *sim.Config) { c.Rules = tt.rules }), ask(preamble(2000)).then(turns("q", 40)...).Input
		c.send(0, ask(input...).on("gpt-5.5"))
		assert.Equal(t, tt.read, c.read(time.Second, ask(input[:1+tt.turns]...).on("gpt-5.5")), fmt.Sprint(tt))
	}
}

func TestRetention(t *testing.T) { // O3
	for _, tt := range []struct {
		model, retention string
		zdr              bool
		extra, expiry    time.Duration
	}{
		{"gpt-4o", "", false, 0, 5 * time.Minute},
		{"gpt-4o", "", false, 10 * time.Minute, 15 * time.Minute},
		{"gpt-4o", "", false, 2 * time.Hour, time.Hour},
		{"gpt-5.4", "", false, 0, 30 * time.Minute},
		{"gpt-5.4", "", false, 48 * time.Hour, 24 * time.Hour},
		{"gpt-5.4", prompt.InMemory, false, 0, 5 * time.Minute},
		{"gpt-5.4", "", true, 0, 5 * time.Minute},
		{"gpt-5.4", prompt.Extended, true, 0, 30 * time.Minute},
		{"gpt-5.5", "", true, 0, 30 * time.Minute},
	} {
		t.Run(fmt.Sprint(tt), func(t *testing.T) {
			r := ask(preamble(2000)).on(tt.model).with(func(o *prompt.Options) { o.Retention = tt.retention })
			assertLastInstant(t, tt.expiry, r, func() cache {
				c := newCache(t, func(c *sim.Config) { c.ZDR, c.ExtraLife = tt.zdr, tt.extra })
				c.send(0, r)
				return c
			})
		})
	}
}

func hashed(tokens int, ids ...uint64) *call {
	c := ask()
	c.Trace = prompt.Trace{IDs: ids, BlockTokens: 512, Tokens: tokens}
	return c
}

func TestHashTraces(t *testing.T) { // O4
	c := newCache(t)
	assert.Equal(t, billing.Tokens{Write30m: 1536, Ordinary: 64}, c.send(0, hashed(1600, 1, 2, 3, 4)).Tokens)
	assert.Equal(t, 1536, c.read(time.Second, hashed(1600, 1, 2, 3, 4)), "a partial block is not cached")
	assert.Equal(t, 1024, c.read(time.Second, hashed(1600, 1, 2, 9, 4)))
	assert.Zero(t, c.read(time.Second, hashed(1600, 1, 9, 3, 4)), "one block is under the minimum")

	c = newCache(t, func(c *sim.Config) { c.Rules = sim.Ideal })
	c.send(0, hashed(1600, 1, 2, 3, 4))
	assert.Equal(t, 1600, c.read(0, hashed(1600, 1, 2, 3, 4)))
	assert.Equal(t, 512, c.read(0, hashed(1600, 1, 9, 3, 4)))
}

func TestUnreadWrites(t *testing.T) {
	const write = 2.5e-6 // dollars a token
	unread := func(c cache) [2]float64 {
		expired, live := c.Unread()
		return [2]float64{expired.USD() / write, live.USD() / write}
	}
	check := func(name string, c cache, expired, live float64) {
		got := unread(c)
		assert.InDeltaSlice(t, []float64{expired, live}, got[:], 1e-6, name)
	}
	input, tiny := ask(preamble(2000)).then(turns("q", 2)...).Input, ask(user("too short to cache", 5))

	c := newCache(t)
	c.send(0, ask(input[:2]...).mark(ttl.Unset, 0))
	check("both writes are pending", c, 0, 2100)
	c.send(time.Minute, ask(input...))
	check("reading the second write reads the first", c, 0, 100)
	c.send(31*time.Minute, tiny)
	check("at its last instant", c, 0, 100)
	c.send(31*time.Minute+1, tiny)
	check("expired", c, 100, 0)
	c.send(2*time.Hour, ask(input[:2]...).mark(ttl.Unset, 0))
	c.send(2*time.Hour+time.Minute, ask(input[0]))
	check("reading the first leaves the second", c, 100, 100)

	c = newCache(t)
	c.send(0, hashed(2048, 1, 2, 3, 4))
	c.send(time.Minute, hashed(1536, 1, 2, 3))
	c.send(time.Hour, tiny)
	check("the part of a run that was not read", c, 512, 0)

	c = newCache(t)
	c.send(0, ask(input[0]))
	c.send(time.Minute, ask(input[0]).long())
	c.send(24*time.Hour, tiny)
	check("an upgrade is not a read", c, 2000+2*2000, 0)
}
