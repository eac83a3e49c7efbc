package compare_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

// The prices of gpt-6.1-sol, in dollars a token.
const ordinary, read, write, output = 2e-6, 0.1e-6, 2.5e-6, 10e-6

var start = time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)

// questions is a log of single turns. Each has one developer message that ends at
// 2,000 tokens, its own user message that ends at 2,100, and 3 tokens more.
type questions struct {
	model    string // gpt-6.1-sol if empty
	requests int
	gap      time.Duration
	usage    func(i int) string // by default, 100 tokens of output
}

func (q questions) String() string {
	var lines strings.Builder
	for i := range q.requests {
		model, usage := q.model, `"output_tokens":100`
		if model == "" {
			model = "gpt-6.1-sol"
		}
		if q.usage != nil {
			usage = q.usage(i)
		}
		question := strings.Repeat(" yes", i) + strings.Repeat(" no", 96-i)
		fmt.Fprintf(&lines, `{"timestamp":%q,"request":{"model":%q,"input":[{"role":"developer","content":%q},{"role":"user","content":%q}]},"response":{"usage":{%s}}}`+"\n",
			start.Add(time.Duration(i)*q.gap).Format(time.RFC3339), model, strings.Repeat(" word", 1997), question, usage)
	}
	return lines.String()
}

func open(t *testing.T, s plan.Text, lines string) *run.Log {
	t.Helper()
	log, err := run.Input{Paths: []string{"-"}, Stdin: strings.NewReader(lines)}.Open(t.Context(), plan.MustParse(s))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	return log
}

func try(t *testing.T, log *run.Log, tries ...string) *compare.Result {
	t.Helper()
	var variants []run.Variant
	for _, text := range tries {
		v, err := run.ParseVariant(text)
		require.NoError(t, err)
		variants = append(variants, v)
	}
	r, err := compare.Run(t.Context(), log, variants)
	require.NoError(t, err)
	return r
}

const explicit = "name=explicit,mode=explicit,breakpoints=leading"

var (
	ten = questions{requests: 10, gap: time.Minute}
	// sure settles the only assumption that ten depends on.
	sure = plan.Text{"leading_write": "off"}
)

func TestTheCheapestWins(t *testing.T) {
	r := try(t, open(t, sure, ten.String()), "name=off,mode=explicit", explicit)
	for i, want := range []float64{
		10 * (2100*write + 3*ordinary + 100*output),
		10 * (2103*ordinary + 100*output),
		2000*write + 9*2000*read + 10*(103*ordinary+100*output),
	} {
		assert.InDelta(t, want, float64(r.Variants[i].Cost.Total), 1e-12)
		assert.InDelta(t, want-0.06256, float64(r.Variants[i].Change.Cost), 1e-12)
		assert.Equal(t, []string{"baseline", "off", "explicit"}[i], r.Variants[i].Name)
	}
	assert.Equal(t, compare.Verdict{
		Winner: "explicit", Sentence: "explicit is cheapest: it costs $0.0437 less than the baseline (69.9%), with a hit ratio of 85.6% against 0.0%.",
	}, r.Verdict)
}

