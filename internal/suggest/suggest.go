// Package suggest finds the name that a user probably meant.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint returns what would work in place of an unknown name, to follow a
// semicolon in an error: "did you mean hit_ratio?" or "want one of a, b, c".
func Hint(name string, known []string) string {
	if best, ok := Closest(name, known); ok {
		return "did you mean " + best + "?"
	}
	return "want one of " + strings.Join(known, ", ")
}

// Closest returns the known name that name is a likely misspelling of, if there is one.
func Closest(name string, known []string) (string, bool) {
	const longest = 200 // bytes; nothing longer is a misspelling
	best, bestDistance := "", len(name)/3+2
	// Two letters that changed places are two edits, but a likelier slip than any other two.
	sameLength := func(candidate string) bool { return len(candidate) == len(name) }
	for _, candidate := range known {
		if len(name) > longest {
			break
		}
		d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if d < bestDistance || d == bestDistance && best != "" && sameLength(candidate) && !sameLength(best) {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}
