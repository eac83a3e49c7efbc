package compare_test

import (
	"fmt"
	"slices"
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
		fmt.Fprintf(&lines, `{"timestamp":%q,"request":{"model":%q,"input":[{"role":"developer","content":%q},`+
			`{"role":"user","content":%q}]},"response":{"usage":{%s}}}`+"\n",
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
	variants, err := compare.ParseTries(log.Plan(), tries, nil)
	require.NoError(t, err)
	r, err := compare.Run(t.Context(), log, variants)
	require.NoError(t, err)
	return r
}

const explicit = "name=explicit,mode=explicit,breakpoints=leading"

var (
	ten = questions{requests: 10, gap: time.Minute}
	// unmarked has implicit mode write no leading block, so that ten reads nothing until it is marked.
	unmarked = plan.Text{"leading_write": "off"}
)

func TestTheCheapestWins(t *testing.T) {
	r := try(t, open(t, unmarked, ten.String()), "name=off,mode=explicit", explicit)
	for i, want := range []float64{
		10 * (2100*write + 3*ordinary + 100*output),
		10 * (2103*ordinary + 100*output),
		2000*write + 9*2000*read + 10*(103*ordinary+100*output),
	} {
		assert.InDelta(t, want, float64(r.Variants[i].Cost.Total), 1e-12)
		assert.InDelta(t, want-0.06256, float64(r.Variants[i].Delta.Cost), 1e-12)
		assert.Equal(t, []string{"baseline", "off", "explicit"}[i], r.Variants[i].Name)
	}
	assert.Equal(t, "explicit", r.Verdict.Winner)
	assert.Equal(t, "explicit is cheapest: it costs $0.0437 (69.9%) less than the baseline's $0.0626, "+
		"with a hit ratio of 85.6% against 0.0%.", r.Verdict.Sentence)
}

func TestVerdicts(t *testing.T) {
	noOutput := questions{requests: 10, gap: time.Minute, usage: func(int) string { return "" }}
	oneOutput := questions{requests: 2, gap: time.Minute, usage: func(i int) string { return []string{``, `"output_tokens":100`}[i] }}
	unknown := ten.String() + `{"timestamp":"2026-12-01T01:00:00Z","request":{"model":"acme-1","input":"Hello"}}` + "\n"
	newest := questions{model: "gpt-6.2-sol", requests: 10, gap: time.Minute}.String()
	chatTools := `{"model":"gpt-5.4","messages":[{"role":"user","content":"Hi"}],"tools":[{"type":"function","function":{"name":"f"}}]}`
	long := `{"model":"gpt-5.4","usage":{"input_tokens":500000,"output_tokens":1}}`
	check := func(name string, settings plan.Text, log any, tries, winner, says string) {
		t.Run(name, func(t *testing.T) {
			v := try(t, open(t, settings, fmt.Sprint(log)), strings.Fields(tries)...).Verdict
			assert.Equal(t, winner, v.Winner)
			assert.Contains(t, v.Sentence, says)
			assert.Equal(t, strings.Contains(says, "is cheapest if"), v.Flips)
		})
	}
	check("the baseline can win", unmarked, ten, "tier=fast", "baseline", "costs $0.0626 (100.0%) more than the baseline's $0.0626")
	check("a tie goes to the baseline", unmarked, ten, "key=shards:1", "baseline", "key=shards:1 costs the same")
	check("an edit that did nothing is no tie", unmarked, ten, "tier=scale", "baseline", "tier=scale changed no request")
	check("an assumption is no choice", unmarked, ten, "rules=ideal", "", "none is named cheapest")
	check("less traffic is no saving", unmarked, ten, "load=0.5x tier=fast", "baseline", "tier=fast costs")
	check("nor is counting less of it", unmarked, ten, "warmup=5m,tier=fast", "", "none is named cheapest")
	check("nor are shorter replies", unmarked, ten, "output_scale=0.5", "", "none is named cheapest")

	// W2 is only assumed from gpt-6.2. Without it, nothing is read unless it is marked.
	const withoutW2 = " if implicit mode does not write the leading developer block."
	check("a marker that W2 makes needless", nil, newest, "breakpoints=leading", "baseline", "; breakpoints=leading is cheapest"+withoutW2)
	check("a saving that W2 shrinks", nil, newest, explicit, "explicit", "; it saves $0.0437 of $0.0626"+withoutW2)
	check("a saving that holds", nil, ten, "tier=flex", "tier=flex", "(50.0%) less than the baseline's $0.0194.")

	day, almostADay := questions{requests: 25, gap: time.Hour}, questions{requests: 2, gap: 24*time.Hour - time.Second}
	check("12h on a second under a day", unmarked, almostADay, "ttl=12h", "", "too short for a 12h")
	check("12h on a day", unmarked, day, "breakpoints=leading@12h", "breakpoints=leading@12h", "is cheapest")
	check("a winner beside one that is not ranked", unmarked, ten, "ttl=12h "+explicit, "explicit", "the cheapest that this log can judge")

	check("unlogged output that gets cheaper too", unmarked, noOutput, "tier=flex", "tier=flex", "before unlogged output")
	// With a marker, gpt-5.6-terra reads the prefix, and its output costs more.
	check("unlogged output that costs more", unmarked, noOutput, "model=gpt-5.6-terra,breakpoints=leading", "", "was not logged")
	check("unlogged output of another length", unmarked, oneOutput, "model=gpt-6-luna,output_scale=2", "", "1 request was not logged")
	check("more cost by serving more", unmarked, unknown, "model=gpt-6.1-sol", "", "it pays for 1 request that the baseline does not")

	const refused = "is not ranked, because requests that the baseline pays for would be rejected"
	check("a tier that the model refuses", nil, newest, "tier=flex", "", refused)
	check("tools that the model refuses on Chat", nil, chatTools, "model=gpt-6.1-sol", "", refused)
	check("a prompt over the context window", nil, long, "model=gpt-5.4-mini", "", refused)
}

func TestADecisionIsMadeAtTodaysPrices(t *testing.T) {
	// gpt-5.6-sol's ordinary input fell from $5 a million to $4.
	const july = `{"timestamp":"2026-07-15T09:00:00Z","model":"gpt-5.6-sol","usage":{"input_tokens":1000,"output_tokens":0}}`
	r := try(t, open(t, nil, july), "model=gpt-6.1-sol")
	assert.InDelta(t, 0.004, float64(r.Variants[0].Cost.Total), 1e-12)
	assert.InDelta(t, 1000*ordinary-0.004, float64(r.Variants[1].Delta.Cost), 1e-12)
	assert.Regexp(t, `today's prices.* give \$0.00500 for baseline\.$`, r.Notes[0].Text)
	r = try(t, open(t, nil, strings.ReplaceAll(july, "gpt-5.6-sol", "gpt-5.4")), "model=gpt-5.6-sol")
	assert.Regexp(t, `give \$0.00500 for model=gpt-5.6-sol\.$`, r.Notes[0].Text)

	for name, r := range map[string]*compare.Result{
		"the user chose":               try(t, open(t, plan.Text{"latest_prices": "false"}, july), "tier=flex"),
		"the prices are what is tried": try(t, open(t, nil, july), "latest_prices"),
	} {
		assert.InDelta(t, 0.005, float64(r.Variants[0].Cost.Total), 1e-12, name)
		assert.Empty(t, r.Notes, name)
	}
	assert.Empty(t, try(t, open(t, nil, ten.String()), "tier=flex").Notes, "they are the same")
}

func TestWhereSelectsRequestsAsLogged(t *testing.T) {
	other := questions{model: "gpt-6-luna", requests: 3, gap: time.Minute}
	r := try(t, open(t, plan.Text{"where": "model=gpt-6.1-sol"}, questions{requests: 1}.String()+other.String()), "model=gpt-5.6-terra")
	// gpt-5.6-terra has the same input and write prices, and output at $12.
	assert.Equal(t, 1, r.Variants[1].Requests.Replayed)
	assert.InDelta(t, 2100*write+3*ordinary+100*12e-6, float64(r.Variants[1].Cost.Total), 1e-12)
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
		fmt.Fprintf(&lines, `{"timestamp":%q,"model":"gpt-6.1-sol","conversation":"c%d",`+
			`"usage":{"input_tokens":%d,"output_tokens":0}}`+"\n",
			start.Add(at).Format(time.RFC3339), conversation, tokens)
	}
	settings := plan.Text{"shared_prefix": "2000", "leading_write": "on"}
	v := try(t, open(t, settings, lines.String()), "key=conversation").Verdict
	assert.Equal(t, "baseline", v.Winner)
	assert.True(t, v.Flips)
	assert.Contains(t, v.Sentence, "key=conversation is cheapest if busy traffic overflows blind to the cache")
	require.Len(t, v.Alternatives, 1)
	assert.InDelta(t, 20*(12_100*write+12_000*read), float64(v.Alternatives[0].Costs["key=conversation"]), 1e-3)

	settings["routing"] = "affinity"
	assert.Empty(t, try(t, open(t, settings, lines.String()), "key=conversation").Verdict.Alternatives, "the user chose the router")
}

