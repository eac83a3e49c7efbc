package explain_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
)

// changesOf lists a request's causes that are changes, each with the line that it was compared with.
func changesOf(e explained) (changes []string) {
	for _, r := range e.causes {
		if r.Cause <= explain.InputChanged {
			changes = append(changes, fmt.Sprint(r.Cause, " ", r.ComparedWith.Line))
		}
	}
	return changes
}

func TestEachStrayIsComparedWithWhatItStrayedFrom(t *testing.T) {
	base := body(preamble, question("q"))
	var lines []line
	for i, b := range []object{
		base, with(base, "model", "gpt-6-sol"), with(base, "prompt_cache_key", "k"), with(base, "service_tier", "flex"),
		with(base, "text", object{"verbosity": "low"}),
	} {
		lines = append(lines, line{at: time.Duration(i) * time.Minute, body: b})
	}
	byLine, _ := replayed(t, nil, true, lines)
	for i, want := range []string{"model_changed 1", "prompt_cache_key_changed 1", "service_tier_changed 1", "verbosity_changed 1"} {
		assert.Equal(t, []string{want}, changesOf(byLine[i+2]))
	}
}

func TestACustomerIsComparedWithItself(t *testing.T) {
	var lines []line
	for i := range 12 {
		text := fmt.Sprintf("Ticket %d.%s Sent at 09:%02d.", i, preambleText, i) // neither end stays the same
		lines = append(lines, line{at: time.Duration(i) * time.Minute,
			body: with(body(say("developer", text), question(fmt.Sprint(i))), "prompt_cache_key", fmt.Sprint(i%6))})
	}
	byLine, _ := replayed(t, nil, true, lines)
	for n := 7; n <= 12; n++ {
		assert.Equal(t, []string{fmt.Sprint("input_changed ", n-6)}, changesOf(byLine[n]))
	}
}

// The conversations share two system prompts and some stock phrases, and the log does not name them.
func TestChangesAmongLookAlikeConversations(t *testing.T) {
	type conversation struct {
		input []object
		line  int
	}
	changes := []struct {
		cause string
		apply func(input []object) object
	}{
		{"model_changed", func(in []object) object { return with(body(in...), "model", "gpt-6-sol") }},
		{"prompt_cache_key_changed", func(in []object) object { return with(body(in...), "prompt_cache_key", "k") }},
		{"tools_changed", func(in []object) object {
			return with(body(in...), "tools", []any{tool("find", words("manual", 3000), "")})
		}},
		{"input_changed", func(in []object) object { return body(slices.Delete(in, 1, 3)...) }},
		{"input_changed", func(in []object) object { return body(slices.Replace(in, 2, 3, answer("edited"))...) }},
		{"input_changed", func(in []object) object {
			return body(slices.Replace(in, 0, 1, say("developer", "Ann."+preambleText))...)
		}},
		{"context_compacted", func(in []object) object {
			return body(in[0], object{"type": "compaction", "encrypted_content": fmt.Sprint(in[2])}, in[len(in)-3], in[len(in)-1])
		}},
	}
	for seed := range uint64(12) {
		rng, open := rand.New(rand.NewPCG(seed, 3)), make([]conversation, 12)
		var lines []line
		want := map[int][]string{}
		for n := 1; n <= 150; n++ {
			c := &open[rng.IntN(len(open))]
			own := say("user", words(fmt.Sprint("q", n), 20+rng.IntN(100)))
			if c.input == nil {
				c.input = []object{pick(rng, preamble, say("developer", words("other", 1500))),
					pick(rng, own, say("user", "Hello"), question("stock"))}
			} else {
				c.input = append(c.input, answer(fmt.Sprint(n)), own)
			}
			b := body(slices.Clone(c.input)...)
			if len(c.input) >= 8 {
				change := pick(rng, changes...)
				b, want[n], c.input = change.apply(c.input), []string{fmt.Sprint(change.cause, " ", c.line)}, nil
			}
			lines, c.line = append(lines, line{at: time.Duration(n) * 5 * time.Second, body: b}), n
		}
		byLine, _ := replayed(t, nil, true, lines)
		for n, e := range byLine {
			assert.Equal(t, want[n], changesOf(e), "seed %d, line %d", seed, n)
		}
	}
}

