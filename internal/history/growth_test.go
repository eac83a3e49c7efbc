package history_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/history"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// row returns a usage-only request whose reply has 500 tokens.
func row(model, conversation string, input int) *prompt.Request {
	r := on(model, in(conversation, logged(input, request())))
	r.Grade, r.Response.Usage.Output = prompt.UsageOnly, prompt.Known(500)
	return r
}

func TestUsageOnlyReads(t *testing.T) {
	type step struct {
		conversation string
		input, read  int
	}
	tests := []struct {
		name, model string
		shared      int
		steps       []step
	}{
		{"each turn reads the one before", newer, 0, []step{{"a", 3000, 0}, {"b", 3000, 0}, {"a", 5000, 3000}, {"a", 5000, 5000}}},
		{"an older model reads on its grid", older, 0, []step{{"a", 3000, 0}, {"a", 5000, 2944}, {"a", 6000, 4992}}},
		{"the shared prefix hits without a leading write", newer, 2000, []step{{"a", 3000, 0}, {"b", 4000, 2000}}},
		{"and with one", "gpt-5.6", 2000, []step{{"a", 3000, 0}, {"b", 4000, 2000}}},
		{"and on a grid", older, 2000, []step{{"a", 3000, 0}, {"b", 4000, 1920}}},
		{"rows without an id share only that", newer, 2000, []step{{"", 3000, 0}, {"", 3000, 2000}, {"", 4000, 2000}}},
		{"a shorter prompt shares nothing", newer, 2000, []step{
			{"a", 3000, 0}, {"b", 1999, 0}, {"c", 2000, 2000}, {"c", 2500, 2000}, {"d", 2500, 2000},
		}},
		{"compaction restarts from the shared prefix", newer, 2000, []step{
			{"a", 3000, 0}, {"a", 9000, 3000}, {"a", 3000, 2000}, {"a", 9000, 3000},
		}},
		// By the fourth request two replies of 500 tokens have entered the prompt.
		{"dropped reasoning keeps the start of the turn", older, 0, []step{
			{"a", 3000, 0}, {"a", 5000, 2944}, {"a", 7000, 4992}, {"a", 6000, 2944},
		}},
		{"a larger loss is compaction", older, 0, []step{{"a", 3000, 0}, {"a", 5000, 2944}, {"a", 7000, 4992}, {"a", 5999, 0}}},
		{"a turn starts where a prompt gains less than the reply", older, 0, []step{
			{"a", 3000, 0}, {"a", 3499, 2944}, {"a", 5000, 3456}, {"a", 4900, 3456},
		}},
		{"gpt-4o has no reasoning to drop", "gpt-4o", 0, []step{{"a", 3000, 0}, {"a", 5000, 2944}, {"a", 4900, 0}}},
		{"a newer model keeps it", newer, 0, []step{{"a", 3000, 0}, {"a", 5000, 3000}, {"a", 4900, 0}}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			g := newRig(history.FixedSharedPrefix(tt.shared))
			for i, s := range tt.steps {
				assert.Equal(t, s.read, g.read(row(tt.model, s.conversation, s.input)), "step %d", i)
			}
		})
	}
}

func TestUsageOnlyPrefixOutlivesAChangeOfModel(t *testing.T) {
	g := plainRig()
	g.read(row(newer, "a", 3000))
	assert.Zero(t, g.read(row(older, "a", 4000)))
	assert.Equal(t, 3000, g.read(row(newer, "a", 5000)))
}

func TestUsageOnlyChain(t *testing.T) {
	g := plainRig()
	g.read(answered(row(newer, "", 3000), "r1"))
	assert.Equal(t, 3000, g.read(after("r1", row(newer, "", 4000))))
}

func TestUsageOnlyWithoutACountIsLeftOut(t *testing.T) {
	assert.NotEmpty(t, plainRig().resolve(&prompt.Request{Grade: prompt.UsageOnly}).LeftOut)
}

func TestLongUsageOnlyConversationNeverMisses(t *testing.T) {
	g := plainRig()
	g.read(row(newer, "a", 2000))
	for turn := range 5000 {
		require.Equal(t, 2000+turn, g.read(row(newer, "a", 2001+turn)))
	}
}

func TestANamedConversationResumesAfterWeeks(t *testing.T) {
	g := plainRig()
	first := g.resolve(row(newer, "a", 2000))
	for day := range 29 {
		g.now = g.now.Add(24 * time.Hour)
		g.resolve(row(newer, fmt.Sprint(day), 2000))
	}
	second := g.resolve(row(newer, "a", 3000))
	assert.Equal(t, first.Thread, second.Thread)
	assert.Equal(t, first.Input, second.Input[:1])
}

func TestUsageOnlyTotalsAreLogged(t *testing.T) {
	models := rapid.SampledFrom([]string{newer, older, "gpt-5.5", "gpt-4o", "gpt-6.2-sol"})
	rapid.Check(t, func(t *rapid.T) {
		g := newRig(history.FixedSharedPrefix(rapid.IntRange(0, 3000).Draw(t, "shared")))
		for _, input := range rapid.SliceOf(rapid.IntRange(0, 12)).Draw(t, "inputs") {
			r := row(models.Draw(t, "logged"), rapid.SampledFrom([]string{"", "a"}).Draw(t, "id"), 300*input)
			layout := render(g.resolve(r), models.Draw(t, "what if"))
			require.Equal(t, 300*input, layout.Tokens)
			require.Equal(t, 300*input, layout.Logged)
		}
	})
}

func TestInferSharedPrefixes(t *testing.T) {
	tests := []struct {
		name, model string
		gap         time.Duration
		cached      []int // by the first turn of each conversation
		want        int
	}{
		{"the median ignores a conversation that began before the log", newer, time.Minute, []int{0, 2000, 8000, 2000}, 2000},
		{"a miss after a pause says nothing", newer, time.Hour, []int{0, 0, 0, 2000}, 2000},
		{"a miss while the cache is warm does", newer, time.Minute, []int{0, 0, 0, 2000}, 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			shared, err := history.InferSharedPrefixes(catalog.Default(), func(visit func(*prompt.Request)) error {
				for i, cached := range tt.cached {
					for _, read := range []int{cached, 8500} {
						r := row(tt.model, fmt.Sprint(i), 9000)
						r.Time, r.Response.Usage.Cached = ttl.Time(0).Add(time.Duration(i)*tt.gap), prompt.Known(read)
						visit(r)
					}
				}
				return nil
			})
			require.NoError(t, err)
			g := newRig(shared)
			g.resolve(row(tt.model, "a", 9000))
			assert.Equal(t, tt.want, g.Findings().InferredPrefixes[tt.model])
			if tt.want > 0 {
				assert.Contains(t, g.Notes()[0], fmt.Sprintf("first turns (%d,%03d on %s)", tt.want/1000, tt.want%1000, tt.model))
			}
		})
	}
	_, err := history.InferSharedPrefixes(catalog.Default(), func(func(*prompt.Request)) error { return errors.ErrUnsupported })
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestLoggedReasoningBoundsWhatAPromptCanDrop(t *testing.T) {
	for input, read := range map[int]int{4900: 2944, 4899: 0} {
		g, first := plainRig(), row(older, "a", 3000)
		first.Response.Usage.Reasoning = prompt.Known(100)
		g.read(first)
		g.read(row(older, "a", 5000))
		assert.Equal(t, read, g.read(row(older, "a", input)))
	}
}
