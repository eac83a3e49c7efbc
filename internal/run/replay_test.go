package run_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/summary"
)

// The prices of gpt-6.1-sol, in dollars a token.
const ordinary, read, write = 2e-6, 0.1e-6, 2.5e-6

// preamble is a developer message that ends at position 2,000.
var preamble = fmt.Sprintf(`{"role":"developer","content":%q}`, strings.Repeat(" word", 1997))

// turn is a message that moves the position on by 100.
func turn(role, word string) string {
	return fmt.Sprintf(`{"role":%q,"content":%q}`, role, strings.Repeat(" "+word, map[string]int{"user": 96, "assistant": 94}[role]))
}

// entry is a log line. Its extra fields each start with a comma.
func entry(at time.Duration, model, extra string, input ...string) string {
	return fmt.Sprintf(`{"timestamp":%q,"request":{"model":%q,"input":[%s]}%s}`+"\n",
		time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC).Add(at).Format(time.RFC3339Nano), model, strings.Join(input, ","), extra)
}

func open(t *testing.T, s plan.Text, lines ...string) *run.Log {
	t.Helper()
	log, err := run.Input{Paths: []string{"-"}, Stdin: strings.NewReader(strings.Join(lines, ""))}.Open(t.Context(), plan.MustParse(s))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	return log
}

func forecast(t *testing.T, s plan.Text, lines ...string) *summary.Summary {
	t.Helper()
	summary, err := open(t, s, lines...).Replay(t.Context())
	require.NoError(t, err)
	return summary
}

func assertUSD(t *testing.T, want float64, got summary.USD) {
	t.Helper()
	assert.InDelta(t, want, float64(got), 1e-12)
}

func assumed(s *summary.Summary) map[string]summary.Assumption {
	byName := map[string]summary.Assumption{}
	for _, a := range s.Assumptions {
		byName[a.Name+"="+a.Settings[a.Name]] = a
	}
	return byName
}

func TestTheSummaryOfAConversation(t *testing.T) {
	const output = `,"response":{"usage":{"output_tokens":94}}`
	s := forecast(t, plan.Text{"by": "hour"},
		entry(0, "gpt-6.1-sol", output, preamble, turn("user", "one")),
		entry(59*time.Second, "gpt-6.1-sol", output, preamble, turn("user", "one"), turn("assistant", "two"), turn("user", "three")),
		entry(2*time.Hour, "gpt-6.1-sol", "", turn("user", "four")),
	)
	assert.Equal(t, summary.Requests{Replayed: 3, OutputUnknown: 1}, s.Requests)
	assert.Equal(t, summary.Tokens{Input: 2103 + 2303 + 102, Cached: 2100, Write30m: 2300, Ordinary: 108, Output: 188}, s.Tokens)
	assertUSD(t, 2100*read+2300*write+108*ordinary, s.Cost.Input)
	assertUSD(t, 4508*ordinary, s.Cost.InputWithoutCache)
	assertUSD(t, float64(s.Cost.Input)+188*10e-6, s.Cost.Total)
	assertUSD(t, float64(s.Cost.Total)/2, s.CostPer.Conversation)
	assertUSD(t, 200*write, s.Unread.Expired)
	assert.Equal(t, summary.Load{Machines: 1, PeakRequests: 2, PeakTokens: 2103 + 2303 + 188}, s.Load)
	assert.Equal(t, 2*time.Hour, s.Period.Duration())
	assert.Empty(t, s.Assumptions, "no other reading changes this bill")
	require.Len(t, s.Groups, 2)
	assert.Equal(t, []string{"2026-12-01T11:00Z"}, s.Groups[1].Values)

	// 121 minutes are one too many for steps of a minute.
	require.Len(t, s.Timeline, 25)
	assert.Equal(t, 5*time.Minute, s.Timeline[0].Width)
	assert.Equal(t, [2]int{4406, 102}, [2]int{s.Timeline[0].Tokens.Input, s.Timeline[24].Tokens.Input})
}

