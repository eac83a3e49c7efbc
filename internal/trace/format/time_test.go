package format_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/trace/format"
	"github.com/cachecast/cachecast/ttl"
)

// timeSpellings gives the seconds after 2026-12-01T09:00:00Z that each value means.
var timeSpellings = map[string]float64{
	`1796115600`: 0, `1796115600.25`: 0.25, `"1796115600"`: 0, `1.7961156e9`: 0, `1.79611560025E+12`: 0.25,
	`1796115600250`: 0.25, `1796115600250.0`: 0.25, `1796115600250000`: 0.25, `1796115600250000000`: 0.25, `"1796115600250000000"`: 0.25,
	`"2026-12-01T09:00:00Z"`: 0, `2026-12-01T09:00:00.250Z`: 0.25, `"2026-12-01T10:00:00+01:00"`: 0, `"2026-12-01T10:00:00\u002B01:00"`: 0,
	`"2026-12-01t09:00:00z"`: 0, `"2026-12-01T09:00:00"`: 0, `" 2026-12-01 09:00:00.250000 "`: 0.25, `"2026-12-01 09:00:00,250"`: 0.25,
	`"2026-12-01 04:00:00-05"`: 0, `"2026-12-01 14:30:00 +0530"`: 0, `"2026-12-01 09:00:00 UTC"`: 0, `"2026-12-01 10:00:00 +0100 CET"`: 0,
	`"2026/12/1 9:01"`: 60, `"20261201T090000Z"`: 0, `"Tue, 01 Dec 2026 09:00:00 GMT"`: 0, `"01/Dec/2026:10:00:00 +0100"`: 0,
	`"2026-12-01T10:00:00+01:00[Europe/Paris]"`: 0,

	`"Tue Dec 01 2026 10:00:00 GMT+0100 (Central European Standard Time)"`: 0, `"2026-12-01 09:00:00.5 +0000 UTC m=+12.000000001"`: 0.5,
	`"Dec 01, 2026 09:00:00 AM"`: 0, `"Dec 1, 2026, 9:00:00\u202fPM"`: 12 * 3600, `"December 1, 2026 at 12:00 am"`: -9 * 3600,
	`"Tue Dec  1 09:00:00 UTC 2026"`: 0, `"Tuesday, 01-Dec-2026 09:00:00 GMT"`: 0, `"2026-12-01 09:00:00 PM"`: 12 * 3600,
	`"01.12.2026 09:00"`: 0, `"11/30/2026 9:00 AM"`: -24 * 3600, `"30/11/26 09:00:00"`: -24 * 3600, `"12/12/2026 09:00"`: 11 * 24 * 3600,

	`{"$date": "2026-12-01T09:00:00.250Z"}`: 0.25, `{"$date":{"$numberLong":"1796115600250"}}`: 0.25, `[1796115600, 250000000]`: 0.25,
	`{"_seconds":1796115600,"_nanoseconds":250000000}`: 0.25, `{"seconds":"1796115600"}`: 0,
}

func TestTimeSpellings(t *testing.T) {
	for value, seconds := range timeSpellings {
		got, err := format.ParseTime([]byte(value))
		require.NoError(t, err, value)
		assert.Equal(t, secondsIn(seconds), got, value)
	}
	got, err := format.ParseTime([]byte("61.114"))
	require.NoError(t, err)
	assert.Equal(t, ttl.Time(61114*time.Millisecond), got)
}

func TestTimesThatAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		`"01/02/2026 09:00"`: "ambiguous", `"1-2-26 9:00 AM"`: "ambiguous", `"2026-12-01 09:00:00 CST"`: "CST, which is ambiguous",
		`"2026-12-01"`: "no time of day", `"2026-02-30 09:00:00"`: "not a time", `"2026-12-01 13:00:00 PM"`: "not a time",
		`-1`: "out of range", `1e30`: "out of range", `20261201090000`: "out of range", `7258118400`: "out of range",
		`"0001-01-01T00:00:00Z"`: "out of range", `"2200-01-01T00:00:00Z"`: "out of range",
		`"yesterday"`: "not a time", `true`: "not a time", `{}`: "not a time", `[2026,12,1]`: "not a time", `[1796115600,1e9]`: "not a time",
	} {
		_, err := format.ParseTime([]byte(value))
		assert.ErrorContains(t, err, want, value)
	}
}

func FuzzParseTime(f *testing.F) {
	for value := range timeSpellings {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if got, err := format.ParseTime([]byte(value)); err == nil {
			require.True(t, 0 <= got && got < format.LastDate, got)
			again, err := format.ParseTime(got.UTC().AppendFormat(nil, time.RFC3339Nano))
			require.NoError(t, err)
			require.Equal(t, got, again)
		}
	})
}
