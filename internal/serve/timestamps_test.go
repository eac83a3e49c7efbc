package serve_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/serve"
)

// A testRun is a server that steps by 5s, on a wall clock that the test moves.
type testRun struct {
	*serve.Server
	wall time.Time
	log  strings.Builder
}

func newTestRun(t *testing.T, wall time.Time) *testRun {
	r := &testRun{wall: wall}
	var err error
	r.Server, err = serve.New(serve.WithWall(serve.Options{Step: 5 * time.Second}, func() time.Time { return r.wall }))
	require.NoError(t, err)
	r.Record("log", &r.log)
	return r
}

func (r *testRun) send(members string) gjson.Result {
	defer func() { r.wall = r.wall.Add(300 * time.Millisecond) }()
	return gjson.Parse(post(r.Server, "/v1/responses", `{"model":"`+model+`",`+members+`}`).Body.String())
}

// misses returns which of 15 requests read nothing, when each opens with a text made at its time.
func misses(t *testing.T, wall time.Time, opening func(time.Time) string) (missed []int) {
	r := newTestRun(t, wall)
	for n := range 15 {
		instructions := opening(r.wall) + "\n" + words(1100)
		reply := r.send(fmt.Sprintf(`"instructions":%q,"input":"Hi"`, instructions))
		require.Equal(t, instructions, reply.Get("instructions").Str, "the application sees its own text")
		if usageIn(reply.Get("usage")).cached == 0 {
			missed = append(missed, n)
		}
	}
	return missed
}

// The wall clock starts within a minute, on the hour, and just before an hour, a day and a year end.
var walls = []time.Time{
	time.Date(2027, 3, 9, 14, 37, 11, 0, time.UTC),
	time.Date(2027, 11, 23, 9, 0, 0, 0, time.UTC),
	time.Date(2028, 2, 5, 11, 59, 58, 0, time.UTC),
	time.Date(2027, 12, 31, 23, 59, 58, 0, time.UTC),
}

func spelled(layout string, hours float64) func(time.Time) string {
	return func(wall time.Time) string { return wall.In(time.FixedZone("XST", int(hours*3600))).Format(layout) }
}

// The minute changes after the first request, and then after twelve more.
func TestThePresentMinuteFollowsTheSimulatedClock(t *testing.T) {
	for _, wall := range walls {
		for _, layout := range []string{
			"2006-01-02 15:04", "Stand: 02.01.2006, 15:04 Uhr", "2006-01-02T15:04Z07:00", "Monday, January 2, 2006 at 3:04 PM",
			"01/02/2006, 3:04\u202fpm", "15:04 on 2 Jan 2006", "The current time is 15:04.", "Current local time: 03:04PM MST",
			"2006年1月2日 15:04", "You are a bot. Local time: 15:04", "The user's local time is 3:04 PM", "<system_time>15:04",
			"20060102T1504", "200601021504", "20060102T1504-0700", "2006-01-02T1504Z07:00", "2006-01-02 15h04", "20060102 15:04",
		} {
			for _, hours := range []float64{0, -8, 5.75, 13} {
				assert.Equal(t, []int{0, 1, 13}, misses(t, wall, spelled(layout, hours)), "%s, %v hours from %s", layout, hours, wall)
			}
		}
		for _, layout := range []string{
			"It is 15:04.", "15:04", "[15:04]", "Time: 15:04 UTC",
			"Be brief.\ntime=15:04", "**Clock:** 15:04",
		} {
			assert.Equal(t, []int{0, 1, 13}, misses(t, wall, spelled(layout, 0)), "%s at %s", layout, wall)
		}
	}
}

func TestThePresentSecondNeverHits(t *testing.T) {
	for _, wall := range walls {
		openings := []func(time.Time) string{func(wall time.Time) string { return fmt.Sprint("epoch ", wall.Unix()) }}
		for _, layout := range []string{
			time.RFC3339, time.UnixDate, time.RFC1123Z, time.DateTime, "1/2/06, 3:04:05 PM", "Mon Jan 02 2006 15:04:05 GMT-0700",
			"2006-01-02T15:04:05.000Z07:00", "20060102T150405Z0700", "20060102150405", "run_2006-01-02_15-04-05.log",
		} {
			openings = append(openings, spelled(layout, 0), spelled(layout, -3.5))
		}
		for _, opening := range openings {
			assert.Len(t, misses(t, wall, opening), 15, opening(wall))
		}
	}
}

