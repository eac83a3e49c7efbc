package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const (
	// A time before FirstDate (the year 2000) is an offset from the start of a trace.
	FirstDate = ttl.Time(946_684_800 * time.Second)
	// LastDate (the year 2200) leaves room to add lifetimes without overflow.
	LastDate = ttl.Time(7_258_118_400 * time.Second)
)

var (
	errNotATime  = errors.New("not a time; want RFC 3339, such as 2026-12-01T09:00:00Z, or an epoch number")
	errTimeRange = errors.New("out of range; want a time from the year 2000 to 2199, or seconds from the start of the log")
)

// setTime sets a request's arrival from a value that ParseTime accepts. It
// leaves r as it is if the value is absent.
func setTime(r *prompt.Request, value []byte) error {
	if absentTime(value) {
		return nil
	}
	t, err := ParseTime(value)
	if err != nil {
		return err
	}
	r.Time, r.Clock = t, prompt.Dated
	if t < FirstDate {
		r.Clock = prompt.Relative
	}
	return nil
}

func absentTime(value []byte) bool {
	return len(value) == 0 || string(value) == "null" || string(value) == `""`
}

// ParseTime reads a JSON value, or a string's content, as a time: an epoch
// number in s, ms, µs or ns, told apart by size, or a date and time, in UTC if
// it has no zone, or one that composedTime reads. It returns 0 for null or nothing.
func ParseTime(value []byte) (ttl.Time, error) {
	if absentTime(value) {
		return 0, nil
	}
	text := value
	if len(text) > 1 && text[0] == '"' {
		if text = text[1 : len(text)-1]; bytes.IndexByte(text, '\\') >= 0 {
			var unescaped string
			if json.Unmarshal(value, &unescaped) != nil {
				return 0, errNotATime
			}
			text = []byte(unescaped)
		}
	}
	const longest = 200 // bytes
	if text = bytes.TrimSpace(text); len(text) == 0 || len(text) > longest {
		return 0, errNotATime
	}
	if text[0] == '{' || text[0] == '[' {
		return composedTime(jsontree.Parse(text, 1))
	}
	if whole, nanos, ok := parseDecimal(text); ok {
		return epochTime(whole, nanos)
	}
	var date time.Time
	if date.UnmarshalText(text) != nil {
		var err error
		if date, err = parseDate(string(text)); err != nil {
			return 0, err
		}
	}
	if date.Before(time.Unix(0, 0)) || !date.Before(LastDate.UTC()) {
		return 0, errTimeRange
	}
	return ttl.At(date), nil
}

// composedTime reads MongoDB's wrapper of a time, or seconds and nanoseconds: in
// an object from Firestore or protobuf, or in a pair from OpenTelemetry for JavaScript.
func composedTime(v *node) (ttl.Time, error) {
	if wrapped := v.Get("$date", "$numberLong"); wrapped != nil {
		return ParseTime(wrapped.Raw)
	}
	seconds, nanos := v.Get("seconds", "_seconds"), v.Get("nanos", "nanoseconds", "_nanoseconds")
	if pair := v.List(); v.Kind() == rawjson.KindArray && len(pair) == 2 {
		seconds, nanos = &pair[0], &pair[1]
	}
	whole, _, ok := parseDecimal(seconds.Scalar())
	billionths, _, _ := parseDecimal(nanos.Scalar())
	if !ok || billionths < 0 || billionths >= 1e9 {
		return 0, errNotATime
	}
	return epochTime(whole, billionths)
}

// epochTime converts a number and its billionths, in the unit that its size shows.
func epochTime(whole, billionths int64) (ttl.Time, error) {
	for unit := int64(time.Second); unit > 0 && whole >= 0; unit /= 1000 {
		if whole >= int64(LastDate)/unit {
			continue
		}
		t := ttl.Time(whole*unit + billionths*unit/1e9)
		if t < FirstDate && unit != int64(time.Second) {
			break
		}
		return t, nil
	}
	return 0, errTimeRange
}

