package advise

import (
	"context"
	"encoding/json/v2"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/workload"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/scenarios"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

var ctx = context.Background()

func specOf(t *testing.T, fields string) (spec workload.Spec) {
	require.NoError(t, strictyaml.Unmarshal("workload", []byte("{"+fields+"}"), &spec))
	return spec
}

// generated opens a workload's log, as the command would.
func generated(t *testing.T, fields string, settings plan.Text) *run.Log {
	path := filepath.Join(t.TempDir(), "log.jsonl")
	file, err := os.Create(path)
	require.NoError(t, err)
	require.NoError(t, specOf(t, fields).WriteLog(ctx, file))
	require.NoError(t, file.Close())
	return open(t, settings, path)
}

func open(t *testing.T, settings plan.Text, paths ...string) *run.Log {
	log, err := run.Input{Paths: paths, KeepText: true}.Open(ctx, plan.MustParse(settings))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	return log
}

// advice runs the advisor, and checks what must hold of every result.
func advice(t *testing.T, log *run.Log, o Options) *Result {
	r, err := Run(ctx, log, o)
	require.NoError(t, err)
	assert.LessOrEqual(t, r.Floor, r.Advised.Cost.Input)
	assert.LessOrEqual(t, r.LoggedFloor, r.Current.Cost.Input)
	assert.LessOrEqual(t, r.Advised.Cost.Input, r.Current.Cost.Input)
	var saved summary.USD
	for _, c := range r.Changes {
		assert.Positive(t, c.Saving)
		assert.NotEmpty(t, c.Steps)
		saved += c.Saving
	}
	assert.InDelta(t, float64(r.Current.Cost.Total-r.Advised.Cost.Total), float64(saved), 1e-9)
	_, err = json.Marshal(r) // which checks each step's JSON
	require.NoError(t, err)
	return r
}

func models(name string) []*catalog.Model {
	m, _ := catalog.Default().Find(name)
	return []*catalog.Model{m}
}

func settingsOf(r *Result) (all []string) {
	for _, c := range r.Changes {
		all = append(all, c.Settings.String())
	}
	return all
}

func TestAdvice(t *testing.T) {
	const marked = "mode=explicit,breakpoints=leading"
	const chat = "conversations: 20, turns: 4, gap: 67s"
	tests := []struct {
		name, workload string
		options        Options
		want           []string
	}{
		{"a changing question needs a marker", "requests: 60", Options{}, []string{marked}},
		{"nothing to gain", "requests: 60, mode: explicit, breakpoint: system", Options{}, nil},
		{"nothing is shared", "requests: 60, system: 0, user: 3000", Options{}, []string{"mode=explicit"}},
		{"hours between requests", "requests: 60, gap: 5h, user: 2000", Options{},
			[]string{"mode=explicit,breakpoints=leading,keep_alive=29m/16h@shared"}},
		{"12h is not needed", "requests: 20, gap: 3d, ttl: 12h, user: 500", Options{}, []string{"mode=explicit"}},
		{"instructions cannot be marked", "requests: 60, system_as: instructions", Options{}, []string{"instructions=developer," + marked}},
		{"a burst", "requests: 120, burst: 30, gap: 2d, mode: explicit, breakpoint: system", Options{}, []string{"prewarm"}},
		{"padding", "requests: 60, system: 900, user: 20, mode: explicit, breakpoint: system", Options{}, []string{"pad"}},
		{"shuffled tools", chat + ", tools: 8, tool_order: shuffled, breakpoint: system", Options{},
			[]string{"mode=explicit,breakpoints=none", "tools=sorted"}},
		{"a timestamp", chat + ", timestamp: true, model: gpt-5.4", Options{}, []string{`move_to_end=\d{4}-\d\d-\d\d[T ][\d:.+Z-]*[\dZ]`}},
		{"an older model forgets in minutes", "requests: 60, gap: 20m, model: gpt-5.4, retention: in_memory", Options{},
			[]string{"retention=24h"}},
		{"keys stay apart", "requests: 60, key: conversation, mode: explicit, breakpoint: system", Options{}, []string{"breakpoints=none"}},
		{"keys are merged if asked", "requests: 60, key: conversation, mode: explicit, breakpoint: system", Options{MergeKeys: true},
			[]string{"key=none"}},
		{"another model if asked", "requests: 60, model: gpt-5.5", Options{Models: models(newModel)},
			[]string{"model=" + newModel + "," + marked}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, tt.want, settingsOf(advice(t, generated(t, tt.workload, nil), tt.options)))
		})
	}
}

