package history_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// drawItems returns new items, each from one of the makers.
func drawItems(t *rapid.T, label string, makers ...func(...any) *prompt.Item) (drawn items) {
	for i := range rapid.IntRange(1, 3).Draw(t, "items") {
		drawn = append(drawn, rapid.SampledFrom(makers).Draw(t, "kind")(label, i))
	}
	return drawn
}

func TestChainEqualsFullResend(t *testing.T) {
	thought := func(text ...any) *prompt.Item { return reasoning(fmt.Sprint(text...), 40) }
	upload := func(text ...any) *prompt.Item { return file(fmt.Sprint(text...), 700) }
	rapid.Check(t, func(t *rapid.T) {
		model := rapid.SampledFrom([]string{newer, older, "gpt-6.2-sol", "gpt-4o"}).Draw(t, "model")
		chains, resends := plainRig(), plainRig()
		var sent []*prompt.Request // in full, as they were logged
		for n := range rapid.IntRange(1, 12).Draw(t, "requests") {
			id := fmt.Sprint("resp_", n)
			chained := on(model, request(drawItems(t, id, user, result, developer, upload)...))
			answered(chained, id, drawItems(t, "to "+id, assistant, call, thought)...)
			chained.Response.Usage.Reasoning = prompt.Known(rapid.IntRange(0, 500).Draw(t, "reasoning"))
			if rapid.Bool().Draw(t, "has usage") {
				logged(rapid.IntRange(0, 20000).Draw(t, "input"), chained)
			}
			if rapid.Bool().Draw(t, "has instructions") {
				chained.Instructions = developer(rapid.IntRange(0, 1).Draw(t, "instructions"))
			}
			if rapid.Bool().Draw(t, "marked") {
				chained.Markers = []prompt.Marker{{Item: int32(len(chained.Input) - 1), TTL: ttl.Long}}
			}
			full := chained.Clone()
			if from := rapid.IntRange(-1, n-1).Draw(t, "parent"); from >= 0 {
				parent := sent[from]
				chained.Previous = parent.Response.ID
				for i := range full.Markers {
					full.Markers[i].Item += int32(len(parent.Input) + len(parent.Response.Output))
				}
				full.Input = slices.Concat(parent.Input, parent.Response.Output, full.Input)
				full.Markers = slices.Concat(parent.Markers, full.Markers)
			}
			sent = append(sent, full.Clone())
			own := len(chained.Input)

			require.Equal(t, render(resends.resolve(full), model), render(chains.resolve(chained), model))
			require.Equal(t, len(full.Input)-own, chained.Inherited)
			clear(chained.Input) // the caller reuses its slices
			clear(chained.Markers)
			clear(chained.Response.Output)
		}
	})
}

func TestChainTakesNoInstructionsOrToolsFromItsParent(t *testing.T) {
	g := plainRig()
	first := answered(request(user("a")), "r1", assistant("b"))
	first.Instructions, first.Tools = developer("old"), prompt.NewItem(prompt.Toolset, block(prompt.Function, prompt.Counted, "f", 9))
	g.resolve(first)
	second := g.resolve(after("r1", request(user("c"))))
	assert.Equal(t, 104+56+104+2, render(second, newer).Tokens)
	assert.Equal(t, first.Thread, second.Thread)
}

func TestStoredConversation(t *testing.T) {
	stored := func(r *prompt.Request) *prompt.Request { r.ServerConversation = "conv_1"; return r }
	t.Run("begins empty and gathers every exchange", func(t *testing.T) {
		g := plainRig()
		g.read(stored(logged(2110, answered(request(developer("d"), user(1)), "r1", assistant(1)))))
		assert.Equal(t, 2004+103, g.read(stored(answered(request(user(2)), "r2", assistant(2)))))
		assert.Equal(t, 2004+104+56+103, g.read(stored(request(user(3)))))
		assert.Zero(t, g.Findings().MissingAncestors)
	})
	t.Run("had items before the log began", func(t *testing.T) {
		g := plainRig()
		assert.Zero(t, g.read(stored(logged(5000, answered(request(user(1)), "r1", assistant(1))))))
		assert.Equal(t, 5000-3, g.read(stored(request(user(2)))))
		assert.Equal(t, 1, g.Findings().MissingAncestors)
	})
}

func TestUnloggedOutputIsEstimatedFromItsTokens(t *testing.T) {
	for model, want := range map[string]int{
		newer: 104 + (2 + 200) + (6 + 100) + 104 + 2,
		older: 104 + (6 + 100) + 104 + 2, // the reasoning is dropped
	} {
		g := plainRig()
		first := on(model, answered(request(user(1)), "r1"))
		first.Response.Usage = prompt.Usage{Output: prompt.Known(300), Reasoning: prompt.Known(200)}
		g.resolve(first)
		layout := render(g.resolve(on(model, after("r1", request(user(2))))), model)
		assert.Equal(t, want, layout.Tokens, model)
		assert.Equal(t, 100, layout.Estimated, model)
	}
}

