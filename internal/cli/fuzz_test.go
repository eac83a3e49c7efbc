package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/forecast"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/serve"
)

// FuzzFlagValues covers the flags that are not settings, and have a syntax of their own.
func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"key=shards:1,2,4", "-10%/7d", "3x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "prices") {
			t.Skip("it could name any file on this machine")
		}
		if variants, err := compare.ParseTries(plan.Default(), nil, []string{text}); err == nil {
			require.NotEmpty(t, variants)
		}
		if growth, err := forecast.ParseGrowth(text, 30*24*time.Hour); err == nil {
			require.Positive(t, growth)
		}
	})
}

func FuzzReplyScript(f *testing.F) {
	f.Add("replies:\n  - contains: tide\n    calls:\n      - {name: look, arguments: '{}'}\n  - after: look\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := serve.ParseScript("replies.yaml", []byte(text), catalog.Default()); err != nil {
			require.ErrorContains(t, err, "replies.yaml")
		}
	})
}