// A turn is a request of one usage-only conversation, some minutes after the start.
type turn struct{ minute, input, cached int }

func conversation(turns ...turn) string {
	var lines strings.Builder
	for _, t := range turns {
		fmt.Fprintf(&lines, `{"timestamp":%q,"model":"gpt-6.1-sol","conversation":"c","usage":{"input_tokens":%d,"output_tokens":0,`+
			`"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}}}`+"\n",
			start.Add(time.Duration(t.minute)*time.Minute).Format(time.RFC3339), t.input, t.cached, t.input-t.cached)
	}
	return lines.String()
}

// daily is two days on which a prompt of 10,000 tokens is sent five times in a row, and then
// after each of two hours. Of the four hits that the model expects a day, some did not happen.
func daily(misses int) string {
	var turns []turn
	for _, day := range []int{0, 24 * 60} {
		for i, minute := range []int{0, 1, 2, 3, 4, 60, 120} {
			turns = append(turns, turn{day + minute, 10_000, 0})
			if misses < i && i <= 4 {
				turns[len(turns)-1].cached = 10_000
			}
		}
	}
	return conversation(turns...)
}

func TestEveryVariantHasTheBaselinesLuck(t *testing.T) {
	r := try(t, open(t, nil, daily(1)), "tier=flex")
	bill := 2 * 10_000 * (4*write + 3*read)
	assert.InDelta(t, bill, float64(r.Variants[0].Cost.Total), 1e-12)
	assert.InDelta(t, bill/2, float64(r.Variants[1].Cost.Total), 1e-12)
	assert.Zero(t, r.Verdict.Margin, "a price gains no hit")

	// A miss rate, as a calibration's file has, adds nothing to the misses of a bill.
	heavier := func(settings plan.Text) summary.Figures {
		return try(t, open(t, settings, daily(1)), "load=5x").Variants[1].Figures
	}
	assert.Equal(t, heavier(nil), heavier(plan.Text{"per_model": "gpt-6.1-sol:miss_rate=50%"}))
}

