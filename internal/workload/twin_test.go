package workload_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/internal/workload"
	"github.com/cachecast/cachecast/summary"
)

// changeable has values for each field that an event may set.
var changeable = map[string][]string{
	"arrivals": {"steady", "poisson", "bursty", "daily", "weekly"}, "rate": {"100/m", "3/h"}, "gap": {"100ms", "20m"},
	"burst": {"1", "uniform(1,20)"}, "tier": {"flex", "default"}, "organization": {`a "b"`}, "region": {"eu"},
	"model": {"gpt-6.1-sol", "gpt-6.2-sol", "gpt-5.6", "gpt-5.5", "gpt-5.4", "gpt-5", "gpt-4o", "o3"},
	"mode":  {"unset", "implicit", "explicit"}, "ttl": {"unset", "30m", "12h"}, "prewarm": {"false", "true"},
	"retention": {"unset", "in_memory", "24h"}, "key": {"shared", "customer", "conversation"},
	"effort": {"unset", "low", "low,high"}, "verbosity": {"low", "medium"}, "labels": {"route=a", "é=<b>"},
	"app": {"a", "b"}, "version": {"1", "2"}, "system_as": {"developer", "system", "instructions"},
	// With these, the routing prefix or an older model's boundary falls in the next text's first words.
	"system":     {"0", "247", "248", "249", "1015", "1016", "1142", "1143", "1144", "1400"},
	"breakpoint": {"none", "system", "system@30m", "system@12h"}, "timestamp": {"false", "true"},
	"preamble": {"none", "user:20,developer:1100@", "developer:900@12h,user:5@30m,assistant:7"},
	"tools":    {"0", "1", "3"}, "tool_tokens": {"40", "77", "340"}, "tool_order": {"fixed", "reversed", "shuffled"},
	"schema": {"0", "40", "90"}, "customers": {"1", "3"}, "customer_tokens": {"0", "300"},
	"documents": {"2", "50"}, "retrieved": {"0", "uniform(0,2)"}, "document_tokens": {"uniform(5,600)"},
	"popularity": {"cycle", "uniform", "zipf(2)"}, "turns": {"1", "uniform(1,6)"}, "user": {"5", "lognormal(100,1)"},
	"follow_up": {"message", "extend"}, "answer": {"0", "exponential(40)"}, "reasoning": {"0", "uniform(0,90)"},
	"think": {"0s", "exponential(20m)"}, "calls": {"0", "uniform(0,3)"}, "result": {"uniform(5,400)"},
	"tool_time": {"0s", "1s"}, "first_token": {"0s", "uniform(1ms,1s)"}, "forks": {"0", "50%"},
	"compact_at": {"0", "600"}, "summary": {"5", "200"}, "window": {"1", "2/2"}, "prune": {"1", "1/2"}, "clip": {"5", "60"},
}

// edits are what-ifs that must not tell a Reader from a log.
var edits = []plan.Text{
	nil, nil, {"rules": "ideal"}, {"model": "gpt-5.4"}, {"model": "gpt-6.2-sol", "ttl": "12h"}, {"key": "shards:3"},
	{"mode": "explicit", "breakpoints": "leading@12h+user+tool_results"},
	{"instructions": "developer"}, {"tools": "sorted"}, {"tools": "union"}, {"effort": "updates"}, {"pad": "true"},
	{"move_to_end": `Current time: \S+\n`}, {"prewarm": "true"}, {"keep_alive": "4m/20m"}, {"load": "3x"}, {"sample_rate": "40%"},
	{"history": "append"}, {"window": "2"}, {"prune": "1"}, {"compact_at": "3k"}, {"order": "stable"},
}

func drawSpec(t *rapid.T) workload.Spec {
	names := rapid.SampledFrom(slices.Sorted(maps.Keys(changeable)))
	spec := workload.Spec{}.WithSeed(rapid.Uint64().Draw(t, "seed"))
	// set leaves out what contradicts the fields so far.
	set := func(change func(*workload.Spec) error) {
		changed := spec
		require.NoError(t, change(&changed))
		if _, err := changed.Facts(t.Context()); err == nil {
			spec = changed
		}
	}
	require.NoError(t, spec.Set("requests", "16"))
	require.NoError(t, spec.Set("kind", rapid.SampledFrom(workload.Kinds()).Draw(t, "kind")))
	require.NoError(t, spec.Set("api", rapid.SampledFrom([]string{"responses", "chat"}).Draw(t, "api")))
	for _, name := range append(rapid.SliceOfN(names, 0, 12).Draw(t, "fields"), "model", "system") {
		value := rapid.SampledFrom(changeable[name]).Draw(t, name)
		set(func(s *workload.Spec) error { return s.Set(name, value) })
	}
	for _, name := range rapid.SliceOfN(names, 0, 3).Draw(t, "events") {
		event := fmt.Sprintf("request=%d,once=%t,compact=%t,%s=%s", rapid.IntRange(1, 16).Draw(t, "request"),
			rapid.Bool().Draw(t, "once"), rapid.Bool().Draw(t, "compact"), name, rapid.SampledFrom(changeable[name]).Draw(t, name))
		set(func(s *workload.Spec) error { return s.AddEvent(event) })
	}
	return spec
}

func TestEveryChangeableFieldIsDrawn(t *testing.T) {
	for _, field := range workload.Fields() {
		err := new(workload.Spec).AddEvent("at=0s," + field.Name + "=" + append(changeable[field.Name], "1")[0])
		require.Equal(t, changeable[field.Name] != nil, err == nil, field.Name)
	}
}

func TestReaderAndLogReplayAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := drawSpec(t)
		settings := plan.Text{"by": "conversation,key,organization"}.With(rapid.SampledFrom(edits).Draw(t, "edit"))
		var text bytes.Buffer
		require.NoError(t, spec.WriteLog(t.Context(), &text))
		parsed, err := run.Input{Paths: []string{"-"}, Stdin: &text}.Open(t.Context(), plan.MustParse(settings))
		require.NoError(t, err)
		defer parsed.Close()
		facts, err := spec.Facts(t.Context())
		require.NoError(t, err)
		traffic := run.Traffic{Open: func() run.Reader { return spec.Reader() }, Facts: facts}
		direct, err := traffic.Log(t.Context(), plan.MustParse(settings))
		require.NoError(t, err)

		outcome := func(log *run.Log) (string, *summary.Summary) {
			var lines bytes.Buffer
			write := view.CallsJSONL(&lines)
			summaries, err := log.Run(t.Context(), run.Variant{Observe: func(c *run.Call) error {
				c.Request.Source.File = ""
				fmt.Fprintln(&lines, c.Request.Options, c.Request.Labels, c.Request.FirstToken, c.Request.End, c.Request.Response.Usage)
				return write(c)
			}})
			require.NoError(t, err)
			return lines.String(), summaries[0]
		}
		wantLines, want := outcome(parsed)
		gotLines, got := outcome(direct)
		require.Equal(t, wantLines, gotLines)
		require.Equal(t, want.Figures, got.Figures)
		require.Equal(t, want.Groups, got.Groups)
		require.Equal(t, want.Load, got.Load)
		require.Equal(t, parsed.Facts().Requests, facts.Requests)
		require.Equal(t, parsed.Facts().Last, facts.Last)
		require.Equal(t, parsed.Facts().Reasoning, facts.Reasoning)
	})
}
