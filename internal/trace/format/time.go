package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const (
	// FirstDate is the year 2000. A time before it is an offset from the start of a trace.
	FirstDate = ttl.Time(946_684_800 * time.Second)
	// LastDate (the year 2200) leaves room to add lifetimes without overflow.
	LastDate = ttl.Time(7_258_118_400 * time.Second)
)

var (
	errNotATime  = errors.New("not a time; want RFC 3339, such as 2026-12-01T09:00:00Z, or an epoch number")
	errTimeRange = errors.New("out of range; want a time from the year 2000 to 2199, or seconds from the start of the log")
)

// setTime sets a request's arrival from a value that parseNamedTime accepts. It
// leaves r as it is if the value is absent.
func setTime(r *prompt.Request, key, value []byte) error {
	if absentTime(value) {
		return nil
	}
	t, err := parseNamedTime(key, value)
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

// parseTime reads a JSON value, or a string's content, as a time: an epoch
// number in s, ms, µs or ns, told apart by size, or a date and time, in UTC if
// it has no zone, or one that composedTime reads. It returns 0 for null or nothing.
func parseTime(value []byte) (ttl.Time, error) {
	if absentTime(value) {
		return 0, nil
	}
	text := value
	if text[0] == '"' {
		text, _, _ = rawjson.Bytes(value)
	}
	const longest = 200 // bytes
	text = bytes.TrimSpace(text)
	if len(text) == 0 || len(text) > longest {
		return 0, errNotATime
	}
	if text[0] == '{' || text[0] == '[' {
		return composedTime(jsontree.Parse(text, 1))
	}
	if whole, nanos, ok := parseDecimal(text); ok {
		return epochTime(whole, nanos)
	}
	date, err := parseDate(text)
	if err != nil {
		return 0, err
	}
	if !inRange(date) {
		return 0, errTimeRange
	}
	return ttl.At(date), nil
}

func inRange(date time.Time) bool {
	return 0 <= date.Unix() && date.Unix() < int64(LastDate)/int64(time.Second)
}

// composedTime reads MongoDB's wrapper of a time, or seconds and nanoseconds: in
// an object from Firestore or protobuf, or in a pair from OpenTelemetry for JavaScript.
func composedTime(v *node) (ttl.Time, error) {
	if wrapped := v.Get("$date", "$numberLong"); wrapped != nil {
		return parseTime(wrapped.Raw)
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

// parseDate reads a date and a time of day, in UTC if it has no zone.
func parseDate(text []byte) (date time.Time, err error) {
	// Most logs have RFC 3339, or that with a space, or without a zone or its minutes.
	const dateBytes, secondsEnd = len("2006-01-02"), len("2006-01-02T15:04:05")
	var buffer [48]byte
	if len(text) >= secondsEnd && text[4] == '-' && (text[dateBytes] == 'T' || text[dateBytes] == ' ') {
		standard := append(buffer[:0], text...)
		standard[dateBytes] = 'T'
		if zone := slices.IndexFunc(text[secondsEnd:], func(c byte) bool { return c == 'Z' || c == '+' || c == '-' }); zone < 0 {
			standard = append(standard, 'Z')
		} else if len(text)-secondsEnd-zone == len("+01") {
			standard = append(standard, ":00"...)
		}
		if date.UnmarshalText(standard) == nil {
			return date, nil
		}
	}
	for _, layout := range [...]string{"20060102T150405Z0700", "20060102T150405"} {
		if date, err := time.Parse(layout, string(text)); err == nil {
			return date, nil
		}
	}
	return parseWrittenDate(string(text))
}

var (
	// writtenTime matches what stands before a time of day; its hour, minute, seconds and half of the day;
	// UTC; an offset's hours and minutes; and what stands after.
	writtenTime = regexp.MustCompile(`(?i)^(.*?)(?: at)?[T _:]+(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?[ \x{202f}]?([AP]M\b)?` +
		` ?(Z\b|UTC|GMT)?(?:([-+]\d\d?):?(\d\d)?\b)?(.*)$`)
	// remarks matches a weekday, a zone's long name, and Go's reading of the monotonic clock.
	remarks  = regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\(.*\)|\[.*\]| m=[-+][\d.]+`)
	zoneName = regexp.MustCompile(`\b[A-Za-z][A-Za-z/_]+\b`)
	yearLast = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d),?$`)
	// dayLayouts are matched by a date's words, with a space between each two.
	dayLayouts = []string{"2006 1 2", "20060102", "2 Jan 2006", "Jan 2 2006", "2 January 2006", "January 2 2006", "2006 Jan 2"}
)

// parseWrittenDate reads the spellings of programming languages, databases and
// spreadsheets. It refuses one that has two meanings, which general date parsers guess at.
func parseWrittenDate(text string) (time.Time, error) {
	m := writtenTime.FindStringSubmatch(text)
	if m == nil {
		if _, err := parseDay(text); !errors.Is(err, errNotATime) {
			return time.Time{}, cmp.Or(err, fmt.Errorf("%q has no time of day; want one such as 2026-12-01T09:00:00Z", text))
		}
		return time.Time{}, errNotATime
	}
	before, after := remarks.ReplaceAllString(m[1], ""), remarks.ReplaceAllString(m[9], "")
	if name := zoneName.FindString(after); name != "" && m[6] == "" && m[7] == "" {
		return time.Time{}, Misread{fmt.Errorf("%q has the zone %s, which is ambiguous; want UTC, or an offset such as +01:00", text, name)}
	}
	day, err := parseDay(before + " " + zoneName.ReplaceAllString(after, ""))
	if err != nil {
		return day, err
	}
	layout, offset := "15:04:05", cmp.Or(m[7], "+0")
	if m[5] != "" {
		layout = "3:04:05PM"
	}
	clock := fmt.Sprintf("%s:%s:%02s%s %s%02s%02s", m[2], m[3], m[4], strings.ToUpper(m[5]), offset[:1], offset[1:], m[8])
	date, err := time.Parse(time.DateOnly+" "+layout+" -0700", day.Format(time.DateOnly)+" "+clock)
	if err != nil {
		return date, errNotATime
	}
	return date, nil
}

// parseDay reads a date without a time of day.
func parseDay(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if m := yearLast.FindStringSubmatch(text); m != nil {
		year := "2006"[4-len(m[4]):]
		words := m[1] + " " + m[3] + " " + m[4]
		dayFirst, notDayFirst := time.Parse("2 1 "+year, words)
		monthFirst, notMonthFirst := time.Parse("1 2 "+year, words)
		switch {
		case notDayFirst == nil && (notMonthFirst != nil || m[2] == "." || dayFirst.Equal(monthFirst)):
			return dayFirst, nil // nobody puts the month first with dots
		case notDayFirst == nil:
			return time.Time{}, Misread{fmt.Errorf("the date %q is ambiguous, as day or month may come first; "+
				"want the year first, as in 2026-12-01 09:00:00", text)}
		case notMonthFirst == nil:
			return monthFirst, nil
		}
	}
	words := strings.Join(strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" ,-/.", c) }), " ")
	for _, layout := range dayLayouts {
		if day, err := time.Parse(layout, words); err == nil {
			return day, nil
		}
	}
	return time.Time{}, errNotATime
}

// timeUnits are what the name of a time may end in.
var timeUnits = []struct {
	suffix string
	unit   time.Duration
}{{"ms", time.Millisecond}, {"millis", time.Millisecond}, {"us", time.Microsecond}, {"ns", time.Nanosecond}}

// parseNamedTime is parseTime for a value whose key may give its unit. Size alone
// cannot tell that of an offset from the start of a log.
func parseNamedTime(key, value []byte) (ttl.Time, error) {
	// The commonest spelling, in one step.
	var date time.Time
	if bytes.HasSuffix(value, []byte(`Z"`)) && date.UnmarshalJSON(value) == nil && inRange(date) {
		return ttl.At(date), nil
	}
	t, err := parseTime(value)
	whole, billionths, isNumber := parseDecimal(bytes.Trim(value, `"`))
	if !isNumber || whole < 0 {
		return t, err
	}
	var buffer [32]byte
	name := fold(buffer[:0], key)
	for _, u := range timeUnits {
		if bytes.HasSuffix(name, []byte(u.suffix)) && whole < int64(FirstDate)/int64(u.unit) {
			return ttl.Time(whole*int64(u.unit) + billionths*int64(u.unit)/1e9), nil
		}
	}
	return t, err
}
