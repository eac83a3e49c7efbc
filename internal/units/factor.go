package units

import (
	"fmt"
	"strconv"
	"strings"
)

// ParseFactor reads a multiple from 0 to most, written as 0.5, 0.5x or 50%. It
// refuses a sign, since +20% means a change and not a fifth.
func ParseFactor(s string, most float64) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(s), "%")
	if !percent {
		number = strings.TrimRight(number, "xX×")
	}
	factor, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		factor /= 100
	}
	if err != nil || strings.HasPrefix(number, "+") || !(factor >= 0 && factor <= most) {
		return 0, fmt.Errorf("want a factor from 0 to %g, such as 0.8, 80%% or 1.5x", most)
	}
	return factor, nil
}