func TestVerdicts(t *testing.T) {
	noOutput := questions{requests: 10, gap: time.Minute, usage: func(int) string { return "" }}
	oneOutput := questions{requests: 2, gap: time.Minute, usage: func(i int) string { return []string{``, `"output_tokens":100`}[i] }}
	const unknown = `{"timestamp":"2026-12-01T01:00:00Z","request":{"model":"acme-1","input":"Hello"}}` + "\n"
	for _, tt := range []struct {
		name     string
		settings plan.Text
		log      string
		tries    []string
		winner   string
		says     string
		flips    bool
	}{
		{"the baseline can win", sure, ten.String(), []string{"tier=fast"}, "baseline", "tier=fast costs $0.0626 more than the baseline (100.0%)", false},
		{"a tie goes to the baseline", sure, ten.String(), []string{"key=shards:1"}, "baseline", "key=shards:1 costs the same", false},
		{"an edit that did nothing is no tie", sure, ten.String(), []string{"tier=scale"}, "baseline", "tier=scale changed no request", false},
		{"an assumption is no choice", sure, ten.String(), []string{"rules=ideal"}, "", "none is named cheapest", false},
		{"less traffic is no saving", sure, ten.String(), []string{"load=0.5x", "tier=fast"}, "baseline", "tier=fast costs", false},
		{"nor is counting less of it", sure, ten.String(), []string{"warmup=5m,tier=fast"}, "", "none is named cheapest", false},

		// gpt-5.6-terra has the input and write prices of gpt-6.1-sol, and dearer reads and output.
		{"a migration that rests on W2", nil, ten.String(), []string{"model=gpt-5.6-terra"}, "model=gpt-5.6-terra",
			"; the verdict flips to the baseline if implicit mode also writes the leading developer block.", true},
		{"a marker that W2 would place", nil, ten.String(), []string{"breakpoints=leading"}, "breakpoints=leading", "; the saving vanishes if implicit mode also writes", false},
		// Under W2, explicit mode still saves the write fee on ten questions of 100 tokens.
		{"a saving that W2 would shrink", nil, ten.String(), []string{explicit}, "explicit", "; the saving falls to $0.000500 if implicit mode", false},
		{"a saving that holds", nil, questions{requests: 1}.String(), []string{"tier=flex"}, "tier=flex", "less than the baseline (50.0%).", false},

		{"12h on a second under a day", sure, questions{requests: 2, gap: 24*time.Hour - time.Second}.String(), []string{"ttl=12h"}, "", "the log is too short for a 12h verdict", false},
		{"12h on a day", sure, questions{requests: 25, gap: time.Hour}.String(), []string{"breakpoints=leading@12h"}, "breakpoints=leading@12h", "is cheapest", false},
		{"a winner beside one that is not ranked", sure, ten.String(), []string{"ttl=12h", explicit}, "explicit", "the cheapest that this log can judge", false},

		{"unlogged output that gets cheaper too", sure, noOutput.String(), []string{"tier=flex"}, "tier=flex", "(50.0%, unlogged output aside)", false},
		{"unlogged output that gets dearer", nil, noOutput.String(), []string{"model=gpt-5.6-terra"}, "", "the output of 10 requests was not logged", false},
		{"unlogged output of another length", sure, oneOutput.String(), []string{"model=gpt-6-luna,output_scale=2"}, "", "the output of 1 request was not logged", false},

		{"dearer by serving more", sure, ten.String() + unknown, []string{"model=gpt-6.1-sol"}, "", "it pays for 1 request that the baseline does not", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			v := try(t, open(t, tt.settings, tt.log), tt.tries...).Verdict
			assert.Equal(t, tt.winner, v.Winner)
			assert.Contains(t, v.Sentence, tt.says)
			assert.Equal(t, tt.flips, v.Flips)
		})
	}
}

func TestTheVerdictFlipsUnderTheOtherRouter(t *testing.T) {
	// Twenty conversations share 2,000 tokens and add 10,000 of their own. They
	// take their second turns in reverse, so that a blind router parts five from
	// their caches at each end, unless each has a key.
	var lines strings.Builder
	for i := range 40 {
		at, conversation, tokens := time.Duration(i)*time.Second, i, 12_000
		if i >= 20 {
			at, conversation, tokens = at+2*time.Minute, 39-i, 12_100
		}
		fmt.Fprintf(&lines, `{"timestamp":%q,"model":"gpt-6.1-sol","conversation":"c%d","usage":{"input_tokens":%d,"output_tokens":0}}`+"\n",
			start.Add(at).Format(time.RFC3339), conversation, tokens)
	}
	settings := plan.Text{"shared_prefix": "2000", "leading_write": "on"}
	v := try(t, open(t, settings, lines.String()), "key=conversation").Verdict
	assert.Equal(t, "baseline", v.Winner)
	assert.True(t, v.Flips)
	assert.Contains(t, v.Sentence, "the verdict flips to key=conversation if busy traffic overflows blind to the cache")
	require.Len(t, v.Readings, 1)
	assert.InDelta(t, 20*(12_100*write+12_000*read), float64(v.Readings[0].Costs["key=conversation"]), 1e-3)

	settings["routing"] = "affinity"
	assert.Empty(t, try(t, open(t, settings, lines.String()), "key=conversation").Verdict.Readings, "the user chose the router")
}

func TestASavingInsideTheBaselinesErrorNamesNoWinner(t *testing.T) {
	// The forecast has no hits. Each logged hit is 2,000 tokens read and not written.
	withHits := func(hits int) string {
		return questions{requests: 10, gap: time.Minute, usage: func(i int) string {
			cached := 0
			if i >= 10-hits {
				cached = 2000
			}
			return fmt.Sprintf(`"input_tokens":2103,"output_tokens":100,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}`, cached, 2100-cached)
		}}.String()
	}
	// Turning caching off saves the write fee on 21,000 tokens: $0.0105.
	for hits, winner := range []string{"mode=explicit", "mode=explicit", "mode=explicit", ""} {
		v := try(t, open(t, sure, withHits(hits)), "mode=explicit").Verdict
		assert.InDelta(t, float64(hits)*2000*(write-read), float64(v.Margin), 1e-12)
		assert.Equal(t, winner, v.Winner, hits)
	}
	assert.Equal(t, "No winner: mode=explicit costs $0.0105 less than the baseline (16.8%), but the baseline's own error against logged usage is $0.0144.",
		try(t, open(t, sure, withHits(3)), "mode=explicit").Verdict.Sentence)

	// The two differ by the write fee on 1,000 tokens, which is less than one hit.
	v := try(t, open(t, sure, withHits(1)), "breakpoints=leading", explicit).Verdict
	assert.Equal(t, "explicit", v.Winner)
	assert.Equal(t, []string{"breakpoints=leading is too close to call against explicit: they differ by less than the baseline's error."}, v.Caveats)
}

