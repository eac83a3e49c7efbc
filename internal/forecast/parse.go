package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/units"
)

// ParseGrowth reads growth by the end of a period, such as 20%, -10% or 3x, or
// a rate that compounds over it, such as 5%/7d. It returns [Options.Growth].
func ParseGrowth(text string, period time.Duration) (float64, error) {
	amount, per, isRate := strings.Cut(text, "/")
	factor, ok := parseChange(strings.TrimSpace(amount))
	every := period
	if isRate {
		every, _ = ParsePeriod(per) // 0 if it is wrong
	}
	if !ok || every == 0 {
		return 0, errors.New("want growth by the period's end, such as 20%, -10% or 3x, or a rate such as 5%/week")
	}
	factor = math.Pow(max(0, factor), float64(period)/float64(every))
	if !(factor >= 1.0/maxGrowth && factor <= maxGrowth) {
		return 0, fmt.Errorf("want traffic to end between %gx and %dx, not at %.3gx", 1.0/maxGrowth, maxGrowth, factor)
	}
	return factor, nil
}

// parseChange returns the factor that 20%, -10% or 3x stands for. A bare number could be either kind.
func parseChange(text string) (factor float64, ok bool) {
	size, falls := strings.CutPrefix(strings.TrimPrefix(text, "+"), "-")
	factor, err := units.ParseFactor(size, math.MaxFloat64)
	switch percent := strings.HasSuffix(text, "%"); {
	case percent && falls:
		return 1 - factor, err == nil
	case percent:
		return 1 + factor, err == nil
	}
	return factor, err == nil && !falls && strings.ContainsAny(text, "xX×")
}

var calendarPeriod = regexp.MustCompile(`^(\d+(?:\.\d+)?)? *(d|w|mo|y|(?:day|week|month|quarter|year)s?)$`)

// ParsePeriod reads a duration, which may also be in calendar words, such as
// week, 3mo or "1 year". A month is 30 days.
func ParsePeriod(text string) (time.Duration, error) {
	if m := calendarPeriod.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); m != nil {
		count, _ := strconv.ParseFloat(cmp.Or(m[1], "1"), 64) // out of range is infinite, and refused below
		days := map[byte]float64{'d': 1, 'w': 7, 'm': 30, 'q': 90, 'y': 365}[m[2][0]]
		text = fmt.Sprint(count*days, "d")
	}
	return units.ParseDuration(text)
}
