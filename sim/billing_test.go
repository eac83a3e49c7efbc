package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

func TestOverlapTable(t *testing.T) { // B2
	marked := func(head, whole ttl.TTL) *call {
		return ask(preamble(2000), user("rest", 2996)).explicit().mark(head, 0).mark(whole, 1)
	}
	headAt := func(lifetime ttl.TTL) *call { return ask(preamble(2000)).explicit().mark(lifetime, 0) }
	tests := []struct {
		name            string
		before, request *call
		want            billing.Tokens
	}{
		{"12h then 30m", nil, marked(ttl.Long, ttl.Short), billing.Tokens{Write30m: 3000, Write12h: 2000}},
		{"30m then 12h", nil, marked(ttl.Short, ttl.Long), billing.Tokens{Write12h: 5000}},
		{"an upgrade is billed again", headAt(ttl.Short), marked(ttl.Short, ttl.Long), billing.Tokens{Write12h: 5000}},
		{"30m after paid 12h", headAt(ttl.Long), marked(ttl.Short, ttl.Short), billing.Tokens{Read: 2000, Write30m: 3000}},
		{"12h after paid 12h", headAt(ttl.Long), marked(ttl.Long, ttl.Long), billing.Tokens{Read: 2000, Write12h: 3000}},
		{"upgrading the head", marked(ttl.Short, ttl.Short), marked(ttl.Long, ttl.Short), billing.Tokens{Read: 3000, Write12h: 2000}},
	}
	for _, tt := range tests {
		c := newCache(t)
		if tt.before != nil {
			c.send(0, tt.before)
		}
		assert.Equal(t, tt.want, cached(c.send(time.Second, tt.request)), tt.name)
	}
}

func TestPrices(t *testing.T) { // B1, B3
	// plain is a request of n input tokens and 1,000 of output that does not cache.
	plain := func(n int) *call {
		r := ask(preamble(n - 3)).explicit()
		r.Response.Usage.Output = prompt.Known(1000)
		return r
	}
	tests := []struct {
		name          string
		request       *call
		input, output float64
	}{
		{"standard", plain(10_000), 0.02, 0.01},
		{"at the long-context limit", plain(272_000), 0.544, 0.01},
		{"past it", plain(272_001), 1.088004, 0.015},
		{"flex", plain(10_000).with(func(o *prompt.Options) { o.Tier = "flex" }), 0.01, 0.005},
		{"priority", plain(10_000).with(func(o *prompt.Options) { o.Tier = "priority" }), 0.04, 0.02},
		{"regional", plain(10_000).with(func(o *prompt.Options) { o.Region = "eu" }), 0.022, 0.011},
		{"global", plain(10_000).with(func(o *prompt.Options) { o.Region = "global" }), 0.02, 0.01},
		{"a 30m write", plain(10_003).mark(ttl.Short, 0), 0.025006, 0.01},
		{"a 12h write", plain(10_003).mark(ttl.Long, 0), 0.050006, 0.01},
	}
	for _, tt := range tests {
		cost := newCache(t).send(0, tt.request).Cost
		assert.Equal(t, [2]float64{tt.input, tt.output}, [2]float64{cost.Input().USD(), cost.Output.USD()}, tt.name)
	}

	c := newCache(t)
	c.send(0, plain(10_003).mark(ttl.Short, 0))
	assert.Equal(t, billing.Cost{Read: 1e9, Ordinary: 6e6, Output: 1e10, WithoutCache: 20_006e6},
		c.send(time.Second, plain(10_003).mark(ttl.Short, 0)).Cost)
}

func TestARequestPaysThePriceOfItsDate(t *testing.T) { // B3
	change := ttl.At(time.Date(2026, 8, 21, 0, 0, 0, 0, time.UTC)).Sub(start) // gpt-5.6-sol fell from $5 to $4
	rate := func(at time.Duration, clock prompt.Clock, latest bool) float64 {
		r := ask(user("q", 10)).on("gpt-5.6-sol")
		r.Clock = clock
		return newCache(t, func(c *sim.Config) { c.LatestPrices = latest }).send(at, r).Rates.Input.USD()
	}
	assert.Equal(t, 5.0, rate(change-1, prompt.Dated, false))
	assert.Equal(t, 4.0, rate(change, prompt.Dated, false))
	assert.Equal(t, 4.0, rate(change-1, prompt.Assumed, false))
	assert.Equal(t, 4.0, rate(change-1, prompt.Dated, true))
}

