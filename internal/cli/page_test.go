package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	markupLabel = `</script><img src=x onerror="document.title='injected'">`
	promptWord  = "marzipan" // is in every prompt, and nowhere else
)

// outputOf runs cachecast, which must succeed.
func outputOf(t *testing.T, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "cachecast", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s", &stderr)
	return out
}

// pageLog writes a log that fills each section of a page: two models, keys,
// labels and logged usage, a burst at the start that spills, and a timestamp in
// the prompt from half way on. It lasts about n minutes.
func pageLog(t *testing.T, n, customers int) string {
	t.Helper()
	type object = map[string]any
	var log bytes.Buffer
	for i := range n {
		at := time.Date(2026, 12, 1, 9, max(0, i-20), min(i, 20), 0, time.UTC).Format(time.RFC3339)
		system := promptWord + strings.Repeat(" rules to follow", 400)
		if i >= n/2 {
			system = "Now: " + at + " " + system
		}
		model, route := "gpt-6.1-sol", "support"
		if i%10 == 9 {
			model, route = "gpt-6-sol", markupLabel
		}
		require.NoError(t, json.NewEncoder(&log).Encode(object{
			"timestamp": at,
			"labels":    object{"route": route, "customer": fmt.Sprint(i % customers), markupLabel: strings.Repeat("W", 300)},
			"request": object{"model": model, "prompt_cache_key": route, "input": []object{
				{"role": "developer", "content": system}, {"role": "user", "content": "Where is my " + promptWord + "?"},
			}},
			"response": object{"usage": object{"input_tokens": 1300, "output_tokens": 50, "input_tokens_details": object{"cached_tokens": 1200 * (i % 2)}}},
		}))
	}
	path := filepath.Join(t.TempDir(), "log.jsonl")
	require.NoError(t, os.WriteFile(path, log.Bytes(), 0o600))
	return path
}

func TestPageHasPromptTextOnlyIfAsked(t *testing.T) {
	t.Parallel()
	log := pageLog(t, 60, 3)
	for _, args := range [][]string{{"replay"}, {"explain"}, {"explain", "--line", "45"}, {"compare", "--try", "ttl=12h"}} {
		assert.NotContains(t, string(outputOf(t, append(args, log, "--format", "html")...)), promptWord, args)
	}
	assert.Contains(t, string(outputOf(t, "explain", log, "--format", "html", "--show-text")), promptWord)
}

func TestPageDoesNotGrowWithTheLog(t *testing.T) {
	t.Parallel()
	// Both logs take about 110 steps of the timeline, of 1m and of 15m.
	short := outputOf(t, "replay", pageLog(t, 130, 130), "--format", "html")
	long := outputOf(t, "replay", pageLog(t, 1670, 1670), "--format", "html")
	assert.InEpsilon(t, len(short), len(long), 0.03)
	assert.Less(t, len(long), 500_000)
}

func TestPageIsTheSameEachTime(t *testing.T) {
	t.Parallel()
	args := []string{"replay", pageLog(t, 60, 30), "--format", "html"}
	assert.True(t, bytes.Equal(outputOf(t, args...), outputOf(t, args...)))
}

func TestAPagesCommandsRunBesideItsLog(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "support.jsonl")
	example, err := os.ReadFile("../../examples/support.jsonl")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(log, example, 0o600))
	page := string(outputOf(t, "explain", log, "--format", "html"))
	assert.NotContains(t, page, filepath.Dir(log))

	// The headline is the first command, and offers only what saves money.
	command := regexp.MustCompile(`<code>(cachecast compare [^<]*)`).FindStringSubmatch(page)
	require.NotNil(t, command)
	shell := exec.CommandContext(t.Context(), "sh", "-c", html.UnescapeString(command[1])+" --format json")
	shell.Dir = filepath.Dir(log)
	out, err := shell.Output()
	require.NoError(t, err)
	assert.Negative(t, gjson.GetBytes(out, "variants.1.change.cost_usd").Float())
}