func TestAQuestionAskedAnotherWayIsNew(t *testing.T) {
	turn := []object{preamble, question("q"), answer("a"), question("r")}
	byLine, _ := replayed(t, nil, true, chat([]line{
		{body: body(turn[:2]...)}, {at: time.Minute, body: body(append(turn, answer("b"), question("s"))...)},
		{at: 2 * time.Minute, body: body(preamble, question("q"), answer("a"), question("another"))},
	}))
	assert.Empty(t, changesOf(byLine[3]))
}

func TestTheTrySavesWhatIsAvoidable(t *testing.T) {
	find, edit := tool("find", "Finds a file.", ""), tool("edit", "Edits a file.", "")
	for name, request := range map[string]func(i int, q object) object{
		"a time and an id": func(i int, q object) object {
			return body(say("developer", fmt.Sprintf("At 09:%02d, for %08x-1111-4222-8333-444455556666.%s", i, i*7919, preambleText)), q)
		},
		"a key": func(i int, q object) object { return with(body(preamble, q), "prompt_cache_key", fmt.Sprint(i)) },
		"tool order": func(i int, q object) object {
			tools := []any{find, edit, tool("a", "", ""), tool("b", "", ""), tool("c", "", ""), tool("d", "", ""), tool("e", "", "")}
			rand.New(rand.NewPCG(uint64(i), 4)).Shuffle(len(tools), func(a, b int) { tools[a], tools[b] = tools[b], tools[a] })
			return with(body(preamble, q), "tools", tools)
		},
		"instructions": func(_ int, q object) object {
			return object{"model": "gpt-6.2-sol", "instructions": preambleText, "input": []object{q}}
		},
		"a short prompt": func(_ int, q object) object { return body(say("developer", words("short", 900)), q) },
	} {
		t.Run(name, func(t *testing.T) {
			var lines []line
			for i := range 30 {
				lines = append(lines, line{at: time.Duration(i) * time.Minute, body: request(i, question(fmt.Sprint(i)))})
			}
			log, report := verified(t, withoutW2, lines)
			f := report.Findings[0]
			assert.InEpsilon(t, float64(f.Avoidable), float64(f.Saving), 0.1, f.Try)
			assert.InEpsilon(t, savingOf(t, log, f.Try), float64(f.Saving), 1e-9, f.Try)
		})
	}
}

// Each conversation comes back once, after an hour. A 12h write costs more than the write that it
// saves, since it is paid on the second turn too, and so do touches for four idle hours.
func TestAFixThatLosesMoneyIsNotOffered(t *testing.T) {
	var lines []line
	for i := range 10 {
		first := []object{say("user", words(fmt.Sprint("own", i), 3000))}
		at := time.Duration(i) * 6 * time.Hour
		lines = append(lines, line{at: at, body: body(first...)},
			line{at: at + 5*time.Hour, body: body(append(first, answer("a"), question("r"))...)})
	}
	_, report := verified(t, nil, lines)
	f := report.Findings[0]
	assert.Equal(t, explain.Expired, f.Cause)
	assert.Equal(t, explain.Trial{Tried: true}, f.Trial)
	assert.Nil(t, report.Best())
}

func TestTheSpillRateIsTheOneThatWasSet(t *testing.T) {
	var lines []line
	for i := range 6 {
		lines = append(lines, line{at: time.Duration(i) * time.Second, body: with(body(preamble, question("q")), "model", "gpt-5.4")})
	}
	_, report := replayed(t, plan.Text{"spill_rpm": "4"}, true, lines)
	assert.Equal(t, explain.Spilled, report.Findings[0].Cause)
	assert.Contains(t, report.Findings[0].Fix, "under 4 requests a minute")
}
