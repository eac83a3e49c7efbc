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

func TestScopesAndHiddenSettingsShareNothing(t *testing.T) { // P4, P5
	tests := []struct {
		name   string
		change func(*prompt.Options)
		read   int
	}{
		{"organization", func(o *prompt.Options) { o.Organization = "other" }, 0},
		{"region", func(o *prompt.Options) { o.Region = "eu" }, 0},
		{"model", func(o *prompt.Options) { o.Model = "gpt-5.6-terra" }, 0},
		{"key", func(o *prompt.Options) { o.Key = "k" }, 0},
		{"tier", func(o *prompt.Options) { o.Tier = "flex" }, 0},
		{"effort", func(o *prompt.Options) { o.Effort = "high" }, 0},
		{"verbosity", func(o *prompt.Options) { o.Verbosity = "low" }, 0},
		{"parallel calls", func(o *prompt.Options) { o.SerialCalls = true }, 0},
		{"JSON mode", func(o *prompt.Options) { o.JSONObject = true }, 0},
		{"an alias is its model", func(o *prompt.Options) { o.Model = "gpt-5.6" }, 2000},
		{"the default effort", func(o *prompt.Options) { o.Effort = "medium" }, 2000},
		{"auto is the default tier", func(o *prompt.Options) { o.Tier = "auto" }, 2000},
		{"global is no region", func(o *prompt.Options) { o.Region = "global" }, 2000},
		{"Chat shares with Responses", func(o *prompt.Options) { o.API = prompt.Chat }, 2000},
		{"tool_choice does not render", func(o *prompt.Options) { o.ToolChoice = prompt.ChooseRequired }, 2000},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c := newCache(t)
			c.send(0, ask(preamble(2000)).on("gpt-5.6-sol"))
			assert.Equal(t, tt.read, c.read(time.Second, ask(preamble(2000)).on("gpt-5.6-sol").with(tt.change)))
		})
	}
}

func TestInstructionsLeadUntilGPT62(t *testing.T) { // P2
	for model, want := range map[string]int{"gpt-6.1-sol": 2100, "gpt-6.2-sol": 0} {
		for _, rules := range []sim.Rules{sim.Expected, sim.Ideal} {
			c, r := newCache(t, func(c *sim.Config) { c.Rules = rules }), ask(turns("q", 1)...).on(model)
			r.Instructions = preamble(2000)
			assert.Equal(t, 2103, c.send(0, r).Tokens.Input())
			if rules == sim.Ideal {
				want = max(want, 99) // the question alone, with no minimum
			}
			assert.Equal(t, want, c.read(time.Second, r), "%s under %s", model, rules)
		}
	}
}

func TestImplicitBreakpointIsTheLastEligibleEnd(t *testing.T) { // L1
	assistant, result := message(prompt.Assistant, "reply", 94), message(prompt.Tool, "result", 93) // 100 tokens each
	later := message(prompt.Developer, "later", 96)
	tests := []struct {
		name    string
		rest    []*prompt.Item
		written int
	}{
		{"the leading block", nil, 2000},
		{"its last message", []*prompt.Item{later}, 2100},
		{"a user message", turns("q", 1), 2100},
		{"not an assistant message", []*prompt.Item{turns("q", 1)[0], assistant}, 2100},
		{"not a later developer message", []*prompt.Item{turns("q", 1)[0], later}, 2100},
		{"a tool result", []*prompt.Item{assistant, result, result}, 2300},
	}
	for _, tt := range tests {
		assert.Equal(t, tt.written, newCache(t).send(0, ask(preamble(2000)).then(tt.rest...)).Tokens.Write30m, tt.name)
	}

	c := newCache(t, withoutW2)
	c.send(0, ask(preamble(2000), result))
	assert.Zero(t, c.read(time.Second, ask(preamble(2000), result, result)), "only the last result of a group is eligible")
}

func TestMinimumPrefix(t *testing.T) { // L2
	for end, want := range map[int]int{1023: 0, 1024: 1024} {
		c := newCache(t)
		assert.Equal(t, want, c.send(0, ask(preamble(end))).Tokens.Write30m)
		assert.Equal(t, want, c.read(time.Second, ask(preamble(end))))
	}

	// Two markers below the minimum leave the first two places to those above it.
	c, input := newCache(t), ask(preamble(900)).then(turns("q", 60)...).Input
	c.send(0, ask(input[:3]...).explicit().mark(ttl.Unset, 2))
	assert.Equal(t, 1100, c.read(time.Second, ask(input...).explicit().markAll()))
}

func TestExplicitWindows(t *testing.T) { // L3
	input := ask(preamble(2000)).then(turns("q", 59)...).Input
	for marker, found := range map[int]bool{0: true, 1: true, 2: false, 9: false, 10: true, 59: true} {
		for _, explicit := range []bool{true, false} {
			c := newCache(t)
			c.send(0, ask(input[:marker+1]...).explicit().mark(ttl.Unset, marker))
			r := ask(input...).markAll().with(func(o *prompt.Options) { o.Explicit = explicit })
			assert.Equal(t, found, c.read(time.Second, r) == 2000+100*marker, "marker %d of 60, explicit %t", marker+1, explicit)
		}
	}

	c := newCache(t)
	c.send(0, ask(preamble(2000)))
	assert.Zero(t, cached(c.send(time.Second, ask(preamble(2000)).explicit())), "no marker: no read and no write")
}

func TestImplicitWindow(t *testing.T) { // L4
	for added, want := range map[int]int{20: 2100, 21: 2000} {
		c := newCache(t)
		c.send(0, ask(preamble(2000)).then(turns("q", 1)...).mark(ttl.Unset, 0))
		assert.Equal(t, want, c.read(time.Second, ask(preamble(2000)).then(turns("q", 1+added)...)), "%d ends back", added)
	}
}

