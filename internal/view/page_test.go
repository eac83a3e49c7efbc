package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
)

// sent returns a log's line. Its prompt is an opening and 1,200 more tokens of
// instructions, and then a question.
func sent(after time.Duration, opening, customer string) string {
	return fmt.Sprintf(`{"timestamp":%q,"labels":{"route":"support","customer":%q},"request":{"model":"gpt-6.1-sol",`+
		`"input":[{"role":"developer","content":%q},{"role":"user","content":"Why?"}]}}`+"\n",
		time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC).Add(after).Format(time.RFC3339), customer, opening+strings.Repeat(" rule", 1200))
}

func pageOf(t *testing.T, settings plan.Text, lines ...string) report.Document {
	log, err := run.Input{Paths: []string{"-"}, Stdin: strings.NewReader(strings.Join(lines, "")), KeepText: true}.Open(t.Context(), plan.MustParse(settings))
	require.NoError(t, err)
	defer log.Close()
	page, err := NewPage(t.Context(), log, explain.Options{})
	require.NoError(t, err)
	return page.Document().Select(true)
}

func chartTitled(t *testing.T, d report.Document, title string) report.Chart {
	for _, block := range d {
		if c, ok := block.(report.Chart); ok && c.Title == title {
			return c
		}
	}
	require.FailNow(t, "no such chart", title)
	return report.Chart{}
}

// columnOf returns a column of the table that ends a panel.
func columnOf(t *testing.T, d report.Document, title, column string) (texts []string) {
	for _, block := range d {
		if p, ok := block.(report.Panel); ok && p.Title == title {
			table := p.Body[len(p.Body)-1].(report.Table)
			for i, c := range table.Columns {
				for _, row := range table.Rows {
					if c.Title == column {
						texts = append(texts, row[i].Text)
					}
				}
			}
		}
	}
	require.NotEmpty(t, texts, "%s, %s", title, column)
	return texts
}

func TestReuseGapsFallOnTheRightSideOfEachLifetime(t *testing.T) {
	var lines []string
	var now time.Duration
	for _, gap := range []time.Duration{0, 30 * time.Minute, 30*time.Minute + time.Second, 12 * time.Hour, 12*time.Hour + time.Second} {
		now += gap
		lines = append(lines, sent(now, "", "a"))
	}
	c := chartTitled(t, pageOf(t, nil, lines...), "Time since the prefix was last sent")
	var filled []string
	for i, label := range c.Labels {
		for _, s := range c.Series {
			if s.Values[i] > 1200 {
				filled = append(filled, s.Name+" "+label)
			}
		}
	}
	assert.Equal(t, []string{"Read ≤30m", "Missed ≤1h", "Missed ≤12h", "Missed ≤1d"}, filled)
	assert.Equal(t, []report.Mark{{Label: "30m TTL", At: 4.5, Between: true}, {Label: "12h TTL", At: 7.5, Between: true}}, c.Marks)
	assert.Equal(t, []string{"≤30m", "≤12h"}, []string{c.Labels[4], c.Labels[7]})
}

func TestLoadIsShownAgainstTheSpillLimit(t *testing.T) {
	var lines []string
	for i := range 12 {
		lines = append(lines, sent(time.Duration(i)*time.Second, "", "a"))
	}
	d := pageOf(t, plan.Text{"spill_rpm": "5", "routing": "spill"}, append(lines, sent(100*time.Second, "", "a"))...)
	c := chartTitled(t, d, "Requests a minute on the busiest prefix")
	assert.Equal(t, []float64{1, 12, 1}, []float64{c.Series[0].Values[0], c.Series[0].Values[11], c.Series[0].Values[100]})
	assert.Equal(t, []report.Mark{{Label: "spill limit, 5", At: 5}}, c.Marks)
	assert.Equal(t, []string{"6", "5", "2"}, columnOf(t, d, "By machine", "requests"))
}