func TestKeysAreSplitWhereAnOlderModelSpills(t *testing.T) {
	r := advice(t, generated(t, "kind: chat, model: gpt-4o, requests: 500, rate: 60/m, key: shared", nil), Options{})
	require.Len(t, r.Changes, 1)
	assert.Contains(t, r.Changes[0].Settings["key"], "shards:", "a key for each conversation could merge today's keys")
}

func TestChatIsOnlyToldOfWhatNeedsResponses(t *testing.T) {
	for option, fields := range map[string]string{
		"12h":     "requests: 40, gap: 3h, system: 1100, model: gpt-5.6, api: ",
		"prewarm": "requests: 60, burst: 10, gap: 2d, api: ",
	} {
		onResponses := advice(t, generated(t, fields+"responses", nil), Options{})
		onChat := advice(t, generated(t, fields+"chat", nil), Options{})
		assert.Contains(t, settingsOf(onResponses)[0], option)
		assert.NotContains(t, strings.Join(settingsOf(onChat), " "), option)
		require.Len(t, onChat.Withheld, 1)
		assert.Equal(t, NeedsResponses, onChat.Withheld[0].Needs)
		assert.InEpsilon(t, float64(onResponses.Advised.Cost.Total), float64(onChat.Advised.Cost.Total-onChat.Withheld[0].Saving), 0.02)
	}
}

func TestKeysThatCostArePricedAndKept(t *testing.T) {
	log := client{turns: 3, ownKeys: true}.on(responses).log(t)
	kept, merged := advice(t, log, Options{}), advice(t, log, Options{MergeKeys: true})
	assert.NotContains(t, strings.Join(settingsOf(kept), " "), "key=")
	require.Len(t, kept.Withheld, 1)
	assert.Equal(t, NeedsMergedKeys, kept.Withheld[0].Needs)
	assert.InEpsilon(t, float64(merged.Advised.Cost.Total), float64(kept.Advised.Cost.Total-kept.Withheld[0].Saving), 0.02)
	assert.Empty(t, merged.Withheld)
}

func TestAWarmingRequestKeepsTheModeAndTheKey(t *testing.T) {
	r := advice(t, generated(t, "requests: 60, gap: 20m, customers: 3, popularity: uniform, key: customer, user: 2000", nil), Options{})
	steps := r.Changes[0].Steps
	last := steps[len(steps)-1]
	assert.JSONEq(t, `{"prompt_cache_options": {"mode": "explicit", "prewarm": true}}`, string(last.JSON))
	assert.Contains(t, last.Do, "for each prompt_cache_key")
}

func TestAFixIsNotMadeOnTopOfNoCaching(t *testing.T) {
	r := advice(t, generated(t, "requests: 60, timestamp: true, user: 500", nil), Options{})
	require.Len(t, r.Changes, 2)
	assert.Equal(t, "Turn caching off here", r.Changes[0].Title)
	assert.True(t, r.Changes[1].Replaces)
	assert.Equal(t, "Move changing text to the end, use explicit mode, mark the system prompt", r.Changes[1].Title)
}

const mixed = `duration: 3h, mix: [
	{kind: judge, rate: 20/h, labels: {route: evals}},
	{kind: chat, rate: 8/h, timestamp: true, labels: {route: support}},
	{kind: plain, rate: 20/h, system: 0, user: 2000, labels: {route: summaries}},
	{kind: plain, rate: 20/h, api: chat, mode: explicit, breakpoint: system, labels: {route: done}}]`

