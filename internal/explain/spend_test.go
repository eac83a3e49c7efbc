package explain_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

func spendByName(r *explain.Report) map[string]explain.Spend {
	all := map[string]explain.Spend{}
	for _, s := range r.Spend {
		all[s.Part.String()+" "+s.Name] = s
	}
	return all
}

// A write costs $2.50 a million, and a read $0.10.
func TestContentPaysForAllItsReads(t *testing.T) {
	var lines []line
	for turn := range 3 {
		input := append([]object{preamble}, chatTurns("ann", 0, turn)...)
		lines = append(lines, line{at: time.Duration(turn) * time.Minute, body: body(input...)})
	}
	_, report := replayed(t, nil, true, lines)
	spend := spendByName(report)
	assert.Equal(t, 6000, spend["instructions "].Tokens)
	assert.InDelta(t, 2000*(2.5+0.1+0.1)*1e-6, float64(spend["instructions "].Cost), 1e-12)
	assert.Equal(t, 600+300, spend["user "].Tokens+spend["assistant "].Tokens)
	assert.Equal(t, 9, spend["other "].Tokens, "the end of each prompt")
	require.Len(t, report.Largest, 1)
	assert.Equal(t, explain.LargeItem{
		Spend: spend["instructions "], File: "stdin", Line: 1, Path: "input[0].content[0]", Size: 1997,
	}, report.Largest[0])
}

func TestEachToolHasItsOwnLines(t *testing.T) {
	_, report := replayed(t, nil, true, traffic(func(name string, turn int) object {
		return with(body(agentTurns(name, turn, unchanged)...), "tools", []any{tool("find", "Finds.", ""), tool("edit", "Edits.", "")})
	}, 4, false))
	spend := spendByName(report)
	assert.False(t, spend["tool_definition find"].NeverCalled)
	assert.True(t, spend["tool_definition edit"].NeverCalled)
	assert.Positive(t, spend["tool_call find"].Cost)
	assert.InEpsilon(t, 3*(1+2+3)*600, spend["tool_result find"].Tokens, 0.02, "with their framing")
	assert.Empty(t, report.Largest[0].Text)
}

func TestAUsageOnlyPromptGrowsByItsLastReply(t *testing.T) {
	lines := []line{counts(0, "c", 5000, 0), counts(time.Minute, "c", 7000, 4992), counts(2*time.Minute, "c", 7500, 6912)}
	lines[0].more["usage"] = object{"input_tokens": 5000, "output_tokens": 800, "output_tokens_details": object{"reasoning_tokens": 500}}
	_, report := replayed(t, nothingShared, false, lines)
	spend := spendByName(report)
	assert.Equal(t, 2*500, spend["reasoning "].Tokens)
	assert.Equal(t, 2*300+10, spend["assistant "].Tokens)
	assert.Equal(t, 3*5000+2*1200+490, spend["other tool results and user messages"].Tokens)
}

// slowSpend prices every token of a request on its own, and adds it to its part.
func slowSpend(c *run.Call, picodollars map[explain.Part]int64) {
	res, t := c.Result, c.Result.Tokens
	var rates []int64
	repeat := func(n int, rate int64) {
		for range n {
			rates = append(rates, rate)
		}
	}
	readFirst := t.Read
	if t.Write12h > 0 {
		readFirst = max(0, t.Read-max(0, res.Overlap.Match-res.Overlap.LongWrite))
	}
	repeat(readFirst, int64(res.Rates.Read))
	repeat(t.Write12h, int64(res.Rates.Write12h))
	repeat(t.Read-readFirst, int64(res.Rates.Read))
	repeat(t.Write30m, int64(res.Rates.Write30m))
	repeat(t.Ordinary, int64(res.Rates.Input))
	ends := res.Layout.Ends
	for position, rate := range rates {
		for len(ends) > 0 && int(ends[0].Position) <= position {
			ends = ends[1:]
		}
		part := explain.Other
		if len(ends) > 0 {
			role := c.Request.ItemAt(ends[0].Item).Role
			part = map[prompt.Role]explain.Part{
				prompt.User: explain.UserMessage, prompt.Assistant: explain.AssistantMessage, prompt.Toolset: explain.ToolDefinition,
				prompt.Developer: explain.Instructions, prompt.System: explain.Instructions,
			}[role]
			if ends[0].Place().In(c.Request).Kind == prompt.Reasoning {
				part = explain.Reasoning
			}
		} else if position >= len(rates)-res.Layout.Late {
			part = explain.Instructions
		}
		picodollars[part] += rate
	}
}

func TestSpendIsThatOfEveryTokenOnItsOwn(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 6))
		lines := randomLines(rng)
		if seed%2 == 0 {
			lines = withRandomUsage(rng, lines)
		}
		x, want := explain.New(explain.Options{}), map[explain.Part]int64{}
		summaries, err := open(t, plan.Text{"warmup": pick(rng, "0s", "1m")}, false, lines).Run(t.Context(), run.Variant{
			Observe: func(c *run.Call) error {
				if c.Counted && c.Result.Outcome == sim.Replayed {
					slowSpend(c, want)
				}
				x.Report() // which must change nothing
				return x.Observe(c)
			},
		})
		require.NoError(t, err)
		got, tokens, cost := map[explain.Part]float64{}, 0, 0.0
		for _, s := range x.Report().Spend {
			got[s.Part] += float64(s.Cost)
			tokens, cost = tokens+s.Tokens, cost+float64(s.Cost)
		}
		assert.Equal(t, summaries[0].Tokens.Input, tokens, "seed %d", seed)
		assert.InDelta(t, float64(summaries[0].Cost.Input), cost, 1e-12, "seed %d", seed)
		for part, picodollars := range want {
			assert.InDelta(t, float64(picodollars)/1e12, got[part], 1e-12, fmt.Sprint("seed ", seed, ", ", part))
		}
	}
}