func TestTheBlindForecastsErrorWithholdsNoVerdict(t *testing.T) {
	// The blind forecast is off by 6 × 10,000 × (write − read), or $0.144 of $0.302.
	// gpt-6.1-sol has gpt-6-sol's prices but for reads, at half, which saves $0.002.
	log := strings.ReplaceAll(daily(3), "gpt-6.1-sol", "gpt-6-sol")
	r := try(t, open(t, nil, log), "model=gpt-6.1-sol")
	assert.InDelta(t, -0.002, float64(r.Variants[1].Delta.Cost), 1e-12)
	assert.Equal(t, "model=gpt-6.1-sol", r.Verdict.Winner)
}

func TestGainedHitsMayFailAsOftenAsOthers(t *testing.T) {
	// A day's two expiries become hits, for a fee of $2.50 a million on the first write.
	const gained = 4 * 10_000 * (write - read)
	v := try(t, open(t, nil, daily(0)), "ttl=12h").Verdict
	assert.Equal(t, "ttl=12h", v.Winner)
	assert.Zero(t, v.Margin)

	// An unexplained miss pays the fee too, which leaves $0.096 − $0.1.
	r := try(t, open(t, nil, daily(1)), "ttl=12h", "keep_alive=25m")
	assert.InDelta(t, 4*10_000*write-gained, float64(r.Variants[1].Delta.Cost), 1e-9)
	// A quarter of the expected hits failed, so a quarter of those gained may.
	assert.Equal(t, "keep_alive=25m", r.Verdict.Winner)
	assert.InEpsilon(t, gained/4, float64(r.Verdict.Margin), 0.01)

	// Some forty touches cost $0.04, which leaves less than three quarters of the gain.
	v = try(t, open(t, nil, daily(3)), "keep_alive=10m").Verdict
	assert.Empty(t, v.Winner)
	assert.Contains(t, v.Sentence, "if its new hits failed as often as those that the model expects on this log (75.0% of tokens)")
}

