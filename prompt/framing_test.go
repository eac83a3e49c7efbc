package prompt

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
)

func framed(t require.TestingT, name string, r *Request) *Layout {
	model, ok := catalog.Default().Find(name)
	require.True(t, ok, name)
	layout := new(Layout)
	layout.Render(r, model, 0)
	return layout
}

// The parts of the requests below. Every text has 100 tokens, and every name 2.
var (
	aSystem    = NewItem(System, Block{Tokens: 100, Traits: JoinAdds})
	aUser      = NewItem(User, Block{Tokens: 100})
	aReply     = NewItem(Assistant, Block{Tokens: 100})
	aComment   = NewItem(Assistant, Block{Tokens: 100, Traits: Commentary})
	aCall      = NewItem(Assistant, Block{Kind: Call, Tokens: 100, NameTokens: 2})
	aLooseCall = NewItem(Assistant, Block{Kind: Call, Tokens: 100, NameTokens: 2, Traits: JoinAdds})
	aResult    = NewItem(Tool, Block{Tokens: 100})
	aThought   = NewItem(Assistant, Block{Kind: Reasoning, Basis: Estimated, Bytes: 5100})
	anImage    = NewItem(User, Block{Kind: Image, Width: 320, Height: 320})
	aToolset   = NewItem(Toolset, Block{Kind: Function, Tokens: 100, NameTokens: 2})
	aSchema    = NewItem(Setting, Block{Kind: Schema, Tokens: 100, NameTokens: 2})
)

func TestFramingTotals(t *testing.T) {
	type items = []*Item
	chat := Options{API: Chat}
	tests := []struct {
		name, model string
		request     Request
		want        int
	}{
		{"messages", "gpt-4o", Request{Input: items{aUser, aReply}}, 104 + 104 + 3},
		{"a reply names its channel", "gpt-5", Request{Input: items{aUser, aReply}}, 104 + 106 + 2},
		{"commentary has a longer one", "gpt-5.5", Request{Input: items{aComment}}, 107 + 2},

		{"tools", "gpt-5.6", Request{Tools: aToolset, Input: items{aSystem}}, 116 + 104 + 2},
		{"serial tools", "gpt-5.6", Request{Options: Options{SerialCalls: true}, Tools: aToolset, Input: items{aUser}}, 194 + 104 + 2},
		{"Chat tools join the system message", "gpt-5", Request{Options: chat, Tools: aToolset, Input: items{aSystem, aUser}}, 194 +
			3 + 1 + 208 + 2},
		{"or get their own", "gpt-5", Request{Options: chat, Tools: aToolset, Input: items{aUser, aSystem}}, 194 + 4 + 208 + 2},
		{"a forced tool", "gpt-4o", Request{Options: Options{ToolChoice: ChooseNamed}, Tools: aToolset, Input: items{aUser}}, 110 +
			104 + 3 + 9},
		{"is free later", "gpt-5", Request{Options: Options{ToolChoice: ChooseNamed}, Tools: aToolset, Input: items{aUser}}, 116 + 104 + 2},

		{"Chat names the schema in each reply", "gpt-4o", Request{Options: chat, Schema: aSchema, Input: items{aUser, aReply}}, 104 +
			104 + 108 + 3 + 4},
		{"Responses does not", "gpt-5.4", Request{Schema: aSchema, Input: items{aUser, aReply}}, 100 + 104 + 106 + 2},

		{"a call and its result", "gpt-5.6", Request{Input: items{aCall, aResult}}, 200 + 2*2 + 20 + 2},
		{"a dot that does not merge", "gpt-5.6", Request{Input: items{aLooseCall, aResult}}, 200 + 2*3 + 20 + 2},
		{"Chat results have no dot", "gpt-5.6", Request{Options: chat, Input: items{aLooseCall, aResult}}, 200 + 3 + 2 + 19 + 2},
		{"calls in turn", "gpt-5.6", Request{Input: items{aCall, aResult, aCall, aResult}}, 2*224 + 2},
		{"two calls at once", "gpt-5.6", Request{Input: items{aCall, aCall, aResult, aResult}}, 2*224 + 10 + 2},
		{"three calls at once", "gpt-5.6", Request{Input: items{aCall, aCall, aCall, aResult, aResult, aResult}}, 3*224 + 10 - 6 + 2},
		{"cost no more on gpt-5", "gpt-5", Request{Input: items{aCall, aCall, aResult, aResult}}, 2*221 + 2},
		{"and less on gpt-4o", "gpt-4o", Request{Input: items{aCall, aCall, aResult, aResult}}, 2*215 + 3},

		{"an image", "gpt-5.6", Request{Input: items{anImage}}, 4 + 120 + 1 + 2},
		{"is a token smaller on Chat", "gpt-5.6", Request{Options: chat, Input: items{anImage}}, 4 + 120 + 2},
		{"but not before gpt-5.6", "gpt-5.4", Request{Options: chat, Input: items{anImage}}, 4 + 120 + 1 + 2},

		{"encrypted reasoning", "gpt-5.6", Request{Input: items{aThought}}, 2 + 4200/7 + 2},
		{"encrypted reasoning on gpt-5", "gpt-5", Request{Input: items{aThought}}, 2 + 4000/6 + 2},
		{"logged reasoning", "gpt-5.6", Request{Input: items{NewItem(Assistant,
			Block{Kind: Reasoning, Basis: Logged, Tokens: 9, Bytes: 5100})}}, 2 + 9 + 2},
		{"pro mode", "gpt-5.6", Request{Options: Options{Pro: true}, Input: items{aUser}}, 104 + 2 + 1511},
	}
	for _, tt := range tests {
		assert.Equal(t, tt.want, framed(t, tt.model, &tt.request).Tokens, tt.name)
	}
}

