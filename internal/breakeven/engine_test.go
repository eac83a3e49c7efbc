package breakeven

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

// A script is a log whose requests are one prefix and nothing else.
type script struct {
	model  string
	tokens int
	lines  strings.Builder
}

// framing is the tokens of a request with one developer message, beside its
// text, and tail those of them that follow the message.
const framing, tail = 6, 3

func (s *script) send(at time.Duration, options string) {
	fmt.Fprintf(&s.lines, `{"timestamp":%q,"request":{"model":%q,"input":[{"role":"developer","content":%q}]%s}}`+"\n",
		time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC).Add(at).Format(time.RFC3339), s.model,
		strings.Repeat(" word", s.tokens+tail-framing), options)
}

// replay returns what the engine bills for the prefix, without the tail.
func (s *script) replay(t require.TestingT, outer *testing.T, settings plan.Text) float64 {
	log, err := run.Input{Paths: []string{"-"}, Stdin: strings.NewReader(s.lines.String())}.Open(outer.Context(), plan.MustParse(settings))
	require.NoError(t, err)
	defer log.Close()
	summaries, err := log.Run(outer.Context(), run.Variant{})
	require.NoError(t, err)
	f := summaries[0].Figures
	require.Equal(t, f.Requests.Replayed*(s.tokens+tail), f.Tokens.Input)
	return float64(f.Cost.Input - f.Cost.InputWithoutCache*tail/summary.USD(s.tokens+tail))
}

func calculateFor(t require.TestingT, name string, in Input) Result {
	model, _ := catalog.Default().Find(name)
	rates, err := model.Rates(catalog.Quote{At: catalog.Latest})
	require.NoError(t, err)
	r, err := Calculate(model.Cache, rates, in)
	require.NoError(t, err)
	return r
}

func TestEveryPlanCostsWhatTheEngineBills(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		model := rapid.SampledFrom([]string{"gpt-6.1-sol", "gpt-6-sol", "gpt-5.6-terra"}).Draw(t, "model")
		in := Input{
			Tokens: rapid.IntRange(900, 1200).Draw(t, "tokens"),
			Uses:   rapid.IntRange(1, 8).Draw(t, "uses"),
			Gap:    rapid.SampledFrom([]time.Duration{1, 25, 30, 31, 50, 51, 240, 360, 361, 720, 721}).Draw(t, "minutes") * time.Minute,
		}
		plan := rapid.SampledFrom(calculateFor(t, model, in).Plans).Draw(t, "plan")
		s, options := script{model: model, tokens: max(in.Tokens, 1024)}, ""
		switch plan.Name {
		case NoCache:
			s.tokens, options = in.Tokens, `,"prompt_cache_options":{"mode":"explicit"}`
		case Long:
			options = `,"prompt_cache_options":{"ttl":"12h"}`
		}
		for i := range in.Uses {
			now := time.Duration(i) * in.Gap
			for at := now - in.Gap + 25*time.Minute; plan.Name == KeepAlive && i > 0 && at < now; at += 25 * time.Minute {
				s.send(at, `,"prompt_cache_options":{"prewarm":true}`)
			}
			s.send(now, options)
		}
		assert.InDelta(t, s.replay(t, outer, nil), plan.CostUSD, 1e-12)
	})
}

func TestAPrewarmCostsWhatTheEngineBills(t *testing.T) {
	for _, burst := range []int{1, 2, 14, 15, 40} {
		cold, warm := script{model: "gpt-6.1-sol", tokens: 2000}, script{model: "gpt-6.1-sol", tokens: 2000}
		warm.send(0, `,"prompt_cache_options":{"prewarm":true}`)
		for range burst {
			cold.send(time.Second, "")
			warm.send(time.Second, "")
		}
		p := calculateFor(t, "gpt-6.1-sol", Input{Tokens: 2000, Uses: 1, Gap: time.Minute, Burst: burst}).Prewarm
		assert.InDelta(t, cold.replay(t, t, nil), p.WithoutUSD, 1e-12, burst)
		assert.InDelta(t, warm.replay(t, t, nil), p.WithUSD, 1e-12, burst)
		assert.InDelta(t, warm.replay(t, t, plan.Text{"routing": "single"}), p.OneMachineUSD, 1e-12, burst)
	}
}

func TestAnOlderModelCostsWhatTheEngineBills(t *testing.T) {
	for _, model := range []string{"gpt-5.5", "gpt-5.4", "gpt-5-mini"} {
		for _, minutes := range []time.Duration{5, 6, 30, 31} {
			in, s := Input{Tokens: 3741, Uses: 4, Gap: minutes * time.Minute}, script{model: model, tokens: 3741}
			for i := range in.Uses {
				s.send(time.Duration(i)*in.Gap, "")
			}
			assert.InDelta(t, s.replay(t, t, nil), calculateFor(t, model, in).Plans[1].CostUSD, 1e-12, "%s every %s", model, in.Gap)
		}
	}
}

// The ranges of gaps are for endless traffic, so very many uses must bear them
// out: inside at the limit, and outside a second later.
func TestGapRangesAgreeWithCosts(t *testing.T) {
	for _, model := range []string{"gpt-6.1-sol", "gpt-6-sol"} {
		for _, tokens := range []int{600, 2000} {
			plansAt := func(seconds float64) []Plan {
				return calculateFor(t, model, Input{Tokens: tokens, Uses: 1_000_000,
					Gap: time.Duration(seconds * float64(time.Second))}).Plans
			}
			for i, plan := range plansAt(60) {
				for rival, gaps := range []*Gaps{plan.BeatsNoCache, plan.BeatsDefault} {
					if gaps == nil {
						continue
					}
					beats := func(seconds float64) bool { plans := plansAt(seconds); return plans[i].CostUSD < plans[rival].CostUSD }
					where := fmt.Sprint(model, tokens, plan.Name, rival)
					assert.True(t, beats(gaps.OverSeconds+1), where)
					assert.True(t, beats(*gaps.UpToSeconds), where)
					assert.False(t, beats(*gaps.UpToSeconds+1), where)
					assert.False(t, gaps.OverSeconds > 0 && beats(gaps.OverSeconds), where)
				}
			}
		}
	}
}