func TestTheMarginIsScaledToRequestsWithNoUsage(t *testing.T) {
	s := new(summary.Summary)
	s.Cost.Input, s.Logged.ForecastInputUSD, s.Logged.InputUSD = 100, 10, 11
	assert.InDelta(t, 10, float64(compare.Margin(s)), 1e-12)
}

func TestARivalWithCheaperUnloggedOutputIsNamed(t *testing.T) {
	log := open(t, sure, questions{requests: 10, gap: time.Minute, usage: func(int) string { return "" }}.String())
	v := try(t, log, explicit, "tier=flex").Verdict
	assert.Equal(t, "explicit", v.Winner)
	assert.Equal(t, []string{"tier=flex pays less than explicit for the output that was not logged, so it may be cheaper in all."}, v.Caveats)
}

func TestLostRequestsAreNoSaving(t *testing.T) {
	summed := func(replayed int, skipped ...summary.Skipped) *summary.Summary {
		s := &summary.Summary{Skipped: skipped}
		s.Requests.Replayed = replayed
		return s
	}
	const lostTwo = "it has 2 requests rejected or left out that the baseline pays for"
	unknown, refused := summary.Skipped{Reason: "unknown model", Requests: 2}, summary.Skipped{Reason: "refused", Requests: 2}
	assert.Empty(t, compare.UnrankedReason(summed(8, unknown), summed(8, unknown)))
	assert.Equal(t, lostTwo, compare.UnrankedReason(summed(10), summed(8, refused)))
	assert.Equal(t, lostTwo, compare.UnrankedReason(summed(8, unknown), summed(8, refused)), "those gained hide none")

	warmed := summed(10)
	warmed.Added = []summary.Added{{Kind: "keep_alive", Figures: summary.Figures{Requests: summary.Requests{Replayed: 2}}}}
	assert.Equal(t, lostTwo, compare.UnrankedReason(summed(10), warmed), "nor do those that warm the cache")
}

func TestMissingTurnsAllowNoVerdictOnTiming(t *testing.T) {
	for setting, judged := range map[string]bool{"ttl": false, "retention": false, "keep_alive": false, "key": false, "prewarm": false, "tier": true, "mode": true} {
		variant := &summary.Summary{Edits: []summary.Effect{{Setting: setting, Changed: 1}}}
		assert.Equal(t, judged, compare.UnrankedReason(&summary.Summary{MissingTurns: true}, variant) == "", setting)
		assert.Empty(t, compare.UnrankedReason(&summary.Summary{}, variant))
	}
}

func TestSweeps(t *testing.T) {
	variants, err := compare.ParseSweep("key=none, shards:1,2,4")
	require.NoError(t, err)
	var names []string
	for _, v := range variants {
		names = append(names, v.Name)
		assert.Equal(t, v.Name, v.Settings.String())
	}
	assert.Equal(t, []string{"key=none", "key=shards:1", "key=shards:2", "key=shards:4"}, names)
	for text, want := range map[string]string{"load": "a value is missing", "load=1x,,2x": "a value is missing", "loads=1x": "did you mean load?"} {
		_, err := compare.ParseSweep(text)
		assert.ErrorContains(t, err, want)
	}

	log := open(t, sure, ten.String())
	assert.Equal(t, "key", try(t, log, "tier=flex,key=shards:1", "key=shards:2,tier=flex").Sweep)
	assert.Empty(t, try(t, log, "tier=flex,key=shards:1", "tier=fast,key=shards:2").Sweep)
	assert.Empty(t, try(t, log, "tier=flex,key=shards:1", "tier=flex").Sweep)
	assert.Empty(t, try(t, log, "key=shards:1").Sweep)
}

func TestCheck(t *testing.T) {
	require.NoError(t, compare.Check([]run.Variant{{Name: "a"}, {Name: "b"}}))
	require.ErrorContains(t, compare.Check([]run.Variant{{Name: "a"}, {Name: "a"}}), `two variants are named "a"`)
	require.ErrorContains(t, compare.Check([]run.Variant{{Name: "baseline"}}), `two variants are named "baseline"`)
	require.ErrorContains(t, compare.Check(make([]run.Variant, 101)), "want at most 100")
}