func TestAMigrationGivesBothEndsOfUnexplainedMisses(t *testing.T) {
	// gpt-5.6-terra writes at the same price, and reads at $0.20.
	v := try(t, open(t, nil, daily(2)), "model=gpt-5.6-terra").Verdict
	assert.Equal(t, "baseline", v.Winner)
	assert.Contains(t, v.Sentence, "; model=gpt-5.6-terra is cheapest if the misses and hits that the rules do not explain")
	require.Len(t, v.Alternatives, 1)
	assert.InDelta(t, 2*10_000*(5*write+2*read), float64(v.Alternatives[0].Costs["baseline"]), 1e-12)
	assert.InDelta(t, 2*10_000*(3*write+4*0.2e-6), float64(v.Alternatives[0].Costs["model=gpt-5.6-terra"]), 1e-12)

	assert.Empty(t, try(t, open(t, nil, daily(0)), "model=gpt-5.6-terra").Verdict.Alternatives, "nothing is unexplained")
}

func TestLessContextWinsWithAWarning(t *testing.T) {
	var turns []turn
	for i := range 50 {
		turns = append(turns, turn{i, 5000 * (i + 1), 5000 * i})
	}
	log := open(t, nil, conversation(turns...))
	assert.Regexp(t, `^compact_at=150k is cheapest.* the effect on answers is unknown: [\d.]+% more work`,
		try(t, log, "compact_at=150k").Verdict.Sentence)
	assert.NotContains(t, try(t, log, "compact_at=150k", "tier=flex").Verdict.Sentence, "answers")
}

func TestAVariantIsNotNamedByAPattern(t *testing.T) {
	input := run.Input{Paths: []string{"-"}, Stdin: strings.NewReader(ten.String()), KeepText: true}
	log, err := input.Open(t.Context(), plan.Default())
	require.NoError(t, err)
	defer log.Close()
	r := try(t, log, "tier=fast", `move_to_end=y\w+,tier=flex`, "mode=explicit,breakpoints=leading", `name=moved,move_to_end=y\w+`)
	var labels []string
	for _, v := range r.Variants {
		labels = append(labels, v.Label)
	}
	assert.Equal(t, []string{"baseline", "tier=fast", "variant 2", "variant 3", "moved"}, labels)
	assert.Regexp(t, "^variant 2 is cheapest", r.Verdict.Sentence)
	assert.Equal(t, `move_to_end=y\w+,tier=flex`, r.Verdict.Winner)
}

func TestARivalWithCheaperUnloggedOutputIsNamed(t *testing.T) {
	log := open(t, unmarked, questions{requests: 10, gap: time.Minute, usage: func(int) string { return "" }}.String())
	v := try(t, log, explicit, "tier=flex").Verdict
	assert.Equal(t, "explicit", v.Winner)
	require.Len(t, v.Caveats, 1)
	assert.Equal(t, "tier=flex pays less than explicit for the output that was not logged, so it may be cheaper in all.", v.Caveats[0].Text)
}

