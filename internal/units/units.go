// Package units reads and writes durations, counts, shares and dollars the same
// way in every flag, file, note and report.
package units

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// longest bounds a duration, so that adding it to any log's time cannot overflow.
const longest = 3660 * Day

// ParseDuration reads a duration such as 500ms, 25m, 1h30m or 30d, from zero to
// ten years.
func ParseDuration(s string) (time.Duration, error) {
	errSyntax := errors.New("want a duration such as 500ms, 25m, 12h or 30d, of at most ten years")
	rest, days := strings.ToLower(strings.ReplaceAll(s, " ", "")), 0.0
	if number, after, ok := strings.Cut(rest, "d"); ok {
		var err error
		days, err = strconv.ParseFloat(number, 64)
		if err != nil || !(days >= 0 && days <= float64(longest/Day)) {
			return 0, errSyntax
		}
		rest = "0s" + after
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || d > longest-time.Duration(days*float64(Day)) {
		return 0, errSyntax
	}
	return d + time.Duration(days*float64(Day)), nil
}

// ParseDurationUpTo is like ParseDuration, and refuses a duration over most.
func ParseDurationUpTo(s string, most time.Duration) (time.Duration, error) {
	d, err := ParseDuration(s)
	if err == nil && d > most {
		return 0, fmt.Errorf("want at most %s", Duration(most))
	}
	return d, err
}

// Duration writes a duration in its two largest units, such as 500ms, 25m or 2d3h.
func Duration(d time.Duration) string {
	if d < time.Minute {
		return d.Round(time.Millisecond).String()
	}
	sizes, names := []time.Duration{Day, time.Hour, time.Minute, time.Second}, "dhms"
	i := 0
	for d < sizes[i] {
		i++
	}
	s := fmt.Sprintf("%d%c", d/sizes[i], names[i])
	if minor := d % sizes[i] / sizes[i+1]; minor > 0 {
		s += fmt.Sprintf("%d%c", minor, names[i+1])
	}
	return s
}

// Seconds writes a number of seconds as Duration does.
func Seconds(s float64) string { return Duration(time.Duration(s * float64(time.Second))) }

// Ratio returns part over whole, or 0 where there is nothing to divide by.
func Ratio[N ~int | ~float64](part, whole N) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// ParseShare reads a share from 0 to 1, written as 0.025 or 2.5%.
func ParseShare(s string) (float64, error) {
	number, percent := strings.CutSuffix(s, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		share /= 100
	}
	if err != nil || !(share >= 0 && share <= 1) {
		return 0, errors.New("want a share from 0 to 1, such as 0.025 or 2.5%")
	}
	return share, nil
}

// ParseCount reads a whole number from least to most.
func ParseCount(s string, least, most int) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
	}
	return n, nil
}

// Count writes a whole number with thousands separators.
func Count[N ~int | ~int32 | ~int64](n N) string { return grouped(strconv.FormatInt(int64(n), 10)) }

// Plural writes a count and a regular noun, such as "1 request" or "1,200 requests".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Percent writes a share with one decimal. It never rounds to none or to all.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share >= 0.9995 && share < 1:
		return ">99.9%"
	}
	return strconv.FormatFloat(100*share, 'f', 1, 64) + "%"
}

// USD writes dollars with cents, and with more decimals below a dollar so that
// three digits show.
func USD[N ~float64](amount N) string {
	sign, size := "", math.Abs(float64(amount))
	if amount < 0 {
		sign = "-"
	}
	decimals := 2
	if size > 0 && size < 1 {
		decimals = min(9, max(4, 2-int(math.Floor(math.Log10(size)))))
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(size, 'f', decimals, 64), ".")
	return sign + "$" + grouped(whole) + "." + fraction
}

func grouped(digits string) string {
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// ParseSwitch reads true or false, or on, off, yes or no.
func ParseSwitch(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "on", "yes":
		return true, nil
	case "false", "off", "no":
		return false, nil
	}
	return false, errors.New("want true or false")
}
