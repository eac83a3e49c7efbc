package run_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
)

func replayLines(t *testing.T, lines io.Reader, observe func(*run.Call)) {
	log, err := run.Input{Paths: []string{"-"}, Stdin: lines}.Open(t.Context(), plan.MustParse(nil))
	require.NoError(t, err)
	defer log.Close()
	_, err = log.Replay(t.Context(), func(c *run.Call) error { observe(c); return nil })
	require.NoError(t, err)
}

func TestReasoningResentAheadOfItsResponse(t *testing.T) {
	const (
		resent = `{"request":{"model":"gpt-5.6","input":[{"role":"user","content":"Hi"},{"type":"reasoning","id":"rs_1"}]}}` + "\n"
		other  = `{"request":{"model":"gpt-5.6","input":"Hi"}}` + "\n"
		made   = `{"request":{"model":"gpt-5.6","input":"Hi"},"response":{"output":[{"type":"reasoning","id":"rs_1"}],` +
			`"usage":{"output_tokens":90,"output_tokens_details":{"reasoning_tokens":70}}}}` + "\n"
	)
	for between, reasoning := range map[int]int{0: 70, 63: 70, 64: 0} {
		var counts []int
		replayLines(t, strings.NewReader(resent+strings.Repeat(other, between)+made), func(c *run.Call) {
			counts = append(counts, c.Result.Layout.Tokens)
		})
		assert.Equal(t, 5+2+reasoning+2, counts[0], "%d requests between", between)
	}
}

func TestReasoningResentInAnotherEncryption(t *testing.T) {
	const (
		made = `{"request":{"model":"gpt-5.6","input":"Hi"},"response":{"output":[{"type":"reasoning","id":"rs_1","encrypted_content":"aaaa"}],` +
			`"usage":{"output_tokens":90,"output_tokens_details":{"reasoning_tokens":70}}}}` + "\n"
		resent = `{"request":{"model":"gpt-5.6","input":[{"role":"user","content":"Hi"},{"type":"reasoning","id":"rs_1","encrypted_content":%q}]}}` + "\n"
	)
	// Another length is other reasoning, under an id that a log has scrubbed.
	for content, reasoning := range map[string]int{"aaaa": 70, "bbbb": 70, "bbbbbbbb": 0} {
		var last int
		replayLines(t, strings.NewReader(made+fmt.Sprintf(resent, content)), func(c *run.Call) { last = c.Result.Layout.Tokens })
		assert.Equal(t, 5+2+reasoning+2, last, content)
	}
}

// A recording is a real exchange. It is countable if its whole prompt is in the body.
type recording struct {
	Countable bool                       `json:"countable"`
	Source    string                     `json:"source"` // "project:path"
	Timestamp any                        `json:"timestamp"`
	Request   json.RawMessage            `json:"request"`
	Response  map[string]json.RawMessage `json:"response"`

	input float64 // the logged count
}

// readRecordings returns a file's recordings, and a log of them in the same
// order without their input counts.
func readRecordings(t *testing.T, path string) (recordings []recording, log *bytes.Buffer) {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	lines, err := gzip.NewReader(file)
	require.NoError(t, err)
	log = new(bytes.Buffer)
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var r recording
		var usage map[string]any
		require.NoError(t, decoder.Decode(&r))
		require.NoError(t, json.Unmarshal(r.Response["usage"], &usage))
		r.input, _ = cmp.Or(usage["input_tokens"], usage["prompt_tokens"]).(float64)
		maps.DeleteFunc(usage, func(key string, _ any) bool {
			return !strings.HasPrefix(key, "output_") && !strings.HasPrefix(key, "completion_")
		})
		r.Response["usage"], err = json.Marshal(usage)
		require.NoError(t, err)
		r.Timestamp = 1_800_000_000 + len(recordings)
		require.NoError(t, json.NewEncoder(log).Encode(r))
		recordings = append(recordings, r)
	}
	return recordings, log
}

// groupsOf returns the rows of the report that a request counts in.
func groupsOf(c *run.Call, r recording) []string {
	holds := func(kind prompt.Kind) bool {
		return slices.ContainsFunc(c.Result.Layout.Ends, func(end prompt.Boundary) bool {
			return c.Request.ItemAt(end.Item).Blocks[end.Block].Kind == kind
		})
	}
	project, _, _ := strings.Cut(r.Source, ":")
	groups := []string{"all", "project " + project}
	for group, member := range map[string]bool{
		"from gpt-5.6": c.Result.Model.Cache.Breakpoints, "from 1,024 tokens": r.input >= 1024,
		"holds functions": holds(prompt.Function), "holds calls": holds(prompt.Call), "holds a schema": holds(prompt.Schema),
		"holds images": holds(prompt.Image), "holds reasoning": holds(prompt.Reasoning),
	} {
		if member {
			groups = append(groups, group)
		}
	}
	return groups
}

// TestRecordedTokenCounts prints the figures in docs/accuracy.md.
func TestRecordedTokenCounts(t *testing.T) {
	path := os.Getenv("CACHECAST_RECORDINGS")
	if path == "" {
		t.Skip("CACHECAST_RECORDINGS names no file of recordings")
	}
	recordings, log := readRecordings(t, path)
	misses := map[string][]float64{} // relative errors, by group
	replayLines(t, log, func(c *run.Call) {
		if r := recordings[c.Request.Source.Line-1]; r.Countable {
			require.Empty(t, c.Result.Reason, r.Source)
			for _, group := range groupsOf(c, r) {
				misses[group] = append(misses[group], math.Abs(float64(c.Result.Layout.Tokens)-r.input)/r.input)
			}
		}
	})
	exact, p95 := map[string]float64{}, map[string]float64{}
	for _, group := range slices.Sorted(maps.Keys(misses)) {
		sorted := slices.Sorted(slices.Values(misses[group]))
		zeros, _ := slices.BinarySearch(sorted, math.SmallestNonzeroFloat64)
		exact[group], p95[group] = float64(zeros)/float64(len(sorted)), sorted[(len(sorted)-1)*95/100]
		fmt.Fprintf(t.Output(), "%-52s %5d  exact %5.1f%%  p95 %5.2f%%\n", group, len(sorted), 100*exact[group], 100*p95[group])
	}
	assert.GreaterOrEqual(t, exact["all"], 0.80)
	assert.GreaterOrEqual(t, exact["from gpt-5.6"], 0.95)
	assert.LessOrEqual(t, p95["from 1,024 tokens"], 0.015)
}