func TestFramingDependsOnThePrefixAlone(t *testing.T) {
	listed := NewItem(Tool, Block{Tokens: 1, Traits: JoinAdds | OpeningAdds})
	emptyCall := NewItem(Assistant, Block{Kind: Call, Tokens: 1})
	items := rapid.SliceOfN(rapid.SampledFrom([]*Item{aSystem, aUser, aReply, aCall, emptyCall, aResult, listed, aToolset}), 1, 12)
	rapid.Check(t, func(t *rapid.T) {
		model := rapid.SampledFrom([]string{"gpt-4o", "o3", "gpt-5", "gpt-5.6"}).Draw(t, "model")
		short := Request{
			Options: Options{API: rapid.SampledFrom([]API{Responses, Chat}).Draw(t, "api")},
			Tools:   rapid.SampledFrom([]*Item{nil, aToolset}).Draw(t, "tools"),
			Schema:  rapid.SampledFrom([]*Item{nil, aSchema}).Draw(t, "schema"),
			Input:   items.Draw(t, "input"),
		}
		long := short
		long.Input = slices.Concat(short.Input, items.Draw(t, "more"))
		long.Options.ToolChoice = rapid.SampledFrom([]ToolChoice{ChooseNone, ChooseRequired, ChooseNamed}).Draw(t, "choice")
		ends := framed(t, model, &long).Ends
		for i, end := range framed(t, model, &short).Ends {
			require.Equal(t, [2]any{end.Key, end.Position}, [2]any{ends[i].Key, ends[i].Position})
		}
		require.True(t, slices.IsSortedFunc(ends, func(a, b Boundary) int { return int(a.Position - b.Position) }))
	})
}

func TestImageTokens(t *testing.T) {
	tests := []struct {
		name, model   string
		width, height int32
		detail        Traits
		want          int
	}{
		{"a small image is not enlarged", "gpt-4o", 100, 100, 0, 85 + 170},
		{"a pixel over a tile", "gpt-4o", 513, 512, 0, 85 + 2*170},
		{"the short side shrinks to 768", "gpt-4o", 2048, 4096, 0, 85 + 6*170},
		{"the long side shrinks to 2048", "gpt-5", 8192, 100, 0, 70 + 4*140},
		{"low detail has no tiles", "gpt-4o", 4096, 4096, LowDetail, 85},
		{"an unknown size", "gpt-4o", 0, 0, 0, 85 + 4*170},
		{"patches", "gpt-5-nano", 640, 480, 0, 300*3/2 + 1},
		{"patches over the budget", "gpt-5-nano", 1800, 2400, 0, 33*44*3/2 + 1},
		{"low detail", "gpt-5.4", 1600, 800, LowDetail, 154 + 1}, // 16 × 8 × 1.2
		{"auto is high", "gpt-5.4", 3200, 3200, 0, 3000 + 1},
		{"original detail", "gpt-5.4", 6400, 6400, OriginalDetail, 12000 + 1},
		{"auto is original from gpt-5.6", "gpt-5.6", 3200, 3200, 0, 12000 + 1},
		{"a sliver", "gpt-5.6", 1 << 30, 1, HighDetail, 77 + 1}, // 64 × 1.2
	}
	for _, tt := range tests {
		model, _ := catalog.Default().Find(tt.model)
		assert.Equal(t, tt.want, imageTokens(&Block{Width: tt.width, Height: tt.height, Traits: tt.detail}, model, Responses), tt.name)
	}
}

func BenchmarkFraming(b *testing.B) {
	model, _ := catalog.Default().Find("gpt-5.6")
	r := &Request{Tools: aToolset, Input: slices.Repeat([]*Item{aUser, aCall, aResult, aReply}, 50)}
	var layout Layout
	for b.Loop() {
		layout.Render(r, model, 0)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(layout.Ends)), "ns/block")
}
