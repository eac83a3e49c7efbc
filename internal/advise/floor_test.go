package advise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const newModel = "gpt-6.1-sol"

var start = ttl.At(time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC))

func logOf(t require.TestingT, settings plan.Text, requests []*prompt.Request) *run.Log {
	log, err := run.TrafficOf(requests, store.Facts{}).Log(ctx, plan.MustParse(settings))
	require.NoError(t, err)
	return log
}

func floorOf(t require.TestingT, log *run.Log, size int) float64 {
	f := newFloor(size)
	_, err := log.Run(ctx, run.Variant{Observe: f.observe})
	require.NoError(t, err)
	return float64(f.usd())
}

func inputCost(t require.TestingT, log *run.Log, settings plan.Text) float64 {
	change, err := log.Plan().ParseChange(settings)
	require.NoError(t, err)
	summaries, err := log.Run(ctx, run.Variant{Change: change})
	require.NoError(t, err)
	return float64(summaries[0].Cost.Input)
}

// repeats returns requests for one prompt that is all one block-hash prefix.
func repeats(model string, tokens int, minutes ...int) (requests []*prompt.Request) {
	for _, m := range minutes {
		requests = append(requests, &prompt.Request{
			Time: start.Add(time.Duration(m) * time.Minute), Options: prompt.Options{Model: model},
			Trace: prompt.Trace{IDs: []uint64{1}, BlockTokens: tokens, Tokens: tokens},
		})
	}
	return requests
}

func ratesOf(t *testing.T, model string) (input, read float64) {
	m, _ := catalog.Default().Find(model)
	rates, err := m.Rates(catalog.Quote{At: int64(start)})
	require.NoError(t, err)
	return rates.Input.USD() / 1e6, float64(rates.Read) / float64(rates.Input)
}

func TestFloorOfOnePrefix(t *testing.T) {
	_, r := ratesOf(t, newModel)
	_, older := ratesOf(t, "gpt-5.4")
	const hour = 60
	tests := []struct {
		name, model string
		tokens      int
		minutes     []int
		want        float64 // in uncached prompts
	}{
		{"one use is not written", newModel, 2000, []int{0}, 1},
		{"a read at the last instant", newModel, 2000, []int{0, 30}, 1.25 + r},
		{"a minute later it takes a touch", newModel, 2000, []int{0, 31}, 1.25 + 2*r},
		{"a day is too long to bridge", newModel, 2000, []int{0, 24 * hour}, 2},
		{"12h pays from three far uses, and a read carries it on", newModel, 2000, []int{0, 12 * hour, 24 * hour}, 2.5 + 2*r},
		{"a short prompt is never cached", newModel, 1000, []int{0, 1, 2}, 3},
		{"an older model writes for nothing", "gpt-5.4", 2048, []int{0, 30, 24 * hour}, 2 + older},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			input, _ := ratesOf(t, tt.model)
			got := floorOf(t, logOf(t, nil, repeats(tt.model, tt.tokens, tt.minutes...)), floorChunks)
			assert.InDelta(t, tt.want, got/input/float64(tt.tokens), 1e-9)
		})
	}
}

// A short prewarm escapes the long-context price of the request that reads it.
func TestFloorAllowsForAPrewarmAtShortContextPrices(t *testing.T) {
	long := repeats(newModel, 100_000, 1)[0]
	long.Trace.IDs, long.Trace.Tokens = []uint64{1, 2, 3}, 300_000
	alone := logOf(t, nil, []*prompt.Request{long})
	input, r := ratesOf(t, newModel)
	assert.InDelta(t, 300_000*(1.25+2*r)*input, floorOf(t, alone, floorChunks), 1e-9)
}

func TestFloorOfALongConversation(t *testing.T) {
	log := client{conversations: 1, turns: longPrompt/2 + 20, question: 5}.on(chain).log(t)
	floor, cost := floorOf(t, log, floorChunks), inputCost(t, log, nil)
	assert.LessOrEqual(t, floor, cost)
	assert.InEpsilon(t, cost, floor, 0.01, "each turn reads all that it could")
}

var texts sync.Map

// words returns a block of stretches of words. Blocks agree as far as their stretches do.
func words(stretches ...int) prompt.Block {
	key := fmt.Sprint(stretches)
	if block, ok := texts.Load(key); ok {
		return block.(prompt.Block)
	}
	var text strings.Builder
	for _, n := range stretches {
		text.WriteString(strings.Repeat([]string{" red", " blue", " green"}[n%3], n))
	}
	block := openai.TextBlock(text.String(), true)
	texts.Store(key, block)
	return block
}

