package run_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
)

// A repeater yields one request a number of times.
type repeater struct {
	request prompt.Request
	times   int64
	read    atomic.Int64
}

func (s *repeater) Next(r *prompt.Request) (bool, error) {
	r.Set(&s.request)
	return s.read.Add(1) <= s.times, nil
}

func TestRunHoldsFewLargePromptsAtOnce(t *testing.T) {
	small := prompt.NewItem(prompt.User, prompt.Block{ID: 1, Tokens: 1})
	large := prompt.NewItem(prompt.User, prompt.Block{ID: 2, Tokens: 1, Text: strings.Repeat("a", 1<<20)})
	for name, request := range map[string]prompt.Request{
		"input":        {Input: []*prompt.Item{small, large}},
		"instructions": {Input: []*prompt.Item{small}, Instructions: large},
		"tools":        {Input: []*prompt.Item{small}, Tools: large},
		"output":       {Input: []*prompt.Item{small}, Response: prompt.Response{Output: []*prompt.Item{large}}},
	} {
		request.Options.Model = "gpt-6.1-sol"
		source := &repeater{request: request, times: 100}
		log, err := run.Traffic{Open: func() run.Reader { return source }, Resolved: true}.Log(t.Context(), plan.MustParse(nil))
		require.NoError(t, err)
		var replayed, mostAhead int64
		_, err = log.Run(t.Context(), run.Variant{Observe: func(*run.Call) error {
			replayed++
			mostAhead = max(mostAhead, source.read.Load()-replayed)
			return nil
		}})
		require.NoError(t, err)
		assert.Equal(t, source.times, replayed, name)
		assert.LessOrEqual(t, mostAhead, int64(16), "megabytes of %s that were read ahead", name)
	}
}