func TestCompactionInAReplyReplacesTheChain(t *testing.T) {
	g := plainRig()
	summary := prompt.NewItem(prompt.Setting, block(prompt.Compaction, prompt.Estimated, "summary", 300))
	g.resolve(answered(request(user(1)), "r1", assistant(1)))
	g.resolve(after("r1", answered(request(user(2)), "r2", summary, assistant(2))))
	assert.Equal(t, items{summary, assistant(2), user(3)}, g.resolve(after("r2", request(user(3)))).Input)
}

func TestMissingAncestor(t *testing.T) {
	t.Run("with a logged count, descendants and forks hit", func(t *testing.T) {
		g := plainRig()
		first := after("gone", logged(6000, answered(request(file("f", 10)), "r1", assistant(1))))
		assert.Zero(t, g.read(first))
		assert.Equal(t, 6000, render(first, newer).Tokens)
		assert.Equal(t, int32(10), first.Input[1].Blocks[0].Tokens, "the history takes the excess")

		child := after("r1", request(user(2)))
		assert.Equal(t, 6000-3, g.read(child))
		assert.Equal(t, prompt.Lossy, child.Grade)

		fork := after("gone", request(file("f", 10)))
		assert.Equal(t, 6000-3, g.read(fork))
		assert.Equal(t, first.Thread, fork.Thread)
	})
	t.Run("without one, the chain is left out until a request has one", func(t *testing.T) {
		g := plainRig()
		assert.Contains(t, g.resolve(after("gone", answered(request(user(1)), "r1", assistant(1)))).LeftOut, "not in the log")
		assert.NotEmpty(t, g.resolve(after("r1", answered(request(user(2)), "r2", assistant(2)))).LeftOut)
		assert.Equal(t, 3000, render(g.resolve(after("r2", logged(3000, request(user(3))))), newer).Tokens)
		assert.Equal(t, 3, g.Findings().MissingAncestors)
		assert.Equal(t, 2, g.Findings().AncestorsLeftOut)
		assert.Len(t, g.Notes(), 2)
	})
}

func TestFailedRequestLeavesNoTrace(t *testing.T) {
	for _, failed := range []prompt.Request{{Failure: "status 500"}, {Invalid: "unknown mode"}} {
		clean, g := plainRig(), plainRig()
		failed.ServerConversation, failed.Conversation, failed.Input = "conv_1", "c", items{file("f", 10)}
		g.resolve(logged(9000, answered(&failed, "r1", assistant(1))))
		assert.False(t, g.Knows("r1"))
		assert.False(t, failed.FirstTurn)

		retry := logged(2000, request(file("f", 10)))
		retry.ServerConversation, retry.Conversation = "conv_1", "c"
		clean.now = g.now
		assert.Equal(t, clean.resolve(retry.Clone()), g.resolve(retry))
	}
}

func TestCompleteAndRememberApart(t *testing.T) {
	g := plainRig()
	a, b := request(user("a")), request(user("b"))
	g.Complete(a)
	g.Complete(b)
	assert.False(t, g.Knows("ra"))
	g.Remember(answered(b, "rb", assistant("b")))
	g.Remember(answered(a, "ra", assistant("a")))
	assert.True(t, g.Knows("ra"))
	assert.Equal(t, items{user("a"), assistant("a"), user("c")}, g.resolve(after("ra", request(user("c")))).Input)
}

func TestResponsesAreForgottenUnlessUsed(t *testing.T) {
	g := plainRig()
	g.resolve(answered(request(user("base")), "base", assistant("base")))
	g.resolve(answered(request(user("idle")), "idle", assistant("idle")))
	for day := 1; day <= 90; day++ {
		g.now = g.now.Add(24 * time.Hour)
		assert.Empty(t, g.resolve(after("base", answered(request(user(day)), fmt.Sprint(day)))).LeftOut)
		if day == 30 {
			assert.True(t, g.Knows("idle"))
		}
	}
	assert.False(t, g.Knows("idle"))
}

func TestPrewarmAddsNoReply(t *testing.T) {
	g := plainRig()
	prewarm := answered(request(developer(0)), "r1")
	prewarm.Options.Prewarm = true
	g.resolve(prewarm)
	assert.Equal(t, items{developer(0), user(1)}, g.resolve(after("r1", request(user(1)))).Input)
}

func TestChainOverTheLimitIsAnError(t *testing.T) {
	for length, refused := range map[int]bool{65536: false, 65537: true} {
		g := plainRig()
		g.resolve(answered(request(slices.Repeat(items{user(1)}, length-1)...), "r1", assistant(1)))
		g.resolve(after("r1", request(user(2))))
		assert.Equal(t, refused, g.Err() != nil)
	}
}
