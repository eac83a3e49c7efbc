package scenarios_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/scenarios"
)

func TestFilesOfTheFirstVersionStillPass(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/version1.txtar")
	require.NoError(t, err)
	dir := t.TempDir()
	for _, f := range archive.Files {
		// With 6 tokens of framing, a request has 2,000.
		text := strings.ReplaceAll(string(f.Data), "TEXT", strings.Repeat(" word", 1994))
		require.NoError(t, os.WriteFile(filepath.Join(dir, f.Name), []byte(text), 0o600))
	}
	all, err := scenarios.LoadFolder(dir)
	require.NoError(t, err)
	results, err := scenarios.RunAll(t.Context(), all...)
	require.NoError(t, err)
	require.Len(t, results, 2)
	for _, r := range results {
		assert.True(t, r.Passed, "%+v", r.Checks)
	}
	assert.Equal(t, "first release", results[0].Name)
	assert.Equal(t, "Two requests of 2,000 tokens, an hour apart.", results[0].Description)
	assert.Equal(t, []uint64{7, 9}, results[1].Seeds)
}

const (
	overLogs     = "traffic: {logs: a.jsonl}\n"
	overWorkload = "traffic: {workload: {requests: 3}}\n"
	asserted     = "assert: [baseline.hit_ratio > 0]\n"
)

// refusals maps files to how their errors start, after "f.yaml:".
var refusals = map[string]string{
	"":                                      "1: the file is empty",
	overLogs:                                "1: nothing is asserted",
	asserted:                                "1: want traffic with either logs or a workload",
	overLogs + "asert: []":                  `2: unknown key "asert"; did you mean assert?`,
	"version: 2\nnew: 1":                    `1: version is "2"; want 1, or a newer cachecast`,
	"traffic: {logs: '-'}":                  `1: logs is "-"; want a file or folder`,
	"traffic:\n  workload:\n    knd: judge": `3: unknown workload field "knd"; did you mean kind?`,
	"traffic: {logs: a, workload: judge}":   "1: want traffic with either logs or a workload",
	"traffic:\n  logs: a\n  seeds: 3":       "3: seeds need a workload",
	"traffic:\n  workload: judge\n  seeds: 0":          `3: seeds is "0"; want how many`,
	"traffic:\n  workload: judge\n  seeds: 1001":       `3: seeds is "1001"; want how many`,
	"traffic:\n  workload: judge\n  seeds: [1, 1]":     "3: a seed is listed twice",
	overLogs + "settings:\n  zdr: true\n  rules: best": `4: rules is "best"; want one of`,
	overLogs + "allow: {rejected: some}":               "2: want a number of requests or a percentage",

	overLogs + "variants:\n  a: {tll: 12h}":                         `3: unknown setting "tll"; did you mean ttl?`,
	overLogs + "variants:\n  a:\n    mode: explicit\n    ttl: 1h":   `5: variant a: ttl is "1h"; want 30m or 12h`,
	overLogs + "variants:\n  a:\n    - {ttl: 12h}\n    - {ttl: 1h}": `5: variant a: ttl is "1h"`,
	overLogs + "variants:\n  a:":                                    "3: a is empty; want settings",
	overLogs + "variants:\n  a: {interval: 2s}":                     "3: variant a: interval: it is fixed when the log is read",
	overLogs + "variants:\n  a: {workload: {rate: 1/s}}":            "3: the traffic is logs",
	overLogs + "variants:\n  all-day: {ttl: 12h}":                   `3: an assertion cannot use the variant name "all-day"`,
	overLogs + "variants:\n  not: {ttl: 12h}":                       `3: an assertion cannot use the variant name "not"`,
	overLogs + "variants:\n  baseline: {ttl: 12h}":                  `3: the variant name "baseline" is taken`,
	overWorkload + "variants:\n  a: {workload: {gapp: 1s}}":         `3: unknown workload field "gapp"; did you mean gap?`,

	overLogs + "assert:\n  - baseline.hit_ratio > 0\n  - baseline.hitrate > 0":     `4: unknown metric "hitrate"; did you mean hit_ratio?`,
	overLogs + "variants: {long: {ttl: 12h}}\nassert:\n  - lnog.hit_ratio > 0":     `4: unknown variant "lnog"; did you mean long?`,
	overLogs + "assert:\n  - {hit_ratio: 0.8}":                                     "3: this is a mapping",
	overLogs + "assert:\n  - baseline.hit_ratio > 0\n    - baseline.hit_ratio < 1": "4: a list item is indented further",
}

func TestMistakesAreRefusedAtTheirLine(t *testing.T) {
	for text, want := range refusals {
		_, err := scenarios.Parse("f.yaml", []byte(text))
		assert.ErrorContains(t, err, "f.yaml:"+want, text)
	}
}

func TestLogsAreRelativeToTheFile(t *testing.T) {
	s, err := scenarios.Parse(filepath.Join("ci", "f.yaml"), []byte(overLogs+asserted))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join("ci", "a.jsonl")}, s.Logs)
}

func TestMarshalledScenarioReadsBack(t *testing.T) {
	words := rapid.StringOf(rapid.RuneFrom([]rune("an0 -:#'\"\\{}[],&*!|>%@~é?.$\t")))
	rapid.Check(t, func(t *rapid.T) {
		label := "route=x" + strings.ReplaceAll(words.Draw(t, "label"), ",", "") + "x"
		want := &scenarios.Scenario{
			Name: words.Draw(t, "name") + "n", Logs: []string{filepath.Join("logs", "a"+words.Draw(t, "log"))},
			Settings: replay.Settings{"rules": "documented"},
			Variants: []replay.Variant{{
				Name: "long", Settings: replay.Settings{"breakpoints": "leading@12h+last"},
				Parts: []replay.Settings{{"only": label, "ttl": "12h"}},
			}},
			Assert: []string{"long.hit_ratio >= 0.5", "!long.missing_turns"},
			Allow:  scenarios.Allowances{Rejected: scenarios.Allowance{Requests: 3}, LeftOut: scenarios.Allowance{Share: 0.005}},
		}
		path := filepath.Join("ci", "f.yaml")
		text, err := want.Marshal(path)
		require.NoError(t, err)
		got, err := scenarios.Parse(path, text)
		require.NoError(t, err, "%s", text)
		assert.Equal(t, want, &scenarios.Scenario{
			Name: got.Name, Logs: got.Logs, Settings: got.Settings, Variants: got.Variants, Assert: got.Assert, Allow: got.Allow,
		})
	})
}

// A file is refused with a line, or its assertions can be evaluated without a panic.
func FuzzParse(f *testing.F) {
	for text := range refusals {
		f.Add(text)
	}
	for _, name := range scenarios.Shipped() {
		text, err := scenarios.ShippedText(name)
		require.NoError(f, err)
		f.Add(string(text))
	}
	for condition := range conditions {
		f.Add(overLogs + "assert: >\n  " + condition)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "prices") {
			t.Skip("it could name any file on this machine")
		}
		s, err := scenarios.Parse("f.yaml", []byte(text))
		if err == nil {
			outcomes := make([]scenarios.Outcome, 1+len(s.Variants))
			for i := range outcomes {
				outcomes[i].Summary = summarized()
			}
			_, err = s.Evaluate(outcomes...)
		}
		if err != nil {
			require.Regexp(t, `^f\.yaml:\d+:`, err.Error())
		}
	})
}
