package serve

import (
	"bytes"
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/prompt"
)

// A timestamp is a stretch of text that gives the present, as the wall clock has it.
type timestamp struct {
	start, end int
	layout     string // of package time, or "" for seconds since 1970
	zone       int    // seconds east of UTC
	isDate     bool
	space      string // as the JSON gives the layout's narrowSpace
}

// format returns another time, in the same way.
func (s timestamp) format(t time.Time) string {
	if s.layout == "" {
		return strconv.FormatInt(t.Unix(), 10)
	}
	return strings.Replace(formatIn(t, s.zone, s.layout), narrowSpace, s.space, 1)
}

// narrowSpace is what some locales put before AM or PM.
const narrowSpace = "\u202f"

func formatIn(t time.Time, zone int, layout string) string {
	return t.UTC().Add(time.Duration(zone) * time.Second).Format(layout)
}

// A fixed text must not be taken for the present because the tests happen to run
// at a time that it names. So a time of day counts only beside today's date, or
// after words that announce the time, and then only if it is fresh when first seen.
const (
	datedAge     = 10 * time.Minute // the most that one with a date may lag
	announcedAge = 5 * time.Second
	nearBytes    = 48 // how far off the date or the words may be
)

const (
	// phraseStart keeps "Closing time:" from being taken for "Time:".
	phraseStart = `([^\w ] *|\\n *)`
	timeLabel   = `((date\W{0,3}(and )?)?time( of day)?|clock)( \([\w/+ -]+\))?`
)

var (
	// clockPattern captures the seconds, their fraction, a space, and AM or PM, of raw JSON.
	clockPattern = regexp.MustCompile(`^\d\d?:\d\d(:\d\d)?([.,]\d+)?(?:( |\x{202f}|\\u202f)?([AP]M|[ap]m)\b)?`)
	toPM         = strings.NewReplacer("A", "P", "a", "p")
	// statedZone matches a zone right after a time.
	statedZone = regexp.MustCompile(`^ ?(?:(?:GMT|UTC)?([+-]\d\d):?(\d\d)|(?:Z|GMT|UTC)(?:[^\w+-]|$))`)
	// After namesTime, a time may be in any zone. After suggestsTime, which also takes
	// the start of a message, it must be in a stated zone, the machine's or UTC.
	namesTime = regexp.MustCompile(`(?i)(current[\w -]{0,16}time[^\d.,]{0,24}|\b(now|currently)( is| it is| it's)?\W{0,6}|` +
		phraseStart + `(the |your )?((local|system|server|user|client|device)('s|’s)?[ _-]?){1,2}` + timeLabel + `( is)?\W{1,6})$`)
	suggestsTime = regexp.MustCompile(`(\b[Ii]t('|’| i)s |time is |(Time|[Tt]imestamp): ?|"(content|text|input|instructions)": ?"\W?|` +
		`(?i:` + phraseStart + `(utc )?` + timeLabel + `(\**: ?\** ?| ?= ?|>)))$`)
	// digitsPattern captures the separators of a date and time without colons, such as 20270309T1437 or 2027-03-09_14-37-11.
	digitsPattern = regexp.MustCompile(`^\d{4}(-?)\d\d-?\d\d([T_ -]?)\d\d([-_.h]?)\d\d(?:([-_.]?)\d\d)?`)
	fraction      = regexp.MustCompile(`^[.,]0*[1-9]`)
	// otherDate matches the rest of a sentence that goes on to a year.
	otherDate = regexp.MustCompile(`^[^.\\"]*\b(19|20)\d\d\b`)
	// joiner matches what stands between a time and its date, in lower case: punctuation, short words, a zone, a weekday.
	joiner = regexp.MustCompile(`^([^a-z"]|\\[nu]|[tz]|on|um|st|nd|rd|th|time|date|utc|[a-z]{1,3}t|[a-z]+day|mon|tue|wed|thu|fri|sun)*$`)

	// zones are the offsets in use, in seconds.
	zones = func() (all []int) {
		for _, hours := range []float64{-9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5, 12.75, 13.75} {
			all = append(all, int(hours*3600))
		}
		for hours := -11; hours <= 14; hours++ {
			all = append(all, hours*3600)
		}
		return all
	}()

	// dateLayouts give a whole date. The others are enough to date a time beside them.
	dateLayouts = []string{
		"2006-01-02", "20060102", "2006/01/02", "2006/1/2", "01/02/2006", "1/2/2006", "02/01/2006", "2/1/2006", "02.01.2006", "2.1.2006",
		"02-01-2006", "January 2, 2006", "January 02, 2006", "Jan 2, 2006", "Jan 02, 2006", "January 2 2006", "Jan 02 2006",
		"2 January 2006", "02 January 2006", "2 Jan 2006", "02 Jan 2006", "2006年1月2日", "2006年01月02日",
	}
	shortDateLayouts = []string{
		"Jan _2", "Jan 2", "Jan 02", "January 2", "January 02", "2 Jan", "02 Jan", "2. Jan", "1/2/06", "01/02/06", "02/01/06", "02.01.06",
	}
	weekdayLayouts = []string{"Monday, ", "Monday ", "Mon, ", "Mon "}
)