func TestADeployThatAddsATimestampIsMarkedAndListed(t *testing.T) {
	var lines []string
	for i := range 20 {
		opening := "Hello."
		if i >= 12 {
			opening = fmt.Sprintf("2026-12-01T00:%02d:00Z", i)
		}
		lines = append(lines, sent(time.Duration(i)*time.Minute, opening, fmt.Sprint(i%2)))
	}
	d := pageOf(t, nil, lines...)

	ratio := chartTitled(t, d, "Hit ratio")
	require.Len(t, ratio.Marks, 1)
	assert.Equal(t, "1. input_changed", ratio.Marks[0].Label)
	assert.Contains(t, []string{"00:12:00", "00:13:00"}, ratio.Labels[int(ratio.Marks[0].At)], "the deploy, or the first change of timestamp")

	assert.Regexp(t, `^gpt-6.1-sol, route=support, from .+:1$`, columnOf(t, d, "Most valuable", "prefix")[0], "customers differ, so they do not name it")
	assert.Equal(t, []string{"12"}, columnOf(t, d, "Most valuable", "requests"))
	assert.Contains(t, columnOf(t, d, "Most wasteful", "prefix")[0], "gpt-6.1-sol, route=support: changed (a timestamp)")
}

func TestSmallAccountsShareARowAndUnknownOutputIsNotFree(t *testing.T) {
	var lines []string
	for i := range shownAccounts + 3 {
		lines = append(lines, sent(time.Duration(i)*time.Minute, "", fmt.Sprint(i)))
	}
	d := pageOf(t, nil, lines...)
	assert.Equal(t, "(3 others)", columnOf(t, d, "By customer", "customer")[shownAccounts])
	assert.Equal(t, "3", columnOf(t, d, "By customer", "requests")[shownAccounts])
	assert.Len(t, columnOf(t, d, "By customer", "input cost"), shownAccounts+1)
	assert.Contains(t, chartTitled(t, d, "Cost").Caption, "Output that was not logged")
}

func TestAFullLedgerKeepsItsMostExpensiveAccounts(t *testing.T) {
	var l ledger[int]
	for name := range maxAccounts + 1 {
		l.open(name).weight = float64(name)
	}
	assert.Equal(t, maxAccounts/2+1, l.Len())
	assert.NotNil(t, l.Find(maxAccounts/2))
	assert.Nil(t, l.Find(maxAccounts/2-1))
}

func TestRequestsWithoutALabelHaveARow(t *testing.T) {
	bare := func(at time.Duration) string { return strings.Replace(sent(at, "", "a"), `"route":"support",`, "", 1) }
	d := pageOf(t, nil, bare(0), sent(time.Minute, "", "a"), bare(2*time.Minute))
	assert.Equal(t, []string{"(none)", "support"}, columnOf(t, d, "By route", "route"))
	assert.Equal(t, []string{"2", "1"}, columnOf(t, d, "By route", "requests"))
}

func TestTheDaysOnWhichTheForecastPartsAreListed(t *testing.T) {
	var lines []string
	for day := range 40 {
		for turn, cached := range []int{0, 5000} {
			if day == 7 {
				cached = 0
			}
			lines = append(lines, fmt.Sprintf(`{"timestamp":%d,"conversation":"%d","model":"gpt-6.1-sol",`+
				`"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d}}}`+"\n", 1796083200+day*86400+turn, day, 5000+100*turn, cached))
		}
	}
	d := pageOf(t, plan.Text{"shared_prefix": "0"}, lines...)
	assert.Equal(t, "2026-12-08", columnOf(t, d, "When they differ most", "")[0])
	costs := chartTitled(t, d, "Input cost, logged and forecast")
	assert.Greater(t, costs.Series[0].Values[7], 1.5*costs.Series[1].Values[7], "the forecast is blind")
}

func TestAPageCountsTheGroupsThatItLeavesOut(t *testing.T) {
	var lines []string
	for i := range shownGroups + 12 {
		lines = append(lines, sent(time.Duration(i)*time.Minute, "Hi", fmt.Sprint(i)))
	}
	var page strings.Builder
	require.NoError(t, pageOf(t, plan.Text{"by": "customer"}, lines...).HTML(&page))
	assert.Contains(t, page.String(), "12 more are in --format csv or json.")
	assert.Contains(t, page.String(), "By route", "the collector saw a replay too")
}