func TestFixedTimesAndTodaysDatePass(t *testing.T) {
	for _, wall := range walls {
		for _, layout := range []string{"Today is Monday, January 2, 2006.", "2006-01-02"} {
			assert.Equal(t, []int{0}, misses(t, wall, spelled(layout, 0)), "%s at %s", layout, wall)
		}
		// Each names the very minute in which the run starts, or the next.
		for _, text := range []string{
			"We are now open from CLOCK.", "Closing time: CLOCK", "Current time: 2026-03-01 CLOCK", "Current time: CLOCK on 1 March 2020",
			"Today is DATE. We open at CLOCK.", `{"time":"CLOCK"}`, "John CLOCK", "DATETCLOCK:00+01:00",
			"Departure in local time: CLOCK", "20200301TDIGITS", "DATE DIGITS units",
		} {
			for _, named := range []time.Time{wall, wall.Add(time.Minute)} {
				fixed := strings.NewReplacer(
					"CLOCK", named.Format("15:04"), "DIGITS", named.Format("1504"), "DATE", wall.Format(time.DateOnly)).Replace(text)
				assert.Equal(t, []int{0}, misses(t, wall, func(time.Time) string { return fixed }), "%s at %s", fixed, wall)
			}
		}
	}
	assert.Equal(t, []int{0}, misses(t, walls[2], func(time.Time) string { return "The current time is 12:00." }), "it was not, at first")
	booted := walls[0].Add(123 * time.Millisecond).Format(time.RFC3339Nano)
	assert.Equal(t, []int{0}, misses(t, walls[0], func(time.Time) string { return "Started at " + booted }))
}

// Stamping each new message is the fix for a stamped system prompt, so it must not fail.
func TestAResentMessageKeepsItsTime(t *testing.T) {
	for _, wall := range walls {
		r := newTestRun(t, wall)
		var histories [2]string
		var before [2]int
		for turn := range 30 {
			c := turn % len(histories)
			histories[c] += fmt.Sprintf(`,{"role":"user","content":"[%s] %s"}`, r.wall.Format("2006-01-02 15:04"), words(1100))
			reply := r.send(`"input":[` + histories[c][1:] + `]`)
			histories[c] += "," + reply.Get("output.0").Raw
			used := usageIn(reply.Get("usage"))
			assert.GreaterOrEqual(t, used.cached, before[c]-3, "turn %d at %s", turn, wall)
			before[c] = used.input
		}
	}
}

// A fixed time stays fixed when the wall clock reaches it, however many others came between.
func TestNoVerdictIsForgotten(t *testing.T) {
	r := newTestRun(t, walls[0])
	fixed := fmt.Sprintf(`"instructions":"The current time is 14:39. %s","input":"Hi"`, words(1100))
	r.send(fixed)
	var others strings.Builder
	for n := range 100_001 {
		fmt.Fprintf(&others, "%d 9:99 ", n)
	}
	many := r.send(`"input":"` + others.String() + `"`)
	require.True(t, many.Get("usage").Exists(), many.Get("error").Raw)
	r.wall = r.wall.Add(2 * time.Minute)
	assert.Positive(t, usageIn(r.send(fixed).Get("usage")).cached)
}

func TestTooManyTimesAreRefused(t *testing.T) {
	server, err := serve.New(serve.WithMaxTimes(3))
	require.NoError(t, err)
	r := &testRun{Server: server}
	for _, text := range []string{"At 9:00 or 9:30", "At 9:00 or 9:45"} {
		assert.True(t, r.send(`"input":"`+text+`"`).Get("usage").Exists())
	}
	assert.Contains(t, r.send(`"input":"Hi"`).Get("error.message").Str, "the limit of 3 different times")
	assert.Equal(t, 1, r.Result().Requests.Rejected, "which fails a gate")
}

func TestTheLogHasTheSimulatedTime(t *testing.T) {
	r := newTestRun(t, walls[0])
	for range 2 {
		r.send(`"metadata":{"at":"2027-03-09 14:37"},"input":"Tuesday, March 9, 2027 at 9:37 AM"`)
	}
	assert.Equal(t, `["Thursday, December 31, 2026 at 7:00 PM","Thursday, December 31, 2026 at 7:01 PM"]`,
		gjson.Get(r.log.String(), "..#.request.input").Raw)
	assert.Contains(t, r.log.String(), "2027-03-09 14:37", "only the prompt changes")
	assert.Contains(t, fmt.Sprint(r.Result().Notes), "2 requests held the present time")
}

// FuzzPresentTime checks that retiming any text leaves a request that is served.
func FuzzPresentTime(f *testing.F) {
	for _, text := range []string{"2027-03-09 14:37:11.000 PM", "now 2:37\u202fpm\n1804603031", "\x0114:37 +05:", "20270309T1437-05"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		reply := newTestRun(t, walls[0]).send(`"input":[{"role":"user","content":` + string(gjson.AppendJSONString(nil, text)) + `}]`)
		assert.True(t, reply.Get("usage").IsObject(), reply.Raw)
	})
}
