package explain_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
)

func usage(input, cached int) object {
	return object{"input_tokens": input, "input_tokens_details": object{"cached_tokens": cached}, "output_tokens": 10}
}

// counts returns a usage-only row on a model with a grid of 128 tokens.
func counts(at time.Duration, conversation string, input, cached int) line {
	return line{at: at, conversation: conversation, more: object{"model": "gpt-5.4", "usage": usage(input, cached)}}
}

var nothingShared = plan.Text{"shared_prefix": "0"}

func causesOf(e explained) (all []string) {
	for _, r := range e.causes {
		text := fmt.Sprint(r.Cause, " ", r.Tokens)
		if r.Change != "" {
			text += " (" + string(r.Change) + ")"
		}
		all = append(all, text)
	}
	return all
}

func TestTheBillDecidesWhatMissed(t *testing.T) {
	const first, grown = 12800, 14080 // 100 and 110 steps
	tests := []struct {
		name   string
		gap    time.Duration
		input  int
		cached int
		more   object
		want   []string
	}{
		{"a hit as expected", time.Minute, grown, first, nil, []string{"first_seen 1280"}},
		{"a miss as expected", time.Hour, grown, 0, nil, []string{"expired 12800", "first_seen 1280"}},
		{"an expected miss that hit", time.Hour, grown, first, nil, []string{"first_seen 1280"}},
		{"an expected miss that hit, on a grid", time.Hour, grown, first - 256, nil,
			[]string{"provider_miss 256 (a read rounded down)", "first_seen 1280"}},
		{"an expected miss that read a little", time.Hour, grown, 2560, nil, []string{"expired 10240", "first_seen 1280"}},
		{"an expected miss that read all but a step", time.Hour, grown, first - 2048, nil,
			[]string{"provider_miss 2048 (a read rounded down)", "first_seen 1280"}},
		{"more than was ever sent", time.Minute, grown, first + 1024, nil, []string{"first_seen 256"}},
		{"a step short", time.Minute, grown, first - 2048, nil, []string{"provider_miss 2048 (a read rounded down)", "first_seen 1280"}},
		{"more than a step short", time.Minute, grown, first - 2176, nil, []string{"provider_miss 2176", "first_seen 1280"}},
		{"a change of effort in the session", time.Minute, grown, 0, object{"labels": object{"event": "effort"}},
			[]string{"reasoning_effort_changed 12800 (as the log reports)", "first_seen 1280"}},
		{"a compaction", time.Minute, 2560, 0, nil, []string{"context_compacted 2560"}},
		{"a prompt that shrinks a little", time.Minute, first - 1280, 0, nil, []string{"input_changed 11520 (the prompt shrank)"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			then := counts(tt.gap, "c", tt.input, tt.cached)
			maps.Copy(then.more, tt.more)
			byLine, _ := replayed(t, nothingShared, false, []line{counts(0, "c", first, 0), then})
			assert.Equal(t, tt.want, causesOf(byLine[2]))
		})
	}
}

// With the text in the log, the prefix is known to be the same however often it misses.
func TestMissesOfAKnownPrefix(t *testing.T) {
	var lines []line
	for turn := range 10 {
		response := object{"usage": usage(2103+200*turn, 0)}
		if turn == 9 {
			response["prompt_cache_diagnostics"] = object{"type": "cache_miss", "reason": "tools_changed"}
		}
		input := append([]object{preamble}, chatTurns("ann", 0, turn)...)
		lines = append(lines, line{at: time.Duration(turn) * time.Minute, body: body(input...), more: object{"response": response}})
	}
	byLine, report := replayed(t, nil, true, lines)
	assert.Equal(t, []string{"provider_miss 2100", "first_seen 203"}, causesOf(byLine[2]))
	assert.Equal(t, []string{"tools_changed 3700 (as the log reports)", "first_seen 203"}, causesOf(byLine[10]))
	assert.Equal(t, 8, report.Causes["provider_miss"].Requests)
	assert.Zero(t, report.Causes["provider_miss"].Avoidable)
}

