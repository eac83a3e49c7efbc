package explain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEveryMatchHasItsHint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, v := range volatile {
			match := rapid.StringMatching(v.pattern.String()).Draw(t, string(v.change))
			require.Contains(t, strings.Map(zeroIfDigit, match), v.hint)
		}
	})
}
