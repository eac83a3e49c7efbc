package workload_test

import (
	"io"
	"os"
	"regexp"
	"testing"

	"encoding/json/v2"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/workload"
	"github.com/cachecast/cachecast/prompt"
)

var badWorkloads = map[string]string{
	"agnet":                                `w.yaml:1: kind is "agnet"; did you mean agent?`,
	"kind: chat\nturn: 3":                  `w.yaml:2: unknown workload field "turn"; did you mean turns?`,
	"event: []":                            `did you mean events?`,
	"requests: 0":                          `requests is "0"; want a whole number from 1 to 1000000000`,
	"requests:":                            `requests is empty; want a single value`,
	"system: 4":                            `want a whole number from 5 to 1000000, or 0`,
	"user: [1, 2]":                         `user is a list`,
	"user: many":                           `want a whole number from 5 to 1000000, or uniform(LOW,HIGH)`,
	"user: uniform(9,8)":                   `the lower value first`,
	"user: gauss(9,8)":                     `want uniform(LOW,HIGH), lognormal(MEDIAN,SIGMA) or exponential(MEAN)`,
	"user: lognormal(9,NaN)":               `want the sigma from 0 to 5`,
	"{user: uniform(10,20)}":               `in quotes`,
	"think: 30":                            `want a duration such as`,
	"rate: 30":                             `want a rate such as 2/s`,
	"rate: 0/m":                            `want a rate such as 2/s`,
	"gap: 0s":                              `at least 1us`,
	"start: 1970-01-01":                    `from 2001 to 2100`,
	"tier: flux":                           `did you mean flex?`,
	"popularity: zipf":                     `want cycle, uniform or zipf(EXPONENT)`,
	"preamble: assistant:50@":              `no marker on an assistant message`,
	"labels: {route: [a]}":                 `route is a list`,
	"{api: chat, system_as: instructions}": `the chat API has no instructions`,
	"{system: 0, breakpoint: system}":      `breakpoint needs a system prompt`,
	"{delay: 1h, duration: 1h}":            `no request would be made`,
	"events: [{version: 2}]":               `needs either at`,
	"events: [{at: 1h, request: 2}]":       `needs either at`,
	"events: [{at: 1h}]":                   `changes nothing`,
	"events:\n- at: 1h\n  seed: 2":         `w.yaml:3: an event cannot change seed`,
	"events: [{at: 1h, onse: true}]":       `did you mean once?`,
	"events: [{at: 0s, system: 0, timestamp: true}]": `after event 1: timestamp needs`,
	"mix: [{seed: 2}]": `a part of a mix cannot have its own seed`,
	"{system: 1000000, preamble: 'user:1000000,user:1000000,user:1000000,user:5'}": `has 4,000,005 tokens`,
	"mix: []": `a mix needs at least one part`,
}

func TestBadWorkloadsSayWhatWouldWork(t *testing.T) {
	for yaml, want := range badWorkloads {
		assert.ErrorContains(t, strictyaml.Unmarshal("w.yaml", []byte(yaml), new(workload.Spec)), want, yaml)
	}
}

func TestFieldsOverrideTheKindInAnyOrder(t *testing.T) {
	assert.Equal(t, []float64{7}, column(t, "{user: 7, requests: 1, kind: judge}", lastTokens))
}

func TestAnEventAsAFlagMayHoldCommas(t *testing.T) {
	spec := specOf(t, "{requests: 1}")
	unchanged := spec
	require.NoError(t, spec.AddEvent("request=1, user=uniform(7, 7),effort=low,high,labels=step=one"))
	var r prompt.Request
	_, err := spec.Reader().Next(&r)
	require.NoError(t, err)
	assert.Equal(t, []any{7.0, "low", "one"}, []any{lastTokens(&r), r.Options.Effort, r.Label("step")})

	_, err = unchanged.Reader().Next(&r)
	require.NoError(t, err)
	assert.Empty(t, r.Labels, "a copy of the spec has no part in the event")
}

func TestTheManualAndTheSchemaHaveEveryField(t *testing.T) {
	manual, err := os.ReadFile("../../docs/workloads.md")
	require.NoError(t, err)
	schema, err := json.Marshal(workload.JSONSchema())
	require.NoError(t, err)
	for _, field := range workload.Fields() {
		assert.Regexp(t, "(?m)^\\| [^|]*`"+field.Name+"`", string(manual))
		assert.Equal(t, field.Help, gjson.GetBytes(schema, "oneOf.1.properties."+field.Name+".description").Str)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		assert.NotEmpty(t, column(t, string(example[1]), elapsed))
	}
}

func FuzzSpec(f *testing.F) {
	for yaml := range badWorkloads {
		f.Add(yaml)
	}
	f.Add("{kind: agent, arrivals: daily, mix: [{api: chat}, {tools: 2}], events: [{request: 2, once: true, schema: 50}]}")
	f.Fuzz(func(t *testing.T, yaml string) {
		var spec workload.Spec
		if strictyaml.Unmarshal("w.yaml", []byte(yaml), &spec) != nil {
			return
		}
		require.NoError(t, spec.Set("requests", "3"))
		if facts, err := spec.Facts(t.Context()); err == nil {
			require.Positive(t, facts.Requests)
			require.NoError(t, spec.WriteLog(t.Context(), io.Discard))
		}
	})
}
