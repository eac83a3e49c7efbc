package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

func TestAPromptRendersInOrder(t *testing.T) { // P1
	r := ask(user("q", 10))
	r.Tools = prompt.NewItem(prompt.Toolset, prompt.Block{ID: 1, Kind: prompt.Function, Tokens: 100})
	r.Schema = prompt.NewItem(prompt.Setting, prompt.Block{ID: 2, Kind: prompt.Schema, Tokens: 100})
	r.Instructions = preamble(100)
	var order []int32
	for _, end := range newCache(t).send(0, r).Layout.Ends {
		order = append(order, end.Item)
	}
	assert.Equal(t, []int32{prompt.ItemTools, prompt.ItemSchema, prompt.ItemInstructions, 0}, order)
}

func TestToolsAndSchemaChangeThePrefixFromItsStart(t *testing.T) { // P4
	long := prompt.Block{ID: 1, Kind: prompt.Function, Tokens: 2000}
	short := prompt.Block{ID: 2, Kind: prompt.Function, Tokens: 10}
	for _, rules := range []sim.Rules{sim.Expected, sim.Ideal} {
		with := func(schema prompt.Hash, tools ...prompt.Block) *call {
			r := ask(user("q", 10)).on("gpt-5.4")
			r.Tools = prompt.NewItem(prompt.Toolset, tools...)
			r.Schema = prompt.NewItem(prompt.Setting, prompt.Block{ID: schema, Kind: prompt.Schema, Tokens: 10})
			return r
		}
		c := newCache(t, func(c *sim.Config) { c.Rules = rules })
		c.send(0, with(1, long))
		assert.Zero(t, c.read(1*time.Second, with(1, long, short)), "a tool appended, %s", rules)
		assert.Zero(t, c.read(2*time.Second, with(2, long)), "another schema, %s", rules)
		assert.Greater(t, c.read(3*time.Second, with(1, long)), 1900, "no change, %s", rules)
	}
}

func TestInstructionsAreALeadingBlockByThemselves(t *testing.T) { // P2, W2
	c := newCache(t)
	for i, want := range []int{0, 2000} {
		r := ask(user("q", 10+i)).on("gpt-5.6-sol")
		r.Instructions = preamble(2000)
		assert.Equal(t, want, c.read(time.Duration(i)*time.Second, r))
	}
}

func TestTheSameTextInAnotherRoleIsAnotherPrefix(t *testing.T) { // P3
	for role, want := range map[prompt.Role]int{prompt.Developer: 2000, prompt.User: 0} {
		c := newCache(t)
		c.send(0, ask(message(prompt.Developer, "text", 1997)))
		assert.Equal(t, want, c.read(time.Second, ask(message(role, "text", 1997))), role)
	}
}

func TestEachRegionHasItsOwnCache(t *testing.T) { // P5
	in := func(region string) *call {
		return ask(preamble(2000)).with(func(o *prompt.Options) { o.Region = region })
	}
	for region, want := range map[string]int{"eu": 2000, "EU": 2000, "us": 0} {
		c := newCache(t)
		c.send(0, in("eu"))
		assert.Equal(t, want, c.read(time.Second, in(region)), region)
	}
}

func TestTheLeadingWriteTakesTheRequestsTTL(t *testing.T) { // W2
	res := newCache(t, func(c *sim.Config) { c.LeadingWrite = sim.On }).send(0, ask(preamble(2000), user("q", 96)).long())
	assert.Equal(t, 2000, int(res.Plan.Boundaries[0].Position))
	assert.Equal(t, "12h", res.Plan.Write(0).String())
}

func TestOlderModelsMatchInsideAMessage(t *testing.T) { // O1
	// parting returns a message of 2,000 tokens that has the first n in common with the others.
	parting := func(n int, rest string) *call {
		hashes := strings.Repeat("a", n*prompt.TokenHashBytes) + strings.Repeat(rest, (2000-n)*prompt.TokenHashBytes)
		return ask(prompt.NewItem(prompt.User, prompt.Block{ID: prompt.HashString(hashes), Tokens: 2000, TokenHashes: hashes})).on("gpt-4o")
	}
	// Three tokens of framing come first, so 1,277 in common reach position 1,280.
	for shared, want := range map[int]int{1276: 1152, 1277: 1280} {
		c := newCache(t)
		c.send(0, parting(shared, "b"))
		assert.Equal(t, want, c.read(time.Second, parting(shared, "c")), shared)
	}
}