func TestTheLeadingWriteIsPricedBothWays(t *testing.T) {
	judge := func(model string) []string {
		return []string{entry(0, model, "", preamble, turn("user", "one")), entry(time.Minute, model, "", preamble, turn("user", "two"))}
	}
	// W2 was never recorded on gpt-6.2. A warm cache would have had the preamble at once.
	s := forecast(t, nil, judge("gpt-6.2-sol")...)
	assertUSD(t, float64(s.Cost.Input)+2000*(write-read), assumed(s)["leading_write=off"].InputUSD)
	assertUSD(t, float64(s.Cost.Input)-2000*(write-read), assumed(s)["cold_start="].InputUSD)
	assert.NotContains(t, assumed(forecast(t, plan.Text{"leading_write": "on"}, judge("gpt-6.2-sol")...)), "leading_write=off", "the user chose")
	assert.NotContains(t, assumed(forecast(t, nil, judge("gpt-6.1-sol")...)), "leading_write=off", "recordings show it")
}

func TestAColdStartCreditsHistoryThatGoesOnBeingUsed(t *testing.T) {
	history := []string{preamble, turn("user", "one"), turn("assistant", "two"), turn("user", "three")}
	s := forecast(t, nil, entry(0, "gpt-6.1-sol", "", history...),
		entry(time.Minute, "gpt-6.1-sol", "", append(history, turn("assistant", "four"), turn("user", "five"))...))
	assertUSD(t, float64(s.Cost.Input)-2100*(write-read), assumed(s)["cold_start="].InputUSD)
}

func TestTheOtherRouterIsPricedOnlyPastTheLimit(t *testing.T) {
	busy := func(conversations int) (lines []string) {
		for i := range conversations {
			first := turn("user", strings.Fields("one two three four five six seven eight")[i])
			lines = append(lines, entry(time.Duration(i)*time.Second, "gpt-6.1-sol", "", preamble, first),
				entry(time.Duration(20+i)*time.Second, "gpt-6.1-sol", "", preamble, first, turn("assistant", "yes"), turn("user", "no")))
		}
		return lines
	}
	assert.NotContains(t, assumed(forecast(t, nil, busy(7)...)), "routing=spill")
	assert.NotContains(t, assumed(forecast(t, plan.Text{"routing": "affinity"}, busy(8)...)), "routing=spill")
	s := forecast(t, nil, busy(8)...) // the 16th request would miss its 2,100 tokens
	assertUSD(t, float64(s.Cost.Input)+2100*(write-read), assumed(s)["routing=spill"].InputUSD)
}

func TestLoggedUsageStandsBesideTheForecast(t *testing.T) {
	usage := func(route, details string) string {
		return `,"labels":{"route":"` + route + `"},"response":{"usage":{"input_tokens":2003,"output_tokens":1` + details + `}}`
	}
	lines := []string{
		entry(0, "gpt-6.1-sol", usage("a", `,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":2000}`), preamble),
		entry(time.Minute, "gpt-6.1-sol", usage("a", `,"input_tokens_details":{"cached_tokens":2000,"cache_write_tokens":0}`), preamble),
		entry(2*time.Minute, "gpt-6.1-sol", usage("b", `,"input_tokens_details":{"cached_tokens":0}`), preamble),
		entry(3*time.Minute, "gpt-6.1-sol", usage("b", ``), preamble),
	}
	s := forecast(t, nil, lines...)
	assert.Equal(t, 4000, s.Tokens.Cached, "the logged miss, and the forecast where there is no count")
	assert.Equal(t, 6000, forecast(t, plan.Text{"logged": "ignore"}, lines...).Tokens.Cached)
	l := s.Logged
	assert.Equal(t, [6]int{4, 4 * 2003, 2000, 2000, 3, 1}, [6]int{l.Requests, l.Input, l.Cached, l.Written, l.Compared, l.WritesUnknown})
	assertUSD(t, 2000*(2*write+read)+9*ordinary, l.InputUSD)
	assertUSD(t, 2000*(write+2*read)+9*ordinary, l.ForecastInputUSD)
	assert.InDelta(t, 2.0/3, l.ExactShare, 1e-9)
	require.Len(t, l.Gaps, 1)
	assert.Equal(t, "route=b", l.Gaps[0].Field+"="+l.Gaps[0].Value)

	assert.Zero(t, forecast(t, plan.Text{"model": "gpt-6-sol"}, lines...).Logged.Requests, "an edited request was never logged")
}

