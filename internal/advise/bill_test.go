package advise

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/prompt"
)

// billed returns a log's traffic with the counts that an engine with other settings gives it.
func billed(t *testing.T, log *run.Log, hidden plan.Text) *run.Log {
	change, err := log.Plan().ParseChange(hidden)
	require.NoError(t, err)
	var requests []*prompt.Request
	_, err = log.Run(ctx, run.Variant{Change: change, Observe: func(c *run.Call) error {
		r, tokens := c.Request.Clone(), c.Result.Tokens
		usage := &r.Response.Usage
		usage.Input, usage.Cached, usage.Written = prompt.Known(tokens.Input()), prompt.Known(tokens.Read), prompt.Known(tokens.Write30m)
		requests = append(requests, r)
		return nil
	}})
	require.NoError(t, err)
	traffic := run.TrafficOf(requests, store.Facts{Billed: true})
	log, err = traffic.Log(ctx, plan.Default())
	require.NoError(t, err)
	return log
}

func TestASystemPromptThatIsNeverReadGetsAMarker(t *testing.T) {
	log := client{conversations: 40, question: 10}.on(responses).log(t)
	r := advice(t, billed(t, log, plan.Text{"leading_write": "off"}), Options{})
	assert.Zero(t, r.Current.Tokens.Cached)
	assert.Contains(t, fmt.Sprint(settingsOf(r)), "breakpoints=leading")
	assert.Greater(t, r.Advised.HitRatio, 0.9)
}

func TestEntriesThatDieEarlyAreTouchedInTime(t *testing.T) {
	log := generated(t, "requests: 200, rate: 6/h, arrivals: poisson, mode: explicit, breakpoint: system, api: chat, system: 8000", nil)
	r := advice(t, billed(t, log, plan.Text{"per_model": newModel + ":lifetime=10m"}), Options{})
	require.Len(t, r.Changes, 1)
	assert.Regexp(t, `^[5-9]m/.*@shared$`, r.Changes[0].Settings["keep_alive"])
}

func TestABillWithNoReadsIsReported(t *testing.T) {
	for _, model := range []string{"gpt-5.4", newModel} {
		r := advice(t, billed(t, client{turns: 6, model: model}.on(responses).log(t), plan.Text{"miss_rate": "100%"}), Options{})
		assert.Zero(t, r.Advised.Tokens.Cached, "no setup ends misses that the model cannot explain")
		require.NotEmpty(t, r.Unfixed)
		assert.Greater(t, r.Unfixed[0].Cost, r.Current.Cost.Input/2)
	}
}

func TestAnotherModelIsPricedWithAndWithoutTheBillsMisses(t *testing.T) {
	log := client{turns: 8}.on(responses).log(t)
	luna := Options{Models: models("gpt-6-luna")}
	blind, r := advice(t, log, luna), advice(t, billed(t, log, plan.Text{"miss_rate": "20%"}), luna)
	assert.Empty(t, blind.Notes)
	assert.Regexp(t, fmt.Sprintf(`\$%.4f if the bill's unexplained .* and \$%.4f if they do not`, r.Advised.Cost.Total,
		blind.Advised.Cost.Total),
		fmt.Sprint(r.Notes))
}

func TestAModelThatWouldRefuseTheRequestsIsNotAdvised(t *testing.T) {
	r := advice(t, client{turns: 3, tools: 2, model: "gpt-5.5"}.on(chat).log(t), Options{Models: models(newModel)})
	assert.Empty(t, r.Changes)
	assert.Contains(t, fmt.Sprint(r.Notes), "would refuse")
}

func TestManyTenantsAreOneChange(t *testing.T) {
	for _, tenants := range []int{5, 30} {
		r := advice(t, client{conversations: 150, tenants: tenants, gap: 20 * time.Second, question: 1500}.on(responses).log(t), Options{})
		assert.Equal(t, []string{"mode=explicit,breakpoints=leading"}, settingsOf(r))
		assert.Len(t, r.Families, 1)
	}
}

func TestAPatternThatQuotesThePromptIsShownOnlyIfAsked(t *testing.T) {
	log := client{turns: 3, name: true}.on(responses).log(t)
	for _, asked := range []bool{false, true} {
		text, err := json.Marshal(advice(t, log, Options{ShowText: asked}))
		require.NoError(t, err)
		assert.Equal(t, asked, strings.Contains(string(text), "helping"))
	}
}

func TestAFaultThatHidesAnotherWithNoFixIsReported(t *testing.T) {
	// Without its text, as in a redacted trace, the clock cannot be moved, and so sorting the tools saves nothing.
	log := client{turns: 4, clock: true, tools: 6, shuffleTools: true}.on(responses).log(t)
	log, err := run.Input{Paths: log.Files()}.Open(ctx, plan.Default())
	require.NoError(t, err)
	defer log.Close()
	r := advice(t, log, Options{})
	require.NotEmpty(t, r.Unfixed)
	assert.Equal(t, explain.ToolsReordered, r.Unfixed[0].Change)
	assert.Contains(t, r.Unfixed[0].Fix, "another change (text changed)")
}

func TestTheModelIsNeverSentLess(t *testing.T) {
	r := advice(t, client{conversations: 3, turns: 30, result: 3000}.on(responses).log(t), Options{})
	assert.Empty(t, r.Changes)
	var settings []string
	for _, p := range r.LessContext {
		settings = append(settings, p.Setting)
		assert.InDelta(t, float64(r.Current.Cost.Total), float64(p.Cost)*(1+p.BreakEven), 1e-9)
	}
	assert.Equal(t, []string{"compact_at", "prune", "clip"}, slices.Compact(settings))
}

func TestASavingByTheMonth(t *testing.T) {
	r := advice(t, client{conversations: 73, gap: time.Hour}.on(responses).log(t), Options{})
	require.NotNil(t, r.MonthlySaving)
	assert.InDelta(t, 10*float64(r.Current.Cost.Total-r.Advised.Cost.Total), float64(*r.MonthlySaving), 1e-9, "three days")
	assert.Nil(t, advice(t, client{question: 2000}.on(responses).log(t), Options{}).MonthlySaving)
}

func TestApplicationsThatCoverAllTheTrafficLeaveNoEmptyFamily(t *testing.T) {
	r := advice(t, generated(t, "duration: 3h, mix: [{kind: judge, rate: 20/h}, {kind: chat, rate: 8/h, timestamp: true}]", nil), Options{})
	assert.Len(t, r.Families, 2)
}

func TestWhatAnApplicationCouldFollow(t *testing.T) {
	practical := func(log *run.Log, s setup) bool {
		trials, err := run.NewTrials(log, func(c plan.Change) *bill { return newBill(new(schedule), c) }).Run(ctx, plan.Edits(s...))
		require.NoError(t, err)
		return (&trial{s, trials[0].Observer}).practical()
	}
	windowed := client{conversations: 2, turns: 20, window: 6}.on(responses).log(t)
	assert.True(t, practical(windowed, setup{}.With(edit.Window(6, 4))))
	assert.False(t, practical(windowed, setup{}.With(edit.Window(5, 4))), "it sometimes sends a turn less")
	assert.True(t, practical(windowed, marking(nil, shared)))
	assert.False(t, practical(windowed, marking(nil, edit.Rule{At: edit.AtTokens, N: 10})), "it splits off a few words")

	// Of 15 tenants in 20 conversations, only the first five come back.
	assert.False(t, practical(client{conversations: 20, tenants: 15}.on(responses).log(t), marking(nil, shared)))
}
