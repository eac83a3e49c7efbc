package explain_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// randomLines returns conversations that grow, are cut and edited, and change their settings.
func randomLines(rng *rand.Rand) (lines []line) {
	histories, at := [][]object{{preamble}, {marked("developer", preambleText)}, {say("system", words("short", 300))}, {}}, time.Duration(0)
	for i := range 40 {
		input := slices.Clone(pick(rng, histories...))
		if cut := rng.IntN(len(input) + 1); rng.IntN(4) == 0 && cut < len(input) {
			input = slices.Delete(input, cut, cut+1)
		}
		for range rng.IntN(3) {
			name := fmt.Sprint(rng.IntN(6))
			input = append(input, pick(rng, question(name), answer(name), marked("user", words(name, 500)), say("user", preambleText+name),
				object{"type": "reasoning", "id": "rs_" + name, "encrypted_content": words(name, 300)},
				object{"type": "compaction", "encrypted_content": name}))
		}
		input = append(input, question(fmt.Sprint(rng.IntN(3))))
		histories, at = append(histories, input), at+pick(rng, 0, time.Second, time.Second, time.Minute, time.Hour)
		b := with(body(input...), "model", pick(rng, "gpt-6.1-sol", "gpt-6.1-sol", "gpt-6.1-sol", "gpt-6.2-sol", "gpt-5.6", "gpt-5.5",
			"gpt-4o"))
		for key, value := range (object{
			"instructions": words("orders", 200), "prompt_cache_key": "k", "tools": []any{tool("find", "Finds.", "")},
			"prompt_cache_options": object{"ttl": "12h", "mode": pick(rng, "implicit", "explicit")},
		}) {
			if (i*7+len(key))%5 == 0 {
				b[key] = value
			}
		}
		lines = append(lines, line{at: at, body: b, conversation: pick(rng, "", "", "chat")})
	}
	return lines
}

func TestCausesAddUpToWhatWasNotRead(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 2))
		settings := plan.Text{"spill_rpm": pick(rng, "2", "15"), "rules": pick(rng, "expected", "expected", "documented", "ideal"),
			"miss_rate": pick(rng, "0", "0.2")}
		lines := randomLines(rng)
		if seed%3 == 0 {
			lines = withRandomUsage(rng, lines)
		}
		byLine, report := replayed(t, settings, seed%2 == 0, lines)
		all := 0
		for n, e := range byLine {
			total := 0
			for i, r := range e.causes {
				require.GreaterOrEqual(t, r.Tokens, 0, "seed %d, line %d", seed, n)
				require.True(t, r.Avoidable <= r.Cost || r.Change == explain.TurnRewritten, "seed %d, line %d", seed, n)
				require.True(t, r.Cause != explain.FirstSeen || i == len(e.causes)-1, "seed %d, line %d: first_seen is not last", seed, n)
				require.True(t, r.ComparedWith == nil || r.ComparedWith.Line < n, "seed %d, line %d", seed, n)
				total += r.Tokens
			}
			require.Equal(t, e.unread, total, "seed %d, line %d", seed, n)
			all += total
		}
		for _, f := range report.Findings {
			all -= f.Tokens
		}
		require.Zero(t, all, "seed %d: findings do not add up", seed)
	}
}

func TestFindingsAreRankedByAvoidableDollars(t *testing.T) {
	var lines []line
	for i := range 4 {
		lines = append(lines, line{at: time.Duration(i) * time.Minute, body: body(preamble, question(fmt.Sprint(i)))})
	}
	lines = append(lines, line{at: time.Hour, body: body(preamble, question("3"))})
	_, report := verified(t, withoutW2, lines)

	// A write costs $2.50 a million, and a read $0.10.
	first, next := report.Findings[0], report.Findings[1]
	assert.Equal(t, explain.Total{Requests: 3, Tokens: 6000, Cost: 0.015, Avoidable: 0.0144}, first.Total)
	assert.Equal(t, "no_breakpoint input[0].content[0] 2 breakpoints=leading 09:01",
		fmt.Sprint(first.Cause, " ", first.Path, " ", first.Example.Line, " ", first.Try, " ", first.Began.Format("15:04")))
	assert.Equal(t, explain.Total{Requests: 1, Tokens: 2100, Cost: 0.00525, Avoidable: 0.00504}, next.Total)
	assert.Equal(t, next.Total, report.Causes["expired"])
	require.Len(t, report.Warnings, 1)
	assert.Equal(t, explain.CachingLoses, report.Warnings[0].Kind)
	assert.InDelta(t, 5*2100*0.5e-6, float64(report.Warnings[0].USD), 1e-12)
}

func TestACustomerThatKeepsRewritingIsFlagged(t *testing.T) {
	var lines []line
	for i := range 50 {
		key, text := "steady", preambleText
		if i%5 == 0 {
			key, text = "restless", fmt.Sprintf("It is 09:%02d.%s", i, words("its own preamble", 2000))
		}
		lines = append(lines, line{at: time.Duration(i) * time.Minute,
			body: with(body(marked("developer", text), question(fmt.Sprint(i))), "prompt_cache_key", key)})
	}
	_, report := replayed(t, nil, true, lines)
	var got []string
	for _, w := range report.Warnings {
		got = append(got, fmt.Sprint(w.Kind, " ", w.Field, "=", w.Value, " ", w.Requests))
	}
	require.Equal(t, []string{"caching_loses key=restless 10", "rewriting key=restless 10"}, got)
	assert.Contains(t, report.Warnings[0].Text, "explicit mode")
}

