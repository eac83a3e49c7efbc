package view_test

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/scenarios"
)

// checkedMarkup has one assertion that holds and one that fails, among text that each format could
// take for its own. The second request reads 2,003 of the 4,220 tokens.
func checkedMarkup(t *testing.T) view.Checked {
	s, err := scenarios.Parse("f.yaml", []byte(`name: "<img src=x> | ]]> \e[2J"
description: "[link](x) @team"
traffic: {workload: {requests: 2, labels: {route: "<b>|&"}}}
settings: {by: route}
assert:
  - baseline.tokens.input == 2 * 2110
  - baseline.groups["<b>|&"].hit_ratio > 0.5
`))
	require.NoError(t, err)
	r, err := s.Run(t.Context())
	require.NoError(t, err)
	return view.NewChecked(r)
}

func TestCheckAsJUnit(t *testing.T) {
	var out strings.Builder
	require.NoError(t, view.JUnit(&out, checkedMarkup(t)))
	var got struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string  `xml:"name,attr"`
			Class   string  `xml:"classname,attr"`
			Line    int     `xml:"line,attr"`
			Failure *string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	require.NoError(t, xml.Unmarshal([]byte(out.String()), &got))
	assert.Equal(t, []int{2, 1}, []int{got.Tests, got.Failures})
	require.Len(t, got.Cases, 2)
	assert.Nil(t, got.Cases[0].Failure)
	failed := got.Cases[1]
	assert.Equal(t, `baseline.groups["<b>|&"].hit_ratio > 0.5`, failed.Name)
	assert.Equal(t, "<img src=x> | ]]> \uFFFD[2J", failed.Class) // XML cannot hold an escape character
	assert.Equal(t, 7, failed.Line)
	assert.Contains(t, *failed.Failure, "0.475 > 0.5")
}

func TestCheckAsJSON(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report.JSON(&out, checkedMarkup(t)))
	var got struct {
		Schema, Assertions, Failed int
		Passed                     bool
		Scenarios                  []struct{ Checks []json.RawMessage }
	}
	require.NoError(t, json.Unmarshal([]byte(out.String()), &got))
	assert.Equal(t, []any{1, 2, 1, false}, []any{got.Schema, got.Assertions, got.Failed, got.Passed})
	assert.JSONEq(t, `{"assertion": "baseline.tokens.input == 2 * 2110", "line": 6, "passed": true,
		"actual": "4220 == 4220", "values": {"baseline.tokens.input": 4220}}`, string(got.Scenarios[0].Checks[0]))
}

func TestCheckKeepsUsersTextAsText(t *testing.T) {
	doc := view.Check(checkedMarkup(t), false)
	var markdown, text strings.Builder
	require.NoError(t, doc.Markdown(&markdown))
	require.NoError(t, doc.Text(&text, report.Terminal{}))
	for _, live := range []string{"<", "\x1b", "[link]", "@team"} {
		assert.NotContains(t, markdown.String(), live)
	}
	assert.Contains(t, markdown.String(),
		`| **FAIL** | baseline.groups\["&lt;b&gt;\|&amp;"\].hit\_ratio &gt; 0.5 | 0.475 &gt; 0.5 \[line 7\] |`)
	assert.Contains(t, text.String(), `<img src=x> | ]]> \x1b[2J (f.yaml)`)
}

func TestCheckOfManyScenariosDetailsOnlyFailures(t *testing.T) {
	passed := &scenarios.Result{Name: "fine", Passed: true, Checks: []scenarios.Check{{Assertion: "quiet", Passed: true}}}
	c := view.NewChecked(passed, passed, passed, checkedMarkup(t).Scenarios[0])
	for _, verbose := range []bool{false, true} {
		var out strings.Builder
		require.NoError(t, view.Check(c, verbose).Text(&out, report.Terminal{}))
		assert.Contains(t, out.String(), "Failed: 1 of 5 assertions in 4 scenarios did not hold.")
		assert.Contains(t, out.String(), "0.475 > 0.5 [line 7]")
		assert.Equal(t, verbose, strings.Contains(out.String(), "quiet"))
	}
}
