package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatIfsAndGatesFitOneScreen(t *testing.T) {
	const log = "../../../shared/data/traces/codex-usage.jsonl.gz"
	if _, err := os.Stat(log); err != nil || testing.Short() {
		t.Skip("needs " + log + ", and a few seconds")
	}
	for _, command := range []string{
		"compare --try ttl=12h --try model=gpt-6.1-sol --try keep_alive=25m",
		"compare --sweep compact_at=60k,80k,100k,120k,140k,160k,180k,200k",
		"compare " + log,
		"forecast --calibrate",
		"check --try name=long,ttl=12h --assert baseline.hit_ratio>0.8 --assert long.hit_ratio>0.8",
	} {
		text := string(outputOf(t, append(strings.Fields(command), log)...))
		assert.LessOrEqual(t, strings.Count(text, "\n"), 36, text)
		assert.NotContains(t, text, "prefill")
	}
}