// A timestampFinder finds the present in request bodies. It is not safe for concurrent use.
type timestampFinder struct {
	started time.Time
	// seen holds the first decision on each time, so that the passing of time changes none.
	seen map[prompt.Hash]match
}

type match struct {
	present bool
	zone    int
}

// firstMatch returns the decision on a time after some text, and calls decide only if it is new.
func (f *timestampFinder) firstMatch(clock string, before []byte, decide func() match) match {
	key := prompt.HashString(clock).Then(prompt.HashString(precedingText(before)))
	v, seen := f.seen[key]
	if !seen {
		v = decide()
		f.seen[key] = v
	}
	return v
}

// find returns the timestamps of a text, in order and apart.
func (f *timestampFinder) find(text []byte, now time.Time) (found []timestamp) {
	_, local := now.Zone()
	usedZones := []int{local, 0}
	for colon := range indexes(text, ":") {
		if !isDigit(text, colon-1) || !isDigit(text, colon+1) {
			continue
		}
		if s, ok := f.clockAt(text, colon, now); ok {
			found = append(found, s)
			if !slices.Contains(usedZones, s.zone) {
				usedZones = slices.Insert(usedZones, 0, s.zone)
			}
		}
	}
	for century := range indexes(text, "20") {
		if s, ok := f.digitsAt(text, century, now); ok {
			found = append(found, s)
		}
	}
	found = slices.Concat(found, f.dates(text, now, usedZones), f.epochs(text, now))
	slices.SortStableFunc(found, func(a, b timestamp) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	end := 0
	return slices.DeleteFunc(found, func(s timestamp) bool {
		overlaps := s.start < end
		if !overlaps {
			end = s.end
		}
		return overlaps
	})
}

// clockAt reads the time of day whose first colon is at an offset.
func (f *timestampFinder) clockAt(text []byte, colon int, now time.Time) (s timestamp, present bool) {
	s.start, s.layout = colon-1, "15:04"
	if isDigit(text, s.start-1) {
		s.start--
	}
	before := text[max(0, s.start-nearBytes):s.start]
	if isDigit(text, s.start-1) || isDigit(text, s.start-2) && text[s.start-1] == ':' || bytes.HasSuffix(before, []byte("+")) ||
		bytes.HasSuffix(before, []byte("-")) {
		return s, false // minutes and seconds, or a zone's offset
	}
	parts := clockPattern.FindSubmatch(text[s.start:min(len(text), s.start+nearBytes)])
	// With a fraction of a second, text changes as often in a test as in production.
	if parts == nil || len(bytes.Trim(parts[2], ".,0")) > 0 {
		return s, false
	}
	s.end = s.start + len(parts[0])
	if len(parts[1]) > 0 {
		s.layout += ":05"
	}
	s.layout, s.space = s.layout+string(parts[2]), string(parts[3])
	clock := string(parts[0])
	if half := string(parts[4]); half != "" {
		s.layout = "3" + s.layout[2:] + narrowSpace + toPM.Replace(half)
		clock = strings.TrimSuffix(clock, s.space+half) + narrowSpace + half
	}
	v := f.firstMatch(clock, before, func() match {
		written, err := time.Parse(s.layout, clock)
		if err != nil {
			return match{}
		}
		return matchClock(written, before, text[s.end:min(len(text), s.end+nearBytes)], now)
	})
	s.zone = v.zone
	return s, v.present
}

// digitsAt reads a date and time without colons that starts at an offset.
func (f *timestampFinder) digitsAt(text []byte, start int, now time.Time) (s timestamp, present bool) {
	if isDigit(text, start-1) || !isDigit(text, start+3) {
		return s, false
	}
	parts := digitsPattern.FindSubmatch(text[start:min(len(text), start+nearBytes)])
	if parts == nil {
		return s, false
	}
	inDate, between, inTime := string(parts[1]), string(parts[2]), string(parts[3])
	s.layout = "2006" + inDate + "01" + inDate + "02" + between + "15" + inTime + "04"
	if parts[4] != nil && string(parts[4]) == inTime { // else it is a zone's offset
		s.layout += inTime + "05"
	}
	s.start, s.end = start, start+len(s.layout)
	after := text[min(len(text), s.end):min(len(text), s.end+nearBytes)]
	isAmount := inDate != "" && between == " " && inTime != "h" // as in 2027-03-09 14.37
	if isAmount || s.end > len(text) || isDigit(after, 0) || fraction.Match(after) {
		return s, false
	}
	digits := string(text[s.start:s.end])
	v := f.firstMatch(digits, text[:start], func() match {
		written, err := time.Parse(s.layout, digits)
		_, anywhere := possibleZones(after, now)
		for _, zone := range anywhere {
			if at, age := latest(written, zone, now); err == nil && age <= datedAge && formatIn(at, zone, s.layout) == digits {
				return match{true, zone}
			}
		}
		return match{}
	})
	s.zone = v.zone
	return s, v.present
}

// possibleZones returns the likely zones of a time that some text follows, and all that it could be in.
func possibleZones(after []byte, now time.Time) (near, anywhere []int) {
	if stated := statedZone.FindSubmatch(after); stated != nil {
		offset, _ := time.Parse("-0700", cmp.Or(string(stated[1])+string(stated[2]), "+0000")) // or UTC
		_, zone := offset.Zone()
		return []int{zone}, []int{zone}
	}
	_, local := now.Zone()
	return []int{local, 0}, slices.Concat([]int{local, 0}, zones)
}

// matchClock decides whether a time of day, between two pieces of text, is the present.
func matchClock(written time.Time, before, after []byte, now time.Time) match {
	near, anywhere := possibleZones(after, now)
	for _, zone := range anywhere {
		if at, age := latest(written, zone, now); age <= datedAge && besideDate(before, after, at, zone) {
			return match{true, zone}
		}
	}
	for _, zone := range anywhere {
		if _, age := latest(written, zone, now); age <= announcedAge && !otherDate.Match(after) &&
			(namesTime.Match(before) || slices.Contains(near, zone) && suggestsTime.Match(before)) {
			return match{true, zone}
		}
	}
	return match{}
}

// precedingText returns the last few bytes of a text, which tell one timestamp's place from another's.
func precedingText(before []byte) string {
	const precedingBytes = 24
	return string(before[max(0, len(before)-precedingBytes):])
}

// latest returns when a zone's clocks last showed a time of day, and how long
// ago they stopped. Without seconds, they show it for a minute.
func latest(written time.Time, zone int, now time.Time) (at time.Time, age time.Duration) {
	const day = 24 * 60 * 60
	hour, minute, second := written.Clock()
	ago := (now.Unix() + int64(zone-hour*3600-minute*60-second)) % day
	at = time.Unix(now.Unix()-ago, 0)
	if second == 0 {
		return at, now.Sub(at) - time.Minute
	}
	return at, now.Sub(at) - time.Second
}

// besideDate reports whether the date of a moment ends one text or starts the other.
func besideDate(before, after []byte, at time.Time, zone int) bool {
	before, after = bytes.ToLower(before), bytes.ToLower(after)
	for _, layout := range slices.Concat(dateLayouts, shortDateLayouts) {
		date := []byte(strings.ToLower(formatIn(at, zone, layout)))
		if i := bytes.LastIndex(before, date); i >= 0 && standsAlone(before, i, i+len(date)) && joiner.Match(before[i+len(date):]) {
			return true
		}
		if i := bytes.Index(after, date); i >= 0 && standsAlone(after, i, i+len(date)) && joiner.Match(after[:i]) {
			return true
		}
	}
	return false
}

// dates finds today's date, and that on which the server started if it was yesterday's.
func (f *timestampFinder) dates(text []byte, now time.Time, zones []int) (found []timestamp) {
	days := []time.Time{now}
	if now.Sub(f.started) < 24*time.Hour && (f.started.Day() != now.Day() || f.started.UTC().Day() != now.UTC().Day()) {
		days = append(days, f.started)
	}
	for _, zone := range slices.Compact(zones) {
		for _, day := range days {
			found = appendDates(found, text, day, zone)
		}
	}
	return found
}

// appendDates adds each form of one day. They all have its year, which is quick to find.
func appendDates(found []timestamp, text []byte, day time.Time, zone int) []timestamp {
	year := formatIn(day, zone, "2006")
	years := slices.Collect(indexes(text, year))
	if len(years) == 0 {
		return found
	}
	for _, layout := range dateLayouts {
		date := formatIn(day, zone, layout)
		ahead := strings.Index(date, year)
		for _, i := range years {
			start, end := i-ahead, i-ahead+len(date)
			if start >= 0 && end <= len(text) && string(text[start:end]) == date && standsAlone(text, start, end) {
				found = append(found, withWeekday(timestamp{start: start, end: end, layout: layout, zone: zone, isDate: true}, text, day))
			}
		}
	}
	return found
}

func withWeekday(date timestamp, text []byte, day time.Time) timestamp {
	for _, layout := range weekdayLayouts {
		if weekday := formatIn(day, date.zone, layout); bytes.HasSuffix(text[:date.start], []byte(weekday)) {
			date.start, date.layout = date.start-len(weekday), layout+date.layout
			break
		}
	}
	return date
}

// epochs finds the seconds since 1970 of a moment in this run.
func (f *timestampFinder) epochs(text []byte, now time.Time) (found []timestamp) {
	const digits, sharedDigits = 10, 3
	earliest := f.started.Unix()
	for i := range indexes(text, strconv.FormatInt(now.Unix(), 10)[:sharedDigits]) {
		end := min(len(text), i+digits)
		seconds, _ := strconv.ParseInt(string(text[i:end]), 10, 64) // or 0
		hasFraction := end < len(text) && text[end] == '.' && isDigit(text, end+1)
		if earliest <= seconds && seconds <= now.Unix() && standsAlone(text, i, end) && !hasFraction {
			found = append(found, timestamp{start: i, end: end})
		}
	}
	return found
}

func indexes(text []byte, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at += len(part) {
			next := bytes.Index(text[at:], []byte(part))
			at += next
			if next < 0 || !yield(at) {
				return
			}
		}
	}
}

func isDigit(text []byte, i int) bool {
	return 0 <= i && i < len(text) && '0' <= text[i] && text[i] <= '9'
}

// standsAlone reports whether a stretch of text is not part of a longer number.
func standsAlone(text []byte, start, end int) bool {
	return !isDigit(text, start-1) && !isDigit(text, end)
}