// Two routes have the same luck with OpenAI: one request in twenty reads nothing. From the
// 100th conversation on, the support route's prompt changes after 2,560 tokens.
func TestABrokenPrefixIsToldFromOpenAIsOwnMisses(t *testing.T) {
	const conversations, turns, broken = 200, 4, 100
	rng := rand.New(rand.NewPCG(1, 5))
	var lines []line
	var planted, unlucky []int
	for c := range conversations {
		route := []string{"support", "search", "search", "search"}[c%4]
		for turn := range turns {
			input, cached := 12800+1280*turn, 0
			switch {
			case turn == 0:
			case route == "support" && c >= broken:
				cached, planted = 2560, append(planted, len(lines)+1)
			case rng.IntN(20) == 0:
				unlucky = append(unlucky, len(lines)+1)
			default:
				cached = input - 1280
			}
			l := counts(time.Duration(len(lines))*time.Minute, fmt.Sprint("c", c), input, cached)
			l.more["labels"] = object{"route": route}
			lines = append(lines, l)
		}
	}
	log, first := open(t, nothingShared, false, lines), explain.New(explain.Options{})
	_, report := explainWith(t, first, log)
	f := report.Findings[0]
	require.Equal(t, explain.PrefixBroken, f.Cause)
	assert.Equal(t, len(planted), f.Requests)
	assert.Equal(t, start.Add(lines[planted[0]-1].at), f.Began)
	assert.Equal(t, 2560, f.Breakage.Token)
	assert.Equal(t, []explain.Count{{Name: "route=support", Requests: len(planted)}}, f.Breakage.Labels)
	assert.Equal(t, len(unlucky), report.Causes["provider_miss"].Requests)

	byLine, again := explainWith(t, explain.New(explain.Options{Hindsight: first.Hindsight()}), log)
	assert.Equal(t, report.Causes, again.Causes)
	for cause, numbers := range map[explain.Cause][]int{explain.PrefixBroken: planted, explain.ProviderMiss: unlucky} {
		for _, n := range numbers {
			assert.Equal(t, cause, byLine[n].causes[0].Cause, "line %d", n)
		}
	}
}

// withRandomUsage logs counts that have nothing to do with the model's.
func withRandomUsage(rng *rand.Rand, lines []line) []line {
	for i := range lines {
		if input := 1000 + rng.IntN(8000); rng.IntN(4) > 0 {
			lines[i].more = object{"response": object{"usage": usage(input, pick(rng, 0, rng.IntN(input), input-100))}}
		}
	}
	return lines
}

func TestEveryOpenConversationIsRemembered(t *testing.T) {
	const conversations = 70_000
	const row = `{"timestamp":%d,"conversation":"%d","model":"gpt-5.4","usage":{"input_tokens":%d}}` + "\n"
	var text bytes.Buffer
	for turn := range 2 {
		for c := range conversations {
			fmt.Fprintf(&text, row, start.Add(time.Duration(turn)*time.Hour).Unix(), c, 2560+1280*turn)
		}
	}
	log, err := run.Input{Paths: []string{"-"}, Stdin: &text}.Open(t.Context(), plan.MustParse(nothingShared))
	require.NoError(t, err)
	defer log.Close()
	x := explain.New(explain.Options{})
	_, err = log.Run(t.Context(), run.Variant{Observe: x.Observe})
	require.NoError(t, err)
	assert.Equal(t, conversations*2560, x.Report().Causes["expired"].Tokens)
}

// A window of five turns keeps 700 tokens of the turn before, after a preamble of 2,000. OpenAI
// counts the prompt a little differently from us, and that changes no cause.
func TestACountThatIsOffChangesNoCause(t *testing.T) {
	const preambleEnd, kept = 2000, 700
	tests := []struct {
		name        string
		input, read int // how many more tokens the log has
		want        []string
	}{
		{"the same", 0, 0, []string{"input_changed 700 (history trimmed)", "first_seen 203"}},
		{"one more", 1, 1, []string{"input_changed 700 (history trimmed)", "first_seen 203"}},
		{"five fewer", -5, -5, []string{"input_changed 700 (history trimmed)", "first_seen 203"}},
		{"3% more", 87, 60, []string{"input_changed 700 (history trimmed)", "first_seen 230"}},
		{"more than the miss", kept + 50, kept + 50, []string{"input_changed 700 (history trimmed)", "first_seen 203"}},
		{"only the read", 0, 2, []string{"input_changed 698 (history trimmed)", "first_seen 203"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var lines []line
			for turn := range 6 {
				input := append([]object{preamble}, chatTurns("ann", max(0, turn-4), turn)...)
				lines = append(lines, line{at: time.Duration(turn) * time.Minute, body: body(input...), conversation: "ann"})
			}
			lines[5].more = object{"usage": usage(preambleEnd+kept+203+tt.input, preambleEnd+tt.read)}
			byLine, _ := replayed(t, nil, true, lines)
			assert.Equal(t, tt.want, causesOf(byLine[6]))
		})
	}
}