var scientific = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)

// parseDecimal reads a number exactly, as floating point cannot at the size of
// an epoch time. whole is negative if the number is, or if it is too large.
func parseDecimal(text []byte) (whole, billionths int64, ok bool) {
	i := 0
	for ; i < len(text) && i < 18 && text[i]-'0' <= 9; i++ {
		whole = whole*10 + int64(text[i]-'0')
	}
	if i > 0 && i+1 < len(text) && text[i] == '.' {
		i++
		for scale := int64(1e8); i < len(text) && text[i]-'0' <= 9; i, scale = i+1, scale/10 {
			billionths += int64(text[i]-'0') * scale
		}
	}
	if i == len(text) {
		return whole, billionths, i > 0
	}
	if i > 0 && text[i] == '-' {
		return 0, 0, false // a date
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n, 0, true
	}
	if !scientific.Match(text) {
		return 0, 0, false
	}
	exact, _ := new(big.Rat).SetString(string(text))
	billion := big.NewInt(1e9)
	scaled := new(big.Int).Mul(exact.Num(), billion)
	units, rest := scaled.Quo(scaled, exact.Denom()).QuoRem(scaled, billion, new(big.Int))
	if exact.Sign() < 0 || !units.IsInt64() {
		return -1, 0, true
	}
	return units.Int64(), rest.Int64(), true
}

var (
	// isoLike matches a year-first date and time as databases and loggers spell it.
	isoLike = regexp.MustCompile(`(?i)^(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T _]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?` +
		` ?(?:Z|UTC|GMT)?(?:([-+]\d\d):?(\d\d)?)?(?: [A-Z]{3,5}| ?\[.*\])??$`)
	zoneName = regexp.MustCompile(`(?i) [A-Z]{2,5}$`)
	yearLast = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b`)
	dateOnly = regexp.MustCompile(`^\d{4}[-/.]\d\d?[-/.]\d\d?$`)
)

// otherLayouts are the spellings that isoLike does not match.
var otherLayouts = []string{
	"20060102T150405Z0700",
	"20060102T150405",
	"Mon, 2 Jan 2006 15:04:05 GMT",
	"Mon, 2 Jan 2006 15:04:05 UTC",
	"Mon, 2 Jan 2006 15:04:05 -0700",
	"2/Jan/2006:15:04:05 -0700",
	"2 Jan 2006 15:04:05",
	"Jan 2, 2006 15:04:05",
	time.ANSIC,
}

// parseDate reads a date and time that is not RFC 3339.
func parseDate(text string) (time.Time, error) {
	if m := isoLike.FindStringSubmatch(text); m != nil {
		if name := strings.ToUpper(zoneName.FindString(text)); m[8] == "" && name != "" && name != " UTC" && name != " GMT" {
			return time.Time{}, fmt.Errorf("%q ends in%s, which is ambiguous; want a 24-hour time in UTC, or with an offset such as +01:00", text, name)
		}
		zone := "Z"
		if m[8] != "" {
			zone = fmt.Sprintf("%s:%02s", m[8], m[9])
		}
		date, err := time.Parse(time.RFC3339, fmt.Sprintf("%s-%02s-%02sT%02s:%s:%02s.%s0%s", m[1], m[2], m[3], m[4], m[5], m[6], m[7], zone))
		if err != nil {
			return date, fmt.Errorf("%q is no date and time of the calendar", text)
		}
		return date, nil
	}
	for _, layout := range otherLayouts {
		if date, err := time.Parse(layout, text); err == nil {
			return date, nil
		}
	}
	switch {
	case yearLast.MatchString(text):
		return time.Time{}, fmt.Errorf("the date %q is ambiguous, as day or month may come first; want the year first, as in 2026-12-01T09:00:00Z", yearLast.FindString(text))
	case dateOnly.MatchString(text):
		return time.Time{}, fmt.Errorf("%q has no time of day; want one such as 2026-12-01T09:00:00Z", text)
	}
	return time.Time{}, errNotATime
}