func TestRefusalsAndUnknowns(t *testing.T) { // V1
	base := func() *call { return ask(preamble(2000)) }
	key := func(s string) *call { return base().with(func(o *prompt.Options) { o.Key = s }) }
	inMemory := func(o *prompt.Options) { o.Retention = prompt.InMemory }
	chat := func(o *prompt.Options) { o.API = prompt.Chat }
	changed := func(c *call, change func(*prompt.Request)) *call { change(&c.Request); return c }
	tests := []struct {
		name    string
		request *call
		want    sim.Outcome
	}{
		{"a key of 64 characters", key(strings.Repeat("é", 64)), sim.Replayed},
		{"a key of 65", key(strings.Repeat("k", 65)), sim.Rejected},
		{"a body that no model takes", changed(base(), func(r *prompt.Request) { r.Invalid = "bad ttl" }), sim.Rejected},
		{"prewarm on Chat", base().with(chat).with(func(o *prompt.Options) { o.Prewarm = true }), sim.Rejected},
		{"12h on Chat", base().with(chat).long(), sim.Rejected},
		{"a 12h marker on Chat", base().with(chat).mark(ttl.Long, 0), sim.Replayed},
		{"in_memory on gpt-5.4", base().on("gpt-5.4").with(inMemory), sim.Replayed},
		{"in_memory on gpt-5.5", base().on("gpt-5.5").with(inMemory), sim.Rejected},
		{"in_memory on gpt-6.1", base().with(inMemory), sim.Rejected},
		{"options on gpt-5.5", base().on("gpt-5.5").explicit(), sim.Rejected},
		{"a marker on gpt-5.5", base().on("gpt-5.5").mark(ttl.Unset, 0), sim.Rejected},
		{"logged as a success", changed(base().with(chat).long(), func(r *prompt.Request) { r.Response.Succeeded = true }), sim.Replayed},
		{"logged as a failure", changed(base(), func(r *prompt.Request) { r.Failure = "status 429" }), sim.Rejected},
		{"an unknown model", base().on("acme-1"), sim.LeftOut},
		{"an unknown tier", base().with(func(o *prompt.Options) { o.Tier = "gold" }), sim.LeftOut},
		{"a tier with no price", base().with(func(o *prompt.Options) { o.Tier = "background_8h" }), sim.LeftOut},
		{"past a limit of the catalog", base().on("gpt-6.2-sol").with(func(o *prompt.Options) { o.Tier = "flex" }), sim.Replayed},
		{"12h with no price", base().on("gpt-5.6-cyber").long(), sim.LeftOut},
	}
	for _, tt := range tests {
		c := newCache(t, func(c *sim.Config) { c.SpillRate = 1 })
		res := c.try(0, tt.request)
		assert.Equal(t, tt.want, res.Outcome, tt.name)
		if tt.want != sim.Replayed {
			assert.NotEmpty(t, res.Reason, tt.name)
			assert.Zero(t, res.Cost, tt.name)
			res = c.send(time.Second, base().on(strings.ReplaceAll(tt.request.Options.Model, "acme-1", "gpt-4o")))
			assert.Equal(t, [2]int{0, 0}, [2]int{res.Tokens.Read, res.Machine}, "%s leaves the cache and the rates alone", tt.name)
		}
	}
}

func TestUnsupported(t *testing.T) { // V1
	tier := func(name string) *call { return ask().with(func(o *prompt.Options) { o.Tier = name }) }
	tools := func(api prompt.API, kind prompt.Kind, effort string) *call {
		c := ask().with(func(o *prompt.Options) { o.API, o.Effort = api, effort })
		c.Tools = prompt.NewItem(prompt.Toolset, prompt.Block{Kind: kind})
		return c
	}
	for i, tt := range []struct {
		model   string
		request *call
		tokens  int
		want    string
	}{
		{"gpt-4o", ask(), 128_000, ""},
		{"gpt-4o", ask(), 128_001, "gpt-4o takes at most 128000 input tokens"},
		{"gpt-6.1-sol", tier("flex"), 1, ""},
		{"gpt-6.2-sol", tier("flex"), 1, "gpt-6.2-sol does not offer the flex tier"},
		{"gpt-6.2-sol", tier("batch"), 1, ""},
		{"gpt-6.1-sol", tools(prompt.Responses, prompt.Function, ""), 1, ""},
		{"gpt-6.1-sol", tools(prompt.Chat, prompt.HostedTool, ""), 1, ""},
		{"gpt-6.1-sol", tools(prompt.Chat, prompt.Function, "none"), 1, "gpt-6.1-sol takes function tools only on the Responses API"},
		{"gpt-5.6-sol", tools(prompt.Chat, prompt.Function, "none"), 1, ""},
		{"gpt-5.6-sol", tools(prompt.Chat, prompt.Function, ""), 1,
			`gpt-5.6-sol takes function tools on Chat Completions only with reasoning_effort "none"`},
	} {
		model, _ := sim.DefaultConfig().Catalog.Find(tt.model)
		assert.Equal(t, tt.want, sim.Unsupported(&tt.request.Request, model, tt.tokens), "case %d", i)
	}
}
