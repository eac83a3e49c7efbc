package units_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/units"
)

func TestParseFactor(t *testing.T) {
	for text, want := range map[string]float64{"0": 0, "0.5": 0.5, "3X": 3, "2 ×": 2, " 50% ": 0.5, "100x": 100} {
		got, err := units.ParseFactor(text, 100)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "x", "+20%", "-1x", "101x", "NaN", "Inf", "2x%"} {
		_, err := units.ParseFactor(text, 100)
		assert.ErrorContains(t, err, "want a factor from 0 to 100", text)
	}
}
