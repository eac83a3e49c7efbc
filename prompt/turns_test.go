package prompt_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomItem(rng *rand.Rand) *prompt.Item {
	role := pick(rng, prompt.User, prompt.Assistant, prompt.Assistant, prompt.Assistant, prompt.Tool, prompt.Tool, prompt.Developer)
	blocks := make([]prompt.Block, pick(rng, 1, 1, 2))
	for i := range blocks {
		b := &blocks[i]
		b.ID, b.Link, b.Tokens, b.Basis = prompt.Hash(rng.Uint64()), prompt.Hash(rng.IntN(3)), rng.Int32N(90), prompt.Basis(rng.IntN(3))
		if role == prompt.Assistant {
			b.Kind, b.NameTokens = pick(rng, prompt.Text, prompt.Call, prompt.Call, prompt.Reasoning), rng.Int32N(4)
		}
	}
	return prompt.NewItem(role, blocks...)
}

// nextTurn mostly appends to a conversation, and now and then changes anything else.
func nextTurn(rng *rand.Rand, r *prompt.Request) {
	switch rng.IntN(40) {
	case 0:
		r.Input = r.Input[:rng.IntN(len(r.Input)+1)]
	case 1, 2, 3:
		r.Input = r.Input[:max(0, len(r.Input)-rng.IntN(8))]
	case 4:
		r.Options.Model = pick(rng, "gpt-6.2-sol", "gpt-6.1-sol", "gpt-5.5", "gpt-5.4", "gpt-4o")
	case 5:
		r.Options.API = pick(rng, prompt.Chat, prompt.Responses)
	case 6:
		r.Instructions = pick(rng, nil, randomItem(rng))
	case 7:
		r.Tools = pick(rng, nil, prompt.NewItem(prompt.Toolset, prompt.Block{Kind: prompt.Function, Tokens: 40}))
	case 8:
		r.Options.ReasoningContext = pick(rng, "", "all_turns", "current_turn")
	case 9:
		r.Options.Effort = pick(rng, "", "low")
	}
	for range rng.IntN(6) {
		r.Input = append(r.Input, randomItem(rng))
	}
	r.Markers, r.InputCorrection = nil, pick(rng, 0, 0, 50, -50, -2000)
	for i, item := range r.Input {
		if rng.IntN(20) == 0 {
			r.Markers = append(r.Markers, prompt.Marker{Item: int32(i), Block: int32(rng.IntN(len(item.Blocks))), TTL: ttl.Long})
		}
	}
}

func TestAResumedRenderingEqualsAFreshOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	conversations := make([]prompt.Request, 5)
	var kept prompt.Layout
	for n := range 8000 {
		thread := rng.IntN(len(conversations))
		r := &conversations[thread]
		if r.Thread == 0 || len(r.Input) > 200 {
			*r = prompt.Request{Thread: prompt.Hash(1 + n%1000), Options: prompt.Options{Model: "gpt-5.4"}}
		}
		nextTurn(rng, r)
		model, _ := catalog.Default().Find(r.Options.Model)
		var fresh prompt.Layout
		fresh.Render(r, model, 7)
		kept.Render(r, model, 7)
		totals := func(l *prompt.Layout) [5]int {
			return [...]int{l.Tokens, l.Logged, l.Estimated, l.Late, int(l.Head >> 33)}
		}
		require.Equal(t, totals(&fresh), totals(&kept), "request %d", n)
		same := slices.Equal(fresh.Ends, kept.Ends) && slices.Equal(fresh.Grid, kept.Grid) && slices.Equal(fresh.Flagged, kept.Flagged)
		require.True(t, same, "request %d", n)
	}
}

func TestATurnRendersOnlyWhatIsNew(t *testing.T) {
	model, _ := catalog.Default().Find("gpt-5.4")
	var r prompt.Request
	cuts := 0
	layout := prompt.Layout{OnCut: func(*prompt.Block, int) { cuts++ }}
	for turn := range 100 {
		// With its framing each message is one step of the grid, so it is cut once.
		r.Input, cuts = append(r.Input, prompt.NewItem(prompt.User, prompt.Block{ID: prompt.Hash(turn), Tokens: 124})), 0
		if turn == 0 {
			r.Input[0] = prompt.NewItem(prompt.User, prompt.Block{Tokens: 60})
		}
		layout.Render(&r, model, 0)
	}
	require.Equal(t, 3, cuts, "the new message, and the two that the last checkpoint could not yet hold")
}