func TestLostRequestsAreNoSaving(t *testing.T) {
	summed := func(replayed int, skipped ...summary.Skipped) *summary.Summary {
		return &summary.Summary{Skipped: skipped, Routes: []summary.Route{{Served: replayed}}}
	}
	const lostTwo = "requests that the baseline pays for would be rejected (refused)"
	unknown := summary.Skipped{Outcome: "left_out", Reason: "unknown model", Requests: 2}
	refused := summary.Skipped{Outcome: "rejected", Reason: "refused", Requests: 2}
	assert.Empty(t, compare.UnrankedReason(summed(8, unknown), summed(8, unknown)))
	assert.Equal(t, lostTwo, compare.UnrankedReason(summed(10), summed(8, refused)))
	assert.Equal(t, lostTwo, compare.UnrankedReason(summed(8, unknown), summed(8, refused)), "those gained hide none")
	assert.Equal(t, "it lacks 2 requests that the baseline pays for", compare.UnrankedReason(summed(10), summed(8)))
}

func TestMissingTurnsAllowNoVerdictOnTiming(t *testing.T) {
	for setting, judged := range map[string]bool{
		"ttl": false, "retention": false, "keep_alive": false, "key": false, "prewarm": false, "tier": true, "mode": true,
	} {
		variant := &summary.Summary{Edits: []summary.Effect{{Setting: setting, Changed: 1}}}
		assert.Equal(t, judged, compare.UnrankedReason(&summary.Summary{MissingTurns: true}, variant) == "", setting)
		assert.Empty(t, compare.UnrankedReason(&summary.Summary{}, variant))
	}
}

func TestSweeps(t *testing.T) {
	variants, err := compare.ParseTries(plan.Default(), nil, []string{"key=none, shards:1,2,4"})
	require.NoError(t, err)
	var names []string
	for _, v := range variants {
		names = append(names, v.Name)
		assert.Equal(t, v.Name, v.Change.String())
	}
	assert.Equal(t, []string{"key=none", "key=shards:1", "key=shards:2", "key=shards:4"}, names)
	for text, want := range map[string]string{"load": "a value is missing", "load=1x,,2x": "is missing", "loads=1x": "did you mean load?"} {
		_, err := compare.ParseTries(plan.Default(), nil, []string{text})
		assert.ErrorContains(t, err, want)
	}

	log := open(t, unmarked, ten.String())
	assert.Equal(t, "key", try(t, log, "tier=flex,key=shards:1", "key=shards:2,tier=flex").Sweep)
	assert.Empty(t, try(t, log, "tier=flex,key=shards:1", "tier=fast,key=shards:2").Sweep)
	assert.Empty(t, try(t, log, "tier=flex,key=shards:1", "tier=flex").Sweep)
	assert.Empty(t, try(t, log, "key=shards:1").Sweep)
}

func TestVariantsAreFewAndHaveNamesOfTheirOwn(t *testing.T) {
	for want, tries := range map[string][]string{
		`two variants are named "a"`:        {"name=a,ttl=12h", "name=a,key=none"},
		`two variants are named "baseline"`: {"name=baseline,ttl=12h"},
		"want at most 100":                  slices.Repeat([]string{"ttl=12h"}, 101),
	} {
		_, err := compare.ParseTries(plan.Default(), tries, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestSendingLessNeedsNoNewHits(t *testing.T) {
	var lines strings.Builder
	for turn := range 40 {
		fmt.Fprintf(&lines, `{"timestamp":%d,"conversation":"a","model":"gpt-6.1-sol",`+
			`"usage":{"input_tokens":%d,"output_tokens":10,"input_tokens_details":{"cached_tokens":0}}}`+"\n", start.Unix()+int64(10*turn), 5000+2000*turn)
	}
	r := try(t, open(t, nil, lines.String()), "compact_at=20k")
	assert.Equal(t, "compact_at=20k", r.Verdict.Winner, r.Verdict.Sentence)
}