func TestFamiliesGetTheirOwnSetupsAndTheScenarioReproducesThem(t *testing.T) {
	log := generated(t, strings.ReplaceAll(mixed, "\t", " "), plan.Text{"write_delay": "1s"})
	r := advice(t, log, Options{})
	byRoute := map[string]string{}
	for _, c := range r.Changes {
		byRoute[r.Families[c.Family-1].Labels["route"]] = c.Title
	}
	assert.Len(t, r.Families, 4)
	assert.Equal(t, map[string]string{
		"evals": "Use explicit mode, mark the system prompt", "summaries": "Turn caching off here",
		"support": "Move changing text to the end",
	}, byRoute)

	path := filepath.Join(t.TempDir(), "advice.yaml")
	text, err := r.Scenario(log.Files()).Marshal(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	s, err := scenarios.Load(path)
	require.NoError(t, err)
	result, err := s.Run(ctx)
	require.NoError(t, err)
	assert.True(t, result.Passed)
	assert.Equal(t, r.Advised.Cost, result.Variants[1].Cost)
}

func TestASampleGivesTheSameAdvice(t *testing.T) {
	for _, fields := range []string{
		"kind: judge, requests: 400",
		// Thinned by request, each customer would seem to come too seldom to cache for.
		"requests: 1200, gap: 5s, customers: 200, key: customer, system: 1100, user: 50",
	} {
		log := generated(t, fields, nil)
		whole, sampled := advice(t, log, Options{}), advice(t, log, Options{sampleWork: 2000})
		assert.Less(t, sampled.Families[0].Searched, 0.5)
		assert.Equal(t, settingsOf(whole), settingsOf(sampled))
	}
}

func TestWhatStopsPayingIsFlagged(t *testing.T) {
	// For the last third, each request is under a key of its own, so a marker only costs.
	const fields = "requests: 90, mode: explicit, events: [{request: 61, key: conversation}]"
	r := advice(t, generated(t, fields, nil), Options{})
	require.Len(t, r.Changes, 1)
	assert.Contains(t, fmt.Sprint(r.Changes[0].Warnings), "more in the last third of the log")
}

func TestWhatFailsBothChecksIsDropped(t *testing.T) {
	f := &family{class: &class{schedule: schedule{seen: 90, held: 30}}}
	f.model = new(catalog.Model)
	today, lucky := &trial{setup{}, &bill{}}, &trial{setup{}.With(edit.Prewarm()), &bill{}}
	for i := range periodCount {
		today.periods[i].Add(100)
		if i > 0 {
			lucky.periods[i].Add(101)
		}
	}
	assert.Same(t, today, f.pick([]*trial{today, lucky}, 0))
	assert.Contains(t, f.notes[0].Text, "Dropped prewarm")
}

func TestASavingUnderAnotherAssumptionHasItsOwnBaseline(t *testing.T) {
	log := client{conversations: 30, question: 2000, model: "gpt-6.2-sol"}.on(responses).log(t)
	r := advice(t, log, Options{})
	require.Len(t, r.Changes, 1)
	require.Len(t, r.Changes[0].Assumptions, 1)
	other := r.Changes[0].Assumptions[0]
	assert.InDelta(t, inputCost(t, log, plan.Text{"leading_write": "off"}), float64(other.Baseline), 1e-9)
	assert.InDelta(t, float64(other.Baseline-r.Advised.Cost.Input), float64(other.Saving), 1e-9, "explicit mode does not depend on it")
}

func TestRecordedTraces(t *testing.T) {
	for name, settings := range map[string]plan.Text{"codex-usage": nil, "mooncake-conversation": {"model": newModel}} {
		path := "../../../shared/data/traces/" + name + ".jsonl.gz"
		if _, err := os.Stat(path); err != nil || testing.Short() {
			t.Skip("needs the shared data, and a few seconds")
		}
		log, err := run.Input{Paths: []string{path}}.Open(ctx, plan.MustParse(settings))
		require.NoError(t, err)
		r, err := Run(ctx, log, Options{sampleWork: 20_000})
		require.NoError(t, err)
		assert.True(t, r.Floor <= r.Advised.Cost.Input && r.Advised.Cost.Input <= r.Current.Cost.Input)
		assert.NotContains(t, strings.Join(settingsOf(r), " "), "breakpoints", "there are no messages to mark")
		assert.NoError(t, log.Close())
	}
}

// everySetup multiplies out markers and choices, each of which is one of some edits or none.
func everySetup(places []edit.Where, choices ...[]edit.Edit) (changes []plan.Change) {
	setups := []setup{marking(nil)}
	for _, at := range places {
		for _, s := range slices.Clone(setups) {
			setups = append(setups, alsoMarking(s, edit.Rule{At: at}), alsoMarking(s, edit.Rule{At: at, TTL: ttl.Long}))
		}
	}
	for _, choice := range choices {
		for _, s := range slices.Clone(setups) {
			for _, e := range choice {
				setups = append(setups, s.With(e))
			}
		}
	}
	for _, s := range setups {
		changes = append(changes, plan.Edits(s...))
	}
	return changes
}

func TestWithinTwoPercentOfEverySetup(t *testing.T) {
	const minute, hour = time.Minute, time.Hour
	warmings := []edit.Edit{
		edit.Prewarm(), edit.KeepAlive(25*minute, 0, edit.AnyTarget), edit.KeepAlive(29*minute, 12*hour, edit.AnyTarget),
		edit.KeepAlive(29*minute, 2*hour, edit.Conversations),
	}
	changes := everySetup([]edit.Where{edit.AtLeading, edit.AtShared, edit.AtUser}, []edit.Edit{explicit}, []edit.Edit{longTTL}, warmings)
	workloads := []string{
		"requests: 4, gap: 2h",
		"kind: judge, requests: 60, rate: 1/h",
		"kind: chat, conversations: 15, rate: 1/h, think: 'exponential(25m)'",
		"kind: agent, requests: 70, rate: 4/d, calls: 2, turns: 3, model: gpt-5.6",
		"kind: rag, requests: 60, documents: 6, retrieved: 2, rate: 2/h",
		"requests: 70, arrivals: bursty, gap: 2h, customers: 4, customer_tokens: 3000, popularity: uniform, model: gpt-5.6",
		"requests: 60, burst: 6, gap: 9h, preamble: 'user:50,assistant:80,user:2000'",
	}
	seeds := *exhaustiveSeeds
	if testing.Short() {
		workloads = workloads[:3]
	}
	for seed := 1; seed <= seeds; seed++ {
		for _, fields := range workloads {
			fields = fmt.Sprint(fields, ", seed: ", seed)
			t.Run(fields, func(t *testing.T) {
				t.Parallel()
				var requests []*prompt.Request
				require.NoError(t, generated(t, fields, nil).Scan(ctx, func(r *prompt.Request) error {
					requests = append(requests, r.Clone())
					return nil
				}))
				log := logOf(t, nil, requests)
				r := advice(t, log, Options{})
				trials, err := run.NewTrials(log, func(c plan.Change) *bill { return newBill(new(schedule), c) }).Run(ctx, changes...)
				require.NoError(t, err)
				best := r.Current
				for i, one := range trials {
					rules := []edit.Rule{leading}
					if strings.Contains(changes[i].String(), "shared") {
						rules[0] = shared
					}
					if one.Cost.Input < best.Cost.Input && (&trial{marking(nil, rules...), one.Observer}).practical() {
						best, one.Name = one.Summary, changes[i].String()
					}
				}
				t.Logf("%.4f of the best, floor %.2f", r.Advised.Cost.Input/best.Cost.Input, r.LoggedFloor/best.Cost.Input)
				assert.LessOrEqual(t, r.LoggedFloor, best.Cost.Input)
				assert.LessOrEqual(t, r.Advised.Cost.Input, 1.02*best.Cost.Input, "advised %v; the best is %s", settingsOf(r), best.Name)
			})
		}
	}
}

var exhaustiveSeeds = flag.Int("seeds", 1, "of each workload that is searched exhaustively")