// drawTraffic returns prompts that part at and inside blocks, around the minimum and the lifetimes.
func drawTraffic(t *rapid.T) (requests []*prompt.Request) {
	model := rapid.SampledFrom([]string{newModel, newModel, "gpt-5.6-sol", "gpt-5.5", "gpt-4o"}).Draw(t, "model")
	stretch := rapid.SampledFrom([]int{3, 70, 500, 1021, 1500})
	block := func() prompt.Block { return words(rapid.SliceOfN(stretch, 1, 2).Draw(t, "text")...) }
	gaps := rapid.SampledFrom([]time.Duration{
		0, time.Second, 5 * time.Minute, 30 * time.Minute, 55 * time.Minute, 11 * time.Hour, 12*time.Hour + 20*time.Minute,
	})
	now := start
	for i := range rapid.IntRange(1, 10).Draw(t, "requests") {
		now = now.Add(gaps.Draw(t, "gap"))
		r := &prompt.Request{Time: now, Options: prompt.Options{Model: model}, Thread: prompt.Hash(i), FirstTurn: true}
		r.InputCorrection = rapid.SampledFrom([]int{0, 0, 0, 40, -90}).Draw(t, "correction")
		if i > 0 {
			earlier := requests[rapid.IntRange(0, i-1).Draw(t, "like")].Input
			r.Input = slices.Clone(earlier[:rapid.IntRange(0, len(earlier)).Draw(t, "items")])
		}
		if len(r.Input) == 0 {
			r.Input = append(r.Input, prompt.NewItem(prompt.Developer, block()))
		}
		for range rapid.IntRange(0, 2).Draw(t, "more") {
			r.Input = append(r.Input, prompt.NewItem(prompt.User, block()))
		}
		requests = append(requests, r)
	}
	return requests
}

// drawChoices gives each request a mode, lifetime and markers of its own, and adds prewarms.
func drawChoices(t *rapid.T, requests []*prompt.Request) (chosen []*prompt.Request) {
	lifetimes := rapid.SampledFrom([]ttl.TTL{ttl.Unset, ttl.Short, ttl.Long})
	for _, logged := range requests {
		for n := range rapid.SampledFrom([]int{1, 1, 1, 2}).Draw(t, "copies") {
			r := logged.Clone()
			if n > 0 {
				r.Input, r.Origin = r.Input[:rapid.IntRange(1, len(r.Input)).Draw(t, "cut")], prompt.FromPrewarm
				r.Time = r.Time.Add(-rapid.SampledFrom([]time.Duration{time.Second, 29 * time.Minute}).Draw(t, "lead"))
				r.InputCorrection = 0
			}
			r.Options.HasCacheOptions, r.Options.Explicit, r.Options.TTL = true, rapid.Bool().Draw(t, "explicit"), lifetimes.Draw(t, "ttl")
			for i := range r.Input {
				if rapid.Bool().Draw(t, "marked") {
					r.Markers = append(r.Markers, prompt.Marker{Item: int32(i), TTL: lifetimes.Draw(t, "ttl")})
				}
			}
			chosen = append(chosen, r)
		}
	}
	slices.SortStableFunc(chosen, func(a, b *prompt.Request) int { return cmp.Compare(a.Time, b.Time) })
	return chosen
}

func TestNoChoiceBeatsTheFloor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		settings := rapid.SampledFrom([]plan.Text{
			nil, {"write_delay": "0s"}, {"extra_life": "30m"}, {"leading_write": "off"}, {"rules": "ideal"},
		}).Draw(t, "settings")
		requests := drawTraffic(t)
		log := logOf(t, settings, requests)
		floor := floorOf(t, log, floorChunks) - 1e-15 // a refund rounds twice
		if !slices.ContainsFunc(requests, func(r *prompt.Request) bool { return r.InputCorrection < 0 }) {
			// A prompt that is shorter than counted earns a refund.
			assert.LessOrEqual(t, floorOf(t, log, 20), floor+1e-12, "forgetting may only lower the floor")
		}
		assert.LessOrEqual(t, floor, inputCost(t, log, nil))
		for range 3 {
			s := plan.Text{
				"mode": rapid.SampledFrom([]string{"implicit", "explicit"}).Draw(t, "mode"),
				"ttl":  rapid.SampledFrom([]string{"30m", "12h"}).Draw(t, "ttl"),
				"breakpoints": rapid.SampledFrom([]string{"none", "shared", "shared@12h", "leading+user",
					"tokens:1100@12h+shared"}).Draw(t, "at"),
			}.With(rapid.SampledFrom([]plan.Text{nil, {"prewarm": "true"}, {"keep_alive": "29m/1h"}}).Draw(t, "warming"))
			assert.LessOrEqual(t, floor, inputCost(t, log, s), s.String())
			if strings.HasPrefix(requests[0].Options.Model, "gpt-6") {
				assert.LessOrEqual(t, floor, inputCost(t, logOf(t, settings, drawChoices(t, requests)), nil))
			}
		}
	})
}
