package history_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/history"
	"github.com/cachecast/cachecast/prompt"
)

func sizesOf(r *prompt.Request) (sizes []int) {
	for _, item := range r.Input {
		sizes = append(sizes, int(item.Blocks[0].Tokens))
	}
	return sizes
}

func TestLoggedCountCorrectsOurs(t *testing.T) {
	tests := []struct {
		name       string
		log        []*prompt.Request
		sizes      []int // of the last request's items
		correction int
	}{
		{"an excess with nothing uncounted is the tail",
			[]*prompt.Request{logged(150, request(user(1)))}, []int{100}, 44},
		{"a shortfall with nothing uncounted is a negative correction",
			[]*prompt.Request{logged(100, request(user(1)))}, []int{100}, -6},
		{"the first uncounted block takes an excess",
			[]*prompt.Request{logged(1000, request(file("a", 10), file("b", 20)))}, []int{970, 20}, 0},
		{"a size is kept without usage",
			[]*prompt.Request{logged(1000, request(file("a", 10))), request(file("a", 10), user(1))}, []int{994, 100}, 0},
		{"only a new block takes an excess",
			[]*prompt.Request{logged(1000, request(file("a", 10))), logged(1500, request(file("a", 10), file("b", 20)))},
			[]int{994, 496}, 0},
		{"a block first seen without usage keeps its estimate",
			[]*prompt.Request{request(file("a", 10)), logged(1000, request(file("a", 10)))}, []int{10}, 984},
		{"a shortfall shrinks new blocks in turn",
			[]*prompt.Request{logged(160, request(file("a", 300), file("b", 200)))}, []int{0, 150}, 0},
		{"a shortfall past them is a negative correction",
			[]*prompt.Request{logged(100, request(file("a", 300), user(1)))}, []int{0, 100}, -10},
		{"a repeated block has one size",
			[]*prompt.Request{logged(1011, request(file("a", 10), file("a", 10)))}, []int{500, 500}, 1},
		{"dropped reasoning takes nothing",
			[]*prompt.Request{on(older, logged(1000, request(reasoning("r", 40), file("a", 10))))}, []int{40, 994}, 0},
		{"an unknown model's count sizes what we cannot count",
			[]*prompt.Request{on("acme-1", logged(1000, request(file("a", 10))))}, []int{994}, 0},
		{"an unknown model's count does not correct ours",
			[]*prompt.Request{on("", logged(150, request(user(1))))}, []int{100}, 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			g := plainRig()
			for _, r := range tt.log {
				g.resolve(r)
			}
			last := tt.log[len(tt.log)-1]
			assert.Equal(t, tt.sizes, sizesOf(last))
			assert.Equal(t, tt.correction, last.InputCorrection)
		})
	}
}

func TestLossyRequestToUnknownModelKeepsItsMissingPart(t *testing.T) {
	r := on("acme-1", logged(3000, request(user(1))))
	r.Grade = prompt.Lossy
	assert.Equal(t, 3000, render(plainRig().resolve(r), newer).Tokens)
}

func TestHostedToolIsNotSizedByItsResults(t *testing.T) {
	search := prompt.NewItem(prompt.Toolset, block(prompt.HostedTool, prompt.Estimated, "web_search", 300))
	searchCall := prompt.NewItem(prompt.Assistant, block(prompt.Opaque, prompt.Estimated, "web_search_call", 20))
	g := plainRig()
	send := func(input int, output ...*prompt.Item) *prompt.Request {
		r := answered(logged(input, request(user(1))), "", output...)
		r.Tools = search
		require.Equal(t, input, render(g.resolve(r), newer).Tokens)
		return r
	}
	assert.Equal(t, search, send(50000, searchCall, assistant(1)).Tools)
	assert.Zero(t, send(4500, assistant(1)).InputCorrection)
	assert.Equal(t, 9000-4500, send(9000, searchCall, assistant(1)).InputCorrection)
}

func TestResentReasoning(t *testing.T) {
	for model, want := range map[string][]int{
		newer:   {100, 256, 256, 10, 30},
		"gpt-5": {100, 272, 272, 10, 30}, // its logged count is rounded down, by 32 on average
	} {
		g := plainRig()
		output := items{reasoning("a", 40), reasoning("b", 60), call(1)}
		first := on(model, answered(request(user(1)), "r1", output...))
		first.Response.Usage.Reasoning = prompt.Known(512)
		g.resolve(first)
		second := g.resolve(on(model, request(slices.Concat(first.Input, output, items{result(1)})...)))
		assert.Equal(t, want, sizesOf(second), model)
		assert.Equal(t, reasoning("a", 40), output[0], "items are immutable")
	}
}

func TestPreviewSizesReasoningThatIsResentEarly(t *testing.T) {
	resolver := history.New(history.Options{Catalog: catalog.Default()})
	made := answered(request(user(1)), "r1", reasoning("a", 40), call(1))
	made.Response.Usage.Reasoning = prompt.Known(75)
	early := request(user(1), reasoning("a", 40), call(1), result(1))
	resolver.Preview(made, early.Time)
	resolver.Resolve(early)
	assert.Equal(t, []int{100, 75, 10, 30}, sizesOf(early))
}

func TestPromptOverTheLimitIsLeftOut(t *testing.T) {
	for tokens, leftOut := range map[int]bool{prompt.MaxTokens - 6: false, prompt.MaxTokens - 5: true} {
		r := plainRig().resolve(request(message(prompt.User, "huge", tokens)))
		assert.Equal(t, leftOut, r.LeftOut != "", tokens)
	}
}

func TestTotalsAreLoggedAndPositionsFollowThePrefix(t *testing.T) {
	pool := items{user(0), assistant(0), developer(0), reasoning("r", 40), reasoning("s", 0), file("a", 10), file("b", 900),
		prompt.NewItem(prompt.User, block(prompt.Image, prompt.Estimated, "url", 800), file("a", 10).Blocks[0])}
	rapid.Check(t, func(t *rapid.T) {
		model := rapid.SampledFrom([]string{newer, "gpt-5", "gpt-4o-mini"}).Draw(t, "model")
		g, positions := plainRig(), map[string]int32{}
		for range 8 {
			r := on(model, request(rapid.SliceOfN(rapid.SampledFrom(pool), 1, 5).Draw(t, "input")...))
			if total := rapid.IntRange(-3000, 6000).Draw(t, "logged"); total >= 0 {
				require.Equal(t, total, render(g.resolve(logged(total, r)), model).Tokens)
			} else {
				require.Zero(t, g.resolve(r).InputCorrection)
			}
			r.InputCorrection = 0
			var prefix []byte
			for _, end := range render(r, model).Ends {
				prefix = fmt.Append(prefix, r.Input[end.Item].ID, end.Block, ";")
				if before, ok := positions[string(prefix)]; ok {
					require.Equal(t, before, end.Position)
				}
				positions[string(prefix)] = end.Position
			}
		}
	})
}

func TestSizeInUseIsNotForgotten(t *testing.T) {
	g := plainRig()
	g.resolve(logged(1000, request(file("a", 10))))
	for day := range 5 {
		g.now = g.now.Add(23 * time.Hour)
		assert.Equal(t, []int{994, 10}, sizesOf(g.resolve(request(file("a", 10), file(fmt.Sprint(day), 10)))))
	}
}
