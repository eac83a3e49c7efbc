package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

var start = ttl.At(time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC))

// message returns a message of one block. It takes 3 tokens before its content
// and 1 after, so a first message of n tokens ends at n+3.
func message(role prompt.Role, name string, tokens int) *prompt.Item {
	return prompt.NewItem(role, prompt.Block{ID: prompt.HashString(fmt.Sprint(name, tokens)), Tokens: int32(tokens)})
}

func user(name string, tokens int) *prompt.Item { return message(prompt.User, name, tokens) }

// preamble returns a developer message that ends at a position.
func preamble(end int) *prompt.Item { return message(prompt.Developer, "preamble", end-3) }

// turns returns user messages that each move the position on by 100.
func turns(name string, n int) []*prompt.Item {
	items := make([]*prompt.Item, n)
	for i := range items {
		items[i] = user(fmt.Sprint(name, i), 96)
	}
	return items
}

// A call builds a request to gpt-6.1-sol.
type call struct{ prompt.Request }

func ask(items ...*prompt.Item) *call {
	return &call{prompt.Request{Input: items, Options: prompt.Options{Model: "gpt-6.1-sol"}}}
}

func (c *call) then(items ...*prompt.Item) *call { c.Input = append(c.Input, items...); return c }
func (c *call) on(model string) *call            { c.Options.Model = model; return c }

func (c *call) explicit() *call {
	c.Options.HasCacheOptions, c.Options.Explicit = true, true
	return c
}

func (c *call) long() *call {
	c.Options.HasCacheOptions, c.Options.TTL = true, ttl.Long
	return c
}

func (c *call) with(change func(*prompt.Options)) *call { change(&c.Options); return c }

func (c *call) mark(lifetime ttl.TTL, items ...int) *call {
	for _, i := range items {
		c.Markers = append(c.Markers, prompt.Marker{Item: int32(i), TTL: lifetime})
	}
	return c
}

func (c *call) markAll() *call {
	for i := range c.Input {
		c.mark(ttl.Unset, i)
	}
	return c
}

// A cache is an engine with a clock that starts at zero.
type cache struct {
	t *testing.T
	*sim.Engine
}

func newCache(t *testing.T, changes ...func(*sim.Config)) cache {
	c := sim.DefaultConfig()
	for _, change := range changes {
		change(&c)
	}
	return cache{t, sim.New(c)}
}

// withoutW2 leaves the leading developer block to the other rules.
func withoutW2(c *sim.Config) { c.LeadingWrite = sim.Off }

func (c cache) try(at time.Duration, r *call) *sim.Result {
	r.Time = start.Add(at)
	return c.Arrive(&r.Request)
}

func (c cache) send(at time.Duration, r *call) *sim.Result {
	c.t.Helper()
	res := c.try(at, r)
	require.Equal(c.t, sim.Replayed, res.Outcome, res.Reason)
	c.TrackWrites()
	return res
}

func (c cache) read(at time.Duration, r *call) int { c.t.Helper(); return c.send(at, r).Tokens.Read }

// cached leaves out the ordinary and output tokens.
func cached(res *sim.Result) billing.Tokens {
	return billing.Tokens{Read: res.Tokens.Read, Write30m: res.Tokens.Write30m, Write12h: res.Tokens.Write12h}
}