// Every conversation of route b, and the first two turns of route a's, read nothing and pay to write.
func TestWarningsNameClientsAndTestableFixes(t *testing.T) {
	var lines []line
	for c := range 8 {
		for turn := range 10 {
			input, labels := 10_000+1000*turn, object{"route": "a"}
			cached := input - 1000
			switch {
			case c == 0:
				cached, labels["route"] = 0, "b"
			case turn < 2:
				cached, labels["step"] = 0, fmt.Sprint(turn)
			}
			lines = append(lines, line{at: time.Duration(len(lines)) * time.Minute, conversation: fmt.Sprint(c),
				more: object{"model": "gpt-6.1-sol", "usage": usage(input, cached), "labels": labels}})
		}
	}
	_, report := replayed(t, nothingShared, false, lines)
	require.NotEmpty(t, report.Warnings)
	assert.Equal(t, explain.CachingLoses, report.Warnings[0].Kind)
	for _, w := range report.Warnings {
		assert.Equal(t, "route=b", w.Field+"="+w.Value)
		assert.NotContains(t, w.Text, "explicit", "counts cannot be replayed in explicit mode")
	}
}

func TestAFixThatNoReplayShowsIsNotCalledUseless(t *testing.T) {
	shuffled := func(role string, turn int) object {
		return say(role, preambleText+strings.Join(rotated(append(documents("a"), documents("b")...), turn), "\n\n"))
	}
	tools := []any{tool("a", "A.", ""), tool("b", "B.", ""), tool("c", "C.", ""), tool("d", "D.", ""), tool("e", "E.", "")}
	tests := []struct {
		name, role string
		tools      bool
		change     explain.Change
	}{
		{"in the system prompt", "developer", false, explain.TextReordered},
		{"in a user message", "user", false, explain.TextReordered},
		// Sorting the tools can be replayed, but the text behind them spoils what it wins.
		{"behind shuffled tools", "developer", true, explain.ToolsReordered},
	}
	for _, tt := range tests {
		_, report := verified(t, nil, traffic(func(name string, turn int) object {
			b := body(append([]object{shuffled(tt.role, turn)}, chatTurns(name, 0, turn)...)...)
			if tt.tools {
				b["tools"] = rotated(tools, turn)
			}
			return b
		}, 5, true))
		require.Equal(t, tt.change, report.Findings[0].Change, tt.name)
		assert.Positive(t, report.Findings[0].Avoidable, tt.name)
		assert.Zero(t, report.Findings[0].Trial, tt.name)
	}
}

func TestContentThatComesRoundAgainIsNoChange(t *testing.T) {
	file := say("user", words("file", 800))
	turn := []object{preamble, question("q"), answer("a"), file}
	byLine, _ := replayed(t, nil, true, second(body(turn...), body(append(turn, answer("b"), file)...)))
	require.Len(t, byLine[2].causes, 1)
	assert.Equal(t, explain.FirstSeen, byLine[2].causes[0].Cause)
}

func TestTheExampleIsTheMostExpensive(t *testing.T) {
	var lines []line
	for i, size := range []int{1500, 4000, 2000} {
		request := body(say("user", words(fmt.Sprint("own", i), size)))
		lines = append(lines, line{at: time.Duration(2*i) * time.Hour, body: request},
			line{at: time.Duration(2*i+1) * time.Hour, body: request})
	}
	_, report := replayed(t, nil, true, lines)
	assert.Equal(t, "expired 3 4", fmt.Sprint(report.Findings[0].Cause, " ", report.Findings[0].Requests, " ",
		report.Findings[0].Example.Line))
}

func TestWhatIsRememberedDependsOnTime(t *testing.T) {
	const day = 24 * time.Hour
	first := body(preamble, question("q"))
	for gap, want := range map[time.Duration]explain.Cause{3 * day: explain.Expired, 8 * day: explain.FirstSeen} {
		lines := []line{{body: first}, {at: gap - time.Minute, body: body(question("other"))}, {at: gap, body: first}}
		byLine, _ := explainWith(t, explain.New(explain.Options{}).WithoutRoom(), open(t, nil, true, lines))
		assert.Equal(t, want, byLine[3].causes[0].Cause, gap)
	}
}

func TestTotalsSurviveLettingPromptsGo(t *testing.T) {
	for seed := range uint64(15) {
		log := open(t, nil, true, randomLines(rand.New(rand.NewPCG(seed, 7))))
		_, whole := explainWith(t, explain.New(explain.Options{}), log)
		byLine, small := explainWith(t, explain.New(explain.Options{}).WithoutRoom(), log)
		assert.Equal(t, whole.Spend, small.Spend, "seed %d", seed)
		for n, e := range byLine {
			for _, r := range e.causes {
				e.unread -= r.Tokens
			}
			require.Zero(t, e.unread, "seed %d, line %d", seed, n)
		}
	}
}