func manyLines() (lines []string) {
	for i := range 3000 {
		lines = append(lines, entry(time.Duration(i*i%977)*time.Second, "gpt-5.6-sol", fmt.Sprintf(`,"labels":{"n":"%d"}`, i%7), preamble, turn("user", fmt.Sprint("w", i%50))))
	}
	return lines
}

func TestAnErrorOrCancellationStopsEveryVariant(t *testing.T) {
	log, failure := open(t, nil, manyLines()...), errors.New("the disk is full")
	_, err := log.Run(t.Context(), run.Variant{}, run.Variant{Observe: func(*run.Call) error { return failure }})
	assert.ErrorIs(t, err, failure)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = log.Run(ctx, run.Variant{}, run.Variant{Observe: func(*run.Call) error { cancel(); return nil }})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestResultsDoNotDependOnCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var results []string
	for _, cores := range []int{1, 8} {
		runtime.GOMAXPROCS(cores)
		encoded, err := json.Marshal(forecast(t, plan.Text{"by": "n,machine", "miss_rate": "5%"}, manyLines()...))
		require.NoError(t, err)
		results = append(results, string(encoded))
	}
	assert.Equal(t, results[0], results[1])
}

func TestDollarsHaveAtLeastSixDecimals(t *testing.T) {
	for amount, want := range map[summary.USD]string{0: "0.000000", 1.5: "1.500000", 0.0000001: "0.0000001", 1.0 / 3: "0.333333333333", -2e9: "-2000000000.000000"} {
		assert.Equal(t, want, string(amount.Append(nil)))
	}
}

func TestTheRegionalFeeIsAnnounced(t *testing.T) {
	s := forecast(t, nil, entry(0, "gpt-6.1-sol", `,"region":"us-east-1"`, turn("user", "one")))
	require.Len(t, s.Notes, 1)
	assert.Contains(t, s.Notes[0].Text, "$0.0000204 of regional fee") // a tenth of 102 tokens at $2 a million
	assert.Empty(t, forecast(t, nil, entry(0, "gpt-6.1-sol", `,"region":"global"`, turn("user", "one"))).Notes)
}

func TestARequestThatMissesByChanceHasNotSpilled(t *testing.T) {
	s := forecast(t, plan.Text{"miss_rate": "100%"}, entry(0, "gpt-6.1-sol", "", preamble))
	assert.Zero(t, s.Load.SpilledShare)
}

func TestAnAssumptionThatMattersEarlyIsPricedInTheSamePass(t *testing.T) {
	busy := application{1, "gpt-6.1-sol", 200, 5 * time.Minute, 0}.requests()
	replay := func(known int) (s *summary.Summary, wholePasses int) {
		var passes []*requests // what each has left unread
		open := func() run.Reader {
			passes = append(passes, new(busy))
			return passes[len(passes)-1]
		}
		log, err := run.Traffic{Open: open, Facts: store.Facts{Requests: known}}.Log(t.Context(), plan.Default())
		require.NoError(t, err)
		s, err = log.Replay(t.Context())
		require.NoError(t, err)
		return s, len(slices.DeleteFunc(passes, func(left *requests) bool { return len(*left) > 0 }))
	}
	together, passes := replay(len(busy))
	assert.Equal(t, 1, passes)
	apart, passes := replay(0) // traffic of unknown length has no first few requests to try
	assert.Equal(t, 2, passes)
	assert.Equal(t, apart, together)
	assert.Contains(t, assumed(together), "routing=spill")
}