func TestAtMost74BoundariesAreLookedUp(t *testing.T) { // L4
	r := ask(preamble(2000)).then(turns("q", 100)...)
	for i := 1; i <= 60; i++ {
		r.mark(ttl.Unset, i)
	}
	assert.Len(t, newCache(t).send(0, r).Plan.Boundaries, 74)
}

func TestWriteSlots(t *testing.T) { // W1
	input := ask(preamble(2000)).then(turns("q", 6)...).Input
	tests := []struct {
		name    string
		request *call
		written []int
	}{
		{"explicit mode writes the last four", ask(input...).explicit().mark(ttl.Unset, 0, 1, 2, 3, 4, 5), []int{2, 3, 4, 5}},
		{"implicit mode takes one slot", ask(input...).mark(ttl.Unset, 0, 1, 2, 3, 4, 5), []int{0, 3, 4, 5, 6}},
		{"a marker on the implicit breakpoint takes another", ask(input...).markAll(), []int{0, 4, 5, 6}},
		{"the leading write takes none", ask(input...).on("gpt-5.6-sol").mark(ttl.Unset, 2, 3, 4, 5), []int{0, 3, 4, 5, 6}},
	}
	for _, tt := range tests {
		var written []int
		for i := range input {
			c := newCache(t)
			c.send(0, tt.request)
			if c.read(time.Second, ask(input[:i+1]...).on(tt.request.Options.Model).explicit().mark(ttl.Unset, i)) > 0 {
				written = append(written, i)
			}
		}
		assert.Equal(t, tt.written, written, tt.name)
	}
}

func TestWhichTTLAWriteTakes(t *testing.T) { // W1
	short, long := billing.Tokens{Write30m: 2000}, billing.Tokens{Write12h: 2000}
	for i, tt := range []struct {
		request *call
		want    billing.Tokens
	}{
		{ask(preamble(2000)).explicit().mark(ttl.Unset, 0), short},
		{ask(preamble(2000)).explicit().long().mark(ttl.Unset, 0), long},
		{ask(preamble(2000)).explicit().long().mark(ttl.Short, 0), short},
		{ask(preamble(2000)).explicit().mark(ttl.Long, 0), long},
		{ask(preamble(2000)).long().mark(ttl.Short, 0), long}, // the implicit breakpoint's is longer
		{ask(preamble(2000)).mark(ttl.Long, 0), long},
	} {
		assert.Equal(t, tt.want, cached(newCache(t).send(0, tt.request)), "case %d", i)
	}
}

func TestLeadingWrite(t *testing.T) { // W2
	for _, tt := range []struct {
		model    string
		rules    sim.Rules
		override sim.Switch
		read     int
	}{
		{"gpt-5.6-luna", sim.Expected, sim.ByModel, 2000},
		{"gpt-5.6-luna", sim.Documented, sim.ByModel, 0},
		{"gpt-5.6-luna", sim.Expected, sim.Off, 0},
		{"gpt-6-sol", sim.Expected, sim.ByModel, 2000},
		{"gpt-6.3-astra", sim.Expected, sim.ByModel, 2000},
		{"gpt-6-sol", sim.Documented, sim.On, 2000},
	} {
		c := newCache(t, func(c *sim.Config) { c.Rules, c.LeadingWrite = tt.rules, tt.override })
		c.send(0, ask(preamble(2000), user("one", 10)).on(tt.model))
		assert.Equal(t, tt.read, c.read(time.Second, ask(preamble(2000), user("two", 10)).on(tt.model)), fmt.Sprint(tt))
	}
}

func TestWriteDelay(t *testing.T) { // W3
	for _, tt := range []struct {
		end, next time.Duration
		read      int
	}{
		{0, 500*time.Millisecond - 1, 0},
		{0, 500 * time.Millisecond, 2000},
		{200 * time.Millisecond, 200*time.Millisecond - 1, 0},
		{200 * time.Millisecond, 200 * time.Millisecond, 2000},
		{time.Minute, 500 * time.Millisecond, 2000},
	} {
		c, first := newCache(t), ask(preamble(2000))
		if tt.end != 0 {
			first.End = start.Add(tt.end)
		}
		c.send(0, first)
		assert.Equal(t, billing.Tokens{Read: tt.read, Write30m: 2000 - tt.read}, cached(c.send(tt.next, ask(preamble(2000)))),
			fmt.Sprint(tt))
	}
}

func TestPrewarmWritesAndHasNoOutput(t *testing.T) { // W4
	c, r := newCache(t), ask(preamble(2000)).with(func(o *prompt.Options) { o.Prewarm = true })
	r.Response.Usage.Output = prompt.Known(50)
	res := c.send(0, r)
	assert.Equal(t, billing.Tokens{Write30m: 2000, Ordinary: 3}, res.Tokens)
	assert.True(t, res.OutputKnown)
	res = c.send(time.Second, ask(preamble(2000)))
	assert.Equal(t, 2000, res.Tokens.Read)
	assert.False(t, res.OutputKnown)
}

func TestIdealIsTheCeiling(t *testing.T) {
	c := newCache(t, func(c *sim.Config) { c.Rules, c.MissRate = sim.Ideal, 1 })
	assert.Zero(t, cached(c.send(0, ask(preamble(100), user("one", 10)).explicit())))
	for i := range 20 {
		assert.Equal(t, billing.Tokens{Read: 100}, cached(c.send(0, ask(preamble(100), user(fmt.Sprint(i), 10)))))
	}
	assert.Equal(t, 100, c.read(1000*time.Hour, ask(preamble(100))))
}
